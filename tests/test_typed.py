"""The typed pair, whose Avro is apache-avro's, against the general one."""

import json

import pytest
from harness import ADA, free_ports, parsed, record, run, save

VERSIONS = {"initial": [], "backward": ["email"], "forward": ["country"], "full": ["email", "country"]}
DEFAULTS = {"email": None, "country": "USA"}
MEI = {"name": "Mei", "age": 41, "email": "mei@example.com", "country": "Japan"}


def as_version(user, version):
    return {field: (DEFAULTS | user)[field] for field in ["name", "age", *VERSIONS[version]]}


def send(stack, version, *args, **options):
    return stack.run("typed-producer", "--topic", stack.topic, "--schema", version, *args, **options)


def receive(stack, schema, count, *args, **options):
    flags = ["--topic", stack.topic, "--schema", schema, "--max-messages", count]
    return stack.run("typed-consumer", *flags, *args, **options)


def test_all_sixteen_pairs_read_from_typed_to_general(stack):
    for version in VERSIONS:
        send(stack, version)
    full = parsed(stack.consume().stdout)[-3:]
    assert full[0] == {"name": "Ada", "age": 36, "email": "ada@example.com", "country": "UK"}
    written = [as_version(user, version) for version in VERSIONS for user in full]
    for reader in VERSIONS:
        assert parsed(stack.consume("--schema", reader).stdout) == [as_version(user, reader) for user in written]


def test_all_sixteen_pairs_read_from_general_to_typed(stack):
    written = [as_version(MEI, version) for version in VERSIONS]
    for version, user in zip(VERSIONS, written, strict=True):
        stack.produce(version, input=json.dumps(user))
    for reader in VERSIONS:
        assert parsed(receive(stack, reader, 4).stdout) == [as_version(user, reader) for user in written]


@pytest.mark.parametrize("version", VERSIONS)
def test_both_producers_send_the_same_id_and_bytes(stack, version):
    send(stack, version)
    stack.produce(version, "--sample", "--key-field", "name")
    sent = [(message.key(), message.value()) for message in stack.fetch(6)]
    assert sent[:3] == sent[3:] and stack.call(f"/subjects/{stack.topic}-value/versions") == [1]


def test_both_producers_put_a_key_in_the_same_partition(kafka):
    kafka.create_topic(12)
    send(kafka, "initial")
    kafka.produce("initial", "--sample", "--key-field", "name")
    events = parsed(kafka.consume("--output", "events").stdout)
    assert len(events) == 6 and len({(event["key"], event["partition"]) for event in events}) == 3


def test_a_file_is_pinned_and_a_tombstone_is_null(sandbox):
    sandbox.produce("initial", input=ADA + "null")
    mine = save("mine.avsc", record("User", age="long", tags=({"type": "array", "items": "string"}, ["new"])))
    assert parsed(receive(sandbox, mine, 2).stdout) == [{"age": 36, "tags": ["new"]}, None]


def test_apache_avro_takes_the_default_where_the_general_consumer_follows_an_alias(sandbox):
    send(sandbox, "full")
    land = {"name": "land", "aliases": ["country"], "type": "string", "default": "unknown"}
    renamed = save("renamed.avsc", {"type": "record", "name": "User", "fields": [land]})
    assert parsed(receive(sandbox, renamed, 1).stdout) == [{"land": "unknown"}]
    assert parsed(sandbox.consume("--schema", renamed).stdout)[0] == {"land": "UK"}


def test_what_cannot_be_read_or_registered_exits_1(stack):
    stack.produce(save("other.avsc", record("User", name="string", age="string")), "--sample", 1)
    stack.call(f"/config/{stack.topic}-value", "PUT", {"compatibility": "BACKWARD"})
    assert f"cannot read {stack.topic}[0]@0" in receive(stack, "initial", 1, status=1).stderr
    assert f"{stack.topic}-value" in send(stack, "initial", status=1).stderr
    assert len(parsed(stack.consume().stdout)) == 1


def test_a_group_goes_on_where_it_stopped(kafka):
    send(kafka, "initial")
    first, rest = (parsed(receive(kafka, "initial", count, "--group", kafka.topic).stdout) for count in [1, 2])
    assert first + rest == parsed(kafka.consume().stdout) and kafka.committed(kafka.topic) == 3


def test_the_consumer_waits_for_its_topic_and_ends_with_its_pipe(stack):
    consumer = stack.start("typed-consumer", "--schema", "initial")
    stack.produce("initial", input=ADA)
    assert json.loads(consumer.stdout.readline()) == json.loads(ADA)
    consumer.stdout.close()
    stack.produce("initial", input=ADA)
    assert consumer.wait(30) == 0


def test_a_secured_clusters_settings_are_obeyed(kafka, cluster, certificates):
    settings = f"""
        bootstrap.servers={cluster.secure}
        security.protocol=SASL_SSL
        ssl.ca.location={certificates / "cert.pem"}
        sasl.mechanism=PLAIN
        sasl.username=lab
        sasl.password=plain-secret"""
    env = {"KAFKA_PROPERTIES": settings, "KAFKA_BOOTSTRAP_SERVERS": "localhost:1"}
    send(kafka, "full", env=env)
    assert parsed(receive(kafka, "full", 3, env=env).stdout) == parsed(kafka.consume().stdout)


@pytest.mark.parametrize("binary", ["typed-producer", "typed-consumer"])
@pytest.mark.parametrize(
    "args, properties, complaint",
    [
        pytest.param(["--schema", "ful"], "", "ful", id="no such version"),
        pytest.param(["--schema", "full"], "schema.registry.ssl.key.password=s3cret", "cannot obey", id="setting"),
        pytest.param(["--schema", "full"], "s3cret", "key=value", id="line"),
        pytest.param(["--schema", "full", "--bootstrap-server", "kafka.invalid:1"], "", "--registry-url", id="remote"),
    ],
)
def test_a_mistake_exits_2_and_shows_no_secret(binary, args, properties, complaint):
    said = run(binary, *args, env={"KAFKA_PROPERTIES": properties}, status=2).stderr
    assert complaint in said and "s3cret" not in said


def test_a_registry_that_does_not_answer_exits_2(sandbox):
    sandbox.produce("initial", input=ADA)
    away = ["--registry-url", f"http://localhost:{free_ports(1)[0]}"]
    assert "--registry-url" in send(sandbox, "initial", *away, status=2).stderr
    assert away[1] in receive(sandbox, "initial", 1, *away, status=2).stderr


def test_a_reference_that_the_converter_cannot_follow_is_an_error_and_no_panic(sandbox):
    sandbox.register("place", record("Place"))
    sandbox.register("users-value", record("User", home="Place"), [("Place", "place", 1)])
    sandbox.produce("registry:users-value", "--sample", 1)
    assert "try `consumer`" in receive(sandbox, "initial", 1, status=2).stderr


def test_an_id_in_a_header_is_read_and_control_characters_stay_text(sandbox):
    sandbox.produce("initial", input=json.dumps({"name": "\x1b\x9b", "age": 1}))
    framed = sandbox.fetch(1)[0].value()
    sandbox.send(framed[5:], headers=[("__value_schema_id", framed[:5])])
    assert receive(sandbox, "initial", 2).stdout == '{"name":"\\u001b\\u009b","age":1}\n' * 2
