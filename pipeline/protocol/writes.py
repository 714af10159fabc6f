"""Every change that the pipeline can make, and what GitHub may say to it."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Accepted:
    id: int | None = None  # Of the new comment, issue, pull request or run.
    commit: str = ""  # The commit that GitHub signed.


@dataclass(frozen=True)
class Refused:
    """Certainly not done."""

    reason: str
    lost_race: bool = False  # Something moved or already exists, and a fresh read will show it.
    base_moved: bool = False  # Another merge landed at the same moment.
    switched_off: bool = False  # The repository does not have this feature, such as issues.
    too_early: bool = False  # A merge may be refused so for a moment after its required status was set.


@dataclass(frozen=True)
class Uncertain:
    """A time-out or a server error: it may have been done."""

    reason: str


Reply = Accepted | Refused | Uncertain


class Write:
    """Equal writes are the same write, which is how the engine knows never to send one twice in a row."""


@dataclass(frozen=True)
class Post(Write):
    number: int
    body: str


@dataclass(frozen=True)
class AddLabels(Write):
    number: int
    labels: tuple[str, ...]


@dataclass(frozen=True)
class RemoveLabels(Write):
    number: int
    labels: tuple[str, ...]


@dataclass(frozen=True)
class CloseIssue(Write):
    number: int


@dataclass(frozen=True)
class ReopenIssue(Write):
    number: int


@dataclass(frozen=True)
class OpenIssue(Write):
    title: str
    body: str


@dataclass(frozen=True)
class CreateBranch(Write):
    branch: str
    commit: str


@dataclass(frozen=True)
class Sign(Write):
    """Have GitHub make a signed commit with the tree, parents and message of this one. No ref moves."""

    commit: str
    attempt: int = 1


@dataclass(frozen=True)
class Push(Write):
    """Move a branch from `expected` to `commit`, or delete it if `commit` is None."""

    repository: str
    branch: str
    expected: str
    commit: str | None
    prompted_by: str = ""  # Here and below: the entry or event behind this try. It tells a retry from a resend.


@dataclass(frozen=True)
class OpenPull(Write):
    branch: str
    base: str
    title: str
    body: str
    prompted_by: str = ""


@dataclass(frozen=True)
class ClosePull(Write):
    number: int
    prompted_by: str = ""


@dataclass(frozen=True)
class EditPull(Write):
    number: int
    title: str | None  # None leaves it.
    body: str
    prompted_by: str = ""


@dataclass(frozen=True)
class RequestReview(Write):
    number: int
    logins: tuple[str, ...]
    prompted_by: str = ""


class InlineComment(NamedTuple):
    path: str
    line: int
    text: str
    first_line: int | None = None  # If it is about several, which end with `line`.


@dataclass(frozen=True)
class InlineReview(Write):
    number: int
    commit: str
    body: str
    comments: tuple[InlineComment, ...]
    prompted_by: str = ""


@dataclass(frozen=True)
class AnswerThreads(Write):
    number: int
    answers: tuple[tuple[str, str], ...]  # A thread's node id, and the text.


@dataclass(frozen=True)
class ResolveThreads(Write):
    number: int
    threads: tuple[str, ...]  # Node ids.
    prompted_by: str = ""


@dataclass(frozen=True)
class Merge(Write):
    number: int
    commit: str
    method: str
    prompted_by: str = ""
    second_try: bool = False  # This only makes the write unequal to the first try, so that it is sent.


@dataclass(frozen=True)
class Enqueue(Write):
    number: int
    commit: str
    prompted_by: str = ""
    second_try: bool = False


@dataclass(frozen=True)
class Dequeue(Write):
    number: int


@dataclass(frozen=True)
class Dispatch(Write):
    workflow: str
    branch: str
    inputs: tuple[tuple[str, str], ...]
    prompted_by: str = ""


@dataclass(frozen=True)
class Rerun(Write):
    """Run the failed jobs of this attempt again."""

    run: int
    attempt: int


@dataclass(frozen=True)
class CommitStatus:
    commit: str
    state: str
    description: str


@dataclass(frozen=True)
class Show(Write):
    """Bring the card, the commit status and the hiding of comments up to date."""

    number: int
    card: str | None = field(default=None, repr=False)  # None if it is right as it is.
    card_node: str | None = None  # None if there is no card yet.
    hide: tuple[str, ...] = ()  # Node ids.
    status: CommitStatus | None = None
    react: tuple[str, ...] = ()  # The node ids of commands that worked. They go with a new text of the card.
    text: str = field(default="", repr=False)  # What people see of `card`.
