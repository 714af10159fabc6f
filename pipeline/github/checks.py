"""Reads a commit's checks.

GitHub puts the jobs of a run that a comment or another run started on the default branch's tip
(https://github.com/koala73/worldmonitor/issues/2130). They say nothing about that commit, and each run of ours adds
about thirty. So they are left out, and if the list has several pages, only the other runs' suites are read.
"""

from collections.abc import Iterator

from pipeline.github import parsing
from pipeline.github.failures import Json
from pipeline.github.graph import Graph, Query
from pipeline.protocol.labels import WORKFLOW_PREFIX
from pipeline.protocol.snapshot import Check

MAX_CHECKS = 5_000

# The runs of these events are not about their commit. Any other counts, so that no unknown check is passed over.
_UNRELATED_EVENTS = ("check_run", "check_suite", "issue_comment", "issues", "status", "workflow_run")
# A project may run its CI by these, so such a job counts wherever GitHub lists it as a check, unless it is ours.
_POSSIBLE_CI_EVENTS = ("schedule", "workflow_dispatch")


def commit_query(commit: str, fields: str = "...Checks") -> Query:
    return Query("object(expression: $commit) { " + fields + " }", {"commit": commit})


def read(graph: Graph, commit: Json) -> tuple[Check, ...]:
    """The checks of a commit that was fetched with `commit_query`."""
    if commit["statusCheckRollup"] is None:
        return ()
    path, found = ("object", "statusCheckRollup", "contexts"), []
    has_more_pages = commit["statusCheckRollup"]["contexts"]["pageInfo"]["hasNextPage"]
    for node in graph.nodes(commit_query(commit["oid"]), {"object": commit}, *path, limit=MAX_CHECKS):
        if _is_about_the_commit(node and node.get("checkSuite")):
            found.append(node)
        elif has_more_pages:
            return tuple(map(parsing.check, _by_suite(graph, commit["oid"])))
    return tuple(map(parsing.check, found))


def _by_suite(graph: Graph, commit: str) -> Iterator[Json]:
    [data] = graph.ask(commit_query(commit, "...Suites"))
    yield from parsing.within(data["object"], "status", "contexts") or ()
    wanted = [suite for suite in data["object"]["checkSuites"]["nodes"] if suite and _is_about_the_commit(suite)]
    queries = [Query("...SuiteRuns", {"id": suite["id"]}, root="node(id: $id)") for suite in wanted]
    for query, reply in zip(queries, graph.ask(*queries) if queries else (), strict=True):
        yield from graph.nodes(query, reply, "checkRuns", limit=MAX_CHECKS)


def _is_about_the_commit(suite: Json) -> bool:
    event = parsing.within(suite, "workflowRun", "event")
    if event in _POSSIBLE_CI_EVENTS:  # The list of suites gives no names, and holds runs that are no checks.
        name = suite["workflowRun"].get("workflow", {}).get("name")
        return bool(name) and not name.startswith(WORKFLOW_PREFIX)
    return event not in _UNRELATED_EVENTS
