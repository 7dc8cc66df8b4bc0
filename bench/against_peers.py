"""Our binaries, with default flags, beside tuned Go, Java and Python clients."""

import filecmp
import json
import os
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import duckdb
from rig import CONSUMER, PRODUCER, ROOT, Command, Rig, run

SOURCES, BUILT = ROOT / "bench/peers", ROOT / ".tools/peers"
GOALS = {"user": 3, "order": 5}
PEERS: dict[str, Command] = {
    "go": [BUILT / "go-peer"],
    "java": ["java", "-XX:+UseSerialGC", "-cp", f"{BUILT}{os.pathsep}{BUILT}/*", "Peer"],
}


def build() -> None:
    shutil.rmtree(BUILT, ignore_errors=True)  # Jars of other versions would share the class path.
    BUILT.mkdir(parents=True)
    pom = shutil.copy(SOURCES / "java/pom.xml", BUILT)
    run(["go", "build", "-C", SOURCES / "go", "-buildvcs=false", "-o", BUILT / "go-peer"])
    run(["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={BUILT}"])
    run(["javac", "--release", "25", "-cp", f"{BUILT}/*", "-d", BUILT, SOURCES / "java/Peer.java"])


def command(tool: str, verb: str, topic: str, schema: Path, count: int) -> Command:
    if tool in PEERS:
        return [*PEERS[tool], verb, topic, schema, count]
    flags = ["--topic", topic, "--schema", schema]
    return [PRODUCER, *flags] if verb == "produce" else [CONSUMER, *flags, "--max-messages", count]


def same_records(ours: Path, theirs: Path) -> bool:
    def untagged(value: dict[str, object]) -> object:
        """Java prints a union's value as {"type": value}."""
        return next(iter(value.values())) if value.keys() in ({"string"}, {"double"}) else value

    with ours.open(encoding="utf-8") as left, theirs.open(encoding="utf-8") as right:
        parse = json.JSONDecoder(object_hook=untagged).decode
        return all(a == b or parse(a) == parse(b) for a, b in zip(left, right, strict=True))


def race(rig: Rig, kind: str, lines: Path, count: int) -> dict[str, dict[str, float]]:
    """Each tool's best time for each verb. The rounds interleave the tools."""
    data, (tagged, expected, out) = rig.data(kind), (rig.folder / name for name in ("tagged", "expected", "out"))
    run(command("go", "produce", seeded := rig.topic(), data.writer, count), lines)
    run(command("java", "consume", seeded, data.writer, count), sink=tagged)
    run(command("go", "consume", seeded, data.reader, count), sink=expected)
    best: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(lambda: float("inf")))
    for tool in [*PEERS, "ours"] * rig.rounds:
        topic = rig.topic()
        produced = run(command(tool, "produce", topic, data.writer, count), tagged if tool == "java" else lines)
        consumed = run(command(tool, "consume", topic, data.reader, count), sink=out)
        for verb, took in [("produce", produced), ("consume", consumed)]:
            best[verb][tool] = min(best[verb][tool], took)
        if not filecmp.cmp(out, expected, shallow=False) and not same_records(out, expected):
            sys.exit(f"{tool} gave other {kind} records than the Go peer")
    rig.delete_topics()
    return best


def peers(rig: Rig) -> None:
    build()

    def report(what: str, times: dict[str, float], rivals: list[str], goal: int) -> None:
        ratio = min(times[rival] for rival in rivals) / times["ours"]
        listed = ", ".join(f"{tool} {took:.3f} s" for tool, took in times.items())
        rig.report(f"{what}: {listed} = {ratio:.1f}x (goal {goal}x)", ratio >= goal)

    for kind, goal in GOALS.items():
        data = rig.data(kind)
        for verb, times in race(rig, kind, data.lines, data.count).items():
            report(f"{verb} {data.count:,} {kind}s", times, [*PEERS], goal)
    one = rig.folder / "one.jsonl"
    one.write_text('{"name":"Ada","age":36,"email":null,"country":"UK"}\n')
    for verb, times in race(rig, "user", one, 1).items():
        report(f"{verb} one user, against Java", times, ["java"], 10)


def lake(rig: Rig) -> None:
    for kind in GOALS:
        data, ours, theirs = rig.data(kind), rig.folder / "lake", rig.folder / "python.parquet"
        topic = rig.filled_topic(data)
        consume = command("ours", "consume", topic, data.reader, data.count)
        as_json, as_parquet = rig.best(consume, sink=rig.folder / "out"), float("inf")
        for _ in range(rig.rounds):
            shutil.rmtree(ours, ignore_errors=True)
            as_parquet = min(as_parquet, run([*consume, "--parquet", ours]))
        like = next(ours.iterdir())
        python = run(
            [sys.executable, SOURCES / "python/peer.py", "parquet", topic, data.reader, data.count, like, theirs]
        )
        sums = [
            duckdb.execute(f"select count(*), sum(hash(t)) from '{files}' t").fetchall()
            for files in (ours / "*.parquet", theirs)
        ]
        if sums[0] != sums[1]:
            sys.exit(f"our Parquet files hold other {kind} records than the Python peer's")
        what = f"{data.count:,} {kind}s to Parquet in {as_parquet:.2f} s"
        rig.report(f"{what}: Python {python:.1f} s = {python / as_parquet:.0f}x (goal 20x)", python >= 20 * as_parquet)
        rig.report(f"{what}: {as_parquet / as_json:.2f} times our JSON's time (goal 2)", as_parquet <= 2 * as_json)
        rig.delete_topics()
