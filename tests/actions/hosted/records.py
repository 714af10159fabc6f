"""What the stand-in is told about time, and what it keeps of each run and job."""

import math
from dataclasses import dataclass, field

from pipeline.simulator.model import Run
from tests.actions.hosted.events import Event
from tests.actions.hosted.groups import Scope


@dataclass(frozen=True)
class Durations:
    """Seconds. Nothing else takes simulated time, apart from sleeps."""

    queued: int = 5  # The wait for a runner, which is not billed.
    set_up: int = 20  # Starting a job and installing its actions.
    work: int = 180  # An agent or the project's commands, in the phase `work`.


@dataclass
class Played:
    """A run, with what all its attempts share."""

    run: Run
    event: Event
    scope: Scope = field(default_factory=Scope)
    artifacts: dict = field(default_factory=dict)  # By name, the content of each file.
    outputs: dict = field(default_factory=dict)  # By the job's name.


@dataclass
class Job:
    """One that got a runner. Skipped jobs show only on the simulator."""

    run: Run
    name: str
    label: str
    permissions: dict
    started: int
    ended: int | None = None
    result: str | None = None
    slept: float = 0  # In `sleep` commands and in the pipeline's own waits.
    phases: list = field(default_factory=list)  # One for each call of `pipeline action`.
    requests: list = field(default_factory=list)  # The lines of the simulator's log that those calls made.
    checkouts: list = field(default_factory=list)  # The `fetch-depth` of each checkout of the repository.
    log: str = ""
    summary: str = ""

    @property
    def minutes(self):
        """As billed."""
        return max(1, math.ceil((self.ended - self.started) / 60))
