"""check, audit and matrix give one verdict, and a misread is never a pass."""

import json
from collections import Counter

import pytest
from harness import check, connect, decimal, logical, parsed, record, report, run, save
from random_schemas import Maker

MILLIS, MICROS = (logical("long", f"timestamp-{unit}") for unit in ["millis", "micros"])


def matrix(*args, **options):
    return json.loads(run("schema-lab", "matrix", *args, "--format", "json", **options).stdout)


@pytest.mark.parametrize("meanings", [False, True], ids=["types change", "logical types change"])
def test_check_audit_and_matrix_agree_on_random_pairs(sandbox, meanings):
    seen = Counter()
    for seed in range(80):
        maker = Maker(seed)
        schema = maker.record()
        old, new = save("old.avsc", schema), save("new.avsc", maker.changed(schema, meanings))
        sandbox.topic, lines = f"t{seed}", "\n".join(json.dumps(maker.value(schema)) for _ in range(100))
        sandbox.produce(old, "--input-format", "avro-json", input=lines)

        checked = report(old, new, status=None)
        status = int(not checked["passed"])
        [outcome] = sandbox.audit(new, status=status)["writers"][0]["readers"]
        cell = matrix(old, new, "--mode", "backward", status=status)["cells"][1]
        verdict = "breaks" if outcome["break"]["count"] else "misreads" if outcome["misread"]["count"] else "reads"
        assert (cell["registry"], verdict == "reads") == (checked["compatible"], checked["passed"]), seed
        # A decimal that is read as text breaks or misreads by the bytes that it happens to have.
        if "read as text" not in json.dumps(checked):
            expected = "reads" if checked["passed"] else "misreads" if checked["compatible"] else "breaks"
            assert [verdict, cell["predicted"], cell["observed"]] == [expected] * 3, seed
        mode = maker.rng.choice(["none", "forward", "full"])
        assert (
            matrix(old, new, "--mode", mode, status=None)["ok"]
            == report(old, new, "--mode", mode, status=None)["passed"]
        ), seed
        seen[verdict] += 1
    assert min(seen["reads"], seen["misreads" if meanings else "breaks"]) >= 10, seen


def test_a_changed_unit_is_counted_and_fails(stack):
    old, new = save("old.avsc", record(at=["null", MILLIS])), save("new.avsc", record(at=["null", MICROS]))
    stack.produce(old, input='{"at": null} {"at": 1000}')
    [outcome] = stack.audit(new, status=1)["writers"][0]["readers"]
    assert (outcome["read"]["count"], outcome["misread"]["first"]) == (1, [{"partition": 0, "offset": 1}])
    shown = stack.run("schema-lab", "audit", "--topic", stack.topic, "--reader", new, status=1).stdout
    assert "at is written as timestamp-millis and read as timestamp-micros" in shown

    events = stack.consume("--schema", new, "--output", "events").stdout
    assert [event.get("misread") for event in parsed(events)] == [None, ["at"]]
    stack.produce(old, "--input-format", "events", input=events)
    assert "misread: at is written as" in stack.consume("--schema", new, "--output", "avro-json").stderr


def test_no_mode_lets_a_misread_pass():
    old, new = save("old.avsc", record(at=MILLIS)), save("new.avsc", record(at=MICROS))
    for mode in ["none", "backward", "forward"]:
        checked = report(old, new, "--mode", mode, status=1)
        assert (checked["compatible"], checked["upgrade_first"]) == (True, "neither")
        assert "MISREADS" in run("schema-lab", "matrix", old, new, "--mode", mode, status=1).stdout
    assert "NONE does not ask" in check(old, save("other.avsc", record(at="string")), "--mode", "none").stdout


def test_audit_counts_what_each_reader_would_do(stack):
    stack.produce("initial", "--sample", 2)
    stack.produce("full", "--sample", 3)
    stack.send(None)
    assert "retains 6 messages" in stack.run("schema-lab", "audit", "--topic", stack.topic, "--reader=initial").stdout
    strict = save("strict.avsc", record("User", name="string", age="int", email="string", country="string"))
    audit = stack.audit("initial", strict, status=1)
    outcomes = {(writer["name"], one["reader"]): one for writer in audit["writers"] for one in writer["readers"]}
    assert {
        pair: [one[key]["count"] for key in ["read", "lose_fields", "break"]] for pair, one in outcomes.items()
    } == {
        ("initial", "initial"): [2, 0, 0],
        ("initial", strict): [0, 0, 2],
        ("full", "initial"): [0, 3, 0],
        ("full", strict): [2, 0, 1],
    }
    assert outcomes["full", strict]["break"]["first"] == [{"partition": 0, "offset": 3}]

    stack.send(b"plain text")
    audit = stack.audit("initial", status=1)
    assert (audit["tombstones"]["count"], audit["non_avro"]["count"]) == (1, 1)


def test_explain_shows_connects_values_and_json_keeps_their_counts(sandbox):
    name = "org.apache.kafka.connect.data.Decimal"
    price = {"type": "bytes", "connect.name": name, "connect.parameters": {"scale": "2"}}
    variable = record("io.debezium.data.VariableScaleDecimal", scale="int", value="bytes")
    fields = {
        "day": (connect("int", "Date"), 20178, '"2025-03-31"'),
        "clock": (connect("long", "NanoTime"), 52_200_000_000_001, '"14:30:00.000000001"'),
        "seen": (["null", connect("long", "MicroTimestamp")], 1_743_431_400_000_001, '"2025-03-31T14:30:00.000001"'),
        "took": (connect("long", "MicroDuration"), 90_000_000, '"PT1M30S"'),
        "price": (price, "\x04\xd2", "12.34"),
        "rate": (["null", variable], {"scale": 3, "value": "\x04\xd2"}, "1.234"),
    }
    schema, sent, shown = ({name: field[part] for name, field in fields.items()} for part in range(3))
    sandbox.produce(save("v1.avsc", record(**schema)), input=json.dumps(sent))
    assert parsed(sandbox.consume().stdout) == [sent]
    for reader in ["v1.avsc", save("nothing.avsc", record())]:
        lines = sandbox.consume("--schema", reader, "--output", "explain").stdout.strip().splitlines()[1:]
        assert dict(line[2:].split()[:2] for line in lines) == shown


def test_parquet_converts_connects_units_too(sandbox):
    sandbox.produce(
        save("old.avsc", record(at=connect("long", "Timestamp"), fee=decimal(4, 2))), input='{"at": 5, "fee": 1}'
    )
    new = save("new.avsc", record(at=connect("long", "MicroTimestamp")))
    sandbox.consume("--schema", new, "--parquet", "lake")
    assert parsed(run("schema-lab", "read", "--reader", new, "lake").stdout) == [{"at": 5000}]


@pytest.mark.parametrize("name", ["full", "forward"])
def test_a_record_named_like_a_built_in_version_is_its_own(sandbox, name):
    own = save("own.avsc", record(name, code="long"))
    sandbox.produce(own, "--sample")
    assert [list(one) for one in parsed(sandbox.consume().stdout)] == [["code"]] * 3
    assert list(matrix(own)["cells"][0]["records"][0]) == ["code"]
