"""Watches the runs of the workflows that `init` writes, and says where one went wrong."""

import re
from collections.abc import Callable

from pipeline.errors import Untried
from pipeline.github import parsing
from pipeline.protocol.questions import FailureLog, Run
from pipeline.tools.onboarding.render import CALLER, WORKFLOWS
from pipeline.tools.selftest import marks
from pipeline.tools.selftest.scratch import PATIENCE, Scratch

MAX_BUSY = 1200  # Seconds. One run has nine jobs, from the triage to the offer.
MAX_RUNS = 10  # For one part of the story.
_FAILURES = ("failure", "startup_failure", "timed_out")
_STARTED = ("in_progress", "completed", "action_required")
_NO_RUN = "Look for a notice on the repository's Actions tab, and at its policies under Settings, Actions."
_ERROR = re.compile(r"(?:##\[error\]|::error[^:]*::)(.+)")


class Watch:
    """Sees the runs that start after it was made. An earlier selftest's may have failed."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._patience = PATIENCE + scratch.wait  # For an event to start a run.
        self._earlier = {run.id for run in latest_runs(scratch)}

    def runs(self) -> list[Run]:
        """Returns the runs, oldest first."""
        return [run for run in reversed(latest_runs(self._scratch)) if run.id not in self._earlier]

    def start_by(self, event: str) -> str | None:
        """Waits for this event's run of pipeline.yml, up to its end. Returns what went wrong, if anything did."""
        scratch = self._scratch

        def look() -> list[Run]:
            return [run for run in self.runs() if (run.file.endswith(CALLER) and run.event == event) or _is_bad(run)]

        def has_started() -> bool:
            return any(scratch.rest("GET", f"actions/runs/{run.id}")["status"] in _STARTED for run in look())

        if not scratch.until(look, self._patience):
            return f"The event `{event}` started no run of {CALLER} within {self._patience} seconds. {_NO_RUN}"
        if not scratch.until(has_started, scratch.wait):
            raise Untried(f"No runner took a run within {scratch.wait} seconds. Check Actions, or raise --wait.")
        if fault := self.follow(lambda: None):
            return fault
        return None if any(run.conclusion == "success" for run in look()) else f"No job ran in {look()[-1].url}."

    def follow(self, due: Callable[[], str | None]) -> str | None:
        """Waits until no run is left and `due` names no further step. Returns what went wrong, if anything did."""
        for _ in range(MAX_RUNS):
            self._scratch.until(lambda: all(run.conclusion for run in self.runs()), MAX_BUSY)
            runs = self.runs()
            if bad := next(filter(_is_bad, runs), None):
                return _explain(self._scratch, bad)
            if not (step := due()):
                return None
            if not self._moves_on(runs, due):
                if busy := next((run for run in runs if not run.conclusion), None):
                    return f"The run {busy.url} did not end in time. {step}"
                return f"No run started within {self._patience} seconds to take the next step. {step} {_NO_RUN}"
        return f"The work was not finished after {MAX_RUNS} runs. {due()}"

    def _moves_on(self, runs: list[Run], due: Callable[[], str | None]) -> bool:
        """Whether the runs change, or the last one's writes show after all."""
        return bool(self._scratch.until(lambda: self.runs() != runs or not due(), self._patience))


def latest_runs(scratch: Scratch) -> list[Run]:
    """Returns those among the repository's last 30 runs. Each look is recorded, so it reads no more."""
    listed = map(parsing.run, scratch.rest("GET", "actions/runs")["workflow_runs"])
    return [run for run in listed if run.file in map(marks.workflow_path, WORKFLOWS)]


def _is_bad(run: Run) -> bool:
    # It is normal that the relay is held on a pull request that GITHUB_TOKEN opened.
    return run.conclusion in _FAILURES or (run.is_held and run.file.endswith(CALLER))


def _explain(scratch: Scratch, run: Run) -> str:
    if run.is_held:
        return f"GitHub holds the run {run.url} until someone approves it."
    jobs = scratch.pages(f"actions/runs/{run.id}/jobs", "jobs")
    if not (job := next((job for job in jobs if job["conclusion"] in _FAILURES), None)):
        return (
            f"GitHub could not load {run.file}, or a workflow that it calls. {run.url} gives the reason. "
            "The commit of Patch Pipeline must be pushed, its repository must be public or shared with this one, "
            "and the policy under Settings, Actions must allow it."
        )
    errors = _ERROR.findall(scratch.github.answer(FailureLog(run.id, job["id"])))
    return f"The job `{job['name']}` failed in {run.url}. {errors[0] if errors else 'Its log says why.'}"
