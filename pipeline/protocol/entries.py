"""The entries of an item's journal, which hold all state.

Their kinds and fields are stored in users' repositories. Add a field only with a default, and never rename one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, InstanceOf, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from pipeline.protocol import keys
from pipeline.protocol.command_table import On, spec_of
from pipeline.protocol.keys import Key
from pipeline.protocol.model import Model
from pipeline.protocol.orders import BaseRun, CommandOutcome, DeadEndReason, Difference, Finding, NotesAt, Origin
from pipeline.protocol.proofs import Proof
from pipeline.protocol.sealed import Sealed
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.tasks import AFTER_MERGE, DoneBy, Task
from pipeline.protocol.usage import Usage

MAX_FAILURE_CHARS = 1500

StoredTask = Annotated[Task, WithJsonSchema({"type": "string"})]
VerdictOutcome = Literal["APPROVE", "COMMENT", "REQUEST_CHANGES"]


@dataclass(frozen=True)
class Posted:
    """An entry's name and place. A record's own entry has those of its comment."""

    id: int
    node: str
    at: datetime
    # Of an entry that is or was pending, what its writer had seen: the highest comment id, and the events at `at`.
    after: int | None = None
    tied: int = 0

    @classmethod
    def pending(cls, entry_id: int, at: datetime, after: int, tied: int) -> Self:
        return cls(entry_id, f"entry:{entry_id}", at, after, tied)


class Entry(Model):
    model_config = ConfigDict(extra="ignore")

    key: Key = keys.NONE
    head: str | None = None  # On a pull request, the head and the epoch when it was written.
    epoch: str = ""
    ends: int | None = None  # The lease whose result this is.
    cites: str | None = None  # The command or the label event that this answers.
    ends_approval: str | None = None  # The `ship` that no longer counts, because of what this entry is about.
    labels: Mapping[str, bool] = Field(default={})  # On an issue, the labels to add and to remove.
    paid: tuple[int, float | None] | None = None  # A lease, and what its agent cost.
    used: tuple[Usage, ...] = ()  # Under that lease, by agent and model.
    card: int | None = None  # So that the card is still known as such if an edit removes its marker.
    shown: bool = False  # It is a comment that people are meant to read.
    posted: SkipJsonSchema[InstanceOf[Posted] | None] = Field(default=None, exclude=True)

    @property
    def sealed(self) -> Sealed:
        """When this entry needs a comment of its own. A kind whose loss could do harm overrides this."""
        return Sealed.NEVER

    def found_in(self, comment: Comment) -> Self:
        return self.placed(Posted(comment.id, comment.node, comment.at))

    def placed(self, posted: Posted | None) -> Self:
        return self.model_copy(update={"posted": posted})

    @property
    def has_own_comment(self) -> bool:
        return self._as_posted().after is None

    @property
    def id(self) -> int:
        """The number by which other entries refer to this one."""
        return self._as_posted().id

    @property
    def node(self) -> str:
        return self._as_posted().node

    @property
    def at(self) -> datetime:
        return self._as_posted().at

    def _as_posted(self) -> Posted:
        assert self.posted, "only an entry that was read has an id and a time"
        return self.posted


class Started(Entry):
    """A lease: it gives a piece of work to one worker, and counts as an attempt."""

    task: StoredTask
    series: Key  # Attempts in one series count towards one bound.
    worker: str
    run: int | None = None
    attempt: int | None = None
    deadline: datetime
    agent: str | None = None
    branch: str | None = None
    base: str | None = None
    workflow: str | None = None

    @property
    def sealed(self) -> Sealed:
        if self.task in AFTER_MERGE:
            return Sealed.ALWAYS  # gate: deploy-lease-sealed
        return Sealed.IF_WORKERS_MAY_RACE if self.task.done_by is DoneBy.PIPELINE else Sealed.NEVER

    @property
    def needs_job(self) -> bool:
        return self.task.needs_job and not self.workflow

    @property
    def origin(self) -> Origin:
        return Origin(lease=self.id, key=self.key, worker=self.worker, run=self.run, attempt=self.attempt)


class Failure(Entry):
    why: str
    cause: str  # One of `Failed.cause`, or "refused" if GitHub refused a write.
    model_unavailable: bool = False
    ran_no_agent: bool = False

    @property
    def is_of_the_base(self) -> bool:
        return self.cause in ("base", "behind")


class Asked(Entry):
    """We told a person that we are waiting for them."""


class Heard(Entry):
    """A command, bound to the head or the stop that it was meant for."""

    name: str
    defaults: tuple[str, ...] = ()
    workflows: tuple[str, ...] = ()  # The files that a `deploy` runs.
    branches: tuple[str, ...] = ()  # The branches that a `backport` goes into.

    @property
    def sealed(self) -> Sealed:
        spec = spec_of(self.name, On.PULL if self.head else On.ISSUE)
        return spec.sealed if spec else Sealed.AFTER_MERGE


class Replied(Entry):
    """A command or an approval was refused, or a plain reply got its hint."""

    @property
    def sealed(self) -> Sealed:
        return Sealed.ALWAYS


class Noted(Entry):
    """A moment, or a change of labels, that has no other entry."""

    @property
    def sealed(self) -> Sealed:
        return Sealed.ALWAYS if self.key in (keys.REPLACED, keys.WITHDRAWN, keys.DISCARDED) else Sealed.NEVER


class Triage(Entry):
    plan_file: str | None = None
    asks_reporter: bool = False
    reproduction: Proof | None = None  # The agent's script, if it failed as claimed.
    reproduced_on: str = ""  # The commit on which it did, and what it printed there.
    reproduction_output: str = ""
    base_run: BaseRun | None = None
    notes_at: NotesAt | None = None


class DeadEnd(Entry):
    reason: DeadEndReason
    text: str


class Prepared(Entry):
    """A commit that is about to be pushed. Only this makes a head ours."""

    lease: int
    task: StoredTask
    commit: str
    parent: str
    branch: str
    title: str = ""
    text: str = ""
    transition: str = ""
    evidence: str = ""  # What the pipeline saw of it, for the reviewer.
    warning: str = ""  # What an offer has to say of the existing tests.
    verified: tuple[str, ...] = ()  # The commands of `fix.verify` that passed on its tree, and are in `checks` too.
    base_run: BaseRun | None = None
    notes_at: NotesAt | None = None
    by_fallback: bool = False
    placeholders: tuple[str, ...] = ()  # The files that wait for the pull request's number.
    disputes_reproduction: bool = False
    remaining: str = ""  # What a fix leaves of its issue.
    differences: tuple[Difference, ...] | None = None  # None if nothing looked for them. They end an approval.


class Pushed(Entry):
    pass


class Opened(Entry):
    pull: int
    task: StoredTask


class Settled(Entry):
    """The issue's pull request was merged, closed or reverted."""

    pull: int
    merged: bool
    is_part: bool = False  # It was merged, and the issue stays open for the rest.

    @property
    def sealed(self) -> Sealed:
        return Sealed.ALWAYS


class Checked(Entry):
    outcomes: tuple[CommandOutcome, ...]
    base: str
    reproduction: str = ""  # For a backport: what the issue's reproduction did without it and with it.


class Requested(Entry):
    """A person started a run for a pull request that is not followed, which asks for a single review."""

    focus: str = ""


class Verdict(Entry):
    outcome: VerdictOutcome
    base: str
    epoch_sha256: str
    reviewer: str = ""  # Several names are separated by commas.
    findings: tuple[Finding, ...] = ()
    block_at: str = "P1"
    inline: tuple[int, ...] = ()
    standing: tuple[int, ...] = ()  # The indexes of the findings that the verdict before had too.
    folders: Mapping[str, int] = Field(default={})
    unseen: tuple[str, ...] = ()  # The changed files whose content the reviewer was not shown.
    more_unseen: int = 0
    diff_id: str = ""
    focus: str = ""
    defaults: tuple[str, ...] = ()
    one_off: bool = False  # A single review, of a pull request that is not followed.
    counted: bool = False  # Towards `review.max-reviews`.
    arbitrate: bool = False  # It blocks, and a maintainer settles it.
    base_tip: str = ""  # The other side of the diff that was judged.
    carried_from: str | None = None  # The reviewed head that this is a clean base merge of, or has the same diff as.
    has_same_diff: bool = False
    revert_of: int | None = None  # The head is git's own revert of that pull request, and a maintainer asked for it.
    backport_of: int | None = None  # The head is git's own cherry-pick of that pull request, asked for likewise.
    claim: int | None = None  # The comment in which another reviewer claimed the head. None in a verdict of ours.

    @property
    def passed(self) -> bool:
        return self.outcome != "REQUEST_CHANGES"

    @property
    def is_by_command(self) -> bool:
        """Whether a maintainer's `revert` or `backport` stands for the review."""
        return bool(self.revert_of or self.backport_of)

    @property
    def is_anothers(self) -> bool:
        return self.claim is not None

    @property
    def blockers(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity <= self.block_at)

    @property
    def minor_findings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity > self.block_at)

    @property
    def follow_ups(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.minor_findings if finding.follow_up)[:3]


class Declined(Entry):
    """A rework will not be pushed."""

    minor: bool = False  # Nothing that blocks was at stake.


class PassedCheck(Model):
    name: str


class Intent(Entry):
    """We are about to merge this head."""

    approver: str
    options: tuple[str, ...]
    # The files that each option runs. If a stored intent has None, the merge commit's settings name them.
    workflows: Mapping[str, tuple[str, ...]] | None = None
    up_to_date: bool = False  # The settings demand that the head contains the base.
    dispatch: Started | None = None  # The lease for the first deploy, which so needs no comment of its own.
    checks: tuple[PassedCheck, ...] | None = None  # GitHub deletes its own after 90 days. None if not recorded.

    @property
    def has_looser_rules(self) -> bool:
        """Whether the intent was made under looser rules about what ends an approval. What it decided stands."""
        return self.checks is None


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
    given_up: bool = False  # By `/pipeline close`, and so perhaps with runs that have not succeeded.

    @property
    def sealed(self) -> Sealed:
        return Sealed.ALWAYS if self.given_up else Sealed.NEVER


class Reverted(Entry):
    """A merged pull request was undone on the default branch. That also ends what was to follow its merge."""

    commit: str  # With which the revert landed.
    by: int | None = None  # The pull request that brought it.
    why: str = ""  # For the next fix of its issue.


KINDS = {kind.__name__.lower(): kind for kind in Entry.__subclasses__()}
