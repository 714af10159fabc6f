"""A user's checkout, and `pipeline init` run in it."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path

import typer
import yaml
from typer.testing import CliRunner

from pipeline.cli.app import init
from tests.tools import ROOT

SHA = "1234567890abcdef1234567890abcdef12345678"
ACTION = f"acme/patch-pipeline@{SHA}"
PIPELINE = ".github/workflows/pipeline.yml"
WAKE = ".github/workflows/pipeline-wake.yml"
RELAY = ".github/workflows/pipeline-relay.yml"
TIMER = ".github/workflows/pipeline-timer.yml"  # Only the first release wrote it.
RELEASED_TIMER = (ROOT / "tests/onboarding/first_release/pipeline-timer.yml").read_text("utf-8")
ROUNDS, STEP, WORK = CALLED = [f".github/workflows/pipeline-{name}.yml" for name in ("rounds", "step", "work")]
SETTINGS = ".github/pipeline.yml"
AUTHS = {
    "github-token": (),
    "app": ("--auth", "app", "--identity", "acme-bot"),
    "pat": ("--auth", "pat", "--identity", "octocat"),
}
NO_GITHUB = dict.fromkeys(
    [
        "GH_TOKEN",
        *(f"GITHUB_{name}" for name in ("TOKEN", "REPOSITORY", "API_URL", "GRAPHQL_URL", "SERVER_URL")),
    ]
)

_APP = typer.Typer()
_APP.command()(init)


def by_hand():
    """The hand-written workflows that docs/workflows.md points to."""
    files = (Path(__file__).parents[2] / "examples/phases/.github/workflows").iterdir()
    texts = {f".github/workflows/{file.name}": file.read_text() for file in files}
    return {path: text.replace("OWNER/", "acme/").replace("0" * 40, SHA) for path, text in texts.items()}


def publish(sim, name="acme/patch-pipeline", **options):
    """Puts our workflows and actions on the simulator, and returns what to give as `--action`."""
    paths = [*ROOT.glob(".github/workflows/pipeline-*"), *ROOT.glob("actions/*/action.yml"), ROOT / "action.yml"]
    files = {str(path.relative_to(ROOT)): path.read_text("utf-8") for path in paths}
    return f"{name}@{sim.add_repository(name, files, **options)}"


def install(project, monkeypatch, record, version="1.2.0"):
    """Makes it look as if the program had been installed from what the record names. Returns the folder."""
    folder = f"site/patch_pipeline-{version}.dist-info"
    about = f"Name: patch-pipeline\nVersion: {version}\n"
    project.write({f"{folder}/direct_url.json": json.dumps(record), f"{folder}/METADATA": about})
    monkeypatch.syspath_prepend(project.root / "site")
    return project.root / "site"


@dataclass
class Project:
    root: Path

    def __post_init__(self):
        (self.root / ".git").mkdir(parents=True, exist_ok=True)

    def run(self, *arguments, answer=None, env=None, folder="."):
        with contextlib.chdir(self.root / folder):
            env = NO_GITHUB | (env or {})
            return CliRunner().invoke(_APP, arguments, input=answer, env=env, catch_exceptions=False).output

    def init(self, *arguments, action=ACTION):
        return self.run("--yes", "--offline", *(("--action", action) if action else ()), *arguments)

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(text.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def load(self, path):
        return yaml.load(self.read(path), yaml.BaseLoader)

    def files(self):
        paths = (path.relative_to(self.root) for path in (self.root / ".github").rglob("*") if path.is_file())
        return {str(path): self.read(path) for path in paths}
