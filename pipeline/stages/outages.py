"""While a model is unavailable, all work that needs its agent waits, and one piece at a time tries again."""

from datetime import datetime, timedelta

from pipeline.messages import stops as texts
from pipeline.protocol import keys
from pipeline.protocol.entries import Asked
from pipeline.protocol.keys import Key
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.stages.fallback import MAX_OUTAGE_BEFORE_FALLBACK
from pipeline.stages.stops import ask_person
from pipeline.state import ItemState
from pipeline.state.agent_runs import Refusal

MIN_DELAY = timedelta(minutes=10)
MAX_DELAY = timedelta(hours=1)
# For one piece of work. Past either, a person is asked.
MAX_OUTAGE = timedelta(days=1)
MAX_REFUSALS = 30
DELAY_AFTER_A_DAY = timedelta(hours=6)  # Too long for the timer to hold a runner, so the daily sweep tries.


def stop(item: ItemState, task: Task, series: Key) -> Step | None:
    """The stop of work that has found no model for too long."""
    own = item.work.refusals(series)
    if not own or item.stops.retried_since(series, own[-1].lease):
        return None
    if len(own) < MAX_REFUSALS and own[-1].failure.at - own[0].failure.at < MAX_OUTAGE:  # gate: outage-bound
        return None
    return ask_person(item, series, texts.outage_lasts(task, len(own), own[-1].failure.why))


def back_off(item: ItemState, agent: str, series: Key, *, silent: bool) -> Step | None:
    """The wait that takes the place of another run. One refusal is no outage yet, and a `retry` tries at once."""
    runs = item.work.runs_in_repository
    refusals = runs.refusals(agent)
    own = item.work.refusals(series)
    if own and own[-1].lease.id in {each.lease.id for each in refusals}:
        # Work that needs several agents may keep failing while the first of them serves others.
        refusals = list({each.lease.id: each for each in (*own, *refusals)}.values())
    if len(refusals) < 2 or item.commands.unanswered_retry:
        return None
    if own and item.stops.retried_since(series, own[-1].lease):
        return None
    first, last = (pick(refusals, key=_time_of) for pick in (min, max))
    lasted = _time_of(last) - _time_of(first)
    resume = _time_of(last) + (min(max(lasted, MIN_DELAY), MAX_DELAY) if lasted < MAX_OUTAGE else DELAY_AFTER_A_DAY)
    if item.config.fix.fallback and _time_of(last) < (an_hour_on := _time_of(first) + MAX_OUTAGE_BEFORE_FALLBACK):
        resume = min(resume, an_hour_on)  # One more refusal then lets the fallback take over.
    is_being_tried = any(
        item.now < lease.deadline and not item.work.is_here(lease)
        for lease in runs.unfinished_since(agent, _time_of(last))
    )
    if item.now >= resume and not is_being_tried:
        return None
    wait = texts.outage(agent, last.failure.why, None if is_being_tried else resume)
    if silent or runs.has_said_outage_since(agent, _time_of(first)):
        return wait
    return item.say(Asked(key=keys.OUTAGE.about(agent)), texts.announcement(wait, []))


def _time_of(refusal: Refusal) -> datetime:
    return refusal.failure.at
