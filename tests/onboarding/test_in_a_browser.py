"""The whole set-up, with a real terminal and a real browser."""

import json
import shutil
import subprocess
import sys

import pytest

from pipeline.settings import parse_config
from tests.onboarding.person import CLAUDE
from tests.tools import ROOT, loopback_only, unavailable


@pytest.mark.slow
def test_two_clicks_a_key_and_a_merge(tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or unavailable("Install Debian's chromium.")
    # `timeout` also ends the browser, which is in its process group.
    command = ["timeout", 120, sys.executable, "-m", "tests.onboarding.drive_browser", browser, tmp_path]
    done = subprocess.run(loopback_only(command), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]

    seen = json.loads(done.stdout)
    assert seen["status"] == 0
    assert parse_config(seen["settings"]).identities == ("acme-demo-pipeline[bot]",)
    assert seen["secrets"]["ANTHROPIC_API_KEY"] == CLAUDE
    assert "PRIVATE KEY" in seen["secrets"]["PIPELINE_APP_PRIVATE_KEY"]
    assert CLAUDE not in seen["shown"] and "PRIVATE KEY" not in seen["shown"]
