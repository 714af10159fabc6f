"""The card, the labels and the commit status. They show how things stand."""

from dataclasses import replace

from pipeline.messages import card as texts
from pipeline.messages.backport import progress
from pipeline.protocol import labels
from pipeline.protocol.entries import Verdict
from pipeline.protocol.status import ReviewState, Status
from pipeline.protocol.steps import Append, Done, Reason, Step, Wait
from pipeline.protocol.tasks import Task
from pipeline.protocol.writes import Show, Write
from pipeline.stages import costs, work
from pipeline.stages.display import relabel, show
from pipeline.stages.ownership import can_be_fixed, is_followed
from pipeline.stages.pull import deploy, ending, merge, other_base
from pipeline.stages.pull.approval import approval_of, progress_of, review_of, suspension_of
from pipeline.state import PullState
from pipeline.state.labels import LabelChanges


def refresh(pull: PullState, status: Status, step: Step) -> Write | None:
    """The next write that brings them up to date, once no other write is due."""
    card, is_active = pull.comments.card, pull.is_open and is_followed(pull)
    has_labels = is_active or _has_our_labels(pull)
    if not (has_labels or pull.comments.needs_card):
        return show(pull, Show(pull.number, hide=pull.comments.to_hide())) or _remove_leftover_labels(pull)
    lasting = work.as_wait(step) or step
    assert isinstance(lasting, Wait | Done), "writes come before the display"
    if isinstance(lasting, Wait) and lasting.reason is Reason.WORKING:
        lasting = replace(lasting, todo="", command=None)  # The worker and all others must write the same card.
    relabelling = relabel(pull, _label_changes(pull, lasting)) if has_labels else _remove_leftover_labels(pull)
    if not card and any(sent.card and sent.number == pull.number for sent in pull.worker.sent(Show)):
        return relabelling  # A card that was just posted may be missing from this read.
    wanted = replace(
        pull.comments.card_update(_card(pull, status, lasting)),
        hide=pull.comments.to_hide(_replaced_offers(pull)) + (pull.issue.comments_to_hide if pull.issue else ()),
        status=merge.commit_status(pull, status) if is_active else None,
    )
    showing = show(pull, wanted)
    if not pull.is_merged:  # A sweep finds a closed one by its old card, so that comes last.
        return relabelling or showing
    # `shipping` goes last of all: until then a sweep finds the pull request and finishes the rest.
    # Hiding gets only one more run, since a token may never be allowed to.
    is_due = wanted.card or (wanted.hide and pull.worker.sent(Append))
    is_owed = is_due and not pull.worker.was_accepted(wanted) and not pull.is_locked
    return showing or (None if is_owed else relabelling)


def _has_our_labels(pull: PullState) -> bool:
    """Whether we keep labels on this pull request. One that only got a single review has a card, but no labels."""
    was_shipping = pull.merges.last_intent or pull.merges.typed_deploy or pull.reverts.requests
    if (pull.is_merged and pull.backports.all) or pull.source_ended:
        return True
    return bool(was_shipping or (pull.comments.card and (is_followed(pull) or pull.checks.our_status)))


def _remove_leftover_labels(pull: PullState) -> Write | None:
    """We keep no labels here, but those that would mislead go."""
    ship, leftovers = pull.labels.by_maintainer(labels.SHIP), {}
    if ship and pull.commands.was_refused(ship.node):
        leftovers[labels.SHIP] = False
    if not pull.is_open and pull.has_entries and not ending.has_work_left(pull):
        leftovers[labels.SHIPPING] = False
    return relabel(pull, pull.labels.changes(leftovers))


def _replaced_offers(pull: PullState) -> list[Verdict]:
    """Clean verdicts that a later one replaced. They say nothing but to ship what is no longer there."""
    earlier = [verdict for verdict in pull.reviews.ours_ever if verdict.shown][:-1]
    return [verdict for verdict in earlier if verdict.outcome == "APPROVE" and verdict.head != pull.head]


def _label_changes(pull: PullState, step: Wait | Done) -> LabelChanges:
    needs_decision = isinstance(step, Wait) and step.is_problem and step.who == "maintainer"
    enforced: dict[str, bool] = {}  # These are set even if a maintainer has added or removed them by hand.
    if pull.is_open:
        wanted = labels.of_status(Status.NEEDS_DECISION if needs_decision else progress_of(pull))
        wanted[labels.NEEDS_DECISION] = needs_decision  # Not while a draft or the author has to act.
        if suspension_of(pull):  # Its label `ship` may count again.
            enforced = {labels.SHIPPING: False}
        elif not approval_of(pull):
            enforced = {labels.SHIP: False, labels.SHIPPING: False}
        elif isinstance(step, Wait) and step.who == "author":  # Others must not wait in line behind it.
            enforced = {labels.SHIPPING: False}
        elif merge.intent_of(pull):
            wanted[labels.SHIPPING] = True
    else:
        unfinished = ending.has_work_left(pull)
        wanted = {} if unfinished else {**labels.of_status(Status.CLOSED), labels.SHIP: False}
        wanted[labels.NEEDS_DECISION] = needs_decision
        (enforced if unfinished else wanted)[labels.SHIPPING] = unfinished  # Sweeps and later deploys go by it.
    # With a personal token our own labels look like a maintainer's, so every change of state must outdate them.
    return pull.labels.changes_unless_overruled(wanted, since=pull.last_change) | pull.labels.changes(enforced)


def _card(pull: PullState, status: Status, step: Wait | Done) -> str:
    verdict, review = pull.reviews.verdict, review_of(pull)
    approver: str | None = None
    options: tuple[str, ...] = ()
    if pull.is_open and (approval := approval_of(pull)):
        approver, options = approval.request.source.actor, approval.options
    elif intent := pull.merges.ours:
        approver, options = intent.approver, intent.options
    if pull.merges.typed_deploy:
        options = (*options, Task.DEPLOY)
    started = deploy.links(pull)
    runs = ending.successful_runs(pull) if pull.is_merged and Status.RELEASING.is_before(status) else started
    is_passed_by_command = review.command is not None or bool(verdict and verdict.is_by_command)
    return texts.card(
        texts.Facts(
            status=status,
            step=step,
            is_open=pull.is_open,
            into_default=not pull.is_stacked,
            below=other_base.below(pull) if pull.is_open else None,
            head=pull.head,
            checks=pull.checks.results + pull.checks.expired,
            review=review.state,
            verdict=verdict,
            verdict_url=pull.url_of(verdict),
            passed_by_maintainer=review.state is ReviewState.PASSED and is_passed_by_command,
            can_fix=can_be_fixed(pull),
            approver=approver,
            options=options,
            merge_commit=pull.merge_commit if pull.is_merged else None,
            branch_kept=pull.branch_exists,
            runs=runs,
            abandoned=[run for run in started if run not in runs],
            bill=costs.bill(pull),
            backports=tuple(
                progress(each.target, each.pull, each.has_ended or not (pull.is_open or pull.is_merged), pull.is_merged)
                for each in pull.backports.all
            ),
        )
    )
