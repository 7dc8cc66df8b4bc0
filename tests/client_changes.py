"""Changes to try on the clients: those recorded in client-answers.jsonl, and more for each known difference."""

import json
from pathlib import Path

from harness import decimal, enum, logical, record, report, run, save

CLIENTS = ["java", "fastavro", "python-avro", "avsc", "hamba", "apache-avro"]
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
    "move the namespace, and rename a field with an alias and a default": (
        fields(OLD),
        fields(NEW | {"default": 0}, namespace="sales"),
    ),
    "read one field twice, through an alias": (fields(OLD), fields(OLD, NEW)),
    "promote an array's items": (one(array("int")), one(array("long"))),
    "make a record nullable": (one(OPENED), one(["null", OPENED])),
    "add a field to a recursive record": (record(next=["null", "R"]), record(next=["null", "R"], a=("int", 0))),
    "replace int or long by long": (one(["int", "long"]), one("long")),
    "drop the int from null, int or long": (one(["null", "int", "long"]), one(["null", "long", "string"])),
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
    "add an enum or null, with a symbol as the default": adding([enum("A", "B"), "null"], "B"),
    "add a record whose default holds a null": adding(record("Options", note=(["null", "string"], None)), {}),
    "add a long with the default 2^53 + 1": adding("long", 2**53 + 1),
    "add a fixed with too short a default": adding({"type": "fixed", "name": "Code", "size": 2}, "a"),
    'add a uuid with the default ""': adding(logical("string", "uuid"), ""),
    "add a nullable timestamp": adding(["null", MILLIS], None),
    "add a logical type: string to uuid": (one("string"), one(logical("string", "uuid"))),
    "change a date to a timestamp": (one(logical("int", "date")), one(MILLIS)),
    "no change: a decimal in bytes": (one(decimal(4, 2)),) * 2,
    "no change: a decimal in a fixed": (one(FIXED_DECIMAL),) * 2,
    "no change: the whole schema is bytes": ("bytes", "bytes"),
    "no change: a timestamp in nanoseconds": (one(NANOS),) * 2,
}

CHANGES = {case["name"]: (json.loads(case["writer"]), json.loads(case["reader"])) for case in RECORDED} | MORE


def saved(change):
    writer, reader = CHANGES[change]
    return save("v1.avsc", writer), save("v2.avsc", reader)


def predicted(change):
    return report(*saved(change), "--client=all", status=None)


def observed(change, clients=CLIENTS):
    """The cell in which the second version reads the first."""
    done = run("schema-lab", "matrix", *saved(change), "--client", ",".join(clients), "--format=json", status=None)
    assert done.returncode < 2, done.stderr
    return json.loads(done.stdout)["cells"][1]


def score(outcomes):
    """Against the recorded answers: how many bad reads are named, of how many, and the same for good reads flagged."""
    pairs = [
        (answer != "reads", outcomes[case["name"]][client] != "reads")
        for case in RECORDED
        if case["name"] in outcomes
        for client, answer in case["clients"].items()
    ]
    bad, good = ([flagged for is_bad, flagged in pairs if is_bad == kind] for kind in (True, False))
    return sum(bad), len(bad), sum(good), len(good)


def is_good_enough(named, bad, flagged, good):
    return named >= 0.9 * bad > 0 and flagged <= 0.05 * good
