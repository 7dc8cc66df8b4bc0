"""Avro IDL: held against Apache's compiler, as a SCHEMA, and in a repository."""

import json
import shutil
from pathlib import Path

import pytest
from harness import ROOT, check, commit, found, gate, git, parsed, record, report, run, save, write

MISSING = "READER_FIELD_MISSING_DEFAULT_VALUE"
ORDER = """namespace shop;
import idl "../common/place.avdl";

record Order {
  long id;
  Place to;%s
}
"""
PLACE = "namespace shop;\nrecord Place { string city;%s }\n"


def test_every_type_is_what_apaches_compiler_makes_of_it(apaches_idl, sandbox):
    shutil.copytree(ROOT / "tests/idl", ".", dirs_exist_ok=True)
    files, compared = sorted(map(str, Path().rglob("*.avdl"))), []
    for file, types in zip(files, apaches_idl(*files), strict=True):
        for name, theirs in types.items():
            done = sandbox.produce(f"{file}#{name}" if name else file, f"--subject=s{len(compared)}", status=None)
            if "declares no type" not in done.stderr:
                ours = sandbox.call(f"/subjects/s{len(compared)}/versions/1")["schema"]
                # To a reader, an error is a record.
                assert json.loads(ours) == json.loads(theirs.replace('"type":"error"', '"type":"record"')), name
                compared.append(name)
    assert len(compared) == 13


REFUSED = {
    "no semicolon": ("record R {\n int a\n}", "3:1"),
    "an unknown type": ("record R {\n  Missing a;\n}", "2:3"),
    "a field twice": ("record R {\n int a;\n long a;\n}", "3:7"),
    "a wrong default": ('record R {\n int a = "é";\n}', "2:"),
    "a missing import": ('\nimport idl "gone.avdl";\nrecord R {}', "2:12"),
    "a type twice": ("record R {}\nrecord R { int a; }", "2:1"),
    "no end": ('record R { string a = "x', "1:"),
}


def test_what_apache_refuses_is_refused_at_its_place(apaches_idl):
    files = [write(f"{name}.avdl", text) for name, (text, _) in REFUSED.items()]
    assert apaches_idl(*files) == [None] * len(files)
    for file, (_, place) in zip(files, REFUSED.values(), strict=True):
        assert f"{file}:{place}" in check(file, status=2).stderr


def test_a_fault_in_an_import_names_that_file():
    write("a.avdl", 'import idl "deep/b.avdl";\nimport schema "c.avsc";\nrecord A { B b; }')
    write("deep/b.avdl", "record B {\n  int;\n}")
    save("c.avsc", record("C"))
    assert "deep/b.avdl:2:" in check("a.avdl", status=2).stderr
    write("deep/b.avdl", "record B {}")
    write("c.avsc", '{"type": "record",\n "name": "C" "fields": []}')
    assert "c.avsc:2:" in check("a.avdl", status=2).stderr
    save("c.avsc", {"type": "record", "fields": []})
    assert all(word in check("a.avdl", status=2).stderr for word in ["name", "a.avdl:2:"])


def test_a_finding_names_the_file_and_the_field_and_its_command_works():
    write("orders/order.avdl", ORDER % "")
    write("common/place.avdl", PLACE % "")
    commit()
    write("orders/order.avdl", ORDER % "\n  int a = 1, count;")
    write("common/place.avdl", PLACE % " string zip;")
    pair = ["git:main:orders/order.avdl", "orders/order.avdl"]
    findings = report(*pair, status=1)["findings"]
    assert [(one["path"], one["file"], one["line"], one["column"], "edit" in one) for one in findings] == [
        ("count", "orders/order.avdl", 7, 3, False),
        ("to.zip", "common/place.avdl", 2, 29, False),
    ]
    [command, _] = (
        line.split("try it: ")[1] for line in check(*pair, status=1).stdout.splitlines() if "try it" in line
    )
    assert "needs zip" in run(*command.split(), status=1).stderr


@pytest.mark.parametrize(
    "text, main",
    [
        ("record A { B b; } record B {}", "A"),
        ("record B { B? next; } enum E { X } record A { map<array<B>> b; A? next; }", "A"),
        ("schema B; record A { B b; } record B {}", "B"),
        ("protocol P { record A {} error E {} A get() throws E; }", "A"),
        ("record A {} record B {}", None),
        ("record A { B? b; } record B { A? a; }", None),
        ("enum E { X }", None),
    ],
)
def test_a_file_means_its_declaration_or_its_only_unused_record(text, main):
    if main:
        check(write("a.avdl", text), f"a.avdl#{main}", "--mode=full")
    else:
        assert "a.avdl#NAME" in check(write("a.avdl", text), status=2).stderr


def test_the_pair_and_the_matrix_take_idl(sandbox):
    old = write("user/v1.avdl", 'import idl "kind.avdl"; record User { string name; Kind kind; }')
    new = write("user/v2.avdl", 'import idl "kind.avdl"; record User { string name; Kind kind; int age = 7; }')
    write("user/kind.avdl", "enum Kind { GUEST }")
    sandbox.produce(old, input='{"name": "Ada", "kind": "GUEST"}\n')
    assert parsed(sandbox.consume("--schema", new).stdout) == [{"name": "Ada", "kind": "GUEST", "age": 7}]
    assert "All 4 pairs read" in run("schema-lab", "matrix", "user").stdout


def test_idl_beside_json_lends_types_and_spoils_no_folder():
    save("order/v1.avsc", record(id="long"))
    write("order/v1.avdl", "not even IDL")
    write("order/notes.avdl", "nor this")
    write("order/v2.avdl", "record R { long id; int more; }")
    assert found(report("order", status=1)) == [(MISSING, "more")]
    write("types/place.avdl", PLACE % "")
    check(save("uses.avsc", record(to="shop.Place")), "--include=types")


def test_an_import_may_count_from_a_folder_above_or_from_an_include():
    write("avro/com/shop/place.avdl", PLACE % "")
    for file in ["avro/com/shop/order.avdl", "elsewhere/order.avdl"]:
        write(file, (ORDER % "").replace("../common", "com/shop"))
    check("avro/com/shop/order.avdl")
    assert "--include" in check("elsewhere/order.avdl", status=2).stderr
    check("elsewhere/order.avdl", "--include=avro")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_ends_and_encodings_make_no_other_schema(encoding):
    files = {
        "id-key.avdl": 'import idl "é.avdl";\n/**\n * Two\n * lines.\n */\nrecord K { E e; }',
        "é.avdl": "enum E { X }",
    }
    for name, text in files.items():
        write(name, text)
    commit()
    for name, text in files.items():
        write(name, text.replace("\n", "\r\n").encode(encoding))
    assert {one["status"] for one in gate().values()} == {"unchanged"}


def test_every_named_type_is_judged_and_followed_to_another_file():
    write("shop.avdl", "namespace s; record A { int a; } record B { int b; } enum C { X, Y } fixed D(2);")
    commit()
    write("shop.avdl", "namespace s; record A { int a; } record B { string b; } record New { int n; }")
    write("kinds.avdl", "namespace s; enum C { X }")
    subjects = report("--against=main", status=1)["subjects"]
    assert {(one["subject"], one["status"], *(rule for rule, _ in found(one))) for one in subjects} == {
        ("s.A", "unchanged"),
        ("s.B", "changed", "TYPE_MISMATCH"),
        ("s.New", "added"),
        ("kinds", "moved", "MISSING_ENUM_SYMBOLS"),
        ("s.D", "deleted", "SCHEMA_DELETED"),
    }


@pytest.mark.parametrize("file, status", [("shop.avdl", 0), ("orders-value.avdl", 1)])
def test_a_wrapper_breaks_only_a_file_that_stands_for_a_topic(file, status):
    write(file, "record Order { int id; }")
    commit()
    write(file, "record Order { int id; } record Batch { array<Order> orders; }")
    check("--against=main", status=status)


def test_another_namespace_hides_no_break():
    write("shop.avdl", "namespace s; record A { int a; } record B {}")
    commit()
    write("shop.avdl", "namespace t; record A { boolean a; } record B {}")
    assert ("TYPE_MISMATCH", "a") in found(gate(status=1)["shop.avdl"])


def test_a_file_that_feeds_a_subject_must_keep_a_main_type(sandbox):
    files = {write(name, f"record {root} {{}}"): root for name, root in [("a-value.avdl", "A"), ("b.avdl", "B")]}
    commit()
    sandbox.run("schema-lab", "publish")
    for file, root in files.items():
        write(file, f"record {root} {{ int n = 0; }} record Second{root} {{}}")
    assert "none has the subject a-value" in check("--against=main", status=2).stdout
    assert "none has the subject b" in sandbox.run("schema-lab", "publish", "b.avdl", status=2).stdout
    for file, root in files.items():
        write(file, f"schema {root}; {Path(file).read_text()}")
    check("--against=main")
    assert "b: version 2" in sandbox.run("schema-lab", "publish").stdout


def test_a_schema_may_move_between_json_and_idl():
    save("place.avsc", record("shop.Place", city="string"))
    save("order-key.avsc", record("shop.Order", to="Place"))
    commit()
    git("rm", "place.avsc")
    write("types/place.avdl", PLACE % "")
    assert {file: one["status"] for file, one in gate().items()} == {
        "order-key.avsc": "unchanged",
        "types/place.avdl": "moved",
    }


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "declares no type"),
        ("record R { " + "array<" * 50_000 + "int" + ">" * 50_000 + " a; }", "limit of 200"),
        ("".join(f"record R{n} {{ R{n + 1} a; }}\n" for n in range(20_000)), "limit of 10000"),
        ("".join(f"record R{n} {{ R{n + 1} a; }}\n" for n in range(9_000)) + "record R9000 {}", "limit of 100"),
    ],
    ids=["empty", "deep", "many", "a long chain"],
)
def test_nothing_and_too_much_are_refused(text, cause):
    assert cause in check(write("a.avdl", text), status=2).stderr
