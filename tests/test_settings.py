"""A setting is obeyed or refused by name, never ignored."""

from pathlib import Path

import pytest
from harness import ADA, Lines, parsed, users, wait_for

USUAL = """
acks=all
client.dns.lookup=use_all_dns_ips
session.timeout.ms=45000
enable.auto.commit=false
auto.offset.reset=earliest
basic.auth.credentials.source=USER_INFO
basic.auth.user.info=lab:secret
"""
PRODUCER, CONSUMER = ["producer", "--schema", "initial", "--sample"], ["consumer", "--exit-at-end"]


def test_the_usual_property_file_works_everywhere(sandbox):
    Path("client.properties").write_text(USUAL)
    for command in [PRODUCER, CONSUMER, ["schema-lab", "audit", "--reader=full"], ["schema-lab", "subjects"]]:
        sandbox.run(*command, "-F", "client.properties")


@pytest.mark.parametrize(
    "command, setting",
    [
        (PRODUCER, "acks=1"),
        (PRODUCER, "transactional.id=a"),
        (CONSUMER, "enable.auto.commit=true"),
        (CONSUMER, "group.id=billing"),
        (CONSUMER, "auto.offset.reset=error"),
        (CONSUMER, "schema.registry.ssl.keystore.location=a.jks"),
        (CONSUMER, "bearer.auth.credentials.source=OAUTHBEARER"),
        (CONSUMER, "bearer.auth.issuer.endpoint.url=https://localhost:1"),
        (CONSUMER, "sasl.mechanism=OAUTHBEARER"),
        (PRODUCER, "sasl.oauthbearer.client.id=lab"),
        (["schema-lab", "groups", "billing"], "group.id=shipping"),
        ([*CONSUMER, "--on-error=dead-letter"], "acks=0"),
        (["schema-lab", "audit", "--reader=full"], "auto.offset.reset=latest"),
        (["schema-lab", "subjects"], "schema.regsitry.url=localhost:1"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_what_is_not_obeyed_is_refused_by_name(sandbox, command, setting):
    assert setting.split("=")[0] in sandbox.run(*command, "-X", setting, status=2).stderr


def test_latest_starts_at_the_end_with_no_group(stack):
    stack.produce("initial", input=ADA)
    latest = ["-X", "auto.offset.reset=latest"]
    assert stack.consume(*latest).stdout == ""
    assert "Ada" in stack.consume(*latest, "--from-beginning").stdout
    consumer = stack.start("consumer", *latest, "--max-messages", 1)
    wait_for(lambda: stack.produce("initial", input=users(1)) and consumer.poll() is not None)
    assert parsed(consumer.stdout.read()) == parsed(users(1))


def test_logs_and_statistics_go_to_stderr(stack):
    produced = stack.produce("initial", "-X", "debug=all", input=users(2_000))
    consumed = stack.consume("-X", "debug=all", "--group", stack.topic)
    assert "librdkafka CONNECT" in produced.stderr and "librdkafka CONNECT" in consumed.stderr
    assert parsed(consumed.stdout) == parsed(users(2_000))
    idle = stack.start("consumer", "-X", "auto.offset.reset=latest", "-X", "statistics.interval.ms=100")
    assert '"brokers"' in Lines(idle.stderr).until("statistics")
