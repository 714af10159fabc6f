"""Disables each safety gate in turn, in a copy of the source, and checks that a test fails.

A gate is held if a test named for it fails by an assertion or by the judge, and passes with the gate in place.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.gates.gate import GATES
from tests.gates.trial import Copy, unheld
from tests.tools import ROOT


def main(arguments=None, gates=GATES, project=ROOT):
    parser = argparse.ArgumentParser(prog="python -m tests.gates", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="a part of a gate's area, id or sentence; by default all"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many at once; by default one a core")
    given = parser.parse_args(arguments)
    names = given.names
    for name in names:
        if not any(_matches(gate, name) for gate in gates):
            parser.error(f"no gate matches {name!r}. The gates are listed in tests/gates/table/.")
    chosen = [gate for gate in gates if not names or any(_matches(gate, name) for name in names)]
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="gates-") as folder:
        copies = [Copy(project, Path(folder, str(number))) for number in range(max(1, min(given.jobs, len(chosen))))]
        problems = unheld(copies, chosen, _tell)
    for id, problem in problems.items():
        print(f"\nNOT HELD: {id}\n  {problem}")
    seconds = time.monotonic() - started
    print(f"\nGates: {len(chosen)}. Held: {len(chosen) - len(problems)}. Not held: {len(problems)}. {seconds:.0f} s.")
    return 1 if problems else 0


def _title(gate):
    return f"{gate.area}: {gate.id}: {gate.says}"


def _matches(gate, name):
    return name.casefold() in _title(gate).casefold()


def _tell(gate, problem):
    print(f"{'MISSED' if problem else 'caught'}  {_title(gate)}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
