"""What each released format version wrote opens whole."""

import json
from decimal import Decimal

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.parametrize("stored", sorted((ROOT / "tests/stored").glob("*/")), ids=lambda path: path.name)


def exactly(lines):
    return [json.loads(line, parse_float=Decimal) for line in lines.splitlines()]


def kept(stored, name):
    found = exactly((stored / f"{name}.jsonl").read_text())
    assert len(found) == 2
    return found


def restore(sandbox, stored, name):
    sandbox.topic = name
    for part, file in [("value", "reading.avsc"), ("key", "key.avsc")]:
        sandbox.register(f"readings-{part}", json.loads((stored / file).read_text()))
    for message in kept(stored, name):
        headers = [tuple(header) for header in message["headers"]]
        sandbox.send(bytes.fromhex(message["value"]), key=bytes.fromhex(message["key"]), headers=headers)


def test_messages_give_the_events_that_they_gave(sandbox, stored):
    restore(sandbox, stored, "messages")
    events = exactly(sandbox.consume("--output=events").stdout)
    # They were sent again just now, and the first format had no timestamps.
    assert all(event.pop("timestamp") for event in events) and events == kept(stored, "events")


def test_dead_letters_read(sandbox, stored):
    restore(sandbox, stored, "dead-letters")
    events = exactly(sandbox.consume("--output=events").stdout)
    assert [(event["key"], event["value"]) for event in events] == [(r["sensor"], r) for r in kept(stored, "records")]


def test_events_are_sent_again_as_the_same_bytes(sandbox, stored):
    sandbox.produce(stored / "reading.avsc", "--input-format=events", "--input", stored / "events.jsonl")
    sent = [(m.key().hex(), m.value().hex(), [[k, v.decode()] for k, v in m.headers()]) for m in sandbox.fetch(2)]
    assert sent == [tuple(message.values()) for message in kept(stored, "messages")]


def test_parquet_reads(stored):
    rows = run("schema-lab", "read", "--reader", stored / "reading.avsc", stored / "rows.parquet").stdout
    assert exactly(rows) == kept(stored, "records")


def test_a_lesson_runs(stored):
    assert "int promotes to long." in run("schema-lab", "tour", stored / "lesson.toml", "--no-pause").stdout
