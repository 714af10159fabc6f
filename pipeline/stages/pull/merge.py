"""The merge: record the intent, then merge that very commit."""

from datetime import timedelta

from pipeline.messages import merge as texts
from pipeline.protocol.labels import HOLD, NEEDS_DECISION, SHIP, SHIPPING, STATUS_CONTEXT
from pipeline.protocol.questions import OpenPulls
from pipeline.protocol.records import Intent, Record, Replied
from pipeline.protocol.snapshot import Happened
from pipeline.protocol.steps import Step
from pipeline.protocol.view import ENDS_EPOCH, View
from pipeline.protocol.writes import Dequeue, Enqueue, Merge, Show, Status
from pipeline.stages import guards, upkeep
from pipeline.stages.pull import dispatch, rework
from pipeline.stages.pull.approval import approval_of, turn_of
from pipeline.stages.stops import ask, refusable, retries


def bring_up_to_date(view: View) -> Step | None:
    """One pull request at a time, or each merge would undo the others' updates."""
    if not view.pull.behind or view.pull.queue_required:
        return None
    marked = SHIPPING in view.snapshot.labels
    for other in view.ask(OpenPulls()):
        moving = SHIPPING in other.labels and not other.labels & {HOLD, NEEDS_DECISION}
        if moving and other.number != view.number and (not marked or other.number < view.number):
            return texts.in_line(other.number)
    claim = upkeep.relabel(view, {SHIPPING: (True, len(view.snapshot.timeline))})
    return claim or rework.update(view, f"behind:{view.pull.head}", texts.behind(view.pull.base))


def intent_of(view: View) -> Record[Intent] | None:
    approval = approval_of(view)
    return view.current.last(Intent, cites=approval.word.ref) if approval else None


def run(view: View) -> Step:
    pull, approval, intent = view.pull, approval_of(view), intent_of(view)
    assert approval, "an earlier rule waits for it"
    if pull.queued:
        return texts.in_merge_queue()
    if not intent:
        if pull.conflicts is None:
            return texts.computing(view.snapshot.now + timedelta(seconds=2))
        for option in {"deploy", "preview", "release"}.intersection(approval.options):
            for entry in getattr(view.config, option):
                dispatch.declared(view, entry.workflow)  # A fault in the settings shows before the merge, not after.
        approver = approval.word.source.actor or ""
        entry = Intent(cites=approval.word.ref, approver=approver, options=approval.options)
        return view.note(entry, texts.merging(pull.head, approver))
    marked = upkeep.relabel(view, {SHIPPING: (True, view.position(intent))})
    if first := marked or upkeep.show(view, Show(view.number, status=status(view))):
        return first
    key = f"merge:{intent.id}"
    turn = view.latest(intent, *retries(view, key))
    if not pull.queue_required:
        return refusable(view, Merge(view.number, pull.head, view.config.merge.method, turn), key, texts.merge_refused)
    if evictions := [event for event in view.events(Happened.DEQUEUED) if view.position(event) > turn]:
        return ask(view, key, texts.left_merge_queue(evictions[-1].subject or ""))
    return refusable(view, Enqueue(view.number, pull.head, turn), key, texts.merge_refused)


def status(view: View) -> Status | None:
    """Our commit status, if it has to change."""
    approved = bool(intent_of(view))
    now = next(
        (check.state for check in view.pull.checks if check.name.lower() == STATUS_CONTEXT and not check.id),
        None,
    )
    if now == ("passed" if approved else "pending"):
        return None
    return Status(view.pull.head, "success" if approved else "pending", texts.status_line(approved))


def leave_queue(view: View) -> Step | None:
    """The queue would merge it by itself, so this is the one write that `hold` does not stop."""
    if not (view.snapshot.state == "open" and view.pull.queued and view.memory.last(Intent)):
        return None
    if not any(view.trust.is_identity(event.actor) for event in view.events(Happened.ENQUEUED)[-1:]):
        return None
    wanted = not guards.closed_gate(view) and approval_of(view) and turn_of(view).kind == "passed"
    return None if wanted else Dequeue(view.number)


def our_merge(view: View) -> Record[Intent] | None:
    """Any merge of the intended commit is ours, unless the approval had ended by then."""
    intent, merges = view.memory.last(Intent), view.events(Happened.MERGED)
    if not intent or view.snapshot.state != "merged" or intent.entry.head != view.pull.head:
        return None
    between = range(view.position(intent), view.position(merges[0]) if merges else len(view.snapshot.timeline))
    unshipped = filter(view.by_maintainer, view.events(Happened.UNLABELED, subject=SHIP))
    ends = (*view.events(*ENDS_EPOCH), *view.events(Happened.LABELED, subject=HOLD), *unshipped)
    ended = view.memory.last(Replied, cites=intent.entry.cites) or any(view.position(e) in between for e in ends)
    return intent if between and not ended else None
