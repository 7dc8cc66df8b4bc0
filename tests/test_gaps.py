"""Messages that real Kafka deletes before they are read."""

import shlex
import signal
import time

import duckdb
import pytest
from confluent_kafka import TopicPartition
from harness import PROTOCOLS, READERS, Watched, parsed, side_by_side, users, wait_for


def delete_before(stack, offset, partition=0):
    """Moves the partition's start, as retention does."""
    stack.administer("delete_records", TopicPartition(stack.topic, partition, offset))


def delete(stack):
    stack.administer("delete_topics", stack.topic)
    wait_for(lambda: not stack.partitions())


def ages(done):
    return [user["age"] for user in parsed(done.stdout)]


@pytest.fixture
def overtaken(kafka):
    """A group at offset 10 of a topic that starts at 60."""
    kafka.produce("initial", input=users(100))
    kafka.consume("--group", kafka.topic, "--max-messages", 10)
    delete_before(kafka, 60)
    return f"offsets 10 to 59 of {kafka.topic}[0] were deleted"


@pytest.mark.parametrize("setting", [*PROTOCOLS, "auto.offset.reset=latest"])
def test_a_gap_stops_the_group_and_the_way_past_reads_nothing(kafka, overtaken, setting):
    flags = ["--group", kafka.topic, "-X", setting]
    for _ in range(2):
        stopped = kafka.consume(*flags, status=1)
        assert overtaken in stopped.stderr and stopped.stdout == "" and kafka.committed(kafka.topic) == 10
    moved = kafka.run(*shlex.split(stopped.stderr.rsplit(": ", 1)[1]))
    assert overtaken in moved.stderr and moved.stdout == "" and kafka.committed(kafka.topic) == 60
    assert "past 0 gaps" in kafka.consume("--group", kafka.topic, "--skip-gaps").stderr
    assert ages(kafka.consume(*flags)) == list(range(60, 100))


@pytest.mark.parametrize("action", ["skip", "dead-letter"])
def test_on_error_goes_past_a_gap_and_names_it(kafka, overtaken, action):
    done = kafka.consume("--group", kafka.topic, "--on-error", action)
    assert overtaken in done.stderr and ages(done) == list(range(60, 100))
    if action == "dead-letter":
        [letter] = kafka.fetch(1, f"{kafka.topic}-dead-letter")
        assert letter.value() is None and overtaken in dict(letter.headers())["dead-letter.reason"].decode()
    assert kafka.consume("--group", kafka.topic).stdout == ""


def test_a_gap_that_reaches_the_end_is_named_too(kafka, overtaken):
    delete_before(kafka, 100)
    assert "offsets 10 to 99" in kafka.consume("--group", kafka.topic, status=1).stderr
    assert kafka.consume("--group", "a new group").stdout == kafka.consume().stdout == ""


def test_a_commit_past_the_end_is_named(kafka):
    kafka.produce("initial", input=users(5))
    kafka.commit(kafka.topic, 50)
    assert "offsets 5 to 49" in kafka.consume("--group", kafka.topic, status=1).stderr
    assert ages(kafka.consume("--group", kafka.topic, "--on-error", "skip")) == list(range(5))


def test_retention_overtakes_a_running_consumer(cluster, kafka):
    def scenario(flags):
        stack, count = cluster.stack(), 300_000
        stack.produce("initial", input=users(count))
        process = stack.start("consumer", "--exit-at-end", *(flag.format(stack.topic) for flag in flags))
        first = process.stdout.readline()
        delete_before(stack, count - 10)
        consumer = Watched(process)
        said = consumer.ends(0 if "skip" in flags else 1)
        consumer.out.insert(0, first)
        rest = list(range(count - 10, count)) if "skip" in flags else []
        read = len(consumer.out) - len(rest)
        assert consumer.ages() == list(range(read)) + rest and f"offsets {read} to {count - 11} of" in said

    side_by_side(scenario, [group + more for group in READERS for more in ([], ["--on-error", "skip"])])


def test_the_topic_is_made_again_under_a_paused_consumer(cluster, kafka):
    def scenario(case):
        flags, count = case
        stack = cluster.stack()
        flags = [flag.format(stack.topic) for flag in flags]
        stack.produce("initial", input=users(100))
        consumer = stack.watch("consumer", *flags)
        wait_for(lambda: len(consumer.out) == 100)
        consumer.process.send_signal(signal.SIGSTOP)
        delete(stack)
        stack.create_topic(1)
        stack.produce("initial", input=users(count, 1_000))
        time.sleep(2)
        consumer.process.send_signal(signal.SIGCONT)
        new = list(range(1_000, 1_000 + count))
        if "skip" in flags:
            wait_for(lambda: consumer.ages()[100:] == new)
        else:
            consumer.ends(1)
            assert len(consumer.out) == 100 and ages(stack.consume(*flags)) == new
        assert f"{stack.topic}[0] held from offset 100 on is gone" in consumer.said

    # The new topic is shorter than the old one, or longer.
    cases = [(group + more, count) for group in READERS for more in ([], ["--on-error", "skip"]) for count in (50, 150)]
    side_by_side(scenario, cases[:8])
    side_by_side(scenario, cases[8:])


@pytest.mark.parametrize("group", [[], ["--group", "stopped"]])
def test_a_topic_made_again_is_named_by_a_consumer_that_is_stopping(kafka, group):
    kafka.produce("initial", input=users(100))
    consumer = kafka.watch("consumer", "--schema", "initial", "--parquet", "lake", *group)
    wait_for(lambda: "fetched" in consumer.said)
    time.sleep(0.5)
    consumer.process.send_signal(signal.SIGSTOP)
    delete(kafka)
    kafka.produce("initial", input=users(200))
    time.sleep(1)
    consumer.process.terminate()
    consumer.process.send_signal(signal.SIGCONT)
    assert "made again" in consumer.ends(1)


def test_rows_of_a_deleted_topic_are_kept_and_commit_nothing_in_the_next(kafka):
    kafka.produce("initial", input=users(100))
    consumer = kafka.watch("consumer", "--schema", "initial", "--group", kafka.topic, "--parquet", "lake")
    wait_for(lambda: "fetched" in consumer.said)
    time.sleep(0.5)
    delete(kafka)
    kafka.create_topic(1)
    consumer.ends(1)
    assert duckdb.sql("select count(*) from 'lake/*.parquet'").fetchall() == [(100,)]
    assert kafka.committed(kafka.topic) == 0


def test_a_deleted_topic_is_said_once_and_keeps_the_limit(cluster, kafka):
    def scenario(flags):
        stack = cluster.stack()
        stack.produce("initial", input=users(300_000))
        process = stack.start("consumer", "--exit-at-end", "--patience", 8, *(one.format(stack.topic) for one in flags))
        process.stdout.readline()
        delete(stack)
        said = Watched(process).ends(2, 8 + 15)
        assert said.count("waiting for the topic") == 1 and "gave up after waiting 8 s for the topic" in said
        assert len(said.splitlines()) < 7, said

    side_by_side(scenario, READERS)


def test_compaction_leaves_no_gap(kafka):
    kafka.create_topic(1, {"cleanup.policy": "compact", "segment.ms": 100, "min.cleanable.dirty.ratio": 0})
    for round in range(4):
        same_keys = "".join(f'{{"name": "user {n}", "age": {round}}}\n' for n in range(100))
        kafka.produce("initial", "--key-field", "name", input=same_keys)
        time.sleep(0.2)
    kafka.commit(kafka.topic, 10)
    wait_for(lambda: ages(kafka.consume())[0] > 0)
    done = kafka.consume("--group", kafka.topic)
    assert ages(done)[0] > 0 and ages(done)[-100:] == [3] * 100 and "missing" not in done.stderr
