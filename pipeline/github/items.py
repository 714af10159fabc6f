"""Makes a complete snapshot out of the first page of an issue or a pull request."""

from dataclasses import replace

from pipeline.errors import Outage, Unworkable, UsageError
from pipeline.github import checks, parsing, threads
from pipeline.github.access import Access, LookUps
from pipeline.github.failures import TRY_LATER, Json
from pipeline.github.graph import Graph, Query, item_query
from pipeline.protocol.questions import RequiredChecks
from pipeline.protocol.snapshot import (
    REVIEW_KINDS,
    THREAD_KINDS,
    Comment,
    Edit,
    Pull,
    Repository,
    Snapshot,
    Thread,
    is_bot,
)
from pipeline.settings import SETTINGS_PATH

MAX_TIMELINE = 10_000  # GitHub itself stops a thread at 2,500 comments.
MAX_PASSES = 5
_OPEN_TO_ANYONE = (*REVIEW_KINDS, *THREAD_KINDS)

REPOSITORY_QUERIES = (
    Query("...Facts settings: object(expression: $path) { ...Text }", {"path": f"HEAD:{SETTINGS_PATH}"}),
    Query("login", root="viewer"),
)


def gone(number: int) -> Unworkable:
    return Unworkable(f"There is no issue or pull request #{number}: it was deleted, moved or never made.")


def require_commit(node: Json, commit: str) -> Json:
    if not node:
        raise Outage(f"GitHub does not show the commit {commit} yet. {TRY_LATER}")
    return node


class Items:
    def __init__(self, graph: Graph, access: Access) -> None:
        self.graph = graph
        self.access = access
        # Mutations take node ids, which are kept from reads to save a request.
        self.item_ids: dict[int, str] = {}
        self.label_ids: dict[str, str] = {}

    def repository(self, facts: Json, viewer: Json) -> Repository:
        repository = parsing.repository(facts, viewer["login"])
        if repository.name.lower() != self.graph.repository.lower():
            raise UsageError(f"{self.graph.repository} was renamed. Set GITHUB_REPOSITORY={repository.name}.")
        self.access.repository = repository
        return repository

    def snapshot(self, node: Json, repository: Repository, *, is_linked: bool) -> Snapshot:
        look_ups = LookUps(self.access, is_linked=is_linked)
        return look_ups.with_writers([self.without_writers(node, repository, look_ups)])[0]

    def without_writers(self, node: Json, repository: Repository, look_ups: LookUps) -> Snapshot:
        """The item's snapshot, except who has write access. A timeline of several pages is read until two agree."""
        number, paged = node["number"], node["timelineItems"]["pageInfo"]["hasNextPage"]
        snapshot = self._read_once(node, repository, look_ups)
        if not paged:
            return snapshot
        if look_ups.is_sweep:  # Its look-ups wait until all items are known.
            self.access.refresh()
        else:
            look_ups.with_writers([snapshot])
        for _ in range(MAX_PASSES - 1):
            earlier = _stable_part(snapshot, look_ups)
            snapshot = self._read_once(self.first_page(number), repository, look_ups)
            if _agree(earlier, _stable_part(snapshot, look_ups)):  # gate: passes-agree
                return snapshot
        raise Outage(f"#{number} kept changing while it was read. Try again in a minute.")

    def first_page(self, number: int) -> Json:
        [data] = self.graph.ask(item_query(number, "...Item"))
        if data["item"] is None:
            raise gone(number)
        return data["item"]

    def labels(self, node: Json) -> frozenset[str]:
        query = item_query(node["number"], "...Labels")
        found = self.graph.nodes(query, {"item": node}, "item", "labels")
        ids = {label["name"].lower(): label["id"] for label in found if label}
        self.label_ids |= ids
        return frozenset(ids)

    def _read_once(self, node: Json, repository: Repository, look_ups: LookUps) -> Snapshot:
        number, is_pull = node["number"], node["__typename"] == "PullRequest"
        self.item_ids[number] = node["id"]
        query = item_query(number, "...PullTimeline" if is_pull else "...IssueTimeline")
        entries = self.graph.nodes(query, {"item": node}, "item", "timelineItems", limit=MAX_TIMELINE)
        created_at = parsing.time(node["createdAt"])
        timeline = parsing.with_dismissed_approvals(list(look_ups.truncate_spam(parsing.timeline(entries, created_at))))
        discussed = threads.read(self.graph, look_ups, node) if is_pull else ()
        timeline = threads.with_reviews_in_order(timeline, discussed)
        return Snapshot(
            repository=repository,
            now=self.graph.transport.now,
            number=number,
            state=node["pullState" if is_pull else "issueState"].lower(),
            title=node["title"],
            body=node["body"],
            author=parsing.login(node["author"]),
            created_at=created_at,
            updated_at=parsing.time(node["updatedAt"]),
            labels=self.labels(node),
            timeline=timeline,
            body_edits=self._edits(node),
            locked=node["locked"],
            pull=self._pull(node, discussed) if is_pull else None,
            answers=self._rules_of_base(node) if is_pull else {},
        )

    def may_hide_protection(self, ref: Json) -> bool:
        """Whether the branch may have classic protection that GraphQL left out.

        GraphQL shows only the rules that bind the viewer, so an admin may see none.
        See https://github.com/fpicalausa/remove-stale-branches/issues/76.
        """
        is_app = self.access.repository and is_bot(self.access.repository.viewer)
        return not is_app and not parsing.within(ref, "refUpdateRule", "requiredStatusCheckContexts")

    def _rules_of_base(self, pull: Json) -> dict[object, object]:
        """The base branch's required checks, as an answer. Nearly every decision on a pull request asks for them."""
        base = pull["baseRef"]
        if base is None or parsing.within(base["rules"], "pageInfo", "hasNextPage") or self.may_hide_protection(base):
            return {}
        rules = parsing.within(base["rules"], "nodes") or ()
        return {RequiredChecks(pull["baseRefName"]): parsing.required_checks(base, rules)}

    def _edits(self, node: Json) -> tuple[Edit, ...]:
        if node["lastEditedAt"] is None:
            return ()
        query = item_query(node["number"], "...Edits")
        nodes = self.graph.nodes(query, {"item": node}, "item", "userContentEdits", limit=MAX_TIMELINE)
        return parsing.edits(nodes, node)

    def _pull(self, node: Json, discussed: tuple[Thread, ...]) -> Pull:
        head = node["headRefOid"]
        # The commit that GitHub lists last need not be the head.
        commit = next((last["commit"] for last in node["commits"]["nodes"]), None)
        if commit is None or commit["oid"] != head:
            commit = require_commit(self.graph.ask(checks.commit_query(head))[0]["object"], head)
        return parsing.pull(node, commit["message"], checks.read(self.graph, commit), discussed)


def _stable_part(snapshot: Snapshot, look_ups: LookUps) -> Snapshot:
    """The snapshot without what strangers and CI change all the time, or two reads might never agree."""
    timeline = tuple(
        entry
        for entry in snapshot.timeline
        if not ((isinstance(entry, Comment) or entry.kind in _OPEN_TO_ANYONE) and look_ups.is_stranger(entry.actor))
    )
    pull = snapshot.pull and replace(
        snapshot.pull, checks=(), conflicts=None, threads=(), lacks_approval=False, may_be_behind=False
    )
    return replace(snapshot, timeline=timeline, pull=pull, now=snapshot.created_at, updated_at=snapshot.created_at)


def _agree(earlier: Snapshot, later: Snapshot) -> bool:
    """Whether two reads differ only by new comments at the end. A new event may have outdated the first page."""
    shared, appended = later.timeline[: len(earlier.timeline)], later.timeline[len(earlier.timeline) :]
    return replace(later, timeline=shared) == earlier and all(isinstance(new, Comment) for new in appended)
