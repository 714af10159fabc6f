"""The commands that were typed on an item, and which of them have been answered."""

from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.timeline import last
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Replied
from pipeline.protocol.snapshot import EventKind


class Commands:
    def __init__(self, history: History) -> None:
        self._history = history

    def named(self, name: str) -> list[Command]:
        return self._history.commands_named(name)

    @cached_property
    def unanswered(self) -> list[Command]:
        """Those since the last restart that no entry cites."""
        history = self._history
        cited = {entry.cites for entry in history.ever}
        current = (command for command in history.commands if not history.is_after(history.journal.restart, command))
        return [command for command in current if command.ref not in cited]

    @property
    def unanswered_retry(self) -> Command | None:
        """One that was typed before the merge buys nothing after it."""
        retries = (command for command in self.unanswered if command.name == "retry")
        return next(iter(self._history.after(self._history.merge, retries)), None)

    def was_refused(self, ref: str | None) -> bool:
        """Whether we replied to this command or label event that it does not count."""
        return any(reply.cites == ref for reply in self._history.ever.all(Replied))

    def is_restart(self, command: Command) -> bool:
        return command.comment == self._history.journal.restart

    def predates_end(self, command: Command) -> bool:
        """Whether the item has been merged or closed since it was typed."""
        history = self._history
        end = history.merge or last(history.events(EventKind.CLOSED))
        return history.snapshot.state != "open" and history.is_after(end, command)

    def predates_reopening(self, command: Command) -> bool:
        return bool(self._history.after(command, self._history.events(EventKind.REOPENED)))

    def predates_epoch(self, command: Command) -> bool:
        """Whether the head has been rewritten, or the base changed, since it was typed."""
        return self._history.epoch_at(command) != self._history.epoch
