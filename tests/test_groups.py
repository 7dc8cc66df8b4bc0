"""Groups on one real broker: outages, late members, killed members and new partitions."""

import signal
import time
from pathlib import Path

import duckdb
import pytest
from confluent_kafka.admin import NewPartitions
from harness import ADA, PROTOCOLS, READERS, Watched, side_by_side, users, wait_for


def rows(folder):
    return [age for (age,) in duckdb.sql(f"select age from '{folder}/*.parquet' order by age").fetchall()]


@pytest.mark.parametrize("outage", [14, 35])
def test_reading_goes_on_within_ten_seconds_of_an_outage(cluster, kafka, outage):
    stacks = [cluster.stack() for _ in PROTOCOLS]
    consumers = [kafka.watch("consumer"), kafka.watch("consumer", "--group", kafka.topic)]
    for stack, protocol in zip(stacks, PROTOCOLS, strict=True):
        stack.produce("initial", input=users(1))
        consumers.append(stack.watch("consumer", "--group", stack.topic, "-X", protocol))
        wait_for(lambda stack=stack: stack.committed(stack.topic) == 1)
    lake = stacks[0].watch("consumer", "--schema", "initial", "--parquet", "lake", "--patience", 7)
    wait_for(lambda: "fetched" in lake.said)
    # The first two wait for a topic that is made only after the outage.
    wait_for(lambda: all("waiting for the topic" in consumer.said for consumer in consumers[:2]))

    cluster.script("kill", 1)
    time.sleep(outage)
    cluster.script("start", 1)
    back = time.monotonic()
    side_by_side(lambda stack: stack.produce("initial", input=users(1, 1)), [kafka, *stacks])
    wait_for(lambda: all(1 in consumer.ages() for consumer in consumers), back + 10 - time.monotonic())
    assert "wrote 1 row" in lake.ends(2) and lake.said.count("for the broker") == 2
    assert [consumer.ages() for consumer in consumers] == [[1], [1], [0, 1], [0, 1], [0, 1]]
    assert [consumer.said.count("waiting for the broker") for consumer in consumers] == [1] * 5


def test_members_that_exit_at_the_end_read_it_all_between_them(cluster, kafka):
    def scenario(protocol):
        stack, count = cluster.stack(), 200_000
        stack.create_topic(6)
        stack.produce("initial", "--key-field", "name", input=users(count))
        flags = ["--group", stack.topic, "--exit-at-end", "-X", protocol]
        # The first is stuck on its output while the others join, and then reads slowly.
        first = stack.start("consumer", *flags)
        early = [first.stdout.readline()]
        late = [stack.watch("consumer", *flags) for _ in range(2)]
        time.sleep(7)
        assert [member.process.poll() for member in late] == [None, None]
        members = [Watched(first), *late]
        for member in members:
            member.ends(0)
        members[0].out += early
        assert sorted(age for member in members for age in member.ages()) == list(range(count))

    side_by_side(scenario, PROTOCOLS)


def test_parquet_members_do_not_wait_for_each_others_files_to_roll(kafka):
    kafka.create_topic(4)
    kafka.produce("initial", "--key-field", "name", input=users(2_000_000))
    flags = ["--schema", "initial", "--group", kafka.topic, "--parquet", "lake", "--roll-seconds", 3_600]
    for member in [kafka.watch("consumer", *flags, "--exit-at-end") for _ in range(2)]:
        member.ends(0, 30)
    assert rows("lake") == list(range(2_000_000))


def test_a_member_with_no_partition_ends_once_the_group_has_read_all(cluster, kafka):
    def scenario(protocol):
        stack = cluster.stack()
        stack.produce("initial", input=users(10))
        flags = ["--group", stack.topic, "-X", protocol]
        stack.watch("consumer", *flags)
        wait_for(lambda: stack.committed(stack.topic) == 10)
        assert stack.consume(*flags).stdout == ""

    side_by_side(scenario, PROTOCOLS)


def test_new_partitions_are_seen_and_a_killed_members_are_freed_as_the_docs_say(cluster, kafka):
    def grow(flags):
        stack = cluster.stack()
        stack.produce("initial", input=users(1))
        consumer = stack.watch("consumer", *(flag.format(stack.topic) for flag in flags))
        wait_for(consumer.ages)
        stack.administer("create_partitions", NewPartitions(stack.topic, 2))
        wait_for(lambda: len(stack.partitions()) == 2)
        stack.send(stack.fetch(1)[0].value(), partition=1)
        wait_for(lambda: consumer.ages() == [0, 0], 30)

    def kill(protocol):
        stack, held = cluster.stack(), 45 if protocol == "group.protocol=consumer" else 6
        stack.produce("initial", input=users(1))
        killed = stack.watch("consumer", "--group", stack.topic, "-X", protocol)
        wait_for(lambda: stack.committed(stack.topic) == 1)
        killed.process.kill()
        stack.produce("initial", input=users(1, 1))
        heir = stack.watch("consumer", "--group", stack.topic, "-X", protocol, "--exit-at-end")
        heir.ends(0, held + 10)
        assert heir.ages() == [1] and time.monotonic() - heir.began > held - 6

    cases = [(grow, flags) for flags in READERS] + [(kill, protocol) for protocol in PROTOCOLS]
    side_by_side(lambda case: case[0](case[1]), cases)


def test_latest_is_where_the_group_first_started(kafka):
    kafka.produce("initial", input=users(3))
    flags = ["--group", kafka.topic, "-X", "auto.offset.reset=latest"]
    assert kafka.consume(*flags).stdout == ""
    kafka.produce("initial", input=ADA)
    assert kafka.consume(*flags).stdout.count("\n") == 1
    assert "no commit" in kafka.consume("--group", "other", "-X", "auto.offset.reset=error", status=2).stderr


def test_a_killed_parquet_consumer_that_started_at_the_end_loses_nothing(kafka):
    kafka.create_topic(1)
    producer = kafka.watch("producer", "--schema", "initial")
    producer.feed(users(10))
    kafka.fetch(10)
    flags = ["--schema", "initial", "--group", kafka.topic, "--parquet", "lake", "-X", "auto.offset.reset=latest"]
    consumer, count = kafka.watch("consumer", *flags), 10
    while "fetched" not in consumer.said:
        producer.feed(users(1, count))
        count += 1
        time.sleep(0.005)
    consumer.process.kill()
    producer.process.stdin.close()
    producer.ends(0)
    started_at = kafka.committed(kafka.topic)
    kafka.consume(*flags)
    assert 10 <= started_at < count and rows("lake") == list(range(started_at, count))


def test_commits_do_not_queue_behind_slow_fetches(kafka):
    kafka.produce("initial", input=users(5))
    flags = ["--group", kafka.topic, "-X", "fetch.wait.max.ms=20000", "--patience", 6]
    consumer = kafka.watch("consumer", *flags)
    wait_for(lambda: kafka.committed(kafka.topic) == 5, 10)
    time.sleep(7)
    consumer.process.terminate()
    assert "waiting" not in consumer.ends(0, 15)


def test_a_refused_dead_letter_repeats_no_rows(kafka):
    dead = f"{kafka.topic}-dead-letter"
    kafka.create_topic(1, {"max.message.bytes": 1_000}, topic=dead)
    kafka.produce("initial", input=users(100))
    kafka.send(b"x" * 5_000)
    kafka.produce("initial", input=users(100, 100))
    flags = ["--schema", "initial", "--group", kafka.topic, "--parquet", "lake", "--on-error", "dead-letter"]
    for _ in range(2):
        said = kafka.consume(*flags, status=2).stderr
        assert f"cannot forward {kafka.topic}[0]@100 to {dead}" in said and "max.message.bytes" in said
        assert rows("lake") == list(range(100))
    kafka.consume(*flags, "--dead-letter-topic", f"{dead}-2")
    assert rows("lake") == list(range(200))


def test_no_file_comes_before_its_dead_letters(kafka):
    dead = f"{kafka.topic}-dead-letter"
    # Every batch is refused, and only after the consumer has gone on.
    kafka.create_topic(1, {"message.timestamp.before.max.ms": 0, "message.timestamp.after.max.ms": 0}, topic=dead)
    kafka.produce("initial", input=users(10))
    kafka.send(b"not Avro")
    flags = ["--schema", "initial", "--group", kafka.topic, "--parquet", "lake", "--on-error", "dead-letter"]
    assert "a dead letter was not delivered" in kafka.consume(*flags, status=2).stderr
    assert not any(Path("lake").iterdir()) and kafka.committed(kafka.topic) == 0


@pytest.mark.parametrize("roll", [3, 60])
def test_no_file_is_written_for_partitions_that_were_lost_in_a_pause(cluster, kafka, roll):
    def scenario(case):
        protocol, has_heir = case
        stack = cluster.stack()
        stack.produce("initial", input=users(1_000))
        flags = ["--schema", "initial", "--group", stack.topic, "--parquet", stack.topic, "-X", protocol]
        paused = stack.watch("consumer", *flags, "--roll-seconds", roll)
        wait_for(lambda: "fetched" in paused.said)
        time.sleep(0.5)
        paused.process.send_signal(signal.SIGSTOP)
        if has_heir:
            stack.consume(*flags)
        time.sleep(max(0, paused.began + 10 - time.monotonic()))
        paused.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "will be read again" in paused.said)
        paused.process.terminate()
        paused.ends(None, 15)
        stack.consume(*flags)
        return stack.topic

    for folder in side_by_side(scenario, [(protocol, heir) for protocol in PROTOCOLS[:2] for heir in (True, False)]):
        assert rows(folder) == list(range(1_000))
