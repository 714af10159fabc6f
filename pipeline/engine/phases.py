"""The phases of the composite actions. Each sets the driver up for its job, except `work`, which decides nothing."""

import re
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta

from pipeline.engine import sweep
from pipeline.engine.driver import Driver, Ending, Resume, run_here
from pipeline.engine.engine import MAX_WAIT, Engine
from pipeline.engine.events import EventTarget, read_event, target_of
from pipeline.engine.report import Report, report
from pipeline.engine.timer import Timer, tries_in
from pipeline.errors import Outage, UsageError
from pipeline.github.repository import disable_workflow
from pipeline.messages.steps import describe
from pipeline.protocol.labels import OLD_TIMER, TIMER_RUN, WORKFLOW_PREFIX
from pipeline.protocol.orders import Order
from pipeline.protocol.questions import ItemByNumber, Run
from pipeline.protocol.steps import Wait
from pipeline.protocol.worker import Worker
from pipeline.protocol.writes import Write
from pipeline.state import PullState

MAX_STEP_JOB_WAIT = 10  # Seconds that a step job may wait for GitHub to catch up, where a `sleep` would cost two jobs.


@dataclass(frozen=True)
class Inputs:
    """An action's inputs, except those that the worker carries. docs/workflows.md explains them."""

    phase: str
    number: int | None
    run_name: str  # `timer-N` or `sweep-N`, if the input `number` was one of those.
    workflow: str
    dry_run: bool
    order_sha256: str
    result_sha256: str
    resume: str
    is_last: bool


def perform(engine: Engine, worker: Worker, given: Inputs) -> Ending:
    """Run the phase that the inputs name."""
    if given.phase == "plan" and not given.number:
        raise UsageError("`phase: plan` needs the input `number`. For the whole queue use `wake` or `all`.")
    if given.dry_run:
        return Ending(_dry_run(engine, worker, given))
    match given.phase:
        case "step":
            return _step(engine, worker, given)
        case "timer":
            return Ending(_timer(engine, worker, given))
        case "wake":
            return _Waker(engine, worker, "plan", given.workflow).begin(_wake_target(engine, worker, given))
        case "plan":
            return Driver(engine, worker, "plan", given.workflow).begin(_target(engine, given))
        case "publish":
            return _publish(engine, worker, given)

    from pipeline.engine.runner import RunnerEngine  # It imports the agents, which an idle job does not need.

    with closing(RunnerEngine(**vars(engine))) as runner:
        if given.phase == "work":
            return runner.work_as_a_job(_own_order(engine, worker, given.order_sha256), worker)
        return Ending(run_here(runner, worker, given.number))


def _step(engine: Engine, worker: Worker, given: Inputs) -> Ending:
    """Run the step job of `init`'s workflows. Others wait while it runs, so it hardly ever sleeps."""
    engine = replace(engine, wait_for_workflows=False, max_wait=MAX_STEP_JOB_WAIT)
    worker = replace(worker, is_alone=True)
    driver = Driver(engine, worker, "publish" if given.is_last else "plan", given.workflow, is_step_job=True)
    driver.tries = tries_in(given.run_name) or 0
    # Edited copies of the workflows may lack the timer's job. Its run then lands here, and must not start another.
    driver.may_set_timer = not given.run_name.startswith(TIMER_RUN)
    # GitHub drops an output that holds a secret, and starting afresh would hide that.
    if given.resume or given.order_sha256:
        resume = Resume.parse(given.resume)
        if not given.order_sha256:
            return driver.resume(resume)
        order = _own_order(engine, worker, given.order_sha256)
        return driver.resume(resume, engine.deliver(order, given.order_sha256, worker, given.result_sha256))
    if not given.number:
        driver.worker = replace(worker, sender="wake")
    return driver.begin(_target(engine, given))


def _timer(engine: Engine, worker: Worker, given: Inputs) -> Report:
    if engine.environ.get("GITHUB_EVENT_NAME") == "schedule":  # Nothing else would stop a leftover schedule.
        disable_workflow(engine.observer.github, OLD_TIMER)
        return Report("needs-human", f"{OLD_TIMER} is no longer needed, and is now disabled. Run `pipeline init`.")
    return Timer(engine, worker, given.workflow).run(tries_in(given.run_name) or 0)


def _publish(engine: Engine, worker: Worker, given: Inputs) -> Ending:
    order = _own_order(engine, worker, given.order_sha256)
    sender = worker.sender if given.number in (None, order.number) else "wake"
    resume = Resume(number=order.number, sender=sender, has_focus=True)
    holder = engine.deliver(order, given.order_sha256, worker)
    return Driver(engine, worker, "publish", given.workflow).resume(resume, holder)


def _dry_run(engine: Engine, worker: Worker, given: Inputs) -> Report:
    """Report what the phase would do next, and write nothing."""
    if given.phase == "work" or (given.phase == "publish" and not given.order_sha256):
        return Report("empty", "Dry run. No work is done, so there is none to publish.")
    if given.phase == "publish":
        order = _own_order(engine, worker, given.order_sha256)
        return engine.dry_run(order.number, engine.deliver(order, given.order_sha256, worker))
    target = _wake_target(engine, worker, given) if given.phase == "wake" else None
    numbers = target.items(engine.observer.github) if target else [given.number]
    return sweep.dry_run(engine, worker, next(iter(numbers), None))


def _target(engine: Engine, given: Inputs) -> EventTarget | None:
    """Return the item that the inputs name, or else what the event points at."""
    return EventTarget((given.number,)) if given.number else target_of(*read_event(engine.environ))


def _wake_target(engine: Engine, worker: Worker, given: Inputs) -> EventTarget | None:
    return None if worker.sender == "sweep" else _target(engine, given)


def _own_order(engine: Engine, worker: Worker, sha256: str) -> Order:
    """Read the order that an earlier job handed over. Raise unless it was made by this attempt of this run."""
    from pipeline.exchange import files

    if not sha256:
        raise UsageError("The input `order-sha256` is empty. Pass the plan job's output of that name.")
    if not (engine.folder / files.ORDER).is_file():
        raise Outage('This attempt of the run has no work order. Use "Re-run all jobs", or start a new run.')
    order, _ = files.read_order(engine.folder, sha256)
    mine = (engine.observer.github.name.lower(), worker.run, worker.attempt)
    if (order.repository.lower(), order.run, order.attempt) != mine:  # gate: own-order
        raise Outage(f"The work order belongs to run {order.run}, attempt {order.attempt}. Start a new run.")
    return order


class _Waker(Driver):
    """A driver whose token can only dispatch. It starts a run for an item instead of taking the item's steps."""

    def _take_steps(self, number: int, worker: Worker) -> Report:
        # Only a sweep may admit an issue, or ask for what only a person can.
        worker = worker if self._survey else replace(worker, sender="wake")
        observer = self.engine.observer
        observer.expect([ItemByNumber(number)])  # Its pull request will ask for it.
        item, step = self.engine.next_step(number, worker)
        if isinstance(step, Wait) and (followed := step.follow):
            item = observer.ask(item, lambda seen: seen.other(followed, PullState)) or item
            step = self.engine.decide(item)
        ends_soon = isinstance(step, Wait) and step.until and step.until <= item.now + timedelta(seconds=MAX_WAIT)
        ended = replace(report(item, step, moved=False), outcome="empty", number=number)
        # A run that is under way may be past its last read, so a write that is due gets a run of its own.
        if isinstance(step, Write) or (ends_soon and not {number, item.number} & self._items_with_a_run()):
            self.engine.dispatch(self.workflow, number=item.number, sender=worker.sender)
            detail = f"Started a run for #{item.number}: {describe(step)}"
            return Report("done", detail, number, ended.pull_request, moved=True)
        return ended

    def _items_with_a_run(self) -> set[int]:
        # The run that dispatched this sweep has written all that it will, though GitHub may still list it.
        ending = str((read_event(self.engine.environ)[1].get("inputs") or {}).get("after"))
        runs = self.engine.observer.github.active_runs(self.workflow)
        return {number for run in runs if str(run.id) != ending and (number := number_of(run))}

    def _finish(self) -> Ending:
        return replace(super()._finish(), needs_sweep=self._needs_sweep)


def number_of(run: Run) -> int | None:
    """Return the item that a run is for, from its title. A person may have typed `#12` or an address."""
    found = re.fullmatch(rf"{WORKFLOW_PREFIX} #(?:.*/(?:pull|issues)/|[#\s]*)(\d{{1,9}})(?!\d).*", run.title, re.I)
    return int(found[1]) if found else None
