"""Seeded schemas, values in Avro's JSON, and the changes that people make."""

import copy
import random

from harness import connect, decimal, enum, logical, record

PRIMITIVES = ["boolean", "int", "long", "float", "double", "bytes", "string"]
COUNTS = [
    logical("int", "date"),
    logical("int", "time-millis"),
    logical("long", "time-micros"),
    *(logical("long", f"{zone}timestamp-{unit}") for zone in ["", "local-"] for unit in ["millis", "micros", "nanos"]),
    *(connect("long", name) for name in ["Timestamp", "MicroTimestamp", "MicroTime"]),
]


def kind(schema):
    return "union" if isinstance(schema, list) else schema["type"] if isinstance(schema, dict) else schema


def tag(schema):
    return schema["name"] if kind(schema) in ("record", "enum", "fixed") else kind(schema)


class Maker:
    """With `widest_union` 1, every union is one type or null, as our Parquet needs."""

    def __init__(self, seed, widest_union=3):
        self.rng, self.widest_union, self.names = random.Random(seed), widest_union, 0

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def record(self, depth=0):
        fields = {f"f{number}": self.any(depth + 1) for number in range(self.rng.randint(1, 4))}
        return record(self.name("R"), **fields, **({"nothing": "null"} if self.rng.random() < 0.1 else {}))

    def any(self, depth):
        makers = [lambda: self.rng.choice(PRIMITIVES), self.meaningful, lambda: enum("A", "B", name=self.name("E"))]
        makers += [lambda: {"type": "fixed", "name": self.name("F"), "size": 3}]
        if depth < 4:
            makers += [lambda: self.record(depth), lambda: self.union(depth), lambda: self.union(depth)]
            makers += [lambda: {"type": "array", "items": self.any(depth + 1)}]
            makers += [lambda: {"type": "map", "values": self.any(depth + 1)}]
        return self.rng.choice(makers)()

    def meaningful(self):
        precision = self.rng.choice([5, 12, 18, 30])
        return self.rng.choice(
            [
                self.rng.choice(COUNTS),
                self.rng.choice(COUNTS),
                decimal(precision, 2),
                decimal(precision, 2) | {"type": "fixed", "name": self.name("D"), "size": 16},
                logical("string", "uuid"),
            ]
        )

    def union(self, depth):
        found = (self.any(depth + 1) for _ in range(self.rng.randint(1, self.widest_union)))
        branches = list({tag(one): one for one in found if kind(one) != "union"}.values()) or ["string"]
        if self.rng.random() < 0.7:
            branches.insert(self.rng.randint(0, len(branches)), "null")
        return branches

    def value(self, schema):
        rng, meaning = self.rng, schema.get("logicalType") if isinstance(schema, dict) else None
        match kind(schema):
            case "union":
                branch = rng.choice(schema)
                return None if branch == "null" else {tag(branch): self.value(branch)}
            case "record":
                return {field["name"]: self.value(field["type"]) for field in schema["fields"]}
            case "array":
                return [self.value(schema["items"]) for _ in range(rng.randint(0, 2))]
            case "map":
                return {f"k{number}": self.value(schema["values"]) for number in range(rng.randint(0, 2))}
            case "enum":
                return rng.choice(schema["symbols"])
            case "bytes" | "fixed" if meaning == "decimal":
                number = rng.choice([-1, 1]) * rng.randint(200, 30_000)
                return number.to_bytes(schema.get("size", 2), signed=True).decode("latin-1")
            case "string" if meaning == "uuid":
                return f"123e4567-e89b-42d3-a456-{rng.randrange(10**12):012}"
            case "bytes" | "fixed" | "string":
                return "".join(rng.choices("abc", k=3))
            case "int" | "long":
                return rng.randint(1, 30_000)
            case "float" | "double":
                return rng.randint(-99, 99) / 4
            case "boolean":
                return rng.random() < 0.5

    def changed(self, schema, meanings):
        """With `meanings`, logical types change. Without, everything else does."""
        schema, luck = copy.deepcopy(schema), self.rng.random()
        match kind(schema):
            case "record":
                fields = schema["fields"]
                for field in fields:
                    field["type"] = self.changed(field["type"], meanings)
                if not meanings and luck < 0.15:
                    fields.pop()
                elif not meanings and luck < 0.4:
                    fields.append({"name": "added", "type": "int", **({"default": 0} if luck < 0.33 else {})})
            case "array" | "map":
                key = "items" if "items" in schema else "values"
                schema[key] = self.changed(schema[key], meanings)
            case "union":
                schema = list({tag(new): new for new in (self.changed(one, meanings) for one in schema)}.values())
                if not meanings and luck < 0.1 and len(schema) > 1:
                    schema.pop()
            case "int" | "long" if meanings and schema in COUNTS and luck < 0.5:
                return self.rng.choice([one for one in COUNTS if one["type"] == schema["type"]])
            case "bytes" | "fixed" if meanings and "scale" in schema and luck < 0.4:
                return "string" if luck < 0.1 and schema["type"] == "bytes" else schema | {"scale": 3}
            case "enum" if not meanings and luck < 0.2:
                schema["symbols"] = self.rng.choice([["A"], ["A", "B", "C"]])
            case "int" | "long" if not meanings and isinstance(schema, str) and luck < 0.3:
                return "long" if schema == "int" else "int"
        return schema
