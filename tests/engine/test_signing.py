"""Every kind of change arrives at GitHub as the very tree that was verified."""

import os

import pytest

from pipeline.engine.signing import sign
from pipeline.git import Store
from pipeline.github import connect, git_data
from pipeline.protocol.writes import Accepted, Refused, Sign
from pipeline.simulator import Simulator
from tests.git.remote import git

FILES = {"keep": "1\n", "run.sh": "true\n", "gone/only": "1\n", "file": "1\n", "folder/inner": "1\n"}


@pytest.fixture
def site(tmp_path):
    with Simulator(files=FILES) as sim:
        github = connect(sim.env())
        yield sim, github, Store(tmp_path / "store", github.server, github.name, github.token)


def changed(store, parent, files):
    """A commit in the store. A file is its mode and content, or None."""
    store.fetch_shallow(parent)
    git(store.folder, "read-tree", parent)
    rows = b""
    for path, file in files.items():
        mode, content = file or ("0", b"")
        blob = "1" * 40 if mode == "160000" else store.git("hash-object", "-w", "--stdin", stdin=content).decode()[:40]
        rows += os.fsencode(f"{mode} {blob}\t{path}\0")
    git(store.folder, "update-index", "-z", "--index-info", stdin=rows)
    return store.commit(git(store.folder, "write-tree").decode().strip(), [parent], "Change ü\n\nBody.\n")


def posts(sim):
    return [line.path.rpartition("/")[2] for line in sim.log if line.write]


def test_modes_links_deletions_and_any_bytes_survive(site):
    sim, github, store = site
    files = {
        **dict.fromkeys(("gone/only", "file", "folder/inner")),
        "file/now-a-folder": ("100644", b"x"),
        "folder": ("100644", b"now a file"),
        "run.sh": ("100755", b"true\n"),
        "link": ("120000", b"keep"),
        "module": ("160000", b""),
        'crlf "ü".txt': ("100644", b"\xef\xbb\xbfa\r\nb"),
        "empty": ("100644", b""),
        "latin": ("100644", b"\xe9"),
        "image": ("100644", b"\0\1"),
    }
    ours = changed(store, sim.tip(), files)
    reply = sign(Sign(ours), github, store)
    assert isinstance(reply, Accepted) and reply.commit != ours
    assert sim.hub.objects.commit(reply.commit).tree == store.read_commit(ours).tree
    assert posts(sim) == ["blobs"] * 3 + ["trees", "trees", "commits"]


@pytest.mark.slow
def test_a_merge_sends_nothing_that_github_holds(site):
    sim, github, store = site
    head, base = sim.commit("fix", {"ours": b"\0"}), sim.commit("main", {f"theirs/{n}": b"\0" for n in range(300)})
    store.fetch_shallow(head, base)
    reply = sign(Sign(store.commit(store.merge(head, base).tree, [head, base], "Merge\n")), github, store)
    assert sim.hub.objects.commit(reply.commit).parents == (head, base)
    assert posts(sim) == ["trees", "commits"]


def test_many_files_go_in_several_requests(site, monkeypatch):
    sim, github, store = site
    monkeypatch.setattr(git_data, "_MAX_ENTRIES", 2)
    ours = changed(store, sim.tip(), {f"new/{n}": ("100644", b"text") for n in range(5)})
    assert isinstance(sign(Sign(ours), github, store), Accepted)
    assert posts(sim) == ["trees"] * 3 + ["commits"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"caf\udce9": b"x"}, "only names in UTF-8"),
        ({"large": b"x" * 11}, "large is over the"),
        ({"a": b"\0a", "b": b"\0b"}, "limit of 1 binary"),
    ],
)
def test_what_the_api_cannot_take_is_refused_before_any_request(site, monkeypatch, files, said):
    sim, github, store = site
    monkeypatch.setattr(git_data, "MAX_BLOB_BYTES", 10)
    monkeypatch.setattr(git_data, "MAX_UPLOADS", 1)
    ours = changed(store, sim.tip(), {path: ("100644", content) for path, content in files.items()})
    reply = sign(Sign(ours), github, store)
    assert isinstance(reply, Refused) and said in reply.reason and posts(sim) == []
