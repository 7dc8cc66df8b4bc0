"""A class of thirty on the page. Each browser is a thread that makes the page's own requests."""

import json
import os
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rig import LAB, Rig

BROWSERS = 30


def classroom(rig: Rig) -> None:
    stacks = {
        "the sandbox": ["--kafka-port=0", "--registry-port=0"],
        "real Kafka": [f"--bootstrap-server={os.environ['KAFKA_BOOTSTRAP_SERVERS']}", f"--topic={rig.topic()}"],
    }
    for name, flags in stacks.items():
        rounds = [one_class(flags) for _ in range(rig.rounds)]
        for what, goal in {"the opening matrix": 2, "a check": 1, "an exercise": 1, "a send": 1}.items():
            times = sorted(times[what] for times in rounds)
            line = f"{what} on {name}, for the slowest of {BROWSERS}: {times[0]:.2f} s; worst round {times[-1]:.2f} s"
            rig.report(f"{line} (goal {goal} s)", times[0] < goal)


def one_class(flags: list[str]) -> dict[str, float]:
    """On a server that has just started, and so has run no matrix yet."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [str(LAB), "up", f"--web-port={port}", *flags], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as up:
        try:
            assert up.stdout and up.stdout.readline()
            return Class(f"http://127.0.0.1:{port}/api").lesson()
        finally:
            up.terminate()


class Class:
    def __init__(self, url: str) -> None:
        self.url, self.is_over = url, threading.Event()

    def ask(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/{path}", data, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, timeout=120) as response:
            return json.load(response)

    def slowest(self, work: Callable[[int], object]) -> float:
        """All thirty act at the same moment."""
        start = time.perf_counter()
        with ThreadPoolExecutor(BROWSERS) as pool:
            list(pool.map(work, range(BROWSERS)))
        return time.perf_counter() - start

    def watch(self, browser: int) -> None:
        path, pause = ("live", 0.3) if browser % 2 else (f"rollout?browser={browser}", 0.2)
        while not self.is_over.wait(pause):
            self.ask(path)

    def lesson(self) -> dict[str, float]:
        course = self.ask("start")
        users = [{"name": version["name"], "text": version["text"]} for version in course["versions"]]

        def history(student: int) -> object:
            own = {"name": "v5", "text": users[-1]["text"].replace("country", f"field{student}")}
            return {"versions": [*users, own], "mode": "FULL_TRANSITIVE"}

        def open_page(_: int) -> None:
            self.ask("start")
            self.ask("matrix", {"versions": users, "mode": "FULL_TRANSITIVE"})

        def send(student: int) -> None:
            self.ask("send", {"version": users[student % 4]["name"], "record": f'{{"name": "Ada", "age": {student}}}'})

        times = {"the opening matrix": self.slowest(open_page)}
        # Meanwhile a rollout runs, every browser follows it or the live view, and five wait for matrices of their own.
        self.ask("rollout/start", {"browser": "teacher", "change": course["changes"][0], "partitions": 1})
        with ThreadPoolExecutor(BROWSERS + 5) as pool:
            others = [pool.submit(self.watch, browser) for browser in range(BROWSERS)]
            try:
                time.sleep(1)
                others += [pool.submit(self.ask, "matrix", history(student)) for student in range(5)]
                times["a send"] = self.slowest(send)
                times["a check"] = self.slowest(lambda student: self.ask("check", history(student)))
                times["an exercise"] = self.slowest(lambda _: self.ask("exercise", {"id": "alias", "edits": {}}))
            finally:
                self.is_over.set()
            for other in others:
                other.result()
        return times
