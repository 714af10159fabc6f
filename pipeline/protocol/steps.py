"""What `decide` returns, and what it knows of the worker that asks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pipeline.protocol.orders import Order, Result
from pipeline.protocol.records import Entry
from pipeline.protocol.writes import Reply, Write

STAGES = ("triage", "fix-approved", "checks", "review", "merge", "deploy")
PHASES = ("wake", "plan", "work", "publish", "all")

Sender = Literal["person", "wake", "sweep"]


@dataclass(frozen=True)
class Append(Write):
    """Post a record. The engine adds the nonce."""

    number: int
    item: str
    previous: int | None
    entry: Entry = field(compare=False)
    text: str = field(compare=False)


@dataclass(frozen=True)
class Wait:
    who: Literal["maintainer", "author", "CI", "GitHub", "pipeline"]
    why: str
    todo: str = ""
    detail: str = ""  # For the comment that announces it.
    # A "problem" needs a person, a "failure" another run, and "queued" a sweep that admits the issue.
    kind: Literal["normal", "problem", "failure", "queued"] = "normal"
    until: datetime | None = None  # Deciding again at this time may give another step.
    on_workflow: bool = False
    follow: int | None = None  # The pull request where the work goes on.


@dataclass(frozen=True)
class Work:
    order: Order


@dataclass(frozen=True)
class Done:
    why: str


Step = Write | Work | Wait | Done


@dataclass(frozen=True)
class Worker:
    id: str = ""
    run: int | None = None
    attempt: int | None = None
    workflow: str = ""  # The name of the workflow that runs us.
    sender: Sender = "wake"
    stage: str | None = None  # Only this stage's steps are performed.
    focus: str = ""
    delivery: tuple[Order, Result] | None = None  # The last work that this worker had done.
    replies: Mapping[Write, Reply] = field(default_factory=dict)  # To this worker's writes.
