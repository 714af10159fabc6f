"""One item's timeline, filtered by trust, with its journal read."""

from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from pipeline.journal.chain import Entries, Journal, read_journal
from pipeline.journal.places import positions
from pipeline.journal.timeline import Moment, Timeline, last
from pipeline.journal.trust import Trust
from pipeline.protocol import keys
from pipeline.protocol.commands import Command, commands_in, disputes_in
from pipeline.protocol.entries import Entry, Heard, Noted
from pipeline.protocol.questions import Answer, Question, answer_in
from pipeline.protocol.snapshot import Comment, Event, EventKind, Place, Snapshot

UNSEEN_FOR = timedelta(hours=6)  # How long a review may wait for our first entry on its pull request.


class HeardCommand(NamedTuple):
    command: Command
    entry: Heard


class History(Timeline):
    def __init__(self, snapshot: Snapshot, trust: Trust, pending: tuple[Entry, ...] | None = None) -> None:
        """If `pending` is given, those entries are used in place of the ones in the card."""
        super().__init__(snapshot.timeline)
        self.assumed_pending = pending
        self.snapshot = snapshot
        self.trust = trust

    def ask(self, question: Question[Answer]) -> Answer:
        return answer_in(self.snapshot, question)

    # Comments and commands.

    @cached_property
    def our_comments(self) -> list[Comment]:
        """Our comments, except the card, edited comments and records that lost a race."""
        left_out = {record.id for record in self.journal.losers} | {card.id for card in self.journal.cards}
        return [c for c in self.comments if not c.edited_at and c.id not in left_out and self.trust.is_ours(c)]

    @cached_property
    def maintainers_comments(self) -> list[Comment]:
        return [comment for comment in self.comments_anywhere if self.trust.is_by_maintainer(comment)]

    @cached_property
    def commands(self) -> list[Command]:
        """All of the maintainers' commands, and the disputes of a pull request's author."""
        return [command for command in self._typed if self.was_listened_to(command.comment)]  # gate: old-reviews

    def was_listened_to(self, said: Comment | Event) -> bool:
        """Whether a comment or review counts.

        A review or an inline comment from long before our first entry of format 2 does not. Nothing read it then, and
        people may have moved on since.
        """
        is_conversation = isinstance(said, Comment) and said.place is Place.CONVERSATION
        return is_conversation or said.at > self._first_in_format_2 - UNSEEN_FOR

    @cached_property
    def _first_in_format_2(self) -> datetime:
        sealed = (entry for record in self.journal.winners if not record.is_format_1 for entry in record.entries)
        return min((entry.at for entry in (*sealed, *self.pending)), default=self.snapshot.now)

    @cached_property
    def _typed(self) -> list[Command]:
        typed = [command for comment in self.maintainers_comments for command in commands_in(comment)]
        by_author = filter(self._by_pull_author, self.comments_anywhere)
        return sorted([*typed, *disputes_in(by_author)], key=self.sort_key)

    def commands_named(self, *names: str) -> list[Command]:
        return [command for command in self.commands if command.name in names]

    def heard(self, entries: Entries, *names: str) -> list[HeardCommand]:
        """The commands that these entries cite. An entry counts only while its command is still there."""
        commands = {command.ref: command for command in self.commands_named(*names)}
        return [HeardCommand(commands[entry.cites], entry) for entry in entries.all(Heard) if entry.cites in commands]

    def _by_pull_author(self, comment: Comment) -> bool:
        author = self.snapshot.author
        is_theirs = bool(self.snapshot.pull and author and comment.actor == author)
        return is_theirs and not self.trust.is_identity(author) and not self.trust.is_maintainer(author)

    # Entries.

    @property
    def restart_command(self) -> str:
        return "review" if self.snapshot.pull and self.snapshot.state == "open" else "retry"

    @cached_property
    def journal(self) -> Journal:
        return read_journal(self.snapshot, self.trust, self._typed, self.restart_command)

    @property
    def pending(self) -> tuple[Entry, ...]:
        return self.journal.pending.entries if self.assumed_pending is None else self.assumed_pending

    @cached_property
    def ever(self) -> Entries:
        """All entries, also those from before a restart."""
        return Entries([*(entry for record in self.journal.winners for entry in record.entries), *self.pending])

    @cached_property
    def chain(self) -> Entries:
        """The entries since the last restart."""
        return Entries([*(entry for record in self.journal.chain for entry in record.entries), *self.pending])

    @cached_property
    def on_head(self) -> Entries:
        """The chain's entries for a pull request's present head, in the present epoch."""
        head = self.snapshot.pull and self.snapshot.pull.head
        return Entries(entry for entry in self.chain if (entry.head, entry.epoch) == (head, self.epoch))

    @cached_property
    def lost(self) -> Entries:
        """The entries that lost a race, and so do not count."""
        return Entries(record.entry for record in self.journal.losers)

    def _position(self, moment: Moment) -> tuple[int, int]:
        return super()._position(moment) if moment.node in self._positions else self._entry_positions[moment.node]

    @cached_property
    def _entry_positions(self) -> dict[str, tuple[int, int]]:
        return positions(self.items, self.ever)

    # Labels.

    def by_maintainer(self, event: Event) -> bool:
        """Whether a maintainer did it, and not the pipeline with a maintainer's personal token."""
        if not self.trust.is_maintainer(event.actor):
            return self.is_recorded_withdrawal(event)
        return not (self.trust.is_identity(event.actor) and self._was_asked_for(event))

    def is_recorded_withdrawal(self, event: Event) -> bool:
        """Whether an entry says that a maintainer took an approval back with it. Their access may have gone since."""
        return event.kind is EventKind.UNLABELED and event.node in self._withdrawals

    @cached_property
    def _withdrawals(self) -> set[str | None]:
        return {entry.cites for entry in self.ever.all(Noted, keys.WITHDRAWN)}

    def _was_asked_for(self, event: Event) -> bool:
        """Whether the event is the first to change a label as one of our entries asked."""
        label, added = event.subject, event.kind is EventKind.LABELED
        if not label:
            return False
        previous = last(self.before(event, self.label_events(label)))
        between = self.before(event, self.after(previous, self.ever))
        return any(entry.labels.get(label) == added for entry in between)

    def labelled(self, label: str, *, ours_too: bool = False) -> Event | None:
        """The event that put a label there, if it is there and whoever did was entitled to."""
        added = last(self.events(EventKind.LABELED, subject=label)) if label in self.snapshot.labels else None
        if not added:
            return None
        if self.by_maintainer(added):  # gate: entitled-label
            return added
        return added if ours_too and self.trust.is_identity(added.actor) else None

    def labels_like(self, prefix: str, *, ours_too: bool = False) -> list[str]:
        found = (label for label in sorted(self.snapshot.labels) if label.startswith(prefix))
        return [label for label in found if self.labelled(label, ours_too=ours_too)]
