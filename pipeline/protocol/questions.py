"""Facts that a rule needs only now and then.

A rule asks; if the snapshot has no answer yet, `Unanswered` tells the engine to fetch it and decide again.
So rules stay pure, and no request is spent on a fact that no rule looked at.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any, Generic, TypeVar, cast

from pipeline.protocol.snapshot import Check, Comment, CommitRules, Login, Snapshot, State

RECENT_RUNS = 100  # One page.

Answer = TypeVar("Answer")


class Question(Generic[Answer]):
    pass


class Unanswered(Exception):
    def __init__(self, question: Question[Any]) -> None:
        self.question = question


def answer_in(snapshot: Snapshot, question: Question[Answer]) -> Answer:
    if question not in snapshot.answers:
        raise Unanswered(question)
    return cast(Answer, snapshot.answers[question])


@dataclass(frozen=True)
class PullSummary:
    number: int
    state: State
    title: str
    body: str
    author: Login
    branch: str
    base: str
    fork: bool
    labels: frozenset[str]


@dataclass(frozen=True)
class Branch:
    name: str
    tip: str
    rules: CommitRules


@dataclass(frozen=True)
class Run:
    id: int
    workflow: str  # Its name, or its `run-name` if it has one.
    title: str
    url: str
    actor: Login
    created_at: datetime
    conclusion: str | None  # As REST spells it; None until the run ends; "action_required" while it is held.
    attempt: int = 1
    started_at: datetime | None = None  # Of the latest attempt.
    event: str = ""
    file: str = ""
    commit: str = ""  # Where its workflow file is from. A dispatched run may work on another.
    updated_at: datetime | None = None
    is_held: bool = False  # It waits for a person to approve it, or its environment.
    was_released: bool = False  # Its first attempt was held, and so ran nothing. Only `RunById` tells.

    @property
    def tries(self) -> int:
        return self.attempt - self.was_released

    @property
    def is_over(self) -> bool:
        return self.conclusion is not None and not self.is_held

    @property
    def last_change(self) -> datetime:
        return max(filter(None, (self.created_at, self.started_at, self.updated_at)))


@dataclass(frozen=True)
class Workflow:
    name: str
    triggers: frozenset[str]
    inputs: frozenset[str]  # Those of `workflow_dispatch`.
    titled_by_id: bool  # Its `run-name` shows the input `pipeline-id`.
    text: str = field(default="", compare=False, repr=False)
    filters: Mapping[str, object] = field(default_factory=dict, compare=False, repr=False)  # All that is under `on`.


@dataclass(frozen=True)
class RequiredCheck:
    name: str
    app: int | None = None


@dataclass(frozen=True)
class IssueEvent:
    id: int
    kind: str  # As REST spells it: "labeled", "unlabeled", ...
    label: str | None  # In lower case.


@dataclass(frozen=True)
class Revert:
    """A commit on the default branch that says it undoes others, or the merge of a branch that is named so.

    It is only a claim. `PresenceOf` tells whether it is true.
    """

    commit: str
    at: datetime
    message: str = ""
    of_commits: tuple[str, ...] = ()  # Full or abbreviated SHAs.
    pull: int | None = None
    branch: str = ""


@dataclass(frozen=True)
class Change:
    """What one commit, or one merged pull request, brought to a branch."""

    commit: str  # The last commit that it added to the branch.
    pull: int | None = None
    head: str = ""
    commits: frozenset[str] = frozenset()  # The pull request's own commits.


class Presence(Enum):
    """How much of a change the files of a commit have."""

    WHOLE = auto()
    REWRITTEN = auto()  # Later work has changed or removed some of its lines.
    PARTLY_UNDONE = auto()  # By this very commit.
    UNDONE = auto()

    @property
    def lacks_some(self) -> bool:
        return self in (Presence.PARTLY_UNDONE, Presence.UNDONE)


@dataclass(frozen=True)
class ItemByNumber(Question[Snapshot | None]):
    """Another issue or pull request; None if it is gone."""

    number: int


@dataclass(frozen=True)
class OpenPulls(Question[tuple[PullSummary, ...]]):
    pass


@dataclass(frozen=True)
class PullsFrom(Question[tuple[PullSummary, ...]]):
    """Pull requests in any state from this branch of the repository itself, oldest first."""

    branch: str


@dataclass(frozen=True)
class MergedSince(Question[tuple[int, ...]]):
    """Pull requests merged at or after this time, and merged ones that are still labelled `shipping`."""

    time: datetime


@dataclass(frozen=True)
class RevertsSince(Question[tuple[Revert, ...]]):
    """The reverts on the default branch, at least back to this time. Merged pull requests come first."""

    time: datetime


@dataclass(frozen=True)
class Tip(Question[str | None]):
    """Where a branch is, by git itself: the API lags behind pushes. None if there is no such branch."""

    repository: str
    branch: str


@dataclass(frozen=True)
class Contains(Question[bool]):
    """Whether `ancestor` is `commit` or in its history."""

    commit: str
    ancestor: str


@dataclass(frozen=True)
class PresenceOf(Question[Presence]):
    """How much of the change the files of a commit have, by git itself."""

    change: Change
    commit: str


@dataclass(frozen=True)
class DiffOf(Question[str | None]):
    """A checksum of each changed file's path, old content and new content, by git itself. None if a commit is gone."""

    head: str
    base_tip: str
    pull: int


@dataclass(frozen=True)
class FullSha(Question[str | None]):
    """The commit whose SHA begins so; None if there is none."""

    prefix: str


@dataclass(frozen=True)
class TreeOf(Question[str]):
    """The id of a commit's tree. Commits with the same files have the same."""

    commit: str


@dataclass(frozen=True)
class SettingsAt(Question[str | None]):
    """The text of the settings at a commit."""

    commit: str


@dataclass(frozen=True)
class Folder(Question[tuple[str, ...]]):
    """The names in a folder at a commit; none if it is missing."""

    commit: str
    path: str


@dataclass(frozen=True)
class Workflows(Question[Mapping[str, Workflow]]):
    """The workflows at a commit, by file name."""

    commit: str


@dataclass(frozen=True)
class RequiredChecks(Question[tuple[RequiredCheck, ...]]):
    """The checks that a branch's rulesets and classic protection require."""

    branch: str


@dataclass(frozen=True)
class BranchByName(Question[Branch | None]):
    """A branch of the repository itself, with its rules; None if there is no such branch."""

    branch: str


@dataclass(frozen=True)
class ChecksAt(Question[tuple[Check, ...]]):
    commit: str
    may_be_gone: bool = False  # GitHub can purge a commit that a force-push replaced. It then has no checks.


@dataclass(frozen=True)
class RunById(Question[Run | None]):
    """A run's latest attempt; None if the run was deleted."""

    id: int


@dataclass(frozen=True)
class RunsAt(Question[tuple[Run, ...]]):
    commit: str


@dataclass(frozen=True)
class DispatchedRuns(Question[tuple[Run, ...]]):
    """Dispatched runs of a workflow file that were created at or after this time."""

    workflow: str
    since: datetime


@dataclass(frozen=True)
class RecentRuns(Question[tuple[Run, ...]]):
    """The last `RECENT_RUNS` runs of a workflow file, whatever started them, newest first."""

    workflow: str


@dataclass(frozen=True)
class FailureLog(Question[str]):
    """The end of the log of one job, or else of the run's failed jobs. Empty if it cannot be had."""

    run: int
    job: int | None = None


@dataclass(frozen=True)
class IssueEvents(Question[tuple[IssueEvent, ...]]):
    """An issue's events as REST lists them, oldest first."""

    number: int


@dataclass(frozen=True)
class CommentsSince(Question[tuple[Comment, ...]]):
    """Comments anywhere in the repository that were written or changed since this time."""

    time: datetime


@dataclass(frozen=True)
class IssuesSince(Question[tuple[tuple[Login, str], ...]]):
    """The author and body of each issue, open or closed, that was created or changed since this time."""

    time: datetime
