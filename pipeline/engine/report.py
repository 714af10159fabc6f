"""How a run ended."""

from dataclasses import dataclass
from typing import Literal

from pipeline.errors import PipelineError, Unworkable, UsageError
from pipeline.messages import issue as texts
from pipeline.messages.steps import describe
from pipeline.protocol.orders import Failed, Order
from pipeline.protocol.records import Entry, Started
from pipeline.protocol.steps import Done, Step, Wait
from pipeline.protocol.view import View
from pipeline.stages.issue.queue import priority
from pipeline.stages.pull.verdicts import standing_verdict

Outcome = Literal["done", "empty", "needs-human", "failed"]


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    detail: str
    number: int | None = None
    pull_request: int | None = None
    verdict: str | None = None
    moved: bool = False
    step: Step | None = None  # Where it stopped.
    order: Order | None = None  # Work that was ordered and left to another job.
    order_sha256: str = ""
    bad_usage: bool = False

    @property
    def exit_status(self) -> int:
        return 2 if self.bad_usage else int(self.outcome == "failed")

    def as_json(self) -> dict[str, object]:
        stage = self.order.stage if self.order else None
        named = {
            "number": self.number,
            "pull-request": self.pull_request,
            "stage": stage,
            "verdict": self.verdict,
        }
        return {"outcome": self.outcome, "detail": self.detail, **named}


def report(view: View, step: Step, moved: bool) -> Report:
    kind = step.kind if isinstance(step, Wait) else "normal"
    parts = [f"#{view.number}: {describe(step)}", step.todo if isinstance(step, Wait) else ""]
    if isinstance(step, Wait | Done) and (branch := _abandoned_branch(view)):
        parts.append(texts.left_behind(branch))
        kind = "problem" if isinstance(step, Done) else kind
    if kind == "problem" and _met_a_fault(view):
        kind = "failure"
    by_kind: dict[str, Outcome] = {"problem": "needs-human", "failure": "failed"}
    is_pull = bool(view.snapshot.pull)
    verdict = standing_verdict(view) if is_pull else None
    return Report(
        by_kind.get(kind, "done" if moved else "empty"),
        " ".join(filter(None, parts)),
        view.number,
        view.number if is_pull else None,
        verdict.entry.outcome if verdict else None,
        moved,
        step,
    )


def _met_a_fault(view: View) -> bool:
    """A missing key or sandbox fails the run that met it. Later runs only find that a person was asked."""
    outcome = view.worker.delivery[1].outcome if view.worker.delivery else None
    return isinstance(outcome, Failed) and outcome.cause == "fault"


def remarks(view: View) -> list[str]:
    conflict = priority(view).conflict
    return [texts.priority_conflict(view.number, conflict)] if conflict else []


def _abandoned_branch(view: View) -> str | None:
    lease = view.memory.last(Started, worker=view.worker.id)
    return lease.entry.branch if lease and not view.memory.all(Entry, ends=lease.id) else None


def failure(number: int | None, error: PipelineError, moved: bool = False) -> Report:
    detail = str(error) if number is None or f"#{number}" in str(error) else f"#{number}: {error}"
    outcome: Outcome = "needs-human" if isinstance(error, Unworkable) else "failed"
    return Report(outcome, detail, number, moved=moved, bad_usage=isinstance(error, UsageError))
