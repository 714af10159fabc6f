"""Questions, hints and `paused`, through the workflows that `init` writes."""

import pytest

from benchmarks.site import APP, DAY, GITHUB_TOKEN, site
from pipeline.engine.timer import Timer
from tests.onboarding.project import by_hand

pytestmark = pytest.mark.slow

SETTINGS = {"checks": [], "fix": {}, "limits": {"settle-seconds": 0}}
ISSUE, PULL = 1, 2


@pytest.mark.parametrize("token", [APP, GITHUB_TOKEN])
def test_each_way_of_speaking_starts_a_step(tmp_path, token):
    with site(tmp_path, token, settings=SETTINGS, prepare=lambda world: world.issue()) as here:
        world = here.world
        theirs = world.pull(by="outsider")
        for number, typed, reply in (
            (theirs, "/SHIP", "type `/pipeline ship"),
            (theirs, "@Pipeline follow", "type `/pipeline follow`"),
            (PULL, "Could you add a test?", "A plain comment starts no work."),
            (ISSUE, "/pipeline ask Why 41?", "It counts from zero."),
        ):
            here.hosted.settle()
            world.say(number, typed)
            here.hosted.settle()
            assert reply in world.shown(number)[-1]


def test_a_pause_stops_a_run_and_every_write_and_a_sweep_takes_the_work_up(tmp_path):
    with site(tmp_path, settings=SETTINGS) as here:
        world = here.world
        world.issue()
        here.hosted.wait(DAY, until=lambda: world.calls("fix"))
        world.configure(paused=True)
        mark = here.mark()
        world.say(ISSUE, "/pipeline help")
        here.hosted.wait(DAY)
        here.hosted.settle()
        paused = here.since(mark, with_idle_runs=True)
        assert len(paused.jobs) >= 3 and not paused.cost.writes and not world.pulls()

        world.configure(paused=False)
        world.sim.rest("maintainer", "POST", "actions/workflows/pipeline.yml/dispatches", {"ref": "main"})
        here.hosted.settle()
        assert "reviewed" in world.labels(PULL)


def test_a_pause_starts_no_timer(make_world):
    world = make_world(settings={"paused": True}, files=by_hand())
    engine = world.engine()
    assert not Timer(engine, engine.worker(), "pipeline.yml").set()
    assert not world.writes()
