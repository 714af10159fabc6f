"""The chain of records on one item.

Each record names the one before it, and of rivals with the same predecessor only the lowest id counts. That
makes posting a comment a compare-and-swap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar, cast

from pipeline.protocol.commands import Command
from pipeline.protocol.records import CARD, Entry, NewerFormat, Record, read_record
from pipeline.protocol.snapshot import Comment, Event, Happened, Snapshot
from pipeline.protocol.trust import Trust

NOTICE = "<!-- pp:notice "

Kind = TypeVar("Kind", bound=Entry)


@dataclass(frozen=True)
class Damage:
    what: str  # "edited", "deleted" or "missing"
    ref: str
    at: datetime
    after: int  # The id of the last comment that certainly came before it.

    def precedes(self, comment: Comment) -> bool:
        return self.after < comment.id and self.at <= comment.at


@dataclass(frozen=True)
class Records:
    records: tuple[Record[Entry], ...]

    def all(self, kind: type[Kind], **fields: object) -> list[Record[Kind]]:
        return [
            cast(Record[Kind], record)
            for record in self.records
            if isinstance(record.entry, kind) and all(getattr(record.entry, f) == v for f, v in fields.items())
        ]

    def last(self, kind: type[Kind], **fields: object) -> Record[Kind] | None:
        return next(reversed(self.all(kind, **fields)), None)


@dataclass(frozen=True)
class Journal:
    chain: Records  # Since the last new start.
    memory: Records  # All that ever won: a new start never forgets a push, a merge or a deploy.
    losers: Records
    root: Comment | None  # The command that started this chain.
    damage: Damage | None
    too_new: bool

    @property
    def tip(self) -> int | None:
        if self.chain.records:
            return self.chain.records[-1].id
        return self.root.id if self.root else None


def read_journal(snapshot: Snapshot, trust: Trust, commands: Sequence[Command], restart_name: str) -> Journal:
    """`restart_name` is the command that starts a new chain after damage, in the item's present state."""
    roots = [command.comment for command in commands if command.name in ("review", "retry")]
    restarts = [command.comment for command in commands if command.name == restart_name]
    records: list[Record[Entry]] = []
    damage: list[Damage] = []
    too_new = False
    for comment in sorted((c for c in snapshot.timeline if isinstance(c, Comment)), key=lambda c: c.id):
        if comment.edited_at or not trust.is_identity(comment.actor):
            continue
        try:
            found = read_record(comment)
        except NewerFormat:
            too_new = True
        except ValueError:
            damage.append(Damage("edited", str(comment.id), comment.at, comment.id))
        else:
            # A transferred issue brings along records that were written for another item.
            if found and found[0] == item_name(snapshot):
                records.append(found[1])
    damage += _edits_and_deletions(snapshot, trust, cards={record.entry.card for record in records})

    winners: dict[int | None, Record[Entry]] = {}
    for record in records:
        winners.setdefault(record.previous, record)
    root = next((command for command in reversed(roots) if command.id in winners), None)
    # An edited record is damage of its own, and leaves no gap.
    edited = (c.id for c in snapshot.timeline if isinstance(c, Comment) and c.edited_at and _was_a_record(c, trust))
    known = {None, *edited, *(r.id for r in records), *(c.id for c in roots)}
    for orphan in (r for r in records if r.previous not in known and (not root or r.id > root.id)):
        damage.append(Damage("missing", str(orphan.previous), records[-1].at, records[-1].id))
    damage = [each for each in damage if not (root and each.precedes(root))]
    restart = next((c for c in restarts if damage and all(each.precedes(c) for each in damage)), None)
    if restart:
        root, damage = restart, []

    chain: list[Record[Entry]] = []
    tip = root.id if root else None
    while tip in winners and winners[tip].id > (tip or 0):
        chain.append(winners[tip])
        tip = chain[-1].id
    return Journal(
        chain=Records(tuple(chain)),
        memory=Records(tuple(winners.values())),
        losers=Records(tuple(r for r in records if winners[r.previous] is not r)),
        root=root,
        damage=damage[0] if damage else None,
        too_new=too_new,
    )


def item_name(snapshot: Snapshot) -> str:
    return f"{snapshot.repository.id}#{snapshot.number}"  # The id outlives a rename.


def _edits_and_deletions(snapshot: Snapshot, trust: Trust, cards: set[int | None]) -> list[Damage]:
    damage = []
    latest = 0
    for item in snapshot.timeline:
        if isinstance(item, Comment):
            latest = max(latest, item.id)
            if item.edited_at and item.id not in cards and _was_a_record(item, trust):
                damage.append(Damage("edited", f"{item.id}-{item.edited_at:%Y%m%d%H%M%S}", item.edited_at, item.id))
        elif _deleted_ours(item, trust):
            damage.append(Damage("deleted", item.node, item.at, latest))
    return damage


def _was_a_record(edited: Comment, trust: Trust) -> bool:
    if not trust.is_identity(edited.actor) or edited.body.startswith((CARD, NOTICE)):
        return False
    # Other workflows share our identity and edit their own comments; so does a personal token's owner.
    return trust.is_ours(edited) or not trust.is_identity(edited.editor)


def _deleted_ours(event: Event, trust: Trust) -> bool:
    return event.kind is Happened.COMMENT_DELETED and (event.subject is None or trust.is_identity(event.subject))
