"""The producer and the consumer, on both stacks."""

import json
import os
import pty
import time

import pytest
from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from harness import ADA, ROOT, Lines, Stack, free_ports, parsed, record, run, save, users, wait_for

FULL = (ROOT / "schemas/avsc/full.avsc").read_text()
MEI = {"name": "Mei", "age": 41, "email": None, "country": "Japan"}


def test_each_change_is_explained(stack):
    old = record(a="int", b="string", c="long")
    new = record(a="double", d=("string", "x"), e="long")
    new["fields"][2]["aliases"] = ["c"]
    stack.produce(save("old.avsc", old), input='{"a": 1, "b": "gone", "c": 3}')
    lines = stack.consume("--schema", save("new.avsc", new), "--output", "explain").stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[1:5]] == [
        "~ a 1.0 promoted: int to double",
        '+ d "x" defaulted: R has no such field',
        '- b "gone" dropped: new.avsc has no such field',
        "~ e 3 renamed: written as c",
    ]


def test_confluents_client_reads_ours_and_we_read_its(stack):
    registry, context = SchemaRegistryClient({"url": stack.registry}), SerializationContext(stack.topic, "value")
    stack.produce("full", input=json.dumps(MEI))
    assert AvroDeserializer(registry)(stack.fetch(1)[0].value(), context) == MEI
    stack.send(AvroSerializer(registry, FULL)(MEI | {"email": "m@example.com"}, context))
    assert parsed(stack.consume("--schema", "backward").stdout)[1] == {
        "name": "Mei",
        "age": 41,
        "email": "m@example.com",
    }


def test_a_schema_id_in_a_header_is_read_and_not_copied(sandbox):
    context = SerializationContext(sandbox.topic, MessageField.VALUE, headers=[])
    options = {"schema.id.serializer": header_schema_id_serializer}
    value = AvroSerializer(SchemaRegistryClient({"url": sandbox.registry}), FULL, conf=options)(MEI, context)
    sandbox.send(value, headers=context.headers)
    events = sandbox.consume("--output", "events").stdout
    sandbox.produce("full", "--input-format", "events", input=events)
    assert parsed(sandbox.consume().stdout) == [MEI, MEI]


@pytest.mark.parametrize("codec", ["none", "lz4"])
def test_a_header_wins_over_the_prefix_anywhere_in_a_batch(kafka, codec):
    kafka.produce(save("text.avsc", "string"), input='"a"')
    kafka.produce(
        save("fixed.avsc", {"type": "fixed", "name": "F", "size": 7}), "--subject", kafka.topic, "--sample", 1
    )
    text, fixed = (message.value() for message in kafka.fetch(2))
    producer = Producer(kafka.config | {"linger.ms": 1_000, "compression.type": codec})
    for number in range(300):
        producer.produce(kafka.topic, text, headers=[("__value_schema_id", fixed[:5])] if number % 3 == 0 else None)
    assert producer.flush(30) == 0
    assert parsed(kafka.consume().stdout)[2:] == [text.decode("latin-1"), "a", "a"] * 100


def test_a_rejected_sample_is_named_and_can_be_skipped(sandbox):
    misfit = ["--sample", "--key-field", "name", "--key-schema", save("key.avsc", "long")]
    assert "the sample line 1: the key" in sandbox.produce("full", *misfit, status=1).stderr
    assert "3 records rejected" in sandbox.produce("full", *misfit, "--on-error", "skip", status=1).stderr


def test_a_typed_record_shows_at_once(stack):
    consumer, producer = stack.start("consumer", "--schema", "forward"), stack.start("producer", "--schema", "initial")
    shown = Lines(consumer.stdout)
    for age in range(3):
        producer.stdin.write(users(1, age))
        producer.stdin.flush()
        assert json.loads(shown.next()) == {"name": f"user {age}", "age": age, "country": "USA"}


def test_on_a_terminal_the_producer_prompts_and_carries_on(sandbox):
    keyboard, terminal = pty.openpty()
    producer = sandbox.start("producer", "--schema", "initial", stdin=terminal)
    said = Lines(producer.stderr)
    said.until("Type a JSON record")
    os.write(keyboard, b'{"name": 5}\n' + ADA.encode() + b"\x04")
    assert "line 1: field name" in said.until("rejected")
    said.until("1 record delivered")
    assert len(parsed(sandbox.consume().stdout)) == 1


@pytest.mark.parametrize(
    "line, complaint",
    [
        ('{"name": "Bo", "age": "old"}', 'line 3: field age: expected int, found "old"'),
        ('{"name": "Bo", "age": 1, "emial": null}', 'line 3: the schema has no field "emial"; did you mean email?'),
        ('{"name": "Bo", "age": 1', "line 3: not valid JSON"),
        ('{"name": "Bo", "age": 1}}', "line 3: not valid JSON"),
        ('{"name": "' + "x" * 2_000_000 + '", "age": 1}', "line 3: the message is larger than Kafka allows"),
    ],
    ids=["type", "misspelt", "cut", "trailing", "large"],
)
def test_a_bad_line_stops_the_producer_or_is_skipped(sandbox, line, complaint):
    text = users(2) + line + "\n" + users(1)
    said = sandbox.produce("backward", input=text, status=1).stderr
    assert complaint in said and "2 records delivered" in said
    assert "3 records delivered" in sandbox.produce("backward", "--on-error", "skip", input=text, status=1).stderr
    assert len(parsed(sandbox.consume().stdout)) == 5


def test_records_as_people_save_them(sandbox):
    records = [{"name": "Zoë", "age": 1}, {"name": '{["', "age": 2}]
    lines = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in records)
    pretty = "\n".join(json.dumps(one, indent=2) for one in records)
    variants = [
        lines.encode("utf-8-sig"),
        lines.encode("utf-16"),
        lines.replace("\n", "\r\n\r\n"),
        lines.strip(),
        pretty,
        json.dumps(records),
        json.dumps(records, indent=0),
    ]
    for variant in variants:
        sandbox.produce("initial", input=variant)
    assert parsed(sandbox.consume().stdout) == records * len(variants)
    assert "line 1: it is not UTF-8" in sandbox.produce("initial", input=lines.encode("cp1252"), status=1).stderr
    assert "no closing ]" in sandbox.produce("initial", input=json.dumps(records)[:-1], status=1).stderr
    assert "64 MiB" in sandbox.produce("initial", input='{"name": "' + "x" * (65 << 20), status=1).stderr


def test_an_empty_line_of_raw_text_is_a_message(stack):
    for text in ["\na\n\n\r\n b\n", "\n", "c"]:
        stack.run("producer", "--topic", stack.topic, "--raw", input=text)
    assert [message.value() for message in stack.fetch(7)] == [b"", b"a", b"", b"", b" b", b"", b"c"]
    assert stack.consume("--raw").stdout == "\na\n\n\n b\n\nc\n"


def test_a_refusal_names_the_field_the_direction_and_the_fix(stack):
    stack.run("schema-lab", "mode", f"{stack.topic}-value", "full")
    stack.produce("initial", "--sample")
    said = stack.produce(save("v2.avsc", record("User", name="string")), "--sample", status=1).stderr
    assert "the reader needs age" in said and "forward:" in said and "give it a default" in said
    assert len(parsed(stack.consume().stdout)) == 3


def test_no_register_finds_the_schema_however_it_is_laid_out(stack):
    assert "does not hold" in stack.produce("initial", "--no-register", input=ADA, status=1).stderr
    stack.produce("initial", input=ADA)
    stack.produce(save("same.avsc", record("User", name="string", age="int")), "--no-register", input=ADA)
    assert stack.call(f"/subjects/{stack.topic}-value/versions") == [1]


def test_subjects_and_mode(stack):
    subject = f"{stack.topic}-value"
    stack.run("schema-lab", "mode", subject, "Full-transitive")
    for version in ["backward", "forward"]:
        stack.produce(version, "--sample", 1)
    assert stack.run("schema-lab", "mode", subject).stdout == "FULL_TRANSITIVE\n"
    assert subject in stack.run("schema-lab", "subjects").stdout.split()
    history = stack.run("schema-lab", "subjects", subject).stdout
    assert "adds country" in history and "removes email" in history


def test_schemas_are_spelled_as_the_curriculum_has_them():
    cases = parsed((ROOT / "crates/evolution/tests/cases/curriculum.jsonl").read_text())
    assert run("schema-lab", "schemas").stdout.splitlines() == [case["reader"] for case in cases[:4]]


def test_references_are_followed(sandbox):
    sandbox.call("/subjects/money/versions", "POST", {"schema": json.dumps(record("Money", cents="long"))})
    references = [{"name": "Money", "subject": "money", "version": 1}]
    body = {"schema": json.dumps(record("Order", total="Money")), "references": references}
    registered = sandbox.call("/subjects/users-value/versions", "POST", body)
    said = sandbox.produce("registry:users-value", input='{"total": {"cents": 5}}').stderr
    assert f"id {registered['id']}, version 1" in said
    assert parsed(sandbox.consume().stdout) == [{"total": {"cents": 5}}]


def test_events_keep_keys_headers_and_tombstones(stack):
    stack.produce("initial", "--key-field", "name", "-H", "trace=1", input=ADA)
    stack.produce("initial", "--key-field", "age", "--key-schema", save("key.avsc", "int"), input=ADA)
    stack.send(None, key=b"\xff\x00", headers=[("a", b"\xfe"), ("a", None)])
    events = stack.consume("--output", "events").stdout
    assert [event["key"] for event in parsed(events)] == ["Ada", 36, None]
    stack.produce("initial", "--input-format", "events", input=events)
    messages = [(one.key(), one.value(), one.headers()) for one in stack.fetch(6)]
    assert messages[:3] == messages[3:] and messages[2] == (b"\xff\x00", None, [("a", b"\xfe"), ("a", None)])


def test_avro_json_goes_out_and_back_in(sandbox):
    sandbox.produce("backward", "--sample", 2)
    tagged = sandbox.consume("--output", "avro-json").stdout
    assert [user["email"] for user in parsed(tagged)] == [{"string": "ada@example.com"}, None]
    sandbox.produce("backward", "--input-format", "avro-json", input=tagged)
    assert sandbox.consume("--output", "avro-json").stdout == tagged * 2


@pytest.mark.parametrize("output", ["explain", "bytes", "json", "avro-json", "events"])
def test_control_characters_never_come_out_raw(sandbox, output):
    nasty = "\x1b[2J\x07\x7f\x9b"
    sandbox.produce(
        "initial", "--key-field", "name", "-H", f"{nasty}={nasty}", input=json.dumps({"name": nasty, "age": 1})
    )
    for mode in [[], ["--raw"]]:
        shown = sandbox.consume("--output", output, *mode).stdout
        assert "2J" in shown and not set(shown) & set("\x1b\x07\x7f\x9b")


@pytest.mark.parametrize("binary", [["producer", "--schema", "full", "--sample"], ["consumer"]], ids=lambda one: one[0])
@pytest.mark.parametrize("missing", ["broker", "registry"])
def test_a_missing_service_is_named(sandbox, binary, missing):
    nowhere = f"localhost:{free_ports(1)[0]}"
    addresses = (nowhere, sandbox.registry) if missing == "broker" else (sandbox.broker, f"http://{nowhere}")
    start = time.monotonic()
    said = Stack("sandbox", *addresses).run(*binary, status=2).stderr
    assert nowhere in said and "docker compose up" in said and time.monotonic() - start < 10


def test_a_missing_topic_is_waited_for_unless_there_is_an_end(kafka):
    assert "there is no topic" in kafka.consume(status=2).stderr
    consumer = kafka.start("consumer", "--max-messages", 1)
    Lines(consumer.stderr).until("waiting for the topic")
    kafka.produce("initial", input=ADA)
    assert consumer.wait(60) == 0 and json.load(consumer.stdout)["name"] == "Ada"


def test_a_new_topic_on_the_sandbox_keeps_its_order(sandbox):
    sandbox.topic = "fresh"
    sandbox.produce("initial", "--key-field", "name", input=users(20))
    assert {event["partition"] for event in parsed(sandbox.consume("--output", "events").stdout)} == {0}


def test_a_binary_key_that_looks_like_a_frame_stays_a_key(stack):
    stack.produce("initial", input=ADA)
    for first in [0, 1]:
        stack.send(stack.fetch(1)[0].value(), key=bytes([first]) + b"\x7e" * 19)
    assert [event["key"][1:] for event in parsed(stack.consume("--output", "events").stdout)[1:]] == ["~" * 19] * 2


def test_a_full_sandbox_refuses_and_keeps_what_it_acknowledged(sandbox):
    said = sandbox.produce("initial", input=users(400_000), status=2).stderr
    assert "real Kafka" in said
    delivered = int(said.split(" records delivered")[0].split()[-1])
    assert delivered > 100_000
    assert [user["age"] for user in parsed(sandbox.consume().stdout)] == list(range(delivered))
    sandbox.run("producer", "--topic=another", "--schema=initial", input=users(100_000))
    sandbox.administer("delete_topics", "users")
    sandbox.produce("initial", input=users(100_000))


def test_another_client_creates_topics_on_the_sandbox_as_on_kafka(stack):
    stack.topic += "-wide"
    stack.create_topic(5)
    stack.produce("initial", "--key-field", "name", input=users(50))
    assert {event["partition"] for event in stack.events()} == set(range(5))
    for error, topic in [("TOPIC_ALREADY_EXISTS", stack.topic), ("TOPIC_EXCEPTION", "no spaces")]:
        with pytest.raises(Exception, match=error):
            stack.create_topic(2, topic=topic)
    with pytest.raises(Exception, match="INVALID_CONFIG"):
        stack.create_topic(1, {"no.such.setting": "1"}, topic="with-settings")
    stack.administer("delete_topics", stack.topic)
    wait_for(lambda: not stack.partitions())


@pytest.mark.parametrize("binary", ["producer", "consumer", "schema-lab"])
def test_help_and_completions(binary):
    assert "Examples:" in run(binary, "--help").stdout
    assert "--bootstrap-server" in run(binary, "--completions", "bash").stdout


@pytest.mark.parametrize("flags", [[], ["-H", "trace=1"], ["-H", "trace=1", "-X", "queue.buffering.max.messages=3000"]])
def test_each_partition_has_its_records_in_the_order_of_the_input(kafka, flags):
    kafka.create_topic(12)
    kafka.produce("initial", "--key-field", "name", *flags, input=users(20_000))
    events = kafka.events()
    assert sorted(event["value"]["age"] for event in events) == list(range(20_000))
    assert all(event["key"] == event["value"]["name"] and len(event["headers"]) == bool(flags) for event in events)
    for partition in range(12):
        ages = [event["value"]["age"] for event in events if event["partition"] == partition]
        assert ages and ages == sorted(ages)
