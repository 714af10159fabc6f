"""Concurrency groups: https://docs.github.com/en/actions/concepts/workflows-and-actions/concurrency"""

from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass

from tests.actions.hosted.language import Invalid, text

LONGEST_QUEUE = 100


@dataclass(eq=False)
class Scope:
    """A run, a called workflow or a job: whatever can be cancelled, along with all that is inside it."""

    outer: "Scope | None" = None
    _cancelled: bool = False

    def cancel(self):
        self._cancelled = True

    @property
    def cancelled(self):
        return self._cancelled or bool(self.outer and self.outer.cancelled)


class Groups:
    def __init__(self, clock):
        self._clock = clock
        self._lines = defaultdict(list)  # The first of a line runs, and the others are pending.

    @contextmanager
    def turn(self, concurrency, scope, on_pending=lambda: None):
        """Waits until the group is free or `scope` is cancelled."""
        if not concurrency:
            yield
            return
        wanted = concurrency if isinstance(concurrency, dict) else {"group": concurrency}
        line = self._lines[text(wanted["group"]).lower()]
        for loser in _losers(wanted, line, scope):
            loser.cancel()
        line.append(scope)
        try:
            if line[0] is not scope:
                on_pending()
            self._clock.wait(until=lambda: line[0] is scope or scope.cancelled)
            yield
        finally:
            line.remove(scope)


def _losers(wanted, line, newcomer):
    pending = [each for each in line[1:] if not each.cancelled]
    cancels = text(wanted.get("cancel-in-progress")) == "true"
    if wanted.get("queue") != "max":
        return line if cancels else pending
    if cancels:
        raise Invalid("`queue: max` cannot go with `cancel-in-progress`.")
    return [newcomer] if len(pending) >= LONGEST_QUEUE else []
