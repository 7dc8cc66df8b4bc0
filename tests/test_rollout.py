"""The rollout: a real producer and a real group, upgraded from the page."""

import json
import re
import time

from confluent_kafka import Consumer, TopicPartition
from harness import go, http, press, record, wait_for
from playwright.sync_api import expect


class Room:
    def __init__(self, page):
        self.page, self.story = page, page.locator("#story")

    def start(self, change, partitions=1):
        self.page.get_by_label("Partitions").select_option(str(partitions))
        self.page.get_by_role("button", name=change).click()
        expect(self.story).to_contain_text("Which one must go first?")
        self.reads_on()

    def deploy(self, side, what):
        press(self.page.get_by_role("group", name=side), what)

    def count(self):
        texts = self.page.evaluate("[...document.querySelectorAll('.figure')].map(one => one.textContent)")
        return {name: int(number) for text in texts for number, name in re.findall(r"(\d+)(.*)", text)}

    def reads_on(self):
        """Waits until the group has read seven more messages, which is more than a version has records."""
        before = self.count()["sent"]
        return wait_for(lambda: (count := self.count())["read"] > before + 7 and count["lag"] == 0 and count)

    def topic(self):
        return self.page.locator("#whose").inner_text().split()[-1]


def await_commits(stack, topic, partitions, count):
    """As Confluent's client sees them. The group is named after its topic."""
    consumer = Consumer(stack.config | {"group.id": topic})
    wanted = [TopicPartition(topic, partition) for partition in range(partitions)]
    wait_for(lambda: sum(max(one.offset, 0) for one in consumer.committed(wanted, 30)) == count)
    consumer.close()


def test_the_wrong_order_stops_the_group_and_the_right_one_does_not(served, visitor):
    room = Room(visitor(f"{served.url}/#rollout"))
    for partitions in [1, 3]:
        room.start("email becomes nullable", partitions)
        topic = room.topic()
        assert len(served.stack.partitions(topic)) == partitions
        room.deploy("Producer", "Upgrade")
        expect(room.story).to_contain_text(
            re.compile(r"stopped at offset .*email: written as null.*Upgrade the consumer")
        )
        expect(room.page.locator("#consumer .field.broken")).to_have_text("✗emailnull")
        expect(room.page.locator(".tile.broken")).to_be_in_viewport()
        stuck = wait_for(lambda: (count := room.count())["lag"] > 3 and count)
        await_commits(served.stack, topic, partitions, stuck["read"])
        if partitions == 1:
            room.deploy("Consumer", "Restart")
            expect(room.story).to_contain_text(f"Restarted, and stopped again at offset {stuck['read']}.")
            assert room.count()["read"] == stuck["read"]
        room.deploy("Consumer", "Upgrade")
        count = room.reads_on()
        assert count == {"sent": count["read"], "read": count["read"], "lag": 0, "lost": 0}

        press(room.page, "Start again")
        expect(room.story).to_contain_text("Which one must go first?")
        room.deploy("Consumer", "Upgrade")
        expect(room.story).to_contain_text("The producer writes v1, and the consumer reads as v2")
        room.deploy("Producer", "Upgrade")
        expect(room.story).to_contain_text("Upgrade consumers first")
        count = room.reads_on()
        assert count == {"sent": count["read"], "read": count["read"], "lag": 0, "lost": 0}
        press(room.page, "Choose another change")
        wait_for(lambda topic=topic: not served.stack.partitions(topic))


def test_a_history_from_the_workbench_is_rolled_back_and_the_room_only_watches(up, visitor):
    teacher = Room(visitor(f"{up.url}/#workbench"))
    press(teacher.page, "New history")
    for schema in [record(a="int"), record(a="int", b="string")]:
        teacher.page.locator("#draft").fill(json.dumps(schema))
        press(teacher.page, "Add as a version")
    go(teacher.page, "Rollout")
    teacher.start("The workbench's history")
    student = Room(visitor(f"{up.url}/#rollout"))
    teacher.deploy("Consumer", "Upgrade")
    expect(student.story).to_contain_text(re.compile("the reader needs b.*Roll the consumer back to v1"))
    expect(student.page.locator("#consumer .field.broken")).to_have_text("✗b(not sent)")
    expect(student.page.locator("#stage button:enabled")).to_have_count(0)
    order = {"browser": "another", "side": "consumer", "version": 0}
    assert http(f"{up.url}/api/rollout/deploy", "POST", order)[0] == 422

    press(student.page, "Run one of my own")
    student.start("A price's scale changes")
    student.deploy("Producer", "Upgrade")
    expect(student.story).to_contain_text("No error and no lag, yet total is wrong")
    assert student.count()["misread"] > 0
    teacher.page.reload()
    teacher.deploy("Consumer", "Roll back")
    assert teacher.reads_on()["lost"] == 0
    press(teacher.page, "Choose another change")
    teacher.start("An enum gains a symbol")
    expect(visitor(f"{up.url}/#rollout").locator("#change")).to_have_text("An enum gains a symbol")

    up.stop()
    up.start()
    teacher.start("A field with a default is added")


def test_it_stops_when_nobody_watches(up):
    change = up.api("start")["changes"][0]
    up.api("rollout/start", {"browser": "b", "change": change, "partitions": 1})
    topic = wait_for(lambda: up.api("rollout?browser=b")["picture"])["topic"]
    assert up.stack.partitions(topic)
    wait_for(lambda: time.sleep(1) or not up.stack.partitions(topic))
    assert up.api("rollout?browser=b") is None
    assert not any(subject.startswith(topic) for subject in up.stack.call("/subjects"))
