"""Checks come before the review: the project's own, then GitHub's. Pre-merge checks take the same path."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pipeline.config import Entry
from pipeline.messages import checks as texts
from pipeline.messages.escape import tail
from pipeline.protocol.labels import STATUS_CONTEXT, WORKFLOW_PREFIX
from pipeline.protocol.orders import Passage, Ran
from pipeline.protocol.questions import (
    ChecksAt,
    FailureLog,
    RequiredCheck,
    RequiredChecks,
    Run,
    RunById,
    RunsAt,
    Workflows,
)
from pipeline.protocol.records import Asked, Checked, Noted, Record, Started, Succeeded, Verdict
from pipeline.protocol.snapshot import Check
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.text import sha256
from pipeline.protocol.view import View
from pipeline.protocol.writes import Refused, Rerun
from pipeline.stages import jobs
from pipeline.stages.pull import dispatch, rework
from pipeline.stages.stops import ask, retries

LOG_ROOM = 12_000  # Characters, shared by the failures in one record.
_STARTED_BY_A_PULL = {"pull_request", "pull_request_target", "push"}


def projects(view: View) -> Step | None:
    return _entries(view, "checks", view.config.checks)


def premerge(view: View) -> Step | None:
    return _entries(view, "premerge", view.config.premerge)


def _entries(view: View, task: str, entries: Sequence[Entry]) -> Step | None:
    commands = [entry for entry in entries if entry.run]
    step = _commands(view, task, commands) if commands else None
    for file in (entry.workflow for entry in entries if entry.workflow):
        step = step or _workflow(view, task, file)
    return step


def _commands(view: View, task: str, commands: list[Entry]) -> Step | None:
    stop = f"{task}:{view.pull.head}"
    key = f"{stop}:{view.epoch}:{sha256(repr([(c.name, c.run) for c in commands]))[:12]}:{len(retries(view, stop))}"
    if checked := view.chain.last(Checked, key=key):
        failed = [outcome for outcome in checked.entry.outcomes if not outcome.passed]
        if not failed:
            return None
        names = [Check(outcome.name, "failed") for outcome in failed]
        if all(outcome.fails_on_base for outcome in failed):
            return _base_is_broken(view, stop, names, still=checked.entry.base == view.pull.base_tip)
        logs = [Passage(heading="The output of a failed check", text=f"{o.name}\n{o.log}") for o in failed]
        return rework.repair(view, stop, texts.failed(names, failed[0].log), lambda: logs)
    lease = jobs.take(view, jobs.Job(task, key))
    if not isinstance(lease, Record):
        return lease
    ran = jobs.outcome_of(view, lease)
    if not isinstance(ran, Ran):
        return jobs.order(view, lease, view.pull.head)
    room = LOG_ROOM // max(sum(not outcome.passed for outcome in ran.outcomes), 1)
    outcomes = tuple(o.model_copy(update={"log": "" if o.passed else tail(o.log, room)}) for o in ran.outcomes)
    return view.note(
        Checked(key=key, ends=lease.id, outcomes=outcomes, base=lease.entry.base or ""), texts.ran(outcomes)
    )


def _workflow(view: View, task: str, file: str) -> Step | None:
    head = view.pull.head
    key = f"{task}:{head}:{view.epoch}:{file}"
    # A dispatched workflow has the repository's secrets, so a fork's commit needs a maintainer's word.
    cleared = (
        head.startswith(word) for c, _ in view.heard(view.current, "follow") for word in c.words if len(word) >= 7
    )
    if view.pull.fork and not any(cleared):
        return ask(view, f"fork:{head}", texts.fork_needs_follow(file, head), retry=False)

    def failed(run: Run) -> Step:
        check = Check(file, "failed", url=run.url, run=run.id)
        return _rerun(view, key, [check]) or _repair(view, key, [check])

    step = dispatch.drive(view, jobs.Job(task, key, workflow=file), {"sha": head}, failed)
    lease = view.memory.last(Started, key=key)
    if lease and isinstance(step, Wait) and step.on_workflow and _overdue(view, key, lease.at):
        return ask(
            view,
            key,
            texts.overdue([Check(file, "pending")], view.config.limits.checks_minutes),
            topic="late",
        )
    return step


def _is_ours(view: View, workflow: str) -> bool:
    return workflow.startswith(WORKFLOW_PREFIX) or (bool(workflow) and workflow == view.worker.workflow)


def newest(view: View, checks: Iterable[Check]) -> list[Check]:
    """GitHub keeps superseded runs, in no useful order. Our own jobs and status are no checks."""
    latest = {(check.source, check.name.lower()): check for check in sorted(checks, key=lambda check: check.id)}
    foreign = (c for c in latest.values() if not _is_ours(view, c.workflow) and c.name.lower() != STATUS_CONTEXT)
    return sorted(foreign, key=lambda check: check.name)


def results(view: View) -> list[Check]:
    """All that is known of this head's checks."""
    last = [record for record in view.current.all(Checked) if record.entry.key.startswith("checks:")][-1:]
    own = [Check(o.name, "passed" if o.passed else "failed") for record in last for o in record.entry.outcomes]
    runs = [record.entry for record in view.current.all(Succeeded) if record.entry.key.startswith("checks:")]
    return (
        own
        + [Check(run.key.rpartition(":")[2], "passed", url=run.url) for run in runs]
        + newest(view, view.pull.checks)
    )


def githubs(view: View) -> Step | None:
    key, seen = f"ci:{view.pull.head}", newest(view, view.pull.checks)
    reviewed = view.current.last(Verdict, one_off=False)
    if not reviewed and all(check.state != "pending" for check in seen):
        seen += _runs_without_checks(view, seen)
    missing = _missing(view, seen)
    if held := [check for check in seen if check.state == "held"]:
        return ask(view, key, texts.held(held), topic="held", retry=False)
    pending = [check for check in seen if check.state == "pending"]
    failed = [check for check in seen if check.state == "failed"]
    if failed and not pending:
        return _rerun(view, key, failed) or _judge_failure(view, key, failed)
    if not (pending or missing or (not seen and not reviewed and _could_start(view))):
        return None
    # A push has no time of its own on GitHub, so the wait is measured from a record.
    since = view.current.last(Noted, key=key)
    if not since:
        return view.note(Noted(key=key), texts.WAITING)
    if not (pending or missing):
        settled = since.at + timedelta(seconds=view.config.limits.settle_seconds)
        return texts.settling(settled) if view.snapshot.now < settled else None
    if _overdue(view, key, max([since.at, *(check.started_at for check in seen if check.started_at)])):
        return ask(view, key, texts.overdue(pending + missing, view.config.limits.checks_minutes), topic="late")
    return texts.running(pending + missing)


def _runs_without_checks(view: View, seen: list[Check]) -> list[Check]:
    """A run that is held, queued or unable to start can be absent from the commit's checks."""
    runs = sorted(view.ask(RunsAt(view.pull.head)), key=lambda run: run.id)
    latest = {(run.file, run.event): run for run in runs if run.event in _STARTED_BY_A_PULL}
    found = []
    for run in latest.values():
        check = Check(run.workflow, "pending", url=run.url, started_at=run.started_at, run=run.id)
        if _is_ours(view, run.workflow) or run.id == view.worker.run:
            continue
        if run.conclusion in (None, "action_required"):
            found.append(replace(check, state="held") if run.conclusion else check)
        elif run.conclusion == "startup_failure" and all(each.run != run.id for each in seen):
            found.append(replace(check, state="failed"))
    return found


def _missing(view: View, seen: list[Check]) -> list[Check]:
    required = [*map(RequiredCheck, view.config.required_checks), *view.ask(RequiredChecks(view.pull.base))]
    ours = {
        STATUS_CONTEXT,
        *(check.name.lower() for check in view.pull.checks if _is_ours(view, check.workflow)),
    }
    absent = (
        rule.name
        for rule in required
        if rule.name.lower() not in ours
        and not any(
            c.name.lower() == rule.name.lower() and (not (rule.app and c.app) or rule.app == c.app) for c in seen
        )
    )
    return [Check(name, "pending", summary=texts.NOT_REPORTED) for name in dict.fromkeys(absent)]


def _could_start(view: View) -> bool:
    commits = (view.snapshot.repository.tip, view.pull.head)
    workflows = (workflow for commit in commits for workflow in view.ask(Workflows(commit)).values())
    return any(each.triggers & _STARTED_BY_A_PULL and not _is_ours(view, each.name) for each in workflows)


def _overdue(view: View, key: str, since: datetime) -> bool:
    since = max([since, *(retry.at for retry in retries(view, key))])
    return view.snapshot.now - since >= timedelta(minutes=view.config.limits.checks_minutes)


def _rerun(view: View, key: str, failed: list[Check]) -> Step | None:
    """Failed jobs get one more run, and one for each `retry`. GitHub's count of attempts is the memory."""
    for run in filter(None, (view.ask(RunById(check.run)) for check in failed if check.run)):
        if run.conclusion in (None, "success"):
            return texts.running([check for check in failed if check.run == run.id])
        write = Rerun(run.id, run.attempt)
        if run.attempt < 2 + len(retries(view, key)) and not isinstance(view.worker.replies.get(write), Refused):
            return write
    return None


def _judge_failure(view: View, key: str, failed: list[Check]) -> Step:
    on_base = newest(view, view.ask(ChecksAt(view.pull.base_tip))) if view.pull.base_tip else []
    if own := [c for c in failed if not any(b.name == c.name and b.state == "failed" for b in on_base)]:
        if view.position(view.current.last(Asked, key=f"{key}/base")) <= view.latest(*retries(view, key)):
            return _repair(view, key, own)
        passing = {check.name for check in on_base if check.state == "passed"}
        return _base_is_broken(view, key, failed, still=not passing.issuperset(check.name for check in failed))
    return _base_is_broken(view, key, failed, still=True)


def _base_is_broken(view: View, key: str, failed: list[Check], still: bool) -> Step:
    """Not this pull request's fault. Once the base is mended, merging it in brings the cure."""
    wait = texts.fails_on_base(failed, view.pull.base)
    return (
        ask(view, key, wait, topic="base")
        if still
        else rework.update(view, key, texts.needs_mended_base(view.pull.base))
    )


def _repair(view: View, key: str, failed: list[Check]) -> Step:
    def logs() -> list[Passage]:
        texts_of = (
            f"{c.name}: {c.summary}\n{view.ask(FailureLog(c.run, c.id or None)) if c.run else ''}" for c in failed[:5]
        )
        return [Passage(heading="A failed check, with the end of its log", text=text) for text in texts_of]

    return rework.repair(view, key, texts.failed(failed), logs)
