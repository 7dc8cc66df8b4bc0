"""The producer, when real Kafka refuses what it sends."""

import json
import os
import re

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from harness import parsed, users, wait_for

LARGE = json.dumps({"name": os.urandom(50_000).hex(), "age": -1}) + "\n"


def held(stack):
    return [user["age"] for user in parsed(stack.consume().stdout)]


@pytest.mark.parametrize("limit, count", [(65_536, 50_000), (300, 500)])
@pytest.mark.parametrize("flags", [[], ["-H", "a=b", "-X", "batch.size=500000"]])
def test_batches_fit_the_topics_limit(kafka, limit, count, flags):
    kafka.create_topic(1, {"max.message.bytes": limit})
    assert f"{count} records delivered" in kafka.produce("initial", *flags, input=users(count)).stderr
    assert held(kafka) == list(range(count))


@pytest.mark.parametrize("partitions, flags", [(1, []), (6, ["--key-field", "age", "-X", "compression.type=lz4"])])
def test_a_record_that_the_broker_refuses_stops_the_run_or_is_skipped(cluster, kafka, partitions, flags):
    text = users(1_000) + LARGE + users(50_000, 1_000)
    for action, count in [("stop", 1_000), ("skip", 51_000)]:
        stack = cluster.stack()
        stack.create_topic(partitions, {"max.message.bytes": 65_536})
        said = stack.produce("initial", "--on-error", action, *flags, input=text, status=1).stderr
        assert "stdin line 1001: the message is larger" in said and f"{count} records delivered" in said
        assert (held(stack) if partitions == 1 else sorted(held(stack))) == list(range(count))


def test_a_large_record_that_compresses_is_delivered(kafka):
    kafka.create_topic(1, {"max.message.bytes": 65_536})
    text = users(2) + json.dumps({"name": "x" * 200_000, "age": 2}) + users(2, 3)
    kafka.produce("initial", "-X", "compression.type=zstd", input=text)
    assert held(kafka) == list(range(5))


def test_a_compacted_topic_refuses_only_the_record_with_no_key(kafka):
    kafka.create_topic(1, {"cleanup.policy": "compact"})
    events = [{"key": None if age == 3 else str(age), "value": {"name": "", "age": age}} for age in range(6)]
    flags = ["--input-format", "events", "--on-error", "skip"]
    said = kafka.produce("initial", *flags, input=json.dumps(events), status=1).stderr
    assert "line 1 (its record 4): Kafka refuses" in said and held(kafka) == [0, 1, 2, 4, 5]


@pytest.mark.parametrize("opening, status", [("", 0), ("[", 2)])
def test_a_signal_at_a_pause_names_the_next_line(kafka, opening, status):
    kafka.create_topic(1)
    producer = kafka.watch("producer", "--schema", "initial")
    producer.feed(opening + users(3))
    kafka.fetch(3)
    producer.process.terminate()
    assert "stdin line 4 and what follows was not sent" in producer.ends(status, 15)


def test_after_a_refused_batch_the_named_line_loses_nothing(kafka):
    kafka.create_topic(1)
    producer = kafka.watch("producer", "--schema", "initial")
    producer.feed(users(100))
    kafka.fetch(100)
    lower = ConfigEntry("max.message.bytes", "2000", incremental_operation=AlterConfigOpType.SET)
    kafka.administer("incremental_alter_configs", ConfigResource("topic", kafka.topic, incremental_configs=[lower]))
    topic = ConfigResource("topic", kafka.topic)
    wait_for(lambda: kafka.administer("describe_configs", topic)[0]["max.message.bytes"].value == "2000")
    producer.process.stdin.write(users(1_900, 100))
    producer.process.stdin.close()

    said = producer.ends(2)
    first, last = (int(line) - 1 for line in re.search(r"(?s)at stdin line (\d+).*to line (\d+)", said).groups())
    arrived = held(kafka)
    assert arrived[:first] == list(range(first)) and max(arrived) <= last
    assert f"{len(arrived)} records delivered" in said
    kafka.produce("initial", input=users(2_000 - first, first))
    assert set(held(kafka)) == set(range(2_000))
