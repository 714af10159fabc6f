"""What follows a merge is fixed at the merge, and what is reported is what happened."""

import re

import pytest

from pipeline.protocol.writes import Dispatch, Merge
from tests.robustness.stored import load
from tests.stages.pull.steps import UNTITLED, crash, deployed, finish, merge_commit, once, run_by_hand, typed
from tests.stages.pull.telling import holding, is_quiet, last
from tests.world import DEPLOY

slow = pytest.mark.slow
DAY = 24 * 3600


def rename(world):
    world.sim.commit("main", {".github/workflows/deploy.yml": None, ".github/workflows/ship.yml": DEPLOY})
    world.configure(deploy=[{"workflow": "ship.yml"}])


@pytest.fixture
def failed(offer):
    """The deploy of #1 has failed, and that was said."""
    world = offer()
    typed(world, "ship deploy")
    finish(world, "failure")
    return world


@slow
def test_a_renamed_workflow_does_not_deploy_an_old_commit(failed):
    failed.sim.commit("main", {"hotfix.txt": "x"})
    run_by_hand(failed)
    failed.sim.advance(30 * DAY)
    rename(failed)
    failed.run()
    typed(failed, "retry")
    assert deployed(failed, "ship.yml") == []
    assert "Merged, but not deployed" in failed.card(1)


@slow
def test_a_workflow_that_was_added_after_the_merge_does_not_run(offer):
    world = offer()
    typed(world, "ship deploy", stage="merge")
    world.configure(deploy=[{"workflow": "preview.yml"}, {"workflow": "deploy.yml"}])
    world.run(1)
    finish(world)
    assert (deployed(world), deployed(world, "preview.yml")) == ([merge_commit(world)], [])
    assert "Shipped" in world.card(1)


@slow
def test_nor_one_that_was_added_in_the_instant_before_it(offer):
    world = offer()
    both = [{"workflow": "preview.yml"}, {"workflow": "deploy.yml"}]
    once(world, "/merge", lambda proceed: (world.configure(deploy=both), proceed())[1])
    typed(world, "ship deploy")
    finish(world)
    assert (deployed(world), deployed(world, "preview.yml")) == ([merge_commit(world)], [])


@slow
def test_a_workflow_that_has_gone_is_a_stop_until_a_retry(offer):
    world = offer()
    typed(world, "ship deploy", stage="merge")
    world.sim.commit("main", {".github/workflows/deploy.yml": None})
    assert "left the default branch" in world.run(1).detail
    world.sim.commit("main", {".github/workflows/deploy.yml": DEPLOY})
    world.run(1)
    assert deployed(world) == []
    typed(world, "retry")
    assert deployed(world) == [merge_commit(world)]


CHANGES = {
    "deploy is emptied": lambda world, _: world.configure(deploy=[]),
    "the approver leaves": lambda world, _: world.sim.add_person("colleague", "read"),
    "shipping is removed": lambda world, _: world.unlabel(1, "shipping"),
    "shipping is deleted": lambda world, _: world.sim.rest("maintainer", "DELETE", "labels/shipping"),
    "the ship is deleted": lambda world, ship: world.sim.rest("maintainer", "DELETE", f"issues/comments/{ship}"),
}


@slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_failure_is_reported_whatever_changed_while_it_ran(offer, change):
    world = offer()
    ship = world.say(1, "/pipeline ship deploy", by="colleague")
    world.run(1)
    CHANGES[change](world, ship)
    finish(world, "failure", number=None)
    assert "Merged, but not deployed" in world.card(1) and "The deploy failed" in last(world, 1)
    assert world.labels(1) >= {"shipping", "needs-decision"}


@slow
def test_a_deploy_goes_on_after_a_merge_by_hand_though_its_ship_is_deleted(offer):
    world = offer()
    ship = world.say(1, "/pipeline ship deploy", by="colleague")
    crash(world, 1, Merge, sent=False)
    world.sim.rest("maintainer", "PUT", "pulls/1/merge", {})
    world.run(1)
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{ship}")
    finish(world, "failure")
    assert "The deploy failed" in last(world, 1)


@slow
def test_close_gives_up_a_failed_deploy(failed):
    typed(failed, "close")
    assert failed.labels(1) == set() and is_quiet(failed, 1)
    assert "given up" in failed.card(1) and "Shipped" not in failed.card(1)
    typed(failed, "retry")
    assert len(deployed(failed)) == 1


@slow
def test_close_after_all_is_done_gets_a_reply(offer):
    world = offer()
    typed(world, "ship")
    typed(world, "close")
    assert "nothing to give up" in last(world, 1)


@slow
@pytest.mark.parametrize("conclusion", ["success", "failure", None])
def test_retry_never_goes_out_over_a_later_run(failed, conclusion):
    failed.sim.commit("main", {"hotfix.txt": "x"})
    run_by_hand(failed, conclusion=conclusion)
    typed(failed, "retry")
    assert deployed(failed) == [merge_commit(failed), failed.sim.tip()]
    assert "a later run" in last(failed, 1) and "/pipeline close" in last(failed, 1)


@slow
@pytest.mark.parametrize(("newer", "runs"), [(True, 0), (False, 1)])
def test_a_run_that_a_push_started_is_later_only_if_its_commit_is(offer, newer, runs):
    world = offer()
    typed(world, "ship deploy", stage="merge")
    commit = world.sim.commit("main", {"hotfix.txt": "x"}) if newer else world.sim.tip()
    world.sim.add_run(commit, "deploy.yml", event="push")
    world.run(1)
    assert len(deployed(world)) == runs


@slow
def test_a_deploy_that_was_given_up_ships_no_earlier_one_and_is_still_waited_for(offer):
    world = offer()
    for branch in ("second", "third"):
        world.run(world.pull(branch=branch))
    typed(world, "ship deploy", stage="merge")
    typed(world, "ship deploy", 2)
    world.run(1)
    finish(world, "failure", number=2)
    typed(world, "close", 2)
    assert "whose deploy was given up" in world.run(1).detail
    typed(world, "ship deploy", 3)
    world.run(1)
    finish(world, number=None)
    assert world.labels(1) == set() and deployed(world) == [merge_commit(world, n) for n in (2, 3)]


@slow
def test_a_run_that_goes_on_after_a_close_is_waited_for(offer):
    world = offer()
    world.run(world.pull(branch="second"))
    typed(world, "ship deploy")
    typed(world, "close")
    assert "Waiting for an earlier run" in typed(world, "ship deploy", 2).detail
    finish(world, number=2)
    assert deployed(world) == [merge_commit(world, 1), merge_commit(world, 2)]


@slow
def test_a_deploy_that_waits_for_its_environment_is_a_persons_move(offer):
    world = offer()
    typed(world, "ship deploy")
    run = world.dispatched()[0]["id"]
    world.sim.await_environment(run)
    assert world.run(1).outcome == "needs-human"
    assert "@maintainer" in last(world, 1) and f"/actions/runs/{run}" in last(world, 1)
    assert "Waiting for a maintainer." in world.card(1) and is_quiet(world, 1)
    world.sim.await_environment(run, waiting=False)
    world.run(1)
    assert "Waiting for CI." in world.card(1)
    finish(world)
    assert "Shipped" in world.card(1)


@slow
@pytest.mark.parametrize("files", [{}, UNTITLED])
def test_a_deploy_that_hangs_is_reported_and_may_still_end(offer, files):
    world = offer(files=files)
    typed(world, "ship deploy")
    world.sim.advance(DAY)
    world.run()
    assert "cancel it if it hangs" in last(world, 1) and "Waiting for a maintainer." in world.card(1)
    typed(world, "retry")
    assert "Waiting for CI." in world.card(1) and len(deployed(world)) == 1
    finish(world)
    assert "Shipped" in world.card(1)


@slow
def test_an_old_commit_is_not_released_over_a_newer_one(failed):
    failed.run(failed.pull(branch="second"))
    failed.run(failed.pull(branch="third"))
    typed(failed, "ship deploy release", 2)
    finish(failed, "failure", number=2)
    typed(failed, "ship deploy release", 3)
    finish(failed, number=3)
    failed.run()
    finish(failed, workflow="release.yml", number=None)
    assert deployed(failed, "release.yml") == [merge_commit(failed, 3)]
    assert "Shipped" in failed.card(2) and f"[release.yml]({failed.get(3)['html_url']})" in failed.card(2)


@slow
def test_a_first_release_does_not_go_out_over_one_by_hand(offer):
    world = offer()
    typed(world, "ship release", stage="merge")
    run_by_hand(world, "release.yml")
    assert "a later run" in world.run(1).detail and len(deployed(world, "release.yml")) == 1


@slow
@pytest.mark.parametrize("since", ["an old run is run again", "the later run is no longer listed"])
def test_retry_goes_out_over_no_later_run_that_is_hard_to_see(offer, since):
    world = offer()
    old = run_by_hand(world)
    typed(world, "ship deploy")
    finish(world, "failure")
    if since == "an old run is run again":
        world.sim.rest("maintainer", "POST", f"actions/runs/{old}/rerun")
    else:
        run_by_hand(world)
        for _ in range(100):
            world.sim.add_run(world.sim.tip(), "deploy.yml", "skipped")
    runs = len(world.sim.state.runs)
    typed(world, "retry")
    assert len(world.sim.state.runs) == runs


@slow
def test_a_run_by_hand_from_before_the_merge_is_waited_for(offer):
    world = offer()
    run = run_by_hand(world, conclusion=None)
    assert "Waiting for an earlier run" in typed(world, "ship deploy").detail
    world.sim.finish_run(run)
    world.run()
    assert deployed(world)[1:] == [merge_commit(world)]


@slow
def test_the_wait_for_a_run_that_is_in_doubt_is_a_persons_move_too(offer):
    world = offer(files=UNTITLED)
    world.run(world.pull(branch="second"))
    world.say(1, "/pipeline ship deploy")
    crash(world, 1, Dispatch, sent=True)
    world.sim.await_environment(world.dispatched()[0]["id"])
    typed(world, "ship deploy", 2)
    assert "until someone approves it" in world.card(2)


@slow
@pytest.mark.parametrize(("option", "word"), [("deploy", "close"), ("release", "skip-release")])
def test_a_run_that_is_given_up_while_it_goes_on_is_linked_and_no_result_is_claimed(offer, option, word):
    world = offer()
    typed(world, f"ship {option}")
    typed(world, word)
    card, run = world.card(1), world.dispatched(f"{option}.yml")[0]["id"]
    assert f"/runs/{run})" in card and "given up" in card and not re.search("Shipped|skipped|not deployed", card)


@slow
def test_a_failure_is_reported_though_the_intent_was_deleted(offer):
    world = offer()
    typed(world, "ship deploy")
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{holding(world, 1, 'kind=intent')[0]['id']}")
    finish(world, "failure")
    typed(world, "retry")
    assert "The deploy failed" in world.card(1) and len(deployed(world)) == 1


@slow
def test_an_earlier_versions_intent_goes_by_the_settings_of_the_merge(tmp_path):
    world = load("deploy-failed", tmp_path)
    with world.sim:
        world.sim.commit("main", {".github/workflows/first.yml": DEPLOY})
        world.configure(deploy=[{"workflow": "first.yml"}, {"workflow": "deploy.yml"}])
        world.run()
        assert deployed(world, "first.yml") == [] and "The deploy failed" in world.card(2)


@slow
def test_a_forks_branch_is_not_tried_again_while_the_deploy_waits(make_world):
    world = make_world(settings={"review": {"scope": "all"}})
    world.run(world.pull(by="outsider", maintainer_can_modify=False))
    run_by_hand(world, conclusion=None)
    typed(world, f"ship {world.sim.head(1)} delete-branch deploy")
    assert "Waiting for an earlier run" in world.card(1) and is_quiet(world, 1)
