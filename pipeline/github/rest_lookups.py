"""The questions that only REST answers: of runs, logs, ancestry and what happened since a time.

A list of runs with a filter comes from a search index, which can be days behind. So only a list without one shows that
a run does not exist. See https://github.com/dawidd6/action-download-artifact/issues/147.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import Any
from urllib.parse import quote, urlencode

from pipeline.errors import PipelineError, Unworkable, UsageError
from pipeline.github import parsing
from pipeline.github.access import Access, LookUps
from pipeline.github.failures import Json, suppress_status, whole_reply
from pipeline.github.items import gone
from pipeline.github.transport import Transport
from pipeline.protocol import questions as q
from pipeline.protocol.snapshot import Comment

MAX_LOG_BYTES = 32_000  # Of each job.
MAX_LOGGED_JOBS = 3
MAX_FOUND_RUNS = 1_000  # GitHub ends a filtered list of runs here, and does not say so.
MAX_RUN_TIME = timedelta(days=1)
OUT_OF_ORDER = timedelta(minutes=1)  # GitHub does not promise that runs which start together are listed by time.


class RestLookups:
    def __init__(self, transport: Transport, access: Access, repository: str) -> None:
        self._transport = transport
        self._access = access
        self._root = f"/repos/{repository}"
        self._was_held: dict[int, bool] = {}  # By run.

    def answer(self, question: q.Question[Any]) -> object:
        match question:
            case q.Contains(commit, ancestor):
                return commit == ancestor or self._contains(commit, ancestor)
            case q.RunById(run):
                node = self._get(f"/actions/runs/{run}")
                return None if node is None else self._with_release(parsing.run(node))
            case q.RunsAt(commit):
                return self._runs_at(commit)
            case q.DispatchedRuns(file, since):
                return self._dispatched_runs(file, since)
            case q.RecentRuns(file):
                return tuple(islice(self._runs_of(file), q.RECENT_RUNS))
            case q.FailureLog(run, job):
                return self._failure_log(run, job)
            case q.IssueEvents(number):
                return self._issue_events(number)
            case q.CommentsSince(time):
                comments = map(_comment, self._list("/issues/comments", since=_timestamp(time)))
                return tuple(LookUps(self._access).truncate_spam(comments))
            case q.IssuesSince(time):
                nodes = self._list("/issues", state="all", since=_timestamp(time))
                issues = (node for node in nodes if not node.get("pull_request"))
                return tuple((parsing.login(node["user"]), node.get("body") or "") for node in issues)
        raise NotImplementedError(f"GitHub's API does not answer {question}.")

    def active_runs(self, file: str) -> tuple[q.Run, ...]:
        # A filter takes only one status, and a run that moved on between two lists would be in neither.
        recent = takewhile(lambda run: self._transport.now - run.created_at < MAX_RUN_TIME, self._runs_of(file))
        return tuple(run for run in recent if run.conclusion is None)

    def merged_pulls_with(self, sha: str) -> list[int]:
        with suppress_status(404, 422):
            return [node["number"] for node in self._list(f"/commits/{sha}/pulls") if node["merged_at"]]
        return []

    def _with_release(self, run: q.Run) -> q.Run:
        """The run with `was_released` set. Approving a held run makes it attempt 2, just as a re-run does."""
        if run.attempt == 1 or not run.event.startswith("pull_request"):
            return run
        if run.id not in self._was_held:
            first = self._get(f"/actions/runs/{run.id}/attempts/1")
            self._was_held[run.id] = first is not None and parsing.run(first).is_held
        return replace(run, was_released=self._was_held[run.id])

    def _get(self, path: str) -> Json:
        with suppress_status(404):
            return dict(self._transport.rest("GET", self._root + path))
        return None

    def _list(self, path: str, key: str | None = None, **filters: str) -> Iterator[Json]:
        return self._transport.pages(f"{self._root}{path}?{urlencode(filters)}", key)

    def _contains(self, commit: str, ancestor: str) -> bool:
        comparison = self._get(f"/compare/{quote(ancestor)}...{quote(commit)}?per_page=1")
        return comparison is not None and comparison["status"] in ("ahead", "identical")

    def _runs_at(self, commit: str) -> tuple[q.Run, ...]:
        # GitHub lists every run for an empty SHA, and none for a short one.
        if not re.fullmatch("[0-9a-f]{40}", commit):
            raise UsageError(f"{commit!r} is not a commit. Give all 40 characters of its SHA.")
        latest = list(map(parsing.run, islice(self._list("/actions/runs", "workflow_runs"), q.RECENT_RUNS)))
        found = {run.id: run for run in latest if run.commit == commit}
        if len(latest) == q.RECENT_RUNS:  # The filter is the only way to reach older runs in a busy repository.
            listed = self._list("/actions/runs", "workflow_runs", head_sha=commit)
            older = list(map(parsing.run, islice(listed, MAX_FOUND_RUNS)))
            if len(older) == MAX_FOUND_RUNS:
                raise Unworkable(f"{commit} has more runs than the {MAX_FOUND_RUNS:,} that GitHub lists. Delete some.")
            found |= {run.id: run for run in older if run.id not in found}
        return tuple(found.values())

    def _dispatched_runs(self, file: str, since: datetime) -> tuple[q.Run, ...]:
        recent = takewhile(lambda run: run.created_at >= since - OUT_OF_ORDER, self._runs_of(file))
        return tuple(run for run in recent if run.event == "workflow_dispatch" and run.created_at >= since)

    def _runs_of(self, file: str) -> Iterator[q.Run]:
        """The workflow's runs, newest first. A workflow that does not exist has none."""
        path = f"/actions/workflows/{quote(file, safe='')}/runs"
        with suppress_status(404):
            yield from map(parsing.run, self._list(path, "workflow_runs"))

    def _failure_log(self, run: int, job: int | None) -> str:
        if job is not None:
            return self._log(job)
        logs = []
        with suppress(PipelineError), whole_reply():
            jobs = failed_jobs(self._transport, f"{self._root}/actions/runs/{run}")
            logs = [(name, self._log(job)) for job, name in jobs]
        return "\n".join(f"Job {name}:\n{log}" for name, log in logs if log)

    def _log(self, job: int) -> str:
        with suppress(PipelineError):
            return self._transport.tail(f"{self._root}/actions/jobs/{job}/logs", MAX_LOG_BYTES)
        return ""

    def _issue_events(self, number: int) -> tuple[q.IssueEvent, ...]:
        with suppress_status(301, 404, 410):
            return tuple(
                q.IssueEvent(node["id"], node["event"], node["label"]["name"].lower() if node.get("label") else None)
                for node in self._list(f"/issues/{number}/events")
            )
        raise gone(number)


def failed_jobs(transport: Transport, run_path: str) -> list[tuple[int, str]]:
    """The ids and names of a run's first few failed jobs. Cancelled ones, as by fail-fast, explain nothing."""
    jobs = transport.pages(f"{run_path}/jobs", "jobs")
    failed = (job for job in jobs if job["conclusion"] in ("failure", "timed_out"))
    return [(job["id"], job["name"]) for job in islice(failed, MAX_LOGGED_JOBS)]


def _timestamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _comment(node: Json) -> Comment:
    """A comment from REST, which names no editor, and cannot tell an edit from another change, such as hiding."""
    changed = node["updated_at"] != node["created_at"]
    return Comment(
        id=node["id"],
        node=node["node_id"],
        actor=parsing.login(node["user"]),
        at=parsing.time(node["created_at"]),
        body=node["body"],
        edited_at=parsing.time(node["updated_at"]) if changed else None,
    )
