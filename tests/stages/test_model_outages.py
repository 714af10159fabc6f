"""A vendor is down, or strangers want more runs than there are."""

import pytest

from pipeline.engine.timer import MAX_TIME_AHEAD
from tests.world import MOVES

DOWN = [{"exit": 75}]
HOUR = 3600


def sweep_for(world, hours, every=1):
    for _ in range(hours // every):
        world.sim.advance(every * HOUR)
        world.run(sender="wake")


def said(world, issues):
    return [text for issue in issues for text in world.shown(issue)]


@pytest.mark.slow
def test_the_queue_backs_off_says_so_once_and_resumes(make_world):
    world = make_world(settings={"limits": {"agent-runs-per-day": 6}})
    world.script(fix=DOWN)
    issues = [world.issue() for _ in range(3)]
    for _ in range(3):
        world.run(sender="wake")
    assert len(world.calls()) == 2
    sweep_for(world, 5)
    assert len(world.calls()) == 7
    [notice] = said(world, issues)
    assert "is unavailable" in notice and "@" not in notice

    world.script(fix=MOVES["fix"])
    sweep_for(world, 1)
    assert ["Ready to ship" in world.card(pull) for pull in world.pulls()] == [True] * 3


@pytest.mark.slow
def test_a_retry_tries_at_once_and_an_outage_ends_at_its_bound(world):
    world.script(fix=DOWN)
    issue = world.issue()
    assert [world.run(issue).outcome for _ in range(3)] == ["failed", "failed", "empty"]
    world.say(issue, "/pipeline retry")
    world.run(issue)
    assert len(world.calls()) == 3

    sweep_for(world, 48, every=12)
    assert len(world.calls()) == 5
    assert "@maintainer Check the vendor's status" in world.shown(issue)[-1]

    world.script(fix=MOVES["fix"])
    world.say(issue, "/pipeline retry")
    assert world.run(issue).verdict == "APPROVE"


@pytest.mark.slow
def test_after_a_day_the_others_wait_too_long_for_the_timer(world):
    world.script(fix=DOWN)
    first = world.issue()
    world.run(first), world.run(first)
    sweep_for(world, 24, every=12)

    wait = world.run(world.issue()).step

    assert wait.until.timestamp() - world.sim.now > MAX_TIME_AHEAD.total_seconds()


@pytest.mark.slow
def test_another_agents_work_goes_on(world):
    world.script(fix=DOWN)
    issue = world.issue()
    world.run(issue), world.run(issue)
    assert world.run(world.pull()).verdict == "APPROVE"


@pytest.mark.parametrize("by_number", [False, True], ids=["in a sweep", "by number"])
@pytest.mark.slow
def test_strangers_issues_leave_half_of_the_runs(make_world, by_number):
    world = make_world(settings={"triage": {"auto": True}, "limits": {"agent-runs-per-day": 3}})
    strangers = [world.issue(by="outsider", triage=None, labels=()) for _ in range(3)]
    for number in strangers if by_number else [None]:
        world.run(number)
    assert len(world.calls("triage")) == 1 and not said(world, strangers[1:])
    assert world.run(world.issue()).verdict == "APPROVE"
