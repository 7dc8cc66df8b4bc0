"""A consumer on Apache's avro package: python with_avro.py READER.avsc"""

import functools
import io
import sys
from pathlib import Path

import avro.schema
from avro.io import BinaryDecoder, DatumReader
from topic import consume, registry


@functools.cache
def reader_for(schema_id: int) -> DatumReader:
    writer = avro.schema.parse(registry.get_schema(schema_id).schema_str or "")
    pinned = avro.schema.parse(Path(sys.argv[1]).read_text(encoding="utf-8"))
    return DatumReader(writer, pinned)


def deserialize(message: bytes) -> object:
    # Confluent's deserializer never calls this package, so the frame is taken apart here: a zero, the id, the body.
    return reader_for(int.from_bytes(message[1:5])).read(BinaryDecoder(io.BytesIO(message[5:])))


consume(deserialize)
