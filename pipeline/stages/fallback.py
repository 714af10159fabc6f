"""When `fix.fallback` gets its one attempt at a change that `fix.agent` cannot finish."""

from datetime import timedelta

from pipeline.protocol.entries import Started
from pipeline.protocol.keys import Key
from pipeline.protocol.orders import Passage
from pipeline.stages.ownership import is_strangers
from pipeline.state import ItemState

MAX_OUTAGE_BEFORE_FALLBACK = timedelta(hours=1)


def is_left(item: ItemState, fallback: str | None, series: Key) -> bool:
    """Whether there is a fallback that has not had its attempt. A run that was cut short does not count."""

    def was_an_attempt(lease: Started) -> bool:
        failure = item.work.failure_of(lease)
        was_cut_short = failure and (failure.model_unavailable or failure.ran_no_agent or failure.cause == "stale")
        return lease.agent == fallback and not (was_cut_short or (failure and failure.is_of_the_base))

    return fallback is not None and not any(map(was_an_attempt, item.work.attempts(series)))  # gate: fallback-once


def has_used_up_tries(item: ItemState, attempts: list[Started], key: Key) -> bool:
    failures = (item.work.failure_of(lease) for lease in attempts if lease.key == key)
    return any(failure and failure.cause == "tries" for failure in failures)


def has_used_up_attempts(item: ItemState, attempts: list[Started], limit: int) -> bool:
    """Whether the agent itself has failed every attempt. With wrong settings, another agent would fail too."""
    failure = item.work.failure_of(attempts[-1]) if attempts else None
    return len(attempts) >= limit and not (failure and (failure.ran_no_agent or failure.cause in ("fault", "unfit")))


def has_found_no_model(item: ItemState, agent: str, series: Key) -> bool:
    """Whether the agent's model has been unavailable for an hour. If the fallback's is too, the two take turns."""
    if any(each.lease.agent != agent for each in item.work.refusals(series)[-1:]):
        return False
    times = [each.failure.at for each in item.work.runs_in_repository.refusals(agent)]
    return bool(times) and max(times) - min(times) >= MAX_OUTAGE_BEFORE_FALLBACK


def what_failed(item: ItemState, lease: Started) -> list[Passage]:
    """Tells the fallback how the attempts before its own have ended."""
    others = (each for each in item.work.leases(lease.key) if each.agent != lease.agent)
    reasons = [each.why for each in map(item.work.failure_of, others) if each and not each.model_unavailable]
    heading = "Another agent has failed at this task, and you start afresh, without its edits. This is how it ended"
    return [Passage(heading=heading, text=why, by_stranger=is_strangers(item)) for why in reasons[-1:]]
