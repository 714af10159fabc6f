"""How entries are written into comments.

A record is a comment that is never edited. Its first line holds its own entry, and the next lines the pending entries
that it seals. The card starts in the same way, and holds those that are pending.

<!-- pp:record v=2 kind=KIND item=REPOSITORY_ID#NUMBER nonce=HEX previous=COMMENT_ID|none data={JSON} -->
<!-- pp:entry kind=KIND id=NUMBER at=TIME after=COMMENT_ID tied=COUNT data={JSON} -->
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from pipeline.protocol.command_table import START_WORK_AFTER_MERGE
from pipeline.protocol.entries import KINDS, Entry, Posted
from pipeline.protocol.snapshot import Comment, Snapshot
from pipeline.protocol.text import split_lines

FORMAT = 2
PREFIX = "<!-- pp:record "
CARD = "<!-- pp:card -->"  # Comes before the card's text. In format 1 it was the first line.
NOTICE = "<!-- pp:notice "  # Starts a comment that is posted outside the chain, because that cannot be trusted.

_ENTRY_PREFIX = "<!-- pp:entry "
_MARKER = re.compile(PREFIX + r"v=(\d{1,9}) kind=(\S+) item=(\S+) nonce=\w+ previous=(\d{1,20}|none) data=(.*) -->")
_ENTRY = re.compile(_ENTRY_PREFIX + r"kind=(\S+) id=(\d{1,20}) at=(\S+Z) after=(\d{1,20}) tied=(\d{1,9}) data=(.*) -->")
_CARD_MARKER = re.compile(PREFIX + r"v=\d{1,9} kind=card ")
_AFTER_A_MERGE = re.compile(rf"^\W{{0,3}}/pipeline[ \t]+(?:{'|'.join(START_WORK_AFTER_MERGE)})\b", re.I | re.M)
_UNSAFE_IN_MARKER = re.compile(r"[<>@#`\x7f-\x9f\u2028\u2029\ud800-\udfff]|(?<=-)-|(?<=pp):")


@dataclass(frozen=True)
class Record:
    comment: Comment
    item: str
    previous: int | None
    entry: Entry
    sealed: tuple[Entry, ...] = ()  # They were pending, and come before its own.

    @property
    def id(self) -> int:
        return self.comment.id

    @property
    def entries(self) -> tuple[Entry, ...]:
        return (*self.sealed, self.entry)

    @property
    def is_format_1(self) -> bool:
        return self.comment.body.startswith(f"{PREFIX}v=1 ")


@dataclass(frozen=True)
class Block:
    """The hidden part of the card."""

    item: str
    previous: int | None
    entries: tuple[Entry, ...]


class NewerFormat(Exception):
    pass


def item_name(snapshot: Snapshot) -> str:
    return f"{snapshot.repository.id}#{snapshot.number}"  # The id outlives a rename.


def is_card(body: str) -> bool:
    return body.startswith(CARD) or bool(_CARD_MARKER.match(body))


# Writing.


def record_marker(entry: Entry, item: str, nonce: str, previous: int | None, sealed: Iterable[Entry] = ()) -> str:
    return "\n".join([_first_line(_kind(entry), item, nonce, previous, _data(entry)), *map(entry_line, sealed)])


def card_body(block: Block, text: str) -> str:
    first = _first_line("card", block.item, "0", block.previous, "{}")  # With no nonce, all workers write the same.
    return "\n".join([first, *map(entry_line, block.entries), CARD, text])


def entry_line(entry: Entry) -> str:
    posted = entry.posted
    assert posted and posted.after is not None, "only a pending entry has a line of its own"
    place = f"id={posted.id} at={posted.at:%Y-%m-%dT%H:%M:%SZ} after={posted.after} tied={posted.tied}"
    return f"{_ENTRY_PREFIX}kind={_kind(entry)} {place} data={_data(entry)} -->"


def _first_line(kind: str, item: str, nonce: str, previous: int | None, data: str) -> str:
    return f"{PREFIX}v={FORMAT} kind={kind} item={item} nonce={nonce} previous={previous or 'none'} data={data} -->"


def _kind(entry: Entry) -> str:
    return type(entry).__name__.lower()


def _data(entry: Entry) -> str:
    data = json.dumps(entry.model_dump(mode="json", exclude_defaults=True), ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE_IN_MARKER.sub(lambda found: f"\\u{ord(found[0]):04x}", data)


# Reading. Each function raises ValueError for what is garbled.


def read_record(comment: Comment) -> Record | None:
    """The comment as a record, if it is one."""
    if not comment.body.startswith(PREFIX) or is_card(comment.body):
        return None
    kind, item, previous, data = _read_first_line(comment.body)
    return Record(comment, item, previous, _read_entry(kind, data).found_in(comment), _read_entry_lines(comment.body))


def read_block(card: Comment) -> Block | None:
    """The card's hidden entries. A card of format 1 has none, and gives None."""
    if card.body.startswith(CARD):
        return None
    _, item, previous, _ = _read_first_line(card.body)
    return Block(item, previous, _read_entry_lines(card.body))


def entries_in(comment: Comment) -> tuple[Entry, ...]:
    """The entries in a record or a card, whether or not they count."""
    found = read_block(comment) if is_card(comment.body) else read_record(comment)
    return found.entries if found else ()


def card_text(card: Comment) -> str:
    lines = split_lines(card.body.strip())
    return "\n".join(lines[lines.index(CARD) + 1 :] if CARD in lines else ())


def _read_first_line(body: str) -> tuple[str, str, int | None, str]:
    version = re.match(PREFIX + r"v=(\d{1,9}) ", body)
    if version and int(version[1]) > FORMAT:
        raise NewerFormat
    found = _MARKER.fullmatch(body.split("\n", 1)[0].rstrip())
    if not found:
        raise ValueError("not a record's marker")
    _, kind, item, previous, data = found.groups()
    return kind, item, None if previous == "none" else int(previous), data


def _read_entry_lines(body: str) -> tuple[Entry, ...]:
    entries = []
    for line in takewhile(lambda line: line.startswith(_ENTRY_PREFIX), body.split("\n")[1:]):
        found = _ENTRY.fullmatch(line.rstrip())
        if not found:
            raise ValueError("not an entry's line")
        kind, entry_id, at, after, tied, data = found.groups()
        posted = Posted.pending(int(entry_id), datetime.fromisoformat(at), int(after), int(tied))
        entries.append(_read_entry(kind, data).placed(posted))
    return tuple(entries)


def _read_entry(kind: str, data: str) -> Entry:
    if kind not in KINDS:
        raise NewerFormat
    return KINDS[kind].model_validate_json(data)


# Hints for a sweep, from the last comments on a merged pull request.


def looks_unfinished(bodies: Iterable[str]) -> bool:
    """Whether the comments record a merge or a run of ours, but not the end of the work."""
    kinds = _kinds_in(bodies)
    return not kinds.isdisjoint({"intent", "launched", "deferred"}) and kinds.isdisjoint({"finished", "reverted"})


def could_miss_a_revert(bodies: Iterable[str]) -> bool:
    kinds = _kinds_in(bodies)
    return bool(kinds) and "reverted" not in kinds


def has_unheard_command(bodies_by_id: Mapping[int, str]) -> bool:
    everything = "".join(bodies_by_id.values())
    typed = (comment for comment, body in bodies_by_id.items() if _AFTER_A_MERGE.search(body))
    return any(f'"cites":"{comment}:' not in everything for comment in typed)


def _kinds_in(bodies: Iterable[str]) -> set[str]:
    return {kind for body in bodies for kind in re.findall(r"(?m)^<!-- pp:(?:record v=\d+|entry) kind=(\S+)", body)}
