"""Deploy and release workflows, on the merge commit. An older commit never goes out over a newer one."""

from functools import partial

from pipeline.messages import release as texts
from pipeline.protocol.orders import Passage, Wrote
from pipeline.protocol.questions import Contains, FailureLog, MergedSince, Run
from pipeline.protocol.records import Asked, Deferred, Failure, Finished, Launched, Record, Started, Written
from pipeline.protocol.steps import Append, Step
from pipeline.protocol.view import View
from pipeline.stages import costs, jobs
from pipeline.stages.pull import briefs, dispatch
from pipeline.stages.stops import ask, retries


def run(view: View, kind: str, inputs: dict[str, str] | None = None) -> Step | None:
    """Each workflow of this kind, in order."""
    for entry in getattr(view.config, kind):
        key = f"{kind}:{entry.workflow}"
        if deferred := view.memory.last(Deferred, key=key):
            step = _await_later(view, key, deferred.entry.to)
        else:
            job = jobs.Job(kind, key, workflow=entry.workflow)
            given = {"sha": view.pull.merge_commit or "", **(inputs or {})}
            in_order = partial(_keep_order, view, key) if kind == "deploy" else lambda: None
            step = dispatch.drive(view, job, given, partial(_failed, view, job), in_order)
        if step:
            return step
    return None


def launches(view: View) -> list[texts.Launch]:
    """Each workflow that was started after the merge, with a link to its latest run or to the deploy that has it."""
    url = view.snapshot.repository.url
    links = {record.entry.key: f"{url}/actions/runs/{record.entry.run}" for record in view.memory.all(Launched)}
    links |= {record.entry.key: f"{url}/pull/{record.entry.to}" for record in view.memory.all(Deferred)}
    found = (texts.Launch(*key.partition(":")[::2], link) for key, link in links.items())
    return [launch for launch in found if launch.kind in dispatch.AFTER_MERGE]


def succeeded(view: View, launch: texts.Launch) -> bool:
    found = dispatch.run_of(view, f"{launch.kind}:{launch.file}")
    return bool(found and found.conclusion == "success")


def _keep_order(view: View, key: str) -> Step | None:
    """Both sides record their intent before they look, so of two that race at least one sees the other."""
    mine = view.pull.merge_commit or ""
    numbers = view.ask(MergedSince(view.pull.merged_at or view.snapshot.now))
    waiting = None
    for other in filter(None, (view.other(number) for number in numbers if number != view.number)):
        if not dispatch.is_intended(other, key) or not other.pull.merge_commit:
            continue
        if view.ask(Contains(other.pull.merge_commit, mine)):
            return view.note(Deferred(key=key, to=other.number), texts.deferred(other.number))
        if _under_way(other, key):
            waiting = texts.after_earlier(other.number)
    return waiting


def _under_way(view: View, key: str) -> bool:
    if found := dispatch.run_of(view, key):
        return found.conclusion is None
    lease = view.memory.last(Started, key=key)
    if not lease or view.memory.last(Failure, ends=lease.id):
        return False
    if dispatch.still_open(view, lease) and not view.memory.last(Deferred, key=key):
        return True
    return any(run.conclusion is None for run in dispatch.could_have_run(view, lease))


def _await_later(view: View, key: str, number: int) -> Step | None:
    """The later deploy holds this commit too, so its result is ours."""
    later = view.other(number)
    while later and (onward := later.memory.last(Deferred, key=key)):
        later = view.other(onward.entry.to)
    if not later:
        return texts.with_later(number, stopped=True)
    found = None if later.memory.last(Finished) else dispatch.run_of(later, key)
    if later.memory.last(Finished) or (found and found.conclusion == "success"):
        return None
    stopped = found.conclusion is not None if found else not _under_way(later, key)
    return texts.with_later(later.number, stopped)


def _failed(view: View, job: jobs.Job, failed: Run) -> Step:
    """The diagnosis is a courtesy: it gets one try, and the failure is reported with or without it."""
    # Once a later commit goes out, running this one again, even by hand, would be a step back.
    if job.task == "deploy" and isinstance(deferral := _keep_order(view, job.key), Append):
        return deferral
    key, topic = f"diagnose:{failed.id}:{failed.attempt}", f"{failed.id}:{failed.attempt}"
    said = view.position(view.chain.last(Asked, key=f"{job.key}/{topic}")) > view.latest(*retries(view, job.key))
    diagnosis = view.chain.last(Written, key=key)
    log = "" if said else view.ask(FailureLog(failed.id))
    if not (said or diagnosis or view.unanswered("retry")) and (step := _diagnose(view, key, log)):
        return step
    wait = texts.failed(job.task, job.workflow or "", failed, log, diagnosis.entry.text if diagnosis else "")
    return ask(view, job.key, wait, topic=topic)


def _diagnose(view: View, key: str, log: str) -> Step | None:
    tried = view.chain.last(Started, key=key)
    if tried and not jobs.is_live(view, tried):
        return None
    if not tried and costs.capped(view, silent=True):
        return None
    lease = jobs.take(view, jobs.Job("diagnose", key, agent=view.config.fix.agent))
    if not isinstance(lease, Record):
        return lease
    wrote = jobs.outcome_of(view, lease)
    if isinstance(wrote, Wrote):
        return view.note(Written(key=key, ends=lease.id, text=wrote.text[:3000]), texts.DIAGNOSED)
    passages = [*briefs.about(view), Passage(heading="The end of the failed run's log", text=log)]
    return jobs.order(view, lease, view.pull.merge_commit or "", passages=passages)
