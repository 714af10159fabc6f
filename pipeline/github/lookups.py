"""The questions that GraphQL answers. Each is a query and a parser, so several fit in one request."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Any
from urllib.parse import quote

from pipeline.github import checks, parsing, reverts, workflows
from pipeline.github.failures import Json
from pipeline.github.graph import Query, item_query
from pipeline.github.items import REPOSITORY_QUERIES, Items, require_commit
from pipeline.protocol import labels
from pipeline.protocol import questions as q
from pipeline.protocol.snapshot import Check, Snapshot
from pipeline.settings import SETTINGS_PATH, WORKFLOWS_FOLDER

MAX_NUMBER = 2**31 - 1  # GraphQL's Int.
# Nothing sorts by the time of the merge, but a merge is an update.
_LATEST_MERGES = "states: MERGED, orderBy: {field: UPDATED_AT, direction: DESC}"


@dataclass(frozen=True)
class Lookup:
    queries: tuple[Query, ...]
    parse: Callable[..., Any]  # Takes the reply to each query.


def pulls_query(arguments: str, fields: str, **variables: str) -> Query:
    page = "{ pageInfo { ...More } nodes { " + fields + " } }"
    return Query(f"pullRequests(first: 100, after: $start, {arguments}) {page}", variables)


def lookup(question: q.Question[Any], items: Items, own: int | None = None) -> Lookup | None:
    """The GraphQL look-up for a question, or None if it needs REST. `own` is the item that is being decided on."""
    match question:
        case q.ItemByNumber(number):
            return _item(items, number, is_linked=number != own)
        case q.OpenPulls():
            return _pulls(items, "states: OPEN")
        case q.PullsFrom(branch):
            return _pulls(items, "headRefName: $branch", branch=branch)
        case q.MergedSince(time):
            return _merged_since(items, time)
        case q.RevertsSince(time):
            return _reverts_since(items, time)
        case q.Folder(commit, path):
            return _folder(commit, path, "name", lambda entries: tuple(entry["name"] for entry in entries))
        case q.TreeOf(commit):
            query = Query("object(expression: $commit) { ... on Commit { tree { oid } } }", {"commit": commit})
            return Lookup((query,), lambda data: require_commit(data["object"], commit)["tree"]["oid"])
        case q.FullSha(prefix):
            query = Query("object(expression: $commit) { ... on Commit { oid } }", {"commit": prefix})
            return Lookup((query,), lambda data: (data["object"] or {}).get("oid"))
        case q.SettingsAt(commit):
            query = Query("object(expression: $path) { ...Text }", {"path": f"{commit}:{SETTINGS_PATH}"})
            return Lookup((query,), lambda data: (data["object"] or {}).get("text"))
        case q.Workflows(commit):
            return _folder(commit, WORKFLOWS_FOLDER, "name type object { ...Text }", _workflows)
        case q.RequiredChecks(branch):
            return _required_checks(items, branch)
        case q.BranchByName(branch):
            return Lookup((_branch_query(branch),), lambda data: data["ref"] and parsing.branch_of(data["ref"]))
        case q.ChecksAt(commit, may_be_gone):
            return _checks(items, commit, may_be_gone=may_be_gone)
    return None


def _item(items: Items, number: int, *, is_linked: bool) -> Lookup:
    def parse(facts: Json, viewer: Json, data: Json) -> Snapshot | None:
        repository = items.repository(facts, viewer)
        return None if data["item"] is None else items.snapshot(data["item"], repository, is_linked=is_linked)

    if not 0 < number <= MAX_NUMBER:
        return Lookup((), lambda: None)
    return Lookup((*REPOSITORY_QUERIES, item_query(number, "...Item")), parse)


def _checks(items: Items, commit: str, *, may_be_gone: bool) -> Lookup:
    def parse(data: Json) -> tuple[Check, ...]:
        if may_be_gone and not data["object"]:
            return ()
        return checks.read(items.graph, require_commit(data["object"], commit))

    return Lookup((checks.commit_query(commit),), parse)


def _pulls(items: Items, arguments: str, **variables: str) -> Lookup:
    query = pulls_query(f"{arguments}, orderBy: {{field: CREATED_AT, direction: ASC}}", "...PullOutline", **variables)

    def parse(data: Json) -> tuple[q.PullSummary, ...]:
        return tuple(
            q.PullSummary(
                number=node["number"],
                state=node["pullState"].lower(),
                title=node["title"],
                body=node["body"],
                author=parsing.login(node["author"]),
                branch=node["headRefName"],
                base=node["baseRefName"],
                fork=node["isCrossRepository"],
                labels=items.labels(node),
            )
            for node in filter(None, items.graph.nodes(query, data, "pullRequests"))
            # Asked for a branch, GitHub also lists its namesakes in forks.
            if not ("branch" in variables and node["isCrossRepository"])
        )

    return Lookup((query,), parse)


def _merged_since(items: Items, time: datetime) -> Lookup:
    recent = pulls_query(_LATEST_MERGES, "number updatedAt mergedAt")
    shipping = pulls_query("states: MERGED, labels: [$label]", "number", label=labels.SHIPPING)

    def parse(recent_data: Json, shipping_data: Json) -> tuple[int, ...]:
        newest_first = filter(None, items.graph.nodes(recent, recent_data, "pullRequests"))
        updated = takewhile(lambda node: parsing.time(node["updatedAt"]) >= time, newest_first)
        merged = [node for node in updated if parsing.time(node["mergedAt"]) >= time]
        merged += filter(None, items.graph.nodes(shipping, shipping_data, "pullRequests"))
        return tuple(sorted({node["number"] for node in merged}))

    return Lookup((recent, shipping), parse)


def _reverts_since(items: Items, time: datetime) -> Lookup:
    def parse(history: Json, merges: Json) -> tuple[q.Revert, ...]:
        return reverts.read(items.graph, history, merges["pullRequests"]["nodes"], time)

    return Lookup((reverts.HISTORY, pulls_query(_LATEST_MERGES, reverts.MERGE_FIELDS)), parse)


def _folder(commit: str, path: str, fields: str, read: Callable[[list[Json]], object]) -> Lookup:
    query = Query(
        "commit: object(expression: $commit) { oid } "
        "folder: object(expression: $path) { ... on Tree { entries { " + fields + " } } }",
        {"commit": commit, "path": f"{commit}:{'/'.join(p for p in path.split('/') if p not in ('', '.'))}"},
    )

    def parse(data: Json) -> object:
        require_commit(data["commit"], commit)  # Otherwise a late commit would pass for an empty folder.
        return read((data["folder"] or {}).get("entries", []))

    return Lookup((query,), parse)


def _workflows(entries: list[Json]) -> dict[str, q.Workflow]:
    return {
        entry["name"]: workflows.workflow(entry["name"], entry["object"]["text"] or "")
        for entry in entries
        if entry["type"] == "blob" and entry["name"].endswith((".yml", ".yaml"))
    }


def _branch_query(branch: str) -> Query:
    return Query("ref(qualifiedName: $ref) { name target { oid } ...Rules }", {"ref": f"refs/heads/{branch}"})


def _required_checks(items: Items, branch: str) -> Lookup:
    query = _branch_query(branch)

    def parse(data: Json) -> tuple[q.RequiredCheck, ...]:
        if data["ref"] is None:
            return ()
        rules = items.graph.nodes(query, data, "ref", "rules") if data["ref"]["rules"] else ()
        hidden = None
        if items.may_hide_protection(data["ref"]):
            about = items.graph.transport.rest("GET", f"/repos/{items.graph.repository}/branches/{quote(branch)}")
            hidden = parsing.within(about, "protection", "required_status_checks", "contexts")
        return (*map(q.RequiredCheck, hidden or ()), *parsing.required_checks(data["ref"], rules))

    return Lookup((query,), parse)
