"""Timelines as earlier versions left them, one for each stage.

`python -m tests.robustness.stored` writes those that are missing. It never rewrites one: users' repositories hold
such comments, so a fixture that fails is a fault in the code. For a new format, add stages under new names.
"""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pipeline.simulator import Simulator
from tests.promises.rig import FastWorld
from tests.promises.stories import STORIES, Story, approve, say, settle, sweep_once
from tests.world import MOVES

FOLDER = Path(__file__).with_name("timelines")
AGENTS = {"agents": {name: {"command": ["scripted", name]} for name in ("writer", "critic")}}
SHIP, ANSWER = "/pipeline ship deploy", "/pipeline fix Add one."


@dataclass(frozen=True)
class Stage:
    story: Story  # Its settings, its files and its agents.
    before: tuple[Callable, ...]
    after: tuple[str, ...]  # What a maintainer still has to type.
    runs: tuple[str, ...] = ("deploy.yml",)
    done: tuple[str, ...] = ("triage", "fix")  # Paid work that must not start again.


class _Crash(Exception):
    pass


def crash_before(mark):
    """Ends the run before the first write with this text in its path or its body."""

    def stop(request, proceed):
        if request.write and mark in request.path + request.body.decode().replace("\\", ""):
            raise _Crash
        return proceed()

    def act(world):
        world.sim.intercept = stop
        try:
            settle(world)
        except _Crash:
            return
        raise AssertionError(f"{mark} was never written")

    return act


def _fail_deploy(world):
    world.sim.finish_run(world.dispatched()[0]["id"], "failure", log="The disk is full.")


_PLAIN = Story(())
_CHOICE = {"class": "enhancement", "route": "needs-decision", "plan": "Choose.", "options": ["Add.", "Round."]}
_SHIPPED = (approve, settle, say(SHIP))
STAGES = {
    "triaged-with-options": Stage(
        Story((), moves={"triage": [{"answer": {**_CHOICE, "recommend": 1}}]}),
        (lambda world: world.issue(triage=None), settle),
        ("/pipeline fix 2", SHIP),
        done=("triage",),
    ),
    "lease-taken": Stage(_PLAIN, (approve, crash_before("/git/refs")), (SHIP,), done=()),
    "pushed-without-a-pull-request": Stage(_PLAIN, (approve, crash_before("/demo/pulls")), (SHIP,)),
    "mid-handoff": Stage(STORIES["dead end"], (approve, crash_before('["needs-decision"]')), (ANSWER, SHIP), done=()),
    "handed-off": Stage(STORIES["dead end"], (approve, settle), (ANSWER, SHIP), done=()),
    "plan-in-review": Stage(
        STORIES["plan"], (STORIES["plan"].acts[0], settle), ("/pipeline ship", SHIP), done=("plan",)
    ),
    "checks-failed": Stage(
        replace(STORIES["repair"], settings={"checks": [{"name": "unit", "run": "true"}], "required-checks": ["test"]}),
        (approve, crash_before('"task":"repair"')),
        (SHIP,),
    ),
    "changes-requested": Stage(STORIES["rework"], (approve, crash_before('"task":"rework"')), (SHIP,)),
    "rework-pushed": Stage(
        STORIES["rework"], (approve, crash_before("pp:fix-pushed")), (SHIP,), done=("fix", "rework")
    ),
    "offered": Stage(_PLAIN, (approve, settle), (SHIP,), done=("fix", "review")),
    "intent-recorded": Stage(_PLAIN, (*_SHIPPED, crash_before("/pulls/2/merge")), ()),
    "in-the-merge-queue": Stage(STORIES["merge queue"], (*_SHIPPED, partial(settle, queue=False)), ()),
    "deploy-running": Stage(_PLAIN, (*_SHIPPED, sweep_once), ()),
    "deploy-failed": Stage(
        _PLAIN, (*_SHIPPED, sweep_once, _fail_deploy, settle), ("/pipeline retry",), ("deploy.yml", "deploy.yml")
    ),
    "release-notes-written": Stage(
        STORIES["release"],
        (approve, settle, say("/pipeline ship release"), crash_before('"task":"release"')),
        (),
        ("release.yml",),
        done=("notes",),
    ),
}
# In format 2, where these stages leave entries pending in a card.
_WITH_A_CARD = ("lease-taken", "pushed-without-a-pull-request", "handed-off", "rework-pushed", "deploy-running")
STAGES |= {f"{name}-2": STAGES[name] for name in _WITH_A_CARD}


def write_missing(folder=FOLDER):
    for name, stage in STAGES.items():
        if (folder / name).exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            story = replace(stage.story, settings={**stage.story.settings, **AGENTS})
            world = story.begin(partial(FastWorld, Path(scratch)))
            for act in stage.before:
                act(world)
            world.sim.state.tokens.clear()
            world.sim.save(folder / name)
        file = folder / name / "state.json"
        file.write_text(json.dumps(json.loads(file.read_text()), separators=(",", ":")) + "\n")


def load(name, scratch):
    story, sim = STAGES[name].story, Simulator.load(FOLDER / name)
    with Simulator() as fresh:
        sim.state.tokens.update(fresh.state.tokens)
    world = taken_over(sim, scratch, story.settings)
    world.script(**{**story.moves, "fix": MOVES["fix"]})
    return world


def taken_over(sim, scratch, settings, token="bot"):
    world = FastWorld(scratch, settings, token=token, sim=sim)
    # The judge has to count what the earlier version did as the pipeline's own.
    world.witness.sent = {place: None for place, change in enumerate(sim.history) if "[bot]" in (change.actor or "")}
    return world


if __name__ == "__main__":
    write_missing()
