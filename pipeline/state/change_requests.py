"""Maintainers' reviews of the kind "Request changes", as requests for a rework."""

from functools import cached_property

from pipeline.journal.history import History
from pipeline.protocol.entries import Heard, Started
from pipeline.protocol.snapshot import Event, EventKind
from pipeline.state.ship import ShipRequests

NAME = "request-changes"  # Under which one is heard, as a command is.


class ChangeRequests:
    def __init__(self, history: History, head: str, ships: ShipRequests) -> None:
        self._history, self._head, self._ships = history, head, ships

    @cached_property
    def standing(self) -> list[Event]:
        """Those that were neither taken back nor dismissed."""
        reviews = self._history.events(EventKind.CHANGES_REQUESTED)
        theirs = [each for each in reviews if self._history.trust.is_maintainer(each.actor)]  # gate: request-reworks
        return [review for review in theirs if not self._ships.is_lifted(review)]

    @property
    def unheard(self) -> Event | None:
        """The first that no entry cites, unless it is about an earlier commit and work has been started since."""
        history = self._history
        for review in history.after(history.journal.restart, self.standing):
            is_current = review.subject == self._head or history.is_after(review, history.ever.last(Started))
            if is_current and all(entry.cites != review.node for entry in history.ever.all(Heard)):
                return review
        return None

    def authors(self, commit: str) -> list[str]:
        """Those whose request was heard while that commit was the head."""
        heard = {entry.cites for entry in self._history.chain.all(Heard) if entry.head == commit}
        return list(dict.fromkeys(review.actor for review in self.standing if review.actor and review.node in heard))
