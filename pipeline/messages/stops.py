"""Messages that any stage may need: work under way, failures, caps, stops and damaged records."""

from dataclasses import replace
from datetime import datetime

from pipeline.messages.escape import clip, code, last_lines, line, log_block, prose
from pipeline.messages.parts import addressed, counted, ending_silently, folded, paragraphs, problem
from pipeline.protocol.orders import GaveUp
from pipeline.protocol.snapshot import Edit, Event, EventKind
from pipeline.protocol.steps import Reason, Wait
from pipeline.protocol.tasks import Stage, Task
from pipeline.settings import SETTINGS_PATH

RETRY = "/pipeline retry"
DISCARDED = "The card was edited, so the pipeline no longer trusts the records in it and may repeat a step."
RESUMED = "A maintainer said to continue."
WORK_STOPPED = "The work was stopped."
GITHUB_REMEDY = "See whether https://www.githubstatus.com lists an outage"

_OTHER_WAYS = {
    Task.REVIEW: ", or `/pipeline pass` to continue without a review",
    Task.REPAIR: ", or push a fix",
    Task.NOTES: ", `/pipeline notes <text>` to write them yourself, or `/pipeline skip-release`",
}


def announcement(wait: Wait, people: list[str]) -> str:
    return paragraphs(f"**{wait.why}**", addressed(people, wait.todo), wait.detail)


def heard(command: str) -> str:
    return f"Heard `/pipeline {command}`."


def started(task: Task, repository_url: str, run: int | None) -> str:
    where = f" in [this run]({repository_url}/actions/runs/{run})" if run else ""
    return f"Started {task.noun}{where}."


def working(task: Task) -> Wait:
    return Wait(Reason.WORKING, "pipeline", f"Working on {task.noun}.", task=task)


def working_elsewhere(task: Task, deadline: datetime) -> Wait:
    todo = f"If that run has died, type `{RETRY}`, or wait until {deadline:%H:%M} UTC."
    return replace(working(task), todo=todo, command=RETRY)


def attempt_failed(task: Task, why: str) -> str:
    return paragraphs(f"An attempt at {task.noun} failed.", log_block(why, 1500))


def refused(reason: str) -> str:
    return paragraphs("GitHub refused a step.", log_block(reason, 1500))


def _gist(why: str) -> str:
    """Shortens a failure to its first line, which says what failed, and its last, which usually says why."""
    first, _, output = why.strip().partition("\n")
    gist = line(f"{first} {output.rpartition(chr(10))[2]}".replace("`", ""), 400)
    return gist if gist.endswith((".", "…")) else f"{gist}."


def will_retry(task: Task, why: str, at: datetime | None = None) -> Wait:
    failed = f"An attempt at {task.noun} failed: {_gist(why)}"
    return Wait(Reason.FAILURE, "pipeline", failed, "The next run tries again.", until=at)


def out_of_attempts(task: Task, starts: int, why: str) -> Wait:
    last = f": {_gist(why)}" if why else "."
    return problem(
        f"Stopped {task.noun} after {counted(starts, 'attempt')}{last}",
        f"Type `{RETRY}` for one more{_OTHER_WAYS.get(task, '')}.",
        RETRY,
        log_block(why, 1500) if len(why) > 200 or "\n" in why else "",
    )


def outage(agent: str, why: str, until: datetime | None) -> Wait:
    waits = f"The model of the agent {code(agent)} is unavailable, so all work that needs it waits."
    todo = f"It continues by itself when the model is back, and uses up no attempts. To try now, type `{RETRY}`."
    return Wait(Reason.OUTAGE, "pipeline", waits, todo, RETRY, log_block(why, 1500), until=until)


def outage_lasts(task: Task, tries: int, why: str) -> Wait:
    return problem(
        f"Stopped {task.noun}, as its model was unavailable {tries} times in a row.",
        f"Check the vendor's status and the agent's settings. Then type `{RETRY}`{_OTHER_WAYS.get(task, '')}.",
        RETRY,
        log_block(why, 1500),
    )


def red_base(task: Task, base: str, why: str) -> Wait:
    stopped = f"The set-up or the tests fail on {code(base)} itself, so {task.noun} could not be verified."
    todo = (
        f"Fix {code(base)}, and the work continues by itself. To have the agent fix it, type `{RETRY}`. "
        f"If your own CI passes there, the settings may be at fault: try `setup` and `fix.verify` of `{SETTINGS_PATH}` "
        "with `pipeline doctor --run`."
    )
    return ending_silently(problem(stopped, todo, RETRY, log_block(why, 1500), Reason.RED_BASE))


def gave_up(outcome: GaveUp) -> str:
    return paragraphs(prose(outcome.summary), folded("The end of the output", log_block(outcome.log)))


def out_of_tries(outcome: GaveUp, limit: int) -> str:
    """Returns the reason for a record, as plain text."""
    said = clip(f"No try passed. {outcome.summary}", limit // 2)
    return f"{said}\n{last_lines(outcome.log, limit - len(said) - 1)}".strip()


def cost_cap(spent: float, cap: float, budget: float) -> Wait:
    why = f"The agents have cost ${spent:.2f} here, and the cap is ${cap:.2f}."
    return problem(why, f"Type `{RETRY}` to allow another ${budget:.2f}, or raise `limits.usd-per-issue`.", RETRY)


def daily_cap(cap: int) -> Wait:
    why = f"The cap of {counted(cap, 'agent run')} in 24 hours is reached; this continues when there is room."
    todo = f"Type `{RETRY}` to run it now, or raise `limits.agent-runs-per-day`."
    return ending_silently(problem(why, todo, RETRY, reason=Reason.DAILY_CAP))


def strangers_share(cap: int) -> Wait:
    why = f"Half of the day's {counted(cap, 'agent run')} are used. The rest is for approved work."
    return replace(daily_cap(cap), why=f"{why} This continues later.")


def overdue(wait: Wait, minutes: float, remedy: str) -> Wait:
    why = f"{wait.why} That has not changed in {minutes:g} minutes."
    return ending_silently(problem(why, f"{remedy}, or type `{RETRY}` to wait again.", RETRY))


def crowded(number: int) -> str:
    return (
        f"Too many people have typed commands on #{number} for each to be looked up. "
        "A maintainer who was not heard can type it again, or be listed under `maintainers` in the settings."
    )


def on_hold(number: int) -> Wait:
    return problem(f"#{number} is on `hold`.", "Remove the label to continue.")


def command_waits_for_hold(number: int) -> str:
    return f"Nothing happens here while #{number} has the label `hold`. Remove it, and your command is taken up."


def stopped(is_pull: bool, is_open: bool, on_issue: int | None) -> Wait:
    by = f"Stopped by `/pipeline stop` on #{on_issue}." if on_issue else "Stopped."
    if is_pull and not is_open:
        todo = f"Type `{RETRY}` to continue, or `/pipeline close` to give up the rest."
        return problem(f"{by} Nothing more is started here, though a run that has begun continues.", todo, RETRY)
    if is_pull:
        todo = f"Type `{RETRY}`, `/pipeline fix <note>` or `/pipeline ship` to continue."
        return problem(f"{by} Nothing is pushed or merged, but checks and reviews continue.", todo, RETRY)
    why = f"{by} The pipeline pushes and merges none of its own work for this issue."
    return problem(why, f"Type `{RETRY}` to continue.", RETRY)


def issue_ineligible(number: int, cause: Event | Edit) -> Wait:
    happened = "was edited by someone who is no maintainer"
    if isinstance(cause, Event) and cause.kind is EventKind.CLOSED:
        happened = "was closed"
    elif isinstance(cause, Event) and cause.kind is not EventKind.RENAMED:
        happened = f"{'got' if cause.kind is EventKind.LABELED else 'lost'} the label {code(cause.subject or '')}"
    return _no_agent_works(f"#{number} {happened}")


def issue_gone() -> Wait:
    return _no_agent_works("Its issue was deleted or transferred")


def _no_agent_works(why: str) -> Wait:
    todo = f"Type `{RETRY}` to continue all the same, or `/pipeline close` to close it."
    return problem(f"{why}, so no agent works on this pull request any more.", todo, RETRY)


def paused() -> Wait:
    return problem("The pipeline is paused.", f"Remove `paused` from `{SETTINGS_PATH}` to continue.")


def damaged(what: str, command: str) -> Wait:
    happened = "is missing" if what == "missing" else f"was {what}"
    return problem(
        f"One of the pipeline's comments {happened}, so its records here cannot be trusted.",
        f"Type `/pipeline {command}` to start afresh.",
        f"/pipeline {command}",
        "Reviews and approvals are then needed again. Pushes, merges and deploys are remembered.",
    )


def newer_format() -> Wait:
    why = "A newer version of the pipeline has written records here, and this version cannot read them."
    return problem(why, "Update the action's version in every workflow that uses it.")


def other_stage(stage: Stage) -> Wait:
    return Wait(Reason.OTHER_STAGE, "pipeline", f"The next step belongs to the stage `{stage}`.")
