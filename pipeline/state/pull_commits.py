"""The commits that a pull request has had, and those that we made for it."""

from pipeline.journal.history import History
from pipeline.protocol import keys
from pipeline.protocol.entries import Heard, Prepared, Started
from pipeline.protocol.snapshot import EventKind, Pull


class PullCommits:
    def __init__(self, history: History, pull: Pull) -> None:
        self._history, self._head = history, pull.head

    @property
    def ours(self) -> list[Prepared]:
        """The commits that we recorded on this pull request, whether or not they were pushed."""
        return self._history.ever.all(Prepared)

    @property
    def ours_since_restart(self) -> list[Prepared]:
        return self._history.chain.all(Prepared)

    def lease_of(self, prepared: Prepared) -> Started | None:
        return next((lease for lease in self._history.ever.all(Started) if lease.id == prepared.lease), None)

    @property
    def head_is_requested_rework(self) -> bool:
        """Whether the head is a rework that a maintainer asked for."""
        asked = {keys.rework(each.head or "", each.cites) for each in self._history.ever.all(Heard) if each.cites}
        return any(each.commit == self._head and each.key in asked for each in self.ours)

    @property
    def were_force_pushed(self) -> bool:
        return bool(self._history.events(EventKind.FORCE_PUSHED))

    @property
    def known_heads(self) -> set[str]:
        return {self._head, *(entry.head for entry in self._history.ever if entry.head)}

    @property
    def known(self) -> set[str]:
        return self.known_heads | {each.subject for each in self._history.events(EventKind.COMMITTED) if each.subject}
