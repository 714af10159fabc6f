"""The changed files that a reviewer is told of, but not shown."""

import os
from collections.abc import Collection, Sequence

from pipeline.engine.exchange import terms
from pipeline.engine.work.workspace import Workspace
from pipeline.git.command import split_names
from pipeline.git.objects import TreeEntry


def skipped(space: Workspace, paths: Sequence[str]) -> set[str]:
    """By the settings and the base's attributes, which the pull request cannot change."""
    space.objects.git("read-tree", space.order.base)  # gate: base-marks-generated
    request = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = split_names(
        space.objects.git("check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin=request)
    )
    generated = (path for path, value in zip(fields[::3], fields[2::3], strict=True) if value in ("set", "true"))
    return {*generated, *terms.matching(space.config.review.skip_paths, paths)}


def diff_without(space: Workspace, old: str, new: str, paths: Collection[str], *options: str) -> bytes:
    """They go from both trees, so that git never reads them, and a file that is renamed out of them shows whole."""
    if paths:
        gone = [TreeEntry(path, "000000", "0" * 40) for path in paths]
        old, new = (space.worktree.graft(tree, gone) for tree in (old, new))
    return space.objects.diff(old, new, "--text", *options)
