"""check and its reports."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import check, decimal, enum, http, read, record, report, run, save


def test_a_break_has_a_place_a_witness_and_a_fix():
    save("v1.avsc", record(gate=enum("SHUT", "OPEN", "JAMMED")))
    Path("v2.avsc").write_text(json.dumps(record(gate=enum("SHUT", "OPEN"))).replace('"symbols"', '\n\n"symbols"'))
    report = json.loads(check("v1.avsc", "v2.avsc", "--format", "json", status=1).stdout)
    [finding] = report["findings"]
    assert (report["compatible"], report["mode"], report["upgrade_first"]) == (False, "BACKWARD", "producers")
    assert [finding[key] for key in ["rule", "path", "file", "line"]] == ["MISSING_ENUM_SYMBOLS", "gate", "v2.avsc", 3]
    assert finding["witness"] == {"hex": "04", "value": {"gate": "JAMMED"}} and "JAMMED" in finding["fix"]
    run("schema-lab", "read", "--writer", "v1.avsc", "--reader", "v2.avsc", "--hex", "04", status=1)

    assert "--> v2.avsc:3:12" in check("v1.avsc", "v2.avsc", status=1).stdout
    assert check("v1.avsc", "v2.avsc", "--format", "github", status=1).stdout.startswith("::error file=v2.avsc,line=3,")
    assert "`MISSING_ENUM_SYMBOLS`" in check("v1.avsc", "v2.avsc", "--format", "markdown", status=1).stdout
    junit = ElementTree.fromstring(check("v1.avsc", "v2.avsc", "--format", "junit", status=1).stdout)
    assert "JAMMED" in junit.find(".//failure").get("message")


def test_fail_on_chooses_the_mildest_finding_that_fails():
    millis, micros = ({"type": "long", "logicalType": f"timestamp-{unit}"} for unit in ["millis", "micros"])
    pairs = [("long", "int"), (millis, micros), ("long", "double")]
    for severity, (old, new) in enumerate(pairs):
        for threshold, name in enumerate(["break", "corruption", "warning"]):
            check(save("a.avsc", old), save("b.avsc", new), "--fail-on", name, status=int(severity <= threshold))


def test_the_user_versions_raise_nothing():
    versions = ["initial", "backward", "forward", "full"]
    for end in range(2, 5):
        assert (
            json.loads(check(*versions[:end], "--mode", "FULL_TRANSITIVE", "--format", "json").stdout)["findings"] == []
        )


@pytest.mark.parametrize(
    "text, complaints",
    [
        (json.dumps(record(a=("string", None)), indent=1), ["bad.avsc:8:15", '["null", "string"]']),
        ('{"type": "record",\n "name": "R",}', ["bad.avsc:2:", "trailing comma"]),
        (json.dumps(record(a="strng")), ['did you mean "string"']),
        ("“int”", ["curly quote"]),
        (" " * (17 << 20), ["16 MiB"]),
        ('syntax = "proto3";\nmessage User { string name = 1; }', ["a Protobuf schema, not Avro"]),
        ('{"type": "object", "properties": {}}', ["a JSON Schema, not Avro"]),
        ('{"$schema": "http://json-schema.org/draft-07/schema#", "type": "string"}', ["a JSON Schema, not Avro"]),
    ],
    ids=["default", "comma", "typo", "quotes", "size", "protobuf", "json schema", "json schema that is avro too"],
)
def test_a_bad_schema_file(text, complaints):
    Path("bad.avsc").write_text(text)
    said = check("full", "bad.avsc", status=2).stderr
    assert all(complaint in said for complaint in complaints), said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_schema_as_windows_saves_it(encoding):
    Path("a.avsc").write_bytes('// note\r\n/* more */ "long"\r\n'.encode(encoding))
    assert run("schema-lab", "read", "--writer", "a.avsc", "--reader", "a.avsc", input=b"\x48").stdout == "36\n"


def test_a_name_that_the_registry_refuses_fails_with_the_cause(sandbox):
    for schema in [record(größe="int"), record(a=enum("GRÜN")), record(a="int") | {"namespace": "shop-eu"}]:
        assert "only ASCII letters" in check(save("new.avsc", schema), status=2).stderr
        assert "only ASCII letters" in sandbox.produce("new.avsc", "--sample", status=2).stderr
        status, text = http(f"{sandbox.registry}/subjects/a/versions", "POST", {"schema": json.dumps(schema)})
        assert (status, json.loads(text)["error_code"]) == (422, 42201)
    assert sandbox.call("/subjects") == []


def test_a_misspelt_decimal_default_is_never_taken_for_its_bytes(sandbox):
    old, new = save("old.avsc", record(id="int")), save("new.avsc", record(id="int", fee=(decimal(10, 2), "0.00")))
    [finding] = report(old, new, status=1)["findings"]
    assert (finding["rule"], finding["written"], finding["misread"]) == ("MISSPELT_DEFAULT", 0, 8083333.6)
    assert (finding["edit"]["remove"], finding["edit"]["insert"]) == ('"0.00"', '"\\u0000"')
    assert (
        "8083333.60"
        in read(record(id="int", fee=(decimal(10, 2), "0.00")), "--writer", old, "--hex=02", status=1).stderr
    )
    assert "its default is wrong" in sandbox.produce(new, input='{"id": 1}', status=1).stderr


@pytest.mark.parametrize("format", ["text", "markdown", "github", "junit"])
def test_like_warnings_are_grouped_with_a_count(format):
    old, new = (save(f"{ty}.avsc", record(**{f"f{n}": ty for n in range(300)})) for ty in ["long", "double"])
    shown = check(old, new, "--format", format).stdout
    assert "300 warnings like this one" in shown and "f20 and 279 more" in " ".join(shown.split())
    assert shown.count("\n") < 30 and len(report(old, new)["findings"]) == 300


def test_a_long_chain_of_named_types_gets_an_answer():
    links = [record(f"T{n}", next=["null", f"T{n - 1}"] if n else "int") for n in range(30_000)]
    save("chain.avsc", record(**{f"f{n}": link for n, link in enumerate(links)}))
    save("last.avsc", record(f29999=["null", "int"]))
    assert report("chain.avsc", "last.avsc", status=1)["findings"][0]["rule"] == "MISSING_UNION_BRANCH"
    assert "limit of 16 MiB" in run("schema-lab", "matrix", "chain.avsc", "last.avsc", status=2).stderr
    assert "limit of 100" in check(save("backwards.avsc", links[::-1]), status=2).stderr
