"""Pull requests take in their base and merge one at a time, and only one that moves keeps the others waiting."""

import pytest

from pipeline.protocol.writes import Merge
from pipeline.simulator import Rules
from tests.stages.pull.steps import crash, deployed, typed
from tests.stages.pull.telling import REWORK_ALL, count, holding, last, status
from tests.world import completed

pytestmark = pytest.mark.slow
UP_TO_DATE = {"merge": {"up-to-date": True}}


@pytest.mark.parametrize(("settings", "merged"), [({}, True), (UP_TO_DATE, False)], ids=["off", "on"])
def test_two_that_pass_alone_and_fail_together(offer, settings, merged):
    world = offer(checks=["test ! -f feature.txt -o ! -f second.txt"], **settings)
    world.run(world.pull(branch="second"))
    typed(world, "ship deploy")
    typed(world, "ship deploy", 2)
    assert (world.merged(1), world.merged(2), len(deployed(world))) == (True, merged, 1)
    assert merged or "Failed" in last(world, 2)


def test_a_head_that_contains_the_base_merges_at_once_and_another_after_its_update(offer):
    world = offer(**UP_TO_DATE)
    world.run(world.pull(branch="second"))
    heads = [world.sim.head(number) for number in (1, 2)]
    typed(world, "ship")
    typed(world, "ship", 2)
    assert (world.merged(1), world.merged(2), count(world, "review")) == (True, True, 2)
    assert world.sim.head(1) == heads[0] and world.sim.head(2) != heads[1]


def test_two_merges_are_never_sent_on_one_base(offer):
    world = offer(**UP_TO_DATE)
    world.run(world.pull(branch="second"))
    world.say(1, "/pipeline ship")
    crash(world, 1, Merge, sent=False)
    world.label(2, "shipping")  # As if both had claimed a place in the same moment.
    assert "Waiting for #1 to merge" in typed(world, "ship", 2).detail


def test_a_base_that_moves_during_the_last_look_is_taken_in_first(offer):
    world = offer(**UP_TO_DATE)
    world.say(1, "/pipeline ship")
    crash(world, 1, Merge, sent=False)

    def move_after_first_read(request, proceed):
        reply = proceed()
        if "timelineItems" in str(request.body):
            world.sim.intercept = None
            world.sim.commit("main", {"late.txt": "x"})
        return reply

    world.sim.intercept = move_after_first_read
    world.run(1)
    assert world.merged(1) and world.sim.read_file("late.txt", world.sim.head(1)) == "x"


@pytest.fixture
def line(world):
    """The fix #2 of issue #1 has taken in its base and waits for CI. #3 is approved, and waits behind it."""
    world.offered()
    world.run(world.pull())
    world.sim.set_rules(Rules(checks=["ci"], strict=True))
    for number in (2, 3):
        status(world, world.sim.head(number), "ci", "success")
    world.sim.commit("main", {"other.txt": "x"})
    typed(world, "ship", 2)
    assert "Waiting for #2 to merge" in typed(world, "ship", 3).detail
    return world


def damage(world):
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{holding(world, 2, 'kind=verdict')[0]['id']}")


STOPS = {
    "a hold on its issue": lambda world: world.label(1, "hold"),
    "a damaged record": damage,
    "a failed check": lambda world: status(world, world.sim.head(2), "ci", "failure"),
    "a check that never reports": lambda world: world.sim.advance(24 * 3600),
    "a locked thread": lambda world: world.sim.rest("maintainer", "PUT", "issues/2/lock", {}),
    "a ship that was called off": lambda world: world.say(2, "/pipeline ship cancel"),
}


@pytest.mark.parametrize("stop", STOPS)
def test_the_line_moves_on_when_the_first_stops(line, stop):
    line.configure(fix={"max-repairs": 0})
    head = line.sim.head(3)
    STOPS[stop](line)
    line.run(3)
    assert line.sim.head(3) != head


def test_a_label_on_one_that_is_not_followed_holds_nobody_up(offer):
    world = offer(rules=Rules(strict=True), **UP_TO_DATE)
    world.label(world.pull(by="outsider"), "shipping")
    world.sim.commit("main", {"other.txt": "x"})
    typed(world, "ship")
    assert world.merged(1)


def test_six_that_conflict_in_one_file_take_five_repairs_and_meet_no_limit(make_world):
    world = make_world(settings={**REWORK_ALL, "review": {"max-reviews": 1}})
    world.script(repair=[completed({"app.txt": "resolved {n}\n"}, "Resolve the conflict")])
    numbers = [world.pull({"app.txt": f"{n}\n"}, branch=f"change-{n}") for n in range(6)]
    world.run()
    for number in numbers:
        world.say(number, "/pipeline ship")
    for _ in range(20):  # As separate jobs do, each takes one stage before the others get a turn.
        for stage in ("merge", "fix-approved", "review"):
            for number in numbers:
                if not world.merged(number):
                    world.run(number, stage=stage)
    assert all(map(world.merged, numbers)) and count(world, "repair") == 5
