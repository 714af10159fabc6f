"""GitHub's filtered lists of runs lag, it deletes old checks and runs, and some closes cause no event."""

import pytest

from pipeline.protocol.questions import RunsAt
from pipeline.simulator import Rules
from pipeline.tools.audit import chain as audit
from tests.stages.pull.merged import deployed, finish_deploy, press_merge, shipped, typed
from tests.stages.pull.steps import CHOICES, RELEASES, UNTITLED, lose_reply, once

DAY = 86_400


@pytest.mark.parametrize("files", [{}, UNTITLED], ids=["titled", "untitled"])
def test_a_lost_reply_and_a_stale_list_give_one_deploy(quick, files):
    world = quick(files=files)
    _, pull = world.offered()
    world.sim.readings.filtered_runs_lag_seconds = 3 * DAY
    once(world, "/dispatches", lose_reply)
    typed(world, pull, "ship deploy")
    world.sim.advance(3600)
    world.run(pull)
    assert deployed(world) == [world.sim.tip()]
    assert not world.sim.rest("bot", "GET", "actions/runs?event=workflow_dispatch")["workflow_runs"]


def test_a_commits_runs_are_found_in_a_stale_list_and_behind_a_full_page(quick):
    world = quick()
    head = world.sim.head(world.pull())
    old = world.sim.add_run(head, "ci.yml")
    for _ in range(100):
        world.sim.add_run(world.sim.tip(), "other.yml")
    world.sim.advance(2 * DAY)
    world.sim.readings.filtered_runs_lag_seconds = DAY
    held = world.sim.add_run(head, "lint.yml", held=True)
    assert {run.id for run in world.engine().observer.github.answer(RunsAt(head))} == {old, held}


def expire(world):
    world.sim.advance(91 * DAY)
    world.sim.expire_checks()
    world.judged = False  # The judge reads the checks that GitHub still has.


def links(world, pull):
    engine = world.engine()
    found = engine.observer.ask(engine.observer.look(pull, engine.worker()), audit.chain)
    return {link.name: link for link in found}


def checked_pull(world):
    pull = world.pull()
    head = world.sim.head(pull)
    world.sim.add_run(head, "ci.yml", jobs={"unit": "success"})
    world.sim.add_check(head, "lint")
    world.sim.rest("maintainer", "POST", f"statuses/{head}", {"state": "success", "context": "cover"})
    world.run(pull)
    return pull


@pytest.mark.parametrize("settings", [{}, {"checks": [{"name": "own", "run": "true"}]}])
def test_the_audit_and_the_card_show_the_checks_that_were_recorded_at_the_merge(quick, settings):
    world = quick(Rules(checks=["unit"]), settings=settings)
    pull = checked_pull(world)
    typed(world, pull, "ship deploy")
    finish_deploy(world, pull)
    assert "recorded" not in links(world, pull)["checks"].text
    expire(world)
    found = links(world, pull)
    assert all(word in found["checks"].text for word in ("unit", "lint", "cover", "recorded at the merge"))
    assert [link.text for link in found.values() if not link.holds] == []
    world.run(pull)
    assert "cover, lint, unit passed" in world.card(pull) and "Shipped" in world.card(pull)


def test_expired_checks_that_nobody_recorded_are_a_gap(quick):
    world = quick()
    pull = checked_pull(world)
    press_merge(world, pull)
    assert links(world, pull)["checks"].holds
    expire(world)
    assert not links(world, pull)["checks"].holds


def test_a_record_of_no_checks_is_no_gap(quick):
    world = quick()
    _, pull, _ = shipped(world)
    expire(world)
    assert (links(world, pull)["checks"].holds, links(world, pull)["checks"].text) == (
        True,
        "No CI reported a result.",
    )


@pytest.mark.slow
@pytest.mark.parametrize("command", ["close", "skip-release"])
def test_expired_runs_change_neither_a_success_nor_a_failure(quick, command):
    world = quick(settings=CHOICES, files=RELEASES)
    _, pull, _ = shipped(world, "deploy release")
    finish_deploy(world, pull)
    world.sim.finish_run(world.dispatched("release.yml")[0]["id"], "failure")
    world.run(pull)
    typed(world, pull, command)
    card = world.card(pull)
    expire(world)
    world.run(pull)
    found = links(world, pull)
    assert world.card(pull) == card and found["deploy"].holds and "succeeded" not in found["release"].text


@pytest.mark.slow
@pytest.mark.parametrize("is_tip", [False, True])
def test_an_old_merge_is_not_deployed_over_a_run_that_has_expired(quick, is_tip):
    world = quick()
    _, pull, merge = shipped(world)
    if not is_tip:
        world.sim.add_run(world.sim.commit("main", {"newer.txt": "1\n"}), "deploy.yml", event="workflow_dispatch")
    expire(world)
    typed(world, pull, "deploy")
    assert deployed(world) == [merge] * is_tip and ("so long ago" in world.shown(pull)[-1]) != is_tip


@pytest.mark.parametrize("ending", ["Closed", "Merged"])
def test_a_sweep_updates_the_card_of_what_another_workflow_has_ended(quick, ending):
    world = quick()
    pull = world.run(world.pull()).pull_request
    if ending == "Closed":
        world.sim.rest("bot", "PATCH", f"pulls/{pull}", {"state": "closed"})
    else:
        world.sim.rest("bot", "PUT", f"pulls/{pull}/merge", {"merge_method": "squash"})
    world.run(sender="wake")
    assert ending in world.card(pull).partition("\n")[0] and not world.labels(pull)


def test_a_failed_check_that_expires_does_not_make_a_pull_request_ready(quick):
    world = quick()
    world.sim.add_check(world.sim.head(world.pull()), "ci", "failure")
    world.run(1)
    expire(world)
    world.run(1)
    assert "GitHub has deleted its result" in world.card(1)
    world.say(1, "/pipeline retry")
    world.run(1)
    assert "Ready to ship" in world.card(1)
