"""The setting `paused`."""

import json

import pytest

from pipeline import stages
from pipeline.engine.loop import advance
from pipeline.protocol.worker import Worker
from pipeline.simulator import Rules
from tests.stages.pull.steps import deployed
from tests.stages.pull.telling import command, count, ready, slow

PAUSED = "The pipeline is paused."


def stays_still(world, *numbers):
    before = world.writes(), len(world.calls())
    assert all(PAUSED in world.run(number).detail for number in (*numbers, None))
    return (world.writes(), len(world.calls())) == before


@slow
def test_nothing_is_written_and_what_was_typed_meanwhile_counts_afterwards(world):
    pull = ready(world)
    world.configure(paused=True)
    issue, unreviewed = world.issue(), world.pull(branch="other")
    world.say(pull, "/pipeline ship deploy")
    world.say(issue, "/pipeline help\n/pipeline ask Why?\n/pipeline nonsense")
    world.say(unreviewed, "/ship")
    assert stays_still(world, pull, issue, unreviewed)
    world.configure(paused=False)
    world.run()
    assert world.merged(pull) and len(deployed(world)) == 1
    assert (count(world, "fix"), count(world, "ask")) == (1, 1)


def test_not_even_a_hold_is_put_back_or_damage_announced(world):
    held, damaged = world.issue(labels=("hold",)), world.issue(labels=())
    command(world, damaged, "/pipeline nonsense")
    world.configure(paused=True)
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{world.comments(damaged)[-1]['id']}")
    world.unlabel(held, "hold", by="triager")
    assert stays_still(world, held, damaged)


@slow
def test_work_under_way_is_unwanted_publishes_nothing_and_is_done_again_afterwards(world):
    number, seen = world.issue(), {}
    engine = world.engine()
    planned = advance(engine, number, Worker(sender="person"), "plan")
    ordered = planned.order
    worker = Worker(id=ordered.worker, sender="person")
    for paused in (False, True):
        world.configure(paused=paused)
        item = engine.observer.look(number, worker)
        seen[paused] = engine.observer.ask(item, lambda each: stages.still_wanted(each, ordered))
    assert seen == {False: True, True: False}
    before = world.writes()
    engine.work(ordered, worker)
    ended = advance(engine, number, engine.deliver(ordered, planned.order_sha256, worker), "publish")
    assert PAUSED in ended.detail and (world.writes(), world.pulls()) == (before, [])
    world.configure(paused=False)
    assert "If that run has died, type `/pipeline retry`" in world.run(number).detail
    assert command(world, number, "/pipeline retry").pull_request


@slow
def test_it_leaves_a_merge_queue_and_returns_to_it(offer):
    world = offer(rules=Rules(queue=True))
    command(world, 1, "/pipeline ship")
    world.configure(paused=True)
    before = world.writes()
    world.run()
    assert (world.sim.state.queue, world.writes() - before) == ([], 1)
    world.configure(paused=False)
    world.run()
    assert world.sim.state.queue == [1]


@slow
def test_what_follows_a_merge_waits(offer):
    world = offer()
    command(world, 1, "/pipeline notes Faster.\n/pipeline ship deploy release")
    world.configure(paused=True)
    world.sim.finish_run(world.dispatched()[0]["id"])
    assert stays_still(world, 1) and not deployed(world, "release.yml")
    world.configure(paused=False)
    world.run()
    assert len(deployed(world)) == len(deployed(world, "release.yml")) == 1


@slow
def test_status_says_so_even_with_nothing_in_hand(make_world):
    world = make_world(settings={"paused": True})
    world.issue(triage=None, labels=())
    assert world.cli("status").stdout.startswith(PAUSED)
    number = world.issue()
    found = json.loads(world.cli("status", "--json").stdout)
    assert found["paused"] is True
    assert [(row["number"], row["state"], row["why"]) for row in found["items"]] == [(number, "on hold", PAUSED)]


@pytest.mark.slow
def test_a_run_for_our_own_pull_request_says_that_it_is_paused(world):
    _, pull = world.offered()
    world.configure(paused=True)
    assert "paused" in world.run(pull).detail
