"""A bot's pull request that breaks CI."""

import json

import pytest

from tests.promises.stories import BOT, BOTS_BRANCH, FOLLOWS_THE_BOT, WITH_CI, bump, settle
from tests.stages.pull.merged import audit, press_merge, typed
from tests.stages.pull.telling import REJECTS, REWORK_ALL, change, is_quiet, last, prompt, slow


def broken(make, settings=FOLLOWS_THE_BOT):
    world = make(settings=settings)
    bump(world)
    settle(world)
    return world


def repaired(make, settings=FOLLOWS_THE_BOT):
    world = broken(make, settings)
    typed(world, 1, "fix Keep the old name.")
    settle(world)
    return world


@slow
def test_fix_opens_our_own_with_the_bots_commits_and_the_repair(make_world):
    world = broken(make_world)
    theirs = world.sim.head(1)
    assert "`/pipeline fix` hands it to the agent" in last(world, 1)
    typed(world, 1, "fix Keep the old name.")
    settle(world)
    assert "Keep the old name." in prompt(world, "repair") and "A job's log" in prompt(world, "repair")
    assert list(world.sim.hub.objects.parents(world.sim.head(2))) == [theirs] == [world.sim.tip(BOTS_BRANCH)]
    assert "#2 holds these commits" in last(world, 1) and "#2 holds these commits" in world.card(1)
    assert "the commits of #1" in world.get(2)["body"] and "An AI model wrote the repair" in world.get(2)["body"]
    assert "lock.txt" in prompt(world, "review") and not world.labels(1)
    typed(world, 2, "ship")
    settle(world)
    assert world.sim.read_file("lock.txt") == "2\n" and "merged with their repair, in #2" in world.card(1)
    links, report = audit(world, 2), json.loads(world.cli("report", "--json").stdout)
    assert all(link["holds"] for link in links.values()) and links["issue"]["repair-of"] == 1
    assert (report["merged-repairs"], report["pull-requests"][0]["repair-of"]) == (1, 1)


@pytest.mark.slow
def test_fix_needs_no_follow(quick):
    assert "Ready to ship" in repaired(quick, WITH_CI).card(2)


def test_a_forks_commits_do_not_become_ours_because_a_bot_proposed_them(quick):
    world = quick(settings={**FOLLOWS_THE_BOT, **REWORK_ALL})
    world.sim.add_bot(BOT, BOT)
    world.sim.commit("up", {"needs-repair.txt": "x\n"}, by="outsider", repo=world.sim.fork("outsider"))
    world.sim.rest(BOT, "POST", "pulls", {"title": "Sync", "head": "outsider:up", "base": "main"})
    settle(world)
    typed(world, 1, "fix")
    settle(world)
    assert world.pulls() == [1] and "bot" in last(world, 1)


@pytest.mark.slow
def test_a_second_fix_points_to_ours(quick):
    world = repaired(quick)
    typed(world, 1, "fix")
    assert "The work is in #2" in last(world, 1) and world.pulls() == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("woken", [1, 2])
@pytest.mark.parametrize("how", ["closed", "replaced", "merged"])
def test_ours_ends_with_the_bots_even_if_it_was_shipped(quick, how, woken):
    world = repaired(quick)
    world.say(2, "/pipeline ship")
    {
        "closed": lambda: world.sim.rest(BOT, "PATCH", "pulls/1", {"state": "closed"}),
        "replaced": lambda: bump(world, "3"),
        "merged": lambda: press_merge(world, 1),
    }[how]()
    world.run(woken, sender="wake")
    assert (world.get(2)["state"], world.merged(2)) == ("closed", False) and f"#1 was {how}" in last(world, 2)


@pytest.mark.slow
def test_a_maintainer_who_reopens_ours_keeps_it(quick):
    world = repaired(quick)
    change(world, 1, state="closed")
    settle(world)
    change(world, 2, state="open")
    settle(world)
    typed(world, 2, "ship")
    assert world.merged(2)


@pytest.mark.slow
def test_with_rework_all_it_needs_no_command_and_what_a_person_closed_stays_closed(quick):
    world = broken(quick, {**FOLLOWS_THE_BOT, **REWORK_ALL})
    assert "Ready to ship" in world.card(2)
    change(world, 2, state="closed")
    settle(world)
    assert world.pulls() == [1, 2] and "`/pipeline fix` hands it to the agent" in world.card(1)
    typed(world, 1, "fix")
    settle(world)
    change(world, 3, state="closed")
    settle(world)
    assert world.pulls() == [1, 2, 3] and is_quiet(world, 1)


@pytest.mark.slow
def test_new_versions_get_new_repairs_up_to_the_limit(quick):
    world = broken(quick, {**FOLLOWS_THE_BOT, "fix": {"rework": "all", "max-repairs": 2}})
    for version in "34":
        bump(world, version)
        settle(world)
    assert [world.get(number)["state"] for number in world.pulls()] == ["open", "closed", "closed"]
    assert "which is the limit" in last(world, 1)


def test_an_agent_that_gives_up_opens_nothing(quick):
    world = broken(quick)
    world.script(repair=[REJECTS])
    typed(world, 1, "fix")
    assert world.pulls() == [1] and "A count has no unit." in "".join(world.shown(1)) and is_quiet(world, 1)
