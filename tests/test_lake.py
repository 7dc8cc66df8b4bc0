"""Parquet, against pyarrow and DuckDB."""

import json
import subprocess
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import BIN, CLEAN_ENV, Lines, decimal, enum, logical, parsed, read, record, save, users, wait_for

ID = "123e4567-e89b-42d3-a456-426614174000"
# Each field's Avro type, its JSON, and what other tools must read.
FIELDS = {
    "flag": ("boolean", True, True),
    "small": ("int", -1, -1),
    "big": ("long", 2**60, 2**60),
    "half": ("float", 0.5, 0.5),
    "text": (["string", "null"], "Zoë", "Zoë"),
    "raw": ("bytes", "ÿ", b"\xff"),
    "pair": ({"type": "fixed", "name": "Pair", "size": 2}, "ab", b"ab"),
    "state": (enum("NEW", "PAID"), "PAID", "PAID"),
    "day": (logical("int", "date"), "2025-03-31", date(2025, 3, 31)),
    "clock": (logical("long", "time-micros"), "14:30:00.000001", time(14, 30, 0, 1)),
    "moment": (logical("long", "timestamp-millis"), "2025-03-31T00:00:01.000Z", datetime(2025, 3, 31, 0, 0, 1, 0, UTC)),
    "wall": (logical("long", "local-timestamp-micros"), "2025-03-31T00:00:00.000000", datetime(2025, 3, 31)),
    "price": (logical("bytes", "decimal", precision=9, scale=2), -12.25, Decimal("-12.25")),
    "wide": (logical("fixed", "decimal", name="Wide", size=16, precision=30), 10**25, Decimal(10**25)),
    "uid": (logical("string", "uuid"), ID, UUID(ID)),
    "absent": (["null", record("Inner", x="int", y={"type": "array", "items": "int"})], None, None),
    "items": ({"type": "array", "items": ["null", "Inner"]}, [{"x": 1, "y": [2]}, None], [{"x": 1, "y": [2]}, None]),
    "counts": ({"type": "map", "values": "long"}, {"a": 1}, {"a": 1}),
}


def test_every_type_goes_through_pyarrow_and_duckdb_and_back(stack):
    schema, sent, expected = ({name: field[part] for name, field in FIELDS.items()} for part in range(3))
    stack.produce(save("all.avsc", record(**schema)), input=json.dumps(sent) * 2)
    stack.consume("--schema", "all.avsc", "--parquet", "lake")
    [file] = Path("lake").iterdir()
    assert json.loads(pq.read_metadata(file).metadata[b"parquet.avro.schema"]) == record(**schema)
    table = pq.read_table("lake")
    assert table.to_pylist(maps_as_pydicts="strict") == [expected] * 2
    assert duckdb.sql("from 'lake/*.parquet'").fetchall() == [tuple(expected.values())] * 2

    pq.write_table(table.replace_schema_metadata(), "pyarrow.parquet", compression="zstd")
    assert parsed(read(record(**schema), "lake", "pyarrow.parquet").stdout) == [sent] * 4
    duckdb.sql("copy (from 'lake/*.parquet') to 'duckdb.parquet'")
    in_micros = sent | {"moment": "2025-03-31T00:00:01.000000Z"}
    assert parsed(read(record(**schema), "duckdb.parquet").stdout) == [in_micros] * 2


def test_interleaved_versions_give_one_file_with_one_schema(sandbox):
    for version in ["initial", "full", "backward", "forward"]:
        sandbox.produce(version, "--sample", 1)
    sandbox.send(None)
    assert "1 tombstone" in sandbox.consume("--schema", "forward", "--parquet", "lake").stderr
    assert len(list(Path("lake").iterdir())) == 1
    assert pq.read_table("lake").column("country").to_pylist() == ["USA", "UK", "USA", "UK"]


def test_a_logical_type_is_converted_exactly_or_the_message_is_unreadable(sandbox):
    def schema(unit, scale):
        price = logical("bytes", "decimal", precision=9, scale=scale)
        return record(tags={"type": "array", "items": "string"}, at=logical("long", f"timestamp-{unit}"), price=price)

    rows = [(1000, 7.5), (1001, 1), (2000, 0.001), (3000, 2)]
    lines = "\n".join(json.dumps({"tags": [str(at)], "at": at, "price": price}) for at, price in rows)
    sandbox.produce(save("fine.avsc", schema("micros", 4)), input=lines)
    done = sandbox.consume(
        "--schema", save("coarse.avsc", schema("millis", 2)), "--parquet", "lake", "--on-error", "skip"
    )
    assert "skipped 2" in done.stderr and "field at" in done.stderr and "field price" in done.stderr
    found = duckdb.sql("select tags, epoch_ms(\"at\"), price from 'lake/*.parquet'").fetchall()
    assert found == [(["1000"], 1, Decimal("7.50")), (["3000"], 3, Decimal("2.00"))]


@pytest.mark.parametrize("kind", [["int", "string"], ["null", "R"], record("Empty")])
def test_a_schema_that_parquet_cannot_hold_is_refused_first(sandbox, kind):
    said = sandbox.consume("--schema", save("a.avsc", record(ok="int", odd=kind)), "--parquet", "lake", status=2).stderr
    assert "the field odd" in said and not Path("lake").exists()


def test_files_roll_by_size_and_by_time(kafka):
    kafka.produce("initial", input=users(50_000))
    kafka.consume("--schema", "initial", "--parquet", "sized", "--roll-bytes", 100_000)
    assert len(list(Path("sized").iterdir())) > 2
    assert pq.read_table("sized").column("age").to_pylist() == list(range(50_000))
    kafka.start("consumer", "--schema", "initial", "--parquet", "timed", "--roll-seconds", 1, "--group", kafka.topic)
    wait_for(lambda: kafka.committed(kafka.topic) == 50_000)
    assert pq.read_table("timed").num_rows == 50_000


def test_a_kill_mid_file_loses_nothing_and_leaves_nothing_broken(kafka):
    kafka.produce("initial", input=users(100_000))
    flags = ["--schema", "full", "--parquet", "lake", "--group", kafka.topic, "-X", "group.instance.id=only"]
    kafka.consume(*flags, "--max-messages", 10)
    consumer = kafka.start("consumer", *flags)
    Lines(consumer.stderr).until("fetched schema")
    wait_for(lambda: list(Path("lake").glob(".*")))
    consumer.kill()
    consumer.wait()
    assert pq.read_table("lake").num_rows == kafka.committed(kafka.topic) == 10
    kafka.consume(*flags)
    assert {file.suffix for file in Path("lake").iterdir()} == {".parquet"}
    assert pq.read_table("lake").column("age").to_pylist() == list(range(100_000))


def test_files_of_mixed_ages_read_as_one_schema():
    Path("lake").mkdir()
    pq.write_table(pa.table({"amount": [1.5], "id": pa.array([1], pa.int32()), "odd name!": [0]}), "lake/2.parquet")
    duckdb.sql("copy (select 2::bigint as id, 4.0::double as total, 0.1::double as discount) to 'lake/10.parquet'")
    reader = record(id="long", total="double", discount=(["null", "double"], None), region=("string", "EU"))
    reader["fields"][1]["aliases"] = ["amount"]
    assert parsed(read(reader, "lake").stdout) == [
        {"id": 1, "total": 1.5, "discount": None, "region": "EU"},
        {"id": 2, "total": 4.0, "discount": 0.1, "region": "EU"},
    ]
    assert parsed(read(reader, "lake", "--output", "events").stdout)[0]["defaulted"] == ["discount", "region"]
    refused = read(record(id="string"), "lake", status=1)
    assert "lake/2.parquet: column id: written as int" in refused.stderr and refused.stdout == ""


def test_a_null_or_an_unknown_symbol_fails_only_its_row():
    pq.write_table(pa.table({"a": ["NEW", "ODD", None]}), "a.parquet")
    assert "a.parquet row 3: column a" in read(record(a="string"), "a.parquet", status=1).stderr
    assert "row 2: column a" in read(record(a=["null", enum("NEW")]), "a.parquet", status=1).stderr
    folding = record(a=["null", enum("NEW", "OTHER", default="OTHER")])
    assert [row["a"] for row in parsed(read(folding, "a.parquet").stdout)] == ["NEW", "OTHER", None]


def test_a_partitioned_dataset_keeps_the_columns_in_its_folder_names():
    pq.write_to_dataset(
        pa.table({"a": [1], "year": [2025], "land": ["São Tomé"]}), "lake", partition_cols=["year", "land"]
    )
    reader = record(a="long", year=("int", 0), land=("string", ""))
    assert parsed(read(reader, "lake").stdout) == [{"a": 1, "year": 2025, "land": "São Tomé"}]


def test_a_damaged_file_is_an_error_and_no_crash():
    pq.write_table(pa.table({"a": list(range(100))}), "a.parquet")
    Path("a.parquet").write_bytes(Path("a.parquet").read_bytes()[:-20])
    assert "not a whole Parquet file" in read(record(a="long"), "a.parquet", status=2).stderr


def test_sparks_timestamps_and_columns_that_nobody_asked_for():
    columns = {
        "at": [[datetime(9999, 12, 31)]],
        "hash": pa.array([2**64 - 1], pa.uint64()),
        "nanos": pa.array([1], pa.time64("ns")),
    }
    pq.write_table(pa.table(columns), "a.parquet", use_deprecated_int96_timestamps=True, compression="brotli")
    reader = record(at={"type": "array", "items": logical("long", "local-timestamp-micros")})
    [event] = parsed(read(reader, "a.parquet", "--output", "events").stdout)
    assert (event["value"], event["dropped"]) == ({"at": ["9999-12-31T00:00:00.000000"]}, ["hash", "nanos"])


def test_a_footer_that_counts_no_rows_does_not_hide_them():
    pq.write_table(pa.table({"a": [1, 2, 3]}), "a.parquet", store_schema=False)
    # In Thrift, the total follows the schema, and is followed by the list of one row group.
    whole, total = Path("a.parquet").read_bytes(), b"\x16\x06\x19\x1c"
    assert whole.count(total) == 1
    Path("a.parquet").write_bytes(whole.replace(total, b"\x16\x00\x19\x1c"))
    assert pq.read_metadata("a.parquet").num_rows == 0
    assert parsed(read(record(a="long"), "a.parquet").stdout) == [{"a": 1}, {"a": 2}, {"a": 3}]


def test_letter_case_counts_only_where_it_tells_two_names_apart():
    optional = (["null", "long"], None)
    Path("lake/saleyear=2025").mkdir(parents=True)
    pq.write_table(pa.table({"saleid": [1], "buyer": [{"zipcode": 2}], "was": [3]}), "lake/saleyear=2025/a.parquet")
    reader = record(saleId=optional, Buyer=record("Buyer", zipCode=optional), price=optional, saleYear=optional)
    reader["fields"][2]["aliases"] = ["WAS"]
    assert parsed(read(reader, "lake").stdout) == [{"saleId": 1, "Buyer": {"zipCode": 2}, "price": 3, "saleYear": 2025}]
    assert "saleId or saleID" in read(record(saleId=optional, saleID=optional), "lake", status=1).stderr

    pq.write_table(pa.table({"ID": [1], "Id": [2]}), "two.parquet")
    assert parsed(read(record(Id=optional), "two.parquet").stdout) == [{"Id": 2}]
    assert "two columns would fill the field id" in read(record(id=optional), "two.parquet", status=1).stderr


def test_avro_json_converts_a_unit_or_a_scale_exactly_or_not_at_all():
    moments, prices = pa.array([2_000, 2_001], pa.timestamp("us", "UTC")), [Decimal("1.500"), Decimal("1.501")]
    pq.write_table(pa.table({"at": moments, "price": pa.array(prices, pa.decimal128(9, 3))}), "a.parquet")

    def shown(status, **fields):
        done = read(record(**fields), "a.parquet", "--output", "avro-json", status=status)
        assert status == 0 or "row 2" in done.stderr and "not exactly" in done.stderr
        return [value for row in parsed(done.stdout) for value in row.values()]

    assert shown(0, at=logical("long", "timestamp-nanos")) == [2_000_000, 2_001_000]
    assert shown(1, at=logical("long", "timestamp-millis")) == [2]
    assert shown(0, price=decimal(9, 4)) == [number.to_bytes(2).decode("latin-1") for number in [15_000, 15_010]]
    assert shown(1, price=decimal(9, 1) | {"type": "fixed", "name": "Price", "size": 4}) == ["\0\0\0\x0f"]


def test_a_struct_goes_to_the_record_that_has_its_fields_or_is_refused():
    optional = (["null", "string"], None)
    pq.write_table(pa.table({"body": [{"by": "timer"}]}), "a.parquet")
    opened, closed, locked = record("Opened", door=optional), record("Closed", by=optional), record("Lock", by=optional)
    assert parsed(read(record(body=[opened, closed]), "a.parquet").stdout) == [{"body": {"Closed": {"by": "timer"}}}]
    assert "whether this is Closed or Lock" in read(record(body=[closed, locked]), "a.parquet", status=1).stderr


def test_the_file_is_written_though_nobody_reads_stdout(sandbox):
    sandbox.produce("initial", "--sample")
    line = f"'{BIN}/consumer' --schema full --parquet lake --exit-at-end | true"
    subprocess.run(line, shell=True, check=True, env=CLEAN_ENV | sandbox.env, timeout=60)
    assert pq.read_table("lake").num_rows == 3
