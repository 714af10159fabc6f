"""The driver, which decides what runs next: which items advance, when the queue is swept, and what follows this job.

`pipeline run`, the step job of `init`'s workflows and the public actions all run it. They differ only in its fields.

One rule bounds every chain of runs: a job dispatches a run only to take a lease, or after it has recorded an entry, and
the journal bounds both. After any other failure the timer tries again a few times, and then the daily sweep does.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from pydantic import BaseModel, ValidationError

from pipeline.engine import sweep, timer
from pipeline.engine.engine import MAX_WAIT, Engine
from pipeline.engine.events import EventTarget
from pipeline.engine.loop import Phase, advance, starts_work
from pipeline.engine.report import Report, failure
from pipeline.errors import PipelineError, UsageError
from pipeline.protocol.labels import MAX_TRIES
from pipeline.protocol.orders import Reviewed
from pipeline.protocol.steps import Done, Reason, Wait, waits_for
from pipeline.protocol.worker import Sender, Worker
from pipeline.protocol.writes import Write
from pipeline.settings import parse_config
from pipeline.stages.prefetch import before_a_read
from pipeline.stages.schedule import QueueItem

MIN_SLEEPS = (45, 225)  # Seconds, for the first and the second `sleep` job in a row. Jobs are billed by the minute.
MAX_SWEEP_TIME = timedelta(minutes=5)  # For a step job, which the slim runner ends after 15.
MAX_SURVEYS = 5
MAX_SURVEYS_WITH_WORK = 200  # A driver that does the work itself surveys before each piece of it.
SPARE_MINUTES = 60  # For a work job to set up its toolchain and fetch the code.


class Resume(BaseModel, frozen=True):
    """What a job tells the next trusted job of its run. It holds no free text, which GitHub may take for a secret.

    See https://github.com/ClickHouse/ClickHouse/issues/107152.
    """

    number: int
    issue: int | None = None  # Knowing the item's issue saves a request.
    sender: Sender = "wake"
    has_focus: bool = False  # The run's input `focus` has yet to be used.
    leases: tuple[int, ...] = ()  # The leases whose work this run has ordered.
    sleeps: int = 0  # How many `sleep` jobs have run since the last work.

    @classmethod
    def parse(cls, text: str) -> "Resume":
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise UsageError("The input `resume` is malformed. Pass the last step job's output of that name.") from None


@dataclass(frozen=True)
class NextJob:
    """The job that follows a step job in its run. It does the work in the report's order, or else it sleeps."""

    resume: Resume
    seconds: int = 0  # How long it sleeps.
    minutes: int = 0  # The time limit for its work.


@dataclass(frozen=True)
class Ending:
    """How a job ended, and what it leaves to later jobs."""

    report: Report
    next_job: NextJob | None = None
    survey: sweep.Survey | None = None  # The latest survey, if the job swept.
    needs_sweep: bool = False  # The workflow should run its sweeping job.
    result_sha256: str | None = None  # The checksum of the result, if the job carried out an order.

    @property
    def exit_status(self) -> int:
        """A step job that another job follows succeeds, since a failed workflow may lose its outputs."""
        return 0 if self.next_job else self.report.exit_status


@dataclass
class Driver:
    """Drives one job. A run orders work for one item only, because its leases count as live until the run ends."""

    engine: Engine
    worker: Worker
    phase: Phase = "all"  # Whether this job does work, orders it, or leaves it to a new run.
    workflow: str = ""  # The file to dispatch for whatever has to follow. Without one, nothing is dispatched.
    # Step jobs run one at a time in a repository, so each may admit issues. They leave waits to `sleep` and the timer.
    is_step_job: bool = False
    tries: int = 0  # How many sweeps in a row got nowhere before this job.
    may_set_timer: bool = True
    _survey: sweep.Survey | None = None
    _resumed: Resume | None = None
    _ends: list[tuple[Report, Worker]] = field(default_factory=list)
    _needs_sweep: bool = False  # Something is due that this job cannot take.
    _needs_timer: bool = False

    def begin(self, target: EventTarget | None) -> Ending:
        """Advance the target's items as the first job of a run. Without a target, sweep the queue."""
        if not target:
            self._sweep()
            return self._finish()
        numbers = target.items(self.engine.observer.github)
        self.engine.observer.expect(target.likely)
        for number in numbers:
            if self._has_ordered:
                self._needs_sweep = True
            else:
                self._advance(number, self.worker)
        if numbers:
            self._sweep_if_others_may_move(was_closed=target.closes)
        elif target.or_sweep:
            self._sweep_now_or_later()
        return self._finish()

    def resume(self, resume: Resume, holder: Worker | None = None) -> Ending:
        """Continue a run after its work or its `sleep` job. After work, `holder` is the worker with the result."""
        self._resumed = resume
        self.engine.observer.expect(before_a_read(resume.number, resume.issue))
        self._advance(resume.number, replace(holder or self.worker, sender=resume.sender, focus=self._focus(resume)))
        self._sweep_if_others_may_move()
        return self._finish()

    # Items.

    @property
    def _has_ordered(self) -> bool:
        return any(ended.order for ended, _ in self._ends)

    def _focus(self, resume: Resume) -> str:
        return self.worker.focus if resume.has_focus else ""

    def _may_start_work(self, number: int) -> bool:
        return self.phase != "publish" and (self._resumed is None or self._resumed.number == number)

    def _advance(self, number: int, worker: Worker) -> Report:
        """Take an item's due steps, and remember how that ended."""
        ended = self._attempt(number, worker)
        step = ended.step
        # Whoever recorded a failed attempt leaves the next one to another worker. The journal bounds the attempts.
        may_retry = ended.moved and self.phase != "all"
        if may_retry and isinstance(step, Wait) and step.reason is Reason.FAILURE and not step.until:
            again = self._attempt(number, worker.without_result())
            if isinstance(again.step, Write) and not self.is_step_job:  # The phase `publish` reports the failure.
                again = replace(again, outcome="failed")
            ended = replace(again, detail=f"#{number}: {step.why} {again.detail}", moved=True, recorded=True)
        if isinstance(worker.last_outcome, Reviewed):
            worker = replace(worker, focus="")  # The focus was meant for one review.
        self._ends.append((ended, worker))
        return ended

    def _attempt(self, number: int, worker: Worker) -> Report:
        """Take an item's due steps as one worker. An error becomes a report if the job has more to do."""
        try:
            return self._take_steps(number, worker)
        except PipelineError as error:  # Even bad usage may concern this item alone, as a faulty deploy workflow does.
            if not (self.workflow or self._survey):
                raise
            return failure(number, error)

    def _take_steps(self, number: int, worker: Worker) -> Report:
        phase = self.phase if self._may_start_work(number) else "publish"
        return advance(self.engine, number, worker, phase, self._resumed.leases if self._resumed else ())

    # The queue.

    def _sweep_if_others_may_move(self, *, was_closed: bool = False) -> None:
        def makes_way(ended: Report) -> bool:
            if was_closed and ended.pull_request:  # Closing a pull request frees its issue and its place in the queue.
                return True
            if ended.opened:
                return True
            changed = ended.moved or self._resumed is not None
            return ended.is_held or waits_for(ended.step, Reason.QUEUED) or (changed and _frees_the_queue(ended))

        if any(makes_way(ended) for ended, _ in self._ends):
            self._sweep_now_or_later()

    def _sweep_now_or_later(self) -> None:
        if self.is_step_job and not self._has_ordered:
            self._sweep()
        else:
            self._needs_sweep = True

    def _sweep(self) -> None:
        """Take the writes that are due on every item, and then the work. Stop once a piece of work is ordered."""
        stuck = {each for ended, _ in self._ends if ended.outcome == "failed" for each in _numbers(ended)}
        try:
            deadline = None
            for _ in range(MAX_SURVEYS_WITH_WORK if self.phase == "all" else MAX_SURVEYS):
                # Runs are listed first: one that ends meanwhile has left its records for the survey to see.
                busy = self._items_with_a_run()
                self._survey = found = sweep.survey(self.engine, self.worker)
                deadline = deadline or self._now + MAX_SWEEP_TIME
                if not self._work_through(found, busy, stuck, deadline):
                    break
            else:
                self._needs_timer = True
        except PipelineError as error:
            self._fail(error)
            return
        seen = {ended.number for ended, _ in self._ends}
        self._ends += ((ended, self.worker) for ended in (*sweep.stopped_handoffs(found, seen), *found.reports))
        self._needs_timer |= bool(timer.watched(found))

    def _items_with_a_run(self) -> set[int]:
        """Return the items to leave to other runs. A job that can write needs no such list, since it sees leases."""
        return set()

    def _work_through(self, found: sweep.Survey, busy: set[int], stuck: set[int], deadline: datetime) -> bool:
        """Advance the survey's due items in order, and return whether that has put the survey out of date."""
        does_work = self.phase == "all"
        while chosen := sweep.choose(self.engine, found, busy, stuck):
            each, sender = min(chosen, key=lambda choice: _needs_work(choice[0]))
            if does_work and busy and _needs_work(each):
                break  # What has moved may lead to a rework, or bring a more urgent issue into the queue.
            if self._has_ordered or (_needs_work(each) and not self._may_start_work(each.number)):
                self._needs_sweep = True
                break
            if self.is_step_job and self._now > deadline:
                self._needs_timer = True
                break
            focus = self.worker.focus if does_work else ""  # A run's focus is meant for the item that it names.
            ended = self._advance(each.number, replace(self.worker, sender=sender, focus=focus))
            if ended.moved and ended.outcome != "failed":
                busy.add(each.number)
            else:
                stuck.update(_numbers(ended))
        made_way = any(ended.number in busy and _frees_the_queue(ended) for ended, _ in self._ends)
        return bool(busy) if does_work else made_way and not self._has_ordered

    @property
    def _now(self) -> datetime:
        return self.engine.observer.github.transport.now

    # What follows.

    def _fail(self, error: PipelineError) -> None:
        self._ends.append((failure(None, error), self.worker))

    def _finish(self) -> Ending:
        """Start whatever has to follow this job, because our own writes may start no workflow, and sum the job up."""
        latest = {ended.pull_request or ended.number: (ended, worker) for ended, worker in self._ends}.values()
        continued, next_job = self._next_job(latest) if self.is_step_job else (None, None)
        remarks = []
        try:
            remarks += self._dispatch([(ended, worker) for ended, worker in latest if isinstance(ended.step, Write)])
        except PipelineError as error:
            self._fail(error)
        self._needs_timer |= any(self._needs_watching(ended) for ended, _ in latest if ended is not continued)
        # The workflow sets the timer after a job that fails, but one that another job follows always succeeds.
        self._needs_timer |= bool(next_job) and any(ended.outcome == "failed" for ended, _ in self._ends)
        try:
            remarks += self._set_timer()
        except PipelineError as error:
            self._fail(error)
        reports = [ended for ended, _ in self._ends]
        ended = reports[0] if len(reports) == 1 else sweep.summed(reports)
        ended = replace(ended, detail=" ".join([ended.detail, *remarks]))
        if continued:
            ended = replace(ended, order=continued.order, order_sha256=continued.order_sha256)
        return Ending(ended, next_job, self._survey)

    def _set_timer(self) -> list[str]:
        """Set the timer if anything needs it, and return a remark on that."""
        if not (self.is_step_job and self._needs_timer):
            return []
        if not self.may_set_timer:
            return ["These workflows have no job `timer`, so a wait lasts until the next sweep. Run `pipeline init`."]
        tries = 0 if any(ended.recorded for ended, _ in self._ends) else self.tries + 1
        if tries > MAX_TRIES and not (self._survey and timer.watched(self._survey)):
            return []  # A step that stays due would have the timer and the sweep start each other for ever.
        return ["The timer is set."] if timer.Timer(self.engine, self.worker, self.workflow).set(tries) else []

    def _next_job(self, ends: Collection[tuple[Report, Worker]]) -> tuple[Report | None, NextJob | None]:
        """Return the report of the item with which this run continues, and the job that comes next."""
        leases, sleeps = (self._resumed.leases, self._resumed.sleeps) if self._resumed else ((), 0)
        for ended, worker in ends:
            if order := ended.order:
                minutes = math.ceil(parse_config(order.settings).limits.agent_minutes) + SPARE_MINUTES
                return ended, NextJob(_resume(ended, worker, (*leases, order.lease)), minutes=minutes)
        for ended, worker in ends:
            # Nobody knows when a run will end, and the timer can look more often for less.
            until = ended.step.until if isinstance(ended.step, Wait) and not ended.step.is_polled else None
            if until and ended.number and self._may_start_work(ended.number) and sleeps < len(MIN_SLEEPS):
                seconds = max(math.ceil((until - self._now).total_seconds()), MIN_SLEEPS[sleeps])
                if seconds <= MAX_WAIT:
                    return ended, NextJob(_resume(ended, worker, leases, sleeps + 1), seconds=seconds)
        return None, None

    def _dispatch(self, cut_short: list[tuple[Report, Worker]]) -> list[str]:
        """Dispatch runs for what this one cannot take, and return a remark for each.

        `cut_short` are the items that stopped before a lease.
        """
        own = [_resume(*each) for each in cut_short if self._resumed and each[0].number == self._resumed.number]
        remarks = []
        for resume in own:
            # A step job cannot see a run that has yet to start, so between two runs an issue loses its admission.
            sender = "wake" if self.is_step_job and resume.sender == "sweep" else resume.sender
            self.engine.dispatch(self.workflow, number=resume.number, sender=sender, focus=self._focus(resume))
            remarks.append(f"A new run for #{resume.number} follows.")
        if self.workflow and (self._needs_sweep or len(cut_short) > len(own)):
            remarks += self._dispatch_sweep()
        return remarks

    def _dispatch_sweep(self) -> list[str]:
        """Dispatch the workflow that sweeps, and return a remark on that."""
        if self.is_step_job:
            self.engine.dispatch(self.workflow)
            return ["A sweep follows."]
        # That sweep may dispatch this item again, and without progress the two would never end.
        if not (self._resumed or any(ended.recorded for ended, _ in self._ends)) or self.engine.observer.is_paused:
            return []
        path = PurePosixPath(self.workflow)
        try:
            self.engine.dispatch(f"{path.stem}-wake{path.suffix}", after=self.worker.run)
        except PipelineError as error:  # A hand-written set-up may have no such workflow.
            return [f"{error} The next sweep continues from here."]
        return ["A sweep follows."]

    def _needs_watching(self, ended: Report) -> bool:
        """Return whether the item could be forgotten unless the timer looks at it again."""
        step = ended.step
        if isinstance(step, Wait) and step.reason is Reason.WORKING and not step.until:
            return self._resumed is not None  # Another run finishes its work, but this run's own lease just lapses.
        if ended.left_lease and not ended.is_held:
            return True  # The next step job may take that lease for live, and leave the item to us.
        return timer.may_end_silently(step)


def run_here(engine: Engine, worker: Worker, number: int | None = None) -> Report:
    """Advance one item, or else the whole queue. All work is done in this process, and no run is dispatched."""
    return Driver(engine, worker).begin(EventTarget((number,)) if number else None).report


def _frees_the_queue(ended: Report) -> bool:
    """Return whether others may move now, because the item is finished, stopped, handed to a maintainer or queued."""
    step = ended.step
    if isinstance(step, Wait):
        is_handed_over = step.who == "maintainer" and (step.is_problem or not ended.pull_request)
        return step.reason is Reason.QUEUED or is_handed_over
    return isinstance(step, Done)


def _needs_work(queued: QueueItem) -> bool:
    return not isinstance(queued.step, Write) or starts_work(queued.step)


def _numbers(ended: Report) -> list[int]:
    return [number for number in (ended.number, ended.pull_request) if number]


def _resume(ended: Report, worker: Worker, leases: tuple[int, ...] = (), sleeps: int = 0) -> Resume:
    """Return where to continue. That is the pull request once there is one, which nobody has asked for by number."""
    number = ended.order.number if ended.order else _numbers(ended)[-1]
    sender = worker.sender if number == ended.number else "wake"
    has_focus = bool(worker.focus)
    return Resume(number=number, issue=ended.issue, sender=sender, has_focus=has_focus, leases=leases, sleeps=sleeps)
