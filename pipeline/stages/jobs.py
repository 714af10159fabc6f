"""Leases. The record that starts a piece of work gives it to one worker, and counts as an attempt."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from pipeline.messages import stops as texts
from pipeline.protocol.labels import HOLD
from pipeline.protocol.orders import JOB_TASKS, Failed, Order, Outcome
from pipeline.protocol.questions import RunById
from pipeline.protocol.records import FAILURE_ROOM, Entry, Failure, Prepared, Record, Started
from pipeline.protocol.snapshot import Happened
from pipeline.protocol.steps import Append, Step, Wait, Work
from pipeline.protocol.view import View
from pipeline.stages import costs
from pipeline.stages.stops import ask, within_bound

Lease = Record[Started]

ATTEMPTS = 3
GRACE = timedelta(minutes=10)
REVIEW_PAUSE = timedelta(seconds=20)
STAGE_OF_TASK = {
    "triage": "triage",
    **dict.fromkeys(("plan", "fix", "open", "rework", "repair"), "fix-approved"),
    "checks": "checks",
    "review": "review",
    **dict.fromkeys(("premerge", "update"), "merge"),
    **dict.fromkeys(("deploy", "notes", "preview", "release", "diagnose"), "deploy"),
}


@dataclass(frozen=True)
class Job:
    task: str
    key: str  # Names the state that the work is for. Another state is other work, with its own lease.
    series: str = ""  # By default the key.
    limit: int = ATTEMPTS
    agent: str | None = None
    branch: str | None = None
    workflow: str | None = None
    unasked: bool = False  # Nobody waits for it, so a cap is not announced.


def take(view: View, job: Job) -> Lease | Step:
    """This worker's lease on the job, or the step that comes first."""
    last = view.chain.last(Started, key=job.key)
    if last and is_mine(view, last) and not view.chain.last(Entry, ends=last.id):
        outcome = outcome_of(view, last)
        if isinstance(outcome, Failed):
            failure = Failure(key=job.key, ends=last.id, why=outcome.why[:FAILURE_ROOM], cause=outcome.cause)
            return view.note(failure, texts.attempt_failed(job.task, outcome.why))
        return last
    if last and is_live(view, last):
        return texts.working(job.task) if last.entry.run else texts.working_elsewhere(job.task, last.entry.deadline)
    if stop := _after_failures(view, job, last):
        return stop
    return (costs.capped(view, silent=job.unasked) if job.agent else None) or start(view, job)


def _after_failures(view: View, job: Job, last: Lease | None) -> Step | None:
    series = job.series or job.key
    starts = view.chain.all(Started, series=series)
    failure = view.chain.last(Failure, ends=last.id) if last else None
    why, cause = (failure.entry.why, failure.entry.cause) if failure else ("", "")
    if not within_bound(view, series, starts, 0 if cause in ("fault", "unfit") else job.limit):
        return ask(view, series, texts.out_of_attempts(job.task, len(starts), why))
    if not (last and failure) or cause == "stale" or view.unanswered("retry") or view.chain.records[-1] != failure:
        return None
    if job.task == "review" and cause == "outage":
        resume = failure.at + REVIEW_PAUSE
        return texts.will_retry(job.task, why, resume) if view.snapshot.now < resume else None
    return texts.will_retry(job.task, why) if is_mine(view, last) else None


def start(view: View, job: Job) -> Append:
    worker, limits, pull = view.worker, view.config.limits, view.snapshot.pull
    retry = view.unanswered("retry")
    minutes = limits.agent_minutes if job.task in JOB_TASKS and not job.workflow else 0
    lease = Started(
        task=job.task,
        key=job.key,
        series=job.series or job.key,
        cites=retry[0].ref if retry else None,
        worker=worker.id,
        run=worker.run,
        attempt=worker.attempt,
        deadline=view.snapshot.now + timedelta(minutes=minutes) + GRACE,
        agent=job.agent,
        branch=job.branch,
        base=(pull and pull.base_tip) or view.snapshot.repository.tip,
        workflow=job.workflow,
    )
    return view.note(lease, texts.started(job.task, view.snapshot.repository.url, worker.run))


def is_mine(view: View, lease: Lease) -> bool:
    return lease.entry.worker == view.worker.id


def is_live(view: View, lease: Lease) -> bool:
    entry = lease.entry
    if view.snapshot.now >= entry.deadline or view.chain.last(Started, key=entry.key) != lease:
        return False
    if view.chain.last(Entry, ends=lease.id) or _called_off(view, lease):
        return False
    if entry.run is None or is_mine(view, lease):
        return True
    run = view.ask(RunById(entry.run))
    return run is None or (run.conclusion is None and run.attempt == entry.attempt)


def _called_off(view: View, lease: Lease) -> bool:
    """A hold or a close stops work, and lets its worker write nothing more, not even that it has stopped."""
    if lease.entry.task not in JOB_TASKS or lease.entry.workflow or view.chain.last(Prepared, lease=lease.id):
        return False
    stops = (*view.events(Happened.LABELED, subject=HOLD), *view.events(Happened.CLOSED))
    # Outside Actions there is no run to ask about, so a maintainer can say that it has died.
    said_dead = view.unanswered("retry") if lease.entry.run is None else []
    return not is_mine(view, lease) and view.latest(*stops, *said_dead) > view.position(lease)


def outcome_of(view: View, lease: Lease) -> Outcome | None:
    delivery = view.worker.delivery
    return delivery[1].outcome if delivery and delivery[0].lease == lease.id else None


def order(view: View, lease: Lease, commit: str, **brief: Any) -> Work:
    repository, entry, pull = view.snapshot.repository, lease.entry, view.snapshot.pull
    return Work(
        Order.model_validate(
            {
                **entry.model_dump(include={"task", "worker", "run", "attempt", "agent", "base"}),
                "repository": repository.name,
                "number": view.number,
                "lease": lease.id,
                "gate": entry.key,
                "stage": STAGE_OF_TASK[entry.task],
                "commit": commit,
                "default": repository.tip,
                "pull_ref": f"refs/pull/{view.number}/head" if pull and commit == pull.head else None,
                "settings": repository.settings,
                "budget_usd": costs.budget(view) if entry.agent else None,
                **brief,
            }
        )
    )


def at_rest(step: Step) -> Wait | None:
    """How a step looks to everybody else, if it is one that lasts."""
    return texts.working(step.order.task) if isinstance(step, Work) else step if isinstance(step, Wait) else None
