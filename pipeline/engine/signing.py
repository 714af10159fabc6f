"""Has GitHub sign a commit that the store holds, and takes the signed copy into the store.

GitHub signs only what it makes itself, so the tree is built again through the Git Data API. That moves no ref and may
be repeated. The copy reaches its branch like any other commit: it is recorded, and then pushed with a lease.
"""

from collections.abc import Iterator

from pipeline.git import GitFailed, Store
from pipeline.git.objects import SUBMODULE
from pipeline.github import GitHub, git_data
from pipeline.github.failures import Broken, HttpError, whole_reply
from pipeline.github.git_data import File, Unsignable
from pipeline.protocol.writes import Accepted, Refused, Reply, Sign, Uncertain


def sign(write: Sign, github: GitHub, store: Store) -> Reply:
    try:
        with whole_reply():
            return Accepted(commit=_signed_copy(write.commit, github, store))
    except (Broken, GitFailed) as error:
        return Uncertain(str(error))
    except HttpError as error:
        return Refused(error.reason)
    except Unsignable as error:
        return Refused(str(error))


def _signed_copy(commit: str, github: GitHub, store: Store) -> str:
    ours = store.read_commit(commit)
    # A merge differs from the base by the pull request's files alone, however far the base has moved.
    start = store.read_commit(ours.parents[-1]).tree
    tree = git_data.create_tree(github, start, list(_files(store, start, ours.tree, ours.parents[0])))
    signed = git_data.create_signed_commit(github, tree, ours.parents, ours.message.decode())
    store.fetch_child(signed)
    theirs = store.read_commit(signed)  # git has checked that these are the contents of that SHA.
    if (theirs.tree, theirs.parents) != (ours.tree, ours.parents):  # gate: signed-twin
        raise Unsignable("The commit that GitHub made has other files or parents than the one that was verified.")
    if theirs.message.rstrip(b"\n") != ours.message.rstrip(b"\n"):
        raise Unsignable("The commit that GitHub made has another message.")
    return signed


def _files(store: Store, start: str, tree: str, parent: str) -> Iterator[File]:
    """Yield the files in which `tree` differs from `start`. What GitHub holds already is not sent again."""
    changes = store.changes(start, tree)
    new = {entry.path for entry in store.changes(parent, tree)}
    for entry in changes:
        mode = entry.old_mode if entry.deleted else entry.mode
        kind = "commit" if mode == SUBMODULE else "blob"
        if entry.deleted:
            yield File(entry.path, mode, kind, None)
        elif entry.path in new and kind == "blob":
            yield File(entry.path, mode, kind, entry.id, store.git("cat-file", "blob", entry.id))
        else:
            yield File(entry.path, mode, kind, entry.id)
