import os
import re

import pytest
import typer
from typer.testing import CliRunner

from pipeline.cli.app import doctor
from pipeline.errors import UsageError
from pipeline.github import connect
from pipeline.github.repository import create_labels
from pipeline.protocol.labels import CATALOGUE
from pipeline.simulator import Reply, Rules, Simulator
from pipeline.tools.onboarding.installed import WorkflowFile
from tests.onboarding.project import (
    AUTHS,
    CALLED,
    PIPELINE,
    RELAY,
    RELEASED_TIMER,
    SETTINGS,
    SHA,
    STEP,
    TIMER,
    WAKE,
    WORK,
    Project,
    by_hand,
    publish,
)
from tests.schemas import log_problems
from tests.world import DEPLOY

DEPLOY_FILE, CI_FILE = ".github/workflows/deploy.yml", ".github/workflows/ci.yml"
CI = "name: CI [fast]\non: pull_request\njobs: {}\n"
WITH_AN_APP = """sender }}
          token: ${{ steps.app.outputs.token }}
      - {id: app, uses: actions/create-github-app-token@v3, with: {permission-issues: write}}
"""
APP = typer.Typer()
APP.command()(doctor)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """For each kind of token, a repository that was set up as `init` says."""
    sims = {}
    for auth, options in {**AUTHS, "expanded": ("--expanded",), "by hand": ()}.items():
        project = Project(tmp_path_factory.mktemp(auth))
        project.write({DEPLOY_FILE: DEPLOY} | ({CI_FILE: CI} if auth in ("app", "pat") else {}))
        sim = sims[auth] = Simulator()
        action = publish(sim)
        project.init(*options, action=action)
        files = project.files()
        if auth == "by hand":
            files |= {path: text.replace(SHA, action[-40:]) for path, text in by_hand().items()}
        sim.commit("main", files)
        create_labels(connect(sim.env("maintainer")), CATALOGUE)
        sim.state.secrets = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "PIPELINE_APP_PRIVATE_KEY", "PIPELINE_TOKEN"]
        sim.state.variables = {"PIPELINE_APP_CLIENT_ID": "1"}
    yield sims
    for sim in sims.values():
        sim.close()


@pytest.fixture(autouse=True)
def a_sandbox_that_starts(request, monkeypatch):
    if "real_sandbox" not in request.node.name:
        monkeypatch.setattr("pipeline.sandbox.probe", lambda: None)
    monkeypatch.setattr("sys.platform", "linux")


def examine(sim, token="maintainer", **environ):
    """The exit status, and each finding as one line with its cure."""
    result = CliRunner().invoke(APP, env=sim.env(token) | environ, catch_exceptions=False)
    assert not [line for line in sim.log if line.write]
    found = re.findall(r"^(fault|warning|unknown) +(.*)\n +(.*)", result.output, re.M)
    return result.exit_code, [" ".join(parts) for parts in found]


def edit(path, old, new):
    def change(sim):
        text = sim.read_file(path)
        assert old in text
        sim.commit("main", {path: text.replace(old, new, 1)})

    return change


def commit(files):
    return lambda sim: sim.commit("main", files)


def state(**values):
    return lambda sim: vars(sim.state).update(values)


def classic_queue_and_a_pull_request(sim):
    sim.set_rules(Rules(queue=True, classic=True))
    sim.commit("fix", {"a": "b"})
    sim.rest("maintainer", "POST", "pulls", {"title": "Fix", "head": "fix", "base": "main"})


ONLY_KEYS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]
HARMS = {
    "github-token": {
        "fault .*OPENAI_API_KEY is missing.*gh secret set OPENAI_API_KEY": state(secrets=ONLY_KEYS[:1]),
        "fault .*gh secret set CLAUDE_CODE_OAUTH_TOKEN": edit(SETTINGS, "cli: claude", "cli: claude, auth: oauth"),
        "fault .*gh secret set MY_KEY": edit(PIPELINE, "secrets.OPENAI_API_KEY", "secrets.my_key"),
        "fault No job is given OPENAI_API_KEY. Add `openai-api-key:": lambda sim: sim.commit(
            "main", {PIPELINE: re.sub(".*openai.*\n", "", sim.read_file(PIPELINE))}
        ),
        "fault Labels are missing: ship. Run `pipeline init`": lambda sim: sim.rest(
            "maintainer", "DELETE", "labels/ship"
        ),
        "fault .*`pipeline` in pipeline.yml lacks issues: write. Add": edit(PIPELINE, "issues: write", "issues: read"),
        r'fault .*Add "github-actions\[bot\]" to `identities`': edit(SETTINGS, "github-actions[bot]", "octocat"),
        "fault .*may not open pull requests.*Allow GitHub Actions": state(actions_may_open_pulls=False),
        "fault main has a merge queue.*--auth app": lambda sim: sim.set_rules(Rules(queue=True)),
        "warning The pipeline is paused.*Remove `paused`": edit(SETTINGS, "\nagents:", "\npaused: true\nagents:"),
        "fault main has a merge queue, in which": classic_queue_and_a_pull_request,
        "unknown Whether main has a merge queue": lambda sim: sim.set_rules(Rules(queue=True, classic=True)),
        "fault .*merge method `squash`.*`merge.method`": state(merge_methods=["merge"]),
        "fault deploy.yml does not declare the input `sha`. Give": edit(DEPLOY_FILE, "sha: {required: true}, ", ""),
        "fault deploy.yml requires the input `zone`.*default": edit(DEPLOY_FILE, "notes: {}", "zone: {required: true}"),
        "fault deploy.yml also runs on a push to main.*Remove `push`": edit(DEPLOY_FILE, "\non:", "\non:\n  push:"),
        "fault `deploy` names deploy.yml.*Commit it": commit({DEPLOY_FILE: None}),
        "fault pipeline.yml does not declare the input `sender`": edit(PIPELINE, "      sender:", "      who:"),
        "fault .*gh workflow enable pipeline.yml": state(disabled_workflows=[PIPELINE]),
        "unknown ci.yml could not be read.*line 1": commit({CI_FILE: "a: b: c"}),
        "warning Without pipeline-relay.yml": commit({RELAY: None}),
        'warning The end of ci.yml starts no run.*Add "CI"': commit({CI_FILE: "name: CI\non: [push]\n"}),
        "warning .*CI is held for your approval: ci.yml.*--auth app": commit(
            {CI_FILE: "name: Deploy\non: pull_request"}
        ),
        "warning With `sandbox: none`": edit(SETTINGS, "agents:", "sandbox: none\nagents:"),
    },
    "app": {
        "fault .*gh secret set PIPELINE_APP_PRIVATE_KEY": state(secrets=ONLY_KEYS),
        "fault .*gh variable set PIPELINE_APP_CLIENT_ID": state(variables={}),
        "fault .*lacks actions: write.*`permissions`": edit(PIPELINE, "actions: write", "actions: read"),
        r'fault .*Add "acme-bot\[bot\]"': edit(SETTINGS, "acme-bot", "github-actions"),
        "unknown The workflows do not say whose token writes": edit(PIPELINE, "  identity:", "  # identity:"),
    },
    "expanded": {
        "fault .*`work` in pipeline-work.yml .* can write.*`read`": edit(WORK, "contents: read", "contents: write"),
        "warning pipeline-rounds.yml has no job `timer`.*pipeline init": edit(CALLED[0], "  timer:", "  mine:"),
        "fault pipeline-step.yml is missing.*pipeline init": commit({STEP: None}),
        "fault .*OPENAI_API_KEY is missing": state(secrets=ONLY_KEYS[:1]),
    },
    "by hand": {
        "fault .*`plan` in pipeline.yml lacks issues: write. Add": edit(PIPELINE, "issues: write", "issues: read"),
        "fault .*`wake` in pipeline-wake.yml lacks actions: write": edit(WAKE, "actions: write", "actions: none"),
        "fault .*`agent` in pipeline.yml .* can write.*`read`": edit(PIPELINE, "contents: read", "contents: write"),
        "fault .*gh secret set MY_KEY": edit(PIPELINE, "secrets.OPENAI_API_KEY", "secrets.my_key"),
        "fault .*gh workflow enable pipeline-wake.yml": state(disabled_workflows=[WAKE]),
    },
    "pat": {
        "fault .*gh secret set PIPELINE_TOKEN": state(secrets=ONLY_KEYS),
        "fault main requires signed commits.*personal token": lambda sim: sim.set_rules(Rules(signatures=True)),
        'fault .*Add "octocat"': edit(SETTINGS, "octocat", "hubot"),
    },
}


@pytest.mark.parametrize(("auth", "expected"), [(auth, expected) for auth in HARMS for expected in HARMS[auth]])
def test_each_fault_is_found_alone_with_its_cure(sound, auth, expected):
    with sound[auth].clone() as sim:
        HARMS[auth][expected](sim)
        sim.log.clear()
        status, found = examine(sim)
    (only,) = (line for line in found if "from here" not in line)
    assert re.match(expected, only)
    assert status == expected.startswith("fault")


@pytest.mark.parametrize(("auth", "unknown"), [("github-token", []), ("app", ["App"]), ("pat", ["`repo` scope"])])
def test_a_sound_repository_has_no_fault(sound, auth, unknown):
    with sound[auth].clone() as sim:
        if auth != "github-token":  # None of this stands in the way of another token.
            sim.set_rules(Rules(queue=True))
            sim.state.actions_may_open_pulls = False
        status, found = examine(sim)
    assert status == 0
    assert all(line.startswith("unknown") and word in line for line, word in zip(found, unknown, strict=True))


def test_a_leftover_timer_is_no_fault_though_it_is_disabled(sound):
    with sound["github-token"].clone() as sim:
        sim.commit("main", {TIMER: RELEASED_TIMER})
        sim.state.disabled_workflows = [TIMER]
        assert examine(sim) == (0, [])


def test_without_workflows_the_writer_is_this_tokens_account(sound):
    with sound["github-token"].clone() as sim:
        sim.commit("main", {PIPELINE: None})
        status, (workflows, identity) = examine(sim)
    assert status == 1 and "No workflow on main" in workflows and 'Add "maintainer"' in identity


def test_what_the_token_cannot_see_is_unknown_and_no_fault(sound):
    with sound["github-token"].clone() as sim:
        state(secrets=[], actions_may_open_pulls=False)(sim)
        status, found = examine(sim, "bot")
    assert (status, {line.split()[0] for line in found}) == (0, {"unknown"})
    assert all(word in " ".join(found) for word in (*ONLY_KEYS, "may open pull requests", "which actions"))


@pytest.mark.parametrize(("status", "levels"), [(200, []), (403, ["unknown"]), (422, ["fault"])])
def test_a_secret_may_be_the_organizations(sound, status, levels):
    reply = Reply(status, {"secrets": [{"name": ONLY_KEYS[1]}]} if status == 200 else {"message": "No"})
    with sound["github-token"].clone() as sim:
        sim.state.secrets = ONLY_KEYS[:1]
        sim.intercept = lambda request, proceed: reply if "organization-secrets" in request.path else proceed()
        assert [line.split()[0] for line in examine(sim)[1]] == levels


def test_the_real_sandbox_is_tried(sound):
    with sound["github-token"].clone() as sim:
        status, (found,) = examine(sim, PATH=os.devnull)
    assert status == 1 and "apt-get install bubblewrap" in found


@pytest.mark.parametrize(("text", "said"), [(None, "Run `pipeline init`"), ("agent: {}", "Did you mean `agents`")])
def test_bad_settings_are_a_usage_error(sound, text, said):
    with sound["pat"].clone() as sim, pytest.raises(UsageError, match=said):
        sim.commit("main", {SETTINGS: text})
        examine(sim)


@pytest.mark.parametrize(
    ("push", "runs"),
    [
        ({"paths": ["src/**"]}, True),
        ({"branches": "release/v1"}, True),
        ({"branches": ["release/v[0-9]+"], "tags": ["v*"]}, True),
        ({"branches": ["*"]}, False),
        ({"branches": ["**", "!release/*"]}, False),
        ({"branches": ["+("]}, False),
        ({"branches-ignore": ["release/**"]}, False),
        ({"branches-ignore": ["main"]}, True),
        ({"tags": ["v*"]}, False),
    ],
)
def test_only_a_push_to_the_default_branch_counts(push, runs):
    assert WorkflowFile("deploy.yml", {"on": {"push": push}}).runs_on_push_to("release/v1") == runs


@pytest.mark.slow
def test_its_requests_are_ones_that_github_knows(sound):
    with sound["github-token"].clone() as sim:
        sim.state.secrets = []
        examine(sim)
    assert any("organization-secrets" in line.path for line in sim.log)
    assert log_problems(sim.log) == []


def test_a_hand_written_job_that_mints_its_token_is_told_what_to_ask_for(sound):
    with sound["by hand"].clone() as sim:
        edit(PIPELINE, "sender }}\n", WITH_AN_APP)(sim)
        _, found = examine(sim)
    assert any(re.match("fault .*`plan` in pipeline.yml lacks .*statuses: write.*mints", line) for line in found)
    assert any(line.startswith("unknown The workflows do not say whose token writes") for line in found)
