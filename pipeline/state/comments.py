"""The comments on an item, as people see them."""

from collections.abc import Iterable
from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.records import CARD, NOTICE, record_marker
from pipeline.journal.timeline import Moment
from pipeline.protocol.snapshot import Comment, Login
from pipeline.protocol.steps import Append
from pipeline.protocol.text import split_lines

COMMENT_ROOM = 64_000  # GitHub takes 65,536 characters.


class Comments:
    def __init__(self, history: History) -> None:
        self._history = history

    @property
    def all(self) -> list[Comment]:
        return self._history.comments

    @property
    def ours(self) -> list[Comment]:
        return self._history.our_comments

    @property
    def by_maintainers(self) -> list[Comment]:
        return self._history.maintainers_comments

    def holding(self, moment: Moment) -> Comment | None:
        return next((comment for comment in self.all if comment.node == moment.node), None)

    def author_of(self, moment: Moment) -> Login:
        comment = self.holding(moment)
        return comment.actor if comment else None

    def has_room_for(self, write: Append) -> bool:
        return len(record_marker(write.entry, write.item, "", write.previous)) + len(write.text) <= COMMENT_ROOM

    # The card.

    @property
    def card(self) -> Comment | None:
        return next(iter(self._history.cards), None)

    def card_update(self, text: str) -> str | None:
        """The body that makes the card show this text. None if it already does."""
        body = f"{CARD}\n{text}"
        return None if self.card and split_lines(self.card.body.strip()) == split_lines(body) else body

    # Notices, which say that the journal cannot be trusted or read.

    @property
    def notice_marker(self) -> str:
        journal = self._history.journal
        about = (journal.restart.id if journal.restart else "none") if journal.damage else "format"
        return f"{NOTICE}about={about} -->"

    @property
    def has_notice(self) -> bool:
        """Whether the present trouble has been announced."""
        history, damage = self._history, self._history.journal.damage
        said = [c for c in self.all if history.trust.is_identity(c.actor) and c.body.startswith(self.notice_marker)]
        if not damage or damage.what == "missing":  # A gap has no place of its own on the timeline.
            return bool(said)
        return any(comment.id > damage.after for comment in said)

    # Hiding.

    @cached_property
    def shows_a_loser(self) -> bool:
        """Whether a record that lost a race is still in sight."""
        return any(not record.comment.hidden for record in self._history.journal.losers)

    def to_hide(self, more: Iterable[Moment] = ()) -> tuple[str, ...]:
        """The node ids of bookkeeping, of whatever lost a race, and of `more`, as far as they are still in sight."""
        history = self._history
        bookkeeping = [entry for entry in history.ever if not entry.shown]
        notices = [comment for comment in self.ours if comment.body.startswith(NOTICE)]
        repeated = [c for n, c in enumerate(notices) if any(c.body == earlier.body for earlier in notices[:n])]
        unwanted: list[Moment] = [*bookkeeping, *history.lost, *repeated, *history.cards[1:], *more]
        hidden = {comment.node for comment in self.all if comment.hidden}
        return tuple(dict.fromkeys(each.node for each in unwanted if each.node not in hidden))
