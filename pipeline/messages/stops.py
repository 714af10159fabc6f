"""Messages that any stage may need: work under way, failures, caps and closed gates."""

from dataclasses import replace
from datetime import datetime

from pipeline.messages.escape import line, log_block, prose
from pipeline.messages.parts import addressed, counted, folded, paragraphs, problem
from pipeline.protocol.orders import GaveUp
from pipeline.protocol.steps import Wait

RETRY = "`/pipeline retry`"

_WORK = {
    "triage": "the triage",
    "plan": "the plan",
    "fix": "the fix",
    "open": "the pull request",
    "rework": "the rework",
    "repair": "the repair",
    "review": "the review",
    "checks": "the project's checks",
    "premerge": "the pre-merge checks",
    "update": "the merge of the base branch",
    "notes": "the release notes",
    "diagnose": "the diagnosis",
    "follow-ups": "the follow-up issues",
}


def work_name(task: str) -> str:
    return _WORK.get(task, f"the {task}")


def announcement(wait: Wait, people: list[str]) -> str:
    return paragraphs(f"**{wait.why}**", addressed(people, wait.todo), wait.detail)


def heard(command: str) -> str:
    return f"Heard `/pipeline {command}`."


def started(task: str, repository_url: str, run: int | None) -> str:
    where = f" in [this run]({repository_url}/actions/runs/{run})" if run else ""
    return f"Started {work_name(task)}{where}."


def working(task: str) -> Wait:
    return Wait("pipeline", f"Working on {work_name(task)}.")


def working_elsewhere(task: str, deadline: datetime) -> Wait:
    return replace(working(task), todo=f"If that run has died, type {RETRY}, or wait until {deadline:%H:%M} UTC.")


def attempt_failed(task: str, why: str) -> str:
    return paragraphs(f"An attempt at {work_name(task)} failed.", log_block(why, 1500))


def refused(reason: str) -> str:
    return paragraphs("GitHub refused a step.", log_block(reason, 1500))


def _gist(why: str) -> str:
    """The first line says what failed, and the last line of any output usually says why."""
    first, _, output = why.strip().partition("\n")
    gist = line(f"{first} {output.rpartition(chr(10))[2]}".replace("`", ""), 400)
    return gist if gist.endswith((".", "…")) else f"{gist}."


def will_retry(task: str, why: str, at: datetime | None = None) -> Wait:
    reason = f"An attempt at {work_name(task)} failed: {_gist(why)}"
    return Wait("pipeline", reason, "The next run tries again.", kind="failure", until=at)


def out_of_attempts(task: str, starts: int, why: str) -> Wait:
    last = f": {_gist(why)}" if why else "."
    other_way = {
        "review": ", or `/pipeline pass` to go on without a review",
        "repair": ", or push a fix",
        "notes": ", `/pipeline notes <text>` to write them yourself, or `/pipeline skip-release`",
    }.get(task, "")
    return problem(
        f"Stopped {work_name(task)} after {counted(starts, 'attempt')}{last}",
        f"Type {RETRY} for one more{other_way}.",
        log_block(why, 1500) if len(why) > 200 or "\n" in why else "",
    )


def gave_up(outcome: GaveUp) -> str:
    return paragraphs(prose(outcome.summary), folded("The end of the output", log_block(outcome.log)))


def cost_cap(spent: float, cap: float) -> Wait:
    why = f"The agents have cost ${spent:.2f} here, and the cap is ${cap:.2f}."
    return problem(why, f"Type {RETRY} for one more run, or raise `limits.usd-per-issue`.")


def daily_cap(cap: int) -> Wait:
    why = f"The cap of {counted(cap, 'agent run')} in 24 hours is reached; this goes on when there is room."
    return problem(why, f"Type {RETRY} to run it now, or raise `limits.agent-runs-per-day`.")


def on_hold(number: int) -> Wait:
    return problem(f"#{number} is on `hold`.", "Remove the label to go on.")


def damaged(what: str, command: str) -> Wait:
    happened = "is missing" if what == "missing" else f"was {what}"
    return problem(
        f"One of the pipeline's comments {happened}, so its records here cannot be trusted.",
        f"Type `/pipeline {command}` to start afresh.",
        "Reviews and approvals are then needed again. Pushes, merges and deploys are remembered.",
    )


def newer_format() -> Wait:
    why = "A newer version of the pipeline has written records here, and this version cannot read them."
    return problem(why, "Update the action's version in every workflow that uses it.")


def other_stage(stage: str) -> Wait:
    return Wait("pipeline", f"The next step belongs to the stage `{stage}`.")
