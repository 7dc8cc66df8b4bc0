"""`check --against` on a repository in which every schema has changed, beside Apache Avro's Java checker."""

import contextlib
import json
import random
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import against_peers
from rig import LAB, Command, Rig, run

type Json = dict[str, object]

JAVA: Command = [*against_peers.JAVA, "-XX:TieredStopAtLevel=1", "Checker"]
GIT: Command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
TYPES: list[object] = [
    "string",
    "long",
    "boolean",
    ["null", "string"],
    {"type": "long", "logicalType": "timestamp-millis"},
    {"type": "array", "items": "int"},
]


def record(name: str, fields: dict[str, object]) -> Json:
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def event(number: int, is_new: bool, address: object) -> Json:
    """8 to 32 fields, an enum and a record. The new version has one more, with a default but for one in a hundred."""
    choose = random.Random(number)
    fields = {f"field{n}": choose.choice(TYPES) for n in range(choose.randint(8, 32))}
    fields |= {"state": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID", "SENT"]}, "to": address}
    listed: list[Json] = [{"name": key, "type": kind} for key, kind in fields.items()]
    if is_new:
        listed.append({"name": "note", "type": ["null", "string"]} | ({"default": None} if number % 100 else {}))
    return {"type": "record", "name": f"Event{number}", "namespace": f"team{number // 50}", "fields": listed}


def standing_alone(number: int, is_new: bool) -> tuple[str, str]:
    address = record("Address", {"street": "string", "city": "string"})
    return "avsc", json.dumps(event(number, is_new, address), indent=2)


def sharing(number: int, is_new: bool) -> tuple[str, str]:
    return "avsc", json.dumps(event(number, is_new, "common.Address"), indent=2)


def in_idl(number: int, is_new: bool) -> tuple[str, str]:
    fields = [f"{kind} field{n};" for n, kind in enumerate(["string", "long", "string?", "array<int>"] * 5)]
    fields += ["common.Address to;", *([f"string? note{' = null' if number % 100 else ''};"] if is_new else [])]
    head = f'namespace team{number // 50};\nimport schema "../address.avsc";'
    return "avdl", f"{head}\nrecord Event{number} {{\n  {'\n  '.join(fields)}\n}}\n"


def make(folder: Path, count: int, schema: Callable[[int, bool], tuple[str, str]]) -> None:
    """`new` is a repository with the old versions committed and packed, as in a clone. `old` has them as files."""
    shutil.rmtree(folder, ignore_errors=True)
    new = folder / "new"

    def write(side: Path, is_new: bool) -> None:
        for number in range(count):
            ending, text = schema(number, is_new)
            (side / f"team{number // 50}").mkdir(parents=True, exist_ok=True)
            (side / f"team{number // 50}/event{number}-value.{ending}").write_text(text)
        (side / "address.avsc").write_text(json.dumps(record("common.Address", {"street": "string"})))

    write(folder / "old", False)
    shutil.copytree(folder / "old", new)
    for command in ["init -q", "add .", "commit -qm old", "repack -adq"]:
        run([*GIT, "-C", new, *command.split()])
    write(new, True)


def gate(rig: Rig) -> None:
    against_peers.build()
    folder, out = rig.folder / "repository", rig.folder / "out"
    kinds = [("that stand alone", standing_alone), ("that share a type", sharing), ("in IDL", in_idl)]
    for count, goal in [(1_000, 1), (10_000, 10)]:
        for what, schema in kinds:
            make(folder, count, schema)
            with contextlib.chdir(folder / "new"):
                ours = rig.best([LAB, "check", "--against=HEAD"], status=1)
                found = subprocess.run([LAB, "check", "--against=HEAD", "--format=json"], capture_output=True).stdout
            subjects = json.loads(found)["subjects"]
            changed, broken = (
                sum(one["status"] == "changed" for one in subjects),
                sum(not one["passed"] for one in subjects),
            )
            is_right = (changed, broken) == (count, count // 100)
            rig.report(f"{count:,} changed schemas {what}: {ours:.3f} s (goal {goal} s)", is_right and ours < goal)
            if schema is standing_alone:
                java = rig.best([*JAVA, folder / "old", folder / "new"], sink=out)
                line = f"Java's checker on the same pairs: {java:.3f} s, {java / ours:.1f}× (goal 5×)"
                rig.report(line, int(out.read_text()) == broken and java > 5 * ours)
