"""Parquet, against Java's parquet-avro, which Kafka's sinks run."""

import json
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from harness import connect, decimal, enum, logical, parsed, read, record, save
from random_schemas import Maker, kind, tag

NEW_LISTS = {"parquet.avro.write-old-list-structure": "false", "parquet.avro.write-parquet-uuid": "true"}
OPENED, CLOSED = record("Opened", at="int"), record("Closed", at="int")


def as_avro_json(reader, file, **options):
    return parsed(read(reader, file, "--output", "avro-json", **options).stdout)


def comparable(schema, value):
    """Without what may differ in an equal value: a decimal's padding, and the tag of a union with one branch."""
    match kind(schema):
        case "union" if len(schema) == 1:
            is_tagged = isinstance(value, dict) and list(value) == [tag(schema[0])]
            return comparable(schema[0], value[tag(schema[0])] if is_tagged else value)
        case "union" if value is not None:
            [(name, inner)] = value.items()
            return {name: comparable(next(one for one in schema if tag(one) == name), inner)}
        case "record":
            return {field["name"]: comparable(field["type"], value[field["name"]]) for field in schema["fields"]}
        case "array":
            return [comparable(schema["items"], item) for item in value]
        case "map":
            return {key: comparable(schema["values"], item) for key, item in value.items()}
        case "bytes" | "fixed" if "scale" in schema:
            return int.from_bytes(value.encode("latin-1"), signed=True)
    return value


@pytest.mark.parametrize("settings", [{}, NEW_LISTS], ids=["old lists", "new lists"])
def test_every_file_that_java_writes_reads_back_under_its_own_schema(java, settings):
    tried = 0
    for seed in range(250):
        maker, file = Maker(seed), f"{seed}.parquet"
        schema = maker.record()
        rows = [maker.value(schema) for _ in range(12)]
        # The older lists cannot hold a null, and Java then refuses to write.
        if "error" not in java(file, schema=schema, rows=rows, settings=settings):
            assert as_avro_json(schema, file) == rows, f"seed {seed}"
            tried += 1
    assert tried > 200


def test_javas_rarer_columns_read_back(java):
    fields = {
        "huge": (decimal(100, 2), "\x01" + "\0" * 39),
        "wide": (decimal(10, 2) | {"type": "fixed", "name": "Wide", "size": 40}, "\0" * 39 + "\x07"),
        "span": (logical("fixed", "duration", name="Span", size=12), "\x01\0\0\0" * 3),
        "spark": ({"type": "fixed", "name": "Int96", "size": 12}, "abcdefghijkl"),
        "uid": (logical("fixed", "uuid", name="Uid", size=16), "0123456789abcdef"),
        "exact": (logical("bytes", "big-decimal"), "\x04\0\x96\x04"),
        "twins": ([enum("A", name="a.E"), enum("A", name="b.E"), "string", "bytes"], {"b.E": "A"}),
        "members": (record("Members", member0=["null", "int"]), {"member0": {"int": 1}}),
    }
    schema, row = record(**{name: ty for name, (ty, _) in fields.items()}), {name: v for name, (_, v) in fields.items()}
    assert java("a.parquet", schema=schema, rows=[row], settings={"parquet.avro.writeFixedAsInt96": "spark"}) == {}
    assert as_avro_json(schema, "a.parquet") == [row]
    assert parsed(read(record(), "a.parquet").stdout) == [{}]


def test_a_unions_members_go_by_name_when_the_reader_has_changed(java):
    rows = [{"body": {"Opened": {"at": 1}}}, {"body": {"Closed": {"at": 2}}}]
    assert java("a.parquet", schema=record(body=[OPENED, CLOSED]), rows=rows) == {}
    assert as_avro_json(record(body=["null", "int", CLOSED, OPENED]), "a.parquet") == rows
    shut = record("Shut", at="long") | {"aliases": ["Closed"]}
    assert as_avro_json(record(body=[shut, OPENED]), "a.parquet")[1] == {"body": {"Shut": {"at": 2}}}
    assert "column body" in read(record(body=["null", OPENED]), "a.parquet", status=1).stderr

    # With the Avro schema gone, nothing says which of two like records a member is.
    pq.write_table(pq.read_table("a.parquet").replace_schema_metadata(), "bare.parquet")
    assert "does not say" in read(record(body=[OPENED, CLOSED]), "bare.parquet", status=1).stderr


def test_a_unit_that_only_the_avro_schema_knows_is_kept(java):
    written = record(a=logical("long", "timestamp-nanos"), b=connect("long", "MicroTimestamp"))
    assert java("a.parquet", schema=written, rows=[{"a": 5_000_000, "b": 5_000}]) == {}
    reader = record(a=logical("long", "timestamp-millis"), b=connect("long", "Timestamp"))
    assert as_avro_json(reader, "a.parquet") == [{"a": 5, "b": 5}]


def ours(stack, name, schema, rows):
    stack.topic, lines = name, "\n".join(map(json.dumps, rows))
    stack.produce(save("written.avsc", schema), "--input-format", "avro-json", input=lines)
    stack.consume("--schema", "written.avsc", "--parquet", name)
    [file] = Path(name).iterdir()
    return file


def test_java_reads_every_file_that_we_write(java, sandbox):
    for seed in range(60):
        maker = Maker(seed, widest_union=1)
        schema = maker.record()
        rows = [maker.value(schema) for _ in range(12)]
        answer = java(ours(sandbox, f"t{seed}", schema, rows))
        assert "error" not in answer, f"seed {seed}: {answer['error']}"
        assert [comparable(schema, row) for row in answer["rows"]] == [comparable(schema, row) for row in rows], seed


def test_everyone_reads_our_decimals_and_nulls(java, sandbox):
    def fixed(size, precision):
        return decimal(precision, 2) | {"type": "fixed", "name": f"F{size}", "size": size}

    types = [*(decimal(precision, 2) for precision in [3, 5, 12, 38]), fixed(4, 5), fixed(8, 12), fixed(20, 10)]
    nulls = {"a": "null", "b": ["null"], "c": {"type": "array", "items": "null"}}
    schema = record(**{f"d{number}": ty for number, ty in enumerate(types)}, **nulls)
    rows = [
        {f"d{n}": cents.to_bytes(ty.get("size", 2), signed=True).decode("latin-1") for n, ty in enumerate(types)}
        | {"a": None, "b": None, "c": [None]}
        for cents in [-250, 999]
    ]
    file = ours(sandbox, "lake", schema, rows)
    expected = [comparable(schema, row) for row in rows]
    assert [comparable(schema, row) for row in java(file)["rows"]] == expected
    assert [comparable(schema, row) for row in as_avro_json(schema, file)] == expected
    # The filter goes by the columns' statistics, which must be in the order of numbers and not of bytes.
    assert [
        float(price) for price in pq.read_table(file, filters=[("d1", "<", Decimal("0.00"))]).to_pydict()["d6"]
    ] == [-2.5]
    assert [float(price) for price in duckdb.sql(f"from '{file}' where d4 < 0").fetchall()[0][:7]] == [-2.5] * 7
