"""The page's matrix, the handout, and the server's guards, in a headless browser."""

import json
import re
from pathlib import Path

import pytest
from harness import go, http, press, record, report, run, save
from playwright.sync_api import expect


def add_versions(page, *schemas):
    press(page, "New history")
    for schema in schemas:
        go(page, "Workbench")
        page.locator("#draft").fill(json.dumps(schema))
        press(page, "Add as a version")


def handout(visitor, *args, **options):
    Path("matrix.html").write_text(run("schema-lab", "matrix", *args, "--format", "html", **options).stdout)
    return visitor(Path("matrix.html").resolve().as_uri())


def test_a_cell_shows_its_record_and_lights_a_fields_bytes(up, visitor):
    page = visitor(up.url)
    page.get_by_label("full read by initial").click()
    expect(page.locator(".detail .field.dropped .name")).to_have_text(["email", "country"])
    page.locator(".detail .field[data-path=name]").first.hover()
    expect(page.locator(".piece.lit code")).to_have_text(["06", "41 64 61"])
    page.keyboard.press("ArrowRight")
    expect(page.locator(".detail h3")).to_have_text("full read by backward")


def test_the_keys_work_at_once_and_a_cells_fields_are_one_tab_away(up, visitor):
    page = visitor(up.url)
    expect(page.locator(".detail h3")).to_have_text("backward read by forward")
    page.keyboard.press("ArrowUp")
    expect(page.locator(".detail h3")).to_have_text("initial read by forward")
    page.keyboard.press("Tab")
    expect(page.locator(".detail .field[data-path=name]").first).to_be_focused()


def test_every_cells_detail_and_every_view_fit_a_projector(up, visitor):
    page = visitor(up.url)
    expect(page.locator(".cell")).to_have_count(16)
    hides_something = "all => all.some(one => one.scrollHeight > one.clientHeight)"
    for cell in page.locator(".cell").all():
        cell.click()
        assert not page.locator("html, .scroller, .detail, .pane").evaluate_all(hides_something)
    for view in ["Live", "Rollout", "Workbench", "Exercises"]:
        go(page, view)
        expect(page.locator("section:visible")).to_have_attribute("aria-label", view)
        assert not page.locator("html, .rest").evaluate_all(hides_something), view
    expect(visitor(f"{up.url}/#live-section").get_by_label("Send as")).to_be_in_viewport()


def test_on_a_phone_a_tapped_cell_keeps_its_label_and_shows_its_detail(up, visitor):
    page = visitor(up.url)
    page.set_viewport_size({"width": 390, "height": 700})
    page.get_by_label("initial read by full").click()
    expect(page.locator(".detail .field.defaulted").last).to_be_in_viewport()
    assert page.locator(".scroller").first.evaluate("grid => grid.scrollLeft") > 0
    assert page.get_by_role("rowheader").first.bounding_box()["x"] >= 0
    for view in ["Matrix", "Live", "Rollout", "Workbench", "Exercises"]:
        go(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, view


def test_a_broken_cell_gives_every_reason_and_marks_the_field_and_its_bytes(up, visitor):
    page, new = visitor(up.url), record(b="int", c="boolean", d="int")
    new["fields"][0]["aliases"] = ["a"]
    add_versions(page, record(a="int", c="string"), new)
    page.get_by_label("v1 read by v2").click()
    expect(page.locator(".cell")).to_have_count(4)
    expect(page.locator(".cell .chip.renamed")).to_have_text("~ b")
    expect(page.locator(".legend .chip.renamed")).to_be_visible()
    assert sorted(re.findall(r"at (\w):", page.locator(".detail").inner_text())) == ["c", "d"]
    add_versions(page, record(a="int", c="string"), record(a="int", c="boolean"))
    expect(page.locator(".detail .field.broken .name")).to_have_text("c")
    expect(page.locator(".piece.broken small")).to_have_text([re.compile("^length"), re.compile('^"')])


def test_what_is_cut_short_says_so(up, visitor):
    page = visitor(up.url)
    add_versions(page, record(**{f"f{n}": "int" for n in range(2_003)}))
    go(page, "Matrix")
    expect(page.locator(".legend strong")).to_have_text("✓ The one pair reads on the sandbox.")
    expect(page.get_by_text("and 3 more values")).to_have_count(2)
    names = [[f"{kind}{n}" for n in range(20)] for kind in "abc"]
    old = record(**dict.fromkeys(names[0], "int"), **dict.fromkeys(names[1], "string"))
    add_versions(page, old)
    page.locator("#draft").fill(
        json.dumps(record(**dict.fromkeys(names[0], "string"), **dict.fromkeys(names[2], "int")))
    )
    expect(page.locator("#findings")).to_contain_text(re.compile(r"and \d+ more findings"))
    expect(page.locator(".finding")).to_have_count(50)


def test_the_handout_stands_alone_and_fits_on_paper(visitor):
    page, fetched = handout(visitor), []
    page.on("request", lambda request: fetched.append(request.url))
    page.reload()
    page.get_by_label("initial read by full").click()
    expect(page.locator(".detail .field.defaulted .value")).to_have_text(["null", '"USA"'])
    assert len(fetched) == 1
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    expect(page.get_by_label("initial read by full")).to_be_in_viewport(ratio=1)


def test_only_a_cell_with_a_disagreement_has_marks(up, visitor):
    page = visitor(up.url)
    expect(page.locator(".legend")).to_contain_text("All agree: the plan, the registry, our consumer and apache-avro.")
    expect(page.locator(".cell .verdict")).to_have_text(["reads"] * 16)
    expect(page.locator(".cell .mark")).to_have_count(0)
    go(page, "Workbench")
    draft = page.locator("#draft")
    draft.fill(draft.input_value().replace('"name": "country"', '"name": "land", "aliases": ["country"]'))
    press(page, "Add as a version")
    expect(page.locator(".cell .mark")).to_have_text(["! apache-avro misreads"] * 2)
    expect(page.locator(".legend strong")).to_have_text(re.compile("^✗ .* apache-avro does not read 2 pairs"))
    expect(page.locator(".detail .banner")).to_have_text('apache-avro misreads: land is "USA", where "UK" was meant')


def test_the_handout_has_a_column_for_a_program_with_its_stderr_as_text(visitor):
    page = handout(visitor, "--consumer=<i>mine=echo '<img src=x>' >&2; exit 3", status=1)
    page.get_by_label("forward read by <i>mine, breaks").click()
    expect(page.locator(".detail pre")).to_contain_text("<img src=x>")
    expect(page.locator("img, i")).to_have_count(0)


@pytest.mark.parametrize("path", ["start", "matrix"])
def test_a_failed_request_is_made_again(up, visitor, path):
    page = visitor("about:blank")
    page.route(f"**/api/{path}", lambda route: route.abort(), times=1)
    page.goto(up.url)
    expect(page.locator(".cell")).to_have_count(16)
    expect(page.locator(".banner.bad")).to_have_count(0)


def test_the_server_refuses_what_it_should(up):
    assert http(up.url)[0] == 200
    for headers in [{"Host": "evil.example"}, {"Host": "localhost.evil.example"}, {"Origin": "http://localhost:1"}]:
        assert http(up.url, headers=headers)[0] == 403
    Path("secret.avsc").write_text('"int"')
    versions = [{"name": "a", "text": str(Path("secret.avsc").resolve())}]
    assert "not valid JSON" in http(f"{up.url}/api/matrix", "POST", {"versions": versions, "mode": "full"})[1]
    assert http(f"{up.url}/api/send", "POST", {"version": versions[0]["text"], "record": "1"})[0] == 422
    assert http(f"{up.url}/api/send", "POST", {"version": "full", "record": " " * (1 << 20)})[0] == 413


def test_a_busy_port_suggests_using_what_is_there(sandbox):
    assert (
        "--bootstrap-server" in run("schema-lab", "up", "--kafka-port", sandbox.broker.split(":")[1], status=2).stderr
    )


def test_a_finding_has_the_shape_that_check_gives_it(up):
    files = [save("v1.avsc", record(a="int")), save("v2.avsc", record(a="int", b="string"))]
    history = {"versions": [{"name": file, "text": Path(file).read_text()} for file in files], "mode": "backward"}
    [card] = up.api("check", history)["cards"]
    assert [card["finding"]] == report(*files, status=1)["findings"]
