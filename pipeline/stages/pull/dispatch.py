"""Running one of the project's workflows exactly once: record the intent, dispatch, record the run."""

from collections.abc import Callable
from datetime import timedelta

from pipeline.errors import UsageError
from pipeline.messages import release as texts
from pipeline.messages.stops import attempt_failed, working
from pipeline.protocol.questions import Dispatches, Run, RunById, Workflow, Workflows
from pipeline.protocol.records import Failure, Launched, Started, Succeeded
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.view import View
from pipeline.protocol.writes import Accepted, Dispatch, Refused
from pipeline.stages import jobs
from pipeline.stages.stops import ask, retries, within_bound


def declared(view: View, file: str) -> Workflow:
    workflow = view.ask(Workflows(view.snapshot.repository.tip)).get(file)
    if not workflow or "sha" not in workflow.inputs:
        raise UsageError(texts.undispatchable(file, exists=bool(workflow)))
    return workflow


def pipeline_id(view: View, lease: jobs.Lease) -> str:
    return f"pp-{view.number}-{lease.id}"


def run_of(view: View, lease: jobs.Lease) -> Run | None:
    """The run that this intent started, as far as it can be told."""
    if launched := view.memory.last(Launched, lease=lease.id):
        return view.ask(RunById(launched.entry.run))
    return next((run for run in _since(view, lease) if pipeline_id(view, lease) in run.title), None)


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
    file, lease = job.workflow or "", view.memory.last(Started, key=job.key)
    workflow = declared(view, file)
    retried = view.latest(*retries(view, job.key)) > view.position(lease)
    if lease and (launched := view.memory.last(Launched, lease=lease.id)):
        run = view.ask(RunById(launched.entry.run))
        if run and run.conclusion == "success":
            entry = Succeeded(key=job.key, ends=lease.id, url=run.url)
            return view.note(entry, texts.succeeded(file, run.url)) if view.snapshot.state == "open" else None
        if run and run.conclusion is None:
            return _running(view, job, run)
        if not retried:
            return failed(run) if run else ask(view, job.key, texts.run_deleted(file))
    elif lease and not retried and (step := _launch(view, job, lease, workflow, inputs, not_yet)):
        return step
    starts = view.chain.all(Started, key=job.key)
    if not within_bound(view, job.key, starts, jobs.ATTEMPTS):
        return ask(view, job.key, texts.never_started(file, ""))
    return not_yet() or jobs.start(view, job)


def _launch(
    view: View,
    job: jobs.Job,
    lease: jobs.Lease,
    workflow: Workflow,
    inputs: dict[str, str],
    not_yet: Callable[[], Step | None],
) -> Step | None:
    """None if the intent is over and certainly started nothing."""
    file = job.workflow or ""
    if refusal := view.memory.last(Failure, ends=lease.id):
        return ask(view, job.key, texts.never_started(file, refusal.entry.why))
    offered = {**inputs, "pr": str(view.number), "pipeline-id": pipeline_id(view, lease)}
    given = tuple((name, value) for name, value in sorted(offered.items()) if name in workflow.inputs)
    write = Dispatch(file, view.snapshot.repository.default_branch, given, turn=lease.id)
    mine, reply = jobs.is_mine(view, lease), view.worker.replies.get(write)
    if mine and reply is None and jobs.is_live(view, lease):
        return not_yet() or write
    if isinstance(reply, Refused):
        failure = Failure(key=job.key, ends=lease.id, why=reply.reason[:1500], cause="refused")
        return view.note(failure, attempt_failed(job.task, reply.reason))
    found = reply.id if isinstance(reply, Accepted) else None
    if not found and (run := run_of(view, lease)):
        found = run.id
    if not found and isinstance(reply, Accepted) and len(candidates := could_have_run(view, lease)) == 1:
        found = candidates[0].id
    if found:
        return view.note(
            Launched(key=job.key, lease=lease.id, run=found),
            texts.launched(file, view.snapshot.repository.url, found),
        )
    if jobs.is_live(view, lease):
        return write if mine else working(job.task)  # The engine never resends it; it looks until a deadline.
    unclear = could_have_run(view, lease)
    return ask(view, job.key, texts.unclear_dispatch(file, [run.url for run in unclear])) if unclear else None


def _running(view: View, job: jobs.Job, run: Run) -> Wait:
    # A run dispatched with the job's own token wakes nobody when it ends, so it has to be watched.
    watched = view.snapshot.repository.viewer == "github-actions[bot]"
    age = view.snapshot.now - (run.started_at or run.created_at)
    pause = min(max(age / 2, timedelta(seconds=2)), timedelta(seconds=30))
    return texts.running(job.workflow or "", run.url, view.snapshot.now + pause if watched else None)
