"""What we say about the approval: the offer to ship, and that a `ship` no longer counts."""

from pipeline.messages import checks as check_texts
from pipeline.messages import commands as command_texts
from pipeline.messages import merge as texts
from pipeline.messages.card import shows_offer
from pipeline.messages.parts import addressed
from pipeline.messages.stops import announcement
from pipeline.protocol import keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Asked, Noted, Replied
from pipeline.protocol.questions import ChecksAt, Workflows
from pipeline.protocol.snapshot import Edit
from pipeline.protocol.status import ReviewState, ShipRefusal
from pipeline.protocol.steps import Reason, Step, Wait
from pipeline.protocol.writes import Accepted, Refused, RequestReview, Write
from pipeline.settings import ACTIONS_BOT
from pipeline.settings.triggers import left_to_a_push
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull import other_base, proofs
from pipeline.stages.pull.approval import (
    Approval,
    Suspension,
    approval_of,
    available_options,
    evaluate,
    review_of,
    settings_require_sha,
    suspension_of,
    uncovered_repairs,
)
from pipeline.stages.stops import ask_person, people_to_mention, reviewers_to_request
from pipeline.state import PullState
from pipeline.state.interruptions import Interruption

MAX_REQUESTS = 3


def record_ending(pull: PullState) -> Step | None:
    """The entry about a `ship` that has been replaced, refused or suspended. It keeps it so, whatever happens later."""
    if not pull.is_open:
        return None
    if replaced := pull.ship_requests.newly_replaced:
        return pull.note(Noted(key=keys.REPLACED, cites=replaced.ref), texts.REPLACED)
    request = pull.ship_requests.current
    if not request or (
        request.is_review and (pull.is_stacked or not is_followed(pull))
    ):  # That Approve was not meant for us.
        return None
    if not is_followed(pull):
        return pull.say(
            Replied(cites=request.ref), command_texts.refusal(request.source.actor, command_texts.NOT_FOLLOWED)
        )
    found = evaluate(pull, request)
    if isinstance(found, Suspension):
        return _announce(pull, found)
    if isinstance(found, Approval):
        return _name_dropped_options(pull, found)
    if isinstance(found, Interruption):
        why = texts.interrupted(_what_was_done(pull, found), sha_to_name(pull), request.options)
        return pull.say(
            Replied(cites=request.ref, ends_approval=request.ref), command_texts.refusal(request.source.actor, why)
        )
    if found is ShipRefusal.REPAIRED and pull.unannounced_commit:
        return None  # The comment about the repair will say so.
    why = texts.ship_refused(found, pull.head, pull.base, request.sha, _next_ship_needs_sha(pull))
    if found is ShipRefusal.STACKED and not other_base.below(pull):
        why = texts.not_ours_to_merge(pull.base, pull.repository.default_branch)
    if found is ShipRefusal.LOST_ACCESS:
        return pull.say(Replied(cites=request.ref), addressed(people_to_mention(pull), why))
    entry = Replied(key=keys.ISSUE_GONE if found is ShipRefusal.ISSUE_GONE else keys.NONE, cites=request.ref)
    return pull.say(entry, command_texts.refusal(request.source.actor, why))


def ended_by(pull: PullState, command: Command) -> tuple[str, str] | None:
    """The `ship` that this command ends, and the words for that. The answer to the command says them."""
    request = pull.ship_requests.current if pull.is_open else None
    found = evaluate(pull, request) if request else None
    if not request or not isinstance(found, Interruption) or found.action != command:
        return None
    if command.name == "close" and not command.unknown_word:  # Nobody is to approve a closed pull request again.
        return request.ref, ""
    why = texts.interrupted(
        _what_was_done(pull, found), sha_to_name(pull), request.options, is_rework=command.name == "fix"
    )
    is_authors_own = request.source.actor == command.actor
    return request.ref, why if is_authors_own else addressed([request.source.actor], why)


def _what_was_done(pull: PullState, interruption: Interruption) -> str:
    item = next(each for each in pull.with_its_issue if each.number == interruption.number)
    action = interruption.action
    url = item.url if isinstance(action, Edit) else item.url_of(action)
    where = None if item is pull else item.number
    return texts.what_was_done(interruption.actor, action, url, where, is_edit=interruption.is_edit)


def _name_dropped_options(pull: PullState, approval: Approval) -> Step | None:
    """The reply cites nothing, as that would make it a refusal."""
    request, key = approval.request, keys.dropped_options(approval.request.ref)
    dropped = [option for option in request.options or () if option not in approval.options]
    if not dropped or pull.commands.has_reply(key) or not pull.commands.is_fresh(request.source):
        return None
    why = texts.dropped(dropped, pull.is_plan, is_backport=bool(pull.backport_of))
    return pull.say(Replied(key=key), command_texts.refusal(request.source.actor, why))


def _announce(pull: PullState, suspension: Suspension) -> Step | None:
    for review in suspension.objections:
        if not pull.ship_requests.is_announced(review):
            text = announcement(_suspended(pull, suspension), [suspension.approver or ""])
            return pull.say(Asked(key=keys.objection(review.node)), text)
    return None


def _suspended(pull: PullState, suspension: Suspension) -> Wait:
    reviewers = list(dict.fromkeys(review.actor or "" for review in suspension.objections))
    return texts.suspended(reviewers, pull.head if _next_ship_needs_sha(pull) else None)


def while_suspended(pull: PullState) -> Wait | None:
    suspension = suspension_of(pull)
    return _suspended(pull, suspension) if suspension else None


def _next_ship_needs_sha(pull: PullState) -> bool:
    replaced = any(result.passed and result.head != pull.head for result in pull.reviews.results)
    return replaced or settings_require_sha(pull)


def sha_to_name(pull: PullState) -> str | None:
    """The commit, if a `ship` that is typed now has to name it."""
    is_early = review_of(pull).state is not ReviewState.PASSED
    return pull.head if is_early or _next_ship_needs_sha(pull) else None


def to_ship(pull: PullState, defaults: tuple[str, ...]) -> Wait:
    available = available_options(pull)
    sha = pull.head if _next_ship_needs_sha(pull) else None
    defaults = tuple(option for option in available if option in defaults)
    wait = texts.offer(sha, available, defaults)
    for commit in proofs.agents_commits(pull)[:1]:
        wait = texts.with_warning(wait, commit, is_head=commit.commit == proofs.tested_commit(pull))
    for request in pull.ship_requests.all[-1:]:
        if repairs := uncovered_repairs(pull, request):
            wait = texts.with_differences(wait, repairs, f"{pull.url}/files/{repairs[0].parent}..{pull.head}")
    on_base = pull.checks.counted(pull.ask(ChecksAt(pull.base_tip))) if pull.base_may_be_red and pull.base_tip else []
    if failed := [check for check in on_base if check.state == "failed" and not check.cancelled]:
        wait = check_texts.with_red_base(
            wait, check_texts.told_apart(failed, on_base), None if pull.into_default else pull.base
        )
    return texts.with_branch_rule(wait, pull.objectors) if pull.lacks_approval else wait


def _with_unstarted_workflows(pull: PullState, offer: Wait) -> Wait:
    """Adds the workflows that a merge by GITHUB_TOKEN will not start. On the card it would cost each run a request."""
    # A job that only looks has GITHUB_TOKEN even where an App writes.
    writer = pull.comments.ours[-1].actor if pull.comments.ours else pull.repository.viewer
    if writer != ACTIONS_BOT:
        return offer
    tip = pull.base_tip if pull.base_tip and not pull.into_default else pull.repository.tip
    workflows = pull.ask(Workflows(tip))
    files = left_to_a_push({file: each.filters for file, each in workflows.items()}, pull.base, pull.config)
    return texts.with_unstarted_workflows(offer, files) if files else offer


def after_pass(pull: PullState, defaults: tuple[str, ...]) -> Wait | None:
    """What a passing verdict asks of a person, if anything."""
    if pull.is_stacked:
        return other_base.wait(pull)
    if approval_of(pull):
        return None
    return while_suspended(pull) or _with_unstarted_workflows(pull, to_ship(pull, defaults))


def request_review(pull: PullState, step: Step) -> Write | None:
    """Puts an offer into GitHub's list of what waits for a maintainer. The card shows the offer only after this."""
    logins = tuple(reviewers_to_request(pull))
    if not isinstance(step, Wait) or step.reason is not Reason.OFFER or not logins or pull.worker.only_looks:
        return None
    if shows_offer(pull.comments.card_text, pull.head) or pull.was_asked_to_approve_again:
        return None
    key = keys.offer(pull.head)
    if pull.stops.is_announced(key):
        return None
    for attempt in range(MAX_REQUESTS):  # Asking twice does no harm.
        reply = pull.worker.reply_to(write := RequestReview(pull.number, logins, f"{key}:{attempt}"))
        if not reply:
            return write
        if isinstance(reply, Accepted):
            return None
        if isinstance(reply, Refused):
            break
    return pull.say(Asked(key=key.about("")), announcement(step, list(logins)))


def until_approved(pull: PullState) -> Step | None:
    """The offer to ship, until a maintainer has approved. A verdict of ours has made it already."""
    if approval_of(pull):
        return None
    passed, verdict = review_of(pull), pull.reviews.verdict
    wait = to_ship(pull, [result for result in pull.reviews.results if result.head == pull.head][-1].defaults)
    was_offered = verdict and (verdict.shown or pull.was_asked_to_approve_again) and not verdict.one_off
    if was_offered and passed.moment == verdict:
        return wait
    return ask_person(pull, keys.offer(passed.cause), _with_unstarted_workflows(pull, wait), retry=False)
