"""Prints each figure beside its target, and exits 1 if one is missed. Name scenarios to run only those."""

import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks import busy, idle, outage, scale, start, story, wait

SCENARIOS = {
    "issue": story.to_a_deploy,
    "deploys": story.deploys,
    "wait": wait.to_the_offer,
    "rework": story.rework,
    "pushes": story.pushes,
    "history": story.history,
    "idle": idle.month,
    "red-base": idle.red_base,
    "unfollowed": idle.unfollowed_pull_request,
    "default-branch": idle.push_to_the_default_branch,
    "long-issue": idle.comment_on_a_long_issue,
    "lines": idle.lines,
    "busy-day": busy.day,
    "outage": outage.down,
    "one-process": story.in_one_process,
    "wake": start.idle_wake,
    "cold-start": start.cold_start,
    "agent-start": start.agent_cold_start,
    "sweep": scale.sweeps,
    "timeline": scale.timelines,
    "report": scale.report,
    "files": scale.changed_files,
}

if unknown := set(sys.argv[1:]) - set(SCENARIOS):
    sys.exit(f"There is no scenario {', '.join(unknown)}. Choose from {', '.join(SCENARIOS)}.")
table, missed = Table("Work", "Measured", "With GITHUB_TOKEN", "Target", "Met", box=None), False
for name in sys.argv[1:] or SCENARIOS:
    print(f"Measuring {name}...", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        for row in SCENARIOS[name](Path(folder)):
            met = {True: "yes", False: "NO", None: ""}[row.met]
            table.add_row(row.work, row.measured, row.beside, row.target, met)
            missed = missed or row.met is False
Console(width=200).print(table)
sys.exit(missed)
