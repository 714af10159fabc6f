"""Running one of the project's workflows exactly once: take a lease, dispatch, record the run."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from pipeline.errors import UsageError
from pipeline.messages import release as texts
from pipeline.messages.stops import attempt_failed, working
from pipeline.protocol import keys
from pipeline.protocol.entries import MAX_FAILURE_CHARS, Failure, Launched, Started, Succeeded
from pipeline.protocol.keys import Key
from pipeline.protocol.questions import DispatchedRuns, Run, RunById, Workflow, Workflows
from pipeline.protocol.steps import Append, Reason, Step, Wait, lease_in
from pipeline.protocol.writes import Accepted, Dispatch
from pipeline.settings import ACTIONS_BOT
from pipeline.stages import work
from pipeline.stages.pull import deadlines
from pipeline.stages.stops import ask_person
from pipeline.stages.work import WorkRequest
from pipeline.state import PullState

LIST_LAG = timedelta(seconds=30)  # How long something new may be missing from GitHub's lists.
SENDING_TIME = work.GRACE / 2  # The early part of a lease, after which its write is no longer sent.


def may_send(pull: PullState, lease: Started) -> bool:
    """Whether this worker may send the lease's write: only early, so that it lands before anyone can take over."""
    if not pull.work.is_mine(lease):  # gate: holder-sends
        return False
    if pull.now >= lease.deadline - SENDING_TIME:  # gate: send-early
        return False
    return pull.work.is_live(lease)


def wait_for_holder(pull: PullState, lease: Started) -> Wait | None:
    """The wait while the lease's holder may yet send its write, or that write may yet show."""
    if pull.work.is_live(lease):
        return working(lease.task)
    shown = lease.at + LIST_LAG
    return replace(working(lease.task), until=shown) if pull.now < shown else None


def workflow_of(pull: PullState, file: str) -> Workflow:
    """The workflow on the default branch. Raises UsageError unless we can dispatch it."""
    workflow = pull.ask(Workflows(pull.repository.tip)).get(file)
    if not workflow or "sha" not in workflow.inputs:
        raise UsageError(texts.undispatchable(file, exists=bool(workflow)))
    return workflow


def is_titled_by_id(pull: PullState, file: str) -> bool:
    workflow = pull.ask(Workflows(pull.repository.tip)).get(file)
    return bool(workflow and workflow.titled_by_id)


def possible_runs(pull: PullState, lease: Started) -> list[Run]:
    """Runs that cannot be told from this lease's, because the workflow's title does not show the id."""
    if is_titled_by_id(pull, lease.workflow or ""):
        return []
    return [run for run in pull.dispatches.runs_since(lease) if pull.trust.is_identity(run.actor)]


def run_once(
    pull: PullState,
    wanted: WorkRequest,
    inputs: dict[str, str],
    failed: Callable[[Run], Step],
    obstacle: Callable[[], Step | None] = lambda: None,
) -> Step | None:
    """The next step, or None once the run has succeeded. `obstacle` is checked before the lease and the dispatch."""
    key, file, dispatches = wanted.key, wanted.workflow or "", pull.dispatches
    if dispatches.has_succeeded(key):
        return None
    lease, launched, retried = dispatches.lease(key), dispatches.launch(key), dispatches.is_retried(key)
    if launched:
        run = pull.ask(RunById(launched.run))
        if run and run.conclusion == "success":
            entry = Succeeded(key=key, ends=launched.lease, url=run.url)
            return pull.note(entry, texts.succeeded(file, run.url)) if pull.is_open else None
        if run and not run.is_over:
            return _wait_for_run(pull, file, run)
        if not run and pull.now < launched.at + LIST_LAG:  # A run can be missing just after its dispatch.
            return replace(working(wanted.task), reason=Reason.WORKFLOW, until=pull.now + timedelta(seconds=5))
        if not retried:
            return failed(run) if run else ask_person(pull, key, texts.run_deleted(file))
    elif lease and not retried and (step := _launch(pull, lease, inputs, obstacle)):
        return step
    if stop := _stop_if_workflow_is_gone(pull, key, file):
        return stop
    step = work.start_write(pull, wanted, pull.work.leases(key), texts.never_started(file, ""))
    return (_find_forgotten_run(pull, wanted) or obstacle() or step) if lease_in(step) else step


def _stop_if_workflow_is_gone(pull: PullState, key: Key, file: str) -> Step | None:
    """Asks a maintainer for help if the workflow has gone since the merge. Putting it back still needs a `retry`."""
    try:
        workflow_of(pull, file)
    except UsageError:
        if pull.is_open:
            raise
    else:
        if not pull.stops.is_announced(key, keys.MISSING):  # gate: missing-workflow-stays
            return None
    return ask_person(pull, key, texts.workflow_gone(file), topic=keys.MISSING)


def _find_forgotten_run(pull: PullState, wanted: WorkRequest) -> Step | None:
    """After a restart, the step that rules out a run whose lease was the damaged record."""
    key, file = wanted.key, wanted.workflow or ""
    restart = pull.dispatches.unchecked_restart(key)
    if not restart or not pull.merged_at:
        return None
    known = {launched.run for launched in pull.dispatches.launches}
    since_merge = pull.ask(DispatchedRuns(file, pull.merged_at))
    runs = [run for run in since_merge if run.id not in known and pull.trust.is_identity(run.actor)]
    for run in runs:
        if lease := pull.dispatches.lease_named_by(run):
            launched = Launched(key=key, lease=lease, run=run.id)
            return pull.note(launched, texts.launched(file, pull.repository.url, run.id))
    if runs and not is_titled_by_id(pull, file):
        return ask_person(pull, key, texts.unclear_dispatch(file, [run.url for run in runs]))
    landed = restart.at + SENDING_TIME  # Its holder may be past its last read.
    return replace(working(wanted.task), reason=Reason.WORKFLOW, until=landed) if pull.now < landed else None


def _launch(
    pull: PullState, lease: Started, inputs: dict[str, str], obstacle: Callable[[], Step | None]
) -> Step | None:
    """The next step from a lease to its run. None if the lease is over and certainly started nothing."""
    key, file = lease.key, lease.workflow or ""
    if recorded := pull.dispatches.refusal_of(lease):
        return None if recorded.cause == "stale" else ask_person(pull, key, texts.never_started(file, recorded.why))
    sent = _sent_under(pull, lease)
    # An edit can arrive late, so a lease that this worker has tried to give back is never used.
    written = (entry for write in pull.worker.sent(Append) for entry in (*write.pending, write.entry))
    is_given_back = any(entry.ends == lease.id for entry in written)
    if not sent and not is_given_back and may_send(pull, lease):
        return _stop_if_workflow_is_gone(pull, key, file) or obstacle() or _dispatch(pull, lease, inputs)
    if sent and (refusal := pull.worker.refusal_of(sent)):
        failure = Failure(key=key, ends=lease.id, why=refusal.reason[:MAX_FAILURE_CHARS], cause="refused")
        return pull.note(failure, attempt_failed(lease.task, refusal.reason))
    if run := _run_started_by(pull, lease, sent):
        return pull.note(Launched(key=key, lease=lease.id, run=run), texts.launched(file, pull.repository.url, run))
    if wait := wait_for_holder(pull, lease):
        return sent or wait  # The engine never resends a write: it looks until a deadline.
    if unclear := possible_runs(pull, lease):  # gate: unclear-run
        return ask_person(pull, key, texts.unclear_dispatch(file, [run.url for run in unclear]))
    if pull.dispatches.shipping_ended_since(lease):  # gate: nothing-after-shipping
        return ask_person(pull, key, texts.run_deleted(file))
    return None


def _sent_under(pull: PullState, lease: Started) -> Dispatch | None:
    """The dispatch that this worker sent under the lease. Its inputs may differ by now, if new notes were typed."""
    return next((write for write in pull.worker.sent(Dispatch) if write.prompted_by == lease.node), None)


def give_back(pull: PullState, step: Step) -> Step | None:
    """Ends the deploy lease that came with the merge if its holder has to wait, so that others need not wait too."""
    lease = pull.merges.lease
    if not lease or not isinstance(step, Wait) or not pull.work.is_mine(lease) or pull.work.has_result(lease):
        return None
    if _sent_under(pull, lease):
        return None
    return pull.note(Failure(key=lease.key, ends=lease.id, why=step.why[:MAX_FAILURE_CHARS], cause="stale"), step.why)


def _run_started_by(pull: PullState, lease: Started, sent: Dispatch | None) -> int | None:
    """The run's id: from GitHub's reply, from its title, or because no other run can be it."""
    reply = pull.worker.reply_to(sent) if sent else None
    if isinstance(reply, Accepted) and reply.id:
        return reply.id
    if run := pull.dispatches.run(lease.key):  # gate: find-run
        return run.id
    candidates = possible_runs(pull, lease) if isinstance(reply, Accepted) else []
    return candidates[0].id if len(candidates) == 1 else None


def _dispatch(pull: PullState, lease: Started, inputs: dict[str, str]) -> Dispatch:
    file = lease.workflow or ""
    offered = {**inputs, "pr": str(pull.number), "pipeline-id": pull.dispatches.pipeline_id(lease)}
    declared = workflow_of(pull, file).inputs
    given = tuple((name, value) for name, value in sorted(offered.items()) if name in declared)
    return Dispatch(file, pull.repository.default_branch, given, prompted_by=lease.node)


def _wait_for_run(pull: PullState, file: str, run: Run) -> Step:
    age = pull.now - (run.started_at or run.created_at)
    delay = min(max(age / 2, timedelta(seconds=2)), timedelta(seconds=30))
    # The end of a run that `GITHUB_TOKEN` started causes no event, so the wait says when to look again.
    is_silent = run.actor == ACTIONS_BOT
    wait = replace(texts.running(file, run.url, pull.now + delay if is_silent else None), is_polled=is_silent)
    if pull.is_open:  # The checks have a deadline of their own.
        return deadlines.held(pull, file, run) or wait
    return deadlines.for_run(pull, file, run, wait)
