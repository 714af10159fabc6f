"""The engine: what a job can do with an item. It reads, decides, does work and accepts its result."""

import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline import stages
from pipeline.engine.observer import Observer
from pipeline.engine.report import Report, report
from pipeline.errors import Outage, PipelineError
from pipeline.github import RateLimited, downloads
from pipeline.protocol.entries import Started
from pipeline.protocol.orders import Order, Progress
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.worker import Worker
from pipeline.protocol.writes import (
    Accepted,
    Dispatch,
    Write,
)
from pipeline.state import Item

if TYPE_CHECKING:
    from pipeline.work.shelf import Shelf

MAX_WAIT = 300  # Seconds that one run may sleep on one item.
STALE_CHECK = 30  # Seconds between two checks whether the work under way is still wanted.
MAX_RESULT_SEARCH = timedelta(hours=1)  # How long after its lease's deadline we still try to fetch a stored result.


@dataclass(frozen=True)
class Engine:
    """Holds what a job works with. The driver chooses the items, and the loop takes their steps."""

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

        went_stale = self._stale_check(order, worker)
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

    def _stale_check(self, order: Order, worker: Worker) -> Callable[[], bool]:
        """Return a function that tells whether the order is no longer wanted. It reads the item only now and then."""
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

        return went_stale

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
