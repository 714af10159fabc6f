import base64
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pipeline.errors import Outage
from pipeline.git import GitFailed, Store, checkout_remote
from pipeline.git.command import run_git
from pipeline.protocol.writes import Accepted, Push, Refused, Uncertain
from tests.git.remote import REPOSITORY, TOKEN, Remote, git


@pytest.fixture
def remote(tmp_path):
    remote = Remote(tmp_path)
    remote.first = remote.commit({"a": "1"})
    remote.second = remote.commit({"a": "2"}, remote.first, "refs/heads/next")
    return remote


@pytest.fixture
def store(remote):
    store = remote.store()
    store.fetch(remote.second)
    return store


@pytest.mark.parametrize("branch", ["-x", "--force", "a;b$(c)'\"`d`", "修复/\u2028é", "+plus", "@", "a=b#c"])
def test_every_branch_name_is_made_moved_and_deleted(remote, store, branch):
    for expected, commit in [("", remote.first), (remote.first, remote.second), (remote.second, None)]:
        assert store.push(Push(REPOSITORY, branch, expected, commit)) == Accepted()
        assert store.tip(REPOSITORY, branch) == commit


def test_tip_is_of_the_exact_ref(remote):
    remote.commit({}, remote.first, "refs/heads/a/refs/heads/topic")
    remote.commit({}, remote.first, "refs/tags/topic")
    assert remote.store().tip(REPOSITORY, "topic") is None


def test_a_missing_fork_has_no_tip_but_a_missing_repository_is_an_outage(tmp_path):
    store = Store(tmp_path / "store", str(tmp_path), REPOSITORY, TOKEN)
    assert store.tip("someone/shop", "main") is None
    with pytest.raises(Outage):
        store.tip(REPOSITORY, "main")


@pytest.mark.parametrize(("branch", "delete"), [("main", False), ("next", True), ("gone", False)])
def test_a_stale_lease_loses_the_race(remote, store, branch, delete):
    before = store.tip(REPOSITORY, branch)
    reply = store.push(Push(REPOSITORY, branch, "1" * 40, None if delete else remote.second))
    assert reply.lost_race
    assert store.tip(REPOSITORY, branch) == before


def test_a_push_that_was_done_already_is_accepted(remote, store):
    assert store.push(Push(REPOSITORY, "next", remote.first, remote.second)) == Accepted()


def test_a_push_reaches_a_fork_that_lacks_the_history(remote, store, tmp_path):
    fork = Remote(tmp_path, "someone/shop")
    assert store.push(Push("someone/shop", "topic", "", remote.second)) == Accepted()
    assert git(fork.folder, "show", "topic:a") == b"2"


@pytest.mark.parametrize(
    ("said", "kind", "named"),
    [
        ("refusing to allow a GitHub App to create or update workflow x.yml", Refused, "`workflows: write`"),
        ("GH006: Protected branch update failed", Refused, "branch rule"),
        ("GH013: Repository rule violations found", Refused, "branch rule"),
        ("Permission to acme/shop.git denied to someone", Refused, "`contents: write`"),
        ("File is too large", Refused, "File is too large"),
        ("Internal Server Error", Uncertain, "Internal Server Error"),
    ],
)
def test_a_refusal_names_its_cure(remote, store, said, kind, named):
    remote.hook("pre-receive", f"echo '{said}'; exit 1")
    reply = store.push(Push(REPOSITORY, "main", remote.first, remote.second))
    assert isinstance(reply, kind)
    assert named in reply.reason
    assert not getattr(reply, "lost_race", False)


def test_a_push_is_read_back(remote, store):
    remote.hook("post-receive", f"git update-ref refs/heads/main {remote.first}")
    assert isinstance(store.push(Push(REPOSITORY, "main", remote.first, remote.second)), Uncertain)


def test_a_commit_that_is_not_held_is_certainly_not_pushed(remote):
    reply = remote.store().push(Push(REPOSITORY, "main", remote.first, "2" * 40))
    assert isinstance(reply, Refused)
    assert "does not hold" in reply.reason


def test_fetch_takes_the_whole_history_of_a_pull_request_and_no_other_branch(remote):
    head = remote.commit({"b": "1"}, remote.first, "refs/pull/7/head")
    remote.commit({"b": "2"}, head, "refs/pull/7/head")
    store = remote.store()
    store.fetch(head, pull_ref="refs/pull/7/head")
    assert store.read_commit(head).parents == (remote.first,)
    assert store.read(remote.first, ["a"]) == {"a": b"1"}
    with pytest.raises(GitFailed):
        store.read_commit(remote.second)


def test_a_pull_ref_never_stands_in_for_the_ordered_commit(remote):
    remote.commit({"b": "1"}, remote.first, "refs/pull/7/head")
    with pytest.raises(Outage):
        remote.store().fetch("3" * 40, pull_ref="refs/pull/7/head")


def test_read_follows_links_only_inside_the_tree(remote):
    links = {"in": ("120000", "a"), "out": ("120000", "../config"), "lost": ("120000", "nothing")}
    commit = remote.commit({**links, "z/*": "star", "z/x": "x"}, remote.first)
    store = remote.store()
    store.fetch(commit)
    assert store.read(commit, [*links, "z/*", "missing"]) == {"in": b"1", "z/*": b"star"}


def test_the_machines_configuration_is_ignored(remote, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text(f'[url "{tmp_path}/elsewhere"]\ninsteadOf = {tmp_path}/server\n')
    for name in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"):
        monkeypatch.setenv(name, str(tmp_path / ".gitconfig"))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert remote.store().tip(REPOSITORY, "main") == remote.first


def test_git_that_hangs_is_ended(store):
    with pytest.raises(GitFailed, match="did not end"):
        run_git(store.folder, "nap", settings={"alias.nap": "!sleep 60"}, seconds=0.05)


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.logins.append(self.headers["Authorization"])
            body = f"you sent {TOKEN}".encode()
            self.send_response(server.status)
            self.send_header("Content-Type", "text/plain")
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.send_header("Location", f"{server.url}/moved{self.path}")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.logins, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "kind"), [(401, Refused), (403, Refused), (301, Uncertain), (429, Uncertain), (502, Uncertain)]
)
def test_the_token_goes_in_one_header_and_nowhere_else(remote, store, server, monkeypatch, status, kind):
    commands, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda argv, **rest: commands.append(argv) or start(argv, **rest))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.status, store.server = status, server.url
    reply = store.push(Push(REPOSITORY, "main", remote.first, remote.second))
    login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert isinstance(reply, kind)
    assert server.logins == [f"Basic {login}"]
    kept = f"{reply} {commands} {[file.read_bytes() for file in store.folder.rglob('*') if file.is_file()]}"
    assert TOKEN not in kept
    assert login not in kept


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/acme/shop.git", ("https://github.com", "acme/shop")),
        ("https://me:secret@GitHub.com/acme/shop.js/", ("https://github.com", "acme/shop.js")),
        ("git@git.example.com:acme/shop.git", ("https://git.example.com", "acme/shop")),
        ("ssh://git@ssh.github.com:443/acme/shop", ("https://github.com", "acme/shop")),
        ("http://127.0.0.1:8000/acme/shop.git", ("http://127.0.0.1:8000", "acme/shop")),
        ("/srv/acme/shop.git", None),
        ("acme/shop", None),
    ],
)
def test_checkout_remote(tmp_path, url, expected):
    git(tmp_path, "init", "-q", "--template=")
    assert checkout_remote(tmp_path) is None
    git(tmp_path, "remote", "add", "origin", url)
    assert checkout_remote(tmp_path) == expected
