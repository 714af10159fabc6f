"""What `decide` returned for each item, as rows for people to read. It writes nothing."""

from dataclasses import replace
from datetime import datetime

from pipeline import stages
from pipeline.engine.loop import Engine
from pipeline.engine.report import remarks
from pipeline.engine.sweep import Survey
from pipeline.messages import status as texts
from pipeline.messages.status import Row
from pipeline.messages.steps import describe
from pipeline.protocol import labels
from pipeline.protocol.records import Started
from pipeline.protocol.snapshot import Comment, Event, Happened
from pipeline.protocol.steps import Done, Wait
from pipeline.protocol.view import ENDS_EPOCH, View
from pipeline.stages import costs, schedule
from pipeline.stages.issue.canon import canonical_triage
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull.approval import approval_of, turn_of
from pipeline.stages.schedule import Place


def rows(survey: Survey) -> list[Row]:
    """The queue in order, then what could not be read. Items that are none of our business are left out."""
    unreadable = [
        texts.unreadable(each.number or 0, each.detail, lasting=each.outcome == "needs-human")
        for each in survey.unreadable
    ]
    return _joined([_row(place) for place in survey.places if _is_our_business(place)]) + unreadable


def rows_of(engine: Engine, number: int) -> list[Row]:
    """One item, whatever it is, and the pull request where its work goes on."""

    def row(number: int) -> Row:
        view = engine.observer.look(number, engine.worker())
        return engine.observer.ask(view, lambda seen: _row(schedule.place(seen, stages.decide(seen))))

    first = row(number)
    return _joined([first, row(first.pull_request)] if first.pull_request else [first])


def _is_our_business(place: Place) -> bool:
    view, step = place.view, place.step
    if isinstance(step, Done):
        return False
    if not isinstance(step, Wait) or step.who == "pipeline" or view.our_comments:
        return True
    if view.snapshot.pull:
        return is_followed(view)
    return bool(view.snapshot.labels & {labels.APPROVED, labels.READY_FIX} or canonical_triage(view))


def _joined(found: list[Row]) -> list[Row]:
    """An issue waits for whoever its pull request waits for, and the two share one bill."""
    by_number = {row.number: row for row in found}
    return [
        replace(row, who=pull.who, cost=pull.cost) if (pull := by_number.get(row.pull_request or 0)) else row
        for row in found
    ]


def _row(place: Place) -> Row:
    view, step, item = place.view, place.step, place.view.snapshot
    who: str | None
    if isinstance(step, Wait):
        who, why, todo = step.who, step.why, step.todo
    elif isinstance(step, Done):
        who, why, todo = None, step.why, ""
    else:
        who, (why, todo) = "pipeline", texts.due(view.number, describe(step))
    since = _since(view)
    return Row(
        number=view.number,
        state="on hold" if place.held and who else _pull_state(place) if item.pull else _issue_state(place),
        who=who,
        why=why,
        todo=todo,
        title=item.title,
        url=f"{item.repository.url}/{'pull' if item.pull else 'issues'}/{view.number}",
        kind="pull-request" if item.pull else "issue",
        priority=place.level,
        since=since,
        waited=item.now - since,
        cost=costs.cost(view),
        pull_request=step.follow if isinstance(step, Wait) else None,
        remarks=tuple(remarks(view)),
    )


def _issue_state(place: Place) -> str:
    view, step = place.view, place.step
    if view.snapshot.state != "open":
        return "closed"
    if isinstance(step, Wait) and step.kind == "queued":
        return "queued"
    if place.active or not isinstance(step, Wait):
        return "in work" if canonical_triage(view) else "triage"
    if step.who != "maintainer":
        return "waiting" if canonical_triage(view) else "triage"
    return "needs decision" if view.our_comments or canonical_triage(view) else "not approved"


def _pull_state(place: Place) -> str:
    view = place.view
    if view.snapshot.state != "open":
        return "shipping" if view.pull.merged_at and not isinstance(place.step, Done) else view.snapshot.state
    if not is_followed(view):
        return "not followed"
    if view.pull.draft:
        return "draft"
    turn = turn_of(view).kind
    if turn == "review":
        return "review" if view.current.last(Started, task="review") else "checks"
    if turn == "passed":
        return "approved" if approval_of(view) else "reviewed"
    return "needs decision" if turn == "declined" else "rework"


def _since(view: View) -> datetime:
    """The last thing that could have passed the move on. Small talk does not start the clock again."""
    relabelled = view.events(Happened.LABELED, Happened.UNLABELED)
    canon = None if view.snapshot.pull else canonical_triage(view)
    moments: tuple[Comment | Event, ...] = (
        *(record.comment for record in view.memory.records),
        *(command.comment for command in view.commands),
        *([canon.comment] if canon else []),
        *(event for event in relabelled if event.subject in labels.CATALOGUE),
        *view.events(Happened.CLOSED, Happened.REOPENED, Happened.MERGED, *ENDS_EPOCH),
    )
    return max([view.snapshot.created_at, *(moment.at for moment in moments)])
