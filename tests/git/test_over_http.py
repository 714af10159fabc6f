"""The store against the simulator, which checks tokens and refuses pushes in GitHub's words."""

import re

import pytest

from pipeline.errors import Outage
from pipeline.git import Store
from pipeline.protocol.writes import Accepted, Push, Uncertain
from pipeline.simulator import Simulator

pytestmark = pytest.mark.slow


@pytest.fixture
def github():
    with Simulator() as github:
        github.state.private = True
        yield github


def push(github, tmp_path, token, files):
    commit = github.commit("draft", files)
    github.set_branch("topic", github.tip())
    store = Store(tmp_path / "store", github.server, github.repo, token)
    store.fetch(commit)
    github.set_branch("draft", None)
    return store.push(Push(github.repo, "topic", github.tip(), commit)), commit


@pytest.mark.parametrize(("token", "path"), [("bot", "a"), ("app", ".github/workflows/a.yml")])
def test_a_push_uses_the_token_that_was_given(github, tmp_path, token, path):
    assert push(github, tmp_path, token, {path: "1"}) == (Accepted(), github.tip("topic"))


@pytest.mark.parametrize(
    ("token", "path", "named"),
    [("reader", "a", "`contents: write`"), ("bot", ".github/workflows/a.yml", "`workflows: write`")],
)
def test_a_refusal_names_the_missing_permission(github, tmp_path, token, path, named):
    reply, _ = push(github, tmp_path, token, {path: "1"})
    assert (named in reply.reason, reply.lost_race) == (True, False)
    assert github.tip("topic") == github.tip()


def test_a_bad_token_is_not_taken_for_a_deleted_fork(github, tmp_path):
    assert Store(tmp_path / "store", github.server, github.repo, "bot").tip("gone/demo", "main") is None
    with pytest.raises(Outage):
        Store(tmp_path / "store", github.server, github.repo, "expired").tip("gone/demo", "main")


def test_a_scan_for_workflows_that_timed_out_is_no_missing_permission(github, tmp_path):
    github.readings.workflow_scan_timeouts = 1
    reply, _ = push(github, tmp_path, "bot", {"a": "1"})
    assert isinstance(reply, Uncertain) and "due to timeout" in reply.reason


def test_a_leaked_secret_is_never_answered_with_a_way_round(github, tmp_path):
    github.state.known_secrets.append("hunter2")
    twin = github.clone()
    commit = twin.commit("draft", {"docs/a": "key = hunter2"})
    github.set_branch("topic", github.tip())
    with twin:
        Store(tmp_path / "store", twin.server, twin.repo, "bot").fetch(commit)
    reply = Store(tmp_path / "store", github.server, github.repo, "bot").push(
        Push(github.repo, "topic", github.tip(), commit)
    )
    assert "found a secret" in reply.reason and not re.search("bypass|allow|by hand", reply.reason)
