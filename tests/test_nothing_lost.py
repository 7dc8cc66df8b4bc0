"""At least once, on real Kafka, whatever goes wrong."""

import json
import signal
import threading
import time
from pathlib import Path

import pytest
from confluent_kafka import Producer, TopicPartition
from harness import ADA, PROTOCOLS, Lines, parsed, users, wait_for


def ages(*files):
    """A kill may cut the last line short. That record was not committed, so it must come again."""
    lines = [line for file in files for line in Path(file).read_text().splitlines() if line.endswith("}")]
    return [json.loads(line)["age"] for line in lines]


def test_a_consumer_killed_five_times(kafka):
    count, group, seen = 200_000, kafka.topic, []
    kafka.produce("initial", input=users(count))
    for _ in range(5):
        consumer = kafka.start("consumer", "--group", group, "-X", "group.instance.id=only")
        # Reading slowly keeps it mid-stream, and past a commit or two.
        for _ in range(20):
            seen += [consumer.stdout.readline() for _ in range(1_000)]
            time.sleep(0.03)
        consumer.kill()
        seen += [line for line in consumer.stdout if line.endswith("\n")]
    assert 0 < kafka.committed(group) < count
    seen += kafka.consume("--group", group, "-X", "group.instance.id=only").stdout.splitlines()
    assert {json.loads(line)["age"] for line in seen} == set(range(count))


def test_the_broker_restarts_under_both_binaries(kafka, cluster):
    kafka.create_topic(1)
    with open("out", "w") as out:
        consumer = kafka.start("consumer", "--group", kafka.topic, stdout=out)
    producer, restart = kafka.start("producer", "--schema", "initial"), None
    count = 0
    while restart is None or restart.is_alive():
        producer.stdin.write(users(100, count))
        producer.stdin.flush()
        count += 100
        time.sleep(0.01)
        if restart is None and ages("out"):
            restart = threading.Thread(target=cluster.script, args=["restart-broker"])
            restart.start()
    _, said = producer.communicate(users(100, count), timeout=150)
    count += 100
    assert producer.returncode == 0 and f"{count} records delivered" in said
    wait_for(lambda: set(ages("out")) == set(range(count)), 120)
    assert consumer.poll() is None
    assert [user["age"] for user in parsed(kafka.consume().stdout)] == list(range(count))


@pytest.mark.parametrize("setting", PROTOCOLS)
def test_a_second_consumer_joins_and_the_first_leaves(kafka, setting):
    kafka.create_topic(6)
    producer, count = kafka.start("producer", "--schema", "initial", "--key-field", "name"), 0

    def feed_until(name):
        nonlocal count
        with open(name, "w") as out:
            consumer = kafka.start("consumer", "--group", kafka.topic, "-X", setting, stdout=out)
        while Path(name).stat().st_size < 200_000:
            assert consumer.poll() is None, consumer.stderr.read()
            producer.stdin.write(users(300, count))
            count += 300
            time.sleep(0.005)
        return consumer

    first, _ = feed_until("first"), feed_until("second")
    first.terminate()
    producer.communicate(users(3_000, count), timeout=60)
    assert first.wait(60) == 0
    wait_for(lambda: set(ages("first", "second")) == set(range(count + 3_000)))


def test_a_full_disk_commits_nothing(kafka):
    kafka.produce("initial", "--sample")
    with open("/dev/full", "w") as full:
        consumer = kafka.start("consumer", "--group", kafka.topic, "--exit-at-end", stdout=full)
    assert consumer.wait(60) == 2 and "No space left" in consumer.stderr.read()
    assert kafka.committed(kafka.topic) == 0


def test_a_closed_pipe_ends_the_consumer_and_commits_nothing_further(kafka):
    kafka.produce("initial", input=users(100_000))
    consumer = kafka.start("consumer", "--group", kafka.topic)
    consumer.stdout.readline()
    consumer.stdout.close()
    assert consumer.wait(60) == 0 and "error" not in consumer.stderr.read()
    assert kafka.committed(kafka.topic) < 10_000


def test_one_signal_drains_and_commits_and_a_second_quits(kafka):
    kafka.produce("initial", input=users(100_000))
    consumer = kafka.start("consumer", "--group", kafka.topic)
    consumer.stdout.readline()
    consumer.send_signal(signal.SIGINT)
    written = 1 + len(consumer.stdout.readlines())
    assert consumer.wait(60) == 0 and kafka.committed(kafka.topic) == written < 100_000

    blocked = kafka.start("consumer")
    blocked.stdout.readline()
    wait_for(lambda: blocked.terminate() or blocked.poll() is not None)
    assert blocked.returncode in (0, 128 + signal.SIGTERM)


def test_a_stopped_producer_says_how_many_were_delivered(kafka):
    producer = kafka.start("producer", "--schema", "initial", "--sample", 10**10)
    said = Lines(producer.stderr)
    said.until("writing as")
    kafka.fetch(1)
    producer.terminate()
    delivered = int(said.until("delivered").split()[0])
    assert producer.wait(60) == 2 and kafka.consume().stdout.count("\n") == delivered


def test_max_messages_commits_exactly_what_it_showed(kafka):
    kafka.produce("initial", input=users(10))
    kafka.consume("--group", kafka.topic, "--max-messages", 4)
    assert parsed(kafka.consume("--group", kafka.topic, "--from-beginning").stdout)[0]["age"] == 4
    assert kafka.consume("--group", kafka.topic).stdout == ""


@pytest.mark.parametrize(
    "kind, cause",
    [("json", "plain JSON"), ("id", "unknown schema id"), ("cut", "field name: the message is truncated")],
)
def test_an_unreadable_message_stops_is_skipped_or_is_forwarded(kafka, kind, cause):
    kafka.produce("initial", input=ADA)
    bad = {"json": ADA.encode(), "id": b"\0\0\x7f\0\0\0", "cut": kafka.fetch(1)[0].value()[:-2]}[kind]
    kafka.send(bad, key=b"k", headers=[("h", b"v")])
    kafka.produce("initial", input=ADA)
    stopped = kafka.consume("--group", kafka.topic, status=1)
    assert f"topic {kafka.topic}, partition 0, offset 1" in stopped.stderr and cause in stopped.stderr
    assert len(parsed(stopped.stdout)) == kafka.committed(kafka.topic) == 1
    assert "skipped 1 unreadable message" in kafka.consume("--on-error", "skip").stderr

    kafka.consume("--group", kafka.topic, "--on-error", "dead-letter", "--dead-letter-topic", "not legal", status=2)
    assert kafka.committed(kafka.topic) == 1
    kafka.consume("--group", kafka.topic, "--on-error", "dead-letter")
    [letter] = kafka.fetch(1, f"{kafka.topic}-dead-letter")
    assert (letter.key(), letter.value(), letter.headers()[0]) == (b"k", bad, ("h", b"v"))
    assert cause in dict(letter.headers())["dead-letter.reason"].decode() and kafka.committed(kafka.topic) == 3


def test_keys_land_where_java_puts_them(kafka):
    # The hashes are those of Java's Utils.murmur2.
    hashes = {"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107}
    kafka.create_topic(12)
    kafka.produce("initial", "--key-field", "name", input="".join(f'{{"name": "{key}", "age": 1}}' for key in hashes))
    placed = {event["key"]: event["partition"] for event in parsed(kafka.consume("--output", "events").stdout)}
    assert placed == {key: (value & 0x7FFFFFFF) % 12 for key, value in hashes.items()}


def test_every_codec(kafka):
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        kafka.produce("initial", "-X", f"compression.type={codec}", input=users(500, 500 * number))
    assert [user["age"] for user in parsed(kafka.consume().stdout)] == list(range(2_000))


def test_a_transactional_topic_ends_and_hides_aborted_records(kafka):
    kafka.produce("initial", input=ADA)
    value, producer = kafka.fetch(1)[0].value(), Producer(kafka.config | {"transactional.id": kafka.topic})
    producer.init_transactions(60)
    for finish in [producer.commit_transaction, producer.abort_transaction]:
        producer.begin_transaction()
        producer.produce(kafka.topic, value)
        producer.flush(30)
        finish(60)
    for group in [[], ["--group", kafka.topic]]:
        assert len(parsed(kafka.consume(*group).stdout)) == 2
    # The commit is past the last marker, so retention can take all that without leaving a gap.
    kafka.administer("delete_records", TopicPartition(kafka.topic, 0, 5))
    assert kafka.consume("--group", kafka.topic).stdout == ""
