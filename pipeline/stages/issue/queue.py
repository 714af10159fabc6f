"""An issue's place in the queue."""

from dataclasses import dataclass

from pipeline.messages import issue as texts
from pipeline.protocol.labels import READY_FIX
from pipeline.protocol.records import Started, Triage
from pipeline.protocol.steps import Wait
from pipeline.protocol.view import View
from pipeline.stages.jobs import Job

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


def admission(view: View, job: Job) -> Wait | None:
    """Only a sweep, which counts, or a person lets new work in. Work that has begun goes on."""
    sender, delivery = view.worker.sender, view.worker.delivery
    triaged = view.chain.last(Triage, ends=delivery[0].lease) if delivery else None
    if sender == "sweep" and triaged and triaged.entry.labels.get(READY_FIX):
        sender = "wake"  # The sweep let in an unasked triage, which takes no place among the open fixes.
    begun = view.chain.last(Started, series=job.series)
    return None if begun or sender != "wake" else texts.queued(job.task)
