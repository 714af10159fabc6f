"""Gathers the figures of `pipeline report`. It writes nothing."""

from datetime import timedelta

from pipeline.engine.engine import Engine
from pipeline.engine.observer import state_of
from pipeline.engine.sweep import Survey
from pipeline.errors import PipelineError
from pipeline.github.failures import RateLimited
from pipeline.protocol.questions import ItemByNumber
from pipeline.protocol.snapshot import Snapshot
from pipeline.state import Item, PullState
from pipeline.tools.report import outcomes as rules
from pipeline.tools.report.figures import Charge, EndedPull, Tally
from pipeline.tools.status.rows import onlooker, rows

DEFAULT_DAYS = 7


def tally(engine: Engine, queue: Survey, days: int = DEFAULT_DAYS) -> Tally:
    until = engine.observer.github.transport.now
    since = until - timedelta(days=days)
    snapshots = {each.number: each.item.snapshot for each in queue.queue}
    unreadable = {each.number for each in queue.unreadable if each.number}
    for found in engine.observer.github.closed_since(since):
        if isinstance(found, Snapshot):
            snapshots[found.number] = found
        else:
            unreadable.add(found[0])

    def figures(item: Item) -> tuple[EndedPull | None, list[Charge]]:
        return rules.ended(item, since) if isinstance(item, PullState) else None, list(rules.charges(item, since))

    answers: dict[object, object] = {ItemByNumber(number): snapshot for number, snapshot in snapshots.items()}
    worker, ended, charges = onlooker(engine), list[EndedPull](), list[Charge]()
    for number, snapshot in snapshots.items():
        try:
            pull, own = engine.observer.ask(state_of(snapshot, worker, answers), figures)
        except RateLimited:
            raise
        except PipelineError:
            unreadable.add(number)
            continue
        ended += [pull] if pull else []
        charges += own
    ended.sort(key=lambda pull: (pull.at, pull.number), reverse=True)
    # An issue whose work continues in a pull request would only say the same again.
    waiting = (row for row in rows(queue) if row.who == "maintainer" and not row.pull_request)
    return Tally(since, until, tuple(ended), tuple(waiting), tuple(charges), tuple(sorted(unreadable)))
