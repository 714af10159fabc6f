"""Reads lists of issues and pull requests, many in each request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from pipeline.errors import PipelineError
from pipeline.github import parsing, recent_merges
from pipeline.github.access import LookUps
from pipeline.github.failures import Broken, Denied, GraphError, Json, RateLimited, whole_reply
from pipeline.github.graph import Fault, Query
from pipeline.github.items import REPOSITORY_QUERIES, Items
from pipeline.github.recent_merges import PullsWith
from pipeline.protocol import labels
from pipeline.protocol.snapshot import Repository, Snapshot

SurveyResult = Snapshot | tuple[int, PipelineError]

TIMELINE_PAGE = 50
# GitHub gives up on a request after ten seconds. Each failure shrinks the pages by the next of these;
# the last level lists only numbers, so that one item that cannot be read is found and passed.
_DIVISORS = (1, 4, 20, 20)
_NUMBERS_ONLY = len(_DIVISORS) - 1
_SUCCESSES_TO_GROW = 4
_MAX_FAULTY = 5  # More items with errors in one reply suggest that the request was too heavy.


@dataclass(frozen=True)
class _List:
    field: str
    filters: str
    fragment: str
    size: int
    depth: int = TIMELINE_PAGE
    since: datetime | None = None  # Only the items that were updated from then on.

    def query(self, cursor: str | None, level: int) -> Query:
        order = "{field: UPDATED_AT, direction: DESC}" if self.since else "{field: CREATED_AT, direction: ASC}"
        fields = "number updatedAt" if level == _NUMBERS_ONLY else self.fragment
        return Query(
            f"list: {self.field}(first: $size, after: $start, {self.filters}, orderBy: {order}) "
            # An error can null a whole item, whose number is then still known.
            f"{{ pageInfo {{ ...More }} numbers: nodes {{ number updatedAt }} nodes {{ {fields} }} }}",
            {"size": max(self.size // _DIVISORS[level], 1), "start": cursor, "depth": self.depth},
        )

    def has_ended_at(self, node: Json) -> bool:
        return bool(self.since and node and parsing.time(node["updatedAt"]) < self.since)


_LISTS = (
    _List("pullRequests", f'states: MERGED, labels: ["{labels.SHIPPING}"]', "...WholePull", 10),
    _List("issues", f'states: CLOSED, labels: ["{labels.IN_WORK}"]', "...WholeIssue", 20),
    _List("pullRequests", "states: OPEN", "...WholePull", 25),
    _List("issues", "states: OPEN", "...WholeIssue", 100),
)


def survey(items: Items, pulls_with: PullsWith) -> Iterator[SurveyResult]:
    """Every item that may need work."""
    return _read(items, _LISTS, pulls_with)


def closed_since(items: Items, since: datetime) -> Iterator[SurveyResult]:
    """The closed items that were updated since then. Their timelines are long, so the pages are deeper."""
    lists = (
        _List("pullRequests", "states: [MERGED, CLOSED]", "...WholePull", 20, depth=100, since=since),
        _List("issues", "states: CLOSED", "...WholeIssue", 40, depth=100, since=since),
    )
    return _read(items, lists, None)


def _read(items: Items, lists: Sequence[_List], pulls_with: PullsWith | None) -> Iterator[SurveyResult]:
    """Reads every item of the lists. With `pulls_with`, it also looks at the latest merges."""
    found: dict[int, SurveyResult] = {}  # An item that is closed or reopened meanwhile can be in two lists.
    look_ups = None
    with whole_reply():
        for repository, nodes in _pages(items, lists, pulls_with):
            look_ups = look_ups or LookUps(items.access, is_sweep=True)
            for node in nodes:
                if node["number"] not in found:
                    found[node["number"]] = _snapshot_or_error(items, node, repository, look_ups)
        snapshots = [each for each in found.values() if isinstance(each, Snapshot)]
        found |= {each.number: each for each in (look_ups.with_writers(snapshots) if look_ups else ())}
    yield from found.values()


def _pages(
    items: Items, lists: Sequence[_List], pulls_with: PullsWith | None
) -> Iterator[tuple[Repository, list[Json]]]:
    cursors: dict[_List, str | None] = dict.fromkeys(lists)
    level = successes = 0
    while cursors:
        queries = [each.query(cursor, level) for each, cursor in cursors.items()]
        extra = recent_merges.QUERIES if pulls_with and level != _NUMBERS_ONLY else ()
        try:
            answered, faults = items.graph.ask_in_part(
                *REPOSITORY_QUERIES, *queries, *extra, retry=level == _NUMBERS_ONLY
            )
            _leave_out_faulty(answered, faults)
        except (Broken, GraphError):
            if level == _NUMBERS_ONLY:
                raise
            level, successes = level + 1, 0
            continue
        facts, viewer, *replies = answered
        repository = items.repository(facts, viewer)
        unlabelled = []
        if pulls_with and extra:
            *replies, merges, history = replies
            unlabelled, pulls_with = recent_merges.worth_a_look(items, pulls_with, merges, history), None
        pages = dict(zip(cursors, (reply["list"] for reply in replies), strict=True))
        listed, following = [], {}
        for each, page in pages.items():
            nodes = [node or number for node, number in zip(page["nodes"], page["numbers"], strict=True)]
            listed += [node for node in nodes if node and not each.has_ended_at(node)]
            if page["pageInfo"]["hasNextPage"] and not any(map(each.has_ended_at, nodes)):
                following[each] = page["pageInfo"]["endCursor"]
        yield repository, [*listed, *unlabelled]
        if following == cursors:
            raise ValueError("the lists do not move on")
        cursors, successes = following, successes + 1
        if level == _NUMBERS_ONLY or (level and successes == _SUCCESSES_TO_GROW):
            level, successes = level - 1, 0


def _leave_out_faulty(replies: list[Json], faults: list[Fault]) -> None:
    """Nulls each listed item that has a fault, so that it is read on its own. Any other fault is raised."""
    faulty = set()
    for fault in faults:
        match fault.path:
            case [str(field), "nodes" | "numbers" as part, int(index), *_] if parsing.within(
                replies[fault.query], field, part
            ):
                replies[fault.query][field][part][index] = None
                faulty.add((fault.query, index))
            case _:
                raise fault.error
        if len(faulty) > _MAX_FAULTY and isinstance(fault.error, GraphError):
            raise fault.error


def _snapshot_or_error(items: Items, node: Json, repository: Repository, look_ups: LookUps) -> SurveyResult:
    number = node["number"]
    try:
        with whole_reply():
            if "timelineItems" not in node or node["timelineItems"]["pageInfo"]["hasNextPage"]:
                node = items.first_page(number)
            return items.without_writers(node, repository, look_ups)
    except (RateLimited, Denied):
        raise  # It would strike every other item too.
    except PipelineError as error:
        return number, error
