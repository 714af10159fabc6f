"""What one complete read of an issue or a pull request shows. Times are the server's, in UTC."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Literal

# Logins are spelled as REST spells them, so a bot's ends in "[bot]". None is a deleted account.
Login = str | None
State = Literal["open", "closed", "merged"]
CheckState = Literal["pending", "passed", "failed", "held"]


def is_bot(login: Login) -> bool:
    return login is not None and login.endswith("[bot]")


class Place(StrEnum):
    """Where a comment stands, as the start of its anchor. Ids have an order only within one place."""

    CONVERSATION = "issuecomment-"
    REVIEW = "pullrequestreview-"
    THREAD = "discussion_r"


@dataclass(frozen=True)
class Comment:
    id: int
    node: str
    actor: Login
    at: datetime
    body: str
    edited_at: datetime | None = None
    editor: Login = None
    hidden: bool = False
    by_email: bool = False
    place: Place = Place.CONVERSATION
    review: str | None = None  # The node of the review on the timeline whose text it is, or that it came with.
    by_insider: bool = False  # GitHub ties its author to the project, if only by a commit. That gives no authority.

    @property
    def updated_at(self) -> datetime:
        return self.edited_at or self.at


class EventKind(StrEnum):
    LABELED = "labeled"
    UNLABELED = "unlabeled"
    RENAMED = "renamed"
    CLOSED = "closed"
    REOPENED = "reopened"
    MERGED = "merged"
    COMMENT_DELETED = "comment deleted"
    COMMITTED = "committed"
    FORCE_PUSHED = "force-pushed"
    HEAD_DELETED = "head deleted"
    HEAD_RESTORED = "head restored"
    BASE_CHANGED = "base changed"  # By hand or automatically; also force-pushed or deleted.
    ENQUEUED = "enqueued"
    DEQUEUED = "dequeued"
    WITHHELD = "withheld"  # GitHub lists null in its place, so it may be anything.
    OTHER = "other"  # No rule asks about it, but it is not known to be harmless. Its subject is GitHub's type.
    # GitHub's own reviews.
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes requested"
    COMMENTED = "commented"
    DISMISSED = "dismissed"
    WROTE_INLINE = "wrote inline"  # With a review.
    REPLIED = "replied"  # In a thread. GitHub's timeline leaves these out, so only their time places them.


REVIEW_KINDS = (EventKind.APPROVED, EventKind.CHANGES_REQUESTED, EventKind.COMMENTED)
THREAD_KINDS = (EventKind.WROTE_INLINE, EventKind.REPLIED)


@dataclass(frozen=True)
class Event:
    kind: EventKind
    node: str
    actor: Login
    at: datetime
    # The label in lower case, the SHA of a commit or of the one that was reviewed, the deleted comment's author,
    # why it left the queue, or the node of the review that was dismissed.
    subject: str | None = None
    text: str = ""  # For a dismissal, the kind that the review was.
    comment: Comment | None = None  # A review's text, or a comment in a thread. It has the same node.


@dataclass(frozen=True)
class Thread:
    """Inline comments about one place in the diff."""

    node: str
    path: str
    lines: tuple[int, int] | None  # The first and the last, in the commit that was commented on.
    is_outdated: bool
    is_resolved: bool
    comments: tuple[Comment, ...]

    @property
    def id(self) -> int:
        return self.comments[0].id


@dataclass(frozen=True)
class ReviewRule:
    """What a branch's rules want of reviews on GitHub."""

    approvals: int = 0
    code_owners: bool = False
    last_push: bool | None = False  # Whoever pushed last does not count. Classic protection does not show this.


@dataclass(frozen=True)
class Edit:
    actor: Login
    at: datetime


@dataclass(frozen=True)
class Check:
    """A check run or a commit status."""

    name: str
    state: CheckState
    summary: str = ""
    url: str = ""
    started_at: datetime | None = None
    id: int = 0  # Of a check run, and so of its Actions job. A status has none.
    source: str = ""  # Tells namesakes apart: "status", or the App, the workflow and its event.
    app: int | None = None
    workflow: str = ""
    run: int | None = None
    finished_at: datetime | None = None
    skipped: bool = False
    cancelled: bool = False  # Its state is "failed", but it says nothing about the code.
    reported: bool = True  # False for a required check that has not appeared.
    held_by_app: bool = False  # Another App than Actions asks for action, so there is no run to approve.

    @property
    def full_name(self) -> str:
        """The name with its workflow's, as two workflows may each have a job called `test`."""
        return f"{self.workflow} / {self.name}" if self.workflow else self.name


MERGE_METHODS = frozenset({"squash", "merge", "rebase"})


@dataclass(frozen=True)
class CommitRules:
    """What a branch's rulesets and classic protection together ask of the commits that land on it."""

    signatures: bool = False
    methods: frozenset[str] = MERGE_METHODS
    linear: bool = False  # The push of a merge commit is refused.


@dataclass(frozen=True)
class Pull:
    head: str
    branch: str
    base: str
    base_tip: str | None  # Where the base branch is now; None if it is gone.
    head_repository: str | None  # OWNER/NAME; None if the fork is gone.
    head_message: str = ""
    branch_exists: bool = True
    fork: bool = False
    maintainer_can_modify: bool = False
    draft: bool = False
    conflicts: bool | None = False  # None while GitHub is still computing it.
    behind: bool = False  # Behind a base that demands up-to-date branches.
    may_be_behind: bool = False  # The base demands that, and GitHub names another obstacle or none yet.
    review_rule: ReviewRule = ReviewRule()
    queue_required: bool = False
    queued: bool = False
    merge_commit: str | None = None
    merged_at: datetime | None = None
    checks: tuple[Check, ...] = ()  # All on the head, superseded runs included.
    threads: tuple[Thread, ...] = ()
    lacks_approval: bool = False  # A branch rule wants a review on GitHub, and this token cannot bypass that.
    has_objection: bool = False  # By that rule, a review that requests changes stands in the way.
    base_rules: CommitRules = CommitRules()
    base_may_be_red: bool = False  # A check on its tip has failed, if only one that does not count.


@dataclass(frozen=True)
class Repository:
    id: int
    name: str
    url: str
    default_branch: str
    tip: str
    viewer: str  # Whose token this is.
    settings: str | None  # The text of the settings file at `tip`.
    rules: CommitRules = CommitRules()  # Of the default branch.
    merge_methods: frozenset[str] = MERGE_METHODS  # The methods that the repository's settings allow.
    in_organization: bool = False


@dataclass(frozen=True)
class Snapshot:
    repository: Repository
    now: datetime
    number: int
    state: State
    title: str
    body: str
    author: Login
    created_at: datetime
    updated_at: datetime
    labels: frozenset[str] = frozenset()  # In lower case.
    timeline: tuple[Comment | Event, ...] = ()  # In the server's order.
    body_edits: tuple[Edit, ...] = ()
    writers: frozenset[str] = frozenset()  # In lower case: those seen here who have write access.
    # The nodes of what people did whose access was not looked up: what may be a decision, and the rest.
    unchecked_decisions: frozenset[str] = frozenset()
    unchecked_talk: frozenset[str] = frozenset()
    locked: bool = False
    pull: Pull | None = None
    answers: Mapping[object, object] = field(default_factory=dict, compare=False)  # By question.
