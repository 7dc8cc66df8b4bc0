"""Inputs that are small, and would take much memory if they were handled naively."""

import json
import random
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow
import pyarrow.parquet
from rig import CONSUMER, LAB, PRODUCER, Command, Rig, run

# The command, and its exit status.
Case = Iterator[tuple[Command, int]]
Extreme = Callable[[Rig], AbstractContextManager[tuple[Command, int]]]


def record(name: str, fields: dict[str, object], **more: object) -> dict[str, object]:
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t, **more} for n, t in fields.items()]}


def saved(rig: Rig, *values: object) -> Path:
    path = rig.folder / f"{uuid.uuid4().hex}.json"
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


def to_parquet(rig: Rig, topic: str, schema: Path) -> Command:
    return [CONSUMER, "--topic", topic, "--schema", schema, "--exit-at-end", "--parquet", rig.folder / topic]


def send_bytes(rig: Rig, topic: str, messages: list[bytes]) -> None:
    events = saved(rig, *({"value_hex": message.hex()} for message in messages))
    run([PRODUCER, "--topic", topic, "--raw", "--input-format", "events"], events)


@contextmanager
def registry(schema_of: Callable[[int], object]) -> Iterator[str]:
    """A registry that has every id, since a real one takes minutes to learn thousands."""

    class Answer(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            number = self.path.split("?")[0].rsplit("/")[-1]
            self.send_response(200)
            self.end_headers()
            answer = {"schema": json.dumps(schema_of(int(number)))} if number.isdigit() else []
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


@contextmanager
def empty_records(rig: Rig) -> Case:
    def items(fields: dict[str, object]) -> object:
        return record("R", {"items": {"type": "array", "items": record("Item", fields, default="a default")}})

    topic, sixteen_million = rig.topic(), bytes.fromhex("8090a10f")
    send_bytes(rig, topic, [b"\0\0\0\0\1" + sixteen_million + b"\0"])
    command = to_parquet(rig, topic, saved(rig, items({"a": "string", "b": "string", "c": "string"})))
    with registry(lambda _: items({})) as url:
        yield [*command, "--registry-url", url], 1


@contextmanager
def writer_ids(rig: Rig) -> Case:
    topic = rig.topic()
    send_bytes(rig, topic, [b"\0" + number.to_bytes(4) + bytes(100) for number in range(1, 5_001)])
    with registry(lambda id: record(f"R{id}", {f"field{n}": ["null", "string"] for n in range(100)})) as url:
        yield [CONSUMER, "--topic", topic, "--exit-at-end", "--registry-url", url], 0


def large_rows(is_ours: bool, distinct: int) -> Extreme:
    @contextmanager
    def case(rig: Rig) -> Case:
        texts = [random.Random(seed).randbytes(450_000).hex() for seed in range(distinct)]
        rows, topic = [{"text": texts[n % distinct]} for n in range(300)], rig.topic()
        schema = saved(rig, record("R", {"text": "string"}))
        if is_ours:
            run([PRODUCER, "--topic", topic, "--schema", schema], saved(rig, *rows))
            run(to_parquet(rig, topic, schema))
        else:
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), rig.folder / topic)
        yield [LAB, "read", "--reader", schema, rig.folder / topic], 0

    return case


def breaks(format: str) -> Extreme:
    @contextmanager
    def case(rig: Rig) -> Case:
        old, new = ({f"field{n}": ["null", kind] for n in range(10_000)} for kind in ("string", "int"))
        pair = [saved(rig, record("R", dict(fields))) for fields in (old, new)]
        yield [LAB, "check", *pair, "--format", format], 1

    return case


def wide_schema(rig: Rig, count: int) -> Path:
    kinds = ["string", "long", ["null", "double"]]
    return saved(rig, record("R", {f"field{n}": kinds[n % 3] for n in range(count)}))


def most_columns(is_read: bool) -> Extreme:
    @contextmanager
    def case(rig: Rig) -> Case:
        schema, topic = wide_schema(rig, 2_000), rig.topic()
        run([PRODUCER, "--topic", topic, "--schema", schema, "--sample", 5_000])
        command = to_parquet(rig, topic, schema)
        if is_read:
            run(command)
            command = [LAB, "read", "--reader", schema, rig.folder / topic]
        yield command, 0

    return case


@contextmanager
def too_many_columns(rig: Rig) -> Case:
    yield to_parquet(rig, rig.topic(), wide_schema(rig, 9_000)), 2


ALL: dict[str, Extreme] = {
    "refuse 16 million empty records for Parquet": empty_records,
    "consume 5,000 writer ids": writer_ids,
    "read 300 rows of 900 KB": large_rows(is_ours=True, distinct=300),
    "read 300 equal rows of 900 KB, from pyarrow": large_rows(is_ours=False, distinct=1),
    "check 10,000 breaks, as text": breaks("text"),
    "check 10,000 breaks, as JSON": breaks("json"),
    "write 2,000 Parquet columns": most_columns(is_read=False),
    "read 2,000 Parquet columns": most_columns(is_read=True),
    "refuse 9,000 Parquet columns": too_many_columns,
}
