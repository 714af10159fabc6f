"""git's own revert of a merged pull request, whichever way it was merged."""

from collections.abc import Collection

from pipeline.git.objects import Merged, Objects

# What a rebase keeps of a commit.
_KEPT = "--format=%an%x01%ae%x01%at%x01%B"
ONE_REBASE_SECONDS = 2  # The most that lies between two commits which one rebase has made.


def revert(objects: Objects, tip: str, merge: str, head: str, commits: Collection[str]) -> Merged:
    """`tip` without what the pull request brought. It needs the whole history of all three."""
    before = objects.read_commit(_before(objects, merge, head, commits))
    # Merging a child of the merge that has the old files is what `git revert` does.
    return objects.merge(tip, objects.commit(before.tree, [merge], "Revert\n"))


def _before(objects: Objects, merge: str, head: str, commits: Collection[str]) -> str:
    """Where the base branch stood. A squash or a merge adds one commit to it, a rebase or a fast-forward several."""
    rebased = {each.strip() for each in objects.git("log", "-z", _KEPT, head, f"^{merge}", "--").split(b"\0")}

    def made_at(commit: str) -> int:
        return int(objects.git("log", "-1", "--format=%ct", commit, "--"))

    def is_the_pulls(commit: str, child: str) -> bool:
        """A stacked branch still holds the commits of the one below, whose copies an earlier rebase has made."""
        is_copy = objects.git("log", "-1", _KEPT, commit, "--").strip() in rebased
        return commit in commits or (is_copy and made_at(child) - made_at(commit) <= ONE_REBASE_SECONDS)

    if not is_the_pulls(merge, merge):
        return objects.read_commit(merge).parents[0]
    own, others = [merge], set[str]()
    for commit in own:  # It grows.
        for parent in objects.read_commit(commit).parents:
            if not is_the_pulls(parent, commit):
                others.add(parent)
            elif parent not in own:
                own.append(parent)
    return objects.git("merge-base", "--independent", *sorted(others)).split()[0].decode()
