"""Finds the reverts among the default branch's latest commits and merges."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from pipeline.github import parsing
from pipeline.github.failures import Json
from pipeline.github.graph import Graph, Query
from pipeline.protocol.questions import Revert
from pipeline.protocol.reverts import commits_named_in, pull_named_by

PAGE = 100
MAX_COMMITS = 1000

HISTORY = Query(
    f"defaultBranchRef {{ name target {{ ... on Commit {{ history(first: {PAGE}, after: $start) "
    "{ pageInfo { ...More } nodes { oid committedDate message } } } } }"
)
MERGE_FIELDS = "number headRefName headRefOid baseRefName isCrossRepository mergedAt mergeCommit { oid }"


def read(graph: Graph, history: Json, merges: Iterable[Json], since: datetime) -> tuple[Revert, ...]:
    """The reverts on the default branch. `history` is the reply to HISTORY, and `merges` are merged pull requests."""
    if not history["defaultBranchRef"]:
        return ()
    default = history["defaultBranchRef"]["name"]
    landed = (pull for pull in merges if pull and pull["mergeCommit"] and pull["baseRefName"] == default)
    by_pulls = (
        Revert(pull["mergeCommit"]["oid"], parsing.time(pull["mergedAt"]), pull=pull["number"], branch=branch)
        for pull in landed
        if pull_named_by(branch := pull["headRefName"]) and not pull["isCrossRepository"]  # gate: revert-branch
    )
    return (*by_pulls, *_by_commits(graph, history, since))


def _by_commits(graph: Graph, history: Json, since: datetime) -> Iterator[Revert]:
    """The commits that say they revert others. Authors choose their dates, so a date only ends the paging."""
    commits = graph.nodes(HISTORY, history, "defaultBranchRef", "target", "history")
    for count, commit in enumerate(filter(None, commits), 1):
        at = parsing.time(commit["committedDate"])
        if named := commits_named_in(commit["message"]):
            yield Revert(commit["oid"], at, commit["message"], named)
        if count >= MAX_COMMITS or (count % PAGE == 0 and at < since):
            return
