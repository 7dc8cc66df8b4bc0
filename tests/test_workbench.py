"""Work on the page: it is checked, kept, undone and shared."""

import json
import re

from harness import enum, go, press, record
from playwright.sync_api import expect


def load(page, label):
    page.get_by_label("Load").select_option(label=label)


def versions(page):
    return page.locator("#versions button:first-child")


def test_a_breaking_edit_shows_its_witness_and_grows_the_matrix(up, visitor):
    page = visitor(f"{up.url}/#workbench")
    expect(page.locator("#findings .good")).to_be_visible()
    draft = page.locator("#draft")
    broken = draft.input_value().replace(', "default": "USA"', "")
    draft.fill(broken)
    expect(page.locator(".witness code")).to_have_text(['{"name":"text","age":1,"email":null}'])
    press(page, "Apply this fix")
    expect(page.locator("#findings .good")).to_be_visible()
    draft.press("Control+z")
    expect(draft).to_have_value(broken)
    press(page, "Add as a version")
    expect(page.locator(".cell")).to_have_count(25)
    expect(page.locator(".cell.bad")).to_have_count(2)
    load(page, "scale-4 → scale-2")
    expect(page.locator("#findings")).to_contain_text("7.5000 becomes 750.00")
    press(page, "Add as a version")
    expect(page.locator(".cell .verdict.misreads")).to_have_count(2)
    expect(page.locator(".cell .mark", has_text="✓ registry accepts")).to_have_count(2)
    expect(page.locator(".legend strong")).to_contain_text("✗ 2 of 4 pairs misread")
    expect(page.locator(".legend .chip.misread")).to_have_text("! misread")
    expect(page.locator(".detail [aria-pressed=true]")).to_have_text("✗ message 1")


def test_an_edit_its_undo_and_the_theme_survive_a_reload_and_a_restart(served, visitor):
    page = visitor(f"{served.url}/#workbench")
    draft, mine = page.locator("#draft"), '{"type": "record", "name": "User", "fields": []} '
    draft.fill(mine)
    press(page, "Light / dark")
    load(page, "old → nullable")
    page.reload()
    expect(versions(page)).to_have_text(["old"])
    press(page, "Undo")
    expect(draft).to_have_value(mine)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

    draft.fill(json.dumps(record("User", name="string", age="int", plan="string")))
    fix = page.get_by_role("button", name="Apply this fix").first
    expect(fix).to_be_enabled()
    served.stop()
    newer = json.dumps(record("User", name="string", age="int"))
    draft.fill(newer)
    expect(page.get_by_role("alert")).to_contain_text("Schema Lab does not answer")
    expect(fix).to_have_count(0)
    served.start()
    expect(page.locator("#findings .good")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_empty()
    expect(draft).to_have_value(newer)


def test_a_history_of_ones_own_is_shared_by_a_link(up, visitor):
    page = visitor(f"{up.url}/#workbench")
    page.locator("#draft").fill(json.dumps(record("Parcel", id="int")))
    press(page, "Start a new history with it")
    page.locator("#draft").fill(json.dumps(record("Parcel", id="long")))
    page.get_by_label("The next version", exact=True).fill("<b>wide")
    page.locator("#mode").select_option("BACKWARD")
    press(page, "Add as a version")
    expect(page.locator(".legend strong")).to_contain_text("✓ 1 of 4 pairs break")
    press(page, "Share")
    expect(page.locator("#link")).to_be_visible()
    link = page.locator("#link").input_value()

    other = visitor(f"{up.url}/#workbench")
    other.locator("#draft").fill("my own")
    other.goto(link[:-9])
    expect(other.get_by_role("alert")).to_contain_text("damaged")
    other.goto(link)
    expect(versions(other)).to_have_text(["v1", "<b>wide"])
    expect(other.locator("#mode")).to_have_value("BACKWARD")
    press(other, "Remove v1")
    expect(versions(other)).to_have_text(["<b>wide"])
    press(other, "Undo")
    press(other, "Undo")
    expect(other.locator("#draft")).to_have_value("my own")
    expect(versions(visitor(link))).to_have_text(["v1", "<b>wide"])


def test_two_tabs_do_not_overwrite_each_other(up, visitor):
    first = visitor(f"{up.url}/#workbench")
    second = first.context.new_page()
    second.goto(first.url)
    first.locator("#draft").fill("from the first")
    expect(second.locator("#draft")).to_have_value("from the first")


def test_a_lessons_change_comes_with_the_lessons_mode(up, visitor):
    page = visitor(f"{up.url}/#workbench")
    verdicts = {"old → nullable": "✓ nullable is BACKWARD", "old → required": "✓ required is FORWARD"}
    verdicts |= {"v2 → v3": "✓ v3 is BACKWARD", "v3-channel → aliased": "✗ aliased is not FULL"}
    for change, verdict in verdicts.items():
        load(page, change)
        expect(page.locator("#findings .verdict")).to_contain_text(verdict)
    load(page, "The four User versions")
    expect(page.locator("#mode")).to_have_value("FULL_TRANSITIVE")


def test_what_cannot_be_a_version_is_not_added(up, visitor):
    page = visitor(f"{up.url}/#workbench")
    name, add = page.get_by_label("The next version", exact=True), page.locator("#add")
    for wrong, why in [(" ", "a name"), ("full ", "called full already")]:
        name.fill(wrong)
        expect(page.locator("#refusal")).to_contain_text(why)
        expect(add).to_be_disabled()
    name.fill("v5")
    page.locator("#draft").fill(json.dumps(record("User", e=enum())))
    expect(page.locator("#refusal")).to_contain_text("has no value")
    page.locator("#draft").fill(json.dumps(record("User", e="Missing")))
    expect(page.locator("#findings")).to_have_text(re.compile(r"Line 1: .*Missing.*define it\.Go there$"))
    expect(add).to_be_disabled()
    thirteen = [{"name": f"v{n}", "text": '"int"'} for n in range(13)]
    assert "at most 12" in up.api("check", {"versions": thirteen, "mode": "full"})["refusal"]


def test_the_verdict_on_a_long_schema_is_beside_the_cursor(up, visitor):
    page = visitor(f"{up.url}/#workbench")
    fields = {f"f{n}": ("int", 0) for n in range(60)}
    page.locator("#draft").fill(json.dumps(record("User", name="string", **fields, age="string"), indent=1))
    page.get_by_role("button", name=re.compile(r"^Line \d\d\d")).first.click()
    expect(page.locator("#draft-editor pre .bad").last).to_be_in_viewport()
    expect(page.locator("#findings .verdict")).to_be_in_viewport(ratio=1)


def test_an_exercise_is_failed_on_a_message_and_then_solved(served, visitor):
    page = visitor(f"{served.url}/#exercises")
    page.get_by_role("link", name="Rename with an alias").click()
    answer = page.locator("#answer")
    answer.fill(json.dumps(record("Item", sku="string", quantity=("int", 1))))
    expect(page.locator(".failure dd")).to_have_text(
        ['{"sku":"A-1","qty":3}', "06 41 2d 31 06", '{"sku":"A-1","quantity":1}']
    )
    page.reload()
    answer.fill(answer.input_value().replace('"default": 1', '"aliases": ["qty"]'))
    expect(page.locator("#marks .good")).to_contain_text("✓ Solved.")
    mine = answer.input_value()
    press(page, "Start over")
    expect(page.locator(".failure")).to_be_visible()
    press(page, "Undo")
    expect(answer).to_have_value(mine)
    press(page, "v1.avsc (given)")
    expect(answer).not_to_be_editable()
    go(page, "Exercises")
    expect(page.locator(".choice", has_text="✓ solved")).to_have_text(re.compile("Rename with an alias"))


def test_long_typing_does_not_push_a_replaced_history_out_of_the_undo(up, visitor):
    page = visitor(f"{up.url}/#workbench")
    page.clock.install()
    press(page, "New history")
    for step in range(12):
        page.locator("#draft").fill(f"{step} " * 30_000)
        page.clock.fast_forward(2_000)
    while page.locator("#undo").is_enabled():
        press(page, "Undo")
    expect(versions(page)).to_have_count(4)
