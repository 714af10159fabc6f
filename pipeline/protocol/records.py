"""Records: the comments that hold all state. The first line of each is its marker.

    <!-- pp:record v=1 kind=KIND item=REPOSITORY_ID#NUMBER nonce=HEX previous=COMMENT_ID|none data={JSON} -->

These fields are stored in users' repositories. Add one only with a default, and never rename one.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import ConfigDict, Field

from pipeline.protocol.orders import CommandOutcome, Finding, Model, Reason
from pipeline.protocol.snapshot import Comment

FORMAT = 1
PREFIX = "<!-- pp:record "
CARD = "<!-- pp:card -->"  # Starts the one comment that we edit, which holds no state.
FAILURE_ROOM = 1500  # Characters of a failure's reason.

_MARKER = re.compile(PREFIX + r"v=(\d{1,9}) kind=(\S+) item=(\S+) nonce=\w+ previous=(\d{1,20}|none) data=(.*) -->")
_UNSAFE_IN_MARKER = re.compile(r"[<>@#`\x7f-\x9f\u2028\u2029\ud800-\udfff]|(?<=-)-|(?<=pp):")


class Entry(Model):
    model_config = ConfigDict(extra="ignore")

    key: str = ""  # The piece of work, or the stop, that this is about.
    head: str | None = None  # On a pull request, the head and the epoch when it was written.
    epoch: str = ""
    ends: int | None = None  # The lease whose result this is.
    cites: str | None = None  # The command or the label event that this answers.
    labels: Mapping[str, bool] = Field(default={})  # On an issue, the labels to add and to remove.
    paid: tuple[int, float | None] | None = None  # A lease, and what its agent cost.
    card: int | None = None  # So that the card is still known as such if an edit removes its marker.
    shown: bool = False  # Pure bookkeeping is hidden.


class Started(Entry):
    """A lease."""

    task: str
    series: str  # Starts in one series count towards one bound.
    worker: str
    run: int | None = None
    attempt: int | None = None
    deadline: datetime
    agent: str | None = None
    branch: str | None = None
    base: str | None = None
    workflow: str | None = None


class Failure(Entry):
    why: str
    cause: str


class Asked(Entry):
    """The move passed to a person."""


class Heard(Entry):
    """A command, bound to the head or the stop that it was meant for."""

    name: str
    defaults: tuple[str, ...] = ()


class Replied(Entry):
    """A command or an approval was refused, or a plain reply got its hint."""


class Noted(Entry):
    """A moment, or a change of labels, that has no other record."""


class Triage(Entry):
    plan_file: str | None = None


class DeadEnd(Entry):
    reason: Reason
    text: str


class Prepared(Entry):
    """A commit that is about to be pushed. Only this makes a head ours."""

    lease: int
    task: str
    commit: str
    parent: str
    branch: str
    title: str = ""
    text: str = ""
    transition: str = ""


class Pushed(Entry):
    pass


class Opened(Entry):
    pull: int
    task: str


class Settled(Entry):
    """The issue's pull request was merged or closed."""

    pull: int
    merged: bool


class Checked(Entry):
    outcomes: tuple[CommandOutcome, ...]
    base: str


class Requested(Entry):
    """A person started a run for a pull request that is not followed, which asks for one review."""

    focus: str = ""


class Verdict(Entry):
    outcome: Literal["APPROVE", "COMMENT", "REQUEST_CHANGES"]
    base: str
    epoch_sha256: str
    reviewer: str = ""
    findings: tuple[Finding, ...] = ()
    block_at: str = "P1"
    inline: tuple[int, ...] = ()
    folders: Mapping[str, int] = Field(default={})
    diff_id: str = ""
    focus: str = ""
    defaults: tuple[str, ...] = ()
    one_off: bool = False
    counted: bool = False  # Towards `review.max-reviews`.
    arbitrate: bool = False  # It blocks, and a maintainer settles it.
    carried_from: str | None = None  # The reviewed head that this is a clean base merge of.
    claim: int | None = None  # Only in a three-comment proof; a record is its own claim.

    @property
    def passed(self) -> bool:
        return self.outcome != "REQUEST_CHANGES"

    @property
    def blockers(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity <= self.block_at)

    @property
    def follow_ups(self) -> tuple[Finding, ...]:
        return tuple(f for f in self.findings if f.follow_up and f.severity > self.block_at)[:3]


class Declined(Entry):
    """A rework will not be pushed."""

    minor: bool = False  # Nothing that blocks was at stake.


class Intent(Entry):
    """We are about to merge this head."""

    approver: str
    options: tuple[str, ...]


class Launched(Entry):
    lease: int
    run: int


class Succeeded(Entry):
    """A dispatched check passed. After a merge, `Finished` stands for all the runs before it."""

    url: str = ""


class Deferred(Entry):
    """A later pull request's deploy stands for this one."""

    to: int


class Written(Entry):
    text: str


class Finished(Entry):
    pass


KINDS = {kind.__name__.lower(): kind for kind in Entry.__subclasses__()}

E = TypeVar("E", bound=Entry, covariant=True)


@dataclass(frozen=True)
class Record(Generic[E]):
    comment: Comment
    previous: int | None
    entry: E

    @property
    def id(self) -> int:
        return self.comment.id

    @property
    def at(self) -> datetime:
        return self.comment.at


class NewerFormat(Exception):
    pass


def record_marker(entry: Entry, item: str, nonce: str, previous: int | None) -> str:
    data = json.dumps(entry.model_dump(mode="json", exclude_defaults=True), ensure_ascii=False, separators=(",", ":"))
    data = _UNSAFE_IN_MARKER.sub(lambda found: f"\\u{ord(found[0]):04x}", data)
    kind = type(entry).__name__.lower()
    return f"{PREFIX}v={FORMAT} kind={kind} item={item} nonce={nonce} previous={previous or 'none'} data={data} -->"


def read_record(comment: Comment) -> tuple[str, Record[Entry]] | None:
    """The item that a comment's record names, and the record. Raises ValueError if it is garbled."""
    if not comment.body.startswith(PREFIX):
        return None
    version = re.match(PREFIX + r"v=(\d{1,9}) ", comment.body)
    found = _MARKER.fullmatch(comment.body.split("\n", 1)[0].rstrip())
    if (version and int(version[1]) > FORMAT) or (found and found[2] not in KINDS):
        raise NewerFormat
    if not found:
        raise ValueError("not a record's marker")
    previous = None if found[4] == "none" else int(found[4])
    return found[3], Record(comment, previous, KINDS[found[2]].model_validate_json(found[5]))
