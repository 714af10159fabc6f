"""The timer: one job for the whole repository, which watches the waits that end without starting a workflow.

GitHub's schedules fire hours late (https://github.com/IronSecCo/ironclaw/issues/620), so the timer is a dispatched run
of the pipeline's own workflow. It only reads and dispatches. It starts a sweep once a step is due, or else the next
timer before its runner's time is up.

Its runs are named `timer-N`, and the sweeps that it starts `sweep-N`. N counts the sweeps in a row that got nowhere.
The higher it is, the later the timer takes its first look, and at `MAX_TRIES` the tries end.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from pipeline.engine import sweep
from pipeline.engine.engine import Engine
from pipeline.engine.report import Report
from pipeline.errors import Outage, UsageError
from pipeline.protocol.labels import MAX_TRIES, SWEEP_RUN, TIMER_RUN, WORKFLOW_PREFIX
from pipeline.protocol.questions import RecentRuns
from pipeline.protocol.steps import Reason, Step, Wait, waits_for
from pipeline.protocol.worker import Worker
from pipeline.protocol.writes import Write
from pipeline.stages.schedule import QueueItem

MINUTES = 13  # How long one job waits. The slim runner ends it after 15.
MINUTES_BETWEEN_READS = 2
MAX_READS = 5  # How many items are read each time, so that the timer leaves most of the rate limit to others.
MAX_TIME_AHEAD = timedelta(minutes=90)  # No runner is held for a time that is further off.
MAX_RUN_AGE = timedelta(minutes=30)  # An older run of the timer that has not ended is stuck, and will serve nobody.
# How long a wait is watched after its item's last activity. Then it is left to the sweeps.
MAX_WATCH = timedelta(hours=1)
MAX_CLOSE_WATCH = timedelta(hours=6)  # For a wait that `_is_watched_closely`.

_NEVER_WATCHED = (Reason.QUEUED, Reason.OTHER_STAGE, Reason.DAILY_CAP)
_ENDED_BY_AN_EVENT = (Reason.CHECKS, Reason.WORKFLOW, Reason.WORKING)


def tries_in(name: str) -> int | None:
    """Return the count in `timer-N` or `sweep-N`, or None if the input `number` is neither."""
    found = re.fullmatch(rf"(?:{TIMER_RUN}|{SWEEP_RUN})([0-{MAX_TRIES}])", name)
    return int(found[1]) if found else None


def may_end_silently(step: Step | None) -> bool:
    """Return whether the step is a wait that can end soon, with no event to say so."""
    if not isinstance(step, Wait) or step.follow or step.reason in _NEVER_WATCHED:
        return False
    if _is_watched_closely(step) or step.ends_silently:
        return True
    return not step.is_for_person and step.reason not in _ENDED_BY_AN_EVENT


def watched(found: sweep.Survey) -> list[QueueItem]:
    """Return the items that are worth holding a runner for."""
    return [each for each in found.queue if may_end_silently(each.step) and _is_worth_watching(each)]


def _is_worth_watching(queued: QueueItem) -> bool:
    item, step = queued.item, queued.step
    if isinstance(step, Wait) and step.until and step.until > item.now + MAX_TIME_AHEAD:
        return False
    return item.now - item.last_activity < (MAX_CLOSE_WATCH if _is_watched_closely(step) else MAX_WATCH)


def _is_watched_closely(step: Step) -> bool:
    """Return whether the wait is for a time or for a machine. Any other is read only once in each timer job."""
    return isinstance(step, Wait) and (bool(step.until) or step.is_polled or step.reason is Reason.OUTAGE)


@dataclass(frozen=True)
class Timer:
    engine: Engine
    worker: Worker
    workflow: str  # The file that runs the step jobs.

    def set(self, tries: int = 0) -> bool:
        """Make sure that a timer starts after this job's writes. Return False if the pipeline is paused."""
        if self.engine.observer.is_paused:  # gate: paused-timer
            return False
        if len(self._other_runs()) < 2:  # They run one at a time, so the second has yet to begin.
            self.engine.dispatch(self.workflow, number=f"{TIMER_RUN}{min(tries, MAX_TRIES)}")
        return True

    def run(self, tries: int) -> Report:
        """Run the timer's job. Bad usage does not fail it, because the workflow would then start another timer."""
        try:
            return self._wait(tries)
        except UsageError as error:
            return Report("needs-human", str(error))

    def _wait(self, tries: int) -> Report:
        began, first_look = time.monotonic(), min(2**tries, MINUTES - 1)
        waiting: list[QueueItem] = []
        for minute in range(1, MINUTES + 1):
            self.engine.sleep(60)
            # If each timer made way before it had looked, a stream of events would keep all from looking.
            if minute > MINUTES_BETWEEN_READS and self._has_successor():
                return Report("empty", "A newer timer takes over.")
            is_late = time.monotonic() - began > 60 * (MINUTES - 1)  # Reading takes time too.
            changed = self._changed(waiting) if minute % MINUTES_BETWEEN_READS == 0 else []
            if any(isinstance(step, Write) for step in changed):
                return self._start_sweep(tries)
            if changed or minute == first_look or (is_late and minute < first_look):
                found = sweep.survey(self.engine, self.worker)
                if sweep.choose(self.engine, found):
                    return self._start_sweep(tries)
                waiting = watched(found)
                if found.is_paused or not waiting:
                    return sweep.summed([each for each in found.reports if not each.bad_usage])
            if is_late:
                break
        self.set()
        return Report("done", "The next timer follows.", moved=True)

    def _has_successor(self) -> bool:
        with suppress(Outage):  # The delay before the first look is there to outlast an outage.
            return any(run > (self.worker.run or 0) for run in self._other_runs())
        return False

    def _start_sweep(self, tries: int) -> Report:
        self.engine.dispatch(self.workflow, number=f"{SWEEP_RUN}{tries}")
        return Report("done", "A step is due, so a sweep follows.", moved=True)

    def _changed(self, waiting: list[QueueItem]) -> list[Step]:
        """Read the items whose time has come, which costs less than a survey. Return the steps that end a wait."""
        now, worker = self.engine.observer.github.transport.now, replace(self.worker, sender="wake")
        waits = [(each.number, each.step) for each in waiting if isinstance(each.step, Wait)]
        due = [(number, wait) for number, wait in waits if _is_watched_closely(wait) and (wait.until or now) <= now]
        changed = []
        for number, wait in due[:MAX_READS]:
            _, step = self.engine.next_step(number, worker)
            if not (waits_for(step, wait.reason) and _is_watched_closely(step)):
                changed.append(step)
        return changed

    def _other_runs(self) -> list[int]:
        """Return the ids of the timer's runs that have not ended, apart from this one."""
        github = self.engine.observer.github
        return [
            run.id
            for run in github.answer(RecentRuns(self.workflow))
            if run.title.startswith(f"{WORKFLOW_PREFIX} #{TIMER_RUN}")
            and run.event == "workflow_dispatch"  # A fork's copy of the workflow can give its runs any title.
            and run.id != self.worker.run
            and run.conclusion is None
            and github.transport.now - run.created_at < MAX_RUN_AGE
        ]
