"""What takes a cluster: a leader's death, an offline partition, frozen brokers, and the soak."""

import re
import signal
import time

import pytest
import soak
from confluent_kafka.admin import ConfigResource
from harness import READERS, Cluster, Watched, parsed, side_by_side, users, wait_for


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("three"), brokers=3)
    yield cluster
    cluster.down()


@pytest.fixture
def three(running):
    yield running
    running.stop_stacks()
    running.script("up")
    stack = running.stack()
    wait_for(lambda: all(len(one.isrs) == 3 for one in stack.partitions("__consumer_offsets").values()))


def first_doubt(said):
    return int(re.search(r"not known to be delivered is at stdin line (\d+)", said)[1]) - 1


def test_a_topic_has_three_replicas_and_needs_two(three):
    stack = three.stack()
    stack.produce("initial", "--sample")
    [settings] = stack.administer("describe_configs", ConfigResource("topic", stack.topic))
    assert len(stack.partitions()[0].replicas) == 3 and settings["min.insync.replicas"].value == "2"
    assert len(parsed(stack.consume("--group", stack.topic).stdout)) == 3


def test_an_offline_partition(three):
    stack, other = three.stack(), three.stack()
    for one in [stack, other]:
        one.create_topic(3, {"min.insync.replicas": 1}, replica_assignment=[[1], [2], [3]])
    stack.produce("initial", "--key-field", "name", input=users(3_000))
    three.script("kill", 3)
    wait_for(lambda: stack.partitions()[2].leader == -1)
    wait_for(lambda: all(one.leader != 3 for one in stack.partitions("__consumer_offsets").values()))

    def read(flags):
        flags = [flag.format(flags[-1]) for flag in flags]
        consumer = stack.watch("consumer", "--exit-at-end", "--patience", 8, *flags)
        said, offline = consumer.ends(2, 8 + 15), f"for a leader for {stack.topic}[2], which is offline"
        assert said.count(f"waiting {offline}") == 1 and f"gave up after waiting 8 s {offline}" in said
        assert len(said.splitlines()) < 7 and 1_500 < len(consumer.out) < 2_500, said

    def write(action):
        flags = ["--key-field", "name", "--patience", 8, "--on-error", action]
        return first_doubt(other.produce("initial", *flags, input=users(3_000), status=2).stderr)

    cases = [(write, "stop"), (write, "skip"), *((read, flags) for flags in READERS)]
    first, again, *_ = side_by_side(lambda case: case[0](case[1]), cases)
    patient = stack.watch("consumer", "--exit-at-end")
    three.script("start", 3)
    patient.ends(0)
    assert sorted(patient.ages()) == list(range(3_000))

    arrived = {user["age"] for user in parsed(other.consume().stdout)}
    assert first == again == min(set(range(3_000)) - arrived)


def test_frozen_brokers(three):
    stack = three.stack()
    stack.create_topic(3)
    stack.produce("initial", "--key-field", "name", input=users(600_000))

    def reading(name, *more):
        processes = [
            stack.start("consumer", "--exit-at-end", *more, *(flag.format(name + flags[-1]) for flag in flags))
            for flags in READERS
        ]
        return [process for process in processes if process.stdout.readline()]

    limited, stopped = reading("limited", "--patience", 20), reading("stopped")
    producers = [stack.watch("producer", "--schema", "initial", *flags) for flags in (["--patience", 20], [])]
    wait_for(lambda: all("writing as" in producer.said for producer in producers))
    three.script("freeze", 1, 2, 3)
    frozen = time.monotonic()
    for producer in producers:
        producer.feed(users(10))
    limited, stopped = ([Watched(process) for process in some] for some in (limited, stopped))

    time.sleep(3)
    for watched in [*stopped, producers[1]]:
        watched.process.terminate()
    for watched in [*stopped, producers[1]]:
        watched.ends(None, frozen + 3 + 15 - time.monotonic())
    for watched in limited:
        said = watched.ends(2, frozen + 20 + 15 - time.monotonic())
        assert said.count("waiting for") == 1 and "gave up after waiting 20 s for the broker" in said, said
        assert len(said.splitlines()) < 7, said
    for producer in producers:
        said = producer.ends(2, 1)
        assert first_doubt(said) == 0 and "to line 10," in said and "0 records delivered" in said


def test_a_leader_that_had_fallen_behind_takes_over(three):
    stack = three.stack()
    unclean = {"min.insync.replicas": 1, "unclean.leader.election.enable": True}
    stack.create_topic(1, unclean, replica_assignment=[[1, 2]])
    stack.produce("initial", input=users(10))
    three.script("kill", 2)
    wait_for(lambda: stack.partitions()[0].isrs == [1])
    stack.produce("initial", input=users(10, 10))
    consumer = stack.watch("consumer", "--on-error", "skip")
    wait_for(lambda: len(consumer.out) == 20)

    # Offsets 10 to 19 come to stand for other records while the consumer is not looking.
    consumer.process.send_signal(signal.SIGSTOP)
    three.script("kill", 1)
    three.script("start", 2)
    wait_for(lambda: stack.partitions()[0].leader == 2)
    stack.produce("initial", input=users(30, 100))
    consumer.process.send_signal(signal.SIGCONT)
    wait_for(lambda: 129 in consumer.ages())
    assert consumer.ages() == [*range(20), *range(100, 130)]


def test_a_short_soak(three, tmp_path):
    soak.run(three, tmp_path, seconds=45, seed=1)
