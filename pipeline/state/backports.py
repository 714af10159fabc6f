"""The backports that maintainers have asked for, and what has come of each."""

from functools import cached_property
from typing import NamedTuple

from pipeline.journal.history import History
from pipeline.protocol import branches, keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Opened, Replied, Reverted


class Backport(NamedTuple):
    """One branch of one `/pipeline backport`."""

    command: Command
    target: str
    branch: str  # Our own, from which its pull request is opened.
    key: keys.Key
    pull: int | None
    has_ended: bool  # It has its pull request or a reply, or was called off.


class Backports:
    def __init__(self, history: History) -> None:
        self._history = history

    @cached_property
    def all(self) -> list[Backport]:
        history, entries = self._history, self._history.ever
        calling_off = entries.heard("close", "revert")
        found = []
        for command, heard in history.heard(entries, "backport"):
            is_called_off = bool(history.after(heard, calling_off) or entries.last(Reverted))
            for target in heard.branches:
                key = keys.backport(command.ref, target)
                opened = entries.last(Opened, key)
                branch = branches.for_backport(history.snapshot.number, command.comment.id, target)
                has_ended = bool(opened or entries.last(Replied, key) or is_called_off)
                found.append(Backport(command, target, branch, key, opened.pull if opened else None, has_ended))
        return found

    @property
    def due(self) -> Backport | None:
        """The next backport to make. They are made one at a time, and only after the merge."""
        is_merged = self._history.snapshot.state == "merged"
        return next((each for each in self.all if not each.has_ended), None) if is_merged else None

    def on(self, branch: str) -> Backport | None:
        return next((each for each in self.all if each.branch == branch), None)
