"""Workflow files and their runs. A run never does anything by itself."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from . import checks, refs
from .hub import ACTIONS_BOT, Hub
from .model import Attempt, Check, Json, Run, Token
from .nesting import read_yaml
from .runname import render
from .wire import Refusal, invalid, not_found

NEEDS_RIGHTS = "Must have admin rights to Repository."  # Write access is enough all the same.


@dataclass(frozen=True)
class Workflow:
    path: str
    name: str
    run_name: str
    inputs: Json | None  # None if it cannot be dispatched.
    jobs: tuple[str, ...]


def workflow_id(path: str) -> int:
    return zlib.crc32(path.encode()) % 200_000_000


def _mapping(value: Any) -> Json:
    if isinstance(value, dict):
        return value
    return dict.fromkeys(map(str, value if isinstance(value, list) else [value] if value else []))


@lru_cache(maxsize=256)
def _parse(path: str, text: bytes) -> Workflow:
    try:
        document = _mapping(read_yaml(text))
    except yaml.YAMLError:
        document = {}
    triggers, inputs = _mapping(document.get("on")), None
    if "workflow_dispatch" in triggers:
        declared = _mapping(_mapping(triggers["workflow_dispatch"]).get("inputs"))
        inputs = {name: _mapping(spec) for name, spec in declared.items()}
    jobs = tuple(str(_mapping(job).get("name") or key) for key, job in _mapping(document.get("jobs")).items())
    return Workflow(path, str(document.get("name") or path), str(document.get("run-name") or ""), inputs, jobs)


def workflows(hub: Hub, commit: str | None = None) -> list[Workflow]:
    files = refs.workflow_files(hub, commit or hub.tip(hub.state.default_branch))
    return [_parse(path, hub.objects.read(blob)[1]) for path, blob in files.items() if re.search(r"\.ya?ml$", path)]


def is_identified_by(path: str, key: str) -> bool:
    """Whether `key` is the workflow's path, file name or id."""
    return key in (path, path.rpartition("/")[2], str(workflow_id(path)))


def find(hub: Hub, key: str, commit: str | None = None) -> Workflow | None:
    return next((workflow for workflow in workflows(hub, commit) if is_identified_by(workflow.path, key)), None)


def _checked_inputs(declared: Json, given: Json) -> dict[str, str]:
    if unexpected := [name for name in given if name not in declared]:
        raise Refusal(422, "Unexpected inputs provided: [{}]".format(", ".join(f'"{name}"' for name in unexpected)))
    inputs = {}
    for name, spec in declared.items():
        value = given.get(name, spec.get("default", ""))
        if not isinstance(value, str | int | float):
            raise Refusal(422, f"Invalid value for input '{name}'")
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if not text and spec.get("required") == "true":
            raise Refusal(422, f"Required input '{name}' not provided")
        allowed = {"boolean": ["true", "false"], "choice": spec.get("options")}.get(spec.get("type"))
        if text and allowed and text not in allowed:
            raise Refusal(422, f"Provided value '{text}' for input '{name}' not in the list of allowed values")
        if text or name in given:
            inputs[name] = text
    if sum(map(len, inputs.values())) > 65_535:
        raise Refusal(422, "inputs are too large.")
    return inputs


def dispatch(hub: Hub, who: Token, key: str, ref: str, given: Json) -> Run:
    hub.require(who, "write", "actions")
    if not (registered := find(hub, key)):
        raise not_found()
    if registered.path in hub.state.disabled_workflows:
        raise Refusal(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow")
    known = hub.state.refs[hub.state.repo]
    full = next((name for name in (ref, f"refs/heads/{ref}", f"refs/tags/{ref}") if name in known), None)
    if not full:
        raise Refusal(422, f"No ref found for: {ref}")
    sha, branch = hub.objects.peel(known[full]), full.split("/", 2)[2]
    workflow = find(hub, registered.path, sha)
    if not workflow or workflow.inputs is None:
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    inputs = _checked_inputs(workflow.inputs, given)
    context: Json = {
        "github.actor": who.login,
        "github.ref": full,
        "github.ref_name": branch,
        "github.sha": sha,
    }
    context |= {"github.event_name": "workflow_dispatch", "github.workflow": workflow.name}
    context["github.repository"] = hub.state.repo
    for name, value in inputs.items():
        is_flag = workflow.inputs[name].get("type") == "boolean"
        context[f"inputs.{name.lower()}"] = value == "true" if is_flag else value
        context[f"github.event.inputs.{name.lower()}"] = value
    title = render(workflow.run_name, context).strip() or workflow.name
    run = start(hub, who.login, workflow, "workflow_dispatch", sha, branch, title, inputs)
    hub.lag(f"run:{run.id}", hub.state.readings.run_lag)
    return run


def start(
    hub: Hub,
    actor: str,
    workflow: Workflow,
    event: str,
    sha: str,
    branch: str,
    title: str,
    inputs: dict[str, str],
) -> Run:
    number = 1 + max((run.number for run in hub.state.runs.values() if run.path == workflow.path), default=0)
    attempt = Attempt(actor, hub.now, hub.now)
    run = Run(hub.new_id(), number, workflow.path, workflow.name, title, event, sha, branch, [attempt], inputs)
    run.has_run_name = bool(workflow.run_name)
    hub.state.runs[run.id] = run
    hub.record(actor, "RunStarted", id=run.id, path=run.path, event=event, sha=sha, title=title, inputs=dict(inputs))
    return run


def get(hub: Hub, run_id: int) -> Run:
    if run_id not in hub.state.runs:
        raise not_found()
    return hub.state.runs[run_id]


def jobs(hub: Hub, run: Run, attempt: int | None = None) -> list[Check]:
    attempt = attempt or len(run.attempts)
    return [check for check in hub.state.checks.values() if check.run == run.id and check.attempt == attempt]


def add_job(hub: Hub, run: Run, name: str, conclusion: str | None = None, log: str = "") -> Check:
    return checks.add_check(hub, run.sha, name, conclusion, "queued", run=run.id, attempt=len(run.attempts), log=log)


def job_names(hub: Hub, run: Run) -> tuple[str, ...]:
    workflow = find(hub, run.path, run.sha)
    return (workflow.jobs if workflow else ()) or (run.name,)


def set_status(hub: Hub, actor: str | None, run: Run, status: str, conclusion: str | None = None) -> None:
    attempt = run.attempts[-1]
    attempt.status, attempt.conclusion, attempt.updated = status, conclusion, hub.now
    hub.record(actor, "RunChanged", id=run.id, attempt=len(run.attempts), status=status, conclusion=conclusion)


def finish(hub: Hub, run: Run, conclusion: str, log: str = "", outcomes: Mapping[str, str] | None = None) -> None:
    """End the latest attempt. Its unfinished jobs end likewise, unless `outcomes` says otherwise."""
    if conclusion not in checks.CONCLUSIONS:
        raise invalid("WorkflowRun", "conclusion", f"conclusion must be one of {', '.join(checks.CONCLUSIONS)}")
    outcomes = outcomes or {}
    present = [job.name for job in jobs(hub, run)]
    for name in outcomes or present or job_names(hub, run):
        if name not in present:
            add_job(hub, run, name)
    for job in jobs(hub, run):
        if not job.conclusion or job.name in outcomes:
            job.log = log
            checks.set_check(hub, job, outcomes.get(job.name, conclusion))
    set_status(hub, None, run, "completed", conclusion)


def rerun(hub: Hub, who: Token, run: Run, only_failed: bool) -> None:
    hub.require(who, "write", "actions", refusal=NEEDS_RIGHTS)
    if run.attempts[-1].status != "completed":
        raise Refusal(403, "This workflow is already running")
    if len(run.attempts) > 50 or (only_failed and run.attempts[-1].conclusion in checks.PASSING):
        raise Refusal(403, "This workflow run cannot be retried")
    if not only_failed:  # https://github.com/actions/upload-artifact/issues/585
        hub.state.artifacts = {key: each for key, each in hub.state.artifacts.items() if each.run != run.id}
    earlier = jobs(hub, run)
    run.attempts.append(Attempt(who.login, hub.now, hub.now))
    set_status(hub, who.login, run, "queued")
    for job in earlier:
        kept = only_failed and job.conclusion in checks.PASSING
        add_job(hub, run, job.name, job.conclusion if kept else None, job.log if kept else "")


def approve(hub: Hub, who: Token, run: Run) -> None:
    hub.require(who, "write", "actions")
    barred = who.login == ACTIONS_BOT and not hub.state.readings.bots_approve_runs
    if barred or run.attempts[-1].conclusion != "action_required":
        raise Refusal(403, "This run is not from a fork pull request or queued by the Actions bot")
    run.attempts.append(Attempt(who.login, hub.now, hub.now))
    set_status(hub, who.login, run, "queued")
    for name in job_names(hub, run):
        add_job(hub, run, name)
