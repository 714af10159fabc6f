"""The one way to get a commit onto a branch: have it made and signed, record it, and push it with a lease."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pipeline.messages import evidence
from pipeline.messages.commit_policy import not_signed
from pipeline.messages.escape import clip
from pipeline.messages.issue import about_to_push, push_refused
from pipeline.messages.stops import gave_up, out_of_tries
from pipeline.protocol.entries import MAX_FAILURE_CHARS, DeadEnd, Prepared, Started
from pipeline.protocol.orders import MAX_REMAINING_CHARS, Brief, Changed, DeadEndReason, Failed, GaveUp
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.protocol.writes import Accepted, Push, Refused, Sign
from pipeline.stages import commit_policy, fallback
from pipeline.stages.work import WorkRequest, have_done, record_failure, with_what_was_missed
from pipeline.state import ItemState

GiveUp = Callable[[Started, DeadEndReason, str], Step]


class Destination(NamedTuple):
    repository: str
    branch: str
    tip: str  # Where the branch has to be for the push to land. Empty for a new one.


class Description(NamedTuple):
    """What is recorded with the commit, so that any worker can announce it."""

    text: str
    title: str = ""
    transition: str = ""


def have_pushed(
    item: ItemState,
    wanted: WorkRequest,
    destination: Destination,
    *,
    parent: Callable[[Started], str],
    brief: Callable[[Started], Brief],
    describe: Callable[[Started, Changed], Description | GaveUp],
    give_up: GiveUp,
) -> Step:
    """The next step towards a new commit at `destination`. If `describe` returns `GaveUp`, nothing is pushed."""
    if wanted.agent == item.config.fix.agent:
        wanted = replace(wanted, fallback=item.config.fix.fallback)

    def push(lease: Started, outcome: Changed | GaveUp) -> Step:
        if isinstance(outcome, GaveUp):
            if outcome.used_up_tries and fallback.is_left(item, wanted.fallback, wanted.series):
                return record_failure(item, lease, Failed(why=out_of_tries(outcome, MAX_FAILURE_CHARS), cause="tries"))
            return give_up(lease, outcome.reason, with_what_was_missed(item, gave_up(outcome)))
        if not commit_policy.must_sign(item, wanted.base):
            return record_and_push(lease, outcome)
        signed = commit_policy.signing(item, outcome.commit)
        if isinstance(signed, Sign):
            return signed
        if isinstance(signed, Accepted):
            outcome = outcome.model_copy(update={"commit": signed.commit})  # gate: signed-is-recorded
            return record_and_push(lease, outcome)
        if isinstance(signed, Refused):
            return give_up(lease, "scope", not_signed(signed.reason))
        return record_failure(item, lease, Failed(why=f"The commit could not be signed. {signed.reason}"))

    def record_and_push(lease: Started, outcome: Changed) -> Step:
        if outcome.commit not in item.work.commits_of(lease):
            description = describe(lease, outcome)
            if isinstance(description, GaveUp):
                return push(lease, description)
            prepared = _prepared(item, lease, outcome, description, parent(lease), destination.branch)
            return item.note(prepared, about_to_push(outcome.commit, destination.branch))
        write = _push(item, destination, parent(lease), outcome.commit)
        if refusal := item.worker.lasting_refusal_of(write):
            return give_up(lease, "scope", push_refused(destination.branch, refusal.reason))
        return write

    return commit_policy.until_able_to_sign(item, wanted.base) or have_done(item, wanted, brief, push)


def record_dead_end(item: ItemState, text: str) -> GiveUp:
    """A `give_up` for `have_pushed` that ends the lease with a `DeadEnd` entry."""

    def give_up(lease: Started, reason: DeadEndReason, account: str) -> Step:
        return item.note(DeadEnd(key=lease.key, ends=lease.id, reason=reason, text=account), text)

    return give_up


def _prepared(
    item: ItemState, lease: Started, change: Changed, description: Description, parent: str, branch: str
) -> Prepared:
    seen = change.evidence
    return Prepared(
        key=lease.key,
        lease=lease.id,
        task=lease.task,
        commit=change.commit,
        parent=parent,
        branch=branch,
        title=description.title,
        text=with_what_was_missed(item, description.text),
        transition=description.transition,
        evidence=evidence.for_reviewer(seen),
        warning=evidence.for_offer(seen),
        verified=tuple(each.run for each in item.config.checks if each.run and each.run in seen.verified),
        base_run=seen.base_run,
        notes_at=item.worker.last_notes_at,
        by_fallback=lease.agent is not None and lease.agent == item.config.fix.fallback,
        placeholders=change.placeholders,
        disputes_reproduction=any(not (each.duty.finding or each.passes) for each in seen.proofs),
        remaining=clip(change.remaining, MAX_REMAINING_CHARS),
        differences=change.differences if lease.task is Task.REPAIR else None,
    )


def _push(item: ItemState, destination: Destination, parent: str, commit: str) -> Push:
    write = Push(destination.repository, destination.branch, destination.tip, commit)
    if destination.tip not in ("", parent) and item.worker.lasting_refusal_of(write):
        # Onto an old, empty branch the push also carries what the base has gained since, which may be a
        # workflow file. So that branch is deleted, and made anew.
        return replace(write, commit=None)
    return write
