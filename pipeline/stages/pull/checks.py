"""Checks come before the review: the project's own, then GitHub's. Pre-merge checks take the same path."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pipeline.messages import backport
from pipeline.messages import checks as texts
from pipeline.messages.escape import tail
from pipeline.protocol import keys
from pipeline.protocol.entries import Checked, Noted, Started
from pipeline.protocol.keys import Key
from pipeline.protocol.orders import REPRODUCTION_CHECK, VERIFY_CHECK, Brief, CommandOutcome, Ran
from pipeline.protocol.proofs import Proof, Proven
from pipeline.protocol.questions import ChecksAt, Run, RunById
from pipeline.protocol.snapshot import Check
from pipeline.protocol.steps import Reason, Step, waits_for
from pipeline.protocol.tasks import Stage, Task
from pipeline.protocol.writes import Rerun
from pipeline.settings import ACTIONS_BOT, Runnable
from pipeline.stages.pull import briefs, deadlines, dispatch, proofs, red_base, rework
from pipeline.stages.pull.approval import approval_of
from pipeline.stages.stops import ask_person
from pipeline.stages.work import WorkRequest, have_done
from pipeline.state import PullState

LOOK_LASTS = timedelta(minutes=1)
MAX_LOG_CHARS = 8_000  # Shared by the failures in one entry. An escaped character can take six.


def of_project(pull: PullState) -> Step | None:
    """The next step until all of `checks` in the settings have passed. Another's push adds `fix.verify` to them."""
    commands = [each for each in pull.config.checks if each.run]
    is_due = proofs.holds_unverified_push(pull) and (bool(commands) or pull.worker.may_do(Stage.CHECKS))
    # Once it has begun, a check that turns up late neither wastes it nor hides its failure.
    has_begun = bool(pull.work.lease(_commands_key(pull, Task.CHECKS, commands, verifies=True)))
    return _run_all(pull, Task.CHECKS, pull.config.checks, verifies=is_due or has_begun)


def premerge(pull: PullState) -> Step | None:
    """The next step until all of `premerge` has passed. Without the stage `checks`, `fix.verify` runs here."""
    is_due = proofs.holds_unverified_push(pull) or proofs.is_unchecked(pull)
    verifies = is_due and not pull.checks.passed_verify(pull.head, Task.CHECKS)
    return _run_all(pull, Task.PREMERGE, pull.config.premerge, verifies=verifies)


def _run_all(pull: PullState, task: Task, runnables: Sequence[Runnable], *, verifies: bool) -> Step | None:
    commands = [each for each in runnables if each.run]
    verifies = verifies and bool(_verify_scripts(pull)) and proofs.may_run(pull)  # gate: verify-forks-confined
    compares = _to_compare(pull, task) and pull.worker.may_do(Stage.CHECKS)
    step = _run_commands(pull, task, commands, verifies) if commands or verifies or compares else None
    for file in (each.workflow for each in runnables if each.workflow):
        step = step or _run_workflow(pull, task, file)
    return step


def _to_compare(pull: PullState, task: Task) -> Proof | None:
    return proofs.for_backport(pull) if task is Task.CHECKS else None


def _verify_scripts(pull: PullState) -> list[str]:
    return [*pull.config.fix.verify, *(duty.proof.run for duty in proofs.binding(pull))]


def _commands_key(pull: PullState, task: Task, commands: list[Runnable], verifies: bool) -> Key:
    retries = pull.stops.retries(keys.failed_commands(task, pull.head))
    key = keys.commands(task, pull.head, pull.epoch, [(each.name, each.run) for each in commands], len(retries))
    return keys.with_verify(key, _verify_scripts(pull)) if verifies else key


def _run_commands(pull: PullState, task: Task, commands: list[Runnable], verifies: bool) -> Step | None:
    key = _commands_key(pull, task, commands, verifies)
    if checked := pull.checks.checked(key):  # gate: commands-once
        return _judge_commands(pull, keys.failed_commands(task, pull.head), checked)

    passed = proofs.passed_on_head(pull) if task is Task.CHECKS else ()
    compares = _to_compare(pull, task)
    if not verifies and not compares and all(each.run in passed for each in commands):  # No job has anything to run.
        outcomes = tuple(CommandOutcome(name=each.name, passed=True) for each in commands)
        return pull.note(Checked(key=key, outcomes=outcomes, base=pull.base_tip or ""), texts.ran(outcomes))

    def record(lease: Started, ran: Ran) -> Step:
        found = (*_reproduction_as_check(pull, ran.compared), *ran.outcomes)
        room = MAX_LOG_CHARS // max(sum(not outcome.passed for outcome in found), 1)
        outcomes = tuple(o.model_copy(update={"log": "" if o.passed else tail(o.log, room)}) for o in found)
        said = backport.reproduction(ran.compared, pull.base) if ran.compared else ""
        entry = Checked(key=key, ends=lease.id, outcomes=outcomes, base=lease.base or "", reproduction=said)
        return pull.note(entry, texts.ran(outcomes) if outcomes else said)

    duties = proofs.binding(pull) if verifies else ()
    brief = Brief(commit=pull.head, passed=passed, verifies=verifies, duties=duties, compares=compares)
    return have_done(pull, WorkRequest(task, key), lambda _: brief, record)


def _reproduction_as_check(pull: PullState, compared: Proven | None) -> list[CommandOutcome]:
    """A backport has to pass the reproduction only if that shows the fault on its base. It was written for another."""
    if not (compared and compared.before and compared.before.fails_as_claimed) or proofs.is_disputed_for_backport(pull):
        return []
    log = f"$ {compared.duty.proof.run}\n{compared.after.output}\n(It {compared.after.in_words}.)"
    return [CommandOutcome(name=REPRODUCTION_CHECK, passed=compared.passes, log=log)]


def _judge_commands(pull: PullState, stop: Key, checked: Checked) -> Step | None:
    failed = [outcome for outcome in checked.outcomes if not outcome.passed]
    if not failed:
        return None
    passed_before = VERIFY_CHECK if proofs.base_was_fixed_here(pull, checked.base) else None

    def is_inherited(outcome: CommandOutcome) -> bool:
        if not outcome.fails_on_base or outcome.name == passed_before:
            return False
        return not red_base.is_the_issue(pull, Check(outcome.name, "failed"))

    if own := [outcome for outcome in failed if not is_inherited(outcome)]:
        problem = texts.failed([Check(outcome.name, "failed") for outcome in own], own[0].log)
        return rework.repair(pull, stop, problem, lambda: briefs.outputs(pull, own))
    names = [Check(outcome.name, "failed") for outcome in failed]
    return _base_is_broken(pull, stop, names, still=checked.base == pull.base_tip)


def _run_workflow(pull: PullState, task: Task, file: str) -> Step | None:
    # A dispatched workflow has the repository's secrets, so a maintainer has to name a fork's commit.
    if pull.is_fork and not pull.checks.head_was_named:
        topic = keys.topic(pull.epoch, pull.checks.follows_of_head)
        return ask_person(
            pull, keys.fork(pull.head), texts.fork_needs_follow(file, pull.head), topic=topic, retry=False
        )
    key = keys.check_workflow(task, pull.head, pull.epoch, file)

    def failed(run: Run) -> Step:
        check = Check(file, "failed", url=run.url, run=run.id, cancelled=run.conclusion == "cancelled")
        return _rerun(pull, key, [check]) or _ask_if_cancelled(pull, key, [check]) or _repair(pull, key, [check])

    step = dispatch.run_once(pull, WorkRequest(task, key, workflow=file), {"sha": pull.head}, failed)
    run = pull.dispatches.run(key) if waits_for(step, Reason.WORKFLOW) else None
    if run and deadlines.is_overdue(pull, key, run.last_change):
        return _ask_about_delay(pull, key, [Check(file, "pending", url=run.url)], ignorable=False)
    return step


def on_github(pull: PullState) -> Step | None:
    """The next step until all of GitHub's checks on the head have passed. If there are none, `fix.verify` has to."""
    key, seen = keys.ci(pull.head), pull.checks.listed
    reviewed = any(not verdict.one_off for verdict in pull.reviews.ours_on_head)
    if all(check.state != "pending" for check in seen) and (not reviewed or _last_look_is_due(pull)):
        seen += pull.checks.unlisted_runs
    if held := [check for check in seen if check.state == "held"]:  # gate: held-run
        return ask_person(pull, key, texts.held(held), topic=keys.HELD, retry=False)
    pending = [check for check in seen if check.state == "pending"]
    failed = [check for check in seen if check.state == "failed"]
    if failed and not pending:  # gate: failed-check
        return _rerun(pull, key, failed) or _ask_if_cancelled(pull, key, failed) or _judge_failure(pull, key, failed)
    missing = pull.checks.missing  # gate: missing-check
    if missing and not pending and pull.conflicts:  # They will never start.
        return rework.resolve_conflict(pull)
    if pending or missing:
        return _wait_for(pull, key, pending + missing)
    if not seen and pull.checks.has_expired_failure(key):
        return ask_person(pull, key, texts.expired(), topic=keys.MISSING)
    return _wait_for_start(pull, key, seen) or _verify_if_unchecked(pull)


def _wait_for_start(pull: PullState, key: Key, seen: list[Check]) -> Step | None:
    """The wait for checks that have not shown yet. A review of this very head began only after that wait."""
    checks = pull.checks
    if any(not (verdict.one_off or verdict.carried_from) for verdict in pull.reviews.ours_on_head):
        return None
    absent = checks.absent  # gate: absent-check
    # A workflow that has not started along with the others was renamed, or its filters leave this commit out.
    awaited = [check for check in absent if not (check.run and checks.any_run_started)]
    if awaited and pull.conflicts:
        return rework.resolve_conflict(pull)
    if not absent and (seen or not (checks.could_start(pull.repository.tip, pull.head) or checks.base_has_outside_ci)):
        return None
    since = checks.waiting_since(key)
    if not since:
        return pull.note(Noted(key=key), texts.WAITING)
    if not awaited:
        settled = since.at + timedelta(seconds=pull.config.limits.settle_seconds)
        return texts.settling(settled, absent) if pull.now < settled else None
    if deadlines.is_overdue(pull, key, _last_start(since, checks.listed)):
        return ask_person(pull, keys.absent(pull.head), texts.never_came(awaited, pull.config.limits.checks_minutes))
    return replace(texts.awaited(awaited), is_polled=True)


def _verify_if_unchecked(pull: PullState) -> Step | None:
    verifies = proofs.is_unchecked(pull) and pull.worker.may_do(Stage.CHECKS)
    return _run_all(pull, Task.CHECKS, (), verifies=True) if verifies else None


def _last_look_is_due(pull: PullState) -> bool:
    """Whether to list the runs once more before the merge. A run can start late, but listing costs a request."""
    just_looked = any(pull.now - intent.at < LOOK_LASTS for intent in pull.merges.intents_on_head)
    about_to_merge = approval_of(pull) and not just_looked
    return bool(about_to_merge) and pull.checks.could_start(pull.repository.tip, pull.head)


def _wait_for(pull: PullState, key: Key, pending: list[Check]) -> Step:
    since = pull.checks.waiting_since(key)
    if not since:
        return pull.note(Noted(key=key), texts.WAITING)
    if deadlines.is_overdue(pull, key, _last_start(since, pending + pull.checks.listed)):  # gate: overdue-check
        # A job that failed counts as pending until its run has ended, and ignoring it would not help.
        unfinished = (check for check in pending if not check.finished_at)
        return _ask_about_delay(pull, key, pending, ignorable=not all(map(pull.checks.is_required, unfinished)))
    # No event comes for a check that never starts, or for the end of a re-run that `GITHUB_TOKEN` asked for.
    is_silent = pull.checks.has_rerun_under_way and pull.trust.is_identity(ACTIONS_BOT)
    return replace(texts.running(pending), is_polled=is_silent or not any(check.reported for check in pending))


def _last_start(since: Noted, checks: list[Check]) -> datetime:
    return max([since.at, *(check.started_at for check in checks if check.started_at)])


def _ask_about_delay(pull: PullState, key: Key, pending: list[Check], ignorable: bool) -> Step:
    wait = texts.overdue(pending, pull.config.limits.checks_minutes, ignorable)
    return ask_person(pull, key, wait, topic=keys.LATE)


def _rerun(pull: PullState, key: Key, failed: list[Check]) -> Step | None:
    """The re-run that is due. Failed jobs get one, and one for each `retry`. GitHub counts the attempts."""
    retries = pull.stops.retries(key)
    for run in filter(None, (pull.ask(RunById(check.run)) for check in failed if check.run)):
        if run.conclusion in (None, "success"):  # It changed between two reads.
            return replace(texts.running([check for check in failed if check.run == run.id]), is_polled=True)
        # People's own re-runs raise the count too, so a `retry` after the latest attempt counts in any case.
        retried_since = any(run.started_at and retry.at > run.started_at for retry in retries)
        write = Rerun(run.id, run.attempt)
        if (run.tries < 2 + len(retries) or retried_since) and not pull.worker.refusal_of(write):
            return write
    return None


def _ask_if_cancelled(pull: PullState, key: Key, failed: list[Check]) -> Step | None:
    """Asks a person if every failed check was cancelled. That says nothing about the code, so nothing is repaired."""
    if all(check.cancelled for check in failed):  # gate: cancelled-not-repaired
        return ask_person(pull, key, texts.cancelled(failed), topic=keys.CANCELLED)
    return None


def _judge_failure(pull: PullState, key: Key, failed: list[Check]) -> Step:
    failed = [check for check in failed if not check.cancelled]
    on_base = pull.checks.counted(pull.ask(ChecksAt(pull.base_tip))) if pull.base_tip else []
    failing_on_base = {check.full_name for check in on_base if check.state == "failed" and not check.cancelled}
    passing_on_base = {check.full_name for check in on_base if check.state == "passed"} - failing_on_base

    def is_inherited(check: Check) -> bool:
        is_the_bases = check.full_name in failing_on_base or pull.checks.was_blamed_on_base(key, check)
        return is_the_bases and not red_base.is_the_issue(pull, check)  # gate: red-base-is-the-issue

    if own := [check for check in failed if not is_inherited(check)]:
        return _repair(pull, key, texts.told_apart(own, pull.checks.reported))
    unfixed = [check for check in failed if check.full_name not in passing_on_base]
    return _base_is_broken(pull, key, texts.told_apart(unfixed, pull.checks.reported), still=bool(unfixed))


def _base_is_broken(pull: PullState, key: Key, failed: list[Check], still: bool) -> Step:
    """The step for a failure that comes from the base: wait while it `still` fails there, and then merge it in."""
    if still:
        return ask_person(pull, key, texts.fails_on_base(failed, pull.base), topic=keys.FAILS_ON_BASE)
    problem = texts.needs_fixed_base(pull.base)
    if rework.may_repair(pull):
        return rework.update(pull, key, problem)
    return ask_person(pull, key, rework.for_author(pull, problem), topic=keys.UPDATE)


def _repair(pull: PullState, key: Key, failed: list[Check]) -> Step:
    return rework.repair(pull, key, texts.failed(failed), lambda: briefs.logs(pull, failed))
