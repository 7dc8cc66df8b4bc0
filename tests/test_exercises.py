"""`schema-lab exercise`: each built-in one, other people's answers, and a teacher's own."""

import io
import json
import re
import tomllib
from pathlib import Path

import fastavro
import pytest
from harness import ROOT, Up, decimal, enum, record, run, save

EXERCISES = {path.stem[3:]: tomllib.loads(path.read_text()) for path in sorted(ROOT.glob("lab/exercises/*.toml"))}
# What the student is told about each plausible wrong answer.
COMPLAINTS = {
    "optional-field": "the reader needs email",
    "both-ways": "points reads as null, and should be 0",
    "remove-field": "v1.avsc cannot read it: field fax: written as null",
    "null-default": 'nickname reads as "null", and should be null',
    "widen-number": "v2.avsc cannot write it: field views",
    "alias": "quantity reads as 1, and should be 3",
    "rename-in-steps": "the reader needs total_cents",
    "enum-default": "lacks JAMMED",
    "union-branch": "v1.avsc cannot read it: field value: written as string",
    "forward-only": "v1.avsc cannot read it: field email: written as null",
    "transitive": "the reader needs grams",
    "price-scale": "it would be 0.0750",
}


def exercise(*args, **options):
    return run("schema-lab", "exercise", *args, **options)


def aliased(schema, **aliases):
    for field in schema["fields"]:
        field["aliases"] = aliases.get(field["name"], [])
    return schema


def test_the_list_has_an_id_at_the_start_of_each_line():
    assert [line.split()[0] for line in exercise().stdout.splitlines()] == list(EXERCISES) == list(COMPLAINTS)


@pytest.mark.parametrize("id", EXERCISES)
def test_it_fails_as_given_and_with_a_wrong_answer_and_passes_with_its_solution(id):
    assert "Edit" in exercise(id, status=1).stdout and EXERCISES[id]["title"] in Path(id, "TASK.md").read_text()
    assert "Not yet" in exercise(id, status=1).stdout
    own = [file for file in EXERCISES[id]["file"] if "solution" in file]
    for file in own:
        Path(id, file["name"]).write_text(file.get("wrong", file["solution"]))
    shown = exercise(id, status=1).stdout
    assert COMPLAINTS[id] in shown and re.search(r"\n +message +\{", shown)
    for file in own:
        Path(id, file["name"]).write_text(json.dumps(json.loads(file["solution"])))
    assert "Solved" in exercise(id).stdout
    for file in own:
        empty = json.loads(file["solution"]) | {"fields": []}
        save(f"{id}/{file['name']}", empty)
    exercise(id, status=1)
    exercise(id, "--solution")


@pytest.mark.parametrize("id", [id for id in EXERCISES if id not in ("price-scale", "forward-only")])
def test_fastavro_reads_each_solutions_messages_as_the_exercise_says(id):
    texts = {}
    for file in EXERCISES[id]["file"]:
        texts[file["name"]] = json.loads(file["solution"] if "solution" in file else file["text"])
    sent = [test for test in EXERCISES[id]["test"] if "send" in test and "fails" not in test]
    assert sent
    for test in sent:
        fastavro.schemaless_writer(body := io.BytesIO(), texts[test["writer"]], json.loads(test["send"]))
        read = fastavro.schemaless_reader(io.BytesIO(body.getvalue()), texts[test["writer"]], texts[test["reader"]])
        assert json.loads(test.get("gives", test["send"])).items() <= read.items()


@pytest.mark.parametrize(
    "id, status, files",
    [
        ("optional-field", 0, {"v2": record("User", email=(["string", "null"], None), age="long", name="string")}),
        ("optional-field", 1, {"v2": record("User", name="string", age="int", email=(["string", "null"], ""))}),
        ("both-ways", 0, {"v2": record("Member", id="int", email="string", points=("long", 0))}),
        ("widen-number", 0, {"v2": record("Video", title="string", views=["int", "long"])}),
        ("forward-only", 0, {"v2": record("Account", name="string", email="string", since="long")}),
        ("forward-only", 1, {"v2": record("Account", name="string", email="string", never=enum())}),
        ("forward-only", 1, {"v2": record("Other", name="string", email="string")}),
        ("enum-default", 1, {"v2": record("Door", state=enum("UNKNOWN", "OPEN", "CLOSED", "JAMMED", name="State"))}),
        ("enum-default", 1, {"v2": record("Door", state=enum("UNKNOWN", name="State", default="UNKNOWN"))}),
        ("price-scale", 0, {"v2": record("Quote", price=decimal(9, 2), exact_price=(["null", decimal(20, 4)], None))}),
        ("price-scale", 1, {"v2": record("Quote", price=decimal(9, 2), exact_price=(decimal(20, 4), "\0"))}),
        ("price-scale", 1, {"v2": record("Quote", price=decimal(3, 2), exact_price=(["null", decimal(18, 4)], None))}),
        ("both-ways", 1, {"v2": record("Member", id="int", email="string", points=("double", 0))}),
        ("alias", 1, {"v2": aliased(record("Item", sku="string", quantity="float"), quantity=["qty"])}),
        (
            "remove-field",
            1,
            {
                "v2": record("Contact", name="string", fax=("string", "")),
                "v3": aliased(record("Contact", name="string", fax2=("string", "")), fax2=["fax"]),
            },
        ),
        ("price-scale", 1, {"v2": record("Quote", price=decimal(9, 2), exact_price=(["null", "double"], None))}),
        ("remove-field", 1, {"v2": record("Contact", name="string"), "v3": record("Contact", name="string")}),
        (
            "rename-in-steps",
            0,
            {
                "v2": aliased(record("OrderPlaced", order_id="string", total_cents="int"), total_cents=["amount"]),
                "v3": aliased(record("OrderPlaced", order_id="string", amount="int"), amount=["total_cents"]),
            },
        ),
        (
            "rename-in-steps",
            1,
            {
                "v2": record("OrderPlaced", order_id="string", total_cents=("int", 0)),
                "v3": record("OrderPlaced", order_id="string", amount=("int", 0)),
            },
        ),
        ("transitive", 1, {"v1": record("Parcel", id="string", grams="int")}),
    ],
)
def test_an_answer_counts_by_what_it_does(id, status, files):
    exercise(id, "--dir", "work", status=1)
    for name, schema in files.items():
        save(f"work/{name}.avsc", schema)
    exercise(id, "--dir", "work", status=status)


def test_a_students_work_is_never_overwritten(monkeypatch):
    exercise("alias", status=1)
    for text in ["first try", "second try"]:
        Path("alias/v2.avsc").write_text(text)
        shown = exercise("alias", "--hint", status=1).stdout
        assert "not valid JSON" in shown and "Hint: " in shown
        exercise("alias", "--solution")
    assert [path.read_text() for path in sorted(Path("alias").glob("*mine*"))] == ["first try", "second try"]
    assert "another exercise" in exercise("both-ways", "--dir", "alias", status=2).stderr
    save("taken/v2.avsc", "int")
    assert "other content" in exercise("alias", "--dir", "taken", status=2).stderr
    monkeypatch.chdir("alias")
    exercise("alias")


def test_a_teacher_writes_one_as_the_docs_say():
    section = (ROOT / "docs/teaching.md").read_text().split("## Writing an exercise")[1]
    text = re.search(r"```toml\n(.*?)```", section, re.DOTALL)[1]
    Path("mine").mkdir()
    Path("mine/1-own.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    exercise("mine/1-own.toml", status=1)
    exercise("mine/1-own.toml", "--solution")
    with Up("--exercises=mine") as up:
        own = up.api("start")["exercises"][-1]
        edits = {file["name"]: file["solution"] for file in own["files"] if file["solution"]}
        assert [up.api("exercise", {"id": "own", "edits": one})["solved"] for one in ({}, edits)] == [False, True]


@pytest.mark.parametrize(
    "file, test, complaint",
    [
        ("solution = '\"int\"'", "", "passes with no edit"),
        ("solution = '\"long\"'", "send = '\"text\"'", "solution does not pass"),
        ("solution = '\"long\"'\nwrong = '\"double\"'", "send = '3000000000'", "wrong answer passes"),
        ("solution = '\"long\"'", "gives = '1'", "test 1"),
        ("", "", "give a solution"),
    ],
)
def test_an_exercise_that_proves_nothing_is_refused(file, test, complaint):
    head = 'title = "T"\ntask = "T"\nhint = "H"\n[[file]]\nname = "a.avsc"\ntext = \'"int"\''
    Path("mine.toml").write_text(f'{head}\n{file}\n[[test]]\nsay = "S"\nwriter = "a.avsc"\nreader = "a.avsc"\n{test}')
    assert complaint in exercise("mine.toml", status=2).stderr
