"""Starts a run for each event that a workflow asks for, and moves the time."""

import math
import os
from dataclasses import replace

from pipeline.simulator import workflows
from tests.actions.hosted import triggers
from tests.actions.hosted.clock import Clock
from tests.actions.hosted.events import HEADS, Events
from tests.actions.hosted.graph import Graph
from tests.actions.hosted.groups import Groups, Scope
from tests.actions.hosted.language import node, render, text
from tests.actions.hosted.records import Durations, Played
from tests.actions.hosted.schedule import Schedule
from tests.actions.hosted.sources import Source, Sources

DAY = 86_400


class Hosted:
    """Plays all that happens on `sim` from now on, whose clock must be frozen. It moves only in `settle` and `wait`.

    `product` is the repository whose actions and workflows are this checkout's, and `path` is the jobs' PATH.
    `seed` chooses how late scheduled runs start. With None they are on time.
    """

    def __init__(self, sim, folder, *, product="acme/patch-pipeline", secrets=None, durations=None, path=None, seed=0):
        node()  # A test without it is skipped here, and not inside a job's thread.
        folder.mkdir(parents=True, exist_ok=True)
        self.sim, self.folder, self.path = sim, folder, path or os.environ["PATH"]
        self.secrets, self.durations = secrets or {}, durations or Durations()
        self.clock, self.sources = Clock(sim), Sources(sim, product)
        self.groups = Groups(self.clock)
        self.jobs = []
        self._events, self._seen, self._played = Events(sim), len(sim.history), {}
        self._schedule = Schedule(sim.now, seed)
        self._files = None, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.clock.close()

    def settle(self, within=DAY):
        """Plays until no run is left. Gives the jobs that started."""
        start, limit = len(self.jobs), self.sim.now + within
        while self._play_this_moment():
            assert self.clock.next_alarm <= limit, "the runs do not come to rest"
            self._advance(limit)
        return self.jobs[start:]

    def wait(self, seconds, until=lambda: False):
        """Plays for that long, or until the condition holds. Gives the jobs that started."""
        start, limit = len(self.jobs), self.sim.now + seconds
        self._play_this_moment()
        while self.sim.now < limit and not until():
            self._advance(limit)
            self._play_this_moment()
        return self.jobs[start:]

    def _play_this_moment(self):
        """Whether any run is left."""
        self._deliver()
        while self.clock.move_one():
            self._deliver()
        return bool(self.clock.tasks)

    def _advance(self, limit):
        """To the next alarm, the next scheduled run or `limit`, whichever comes first."""
        crons = [(path, each["cron"]) for path, file in self._enabled() for each in file["on"].get("schedule", ())]
        target, due = self._schedule.advance(crons, math.ceil(min(limit, self.clock.next_alarm)))
        self.sim.advance(max(0, target - self.sim.now))
        for path, cron in due:
            self._start(path, self._events.new("schedule", None, "maintainer", lambda _, cron=cron: {"schedule": cron}))

    def _enabled(self):
        if (tip := self.sim.tip()) != self._files[0]:
            paths = (each.path for each in workflows.workflows(self.sim.hub))
            self._files = tip, {path: self.sources.workflow(Source(self.sim.repo, tip), path) for path in paths}
        return [(path, file) for path, file in self._files[1].items() if path not in self.sim.state.disabled_workflows]

    def _deliver(self):
        while self._seen < len(self.sim.history):
            change = self.sim.history[self._seen]
            self._seen += 1
            if change.action in ("RunStarted", "RunChanged"):
                self._follow_the_api(change)
            for event in self._events.of(change):
                for path, file in self._enabled():
                    if triggers.wants(file, event):
                        self._start(path, event)

    def _follow_the_api(self, change):
        """The simulator itself takes a dispatch, a re-run, an approval and a cancellation."""
        run = self.sim.state.runs[change.data["id"]]
        played = self._played.get(run.id)
        if not played and run.event == "workflow_dispatch" and run.attempts[-1].status == "queued":
            details = {"inputs": run.inputs, "ref": HEADS + run.branch, "workflow": run.path}
            place = {"sha": run.sha, "branch": run.branch, "ref": HEADS + run.branch}
            event = self._events.new(run.event, None, run.attempts[0].actor, lambda _: details, **place)
            self._play(Played(run, event))
        elif played and change.data.get("status") == "queued":
            # The simulator guesses the jobs of the new attempt, and here they come as they really start.
            for guess in workflows.jobs(self.sim.hub, run):
                if guess.conclusion != "success":
                    del self.sim.state.checks[guess.id]
            self._play(replace(played, scope=Scope()))
        elif played and change.data.get("conclusion") == "cancelled":
            played.scope.cancel()

    def _start(self, path, event):
        hub, file = self.sim.hub, self._files[1][path]
        contexts = {"github": self._github(event, path, file), "inputs": {}, "vars": self.sim.state.variables}
        title = text(render(file.get("run-name"), contexts)).strip() or file["name"]
        run = workflows.start(
            hub, event.actor, workflows.find(hub, path), event.name, event.sha, event.branch, title, {}
        )
        self._events.depths[run.id] = event.depth
        if event.held:
            self._played[run.id] = Played(run, event)
            workflows.set_status(hub, None, run, "completed", "action_required")
        else:
            self._play(Played(run, event))

    def _play(self, played):
        run, event, hub = played.run, played.event, self.sim.hub
        self._played[run.id], attempt = played, run.attempts[-1]
        source = Source(self.sim.repo, run.sha if run.event == "workflow_dispatch" else self.sim.tip())
        file = self.sources.workflow(source, run.path)
        github = self._github(event, run.path, file) | {
            "run_id": str(run.id),
            "run_number": str(run.number),
            "run_attempt": str(len(run.attempts)),
            "triggering_actor": attempt.actor,
        }
        declared = file["on"].get("workflow_dispatch", {}).get("inputs", {}) if run.event == "workflow_dispatch" else {}
        flags = {name: run.inputs.get(name) == "true" for name in declared if declared[name].get("type") == "boolean"}
        secrets = {} if event.from_fork else self.secrets
        graph = Graph(self, played, source, run.path, played.scope, github, run.inputs | flags, secrets)
        graph.check()

        def play():
            conclusion = graph.play(on_pending=lambda: workflows.set_status(hub, None, run, "pending"))
            if attempt.status != "completed":
                workflows.set_status(hub, None, run, "completed", conclusion)

        self.clock.spawn(play)

    def _github(self, event, path, file):
        sim, pull = self.sim, event.payload.get("pull_request")
        return {
            "event": event.payload,
            "event_name": event.name,
            "actor": event.actor,
            "sha": sim.tip() if event.name == "pull_request_target" else event.sha,
            "ref": event.ref,
            "ref_name": event.ref.split("/", 2)[2],
            "head_ref": pull["head"]["ref"] if pull else "",
            "base_ref": pull["base"]["ref"] if pull else "",
            "repository": sim.repo,
            "repository_owner": sim.repo.partition("/")[0],
            "workflow": file["name"],
            "workflow_ref": f"{sim.repo}/{path}@{event.ref}",
            "server_url": sim.server,
            "api_url": sim.api,
            "graphql_url": sim.graphql,
        }
