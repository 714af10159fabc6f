"""Commit statuses and check runs."""

import zlib
from typing import Any

from .hub import Hub
from .model import Check, Status, Token
from .wire import invalid

PASSING = ("success", "neutral", "skipped")
CONCLUSIONS = (*PASSING, "failure", "cancelled", "timed_out", "action_required", "stale", "startup_failure")
# Jobs of runs with any other trigger, a dispatch among them, neither show on a pull request nor count.
COUNTED_EVENTS = (
    "push",
    "pull_request",
    "pull_request_review",
    "pull_request_target",
    "deployment",
    "deployment_status",
)
# Jobs of these runs land on the default branch's tip: https://github.com/koala73/worldmonitor/issues/2130
# Whether its rollup lists them is not documented, and here it does.
EVENTS_ON_THE_TIP = ("workflow_run", "check_run", "check_suite", "status", "issue_comment", "issues")


def add_status(
    hub: Hub, who: Token, sha: str, context: str, state: str, description: str | None, url: str | None
) -> Status:
    hub.require(who, "write", "statuses")
    if len(description or "") > 140:
        raise invalid("Status", "description", "description is too long (maximum is 140 characters)")
    earlier = hub.state.statuses.setdefault(sha, [])
    if sum(status.context.lower() == context.lower() for status in earlier) >= 1000:
        raise invalid("Status", "context", "This SHA and context has reached the maximum number of statuses.")
    earlier.append(Status(hub.new_id(), who.login, hub.now, context, state, description, url))
    hub.record(who.login, "Status", sha=sha, context=context, state=state, description=description)
    return earlier[-1]


def latest_statuses(hub: Hub, sha: str) -> list[Status]:
    return list({status.context.lower(): status for status in hub.state.statuses.get(sha, [])}.values())


def combined_state(statuses: list[Status]) -> str:
    states = {status.state for status in statuses}
    if states & {"error", "failure"}:
        return "failure"
    return "success" if states == {"success"} else "pending"


def add_check(
    hub: Hub, sha: str, name: str, conclusion: str | None, status: str = "in_progress", **fields: Any
) -> Check:
    check = Check(hub.new_id(), sha, name, hub.now, **fields)
    hub.state.checks[check.id] = check
    set_check(hub, check, conclusion, status)
    return check


def set_check(hub: Hub, check: Check, conclusion: str | None, status: str = "in_progress") -> None:
    if conclusion not in (None, *CONCLUSIONS):
        raise invalid("CheckRun", "conclusion", f"conclusion must be one of {', '.join(CONCLUSIONS)}")
    check.status, check.conclusion = "completed" if conclusion else status, conclusion
    check.completed_at = hub.now if conclusion else None
    hub.record(
        f"{check.app}[bot]",
        "Check",
        id=check.id,
        sha=check.sha,
        name=check.name,
        conclusion=conclusion,
        run=check.run,
    )


def rollup(hub: Hub, sha: str, events: tuple[str, ...] = COUNTED_EVENTS) -> list[Check]:
    """Every check run that shows on the commit, superseded ones included."""
    runs = hub.state.runs
    on_commit = (check for check in hub.state.checks.values() if check.sha == sha)
    return [check for check in on_commit if check.run is None or runs[check.run].event in events]


def suites(hub: Hub, sha: str) -> dict[tuple[str, int | None], list[Check]]:
    """The commit's check runs by their App and their workflow run, oldest first."""
    found: dict[tuple[str, int | None], list[Check]] = {}
    for check in hub.state.checks.values():
        if check.sha == sha:
            found.setdefault((check.app, check.run), []).append(check)
    return found


def newest(hub: Hub, checks: list[Check]) -> list[Check]:
    def key(check: Check) -> tuple[str, ...]:
        run = hub.state.runs.get(check.run or 0)
        return (check.name, run.path, run.event) if run else (check.name, check.app)

    return list({key(check): check for check in checks}.values())


def results(hub: Hub, sha: str) -> dict[str, list[bool]]:
    """For each name, whether each current status and check of that name passes."""
    found: dict[str, list[bool]] = {}
    for status in latest_statuses(hub, sha):
        found.setdefault(status.context, []).append(status.state == "success")
    for check in newest(hub, rollup(hub, sha)):
        found.setdefault(check.name, []).append(check.conclusion in PASSING)
    return found


def app_id(slug: str) -> int:
    return 15368 if slug == "github-actions" else zlib.crc32(slug.encode()) % 1_000_000


def page_url(repository_url: str, check: Check) -> str:
    return repository_url + (f"/actions/runs/{check.run}/job/{check.id}" if check.run else f"/runs/{check.id}")


def expire(hub: Hub, before: int) -> None:
    """Delete the statuses, checks and runs that ended before this time. A run's jobs and artifacts go with it."""
    state = hub.state
    latest = {key: run.attempts[-1] for key, run in state.runs.items()}
    runs = {key for key, attempt in latest.items() if attempt.status == "completed" and attempt.updated < before}

    def is_expired(check: Check) -> bool:
        return check.run in runs if check.run else check.completed_at is not None and check.completed_at < before

    state.runs = {key: run for key, run in state.runs.items() if key not in runs}
    state.checks = {key: check for key, check in state.checks.items() if not is_expired(check)}
    state.artifacts = {key: artifact for key, artifact in state.artifacts.items() if artifact.run not in runs}
    state.statuses = {sha: [each for each in found if each.at >= before] for sha, found in state.statuses.items()}
    hub.record(None, "Expired", before=before)
