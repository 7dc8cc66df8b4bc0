"""From a group whose lag grows to one that drains, on real Kafka. The service is Confluent's client with fastavro."""

import io
import json
import shlex
import time

import fastavro
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from harness import ADA, PROTOCOLS, parsed, record, save, users, wait_for

USER = record("User", name="string", age="int")
POISON = b'{"name": "Eve"}'


def lab(stack, *words, **options):
    return stack.run("schema-lab", *words, **options)


def lags(stack, group):
    [found] = json.loads(lab(stack, "groups", group, "--format", "json").stdout)["groups"]
    return {one["partition"]: one["lag"] for one in found["partitions"] if one["lag"]}


def skip(stack, offset, partition=0, **options):
    flags = ["--group", stack.topic, "--topic", stack.topic, "--partition", partition, "--offset", offset]
    return lab(stack, "skip", *flags, **options)


def join(stack, protocol=PROTOCOLS[0]):
    own = {"group.id": stack.topic, "auto.offset.reset": "earliest", "enable.auto.commit": False}
    service = Consumer(stack.config | own | dict([protocol.split("=")]))
    service.subscribe([stack.topic])
    return service


def serve(service, count):
    """Reads that many users and commits them. A partition stops at a message that does not decode."""
    ages, reached, stuck, deadline = [], {}, set(), time.monotonic() + 60
    while len(ages) < count:
        assert time.monotonic() < deadline
        for message in service.consume(500, 0.2):
            if message.value()[0] != 0:
                stuck.add(message.partition())
            if message.partition() not in stuck:
                ages.append(fastavro.schemaless_reader(io.BytesIO(message.value()[5:]), USER)["age"])
                reached[message.partition()] = TopicPartition(
                    message.topic(), message.partition(), message.offset() + 1
                )
    service.commit(offsets=list(reached.values()), asynchronous=False)
    return ages


@pytest.mark.parametrize("protocol", [PROTOCOLS[0], PROTOCOLS[2]])
def test_the_incident(kafka, protocol):
    topic = group = kafka.topic
    kafka.create_topic(12)
    kafka.produce("initial", "--key-field", "name", input=users(3_000))
    at = len(kafka.events("-p", 7))
    kafka.send(POISON, key="eve", headers=[("trace", "1")], partition=7)
    kafka.produce("initial", "--key-field", "name", input=users(3_000, 3_000))
    behind = len(kafka.events("-p", 7, "-o", at + 1))
    service = join(kafka, protocol)
    ages = serve(service, 6_000 - behind)

    # The lag is in one partition, and the message there is shown.
    [found] = json.loads(lab(kafka, "groups", "--topic", topic, "--format", "json").stdout)["groups"]
    assert (found["group"], found["state"], len(found["partitions"])) == (group, "Stable", 12)
    wanted = {"topic": topic, "partition": 7, "committed": at, "end": at + 1 + behind, "lag": 1 + behind}
    assert [one for one in found["partitions"] if one["lag"]] == [wanted | {"start": 0}]
    assert "1 of 12" in lab(kafka, "groups", "-t", topic).stdout
    shown = lab(kafka, "groups", group).stdout
    assert f"{topic}[7] waits at offset {at}" in shown and "Eve" in shown and shown.count("waits at") == 1
    audit = json.loads(
        lab(kafka, "audit", "-t", topic, "--group", group, "--reader=full", "--format=json", status=1).stdout
    )
    assert audit["messages"] == 1 + behind and audit["non_avro"]["first"] == [{"partition": 7, "offset": at}]

    assert "1 live member" in skip(kafka, at, 7, status=1).stderr
    service.close()
    assert f"waits at offset {at}" in skip(kafka, at + 1, 7, status=1).stderr
    assert "is past offset" in skip(kafka, at - 1, 7, status=1).stderr
    assert "waits at no message" in skip(kafka, at, 6, status=1).stderr
    assert lags(kafka, group) == {7: 1 + behind} and not kafka.partitions(f"{topic}-dead-letter")

    skip(kafka, at, 7)
    assert "is past offset" in skip(kafka, at, 7, status=1).stderr
    assert lags(kafka, group) == {7: behind}
    lab(kafka, "audit", "-t", topic, "--group", group, "--reader=full")
    service = join(kafka, protocol)
    ages += serve(service, behind)
    service.close()
    assert sorted(ages) == list(range(6_000)) and lags(kafka, group) == {}

    kafka.topic += "-dead-letter"
    [letter] = kafka.events("--raw")
    headers = {header["key"]: header["value"] for header in letter["headers"]}
    assert (letter["key"], letter["value"], headers["trace"]) == ("eve", POISON.decode(), "1")
    assert [headers[f"dead-letter.{name}"] for name in ("topic", "partition", "offset")] == [topic, "7", str(at)]


def test_the_hint_in_a_group_passes_one_message_and_reads_nothing(kafka):
    # At the very first message, the group has no commit yet.
    kafka.send(POISON)
    kafka.produce("initial", input=users(3))
    said = kafka.consume("--group", kafka.topic, status=1).stderr
    look, _, move = map(shlex.split, said.splitlines()[-3:])
    assert "--on-error" not in said and "--group" not in look and "Eve" in kafka.run(*look).stdout
    assert "waits at offset 0" in lab(kafka, "groups", kafka.topic, "-t", kafka.topic).stdout
    kafka.run(*move)
    assert parsed(kafka.consume("--group", kafka.topic).stdout) == parsed(users(3))
    assert "--group" not in kafka.consume("-X", "group.id=billing", status=2).stderr


def test_unused_offsets_are_no_messages(kafka):
    kafka.create_topic(1)
    kafka.send_in_transaction(b"read")
    kafka.send_in_transaction(b"aborted", commit=False)
    kafka.send_in_transaction(POISON)
    kafka.commit(kafka.topic, 1)
    wait_for(lambda: "waits at offset 4" in lab(kafka, "groups", kafka.topic).stdout)
    assert "no message at offset 2" in skip(kafka, 2, status=1).stderr
    skip(kafka, 4)
    assert kafka.committed(kafka.topic) == 5 and "waits at no message" in lab(kafka, "groups", kafka.topic).stdout


def test_a_commit_inside_an_open_transaction_keeps_nobody_waiting(kafka):
    kafka.create_topic(1)
    producer = Producer(kafka.config | {"transactional.id": kafka.topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    for value in [b"read", POISON]:
        producer.produce(kafka.topic, value)
    assert producer.flush(30) == 0
    kafka.commit(kafka.topic, 1)
    assert "waits at no message" in lab(kafka, "groups", kafka.topic, "--patience", 5).stdout
    lab(kafka, "audit", "-t", kafka.topic, "--group", kafka.topic, "--reader=full", "--patience", 5)
    assert "isolation.level" in skip(kafka, 1, status=1).stderr
    skip(kafka, 1, env={"KAFKA_PROPERTIES": "isolation.level=read_uncommitted"})
    producer.abort_transaction(30)
    assert kafka.committed(kafka.topic) == 2


def test_nothing_moves_unless_the_copy_is_safe(kafka):
    kafka.send(b"x" * 5_000)
    assert "there is no group" in skip(kafka, 0, status=1).stderr
    assert "there is no group" in lab(kafka, "groups", kafka.topic, status=1).stderr
    kafka.commit(kafka.topic, 0)
    kafka.create_topic(1, {"max.message.bytes": "1000"}, f"{kafka.topic}-dead-letter")
    assert "cannot forward" in skip(kafka, 0, status=2).stderr and kafka.committed(kafka.topic) == 0
    assert "no partition 3" in skip(kafka, 0, 3, status=1).stderr


def test_lag_is_shown_without_a_registry_and_text_stays_text(kafka):
    group = f"{kafka.topic}\x1b[2J"
    kafka.produce("initial", "--key-field", "name", input=json.dumps({"name": "\x1b[2J", "age": 1}))
    kafka.commit(group, 0)
    shown = lab(kafka, "groups", group).stdout + lab(kafka, "groups", "-t", kafka.topic).stdout
    assert "written as initial" in shown and "\x1b" not in shown
    shown = lab(kafka, "groups", group, "--registry-url", "localhost:1", "--patience", 1).stdout
    assert "waits at offset 0" in shown and "no schema registry answers" in shown


def test_the_sandbox_audits_a_group_but_cannot_show_one(sandbox):
    sandbox.produce("initial", input=users(5))
    sandbox.commit("billing", 3)
    assert "2 messages that billing has yet" in lab(sandbox, "audit", "--group=billing", "--reader=full").stdout
    sandbox.commit("billing", 9)
    assert "5 messages" in lab(sandbox, "audit", "--group=billing", "--reader=full").stdout
    assert "Use real Kafka" in lab(sandbox, "groups", status=2).stderr


@pytest.mark.parametrize("way", [["--raw"], ["--schema", "initial"]], ids=["as bytes", "as records"])
def test_dead_letters_go_home_as_they_were(kafka, way):
    home, letters = kafka.topic, f"{kafka.topic}-dead-letter"
    event = {"key": "k", "headers": {"trace": "1"}, "timestamp": int(time.time() - 3_600) * 1000}
    said = kafka.produce(
        "initial", "--input-format=events", input=json.dumps(event | {"value": json.loads(ADA)})
    ).stderr
    assert f"created the topic {home} with 1 partition" in said
    kafka.consume("--schema", save("other.avsc", record(id="int")), "--on-error", "dead-letter")
    # This one records a gap.
    kafka.topic = letters
    kafka.send(None, headers=[("dead-letter.topic", home)])
    events = kafka.consume("--output=events", *way).stdout
    said = kafka.run("producer", "-t", home, "--input-format=events", *way, input=events).stderr
    assert "1 record delivered" in said and "records a gap" in said and "created" not in said
    first, again = ((m.key(), m.value(), m.headers(), m.timestamp()[1]) for m in kafka.fetch(2, home))
    assert first == again and again[2:] == ([("trace", b"1")], event["timestamp"])
    # Anywhere else, they are still dead letters.
    kafka.run("producer", "-t", f"{home}-copy", "--input-format=events", *way, input=events)
    assert dict(kafka.fetch(2, f"{home}-copy")[0].headers())["dead-letter.topic"] == home.encode()


def test_an_unreadable_message_is_replayed_only_as_its_bytes(sandbox):
    sandbox.send(b"\xff\x00", POISON)
    events, sandbox.topic = sandbox.consume("--output=events", "--on-error=skip").stdout, "copy"
    assert [event["value_hex"] for event in parsed(events)] == ["ff00", POISON.hex()]
    assert "--raw sends" in sandbox.produce("initial", "--input-format=events", input=events, status=1).stderr
    sandbox.run("producer", "-t", "copy", "--raw", "--input-format=events", input=events)
    assert [message.value() for message in sandbox.fetch(2)] == [b"\xff\x00", POISON]


def test_a_timestamp_that_would_not_last_is_refused(kafka):
    def replay(when, *flags, **options):
        lines = [{"value": json.loads(ADA)}, {"timestamp": when, "value": json.loads(ADA)}]
        return kafka.produce("initial", "--input-format=events", *flags, input=json.dumps(lines), **options).stderr

    old = "2020-02-29T12:00:00.123Z"
    for when, cause in [(old, "retention.ms"), ("2999-01-01T00:00:00Z", "further from now"), ("noon", "not a time")]:
        said = replay(when, status=1)
        assert cause in said and "--new-timestamps" in said and "1 record delivered" in said
    replay(old, "--new-timestamps")
    assert len(kafka.events("--since", "10m")) == 5
    for settings in [{"retention.ms": "-1"}, {"cleanup.policy": "compact"}]:
        kafka.topic += "-x"
        kafka.create_topic(1, settings)
        replay(old, "--key-field", "name")
        assert kafka.events()[1]["timestamp"] == old
