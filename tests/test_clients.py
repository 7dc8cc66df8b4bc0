"""Other Avro libraries: as `check` predicts them, and as `matrix` runs them."""

import json
import re
import shutil
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from client_changes import CHANGES, CLIENTS, MILLIS, is_good_enough, observed, predicted, saved, score
from client_table import CELLS, PAGE, TABLE
from harness import ROOT, check, enum, record, report, run, save

ALIAS = "rename a field with an alias and a default"
# For each row of the table of differences, a change that meets no other row of the same clients.
ROWS = {
    "FIELD_ALIAS_IGNORED": "rename a field with an alias",
    "DEFAULT_HIDES_ALIAS": ALIAS,
    "TYPE_ALIAS_IGNORED": "rename the record with an alias",
    "NAMESPACE_COMPARED": "move the namespace without an alias",
    "MOVED_ALIAS_IGNORED": "move the namespace, and rename a field with an alias",
    "MOVED_ALIAS_FOLLOWED": "move the namespace, and rename a field with an alias and a default",
    "ALIAS_READ_ONCE": "read one field twice, through an alias",
    "ALIAS_LEFT_EMPTY": "read one field twice, through an alias",
    "ENUM_DEFAULT_IGNORED": "unknown enum symbol, enum default",
    "TEXT_NOT_PROMOTED": "promote nullable string to nullable bytes",
    "ITEMS_NOT_RESOLVED": "promote an array's items",
    "BARE_BYTES": "no change: the whole schema is bytes",
    "RECURSION_ENDLESS": "add a field to a recursive record",
    "UNION_NOT_LEFT": "replace int or long by long",
    "MADE_NULLABLE": "make a field nullable",
    "BRANCHES_MERGED": "drop the int from null, int or long",
    "BRANCH_PROMOTED": "add a long before a union's int",
    "BRANCH_UNWRAPPED": "add a record to a nullable string",
    "BRANCH_LOOKS_ALIKE": "add a look-alike record before another",
    "LATER_BRANCH_REFUSED": "add a union whose default is not of its first branch",
    "LATER_BRANCH_UNUSABLE": "add a union whose default is not of its first branch",
    "LATER_BRANCH_AS_NULL": "add a union whose default is not of its first branch",
    "LATER_BRANCH_AS_FIRST": "add a string or null, with the default null",
    "UNION_DEFAULT_UNUSABLE": "add an enum or null, with a symbol as the default",
    "INNER_NULL_UNUSABLE": "add a record whose default holds a null",
    "DEFAULT_AS_UTF8": "add bytes with a default",
    "DEFAULT_LACKS_POINT": "add a double with the default 0",
    "DEFAULT_IN_QUOTES": 'add a double with the default "NaN"',
    "LOGICAL_DEFAULT_REFUSED": 'add a uuid with the default ""',
    "DEFAULT_NOT_UUID": 'add a uuid with the default ""',
    "LARGE_DEFAULT_REFUSED": "add a long with the default 2^53 + 1",
    "LARGE_DEFAULT_ROUNDED": "add a long with the default 2^53 + 1",
    "DEFAULT_NOT_PADDED": "add a fixed with too short a default",
    "DEFAULT_SIZE_REFUSED": "add a fixed with too short a default",
    "DEFAULT_NOT_CONVERTED": "add a timestamp with a default",
    "WRITERS_LOGICAL_TYPE": "remove a logical type: timestamp to long",
    "LOGICAL_TYPE_KEPT": "remove a logical type: timestamp to long",
    "CONTENT_CHECKED": "add a logical type: string to uuid",
    "SHORT_DECIMAL": "no change: a decimal in bytes",
    "LONG_TOO_LARGE": "no change: a timestamp in nanoseconds",
}


def matrix(*args, **options):
    return run("schema-lab", "matrix", *args, **options)


def test_every_row_has_a_change():
    assert [*ROWS] == re.findall(r"^\| client \| `(\w+)`", (ROOT / "docs/rules.md").read_text(), re.MULTILINE)


@pytest.mark.parametrize("rule", ROWS)
def test_the_real_libraries_still_do_as_the_row_says(rule):
    prediction = predicted(ROWS[rule])
    [finding] = [one for one in prediction["findings"] if one["rule"] == rule]
    clients = finding["clients"]
    assert [one for one in prediction["findings"] if set(one.get("clients", [])) & set(clients)] == [finding]
    assert prediction["compatible"] and not prediction["passed"] and finding["witness"] and finding["fix"]
    cell = observed(ROWS[rule], clients)
    assert cell["observed"] == "reads"
    assert cell["clients"] == {client: prediction["clients"][client] for client in clients}
    assert "reads" not in cell["clients"].values()


def test_only_the_python_libraries_escape_a_change_of_unit():
    change = "change the time unit: millis to micros"
    expected = dict(zip(CLIENTS, ["misreads", "reads", "reads", "misreads", "misreads", "fails"], strict=True))
    assert predicted(change)["clients"] == observed(change)["clients"] == expected


def test_the_predictions_match_the_recorded_answers_and_the_table_in_the_docs():
    reports = {name: found for name in CHANGES if (found := predicted(name))["compatible"]}
    assert is_good_enough(*score({name: found["clients"] for name, found in reports.items()}))
    rows = [line.strip("| ").split(" | ") for line in TABLE.search(PAGE.read_text())[0].strip().splitlines()[2:]]
    expected = {name: [CELLS[found["clients"][client]] for client in CLIENTS] for name, found in reports.items()}
    # This change reads. It is the new version's own messages that apache-avro fails on, and check counts those too.
    expected["add a decimal with a default"][-1] = CELLS["reads"]
    assert {name: cells for name, *cells in rows} == expected, "run scripts/client-table"


def test_check_names_the_versions_that_are_pinned():
    def pinned(file, pattern):
        return re.search(pattern + r"([\d.]+)", (ROOT / "lab/clients" / file).read_text(), re.MULTILINE)[1]

    versions = [
        pinned("java/pom.xml", "avro</artifactId><version>"),
        pinned("python/requirements.txt", "^fastavro=="),
        pinned("python/requirements.txt", "^avro=="),
        pinned("avsc/package.json", '"avsc": "'),
        pinned("hamba/go.mod", "hamba/avro/v2 v"),
        tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["dependencies"]["apache-avro"],
    ]
    shown = check("initial", "full", "--client=all").stdout
    assert all(f"{client} {version}" in shown for client, version in zip(CLIENTS, versions, strict=True))


def test_check_adds_nothing_unasked_and_needs_no_toolchain():
    assert "clients" not in report(*saved(ALIAS)) and report(*saved(ALIAS), "--client=java")["findings"] == []
    shown = check(*saved(ALIAS), "--client=apache-avro", env={"PATH": ""}, status=1).stdout
    assert "apache-avro will silently misread this, assuming a pinned reader" in shown
    assert "schema-lab matrix v1.avsc v2.avsc --mode backward --client apache-avro" in shown
    check(*saved(ALIAS), "--client=apache-avro", "--fail-on=corruption")


def test_check_covers_the_modes_pairs_and_advises_by_them():
    files = saved("make a field nullable")
    back = report(*files, "--client=hamba,java", status=1)
    assert (back["clients"], back["upgrade_first"]) == ({"java": "reads", "hamba": "fails"}, "neither")
    assert report(*files, "--client=hamba", "--mode=none")["clients"] == {"hamba": "reads"}
    units = saved("change the time unit: millis to micros")
    assert report(*units, "--client=java", "--mode=none", status=1)["clients"] == {"java": "misreads"}
    files = saved("make a field nullable")
    assert report(*files, "--client=java", "--mode=full", status=1)["clients"] == {"java": "fails"}


@pytest.mark.parametrize(
    "old, new, usual",
    [
        pytest.param(record(qty="int"), record(quantity="int"), "aliases", id="field renamed"),
        pytest.param(record(qty="int"), record(quantity=("int", 1)), "aliases", id="likely rename"),
        pytest.param(record("A", a="int"), record("B", a="int"), "aliases", id="record renamed"),
        pytest.param(record("x.A", a="int"), record("y.A", a="int"), "aliases", id="namespace moved"),
        pytest.param(record(a=enum("A")), record(a=enum("A", "B")), '"default" symbol', id="symbol added"),
        pytest.param(record(a="int"), record(a="int", at=MILLIS), '"default": 0', id="timestamp added"),
    ],
)
def test_no_fix_is_offered_that_a_named_client_fails_on(old, new, usual):
    files = save("v1.avsc", old), save("v2.avsc", new)

    def fixes(*flags):
        return " ".join(one["fix"] for one in report(*files, "--mode=full", *flags, status=None)["findings"])

    assert usual in fixes() and usual in fixes("--client=java") and usual not in fixes("--client=python-avro")


def test_a_rename_gets_no_default_in_place_of_its_alias_and_hamba_no_nullable_field():
    files = save("v1.avsc", record(qty="int")), save("v2.avsc", record(quantity="int"))
    [finding] = report(*files, "--client=apache-avro", status=1)["findings"]
    assert "edit" not in finding and "qty renamed" in finding["fix"]
    [finding] = report(*saved("make a field nullable"), "--client=hamba", "--mode=forward", status=1)["findings"]
    assert finding["fix"].startswith("Keep the type.")


def test_the_edit_for_a_client_works_with_the_real_one():
    files = save("v1.avsc", record(a="int")), save("v2.avsc", record(a="int", at=MILLIS))
    [edit] = [one["edit"] for one in report(*files, "--client=all", status=1)["findings"]]
    Path("v2.avsc").write_text(Path("v2.avsc").read_text().replace(edit["remove"], edit["insert"]))
    check(*files, "--client=all")
    matrix(*files, "--client=python-avro")


def test_all_six_read_the_sixteen_cells(lab):
    found = json.loads(lab.run("matrix", "--client=all", "--format=json").stdout)
    assert [cell["clients"] for cell in found["cells"]] == [dict.fromkeys(CLIENTS, "reads")] * 16


def test_a_disagreement_is_marked_in_every_format_and_fails_only_where_required():
    def shown(format):
        return matrix(*saved(ALIAS), "--client=apache-avro", "--mode=backward", "--format", format, status=1).stdout

    for format in ["table", "markdown"]:
        assert shown(format).count("! apache-avro misreads") == 1
        assert re.search(r"v1.avsc read by v2.avsc: apache-avro misreads: quantity is 1, where \d+ was", shown(format))
    cases = ElementTree.fromstring(shown("junit")).findall(".//testcase")
    assert [case.find("failure") is not None for case in cases] == [False, True, False, False]
    assert (
        "apache-avro does not read 1 pair (not required)"
        in matrix(*saved(ALIAS), "--client=apache-avro", "--mode=none").stdout
    )
    assert [
        cell["clients"] for cell in json.loads(matrix(*saved(ALIAS), "--mode=none", "--format=json").stdout)["cells"]
    ] == [{}] * 4


@pytest.mark.parametrize(
    "kind, default", [("int", 1), ("boolean", True), ("boolean", False), ("string", "text"), (["null", "int"], None)]
)
def test_a_lost_value_is_seen_whatever_the_default(kind, default):
    renamed = record(new=(kind, default))
    renamed["fields"][0]["aliases"] = ["old"]
    files = save("v1.avsc", record(old=kind)), save("v2.avsc", renamed)
    [finding] = report(*files, "--client=apache-avro", status=1)["findings"]
    assert finding["witness"]["value"]["old"] != default
    assert "apache-avro misreads" in matrix(*files, "--client=apache-avro", "--mode=backward", status=1).stdout


def test_a_crash_spoils_only_its_own_cell():
    files = saved("add a field to a recursive record")
    cells = json.loads(matrix(*files, "--client=hamba", "--format=json", status=1).stdout)["cells"]
    assert [cell["clients"]["hamba"] for cell in cells] == ["reads", "fails", "fails", "reads"]
    assert "stack exceeds" in cells[1]["client_errors"]["hamba"]


def test_the_clients_messages_do_not_fill_the_sandbox():
    large = {"type": "fixed", "name": "Large", "size": 150_000}
    files = [save(f"v{n}.avsc", record(a=large, **{f"f{n}": ("int", 0)})) for n in range(5)]
    assert "All 25 pairs read" in matrix(*files, "--client=apache-avro").stdout


@pytest.mark.parametrize(
    "client, toolchain", [("java", "Java"), ("fastavro", "Python"), ("avsc", "Node"), ("hamba", "Go")]
)
def test_a_missing_toolchain_is_named(client, toolchain, tmp_path):
    done = matrix("--client", client, env={"PATH": "/nowhere", "XDG_CACHE_HOME": str(tmp_path)}, status=2)
    assert toolchain in done.stderr and done.stdout == ""


def test_on_a_secured_cluster_a_client_obeys_or_is_left_out(kafka, cluster, certificates):
    shutil.copy(certificates / "cert.pem", ".")
    settings = ["security.protocol=SASL_SSL", "ssl.ca.location=cert.pem", "sasl.mechanism=PLAIN"]
    settings += ["sasl.username=lab", "sasl.password=plain-secret"]
    flags = ["--bootstrap-server", cluster.secure, "--patience=30", *(f"-X{one}" for one in settings), "--format=json"]
    done = kafka.run("schema-lab", "matrix", "full", "--client=fastavro,hamba,apache-avro", *flags, status=2)
    assert json.loads(done.stdout)["cells"][0]["clients"] == {"fastavro": "reads", "apache-avro": "reads"}
    assert "hamba could not run: it cannot obey the setting sasl.mechanism" in done.stderr
    assert "plain-secret" not in done.stdout + done.stderr

    # The witness that nobody named does not fail the run.
    done = kafka.run("schema-lab", "matrix", *flags, f"-Xschema.registry.ssl.ca.location={certificates / 'cert.pem'}")
    assert "apache-avro is left out" in done.stdout and "cannot obey the setting schema.registry.ssl" in done.stdout
