"""`/pipeline deploy`, `/pipeline revert`, and what a revert rules out."""

import re

from tests.promises import stops


def deploys_typed(item):
    """Maintainers' `deploy` commands since the merge. One that was heard stays, whatever becomes of its comment."""
    return stops.typed(item, "deploy", after=item.last("MergedEvent"))


def was_reverted(item):
    """Whether the default branch says, in git's words, that the merge is undone and does not take that back."""
    past = item.past
    history = [past.git.commit(sha) for sha in past.git.ancestors(past.default_tip)]

    def is_undone(sha):
        return any(f"This reverts commit {sha}" in each.message and not is_undone(each.sha) for each in history)

    return any(is_undone(merge.data["commit"]) for _, merge in item.all("MergedEvent"))


def untruths(item, card):
    if re.match(r"### \S+ Reverted", card) and not _was_ever_reverted(item):
        yield 6, "is said to be reverted, which it was not"


def _was_ever_reverted(item):
    past = item.past
    merged = (past.item(change.number) for _, change in past.all("MergedEvent"))
    by_branch = any(re.match(rf"revert[-/]{item.number}-", each.pull.head_ref) for each in merged)
    return by_branch or any("This reverts commit" in past.git.commit(sha).message for sha in _since_merge(item))


def _since_merge(item):
    git, [(_, merge)] = item.past.git, item.all("MergedEvent")
    return git.ancestors(item.past.default_tip) - git.ancestors(merge.data["commit"])
