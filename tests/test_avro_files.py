"""Avro container files, as Java and fastavro write them."""

import io
import json
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import decimal, enum, parsed, read, record, run, save
from random_schemas import Maker

CODECS = ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"]
MARKER = b"sixteen  letters"
USER = record("User", name="string", age="int")
USERS = [{"name": f"user {n}", "age": n} for n in range(300)]


def write(path, schema=USER, rows=USERS, codec="null"):
    with open(path, "wb") as file:
        fastavro.writer(file, schema, rows, codec, sync_interval=1_000, sync_marker=MARKER)
    return path


def as_written(*words, **options):
    return run("schema-lab", "read", *words, **options)


@pytest.mark.parametrize("codec", CODECS)
def test_javas_files_read_to_the_values_that_it_was_given(java, codec):
    for seed in range(15):
        maker = Maker(f"{codec} {seed}")
        schema = maker.record()
        rows = [maker.value(schema) for _ in range(40)]
        assert java("a.avro", schema=schema, rows=rows, codec=codec) == {}
        assert parsed(as_written("a.avro", "--output", "avro-json").stdout) == rows, f"seed {seed}"


@pytest.mark.parametrize("codec", CODECS)
def test_fastavros_files_go_through_the_plan(codec):
    reader = record("User", age="double", country=("string", "UK"))
    expected = [{"age": user["age"], "country": "UK"} for user in USERS]
    assert parsed(read(reader, write("a.avro", codec=codec)).stdout) == expected
    last = parsed(read(reader, "a.avro", "--output", "events").stdout)[-1]
    assert (last["file"], last["row"], last["defaulted"], last["dropped"]) == ("a.avro", 300, ["country"], ["name"])
    assert as_written(write("empty.avro", rows=[], codec=codec)).stdout == ""


@pytest.mark.parametrize("codec", CODECS)
def test_a_cut_or_damaged_file_names_its_block_and_shows_none_of_it(codec):
    whole = Path(write("a.avro", codec=codec)).read_bytes()
    first, second, *_ = fastavro.block_reader(io.BytesIO(whole))
    start, end = second.offset, second.offset + second.size

    def changed(at, new):
        return whole[:at] + new + whole[at + len(new) :]

    spoilt = [whole[: start + 1], whole[: start + 20], whole[: end - 1], changed(end - 1, b"?")]
    spoilt += [changed(start, b"\x82"), changed(start, b"\xfe" * 9 + b"\x01"), changed(start + 30, b"\xff" * 12)]
    for number, content in enumerate(spoilt):
        Path("a.avro").write_bytes(content)
        done = as_written("a.avro", status=2)
        assert f"a.avro: cannot read block 2 (at byte {start}," in done.stderr, number
        assert parsed(done.stdout) == USERS[: first.num_records], number
    Path("a.avro").write_bytes(whole[:40])
    assert "its header: the file is cut short" in as_written("a.avro", status=2).stderr


def test_what_is_no_container_is_named():
    assert "not an Avro container" in as_written(save("schema.avro", USER), status=2).stderr
    Path("a.avro").write_bytes(Path(write("a.avro")).read_bytes().replace(b"\x08null", b"\x06lz4", 1))
    assert "compressed with lz4" in as_written("a.avro", status=2).stderr
    assert "whole Avro file" in as_written("--writer=initial", "--input", write("a.avro"), status=1).stderr


def test_a_record_that_the_reader_cannot_read_is_named():
    write("a.avro", record(state=enum("ON", "OFF")), [{"state": "ON"}, {"state": "OFF"}])
    done = read(record(state=enum("ON")), "a.avro", status=1)
    assert parsed(done.stdout) == [{"state": "ON"}] and "a.avro row 2: field state" in done.stderr


def test_a_value_keeps_its_meaning():
    write("a.avro", record(price=decimal(9, 2)), [{"price": Decimal("1.25")}])
    done = read(record(price=decimal(9, 4)), "a.avro")
    assert done.stdout == '{"price":1.25}\n' and "misread" in done.stderr


def test_folders_pipes_and_parquet_need_no_reader():
    Path("lake").mkdir()
    write("lake/1.avro", rows=USERS[:2])
    pq.write_table(pa.Table.from_pylist(USERS[2:4]), "lake/2.parquet")
    assert parsed(as_written("lake", write("part-0000", rows=USERS[4:6])).stdout) == USERS[:6]
    assert parsed(as_written("/dev/stdin", input=Path("part-0000").read_bytes()).stdout) == USERS[4:6]
    assert as_written(write("nulls.avro", "null", [None] * 3)).stdout == "null\n" * 3
    assert json.loads(as_written("--writer=initial", "--hex=0641646148").stdout) == {"name": "Ada", "age": 36}
