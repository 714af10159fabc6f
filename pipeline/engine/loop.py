"""The loop: read, decide, perform one write, read again."""

import shutil
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Literal

from pipeline import stages
from pipeline.engine.engine import Engine
from pipeline.engine.gathering import as_sent, gather
from pipeline.engine.observer import Observer
from pipeline.engine.report import Report, failure, remarks, report
from pipeline.engine.signing import sign
from pipeline.errors import Outage, PipelineError, Unworkable, UsageError
from pipeline.github import RateLimited
from pipeline.messages.steps import describe
from pipeline.protocol.orders import Failed, GaveUp, Result
from pipeline.protocol.steps import Append, Done, Reason, Step, Wait, Work, lease_in
from pipeline.protocol.worker import Worker
from pipeline.protocol.writes import (
    Accepted,
    AddLabels,
    CloseIssue,
    Dequeue,
    OpenPull,
    Push,
    Refused,
    RemoveLabels,
    Reply,
    RequestReview,
    Show,
    Sign,
    Write,
)
from pipeline.settings import SETTINGS_PATH
from pipeline.stages.display import only_shows
from pipeline.stages.work import left_unpublished
from pipeline.state import Item

# "all" does the work itself, "plan" stops once it has written an order, and "publish" stops before the next lease.
Phase = Literal["all", "plan", "publish"]

READ_BACK_DELAYS = (0.5, 1, 2, 4, 8, 14)  # Seconds between the reads that look whether a write took effect.
MAX_SNAPSHOT_AGE = timedelta(seconds=45)
MAX_RATE_LIMIT_WAITS = 3
MAX_STEPS = 1000
_HARMLESS_TWICE = (AddLabels, RemoveLabels, CloseIssue, Dequeue)


def advance(engine: Engine, number: int, worker: Worker, phase: Phase = "all", worked: Iterable[int] = ()) -> Report:
    """Perform every due step of an item, and of the pull request that it leads to.

    `worked` are the leases under which earlier jobs of this run have done work.
    """
    # A lease is only as good as the memory of what was done under it, so each run is a new worker.
    loop = _Loop(engine, worker if worker.last_order else replace(worker, id=str(uuid.uuid4())), phase)
    loop.worked.update(worked)
    try:
        ended = loop.through(number)
    except (Outage, Unworkable) as error:
        ended = failure(loop.number, error, loop.moved)
    recorded = any(loop.worker.was_accepted(write) for write in loop.worker.sent(Append))
    opened = any(write.branch.startswith("backport/") for write in loop.worker.sent(OpenPull))
    return replace(
        ended, number=number, detail=" ".join([ended.detail, *loop.remarks]), recorded=recorded, opened=opened
    )


@dataclass
class _Loop:
    """One worker's pass over an item, with its memory of what it has sent."""

    engine: Engine
    worker: Worker
    phase: Phase
    number: int = 0
    moved: bool = False
    remarks: list[str] = field(default_factory=list)
    replies: dict[Write, Reply] = field(default_factory=dict)
    worked: set[int] = field(default_factory=set)
    sought: set[int] = field(default_factory=set)  # The leases whose stored result it has looked for.
    last_write: Write | None = None
    read_backs: int = 0
    rate_limit_waits: int = 0
    slept: float = 0

    def through(self, number: int) -> Report:
        """Advance the item, and then the pull request that it leads to or waits for."""
        self.worker = self.worker.remembering(self.replies)
        sender, ended = self.worker.sender, self._advance_one(number)
        if isinstance(ended.step, Done) and ended.step.leads_to:
            self.worker = replace(self.worker, sender="wake")
            return self._advance_one(ended.step.leads_to)
        while isinstance(ended.step, Wait) and ended.step.follow:
            followed, self.worker = ended.step.follow, replace(self.worker, sender="wake")
            on_pull = self._advance_one(followed)
            if not isinstance(on_pull.step, Done):
                return on_pull
            # Once a plan is merged, its issue continues.
            self.worker = replace(self.worker, sender=sender)
            ended = self._advance_one(number)
            if isinstance(ended.step, Done) or (isinstance(ended.step, Wait) and ended.step.follow == followed):
                return replace(on_pull, outcome="done" if self.moved else "empty", moved=self.moved)
        return ended

    def _advance_one(self, number: int) -> Report:
        self.number = number
        for _ in range(MAX_STEPS):
            item, step = self.engine.next_step(number, self.worker)
            self.remarks += (remark for remark in remarks(item) if remark not in self.remarks)
            if isinstance(step, RequestReview):  # It changes nothing that is read, so a label can follow at once.
                self._write(item, step)
                step = self.engine.decide(item)
                if not (isinstance(step, AddLabels) and only_shows(item, step)):
                    continue
            if isinstance(step, Write) and only_shows(item, step):
                # If no other write follows, GitHub's reply is all the read-back needed.
                reply = self._write(item, step)
                if not (isinstance(reply, Accepted) or (reply and isinstance(step, Show))):
                    continue
                item = item.after(step)
                step = self.engine.decide(item)
                if isinstance(step, Write):
                    continue
            if self._took_up(item, step):
                continue
            if isinstance(step, Work):
                if handed := self._work(item, step):
                    return handed
            elif isinstance(step, Write) and self._may_take(step):
                self._write(item, step)
            elif not (isinstance(step, Wait) and self._slept_through(item, step)):
                return report(item, step, self.moved)
        raise Outage(f"No rest after {MAX_STEPS} steps. The next run continues from here.")

    def _took_up(self, item: Item, step: Step) -> bool:
        """Take up a result that an earlier run stored and never published. Return whether there was one."""
        lease = self.engine.observer.ask(item, lambda seen: left_unpublished(seen, step))
        if not lease or lease.id in self.sought:
            return False
        self.sought.add(lease.id)
        holding = self.engine.take_up(item, lease, self.worker)
        self.worker = holding or self.worker
        return holding is not None

    def _may_take(self, write: Write) -> bool:
        return not (self.phase == "publish" and starts_work(write))

    def _write(self, item: Item, write: Write) -> Reply | None:
        """Send a write and return the reply, or return None if the item has to be read again first.

        A write that is due again has not shown its effect. That does not prove that it failed, so it is not resent.
        """
        steps: Sequence[Write] = [write]
        if isinstance(write, Append) and write not in self.replies:
            steps = gather(item, write, lambda seen: self.engine.observer.ask(seen, stages.decide), self._may_take)
            write = steps[-1]
        earlier = self.replies.get(write)  # gate: engine-sends-once
        if earlier and (write == self.last_write or not isinstance(write, _HARMLESS_TWICE)):
            if (isinstance(earlier, Refused) and not earlier.lost_race) or self.read_backs == len(READ_BACK_DELAYS):
                self._give_up(write, _without_effect(item, write, earlier))
                return None
            self.engine.sleep(READ_BACK_DELAYS[self.read_backs])
            self.read_backs += 1
            return None
        viewer = item.repository.viewer
        if not item.trust.is_identity(viewer):  # gate: listed-identity
            raise UsageError(
                f"{SETTINGS_PATH}: identities: this token belongs to {viewer}, whose records would not count. "
                f'Add "{viewer}" to the list, or use another token.'
            )
        observer, sent = self.engine.observer, as_sent(write) if isinstance(write, Append) else write
        if observer.github.transport.now - item.now > MAX_SNAPSHOT_AGE:  # gate: aged-snapshot
            return None  # Waiting out a rate limit has aged the snapshot.
        for step in steps:
            self.engine.tell(item.number, step)
        try:
            reply = _send(sent, observer)
        except RateLimited as limit:
            self.rate_limit_waits += 1
            if not limit.waited or self.rate_limit_waits > MAX_RATE_LIMIT_WAITS:
                raise
            return None
        self.replies[write], self.last_write, self.read_backs = reply, write, 0
        self.moved = self.moved or not isinstance(reply, Refused)
        if isinstance(write, Show) and isinstance(reply, Refused):
            self.remarks.append(f"The card or the commit status was not updated: {reply.reason}")
        if isinstance(write, Push | Sign) and write.commit and isinstance(reply, Refused) and not reply.lost_race:
            self._keep_patch()
        return reply

    def _give_up(self, write: Write, error: PipelineError) -> None:
        """Raise the error, except for a commit that cannot be pushed. That is a failed attempt, and frees its lease."""
        order = self.worker.last_order
        if not (order and isinstance(write, Push) and write.commit):
            raise error
        if self.worker.is_alone and order.agent and order.lease not in self.sought:
            raise error  # The result is stored, so the next run gets one try at it first.
        failed = Result(
            order="", outcome=Failed(why=str(error)), cost=self.worker.last_cost, usage=self.worker.last_usage
        )
        self.worker = self.worker.having_finished(order, failed)

    def _work(self, item: Item, step: Work) -> Report | None:
        """Do the work here and return None, or return the report that hands its order to another job."""
        from pipeline.exchange.files import write_order

        order, engine = step.order, self.engine
        if order.lease in self.worked:  # Its result was dropped for other work, and every attempt must be counted.
            dropped = Result(order="", outcome=Failed(why="Other work came between.", cause="stale"))
            self.worker = self.worker.having_finished(order, dropped)
            return None
        self.worked.add(order.lease)
        engine.tell(item.number, step)
        sha256 = write_order(engine.folder, order)
        if self.phase != "all" and order.task.needs_job:
            return replace(report(item, step, moved=True), order=order, order_sha256=sha256)
        engine.work(order, self.worker)
        self.worker = engine.deliver(order, sha256, self.worker)
        if isinstance(self.worker.last_outcome, GaveUp):
            self._keep_patch()
        return None

    def _keep_patch(self) -> None:
        """Copy the patch out of the folder that is removed when the run ends. An action uploads that folder."""
        from pipeline.exchange.files import PATCH

        patch = self.engine.folder / PATCH
        if patch.is_file() and "PIPELINE_EXCHANGE" not in self.engine.environ:
            kept = shutil.copy(patch, tempfile.mkdtemp(prefix=f"pipeline-{self.number}-"))
            self.remarks.append(f"The patch is kept in {kept}.")

    def _slept_through(self, item: Item, wait: Wait) -> bool:
        if not wait.until or (wait.reason is Reason.WORKFLOW and not self.engine.wait_for_workflows):
            return False
        seconds = max((wait.until - item.now).total_seconds(), 1)
        if self.slept + seconds > self.engine.max_wait:
            return False
        self.engine.tell(item.number, wait)
        self.slept += seconds
        self.engine.sleep(seconds)
        return True


def _send(write: Write, observer: Observer) -> Reply:
    if isinstance(write, Sign):
        return sign(write, observer.github, observer.store)
    return observer.store.push(write) if isinstance(write, Push) else observer.github.perform(write)


def starts_work(write: Write) -> bool:
    """Return whether the write takes a lease on work for another job. Only the run with that job may take it."""
    lease = lease_in(write)
    return bool(lease and lease.needs_job)


def _without_effect(item: Item, write: Write, reply: Reply) -> PipelineError:
    step = describe(write).removesuffix(".")
    if isinstance(reply, Refused) and item.is_locked:
        return Unworkable(f"#{item.number} is locked, so the pipeline cannot write there. Unlock it.")
    if isinstance(reply, Refused):
        return Outage(f"GitHub refused a step ({step}): {reply.reason}")
    reason = "" if isinstance(reply, Accepted) else f" {reply.reason}"
    return Outage(f"A step did not show in time ({step}).{reason} The next run continues from there.")
