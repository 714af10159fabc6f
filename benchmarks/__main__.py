"""Prints each figure beside its target, and exits 1 if one is missed. Name scenarios to run only those."""

import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks import scale, start, story

SCENARIOS = {
    "one-process": story.in_one_process,
    "jobs": story.in_separate_jobs,
    "wake": start.idle_wake,
    "cold-start": start.cold_start,
    "sweep": scale.sweeps,
    "timeline": scale.timelines,
    "files": scale.changed_files,
}

if unknown := set(sys.argv[1:]) - set(SCENARIOS):
    sys.exit(f"There is no scenario {', '.join(unknown)}. Choose from {', '.join(SCENARIOS)}.")
table, missed = Table("Work", "Measured", "Target", "Met", box=None), False
for name in sys.argv[1:] or SCENARIOS:
    print(f"Measuring {name}...", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        for row in SCENARIOS[name](Path(folder)):
            table.add_row(row.work, row.measured, row.target, {True: "yes", False: "NO", None: ""}[row.met])
            missed = missed or row.met is False
Console(width=160).print(table)
sys.exit(missed)
