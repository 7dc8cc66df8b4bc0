"""Our binaries, with default flags, beside tuned Go, Java and Python clients."""

import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import duckdb
import orjson
from rig import CONSUMER, PRODUCER, ROOT, Command, Rig, run

SOURCES, BUILT = ROOT / "bench/peers", ROOT / ".tools/peers"
BYTES_ONLY = ROOT / "target/release/examples/bytes-only"
GOALS = {"user": 3, "order": 8}
# The real shape has 12 partitions, a key, a header and lz4.
KEYS, HEADER, LZ4 = {"user": "name", "order": "ref"}, ["-H", "source=bench"], ["-X", "compression.type=lz4"]
JAVA: Command = ["java", "-XX:+UseSerialGC", "-cp", f"{BUILT}{os.pathsep}{BUILT}/*"]
PEERS: dict[str, Command] = {"go": [BUILT / "go-peer"], "java": [*JAVA, "Peer"]}
TOOLS = [*PEERS, "ours", "bytes only"]
Times = dict[str, dict[str, float]]


def build() -> None:
    shutil.rmtree(BUILT, ignore_errors=True)  # Jars of other versions would share the class path.
    BUILT.mkdir(parents=True)
    pom = shutil.copy(SOURCES / "java/pom.xml", BUILT)
    run(["go", "build", "-C", SOURCES / "go", "-buildvcs=false", "-o", BUILT / "go-peer"])
    run(["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={BUILT}"])
    run(["javac", "--release", "25", "-cp", f"{BUILT}/*", "-d", BUILT, *SOURCES.glob("java/*.java")])


def command(tool: str, verb: str, topic: str, schema: Path, count: int, key: str | None = None) -> Command:
    """With a key field, messages have the real shape."""
    if tool in PEERS:
        return [*PEERS[tool], verb, topic, schema, count, *([key] if key else [])]
    if verb == "consume":
        return [CONSUMER, "--topic", topic, "--schema", schema, "--max-messages", count]
    return [PRODUCER, "--topic", topic, "--schema", schema, *(["--key-field", key, *HEADER, *LZ4] if key else [])]


def judge(expected: Path, in_order: bool) -> Callable[[Path], bool]:
    """Says whether a file has the same records."""

    def untagged(value: dict[str, object]) -> object:
        """Java prints a union's value as {"type": value}."""
        return next(iter(value.values())) if value.keys() in ({"string"}, {"double"}) else value

    def digest(path: Path, form: Callable[[str], object]) -> int:
        with path.open(encoding="utf-8") as lines:
            return sum(hash((in_order and number, form(line))) for number, line in enumerate(lines))

    parse = json.JSONDecoder(object_hook=untagged, parse_int=float).decode
    forms: list[Callable[[str], object]] = [str, lambda line: orjson.dumps(parse(line), option=orjson.OPT_SORT_KEYS)]
    digests = {form: digest(expected, form) for form in forms}
    return lambda path: any(digest(path, form) == digests[form] for form in forms)


def race(rig: Rig, kind: str, lines: Path, count: int, key: str | None = None) -> Times:
    """Each tool's best time for each verb. The rounds interleave the tools."""
    data, (tagged, expected, out) = rig.data(kind), (rig.folder / name for name in ("tagged", "expected", "out"))
    partitions = 12 if key else 1
    run(command("go", "produce", seeded := rig.topic(partitions), data.writer, count, key), lines)
    run(command("java", "consume", seeded, data.writer, count), sink=tagged)
    run(command("go", "consume", seeded, data.reader, count), sink=expected)
    same_records = judge(expected, in_order=not key)
    # A partition's messages come in runs, so those that are sent as bytes are read from a topic with only one.
    run(["head", "-n", 10_000, lines], sink=out)
    run(command("go", "produce", like := rig.topic(), data.writer, count, key), out)
    best: Times = defaultdict(lambda: defaultdict(lambda: float("inf")))
    for tool in TOOLS * rig.rounds:
        topic = rig.topic(partitions)
        if tool == "bytes only":
            floor: Command = [BYTES_ONLY, "--topic", topic, "--count", count]
            produced = run([*floor, "--like", like, *(LZ4 if key else [])])
            consumed = run(floor)
        else:
            source = tagged if tool == "java" else lines
            produced = run(command(tool, "produce", topic, data.writer, count, key), source)
            consumed = run(command(tool, "consume", topic, data.reader, count), sink=out)
            if not same_records(out):
                sys.exit(f"{tool} gave other {kind} records than the Go peer")
        for verb, took in [("produce", produced), ("consume", consumed)]:
            best[verb][tool] = min(best[verb][tool], took)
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
        plain, real = (race(rig, kind, data.lines, data.count, key) for key in (None, KEYS[kind]))
        for verb in plain:
            what, share = f"{verb} {data.count:,} {kind}s", plain[verb]["ours"] / real[verb]["ours"]
            report(what, plain[verb], [*PEERS], goal)
            report(f"{what} in the real shape", real[verb], [*PEERS], goal)
            rig.report(f"{what}: the real shape has {share:.2f} of the plain speed (goal 0.5)", share >= 0.5)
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
