"""The approval to merge. It is derived from the maintainer's own comment or label each time, never from an entry."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from pipeline.protocol import keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Prepared
from pipeline.protocol.snapshot import Event, Login, Place
from pipeline.protocol.status import ReviewState, ShipRefusal, Status
from pipeline.protocol.tasks import AFTER_MERGE, Task
from pipeline.settings import SHIP_OPTIONS
from pipeline.stages.pull.ship_defaults import ship_defaults
from pipeline.state import PullState
from pipeline.state.interruptions import Interruption
from pipeline.state.reviews import ReviewChange, ReviewResult, replacement_in
from pipeline.state.ship import ShipRequest


@dataclass(frozen=True)
class Approval:
    request: ShipRequest
    head: str  # The commit that the maintainer approved, from which the present head may descend.
    options: tuple[str, ...]


@dataclass(frozen=True)
class Suspension:
    """An approval that counts again once these reviews no longer request changes."""

    approver: Login
    objections: tuple[Event, ...]


class _Target(NamedTuple):
    """What a `ship` refers to."""

    head: str
    epoch: str
    defaults: tuple[str, ...]


def approval_of(pull: PullState) -> Approval | None:
    request = pull.ship_requests.current
    found = evaluate(pull, request) if request else None
    return found if isinstance(found, Approval) else None


def suspension_of(pull: PullState) -> Suspension | None:
    request = pull.ship_requests.current
    found = evaluate(pull, request) if request else None
    return found if isinstance(found, Suspension) else None


def evaluate(pull: PullState, request: ShipRequest) -> Approval | Suspension | Interruption | ShipRefusal:
    if request.lost_access:  # gate: approver-lost-access
        return ShipRefusal.LOST_ACCESS
    if pull.ship_requests.restarted_since(request):  # gate: restart-since-ship
        return ShipRefusal.RESTARTED
    if pull.ship_requests.withdrawals(request):  # gate: ship-withdrawn
        return ShipRefusal.WITHDRAWN
    if interruptions := pull.interruptions_of(request):  # gate: interruption-ends
        return interruptions[0]
    if pull.has_lost_its_issue and not pull.commands.has_reply(keys.ISSUE_GONE):  # GitHub does not say when it went.
        return ShipRefusal.ISSUE_GONE
    if pull.is_stacked:  # gate: ship-stacked
        return ShipRefusal.STACKED
    if pull.reviews.blocked_since(request.source):  # gate: blocked-since-ship
        return ShipRefusal.CHANGES_REQUESTED
    if pull.reviews.state.blocks:  # gate: ship-blocked
        return ShipRefusal.STILL_BLOCKED
    target = _named_commit(pull, request, request.sha) if request.sha else _offered_commit(pull, request)
    if isinstance(target, ShipRefusal):
        return target
    if target.epoch != pull.epoch:  # gate: ship-epoch
        return ShipRefusal.HEAD_MOVED
    typed = request.source if isinstance(request.source, Command) and not request.sha else None
    looked_at = pull.commands.reviewed_commit(typed) if typed else None
    if looked_at not in (None, target.head):  # gate: review-commit
        return ShipRefusal.HEAD_MOVED
    our_commits = pull.ship_requests.our_commits_since(request)
    if not descends_by_repairs(pull, target.head, our_commits):
        return ShipRefusal.HEAD_MOVED
    if uncovered_repairs(pull, request):  # gate: carry-within-bounds
        return ShipRefusal.REPAIRED
    if objections := pull.ship_requests.objections(request):  # gate: objection-suspends
        return Suspension(request.source.actor, tuple(objections))
    wanted = target.defaults if request.options is None else request.options
    return Approval(request, target.head, tuple(option for option in available_options(pull) if option in wanted))


def _named_commit(pull: PullState, request: ShipRequest, sha: str) -> _Target | ShipRefusal:
    # A commit can be made to begin like another, so every commit that was ever seen here is a candidate.
    matching = [commit for commit in pull.commits.known if commit.startswith(sha)]
    if len(matching) > 1:  # gate: ambiguous-sha
        return ShipRefusal.AMBIGUOUS_SHA
    heads = pull.commits.known_heads.intersection(matching)
    if not heads:
        return ShipRefusal.UNKNOWN_SHA
    [head] = heads
    passes = [result for result in pull.reviews.results if result.passed and result.head == head]
    seen = [result for result in pull.reviews.results_before(request.source) if result in passes]
    offers = seen[-1:] or passes[:1]  # The one that the maintainer saw, or else the first to come.
    defaults = offers[0].defaults if offers else ship_defaults(pull)
    return _Target(head, pull.ship_requests.epoch_of(request), defaults)


def _offered_commit(pull: PullState, request: ShipRequest) -> _Target | ShipRefusal:
    earlier = pull.reviews.results_before(request.source)
    if limit := pull.reviews.limit_said_before(request.source):  # It offers a `ship`, which buys the review.
        earlier.append(ReviewResult(limit, limit.head or "", limit.epoch, True, ship_defaults(pull)))
    if request.is_label:  # It is no comment, so only an earlier second proves that it came after the verdict.
        earlier = [result for result in earlier if result.at < request.source.at]  # gate: label-second
    if not earlier or not earlier[-1].passed:
        return ShipRefusal.TOO_EARLY
    if settings_require_sha(pull):  # gate: require-sha
        return ShipRefusal.SHA_NEEDED
    if _may_mean_another(pull, request, earlier):  # gate: just-replaced
        return ShipRefusal.MAY_MEAN_ANOTHER
    return _Target(earlier[-1].head, earlier[-1].epoch, earlier[-1].defaults)


def settings_require_sha(pull: PullState) -> bool:
    rule = pull.config.merge.require_sha
    return rule == "always" or (rule == "forks" and pull.is_fork)


def _may_mean_another(pull: PullState, request: ShipRequest, earlier: list[ReviewResult]) -> bool:
    """Whether there is a sign that the maintainer was looking at another commit than the last that was offered."""
    replacement, moment = replacement_in(earlier), timedelta(seconds=pull.config.limits.settle_seconds)
    if replacement and request.source.at - replacement.at < moment:
        return True
    if not isinstance(request.source, Command):
        return False
    comment, offered = request.source.comment, earlier[-1].head
    # A reply by e-mail or in a thread may answer an old message, and its author need not have seen the page.
    if replacement and (comment.by_email or (comment.place is Place.THREAD and not comment.review)):
        return True
    names_another = any(head[:7] in comment.body for head in pull.commits.known_heads - {offered, pull.head})
    return names_another and offered[:7] not in comment.body


def uncovered_repairs(pull: PullState, request: ShipRequest) -> list[Prepared]:
    """Our repairs between this `ship` and the head that change more than an approval carries over to. Oldest first."""
    if (intent := pull.merges.intent_for(request)) and intent.has_looser_rules:
        return []
    found, commit = [], pull.head
    for prepared in reversed(pull.ship_requests.our_commits_since(request)):
        if prepared.commit == commit and not (request.sha and commit.startswith(request.sha)):
            found.append(prepared)
            commit = prepared.parent
    return [prepared for prepared in reversed(found) if prepared.task is Task.REPAIR and prepared.differences != ()]


def descends_by_repairs(pull: PullState, commit: str, our_commits: list[Prepared]) -> bool:
    """Whether the head is that commit, or came of it by the repairs and base merges among these alone."""
    reached = {commit}
    for prepared in our_commits:
        if prepared.task is Task.REWORK:  # gate: carry-no-rework
            continue
        if prepared.parent in reached:  # gate: carry-from-approved
            reached.add(prepared.commit)
    return pull.head in reached  # gate: carry-only-ours


def available_options(pull: PullState) -> tuple[str, ...]:
    """The `ship` options that can be used here. Some need a workflow, and a plan or a backport is only merged."""
    is_only_merged = pull.is_plan or pull.backport_of  # gate: backport-not-deployed
    unavailable = [task for task in AFTER_MERGE if not pull.config.workflows_for(task) or is_only_merged]
    return tuple(option for option in SHIP_OPTIONS if option not in unavailable)


def review_of(pull: PullState) -> ReviewChange:
    """How the head's review stands. A typed `ship` calls off a rework that was asked of a commit that had passed."""
    before = pull.reviews.before_rework_requests
    approval = approval_of(pull) if pull.reviews.rework_requests and before.state is ReviewState.PASSED else None
    return before if approval and not approval.request.is_review else pull.reviews.changes[-1]


def progress_of(pull: PullState) -> Status:
    """How far the head has come. A rule may still hold it at an earlier status, as when a check fails late."""
    match review_of(pull).state:
        case ReviewState.DUE:
            return Status.REVIEW if pull.reviews.has_begun else Status.CHECKS
        case ReviewState.PASSED if suspension_of(pull):
            return Status.REWORK
        case ReviewState.PASSED:
            return Status.APPROVED if approval_of(pull) else Status.REVIEWED
        case ReviewState.BLOCKED | ReviewState.REWORK_ASKED:
            return Status.REWORK
        case ReviewState.REWORK_DECLINED:
            return Status.NEEDS_DECISION
