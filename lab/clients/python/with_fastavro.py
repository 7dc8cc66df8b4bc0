"""A consumer on fastavro, through Confluent's deserializer: python with_fastavro.py READER.avsc..."""

import functools

from confluent_kafka.schema_registry.avro import AvroDeserializer
from topic import consume, registry


@functools.cache
def pinned_to(reader: str) -> AvroDeserializer:
    # The second argument pins the reader. Without it, each message comes as its writer wrote it.
    deserializer: AvroDeserializer = AvroDeserializer(registry, reader)
    return deserializer


consume(lambda message, reader: pinned_to(reader)(message))
