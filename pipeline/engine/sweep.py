"""The whole queue at once."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from pipeline import stages
from pipeline.engine.loop import Engine
from pipeline.engine.observer import settings_of, state_of
from pipeline.engine.report import Outcome, Report, failure, report
from pipeline.errors import PipelineError, UsageError
from pipeline.messages.steps import describe
from pipeline.messages.stops import paused
from pipeline.protocol.questions import ItemByNumber, OpenPulls, PullSummary
from pipeline.protocol.snapshot import Snapshot
from pipeline.protocol.steps import Wait
from pipeline.protocol.worker import Sender, Worker
from pipeline.stages import schedule
from pipeline.state import IssueState

MAX_ROUNDS = 50
IDLE = "Nothing is due."


@dataclass(frozen=True)
class Survey:
    queue: list[schedule.QueueItem]  # In the queue's order.
    unreadable: list[Report]
    is_paused: bool = False

    @property
    def reports(self) -> list[Report]:
        """What a sweep has to say beside its steps."""
        stop = paused()
        return [*self.unreadable, *([Report("needs-human", f"{stop.why} {stop.todo}")] if self.is_paused else [])]


def survey(engine: Engine, worker: Worker) -> Survey:
    """Decides on every item. What it read is good for choosing; each run reads again before it writes."""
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
    if not found.queue:
        return []
    return engine.observer.ask(found.queue[0].item, lambda _: schedule.to_run(found.queue, busy, stuck))


def run_queue(engine: Engine, worker: Worker) -> Report:
    """Runs each due item in this process. One that is stuck is left for the next sweep, and the rest go on."""
    reports: dict[int, Report] = {}
    for _ in range(MAX_ROUNDS):
        found = survey(engine, worker)
        ends = (each for each in reports.values() if each.outcome == "failed" or not each.moved)
        stuck = {number for each in ends for number in (each.number, each.pull_request) if number}
        chosen = choose(engine, found, stuck=stuck)
        # Work that has begun may lead to a rework, or bring a more urgent issue into the queue. So look again first.
        begun = [(queued, sender) for queued, sender in chosen if sender != "sweep"]
        for queued, sender in begun or chosen:
            try:
                ended = engine.advance(queued.number, replace(worker, sender=sender))
            except UsageError as error:  # It may concern this item alone, as a faulty deploy workflow does.
                ended = failure(queued.number, error)
            earlier = reports.get(queued.number)
            kept = earlier and ended.outcome == "empty"
            reports[queued.number] = replace(earlier, moved=False) if earlier and kept else ended
        if not chosen:
            break
    stopped = (
        report(each.item, each.step, moved=False)
        for each in found.queue
        if each.number not in reports and _has_stopped_handoff(each)
    )
    return summed([*reports.values(), *stopped, *found.reports])


def _has_stopped_handoff(queued: schedule.QueueItem) -> bool:
    """A handoff that was stopped halfway may never have put its question, so the result has to name it."""
    issue, waits = queued.item, isinstance(queued.step, Wait) and queued.step.is_problem
    return waits and isinstance(issue, IssueState) and issue.is_open and issue.has_unfinished_handoff


def dry_run(engine: Engine, worker: Worker) -> Report:
    found = survey(engine, worker)
    steps = [f"#{queued.number}: {describe(queued.step)}" for queued, _ in choose(engine, found)]
    return Report("empty", " ".join(["Dry run.", *(steps or [paused().why if found.is_paused else IDLE])]))


def summed(reports: list[Report]) -> Report:
    weights: tuple[Outcome, ...] = ("failed", "needs-human", "done", "empty")
    telling = sorted(
        (each for each in reports if each.outcome != "empty"), key=lambda each: weights.index(each.outcome)
    )
    if not telling:
        return Report("empty", IDLE)
    more = f" And {len(telling) - 10} more." if len(telling) > 10 else ""
    detail = " ".join(each.detail for each in telling[:10]) + more
    moved = any(each.moved for each in reports)
    first = telling[0] if len(telling) == 1 else Report(telling[0].outcome, detail)
    return replace(first, moved=moved, bad_usage=any(each.bad_usage for each in telling))
