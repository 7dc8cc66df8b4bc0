"""What the two Python consumers share: the connection, the loop and the printing."""

import json
import math
import os
from collections.abc import Callable
from decimal import Decimal

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient

REGISTRY = "schema.registry."
TOPIC = os.environ["LAB_TOPIC"]
# A secured cluster's settings come as key=value lines. Either library refuses one that it does not know.
given = dict(line.split("=", 1) for line in os.environ.get("KAFKA_PROPERTIES", "").splitlines())
given |= {
    "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
    "schema.registry.url": os.environ["SCHEMA_REGISTRY_URL"],
}
registry = SchemaRegistryClient(
    {key.removeprefix(REGISTRY): given.pop(key) for key in list(given) if key.startswith(REGISTRY)}
)


def consume(deserialize: Callable[[bytes], object]) -> None:
    """Prints a line of JSON for each message: its value, or the error."""
    consumer = Consumer({**given, "group.id": TOPIC, "enable.auto.commit": False})
    consumer.assign([TopicPartition(TOPIC, partition=0, offset=0)])
    for _ in range(int(os.environ["LAB_MESSAGES"])):
        [message] = consumer.consume()
        if error := message.error():
            raise KafkaException(error)
        try:
            line = {"value": shown(deserialize(message.value() or b""))}
        except Exception as error:
            line = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(line), flush=True)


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
