"""Messages about checks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pipeline.messages.escape import code, line, link, log_block
from pipeline.messages.parts import ending_silently, folded, listed, paragraphs, problem
from pipeline.messages.stops import RETRY
from pipeline.protocol.orders import CommandOutcome
from pipeline.protocol.snapshot import Check
from pipeline.protocol.steps import Reason, Wait

WAITING = "Waiting for checks."


def names(checks: Sequence[Check]) -> str:
    return listed([link(c.name, c.url) + ("" if c.reported else " (required, but not reported)") for c in checks])


def told_apart(checks: Sequence[Check], among: Sequence[Check]) -> list[Check]:
    """Gives its full name to each check that has a namesake in another workflow."""

    def has_namesake(check: Check) -> bool:
        return any(other.name == check.name and other.workflow != check.workflow for other in among)

    return [replace(check, name=check.full_name) if has_namesake(check) else check for check in checks]


def with_red_base(offer: Wait, failed: Sequence[Check], other_base: str | None = None) -> Wait:
    base = code(other_base) if other_base else "The default branch"
    return replace(offer, detail=paragraphs(f"⚠️ **{base} is red:** {names(failed)} failed there.", offer.detail))


def ran(outcomes: Sequence[CommandOutcome]) -> str:
    return "Ran " + listed([f"{line(o.name)} ({'passed' if o.passed else 'failed'})" for o in outcomes]) + "."


def running(checks: Sequence[Check]) -> Wait:
    return Wait(Reason.CHECKS, "CI", f"Waiting for {names(checks)}.")


def settling(until: datetime, absent: Sequence[Check] = ()) -> Wait:
    why = "No check has reported yet; waiting a moment for one to start."
    return Wait(Reason.WORKFLOW, "CI", awaited(absent).why if absent else why, until=until)


def awaited(checks: Sequence[Check]) -> Wait:
    return Wait(Reason.CHECKS, "CI", f"Waiting for {names(checks)}, which ran on an earlier commit.")


def never_came(checks: Sequence[Check], minutes: float) -> Wait:
    why = f"No result from {names(checks)} after {minutes:g} minutes, though there was one for an earlier commit."
    return problem(why, f"Make sure that it runs, or type `{RETRY}` to continue without it.", RETRY)


def expired() -> Wait:
    why = "A check had not passed on this commit, and GitHub has deleted its result since."
    return problem(why, f"Push a commit to have it run again, or type `{RETRY}` to continue without it.", RETRY)


def cancelled(checks: Sequence[Check]) -> Wait:
    why = f"Cancelled, so nothing is known about this commit: {names(checks)}."
    if all(check.run for check in checks):
        return problem(why, f"Type `{RETRY}` to run it again. If it ran out of time, raise its limit.", RETRY)
    return ending_silently(problem(why, "Run it again from its own page, and the pipeline continues by itself."))


def held(checks: Sequence[Check]) -> Wait:
    if of_apps := [check for check in checks if check.held_by_app]:
        why = f"A check asks for action: {names(of_apps)}."
        return ending_silently(problem(why, "Open the link and do what it says, and the pipeline continues by itself."))
    why = f"GitHub is holding {names(checks)} until someone approves the run."
    return ending_silently(problem(why, "Open the link, read the change, and approve the run."))


def overdue(checks: Sequence[Check], minutes: float, ignorable: bool) -> Wait:
    why = f"No result from {names(checks)} after {minutes:g} minutes."
    ignore = " To stop waiting for an optional check, add it to `ignored-checks` in the settings." if ignorable else ""
    return problem(why, f"Make sure that it runs, or type `{RETRY}` to wait again.{ignore}", RETRY)


def failed(checks: Sequence[Check], log: str = "") -> Wait:
    todo = f"Push a fix. If the check was at fault, a maintainer's `{RETRY}` tries again."
    return problem(f"Failed: {names(checks)}.", todo, RETRY, folded("The end of the output", log_block(log)))


def fails_on_base(checks: Sequence[Check], base: str) -> Wait:
    why = f"Failed here and on the base branch {code(base)} too, so this change is not at fault: {names(checks)}."
    return ending_silently(problem(why, f"Fix the base branch and the pipeline continues, or type `{RETRY}`.", RETRY))


def needs_fixed_base(base: str) -> Wait:
    why = f"A check failed because of {code(base)}, which has changed since."
    return problem(why, "Merge the base into this branch.")


def fork_needs_follow(workflow: str, head: str) -> Wait:
    why = f"{code(workflow)} would run this fork's code with the repository's secrets."
    command = f"/pipeline follow {head[:12]}"
    return problem(why, f"Read the change, then type `{command}`.", command)
