"""The real git against the simulator."""

import random
import subprocess

import pytest

from pipeline.simulator import LostReply, Rules
from pipeline.simulator.objects import git_env
from tests.simulator.world import open_pull, pull


@pytest.fixture
def git(sim, tmp_path):
    def run(*arguments, ok=True):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        env = git_env() | {"GIT_TERMINAL_PROMPT": "0"}
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (result.returncode == 0) == ok, result.stderr
        return (result.stdout if ok else result.stderr).strip()

    def commit(path="new", content=b"x"):
        (tmp_path / path).write_bytes(content)
        run("add", path)
        run("commit", "-m", "Change")
        return run("rev-parse", "HEAD")

    run("clone", "--template=", "--branch=fix", sim.git_url("bot"), ".")
    run.commit = commit
    return run


def test_a_large_push_arrives_in_chunks_and_moves_the_pull_request(sim, git):
    head = git.commit(content=random.Random(0).randbytes(1_200_000))
    git("push")
    assert [line.request.headers["transfer-encoding"] for line in sim.log if line.write] == ["chunked"]
    assert pull(sim, "headRefOid")["headRefOid"] == head
    assert git("ls-remote", "origin", "refs/pull/2/head").startswith(head)


@pytest.mark.parametrize(
    ("token", "path", "refspec", "complaint"),
    [
        ("reader", "new", "fix", "403"),
        ("stolen", "new", "fix", "Authentication failed"),
        ("bot", ".github/workflows/ci.yml", "fix", "without `workflows` permission"),
        ("app", "new", "HEAD:main", "rule violations"),
        ("maintainer", "new", "HEAD:refs/pull/2/head", "hidden ref"),
        ("maintainer", "new", ":main", "current branch"),
    ],
)
def test_a_refused_push(sim, git, token, path, refspec, complaint):
    sim.set_rules(Rules())
    git.commit(path)
    before = len(sim.history)
    assert complaint in git("push", sim.git_url(token), refspec, ok=False)
    assert len(sim.history) == before


def test_a_branch_cut_before_a_workflow_changed_is_refused(sim, git):
    sim.commit("main", {".github/workflows/ci.yml": "on: push"})
    assert "workflow" in git("push", "origin", "HEAD:refs/heads/late", ok=False)
    sim.readings.known_workflow_files_pass = True
    git("push", "origin", "HEAD:refs/heads/late")


def test_a_lease_fails_if_the_branch_moves_during_the_push(sim, git):
    def race(request, proceed):
        if request.write:
            sim.commit("fix", {"theirs": "x"})
        return proceed()

    lease = f"--force-with-lease=fix:{sim.head(2)}"
    git.commit()
    sim.intercept = race
    assert "but expected" in git("push", "--atomic", lease, "origin", "fix", "fix:second", ok=False)
    assert (sim.read_file("theirs", "fix"), sim.tip("second")) == ("x", None)


def test_a_push_whose_reply_is_lost_still_lands(sim, git):
    def lose(request, proceed):
        reply = proceed()
        if request.write:
            raise LostReply
        return reply

    head, sim.intercept = git.commit(), lose
    git("push", ok=False)
    assert sim.head(2) == head


@pytest.mark.parametrize(("edits", "bots", "ok"), [(True, True, True), (False, True, False), (True, False, False)])
def test_pushing_to_a_fork(sim, git, edits, bots, ok):
    sim.readings.bots_push_to_forks, fork = bots, sim.fork()
    number = open_pull(sim, "topic", {"a": "b"}, by="outsider", repo=fork, maintainer_can_modify=edits)
    head = git.commit()
    git("push", "--force", sim.git_url("bot", fork), "HEAD:topic", ok=ok)
    git("push", sim.git_url("bot", fork), "HEAD:main", ok=False)
    assert (sim.head(number) == head) == ok


def test_fetch_by_sha_reaches_only_commits_of_this_copy(sim, git):
    dropped, foreign = sim.commit("gone", {"a": "b"}), sim.clone().commit("main", {"c": "d"})
    sim.rest("bot", "DELETE", "git/refs/heads/gone")
    git("fetch", "origin", dropped)
    assert "not our ref" in git("fetch", "origin", foreign, ok=False)


def test_a_shallow_partial_clone_can_read_and_push(sim, git):
    git("clone", "--bare", "--filter=blob:none", "--depth=1", "--branch=fix", sim.git_url("bot"), "thin")
    assert "?" in git("-C", "thin", "rev-list", "--objects", "--missing=print", "HEAD")
    assert "two" in git("-C", "thin", "show", "HEAD:app.py")
    git("-C", "thin", "push", "origin", "fix:copy")
    git("push", "origin", ":fix")
    assert (sim.tip("copy"), sim.tip("fix")) == (sim.head(2), None)


def test_the_objects_that_we_write_are_valid(sim, git):
    sim.commit("fix", {"a.b": "1", "a/b": "2", "a0": "3", "é": "4", ".github/workflows/ci.yml": None})
    sim.commit("main", {"other": "x"})
    sim.rest("app", "PUT", "pulls/2/merge")
    git("-c", "fetch.fsckObjects=true", "fetch")
    assert git("show", "origin/main:a/b") == "2"


@pytest.mark.parametrize("options", [(), ("--symref",), ("--heads",), ("--tags", "--refs")], ids=" ".join)
def test_our_list_of_refs_is_the_one_that_git_gives_in_the_older_protocol(sim, git, options):
    git("tag", "--annotate", "--message=One", "v1")
    git("tag", "v2")
    git("push", "--tags")
    ours, its = (git("-c", f"protocol.version={version}", "ls-remote", *options) for version in (2, 0))
    assert ours == its != ""
