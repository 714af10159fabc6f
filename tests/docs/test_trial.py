"""A reader of the README sets up a repository on the simulator, and gets a fix merged."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.simulator.objects import git_env
from tests.onboarding.drive_browser import Terminal
from tests.onboarding.person import Tab, creates_and_installs
from tests.tools import ROOT

README = (ROOT / "README.md").read_text("utf-8")


@pytest.fixture
def environ(tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    person = {f"GIT_{who}_{what}": "ada@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    return git_env() | person | {"PATH": path, "HOME": str(tmp_path), "TMPDIR": str(tmp_path), "BROWSER": "true"}


@pytest.fixture
def lines_to_paste(environ):
    command = re.search(r"(?m)^python3 scripts/playground.*", README)[0].split()
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, env=environ, text=True, start_new_session=True, **pipes) as playground:
        try:
            _, *lines = (playground.stderr.readline() for _ in range(3))
            yield "".join(lines)
        finally:
            os.killpg(playground.pid, signal.SIGINT)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("curl"), reason="The trial needs curl.")
def test_the_trial_ends_in_a_merged_fix(environ, lines_to_paste, tmp_path):
    trial = re.search(r"(?s)<!-- trial -->\n```sh\n(.*?)```", README)[1]
    script = f"{lines_to_paste}echo Merged?; read\n{trial}echo The end"
    terminal = Terminal(tmp_path, environ | {"GIT_PAGER": "cat"}, ["bash", "-ec", script])
    terminal.answer(r"Create the App.*\[Y/n\]: ")
    creates_and_installs(terminal.wait_for(r"at (http\S+)\s")[1])
    terminal.answer(r"shown\): ", re.search(r"typing\s+`(.+?)`", README)[1])
    terminal.answer(r"shown\): ")
    terminal.answer(r"labels.*\[Y/n\]: ")
    terminal.answer(r"pull request.*\[Y/n\]: ")
    Tab().open(terminal.wait_for(r"merge (http\S+)\s")[1]).click()
    terminal.answer(r"Merged\?")
    terminal.wait_for("The end")
    assert os.waitpid(terminal.pid, 0)[1] == 0
    assert "share + (n < left)" in terminal.shown.rpartition("RESULT: done")[2]
