"""What the two Python consumers share: the connection, the loop and the printing."""

import json
import math
import os
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient

REGISTRY = "schema.registry."
# Each topic has its reader's schema, in the file that the command line names in the same place.
readers = dict(
    zip(os.environ["LAB_TOPIC"].split(","), (Path(file).read_text("utf-8") for file in sys.argv[1:]), strict=True)
)
# A secured cluster's settings come as key=value lines. Either library refuses one that it does not know.
given = dict(line.split("=", 1) for line in os.environ.get("KAFKA_PROPERTIES", "").splitlines())
given |= {
    "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
    "schema.registry.url": os.environ["SCHEMA_REGISTRY_URL"],
}
registry = SchemaRegistryClient(
    {key.removeprefix(REGISTRY): given.pop(key) for key in list(given) if key.startswith(REGISTRY)}
)


def consume(deserialize: Callable[[bytes, str], object]) -> None:
    """Prints a line of JSON for each message: its value as its topic's reader has it, or the error."""
    consumer = Consumer({**given, "group.id": "lab-unused", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, partition=0, offset=0) for topic in readers])
    for _ in range(int(os.environ["LAB_MESSAGES"])):
        [message] = consumer.consume()
        if error := message.error():
            raise KafkaException(error)
        topic = message.topic() or ""
        try:
            line = {"value": shown(deserialize(message.value() or b"", readers[topic]))}
        except Exception as error:
            line = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(line | {"topic": topic}), flush=True)


def shown(value: object) -> object:
    """What JSON lacks is shown with its type, so that a date never passes for a number or for text."""
    match value:
        case dict():
            return {key: shown(item) for key, item in value.items()}
        case list():
            return [shown(item) for item in value]
        case Decimal():
            digits = f"{value:f}"
            return f"Decimal({digits.rstrip('0').rstrip('.') if '.' in digits else digits})"
        case float() if math.isfinite(value):
            return value
        case None | int() | str():
            return value
        case _:
            return repr(value)
