"""Keeps what only shows the journal in line with it: labels, and which comments are hidden."""

from collections.abc import Iterable, Mapping

from pipeline.messages import commands as texts
from pipeline.protocol.commands import Command
from pipeline.protocol.journal import NOTICE
from pipeline.protocol.labels import SHIPPING
from pipeline.protocol.records import Replied
from pipeline.protocol.snapshot import Comment, Event
from pipeline.protocol.steps import Append, Done, Step, Wait
from pipeline.protocol.view import View
from pipeline.protocol.writes import AddLabels, RemoveLabels, Show, Write

Wishes = Mapping[str, tuple[bool, int]]  # For each label: whether it belongs, and since which position.


def relabel(view: View, wishes: Wishes) -> Write | None:
    """A label that a maintainer changed after the record stays as they left it."""
    wrong = [
        label
        for label, (wanted, since) in sorted(wishes.items())
        if wanted != (label in view.snapshot.labels)
        and not any(view.position(e) > since and _by_hand(view, e) for e in view.label_events(label)[-1:])
    ]
    if missing := tuple(label for label in wrong if wishes[label][0]):
        return AddLabels(view.number, missing)
    return RemoveLabels(view.number, tuple(wrong)) if wrong else None


def _by_hand(view: View, event: Event) -> bool:
    """With a personal token it may have been a racing worker, and no sweep finds a merge without `shipping`."""
    return view.by_maintainer(event) and not (event.subject == SHIPPING and view.trust.is_identity(event.actor))


def to_hide(view: View, more: Iterable[Comment] = ()) -> tuple[str, ...]:
    bookkeeping = [record.comment for record in view.memory.records if not record.entry.shown]
    losers = [record.comment for record in view.journal.losers.records]
    notices = [c for c in view.our_comments if c.body.startswith(NOTICE)]
    repeated = [c for n, c in enumerate(notices) if any(c.body == earlier.body for earlier in notices[:n])]
    hidden = (*bookkeeping, *losers, *repeated, *view.cards[1:], *more)
    return tuple(dict.fromkeys(comment.node for comment in hidden if not comment.hidden))


def show(view: View, wanted: Show) -> Show | None:
    """Nothing depends on it, so it is tried once and never stands in the way."""
    due = wanted.card or wanted.hide or wanted.status
    return wanted if due and wanted not in view.worker.replies else None


def refuse(view: View, command: Command, why: str) -> Append:
    return view.say(Replied(cites=command.ref), texts.refusal(command.comment.actor, why))


def idle_retry(view: View, step: Step) -> Append | None:
    """A `retry` is spent by the rule that stopped. One that is left when all rules have had their say is untimely."""
    resting = isinstance(step, Done) or (isinstance(step, Wait) and step.who != "pipeline")
    typed = view.unanswered("retry")
    return refuse(view, typed[0], texts.nothing_to_retry(step)) if typed and resting else None
