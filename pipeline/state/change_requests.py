"""Maintainers' reviews of the kind "Request changes", as requests for a rework."""

from functools import cached_property

from pipeline.journal.history import History
from pipeline.protocol.entries import Declined, Heard, Prepared, Pushed, Started
from pipeline.protocol.snapshot import Comment, Event, EventKind
from pipeline.protocol.tasks import Task
from pipeline.state.commands import Commands
from pipeline.state.ship import ShipRequests

NAME = "request-changes"  # Under which one is heard, as a command is.


class ChangeRequests:
    def __init__(self, history: History, commands: Commands, ships: ShipRequests) -> None:
        self._history, self._commands, self._ships = history, commands, ships

    @cached_property
    def standing(self) -> list[Event]:
        """The requests for changes that were not taken back, dismissed, or overruled by a later `ship` or `pass`."""
        history = self._history
        reviews = filter(history.was_listened_to, history.events(EventKind.CHANGES_REQUESTED))
        theirs = [each for each in reviews if history.trust.is_maintainer(each.actor)]  # gate: request-reworks
        words = [(each.ref, each.source) for each in self._ships.all if not (each.is_review or each.unknown_word)]
        words += ((command.ref, command) for command in history.commands_named("pass"))
        last_word = history.latest(*(source for ref, source in words if not self._commands.was_refused(ref)))
        return [review for review in history.after(last_word, theirs) if not self._ships.is_lifted(review)]

    @property
    def unheard(self) -> Event | None:
        """The first request for changes that has had no rework, and that no entry binds to the present head."""
        history = self._history
        bound = {entry.cites for entry in history.on_head.all(Heard)}
        reviews = history.after(history.journal.restart, self.standing)
        return next((each for each in reviews if each.node not in bound and not self._was_answered(each)), None)

    def _was_answered(self, review: Event) -> bool:
        """Whether a rework that began after it was pushed or declined."""
        history = self._history
        reworks = {lease.id for lease in history.after(review, history.ever.all(Started)) if lease.task is Task.REWORK}
        head = history.snapshot.pull and history.snapshot.pull.head
        ended = {entry.ends for entry in history.ever if isinstance(entry, Pushed | Declined)}
        ended |= {prepared.lease for prepared in history.ever.all(Prepared) if prepared.commit == head}
        return not reworks.isdisjoint(ended)

    def is_part_of_one(self, comment: Comment) -> bool:
        return any(review.node == comment.review for review in self.standing)

    def authors(self, commit: str) -> list[str]:
        """The maintainers whose request for changes we heard while that commit was the head."""
        heard = {entry.cites for entry in self._history.chain.all(Heard) if entry.head == commit}
        return list(dict.fromkeys(review.actor for review in self.standing if review.actor and review.node in heard))
