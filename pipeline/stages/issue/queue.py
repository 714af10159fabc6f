"""An issue's place in the queue."""

from collections.abc import Callable
from dataclasses import dataclass

from pipeline.messages import issue as texts
from pipeline.messages.stops import other_stage
from pipeline.protocol.labels import READY_FIX
from pipeline.protocol.records import Asked, Heard, Started, Triage
from pipeline.protocol.steps import Append, Step
from pipeline.protocol.view import View
from pipeline.stages.jobs import STAGE_OF_TASK, Job, Lease

_URGENT = ("security", "severity:critical", "blocker", "data-loss")
_CLASSES = {"bug": 1, "enhancement": 2, "documentation": 2, "question": 3}


@dataclass(frozen=True)
class Priority:
    level: int
    label: str  # For its pull request.
    conflict: tuple[str, ...] = ()


def priority(view: View) -> Priority:
    def levels(prefix: str, ours_too: bool) -> list[str]:
        return [each for each in view.labels_like(prefix, ours_too=ours_too) if each[len(prefix) :] in set("0123")]

    manual = levels("queue:p", ours_too=False)
    family = manual or levels("queue:auto:p", ours_too=True)
    if family:
        level = int(family[0][-1])
    elif any(view.labelled(label) for label in _URGENT):  # Templates let anyone label, and P0 passes the cap.
        level = 0
    else:
        level = min((level for label, level in _CLASSES.items() if label in view.snapshot.labels), default=2)
    weeks = (view.snapshot.now - view.snapshot.created_at).days // 7
    level = max(min(level, 1), level - weeks)
    return Priority(level, manual[0] if manual else f"queue:auto:p{level}", tuple(family) if len(family) > 1 else ())


def admit(view: View, job: Job, take: Callable[[], Lease | Step]) -> Lease | Step:
    """What `take` gives, unless it must wait its turn: only a sweep, which counts, or a person lets new work in."""
    if _is_let_in(view, job):
        return take()
    if view.worker.stage not in (None, STAGE_OF_TASK[job.task]):
        return other_stage(STAGE_OF_TASK[job.task])
    # An issue that was stopped at the door would otherwise use up a place in every sweep.
    if view.chain.last(Asked):
        step = take()
        if not (isinstance(step, Append) and isinstance(step.entry, Started)):
            return step
    return texts.queued(job.task)


def _is_let_in(view: View, job: Job) -> bool:
    sender, delivery = view.worker.sender, view.worker.delivery
    triaged = view.chain.last(Triage, ends=delivery[0].lease) if delivery else None
    if sender == "sweep" and triaged and triaged.entry.labels.get(READY_FIX):
        return False  # The sweep let in an unasked triage, which takes no place among the open fixes.
    bought = view.position(view.chain.last(Heard, name="retry", key="cap")) > view.position(view.chain.last(Started))
    return sender != "wake" or bought or bool(view.chain.last(Started, series=job.series))
