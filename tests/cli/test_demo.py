import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from pipeline.simulator import Simulator
from pipeline.tools.rehearsal import project
from tests import tools
from tests.agents.harness import KEYS, MODELS
from tests.agents.model_server import Answer, ModelServer, Shell

STORY = (
    "the agents are scripted",
    "stranger  opens issue #1",
    "maintainer  writes on #1: /pipeline fix 1",
    "opens pull request #2",
    "tests passed",
    "Changes requested: 1 blocking finding",
    "works on the rework",
    "Review passed",
    "maintainer  writes on #2: /pipeline ship deploy delete-branch",
    "pipeline  merges",
    "deletes the branch",
    "pretended  deploy.yml succeeded",
    "opens issue #3",
    "Merged and deployed.",
    "RESULT: empty",
)


def assert_in_order(text, phrases):
    for phrase in phrases:
        assert phrase in text
        text = text.partition(phrase)[2]


def test_the_story(pipeline):
    ran = pipeline("demo")
    assert ran.status == 0, ran.err
    assert_in_order(ran.out, STORY)
    reproduction = ("it fails as claimed", "AssertionError: [333, 333, 333]", "The reproduction fails without the fix")
    finding = (
        "P1: Only one cent",
        "AssertionError: [334, 333, 333]",
        "+    return [share + (n < left)",
        "The proof of",
    )
    assert_in_order(ran.out, (*reproduction, *finding))
    assert "127.0.0.1" not in ran.out


@pytest.mark.slow
def test_it_fails_if_the_story_goes_another_way(pipeline, monkeypatch):
    monkeypatch.setitem(project.SETTINGS, "triage", {"auto": False})
    ran = pipeline("demo")
    assert ran.status == 1
    assert "The demo did not end as it should" in ran.err


@pytest.mark.slow
def test_it_fails_if_the_end_is_not_as_told(pipeline, monkeypatch):
    finish = Simulator.finish_run
    monkeypatch.setattr(Simulator, "finish_run", lambda sim, run: finish(sim, run, "failure"))
    ran = pipeline("demo", "--brief")
    assert ran.status == 1
    assert "one deploy of that merge" in ran.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--agent", "claude"), ("needs ANTHROPIC_API_KEY", "`claude` is not on PATH", "bubblewrap")),
        (("--model", "opus"), ("Add --agent",)),
        (("--agent", "codex", "--base-url", "nowhere"), ("pipeline: --base-url: `nowhere` is not valid",)),
    ],
)
def test_what_a_real_agent_lacks_is_named_at_once(pipeline, tmp_path, arguments, words):
    ran = pipeline("demo", *arguments, PATH=str(tmp_path))
    assert (ran.status, ran.out) == (2, "")
    assert_in_order(ran.err, words)
    assert "pipeline.yml" not in ran.err


def demo_with_a_scripted_model():
    cli = sys.argv[1]
    fix = "sed -i 's|.cents // people. . people|[(cents + n) // people for n in range(people)]|' bills.py"
    script = [
        Answer({"class": "bug", "route": "ready-fix", "plan": "Keep the remainder."}),
        Shell(fix),
        Answer({"status": "completed", "title": "Keep every cent", "summary": "Done."}),
        Answer({"findings": []}, "review"),
    ]
    with ModelServer(script) as server:
        options = ["--agent", cli, "--model", MODELS[cli], "--base-url", server.url]
        sys.exit(subprocess.run([sys.executable, "-m", "pipeline", "demo", *options]).returncode)


@pytest.mark.slow
def test_a_real_cli_does_the_work_in_the_sandbox():
    """One CLI is enough here: tests/agents drives each of them."""
    tools.need("bwrap")
    tools.need("claude")
    code = "from tests.cli.test_demo import demo_with_a_scripted_model as main; main()"
    command = tools.loopback_only([sys.executable, "-c", code, "claude"])
    done = subprocess.run(command, cwd=tools.ROOT, env=os.environ | KEYS, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    assert_in_order(done.stdout, ("Claude Code, in the sandbox", "+    return [(cents + n)", ": $0.0", "empty"))


@pytest.mark.slow
def test_installed_elsewhere_it_needs_only_git(tmp_path):
    """The demo runs once, since a wheel and a git URL install the same files."""
    uv, copy, home = tools.need("uv"), tmp_path / "source", tmp_path / "home"
    for name in ("pipeline", "prompts"):
        shutil.copytree(tools.ROOT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(tools.ROOT / name, copy)
    for words in ("init", "add .", "-c user.name=A -c user.email=a@example.com commit --no-gpg-sign -m All"):
        run("git", *words.split(), cwd=copy)
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=copy)
    (wheel,) = (copy / "dist").iterdir()
    venv.create(home, symlinks=True)
    pins = tools.ROOT / "requirements/dev.txt"
    install = (uv, "pip", "install", "--python", home / "bin/python", "--constraints", pins)
    run(*install, "--no-deps", "--target", "from-wheel", wheel, cwd=tmp_path)
    run(*install, f"git+{copy.as_uri()}", cwd=tmp_path)
    shutil.rmtree(copy)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    assert product_in(packages) == product_in(tmp_path / "from-wheel")
    assert not list(packages.glob("pytest*"))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))

    command = tools.loopback_only([home / "bin/pipeline", "demo"])
    told = run(*command, cwd=tmp_path, env={"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path / "nowhere")})

    assert_in_order(told, STORY)


def product_in(packages):
    files = [
        *packages.glob("pipeline/**/*"),
        *packages.glob("patch_pipeline-*/[Me]*"),
    ]  # METADATA and the entry points.
    return {file.relative_to(packages): file.read_bytes() for file in files if file.is_file()}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
