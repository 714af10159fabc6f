"""The order of a sweep: work that has begun, then rework, then new issues as far as there is room."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

from pipeline.protocol.entries import Heard, Started
from pipeline.protocol.steps import Append, Reason, Step, Wait, waits_for
from pipeline.protocol.tasks import Task
from pipeline.protocol.worker import Sender
from pipeline.protocol.writes import Write
from pipeline.stages import costs, guards
from pipeline.stages.issue.queue import priority
from pipeline.stages.ownership import is_strangers
from pipeline.state import IssueState, Item


class Group(IntEnum):
    BEGUN = 0  # Any step that is due in work that has begun.
    REWORK = 1
    NEW = 2
    UNASKED_TRIAGE = 3
    WAITING = 4


@dataclass(frozen=True)
class QueueItem:
    item: Item
    step: Step
    group: Group
    priority: int
    is_held: bool
    is_open_fix: bool

    @property
    def number(self) -> int:
        return self.item.number

    @property
    def rank(self) -> tuple[int, bool, int, int]:
        """The sort key. Most tokens cannot write to a locked item, so it goes last and holds nothing up."""
        return self.group, self.item.is_locked, self.priority, self.number


def queue_item(item: Item, step: Step) -> QueueItem:
    open_fix = isinstance(item, IssueState) and is_open_fix(item, step)
    return QueueItem(item, step, _group(item, step), priority(item).level, bool(guards.held_by(item)), open_fix)


def is_open_fix(issue: IssueState, step: Step) -> bool:
    """Whether it counts towards `limits.open-fixes`: it is being worked on, or has an open pull request."""
    if not issue.is_open:
        return False
    if isinstance(step, Wait) and step.follow:
        return True
    if not issue.approval:
        return False
    if waits_for(step, Reason.DAILY_CAP, Reason.RED_BASE):
        return True  # If it gave up its place, every queued issue would start, and stop for the same reason.
    if isinstance(step, Wait):
        return step.who == "pipeline" and step.reason is not Reason.QUEUED and issue.has_begun
    return isinstance(step, Write) and bool(issue.work.latest_lease)


def _group(item: Item, step: Step) -> Group:
    match step:
        case Append(entry=Started(task=Task.REWORK | Task.REPAIR) | Heard(name="fix")) if item.is_pull:
            return Group.REWORK
        case Write():
            return Group.BEGUN
        case Wait(reason=Reason.QUEUED) if isinstance(item, IssueState):
            return Group.NEW if item.approval else Group.UNASKED_TRIAGE
    return Group.WAITING


def to_run(
    queue: Sequence[QueueItem], busy: Collection[int], stuck: Collection[int] = ()
) -> list[tuple[QueueItem, Sender]]:
    """The items to start now, in order. `busy` have a run already, and `stuck` had one that got nowhere."""
    left_out = {*busy, *stuck}
    ordered = sorted((each for each in queue if each.number not in left_out), key=lambda each: each.rank)
    chosen: list[tuple[QueueItem, Sender]] = [(each, "wake") for each in ordered if each.group <= Group.REWORK]
    if not ordered or any(each.group is Group.REWORK and not each.item.is_locked for each in ordered):
        return chosen
    limits = ordered[0].item.config.limits
    in_outage = [each.item for each in queue if waits_for(each.step, Reason.OUTAGE)]
    if any(not isinstance(item, IssueState) or item.approval for item in in_outage):
        return chosen  # Whatever was let in would only wait too.
    room = limits.open_fixes - _open_fixes(queue, busy)
    for each in (each for each in ordered if each.group is Group.NEW):
        if room > 0 or each.priority == 0:  # gate: open-fixes-cap
            chosen.append((each, "sweep"))
            room -= 1
    running = sum(each.group is not Group.WAITING and each.number in busy for each in queue)
    unasked = [each for each in ordered if each.group is Group.UNASKED_TRIAGE and not in_outage]
    for each in unasked:
        if costs.runs_left(unasked[0].item, for_stranger=is_strangers(each.item)) > len(chosen) + running:
            chosen.append((each, "sweep"))
    return chosen


def _open_fixes(queue: Sequence[QueueItem], busy: Collection[int]) -> int:
    """How many places are taken. A fix that is held, on its issue or its pull request, takes none."""
    held = {each.number for each in queue if each.is_held}
    under_way = (each for each in queue if each.is_open_fix or (each.group is Group.NEW and each.number in busy))
    return sum(
        not each.is_held and not (isinstance(each.step, Wait) and each.step.follow in held) for each in under_way
    )
