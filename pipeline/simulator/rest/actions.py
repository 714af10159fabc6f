"""GitHub Actions: workflows, runs, jobs and settings."""

import math

from .. import workflows
from ..model import Check, Json, Run
from ..nodeids import node_id, repository_id
from ..wire import Refusal, Reply, iso, not_found, parse_time
from ..workflows import Workflow, workflow_id
from . import commits, shapes
from .router import Call, route

READS = "actions"
DAY = 86_400


def _workflow(call: Call, workflow: Workflow) -> Json:
    number = workflow_id(workflow.path)
    return {
        "id": number,
        "node_id": node_id("Workflow", number),
        "name": workflow.name,
        "path": workflow.path,
        "state": "disabled_manually" if workflow.path in call.state.disabled_workflows else "active",
        "url": f"{call.url}/actions/workflows/{number}",
        "html_url": f"{call.html}/blob/{call.state.default_branch}/{workflow.path}",
        "badge_url": f"{call.html}/workflows/{number}/badge.svg",
        **dict.fromkeys(("created_at", "updated_at"), iso(call.state.created)),
    }


def _find(call: Call, key: str) -> Workflow:
    if not (workflow := workflows.find(call.hub, key)):
        raise not_found()
    return workflow


@route("GET actions/workflows", reads=READS)
def list_workflows(call: Call) -> Json:
    found = workflows.workflows(call.hub)
    return {"total_count": len(found), "workflows": call.listing(found, _workflow)}


@route("GET actions/workflows/{name}", reads=READS)
def get_workflow(call: Call, key: str) -> Json:
    return _workflow(call, _find(call, key))


@route("PUT actions/workflows/{name}/enable", 204)
@route("PUT actions/workflows/{name}/disable", 204)
def switch_workflow(call: Call, key: str) -> None:
    call.hub.require(call.who, "write", "actions")
    path = _find(call, key).path
    if call.request.path.endswith("/disable") and path in call.state.disabled_workflows:
        raise Refusal(403, "Unable to disable a workflow that is not active.")
    others = [each for each in call.state.disabled_workflows if each != path]
    call.state.disabled_workflows = [*others, path] if call.request.path.endswith("/disable") else others


@route("POST actions/workflows/{name}/dispatches")
def dispatch(call: Call, key: str) -> Reply:
    wants_details = call.get("return_run_details", bool)
    run = workflows.dispatch(call.hub, call.who, key, call.need("ref", str), call.get("inputs", dict) or {})
    path = f"actions/runs/{run.id}"
    details = {"workflow_run_id": run.id, "run_url": f"{call.url}/{path}", "html_url": f"{call.html}/{path}"}
    return Reply(200, details) if wants_details else Reply(204)


def _pulls_of(call: Call, run: Run) -> list[Json]:
    """The run's `pull_requests`. Those from forks are never listed."""
    repo = {"id": repository_id(call.repo), "url": call.url, "name": call.repo.partition("/")[2]}
    return [
        {
            **{"id": thread.id, "number": thread.number, "url": f"{call.url}/pulls/{thread.number}"},
            "head": {"ref": pull.head_ref, "sha": pull.head, "repo": repo},
            "base": {"ref": pull.base_ref, "sha": pull.base, "repo": repo},
        }
        for thread, pull in call.hub.pulls()
        if thread.is_open and pull.head_repo == call.repo and pull.head_ref == run.branch
    ]


def run_shape(call: Call, run: Run, attempt_number: int | None = None) -> Json:
    attempt_number = attempt_number or len(run.attempts)
    attempt, url = run.attempts[attempt_number - 1], f"{call.url}/actions/runs/{run.id}"
    head, repository = commits.git_commit(call, run.sha), shapes.repository(call, call.repo)
    people = {role: {key: head[role][key] for key in ("name", "email")} for role in ("author", "committer")}
    head_commit = {"id": run.sha, "tree_id": head["tree"]["sha"], "message": head["message"], **people}
    return shapes.links(url, "jobs logs check_suite artifacts cancel rerun") | {
        "id": run.id,
        "node_id": node_id("WorkflowRun", run.id),
        "name": run.title if run.has_run_name else run.name,
        "display_title": run.title,
        "path": run.path,
        "workflow_id": workflow_id(run.path),
        "workflow_url": f"{call.url}/actions/workflows/{workflow_id(run.path)}",
        "check_suite_id": run.id,
        "run_number": run.number,
        "run_attempt": attempt_number,
        "event": run.event,
        "status": attempt.status,
        "conclusion": attempt.conclusion,
        "head_sha": run.sha,
        "head_branch": run.branch,
        "head_commit": head_commit | {"timestamp": head["committer"]["date"]},
        "url": url,
        "html_url": f"{call.html}/actions/runs/{run.id}",
        "actor": shapes.user(call, run.attempts[0].actor),
        "triggering_actor": shapes.user(call, attempt.actor),
        "created_at": iso(run.attempts[0].at),
        "run_started_at": iso(attempt.at),
        "updated_at": iso(attempt.updated),
        "pull_requests": _pulls_of(call, run),
        "repository": repository,
        "head_repository": repository,
    }


def _period(text: str) -> tuple[float, float]:
    """The first and last second that a search term such as `>=DATE` or `A..B` includes."""

    def span(part: str) -> tuple[float, float]:
        if part in ("", "*"):
            return -math.inf, math.inf
        return parse_time(part), parse_time(part) + (0 if "T" in part else DAY - 1)

    if ".." in text:
        return span(text.partition("..")[0])[0], span(text.partition("..")[2])[1]
    start, end = span(value := text.lstrip("<>="))
    periods = {
        ">": (end + 1, math.inf),
        ">=": (start, math.inf),
        "<": (-math.inf, start - 1),
        "<=": (-math.inf, end),
    }
    return periods.get(text.removesuffix(value), (start, end))


@route("GET actions/runs", reads=READS, unsupported="check_suite_id")
@route("GET actions/workflows/{name}/runs", reads=READS, unsupported="check_suite_id")
def list_runs(call: Call, key: str | None = None) -> Json:
    runs = list(reversed(call.state.runs.values()))
    if key:
        runs = [run for run in runs if workflows.is_identified_by(run.path, key)]
        if not runs:
            _find(call, key)
    start, end = _period(call.given.get("created", ""))
    wanted = {
        name: value for name in ("head_sha", "branch", "event", "actor", "status") if (value := call.given.get(name))
    }

    def matches(run: Run) -> bool:
        first, last = run.attempts[0], run.attempts[-1]
        has = {"head_sha": [run.sha], "branch": [run.branch], "event": [run.event], "actor": [first.actor]}
        has["status"] = [last.status, last.conclusion or ""]
        return start <= first.at <= end and all(value in has[name] for name, value in wanted.items())

    runs = list(filter(matches, runs))
    reachable = runs
    if wanted or call.given.get("created"):  # https://github.com/dawidd6/action-download-artifact/issues/147
        indexed_until = call.hub.now - call.state.readings.filtered_runs_lag_seconds
        runs = [run for run in runs if run.attempts[0].at <= indexed_until]
        reachable = runs[:1000]
    return {"total_count": len(runs), "workflow_runs": call.listing(reachable, run_shape)}


def _run(call: Call, run_id: int, attempt: int | None) -> Run:
    run = workflows.get(call.hub, run_id)
    if attempt is not None and not 1 <= attempt <= len(run.attempts):
        raise not_found()
    return run


@route("GET actions/runs/{n}", reads=READS)
@route("GET actions/runs/{n}/attempts/{n}", reads=READS)
def get_run(call: Call, run_id: int, attempt: int | None = None) -> Json:
    if call.hub.lagging(f"run:{run_id}"):
        raise not_found()
    return run_shape(call, _run(call, run_id, attempt), attempt)


def _job(call: Call, job: Check) -> Json:
    run = workflows.get(call.hub, job.run or 0)
    return commits.check_fields(call, job) | {
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
        "run_id": run.id,
        "run_attempt": job.attempt,
        "run_url": f"{call.url}/actions/runs/{run.id}",
        "url": f"{call.url}/actions/jobs/{job.id}",
        "check_run_url": f"{call.url}/check-runs/{job.id}",
        "workflow_name": run.name,
        "head_branch": run.branch,
        "created_at": iso(job.at),
        "labels": [],
        "steps": [],
    }


@route("GET actions/runs/{n}/jobs", reads=READS)
@route("GET actions/runs/{n}/attempts/{n}/jobs", reads=READS)
def list_jobs(call: Call, run_id: int, attempt: int | None = None) -> Json:
    run = _run(call, run_id, attempt)
    every = call.choice("filter", "latest", "all") == "all"
    attempts = range(1, len(run.attempts) + 1) if every else [attempt or len(run.attempts)]
    found = [job for number in attempts for job in workflows.jobs(call.hub, run, number)]
    return {"total_count": len(found), "jobs": call.listing(found, _job)}


def _find_job(call: Call, job_id: int) -> Check:
    job = call.state.checks.get(job_id)
    if not job or not job.run:
        raise not_found()
    return job


@route("GET actions/jobs/{n}", reads=READS)
def get_job(call: Call, job_id: int) -> Json:
    return _job(call, _find_job(call, job_id))


@route("GET actions/jobs/{n}/logs", reads=READS)
def get_job_log(call: Call, job_id: int) -> Reply:
    if not _find_job(call, job_id).conclusion:
        raise not_found()
    return Reply(302, None, {"Location": f"{call.request.origin}/_sim/logs/{job_id}"})


@route("GET /_sim/logs/{n}")
def download_log(call: Call, job_id: int) -> Reply:
    """A job's log as GitHub's storage host serves it: a byte order mark, then a timestamp before each line."""
    job = _find_job(call, job_id)
    stamp = str(iso(job.completed_at)).replace("Z", ".0000000Z")
    return commits.plain("".join(f"{stamp} {line}\n" for line in job.log.splitlines()).encode("utf-8-sig"))


@route("POST actions/runs/{n}/rerun", 201)
@route("POST actions/runs/{n}/rerun-failed-jobs", 201)
def rerun(call: Call, run_id: int) -> Json:
    workflows.rerun(call.hub, call.who, workflows.get(call.hub, run_id), call.request.path.endswith("-jobs"))
    return {}


@route("POST actions/runs/{n}/approve", 201)
def approve(call: Call, run_id: int) -> Json:
    workflows.approve(call.hub, call.who, workflows.get(call.hub, run_id))
    return {}


@route("POST actions/runs/{n}/cancel", 202)
def cancel(call: Call, run_id: int) -> Json:
    call.hub.require(call.who, "write", "actions", refusal=workflows.NEEDS_RIGHTS)
    if (run := workflows.get(call.hub, run_id)).attempts[-1].status == "completed":
        raise Refusal(409, "Cannot cancel a workflow run that is completed.")
    workflows.finish(call.hub, run, "cancelled")
    return {}


def _require_person(call: Call, role: str) -> None:
    if call.who.permissions is None:
        call.hub.require(call.who, role)


def _name_and_dates(call: Call, name: str) -> Json:
    return {"name": name, **dict.fromkeys(("created_at", "updated_at"), iso(call.state.created))}


@route("GET actions/secrets", reads="secrets")
def list_secrets(call: Call) -> Json:
    _require_person(call, "write")
    return {"total_count": len(call.state.secrets), "secrets": call.listing(call.state.secrets, _name_and_dates)}


@route("GET actions/organization-secrets", reads="secrets")
def list_shared_secrets(call: Call) -> Json:
    """The organization's secrets: always none."""
    _require_person(call, "write")
    return {"total_count": 0, "secrets": call.listing([], _name_and_dates)}


@route("GET actions/organization-variables", reads="variables")
def list_shared_variables(call: Call) -> Json:
    _require_person(call, "write")
    return {"total_count": 0, "variables": call.listing([], _name_and_dates)}


@route("GET actions/variables", reads="variables")
def list_variables(call: Call) -> Json:
    _require_person(call, "write")
    found = [_name_and_dates(call, name) | {"value": value} for name, value in call.state.variables.items()]
    return {"total_count": len(found), "variables": list(call.page(found))}


@route("GET actions/permissions/workflow", reads="administration")
def get_workflow_permissions(call: Call) -> Json:
    _require_person(call, "admin")
    return {
        "default_workflow_permissions": "read",
        "can_approve_pull_request_reviews": call.state.actions_may_open_pulls,
    }


@route("PUT actions/permissions/workflow", 204)
def set_workflow_permissions(call: Call) -> None:
    call.hub.require(call.who, "admin", "administration")
    if (allowed := call.get("can_approve_pull_request_reviews", bool)) is not None:
        call.state.actions_may_open_pulls = allowed
        call.hub.record(call.who.login, "ActionsMayOpenPullsSet", allowed=allowed)
