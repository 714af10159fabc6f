"""The card: one comment that says where a pull request stands, whose move it is and what to type."""

from dataclasses import dataclass

from pipeline.messages.checks import names
from pipeline.messages.escape import code, line, link
from pipeline.messages.parts import listed, paragraphs, short
from pipeline.messages.review import tally
from pipeline.protocol.records import Verdict
from pipeline.protocol.snapshot import Check, State
from pipeline.protocol.steps import Done, Wait

_ROWS = ("draft", "checks", "review", "stacked", "merge", "deploy", "release", "done")
_MOVERS = {"maintainer": "A maintainer's move", "author": "The author's move"}


@dataclass(frozen=True)
class Facts:
    row: str
    resting: Wait | Done
    state: State
    head: str
    checks: list[Check]
    verdict: Verdict | None
    verdict_url: str
    waived: bool
    approver: str | None
    options: tuple[str, ...]
    merge_commit: str | None
    branch_kept: bool
    runs: list[tuple[str, str]]
    cost: tuple[float, bool]


def card(facts: Facts) -> str:
    resting, verdict = facts.resting, facts.verdict
    folders = [f"{code(folder)} {files}" for folder, files in verdict.folders.items()] if verdict else []
    is_offer = facts.row == "merge" and isinstance(resting, Wait) and resting.kind == "normal"
    return paragraphs(
        f"### {resting.why}",
        _move(resting) if isinstance(resting, Wait) else None,
        resting.detail if is_offer and isinstance(resting, Wait) else None,
        "\n".join(["| | | |", "|-|-|-|", *_rows(facts)]),
        f"Changed files: {' · '.join(folders)}" if folders else None,
        f"Commit {short(facts.head)} · Cost so far: {cost(*facts.cost)}",
    )


def cost(known: float, complete: bool) -> str:
    if complete:
        return f"${known:.2f}"
    return f"at least ${known:.2f}" if known else "unknown"


def _move(wait: Wait) -> str:
    if wait.who in _MOVERS:
        return f"**{_MOVERS[wait.who]}.** {wait.todo}"
    return f"Nothing for you to do: it is {'the pipeline' if wait.who == 'pipeline' else wait.who}'s move."


def _rows(facts: Facts) -> list[str]:
    runs = {
        row: listed([link(kind, url) for kind, url in facts.runs if (kind == "deploy") == (row == "deploy")])
        for row in ("deploy", "release")
    }
    details = {"checks": _checks(facts), "review": _review(facts), "merge": _merge(facts), **runs}
    chosen = {"release" if option == "preview" else option for option in facts.options}
    shown = {"checks", "review", "merge", *chosen} | ({facts.row} & {"draft", "stacked"})
    return [f"| {_mark(facts, row)} | {row.capitalize()} | {details.get(row, '')} |" for row in _ROWS if row in shown]


def _mark(facts: Facts, row: str) -> str:
    resting, verdict = facts.resting, facts.verdict
    if facts.state != "open" and not facts.approver:  # It ended outside the pipeline, at whatever point.
        return "✅" if row != "merge" and (facts.waived or (verdict and verdict.passed)) else "➖"
    if row == facts.row and isinstance(resting, Wait):
        return "⚠️" if resting.kind == "problem" else "👉" if resting.who in _MOVERS else "⏳"
    if row == "release" and facts.row == "done" and all(kind == "deploy" for kind, _ in facts.runs):
        return "➖"
    return "✅" if _ROWS.index(row) < _ROWS.index(facts.row) else "⬜"


def _checks(facts: Facts) -> str:
    groups = (
        (state, [c for c in facts.checks if c.state == state]) for state in ("failed", "held", "pending", "passed")
    )
    return "; ".join(f"{names(checks)} {state}" for state, checks in groups if checks) or "none reported"


def _review(facts: Facts) -> str:
    verdict = facts.verdict
    found = (
        f"{link(tally(verdict), facts.verdict_url)}, by {line(verdict.reviewer or 'another reviewer')}"
        if verdict
        else ""
    )
    return "; ".join(filter(None, (found, "passed by a maintainer" if facts.waived else "")))


def _merge(facts: Facts) -> str:
    kept = facts.row == "done" and "delete-branch" in facts.options and facts.branch_kept
    parts = (
        facts.approver and f"approved by {line(facts.approver)}",
        facts.merge_commit and f"merged as {short(facts.merge_commit)}",
        "the branch was kept" if kept else "",
    )
    return ", ".join(filter(None, parts))
