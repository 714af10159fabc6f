"""The chain of records on one item.

Each record names the one before it, and of those with the same predecessor only the lowest id counts. That
makes posting a comment a compare-and-swap. The entries since the last record are pending, in the card.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeVar

from pipeline.journal.card import Pending, find_cards, read_pending
from pipeline.journal.records import NOTICE, NewerFormat, Record, is_card, item_name, read_record
from pipeline.journal.timeline import last
from pipeline.journal.trust import Trust
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Entry, Heard
from pipeline.protocol.keys import DISCARDED, Key
from pipeline.protocol.snapshot import Comment, Event, EventKind, Place, Snapshot

E = TypeVar("E", bound=Entry)

MAX_DISCARDS = 3  # Each may have hidden attempts from their bounds.


class Entries:
    """A list of entries, oldest first."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = tuple(entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries)

    def all(self, kind: type[E], key: Key | None = None) -> list[E]:
        return [entry for entry in self._entries if isinstance(entry, kind) and key in (None, entry.key)]

    def last(self, kind: type[E], key: Key | None = None) -> E | None:
        return last(self.all(kind, key))

    def heard(self, *names: str) -> list[Heard]:
        """The entries about commands of these names, whether or not their comments are still there."""
        return [entry for entry in self.all(Heard) if entry.name in names]

    def ending(self, lease: int, kind: type[E]) -> E | None:
        """The last entry of this kind that is a result of the lease."""
        return last(entry for entry in self.all(kind) if entry.ends == lease)


@dataclass(frozen=True)
class Damage:
    what: Literal["edited", "deleted", "missing"]
    at: datetime
    after: int  # The id of the last comment that certainly came before it.

    def precedes(self, comment: Comment) -> bool:
        return self.after < comment.id and self.at <= comment.at


@dataclass(frozen=True)
class Journal:
    chain: list[Record]  # Since the last restart.
    winners: list[Record]  # Of all chains: a restart never forgets a push, a merge or a deploy.
    losers: list[Record]
    restart: Comment | None  # The command that started this chain after damage.
    damage: Damage | None
    too_new: bool
    tip: int | None  # What the next record names as its predecessor.
    cards: list[Comment]  # The card, then any others, which lost a race.
    pending: Pending


def read_journal(snapshot: Snapshot, trust: Trust, commands: Sequence[Command], restart_name: str) -> Journal:
    """Reads the item's records and its card. `restart_name` is the command that starts afresh after damage."""
    records, damage, too_new = _read_records(snapshot, trust)
    commands = [command for command in commands if command.comment.place is Place.CONVERSATION]  # A chain goes by ids.
    named_cards = {record.entry.card for record in records} - {None}
    damage += _edits_and_deletions(snapshot, trust, named_cards)

    winners: dict[int | None, Record] = {}
    for record in records:
        if record.previous not in winners:  # gate: earliest-record
            winners[record.previous] = record

    possible_restarts = [command.comment for command in commands if command.name in ("review", "retry")]
    restart = last(comment for comment in possible_restarts if comment.id in winners)
    # An edited record is damage of its own, and leaves no gap.
    edited = (c.id for c in snapshot.timeline if isinstance(c, Comment) and c.edited_at and _was_a_record(c, trust))
    known = {None, *edited, *(record.id for record in records), *(comment.id for comment in possible_restarts)}
    after_gaps = (record for record in records if record.previous not in known)
    if any(not restart or record.id > restart.id for record in after_gaps):  # gate: chain-gap
        damage.append(Damage("missing", records[-1].comment.at, records[-1].id))
    discards = [each for each in _follow(winners, restart.id if restart else None) if each.entry.key == DISCARDED]
    if len(discards) >= MAX_DISCARDS:  # gate: discards-bounded
        damage.append(Damage("edited", discards[-1].comment.at, discards[-1].id))
    damage = [each for each in damage if not (restart and each.precedes(restart))]

    for command in commands:
        restarts = command.name == restart_name and not command.unknown_word
        if damage and restarts and all(each.precedes(command.comment) for each in damage):
            restart, damage = command.comment, []

    start = restart.id if restart else None
    chain, cards = list(_follow(winners, start)), find_cards(snapshot, trust, named_cards)
    tip = chain[-1].id if chain else start
    pending = read_pending(snapshot, trust, cards[0], tip, winners) if cards else Pending()
    return Journal(
        chain=chain,
        winners=list(winners.values()),  # gate: restart-remembers
        losers=[record for record in records if winners[record.previous] is not record],
        restart=restart,
        damage=damage[0] if damage else None,
        too_new=too_new or pending.too_new,
        tip=tip,
        cards=cards,
        pending=pending,
    )


def _read_records(snapshot: Snapshot, trust: Trust) -> tuple[list[Record], list[Damage], bool]:
    """The item's records by id, those that are garbled, and whether any has a newer format."""
    records, garbled, too_new = [], [], False
    for comment in sorted((c for c in snapshot.timeline if isinstance(c, Comment)), key=lambda c: c.id):
        if comment.edited_at or not trust.is_identity(comment.actor):  # gate: record-identity
            continue
        try:
            record = read_record(comment)
        except NewerFormat:
            too_new = True
        except ValueError:
            garbled.append(Damage("edited", comment.at, comment.id))
        else:
            # A transferred issue brings along records that were written for another item.
            if record and record.item == item_name(snapshot):
                records.append(record)
    return records, garbled, too_new


def _follow(winners: dict[int | None, Record], tip: int | None) -> Iterator[Record]:
    while tip in winners and winners[tip].id > (tip or 0):
        yield winners[tip]
        tip = winners[tip].id


def _edits_and_deletions(snapshot: Snapshot, trust: Trust, cards: set[int | None]) -> list[Damage]:
    damage = []
    latest = 0
    # An event does not say which comment went. As many as there are cards missing are put down to those.
    missing_cards = len(cards - {item.id for item in snapshot.timeline if isinstance(item, Comment)})
    for item in snapshot.timeline:
        if isinstance(item, Comment):
            latest = max(latest, item.id)
            if item.edited_at and item.id not in cards and _was_a_record(item, trust):  # gate: edited-record
                damage.append(Damage("edited", item.edited_at, item.id))
        elif _deleted_ours(item, trust):  # gate: deleted-record
            missing_cards -= 1
            if missing_cards < 0:
                damage.append(Damage("deleted", item.at, latest))
    return damage


def _was_a_record(edited: Comment, trust: Trust) -> bool:
    if not trust.is_identity(edited.actor) or is_card(edited.body) or edited.body.startswith(NOTICE):
        return False
    # Other workflows share our identity and edit their own comments; so does a personal token's owner.
    return trust.is_ours(edited) or not trust.is_identity(edited.editor)


def _deleted_ours(event: Event, trust: Trust) -> bool:
    return event.kind is EventKind.COMMENT_DELETED and (event.subject is None or trust.is_identity(event.subject))
