"""Which job may ask for an OIDC token, what `init` says of it, and what `doctor` finds."""

import json
import re

import pytest
import yaml

from pipeline.github import connect
from pipeline.settings import parse_config
from pipeline.simulator import Simulator
from pipeline.tools.onboarding import doctor
from tests.agents.test_logins import LOGINS
from tests.git.remote import git
from tests.onboarding.project import AUTHS, PIPELINE, ROUNDS, SETTINGS, STEP, WORK, Project
from tests.tools import ROOT

OIDC_WORK = ".github/workflows/pipeline-work-oidc.yml"
OURS = f"acme/patch-pipeline/{OIDC_WORK}@"
WITH_KEYS = "agents: {a: {cli: claude}}"


def set_up(folder, agent, *options):
    project = Project(folder)
    project.write({SETTINGS: json.dumps({"agents": {"a": agent}})})
    return project, project.init(*options)


def permissions_of_jobs(project, path=PIPELINE, granted=None, name=""):
    """Follows the calls as GitHub does: a job has its caller's permissions unless it names some, and never more."""
    text = project.read(path) if (project.root / path).exists() else (ROOT / path).read_text()
    for key, job in yaml.load(text, yaml.BaseLoader)["jobs"].items():
        own = job.get("permissions", granted)
        assert granted is None or all(granted.get(scope) in (level, "write") for scope, level in own.items())
        if "uses" in job:
            yield from permissions_of_jobs(project, re.search(r"\.github/[^@]+", job["uses"])[0], own, key)
        else:
            yield f"{name}/{key}", own


def jobs_with_the_token(project):
    return [name.partition("/")[0] for name, own in permissions_of_jobs(project) if "id-token" in own]


@pytest.mark.parametrize("options", [(), AUTHS["app"], ("--expanded",), ("--expanded", *AUTHS["pat"])])
def test_only_an_agents_job_gets_the_token_and_only_while_the_settings_need_it(options, tmp_path):
    project, _ = set_up(tmp_path, LOGINS["bedrock"], *options)
    with_login = dict(permissions_of_jobs(project))
    assert [name for name, own in with_login.items() if own.get("id-token")] == [f"agent-{n}/work" for n in range(1, 6)]
    project.write({SETTINGS: WITH_KEYS})
    project.init()
    others = {name: {scope: own[scope] for scope in own.keys() - {"id-token"}} for name, own in with_login.items()}
    assert dict(permissions_of_jobs(project)) == others
    assert "id-token" not in str(project.files()) and OIDC_WORK not in project.files()


def test_a_new_key_is_not_passed_to_an_edited_workflow_from_before_it(tmp_path):
    project, _ = set_up(tmp_path, {"cli": "claude"}, "--expanded")
    project.write({WORK: re.sub(".*opencode-api-key.*\n", "", project.read(WORK))})
    assert "+      opencode-api-key: {required: false}" in project.init()
    assert "opencode" not in str(project.files()) and "gemini-api-key" in project.read(ROUNDS)


def test_an_edited_workflow_keeps_the_file_that_it_calls_and_the_permissions_that_it_asks_for(tmp_path):
    project, _ = set_up(tmp_path, LOGINS["bedrock"], "--expanded")
    project.write({ROUNDS: project.read(ROUNDS) + "# Mine.\n", SETTINGS: WITH_KEYS})
    assert "no longer fits your agents' logins" in project.init(*AUTHS["app"])
    assert {OIDC_WORK, STEP} <= set(project.files()) and len(jobs_with_the_token(project)) == 5


def test_an_edited_workflow_from_before_a_login_gives_no_step_job_the_token(tmp_path):
    project, _ = set_up(tmp_path, {"cli": "claude"}, "--expanded")
    settings = {"agents": {"a": {"cli": "codex"}, "b": LOGINS["bedrock"]}, "fix": {"fallback": "b"}}
    project.write({ROUNDS: project.read(ROUNDS) + "# Mine.\n", SETTINGS: json.dumps(settings)})
    assert "no longer fits your agents' logins" in project.init()
    assert not jobs_with_the_token(project) and OIDC_WORK in project.files()


def test_an_edited_workflow_that_names_an_apps_permissions_does_not_fit_another_token(tmp_path):
    project, _ = set_up(tmp_path, LOGINS["bedrock"], "--expanded", *AUTHS["app"])
    project.write({ROUNDS: project.read(ROUNDS) + "# Mine.\n"})
    assert "no longer fits" not in project.init() and "no longer fits" in project.init("--auth", "github-token")


def test_the_first_settings_say_what_opencode_needs(tmp_path):
    project = Project(tmp_path)
    printed = project.init("--writer", "opencode")
    config = parse_config(project.read(SETTINGS))
    assert (config.agents["writer"].cli, config.fix.fallback, config.network) == ("opencode", "critic", ())
    assert re.search(r"opencode} # Add `model:`, and `base-url:`.*\n  critic: [^#]*\n\n", project.read(SETTINGS))
    assert "Give the agent `writer` its `model`" in printed and "Skip OPENCODE_API_KEY if" in printed


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "bedrock",
            ["::123456789012:oidc-provider/token", ':ref": "refs/heads/main"', ':repository": "{}"', f'"{OURS}*"'],
        ),
        ("vertex", ['assertion.repository == "{}"', 'assertion.ref == "refs/heads/main"', f'startsWith("{OURS}")']),
        ("azure", ["claims['sub'] eq 'repo:{}:ref:refs/heads/main'", f"matches '{OURS}*'"]),
        ("anthropic", ['"aud": "https://api.anthropic.com"', '"{}/.github/workflows/pipeline.yml@refs/heads/main"']),
        ("openai", ["In OpenAI's console", '"repository": "{}"', '"ref": "refs/heads/main"']),
    ],
)
def test_init_prints_a_policy_for_this_repositorys_default_branch(name, words, tmp_path):
    project, offline = set_up(tmp_path, LOGINS[name])
    with Simulator() as sim:
        printed = project.run("--yes", env=sim.env("maintainer"))
        assert [each for each in words if each.format(sim.env("maintainer")["GITHUB_REPOSITORY"]) not in printed] == []
    assert "gh secret set" not in printed and "refs/heads/DEFAULT-BRANCH" in offline


def test_offline_the_checkout_names_the_repository_and_its_branch(tmp_path):
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", "git@github.com:acme/shop.git")
    git(tmp_path, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert "repo:acme/shop:ref:refs/heads/trunk" in set_up(tmp_path, LOGINS["bedrock"])[1]


def test_init_says_what_an_agent_lacks(tmp_path):
    _, printed = set_up(tmp_path, {"cli": "claude", "auth": "bedrock"})
    assert "Then give the agent `a` its `role`" in printed and "Give the agent `a` its `region`" in printed


GRANT = "      id-token: write"
UNKNOWN = "unknown Whether AWS trusts"


@pytest.mark.parametrize(
    ("options", "edit", "found"),
    [
        ((), None, [UNKNOWN]),
        (("--expanded",), None, [UNKNOWN]),
        (AUTHS["app"], None, [UNKNOWN]),
        ((), (PIPELINE, GRANT, "#"), [UNKNOWN, "fault .*lacks `id-token: write`"]),
        ((), (PIPELINE, "rounds-oidc", "rounds"), [UNKNOWN, "fault .*to work that runs no agent"]),
        (("--expanded",), (ROUNDS, "statuses: write}", "id-token: write}"), [UNKNOWN, "fault .*runs no agent"]),
        (("--expanded",), (OIDC_WORK, GRANT, "#"), [UNKNOWN, "fault .*lacks `id-token: write`"]),
        ((), (SETTINGS, '"role"', '"audience"'), ["warning .*lacks `role`", UNKNOWN]),
        ((), (SETTINGS, '"region"', '"audience"'), ["fault .*lacks `region`", UNKNOWN]),
        ((), (SETTINGS, json.dumps(LOGINS["bedrock"]), '{"command": "x"}'), ["warning .*which no agent needs"]),
    ],
)
def test_what_doctor_finds(options, edit, found, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.sandbox.probe", lambda: None)
    files = set_up(tmp_path, LOGINS["bedrock"], *options)[0].files()
    if edit:
        files[edit[0]] = files[edit[0]].replace(*edit[1:], 1)
    with Simulator(files=files) as sim:
        topics = dict(doctor.examine(connect(sim.env("maintainer"))))
    said = [f"{each.level} {each.problem}" for each in topics["Agents and their logins"]]
    assert len(said) == len(found) and all(map(re.match, found, said)), said
    assert topics["The pipeline's workflows"] == []
    if "app" in options:
        assert [each.level for each in topics["Permissions"]] == ["unknown"]
    else:
        assert topics["Secrets"] == topics["Permissions"] == []


def test_the_manuals_recipes_are_whole():
    recipes = re.findall(r"```yaml\n(agents:.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    agents = [agent for recipe in recipes for agent in parse_config(recipe).agents.values()]
    logins = [agent for agent in agents if agent.login]
    assert {agent.login.name for agent in logins} == set(LOGINS) and "opencode" in {agent.cli for agent in agents}
    assert all(getattr(agent, key) for agent in logins for key in (*agent.login.place, *agent.login.identity))
