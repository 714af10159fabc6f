"""How quickly a job gets going."""

import compileall
import json
import os
import resource
import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks.measure import Row, pipeline, timed
from tests.tools import ROOT
from tests.world import World

ROUNDS = 15
PAIRS = 3
BASELINE = "e082724"
# What an agent's job imports and installs, at each commit.
AGENT_JOBS = {
    BASELINE: "import pipeline.engine.work.perform; pipeline.agents.install_cli('claude', Path('cli'))",
    "HEAD": """
import sys, pipeline.work.perform
from pipeline.agents import install, prices
agent = pipeline.settings.AgentSettings(cli='claude')
with install.installing(['claude'], Path(sys.prefix).parent, [agent]):
    install.wait_for_cli(agent)
assert prices.listed_cost('claude-opus-4-5', prices.Tokens(input=1))
""",
}
IMPORTS = """
from pathlib import Path
import pipeline.cli.action, pipeline.engine.phases, pipeline.engine.runner
"""


def idle_wake(folder):
    """Time a comment on a pull request that waits for its approval. The two commands take turns."""
    compileall.compile_dir(ROOT / "pipeline", quiet=1)  # As an install does, and has done for PyGithub.
    world = World(folder)
    with world.sim:
        _, pull = world.offered()
        (folder / "event.json").write_text(json.dumps({"issue": world.get(pull)}))
        event = {"GITHUB_EVENT_NAME": "issue_comment", "GITHUB_EVENT_PATH": str(folder / "event.json")}
        wakes, runs, imports = [], [], []
        for _ in range(ROUNDS):
            wakes.append(pipeline(world, "action", PIPELINE_PHASE="step", PIPELINE_ACTION="job", **event))
            runs.append(pipeline(world, "run", pull))
            imports.append(timed(sys.executable, "-c", "import github"))
    for name, costs in (("A step on one item with nothing due", wakes), ("  the same by `pipeline run N`", runs)):
        seconds, requests = median(cost.seconds for cost in costs), max(cost.requests for cost in costs)
        ratio = seconds / median(imports)
        measured = f"{requests} requests; {seconds:.2f} s, {ratio:.2f} times `import github`"
        met = requests <= 3 and ratio <= 2
        yield Row(name, measured, "3 requests; 2 times", met) if costs is wakes else Row(name, measured)


def _cold_environment(folder):
    """Every package has to be downloaded, and uv is not installed."""
    path = os.pathsep.join(each for each in os.get_exec_path() if not Path(each, "uv").exists())
    environ = {
        **os.environ,
        "PATH": path,
        "PIP_NO_CACHE_DIR": "1",
        "npm_config_cache": folder / "npm",
        "RUNNER_TEMP": folder,
        "GITHUB_OUTPUT": folder / "out",
    }
    environ.pop("UV_CACHE_DIR", None)
    return environ


def _installed_python(folder):
    return dict(line.split("=", 1) for line in (folder / "out").read_text().splitlines())["python"]


def cold_start(folder):
    environ = _cold_environment(folder)
    root = folder / "action"
    for name in ("actions", "pipeline", "prompts", "requirements"):
        shutil.copytree(ROOT / name, root / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    ours = timed("bash", root / "actions/install.sh", env=environ)
    python = _installed_python(folder)
    ours += timed(python, "-I", "-c", "import pipeline.cli.action, pipeline.engine.session, pipeline.engine.phases")
    plain = timed(sys.executable, "-m", "venv", folder / "venv")
    pins = ("--require-hashes", "--no-deps", "--requirement", root / "requirements/action.txt")
    plain += timed(folder / "venv/bin/pip", "install", *pins, env=environ)
    measured = f"{ours:.1f} s, {ours / plain:.2f} of venv and pip's {plain:.1f} s"
    yield Row("An action's cold start, install and imports", measured, "0.33", ours <= plain / 3)


def agent_cold_start(folder):
    """Compare the CPU time of two commits in turn: the action's install, its imports, the prices and Claude Code."""
    pairs = [[_agent_start(folder / "job", commit) for commit in AGENT_JOBS] for _ in range(PAIRS)]
    ratio, (old, new) = median(new / old for old, new in pairs), map(median, zip(*pairs, strict=True))
    measured = f"{new:.1f} CPU seconds, {ratio:.2f} of the {old:.1f} at {BASELINE}"
    yield Row("An agent job's cold start", measured, "0.7", ratio <= 0.7)


def _agent_start(folder, commit):
    (root := folder / "action").mkdir(parents=True)
    timed("git", "-C", ROOT, "archive", f"--output={folder / 'action.tar'}", commit)
    timed("tar", "-xf", folder / "action.tar", "-C", root)
    environ, before = _cold_environment(folder), resource.getrusage(resource.RUSAGE_CHILDREN)
    timed("bash", root / "actions/install.sh", env=environ)
    timed(_installed_python(folder), "-I", "-c", IMPORTS + AGENT_JOBS[commit], env=environ, cwd=folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    shutil.rmtree(folder)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
