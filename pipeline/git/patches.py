"""Applies a pull request's changes forwards or backwards, however it was merged, and tells whether they are undone."""

import hashlib
from collections import Counter
from collections.abc import Collection

from pipeline.git.objects import Merged, Objects
from pipeline.protocol.orders import Patch
from pipeline.protocol.questions import Change, Presence
from pipeline.protocol.tasks import Task

_KEPT_BY_REBASE = "--format=%an%x01%ae%x01%at%x01%B"
MAX_REBASE_SECONDS = 2  # Between two commits that one rebase has made.


def apply_patch(objects: Objects, patch: Patch, tip: str) -> Merged:
    """`tip` with the patch applied. `objects` has to hold the whole history of `tip` and of the patch's commits."""
    before = _base_before(objects, patch.merge, patch.head, patch.commits)
    # Like `git revert` and `git cherry-pick`, these are merges in which the patch's old side is the merge base.
    if patch.task is Task.REVERT:
        return objects.merge(tip, objects.commit(objects.read_commit(before).tree, [patch.merge], "Revert\n"))
    return objects.merge(objects.commit(objects.read_commit(tip).tree, [before], "Base\n"), patch.merge)


def diff_checksum(objects: Objects, head: str, base_tip: str) -> str | None:
    """A checksum that two heads share only if they change the same files from and to the same content."""
    fork_point = objects.merge_base(base_tip, head)
    return fork_point and hashlib.sha256(ascii(objects.changes(fork_point, head)).encode()).hexdigest()


def presence(objects: Objects, change: Change, commit: str) -> Presence:
    """How much of the change the commit's files have. git applies it to them, forwards and backwards."""
    if not objects.read_commit(change.commit).parents:
        return Presence.WHOLE
    old = _base_before(objects, change.commit, change.head or change.commit, change.commits)
    before, after, now = (objects.read_commit(each).tree for each in (old, change.commit, commit))
    missing, unclear = _try_change(objects, before, after, now)
    if not missing and not unclear:
        return Presence.WHOLE
    left, conflicts = _try_change(objects, after, before, now)
    parent = next(iter(objects.read_commit(commit).parents), commit)
    touched = {entry.path for entry in objects.changes(parent, commit)}
    is_resolved = bool(conflicts & touched) and _undoes_by_hand(objects, conflicts, (before, after), (parent, commit))
    if not left and (is_resolved or not conflicts):
        return Presence.UNDONE
    return Presence.PARTLY_UNDONE if missing & touched or is_resolved else Presence.REWRITTEN


def _try_change(objects: Objects, old: str, new: str, onto: str) -> tuple[set[str], set[str]]:
    """The paths that the change from `old` to `new` alters cleanly in `onto`, and the paths that conflict."""
    base = objects.commit(old, [], "Base\n")
    merged = objects.merge(objects.commit(onto, [base], "Ours\n"), objects.commit(new, [base], "Theirs\n"))
    conflicts = {entry.path for entry in merged.conflicts}
    return {entry.path for entry in objects.changes(onto, merged.tree)} - conflicts, conflicts


def _undoes_by_hand(objects: Objects, paths: set[str], change: tuple[str, str], edit: tuple[str, str]) -> bool:
    """Whether `edit` undoes the change in these files, where git conflicts. Lines do not match, so words are counted.

    Most words that the change added must be gone, and most that it removed must be back. If it removed none, the
    edit must bring no new words, or a rewrite would pass for a revert.
    """

    def words(tree: str) -> Counter[bytes]:
        return Counter(word for text in objects.read(tree, sorted(paths)).values() for word in text.split())

    def is_mostly_in(part: Counter[bytes], whole: Counter[bytes]) -> bool:
        return not part or 2 * (part & whole).total() > part.total()

    old, new, previous, now = map(words, (*change, *edit))
    added, removed = new - old, old - new
    is_rewrite = not removed and bool(now - (previous | old))
    return old != new and is_mostly_in(added, new - now) and is_mostly_in(removed, now - new) and not is_rewrite


def _base_before(objects: Objects, merge: str, head: str, commits: Collection[str]) -> str:
    """The base branch's tip before the merge. A squash or a merge adds one commit, a rebase may add several."""
    rebased = {each.strip() for each in objects.git("log", "-z", _KEPT_BY_REBASE, head, f"^{merge}", "--").split(b"\0")}

    def made_at(commit: str) -> int:
        return int(objects.git("log", "-1", "--format=%ct", commit, "--"))

    def belongs_to_pull(commit: str, child: str) -> bool:
        # A stacked branch still holds the commits of the one below, whose copies an earlier rebase has made.
        is_copy = objects.git("log", "-1", _KEPT_BY_REBASE, commit, "--").strip() in rebased
        return commit in commits or (is_copy and made_at(child) - made_at(commit) <= MAX_REBASE_SECONDS)

    if not belongs_to_pull(merge, merge):
        return objects.read_commit(merge).parents[0]
    own, others = [merge], set[str]()
    for commit in own:  # The list grows as the loop runs.
        for parent in objects.read_commit(commit).parents:
            if not belongs_to_pull(parent, commit):
                others.add(parent)
            elif parent not in own:
                own.append(parent)
    return objects.git("merge-base", "--independent", *sorted(others)).split()[0].decode()
