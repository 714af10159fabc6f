"""Where races start: a moment before each kind of write that matters, so that a short schedule reaches it."""

import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from pipeline.simulator import Rules
from tests.promises.rig import FastWorld
from tests.promises.stories import STORIES, Story, approve, say, settle
from tests.world import completed

SHIP = say("/pipeline ship deploy delete-branch")


def _until(mark):
    """Runs the pipeline and CI, and ends the run before it sends a write that holds this text."""

    class Reached(Exception):
        pass

    def stop(request, proceed):
        if request.write and mark.encode() in request.body:
            raise Reached
        return proceed()

    def act(world):
        world.sim.intercept = stop
        try:
            settle(world)
        except Reached:
            world.sim.intercept = None
        else:
            raise AssertionError(f"{mark} was never written")

    return act


def _two_shipped(world):
    for number in (1, 2):
        world.say(number, "/pipeline ship deploy")


def _pull(**options):
    return lambda world: world.pull(**options)


def _base_moves(name):
    return lambda world: world.sim.commit("main", {name: "from the base\n"})


def _like(story, *acts, **changes):
    return replace(STORIES[story], acts=acts, **changes)


_SHIPPED = (approve, settle, SHIP)
STARTS = {
    "triage": _like("happy path", STORIES["happy path"].acts[0]),
    "fix": Story((approve,)),
    "outsider's issue": Story((lambda world: world.issue(by="outsider"), lambda world: world.sim.advance(2))),
    "dead end": _like("dead end", approve),
    "plan": _like("plan", STORIES["plan"].acts[0], settle, say("/pipeline ship")),
    "review": Story((_pull(),)),
    "fork": Story(
        (_pull(by="outsider", maintainer_can_modify=True),),
        {"review": {"scope": "all"}, "fix": {"rework": "all"}},
        STORIES["rework"].moves,
    ),
    "rework": _like("rework", approve, _until('task\\":\\"rework')),
    "rejected finding": _like("rejected finding", approve, settle),
    "passed": _like(
        "rejected finding", approve, settle, lambda world: world.say(2, f"/pipeline pass {world.sim.head(2)}")
    ),
    "repair": _like("repair", approve, _until('task\\":\\"repair')),
    "offered": Story((approve, settle), {"merge": {"defaults": ["deploy"]}}),
    "shipped": Story(_SHIPPED),
    "shipped, with checks": _like("happy path", *_SHIPPED),
    "behind": Story((*_SHIPPED, _base_moves("base.txt")), rules=Rules(strict=True)),
    "conflict": Story(
        (*_SHIPPED, _base_moves("app.txt")),
        moves={"repair": [completed({"app.txt": "from the base\n", "repair.txt": "{n}\n"})]},
    ),
    "merge queue": _like("merge queue", *_SHIPPED),
    "merged": Story((*_SHIPPED, _until('task\\":\\"deploy'))),
    "two deploys": Story((_pull(branch="one"), _pull(branch="two"), settle, _two_shipped)),
    "release": _like("release", approve, settle, say("/pipeline ship release"), _until('task\\":\\"notes')),
}
TOKENS = ("bot", "app", "maintainer")

_folder = tempfile.TemporaryDirectory(prefix="pipeline-races-")


@cache
def _built(start, token):
    world = STARTS[start].begin(partial(FastWorld, Path(_folder.name)), token)
    for act in STARTS[start].acts:
        act(world)
    return world


def world_at(start, token="bot"):
    return _built(start, token).clone()
