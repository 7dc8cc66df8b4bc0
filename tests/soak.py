"""Runs the pair on three brokers under random kills, freezes and rebalances, and checks that nothing is lost.

Each group protocol has a lane of its own: a topic, a producer, two members of a group, and a Parquet consumer.
"""

import argparse
import random
import re
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import fastavro
import pyarrow.parquet
from confluent_kafka import Consumer, KafkaError, TopicPartition
from harness import PROTOCOLS, Cluster, record, side_by_side

KEYS, PARTITIONS, RECORDS_A_SECOND = 100, 6, 1_000
CONSUMERS = ["first", "second", "parquet"]
# As docs/pair.md states them.
STOP_LIMIT, PATIENCE = 15, 120


class Lane:
    """Record number n has the age n, and the key n % KEYS."""

    def __init__(self, cluster, folder, protocol):
        self.stack, self.protocol = cluster.stack(), protocol
        self.stack.create_topic(PARTITIONS)
        self.lake, self.printed = folder / self.stack.topic, folder / f"{self.stack.topic}.jsonl"
        self.fed, self.may_repeat, self.feeding = 0, set(), threading.Lock()
        self.faults, self.slowest_stop, self.processes = Counter(), 0, {}
        for role in ["producer", *CONSUMERS]:
            self.start(role)

    def start(self, role, *more):
        if role == "producer":
            self.first_fed = self.fed
            self.processes[role] = self.stack.watch("producer", "--schema", "initial", "--key-field", "name")
            # Until it says this, a signal ends it with no account.
            while "writing as" not in self.processes[role].said:
                assert self.processes[role].process.poll() is None, self.processes[role].said
                time.sleep(0.05)
            return
        flags = ["--schema", "initial", "-X", self.protocol, *more, "--group"]
        if role == "parquet":
            flags += [f"{self.stack.topic}-lake", "--parquet", self.lake, "--roll-seconds", 5]
        else:
            flags += [self.stack.topic]
        # Both members append to one file, so it holds their records in the order that they came out.
        with self.printed.open("a") as out:
            self.processes[role] = self.stack.watch("consumer", *flags, stdout=out)

    def feed(self, until):
        while time.monotonic() < until:
            with self.feeding:
                self.write(self.fed + RECORDS_A_SECOND // 20)
            time.sleep(0.05)

    def write(self, end):
        stdin = self.processes["producer"].process.stdin
        stdin.write("".join(f'{{"name": "{n % KEYS}", "age": {n}}}\n' for n in range(self.fed, end)))
        stdin.flush()
        self.fed = end

    def stop(self, role):
        watched, began = self.processes[role], time.monotonic()
        assert watched.process.poll() is None, f"{role} ended by itself: {watched.said}"
        watched.process.terminate()
        said = watched.ends(None, STOP_LIMIT)
        assert watched.process.returncode in (0, 2, -signal.SIGTERM), said
        self.slowest_stop = max(self.slowest_stop, time.monotonic() - began)
        return said

    def restart_producer(self):
        """Does as its last words say."""
        with self.feeding:
            said, fed = self.stop("producer"), self.fed
            with suppress(BrokenPipeError):
                self.processes["producer"].process.stdin.close()
            if doubt := re.search(r"(?s)delivered is at stdin line (\d+)(?:.*to line (\d+))?", said):
                first, last = (self.first_fed + int(line) - 1 for line in doubt.groups(doubt[1]))
                self.may_repeat |= set(range(first, last + 1))
                self.fed = first
            else:
                self.fed = self.first_fed + int(re.search(r"(\d+) records? delivered", said)[1])
            self.start("producer")
            self.write(fed)

    def disturb(self, choices, until):
        while time.sleep(choices.uniform(2, 12)) or time.monotonic() < until:
            role, fault = choices.choice(CONSUMERS), choices.choice(["stop", "stop", "kill", "freeze", "producer"])
            pause, process = choices.uniform(0, 10), self.processes[role].process
            assert process.poll() is None, f"{role} ended by itself: {self.processes[role].said}"
            self.faults[fault] += 1
            if fault == "producer":
                self.restart_producer()
            elif fault == "freeze":
                process.send_signal(signal.SIGSTOP)
                time.sleep(pause)
                process.send_signal(signal.SIGCONT)
            else:
                self.stop(role) if fault == "stop" else process.kill()
                time.sleep(pause / 2)
                self.start(role)

    def finish(self):
        self.processes["producer"].process.stdin.close()
        self.processes["producer"].ends(0, PATIENCE)
        for role in CONSUMERS:
            self.stop(role)
        for role in CONSUMERS:
            self.start(role, "--exit-at-end")
        for role in CONSUMERS:
            self.processes[role].ends(0, PATIENCE + STOP_LIMIT)

    def in_topic(self):
        """As Confluent's client and fastavro read it."""
        consumer = Consumer(self.stack.config | {"group.id": "judge", "enable.partition.eof": True})
        consumer.assign([TopicPartition(self.stack.topic, partition, 0) for partition in range(PARTITIONS)])
        schema, ages, ended = fastavro.parse_schema(record(name="string", age="int")), [], set()
        while len(ended) < PARTITIONS:
            message = consumer.poll(60)
            if not message.error():
                ages.append(fastavro.schemaless_reader(BytesIO(message.value()[5:]), schema)["age"])
            elif message.error().code() == KafkaError._PARTITION_EOF:
                ended.add(message.partition())
        consumer.close()
        return ages

    def repeats(self, where, ages):
        """Checks that each record is there, and first comes after those before it with its key."""
        by_key = [[] for _ in range(KEYS)]
        for age in dict.fromkeys(ages):
            by_key[age % KEYS].append(age)
        for key, found in enumerate(by_key):
            is_right = found == list(range(key, self.fed, KEYS))
            assert is_right, f"{self.protocol}: key {key} is incomplete or out of order in {where}"
        return len(ages) - self.fed

    def judge(self):
        held = self.in_topic()
        assert {age for age, count in Counter(held).items() if count > 1} <= self.may_repeat
        printed = [int(age) for age in re.findall(r'"age":(\d+)}', self.printed.read_text())]
        files = sorted(self.lake.glob("*.parquet"))
        rows = [age for file in files for age in pyarrow.parquet.read_table(file)["age"].to_pylist()]
        places = {"the topic": held, "the output": printed, "Parquet": rows}
        repeats = ", ".join(f"{self.repeats(where, ages):,} in {where}" for where, ages in places.items())
        return (
            f"{self.protocol}: {self.fed:,} records, none lost or out of order; repeats: {repeats}; "
            f"slowest stop {self.slowest_stop:.1f} s; faults: {dict(sorted(self.faults.items()))}"
        )


def disturb_brokers(cluster, choices, until):
    """One at a time, which is what two replicas in sync allow."""
    faults = Counter()
    while time.sleep(choices.uniform(3, 15)) or time.monotonic() < until:
        broker, (fault, cure) = choices.randint(1, 3), choices.choice([("kill", "start"), ("freeze", "thaw")])
        faults[fault] += 1
        cluster.script(fault, broker)
        time.sleep(choices.uniform(1, 20))
        cluster.script(cure, broker)
    return f"brokers: faults: {dict(sorted(faults.items()))}"


def run(cluster, folder, seconds, seed):
    lanes, until = [Lane(cluster, folder, protocol) for protocol in PROTOCOLS], time.monotonic() + seconds
    jobs = [lambda: disturb_brokers(cluster, random.Random(seed), until)]
    for lane in lanes:
        jobs.append(lambda lane=lane: lane.feed(until))
        jobs.append(lambda lane=lane: lane.disturb(random.Random(f"{seed} {lane.protocol}"), until))
    of_brokers = side_by_side(lambda job: job(), jobs)[0]
    side_by_side(Lane.finish, lanes)
    print(of_brokers, *(lane.judge() for lane in lanes), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000), help="chooses the faults")
    args = parser.parse_args()
    print(f"seed {args.seed}, {args.minutes:g} minutes", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder) / "cluster", brokers=3)
        try:
            run(cluster, Path(folder), 60 * args.minutes, args.seed)
        finally:
            cluster.down()
