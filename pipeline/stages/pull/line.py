"""The line in which approved pull requests take in their base and merge, one at a time.

Without it each merge would undo the others' updates and repairs. The label `shipping` claims a place, but only a pull
request that is really moving keeps the others waiting.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta

from pipeline.errors import UsageError
from pipeline.messages import merge as texts
from pipeline.protocol import keys
from pipeline.protocol.entries import Asked, Intent
from pipeline.protocol.labels import SHIPPING
from pipeline.protocol.questions import OpenPulls, Tip
from pipeline.protocol.steps import Append, Step, Wait, lease_in
from pipeline.protocol.tasks import Task
from pipeline.protocol.writes import AddLabels, Merge
from pipeline.stages import guards, work
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull import branch_rules, deadlines, merge
from pipeline.stages.pull.approval import approval_of
from pipeline.state import PullState

StepOf = Callable[[PullState], Step]


def take_turn(pull: PullState, step: Step, step_of: StepOf) -> Step | None:
    """The wait or the label that must precede this step, if it needs a turn.

    `step_of` gives another pull request's step.
    """
    must_be_current = pull.config.merge.up_to_date and not pull.needs_queue
    if must_be_current and isinstance(step, Merge):
        return _before_merge(pull, step_of)
    intends = must_be_current and isinstance(step, Append) and isinstance(step.entry, Intent)
    if not (intends or _takes_in_base(pull, step)):
        return None
    has_place = SHIPPING in pull.labels
    if has_place and intends:
        return None
    # Of two that claimed a place at once, the lower number goes first.
    for other in _moving(pull, step_of):
        if not has_place or other.number < pull.number:  # gate: one-at-a-time
            return texts.in_line(other.number)
    return None if has_place else AddLabels(pull.number, (SHIPPING,))


def _takes_in_base(pull: PullState, step: Step) -> bool:
    lease = lease_in(step)
    merges_base = lease and (lease.task is Task.UPDATE or (lease.task is Task.REPAIR and pull.conflicts))
    return bool(merges_base and approval_of(pull))


def _before_merge(pull: PullState, step_of: StepOf) -> Step | None:
    """GitHub ties a merge to its head but not to its base, so two of ours must never be sent on one base.

    Each has its label before its intent, and looks after it. So the one with the later intent sees the other.
    """
    mine = merge.intent_of(pull)
    for other in _moving(pull, step_of):
        theirs = merge.intent_of(other)
        if mine and theirs and theirs.id < mine.id and not branch_rules.is_behind(other):  # gate: one-merge-on-a-base
            return texts.in_line(other.number)
    # One that has merged in the meantime is no longer listed, so the base is read last of all.
    tip = pull.ask(Tip(pull.repository.name, pull.base))
    if tip != pull.base_tip:  # gate: base-read-last
        return deadlines.from_now(pull, keys.waiting("base", tip), texts.computing(pull.now + timedelta(seconds=2)))
    return None


def _moving(pull: PullState, step_of: StepOf) -> Iterator[PullState]:
    for summary in pull.ask(OpenPulls()):
        if SHIPPING in summary.labels and summary.number != pull.number and summary.base == pull.base:
            other = pull.other(summary.number, PullState)
            if other and _is_moving(other, step_of):  # gate: only-moving-holds-line
                yield other


def _is_moving(pull: PullState, step_of: StepOf) -> bool:
    """Whether the pull request will merge with no person's help. One in a merge queue has left the line."""
    if not pull.is_open or pull.is_queued or pull.is_locked or guards.is_halted(pull):
        return False
    if not is_followed(pull) or not approval_of(pull):
        return False
    limits = pull.config.limits
    longest_step = timedelta(minutes=max(limits.checks_minutes, limits.agent_minutes)) + work.GRACE
    if pull.now - pull.last_activity > longest_step:  # Its runs keep failing.
        return False
    try:
        step = step_of(pull)
    except UsageError:
        return False
    is_about_to_ask = isinstance(step, Append) and isinstance(step.entry, Asked)
    return not is_about_to_ask and not (isinstance(step, Wait) and step.is_for_person)
