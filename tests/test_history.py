"""What is compared with what: folders, git baselines, subjects, modes and named types."""

import json
import shutil
from pathlib import Path

import pytest
from harness import ADA, check, commit, record, report, run, save

V1, V2 = record(id="int"), record(id="int", note=("string", ""))


def compared(*args, **options):
    return {one["schema"]: one["against"] for one in report(*args, **options)["compared"]}


def test_a_folders_links_are_followed_and_only_a_dangling_schema_is_an_error():
    save("s/v1.avsc", V1)
    Path("s/v2.avsc").symlink_to(Path(save("elsewhere.avsc", V2)).resolve())
    Path("s/notes.txt").symlink_to("nowhere")
    assert compared("s") == {"s/v2.avsc": ["s/v1.avsc"]}
    Path("s/v3.avsc").symlink_to("nowhere")
    assert "s/v3.avsc" in run("schema-lab", "check", "s", status=2).stderr


def test_each_changed_file_is_judged_against_its_own_baseline():
    for number, schema in enumerate([V1, V2, V2 | {"doc": "third"}], 1):
        save(f"s/v{number}.avsc", schema)
    commit()
    assert compared("git:HEAD:s", "s") == {"s/v3.avsc": ["s/v2.avsc", "git:HEAD:s/v3.avsc"]}
    retyped = record(id="int", note=("int", 0))
    save("s/v2.avsc", retyped), save("s/v3.avsc", retyped)
    pairs = {(one["writer"], one["reader"]) for one in report("git:HEAD:s", "s", status=1)["findings"]}
    assert pairs == {
        ("git:HEAD:s/v2.avsc", "s/v2.avsc"),
        ("git:HEAD:s/v2.avsc", "s/v3.avsc"),
        ("git:HEAD:s/v3.avsc", "s/v3.avsc"),
    }
    check("git:HEAD:s", "s/v2.avsc", status=1)
    run("schema-lab", "matrix", "git:HEAD:s", "s", "--mode", "backward", status=1)


def test_every_new_file_is_judged_and_a_deleted_one_still_counts():
    save("s/v1.avsc", V1)
    commit()
    save("s/v2.avsc", record(id="string")), save("s/v3.avsc", record(id="string"))
    assert compared("git:HEAD:s", "s", status=1) == {"s/v2.avsc": ["s/v1.avsc"], "s/v3.avsc": ["s/v2.avsc"]}
    save("s/v2.avsc", record(id="long")), Path("s/v3.avsc").unlink()
    run("schema-lab", "matrix", "git:HEAD:s", "s", "--mode", "backward")
    commit()
    Path("s/v2.avsc").unlink()
    assert "s/v1.avsc cannot read what git:HEAD:s/v2.avsc wrote" in check("git:HEAD:s", "s", status=1).stdout


@pytest.mark.parametrize("baseline", ["s", "./s/", "git:HEAD:s"])
def test_a_history_ends_at_the_judged_file(baseline):
    for number, kind in enumerate(["int", "long", "double"], 1):
        save(f"s/v{number}.avsc", record(id=kind))
    commit()
    assert not any("v3" in name for name in compared(baseline, "s/v2.avsc", "--mode=backward-transitive")["s/v2.avsc"])
    check(baseline, save("s/v2.avsc", record(id="string")), status=1)
    assert compared(baseline, save("s/draft.avsc", record(id="double")))["s/draft.avsc"][0].endswith("v3.avsc")


def test_a_subject_is_judged_in_its_own_mode(stack):
    subject = f"{stack.topic}-value"
    for version in ["initial", "forward"]:
        stack.produce(version, input=ADA)
    command = ["schema-lab", "check", f"registry:{subject}"]
    needs_more = save("more.avsc", record("User", name="string", age="int", country="string"))
    sends_less = save("less.avsc", record("User", name="string"))
    for mode, statuses in [("backward", [0, 0]), ("backward-transitive", [1, 0]), ("full", [0, 1])]:
        stack.run("schema-lab", "mode", subject, mode)
        for file, status in zip([needs_more, sends_less], statuses, strict=True):
            assert mode.upper().replace("-", "_") in stack.run(*command, file, status=status).stdout
    stack.run(*command, sends_less, "--mode", "backward")


def test_a_subject_with_no_checks_is_judged_backward(sandbox):
    sandbox.register("s", V1)
    sandbox.run("schema-lab", "mode", "s", "none")
    shown = sandbox.run("schema-lab", "check", "registry:s", save("a.avsc", record(id="string")), status=1).stdout
    assert "has the mode NONE" in shown and "is not BACKWARD compatible" in shown


def test_a_folder_is_judged_against_what_the_subject_holds(sandbox):
    sandbox.register("s", V1), sandbox.register("s", V2)
    save("s/v1.avsc", V1), save("s/v2.avsc", record(id="int", note=("int", 0)))
    assert "what registry:s@2 wrote" in sandbox.run("schema-lab", "check", "registry:s", "s", status=1).stdout
    save("s/v2.avsc", V2), save("s/v3.avsc", record(id="long"))
    sandbox.run("schema-lab", "check", "registry:s", "s")


def parcels(folder, zip_type, types=""):
    save(f"{folder}/{types}address.avsc", record("Address", zip=zip_type))
    return save(f"{folder}/parcel.avsc", record("Parcel", to="Address"))


@pytest.mark.parametrize("includes", [[], ["h/v10"], ["h/v9"], ["h"], ["h/v9", "h/v10"]], ids=str)
@pytest.mark.parametrize("types", ["", "types/"])
def test_each_version_takes_named_types_from_its_own_folder(includes, types):
    old, new = parcels("h/v9", "string", types), parcels("h/v10", "int", types)
    flags = [f"--include={path}" for path in includes]
    # The third is the order in which a shell expands h/*/parcel.avsc.
    for arguments in [[old, new], ["h/v9", "h/v10"], [new, old], *([["h"]] if not types else [])]:
        [finding] = report(*arguments, *flags, status=1)["findings"]
        assert (finding["path"], finding["writer"], finding["reader"]) == ("to.zip", old, new)


def test_an_include_beside_one_version_is_not_the_others():
    old, new = parcels("old", "string", "types/"), parcels("new", "int", "types/")
    for include in ["old/types", "new/types"]:
        command = check(old, new, "--include", include, status=1).stdout.split("try it: ")[1].splitlines()[0]
        run(*command.split(), status=1)


def test_another_versions_inline_copy_is_not_a_shared_type():
    save("s/v1.avsc", record(total=record("Money", cents="long")))
    save("s/v2.avsc", record(total="Money")), save("types/money.avsc", record("Money", cents="int"))
    assert 'unknown type "Money"' in check("s", status=2).stderr
    assert report("s", "--include", "types", status=1)["findings"][0]["file"] == "types/money.avsc"


def test_a_broken_or_contested_definition_is_not_passed_over():
    new = parcels("new", "int")
    save("types/address.avsc", record("Address", zip="string")), save("types/other.avsc", "int")
    Path("types/unused.avsc").write_text("{")
    check(new, "--include", "types")
    Path("new/address.avsc").write_text('{"name": "Address",')
    assert "new/address.avsc" in check(new, "--include", "types", status=2).stderr
    shutil.move(save("new/address.avsc", record("Address", zip="int")), "types/copy.avsc")
    assert "already defined differently" in check(new, "--include", "types", status=2).stderr


def test_a_git_baseline_takes_its_types_from_the_same_revision(monkeypatch):
    save("app/order.avsc", record("Order", total="Money", to="Address"))
    save("app/types/money.avsc", record("Money", cents="long")), save("app/address.avsc", record("Address", zip="long"))
    commit()
    save("app/types/money.avsc", record("Money", cents="int")), save("app/address.avsc", record("Address", zip="int"))
    for baseline in ["git:HEAD:app/order.avsc", "git:HEAD:app"]:
        findings = report(baseline, "app/order.avsc", "--include", "app/types", status=1)["findings"]
        assert [one["file"] for one in findings] == ["app/types/money.avsc", "app/address.avsc"]
    assert "no .avsc file" in check("git:HEAD:other.avsc", "full", status=2).stderr
    assert "not a git revision" in check("git:--help:a", "full", status=2).stderr
    monkeypatch.chdir("app")
    assert len(report("git:HEAD:app/order.avsc", "order.avsc", "--include", "types", status=1)["findings"]) == 2


@pytest.mark.parametrize(
    "files, status",
    [
        ({"order": "Order", "payment": "Payment"}, 2),
        ({"carts": "shop.carts.Value", "orders": "shop.orders.Value"}, 2),
        ({"01_customer": "Customer", "02_order": "Order"}, 2),
        ({"v1/order": "Order", "v1/payment": "Payment"}, 2),
        ({"v1": "Order", "v2": "Purchase"}, 1),
        ({"order-1.9": "Order", "order-1.10": "Purchase"}, 1),
        ({"first": "shop.v1.Order", "second": "shop.v2.Order"}, 0),
    ],
    ids=str,
)
def test_a_folder_of_unrelated_schemas_is_no_history(files, status):
    for file, name in files.items():
        save(f"s/{file}.avsc", record(name, id="int"))
    assert ("is no history" in check("s", status=status).stderr) == (status == 2)


def test_history_may_hold_what_is_refused_today():
    legacy = record(a=("string", None), **{"first-name": "string"}) | {"namespace": "shop-eu"}
    save("s/v1.avsc", legacy)
    commit()
    check("git:HEAD:s", "s")
    mended = save("s/v2.avsc", record(a=(["null", "string"], None)))
    for arguments in [["s"], ["s/v1.avsc", mended], ["git:HEAD:s/v1.avsc", mended]]:
        check(*arguments)
    assert json.loads(run("schema-lab", "matrix", "s", "--mode=backward", "--format=json").stdout)["ok"]
    check(mended, "s/v1.avsc", status=2)


def test_a_folder_named_like_a_built_in_version_is_not_passed_over():
    save("forward/a.avsc", record(id="int")), save("full/a.avsc", record(id="string"))
    assert "Write ./forward" in check("forward", "full", status=2).stderr
    check("./forward", "./full", status=1)
    run("schema-lab", "matrix")
