"""Git LFS. Its objects are never fetched or uploaded, so no change may put new content at one of its paths."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from pipeline.git.objects import Objects, TreeEntry

_EMPTY = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"  # An empty file is its own pointer.
_POINTER = b"version https://git-lfs.github.com/spec/"
_LONGEST_POINTER = 1024


def not_in_lfs(objects: Objects, start: str, tree: str, base: str) -> list[str]:
    """The files changed from `start` to `tree` that belong in LFS, by the rules of `tree` or `base`, and are not there.

    A pointer that `start` or `base` holds has its object already, so it may be moved, copied or restored.
    """
    files = [entry for entry in objects.changes(start, tree) if entry.mode.startswith("100") and entry.id != _EMPTY]
    marked = _marked(objects, (tree, base), [file.path for file in files]) if files else set()
    if not marked:
        return []
    small = {entry.id for side in (start, base) for entry, size in objects.sizes(side) if size < _LONGEST_POINTER}
    return [file.path for file in files if file.path in marked and not (file.id in small and _points(objects, file))]


def _points(objects: Objects, file: TreeEntry) -> bool:
    return objects.git("cat-file", "blob", file.id).startswith(_POINTER)


def _marked(objects: Objects, trees: Iterable[str], paths: Sequence[str]) -> set[str]:
    marked: set[str] = set()
    request = os.fsencode("\0".join([*paths, ""]))
    with tempfile.TemporaryDirectory(dir=objects.folder) as folder:
        reader = Objects(Path(folder), borrow=objects)  # Before git 2.40, only an index can be asked for attributes.
        for tree in trees:
            reader.git("read-tree", tree)
            fields = reader.git("check-attr", "--cached", "-z", "--stdin", "filter", stdin=request).split(b"\0")
            marked.update(path for path, value in zip(paths, fields[2::3], strict=True) if value == b"lfs")
    return marked
