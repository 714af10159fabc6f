"""CI's two runs, on a small suite of their own."""

import os
import subprocess
import sys

import pytest

from tests.tools import ROOT

CONFTEST = "from tests.two_runs import add_options as pytest_addoption, configure as pytest_configure"
SUITE = """
import os, pytest

def note(name):
    with open("ran", "a") as file:
        print(name, file=file)

def test_passes():
    note("passes")

def test_fails():
    note("fails")
    assert False

def test_with_a_tool():
    if not os.path.exists("tool"):
        pytest.skip("The tool is missing.")
    note("tool")

@pytest.mark.slow
def test_slow():
    note("slow")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_it.py").write_text(SUITE)
    environ = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(*options):
        (tmp_path / "ran").write_text("")
        command = [sys.executable, "-m", "pytest", "-p", "xdist.plugin", "-n", "1", "--basetemp=tmp", *options]
        status = subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True).returncode
        return status, (tmp_path / "ran").read_text().split()

    return run


@pytest.mark.slow
def test_each_test_runs_once_and_the_second_run_skips_none(run, tmp_path):
    assert run("-m", "not slow", "--list-run=list") == (1, ["passes", "fails"])
    assert run("--rest-of=list") == (1, ["slow"])
    (tmp_path / "tool").touch()
    assert run("--rest-of=list") == (0, ["tool", "slow"])
