"""The card: one comment that says where a pull request stands, whose move it is and what to type.

It is a list and not a table, which a phone would squeeze or scroll sideways.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pipeline.messages.checks import names
from pipeline.messages.escape import code, line, link
from pipeline.messages.parts import listed, paragraphs, short
from pipeline.messages.release import Launch
from pipeline.messages.review import tally
from pipeline.protocol.records import Verdict
from pipeline.protocol.snapshot import Check, State
from pipeline.protocol.steps import Done, Wait

DONE, FAILED, STOPPED, YOURS, BUSY, AHEAD, NONE = "✅", "❌", "⚠️", "👉", "⏳", "⬜", "➖"
MOST_DETAILS = 5

_ROWS = ("draft", "checks", "review", "stacked", "merge", "deploy", "release", "done")
_PEOPLE = {"maintainer": "A maintainer's move", "author": "The author's move"}
# For each row, the headline while things go on and when they have stopped.
_HEADLINES = {
    "draft": ("Draft", "Draft"),
    "checks": ("Checking", "Not ready to merge"),
    "review": ("In review", "The review has stopped"),
    "stacked": ("Reviewed, but stacked", "Reviewed, but stacked"),
    "merge": ("Approved, merging", "Approved, but not merged"),
    "deploy": ("Merged, deploying", "Merged, but not deployed"),
    "release": ("Merged, releasing", "Merged, but not released"),
    "done": ("Merged, finishing", "Merged, but not finished"),
}


@dataclass(frozen=True)
class Facts:
    row: str
    resting: Wait | Done
    state: State
    head: str
    checks: list[Check]
    turn: str
    verdict: Verdict | None
    verdict_url: str
    waived: bool
    can_fix: bool
    approver: str | None
    options: tuple[str, ...]
    merge_commit: str | None
    branch_kept: bool
    runs: list[Launch]
    cost: tuple[float, bool]

    @property
    def is_offer(self) -> bool:
        return self.row == "merge" and self.state == "open" and not self.approver

    @property
    def objected(self) -> bool:
        return self.turn in ("blocked", "declined")


class _Row(NamedTuple):
    mark: str
    name: str
    text: str
    details: tuple[str, ...] = ()


def card(facts: Facts) -> str:
    resting, verdict, headline = facts.resting, facts.verdict, _headline(facts)
    folders = [f"{code(folder)} {files}" for folder, files in verdict.folders.items()] if verdict else []
    spent = "Cost" if isinstance(resting, Done) else "Cost so far"
    return paragraphs(
        f"### {_state_mark(facts)} {headline}",
        None if resting.why == f"{headline}." else resting.why,
        _move(resting) if isinstance(resting, Wait) else None,
        resting.detail if facts.is_offer and isinstance(resting, Wait) else None,
        "To have the findings fixed first, type `/pipeline fix`." if _could_polish(facts) else None,
        "\n".join(map(_lines, _rows(facts))),
        f"Changed files: {' · '.join(folders)}" if folders else None,
        f"<sub>Commit {short(facts.head)} · {spent}: {cost(*facts.cost)}</sub>",
    )


def cost(known: float, complete: bool) -> str:
    if complete:
        return f"${known:.2f}"
    return f"at least ${known:.2f}" if known else "unknown"


def _headline(facts: Facts) -> str:
    if isinstance(facts.resting, Done):
        return {"open": "Not followed", "closed": "Closed"}.get(facts.state, "Shipped" if facts.runs else "Merged")
    stopped = facts.resting.kind == "problem"
    if facts.is_offer:
        return "Ready to ship"
    if facts.row == "checks" and any(check.state == "failed" for check in facts.checks):
        return "Checks failed"
    if facts.row == "review" and (facts.objected or facts.turn == "fix"):
        return "Changes requested"
    return _HEADLINES["done" if facts.row == "merge" and facts.state == "merged" else facts.row][stopped]


def _state_mark(facts: Facts) -> str:
    resting = facts.resting
    if isinstance(resting, Done):
        return DONE if facts.state == "merged" else NONE
    return STOPPED if resting.kind == "problem" else YOURS if resting.who in _PEOPLE else BUSY


def _move(wait: Wait) -> str:
    if wait.who in _PEOPLE:
        return f"**{_PEOPLE[wait.who]}.** {wait.todo}"
    mover = "The pipeline" if wait.who == "pipeline" else wait.who
    return f"**{mover}'s move.** {wait.todo or 'Nothing for you to do.'}"


def _could_polish(facts: Facts) -> bool:
    return facts.is_offer and facts.can_fix and not facts.waived and bool(facts.verdict and facts.verdict.findings)


def _lines(row: _Row) -> str:
    more = [f"and {len(row.details) - MOST_DETAILS} more"] if len(row.details) > MOST_DETAILS else []
    first = f"- {row.mark} **{row.name}**" + (f": {row.text}" if row.text else "")
    return "\n  - ".join([first, *row.details[:MOST_DETAILS], *more])


def _rows(facts: Facts) -> list[_Row]:
    rows = [_checks(facts), _review(facts), _merge(facts)]
    if "deploy" in facts.options:
        rows.append(_workflows(facts, "deploy", [run for run in facts.runs if run.kind == "deploy"]))
    if {"preview", "release"}.intersection(facts.options):
        rows.append(_workflows(facts, "release", [run for run in facts.runs if run.kind != "deploy"]))
    return rows


def _mark(facts: Facts, row: str) -> str:
    """By its place, for a row that has no result of its own to show."""
    if isinstance(facts.resting, Done):
        return NONE
    return _state_mark(facts) if row == facts.row else AHEAD


def _checks(facts: Facts) -> _Row:
    groups = {s: [c for c in facts.checks if c.state == s] for s in ("failed", "held", "pending", "passed")}
    text = "; ".join(f"{names(checks)} {state}" for state, checks in groups.items() if checks)
    summaries = tuple(f"{line(c.name, 60)}: {line(c.summary, 140)}" for cs in groups.values() for c in cs if c.summary)
    if groups["failed"]:
        mark = FAILED
    elif _ROWS.index(facts.row) <= _ROWS.index("checks"):
        mark = _mark(facts, "checks")
    elif groups["held"] or groups["pending"]:
        mark = BUSY if facts.state == "open" else NONE
    else:
        mark, text = DONE if text else NONE, text or "none reported"
    return _Row(mark, "Checks", text, summaries)


def _review(facts: Facts) -> _Row:
    verdict = facts.verdict if facts.turn != "review" else None
    mark = DONE if facts.turn == "passed" else FAILED if facts.objected else _mark(facts, "review")
    waived = "passed by a maintainer" if facts.waived else ""
    if not verdict:
        return _Row(mark, "Review", waived)
    found = f"{link(tally(verdict), facts.verdict_url)}, by {line(verdict.reviewer or 'another reviewer')}"
    findings = sorted(verdict.findings, key=lambda finding: finding.severity)
    titles = tuple(f"{finding.severity}: {line(finding.title, 100)}" for finding in findings)
    return _Row(mark, "Review", "; ".join(filter(None, (found, waived))), titles)


def _merge(facts: Facts) -> _Row:
    approved = f"approved by {line(facts.approver)}" if facts.approver else ""
    if not facts.merge_commit:
        waiting = "waits for the one below" if facts.row == "stacked" else "needs approval"
        return _Row(_mark(facts, "merge"), "Merge", approved or (waiting if facts.state == "open" else ""))
    deleting = "delete-branch" in facts.options and facts.row != "merge"
    branch = ("the branch was kept" if facts.branch_kept else "branch deleted") if deleting else ""
    return _Row(DONE, "Merge", ", ".join(filter(None, (approved, f"merged as {short(facts.merge_commit)}", branch))))


def _workflows(facts: Facts, row: str, runs: list[Launch]) -> _Row:
    links = listed([link(run.file, run.url) for run in runs])
    if _ROWS.index(facts.row) <= _ROWS.index(row):
        return _Row(_mark(facts, row), row.capitalize(), links)
    return _Row(DONE if runs else NONE, row.capitalize(), links or "skipped")
