"""The order of a sweep: recovery, then rework, then new issues as far as there is room."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

from pipeline.messages.stops import daily_cap
from pipeline.protocol.records import Heard, Started, Triage
from pipeline.protocol.steps import Append, Sender, Step, Wait
from pipeline.protocol.view import View
from pipeline.protocol.writes import Write
from pipeline.stages import costs, guards
from pipeline.stages.issue.queue import priority
from pipeline.stages.issue.standing import standing_of


class Lane(IntEnum):
    RECOVERY = 0  # Any step that is due in work that has begun.
    REWORK = 1
    NEW = 2
    UNASKED_TRIAGE = 3
    WAITING = 4


@dataclass(frozen=True)
class Place:
    view: View
    step: Step
    lane: Lane
    level: int
    held: bool
    active: bool  # An issue that is being worked on, or has an open pull request.

    @property
    def number(self) -> int:
        return self.view.number

    @property
    def locked(self) -> bool:
        """Most tokens cannot write there, so it goes last and holds nothing up."""
        return self.view.snapshot.locked

    @property
    def rank(self) -> tuple[int, bool, int, int]:
        return self.lane, self.locked, self.level, self.number


def place(view: View, step: Step) -> Place:
    return Place(view, step, _lane(view, step), priority(view).level, bool(guards.holder(view)), _is_active(view, step))


def _is_active(view: View, step: Step) -> bool:
    if view.snapshot.pull or view.snapshot.state != "open":
        return False
    if isinstance(step, Wait) and step.follow:
        return True
    started = view.chain.last(Started)
    if isinstance(step, Wait) and step.who == "pipeline" and step.kind != "queued":
        begun = view.position(started) > view.position(view.chain.last(Triage))
    else:
        # One that waits at the daily cap keeps its place, or the whole queue would be let in to be told the same.
        begun = bool(started and isinstance(step, Write)) or step == daily_cap(view.config.limits.agent_runs_per_day)
    return begun and bool(standing_of(view))


def _lane(view: View, step: Step) -> Lane:
    match step:
        case Append(entry=Started(task="rework" | "repair") | Heard(name="fix")) if view.snapshot.pull:
            return Lane.REWORK
        case Write():
            return Lane.RECOVERY
        case Wait(kind="queued"):
            return Lane.NEW if standing_of(view) else Lane.UNASKED_TRIAGE
    return Lane.WAITING


def to_run(places: Sequence[Place], busy: Collection[int], stuck: Collection[int] = ()) -> list[tuple[Place, Sender]]:
    """The items to start now, in order. `busy` have a run already, and `stuck` had one that got nowhere."""
    passed = {*busy, *stuck}
    ordered = sorted((each for each in places if each.number not in passed), key=lambda each: each.rank)
    chosen: list[tuple[Place, Sender]] = [(each, "wake") for each in ordered if each.lane <= Lane.REWORK]
    if not ordered or any(each.lane is Lane.REWORK and not each.locked for each in ordered):
        return chosen
    limits, held = ordered[0].view.config.limits, {each.number for each in places if each.held}
    room = limits.open_fixes - sum(
        (each.active or (each.lane is Lane.NEW and each.number in busy))
        and not each.held
        and not (isinstance(each.step, Wait) and each.step.follow in held)
        for each in places
    )
    for each in (each for each in ordered if each.lane is Lane.NEW):
        if room > 0 or each.level == 0:
            chosen.append((each, "sweep"))
            room -= 1
    if unasked := [each for each in ordered if each.lane is Lane.UNASKED_TRIAGE]:
        starting = len(chosen) + sum(each.lane is not Lane.WAITING and each.number in busy for each in places)
        left = limits.agent_runs_per_day - costs.runs_today(unasked[0].view) - starting
        chosen += ((each, "sweep") for each in unasked[: max(left, 0)])
    return chosen
