"""`pipeline sim`, and GitHub's own command line as a client."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from pipeline.cli.app import sim as sim_command
from pipeline.errors import UsageError
from pipeline.simulator.objects import git_env
from tests.tools import ROOT, loopback_only, need

SERVE = "import typer; from pipeline.cli.app import sim; typer.run(sim)"


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], env=git_env(), check=True, capture_output=True)


def serving_thread(process):
    """The id of the thread that accepts connections. Linux hands a signal for that id to that thread."""
    threads = sorted(int(thread.name) for thread in Path(f"/proc/{process.pid}/task").glob("*"))
    return next((thread for thread in threads if thread != process.pid), process.pid)


@pytest.mark.slow
def test_it_serves_a_copy_and_cleans_up_when_ended(tmp_path):
    git(tmp_path, "init", "--initial-branch=trunk", "source")
    git(tmp_path / "source", "commit", "--allow-empty", "-m", "Start")
    git(tmp_path / "source", "tag", "-m", "First", "v1")
    command = [sys.executable, "-c", SERVE, "--repo", "me/mine", "--from", "source"]
    env = git_env() | {"TMPDIR": str(tmp_path)}
    with (
        subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as process,
        requests.Session() as http,
    ):
        try:
            http.trust_env, urls = False, json.loads(process.stdout.readline())
            assert sorted(urls) == ["api", "graphql", "server"]
            assert http.get(f"{urls['api']}/repos/me/mine").json()["default_branch"] == "trunk"
            assert http.get(f"{urls['api']}/repos/me/mine/commits/v1").json()["commit"]["message"] == "Start"
            assert http.get(f"{urls['api']}/repos/simulated/patch-pipeline/commits/tags/v0.0.0").ok
            os.kill(serving_thread(process), signal.SIGTERM)
            process.wait(30)
        finally:
            process.kill()
    assert (process.returncode, [path.name for path in tmp_path.iterdir()]) == (0, ["source"])


@pytest.mark.parametrize(
    ("repo", "folder", "complaint"),
    [("demo", "empty", "OWNER/NAME"), ("a/b", "absent", "git repository"), ("a/b", "empty", "no commit")],
)
def test_bad_arguments(tmp_path, repo, folder, complaint):
    git(tmp_path, "init", "empty")
    with pytest.raises(UsageError, match=complaint):
        sim_command(repo, tmp_path / folder)


@pytest.mark.slow
def test_gh_works_against_it(tmp_path):
    command = loopback_only([sys.executable, "-m", "tests.simulator.drive_gh", need("gh"), tmp_path])
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    run = re.search(r"/runs/(\d+)", result.stdout)[1]
    assert result.stdout.splitlines() == [
        *("Second", "First"),
        '{"closed":false,"title":"First"}',
        f"http://api.github.localhost/acme/demo/actions/runs/{run}",
        *("Deploy abc to live", "app.py", "true", "1"),
    ]
