"""Running one of the project's workflows exactly once: record the intent, dispatch, record the run."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from pipeline.config import ACTIONS_BOT
from pipeline.errors import UsageError
from pipeline.messages import release as texts
from pipeline.messages.stops import attempt_failed, working
from pipeline.protocol.questions import Dispatches, Run, RunById, Workflow, Workflows
from pipeline.protocol.records import FAILURE_ROOM, Failure, Launched, Record, Started, Succeeded
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.view import View
from pipeline.protocol.writes import Accepted, Dispatch, Refused
from pipeline.stages import jobs
from pipeline.stages.stops import ask, retries, within_bound

AFTER_MERGE = ("deploy", "preview", "release")
LIST_LAG = timedelta(seconds=30)  # How long something new may be missing from GitHub's lists.


def may_send(view: View, lease: jobs.Lease) -> bool:
    """Only early in the lease, so that the write has landed well before anyone can take over."""
    early = view.snapshot.now < lease.entry.deadline - jobs.GRACE / 2
    return early and jobs.is_mine(view, lease) and jobs.is_live(view, lease)


def still_open(view: View, lease: jobs.Lease) -> Wait | None:
    """The wait while the lease's holder may yet send its write, or that write may yet show."""
    if jobs.is_live(view, lease):
        return working(lease.entry.task)
    shown = lease.at + LIST_LAG
    return replace(working(lease.entry.task), until=shown) if view.snapshot.now < shown else None


def declared(view: View, file: str) -> Workflow:
    workflow = view.ask(Workflows(view.snapshot.repository.tip)).get(file)
    if not workflow or "sha" not in workflow.inputs:
        raise UsageError(texts.undispatchable(file, exists=bool(workflow)))
    return workflow


def pipeline_id(view: View, lease: jobs.Lease) -> str:
    return f"pp-{view.number}-{lease.id}"


def _launched(view: View, key: str) -> Record[Launched] | None:
    """The run of the latest intent. It is found by its key, so it outlives a damaged record of that intent."""
    launched = view.memory.last(Launched, key=key)
    return launched if view.position(launched) > view.position(view.memory.last(Started, key=key)) else None


def is_intended(view: View, key: str) -> bool:
    return bool(view.memory.last(Started, key=key) or _launched(view, key))


def run_of(view: View, key: str) -> Run | None:
    """The run that the latest intent started, as far as it can be told."""
    if launched := _launched(view, key):
        return view.ask(RunById(launched.entry.run))
    lease = view.memory.last(Started, key=key)
    if not lease:
        return None
    return next(
        (run for run in _since(view, lease) if re.search(rf"{pipeline_id(view, lease)}(?!\d)", run.title)), None
    )


def _since(view: View, lease: jobs.Lease) -> tuple[Run, ...]:
    return view.ask(Dispatches(lease.entry.workflow or "", lease.at))


def could_have_run(view: View, lease: jobs.Lease) -> list[Run]:
    """Runs that cannot be told from ours, because the workflow's title does not show the id."""
    if declared(view, lease.entry.workflow or "").titled_by_id:
        return []
    return [run for run in _since(view, lease) if view.trust.is_identity(run.actor)]


def drive(
    view: View,
    job: jobs.Job,
    inputs: dict[str, str],
    failed: Callable[[Run], Step],
    not_yet: Callable[[], Step | None] = lambda: None,
) -> Step | None:
    """None once it has succeeded. `not_yet` is asked before the intent is recorded, and again before the dispatch."""
    if view.memory.last(Succeeded, key=job.key):
        return None
    file, lease, launched = job.workflow or "", view.memory.last(Started, key=job.key), _launched(view, job.key)
    retried = view.latest(*retries(view, job.key)) > view.latest(lease, launched)
    if launched:
        run = view.ask(RunById(launched.entry.run))
        if run and run.conclusion == "success":
            entry = Succeeded(key=job.key, ends=launched.entry.lease, url=run.url)
            return view.note(entry, texts.succeeded(file, run.url)) if view.snapshot.state == "open" else None
        if run and run.conclusion is None:
            return _running(view, job, run)
        if not retried:
            return failed(run) if run else ask(view, job.key, texts.run_deleted(file))
    elif lease and not retried and (step := _launch(view, job, lease, inputs, not_yet)):
        return step
    declared(view, file)
    starts = view.chain.all(Started, key=job.key)
    if not within_bound(view, job.key, starts, jobs.ATTEMPTS):
        return ask(view, job.key, texts.never_started(file, ""))
    return _forgotten(view, job) or not_yet() or jobs.start(view, job)


def _forgotten(view: View, job: jobs.Job) -> Step | None:
    """After a new start, the damaged record may have been an intent, whose run only GitHub's list remembers."""
    root, merged_at, file = view.journal.root, view.pull.merged_at, job.workflow or ""
    if not root or not merged_at or root.at < merged_at:
        return None
    if view.latest(*view.memory.all(Started, key=job.key), *retries(view, job.key)) > view.position(root):
        return None
    known = {record.entry.run for record in view.memory.all(Launched)}
    runs = [r for r in view.ask(Dispatches(file, merged_at)) if r.id not in known and view.trust.is_identity(r.actor)]
    for run in runs:
        if titled := re.search(rf"pp-{view.number}-(\d+)", run.title):
            launched = Launched(key=job.key, lease=int(titled[1]), run=run.id)
            return view.note(launched, texts.launched(file, view.snapshot.repository.url, run.id))
    if runs and not declared(view, file).titled_by_id:
        return ask(view, job.key, texts.unclear_dispatch(file, [run.url for run in runs]))
    landed = root.at + jobs.GRACE / 2  # Its holder may be past its last read.
    return replace(working(job.task), until=landed, on_workflow=True) if view.snapshot.now < landed else None


def _launch(
    view: View, job: jobs.Job, lease: jobs.Lease, inputs: dict[str, str], not_yet: Callable[[], Step | None]
) -> Step | None:
    """None if the intent is over and certainly started nothing."""
    file = job.workflow or ""
    if refusal := view.memory.last(Failure, ends=lease.id):
        return ask(view, job.key, texts.never_started(file, refusal.entry.why))
    # Known by its intent and not by its inputs: new notes may have been typed since it was sent.
    sent = next((w for w in view.worker.replies if isinstance(w, Dispatch) and w.turn == lease.id), None)
    if not sent and may_send(view, lease):
        return not_yet() or _dispatch(view, file, lease, inputs)
    reply = view.worker.replies[sent] if sent else None
    if isinstance(reply, Refused):
        failure = Failure(key=job.key, ends=lease.id, why=reply.reason[:FAILURE_ROOM], cause="refused")
        return view.note(failure, attempt_failed(job.task, reply.reason))
    found = reply.id if isinstance(reply, Accepted) else None
    if not found and (run := run_of(view, job.key)):
        found = run.id
    if not found and isinstance(reply, Accepted) and len(candidates := could_have_run(view, lease)) == 1:
        found = candidates[0].id
    if found:
        launched = Launched(key=job.key, lease=lease.id, run=found)
        return view.note(launched, texts.launched(file, view.snapshot.repository.url, found))
    if wait := still_open(view, lease):
        return sent or wait  # The engine never resends a write: it looks until a deadline.
    unclear = could_have_run(view, lease)
    return ask(view, job.key, texts.unclear_dispatch(file, [run.url for run in unclear])) if unclear else None


def _dispatch(view: View, file: str, lease: jobs.Lease, inputs: dict[str, str]) -> Dispatch:
    offered = {**inputs, "pr": str(view.number), "pipeline-id": pipeline_id(view, lease)}
    given = tuple((name, value) for name, value in sorted(offered.items()) if name in declared(view, file).inputs)
    return Dispatch(file, view.snapshot.repository.default_branch, given, turn=lease.id)


def _running(view: View, job: jobs.Job, run: Run) -> Wait:
    age = view.snapshot.now - (run.started_at or run.created_at)
    pause = min(max(age / 2, timedelta(seconds=2)), timedelta(seconds=30))
    return texts.running(job.workflow or "", run.url, view.snapshot.now + pause if run.actor == ACTIONS_BOT else None)
