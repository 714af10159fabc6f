"""Records: the comments that store entries. The first line of each is its marker.

<!-- pp:record v=1 kind=KIND item=REPOSITORY_ID#NUMBER nonce=HEX previous=COMMENT_ID|none data={JSON} -->
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.protocol.entries import KINDS, Entry
from pipeline.protocol.snapshot import Comment, Snapshot

FORMAT = 1
PREFIX = "<!-- pp:record "
CARD = "<!-- pp:card -->"  # Starts the one comment that we edit, which holds no state.
NOTICE = "<!-- pp:notice "  # Starts a comment that is posted outside the chain, because that cannot be trusted.

_MARKER = re.compile(PREFIX + r"v=(\d{1,9}) kind=(\S+) item=(\S+) nonce=\w+ previous=(\d{1,20}|none) data=(.*) -->")
_UNSAFE_IN_MARKER = re.compile(r"[<>@#`\x7f-\x9f\u2028\u2029\ud800-\udfff]|(?<=-)-|(?<=pp):")


@dataclass(frozen=True)
class Record:
    comment: Comment
    item: str
    previous: int | None
    entry: Entry

    @property
    def id(self) -> int:
        return self.comment.id


class NewerFormat(Exception):
    pass


def item_name(snapshot: Snapshot) -> str:
    return f"{snapshot.repository.id}#{snapshot.number}"  # The id outlives a rename.


def record_marker(entry: Entry, item: str, nonce: str, previous: int | None) -> str:
    data = json.dumps(entry.model_dump(mode="json", exclude_defaults=True), ensure_ascii=False, separators=(",", ":"))
    data = _UNSAFE_IN_MARKER.sub(lambda found: f"\\u{ord(found[0]):04x}", data)
    kind = type(entry).__name__.lower()
    return f"{PREFIX}v={FORMAT} kind={kind} item={item} nonce={nonce} previous={previous or 'none'} data={data} -->"


def read_record(comment: Comment) -> Record | None:
    """The comment as a record, if it is one. Raises ValueError if it is garbled."""
    if not comment.body.startswith(PREFIX):
        return None
    version = re.match(PREFIX + r"v=(\d{1,9}) ", comment.body)
    found = _MARKER.fullmatch(comment.body.split("\n", 1)[0].rstrip())
    if (version and int(version[1]) > FORMAT) or (found and found[2] not in KINDS):
        raise NewerFormat
    if not found:
        raise ValueError("not a record's marker")
    _, kind, item, previous, data = found.groups()
    entry = KINDS[kind].model_validate_json(data).found_in(comment)
    return Record(comment, item, None if previous == "none" else int(previous), entry)


def looks_unfinished(bodies: Iterable[str]) -> bool:
    """Whether these comments on a merged pull request hold a merge or a run of ours, and no end. It is only a hint."""
    kinds = {found[2] for body in bodies if (found := _MARKER.match(body))}
    return not kinds.isdisjoint({"intent", "launched", "deferred"}) and "finished" not in kinds
