"""Which pull requests we follow, rework and push to."""

from pipeline.protocol.status import Unpushable
from pipeline.state import ItemState, PullState


def is_followed(pull: PullState) -> bool:
    review = pull.config.review
    in_scope = (
        review.scope == "all"
        or (review.scope == "maintainers" and pull.trust.is_maintainer(pull.author))
        or (pull.author or "").lower() in map(str.lower, review.authors)
    )
    return bool((in_scope and is_recent(pull)) or pull.was_taken_in or pull.is_ours)


def is_strangers(item: ItemState) -> bool:
    return not (item.trust.is_maintainer(item.author) or item.trust.is_identity(item.author))


def is_recent(item: ItemState) -> bool:
    since = item.config.review.since
    return since is None or item.created_at.date() >= since


def unpushable(pull: PullState) -> Unpushable | None:
    """Why no commit of ours may go to this pull request's branch, if none may."""
    if (pull.author or "").endswith("[bot]") and not pull.is_ours:  # gate: bots-branch
        return Unpushable.ANOTHER_BOTS
    if pull.head_repository is None or not pull.branch_exists:
        return Unpushable.GONE
    if pull.is_fork and not pull.maintainer_can_modify:
        return Unpushable.FORK_WITHOUT_EDITS
    if pull.is_stacked or (not pull.is_fork and pull.branch == pull.repository.default_branch):
        return Unpushable.NO_SIDE_BRANCH
    return None


def is_reworked_unasked(pull: PullState) -> bool:
    return pull.config.fix.rework == "all" or pull.is_ours
