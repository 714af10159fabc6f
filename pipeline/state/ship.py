"""Maintainers' `ship` commands and labels, and what has happened since each."""

from dataclasses import dataclass
from functools import cached_property

from pipeline.config import SHIP_OPTIONS
from pipeline.journal.history import History
from pipeline.journal.timeline import last
from pipeline.protocol.commands import Command, is_sha
from pipeline.protocol.entries import Prepared
from pipeline.protocol.labels import HOLD, SHIP
from pipeline.protocol.snapshot import Event, EventKind
from pipeline.state.commands import Commands


@dataclass(frozen=True)
class ShipRequest:
    source: Command | Event
    ref: str  # How entries cite it.
    sha: str | None = None
    options: tuple[str, ...] | None = None  # None asks for the defaults.
    unknown_word: str | None = None

    @property
    def is_label(self) -> bool:
        return isinstance(self.source, Event)


def read_ship_command(command: Command) -> ShipRequest:
    sha = next(filter(is_sha, command.words), None)
    named = [word for word in command.words if word != sha]
    options = tuple(option for option in SHIP_OPTIONS if option in named)
    unknown = [word for word in named if word not in (*SHIP_OPTIONS, "none")]
    if options and "none" in named:
        unknown.append("none")
    return ShipRequest(command, command.ref, sha, options if named else None, next(iter(unknown), None))


class ShipRequests:
    def __init__(self, history: History, commands: Commands) -> None:
        self._history, self._commands = history, commands

    @cached_property
    def all(self) -> list[ShipRequest]:
        """Oldest first."""
        history = self._history
        labels = filter(history.by_maintainer, history.events(EventKind.LABELED, subject=SHIP))  # gate: ship-label
        found = [ShipRequest(label, label.node) for label in labels]
        found += map(read_ship_command, history.commands_named("ship"))
        return sorted(found, key=lambda request: history.sort_key(request.source))

    @cached_property
    def current(self) -> ShipRequest | None:
        """The latest, unless it was refused. It replaces all before it even then: `ship cancel` must not merge."""
        request = last(self.all)  # gate: last-ship-counts
        if not request or request.unknown_word or self._commands.was_refused(request.ref):
            return None
        if request.is_label and request.source != self._history.labelled(SHIP):
            return None
        return request

    def restarted_since(self, request: ShipRequest) -> bool:
        return self._history.is_after(self._history.journal.restart, request.source)

    def withdrawals(self, request: ShipRequest) -> list[Event]:
        """The holds, closes and removals of `ship` since. A close shows by its reopening, as a merge closes too."""
        history = self._history
        removals = history.events(EventKind.UNLABELED, subject=SHIP)
        events = [event for event in removals if request.is_label or history.by_maintainer(event)]
        events += history.events(EventKind.LABELED, subject=HOLD) + history.events(EventKind.REOPENED)
        return history.after(request.source, events)

    def rework_asked_since(self, request: ShipRequest) -> bool:
        history = self._history
        return bool(history.after(request.source, (heard.command for heard in history.heard(history.chain, "fix"))))

    def epoch_of(self, request: ShipRequest) -> str:
        return self._history.epoch_at(request.source)

    def our_commits_since(self, request: ShipRequest) -> list[Prepared]:
        return self._history.after(request.source, self._history.chain.all(Prepared))  # gate: carry-only-later
