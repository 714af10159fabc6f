"""Runs `fix.verify` on commits as they are, to compare a change with. The base is run while the agent works."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pipeline.protocol.orders import BaseRun
from pipeline.work.beside import Beside, Later
from pipeline.work.clones import Clone, Clones
from pipeline.work.job import VERIFY, FailedCommand, Job

Runs = list[FailedCommand | None]  # How each run on one commit ended.


def run_once(job: Job, clones: Clones, clone: Clone, commands: Sequence[str] = ()) -> FailedCommand | None:
    """Runs `fix.verify`, or these of its commands, in this copy. If its `setup` has failed, that is the failure."""
    failure = clone.failure or job.run(VERIFY, commands or job.config.fix.verify, clones.sandbox(clone))
    if not failure or clone.failure:
        return failure
    return failure.with_remark(clones.describe_missing(clone.worktree.submodules))


@dataclass(frozen=True)
class _Ended:
    runs: Runs
    seconds: int


class Suites:
    def __init__(self, job: Job, clones: Clones, beside: Beside, report_file: Path) -> None:
        self._job, self._clones, self._beside = job, clones, beside
        self._first: dict[str, Later[_Ended]] = {}
        self._again: dict[str, Later[_Ended]] = {}
        self.report_file = report_file  # For an agent that starts before the base's run has ended.

    @property
    def on_base(self) -> Later[_Ended] | None:
        return self._first.get(self._job.order.trusted)

    def start_on_base(self) -> None:
        if self._job.config.fix.verify and not self._clones.base.failure and self._clones.can_run_side_by_side():
            self._start(self._job.order.trusted)

    @property
    def known_of_base(self) -> BaseRun | None:
        """What this job or an earlier one has seen of the base. It waits for nothing."""
        order, later = self._job.order, self.on_base
        if later and later.has_ended_well:
            return _summed_up(order.trusted, later.result())
        return order.base_run if order.base_run and order.base_run.commit == order.trusted else None

    def failure_on(self, commit: str) -> FailedCommand | None:
        """The failure on this commit, if it came twice."""
        return self._start(commit).result().runs[-1]

    def all_runs(self, commit: str) -> Runs:
        again = self._again.get(commit)
        return self._start(commit).result().runs + (again.result().runs if again and again.has_started else [])

    def look_again(self, commit: str) -> None:
        """Starts one more run on a commit that has passed, where nobody has to wait for it. It may be flaky."""
        first = self._first.get(commit)
        has_passed = first and first.has_ended_well and first.result().runs == [None]
        if has_passed and commit not in self._again and self._clones.can_run_side_by_side():
            task = partial(self._run, self._clones.ready(commit, commit), tries=1)
            self._again[commit] = self._beside.start(f"a second run of `{VERIFY}` on {commit[:7]}", task)

    def _start(self, commit: str) -> Later[_Ended]:
        if commit not in self._first:
            task = partial(self._run_and_report, commit, self._clones.ready(commit, commit))
            self._first[commit] = self._beside.start(f"`{VERIFY}` on {commit[:7]}, without the change", task)
        return self._first[commit]

    def _run_and_report(self, commit: str, ready: Clone, job: Job) -> _Ended:
        is_base, kept = commit == job.order.trusted, self._job.kept
        ended: _Ended = (is_base and kept.get("passed")) or self._run(ready, job, tries=2)
        if is_base and ended.runs == [None]:
            kept["passed"] = ended
        if is_base:
            logs = (failure.log for failure in ended.runs if failure)
            self.report_file.write_text("\n\n".join([_summed_up(commit, ended).in_words, *logs]) + "\n", "utf-8")
        return ended

    def _run(self, ready: Clone, job: Job, tries: int) -> _Ended:
        runs: Runs = []
        while len(runs) < tries and None not in runs:
            with self._clones.use(ready) as clone:
                started = time.monotonic()
                runs.append(run_once(job, self._clones, clone))
                seconds = round(time.monotonic() - started)
                if ready.head == job.order.trusted and len(runs) == 1:
                    self._clones.keep_caches(clone)
        return _Ended(runs, seconds)


def _summed_up(commit: str, ended: _Ended) -> BaseRun:
    failed = [failure is not None for failure in ended.runs]
    return BaseRun(
        commit=commit, result="fails" if all(failed) else "flaky" if any(failed) else "passes", seconds=ended.seconds
    )
