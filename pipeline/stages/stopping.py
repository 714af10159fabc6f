"""`/pipeline stop`, and an issue that is no longer eligible. Both hold work back until a maintainer resumes it."""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline.messages import stops as texts
from pipeline.messages.commands import standing
from pipeline.protocol import keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Entry, Heard, Noted, Prepared
from pipeline.protocol.labels import APPROVED
from pipeline.protocol.orders import Failed
from pipeline.protocol.snapshot import Edit, Event
from pipeline.protocol.steps import Append, Reason, Step, Wait, Work, lease_in, waits_for
from pipeline.protocol.tasks import DoneBy, Task
from pipeline.protocol.writes import CreateBranch, Dispatch, OpenPull, Push, Sign
from pipeline.stages import work
from pipeline.stages.stops import ask_person
from pipeline.state import ItemState, PullState

_START_WORK = ("fix", "plan", "deploy", "revert", "retry")
_CONTINUE_AFTER_STOP = (Task.CHECKS, Task.REVIEW, Task.ASK, Task.DIAGNOSE)


class _Cause(NamedTuple):
    ref: str
    source: Command | Entry | Event | Edit | None  # A word must follow it to count.
    wait: Wait
    is_command: bool


def hold_back(item: ItemState, step: Step) -> Step | None:
    """The step that takes the place of this one, if it is work that has been stopped."""
    task = _task_of(item, step)
    for cause in _causes(item) if task else ():
        if cause.is_command and task not in _CONTINUE_AFTER_STOP:  # gate: stop-holds-work
            return _drop_result(item) or cause.wait
        if not cause.is_command and task and task.done_by is DoneBy.AGENT:  # gate: ineligible-holds-work
            return _drop_result(item) or ask_person(item, keys.ineligible(cause.ref), cause.wait, retry=False)
    return None


def stop_command_wait(item: ItemState) -> Wait | None:
    """What people read while a `/pipeline stop` stands."""
    return next((cause.wait for cause in _causes(item) if cause.is_command), None)


def resume(item: ItemState, approval: Command | Event | None = None) -> Step | None:
    """The entry that lets stopped work continue, once a maintainer has said so. `approval` is a `ship` that stands."""
    for cause in _causes(item):
        if not cause.source:
            continue
        names = (*_START_WORK, *(() if cause.is_command else ("review",)))
        label = None if item.is_pull else item.labels.by_maintainer(APPROVED)
        words = filter(None, (*item.commands.heard(*names), approval, label))
        if any(item.is_after(word, cause.source) for word in words):  # gate: only-later-word-goes-on
            return item.note(Noted(key=keys.resumed(cause.ref)), texts.RESUMED)
        asked = item.stops.last_announcement()
        if not item.is_open and asked and not item.stops.is_overtaken(asked) and asked.at > cause.source.at:
            continue  # A `retry` goes to the failure that was reported since, and then lifts the stop too.
        for retry in item.commands.unanswered:
            if retry.name == "retry" and not retry.unknown_word and item.is_after(retry, cause.source):
                return item.note(Heard(name="retry", key=keys.resumed(cause.ref), cites=retry.ref), texts.RESUMED)
    return None


def _causes(item: ItemState) -> Iterator[_Cause]:
    """The reasons why work is stopped here, except those that a maintainer has overruled since."""
    for each in item.with_its_issue:
        stop = each.commands.last_stop
        ref = (stop.ref if isinstance(stop, Command) else stop.cites or "") if stop else ""
        if stop and not (each.stops.was_overruled(ref) or item.stops.was_overruled(ref)):
            wait = texts.stopped(item.is_pull, item.is_open, None if each is item else each.number)
            yield _Cause(ref, stop, wait, is_command=True)
    if not isinstance(item, PullState) or not item.is_open:
        return
    if (issue := item.issue) and (ended := issue.why_ineligible_since(item.created_at)):
        ref = ended.node if isinstance(ended, Event) else f"{ended.at:%s}"
        if not item.stops.was_overruled(ref):
            yield _Cause(ref, ended, texts.issue_ineligible(issue.number, ended), is_command=False)
    if item.has_lost_its_issue and not item.stops.was_overruled(keys.ISSUE_GONE):
        announced = item.stops.last_announcement(keys.ineligible(keys.ISSUE_GONE))  # GitHub does not say when it went.
        yield _Cause(keys.ISSUE_GONE, announced, texts.issue_gone(), is_command=False)


def reply(item: ItemState, _: Command) -> str:
    """The answer to `/pipeline stop`."""
    return standing(texts.stopped(item.is_pull, item.is_open, None))


def _task_of(item: ItemState, step: Step) -> Task | None:
    """The task that this step starts or carries on. None if it only waits or keeps the books."""
    if lease := lease_in(step):
        return lease.task
    if isinstance(step, Work):
        return step.order.task
    if waits_for(step, Reason.QUEUED):
        return Task.FIX
    if isinstance(step, Sign | Push | CreateBranch) or (isinstance(step, Append) and isinstance(step.entry, Prepared)):
        return item.worker.last_order.task if item.worker.last_order and item.is_open else Task.OPEN
    if isinstance(step, OpenPull):
        return Task.OPEN
    return Task.DEPLOY if isinstance(step, Dispatch) and not item.is_open else None


def _drop_result(item: ItemState) -> Step | None:
    """The entry that ends this worker's attempt, so that its cost counts and a later attempt starts from its patch."""
    order = item.worker.last_order
    lease = item.work.lease(order.key) if order and order.number == item.number and order.task is not Task.ASK else None
    if not lease or not item.worker.outcome_of(lease.id) or item.work.has_result(lease):
        return None
    return work.record_failure(item, lease, Failed(why=texts.WORK_STOPPED, cause="stale"))
