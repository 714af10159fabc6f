"""Fixtures for the tests of the sandbox and of the agents."""

import os
import subprocess

import pytest

from pipeline.sandbox import Sandbox
from tests import tools

KINDS = ["none", pytest.param("bubblewrap", marks=pytest.mark.slow)]


@pytest.fixture
def worktree(tmp_path):
    folder = tmp_path / "work tree"
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return folder


@pytest.fixture
def sandbox_of(worktree, tmp_path, monkeypatch):
    def make(kind, **options):
        if kind == "bubblewrap":
            monkeypatch.setenv("PIPELINE_AGENT_BIN", str(tools.need("bwrap").parent))
        return Sandbox(kind, worktree, tmp_path / "home", **options)

    return make


@pytest.fixture
def on_path(monkeypatch):
    return lambda folder: monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path
