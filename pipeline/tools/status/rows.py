"""Turns the next step of each item into a row for people to read. It writes nothing."""

from dataclasses import replace

from pipeline import stages
from pipeline.engine.engine import Engine
from pipeline.engine.report import remarks
from pipeline.engine.sweep import Survey
from pipeline.messages.steps import describe
from pipeline.protocol import labels
from pipeline.protocol.status import Status
from pipeline.protocol.steps import Done, Reason, Step, Wait, waits_for
from pipeline.protocol.worker import Worker
from pipeline.stages import costs, guards, schedule
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull.approval import progress_of
from pipeline.stages.schedule import QueueItem
from pipeline.state import IssueState, Item, PullState
from pipeline.tools.status import table as texts
from pipeline.tools.status.table import Row


def onlooker(engine: Engine) -> Worker:
    return replace(engine.worker(), only_looks=True)


def rows(survey: Survey) -> list[Row]:
    """Returns the queue in order, then what could not be read. Items that the pipeline ignores are left out."""
    unreadable = [
        texts.unreadable(each.number or 0, each.detail, lasting=each.outcome == "needs-human")
        for each in survey.unreadable
    ]
    return _with_pull_requests([_row(each) for each in survey.queue if _concerns_the_pipeline(each)]) + unreadable


def rows_of(engine: Engine, number: int) -> list[Row]:
    """Returns a row for any one item, and a second for the pull request where its work continues."""

    def row(number: int) -> Row:
        item = engine.observer.look(number, onlooker(engine))
        return engine.observer.ask(item, lambda seen: _row(schedule.queue_item(seen, stages.decide(seen))))

    first = row(number)
    return _with_pull_requests([first, row(first.pull_request)] if first.pull_request else [first])


def _concerns_the_pipeline(queued: QueueItem) -> bool:
    item, step = queued.item, queued.step
    if isinstance(step, Done):
        return False
    if not isinstance(step, Wait) or step.who == "pipeline" or item.comments.ours:
        return True
    if isinstance(item, PullState):
        return is_followed(item)
    return bool(labels.APPROVED in item.labels or labels.READY_FIX in item.labels or item.triage)


def _with_pull_requests(found: list[Row]) -> list[Row]:
    """Gives each issue's row the `who` and the cost of its pull request's row."""
    by_number = {row.number: row for row in found}
    return [
        replace(row, who=pull.who, cost=pull.cost) if (pull := by_number.get(row.pull_request or 0)) else row
        for row in found
    ]


def _row(queued: QueueItem) -> Row:
    item, step = queued.item, queued.step
    who: str | None
    if isinstance(step, Wait):
        who, why, todo = step.who, step.why, step.todo
    elif isinstance(step, Done):
        who, why, todo = None, step.why, ""
    else:
        who, (why, todo) = "pipeline", texts.due(item.number, describe(step))
    return Row(
        number=item.number,
        status=Status.ON_HOLD if item.config.paused and not isinstance(step, Done) else _status_of(item, step),
        who=who,
        why=why,
        todo=todo,
        command=step.command if isinstance(step, Wait) else None,
        title=item.title,
        url=item.url,
        kind="pull-request" if item.is_pull else "issue",
        priority=queued.priority,
        since=item.last_activity,
        waited=item.now - item.last_activity,
        cost=costs.bill(item),
        pull_request=step.follow if isinstance(step, Wait) else None,
        remarks=tuple(remarks(item)),
    )


def _status_of(item: Item, step: Step) -> Status:
    if guards.held_by(item) and not isinstance(step, Done):
        return Status.ON_HOLD
    return _of_pull(item, step) if isinstance(item, PullState) else _of_issue(item, step)


def _of_issue(issue: IssueState, step: Step) -> Status:
    if not issue.is_open:
        return Status.CLOSED
    if waits_for(step, Reason.QUEUED):
        return Status.QUEUED
    if schedule.is_open_fix(issue, step) or not isinstance(step, Wait):
        return Status.IN_WORK if issue.triage else Status.TRIAGE
    if step.who != "maintainer":
        return Status.WAITING if issue.triage else Status.TRIAGE
    return Status.NEEDS_DECISION if issue.comments.ours or issue.comments.card or issue.triage else Status.NOT_APPROVED


def _of_pull(pull: PullState, step: Step) -> Status:
    if pull.reverts.recorded:
        return Status.REVERTED
    if pull.reverts.open_request:
        return Status.REVERTING
    if pull.is_merged:
        return Status.MERGED if isinstance(step, Done) else Status.SHIPPING
    if not pull.is_open:
        return Status.CLOSED
    if not is_followed(pull):
        return Status.NOT_FOLLOWED
    return Status.DRAFT if pull.is_draft else progress_of(pull)
