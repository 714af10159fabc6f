"""The conditions for a merge. The merge, the commit status, the merge queue, the card and the audit all go by them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipeline.messages import merge as texts
from pipeline.messages import pull as pull_texts
from pipeline.protocol import keys
from pipeline.protocol.entries import Checked, Launched, Noted, Succeeded
from pipeline.protocol.status import Status
from pipeline.protocol.steps import Append, Done, Reason, Step, Wait, Work, lease_in
from pipeline.protocol.tasks import Task
from pipeline.protocol.text import sha256
from pipeline.protocol.writes import Dispatch
from pipeline.stages import stopping
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull import (
    bots,
    branch_rules,
    checks,
    commits,
    ending,
    numbering,
    offer,
    other_base,
    review,
    rework,
)
from pipeline.stages.pull.approval import approval_of
from pipeline.stages.stops import ask_person
from pipeline.state import PullState


class Blocker(NamedTuple):
    """Why a pull request may not merge now."""

    step: Step  # A `Wait`, which says what people read and who has to act, or our own next step to clear the way.
    leaves_queue: bool = True  # A check that is only pending does not take it out of a merge queue.


class Condition(NamedTuple):
    name: str  # It completes "Not merged: waiting for ...", in the commit status.
    status: Status  # What the card shows while this is the first condition that is not met.
    blocker: Callable[[PullState], Blocker | None]
    # A plain condition only looks: its wait is announced for it, and the audit asks it about the moment of the merge.
    # The others have work done and post their own comments, and the audit has a line for each of their results.
    is_plain: bool = True


def _blocking_label(pull: PullState) -> Blocker | None:
    for item in pull.with_its_issue:
        if found := item.labels.matching(pull.config.merge.blocking_labels):  # gate: blocking-label
            return Blocker(texts.blocking_label(found[0], None if item is pull else item.number))
    return None


def _unread_activity(pull: PullState) -> Blocker | None:
    approval = approval_of(pull)
    if approval and pull.may_hide_an_objection(approval.request):  # gate: unread-holds
        return Blocker(texts.unread(offer.sha_to_name(pull)))
    return None


def _not_followed(pull: PullState) -> Step | None:
    return None if is_followed(pull) else Done(pull_texts.not_followed(pull.reviews.verdict))  # gate: not-followed


def _single_review(pull: PullState) -> Step | None:
    return None if is_followed(pull) else review.single(pull)


def _new_commit(pull: PullState) -> Step | None:
    return commits.announce(pull) or numbering.fill_in(pull)


def _draft(pull: PullState) -> Step | None:
    return pull_texts.draft() if pull.is_draft else None  # gate: draft


def _stacked(pull: PullState) -> Step | None:
    return other_base.wait(pull) if pull.is_stacked else None


def _working(name: str, status: Status, rule: Callable[[PullState], Step | None]) -> Condition:
    """The condition that this rule has no step left."""

    def blocker(pull: PullState) -> Blocker | None:
        step = rule(pull)
        if not step:
            return None
        is_pending = _only_runs_checks(step) and not any(check.state == "failed" for check in pull.checks.listed)
        return Blocker(step, leaves_queue=not is_pending)

    return Condition(name, status, blocker, is_plain=False)


def _of_branch_rule(name: str, rule: Callable[[PullState], Step | None]) -> Condition:
    """A condition that GitHub enforces itself. GitHub may name the rule only while our commit status is green."""

    def blocker(pull: PullState) -> Blocker | None:
        return Blocker(step, leaves_queue=False) if (step := rule(pull)) else None

    return Condition(name, Status.APPROVED, blocker, is_plain=False)


def _only_runs_checks(step: Step) -> bool:
    if work := lease_in(step) or (step.order if isinstance(step, Work) else None):
        return work.task in (Task.CHECKS, Task.PREMERGE)
    if isinstance(step, Wait):
        return step.reason in (Reason.CHECKS, Reason.WORKFLOW) or step.task in (Task.CHECKS, Task.PREMERGE)
    if isinstance(step, Append):
        return isinstance(step.entry, Checked | Launched | Succeeded | Noted)
    return isinstance(step, Dispatch)


# The first that is not met gives the next step.
CONDITIONS = (
    _working("it to be closed", Status.NEEDS_DECISION, ending.close),  # gate: close-first
    _working("it to be closed", Status.NEEDS_DECISION, bots.end_with_source),
    _working("its review", Status.REVIEW, _single_review),
    _working("`/pipeline follow`", Status.NOT_FOLLOWED, _not_followed),
    _working("its repair to be merged in its place", Status.CHECKS, bots.hand_over),
    _working("a new commit to show", Status.CHECKS, _new_commit),  # gate: announce-first
    _working("it to be marked ready", Status.DRAFT, _draft),
    _working("a rework", Status.REWORK, rework.on_findings),
    _working("its review", Status.REVIEW, review.in_progress),
    _working("a conflict to be resolved", Status.CHECKS, rework.on_conflict),
    _working("the project's checks to pass", Status.CHECKS, checks.of_project),  # gate: checks-first
    _working("GitHub's checks to pass", Status.CHECKS, checks.on_github),
    _working("its review", Status.REVIEW, review.run),
    _working("a change of base", Status.REVIEWED, _stacked),
    _working("a maintainer to lift `/pipeline stop`", Status.REVIEWED, stopping.stop_command_wait),  # gate: stop-blocks
    _working("whoever requested changes", Status.REWORK, offer.while_suspended),
    _working("a maintainer's approval", Status.REVIEWED, offer.until_approved),
    Condition("a new approval", Status.REVIEWED, _unread_activity),
    Condition("a blocking label to be removed", Status.APPROVED, _blocking_label),
    _of_branch_rule("it to be up to date", branch_rules.bring_up_to_date),
    _of_branch_rule("an approving review on GitHub", branch_rules.until_approved_on_github),
    _working("the pre-merge checks to pass", Status.APPROVED, checks.premerge),  # gate: premerge-first
)


def unmet(pull: PullState) -> Iterator[tuple[Condition, Blocker]]:
    """The conditions that are not met, in order.

    Later ones rely on earlier ones, so stop at one that leaves the queue.
    """
    for condition in CONDITIONS:
        if blocker := condition.blocker(pull):
            yield condition, blocker


def next_step(pull: PullState, condition: Condition, blocker: Blocker) -> Step:
    """The blocker's step. A plain condition that waits for a person says so once, in a comment that mentions them."""
    wait = blocker.step
    if not (condition.is_plain and isinstance(wait, Wait) and wait.is_for_person):
        return wait
    approval = pull.ship_requests.current
    key = keys.condition(approval.ref if approval else pull.head, sha256(wait.why)[:12])
    return ask_person(pull, key, wait, retry=False)


def in_the_way(pull: PullState) -> Condition | None:
    """The first condition that takes the pull request out of a merge queue, and takes a green commit status back."""
    return next((condition for condition, blocker in unmet(pull) if blocker.leaves_queue), None)
