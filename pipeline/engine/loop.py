"""The loop: read, decide, perform one write, read again."""

import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pipeline import stages
from pipeline.engine.gathering import as_sent, gather
from pipeline.engine.observer import Observer
from pipeline.engine.report import Report, failure, remarks, report
from pipeline.engine.signing import sign
from pipeline.errors import Outage, PipelineError, Unworkable, UsageError
from pipeline.github import RateLimited, downloads
from pipeline.messages.steps import describe
from pipeline.protocol.entries import Started
from pipeline.protocol.orders import Failed, GaveUp, Order, Progress, Result
from pipeline.protocol.steps import Append, Done, Reason, Step, Wait, Work, lease_in
from pipeline.protocol.worker import Worker
from pipeline.protocol.writes import (
    Accepted,
    AddLabels,
    CloseIssue,
    Dequeue,
    Dispatch,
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

if TYPE_CHECKING:
    from pipeline.work.shelf import Shelf

# "all" does the work itself, "plan" stops once it has written an order, and "publish" stops before the next lease.
Phase = Literal["all", "plan", "publish"]

MAX_WAIT = 300  # Seconds that one run may sleep on one item.
READ_BACK_DELAYS = (0.5, 1, 2, 4, 8, 14)  # Seconds between the reads that look whether a write took effect.
STALE_CHECK = 30  # Seconds between two checks whether the work under way is still wanted.
MAX_SNAPSHOT_AGE = timedelta(seconds=45)
MAX_RATE_LIMIT_WAITS = 3
MAX_STEPS = 1000
MAX_RESULT_SEARCH = timedelta(hours=1)  # How long after its lease's deadline we still try to fetch a stored result.
_HARMLESS_TWICE = (AddLabels, RemoveLabels, CloseIssue, Dequeue)


@dataclass(frozen=True)
class Engine:
    """Takes the steps of one item at a time. The driver chooses the items."""

    observer: Observer
    folder: Path  # Where orders and results are exchanged.
    environ: Mapping[str, str]
    sleep: Callable[[float], None] = time.sleep
    tell: Callable[[int, Step], None] = lambda number, step: None  # Called for each step as it is taken.
    wait_for_workflows: bool = True
    max_wait: float = MAX_WAIT
    log: Callable[[str], None] = lambda line: None  # Called with the work's progress, in lines that are safe to print.
    announce: Callable[[str | None, str], None] = lambda agent, what: None  # Called with what the work is busy with.
    does_one_piece: bool = False  # The job does one piece of work, so what it sets up is never reused.
    kept: Path | None = None  # Where agents' results stay for later runs on this machine.

    @cached_property
    def _shelf(self) -> "Shelf":
        from pipeline.work.shelf import Shelf

        return Shelf.for_job(self.environ, does_one_piece=self.does_one_piece)

    def close(self) -> None:
        """Removes what its work has left on the disk. The end of the process does that too."""
        if shelf := vars(self).pop("_shelf", None):
            shelf.close()

    def worker(self) -> Worker:
        run, attempt = (self.environ.get(name, "") for name in ("GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"))
        return Worker(
            id=str(uuid.uuid4()),
            run=int(run) if run.isdecimal() else None,
            attempt=int(attempt) if attempt.isdecimal() else 1 if run.isdecimal() else None,
            workflow=self.environ.get("GITHUB_WORKFLOW", ""),
        )

    def next_step(self, number: int, worker: Worker) -> tuple[Item, Step]:
        item = self.observer.look(number, worker)
        return item, self.decide(item)

    def decide(self, item: Item) -> Step:
        return self.observer.ask(item, stages.decide)

    def advance(self, number: int, worker: Worker, phase: Phase = "all", worked: Iterable[int] = ()) -> Report:
        """Perform every due step of an item, and of the pull request that it leads to.

        `worked` are the leases under which earlier jobs of this run have done work.
        """
        # A lease is only as good as the memory of what was done under it, so each run is a new worker.
        run = _Run(self, worker if worker.last_order else replace(worker, id=str(uuid.uuid4())), phase)
        run.worked.update(worked)
        try:
            ended = run.through(number)
        except (Outage, Unworkable) as error:
            ended = failure(run.number, error, run.moved)
        recorded = any(run.worker.was_accepted(write) for write in run.worker.sent(Append))
        opened = any(write.branch.startswith("backport/") for write in run.worker.sent(OpenPull))
        return replace(
            ended, number=number, detail=" ".join([ended.detail, *run.remarks]), recorded=recorded, opened=opened
        )

    def dispatch(self, workflow: str, **inputs: object) -> None:
        """Start one of the pipeline's own workflows on the default branch. Empty inputs are left out."""
        given = tuple((name, str(value)) for name, value in inputs.items() if value)
        reply = self.observer.github.perform(Dispatch(workflow, self.observer.repository.default_branch, given))
        if not isinstance(reply, Accepted):
            raise Outage(f"{workflow} could not be started ({reply.reason}). `pipeline doctor` checks the workflows.")

    def dry_run(self, number: int, worker: Worker) -> Report:
        item, step = self.next_step(number, worker)
        if isinstance(step, Wait) and step.follow:
            item, step = self.next_step(step.follow, replace(worker, sender="wake"))
        ended = report(item, step, moved=False)
        detail = f"Dry run. The next step on {ended.detail}" if isinstance(step, Write) else ended.detail
        return replace(ended, number=number, detail=detail)

    def work(self, order: Order, worker: Worker) -> None:
        """Carry out the order in the folder, and stop early if it goes stale."""
        from pipeline.exchange.stored import Storage
        from pipeline.work.perform import perform

        checked, stale = time.monotonic(), False

        def went_stale() -> bool:
            nonlocal checked, stale
            if not stale and time.monotonic() - checked >= STALE_CHECK:
                # Publishing checks again, so a missed look or an old answer about access costs only money.
                with suppress(PipelineError), self.observer.github.access.kept():
                    item = self.observer.look(order.number, worker.without_result())
                    stale = not self.observer.ask(item, lambda seen: stages.still_wanted(seen, order))
                checked = time.monotonic()
            return stale

        storage = Storage(self.observer.github, self.kept)

        def find_earlier() -> tuple[Progress, bytes] | None:
            for origin in order.earlier:
                with suppress(PipelineError):  # The agent can do without.
                    if (stored := storage.find(order.number, origin)) and (progress := stored.progress):
                        return progress
            return None

        handed_over = None
        with suppress(PipelineError):
            handed_over = storage.notes_for(order)
        fetched = downloads.fetch(self.observer.github, order.links)
        try:
            perform(
                self.folder,
                self.observer.store,
                self.environ,
                went_stale,
                self._shelf,
                self.log,
                find_earlier,
                fetched,
                handed_over,
                self.announce,
            )
        finally:
            if order.agent:
                storage.keep(self.folder, order)

    def deliver(self, order: Order, sha256: str, worker: Worker, result_sha256: str | None = None) -> Worker:
        """Check the result in the folder against its order, and return the worker that holds it."""
        from pipeline.exchange.accept import accept_result

        result = accept_result(self.folder, order, sha256, self.observer.store, result_sha256)
        return worker.having_finished(order, result)

    def take_up(self, item: Item, lease: Started, worker: Worker) -> Worker | None:
        """Return the worker holding the result that another stored under this lease, checked by today's settings."""
        from pipeline.exchange.accept import accept_result
        from pipeline.exchange.stored import Storage

        try:
            stored = Storage(self.observer.github, self.kept).find(item.number, lease.origin)
        except Outage as error:
            if isinstance(error, RateLimited) or item.now < lease.deadline + MAX_RESULT_SEARCH:
                raise
            return None
        if not stored or stored.order.agent not in item.config.agents:
            return None
        order = stored.order.model_copy(update={"settings": item.repository.settings})
        stored.unpack(self.folder)
        result = accept_result(self.folder, order, stored.order_sha256, self.observer.store)
        self.log(f"#{item.number}: Took up the stored result of {order.task.noun}.")
        return worker.having_taken_up(order, result)


@dataclass
class _Run:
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
