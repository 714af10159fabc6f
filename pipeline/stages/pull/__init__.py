"""A pull request's life: checks, review, rework, approval, merge, and what follows the merge."""

from collections.abc import Callable

from pipeline.messages import pull as texts
from pipeline.protocol.steps import Done, Step
from pipeline.protocol.view import View
from pipeline.protocol.writes import Write
from pipeline.stages import guards, upkeep
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull import approval, checks, commands, display, ending, merge, push, review, rework
from pipeline.stages.pull.verdicts import standing_verdict

Rule = Callable[[View], Step | None]


def _draft(view: View) -> Step | None:
    return texts.draft() if view.pull.draft else None


def _stacked(view: View) -> Step | None:
    default = view.snapshot.repository.default_branch
    return rework.for_author(view, texts.stacked(view.pull.base, default)) if view.pull.base != default else None


# The first rule that has a step decides. Each stands beside its row on the card.
_OPEN: tuple[tuple[str, Rule], ...] = (
    ("checks", push.finish),
    ("draft", _draft),
    ("review", rework.on_findings),
    ("review", review.in_progress),
    ("checks", rework.on_conflict),
    ("checks", checks.projects),
    ("checks", checks.githubs),
    ("review", review.run),
    ("stacked", _stacked),
    ("merge", approval.awaited),
    ("merge", merge.bring_up_to_date),
    ("merge", checks.premerge),
)


def decide(view: View) -> Step:
    first = (
        merge.leave_queue(view)
        or guards.guard(view, lambda: flow(view)[1])
        or commands.answer(view)
        or approval.refuse(view)
        or review.inline(view)
    )
    if first:
        return first
    row, step = flow(view)
    step = guards.within_stage(view, step)
    if isinstance(step, Write):
        return step
    return upkeep.idle_retry(view, step) or display.refresh(view, row, step) or step


def flow(view: View) -> tuple[str, Step]:
    """The row of the card where the pull request stands, and its next step."""
    if view.snapshot.state != "open":
        return ending.flow(view)
    if not is_followed(view):
        return "review", review.one_off(view) or Done(texts.not_followed(standing_verdict(view)))
    for row, rule in _OPEN:
        if step := rule(view):
            return row, step
    return "merge", merge.run(view)
