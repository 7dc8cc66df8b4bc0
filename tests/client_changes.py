"""Changes to try on the clients: those recorded in client-answers.jsonl, and more for each known difference."""

import json
from pathlib import Path

from harness import decimal, enum, logical, record

RECORDED = [json.loads(line) for line in Path(__file__).with_name("client-answers.jsonl").read_text().splitlines()]


def one(kind):
    return record(a=kind)


def adding(kind, default):
    return record(id="int"), record(id="int", a=(kind, default))


def fields(*specs, namespace="shop"):
    return {"type": "record", "name": "R", "namespace": namespace, "fields": [{"type": "int"} | spec for spec in specs]}


def array(items):
    return {"type": "array", "items": items}


OLD, NEW = {"name": "old"}, {"name": "new", "aliases": ["old"]}
OPENED, CLOSED = record("Opened", id="int"), record("Closed", id="int")
MILLIS, NANOS = logical("long", "timestamp-millis"), logical("long", "timestamp-nanos")
FIXED_DECIMAL = decimal(9, 2) | {"type": "fixed", "name": "Amount", "size": 4}

MORE = {
    "move the namespace, and rename a field with an alias": (fields(OLD), fields(NEW, namespace="sales")),
    "the same, and the field has a default": (fields(OLD), fields(NEW | {"default": 0}, namespace="sales")),
    "read one field twice, through an alias": (fields(OLD), fields(OLD, NEW)),
    "promote an array's items": (one(array("int")), one(array("long"))),
    "make a record nullable": (one(OPENED), one(["null", OPENED])),
    "add a field to a recursive record": (record(next=["null", "R"]), record(next=["null", "R"], a=("int", 0))),
    "replace int or long by long": (one(["int", "long"]), one("long")),
    "replace int or long by null or long": (one(["int", "long"]), one(["null", "long"])),
    "add a long before a union's int": (one(["null", "int"]), one(["null", "long", "int"])),
    "turn a string into a string or a long": (one("string"), one(["string", "long"])),
    "add a record to a nullable string": (one(["null", "string"]), one(["null", "string", OPENED])),
    "add a record to a union of records": (one(["null", OPENED]), one(["null", OPENED, record("Note", text="string")])),
    "add a look-alike record before another": (one(["null", CLOSED]), one(["null", OPENED, CLOSED])),
    "add an enum before one with the same symbol": (
        one(["null", enum("B", "C")]),
        one(["null", enum("A", "C", name="Other"), enum("B", "C")]),
    ),
    "add a string or null, with the default null": adding(["string", "null"], None),
    "add a double with the default 0": adding("double", 0),
    "add a float with the default 0.1": adding("float", 0.1),
    'add a double with the default "NaN"': adding("double", "NaN"),
    "add a nullable timestamp": adding(["null", MILLIS], None),
    "add a logical type: string to uuid": (one("string"), one(logical("string", "uuid"))),
    "change a date to a timestamp": (one(logical("int", "date")), one(MILLIS)),
    "no change: a decimal in bytes": (one(decimal(4, 2)),) * 2,
    "no change: a decimal in a fixed": (one(FIXED_DECIMAL),) * 2,
    "no change: a timestamp in nanoseconds": (one(NANOS),) * 2,
}

CHANGES = {case["name"]: (json.loads(case["writer"]), json.loads(case["reader"])) for case in RECORDED} | MORE
