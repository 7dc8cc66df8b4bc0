"""`check --against` and `--staged`: each kind of change to a repository, its settings, and its reports."""

import contextlib
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import CLEAN_ENV, ROOT, check, commit, enum, found, gate, git, record, report, run, save, write

MISSING = "READER_FIELD_MISSING_DEFAULT_VALUE"
ADDRESS = {"street": "string"}


@pytest.fixture(autouse=True)
def shop(in_an_empty_folder):
    save("common/address.avsc", record("shop.Address", **ADDRESS))
    save("billing/invoice-value.avsc", record("shop.Invoice", to="Address"))
    save("billing/refund-value.avsc", record("shop.Refund", to=(["null", "Address"], None)))
    save("billing/invoice-key.avsc", record("shop.InvoiceId", id="long"))
    save("orders/v1.avsc", record("Order", id="int"))
    save("orders/v2.avsc", record("Order", id="int", total=("int", 0)))
    commit()
    git("checkout", "-qb", "change")


def changes(*args, **options):
    subjects = gate(*args, **options).items()
    return {file: (one["status"], *found(one)) for file, one in subjects if one["status"] != "unchanged" or found(one)}


def test_no_change_and_safe_changes_are_one_line():
    assert check("--against=main").stdout == "✓ 6 schemas against main: no change.\n"
    save("common/address.avsc", record("shop.Address", **ADDRESS, zip=("string", "")))
    save("new.avsc", record("New", a="int"))
    git("mv", "billing/invoice-key.avsc", "common")
    line = "✓ 7 schemas against main: 3 changed, 1 added, 1 moved. Upgrade either side first.\n"
    assert check("--against=main").stdout == line
    save("orders/v10.avsc", record("Order", id="long"))
    assert check("--against=main").stdout.endswith("2 added, 1 moved. Upgrade consumers first for orders.\n")


def test_one_edit_to_a_shared_type_is_one_finding_that_lists_its_subjects():
    save("common/address.avsc", record("shop.Address", **ADDRESS, zip="int"))
    assert changes(status=1) == {
        "common/address.avsc": ("changed", (MISSING, "zip")),
        "billing/invoice-value.avsc": ("changed", (MISSING, "to.zip")),
        "billing/refund-value.avsc": ("changed", (MISSING, "to.zip")),
    }
    for format in ["text", "markdown", "github"]:
        shown = check("--against=main", "--format", format, status=1).stdout
        assert shown.count(MISSING) == 1 and "3 subjects: address, invoice-value, refund-value" in shown
    suite = ElementTree.fromstring(check("--against=main", "--format=junit", status=1).stdout)
    assert (suite.get("tests"), suite.get("failures")) == ("6", "3")
    [command] = (line for line in check("--against=main", "billing", status=1).stdout.splitlines() if "try it" in line)
    assert "needs zip" in run(*command.split("try it: ")[1].split(), status=1).stderr


def test_each_side_takes_the_nearest_definition():
    save("billing/address.avsc", record("shop.Address", street="int"))
    save("far/away.avsc", record("shop.Away", to="Address"))
    assert "already defined differently" in gate(status=2)["far/away.avsc"]["error"]
    git("mv", "billing/refund-value.avsc", "common")
    shutil.rmtree("far")
    assert changes(status=1) == {
        "billing/address.avsc": ("added",),
        "billing/invoice-value.avsc": ("changed", ("TYPE_MISMATCH", "to.street")),
        "common/refund-value.avsc": ("moved",),
    }


def test_a_move_is_followed_by_the_types_name_and_a_deletion_is_a_warning():
    git("rm", "billing/refund-value.avsc", "billing/invoice-value.avsc")
    save("sales/bill.avsc", record("shop.Invoice", to="Address", due="int"))
    assert changes(status=1) == {
        "sales/bill.avsc": ("moved", (MISSING, "due")),
        "billing/refund-value.avsc": ("deleted", ("SCHEMA_DELETED", "")),
    }
    assert list(changes("billing", status=1)) == ["billing/refund-value.avsc", "sales/bill.avsc"]
    save("sales/bill.avsc", record("shop.Bill", to="Address") | {"aliases": ["Invoice"]})
    assert gate()["sales/bill.avsc"]["moved_from"] == "billing/invoice-value.avsc"
    check("--against=main", "--fail-on=warning", status=1)


def test_files_with_one_type_name_are_not_mixed_up_when_all_move():
    for table in ["a", "b", "c"]:
        save(f"old/{table}/value.avsc", record("Value", **{table: "int"}))
    commit()
    git("mv", "old", "new")
    assert changes(against="HEAD") == {f"new/{table}/value.avsc": ("moved",) for table in "abc"}


def test_a_folder_of_versions_is_one_history():
    save("orders/v3.avsc", record("Order", id="int", total="int"))
    assert gate()["orders/v3.avsc"]["subject"] == "orders"
    assert changes("--mode=backward-transitive", status=1) == {"orders/v3.avsc": ("added", (MISSING, "total"))}
    git("rm", "orders/v1.avsc")
    assert changes() == {"orders/v3.avsc": ("added",), "orders/v1.avsc": ("deleted", ("SCHEMA_DELETED", ""))}
    check("--against=main", "--mode=backward-transitive", status=1)


def test_an_edited_version_must_suit_its_old_self_and_the_next():
    save("orders/v1.avsc", record("Order", id="long"))
    assert changes(status=1) == {
        "orders/v1.avsc": ("changed",),
        "orders/v2.avsc": ("unchanged", ("TYPE_MISMATCH", "id")),
    }
    save("fresh/v1.avsc", record(a="int"))
    save("fresh/v2.avsc", record(a="string"))
    save("fresh/v3.avsc", record(a="string"))
    assert changes("fresh", status=1)["fresh/v2.avsc"] == ("added", ("TYPE_MISMATCH", "a"))


def test_a_shared_type_reopens_no_old_break_between_versions():
    save("trips/v1.avsc", record("Trip", to="shop.Address", n="long"))
    save("trips/v2.avsc", record("Trip", to="shop.Address", n="int"))
    commit()
    save("common/address.avsc", record("shop.Address", **ADDRESS, zip=("int", 0)))
    assert changes("trips", against="HEAD") == {"trips/v1.avsc": ("changed",), "trips/v2.avsc": ("changed",)}


def test_a_transitive_mode_remembers_what_was_deleted():
    git("rm", "orders/v1.avsc", "billing/invoice-value.avsc")
    commit()
    save("orders/v3.avsc", record("Order", id="int", total="int"))
    save("billing/invoice-value.avsc", record("shop.Invoice", to="int"))
    save("unrelated.avsc", record("shop.Invoice", other="int"))
    check("--against=HEAD")
    assert changes("--mode=backward-transitive", against="HEAD", status=1) == {
        "orders/v3.avsc": ("added", (MISSING, "total")),
        "billing/invoice-value.avsc": ("added", ("TYPE_MISMATCH", "to")),
        "unrelated.avsc": ("added",),
    }


def test_the_baseline_has_a_submodule_as_it_was(tmp_path_factory):
    with contextlib.chdir(shared := tmp_path_factory.mktemp("shared")):
        save("types/money.avsc", record("Money", cents="int"))
        commit()
    git("-c", "protocol.file.allow=always", "submodule", "add", shared, "shared")
    save("price.avsc", record(price="Money"))
    commit()
    with contextlib.chdir("shared"):
        save("types/money.avsc", record("Money", cents="string"))
        commit()
    git("add", "shared")
    for flags in [["--include=shared"], ["--include=shared/types", "--staged"]]:
        assert changes(*flags, against="HEAD", status=1) == {
            "price.avsc": ("changed", ("TYPE_MISMATCH", "price.cents"))
        }


def test_the_baseline_is_the_merge_base():
    git("checkout", "-q", "main")
    save("billing/invoice-value.avsc", record("shop.Invoice", to="Address", later="int"))
    commit()
    git("checkout", "-q", "change")
    assert changes("--mode=full") == {}


def test_a_transitive_mode_covers_earlier_commits_through_moves_and_shared_types():
    save("common/address.avsc", record("shop.Address", **ADDRESS, zip=("int", 0)))
    commit()
    git("mv", "billing/invoice-value.avsc", "invoice.avsc")
    commit()
    # What a merged branch held on its way was never released.
    git("checkout", "-qb", "draft")
    for kind in ["boolean", "int"]:
        save("common/address.avsc", record("shop.Address", **ADDRESS, zip=(kind, {"boolean": False, "int": 1}[kind])))
        commit()
    git("checkout", "-q", "change")
    git("merge", "--no-ff", "--no-edit", "draft")
    save("common/address.avsc", record("shop.Address", **ADDRESS, zip="int"))
    check("--against=HEAD")
    invoice = gate("--mode=backward-transitive", against="HEAD", status=1)["invoice.avsc"]
    assert found(invoice) == [(MISSING, "to.zip")] and len(invoice["against"]) == 3
    assert invoice["findings"][0]["writer"].endswith(":billing/invoice-value.avsc")


@pytest.mark.parametrize(
    "change, status",
    [
        (lambda key: key | {"doc": "The id."}, 1),
        (lambda key: key | {"aliases": ["Id"]}, 1),
        (lambda key: record("shop.InvoiceId", id="long", region=("int", 0)), 1),
        (lambda key: {"namespace": "shop", **record("InvoiceId", id={"type": "long"})}, 0),
    ],
    ids=["a doc", "an alias", "a field", "another spelling"],
)
def test_a_key_may_not_change(change, status):
    file = save("billing/invoice-key.avsc", change(record("shop.InvoiceId", id="long")))
    for result in [gate("--mode=none", status=status)[file], report(f"git:main:{file}", file, status=status)]:
        assert found(result) == [("KEY_REPARTITIONS", "")] * status and result["compatible"]
        assert (result["upgrade_first"] == "neither") == bool(status)


def test_a_key_stays_one_under_another_name():
    git("rm", "billing/invoice-key.avsc")
    save("billing/id.avsc", record("shop.InvoiceId", id="long") | {"doc": "Id."})
    assert changes(status=1) == {"billing/id.avsc": ("moved", ("KEY_REPARTITIONS", ""))}


def test_a_key_changes_with_its_shared_type():
    write("schema-lab.toml", '[[subject]]\nfiles = "billing/refund*"\nname = "refunds-key"')
    save("common/address.avsc", record("shop.Address", **ADDRESS) | {"doc": "Where."})
    [finding] = gate(status=1)["billing/refund-value.avsc"]["findings"]
    assert (finding["rule"], finding["file"]) == ("KEY_REPARTITIONS", "common/address.avsc")


def test_a_file_that_does_not_load_hides_no_other_finding():
    write("billing/invoice-value.avsc", '{"type": "record", "to": "Address"')
    save("bad-name.avsc", record("größe"))
    save("common/address.avsc", record("shop.Address", street="int"))
    subjects = gate(status=2)
    assert [file for file, one in sorted(subjects.items()) if "error" in one] == [
        "bad-name.avsc",
        "billing/invoice-value.avsc",
    ]
    assert found(subjects["billing/refund-value.avsc"]) == [("TYPE_MISMATCH", "to.street")]
    done = check("--against=main", status=2)
    assert "TYPE_MISMATCH" in done.stdout and "2 cannot be judged" in done.stdout and "1 more error" in done.stderr


def test_a_baseline_that_does_not_load_never_lets_a_break_pass():
    write("common/address.avsc", '{"name": "shop.Address"')
    write("draft.avsc", "{")
    save("from-a-jar.avsc", record(a="Elsewhere"))
    commit()
    assert "neither now nor before: draft.avsc" in check("--against=HEAD").stdout
    git("mv", "draft.avsc", "orders")
    assert gate(against="HEAD")["orders/draft.avsc"]["status"] == "moved"
    git("mv", "orders/draft.avsc", ".")
    save("draft.avsc", record("Draft"))
    save("common/address.avsc", record("shop.Address", street="int"))
    assert found(gate(against="HEAD", status=1)["billing/invoice-value.avsc"]) == [("TYPE_MISMATCH", "to.street")]
    save("from-a-jar.avsc", record(a="int"))
    assert "nothing to be compared with" in gate(against="HEAD", status=2)["from-a-jar.avsc"]["error"]


def test_ignored_files_are_left_out_and_lend_types_only_if_included():
    write(".gitignore", "build")
    write("build/junk.avsc", "{")
    save("build/money.avsc", record("Money", cents="long"))
    save("price.avsc", record(price="Money"))
    assert "--include" in check("--against=main", status=2).stdout
    assert changes("--include=build") == {"price.avsc": ("added",)}


def test_links_odd_names_and_a_sparse_checkout():
    Path("link-value.avsc").symlink_to("orders/v2.avsc")
    odd = save("a b/é,\n::x.AVSC", record(a="int"))
    commit()
    git("sparse-checkout", "set", "orders", "a b")
    assert changes(against="HEAD") == {}
    save("orders/v2.avsc", record("Order", id="int", total="long", more="int"))
    save(odd, record(a="string"))
    assert changes(against="HEAD", status=1).keys() == {"link-value.avsc", "orders/v2.avsc", odd}
    assert "file=a b/é%2C%0A%3A%3Ax.AVSC," in check("--against=HEAD", "--format=github", status=1).stdout


def test_paths_count_from_the_root_and_the_worst_comes_first():
    git("rm", "billing/refund-value.avsc")
    save("billing/invoice-key.avsc", record("shop.InvoiceId", id="long") | {"doc": "Id."})
    save("orders/v3.avsc", record("Order", id="string"))
    with contextlib.chdir("orders"):
        lines = check("--against=main", "--format=github", status=1).stdout.splitlines()
        assert list(changes(".", status=1)) == ["orders/v3.avsc"]
        assert check("v2.avsc", "v3.avsc", "--format=github", status=1).stdout.startswith(
            "::error file=orders/v3.avsc,"
        )
    assert [line.split(",")[0] for line in lines[:-1]] == [
        "::error file=orders/v3.avsc",
        "::error file=billing/invoice-key.avsc",
        "::warning file=billing/refund-value.avsc",
    ]


def test_a_comment_fits_github_and_git_starts_a_few_times(tmp_path_factory):
    for kind in ["int", "string"]:
        for number in range(400):
            save(f"many/{number}.avsc", record(f"R{number}", **{"a" * 50: kind}))
        if kind == "int":
            commit()
    tools = tmp_path_factory.mktemp("tools")
    write(tools / "git", f'#!/bin/sh\necho >> {tools}/runs\nexec {shutil.which("git")} "$@"').chmod(0o755)
    flags = ["--against=HEAD", "--mode=full-transitive", "--format=markdown"]
    comment = check(*flags, status=1, env={"PATH": str(tools)}).stdout
    assert len(comment) < 65_536 and "400 fail" in comment and "more, which `--format text` shows" in comment
    assert len((tools / "runs").read_text()) <= 10


SETTINGS = """
mode = "full"
clients = ["java", "python-avro"]
exclude = ["fixtures"]

[[subject]]
files = "billing/*-key.avsc"

[[subject]]
files = "billing/*.avsc"
name = "billing.{stem}"
mode = "none"

[[subject]]
files = "common"
name = "{record}"

[[accept]]
subject = "orders"
rule = "TYPE_MISMATCH"
path = "id"
reason = "nobody reads these yet"
"""


def test_settings_give_subjects_modes_and_clients():
    write("schema-lab.toml", SETTINGS)
    write("fixtures/deep/bad.avsc", "{")
    renamed = record("shop.Address", road=("string", ""))
    renamed["fields"][0]["aliases"] = ["street"]
    save("common/address.avsc", renamed)
    with contextlib.chdir("billing"):
        subjects = gate(status=1)
    assert {(one["subject"], one["mode"]) for one in subjects.values()} == {
        ("invoice-key", "FULL"),
        ("billing.invoice-value", "NONE"),
        ("billing.refund-value", "NONE"),
        ("shop.Address", "FULL"),
        ("orders", "FULL"),
    }
    assert ("DEFAULT_HIDES_ALIAS", "road") in found(subjects["common/address.avsc"])
    check("--against=main", "--mode=backward", "--client=java")


def test_settings_that_have_no_effect_are_named():
    write("schema-lab.toml", '[[subject]]\nfiles = "biling/*"')
    write("orders/schema-lab.toml", 'mode = "full"')
    shown = check("--against=main").stdout
    assert "schema-lab.toml:1: biling/* matches no schema" in shown and "orders/schema-lab.toml counts only" in shown


def test_an_acceptance_covers_its_own_finding_alone_and_is_reported_when_stale():
    write("schema-lab.toml", SETTINGS)
    save("orders/v3.avsc", record("Order", id="string", total=("int", 0)))
    order = gate("--client=java")["orders/v3.avsc"]
    assert (order["passed"], order["compatible"], order["findings"]) == (True, False, [])
    assert "nobody reads these yet" in check("--against=main", "--format=markdown").stdout
    save("orders/v3.avsc", record("Order", id="string", total=("boolean", False)))
    assert set(found(gate(status=1)["orders/v3.avsc"])) == {("TYPE_MISMATCH", "total")}
    shutil.rmtree("orders")
    commit()
    assert "schema-lab.toml:18: TYPE_MISMATCH is accepted for orders" in check("--against=HEAD").stdout


@pytest.mark.parametrize(
    "old, new, said",
    [
        ("clients", "cleints", "did you mean clients?"),
        ('files = "common"', 'file = "common"', "did you mean files?"),
        ("[[accept]]", "[[acept]]", "did you mean accept?"),
        ('"full"', '"fulll"', "the modes are"),
        ('"java"', '"go"', "there is no client go"),
        ("{record}", "{name}", "only {stem} and {record}"),
        ("TYPE_MISMATCH", "TYPE_MISMACH", "did you mean TYPE_MISMATCH?"),
        ('reason = "nobody reads these yet"', "", "missing field `reason`"),
        ("nobody reads these yet", " ", "the reason is empty"),
        ("billing/*.avsc", "billing/[", "unclosed character class"),
    ],
)
def test_a_wrong_setting_is_named_with_its_place(old, new, said):
    write("schema-lab.toml", SETTINGS.replace(old, new))
    error = check("--against=main", status=2).stderr
    assert said in error and "--> schema-lab.toml:" in error


def test_git_troubles_have_a_cause_and_a_next_step(tmp_path_factory):
    assert "`git branch --all`" in check("--against=mian", status=2).stderr
    assert "Check the path" in check("--against=main", "biling", status=2).stderr
    save("new.avsc", record(a=enum("A")))
    commit()
    source, clone = f"file://{Path.cwd()}", tmp_path_factory.mktemp("clone")
    git("clone", "--depth=1", source, clone)
    with contextlib.chdir(clone):
        assert "fetch-depth: 0" in check("--against=origin/main", status=2).stderr
        git("fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
        assert "it has origin/main" in check("--against=main", status=2).stderr
        assert "shallow clone" in check("--against=origin/main", status=2).stderr
        save("new.avsc", record(a=enum("A", "B")))
        assert "shallow clone" in check("--against=HEAD", "--mode=backward-transitive", status=2).stderr
        git("fetch", "--unshallow")
        check("--against=origin/main")
    with contextlib.chdir(tmp_path_factory.mktemp("no-git")):
        assert "git finds none here" in check("--against=main", status=2).stderr
        write(".git", "gitdir: gone")
        assert "git says" in run("schema-lab", "publish", status=2).stderr


def test_staged_judges_the_index_and_its_settings():
    write("schema-lab.toml", "")
    safe, broken = (record("shop.Address", **ADDRESS, zip=zip) for zip in [("int", 0), "int"])
    for staged, on_disk, status in [(safe, broken, 0), (broken, safe, 1)]:
        save("common/address.avsc", staged)
        git("add", ".")
        save("common/address.avsc", on_disk)
        check("--staged", status=status)
    write("schema-lab.toml", 'mode = "none"')
    check("--staged", status=1)
    git("checkout", "--orphan", "first")
    assert "6 added" in check("--staged").stdout


def test_the_pre_commit_hook_stops_a_break(tmp_path_factory, monkeypatch):
    hooks = tmp_path_factory.mktemp("hooks")
    with contextlib.chdir(hooks):
        shutil.copy(ROOT / ".pre-commit-hooks.yaml", ".")
        commit()
        revision = git("rev-parse", "HEAD").strip()
    write(".pre-commit-config.yaml", f"repos: [{{repo: {hooks}, rev: '{revision}', hooks: [{{id: schema-lab}}]}}]")
    commit()
    monkeypatch.setitem(CLEAN_ENV, "PRE_COMMIT_HOME", str(hooks / "home"))
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], check=True, env=CLEAN_ENV)
    save("orders/v2.avsc", record("Order", id="string"))
    assert "TYPE_MISMATCH" in git("commit", "-am", "break", status=1)
    save("orders/v2.avsc", record("Order", id="long"))
    assert "Passed" in git("commit", "-am", "safe")
