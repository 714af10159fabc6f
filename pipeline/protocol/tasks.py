"""The table of tasks: every kind of work that is done under a lease."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Stage(StrEnum):
    """A group of tasks that has an action of its own."""

    TRIAGE = "triage"
    FIX = "fix-approved"
    CHECKS = "checks"
    REVIEW = "review"
    MERGE = "merge"
    DEPLOY = "deploy"


class DoneBy(Enum):
    AGENT = auto()
    COMMANDS = auto()  # The project's `run:` entries.
    GIT = auto()  # It runs nobody's code.
    WORKFLOW = auto()  # One of the project's, which we dispatch.
    PIPELINE = auto()  # A few writes that must not be doubled.


class Task(StrEnum):
    """The values are stored in entries, and name the prompts."""

    TRIAGE = "triage"
    PLAN = "plan"
    FIX = "fix"
    OPEN = "open"
    REWORK = "rework"
    REPAIR = "repair"
    CHECKS = "checks"
    REVIEW = "review"
    PREMERGE = "premerge"
    UPDATE = "update"
    DEPLOY = "deploy"
    NOTES = "notes"
    PREVIEW = "preview"
    RELEASE = "release"
    DIAGNOSE = "diagnose"
    FOLLOW_UPS = "follow-ups"
    ASK = "ask"
    REVERT = "revert"
    CHERRY_PICK = "cherry-pick"
    NUMBER = "number"

    @property
    def stage(self) -> Stage | None:
        return _TASKS[self].stage

    @property
    def done_by(self) -> DoneBy:
        return _TASKS[self].done_by

    @property
    def outcome(self) -> str | None:
        return _TASKS[self].outcome

    @property
    def is_verified(self) -> bool:
        return _TASKS[self].is_verified

    @property
    def opens_pull(self) -> bool:
        return _TASKS[self].opens_pull

    @property
    def noun(self) -> str:
        return _TASKS[self].noun

    @property
    def needs_job(self) -> bool:
        """Whether the task runs code that we do not trust, and so needs a job that cannot write."""
        return self.done_by in (DoneBy.AGENT, DoneBy.COMMANDS)


class _Row(NamedTuple):
    stage: Stage | None  # None if any stage may do it.
    done_by: DoneBy
    noun: str  # What messages call it.
    outcome: str | None = None  # The `kind` of outcome that an order for it gives. None if it is never ordered.
    is_verified: bool = False  # Its commit has to pass `fix.verify`.
    opens_pull: bool = False  # Its commit is the first of a new pull request.


_TASKS = {
    Task.TRIAGE: _Row(Stage.TRIAGE, DoneBy.AGENT, "the triage", "triaged"),
    Task.PLAN: _Row(Stage.FIX, DoneBy.AGENT, "the plan", "changed", opens_pull=True),
    Task.FIX: _Row(Stage.FIX, DoneBy.AGENT, "the fix", "changed", is_verified=True, opens_pull=True),
    Task.OPEN: _Row(Stage.FIX, DoneBy.PIPELINE, "the pull request"),
    Task.REWORK: _Row(Stage.FIX, DoneBy.AGENT, "the rework", "changed", is_verified=True),
    Task.REPAIR: _Row(Stage.FIX, DoneBy.AGENT, "the repair", "changed", is_verified=True),
    Task.CHECKS: _Row(Stage.CHECKS, DoneBy.COMMANDS, "the project's checks", "ran"),
    Task.REVIEW: _Row(Stage.REVIEW, DoneBy.AGENT, "the review", "reviewed"),
    Task.PREMERGE: _Row(Stage.MERGE, DoneBy.COMMANDS, "the pre-merge checks", "ran"),
    Task.UPDATE: _Row(Stage.MERGE, DoneBy.GIT, "the merge of the base branch", "changed"),
    Task.DEPLOY: _Row(Stage.DEPLOY, DoneBy.WORKFLOW, "the deploy"),
    Task.NOTES: _Row(Stage.DEPLOY, DoneBy.AGENT, "the release notes", "wrote"),
    Task.PREVIEW: _Row(Stage.DEPLOY, DoneBy.WORKFLOW, "the preview"),
    Task.RELEASE: _Row(Stage.DEPLOY, DoneBy.WORKFLOW, "the release"),
    Task.DIAGNOSE: _Row(Stage.DEPLOY, DoneBy.AGENT, "the diagnosis", "wrote"),
    Task.FOLLOW_UPS: _Row(None, DoneBy.PIPELINE, "the follow-up issues"),
    Task.ASK: _Row(Stage.REVIEW, DoneBy.AGENT, "the answer", "wrote"),
    Task.REVERT: _Row(Stage.FIX, DoneBy.GIT, "the revert", "changed"),
    Task.CHERRY_PICK: _Row(Stage.FIX, DoneBy.GIT, "the cherry-pick", "changed"),
    Task.NUMBER: _Row(Stage.FIX, DoneBy.GIT, "the filling in of the pull request's number", "changed"),
}

AGENT_TASKS = tuple(task for task in Task if task.done_by is DoneBy.AGENT)
# Each of these is also a `ship` option and a list of workflows in the settings. They run in this order.
AFTER_MERGE = tuple(task for task in Task if task.done_by is DoneBy.WORKFLOW)
