"""How much of a repository's history each job gets."""

import pytest

from pipeline.git import Objects, Worktree
from pipeline.git.dot_git import Origin, take_in_objects
from pipeline.protocol.writes import Accepted, Push
from tests.git.remote import REPOSITORY, Remote, git
from tests.work.bench import FIX, Bench


def grown(remote, parent, count, name, ref="refs/heads/main"):
    for number in range(count):
        parent = remote.commit({name: str(number)}, parent, ref)
    return parent


def commits_in(store):
    kinds = git(store.folder, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype)")
    return kinds.split().count(b"commit")


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.base = grown(bench.remote, bench.base, 39, "log.txt")
    return bench


@pytest.mark.slow
def test_the_agent_has_the_history_and_the_job_that_pushes_has_none(bench):
    change = bench.run("fix", f"test $(git rev-list --count HEAD) = 40; {FIX}")

    assert bench.store.push(Push(REPOSITORY, "fix/7", "", change.commit)) == Accepted()
    assert commits_in(bench.store) == 2


@pytest.mark.slow
@pytest.mark.parametrize(("behind", "whole"), [(2, False), (20, True)])
def test_a_merge_of_the_base_reaches_back_only_as_far_as_it_must(bench, behind, whole):
    head, base = bench.pull({"app.txt": "fixed\n"}), grown(bench.remote, bench.base, behind, "news.txt")

    merge = bench.run("update", commit=head, base=base, default=base)

    assert bench.changed(merge, since=base) == {"app.txt": "100644"}
    assert bench.store.push(Push(REPOSITORY, "feature", "", merge.commit)) == Accepted()
    assert [commits_in(store) > 40 for store in (bench.store, bench.remote.store("work"))] == [whole, whole]


def test_an_older_common_commit_within_reach_is_not_taken_for_the_base(tmp_path):
    remote = Remote(tmp_path)
    old = remote.commit({"a": "1"})
    fork_point = remote.commit({"a": "2"}, old)
    head = remote.commit({"b": "1"}, fork_point, "refs/heads/feature")
    far, side = grown(remote, fork_point, 20, "a"), remote.commit({"c": "1"}, old, "refs/heads/side")
    maker = Objects(remote.folder)
    base = maker.commit(maker.merge(far, side).tree, [far, side], "Merge")
    git(remote.folder, "update-ref", "refs/heads/main", base)

    store = remote.store()
    store.fetch_shallow(head, base)

    assert store.merge_base(head, base) == fork_point


def test_one_store_can_be_asked_for_both_in_any_order(bench):
    newer, store = grown(bench.remote, bench.base, 1, "news.txt"), bench.store
    store.fetch_shallow(bench.base)
    store.fetch(bench.base)
    store.fetch_shallow(newer)
    assert store.git("rev-list", "--count", newer) == b"41\n"


def test_a_clone_borrows_the_stores_files_or_links_them(bench, tmp_path):
    bench.store.fetch(bench.base)
    clone = Worktree(tmp_path / "clone", tmp_path / "indexes", Objects(tmp_path / "git", borrow=bench.store), Origin())
    clone.check_out(bench.base, bench.base)
    assert not list((clone.folder / ".git").rglob("*.pack"))
    take_in_objects(clone.folder / ".git")
    (pack,) = (bench.store.folder / "objects/pack").glob("*.pack")
    assert pack.samefile(clone.folder / ".git/objects/pack" / pack.name)
