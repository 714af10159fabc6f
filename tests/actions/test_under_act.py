"""The real workflows and actions under act. The agents are scripted, and run in the real sandbox."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pipeline.github import connect
from pipeline.github.repository import create_labels
from pipeline.protocol.labels import CATALOGUE
from pipeline.simulator import Simulator
from pipeline.tools.onboarding.render import TOOLCHAIN
from scripts.generate import PLACEHOLDER
from tests.actions.runner import APP_TOKEN, Runner, install_packages
from tests.onboarding.project import ACTION, SETTINGS, Project, by_hand
from tests.schemas import log_problems
from tests.tools import ROOT, loopback_only, need
from tests.world import World

pytestmark = pytest.mark.slow

AGENT = {"command": ["/bin/sh", str(Path(__file__).with_name("agent.sh"))]}
AGENTS = {"writer": AGENT, "critic": dict(AGENT)}
DEPLOY = (ROOT / "examples/merge-and-deploy/.github/workflows/deploy.yml").read_text()
PROJECT = {"app.txt": "41\n", "deploy.sh": 'echo "deployed $(git rev-parse HEAD) with $(cat app.txt)"\n'}
CI = "name: CI\non: pull_request\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}\n"
TOOLCHAIN_ACTION = "runs: {using: composite, steps: [{run: echo toolchain ready, shell: bash}]}\n"
ALL_IN_ONE = f"""\
on: {{workflow_dispatch: {{inputs: {{number: {{required: true}}}}}}}}
permissions: {{actions: write, checks: read, contents: write, issues: write, pull-requests: write, statuses: write}}
jobs:
  all:
    runs-on: ubuntu-latest
    steps:
      - id: pipeline
        uses: {ACTION}
        with: {{phase: all, number: "${{{{ inputs.number }}}}"}}
      - run: echo "outputs ${{{{ steps.pipeline.outputs.pull-request }}}} ${{{{ steps.pipeline.outputs.verdict }}}}"
"""


def in_namespace(test):
    """Runs the test again in a network namespace, since the simulator has to share act's loopback."""

    @functools.wraps(test)
    def outside(tmp_path):
        if os.environ.get("IN_NAMESPACE"):
            return test(tmp_path)
        need("act"), need("bwrap")
        install_packages(tmp_path)
        again = [sys.executable, "-m", "pytest", "-qs", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inside'}"]
        command = loopback_only([*again, f"{__file__}::{test.__name__}"])
        assert subprocess.run(command, cwd=ROOT, env={**os.environ, "IN_NAMESPACE": "1"}, timeout=600).returncode == 0
        return None

    return outside


def start(folder, files, action=ACTION):
    """The clock runs, because the pipeline really sleeps."""
    source = folder / "source"
    Project(source).write({**PROJECT, **files})
    (source / "deploy.sh").chmod(0o755)
    git = ["git", "-C", source, "-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.com"]
    for arguments in (["init", "-qb", "trunk"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], check=True)
    sim = Simulator(source=source)
    return World(folder / "world", sim=sim), Runner(sim, folder, action)


def initialised(folder, *options, files=None, workflows=None, **settings):
    """What `init` writes, with the settings edited as a user would. `workflows` take the place of its own."""
    project = Project(folder / "checkout")
    project.write({".github/workflows/deploy.yml": DEPLOY, **(files or {})})
    project.init(*options)
    edited = {**yaml.safe_load(project.read(SETTINGS)), "agents": AGENTS, **settings}
    written = {path: text for path, text in project.files().items() if not (workflows and "workflows/pipeline" in path)}
    world, runner = start(folder, {**written, **(workflows or {}), SETTINGS: yaml.safe_dump(edited)})
    create_labels(connect(world.sim.env("maintainer")), CATALOGUE)
    return world, runner


def example(name):
    folder = ROOT / "examples" / name
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.yml")}


def commented(world, runner, number, text):
    comment = world.sim.rest("maintainer", "GET", f"issues/comments/{world.say(number, text)}")
    issue = world.sim.rest("maintainer", "GET", f"issues/{number}")
    return runner.event("issue_comment", {"action": "created", "issue": issue, "comment": comment})


def jobs(runs):
    return [" ".join(run.jobs) for run in runs]


def assert_deployed(world, runner, pull):
    merged = world.get(pull)["merge_commit_sha"]
    assert merged == world.sim.tip()
    assert [run.output for run in runner.ran if run.file == "deploy.yml"] == [f"deployed {merged} with 42\n"]
    assert world.sim.tip(world.get(pull)["head"]["ref"]) is None
    assert not world.labels(pull) & {"ship", "shipping"}


def assert_only_trusted_jobs_could_write(runner, workers):
    for job, granted, request in runner.requests:
        writable = {scope for scope, level in granted.items() if level == "write"}
        if job in ("wake", "sweep"):
            assert writable == {"actions"}
            assert not request.write or request.path.endswith("/pipeline.yml/dispatches")
        elif job not in ("plan", "publish", "step"):
            assert not writable and not request.write
    assert {job for job, *_ in runner.requests} >= workers
    assert not [line for line in runner.sim.log if line.status == 403]


@in_namespace
def test_the_root_action_with_phase_all_opens_the_pull_request(tmp_path):
    files = {SETTINGS: yaml.safe_dump({"agents": AGENTS}), ".github/workflows/all.yml": ALL_IN_ONE}
    world, runner = start(tmp_path, files)
    issue = world.issue()

    (run,) = runner.dispatch("all.yml", number=issue)

    (pull,) = world.pulls()
    assert run.jobs == {"all": "success"}
    assert f"Fixes #{issue}" in world.get(pull)["body"]
    assert world.sim.read_file("app.txt", world.sim.head(pull)) == "42\n"
    assert f"outputs {pull} APPROVE" in run.output


@in_namespace
def test_the_hand_written_workflows_take_an_issue_to_a_deploy(tmp_path):
    settings = {"fix": {"verify": ["grep -q 42 app.txt"]}, "checks": [{"name": "unit", "run": "test -s app.txt"}]}
    world, runner = initialised(tmp_path, workflows=by_hand(), **settings)
    issue = world.issue(triage=None)

    assert jobs(runner.event("schedule")) == ["sweep", "plan agent publish", "sweep"]
    assert "needs-decision" in world.labels(issue)

    runs = commented(world, runner, issue, "/pipeline fix 1")
    assert jobs(runs)[-3:] == ["plan agent publish", "plan commands publish", "plan agent publish"]
    (pull,) = world.pulls()
    assert [run.inputs["number"] for run in runs[-3:]] == [str(issue), str(pull), str(pull)]
    assert "reviewed" in world.labels(pull) and not world.merged(pull)

    world.say(pull, "/pipeline ship deploy delete-branch")
    assert jobs(runner.dispatch(number=pull))[:3] == ["plan", "deploy", "sweep"]

    assert_deployed(world, runner, pull)
    assert (world.get(issue)["state"], world.labels(issue)) == ("closed", set())
    assert_only_trusted_jobs_could_write(runner, {"agent", "commands"})
    assert log_problems(world.sim.log) == []


@in_namespace
def test_the_workflows_of_init_do_so_with_an_app_and_the_projects_ci(tmp_path):
    options, test = ("--auth", "app", "--identity", "patch-pipeline"), "grep -q 42 app.txt"
    files = {".github/workflows/ci.yml": CI, f"{TOOLCHAIN}/action.yml": TOOLCHAIN_ACTION}
    settings = {"required-checks": ["test"], "checks": [{"name": "unit", "run": test}]}
    world, runner = initialised(tmp_path, *options, files=files, **settings)
    issue = world.issue()

    runs = runner.event("issues", {"action": "labeled", "issue": world.get(issue)})
    assert jobs(runs) == ["step-1 agent-1 step-2 commands-2 step-3"]
    assert runs[0].output.count("toolchain ready") == 2
    (pull,) = world.pulls()
    assert world.get(pull)["user"]["login"] == "patch-pipeline[bot]"

    assert jobs(runner.ended(world.sim.add_run(world.sim.head(pull)))) == ["step-1 agent-1 step-2"]
    assert jobs(commented(world, runner, pull, "/pipeline ship deploy delete-branch")) == ["step-1", "deploy"]
    assert jobs(runner.ended(world.dispatched()[0]["id"])) == ["step-1"]

    assert_deployed(world, runner, pull)
    assert world.get(issue)["state"] == "closed"
    assert_only_trusted_jobs_could_write(runner, {"work"})
    assert {job for job, _, request in runner.requests if request.token == APP_TOKEN} == {"step"}
    assert log_problems(world.sim.log) == []


@in_namespace
def test_the_review_only_example_says_that_its_key_is_missing(tmp_path):
    world, runner = start(tmp_path, example("review-only"), PLACEHOLDER.uses())
    runner.may_fail = True
    pull = world.pull()

    (run,) = runner.dispatch(number=pull)

    assert run.jobs == {"step-1": "success", "agent-1": "success", "step-2": "failure"}
    assert "Add it as a repository secret" in world.shown(pull)[-1]
