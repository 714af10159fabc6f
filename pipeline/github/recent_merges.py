"""The merged and closed pull requests that a sweep has to read though no label says so. All of this is only a hint."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from pipeline.errors import Unworkable
from pipeline.github import parsing, reverts
from pipeline.github.access import LookUps
from pipeline.github.failures import Json
from pipeline.github.graph import Query
from pipeline.github.items import Items
from pipeline.journal.records import could_miss_a_revert, has_unheard_command, is_card, looks_unfinished
from pipeline.messages.backport import AFTER_THE_MERGE
from pipeline.messages.card import STILL_SPENDING
from pipeline.messages.undo import UNTIL_DEPLOYED
from pipeline.protocol.questions import Revert
from pipeline.protocol.reverts import pull_named_by

MAX_RECENT_MERGES = 50
MAX_REVERTS = 20
REVERTS_COUNT_FOR = timedelta(days=30)
_SINCE_LAST_SWEEP = timedelta(days=2)
_MAY_WRITE = ("OWNER", "MEMBER", "COLLABORATOR")

QUERIES = (
    Query(
        f"pullRequests(first: {MAX_RECENT_MERGES}, states: [MERGED, CLOSED], "
        f"orderBy: {{field: UPDATED_AT, direction: DESC}}) {{ nodes {{ {reverts.MERGE_FIELDS} locked "
        "comments(last: 30) { nodes { fullDatabaseId body authorAssociation author { ...Who } } } } }"
    ),
    reverts.HISTORY,
)

PullsWith = Callable[[str], list[int]]  # The merged pull requests that brought a commit in.


def worth_a_look(items: Items, pulls_with: PullsWith, merges: Json, history: Json) -> list[Json]:
    """The pull requests with something left to follow, an unheard command, an old card, or an unnoticed revert."""
    latest, look_ups = [pull for pull in merges["pullRequests"]["nodes"] if pull], LookUps(items.access)
    said = {pull["number"]: _comments(look_ups, pull) for pull in latest}
    pulls = [pull for pull in latest if pull["mergedAt"]]
    merged = {pull["number"]: said[pull["number"]] for pull in pulls}
    numbers = [
        number for number, each in merged.items() if looks_unfinished(each.values()) or has_unheard_command(each)
    ]
    numbers += (pull["number"] for pull in latest if not pull["locked"] and _card_may_be_old(said[pull["number"]]))
    found = [{"number": number} for number in numbers]
    now = items.graph.transport.now
    seen = reverts.read(items.graph, history, pulls, now - _SINCE_LAST_SWEEP)
    recent = (revert for revert in seen if now - revert.at < REVERTS_COUNT_FOR)
    undone = (number for revert in recent for number in _undone_by(revert, pulls, pulls_with))
    for number in dict.fromkeys(islice(filter(None, undone), MAX_REVERTS)):
        if number not in said or could_miss_a_revert(said[number].values()):
            with suppress(Unworkable):  # A branch's name may hold any number.
                found.append(items.first_page(number))
    return found


def _card_may_be_old(comments: dict[int, str]) -> bool:
    """Whether the card may have missed a merge, a close or a deploy. With `GITHUB_TOKEN` those cause no event."""
    card = next(filter(is_card, comments.values()), "")
    return any(words in card for words in (STILL_SPENDING, UNTIL_DEPLOYED, AFTER_THE_MERGE))


def _comments(look_ups: LookUps, pull: Json) -> dict[int, str]:
    comments = filter(None, pull["comments"]["nodes"])
    return {
        int(each["fullDatabaseId"]): each["body"]
        for each in comments
        if each["authorAssociation"] in _MAY_WRITE or not look_ups.is_stranger(parsing.login(each["author"]))
    }


def _undone_by(revert: Revert, pulls: list[Json], pulls_with: PullsWith) -> Iterator[int | None]:
    yield pull_named_by(revert.branch)
    for commit in revert.of_commits[:MAX_REVERTS]:
        listed = [pull["number"] for pull in pulls if any(each.startswith(commit) for each in _commits_of(pull))]
        yield from listed or pulls_with(commit)


def _commits_of(pull: Json) -> tuple[str, str]:
    return pull["headRefOid"], parsing.within(pull, "mergeCommit", "oid") or ""
