"""The merge: record the intent, then merge that very commit."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from pipeline.errors import UsageError
from pipeline.messages import merge as texts
from pipeline.messages.release import not_merged_yet
from pipeline.protocol import keys
from pipeline.protocol.entries import Intent, Noted, Started
from pipeline.protocol.labels import SHIPPING
from pipeline.protocol.status import Status
from pipeline.protocol.steps import Append, Step
from pipeline.protocol.tasks import AFTER_MERGE, Task
from pipeline.protocol.writes import CommitStatus, Dequeue, Enqueue, Merge, Show, Uncertain
from pipeline.settings import ACTIONS_BOT
from pipeline.stages import guards, work
from pipeline.stages.display import relabel, show
from pipeline.stages.pull import conditions, deadlines, dispatch, other_base, threads
from pipeline.stages.pull.approval import Approval, approval_of, suspension_of
from pipeline.stages.stops import ask_person, until_refused
from pipeline.state import PullState

STATUS_LAG = timedelta(seconds=10)  # How long a merge may miss a status that was just set.


def intent_of(pull: PullState) -> Intent | None:
    """Our intent to merge this head on the approval that stands. Until the merge it has to fit the settings."""
    approval = approval_of(pull)
    intent = pull.merges.intent_for(approval.request) if approval else None
    return intent if approval and intent and intent.workflows in (None, _workflows(pull, approval)) else None


def _workflows(pull: PullState, approval: Approval) -> dict[str, tuple[str, ...]]:
    return {task: tuple(pull.config.workflows_for(task)) for task in AFTER_MERGE if task in approval.options}


def run(pull: PullState) -> Step:
    approval, intent = approval_of(pull), intent_of(pull)
    assert approval, "an earlier rule waits for it"
    if not intent:
        return threads.resolve_all(pull, approval.request) or _record_intent(pull, approval)
    if marking := relabel(pull, pull.labels.changes_unless_overruled({SHIPPING: True}, since=intent)):
        return marking
    green = Show(pull.number, status=commit_status(pull, Status.APPROVED))
    if show(pull, green):
        return green
    if isinstance(pull.worker.reply_to(green), Uncertain):  # A branch rule may require that status.
        return deadlines.from_now(pull, keys.waiting("status", intent.id), texts.status_unset())
    return _enqueue(pull, intent) if pull.needs_queue else _merge(pull, intent)


def _record_intent(pull: PullState, approval: Approval) -> Step:
    if pull.conflicts is None and not pull.is_queued:
        wait = texts.computing(pull.now + timedelta(seconds=2))
        return deadlines.from_now(pull, keys.waiting("base", pull.base_tip), wait)
    workflows = _workflows(pull, approval)
    try:  # A fault in the settings shows before the merge, not after.
        for file in (file for files in workflows.values() for file in files):
            dispatch.workflow_of(pull, file)
    except UsageError as fault:
        step = ask_person(pull, keys.faulty_settings(approval.request.ref), not_merged_yet(str(fault)), retry=False)
        if isinstance(step, Append):
            return step
        raise
    approver = approval.request.source.actor or ""
    intent = Intent(
        cites=approval.request.ref,
        approver=approver,
        options=approval.options,
        workflows=workflows,
        up_to_date=pull.config.merge.up_to_date,
        dispatch=_first_lease(pull, workflows.get(Task.DEPLOY, ())),
        checks=pull.checks.for_the_record,
    )
    return pull.say(intent, texts.merging(pull.head, approver, approval.options))


def _first_lease(pull: PullState, deploys: tuple[str, ...]) -> Started | None:
    """The lease for the first deploy, if this worker can expect to send it."""
    if not deploys or pull.needs_queue or not pull.worker.may_do(Task.DEPLOY.stage):
        return None
    if pull.trust.is_maintainer(pull.repository.viewer):  # gate: personal-lease-sealed
        return None  # Its owner may have made the merge, so only a record shows that a deploy has begun.
    key = keys.after_merge(Task.DEPLOY, deploys[0])
    return work.new_lease(pull, work.WorkRequest(Task.DEPLOY, key, workflow=deploys[0]))


def _merge(pull: PullState, intent: Intent) -> Step:
    key = keys.merge(intent.id)
    write = Merge(pull.number, pull.head, pull.config.merge.method, pull.stops.last_try(key, intent))
    return _send(pull, write, key)


def _send(pull: PullState, write: Merge | Enqueue, key: keys.Key) -> Step:
    """The merge or enqueue to send. It is tried a second time after a refusal that may be only a matter of timing."""
    refusal, status = pull.worker.refusal_of(write), pull.checks.our_status
    if refusal and refusal.too_early and status and status.started_at and pull.now < status.started_at + STATUS_LAG:
        return texts.computing(status.started_at + STATUS_LAG)
    if refusal and (refusal.base_moved or refusal.too_early):
        write = replace(write, second_try=True)
    return until_refused(pull, write, key, texts.merge_refused)


def _enqueue(pull: PullState, intent: Intent) -> Step:
    if pull.is_queued:
        entered = pull.merges.enqueued or intent
        key = keys.waiting("queue", entered.node)
        return deadlines.since(pull, key, texts.in_merge_queue(), entered.at, texts.STUCK_QUEUE_REMEDY)
    key = keys.merge(intent.id)
    left = pull.merges.left_queue(intent, key)
    # If we took it out ourselves, what stood in the way has gone again.
    if left and not pull.merges.was_taken_out_by_us(left):
        return ask_person(pull, key, texts.left_merge_queue(left.subject or "", pull.repository.viewer == ACTIONS_BOT))
    write = Enqueue(pull.number, pull.head, left.node if left else pull.stops.last_try(key, intent))
    return _send(pull, write, key)


def commit_status(pull: PullState, status: Status) -> CommitStatus | None:
    """Our commit status, if it has to change. It is green only while every condition for the merge is met."""
    present = pull.checks.our_status
    if pull.is_stacked and not other_base.below(pull):
        return _status_for_merge_by_hand(pull, is_reviewed=status is Status.REVIEWED)
    was_green = bool(pull.merges.intents_on_head)
    unmet = conditions.in_the_way(pull) if was_green or approval_of(pull) else None
    if unmet and (was_green or unmet.is_plain):  # For the ordinary course of things, one line serves throughout.
        line = texts.not_merged(unmet.name)
        is_shown = present and (present.state, present.summary) == ("pending", line)
        return None if is_shown else CommitStatus(pull.head, "pending", line)
    is_green = bool(present and present.state == "passed")
    if intent_of(pull) and (is_green or not any(conditions.unmet(pull))):  # gate: green-needs-all
        return None if is_green else CommitStatus(pull.head, "success", texts.status_line(True))
    is_pending = present and present.state == "pending"
    return None if is_pending else CommitStatus(pull.head, "pending", texts.status_line(False))


def _status_for_merge_by_hand(pull: PullState, *, is_reviewed: bool) -> CommitStatus | None:
    """Our commit status where a person merges. It turns green once checks and review have passed."""
    present = pull.checks.our_status
    if present and present.state == ("passed" if is_reviewed else "pending"):
        return None
    # A status belongs to the commit. One that asks for an approval may be another pull request's.
    own_lines = texts.status_line(False, by_hand=True), texts.status_line(True, by_hand=True)
    is_anothers = bool(present and present.summary not in own_lines)
    if other_base.shares_head_with_default(pull, any_branch=is_anothers):  # gate: shared-status
        return None
    return CommitStatus(
        pull.head, "success" if is_reviewed else "pending", texts.status_line(is_reviewed, by_hand=True)
    )


def leave_queue(pull: PullState) -> Step | None:
    """The write that dequeues a pull request that may no longer merge. It is sent even under `hold` or `paused`."""
    intended = pull.merges.last_intent or SHIPPING in pull.labels  # The label outlives a damaged record.
    if not (pull.is_open and pull.is_queued and intended and pull.merges.we_enqueued):
        return None
    if guards.is_halted(pull):  # gate: halt-leaves-queue
        return Dequeue(pull.number)
    with suppress(UsageError):  # Faulty settings stop the merge too.
        if not conditions.in_the_way(pull):  # gate: leave-queue
            return None
    is_personal_token = pull.trust.is_maintainer(pull.repository.viewer)
    may_return = approval_of(pull) or suspension_of(pull)
    if is_personal_token and may_return and not pull.merges.has_announced_leaving and pull.merges.enqueued:
        return pull.note(Noted(key=keys.LEAVING_QUEUE, cites=pull.merges.enqueued.node), texts.LEAVING_QUEUE)
    return Dequeue(pull.number)
