"""The threads of inline comments on a pull request: ours, which hold findings, and those that maintainers wrote in."""

from collections.abc import Sequence
from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.timeline import Moment
from pipeline.protocol.entries import Noted
from pipeline.protocol.keys import Key
from pipeline.protocol.snapshot import Comment, Thread


class Threads:
    def __init__(self, history: History, threads: Sequence[Thread]) -> None:
        self._history, self._all = history, threads

    @cached_property
    def ours(self) -> list[Thread]:
        return [thread for thread in self._all if self._history.trust.is_ours(thread.comments[0])]

    @cached_property
    def open_with_maintainers(self) -> list[Thread]:
        """Those that are unresolved, and in which a maintainer has written."""
        unresolved = (thread for thread in self._all if not thread.is_resolved)
        return [thread for thread in unresolved if any(map(self._history.trust.is_by_maintainer, thread.comments))]

    def unanswered_at(self, moment: Moment) -> list[Thread]:
        """Of those, the ones where we have not answered what a maintainer had written by then."""
        history, found = self._history, []
        for thread in self.open_with_maintainers:
            asked = history.before(moment, filter(history.trust.is_by_maintainer, thread.comments))
            if asked and not history.after(asked[-1], filter(history.trust.is_ours, thread.comments)):
                found.append(thread)
        return found

    def holding(self, comment: Comment) -> list[Thread]:
        return [thread for thread in self._all if any(each.node == comment.node for each in thread.comments)]

    def trusted_in(self, thread: Thread) -> list[Comment]:
        trust = self._history.trust
        return [comment for comment in thread.comments if trust.is_ours(comment) or trust.is_by_maintainer(comment)]

    def were_resolved(self, key: Key) -> bool:
        return bool(self._history.ever.last(Noted, key))
