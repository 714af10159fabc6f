"""What stops an item whatever its stage."""

from collections.abc import Callable

from pipeline.messages import stops as texts
from pipeline.protocol.journal import NOTICE
from pipeline.protocol.labels import HOLD, SHIPPING
from pipeline.protocol.records import Intent, Started
from pipeline.protocol.snapshot import Happened
from pipeline.protocol.steps import Append, Done, Step, Wait
from pipeline.protocol.view import View
from pipeline.protocol.writes import AddLabels, CreateBranch, Enqueue, Merge, OpenPull, Post, Rerun, Write
from pipeline.stages.jobs import STAGE_OF_TASK
from pipeline.stages.ownership import issue_of
from pipeline.stages.stops import audience

_STAGE_OF_WRITE: dict[type, str] = {
    **dict.fromkeys((CreateBranch, OpenPull, Post), "fix-approved"),
    Rerun: "checks",
    **dict.fromkeys((Intent, Merge, Enqueue), "merge"),
}


def _hold_was_lifted_by_another(view: View) -> bool:
    words = [event for event in view.label_events(HOLD) if view.by_maintainer(event)]
    return HOLD not in view.snapshot.labels and bool(words) and words[-1].kind is Happened.LABELED


def holder(view: View) -> int | None:
    """The item whose `hold` stops this one: itself, or an own pull request's issue."""
    for each in filter(None, (view, issue_of(view))):
        if HOLD in each.snapshot.labels or _hold_was_lifted_by_another(each):
            return each.number
    return None


def closed_gate(view: View) -> bool:
    return bool(holder(view) or view.journal.damage or view.journal.too_new)


def guard(view: View, flow: Callable[[], Step]) -> Step | None:
    """`flow` gives the step that would be due otherwise."""
    if _hold_was_lifted_by_another(view):
        return AddLabels(view.number, (HOLD,))
    if not closed_gate(view):
        return None
    journal = view.journal
    involved = view.our_comments if view.snapshot.state == "open" else SHIPPING in view.snapshot.labels
    idle = None if involved or journal.too_new or isinstance(step := flow(), Write) else step
    if isinstance(idle, Done):
        return idle
    if held := holder(view):
        return texts.on_hold(held)
    if journal.damage:
        wait = texts.damaged(journal.damage.what, view.restart_command)
        return idle or _notice(view, str(journal.root.id if journal.root else "none"), wait)
    return _notice(view, "format", texts.newer_format())


def _notice(view: View, about: str, wait: Wait) -> Step:
    """Said outside the chain, which cannot be trusted now."""
    mark = f"{NOTICE}about={about} -->"
    damage = view.journal.damage
    said = (c for c in view.comments if view.trust.is_identity(c.actor) and c.body.startswith(mark))
    if any(not damage or damage.after < comment.id or damage.what == "missing" for comment in said):
        return wait
    return Post(view.number, f"{mark}\n{texts.announcement(wait, audience(view, wait))}")


def stage_of(step: Step) -> str | None:
    """The stage that a step belongs to. Any stage may keep the books."""
    subject = step.entry if isinstance(step, Append) else step
    return STAGE_OF_TASK.get(subject.task) if isinstance(subject, Started) else _STAGE_OF_WRITE.get(type(subject))


def within_stage(view: View, step: Step) -> Step:
    due = stage_of(step)
    return texts.other_stage(due) if due and view.worker.stage not in (None, due) else step
