"""What every benchmark needs: timed processes, data files, throwaway topics, and goals."""

import os
import subprocess
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import records
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

ROOT = Path(__file__).resolve().parent.parent
PRODUCER, CONSUMER, LAB = (ROOT / "target/release" / name for name in ("producer", "consumer", "schema-lab"))
COUNTS = {"user": 3_000_000, "order": 300_000, "wide": 20_000, "text": 20_000, "logical": 200_000, "unions": 200_000}
Command = Sequence[object]


def run(command: Command, source: Path | None = None, sink: Path | None = None, status: int = 0) -> float:
    """Whole-process wall time in seconds."""
    with open(source or os.devnull) as stdin, open(sink or os.devnull, "w") as stdout:
        start = time.perf_counter()
        done = subprocess.run([str(word) for word in command], stdin=stdin, stdout=stdout, stderr=subprocess.PIPE)
        took = time.perf_counter() - start
    if done.returncode != status:
        raise SystemExit(f"{command} failed: {done.stderr.decode()}")
    return took


@dataclass
class Data:
    count: int
    writer: Path
    reader: Path
    lines: Path


@dataclass
class Rig:
    folder: Path
    rounds: int
    scale: float
    missed: int = 0
    topics: list[str] = field(default_factory=list)
    admin: AdminClient = field(
        default_factory=lambda: AdminClient({"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]})
    )

    def data(self, kind: str) -> Data:
        count, path = max(1, int(COUNTS[kind] * self.scale)), self.folder / f"{kind}.jsonl"
        if not path.exists():
            with path.open("w", encoding="utf-8") as file:
                file.writelines(records.lines(kind, count))
        writer, reader = records.schemas(kind, self.folder)
        return Data(count, writer, reader, path)

    def topic(self, partitions: int = 1) -> str:
        name = f"bench-{uuid.uuid4().hex}"
        self.admin.create_topics([NewTopic(name, partitions)])[name].result()
        self.topics.append(name)
        return name

    def filled_topic(self, data: Data, partitions: int = 1) -> str:
        topic = self.topic(partitions)
        run([PRODUCER, "--topic", topic, "--schema", data.writer], data.lines)
        return topic

    def delete_topics(self) -> None:
        while self.topics:
            name = self.topics.pop()
            self.admin.delete_topics([name])[name].result()

    def best(self, command: Command, source: Path | None = None, sink: Path | None = None, status: int = 0) -> float:
        return min(run(command, source, sink, status) for _ in range(self.rounds))

    def report(self, line: str, met: bool) -> None:
        self.missed += not met
        print(f"{'ok    ' if met else 'MISSED'} {line}", flush=True)
