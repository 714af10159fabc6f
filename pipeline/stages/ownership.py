"""Which pull requests we follow, rework and push to."""

from pipeline.protocol.status import Unpushable
from pipeline.protocol.tasks import DoneBy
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
    if pull.is_another_bots:  # gate: bots-branch
        return Unpushable.ANOTHER_BOTS
    if pull.head_repository is None or not pull.branch_exists:
        return Unpushable.GONE
    if pull.is_fork and not pull.maintainer_can_modify:
        return Unpushable.FORK_WITHOUT_EDITS
    if pull.is_stacked or (not pull.is_fork and pull.branch == pull.repository.default_branch):
        return Unpushable.NO_SIDE_BRANCH
    return None


def is_repaired_apart(pull: PullState) -> bool:
    """Whether the pull request is a bot's, so that its repair goes into a pull request of our own."""
    if pull.is_fork:  # A stranger can push there, and their commits would become ours.
        return False
    return pull.is_another_bots and pull.into_default and not pull.has_lost_its_issue


def can_be_fixed(pull: PullState) -> bool:
    """Whether `/pipeline fix` leads to a commit."""
    return is_repaired_apart(pull) or not unpushable(pull)


def is_reworked_unasked(pull: PullState) -> bool:
    if pull.is_ours:
        return not is_taken_over(pull)  # gate: taken-over
    return pull.config.fix.rework == "all"


def is_taken_over(pull: PullState) -> bool:
    """Whether someone else has pushed to our pull request, and no `fix` or `ship` has followed."""
    heads = _heads_since_anothers_push(pull) if pull.is_ours else []
    return bool(heads) and not pull.was_handed_back(heads)


def _heads_since_anothers_push(pull: PullState) -> list[str]:
    """Someone else's last commit, and those that git alone has added since. Empty if the last real work is ours."""
    heads = [pull.head]
    while ours := pull.our_commit(heads[-1]):
        if ours.task.done_by is DoneBy.AGENT or ours == pull.first_commit:
            return []
        heads.append(ours.parent)
    if pull.first_commit and pull.first_commit.commit:
        return heads
    # The entry about the first commit was lost with a card, so its trailer has to do. An amended one keeps that too.
    return [] if "\nPP-Agent: " in pull.head_message and not pull.commits.were_force_pushed else heads
