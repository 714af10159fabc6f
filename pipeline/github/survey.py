"""Reads every issue and pull request that may need work, many in each request."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.errors import PipelineError
from pipeline.github import parsing
from pipeline.github.access import Inquiry
from pipeline.github.failures import Broken, Denied, GraphError, Json, RateLimited, whole_reply
from pipeline.github.graph import Fault, Query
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
_MOST_SPOILT = 5  # More items with errors in one reply suggest that the request was too heavy.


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
            # An error can null a whole item, whose number is then still known.
            f"{{ pageInfo {{ ...More }} numbers: nodes {{ number }} nodes {{ {fields} }} }}",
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
    found: dict[int, SurveyResult] = {}  # An item that is closed or reopened meanwhile can be in two lists.
    inquiry = None
    with whole_reply():
        for repository, nodes in _pages(items):
            inquiry = inquiry or Inquiry(items.access, is_sweep=True)
            for node in nodes:
                if node["number"] not in found:
                    found[node["number"]] = _snapshot_or_error(items, node, repository, inquiry)
        snapshots = [each for each in found.values() if isinstance(each, Snapshot)]
        found |= {each.number: each for each in (inquiry.with_writers(snapshots) if inquiry else ())}
    yield from found.values()


def _pages(items: Items) -> Iterator[tuple[Repository, list[Json]]]:
    cursors: dict[_List, str | None] = dict.fromkeys(_LISTS)
    step = successes = 0
    unlabelled_known = False
    while cursors:
        queries = [each.query(cursor, step) for each, cursor in cursors.items()]
        extra = [_RECENTLY_MERGED] if not unlabelled_known and step != _NUMBERS_ONLY else []
        try:
            answered, faults = items.graph.ask_in_part(
                *REPOSITORY_QUERIES, *queries, *extra, retry=step == _NUMBERS_ONLY
            )
            _leave_out_spoilt(answered, faults)
        except (Broken, GraphError):
            if step == _NUMBERS_ONLY:
                raise
            step, successes = step + 1, 0
            continue
        facts, viewer, *replies = answered
        repository = items.repository(facts, viewer)
        unfinished = _unfinished(Inquiry(items.access), replies.pop()) if extra else []
        unlabelled_known = unlabelled_known or bool(extra)
        pages = dict(zip(cursors, (reply["list"] for reply in replies), strict=True))
        pairs = (pair for page in pages.values() for pair in zip(page["nodes"], page["numbers"], strict=True))
        yield repository, [*filter(None, (node or number for node, number in pairs)), *unfinished]
        ends = {each: page["pageInfo"] for each, page in pages.items()}
        following = {each: end["endCursor"] for each, end in ends.items() if end["hasNextPage"]}
        if following == cursors:
            raise ValueError("the lists do not move on")
        cursors, successes = following, successes + 1
        if step == _NUMBERS_ONLY or (step and successes == _SUCCESSES_TO_GROW):
            step, successes = step - 1, 0


def _leave_out_spoilt(replies: list[Json], faults: list[Fault]) -> None:
    """Nulls each listed item that has a fault, so that it is read on its own. Any other fault is raised."""
    spoilt = set()
    for fault in faults:
        match fault.path:
            case [str(field), "nodes" | "numbers" as part, int(index), *_] if parsing.within(
                replies[fault.query], field, part
            ):
                replies[fault.query][field][part][index] = None
                spoilt.add((fault.query, index))
            case _:
                raise fault.error
        if len(spoilt) > _MOST_SPOILT and isinstance(fault.error, GraphError):
            raise fault.error


def _unfinished(inquiry: Inquiry, reply: Json) -> list[Json]:
    """The merged pull requests whose last comments suggest that something is still to follow."""
    found = []
    for pull in filter(None, reply["pullRequests"]["nodes"]):
        comments = filter(None, pull["comments"]["nodes"])
        if looks_unfinished(
            each["body"] for each in comments if not inquiry.is_stranger(parsing.login(each["author"]))
        ):
            found.append({"number": pull["number"]})
    return found


def _snapshot_or_error(items: Items, node: Json, repository: Repository, inquiry: Inquiry) -> SurveyResult:
    number = node["number"]
    try:
        with whole_reply():
            if "timelineItems" not in node or node["timelineItems"]["pageInfo"]["hasNextPage"]:
                node = items.first_page(number)
            return items.without_writers(node, repository, inquiry)
    except (RateLimited, Denied):
        raise  # It would strike every other item too.
    except PipelineError as error:
        return number, error
