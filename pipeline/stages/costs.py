"""What the agents have cost, and the caps on it."""

from contextlib import suppress
from datetime import timedelta

from pipeline.messages import stops as texts
from pipeline.protocol.questions import CommentsSince
from pipeline.protocol.records import NewerFormat, Record, Started, read_record
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.steps import Step
from pipeline.protocol.view import View
from pipeline.stages.ownership import issue_of
from pipeline.stages.stops import ask, within_bound


def _agent_starts(view: View) -> list[Record[Started]]:
    return [start for start in view.memory.all(Started) if start.entry.agent]


def cost(view: View) -> tuple[float, bool]:
    """The known cost of an item with its issue, in dollars, and whether that is all of it."""
    amounts: list[float | None] = []
    for each in filter(None, (view, issue_of(view))):
        paid = dict(record.entry.paid for record in each.memory.records if record.entry.paid)
        amounts += (paid.get(start.id) for start in _agent_starts(each))
    return sum(filter(None, amounts)), None not in amounts


def budget(view: View) -> float | None:
    """What is left for the next run. Past the cap, a run that `retry` bought is bounded by time alone."""
    left = view.config.limits.usd_per_issue - cost(view)[0]
    return round(left, 4) if left >= 0.01 else None


def capped(view: View, *, silent: bool = False) -> Step | None:
    limits, starts, spent = view.config.limits, _agent_starts(view), cost(view)[0]
    if within_bound(view, "cap", starts, 0):
        return None
    if spent >= limits.usd_per_issue:
        wait = texts.cost_cap(spent, limits.usd_per_issue)
    elif runs_today(view) >= limits.agent_runs_per_day:
        wait = texts.daily_cap(limits.agent_runs_per_day)
    else:
        return None
    if silent and not view.unanswered("retry"):
        return wait
    return ask(view, "cap", wait, topic=str(len(starts)))


def runs_today(view: View) -> int:
    since = view.snapshot.now - timedelta(days=1)
    recent = view.ask(CommentsSince(since.replace(minute=0, second=0, microsecond=0)))
    return sum(c.at > since and view.trust.is_identity(c.actor) and _starts_agent(c) for c in recent)


def _starts_agent(comment: Comment) -> bool:
    with suppress(NewerFormat, ValueError):
        if found := read_record(comment):
            return isinstance(entry := found[1].entry, Started) and bool(entry.agent)
    return False
