"""Finding a few messages among a million, and reading Avro files."""

import itertools
import json
import sys

import fastavro
from memory import GOAL, peak
from rig import CONSUMER, LAB, PRODUCER, ROOT, Command, Rig, run

CODECS = ["null", "deflate", "snappy", "zstandard", "xz", "bzip2"]


def find(rig: Rig) -> None:
    data, lines, out, topic = rig.data("user"), rig.folder / "million", rig.folder / "out", rig.topic(12)
    run(["head", "-n", data.count // 3, data.lines], sink=lines)
    run([PRODUCER, "--topic", topic, "--schema", data.writer, "--key-field", "name"], lines)
    consume: Command = [CONSUMER, "--topic", topic, "--schema", data.reader]
    middle: Command = ["--partition", 7, "--offset", data.count // 60, "--max-messages", 1]
    run([*consume, *middle, "--output", "events"], sink=out)
    moment = json.loads(out.read_text())["timestamp"]
    searches: dict[str, Command] = {
        "one offset": middle,
        "the last ten of each partition": ["--offset", -10, "--exit-at-end"],
        "a span of time": ["--since", moment, "--until", moment],
    }
    for what, flags in searches.items():
        took, found = rig.best([*consume, *flags], sink=out), out.read_bytes().count(b"\n")
        line = f"{what}, {found:,} of {data.count // 3:,} messages in 12 partitions: {took:.3f} s (goal 0.3 s)"
        rig.report(line, took < 0.3 and found > 0)
    rig.delete_topics()


def files(rig: Rig) -> None:
    file, ours, theirs = (rig.folder / name for name in ("records.avro", "out", "expected"))
    for kind, codec in itertools.product(["user", "order"], CODECS):
        data = rig.data(kind)
        with data.lines.open() as lines, file.open("wb") as out:
            records = map(json.loads, itertools.islice(lines, count := data.count // 3))
            fastavro.writer(out, json.loads(data.writer.read_text()), records, codec, sync_interval=64_000)
        read: Command = [LAB, "read", "--reader", data.reader, file]
        took = rig.best(read, sink=ours)
        python = run([sys.executable, ROOT / "bench/peers/python/read_file.py", data.reader, file], sink=theirs)
        with ours.open() as left, theirs.open() as right:
            if any(a != b and json.loads(a) != json.loads(b) for a, b in zip(left, right, strict=True)):
                sys.exit(f"we read other {kind} records from {codec} than fastavro")
        line = (
            f"read {count:,} {kind}s, {codec}: {took:.2f} s, fastavro {python:.1f} s = {python / took:.0f}x (goal 10x)"
        )
        rig.report(line, python >= 10 * took)
        if codec == "deflate":
            # Blocks stand alone, so a file with each ten times over is a sound one.
            small, content = peak(read), file.read_bytes()
            header = content.index(content[-16:]) + 16
            file.write_bytes(content + content[header:] * 9)
            large = peak(read)
            line = f"read {kind}s: {small:.0f} MB, and {large:.0f} MB at ten times the records (goal {GOAL}, and flat)"
            rig.report(line, large < min(GOAL, 1.5 * small))
