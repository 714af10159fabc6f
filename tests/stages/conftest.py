import pytest

from tests.promises.judge import uphold
from tests.promises.rig import FastWorld
from tests.stages.pull.steps import CHOICES, RELEASES


@pytest.fixture(autouse=True)
def _with_shortcuts(shortcuts):
    pass


@pytest.fixture
def offer(make_world):
    """Builds a world in which a person's pull request #1 has passed its review."""

    def make(token="bot", files=None, by="maintainer", review=None, rules=None, **settings):
        world = make_world(token=token, settings={**CHOICES, **settings}, files={**RELEASES, **(files or {})})
        if review:
            world.script(review=review)
        world.sim.add_person("colleague", "write")
        world.sim.set_rules(rules)
        world.run(world.pull(by=by))
        return world

    return make


@pytest.fixture
def quick(tmp_path):
    """Builds worlds without sockets or processes, whose histories the judge reads after the test."""
    worlds = []

    def make(rules=None, **options):
        worlds.append(FastWorld(tmp_path / f"quick-{len(worlds)}", **options))
        worlds[-1].sim.keep_log = True
        worlds[-1].sim.set_rules(rules)
        return worlds[-1]

    yield make
    for world in worlds:
        with world.sim:
            if world.judged:
                uphold(world.sim, world.witness)
