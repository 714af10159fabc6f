"""Plays the jobs of one workflow file: `needs`, `if`, permissions, groups, and the workflows that it calls."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pipeline.simulator import checks, workflows
from pipeline.simulator.simulator import PERMISSIONS
from tests.actions.hosted.groups import Scope
from tests.actions.hosted.language import Invalid, NotModelled, holds, listed, render, text, texts
from tests.actions.hosted.records import Played
from tests.actions.hosted.sources import Source
from tests.actions.hosted.steps import Runner

DEFAULT_PERMISSIONS = {"contents": "read"}
DEEPEST_CALL = 10
_LEVELS = (None, "read", "write")
_EMPTY = {"string": "", "boolean": False, "number": 0}


@dataclass
class Graph:
    hosted: Any  # The service, which imports this module.
    played: Played
    source: Source
    path: str
    scope: Scope
    github: dict
    inputs: dict
    secrets: dict
    granted: dict | None = None  # By the caller, if there is one.
    prefix: str = ""  # The names of the calling jobs.
    ended: dict = field(default_factory=dict)  # By job: its `result` and `outputs`.

    def __post_init__(self):
        self.workflow = self.hosted.sources.workflow(self.source, self.path)
        self.jobs = self.workflow["jobs"]
        self.contexts = {"github": self.github, "inputs": self.inputs, "vars": self.hosted.sim.state.variables}

    def check(self, depth=1):
        """What GitHub refuses before any job starts, even one that would be skipped."""
        if depth > DEEPEST_CALL:
            raise Invalid(f"{self.path}: workflows are nested more than {DEEPEST_CALL} deep.")
        for key, job in self.jobs.items():
            if "strategy" in job:
                raise NotModelled("A matrix")
            if unknown := set(listed(job.get("needs"))) - set(self.jobs):
                raise Invalid(f"{self.path}: `{key}` needs {sorted(unknown)}, which it does not have.")
            for name, level in self._permissions(job).items():
                if self.granted is not None and _LEVELS.index(level) > _LEVELS.index(self.granted.get(name)):
                    raise Invalid(f"{self.path}: `{key}` asks for `{name}: {level}`, which its caller does not grant.")
            if "uses" in job:
                called = self._called(job)
                called._check_given("inputs", job.get("with", {}))
                if job.get("secrets") != "inherit":
                    called._check_given("secrets", job.get("secrets", {}))
                elif _owner(called.source) != _owner(self.source):
                    raise Invalid(f"{self.path}: `secrets: inherit` does not reach another owner's workflow.")
                called.check(depth + 1)

    def play(self, on_pending=lambda: None):
        """Gives the conclusion."""
        clock, concurrency = self.hosted.clock, render(self.workflow.get("concurrency"), self.contexts)
        with self.hosted.groups.turn(concurrency, self.scope, on_pending):
            if self.scope.cancelled:
                return "cancelled"
            for key in self.jobs:
                clock.spawn(partial(self._play_job, key))
            clock.wait(until=lambda: len(self.ended) == len(self.jobs))
        results = {each["result"] for each in self.ended.values()} | ({"cancelled"} if self.scope.cancelled else set())
        return next(result for result in ("cancelled", "failure", "success", "skipped") if result in results)

    def _play_job(self, key):
        job, needs = self.jobs[key], listed(self.jobs[key].get("needs"))
        self.hosted.clock.wait(until=lambda: all(each in self.ended for each in needs))
        contexts = self.contexts | {"needs": {each: self.ended[each] for each in needs}}
        name = self.prefix + str(render(job.get("name", key), contexts))
        # The status functions look at all ancestors, so a skip passes even through a job that ran.
        before = {self.ended[each]["result"] for each in self._ancestors(key)}

        def wanted(cancelled):
            status = {"success": before <= {"success"} and not cancelled, "failure": "failure" in before}
            return holds(job.get("if"), contexts, cancelled=cancelled, **status)

        hub, run = self.hosted.sim.hub, self.played.run
        earlier = workflows.jobs(hub, run) if len(run.attempts) > 1 else ()
        if kept := [each for each in earlier if each.name == name and each.conclusion == "success"]:
            result, outputs = kept[0].conclusion, self.played.outputs.get(name, {})  # Only failed jobs are re-run.
        elif not wanted(self.scope.cancelled):
            result, outputs = "cancelled" if self.scope.cancelled else "skipped", {}
            workflows.add_job(hub, run, name, result)
        else:
            scope = Scope(None if wanted(cancelled=True) else self.scope)
            result, outputs = (self._call if "uses" in job else self._run)(key, name, contexts, scope)
        self.played.outputs[name] = outputs
        self.ended[key] = {"result": result, "outputs": outputs}

    def _run(self, key, name, contexts, scope):
        job, hosted, hub = self.jobs[key], self.hosted, self.hosted.sim.hub
        check = workflows.add_job(hub, self.played.run, name)
        pending = partial(checks.set_check, hub, check, None, "pending")
        with hosted.groups.turn(render(job.get("concurrency"), contexts), scope, pending):
            hosted.clock.wait(hosted.durations.queued, lambda: scope.cancelled)
            result, outputs = "cancelled", {}
            if not scope.cancelled:
                if self.played.run.attempts[-1].status in ("queued", "pending"):
                    workflows.set_status(hub, None, self.played.run, "in_progress")
                checks.set_check(hub, check, None)
                runner = Runner(self, key, name, self._permissions(job), contexts, scope)
                result, outputs = runner.play()
                check.log = runner.job.log
            checks.set_check(hub, check, result)
        return "success" if result == "failure" and render(job.get("continue-on-error"), contexts) else result, outputs

    def _call(self, key, name, contexts, scope):
        job = self.jobs[key]
        called = self._called(job)
        declared = called.workflow["on"]["workflow_call"]
        inputs = {
            each: render(about.get("default", _EMPTY[about["type"]]), self.contexts)
            for each, about in declared.get("inputs", {}).items()
        }
        given = render(job.get("with", {}), contexts)
        inputs |= {each: _typed(value, declared["inputs"][each]["type"]) for each, value in given.items()}
        passed = job.get("secrets")
        secrets = self.secrets if passed == "inherit" else texts(passed, contexts | {"secrets": self.secrets})
        called = replace(called, scope=Scope(scope), inputs=inputs, secrets=secrets, prefix=f"{name} / ")
        with self.hosted.groups.turn(render(job.get("concurrency"), contexts), scope):
            result = called.play()
        values = {each: about["value"] for each, about in declared.get("outputs", {}).items()}
        return result, texts(values, called.contexts | {"jobs": called.ended})

    def _called(self, job):
        source, path = self.hosted.sources.resolve(job["uses"], self.source)
        if not source:
            raise NotModelled(f"The workflow {job['uses']}")
        return replace(self, source=source, path=path, granted=self._permissions(job), ended={})

    def _check_given(self, kind, given):
        if "workflow_call" not in self.workflow["on"]:
            raise Invalid(f"{self.path} is called, and has no `workflow_call`.")
        declared = self.workflow["on"]["workflow_call"].get(kind, {})
        required = {name for name, about in declared.items() if (about or {}).get("required")}
        if wrong := (set(given) - set(declared)) | (required - set(given)):
            raise Invalid(f"{self.path}: the {kind} {sorted(wrong)} are unknown or missing.")

    def _ancestors(self, key):
        found = [key]
        for each in found:  # The list grows.
            found += [need for need in listed(self.jobs[each].get("needs")) if need not in found]
        return found[1:]

    def _permissions(self, job):
        inherited = DEFAULT_PERMISSIONS if self.granted is None else self.granted
        asked = job.get("permissions", self.workflow.get("permissions", inherited))
        if isinstance(asked, str):
            asked = {name.replace("_", "-"): asked.removesuffix("-all") for name in PERMISSIONS}
        from_fork = self.played.event.from_fork
        return {name: "read" if from_fork else level for name, level in asked.items() if level != "none"}


def _owner(source):
    return source.repository.partition("/")[0].lower()


def _typed(value, kind):
    if kind == "string":
        return text(value)
    if value in (None, ""):
        return _EMPTY[kind]
    if isinstance(value, str) or isinstance(value, bool) != (kind == "boolean"):
        raise Invalid(f"{value!r} is given for an input of the type {kind}.")
    return value
