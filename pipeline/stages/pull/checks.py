"""Checks come before the review: the project's own, then GitHub's. Pre-merge checks take the same path."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pipeline.config import Entry
from pipeline.messages import checks as texts
from pipeline.messages.escape import tail
from pipeline.protocol.commands import is_sha
from pipeline.protocol.orders import Ran
from pipeline.protocol.questions import ChecksAt, Run, RunById
from pipeline.protocol.records import Asked, Checked, Intent, Noted, Record, Verdict
from pipeline.protocol.snapshot import Check
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.text import sha256
from pipeline.protocol.view import View
from pipeline.protocol.writes import Refused, Rerun
from pipeline.stages import jobs
from pipeline.stages.pull import briefs, check_results, dispatch, rework
from pipeline.stages.pull.approval import approval_of
from pipeline.stages.pull.check_results import results as results
from pipeline.stages.stops import ask, retries

LOG_ROOM = 8_000  # Characters, shared by the failures in one record. Escaped, each can take six.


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
        return _judge_commands(view, stop, checked.entry)
    lease = jobs.take(view, jobs.Job(task, key))
    if not isinstance(lease, Record):
        return lease
    ran = jobs.outcome_of(view, lease)
    if not isinstance(ran, Ran):
        return jobs.order(view, lease, view.pull.head)
    room = LOG_ROOM // max(sum(not outcome.passed for outcome in ran.outcomes), 1)
    outcomes = tuple(o.model_copy(update={"log": "" if o.passed else tail(o.log, room)}) for o in ran.outcomes)
    entry = Checked(key=key, ends=lease.id, outcomes=outcomes, base=lease.entry.base or "")
    return view.note(entry, texts.ran(outcomes))


def _judge_commands(view: View, stop: str, checked: Checked) -> Step | None:
    failed = [outcome for outcome in checked.outcomes if not outcome.passed]
    if own := [outcome for outcome in failed if not outcome.fails_on_base]:
        problem = texts.failed([Check(outcome.name, "failed") for outcome in own], own[0].log)
        return rework.repair(view, stop, problem, lambda: briefs.outputs(own))
    names = [Check(outcome.name, "failed") for outcome in failed]
    return _base_is_broken(view, stop, names, still=checked.base == view.pull.base_tip) if failed else None


def _workflow(view: View, task: str, file: str) -> Step | None:
    head = view.pull.head
    key = f"{task}:{head}:{view.epoch}:{file}"
    # A dispatched workflow has the repository's secrets, so a fork's commit needs a maintainer's word.
    follows = [command for command, _ in view.heard(view.current, "follow")]
    if view.pull.fork and not any(is_sha(word) and head.startswith(word) for c in follows for word in c.words):
        topic = f"{view.epoch}:{len(follows)}"
        return ask(view, f"fork:{head}", texts.fork_needs_follow(file, head), topic=topic, retry=False)

    def failed(run: Run) -> Step:
        check = Check(file, "failed", url=run.url, run=run.id)
        return _rerun(view, key, [check]) or _repair(view, key, [check])

    step = dispatch.drive(view, jobs.Job(task, key, workflow=file), {"sha": head}, failed)
    run = dispatch.run_of(view, key) if isinstance(step, Wait) and step.on_workflow else None
    if run and _overdue(view, key, run.started_at or run.created_at):
        return _ask_about_delay(view, key, [Check(file, "pending", url=run.url)])
    return step


def githubs(view: View) -> Step | None:
    key, seen = f"ci:{view.pull.head}", check_results.on_head(view)
    reviewed = view.current.last(Verdict, one_off=False)
    if all(check.state != "pending" for check in seen) and (not reviewed or _last_look_is_due(view)):
        seen += check_results.unlisted_runs(view, seen)
    if held := [check for check in seen if check.state == "held"]:
        return ask(view, key, texts.held(held), topic="held", retry=False)
    pending = [check for check in seen if check.state == "pending"]
    failed = [check for check in seen if check.state == "failed"]
    if failed and not pending:
        return _rerun(view, key, failed) or _judge_failure(view, key, failed)
    missing = check_results.missing(view)
    if missing and not pending and view.pull.conflicts:  # They will never start.
        return rework.resolve_conflict(view)
    commits = (view.snapshot.repository.tip, view.pull.head)
    if pending or missing or (not seen and not reviewed and check_results.could_start(view, *commits)):
        return _wait_for(view, key, pending + missing)
    return None


def _last_look_is_due(view: View) -> bool:
    """A run can turn up after the review. Listing runs costs a request, so that waits for the approval."""
    about_to_merge = approval_of(view) and not view.current.last(Intent)
    return bool(about_to_merge) and check_results.could_start(view, view.snapshot.repository.tip)


def _wait_for(view: View, key: str, pending: list[Check]) -> Step | None:
    """A push has no time of its own on GitHub, so the wait is measured from a record. A held run stops the clock."""
    since = view.current.last(Noted, key=key)
    if not since or view.position(since) < view.position(view.current.last(Asked, key=f"{key}/held")):
        return view.note(Noted(key=key), texts.WAITING)
    if not pending:
        settled = since.at + timedelta(seconds=view.config.limits.settle_seconds)
        return texts.settling(settled) if view.snapshot.now < settled else None
    starts = (check.started_at for check in (*pending, *check_results.on_head(view)) if check.started_at)
    late = _overdue(view, key, max([since.at, *starts]))
    return _ask_about_delay(view, key, pending) if late else texts.running(pending)


def _overdue(view: View, key: str, since: datetime) -> bool:
    since = max([since, *(retry.at for retry in retries(view, key))])
    return view.snapshot.now - since >= timedelta(minutes=view.config.limits.checks_minutes)


def _ask_about_delay(view: View, key: str, pending: list[Check]) -> Step:
    return ask(view, key, texts.overdue(pending, view.config.limits.checks_minutes), topic="late")


def _rerun(view: View, key: str, failed: list[Check]) -> Step | None:
    """Failed jobs get one more run, and one for each `retry`. GitHub's count of attempts is the memory."""
    asked = retries(view, key)
    for run in filter(None, (view.ask(RunById(check.run)) for check in failed if check.run)):
        if run.conclusion in (None, "success"):  # It changed between two reads.
            return texts.running([check for check in failed if check.run == run.id])
        # People's own re-runs raise the count too, so a `retry` after the latest attempt counts in any case.
        due = run.attempt < 2 + len(asked) or any(retry.at > (run.started_at or retry.at) for retry in asked)
        write = Rerun(run.id, run.attempt)
        if due and not isinstance(view.worker.replies.get(write), Refused):
            return write
    return None


def _judge_failure(view: View, key: str, failed: list[Check]) -> Step:
    on_base = check_results.newest(view, view.ask(ChecksAt(view.pull.base_tip))) if view.pull.base_tip else []
    own = [c for c in failed if not any(b.name == c.name and b.state == "failed" for b in on_base)]
    blamed_base = view.position(view.current.last(Asked, key=f"{key}/base")) > view.latest(*retries(view, key))
    if own and not blamed_base:
        return _repair(view, key, own)
    passing = {check.name for check in on_base if check.state == "passed"}
    return _base_is_broken(view, key, failed, still=not own or not passing.issuperset(c.name for c in failed))


def _base_is_broken(view: View, key: str, failed: list[Check], still: bool) -> Step:
    """Not this pull request's fault. Once the base is mended, merging it in brings the cure."""
    if still:
        return ask(view, key, texts.fails_on_base(failed, view.pull.base), topic="base")
    problem = texts.needs_mended_base(view.pull.base)
    if rework.may_repair(view):
        return rework.update(view, key, problem)
    return ask(view, key, rework.for_author(view, problem), topic="update")


def _repair(view: View, key: str, failed: list[Check]) -> Step:
    return rework.repair(view, key, texts.failed(failed), lambda: briefs.logs(view, failed))
