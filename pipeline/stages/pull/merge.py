"""The merge: record the intent, then merge that very commit."""

from dataclasses import replace
from datetime import timedelta

from pipeline.config import ACTIONS_BOT
from pipeline.errors import UsageError
from pipeline.messages import merge as texts
from pipeline.messages.release import not_merged_yet
from pipeline.protocol.labels import HOLD, NEEDS_DECISION, SHIPPING, STATUS_CONTEXT
from pipeline.protocol.questions import OpenPulls
from pipeline.protocol.records import Finished, Intent, Record, Replied, Started
from pipeline.protocol.snapshot import Happened
from pipeline.protocol.steps import Append, Step
from pipeline.protocol.view import ENDS_EPOCH, View
from pipeline.protocol.writes import Dequeue, Enqueue, Merge, Refused, Show, Status, Uncertain
from pipeline.stages import guards, upkeep
from pipeline.stages.pull import check_results, dispatch, rework
from pipeline.stages.pull.approval import Approval, approval_of, turn_of, withdrawals, words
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
    step = rework.update(view, f"behind:{view.pull.head}", texts.behind(view.pull.base))
    starting = isinstance(step, Append) and isinstance(step.entry, Started)
    claim = upkeep.relabel(view, {SHIPPING: (True, len(view.snapshot.timeline))}) if starting else None
    return claim or step


def intent_of(view: View) -> Record[Intent] | None:
    approval = approval_of(view)
    return view.current.last(Intent, cites=approval.word.ref) if approval else None


def run(view: View) -> Step:
    approval, intent = approval_of(view), intent_of(view)
    assert approval, "an earlier rule waits for it"
    if not intent:
        return _intend(view, approval)
    marked = upkeep.relabel(view, {SHIPPING: (True, view.position(intent))})
    shown = Show(view.number, status=status(view))
    if first := marked or upkeep.show(view, shown):
        return first
    if isinstance(view.worker.replies.get(shown), Uncertain):  # A branch rule may require that status.
        return texts.status_unset()
    key = f"merge:{intent.id}"
    turn = view.latest(intent, *retries(view, key))
    return _enqueue(view, key, turn) if view.pull.queue_required else _merge(view, key, turn)


def _intend(view: View, approval: Approval) -> Step:
    if view.pull.conflicts is None and not view.pull.queued:
        return texts.computing(view.snapshot.now + timedelta(seconds=2))
    try:  # A fault in the settings shows before the merge, not after.
        for kind in (option for option in approval.options if option in dispatch.AFTER_MERGE):
            for entry in getattr(view.config, kind):
                dispatch.declared(view, entry.workflow)
    except UsageError as fault:
        if isinstance(
            said := ask(view, f"settings:{approval.word.ref}", not_merged_yet(str(fault)), retry=False), Append
        ):
            return said
        raise
    approver = approval.word.source.actor or ""
    intent = Intent(cites=approval.word.ref, approver=approver, options=approval.options)
    return view.note(intent, texts.merging(view.pull.head, approver))


def _merge(view: View, key: str, turn: int) -> Step:
    write = Merge(view.number, view.pull.head, view.config.merge.method, turn)
    reply = view.worker.replies.get(write)
    # GitHub says this when another merge lands at the same moment. Nothing is wrong, so it gets a second try.
    if isinstance(reply, Refused) and "Base branch was modified" in reply.reason:
        write = replace(write, turn=turn + 1)
    return refusable(view, write, key, texts.merge_refused)


def _enqueue(view: View, key: str, turn: int) -> Step:
    if view.pull.queued:
        return texts.in_merge_queue()
    if left := [event for event in view.events(Happened.DEQUEUED) if view.position(event) > turn]:
        # If we took it out ourselves, the gate had closed and is open again.
        if not view.trust.is_identity(left[-1].actor) or view.trust.is_maintainer(left[-1].actor):
            job_token = view.snapshot.repository.viewer == ACTIONS_BOT
            return ask(view, key, texts.left_merge_queue(left[-1].subject or "", job_token))
        turn = view.position(left[-1])
    return refusable(view, Enqueue(view.number, view.pull.head, turn), key, texts.merge_refused)


def status(view: View) -> Status | None:
    """Our commit status, if it has to change."""
    approved = bool(intent_of(view)) and turn_of(view).kind == "passed"
    now = next(
        (check.state for check in view.pull.checks if check.name.lower() == STATUS_CONTEXT and not check.id),
        None,
    )
    if now == ("passed" if approved else "pending"):
        return None
    return Status(view.pull.head, "success" if approved else "pending", texts.status_line(approved))


def leave_queue(view: View) -> Step | None:
    """The queue would merge it by itself, so this is the one write that `hold` does not stop."""
    intended = view.memory.last(Intent) or SHIPPING in view.snapshot.labels  # The label outlives a damaged record.
    if not (view.snapshot.state == "open" and view.pull.queued and intended):
        return None
    if not any(view.trust.is_identity(event.actor) for event in view.events(Happened.ENQUEUED)[-1:]):
        return None
    failing = any(check.state == "failed" for check in check_results.on_head(view))
    wanted = not (guards.closed_gate(view) or failing) and approval_of(view) and turn_of(view).kind == "passed"
    return None if wanted else Dequeue(view.number)


def our_merge(view: View) -> Record[Intent] | None:
    """Any merge of the intended commit is ours, if the maintainer's word still stood at that moment."""
    intent, merges = view.memory.last(Intent), view.events(Happened.MERGED)
    if not intent or view.snapshot.state != "merged" or intent.entry.head != view.pull.head:
        return None
    merged = view.position(merges[0]) if merges else len(view.snapshot.timeline)
    said = [word for word in words(view) if word.place[0] < merged]
    cited = next((word for word in said if word.ref == intent.entry.cites), None)
    if not (cited or _edited_since_merge(view, intent) or view.memory.last(Finished)):
        return None
    ends = [e for e in view.events(*ENDS_EPOCH) if view.position(e) > view.position(intent)]
    ends += withdrawals(view, cited) if cited else []
    if view.position(intent) > merged or any(view.position(event) < merged for event in ends):
        return None
    if view.memory.last(Replied, cites=intent.entry.cites):
        return None
    # A later word that came too late for an intent of its own can still take options away.
    last = said[-1].options if cited else None
    options = tuple(option for option in intent.entry.options if last is None or option in last)
    return replace(intent, entry=intent.entry.model_copy(update={"options": options}))


def _edited_since_merge(view: View, intent: Record[Intent]) -> bool:
    """An edited comment holds no command, but this one held it when it counted."""
    cited = (c for c in view.maintainers_comments if (intent.entry.cites or "").startswith(f"{c.id}:"))
    return any(c.edited_at and view.pull.merged_at and c.edited_at > view.pull.merged_at for c in cited)
