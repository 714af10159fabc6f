"""Runs a repository's workflows under act, against the simulator.

It plays the parts of GitHub that neither has: it delivers events and dispatches, and gives a job's token
the permissions that the job declares. Nothing here may run outside a network namespace.
"""

import compileall
import json
import os
import py_compile
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import yaml

from pipeline.protocol.labels import TIMER_RUN
from pipeline.settings import WORKFLOWS_FOLDER
from pipeline.tools.onboarding.render import CALLED, CALLER, PINS, RUNNER, TRUSTED_RUNNER, WORKFLOWS
from tests.tools import ROOT, TOOLS, need

PACKAGES = TOOLS / "action-packages"
STAND_INS = Path(__file__).with_name("stand-ins")
APP_TOKEN = "installation-token"
MAX_RUNS = 20
WAKE = "pipeline-wake.yml"
OURS = (*WORKFLOWS, WAKE)
FLAGS = """
--json --container-daemon-socket - --pull=false --no-skip-checkout
--no-cache-server --cache-server-addr 127.0.0.1 --artifact-server-addr 127.0.0.1
--env-file /dev/null --secret-file /dev/null --var-file /dev/null --input-file /dev/null
--var PIPELINE_APP_CLIENT_ID=the-client-id -s PIPELINE_APP_PRIVATE_KEY=the-private-key
"""


def search_path():
    return os.pathsep.join([str(TOOLS / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])


def install_packages(scratch):
    """With the action's own script, while the package registry is still in reach."""
    variables = {"PIPELINE_CACHE": PACKAGES, "RUNNER_TEMP": scratch, "GITHUB_OUTPUT": os.devnull, "PATH": search_path()}
    subprocess.run(["bash", ROOT / "actions/install.sh"], env={**os.environ, **variables}, check=True, timeout=300)


@dataclass
class Ran:
    file: str
    inputs: dict
    workflow: dict
    called: dict  # The jobs of the reusable workflows, by their ids.
    log: Path

    def lines(self):
        for line in self.log.read_text().splitlines():
            with suppress(ValueError):  # The last may be half written.
                yield json.loads(line)

    @property
    def job(self):
        """The one under way. act logs a step before it starts it, and these jobs run one after another."""
        return [line["jobID"] for line in self.lines() if "step" in line][-1]

    @property
    def jobs(self):
        """Those that had steps, each with its result. One of a called workflow goes by the job that called it."""
        started = {line["job"] for line in self.lines() if "step" in line}
        ended = (line for line in self.lines() if "jobResult" in line and line["job"] in started)
        return {_name(line): line["jobResult"] for line in ended}

    def granted(self, is_app):
        """The permissions of the token that the job under way uses."""
        job = self.workflow["jobs"].get(self.job) or self.called[self.job]
        if is_app:
            asked = job["steps"][0]["with"].items()
            return {key.removeprefix("permission-"): level for key, level in asked if "permission-" in key}
        caller = self.workflow["jobs"].get("pipeline", self.workflow)
        return job.get("permissions", caller["permissions"])

    @property
    def output(self):
        return "".join(line["msg"] for line in self.lines() if line.get("raw_output"))


def _name(line):
    found = re.findall(r"\b(?:step|agent|commands|sleep)-\d+", line["job"])
    return found[-1] if found else line["jobID"]


def for_act(text, action):
    """The workflow without the forms that act does not know."""
    repository, _, sha = action.partition("@")
    text = re.sub(r"uses: \$/(\S+)", rf"uses: {repository}/\1@{sha}", text)
    return re.sub(r"(?m)^ +(cache-mode: none|queue: max)\n", "", text)


class Runner:
    def __init__(self, sim, folder, action):
        routes = Path("/proc/net/route").read_text().splitlines()[1:]
        assert not routes, "act may run only in a network namespace that has nothing but loopback"
        self.sim, self.folder, self.action = sim, folder, action
        self.ran = []
        self.may_fail = False
        self.seconds = 200  # The limit for one run.
        self.requests = []  # The job, its token's permissions, and the request.
        self._by_token, self._ids, self._taken = {}, count(1), set()
        self._product = _copy_product(folder / "product", action)
        called = (yaml.safe_load((ROOT / WORKFLOWS_FOLDER / file).read_text()) for file in CALLED)
        self._called = {name: job for workflow in called for name, job in workflow["jobs"].items()}
        sim.intercept = self._with_the_jobs_permissions

    def event(self, name, payload=None, file=None):
        """Delivers an event, then every dispatch that follows. Gives the runs."""
        start = len(self.ran)
        file = file or (WAKE if self.sim.read_file(f"{WORKFLOWS_FOLDER}/{WAKE}") else CALLER)
        self._act(file, name, payload or {}, next(self._ids))
        self._deliver_dispatches()
        return self.ran[start:]

    def dispatch(self, file="pipeline.yml", **inputs):
        start = len(self.ran)
        request = {"ref": self.sim.state.default_branch, "inputs": {name: str(value) for name, value in inputs.items()}}
        self.sim.rest("maintainer", "POST", f"actions/workflows/{file}/dispatches", request)
        self._deliver_dispatches()
        return self.ran[start:]

    def ended(self, run):
        """The event `workflow_run` for a run of the simulator."""
        payload = {"action": "completed", "workflow_run": self.sim.rest("maintainer", "GET", f"actions/runs/{run}")}
        return self.event("workflow_run", payload)

    def _deliver_dispatches(self, skip=()):
        def waiting():
            runs = [run for run in list(self.sim.state.runs.values()) if run.event == "workflow_dispatch"]
            # The timer would sleep by the real clock, while the test cannot end its wait.
            runs = [run for run in runs if not run.inputs.get("number", "").startswith(TIMER_RUN)]
            return [run for run in runs if run.id not in self._taken and Path(run.path).name not in skip]

        while runs := waiting():
            self._taken.add(runs[0].id)
            passed = self._act(Path(runs[0].path).name, "workflow_dispatch", {"inputs": runs[0].inputs}, runs[0].id)
            self.sim.finish_run(runs[0].id, "success" if passed else "failure")

    def _act(self, file, event, payload, run_id):
        assert len(self.ran) < MAX_RUNS, "the runs do not come to rest"
        folder, path = self.folder / f"run-{run_id}", f"{WORKFLOWS_FOLDER}/{file}"
        for each in (WORKFLOWS_FOLDER, "artifacts", "home"):
            (folder / each).mkdir(parents=True)
        text = self.sim.read_file(path)
        (folder / path).write_text(for_act(text, self.action))
        repository = self.sim.rest("maintainer", "GET", f"/repos/{self.sim.repo}")
        common = {"repository": repository, "sender": {"login": "maintainer", "type": "User"}}
        (folder / "event.json").write_text(json.dumps(common | payload))
        ran = Ran(file, payload.get("inputs", {}), yaml.safe_load(text), self._called, folder / "log")
        self.ran.append(ran)
        self._by_token[token := f"token-of-run-{run_id}"] = ran
        command = [need("act"), event, "-W", path, "-e", "event.json", *self._options(folder, run_id, token)]
        environ = {"HOME": folder / "home", "PATH": search_path(), "LANG": "C.UTF-8", "ACT_DISABLE_VERSION_CHECK": "1"}
        with ran.log.open("w") as log:
            act = subprocess.Popen(command, cwd=folder, env=environ, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            for _ in range(5 * self.seconds):
                with suppress(subprocess.TimeoutExpired):
                    act.wait(0.2)
                    break
                if file in OURS:  # The pipeline may be waiting for one of the project's workflows.
                    self._deliver_dispatches(skip=OURS)
        finally:
            act.kill()
        print(f"== {file} on {event} {ran.inputs}: {ran.jobs}\n{ran.output}")
        assert act.wait() == 0 or self.may_fail, ran.log.read_text()[-3000:]
        return act.returncode == 0

    def _options(self, folder, run_id, token):
        variables = self.sim.env(token) | {"GITHUB_RUN_ID": run_id, "GITHUB_RUN_ATTEMPT": 1}
        variables |= {
            "PIPELINE_CACHE": PACKAGES,
            "ARTIFACTS": folder / "artifacts",
            "RUNNER_ENVIRONMENT": "self-hosted",
        }
        del variables["GITHUB_TOKEN"]
        local = {self.action: self._product, **{pin.split()[0]: STAND_INS / name for name, pin in PINS.items()}}
        return [
            *FLAGS.split(),
            *(f"--platform={label}=-self-hosted" for label in ("ubuntu-latest", RUNNER, TRUSTED_RUNNER)),
            *("--action-cache-path", folder / "cache", "-s", f"GITHUB_TOKEN={token}"),
            *("--github-instance", self.sim.server.removeprefix("http://")),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--local-repository={ref}={place}" for ref, place in local.items()),
        ]

    def _with_the_jobs_permissions(self, request, proceed):
        is_app = request.token == APP_TOKEN
        ran = next(r for r in self.ran[::-1] if r.file == CALLER) if is_app else self._by_token.get(request.token)
        if ran:
            name, granted = ran.job, ran.granted(is_app)
            if is_app:
                self.sim.add_bot(APP_TOKEN, "patch-pipeline[bot]", granted)
            else:
                self.sim.add_bot(request.token, permissions=granted)
            self.requests.append((name, granted, request))
        return proceed()


def _copy_product(target, action):
    """What an action needs of this repository, compiled once: act copies all of it for every step."""
    unused = shutil.ignore_patterns("__pycache__", "simulator", "selftest", "onboarding", "rehearsal", "evaluation")
    for name in ("actions", "pipeline", "prompts", "requirements"):
        shutil.copytree(ROOT / name, target / name, symlinks=True, ignore=unused)
    shutil.copy(ROOT / "action.yml", target)
    (target / WORKFLOWS_FOLDER).mkdir(parents=True)
    for path in (f"{WORKFLOWS_FOLDER}/{file}" for file in CALLED):
        (target / path).write_text(for_act((ROOT / path).read_text(), action))
    compileall.compile_dir(target / "pipeline", quiet=1, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    return target
