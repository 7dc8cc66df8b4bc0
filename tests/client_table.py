"""Runs every change through the six real clients, scores them, and rewrites the table in docs/clients.md."""

import contextlib
import re
import sys
import tempfile

from client_changes import CHANGES, CLIENTS, is_good_enough, observed, predicted, score
from harness import ROOT

PAGE = ROOT / "docs/clients.md"
TABLE = re.compile(r"^\| Change \| java .*?\n\n", re.MULTILINE | re.DOTALL)
CELLS = {"reads": "–", "fails": "fails", "misreads": "**misreads**"}


def table(observations):
    rows = [["Change", *CLIENTS], ["---"] * 7]
    rows += [[name, *(CELLS[found[client]] for client in CLIENTS)] for name, found in observations.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + "\n"


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        reports = {name: report for name in CHANGES if (report := predicted(name))["compatible"]}
        observations = {name: observed(name)["clients"] for name in reports}
    PAGE.write_text(TABLE.sub(lambda _: table(observations), PAGE.read_text()))
    scores = {"check": score({name: one["clients"] for name, one in reports.items()}), "matrix": score(observations)}
    for command, counts in scores.items():
        print("{} names {} of {} bad reads, and flags {} of {} good ones".format(command, *counts))
    return all(is_good_enough(*counts) for counts in scores.values())


if __name__ == "__main__":
    sys.exit(not main())
