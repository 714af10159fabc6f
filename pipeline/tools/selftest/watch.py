"""Watches the runs of the workflows that `init` writes, and says where one went wrong."""

import re
from collections.abc import Callable

from pipeline.github import parsing
from pipeline.protocol.questions import FailureLog, Run
from pipeline.tools.onboarding.render import CALLER, WORKFLOWS
from pipeline.tools.selftest import marks
from pipeline.tools.selftest.scratch import PATIENCE, POLL_SECONDS, Scratch

MAX_PART_SECONDS = 1200  # For one part of the story. The longest has nine jobs, from the triage to the offer.
_FAILURES = ("failure", "startup_failure", "timed_out")
_NO_RUN = "Look for a notice on the repository's Actions tab, and at its policies under Settings, Actions."
_ERROR = re.compile(r"(?:##\[error\]|::error[^:]*::)(.+)")


class Watch:
    """Watches only the runs that start from now on, because those of an earlier selftest may have failed."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._patience = PATIENCE + scratch.wait  # The seconds in which an event has to start a run.
        self._earlier = {run.id for run in latest_runs(scratch)}

    def runs(self) -> list[Run]:
        """Returns the runs, oldest first."""
        return [run for run in reversed(latest_runs(self._scratch)) if run.id not in self._earlier]

    def start_by(self, event: str) -> str | None:
        """Waits for this event's run of pipeline.yml, up to its end. Returns what went wrong, if anything did."""
        scratch = self._scratch

        def look() -> list[Run]:
            return [run for run in self.runs() if (run.file.endswith(CALLER) and run.event == event) or _is_bad(run)]

        if not scratch.until(look, self._patience):
            return f"The event `{event}` started no run of {CALLER} within {self._patience} seconds. {_NO_RUN}"
        scratch.need_runner(lambda: (run.id for run in look()))
        if fault := self.follow(lambda: True):
            return fault
        return None if any(run.conclusion == "success" for run in look()) else f"No job ran in {look()[-1].url}."

    def follow(self, is_finished: Callable[[], bool]) -> str | None:
        """Waits until no run is left and the work is finished. Returns what went wrong, if anything did."""
        seconds = MAX_PART_SECONDS + self._scratch.wait
        runs: list[Run] = []
        idle = 0
        for _ in range(0, seconds, POLL_SECONDS):
            before, runs = runs, self.runs()
            # A failed run starts the timer, which tries again for over an hour, so its successors are not waited for.
            if bad := next(filter(_is_bad, runs), None):
                return _explain(self._scratch, bad)
            if all(run.conclusion for run in runs):
                if is_finished():
                    return None
                idle = idle + POLL_SECONDS if runs == before else 0
                if idle >= self._patience:
                    return f"No run started within {self._patience} seconds to take the next step. {_NO_RUN}"
            self._scratch.sleep(POLL_SECONDS)
        latest = next((run for run in runs if not run.conclusion), runs[-1])
        return f"The runs had not ended after {seconds // 60} minutes. Look at {latest.url}."


def latest_runs(scratch: Scratch) -> list[Run]:
    """Returns the pipeline's runs among the repository's last 30. Longer lists would swell the recording."""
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
    # The log comes from a signed address, which no recording holds.
    log = FailureLog(run.id, job["id"])
    errors = scratch.recorder.without_replay(lambda: _ERROR.findall(scratch.github.answer(log))[:1])
    return f"The job `{job['name']}` failed in {run.url}. {errors[0] if errors else 'That page says why.'}"
