"""Peak memory: on many ordinary records, and on extreme inputs."""

import subprocess
import time
from pathlib import Path

import extremes
from rig import CONSUMER, PRODUCER, Command, Rig, run

GOAL = 100


def peak(command: Command, stall: float = 0, status: int = 0) -> float:
    """Peak resident megabytes, with nobody reading the output for the first `stall` seconds."""
    with subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        time.sleep(stall)
        drain, highest = subprocess.Popen(["cat"], stdin=process.stdout, stdout=subprocess.DEVNULL), 0
        # The kernel's own record for a child starts from this interpreter's size, so the process is asked as it runs.
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")
            highest = int(lines[1].split()[0]) if len(lines) > 1 else highest
            time.sleep(0.005)
        drain.wait()
    if process.returncode != status:
        raise SystemExit(f"{command} failed")
    return highest * 1024 / 1e6


def memory(rig: Rig) -> None:
    for kind in ["user", "order"]:
        data, sizes = rig.data(kind), []
        tenfold = rig.folder / "tenfold.jsonl"
        run(["cat", *[data.lines] * 10], sink=tenfold)
        for lines in [data.lines, tenfold]:
            topic = rig.topic()
            consume = [CONSUMER, "--topic", topic, "--schema", data.reader, "--exit-at-end"]
            sizes.append(
                {
                    "produce": peak([PRODUCER, "--topic", topic, "--schema", data.writer, "--input", lines]),
                    "consume": peak(consume),
                    "consume into a stalled pipe": peak(consume, stall=3),
                    "consume to Parquet": peak([*consume, "--parquet", rig.folder / topic]),
                }
            )
            rig.delete_topics()
        for what, small in sizes[0].items():
            large = sizes[1][what]
            line = f"{what}, {kind}s: {small:.0f} MB, and {large:.0f} MB at ten times the messages (goal 100, and flat)"
            rig.report(line, large < min(GOAL, 1.5 * small))
    for what, extreme in extremes.ALL.items():
        size = measure(rig, extreme)
        rig.report(f"{what}: {size:.0f} MB (goal {GOAL})", size < GOAL)
        rig.delete_topics()


def measure(rig: Rig, extreme: extremes.Extreme) -> float:
    with extreme(rig) as (command, status):
        return peak(command, status=status)
