"""When a review is due, and what the reviewer is told. `verdict.py` makes a verdict of its findings."""

from typing import NamedTuple

from pipeline.messages import pull as waits
from pipeline.messages import review as texts
from pipeline.messages.escape import clip
from pipeline.protocol import keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Requested, Started
from pipeline.protocol.keys import Key
from pipeline.protocol.orders import Brief, Reviewed
from pipeline.protocol.status import ReviewState
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Stage, Task
from pipeline.stages import linked
from pipeline.stages.ownership import is_followed, is_strangers
from pipeline.stages.pull import briefs, proofs, verdict
from pipeline.stages.pull.approval import approval_of, descends_by_repairs, review_of
from pipeline.stages.pull.reviewers import reviewers_for
from pipeline.stages.stops import ask_person
from pipeline.stages.work import WorkRequest, have_done
from pipeline.state import PullState
from pipeline.state.reviews import FIRST


class _Request(NamedTuple):
    focus: str
    objections: list[Command]


def run(pull: PullState) -> Step | None:
    review = review_of(pull)
    if review.state is not ReviewState.DUE:
        return None
    if review.cause != FIRST:  # A review that somebody asked for passes the limit.
        return _have_reviewed(pull)
    if unreviewed := verdict.carry_over(pull) or verdict.by_command(pull) or verdict.repeat(pull):
        return unreviewed
    is_asked_for = pull.commits.head_is_requested_rework or approval_of(pull)
    if _repairs_a_passed_commit(pull) or is_asked_for:  # gate: ship-buys-review
        return _have_reviewed(pull)
    limit = pull.config.review.max_reviews
    if pull.reviews.used >= limit:  # gate: review-limit
        wait = waits.review_limit(limit, None if pull.is_stacked else pull.head)
        return ask_person(pull, _key(pull), wait, topic=keys.REVIEW_LIMIT, retry=False)
    return _have_reviewed(pull)


def _repairs_a_passed_commit(pull: PullState) -> bool:
    """Whether only our own repairs and base merges lie between the head and the last commit that passed."""
    results = pull.reviews.results
    if not results or not results[-1].passed or results[-1].head == pull.head:
        return False
    return descends_by_repairs(pull, results[-1].head, pull.commits.ours_since_restart)


def in_progress(pull: PullState) -> Step | None:
    """The step of a review that is under way. A check that turns up late does not waste it, but stops the merge."""
    lease = pull.work.lease(_key(pull))
    return run(pull) if lease and pull.work.is_live(lease) else None


def single(pull: PullState) -> Step | None:
    """The review of a pull request that is not followed. A run's request is recorded, for whoever finishes it."""
    review, worker = review_of(pull), pull.worker
    is_due = review.state is ReviewState.DUE
    if is_due and review.cause != FIRST:
        return _have_reviewed(pull)
    focus = clip(worker.focus, verdict.MAX_FOCUS_CHARS)
    is_new = is_due or (focus and not pull.reviews.was_requested_with(focus))
    if is_new and worker.sender == "person" and worker.may_do(Stage.REVIEW):
        return pull.note(Requested(focus=focus), texts.REQUESTED)
    return None


def _key(pull: PullState) -> Key:
    return keys.review(pull.head, pull.epoch, review_of(pull).cause)


def _have_reviewed(pull: PullState) -> Step:
    key = _key(pull)
    reviewers = reviewers_for(pull.config, pull.head_message, lambda: pull.settings_at(pull.head))
    if (writer := proofs.writer_of(pull)) != pull.config.fix.agent:  # gate: fallback-not-own-reviewer
        reviewers = tuple(each for each in reviewers if each != writer) or (pull.config.fix.agent,)
    if not reviewers:
        return ask_person(pull, key, waits.no_reviewer(), topic=keys.NO_REVIEWER)

    def record(lease: Started, found: Reviewed) -> Step:
        request = _request(pull)
        return verdict.record(pull, lease, found, request.focus, disputed=bool(request.objections))

    return have_done(pull, WorkRequest(Task.REVIEW, key, agent=reviewers[0]), lambda _: _brief(pull, reviewers), record)


def _request(pull: PullState) -> _Request:
    """What people have asked the reviewer to look at since the last verdict. A single review's focus carries over."""
    focuses, own = pull.reviews.new_focuses, pull.worker.focus
    if own and clip(own, verdict.MAX_FOCUS_CHARS) not in focuses:
        focuses.append(own)
    focus = "\n".join(dict.fromkeys(filter(None, focuses)))
    singles = [each for each in pull.reviews.verdicts if each.one_off]
    if not focus and singles and is_followed(pull):
        focus = singles[-1].focus
    return _Request(focus, [each for each in pull.reviews.new_objections if each.note])


def _brief(pull: PullState, reviewers: tuple[str, ...]) -> Brief:
    request, passages, earlier = _request(pull), briefs.about(pull), pull.reviews.verdicts
    if seen := proofs.seen_on_head(pull):
        when = "" if proofs.tested_commit(pull) == pull.head else ", before it filled in the pull request's number"
        heading = f"What the pipeline itself ran on this commit{when}: these are facts"
        passages.append(briefs.of_its_code(pull, heading, seen))
    if is_followed(pull) and (pull.checks.results or not seen):
        passages.append(briefs.of_its_code(pull, "The checks on this commit", texts.check_results(pull.checks.results)))
    for objection in request.objections:
        heading = "An objection to your earlier findings: weigh it"
        by_stranger = not pull.trust.is_maintainer(objection.actor)
        passages.append(linked.written(pull, heading, objection.note, by_stranger=by_stranger))
    passages += (*briefs.maintainers_notes(pull), *briefs.memory(pull))
    passages += briefs.authors_answers(pull, passages)
    return Brief(
        commit=pull.head,
        passages=tuple(passages),
        base_run=proofs.base_run(pull),
        is_strangers_code=pull.is_fork or is_strangers(pull.repair_of or pull),
        findings=tuple(pull.findings.standing),
        reviewers=reviewers if len(reviewers) > 1 else (),
        runs_proofs=proofs.may_run(pull),
        last_reviewed=earlier[-1].head if earlier else None,
        focus=request.focus,
    )
