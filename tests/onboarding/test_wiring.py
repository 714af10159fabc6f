"""What the YAML promises, where no linter can know it."""

import json
import re

import pytest
import yaml

from pipeline.config import parse_config
from pipeline.journal.records import CARD, PREFIX
from pipeline.protocol.labels import STATUS_CONTEXT, WORKFLOW_PREFIX
from scripts.generate import ACTIONS, EXAMPLES, generated_files
from tests.onboarding.project import AUTHS, PIPELINE, RELAY, SETTINGS, WAKE, Project
from tests.tools import ROOT


def load_action(stage):
    return yaml.safe_load((ROOT / (stage and f"actions/{stage}") / "action.yml").read_text("utf-8"))


@pytest.fixture(scope="module", params=AUTHS)
def written(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    project.init(*AUTHS[request.param])
    return project


def test_generated_files_are_current():
    stale = [path for path, text in generated_files().items() if (ROOT / path).read_text("utf-8") != text]
    assert not stale, "Run .venv/bin/python scripts/generate.py"


@pytest.mark.parametrize("stage", ACTIONS)
def test_an_action_pins_what_it_uses_and_puts_no_value_into_shell_text(stage):
    action = load_action(stage)
    steps = action["runs"]["steps"]
    assert all(re.fullmatch(r"actions/[\w-]+@[0-9a-f]{40}", step["uses"]) for step in steps if "uses" in step)
    assert not [step for step in steps if "${{" in step.get("run", "")]
    (run,) = (step for step in steps if step.get("id") == "run")
    assert run["env"]["PIPELINE_STAGE"] == stage
    assert set(re.findall(r"inputs\.([\w-]+)", json.dumps(run))) == set(action["inputs"])


def test_the_workflows_use_only_inputs_and_outputs_that_exist(written):
    # GitHub only warns of an unknown input, and reads an unknown output as empty.
    action = load_action("")
    for path in (PIPELINE, WAKE):
        steps = [step for job in written.load(path)["jobs"].values() for step in job["steps"]]
        given = {name for step in steps if step["uses"].startswith("acme/") for name in step["with"]}
        read = set(re.findall(r"(?:plan|wake)\.outputs\.([\w-]+)", written.read(path)))
        assert "phase" in given <= set(action["inputs"])
        assert set() < read <= set(action["outputs"])


def test_every_stage_has_a_step_that_does_its_work(written):
    jobs = written.load(PIPELINE)["jobs"]
    workers = {
        step["if"].split("'")[1]: (job, step["uses"].split("@")[0].split("/")[-1])
        for job in ("agent", "commands")
        for step in jobs[job]["steps"][1:]
    }
    folders = [path.parent.name for path in ROOT.glob("actions/*/action.yml")]
    assert workers == {stage: ("commands" if stage in ("checks", "merge") else "agent", stage) for stage in folders}
    assert jobs["publish"]["if"].startswith("always()")
    assert jobs["publish"]["needs"] == ["plan", "agent", "commands"]


def test_no_job_holds_both_the_repositorys_code_and_a_way_to_write(written):
    for name, job in written.load(PIPELINE)["jobs"].items():
        secrets = set(re.findall(r"secrets\.(\w+)", json.dumps(job)))
        model_keys = {secret for secret in secrets if not secret.startswith("PIPELINE_")}
        checkouts = [step for step in job["steps"] if step["uses"].startswith("actions/checkout@")]
        assert bool(model_keys) == (name == "agent")
        if name in ("agent", "commands"):
            assert secrets == model_keys
            assert set(job["permissions"].values()) == {"read"}
            assert job["cache-mode"] == "none"
            assert [step["with"] for step in checkouts] == [{"persist-credentials": "false"}]
        else:
            assert not checkouts
            assert bool(secrets) != bool(job["permissions"])


def test_the_wake_can_only_dispatch_and_the_relay_nothing(written):
    assert "secrets." not in written.read(WAKE) + written.read(RELAY)
    for job in written.load(WAKE)["jobs"].values():
        assert [scope for scope, level in job["permissions"].items() if level != "read"] == ["actions"]
    assert written.load(RELAY)["permissions"] == {}
    assert "permissions" not in written.load(RELAY)["jobs"]["relay"]


def test_the_names_are_those_that_the_code_looks_for(written):
    assert all(written.load(path)["name"].startswith(WORKFLOW_PREFIX) for path in (PIPELINE, WAKE, RELAY))
    assert written.load(PIPELINE)["run-name"] == WORKFLOW_PREFIX + " #${{ inputs.number }}"
    assert PIPELINE.endswith("/" + load_action("")["inputs"]["workflow"]["default"])
    skip = written.load(WAKE)["jobs"]["wake"]["if"]
    assert f"context == '{STATUS_CONTEXT}'" in skip
    # Only a person's token makes our comments look like a person's.
    is_person = not parse_config(written.read(SETTINGS)).identities[0].endswith("[bot]")
    assert (f"'{PREFIX}'" in skip, f"'{CARD}'" in skip) == (is_person, is_person)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_has_valid_settings_and_only_its_own_stages(name):
    folder = ROOT / "examples" / name
    config = parse_config((folder / SETTINGS).read_text("utf-8"))
    assert all((folder / ".github/workflows" / entry.workflow).is_file() for entry in config.deploy)
    text = (folder / PIPELINE).read_text("utf-8") + (folder / WAKE).read_text("utf-8")
    assert set(re.findall(r"patch-pipeline(?:/actions/)?([\w-]*)@", text)) == set(EXAMPLES[name])
