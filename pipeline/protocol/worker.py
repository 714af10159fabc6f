"""The worker that asks for a decision, and what only it knows: its writes, and the result of its work."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar

from pipeline.protocol.links import Miss
from pipeline.protocol.orders import NotesAt, Order, Outcome, Result
from pipeline.protocol.tasks import Stage
from pipeline.protocol.usage import Usage
from pipeline.protocol.writes import Accepted, Refused, Reply, Write

PHASES = ("wake", "plan", "work", "publish", "all")
JOB_PHASES = ("step", "work", "timer")  # The phases of actions/job, which the reusable workflow uses.

Sender = Literal["person", "wake", "sweep"]
W = TypeVar("W", bound=Write)


class FinishedWork(NamedTuple):
    order: Order
    result: Result


@dataclass(frozen=True)
class Worker:
    id: str = ""
    run: int | None = None
    attempt: int | None = None
    workflow: str = ""  # The name of the workflow that runs us.
    sender: Sender = "wake"
    stage: Stage | None = None  # Only this stage's steps are performed.
    more_stages: frozenset[Stage] = frozenset()  # Further stages whose steps are performed.
    focus: str = ""
    is_alone: bool = False  # It is one of the repository's steps, which run one at a time.
    only_looks: bool = False  # It only reports the status, so an outdated card does not count as a step.
    _finished: FinishedWork | None = None
    _replies: Mapping[Write, Reply] = field(default_factory=dict)

    def may_do(self, stage: Stage | None) -> bool:
        return stage is None or self.stage in (None, stage) or stage in self.more_stages

    @property
    def others_may_have_more_stages(self) -> bool:
        """Whether another worker might do what this one may not. All step jobs have the same stages."""
        return not self.is_alone

    # Its last piece of work.

    def having_finished(self, order: Order, result: Result) -> "Worker":
        """The worker that the order was for, holding its result."""
        return replace(self, id=order.worker, _finished=FinishedWork(order, result))

    def having_taken_up(self, order: Order, result: Result) -> "Worker":
        """This worker, holding another's result. It keeps its own id, since it does not know what the other sent."""
        return self.having_finished(order.model_copy(update={"worker": self.id}), result)

    def without_result(self) -> "Worker":
        return replace(self, _finished=None)

    @property
    def last_order(self) -> Order | None:
        return self._finished.order if self._finished else None

    @property
    def last_outcome(self) -> Outcome | None:
        return self._finished.result.outcome if self._finished else None

    @property
    def last_cost(self) -> float | None:
        return self._finished.result.cost if self._finished else None

    @property
    def last_usage(self) -> tuple[Usage, ...]:
        return self._finished.result.usage if self._finished else ()

    @property
    def last_missed(self) -> Mapping[str, Miss]:
        return self._finished.result.missed if self._finished else {}

    @property
    def last_refused_hosts(self) -> tuple[str, ...]:
        return self._finished.result.refused_hosts if self._finished else ()

    @property
    def last_notes_at(self) -> NotesAt | None:
        if not (self._finished and self.last_order and (handover := self._finished.result.handover)):
            return None
        return NotesAt(
            origin=self.last_order.origin, order_sha256=self._finished.result.order, checksum=handover.checksum
        )

    def outcome_of(self, lease: int) -> Outcome | None:
        return self.last_outcome if self.last_order and self.last_order.lease == lease else None

    # Its writes.

    def remembering(self, replies: Mapping[Write, Reply]) -> "Worker":
        return replace(self, _replies=replies)

    def reply_to(self, write: Write) -> Reply | None:
        """GitHub's reply to the write, or None if this worker has not sent it."""
        return self._replies.get(write)

    def was_accepted(self, write: Write) -> bool:
        return isinstance(self.reply_to(write), Accepted)

    def refusal_of(self, write: Write) -> Refused | None:
        """GitHub's refusal, whatever its cause."""
        reply = self.reply_to(write)
        return reply if isinstance(reply, Refused) else None

    def lasting_refusal_of(self, write: Write) -> Refused | None:
        """GitHub's refusal, unless the write only lost a race, which a fresh read will show."""
        refusal = self.refusal_of(write)
        return refusal if refusal and not refusal.lost_race else None

    def sent(self, kind: type[W]) -> list[W]:
        return [write for write in self._replies if isinstance(write, kind)]
