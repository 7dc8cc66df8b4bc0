"""A consumer on fastavro, through Confluent's deserializer: python with_fastavro.py READER.avsc"""

import functools
import sys
from pathlib import Path

from confluent_kafka.schema_registry.avro import AvroDeserializer
from topic import consume, registry


@functools.cache
def pinned() -> AvroDeserializer:
    # The second argument pins the reader. Without it, each message comes as its writer wrote it.
    deserializer: AvroDeserializer = AvroDeserializer(registry, Path(sys.argv[1]).read_text(encoding="utf-8"))
    return deserializer


consume(lambda message: pinned()(message))
