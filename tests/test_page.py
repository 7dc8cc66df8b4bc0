"""The page, in a headless browser."""

import json
import re
import shutil
from pathlib import Path

import pytest
from harness import ADA, http, record, report, run, save
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("google-chrome") or shutil.which("chromium"))
        page, errors = chromium.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


def test_a_cell_shows_its_record_and_lights_a_fields_bytes(sandbox, browser):
    browser.goto(sandbox.page)
    browser.get_by_label("full read by initial").click()
    expect(browser.locator(".detail .field.dropped .name")).to_have_text(["email", "country"])
    browser.locator(".detail .field[data-path=name]").first.hover()
    expect(browser.locator(".piece.lit code")).to_have_text(["06", "41 64 61"])
    browser.keyboard.press("ArrowRight")
    expect(browser.locator(".detail h3")).to_have_text("full read by backward")


def test_a_sent_record_reaches_four_consumers_as_text(sandbox, browser):
    browser.goto(sandbox.page)
    browser.get_by_label("Send as").select_option("backward")
    browser.locator("#sender [name=name]").fill("<img src=x onerror=alert(1)>")
    browser.get_by_role("button", name="Send").click()
    expect(browser.locator("#live td", has_text="<img src=x onerror=alert(1)>")).to_have_count(5)
    expect(browser.locator("#live .defaulted .value")).to_have_text(['"USA"', '"USA"'])
    expect(browser.locator("img")).to_have_count(0)
    sandbox.produce("initial", input=ADA)
    expect(browser.locator("#live td", has_text='"Ada"')).to_have_count(5)


def test_a_breaking_edit_shows_its_witness_and_grows_the_matrix(sandbox, browser):
    browser.goto(sandbox.page)
    expect(browser.locator("#findings .good")).to_be_visible()
    draft = browser.locator("#draft")
    broken = draft.input_value().replace(', "default": "USA"', "")
    draft.fill(broken)
    expect(browser.locator(".witness code")).to_have_text(['{"name":"text","age":1,"email":null}'])
    browser.get_by_role("button", name="Apply this fix").click()
    expect(browser.locator("#findings .good")).to_be_visible()
    draft.fill(broken)
    browser.get_by_role("button", name="Add as a version").click()
    expect(browser.locator(".cell")).to_have_count(25)
    expect(browser.locator(".cell.bad")).to_have_count(2)
    browser.get_by_label("Load from a lesson").select_option(label="scale-4 → scale-2")
    expect(browser.locator("#findings")).to_contain_text("7.5000 becomes 750.00")
    browser.get_by_role("button", name="Add as a version").click()
    expect(browser.locator(".cell .verdict.misreads")).to_have_count(2)
    expect(browser.locator(".cell .mark", has_text="✓ registry accepts")).to_have_count(2)
    expect(browser.locator(".legend strong")).to_contain_text("✗ 2 of 4 pairs misread")
    expect(browser.locator(".legend .chip.misread")).to_have_text("! misread")
    expect(browser.locator(".detail [aria-pressed=true]")).to_have_text("✗ message 1")


def test_the_handout_stands_alone(browser):
    Path("matrix.html").write_text(run("schema-lab", "matrix", "--format", "html").stdout)
    fetched = []
    browser.on("request", lambda request: fetched.append(request.url))
    browser.goto(Path("matrix.html").resolve().as_uri())
    browser.get_by_label("initial read by full").click()
    expect(browser.locator(".detail .field.defaulted .value")).to_have_text(["null", '"USA"'])
    assert len(fetched) == 1


def test_only_a_cell_with_a_disagreement_has_marks(sandbox, browser):
    browser.goto(sandbox.page)
    expect(browser.locator(".legend")).to_contain_text(
        "All agree: the plan, the registry, our consumer and apache-avro."
    )
    expect(browser.locator(".cell .verdict")).to_have_text(["reads"] * 16)
    expect(browser.locator(".cell .mark")).to_have_count(0)
    draft = browser.locator("#draft")
    draft.fill(draft.input_value().replace('"name": "country"', '"name": "land", "aliases": ["country"]'))
    browser.get_by_role("button", name="Add as a version").click()
    expect(browser.locator(".cell .mark")).to_have_text(["! apache-avro misreads"] * 2)
    expect(browser.locator(".legend strong")).to_have_text(re.compile("^✗ .* apache-avro does not read 2 pairs"))
    expect(browser.locator(".detail .banner")).to_have_text('apache-avro misreads: land is "USA", where "UK" was meant')


def test_the_handout_has_a_column_for_a_program_with_its_stderr_as_text(browser):
    program = "--consumer=<i>mine=echo '<img src=x>' >&2; exit 3"
    Path("matrix.html").write_text(run("schema-lab", "matrix", program, "--format", "html", status=1).stdout)
    browser.goto(Path("matrix.html").resolve().as_uri())
    browser.get_by_label("forward read by <i>mine, breaks").click()
    expect(browser.locator(".detail pre")).to_contain_text("<img src=x>")
    expect(browser.locator("img, i")).to_have_count(0)


def test_the_server_refuses_what_it_should(sandbox):
    assert http(sandbox.page)[0] == 200
    for headers in [{"Host": "evil.example"}, {"Host": "localhost.evil.example"}, {"Origin": "http://localhost:1"}]:
        assert http(sandbox.page, headers=headers)[0] == 403
    Path("secret.avsc").write_text('"int"')
    versions = [{"name": "a", "text": str(Path("secret.avsc").resolve())}]
    assert "not valid JSON" in http(f"{sandbox.page}/api/matrix", "POST", {"versions": versions, "mode": "full"})[1]
    assert http(f"{sandbox.page}/api/send", "POST", {"version": versions[0]["text"], "record": "1"})[0] == 422
    assert http(f"{sandbox.page}/api/send", "POST", {"version": "full", "record": " " * (1 << 20)})[0] == 413


def test_a_busy_port_suggests_using_what_is_there(sandbox):
    assert (
        "--bootstrap-server" in run("schema-lab", "up", "--kafka-port", sandbox.broker.split(":")[1], status=2).stderr
    )


def test_a_finding_has_the_shape_that_check_gives_it(sandbox):
    files = [save("v1.avsc", record(a="int")), save("v2.avsc", record(a="int", b="string"))]
    history = {"versions": [{"name": file, "text": Path(file).read_text()} for file in files], "mode": "backward"}
    [card] = json.loads(http(f"{sandbox.page}/api/check", "POST", history)[1])["cards"]
    assert [card["finding"]] == report(*files, status=1)["findings"]
