"""Installing a CLI, with a stand-in for npm."""

import json
import os
import subprocess
import tarfile
import time
from http.server import BaseHTTPRequestHandler
from threading import Event

import pytest

from pipeline.agents import install
from pipeline.agents.clis import locate
from pipeline.agents.install import install_cli, installing, wait_for_cli
from pipeline.agents.outcomes import AgentStopped
from pipeline.errors import Outage, PipelineError, UsageError
from pipeline.settings import AgentSettings
from pipeline.settings.clis import CLIS
from tests.agents.harness import MODELS
from tests.agents.model_server import ModelServer
from tests.sandbox.fixtures import write

CLAUDE = AgentSettings(cli="claude")


@pytest.fixture
def npm(tmp_path, monkeypatch):
    """Pins a small archive, and returns a function that says what npm does."""
    write(tmp_path / "package/claude", "#!/bin/sh\necho installed")
    with tarfile.open(tmp_path / "cli.tgz", "w:gz") as tar:
        tar.add(tmp_path / "package", "package")
    pin = {"package": "@vendor/cli@1.0.0", "integrity": install._integrity(tmp_path / "cli.tgz")}
    monkeypatch.setattr(install, "PINS", write(tmp_path / "pins.json", json.dumps({"claude": {"any": pin}})))
    monkeypatch.setenv("PIPELINE_AGENT_BIN", str(tmp_path / "bin"))

    def does(script, registry="none"):
        config = f'if [ "$1" = config ]; then echo {registry}/; exit; fi'
        write(tmp_path / "bin/npm", f"#!/bin/sh\nT={tmp_path}\n{config}\n{script}", 0o755)

    return does


@pytest.mark.parametrize(
    ("status", "added", "asks_npm"),
    [
        pytest.param(200, b"", False, id="an open registry"),
        pytest.param(401, b"", True, id="a mirror with a login"),
        pytest.param(200, b"x", True, id="another file"),
    ],
)
def test_npm_downloads_only_what_the_registry_does_not_hand_out(status, added, asks_npm, npm, tmp_path):
    asked = []

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.wfile.write(b"HTTP/1.0 %d\r\n\r\n%b" % (status, (tmp_path / "cli.tgz").read_bytes() + added))

    with ModelServer([], Registry) as registry:
        npm("touch $T/asked; cp $T/cli.tgz .", f"{registry.url}/mirror")
        folder = install_cli("claude", tmp_path / "cli", Event())
    assert subprocess.check_output(folder / "claude", text=True) == "installed\n"
    assert (asked, (tmp_path / "asked").exists()) == (["/mirror/@vendor/cli/-/cli-1.0.0.tgz"], asks_npm)


def test_npm_downloads_from_a_registry_whose_address_it_keeps_secret(npm, tmp_path):
    npm("cp $T/cli.tgz .", registry="protected >&2; exit 1; :")
    assert (install_cli("claude", tmp_path / "cli", Event()) / "claude").exists()


def test_the_work_goes_on_during_the_install_and_npm_holds_no_secret(npm, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret")
    npm('until test -e $T/go; do sleep 0.01; done; echo "$3 key=$ANTHROPIC_API_KEY" > $T/asked; cp $T/cli.tgz .')
    with installing(["claude"], tmp_path / "clis"):
        (tmp_path / "go").touch()
        wait_for_cli(CLAUDE)
        assert subprocess.check_output(locate("claude"), text=True) == "installed\n"
    assert (tmp_path / "asked").read_text() == "@vendor/cli@1.0.0 key=\n"


@pytest.mark.parametrize(
    ("name", "script", "kind", "words"),
    [
        ("claude", "echo ETIMEDOUT >&2; exit 1", Outage, "ETIMEDOUT"),
        ("claude", "cp $T/cli.tgz .; echo >> cli.tgz", PipelineError, "does not have its pinned hash"),
        ("codex", "", UsageError, "no pinned build.*PIPELINE_AGENT_BIN"),
    ],
)
def test_a_failure_is_raised_at_the_first_use(name, script, kind, words, npm, tmp_path):
    npm(script)
    with installing([name], tmp_path / "clis"), pytest.raises(kind, match=words):
        wait_for_cli(AgentSettings(cli=name))
    assert not list(tmp_path.glob("clis/*/node_modules/package"))


def test_work_that_is_stopped_ends_the_install(npm, tmp_path):
    npm("echo $$ > $T/new; mv $T/new $T/pid; exec sleep 60")
    began = time.monotonic()
    with installing(["claude"], tmp_path / "clis"), pytest.raises(AgentStopped):
        wait_for_cli(CLAUDE, stop=(tmp_path / "pid").exists)
    assert time.monotonic() - began < 30
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_download_that_hangs_is_an_outage(npm, tmp_path, monkeypatch):
    npm("exec sleep 60")
    monkeypatch.setattr(install, "MAX_INSTALL_SECONDS", 0)
    with pytest.raises(Outage, match="took over"):
        install_cli("claude", tmp_path / "cli", Event())


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_the_described_version_is_pinned_for_each_runner(name, processor, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: processor)
    package, integrity = install._pin(name)
    assert package.startswith(CLIS[name].package.removesuffix("-ai")) and f"@{CLIS[name].version}" in package
    assert integrity.startswith("sha512-")
