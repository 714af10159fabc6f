"""How a revert is known: by git's words in its message, or by the name of its branch.

A description is no sign. Its author can rewrite it after the merge, and may be a stranger.
"""

import re
from collections.abc import Sequence

from pipeline.protocol.questions import Revert

_IN_MESSAGE = re.compile(r"This\s+reverts\s+commit\s+([0-9a-f]{7,40})\b")
_REAPPLIED = re.compile(r'Reapply "|Revert "Revert "')
_BRANCH = re.compile(r"revert(?:-|/(?=\d+-\d+$))(\d{1,9})-", re.ASCII)  # That of GitHub's button, or ours.


def our_branch(pull: int, comment: int) -> str:
    """Each command has a branch of its own."""
    return f"revert/{pull}-{comment}"


def sentence(commit: str) -> str:
    return f"This reverts commit {commit}."


def commits_named_in(message: str) -> tuple[str, ...]:
    """None for a squash of commits that took something out and put it back."""
    named = tuple(_IN_MESSAGE.findall(message))
    return () if len(named) > 1 and _REAPPLIED.search(message) else named


def pull_named_by(branch: str) -> int | None:
    found = _BRANCH.match(branch)
    return int(found[1]) if found else None


def is_branch_for(revert: Revert, pull: int | None, branch: str) -> bool:
    """Whether its branch is named as we, or GitHub's button, name the revert of this pull request."""
    return revert.branch.startswith((f"revert/{pull}-", f"revert-{pull}-{branch}"))


def standing(reverts: Sequence[Revert], pull: int | None, branch: str, commit: str) -> Revert | None:
    """The revert of this pull request or of this commit, unless that was reverted in its turn."""
    by_branch = [each for each in reverts if is_branch_for(each, pull, branch)]
    by_message = [each for each in reverts if commit.startswith(each.of_commits)]
    for found in by_branch or by_message:
        others = [each for each in reverts if each != found]
        if not standing(others, found.pull, found.branch, found.commit):
            return found
    return None
