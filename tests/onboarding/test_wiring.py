"""What the YAML promises, where no linter can know it."""

import json
import re

import pytest
import yaml

from pipeline.journal.records import CARD, PREFIX
from pipeline.protocol.labels import NEEDS_DECISION, SHIP, SHIPPING, STATUS_CONTEXT, WORKFLOW_PREFIX
from pipeline.settings import parse_config
from pipeline.tools.onboarding.render import KEYS
from scripts.generate import ACTIONS, EXAMPLES, generated_files
from tests.onboarding.project import AUTHS, CALLED, PIPELINE, RELAY, ROUNDS, SETTINGS, SHA, STEP, WORK, Project
from tests.tools import ROOT


def load_action(stage):
    return yaml.safe_load((ROOT / (stage and f"actions/{stage}") / "action.yml").read_text("utf-8"))


@pytest.fixture(scope="module", params=AUTHS)
def written(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    project.init("--expanded", *AUTHS[request.param])
    return project


def test_generated_files_are_current():
    stale = [path for path, text in generated_files().items() if (ROOT / path).read_text("utf-8") != text]
    assert not stale, "Run .venv/bin/python scripts/generate.py"


@pytest.mark.parametrize("stage", [*ACTIONS, "job"])
def test_an_action_pins_what_it_uses_and_puts_no_value_into_shell_text(stage):
    action = load_action(stage)
    steps = action["runs"]["steps"]
    assert all(re.fullmatch(r"actions/[\w-]+@[0-9a-f]{40}", step["uses"]) for step in steps if "uses" in step)
    assert not [step for step in steps if "${{" in step.get("run", "")]
    (run,) = (step for step in steps if step.get("id") == "run")
    assert run["env"].get("PIPELINE_STAGE", "job") == stage
    assert set(re.findall(r"inputs\.([\w-]+)", json.dumps(run))) == set(action["inputs"])


def test_the_workflows_use_only_inputs_and_outputs_that_exist(written):
    # GitHub only warns of an action's unknown input, and reads an unknown output as empty.
    action = load_action("job")
    for path, name in ((STEP, "step"), (WORK, "work"), (ROUNDS, "timer")):
        job = written.load(path)["jobs"][name]
        given = {name for step in job["steps"] if step["uses"].startswith("acme/") for name in step["with"]}
        assert "phase" in given <= set(action["inputs"])
        assert set(re.findall(r"steps\.(?:step|work)\.outputs\.([\w-]+)", written.read(path))) <= set(action["outputs"])
    for path, names in ((STEP, "step"), (WORK, "agent|commands")):
        read = set(re.findall(rf"needs\.(?:{names})-\d+\.outputs\.([\w-]+)", written.read(ROUNDS)))
        assert read == set(written.load(path)["on"]["workflow_call"]["outputs"])


def test_the_expanded_workflows_are_the_reusable_ones(written):
    for path in CALLED:
        ours = (ROOT / path).read_text("utf-8").replace("$/actions/job", f"acme/patch-pipeline/actions/job@{SHA}")
        assert yaml.load(ours, yaml.BaseLoader) == written.load(path)


def test_no_job_holds_both_the_repositorys_code_and_a_way_to_write(written):
    passed = {"step": {"app-private-key", "token"}, "agent": set(KEYS)}
    for name, job in written.load(ROUNDS)["jobs"].items():
        kind = name.partition("-")[0]
        assert set(re.findall(r"secrets\.([\w-]+)", json.dumps(job))) == passed.get(kind, set())
        assert job.get("uses") == {"step": f"$/{STEP}", "agent": f"$/{WORK}", "commands": f"$/{WORK}"}.get(kind)
        assert kind == "timer" or all(set(step) == {"run", "env"} for step in job.get("steps", ()))
    (work,), (step,) = (written.load(path)["jobs"].values() for path in (WORK, STEP))
    assert set(work["permissions"].values()) == {"read"}
    assert work["cache-mode"] == "none"
    assert work["steps"][0]["with"]["persist-credentials"] == "false"
    assert [each["uses"].partition("@")[0] for each in step["steps"]] == [
        "actions/create-github-app-token",
        "acme/patch-pipeline/actions/job",
    ]


def test_the_timer_can_only_dispatch_and_the_relay_nothing(written):
    timer = written.load(ROUNDS)["jobs"]["timer"]
    assert "secrets." not in json.dumps(timer) + written.read(RELAY)
    assert [step["with"]["phase"] for step in timer["steps"]] == ["timer"]
    assert [scope for scope, level in timer["permissions"].items() if level != "read"] == ["actions"]
    assert written.load(RELAY)["permissions"] == {}
    assert "permissions" not in written.load(RELAY)["jobs"]["relay"]


def test_the_names_are_those_that_the_code_looks_for(written):
    assert all(written.load(path)["name"].startswith(WORKFLOW_PREFIX) for path in (PIPELINE, RELAY))
    assert all(written.load(path)["run-name"].startswith(WORKFLOW_PREFIX) for path in (PIPELINE, RELAY))
    assert PIPELINE.endswith("/" + load_action("")["inputs"]["workflow"]["default"])
    skip = written.load(ROUNDS)["jobs"]["step-1"]["if"]
    assert all(f"'{name}'" in skip for name in (STATUS_CONTEXT, PREFIX, CARD, SHIP, SHIPPING, NEEDS_DECISION))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_has_valid_settings_and_only_its_own_stages(name):
    folder = ROOT / "examples" / name
    config = parse_config((folder / SETTINGS).read_text("utf-8"))
    assert all((folder / ".github/workflows" / entry.workflow).is_file() for entry in config.deploy)
    assert re.findall(r"stages: ([\w -]+)", (folder / PIPELINE).read_text("utf-8")) == [" ".join(EXAMPLES[name])]
