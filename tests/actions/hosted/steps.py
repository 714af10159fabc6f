"""A runner: plays the steps of one job, and those of the composite actions that it uses."""

import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.actions.hosted import product, stand_ins
from tests.actions.hosted.language import NotModelled, holds, listed, render, text, texts
from tests.actions.hosted.records import Job
from tests.actions.hosted.sources import Source

LONGEST_MINUTES = {"ubuntu-slim": 15}
DEFAULT_MINUTES = 360
# A script's sleeps are noted, and the clock moves by their sum when it has ended.
_PREAMBLE = 'sleep() { echo "$1" >>"$RUNNER_TEMP/sleeps"; }\n'
# GitHub drops a job's output that only looks like a secret: https://github.com/ClickHouse/ClickHouse/issues/107152
_LIKE_A_SECRET = re.compile(r"\bBearer\s+\S", re.IGNORECASE)
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


class Interrupted(BaseException):
    """The job was cancelled or ran out of time. Like a signal, it passes the pipeline's own handlers."""


@dataclass
class Frame:
    """A list of steps: a job's, or a composite action's."""

    source: Source  # What `$/` means here.
    contexts: dict
    env: dict
    steps: dict = field(default_factory=dict)
    failed: bool = False


class Runner:
    def __init__(self, graph, key, name, permissions, contexts, scope):
        self.hosted, self.sim, self.played = graph.hosted, graph.hosted.sim, graph.played
        self._graph, self._spec, self._scope = graph, graph.jobs[key], scope
        label = ",".join(map(text, listed(render(self._spec["runs-on"], contexts))))
        self.job = Job(self.played.run, name, label, permissions, self.sim.now)
        minutes = float(render(self._spec.get("timeout-minutes", DEFAULT_MINUTES), contexts))
        self._deadline = self.sim.now + 60 * min(minutes, LONGEST_MINUTES.get(label, DEFAULT_MINUTES))
        self._interrupted, self._tokens, self._exported = False, [], {}
        self._folder = Path(tempfile.mkdtemp(prefix="job-", dir=self.hosted.folder))
        self.workspace, self.temp = self._folder / "workspace", self._folder / "temp"
        self.workspace.mkdir()
        self.temp.mkdir()
        token, source = self.mint(permissions=permissions), graph.source
        self._github = graph.github | {"job": key, "token": token, "workspace": str(self.workspace)}
        self._contexts = contexts | {
            "github": self._github,
            "secrets": graph.secrets | {"GITHUB_TOKEN": token},
            "runner": {"os": "Linux", "temp": str(self.temp), "environment": "github-hosted"},
            "job": {
                "workflow_repository": source.repository,
                "workflow_sha": source.ref,
                "workflow_ref": f"{source.repository}/{graph.path}@{source.ref}",
                "workflow_file_path": graph.path,
            },
        }

    def play(self):
        """Gives the job's result and outputs."""
        self.hosted.jobs.append(self.job)
        env = texts(self._graph.workflow.get("env"), self._contexts) | texts(self._spec.get("env"), self._contexts)
        frame = Frame(self._graph.source, self._contexts, env)
        try:
            self.hosted.clock.wait(self.hosted.durations.set_up, lambda: self._scope.cancelled)
            self._play_steps(self._spec["steps"], frame)
            outputs = texts(self._spec.get("outputs"), self._seen_from(frame))
        finally:
            for token in self._tokens:
                del self.sim.state.tokens[token]
            shutil.rmtree(self._folder)
        self.job.ended = self.sim.now
        self.job.result = "cancelled" if self._cancelled else "failure" if frame.failed else "success"
        masked = [*self._tokens, *filter(None, self._graph.secrets.values())]
        kept = {name: value for name, value in outputs.items() if not any(secret in value for secret in masked)}
        return self.job.result, {name: value for name, value in kept.items() if not _LIKE_A_SECRET.search(value)}

    def mint(self, **grant):
        """A token that ends with this job."""
        self._tokens.append(token := f"installation-token-{self.sim.hub.new_id()}")
        self.sim.add_bot(token, **grant)
        return token

    def spend(self, seconds):
        if self._interrupted:  # What still runs is cleaning up.
            self.hosted.clock.wait(seconds)
            return
        self.hosted.clock.wait(min(seconds, self._deadline - self.sim.now), lambda: self._scope.cancelled)
        if self._scope.cancelled or self.sim.now >= self._deadline:
            self._interrupted = True
            raise Interrupted

    def sleep(self, seconds):
        began = self.sim.now
        try:
            self.spend(seconds)
        finally:
            self.job.slept += self.sim.now - began

    @property
    def _cancelled(self):
        return self._interrupted or self._scope.cancelled

    def _seen_from(self, frame, env=None):
        status = "cancelled" if self._cancelled else "failure" if frame.failed else "success"
        changing = {"steps": frame.steps, "env": frame.env | self._exported | (env or {})}
        return frame.contexts | changing | {"job": frame.contexts["job"] | {"status": status}}

    def _play_steps(self, steps, frame):
        for step in steps:
            status = {"success": not (frame.failed or self._cancelled), "failure": frame.failed}
            contexts, outcome, outputs = self._seen_from(frame), "skipped", {}
            if holds(step.get("if"), contexts, cancelled=self._cancelled, workspace=self.workspace, **status):
                contexts = self._seen_from(frame, texts(step.get("env"), contexts, self.workspace))
                try:
                    passed, outputs = self._use(step, frame, contexts) if "uses" in step else self._run(step, contexts)
                    outcome = "success" if passed else "failure"
                except Interrupted:
                    outcome = "cancelled"
            excused = outcome == "failure" and render(step.get("continue-on-error"), contexts)
            conclusion = "success" if excused else outcome
            frame.failed |= conclusion == "failure"
            if "id" in step:
                frame.steps[step["id"]] = {"outcome": outcome, "conclusion": conclusion, "outputs": outputs}

    def _use(self, step, frame, contexts):
        uses, given = step["uses"], texts(step.get("with"), contexts, self.workspace)
        # In a step, `./` is the workspace, whatever file the step is in.
        here = Source(self.sim.repo, self.played.run.sha, self.workspace) if uses.startswith("./") else frame.source
        source, path = self.hosted.sources.resolve(uses, here)
        if not source:
            return stand_ins.play(self, uses.partition("@")[0], given)
        if not (action := self.hosted.sources.action(source, path)):
            self.job.log += f"Can't find 'action.yml' for {uses}.\n"
            return False, {}
        if action["runs"]["using"] != "composite":
            raise NotModelled(f"{uses}, which is no composite action")
        visible = {name: contexts[name] for name in ("github", "runner", "job")}
        visible["github"] = visible["github"] | {"action_path": str(Path(source.folder or self.workspace, path))}
        defaults = {name: about.get("default") for name, about in action.get("inputs", {}).items()}
        inner = Frame(source, visible | {"inputs": texts(defaults, visible) | given}, contexts["env"])
        self._play_steps(action["runs"]["steps"], inner)
        values = {name: about["value"] for name, about in action.get("outputs", {}).items()}
        return not inner.failed, texts(values, self._seen_from(inner))

    def _run(self, step, contexts):
        script = text(render(step["run"], contexts, self.workspace))
        if product.installs(script):
            return True, product.installed(self)
        files = {f"GITHUB_{name}": self.temp / name.lower() for name in ("OUTPUT", "ENV", "STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        variables = self._variables() | {name: str(file) for name, file in files.items()} | contexts["env"]
        if product.is_called_by(script):
            passed = product.call(self, variables)
        elif step.get("shell", "bash") in ("bash", "sh"):
            passed = self._shell(script, variables)
        else:
            raise NotModelled(f"The shell {step['shell']}")
        self.job.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        self._exported |= _assignments(files["GITHUB_ENV"])
        return passed, _assignments(files["GITHUB_OUTPUT"])

    def _variables(self):
        (event := self.temp / "event.json").write_text(json.dumps(self._github["event"]))
        named = {name: value for name, value in self._github.items() if name not in ("event", "token")}
        variables = {f"GITHUB_{name.upper()}": text(value) for name, value in named.items()}
        variables |= {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_PATH": str(event), "RUNNER_TEMP": str(self.temp)}
        return variables | {"PATH": self.hosted.path, "RUNNER_ENVIRONMENT": self._contexts["runner"]["environment"]}

    def _shell(self, script, variables):
        (sleeps := self.temp / "sleeps").write_text("")
        command = [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", _PREAMBLE + script]
        ended = subprocess.run(
            command, cwd=self.workspace, env=variables, input="", capture_output=True, text=True, timeout=60
        )
        self.job.log += ended.stdout + ended.stderr
        for amount, unit in re.findall(r"([\d.]+)([smh]?)", sleeps.read_text()):
            self.sleep(float(amount) * _UNITS[unit])
        return ended.returncode == 0


def _assignments(file):
    """The lines `name=value`, and the blocks `name<<END`."""
    found = re.findall(r"(?ms)^([^=<\n]+)(?:=([^\n]*)|<<([^\n]+)\n(.*?)\n?^\3)$", file.read_text())
    return {name: line or block for name, line, _, block in found}
