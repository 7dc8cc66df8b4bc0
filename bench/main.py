"""Measures speed and memory on a running Kafka and registry, and exits 1 if a goal is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

import against_peers
import alone
import classroom
import finding
import memory
import repository
from rig import Rig

IN_ORDER = [
    against_peers.peers,
    alone.paths,
    finding.find,
    finding.files,
    against_peers.lake,
    memory.memory,
    alone.lab,
    repository.gate,
    classroom.classroom,
]
PARTS = {part.__name__: part for part in IN_ORDER}

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--rounds", type=int, default=3, help="each time is the best of this many")
parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of records")
args = parser.parse_args()
if unknown := set(args.parts) - PARTS.keys():
    parser.error(f"there is no part {unknown.pop()}")

with tempfile.TemporaryDirectory() as folder:
    rig = Rig(Path(folder), args.rounds, args.scale)
    try:
        for name in args.parts or PARTS:
            PARTS[name](rig)
    finally:
        rig.delete_topics()
sys.exit(int(rig.missed > 0))
