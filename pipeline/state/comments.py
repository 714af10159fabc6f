"""The comments on an item, as people see them."""

from collections.abc import Iterable

from pipeline.journal.history import History
from pipeline.journal.records import NOTICE, Block, card_body, card_text, item_name, record_marker
from pipeline.journal.timeline import Moment, last
from pipeline.protocol.entries import Asked, Entry, Noted, Replied
from pipeline.protocol.keys import DISCARDED
from pipeline.protocol.snapshot import Comment, Login
from pipeline.protocol.steps import Append
from pipeline.protocol.text import split_lines, without_markers
from pipeline.protocol.writes import Show
from pipeline.state.stops import Stops

MAX_COMMENT_CHARS = 64_000  # GitHub takes 65,536 characters.
MAX_REACTIONS = 5


class Comments:
    def __init__(self, history: History, stops: Stops) -> None:
        self._history, self._stops = history, stops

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
        return next((comment for comment in self._history.comments_anywhere if comment.node == moment.node), None)

    def author_of(self, moment: Moment) -> Login:
        comment = self.holding(moment)
        return comment.actor if comment else None

    def has_room_for(self, write: Append) -> bool:
        marker = record_marker(write.entry, write.item, "", write.previous, write.pending)
        return len(marker) + len(write.text) <= MAX_COMMENT_CHARS

    def still_says(self, asked: Asked, text: str) -> bool:
        """Whether our last visible comment is this stop, and no maintainer has written since."""
        said = last(record for record in self._history.journal.chain if record.entry.shown)
        if not said or not isinstance(said.entry, Asked) or said.comment.hidden:
            return False
        if self._history.after(said.comment, self.by_maintainers):
            return False
        # The text of this stop names the commit, so every further push would mention a maintainer again.
        is_still_at_limit = said.entry.key.is_review_limit and asked.key.is_review_limit
        return is_still_at_limit or without_markers(said.comment.body) == without_markers(text)

    # The card.

    @property
    def card(self) -> Comment | None:
        return next(iter(self._history.journal.cards), None)

    @property
    def needs_card(self) -> bool:
        """Whether the item has a card, or entries that are about to be written into one."""
        return bool(self.card or self._history.pending)

    @property
    def card_text(self) -> str:
        """What the card shows. It is empty if there is no card, or somebody else has edited it."""
        return card_text(self.card) if self.card and not self._history.journal.pending.is_discarded else ""

    def card_update(self, text: str) -> Show:
        """The write that makes the card show this text. It is empty if the card already does."""
        history, card = self._history, self.card
        if self.card_text == "\n".join(split_lines(text.strip())):
            return Show(history.snapshot.number)
        body = card_body(Block(item_name(history.snapshot), history.journal.tip, history.pending), text)
        return Show(history.snapshot.number, body, card.node if card else None, react=self.to_react_to(), text=text)

    def to_react_to(self, new_entry: Entry | None = None) -> tuple[str, ...]:
        """The node ids of the comments whose commands have worked since the card last changed."""
        history, card = self._history, self.card
        worked = {entry.cites for entry in (*history.ever, new_entry) if entry}
        if history.snapshot.state != "closed":  # A `ship` has no entry until the merge.
            worked |= {command.ref for command in history.commands_named("ship")}
        worked -= {reply.cites for reply in history.ever.all(Replied)}
        new = (command for command in history.commands if not card or command.at >= card.updated_at)
        return tuple(dict.fromkeys(command.node for command in new if command.ref in worked))[-MAX_REACTIONS:]

    @property
    def may_have_lost_entries(self) -> bool:
        """Whether somebody has edited or deleted a card."""
        history = self._history
        is_gone = {entry.card for entry in history.ever} - {None, *(comment.id for comment in self.all)}
        return bool(is_gone or history.journal.pending.is_discarded or history.ever.last(Noted, DISCARDED))

    @property
    def unrecorded_card_edit(self) -> str | None:
        """A name for the edit that discarded the pending entries, until a record cites it."""
        history, card = self._history, self.card
        if not card or not history.journal.pending.is_discarded:
            return None
        edit = f"{card.id}@{card.updated_at.timestamp():.0f}"
        return None if any(noted.cites == edit for noted in history.ever.all(Noted, DISCARDED)) else edit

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

    def to_hide(self, more: Iterable[Moment] = ()) -> tuple[str, ...]:
        """The node ids of the comments to hide: bookkeeping, outdated stops, losers of a race, and `more`."""
        history = self._history
        records = [record.entry for record in history.journal.winners]
        bookkeeping = [entry for entry in records if not entry.shown]
        overtaken = [entry for entry in records if isinstance(entry, Asked) and self._stops.is_overtaken(entry)]
        notices = [comment for comment in self.ours if comment.body.startswith(NOTICE)]
        repeated = [c for n, c in enumerate(notices) if any(c.body == earlier.body for earlier in notices[:n])]
        unwanted: list[Moment] = [*bookkeeping, *overtaken, *history.lost, *repeated, *history.journal.cards[1:], *more]
        hidden = {comment.node for comment in self.all if comment.hidden}
        return tuple(dict.fromkeys(each.node for each in unwanted if each.node not in hidden))
