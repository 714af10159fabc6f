"""Whether a merged pull request has been reverted, and a maintainer's wish that it be."""

from functools import cached_property

from pipeline.journal.history import HeardCommand, History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol import reverts
from pipeline.protocol.entries import Heard, Opened, Reverted
from pipeline.protocol.questions import Revert, RevertsSince
from pipeline.protocol.snapshot import EventKind, Pull


class Reverts:
    def __init__(self, history: History, pull: Pull) -> None:
        self._history, self._pull = history, pull

    @property
    def recorded(self) -> Reverted | None:
        """It takes no request, and stands even if the change lands again."""
        return self._history.ever.last(Reverted)

    @cached_property
    def on_default_branch(self) -> Revert | None:
        """The revert of the merge, or of the head if every other commit of the pull request was reverted too."""
        history, pull = self._history, self._pull

        def revert_of(commit: str) -> Revert | None:
            return reverts.standing(self._recent, history.snapshot.number, pull.branch, commit)

        commits = (event.subject for event in history.events(EventKind.COMMITTED) if event.subject)
        return revert_of(pull.merge_commit or "") or (revert_of(pull.head) if all(map(revert_of, commits)) else None)

    def standing(self) -> list[Revert]:
        """The default branch's recent reverts, of whatever, less those that were reverted in their turn."""
        recent = self._recent
        undone = (each for each in recent if reverts.standing(recent, each.pull, each.branch, each.commit))
        gone = {commit for each in undone for commit in (each.commit, each.head)}
        return [each for each in recent if each.commit not in gone]

    @cached_property
    def _recent(self) -> tuple[Revert, ...]:
        pull, repository = self._pull, self._history.snapshot.repository
        if not pull.merged_at or pull.merge_commit in (None, repository.tip) or pull.base != repository.default_branch:
            return ()
        return self._history.ask(RevertsSince(pull.merged_at))

    @property
    def requests(self) -> list[HeardCommand]:
        return self._history.heard(self._history.ever, "revert")

    @property
    def open_request(self) -> HeardCommand | None:
        """The `revert` that has no pull request yet, unless a `close` has called it off."""
        history, request = self._history, last(self.requests)
        ends: list[Moment | None] = [self.opened, *(each for each in history.ever.all(Heard) if each.name == "close")]
        return request if request and not self.recorded and history.is_after(request.entry, *ends) else None

    @property
    def opened(self) -> Opened | None:
        """The last pull request that we opened to revert this one."""
        return self._history.ever.last(Opened)
