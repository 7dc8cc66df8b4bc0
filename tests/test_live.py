"""The page's live view, also when the server or the broker goes away."""

import json
import re

from harness import ADA, Up, framed, http, press, record, side_by_side, users, wait_for
from playwright.sync_api import expect


def send(page, name):
    page.locator("#sender [name=name]").fill(name)
    press(page, "Send")


def cells(page, text):
    return page.locator("#live-table td", has_text=text)


def test_a_sent_record_reaches_four_consumers_as_text(up, visitor):
    page = visitor(f"{up.url}/#live")
    page.get_by_label("Send as").select_option("backward")
    send(page, "<img src=x onerror=alert(1)>")
    expect(cells(page, "<img src=x onerror=alert(1)>")).to_have_count(5)
    expect(page.locator("#live-table .defaulted .value")).to_have_text(['"USA"', '"USA"'])
    expect(page.locator("img")).to_have_count(0)
    up.stack.produce("initial", input=ADA)
    expect(cells(page, '"Ada"')).to_have_count(5)


def test_new_messages_show_after_a_restart_on_a_topic_with_several_partitions(served, visitor):
    assert len(served.stack.partitions()) == 3
    page = visitor(f"{served.url}/#live")
    served.stack.produce("initial", "--key-field=name", input=users(60))
    send(page, "before")
    expect(cells(page, "before")).to_have_count(5)
    served.stop()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    served.start()
    expect(page.get_by_role("alert")).to_be_empty()
    # The sandbox has forgotten its messages, and real Kafka has not.
    expect(cells(page, "before")).to_have_count(0 if served.stack.kind == "sandbox" else 5)
    for name in ["first", "second", "third"]:
        send(page, name)
        expect(page.locator("#live-table tbody tr").first.locator("td", has_text=name)).to_have_count(5)


def test_a_dead_broker_is_reported_and_the_page_recovers(up, visitor):
    with Up(given=up.stack) as front:
        page = visitor(f"{front.url}/#live")
        send(page, "before")
        expect(cells(page, "before")).to_have_count(5)
        up.stop()
        expect(page.get_by_role("alert")).to_contain_text(re.compile("(Kafka|The registry) at .* does not answer"))
        send(page, "meanwhile")
        expect(page.locator("#sent")).to_contain_text(re.compile("^✗ .* does not answer"))
        up.start()
        expect(page.get_by_role("alert")).to_be_empty()
        page.get_by_label("Send as").select_option("initial")
        send(page, "after")
        expect(cells(page, "after")).to_have_count(5)
        expect(page.locator("#live-table tbody tr")).to_have_count(1)


def test_a_send_is_pending_then_done_once_or_refused_in_the_pages_words(up, visitor):
    page, held = visitor(f"{up.url}/#live"), []
    page.get_by_role("button", name="Send").dblclick(delay=300)
    expect(page.locator("#sent")).to_have_text("✓ Delivered")
    page.route("**/api/send", lambda route: held.append(route), times=1)
    send(page, "second")
    expect(page.locator("#sent")).to_have_text("Sending…")
    expect(page.locator("#send")).to_be_disabled()
    page.wait_for_timeout(100)
    held[0].continue_()
    expect(cells(page, "second")).to_have_count(5)
    expect(page.locator("#live-table tbody tr")).to_have_count(2)
    for age in ["old", "3000000000"]:
        page.locator("#sender [name=age]").fill(age)
        press(page, "Send")
        expect(page.locator("#sent")).to_have_text(re.compile("^✗ Nothing was sent: [^-]*age[^-]*$"))
    assert len(up.stack.events()) == 2


def test_text_tombstones_and_empty_and_wide_records_are_told_apart(up, visitor):
    page, stack = visitor(f"{up.url}/#live"), up.stack
    stack.send(b"hello, world")
    stack.send(None, key="ada")
    stack.send(framed(stack.register("empty", record()), b""))
    stack.send(framed(stack.register("wide", record(**{f"f{n}": "int" for n in range(23)})), bytes(23)))
    expect(page.locator("#live-table td:first-child")).to_contain_text(
        ["and 3 more fields", "a record with no fields", 'key "ada"a tombstone', '"hello, world"']
    )
    expect(cells(page, "deletes its key's earlier messages")).to_have_count(1)


def test_thirty_sends_at_once_each_arrive_once(served):
    def send(number):
        user = {"name": "student", "age": number}
        served.api("send", {"version": ["initial", "full"][number % 2], "record": json.dumps(user)})

    side_by_side(send, range(30))
    assert sorted(event["value"]["age"] for event in served.stack.events()) == list(range(30))
    wait_for(lambda: len(served.api("live")["messages"]) == 12)


def test_a_stack_that_is_replaced_in_a_moment_is_not_read_with_the_old_schemas(up, visitor):
    with Up(given=up.stack) as front:
        page = visitor(f"{front.url}/#live")
        up.stack.produce("initial", input=ADA)
        expect(cells(page, "Ada")).to_have_count(5)
        up.stop()
        up.start()
        up.stack.produce("full", input='{"name": "Bo", "age": 28, "country": "Sweden"}')
        expect(cells(page, "Sweden")).to_have_count(5)


def test_a_version_that_the_registry_refuses_is_named(up):
    up.stack.register("users-value", record("User", name="int"))
    status, said = http(f"{up.url}/api/send", "POST", {"version": "initial", "record": ADA})
    assert (status, said) == (422, "Nothing was sent: users-value holds a schema that initial is not compatible with.")
