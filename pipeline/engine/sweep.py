"""The whole queue at once."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from pipeline import stages
from pipeline.engine.loop import Engine
from pipeline.engine.observer import settings_of, view_of
from pipeline.engine.report import Outcome, Report, failure, report
from pipeline.errors import PipelineError, UsageError
from pipeline.messages.steps import describe
from pipeline.protocol.questions import Item, OpenPulls, PullSummary
from pipeline.protocol.snapshot import Snapshot
from pipeline.protocol.steps import Sender, Wait, Worker
from pipeline.stages import schedule
from pipeline.stages.issue import handoff

MAX_ROUNDS = 50
IDLE = "Nothing is due."


@dataclass(frozen=True)
class Survey:
    places: list[schedule.Place]  # In the queue's order.
    unreadable: list[Report]


def survey(engine: Engine, worker: Worker) -> Survey:
    """Decides on every item. What it read is good for choosing; each run reads again before it writes."""
    snapshots: list[Snapshot] = []
    unreadable = []
    for found in engine.observer.github.survey():
        if isinstance(found, Snapshot):
            snapshots.append(found)
        else:
            unreadable.append(failure(*found))
    settings_of(snapshots[0].repository if snapshots else engine.observer.github.repository())
    answers: dict[object, object] = {Item(snapshot.number): snapshot for snapshot in snapshots}
    answers[OpenPulls()] = tuple(filter(None, map(_open_pull, snapshots)))
    places = []
    for snapshot in snapshots:
        answers.update(snapshot.answers)
        view = view_of(snapshot, replace(worker, sender="wake"), answers)
        try:
            places.append(engine.observer.ask(view, lambda seen: schedule.place(seen, stages.decide(seen))))
        except PipelineError as error:
            unreadable.append(failure(snapshot.number, error))
    return Survey(sorted(places, key=lambda place: place.rank), unreadable)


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
) -> list[tuple[schedule.Place, Sender]]:
    if not found.places:
        return []
    return engine.observer.ask(found.places[0].view, lambda _: schedule.to_run(found.places, busy, stuck))


def run_queue(engine: Engine, worker: Worker) -> Report:
    """Runs each due item in this process. One that is stuck is left for the next sweep, and the rest go on."""
    reports: dict[int, Report] = {}
    for _ in range(MAX_ROUNDS):
        found = survey(engine, worker)
        ends = (each for each in reports.values() if each.outcome == "failed" or not each.moved)
        stuck = {number for each in ends for number in (each.number, each.pull_request) if number}
        chosen = choose(engine, found, stuck=stuck)
        # Work that has begun may lead to a rework, or bring a more urgent issue into the queue. So look again first.
        begun = [(place, sender) for place, sender in chosen if sender != "sweep"]
        for place, sender in begun or chosen:
            try:
                ended = engine.advance(place.number, replace(worker, sender=sender))
            except UsageError as error:  # It may concern this item alone, as a faulty deploy workflow does.
                ended = failure(place.number, error)
            earlier = reports.get(place.number)
            kept = earlier and ended.outcome == "empty"
            reports[place.number] = replace(earlier, moved=False) if earlier and kept else ended
        if not chosen:
            break
    halted = (report(p.view, p.step, moved=False) for p in found.places if p.number not in reports and _is_halted(p))
    return summed([*reports.values(), *halted, *found.unreadable])


def _is_halted(place: schedule.Place) -> bool:
    """A handoff that was stopped halfway may never have put its question, so the result has to name it."""
    waits = isinstance(place.step, Wait) and place.step.kind == "problem"
    return waits and place.view.snapshot.state == "open" and handoff.is_unfinished(place.view)


def dry_run(engine: Engine, worker: Worker) -> Report:
    steps = [f"#{place.number}: {describe(place.step)}" for place, _ in choose(engine, survey(engine, worker))]
    return Report("empty", " ".join(["Dry run.", *(steps or [IDLE])]))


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
