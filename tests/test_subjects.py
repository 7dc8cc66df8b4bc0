"""What a registry can hold: contexts, references, old schemas, Java's, and other languages."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import SerializationContext
from harness import ADA, framed, http, parsed, record, save

PAYMENT, PET = record("Payment", iban="string", cents="int"), record("Pet", name="string", age="int")
PAID = {"iban": "DE89", "cents": 1250}
TRIP, GEO = record("Trip", to="Geo"), [("Geo", "geo", 1)]


@pytest.fixture
def contexts(sandbox):
    """The ids 1 and 2 name other schemas in the default context than in .qa."""
    assert [sandbox.register("pets-value", PET), sandbox.register("pets-key", "int")] == [1, 2]
    assert [sandbox.register(":.qa:users-value", PAYMENT), sandbox.register(":.qa:users-key", "string")] == [1, 2]
    return sandbox


def test_the_sandbox_answers_by_context_as_confluents_registry_does(contexts):
    paths = {
        "/schemas/ids/1": "pets-value",
        "/schemas/ids/1?subject=users-value": ":.qa:users-value",
        "/schemas/ids/1?subject=other-value": "pets-value",
        "/schemas/ids/1?subject=:.qa:other-value": ":.qa:users-value",
        "/contexts/.qa/schemas/ids/1": ":.qa:users-value",
        "/contexts/.qa/subjects/users-value/versions/1": ":.qa:users-value",
    }
    assert {path: contexts.call(path)["subject"] for path in paths} == paths
    assert http(f"{contexts.registry}/schemas/ids/1?subject=:.eu:users-value")[0] == 404
    assert contexts.call("/contexts") == [".", ".qa"]
    assert contexts.call("/contexts/.qa/subjects") == [":.qa:users-key", ":.qa:users-value"]
    contexts.call("/config/:.qa:", "PUT", {"compatibility": "FULL"})
    assert "40408" in http(f"{contexts.registry}/config/:.qa:users-value")[1]
    assert contexts.call("/config/:.qa:users-value?defaultToGlobal=true") == {"compatibilityLevel": "FULL"}


def test_ids_follow_the_topics_context(contexts):
    key = save("key.avsc", "string")
    flags = ["--subject", ":.qa:users-value", "--key-field", "iban", "--key-schema", key]
    contexts.produce(save("payment.avsc", PAYMENT), *flags, input=json.dumps(PAID))
    [event] = parsed(contexts.consume("--output", "events").stdout)
    assert (event["key"], event["key_schema_id"], event["value"]) == ("DE89", 2, PAID)
    assert contexts.audit("payment.avsc")["writers"][0]["name"] == "Payment"
    theirs = AvroDeserializer(SchemaRegistryClient({"url": contexts.registry}))
    assert theirs(contexts.fetch(1)[0].value(), SerializationContext("users", "value")) == PAID

    contexts.consume("--schema", "initial", "--on-error", "dead-letter")
    contexts.topic = "users-dead-letter"
    assert parsed(contexts.consume().stdout) == [PAID]


def test_a_context_that_the_topics_name_does_not_lead_to_can_be_named(contexts):
    contexts.topic = "payments"
    said = contexts.produce(save("p.avsc", PAYMENT), "--subject", ":.qa:users-value", input=json.dumps(PAID)).stderr
    assert "Read it with --subject :.qa:users-value" in said
    assert "--subject :.qa:" in contexts.consume().stderr
    for flags in [["--subject", ":.qa:"], ["--registry-url", f"{contexts.registry}/contexts/.qa"]]:
        assert parsed(contexts.consume(*flags).stdout) == [PAID]


def test_modes_follow_the_context(contexts):
    contexts.call("/config/:.qa:", "PUT", {"compatibility": "FULL"})
    assert contexts.run("schema-lab", "mode", ":.qa:users-value").stdout == "FULL\n"
    less = save("less.avsc", record("Payment", iban="string"))
    contexts.run("schema-lab", "check", "registry::.qa:users-value", less, status=1)
    contexts.run(
        "schema-lab",
        "check",
        "registry:users-value",
        less,
        f"--registry-url={contexts.registry}/contexts/.qa",
        status=1,
    )


@pytest.mark.parametrize("subject", [":.qa:users-value", "users-value", ":.eu:users-value"])
def test_references_follow_the_context(sandbox, subject):
    for context, geo in [
        ("", record("Geo", zip="int")),
        (":.eu:", record("Geo", code="int")),
        (":.qa:", record("Geo", city="string")),
    ]:
        sandbox.register(f"{context}geo", geo)
    sandbox.register(":.qa:trips-value", TRIP, GEO)
    sandbox.produce("registry::.qa:trips-value", "--subject", subject, input='{"to": {"city": "Oslo"}}')
    assert sandbox.fetch(1)[0].value()[5:] == b"\x08Oslo"
    assert parsed(sandbox.consume().stdout) == [{"to": {"city": "Oslo"}}]


def test_a_guids_references_follow_the_context(sandbox):
    sandbox.register("geo", record("Geo", zip="int")), sandbox.register(":.qa:geo", record("Geo", city="string"))
    sandbox.register(":.qa:users-value", TRIP, GEO)
    guid = bytes.fromhex(sandbox.call("/subjects/:.qa:users-value/versions/1")["guid"].replace("-", ""))
    sandbox.send(b"\x01" + guid + b"\x08Oslo")
    assert parsed(sandbox.consume().stdout) == [{"to": {"city": "Oslo"}}]


def test_of_two_versions_of_a_type_the_first_one_met_wins(sandbox):
    (
        sandbox.register("geo", record("Geo", zip="int")),
        sandbox.register("geo", record("Geo", zip="int", city=("string", ""))),
    )
    sandbox.register("trip", TRIP, GEO)
    id = sandbox.register("users-value", record(trip="Trip", home="Geo"), [("Trip", "trip", 1), ("Geo", "geo", 2)])
    sandbox.send(framed(id, b"\x02\x04"))
    assert parsed(sandbox.consume().stdout) == [{"trip": {"to": {"zip": 1}}, "home": {"zip": 2}}]


def test_a_registered_writer_reads_whatever_its_names(sandbox):
    odd = 'a "b"\x1b'
    legacy = record("Value", größe="int", note=("string", None), **{odd: "int"}) | {"namespace": "shop-eu.public"}
    sandbox.call("/config/users-value", "PUT", {"validateNewSchemas": False})
    sandbox.send(framed(sandbox.register("users-value", legacy), b"\x02\x00\x04"))
    value = {"größe": 1, "note": "", odd: 2}
    sandbox.produce("registry:users-value", input=json.dumps(value))
    assert parsed(sandbox.consume().stdout) == [value] * 2
    reader = save("reader.avsc", record("Value", größe="int"))
    assert parsed(sandbox.consume("--schema", reader, "--output", "events").stdout)[0]["dropped"] == ["note", odd]
    audit = sandbox.run("schema-lab", "audit", "--reader", reader).stdout
    assert "\x1b" not in audit + sandbox.consume("--output", "explain").stdout


def test_an_alias_that_is_another_fields_name_does_not_stop_its_own_messages(stack):
    schema = record(a="int", b="int")
    schema["fields"][0]["aliases"] = ["b"]
    stack.send(framed(stack.register(f"{stack.topic}-value", schema), b"\x02\x04"))
    for reader in [schema, schema | {"doc": "Java's reader overlooks a doc."}]:
        assert parsed(stack.consume("--schema", save("own.avsc", reader)).stdout) == [{"a": 1, "b": 2}]


def test_what_java_registered_is_used(stack):
    java = record("User", name={"type": "string", "avro.java.string": "String"}, age="int")
    id = stack.register(f"{stack.topic}-value", java)
    assert f"id {id}, version 1" in stack.produce("initial", input=ADA).stderr
    assert stack.call(f"/subjects/{stack.topic}-value/versions") == [1]


def test_a_named_version_keeps_its_own_id(sandbox):
    first, second = (sandbox.register("users-value", PET, metadata={"properties": {"owner": who}}) for who in "ab")
    assert first != second
    sandbox.produce("registry:users-value@1", input=ADA)
    assert sandbox.fetch(1)[0].value()[:5] == framed(first, b"")


@pytest.fixture
def canned(sandbox):
    """A registry that gives the sandbox's commands the answers that a test puts here, by path."""
    answers = {}

    class Canned(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            answer = answers.get(self.path.split("?")[0], {"error_code": 40401, "message": "Not found"})
            self.send_response(answer["error_code"] // 100 if "error_code" in answer else 200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Canned) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sandbox.env["SCHEMA_REGISTRY_URL"] = f"http://localhost:{server.server_port}"
        yield answers
        server.shutdown()


@pytest.mark.parametrize("kind, language", [("PROTOBUF", "Protobuf"), ("JSON", "JSON Schema")])
def test_another_language_is_named_and_spoils_nothing(sandbox, canned, kind, language):
    entries = [{"schema": json.dumps(PET)}, {"schema": "…", "schemaType": kind}]
    for number, entry in enumerate(entries, 1):
        for path in [f"/schemas/ids/{number}", f"/subjects/s/versions/{number}", "/subjects/s/versions/latest"]:
            canned[path] = entry | {"id": number, "version": number}
    canned |= {"/subjects/s/versions": [1, 2], "/config/s": {"compatibilityLevel": "NONE"}}
    sandbox.send(framed(2, b"\0\x0a"), framed(1, b"\x02a\x02"))

    said = sandbox.consume(status=1).stderr
    assert f"id 2 is {language}, not Avro" in said and "Pin a schema" not in said
    assert parsed(sandbox.consume("--schema=registry:s@1", "--on-error=skip").stdout) == [{"name": "a", "age": 1}]
    assert language in sandbox.consume("--schema=registry:s", status=2).stderr
    assert language in sandbox.audit(save("pet.avsc", PET), status=1)["non_avro"]["cause"]
    assert all(word in sandbox.run("schema-lab", "subjects", "s").stdout for word in ["Pet", language])
    assert (
        f"{language}, not Avro, so it is left out"
        in sandbox.run("schema-lab", "check", "registry:s", "pet.avsc").stdout
    )
    canned["/config/s"] = {"compatibilityLevel": "BACKWARD"}
    assert "takes no Avro after it" in sandbox.run("schema-lab", "check", "registry:s", "pet.avsc", status=2).stderr

    save("h/v1.avsc", PET), Path("h/v2.proto").write_text("package a;")
    sandbox.run("schema-lab", "check", "h", "pet.avsc")
    assert "Protobuf" in sandbox.run("schema-lab", "check", "h/v2.proto", status=2).stderr


def test_a_long_refusal_keeps_its_cause(sandbox, canned):
    message = f"Invalid schema {'x' * 5000} with refs [] of type AVRO, details: Illegal character in: a-b"
    canned["/subjects/users-value"] = {"error_code": 42201, "message": message}
    said = sandbox.produce("initial", input=ADA, status=1).stderr
    assert "details: Illegal character in: a-b" in said and len(said) < 1000
