"""Reads every issue and pull request that may need work, many in each request."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.errors import Outage, PipelineError, Unworkable
from pipeline.github import parsing
from pipeline.github.failures import Broken, GraphError, Json, RateLimited, whole_reply
from pipeline.github.graph import Query
from pipeline.github.items import REPOSITORY_QUERIES, Items
from pipeline.journal.records import looks_unfinished
from pipeline.protocol import labels
from pipeline.protocol.snapshot import Repository, Snapshot

SurveyResult = Snapshot | tuple[int, PipelineError]

TIMELINE_PAGE = 50
# GitHub gives up on a request after ten seconds. Each failure shrinks the pages by the next of these;
# the last step lists only numbers, so that one item that cannot be read is found and passed.
_DIVISORS = (1, 4, 20, 20)
_NUMBERS_ONLY = len(_DIVISORS) - 1
_SUCCESSES_TO_GROW = 4


@dataclass(frozen=True)
class _List:
    field: str
    filters: str
    fragment: str
    size: int

    def query(self, cursor: str | None, step: int) -> Query:
        order = "orderBy: {field: CREATED_AT, direction: ASC}"
        fields = "number" if step == _NUMBERS_ONLY else self.fragment
        return Query(
            f"list: {self.field}(first: $size, after: $start, {self.filters}, {order}) "
            f"{{ pageInfo {{ ...More }} nodes {{ {fields} }} }}",
            {"size": max(self.size // _DIVISORS[step], 1), "start": cursor, "depth": TIMELINE_PAGE},
        )


# The label `shipping` can be removed or deleted, so the latest merges are looked at for unfinished work too.
RECENT_MERGES = 50
_RECENTLY_MERGED = Query(
    f"pullRequests(first: {RECENT_MERGES}, states: MERGED, orderBy: {{field: UPDATED_AT, direction: DESC}}) "
    "{ nodes { number comments(last: 30) { nodes { body author { ...Who } } } } }"
)
_LISTS = (
    _List("pullRequests", f'states: MERGED, labels: ["{labels.SHIPPING}"]', "...WholePull", 10),
    _List("issues", f'states: CLOSED, labels: ["{labels.IN_WORK}"]', "...WholeIssue", 20),
    _List("pullRequests", "states: OPEN", "...WholePull", 25),
    _List("issues", "states: OPEN", "...WholeIssue", 100),
)


def survey(items: Items) -> Iterator[SurveyResult]:
    seen: set[int] = set()  # An item that is closed or reopened meanwhile can be in two lists.
    with whole_reply():
        for repository, nodes in _pages(items):
            for node in nodes:
                if node["number"] not in seen:
                    seen.add(node["number"])
                    yield _snapshot_or_error(items, node, repository)


def _pages(items: Items) -> Iterator[tuple[Repository, list[Json]]]:
    cursors: dict[_List, str | None] = dict.fromkeys(_LISTS)
    step = successes = 0
    unlabelled_known = False
    while cursors:
        queries = [each.query(cursor, step) for each, cursor in cursors.items()]
        extra = [_RECENTLY_MERGED] if not unlabelled_known and step != _NUMBERS_ONLY else []
        try:
            facts, viewer, *replies = items.graph.ask(
                *REPOSITORY_QUERIES, *queries, *extra, retry=step == _NUMBERS_ONLY
            )
        except (Broken, GraphError):
            if step == _NUMBERS_ONLY:
                raise
            step, successes = step + 1, 0
            continue
        unfinished = _unfinished(items, replies.pop()) if extra else []
        unlabelled_known = unlabelled_known or bool(extra)
        pages = dict(zip(cursors, (reply["list"] for reply in replies), strict=True))
        yield (
            items.repository(facts, viewer),
            [*(node for page in pages.values() for node in page["nodes"]), *unfinished],
        )
        ends = {each: page["pageInfo"] for each, page in pages.items()}
        following = {each: end["endCursor"] for each, end in ends.items() if end["hasNextPage"]}
        if following == cursors:
            raise ValueError("the lists do not move on")
        cursors, successes = following, successes + 1
        if step == _NUMBERS_ONLY or (step and successes == _SUCCESSES_TO_GROW):
            step, successes = step - 1, 0


def _unfinished(items: Items, reply: Json) -> list[Json]:
    """The merged pull requests whose last comments suggest that something is still to follow."""
    found = []
    for pull in reply["pullRequests"]["nodes"]:
        comments = pull["comments"]["nodes"]
        bodies = (each["body"] for each in comments if not items.access.is_stranger(parsing.login(each["author"])))
        if looks_unfinished(bodies):
            found.append({"number": pull["number"]})
    return found


def _snapshot_or_error(items: Items, node: Json, repository: Repository) -> SurveyResult:
    number = node["number"]
    try:
        with whole_reply():
            if "timelineItems" not in node or node["timelineItems"]["pageInfo"]["hasNextPage"]:
                node = items.first_page(number)
            return items.snapshot(node, repository)
    except RateLimited:
        raise  # It would strike every other item too.
    except (Outage, Unworkable) as error:
        return number, error
