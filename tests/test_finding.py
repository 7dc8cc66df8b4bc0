"""Finding messages by partition, offset, time and key, and bare Avro."""

import io
import json
import time
from datetime import UTC, datetime

import fastavro
import pytest
from confluent_kafka import Producer, TopicPartition
from harness import ADA, parsed, record, run, save, users, wait_for

MINUTE = 60_000


def iso(millis):
    return datetime.fromtimestamp(millis / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def places(stack, *flags):
    return sorted((event["partition"], event["offset"]) for event in stack.events("--raw", *flags))


def send_at(stack, times):
    producer = Producer(stack.config)
    for when in times:
        producer.produce(stack.topic, b"text", timestamp=when)
    assert producer.flush(30) == 0


def test_partitions_and_offsets(kafka):
    kafka.create_topic(4)
    for partition, count in enumerate([5, 2, 30]):
        kafka.send(*[b"text"] * count, partition=partition)
    assert places(kafka, "--partition", 1) == [(1, 0), (1, 1)]
    assert places(kafka, "-p", 0, "-p", 2, "-o", 4, "-c", 100)[:3] == [(0, 4), (2, 4), (2, 5)]
    assert places(kafka, "-p", 2, "-o", 17, "-c", 1) == [(2, 17)]
    assert places(kafka, "--offset", 28) == [(2, 28), (2, 29)]
    assert places(kafka, "--offset", -3) == [(0, 2), (0, 3), (0, 4), (1, 0), (1, 1), (2, 27), (2, 28), (2, 29)]
    assert places(kafka, "--offset", "end") == [] and len(places(kafka, "-o", "beginning")) == 37
    assert "no partition 4" in kafka.consume("-p", 4, status=2).stderr
    assert "ends at 5" in kafka.consume("-p", 0, "-o", 6, status=2).stderr
    short = run("consumer", "-b", kafka.broker, "-t", kafka.topic, "-p", 1, "-o", -1, "-e", "--raw")
    assert short.stdout == "text\n"

    kafka.administer("delete_records", TopicPartition(kafka.topic, 2, 20))
    gone = kafka.consume("--raw", "-p", 2, "-o", 17, "-c", 1, status=1)
    assert gone.stdout == "" and "offsets 17 to 19" in gone.stderr and "later --offset" in gone.stderr
    assert len(places(kafka, "-p", 2, "-o", -15)) == 10


def test_the_end_waits_for_what_is_new(stack):
    stack.produce("initial", input=ADA)
    consumer = stack.start("consumer", "--offset", "end", "-c", 1)
    wait_for(lambda: stack.produce("initial", input=users(1)) and consumer.poll() is not None)
    assert parsed(consumer.stdout.read()) == parsed(users(1))


def test_the_last_few_are_messages_and_not_offsets(kafka):
    kafka.create_topic(1)
    kafka.send_in_transaction(b"a", b"b", b"c")
    kafka.send_in_transaction(*[b"aborted"] * 100, commit=False)
    kafka.send_in_transaction(b"d")
    wait_for(lambda: "d" in kafka.consume("--raw").stdout)
    assert kafka.consume("--raw", "-o", -3).stdout.split() == ["b", "c", "d"]
    assert kafka.consume("--raw", "-o", -5).stdout.split() == ["a", "b", "c", "d"]


def test_a_span_of_time_also_where_timestamps_go_back(stack):
    now = int(time.time() * 1000)
    times = [now - minutes * MINUTE for minutes in [50, 40, 5, 30, 45, 20, 10]]
    send_at(stack, times)
    assert [event["timestamp"] for event in stack.events("--raw")] == [iso(when) for when in times]
    assert f"at {iso(times[6])}" in stack.consume("--raw", "-o", -1, "--output=explain").stdout
    assert places(stack, "--since", "35m") == [(0, 2), (0, 3), (0, 5), (0, 6)]
    assert places(stack, "--since", iso(times[1]), "--until", iso(times[5])) == [(0, 1), (0, 3), (0, 5)]
    assert places(stack, "--since", "1m") == [] and places(stack, "--since", "35m", "-o", -2) == [(0, 5), (0, 6)]
    # This has no --exit-at-end, and a time with no zone is local: here, an hour ahead of UTC.
    flags = ["-t", stack.topic, "--raw", "--until", iso(times[4] + 60 * MINUTE).rstrip("Z")]
    assert stack.run("consumer", *flags, env={"TZ": "CET-1"}).stdout == "text\n" * 2
    assert "Swap them" in stack.consume("--since", "5m", "--until", "1h", status=2).stderr
    assert "an age such as" in stack.consume("--since", "noon", status=2).stderr


def test_until_gives_a_partition_up_after_ten_thousand_later_messages(kafka):
    now = int(time.time() * 1000)
    early, late = [now - 10 * MINUTE], [now - MINUTE]
    send_at(kafka, early + late * 9_999 + early + late * 10_000 + early)
    assert places(kafka, "--until", "5m") == [(0, 0), (0, 10_000)]
    assert "--exhaustive" in kafka.consume("--raw", "--until", "5m").stderr
    assert places(kafka, "--until", "5m", "--exhaustive") == [(0, 0), (0, 10_000), (0, 20_001)]


def test_a_key_is_found_wherever_and_however_it_was_written(kafka):
    kafka.create_topic(3)
    kafka.produce("initial", "--key-field", "name", input=users(20))
    value = kafka.fetch(1)[0].value()
    for partition in range(3):
        kafka.send(value, key="everywhere", partition=partition)
    kafka.send(value, key=b"\xff\x01")
    kafka.send(b"not Avro", key="user 77")
    kafka.produce("initial", "--key-field", "name", "--key-schema", save("key.avsc", "string"), input=users(10))
    assert sorted(event["partition"] for event in kafka.events("--key", "everywhere")) == [0, 1, 2]
    assert len(kafka.events("--key", "everywhere", "-c", 2)) == 2 and len(kafka.events("--key", "0xff01")) == 1
    assert parsed(kafka.consume("--key", "user 7").stdout) == parsed(users(1, 7)) * 2


def test_a_record_key_is_found_by_its_json(sandbox):
    event = {"key": {"shop": 1, "till": "a"}, "value": json.loads(ADA)}
    flags = ["--input-format=events", "--key-schema", save("key.avsc", record(shop="int", till="string"))]
    sandbox.produce("initial", *flags, input=json.dumps(event))
    assert len(sandbox.events("--key", '{"till": "a", "shop": 1}')) == 1
    assert sandbox.events("--key", '{"till": "b", "shop": 1}') == []


@pytest.mark.parametrize("flag", ["--partition=0", "--offset=1", "--since=1h", "--until=1h", "--key=a"])
def test_a_search_is_refused_in_a_group(flag):
    assert "cannot be used with" in run("consumer", "--group", "billing", flag, status=2).stderr


def test_bare_avro_needs_no_registry(stack):
    stack.env["SCHEMA_REGISTRY_URL"] = "not a registry"
    schema = record("User", name="string", age="int")
    stack.produce(save("v1.avsc", schema), "--no-registry", input=ADA)
    assert fastavro.schemaless_reader(io.BytesIO(stack.fetch(1)[0].value()), schema) == json.loads(ADA)
    fastavro.schemaless_writer(body := io.BytesIO(), schema, {"name": "Bo", "age": 7})
    stack.send(body.getvalue(), None, body.getvalue()[:-1])
    newer = save("v2.avsc", record("User", age="long", country=("string", "UK")))
    ada, bo, tombstone, cut = stack.events("--writer", "v1.avsc", "--schema", newer, "--on-error", "skip")
    assert (ada["value"], ada["dropped"], bo["value"]["age"]) == ({"age": 36, "country": "UK"}, ["name"], 7)
    assert tombstone["value"] is None and "truncated" in cut["error"] and cut["value_hex"] == "04426f"
    assert parsed(stack.consume("--writer", "v1.avsc", "-c", 1).stdout) == parsed(ADA)


def test_a_bare_null_is_not_replayed_as_a_tombstone(sandbox):
    bare = [save("maybe.avsc", ["null", "int"]), "--no-registry"]
    sandbox.produce(*bare, input="null\n")
    sandbox.send(None)
    events, sandbox.topic = sandbox.consume("--writer", "maybe.avsc", "--output=events").stdout, "copy"
    sandbox.produce(*bare, "--input-format=events", input=events)
    assert [message.value() for message in sandbox.fetch(2)] == [b"\0", None]
