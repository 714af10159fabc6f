"""Reads the whole queue at once, and chooses the items that a sweep advances."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from pipeline import stages
from pipeline.engine.engine import Engine
from pipeline.engine.observer import settings_of, state_of
from pipeline.engine.report import Outcome, Report, failure, report
from pipeline.errors import PipelineError
from pipeline.messages.steps import describe
from pipeline.messages.stops import paused
from pipeline.protocol.questions import ItemByNumber, OpenPulls, PullSummary
from pipeline.protocol.snapshot import Snapshot
from pipeline.protocol.steps import Wait
from pipeline.protocol.worker import Sender, Worker
from pipeline.stages import schedule
from pipeline.state import IssueState

IDLE = "Nothing is due."


@dataclass(frozen=True)
class Survey:
    queue: list[schedule.QueueItem]  # In the queue's order.
    unreadable: list[Report]
    is_paused: bool = False

    @property
    def reports(self) -> list[Report]:
        """The reports on items that could not be read, and on `paused: true`."""
        stop = paused()
        return [*self.unreadable, *([Report("needs-human", f"{stop.why} {stop.todo}")] if self.is_paused else [])]


def survey(engine: Engine, worker: Worker) -> Survey:
    """Return every item with its next step. That only serves to choose: an item is read again before any write."""
    snapshots: list[Snapshot] = []
    unreadable = []
    for found in engine.observer.github.survey():
        if isinstance(found, Snapshot):
            snapshots.append(found)
        else:
            unreadable.append(failure(*found))
    repository = snapshots[0].repository if snapshots else engine.observer.github.repository()
    engine.observer.saw(repository)
    is_paused = settings_of(repository).paused
    answers: dict[object, object] = {ItemByNumber(snapshot.number): snapshot for snapshot in snapshots}
    answers[OpenPulls()] = tuple(filter(None, map(_open_pull, snapshots)))
    queue = []
    for snapshot in snapshots:
        answers.update(snapshot.answers)
        item = state_of(snapshot, replace(worker, sender="wake"), answers)
        try:
            queue.append(engine.observer.ask(item, lambda seen: schedule.queue_item(seen, stages.decide(seen))))
        except PipelineError as error:
            unreadable.append(failure(snapshot.number, error))
    return Survey(sorted(queue, key=lambda queued: queued.rank), unreadable, is_paused)


def _open_pull(item: Snapshot) -> PullSummary | None:
    pull = item.pull
    if not pull or item.state != "open":
        return None
    return PullSummary(
        item.number,
        "open",
        item.title,
        item.body,
        item.author,
        pull.branch,
        pull.base,
        pull.fork,
        item.labels,
    )


def choose(
    engine: Engine, found: Survey, busy: Collection[int] = (), stuck: Collection[int] = ()
) -> list[tuple[schedule.QueueItem, Sender]]:
    """Return the items to advance now, in order. `busy` have moved or have a run, and `stuck` got nowhere."""
    if not found.queue:
        return []
    return engine.observer.ask(found.queue[0].item, lambda _: schedule.to_run(found.queue, busy, stuck))


def stopped_handoffs(found: Survey, except_for: Collection[int | None]) -> Iterator[Report]:
    """Report each handoff that was stopped halfway. It may never have put its question, so the sweep has to name it."""
    for each in found.queue:
        issue, is_stopped = each.item, isinstance(each.step, Wait) and each.step.is_problem
        is_unfinished = is_stopped and isinstance(issue, IssueState) and issue.is_open and issue.has_unfinished_handoff
        if is_unfinished and each.number not in except_for:
            yield report(issue, each.step, moved=False)


def dry_run(engine: Engine, worker: Worker, number: int | None = None) -> Report:
    """Report the next step of one item, or else of each item that a sweep would advance. Nothing is written."""
    if number:
        return engine.dry_run(number, worker)
    found = survey(engine, worker)
    steps = [f"#{queued.number}: {describe(queued.step)}" for queued, _ in choose(engine, found)]
    return Report("empty", " ".join(["Dry run.", *(steps or [paused().why if found.is_paused else IDLE])]))


def summed(reports: list[Report]) -> Report:
    """Return one report for many, with the worst outcome first. Only the last news of each item counts."""
    weights: tuple[Outcome, ...] = ("failed", "needs-human", "done", "empty")
    news = {each.number or id(each): each for each in reports if each.outcome != "empty"}
    telling = sorted(news.values(), key=lambda each: weights.index(each.outcome))
    if not telling:
        return Report("empty", IDLE)
    more = f" And {len(telling) - 10} more." if len(telling) > 10 else ""
    detail = " ".join(each.detail for each in telling[:10]) + more
    moved = any(each.moved for each in reports)
    first = telling[0] if len(telling) == 1 else Report(telling[0].outcome, detail)
    return replace(first, moved=moved, bad_usage=any(each.bad_usage for each in telling))
