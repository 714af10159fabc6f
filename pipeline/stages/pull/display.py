"""The card, the labels and the commit status. They show the state and hold none."""

from dataclasses import replace

from pipeline.messages import card as texts
from pipeline.protocol import labels
from pipeline.protocol.records import CARD, Intent, Replied, Verdict
from pipeline.protocol.snapshot import Comment, Happened
from pipeline.protocol.steps import Done, Step, Wait, Work
from pipeline.protocol.text import split_lines
from pipeline.protocol.view import ENDS_EPOCH, View
from pipeline.protocol.writes import Accepted, Show, Write
from pipeline.stages import costs, jobs, upkeep
from pipeline.stages.issue import labelling
from pipeline.stages.ownership import is_followed, issue_of, unpushable
from pipeline.stages.pull import check_results, deploy, ending, merge
from pipeline.stages.pull.approval import approval_of, turn_of
from pipeline.stages.pull.verdicts import standing_verdict

_CHANGES_OF_STATE = (Happened.COMMITTED, Happened.CLOSED, Happened.REOPENED, Happened.MERGED, *ENDS_EPOCH)


def refresh(view: View, row: str, step: Step) -> Write | None:
    is_open = view.snapshot.state == "open"
    if not (view.cards or view.memory.last(Intent) or (is_open and is_followed(view))):
        return upkeep.show(view, Show(view.number, hide=upkeep.to_hide(view))) or _leftover_labels(view)
    if not view.cards and isinstance(step, Work) and step.order.task == "checks":
        return None  # The lease says as much, and the card comes with the review.
    resting = jobs.at_rest(step) or step
    assert isinstance(resting, Wait | Done), "writes come before the display"
    if isinstance(resting, Wait) and (resting.who, resting.kind) == ("pipeline", "normal"):
        resting = replace(resting, todo="")  # The worker and those who wait for it must write the same card.
    card, current = f"{CARD}\n{_card(view, row, resting)}", next(iter(view.cards), None)
    posted = any(isinstance(w, Show) and w.card and w.number == view.number for w in view.worker.replies)
    if posted and not current:  # A card that was just posted may be missing from this read.
        return upkeep.relabel(view, _wishes(view, resting))
    shown_already = current and split_lines(current.body.strip()) == split_lines(card)
    wanted = Show(
        view.number,
        card=None if shown_already else card,
        card_node=current.node if current else None,
        hide=upkeep.to_hide(view, _replaced_offers(view))
        + (labelling.to_hide(issue) if (issue := issue_of(view)) else ()),
        status=merge.status(view) if is_open and is_followed(view) else None,
    )
    # `shipping` goes last of all: until then a sweep finds the pull request and finishes the rest.
    shown = upkeep.show(view, wanted)
    unwritten = wanted.card and not shown and not isinstance(view.worker.replies.get(wanted), Accepted)
    if unwritten and not is_open and not view.snapshot.locked:
        return None
    relabelled = upkeep.relabel(view, _wishes(view, resting))
    return (relabelled or shown) if is_open else (shown or relabelled)


def _leftover_labels(view: View) -> Write | None:
    """Without a card no labels are kept here, but those that would mislead go."""
    label = view.labelled(labels.SHIP)
    refused = label and view.memory.last(Replied, cites=label.node)
    ended = view.snapshot.state != "open" and view.memory.records and not ending.is_unfinished(view)
    gone = [labels.SHIP] * bool(refused) + [labels.SHIPPING] * bool(ended)
    return upkeep.relabel(view, dict.fromkeys(gone, (False, len(view.snapshot.timeline))))


def _replaced_offers(view: View) -> list[Comment]:
    """A clean verdict that a later one replaced says nothing but to ship what is no longer there."""
    earlier = view.memory.all(Verdict, shown=True)[:-1]
    return [v.comment for v in earlier if v.entry.outcome == "APPROVE" and v.entry.head != view.pull.head]


def _wishes(view: View, resting: Wait | Done) -> upkeep.Wishes:
    # With a personal token our own labels look like a maintainer's, so every change of state must outdate them.
    since = view.latest(*view.memory.records[-1:], *view.events(*_CHANGES_OF_STATE))
    now = len(view.snapshot.timeline)
    stuck = isinstance(resting, Wait) and resting.kind == "problem" and resting.who == "maintainer"
    if view.snapshot.state != "open":
        unfinished = ending.is_unfinished(view)
        wishes = {} if unfinished else {**labels.outcome(None), labels.SHIP: False}
        wishes |= {labels.NEEDS_DECISION: stuck, labels.SHIPPING: unfinished}
        return {name: (wanted, since) for name, wanted in wishes.items()}
    by_turn = {
        "passed": labels.REVIEWED,
        "blocked": labels.CHANGES_REQUESTED,
        "fix": labels.CHANGES_REQUESTED,
    }
    outcome = labels.outcome(labels.NEEDS_DECISION if stuck else by_turn.get(turn_of(view).kind))
    found = {name: (wanted, since) for name, wanted in outcome.items()}
    if not approval_of(view):
        return {**found, labels.SHIP: (False, now), labels.SHIPPING: (False, now)}
    if isinstance(resting, Wait) and resting.who == "author":  # Others must not wait in line behind it.
        return {**found, labels.SHIPPING: (False, now)}
    return {**found, labels.SHIPPING: (True, since)} if merge.intent_of(view) else found


def _card(view: View, row: str, resting: Wait | Done) -> str:
    state, verdict, turn = view.snapshot.state, standing_verdict(view), turn_of(view)
    approval, intent = approval_of(view) if state == "open" else None, merge.our_merge(view)
    url = f"{view.snapshot.repository.url}/pull/{view.number}"
    return texts.card(
        texts.Facts(
            row=row,
            resting=resting,
            state=state,
            head=view.pull.head,
            checks=check_results.results(view),
            turn=turn.kind,
            verdict=verdict.entry if verdict else None,
            verdict_url=f"{url}#issuecomment-{verdict.id}" if verdict else "",
            waived=turn.kind == "passed" and turn.command is not None,
            can_fix=not unpushable(view),
            approver=approval.word.source.actor if approval else intent.entry.approver if intent else None,
            options=approval.options if approval else intent.entry.options if intent else (),
            merge_commit=view.pull.merge_commit if state == "merged" else None,
            branch_kept=view.pull.branch_exists,
            runs=ending.gone_out(view) if row == "done" else deploy.launches(view),
            cost=costs.cost(view),
        )
    )
