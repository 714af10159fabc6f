"""A pull request's life: checks, review, rework, approval, merge, and what follows the merge."""

from collections.abc import Callable

from pipeline.messages import pull as texts
from pipeline.protocol.status import Status
from pipeline.protocol.steps import Decision, Done, Step
from pipeline.protocol.writes import Write
from pipeline.stages import guards, replies
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull import (
    checks,
    commands,
    commits,
    display,
    ending,
    line,
    merge,
    offer,
    other_base,
    review,
    rework,
    threads,
    unread,
)
from pipeline.state import PullState

Rule = Callable[[PullState], Step | None]


def _draft(pull: PullState) -> Step | None:
    return texts.draft() if pull.is_draft else None  # gate: draft


def _stacked(pull: PullState) -> Step | None:
    return other_base.wait(pull) if pull.is_stacked else None


# The first rule that has a step decides. Beside each stands the status that the card then shows.
_OPEN: tuple[tuple[Status, Rule], ...] = (
    (Status.CHECKS, commits.announce),  # gate: announce-first
    (Status.DRAFT, _draft),
    (Status.REWORK, rework.on_findings),
    (Status.REVIEW, review.in_progress),
    (Status.CHECKS, rework.on_conflict),
    (Status.CHECKS, checks.of_project),  # gate: checks-first
    (Status.CHECKS, checks.on_github),
    (Status.REVIEW, review.run),
    (Status.REVIEWED, _stacked),
    (Status.REWORK, offer.while_suspended),
    (Status.REVIEWED, offer.until_approved),
    (Status.REVIEWED, unread.until_approved_again),
    (Status.APPROVED, merge.bring_up_to_date),
    (Status.APPROVED, merge.until_approved_on_github),
    (Status.APPROVED, checks.premerge),  # gate: premerge-first
)


def decide(pull: PullState) -> Step:
    first = (
        merge.leave_queue(pull)
        or guards.guard(pull, lambda: flow(pull).step)
        or guards.record_discard(pull)
        or commands.answer(pull)
        or offer.record_ending(pull)
        or rework.hear_request(pull)
        or threads.open_new(pull)
        or threads.resolve_settled(pull)
    )
    if first:
        return first
    status, step = flow(pull)
    step = guards.within_stage(pull, step)
    if isinstance(step, Write):
        return step
    return replies.refuse_idle_retry(pull, step) or _settle_undone(pull) or display.refresh(pull, status, step) or step


def _settle_undone(pull: PullState) -> Write | None:
    """A merged revert brings the pull request that it undoes up to date, which no event would."""
    undone = pull.undone if pull.is_merged else None
    if not undone or undone.is_locked or not undone.reverts.on_default_branch or guards.is_halted(undone):
        return None
    status, step = flow(undone)
    if status is not Status.REVERTED:
        return None
    return step if isinstance(step, Write) else display.refresh(undone, status, step)


def flow(pull: PullState) -> Decision:
    decision = _on_its_own(pull)
    in_line = line.take_turn(pull, decision.step, lambda other: _on_its_own(other).step)
    return Decision(Status.APPROVED, in_line) if in_line else decision


def _on_its_own(pull: PullState) -> Decision:
    """The step that is due if no other pull request is ahead."""
    if not pull.is_open:
        return ending.flow(pull)
    if step := ending.close(pull):  # gate: close-first
        return Decision(Status.NEEDS_DECISION, step)
    if not is_followed(pull):  # gate: not-followed
        if step := review.single(pull):
            return Decision(Status.REVIEW, step)
        return Decision(Status.NOT_FOLLOWED, Done(texts.not_followed(pull.reviews.verdict)))
    for status, rule in _OPEN:
        if step := rule(pull):
            return Decision(status, step)
    return Decision(Status.APPROVED, merge.run(pull))
