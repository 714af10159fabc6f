"""What `decide` returns: a write, work to do, a wait, or the end."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Literal, NamedTuple

from pipeline.protocol.entries import Entry, Started
from pipeline.protocol.orders import Order
from pipeline.protocol.status import Status
from pipeline.protocol.tasks import Task
from pipeline.protocol.writes import Write

Mover = Literal["maintainer", "author", "CI", "GitHub", "pipeline"]


@dataclass(frozen=True)
class CardEdit:
    node: str | None  # None if there is no card yet.
    text: str
    react: tuple[str, ...] = ()


@dataclass(frozen=True)
class Append(Write):
    """Add an entry to the journal: to the card, or in a comment that seals it and all that are pending."""

    number: int
    item: str
    previous: int | None
    entry: Entry = field(compare=False)
    text: str = field(compare=False)
    pending: tuple[Entry, ...] = field(default=(), compare=False)
    card: CardEdit | None = field(default=None, compare=False)  # None for a comment.
    follows: int | None = None  # For the card, the last entry that it held when it was read, or 0.


class Reason(Enum):
    """What a wait is for. Code goes by this, and never by a message's words."""

    # It ends by itself.
    WORKING = auto()  # A worker holds a lease.
    QUEUED = auto()  # For a sweep that admits the issue.
    OTHER_STAGE = auto()
    OTHER_ITEM = auto()
    HANDOFF = auto()  # Another worker is in the middle of a handoff.
    CHECKS = auto()
    WORKFLOW = auto()  # A run whose start or end may wake nobody.
    MERGEABILITY = auto()
    MERGE_QUEUE = auto()
    FAILURE = auto()  # The next run tries again.
    OUTAGE = auto()  # An agent's model is unavailable.

    # A person has to act, in the ordinary course of things.
    DRAFT = auto()
    STACKED = auto()
    CHANGES_REQUESTED = auto()
    OFFER = auto()

    # A person has to settle it.
    CHOICE = auto()
    DAILY_CAP = auto()
    RED_BASE = auto()
    PROBLEM = auto()


@dataclass(frozen=True)
class Wait:
    reason: Reason
    who: Mover
    why: str
    todo: str = ""
    command: str | None = None  # The comment to type: the first that `todo` offers.
    detail: str = ""  # For the comment that announces it.
    until: datetime | None = None  # Deciding again at this time may give another step.
    task: Task | None = None  # What is being worked on.
    follow: int | None = None  # The pull request where the work continues.
    ends_silently: bool = False  # A person has to act, but what they do may start no workflow.
    is_polled: bool = False  # It is for a check or a run whose end starts no workflow, so we have to keep looking.

    @property
    def is_problem(self) -> bool:
        return self.reason in (Reason.CHOICE, Reason.DAILY_CAP, Reason.RED_BASE, Reason.PROBLEM)

    @property
    def is_for_person(self) -> bool:
        return self.who in ("maintainer", "author")


@dataclass(frozen=True)
class Work:
    order: Order


@dataclass(frozen=True)
class Done:
    why: str
    leads_to: int | None = None  # A pull request that this run has opened, and so continues with.


Step = Write | Work | Wait | Done


class Decision(NamedTuple):
    """A pull request's next step, with the status of the rule that gave it."""

    status: Status
    step: Step


def lease_in(step: Step) -> Started | None:
    """The lease that this step takes, if it takes one."""
    return step.entry if isinstance(step, Append) and isinstance(step.entry, Started) else None


def waits_for(step: Step | None, *reasons: Reason) -> bool:
    return isinstance(step, Wait) and step.reason in reasons
