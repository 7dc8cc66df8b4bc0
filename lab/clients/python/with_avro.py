"""A consumer on Apache's avro package: python with_avro.py READER.avsc..."""

import functools
import io

import avro.schema
from avro.io import BinaryDecoder, DatumReader
from topic import consume, registry


@functools.cache
def resolver(writer_id: int, reader: str) -> DatumReader:
    writer = registry.get_schema(writer_id).schema_str or ""
    # The second schema pins the reader. Without it, each message comes as its writer wrote it.
    return DatumReader(avro.schema.parse(writer), avro.schema.parse(reader))


def deserialize(message: bytes, reader: str) -> object:
    # Confluent's deserializer never calls this package, so the frame is taken apart here: a zero, the id, the body.
    return resolver(int.from_bytes(message[1:5]), reader).read(BinaryDecoder(io.BytesIO(message[5:])))


consume(deserialize)
