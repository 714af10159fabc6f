"""The threads of inline comments on a pull request: ours, which hold findings, and those that maintainers wrote in."""

from collections.abc import Sequence
from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol.commands import is_aside
from pipeline.protocol.entries import Noted
from pipeline.protocol.keys import Key
from pipeline.protocol.snapshot import Comment, EventKind, Thread


class Threads:
    def __init__(self, history: History, threads: Sequence[Thread]) -> None:
        self._history, self._all = history, threads

    @cached_property
    def ours(self) -> list[Thread]:
        return [thread for thread in self._all if self._history.trust.is_ours(thread.comments[0])]

    @cached_property
    def with_maintainers(self) -> list[Thread]:
        """The threads in which a maintainer has said something about the work, resolved or not."""
        return [thread for thread in self._all if any(map(self.instructs, thread.comments))]

    def instructs(self, comment: Comment) -> bool:
        """Whether a maintainer wrote the comment, and it is neither an `ask` nor part of a dismissed review."""
        history = self._history
        was_dismissed = comment.review and history.events(EventKind.DISMISSED, subject=comment.review)
        return history.trust.is_by_maintainer(comment) and not was_dismissed and not is_aside(comment)

    def unanswered_at(self, moment: Moment) -> list[tuple[Thread, list[Comment]]]:
        """Unresolved threads, each with the maintainers' comments from before that moment that we have not answered."""
        history, found = self._history, []
        for thread in (each for each in self.with_maintainers if not each.is_resolved):
            our_last = last(filter(history.trust.is_ours, thread.comments))
            if asked := history.before(moment, history.after(our_last, filter(self.instructs, thread.comments))):
                found.append((thread, asked))
        return found

    def holding(self, comment: Comment) -> list[Thread]:
        return [thread for thread in self._all if any(each.node == comment.node for each in thread.comments)]

    def trusted_in(self, thread: Thread) -> list[Comment]:
        trust = self._history.trust
        return [comment for comment in thread.comments if trust.is_ours(comment) or self.instructs(comment)]

    def were_resolved(self, key: Key) -> bool:
        return bool(self._history.ever.last(Noted, key))
