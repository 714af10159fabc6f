"""What changed between two commits, file by file."""

import re
from dataclasses import dataclass

from .objects import Objects

STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str
    status: str
    blob: str
    patch: str

    def count(self, sign: str) -> int:
        return self.patch.count("\n" + sign)

    def shows(self, line: int, side: str) -> bool:
        """Whether a review comment can be anchored there."""
        pattern = r"^@@ -(\d+),?(\d*)" if side == "LEFT" else r"^@@ \S+ \+(\d+),?(\d*)"
        hunks = re.findall(pattern, self.patch, re.MULTILINE)
        return any(int(start) <= line < int(start) + int(length or 1) for start, length in hunks)


def _diff(objects: Objects, base: str | None, head: str, *options: str) -> bytes:
    start = (base and objects.merge_base(base, head)) or objects.write("tree", b"")
    return objects.git("diff-tree", "-r", "-M", *options, start, head).stdout


def unified(objects: Objects, base: str | None, head: str) -> bytes:
    return _diff(objects, base, head, "-p")


def changes(objects: Objects, base: str | None, head: str) -> list[FileChange]:
    """The changes of `head` since it parted from `base`."""
    raw, _, text = _diff(objects, base, head, "--raw", "-z", "-p").decode(errors="replace").partition("\0\0")
    fields = iter(raw.split("\0") if raw else [])
    patches = iter(re.split(r"^diff --git ", text, flags=re.MULTILINE)[1:])
    found = []
    for header in fields:
        *_, old_blob, blob, letter = header.split()
        old_path = next(fields)
        path = next(fields) if letter[0] == "R" else old_path
        patch = next(patches)
        if letter == "T":  # Git prints a change of type as a deletion and an addition.
            patch = next(patches)
        _, marker, hunks = patch.partition("\n@@")
        patch = (marker + hunks).strip("\n")
        found.append(FileChange(path, old_path, STATUSES[letter[0]], old_blob if letter == "D" else blob, patch))
    return found


def distance(objects: Objects, base: str, head: str) -> tuple[str, list[str], int]:
    """`head` compared with `base`: a status, the commits that it is ahead by, and how many it is behind."""
    ahead, behind = objects.between(base, head), len(objects.ancestors(base) - objects.ancestors(head))
    status = ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical")
    return status, ahead, behind
