"""A scratch repository on the simulator, with a stand-in for GitHub Actions."""

import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from vcr.patch import force_reset

from pipeline.simulator import Simulator
from pipeline.tools.onboarding.action_ref import parse_action
from pipeline.tools.selftest import session
from pipeline.tools.selftest.probes import story
from tests.actions.hosted import Durations, Hosted

ACTION = f"acme/patch-pipeline@{'a' * 40}"


@dataclass
class Site:
    sim: Simulator
    hosted: Hosted | None
    recording: Path

    def sleep(self, seconds):
        with force_reset():  # The jobs run in this process, and their requests are no part of the recording.
            (self.hosted.wait if self.hosted else self.sim.advance)(seconds)

    def environ(self, token):
        return {"PATH": os.environ["PATH"], "GITHUB_ACTOR": "maintainer", **self.sim.env(token)}

    def install(self):
        assert session.install(self.environ("maintainer"), parse_action(ACTION), self.sleep) == []

    def run(self, token, *names, **environ):
        chosen = session.choose(names)
        return session.run(self.environ(token) | environ, chosen, self.recording, wait=60, sleep=self.sleep)

    def run_workflows(self, token="maintainer"):
        """What `--install` does after it has installed."""
        options = {"wait": 60, "sleep": self.sleep, "action": parse_action(ACTION)}
        return session.run(self.environ(token), story.ASSUMPTIONS, self.recording, **options)

    def contents(self):
        """All that a selftest must leave as it was."""
        state, git = self.sim.state, self.sim.hub.objects
        return {
            "branches": sorted(ref for ref in state.refs[self.sim.repo] if ref.startswith("refs/heads/")),
            "files": git.commit(self.sim.tip()).tree,
            "open": [number for number, thread in state.threads.items() if thread.is_open],
            "labels": sorted(label["name"] for label in self.sim.rest("maintainer", "GET", "labels?per_page=100")),
            "rules": sorted(state.rules),
            "runs": [run.path for run in state.runs.values() if run.attempts[-1].status != "completed"],
        }


@contextmanager
def scratch(folder, *, runners=True, files=None):
    with ExitStack() as stack:
        sim = stack.enter_context(
            Simulator("acme/scratch", files={"README.md": "Scratch\n", **(files or {})}, frozen=True)
        )
        hosted = runners and stack.enter_context(Hosted(sim, folder / "runners", durations=Durations(1, 1, 1)))
        yield Site(sim, hosted or None, folder / "selftest.json")


def results(outcome, *kinds):
    return {row.assumption.name: row.detail for row in outcome.rows if row.result in kinds}
