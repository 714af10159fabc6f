import json
import re
from pathlib import Path

import pytest

from pipeline.protocol.entries import KINDS
from tests.promises.judge import uphold
from tests.promises.stories import say, settle
from tests.robustness.stored import FOLDER, STAGES, load, write_missing

PINNED = json.loads(Path(__file__).with_name("record_fields.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("name", STAGES)
def test_a_stored_timeline_is_carried_to_its_end(name, tmp_path):
    world, stage = load(name, tmp_path), STAGES[name]
    sim, stored = world.sim, len(world.sim.history)
    settle(world)
    for words in stage.after:
        say(words)(world)
        settle(world)

    uphold(sim, world.witness, at_rest=True)
    pull = world.pulls()[-1]
    assert len(world.pulls()) == 1 + (name == "plan-in-review")
    assert "Shipped" in world.card(pull) and "shipping" not in world.labels(pull)
    assert world.get(1)["state"] == "closed"
    assert sim.read_file("app.txt") == "42\n"
    runs = [run for run in sim.state.runs.values() if run.event == "workflow_dispatch"]
    assert [(Path(run.path).name, run.inputs["sha"]) for run in runs] == [(file, sim.tip()) for file in stage.runs]
    written = lines_written(sim.history[stored:]) - lines_written(sim.history[:stored])
    assert not [line for line in written if "pp:notice" in line]
    repeated = [task for task in stage.done if any(f'"task":"{task}","series"' in line for line in written)]
    assert not repeated, "paid work was done again"


def lines_written(changes):
    bodies = (change.data["body"] for change in changes if change.action in ("IssueComment", "CommentEdited"))
    return {line for body in bodies for line in body.split("\n")}


def test_the_fixtures_are_the_stages_and_say_nothing_of_a_machine():
    assert sorted(folder.name for folder in FOLDER.iterdir()) == sorted(STAGES)
    for name in STAGES:
        text = (FOLDER / name / "state.json").read_text()
        assert json.loads(text)["state"]["tokens"] == {}
        assert not re.findall(r"127\.0\.0\.1|localhost|://[\w.]+:\d|/tmp/|/home/|/Users/|\.venv", text)


def test_the_generator_only_adds(tmp_path):
    for name in STAGES.keys() - {"lease-taken"}:
        (tmp_path / name).mkdir()
    write_missing(tmp_path)
    assert sorted(tmp_path.glob("*/*")) == [tmp_path / "lease-taken" / file for file in ("git.bundle", "state.json")]


def type_of(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2].lower()
    if "anyOf" in schema:
        return " or ".join(map(type_of, schema["anyOf"]))
    if "enum" in schema:
        return " or ".join(map(repr, schema["enum"]))
    inner = schema.get("prefixItems") or filter(None, [schema.get("items"), schema.get("additionalProperties")])
    within = ", ".join(map(type_of, inner))
    return schema.get("format", schema["type"]) + (f"({within})" if within else "")


def stored_fields():
    """By kind, and for the objects inside records. A field that ends in `?` may be left out."""
    schemas = {name: kind.model_json_schema() for name, kind in KINDS.items()}
    schemas |= {name.lower(): inner for schema in schemas.values() for name, inner in schema.get("$defs", {}).items()}
    return {
        name: {
            field + "?" * (field not in schema.get("required", ())): type_of(about)
            + (f" = {json.dumps(about['default'])}" if about.get("default") is not None else "")
            for field, about in schema["properties"].items()
        }
        for name, schema in schemas.items()
    }


def test_no_stored_kind_or_field_is_renamed_removed_or_retyped():
    """Defaults count too, as a record leaves them out. Add new kinds and optional fields to record_fields.json."""
    pinned = {name: PINNED["every record"] | own for name, own in PINNED["kinds"].items()} | PINNED["inside records"]
    assert stored_fields() == pinned
