"""`matrix --consumer`: a user's own program against every version."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import BIN, CLEAN_ENV, ROOT, record, run, save, wait_for

# Confluent's client as applications have it, with one group for every run.
BILLING = """
import json, os
from confluent_kafka import Consumer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import SerializationContext

topic, settings = os.environ["LAB_TOPIC"], {"group.id": "billing", "auto.offset.reset": "earliest"}
read = AvroDeserializer(SchemaRegistryClient({"url": os.environ["SCHEMA_REGISTRY_URL"]}), open("v2.avsc").read())
consumer = Consumer(settings | {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]})
consumer.subscribe([topic])
try:
    for message in consumer.consume(int(os.environ["LAB_MESSAGES"])):
        print(read(message.value(), SerializationContext(topic, "value")))
finally:
    consumer.close()
"""
# One child stays in the shell's process group, and one leaves it.
HANGS = "sleep 60 & echo $! >> pids; setsid sleep 60 & echo $! >> pids; echo waiting >&2; wait"


def is_running(pid):
    state = subprocess.run(["ps", "-o", "state=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip() not in ("", "Z")


def test_a_program_gets_a_column_and_its_failure_shows_its_stderr(lab):
    Path("billing.py").write_text(BILLING)
    files = save("v1.avsc", record(id="int")), save("v2.avsc", record(id="int", total="long"))
    counts = f'counts=test "$({BIN}/consumer --topic "$LAB_TOPIC" --exit-at-end | wc -l)" -eq "$LAB_MESSAGES"'
    flags = ["--consumer", f"billing={sys.executable} billing.py", "--consumer", counts, "--mode=none", "--format=json"]
    found = json.loads(lab.run("matrix", *files, *flags, status=1).stdout)["consumers"]
    assert [(cell["name"], cell["writer"], cell["observed"]) for cell in found] == [
        ("billing", "v1.avsc", "breaks"),
        ("billing", "v2.avsc", "reads"),
        ("counts", "v1.avsc", "reads"),
        ("counts", "v2.avsc", "reads"),
    ]
    assert "No default value for field total" in found[0]["error"] and found[1]["error"] is None


def test_the_sandbox_serves_javas_producer_and_its_consumer_in_a_group():
    pom = ROOT / "lab/clients/java/pom.xml"
    copy = ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={Path.cwd()}"]
    subprocess.run(copy, check=True)
    members = [f"--consumer={one}=java -cp '*' {ROOT}/tests/GroupMember.java {one}" for one in ["classic", "consumer"]]
    run("schema-lab", "matrix", "full", *members, "--timeout=80")


def test_one_that_hangs_is_ended_with_its_children():
    shown = run("schema-lab", "matrix", "full", "--consumer", f"slow={HANGS}", "--timeout=1", status=1).stdout
    assert "full read by slow: it timed out after 1 s" in shown and "│ waiting" in shown
    pids = Path("pids").read_text().split()
    assert len(pids) == 2 and wait_for(lambda: not any(map(is_running, pids)), 5)


@pytest.mark.parametrize("sent, status, child", [(signal.SIGINT, 2, 1), (signal.SIGKILL, -signal.SIGKILL, 0)])
def test_it_ends_with_the_matrix(sent, status, child):
    """After a sudden end, only those that stayed in the process group can be reached."""
    with subprocess.Popen([BIN / "schema-lab", "matrix", "--consumer", f"slow={HANGS}"], env=CLEAN_ENV) as lab:
        wait_for(lambda: Path("pids").exists() and len(Path("pids").read_text().split()) == 2)
        lab.send_signal(sent)
        assert lab.wait(20) == status
    wait_for(lambda: not is_running(Path("pids").read_text().split()[child]), 5)


def test_only_the_end_of_its_stderr_is_shown_and_as_text():
    def shown(format):
        noisy = r"--consumer=<b>=seq 500000 | tee /dev/stderr; printf '\033[2J<i>|last' >&2; exit 3"
        return run("schema-lab", "matrix", "full", noisy, "--format", format, status=1).stdout

    table = shown("table")
    assert "exit status: 3" in table and "500000" in table and "499900" not in table and "\x1b" not in table
    assert r"&lt;i&gt;\|last" in shown("markdown") and "<b>" not in shown("markdown")
    cases = ElementTree.fromstring(shown("junit")).findall(".//testcase")
    assert cases[1].get("name") == "full read by <b>" and cases[1].find("failure").text.endswith("<i>|last")


def test_it_is_not_handed_the_shells_cluster():
    env = {"KAFKA_PROPERTIES": "bootstrap.servers=production:9092", "KAFKA_SASL_PASSWORD": "production"}
    run("schema-lab", "matrix", "full", "--consumer=env=! env | grep production", env=env)


@pytest.mark.parametrize("given", [["true"], ["=true"], ["mine="], ["mine=true", "mine=false"]])
def test_each_needs_a_name_of_its_own_and_a_command(given):
    assert "name" in run("schema-lab", "matrix", *(f"--consumer={one}" for one in given), status=2).stderr
