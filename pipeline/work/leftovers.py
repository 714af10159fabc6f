"""Finds what an agent left in the clone that no commit can hold. The agent is told, and may fix it in its next try."""

import posixpath
from collections import Counter
from itertools import islice

from pipeline.exchange import sizes, terms
from pipeline.git import Worktree
from pipeline.git.lfs import not_in_lfs
from pipeline.messages.escape import code
from pipeline.work.job import Job

MAX_NAMED_PATHS = 20
REMEDY = (
    "Delete a new file, and restore another with `git restore FILE`. "
    "If the task cannot be done without it, answer `blocked`, and say what a person has to do."
)


def too_large(space: Job, worktree: Worktree, start: str, *, new_files: bool = True) -> str:
    """Returns why the edits on disk are too large, or "". Call it before `Worktree.collect` reads them into git."""
    before = {entry.path: size for entry, size in space.objects.sizes(start)}
    weights, counts, groups = Counter[str](), Counter[str](), _Groups(before)
    growth = more_files = 0
    for path, size in worktree.sizes_of_changes(start, new_files=new_files):
        growth += (size or 0) - before.get(path, 0)
        more_files += (size is not None) - (path in before)
        if size is not None:
            group = groups.of(path, crowded=len(counts) > sizes.MAX_NEW_FILES)
            weights[group] += size
            counts[group] += 1
    if growth > sizes.MAX_GROWTH_BYTES:
        excess = f"adds {_mib(growth)}, and the limit is {sizes.MAX_GROWTH_BYTES >> 20} MiB"
    elif weights.total() > sizes.MAX_CHANGED_BYTES:
        excess = f"touches files of {_mib(weights.total())}, and the limit is {sizes.MAX_CHANGED_BYTES >> 20} MiB"
    elif more_files > sizes.MAX_NEW_FILES:
        excess = f"adds {more_files:,} files, and the limit is {sizes.MAX_NEW_FILES:,}"
    else:
        return ""
    shares = Counter(
        {each: weights[each] / sizes.MAX_GROWTH_BYTES + counts[each] / sizes.MAX_NEW_FILES for each in counts}
    )
    ranked = shares.most_common(MAX_NAMED_PATHS)
    named = [each for each, share in ranked if share * 100 >= ranked[0][1]]  # Not the fix itself.
    rows = (
        f"{code(each)} ({_mib(weights[each])}{f' in {counts[each]:,} files' * (counts[each] > 1)})" for each in named
    )
    return space.clean(f"The change {excess}. Most of that is in {', '.join(rows)}.")


def unpublishable(space: Job, worktree: Worktree, start: str, tree: str) -> str:
    """Returns why no commit can hold the edits that have just been collected as `tree`, or ""."""
    found = []
    if edits := list(islice(worktree.out_of_reach(), MAX_NAMED_PATHS)):
        found.append(
            f"A commit here cannot hold edits in a submodule or in another git repository: {terms.listed(edits)}. "
            "They need a commit in that repository."
        )
    if raw := not_in_lfs(space.objects, start, tree, space.order.base):  # gate: lfs
        found.append(terms.belongs_in_lfs(raw))
    return space.clean(" ".join(found))


class _Groups:
    """Groups paths for a message, so that a new folder is named once and not by each of its files."""

    def __init__(self, old_paths: dict[str, int]) -> None:
        self._old = {""}
        for path in old_paths:
            while (path := posixpath.dirname(path)) not in self._old:
                self._old.add(path)

    def of(self, path: str, crowded: bool) -> str:
        folder = posixpath.dirname(path)
        if folder in self._old:
            return f"{folder or '.'}/" if crowded else path
        while (parent := posixpath.dirname(folder)) not in self._old:
            folder = parent
        return f"{folder}/"


def _mib(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB"
