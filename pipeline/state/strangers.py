"""What people who are no maintainers have written on an item, and which of it a maintainer has spoken after."""

from datetime import datetime
from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.timeline import Moment
from pipeline.protocol.commands import is_aside
from pipeline.protocol.labels import APPROVED, READY_FIX
from pipeline.protocol.snapshot import Comment, Edit, Event, EventKind, Login, Place, is_bot


class Strangers:
    def __init__(self, history: History) -> None:
        self._history = history

    @cached_property
    def comments(self) -> list[Comment]:
        """Strangers' comments in the conversation, except hidden ones and those of bots other than the reporter."""
        here = (comment for comment in self.comments_anywhere if comment.place is Place.CONVERSATION)
        return [each for each in here if each.actor == self._history.snapshot.author or not is_bot(each.actor)]

    @cached_property
    def comments_anywhere(self) -> list[Comment]:
        """Strangers' and other bots' comments, reviews and inline comments, except hidden ones."""
        trust = self._history.trust
        return [
            comment
            for comment in self._history.comments_anywhere
            if not (comment.hidden or trust.is_maintainer(comment.actor) or trust.is_identity(comment.actor))
        ]

    @cached_property
    def maintainers_last_word(self) -> Comment | Event | None:
        """The latest comment or approving label by a maintainer."""
        history = self._history
        approvals = (event for event in history.events(EventKind.LABELED) if event.subject in (APPROVED, READY_FIX))
        said = (comment for comment in history.maintainers_comments if not is_aside(comment))
        words: list[Comment | Event] = [*said, *filter(history.by_maintainer, approvals)]
        return history.latest(*words)

    def predates_last_word(self, comment: Comment) -> bool:
        """Whether a maintainer spoke after it got its present text. An edit in the same second may be later."""
        word = self.maintainers_last_word
        if not word or not self._history.is_after(word, comment):
            return False
        return not comment.edited_at or comment.edited_at < word.at  # gate: strangers-comment-edited

    @property
    def edits(self) -> list[datetime]:
        """The times at which a stranger changed the title or the body."""
        history = self._history
        changes: list[Edit | Event] = [*history.snapshot.body_edits, *history.events(EventKind.RENAMED)]
        return [change.at for change in changes if self._is_stranger(change.actor)]

    @property
    def wrote_the_item(self) -> bool:
        """Whether a stranger wrote or changed the title or the body."""
        return self._is_stranger(self._history.snapshot.author) or bool(self.edits)

    def _is_stranger(self, login: Login) -> bool:
        """Whether the author is a stranger. That includes our account on an issue, which any workflow can open."""
        trust = self._history.trust
        return not (trust.is_maintainer(login) or (self._history.snapshot.pull and trust.is_identity(login)))

    def reporters_answer(self, question: Moment, asked_at: datetime) -> datetime | None:
        """When the reporter first commented, or edited the report, after that question."""
        history, reporter = self._history, self._history.snapshot.author
        comments = [comment.at for comment in history.after(question, self.comments) if comment.actor == reporter]
        edits = [edit.at for edit in history.snapshot.body_edits if edit.actor == reporter and edit.at > asked_at]
        return min(comments + edits, default=None)
