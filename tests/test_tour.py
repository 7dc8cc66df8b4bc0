"""The lessons, the quiz, and the tutorial."""

import os
import pty
import re
import select
import subprocess
import termios
from pathlib import Path

import pytest
from harness import BIN, CLEAN_ENV, ROOT, check, record, run, save


def shell(stack, line, folder="."):
    env = CLEAN_ENV | stack.env | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    return subprocess.run(["sh", "-c", line], env=env, cwd=folder, text=True, timeout=60, **streams)


def test_every_lesson_and_the_quiz_come_out_as_claimed(lab):
    lessons, quiz = (lab.run("tour", one, "--no-pause", env={"COLUMNS": "100"}).stdout for one in ["all", "quiz"])
    assert lessons.count("══ ") == 13 and quiz.count("The answer is") == 9
    assert lab.kind == "kafka" or "Not partition" in lessons  # On real Kafka, the schemas' ids are not ours to choose.
    for step in re.split(r"(?m)^(?=── |══ )", lessons + quiz):
        lines = step.rstrip().splitlines()
        assert len(lines) <= 30 and all(len(line) <= 100 for line in lines), step


def test_on_a_terminal_nothing_scrolls_away_before_a_prompt():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 72))
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([BIN / "schema-lab", "tour", "defaults"], env=CLEAN_ENV, **streams) as tour:
        screens = [b""]
        while tour.poll() is None:
            if select.select([ours], [], [], 0.1)[0]:
                screens[-1] += os.read(ours, 1 << 16)
            if re.search(rb"\[Enter [a-z ]+\] \S*$", screens[-1]):
                os.write(ours, b"\n")
                screens.append(b"")
    assert tour.returncode == 0 and len(screens) > 6
    for screen in screens:
        lines = re.sub(r"\x1b\[[\d;]*m", "", screen.decode()).strip().splitlines()
        assert len(lines) <= 24 and all(len(line) <= 72 for line in lines), lines


def test_a_lesson_starts_at_a_step_with_what_the_earlier_ones_did():
    shown = run("schema-lab", "tour", "rollout", "--from", 7, input="\n" * 6).stdout
    assert re.findall(r"── (\d+) of", shown) == [str(step) for step in range(7, 13)] and "offset 2" in shown
    assert "from 1 to 12" in run("schema-lab", "tour", "rollout", "--from", 13, status=2).stderr


def test_a_finding_wraps_to_the_screen_but_its_command_does_not():
    files = [save("v1.avsc", record(a="int")), save("v2.avsc", record(a="int", some_long_name="string"))]
    lines = check(*files, "--mode=full-transitive", env={"COLUMNS": "70"}, status=1).stdout.splitlines()
    assert [line.split(":")[0].strip() for line in lines if len(line) > 70] == ["= try it"]
    assert "but the writer does not send it and it has no default" in " ".join(" ".join(lines).split())


def test_a_wrong_answer_is_met_with_a_run():
    shown = run("schema-lab", "tour", "quiz", input="\n1\n1\n").stdout
    assert "BREAKS" in shown.split("Not so")[1].split("Right")[0] and "1 of 2 right" in shown


@pytest.mark.parametrize("claim", ['expect = ["no such"]', 'absent = ["User"]', 'focus = ["no such"]', "status = 1"])
def test_a_false_claim_fails_the_tour(claim):
    Path("mine.toml").write_text(f'title = "Mine"\n[[step]]\nrun = ["schema-lab", "schemas"]\n{claim}')
    assert "not as the lesson says" in run("schema-lab", "tour", "mine.toml", "--no-pause", status=1).stdout


@pytest.mark.parametrize(
    "words",
    [
        '"sh", "-c", "true"',
        '"producer", "--topic=users"',
        '"producer", "--subject", "users-value"',
        '"consumer", "--bootstrap-server", "localhost:1"',
        '"consumer", "-b", "localhost:1"',
        '"consumer", "-X", "group.protocol=consumer", "-X", "bootstrap.servers=localhost:1"',
        '"typed-consumer", "--schema", "full", "--topic", "users"',
        '"consumer", "-et", "users"',
        '"producer", "--raw", "-tusers"',
        '"schema-lab", "skip", "--group", "billing"',
        '"consumer", "--parquet", "../out"',
        '"schema-lab", "mode", "users-value", "none"',
    ],
)
def test_a_lesson_stays_inside_its_throwaway_names(words):
    Path("mine.toml").write_text(f'title = "Mine"\n[[step]]\nrun = [{words}]')
    assert "step 1" in run("schema-lab", "tour", "mine.toml", status=2).stderr


@pytest.mark.parametrize(
    "pattern, words",
    [("{topic}", '"--topic", "{topic}"'), ("{x}", '"{x}"'), ("{x}", '"--parquet", "{x}"')],
    ids=["the topic", "a flag", "a folder"],
)
def test_a_remembered_value_stays_inside_them_too(kafka, pattern, words):
    value = {'"{x}"': f"--subject={kafka.topic}", '"--parquet", "{x}"': "../out"}.get(words, kafka.topic)
    steps = f"""
        title = "Mine"
        [[step]]
        run = ["producer", "--raw"]
        input = "<{value}>"
        [[step]]
        run = ["consumer", "--raw", "--exit-at-end"]
        remember = ["<{pattern}>"]
        [[step]]
        run = ["producer", "--schema", "initial", "--sample", {words}]
        """
    Path("mine.toml").write_text(steps)
    said = kafka.run(
        "schema-lab", "tour", "mine.toml", "--no-pause", "--bootstrap-server", kafka.broker, status=2
    ).stderr
    assert "cannot give {topic}" in said or "remembered values" in said
    assert not any(subject.startswith(kafka.topic) for subject in kafka.call("/subjects"))


@pytest.mark.parametrize("lesson", ["the-gate", "enums-and-unions", "compatible-is-not-lossless", "data-lake"])
def test_exported_commands_run_as_printed(sandbox, lesson):
    shown = run("schema-lab", "tour", lesson, "--no-pause", "--export", "out", env={"COLUMNS": "60"}).stdout
    steps = shown.split("\n$ ")[1:]
    assert len(steps) > 5
    for step in steps:
        status = re.search(r"\(exit status (\d)\)", step)
        done = shell(sandbox, re.split(r"(?<!\\)\n", step)[0], "out")
        assert done.returncode == (int(status[1]) if status else 0), done.stdout


def test_the_tutorial_prints_what_it_says(stack):
    def plain(text):
        return re.sub(
            r"(id |│ \d+ +│ )\d+|(00 00 00 )\w\w",
            r"\1\2N",
            "\n".join(" ".join(line.split()) for line in text.strip().splitlines()),
        )

    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    steps = [step.partition("\n") for block in blocks for step in ("\n" + block).split("\n$ ")[1:]]
    assert len(steps) > 10
    if stack.kind == "kafka":
        stack.create_topic(1, topic="users")  # As the page does, when it starts.
    for command, _, output in steps:
        assert plain(shell(stack, command).stdout) == plain(output), command
