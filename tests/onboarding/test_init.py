import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from pipeline.errors import UsageError
from pipeline.github import connect
from pipeline.protocol.labels import CATALOGUE
from pipeline.settings import parse_config
from pipeline.simulator import Simulator
from pipeline.tools.onboarding.proposal import checkout_root
from tests.onboarding.project import ACTION, AUTHS, CALLED, PIPELINE, RELAY, RELEASED_TIMER, SETTINGS, SHA, TIMER, WORK

NEWER = "acme/patch-pipeline@" + "f" * 40


def test_a_first_run_writes_the_workflows_and_valid_settings(project):
    said = project.init()

    assert set(project.files()) == {PIPELINE, RELAY, SETTINGS}
    config = parse_config(project.read(SETTINGS))
    assert {name: agent.cli for name, agent in config.agents.items()} == {
        "writer": "claude",
        "critic": "codex",
    }
    assert datetime.now(UTC).date() - config.review.since <= timedelta(days=1)
    assert "gh secret set ANTHROPIC_API_KEY" in said
    assert "gh secret set OPENAI_API_KEY" in said
    assert "create and approve pull requests" in said


def test_one_vendor_needs_one_key(project):
    assert project.init("--writer", "Gemini", "--reviewer", "gemini").count("gh secret set") == 1


def test_it_writes_at_the_top_of_the_checkout(project):
    project.write({"src/a.txt": ""})
    project.run("--yes", "--offline", "--action", ACTION, folder="src")
    assert SETTINGS in project.files()


def test_outside_a_checkout_it_refuses(tmp_path):
    with pytest.raises(UsageError, match="not in a git repository"):
        checkout_root(tmp_path)


def test_it_asks_before_writing(project):
    assert "Nothing was written" in project.run("--offline", "--action", ACTION, answer="n\n")
    with pytest.raises(UsageError, match="Add --yes"):
        project.run("--offline", "--action", ACTION, answer="")
    assert not project.files()
    project.run("--offline", "--action", ACTION, answer="\n")
    assert len(project.files()) == 3


@pytest.mark.parametrize(
    ("arguments", "files", "said"),
    [
        (("--action", "acme/patch-pipeline@v1"), {}, "all 40 characters"),
        (("--action", f"patch-pipeline@{SHA}"), {}, "OWNER/REPO@SHA"),
        (("--auth", "app"), {}, "Add --identity"),
        (("--auth", "pat", "--identity", "o'cat"), {}, "Add --identity"),
        (("--identity", "octocat"), {}, "Add --auth app or --auth pat"),
        ((), {PIPELINE: "name: Build\non: push\n"}, "a workflow of your own"),
        ((), {SETTINGS: "agent: {}\n"}, "Did you mean"),
        ((), {".github/workflows": "a file"}, "cannot be read"),
    ],
)
def test_a_refusal_writes_nothing(project, arguments, files, said):
    project.write(files)
    with pytest.raises(UsageError, match=said):
        project.init(*arguments)
    assert project.files() == files


def test_the_caller_follows_the_repositorys_workflows(project):
    dispatched = "on: {workflow_dispatch: {inputs: {sha: {}}}}"
    workflows = {
        "a.yml": "\ufeffname: 'C++ [fast]: \"ü\"'\r\non: [pull_request]\r\n",
        "b.yaml": "on: push",
        "broken.yml": "name: [",
        "deploy.yml": f"name: Deploy\n{dispatched}",
        "nightly.yml": "name: Nightly\non: {schedule: [{cron: '0 0 * * *'}]}",
        "notes.txt": "on: push",
    }
    project.write({f".github/workflows/{name}": text for name, text in workflows.items()})

    said = project.init()

    assert project.load(PIPELINE)["on"]["workflow_run"]["workflows"] == [
        project.load(RELAY)["name"],
        r'C\+\+ \[fast\]: "ü"',
        ".github/workflows/b.yaml",
        "Deploy",
    ]
    assert [entry.workflow for entry in parse_config(project.read(SETTINGS)).deploy] == ["deploy.yml"]
    assert parse_config(project.read(SETTINGS)).merge.up_to_date
    assert "broken.yml, line 1" in said


def test_a_deploy_that_also_runs_on_push_is_not_proposed(project):
    project.write({".github/workflows/deploy.yml": "on: {push: , workflow_dispatch: {inputs: {sha: }}}"})
    project.init()
    config = parse_config(project.read(SETTINGS))
    assert (config.deploy, config.merge.up_to_date) == ((), False)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_second_run_remembers_the_choices_and_changes_nothing(project, line_end):
    project.init(*AUTHS["app"])
    before = {path: text.replace("\n", line_end) for path, text in project.files().items()}
    project.write(before)

    said = project.run("--offline")

    assert project.files() == before
    assert "Nothing to change" in said
    assert "You have edited" not in said


def test_a_new_workflow_shows_as_a_diff(project):
    project.init()
    project.write({".github/workflows/ci.yml": "name: CI\non: push"})
    assert '+    workflows: ["Patch Pipeline relay", "CI"]' in project.init()
    assert "CI" in project.load(PIPELINE)["on"]["workflow_run"]["workflows"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_upgrade_moves_the_pins_and_keeps_every_edit(project, line_end):
    project.init()
    edited = project.read(PIPELINE).replace("    secrets:", "    with: {runner: large}\n    secrets:")
    edited = edited.replace("\n", line_end)
    settings = "agents: {mine: {command: [./agent]}} # Mine.\n"
    project.write({PIPELINE: edited, SETTINGS: settings})

    said = project.init(action=NEWER)

    assert project.read(PIPELINE) == edited.replace(SHA, "f" * 40)
    assert project.read(SETTINGS) == settings
    assert "-    with: {runner: large}" in said


@pytest.mark.parametrize("auth", AUTHS)
def test_the_workflows_are_short(project, auth):
    project.init(*AUTHS[auth])
    assert sum(project.read(path).count("\n") for path in (PIPELINE, RELAY)) <= 90


@pytest.mark.parametrize(("edit", "stays"), [("", False), ("timeout-minutes: 5\n", True)])
def test_the_timers_workflow_is_deleted_unless_it_has_edits(project, edit, stays):
    project.init()
    project.write({TIMER: RELEASED_TIMER.replace(f"job@{SHA}", "job@" + "f" * 40) + edit})  # A bot has moved its pin.

    said = project.init()

    assert (TIMER in project.files(), f"Delete {TIMER}." in said) == (stays, stays)


def test_expanded_workflows_can_be_edited_and_are_kept_up_to_date(project):
    project.init("--expanded")
    edited = project.read(WORK).replace("    steps:", "    services: {db: {image: postgres}}\n    steps:")
    project.write({WORK: edited})

    project.init(action=NEWER)

    assert project.load(PIPELINE)["jobs"]["pipeline"]["uses"] == f"$/{CALLED[0]}"
    assert project.read(WORK) == edited.replace(SHA, "f" * 40)
    assert not [path for path, text in project.files().items() if SHA in text and path != SETTINGS]


def test_going_back_from_expanded_workflows_deletes_only_those_without_edits(project):
    project.init("--expanded")
    project.write({WORK: project.read(WORK) + "# Mine.\n"})

    said = project.init("--no-expanded")

    assert set(project.files()) == {PIPELINE, RELAY, SETTINGS, WORK}
    assert f"Delete {WORK}." in said


def test_an_edited_caller_keeps_the_workflows_that_it_calls(project):
    project.init("--expanded")
    project.write({PIPELINE: project.read(PIPELINE) + "# Mine.\n"})
    project.init("--no-expanded")
    assert set(CALLED) <= set(project.files())


@pytest.mark.parametrize(("before", "after"), [("--expanded", "--no-expanded"), ("--no-expanded", "--expanded")])
def test_an_edited_caller_has_to_be_pointed_at_the_other_workflow_by_hand(project, before, after):
    project.init(before)
    project.write({PIPELINE: project.read(PIPELINE) + "# Mine.\n"})
    assert "Change its `uses:`" not in project.init(before)
    assert "Change its `uses:`" in project.init(after)


def test_an_edit_above_the_first_line_is_an_edit_too(project):
    project.init()
    project.write({RELAY: "# Copyright Acme\n" + project.read(RELAY)})
    project.init(action=NEWER)
    assert project.read(RELAY).startswith("# Copyright Acme\n")


def test_a_change_of_token_asks_for_the_new_identity(project):
    project.init()
    assert 'Add "acme-bot[bot]" to `identities`' in project.init(*AUTHS["app"])
    assert "app-private-key" in project.read(PIPELINE)


def test_it_creates_the_missing_labels_of_the_checkouts_remote(project):
    with Simulator() as github:
        subprocess.run(["git", "init", "-q", project.root], check=True)
        subprocess.run(
            ["git", "-C", project.root, "remote", "add", "origin", f"{github.server}/acme/demo.git"],
            check=True,
        )
        api, labels = connect(github.env("maintainer")).transport, "/repos/acme/demo/labels"
        api.rest("POST", labels, {"name": "Approved", "color": "123456"})
        env = {"GH_TOKEN": "maintainer", "GITHUB_API_URL": github.api}

        project.run("--yes", "--action", ACTION, env=env)

        colours = {label["name"].lower(): label["color"] for label in api.pages(labels)}
        assert colours == {name: colour for name, (colour, _) in CATALOGUE.items()} | {"approved": "123456"}
        assert "Nothing to change" in project.run(env=env)


def test_without_a_token_it_offers_to_work_offline(project):
    with pytest.raises(UsageError, match=r"GITHUB_TOKEN is not set.*--offline"):
        project.run("--yes", "--action", ACTION, env={"GITHUB_REPOSITORY": "acme/demo"})
    assert not project.files()


def test_only_a_first_installation_gets_a_date_for_approvals(project):
    project.init()
    settings = project.load(SETTINGS)
    assert settings["fix"]["since"] == settings["review"]["since"]

    undated = "agents: {writer: {cli: claude}}\n"
    project.write({SETTINGS: undated})
    assert "under `fix`" not in project.init()
    (project.root / PIPELINE).unlink()
    assert f"Add `since: {settings['fix']['since']}` under `fix`" in project.init()
    assert project.read(SETTINGS) == undated


def test_a_rehearsal_needs_no_pin_and_a_later_run_adds_it(project):
    assert "pipeline rehearse" in project.init(action=None)
    assert set(project.files()) == {SETTINGS}
    project.init()
    assert project.read(SETTINGS).count(f"/acme/patch-pipeline/{SHA}/") == 1
    assert "UNKNOWN" not in project.read(SETTINGS)


def test_workflows_need_a_pin(project):
    with Simulator() as github, pytest.raises(UsageError, match="Add --action"):
        project.run("--yes", env=github.env("maintainer"))
    assert not project.files()


@pytest.mark.parametrize("auth", AUTHS)
def test_it_names_the_workflows_that_github_tokens_merge_will_not_start(project, auth):
    project.write({".github/workflows/a.yml": "on: push", ".github/workflows/b.yml": "on: {push: {tags: ['v*']}}"})
    assert ("will not start these workflows: a.yml." in project.init(*AUTHS[auth])) == (auth == "github-token")
