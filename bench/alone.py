"""Our own paths against each other, and the lab's commands."""

import json
import os
import uuid
from collections.abc import Callable
from pathlib import Path

from rig import CONSUMER, COUNTS, LAB, PRODUCER, Command, Data, Rig, run


def paths(rig: Rig) -> None:
    """No machine-readable path may be less than half as fast as the default one."""
    for kind in COUNTS:
        paths_of(rig, kind)
        rig.delete_topics()


def paths_of(rig: Rig, kind: str) -> None:
    data, out = rig.data(kind), rig.folder / "out"
    topic = rig.filled_topic(data)

    def produce(source: Path, *flags: object) -> float:
        return min(
            run([PRODUCER, "--topic", rig.topic(), "--schema", data.writer, *flags], source) for _ in range(rig.rounds)
        )

    def produce_as(format: str) -> float:
        run([CONSUMER, "--topic", topic, "--exit-at-end", "--output", format], sink=out)
        return produce(out, "--input-format", format)

    def consume(*flags: Callable[[], object] | str, source: str = topic) -> float:
        command = [CONSUMER, "--topic", source, "--schema", data.reader, "--exit-at-end"]
        return min(
            run([*command, *(flag() if callable(flag) else flag for flag in flags)], sink=out)
            for _ in range(rig.rounds)
        )

    key = json.loads(data.writer.read_text())["fields"][0]["name"]
    producing = {"json": produce(data.lines), "avro-json": produce_as("avro-json"), "events": produce_as("events")}
    producing["--key-field"] = produce(data.lines, "--key-field", key)
    consuming = {name: consume("--output", name) for name in ["json", "avro-json", "events"]}
    consuming["--group"] = consume("--group", uuid.uuid4)
    consuming["12 partitions"] = consume(source=rig.filled_topic(data, 12))
    consuming["interleaved versions"] = consume(source=interleaved(rig, data, topic))
    consuming["audit"] = rig.best([LAB, "audit", "--topic", topic, "--reader", data.reader])
    if kind != "unions":  # Parquet has no column for these.
        consuming["--parquet"] = consume("--parquet", lambda: rig.folder / uuid.uuid4().hex)
        run([CONSUMER, "--topic", topic, "--schema", data.writer, "--exit-at-end", "--parquet", rig.folder / topic])
        consuming["read"] = rig.best([LAB, "read", "--reader", data.reader, rig.folder / topic], sink=out)
    for verb, times in [("produce", producing), ("consume", consuming)]:
        speeds = {name: times["json"] / took for name, took in times.items() if name != "json"}
        listed = ", ".join(f"{name} {speed:.2f}" for name, speed in speeds.items())
        rig.report(
            f"{verb} {data.count:,} {kind} in {times['json']:.2f} s; relative speed: {listed}",
            min(speeds.values()) >= 0.5,
        )


def interleaved(rig: Rig, data: Data, topic: str) -> str:
    """A topic with the same records, in which the writer's version changes with every message."""
    other, mixed = rig.topic(), rig.topic()
    first, second, both = (rig.folder / name for name in ("first", "second", "out"))
    run([CONSUMER, "--topic", topic, "--schema", data.reader, "--exit-at-end"], sink=both)
    run([PRODUCER, "--topic", other, "--schema", data.reader], both)
    for source, file in [(topic, first), (other, second)]:
        run([CONSUMER, "--topic", source, "--raw", "--output", "events", "--exit-at-end"], sink=file)
    with first.open("rb") as left, second.open("rb") as right, both.open("wb") as out:
        out.writelines(pair[number % 2] for number, pair in enumerate(zip(left, right, strict=True)))
    run([PRODUCER, "--topic", mixed, "--raw", "--input-format", "events"], both)
    return mixed


def lab(rig: Rig) -> None:
    def history(name: str, count: int, fields: Callable[[int], list[object]]) -> Path:
        folder = rig.folder / name
        folder.mkdir()
        for version in range(count):
            schema = {"type": "record", "name": "Row", "fields": fields(version)}
            (folder / f"v{version}.avsc").write_text(json.dumps(schema))
        return folder

    def optional(count: int) -> list[object]:
        return [{"name": f"field{n}", "type": ["null", "string"], "default": None} for n in range(count)]

    def reusing(count: int) -> Callable[[int], list[object]]:
        def fields(version: int) -> list[object]:
            node = {
                "type": "record",
                "name": "Node",
                "fields": [{"name": "up", "type": ["null", "Row"]}, *optional(version)],
            }
            return [{"name": f"use{n}", "type": "Node" if n else node} for n in range(count)]

        return fields

    long = history("long", 100, lambda version: optional(340 + version))
    kafka = ["--bootstrap-server", os.environ["KAFKA_BOOTSTRAP_SERVERS"]]
    run([LAB, "matrix", "--client=all"])  # Installs them.
    timed: list[tuple[str, Command, float]] = [
        ("matrix on the sandbox", ["matrix"], 1),
        ("matrix on real Kafka", ["matrix", *kafka], 1),
        ("matrix with six clients on the sandbox", ["matrix", "--client=all"], 10),
        ("matrix with six clients on real Kafka", ["matrix", "--client=all", *kafka], 10),
        ("tour all on the sandbox", ["tour", "all", "--no-pause"], 15),
        ("check one pair", ["check", long / "v0.avsc", long / "v1.avsc"], 0.01),
        ("check 100 versions of 25 KB", ["check", long, "--mode", "full-transitive"], 0.3),
        ("the same for six clients", ["check", long, "--mode", "full-transitive", "--client=all"], 1),
    ]
    for what, args, goal in timed:
        took = rig.best([LAB, *args])
        rig.report(f"{what}: {took:.3f} s (goal {goal} s)", took < goal)
    small, large = (rig.best([LAB, "check", history(f"reuse{uses}", 2, reusing(uses))]) for uses in (5_000, 50_000))
    rig.report(
        f"check a recursive type used 5,000 times: {small:.3f} s; 50,000 times: {large:.3f} s", large < 20 * small
    )
