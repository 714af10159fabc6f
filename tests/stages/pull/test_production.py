"""The revert of what was deployed, and what the reverted pull request says until that is out."""

import pytest

from tests.stages.pull.merged import deployed, failed_deploy, finish_deploy, press_merge, revert_by_hand, shipped, typed

STILL_RUNS = "Production still runs this change"


def deployed_itself(world):
    _, pull, merge = shipped(world, "deploy")
    finish_deploy(world, pull)
    return pull, merge


def deploy_another(world):
    later = world.pull(branch=f"later-{len(world.pulls())}")
    press_merge(world, later)
    typed(world, later, "deploy")
    finish_deploy(world, later)


def deployed_with_a_later_one(world):
    _, pull, merge = shipped(world)
    deploy_another(world)
    return pull, merge


def deployed_by_hand(world):
    _, pull, merge = shipped(world)
    world.sim.rest(
        "maintainer", "POST", "actions/workflows/deploy.yml/dispatches", {"ref": "main", "inputs": {"sha": merge}}
    )
    finish_deploy(world, pull)
    return pull, merge


def long_ago(history):
    def told(world):
        found = history(world)
        world.sim.advance(91 * 86_400)
        world.sim.expire_checks()
        world.judged = False  # The judge reads the runs that GitHub still has.
        return found

    return told


def by_command(world, pull, merge):
    return typed(world, pull, "revert").pull_request


def by_button(world, pull, merge):
    return world.run(world.pull({"app.txt": "41\n"}, branch=f"revert-{pull}-fix/1")).pull_request


def by_hand(world, pull, merge, files=None):
    message = f"Go back\n\nThis reverts commit {merge[:10]}."
    return world.run(world.pull(files or {"app.txt": "41\n"}, branch="undo", message=message)).pull_request


@pytest.mark.slow
@pytest.mark.parametrize(
    ("history", "open_revert"),
    [
        (deployed_itself, by_command),
        (deployed_itself, by_button),
        (deployed_itself, by_hand),
        (deployed_with_a_later_one, by_command),
        (deployed_by_hand, by_command),
        pytest.param(long_ago(deployed_itself), by_command, id="its run has expired"),
        pytest.param(long_ago(deployed_with_a_later_one), by_command, id="the later run has expired"),
    ],
)
def test_the_revert_of_a_deployed_merge_is_deployed_as_its_offer_says(quick, history, open_revert):
    world = quick()
    pull, merge = history(world)
    revert = open_revert(world, pull, merge)
    assert "deploy" in world.shown(revert)[-1].partition("Type `/pipeline ship` to ")[2].partition(".")[0]
    typed(world, revert, "ship")
    world.run()
    assert deployed(world)[-1] == world.sim.tip() != merge and STILL_RUNS in world.card(pull)
    finish_deploy(world, revert)
    world.run()
    assert "Reverted" in world.card(pull) and "Production" not in world.card(pull)


@pytest.mark.slow
def test_the_revert_of_what_was_never_deployed_deploys_nothing(quick):
    world = quick()
    deploy_another(world)
    _, pull, merge = shipped(world)
    typed(world, by_command(world, pull, merge), "ship")
    assert len(deployed(world)) == 1 and "Reverted" in world.card(pull) and "Production" not in world.card(pull)


@pytest.mark.slow
def test_a_pull_request_that_only_says_that_it_reverts_deploys_nothing(quick):
    world = quick()
    pull, merge = deployed_itself(world)
    other = by_hand(world, pull, merge, {"other.txt": "1\n"})
    typed(world, other, "ship")
    assert world.merged(other) and deployed(world) == [merge]


@pytest.mark.slow
def test_a_failed_deploy_may_have_put_the_change_out(quick):
    world = quick()
    _, pull, merge = failed_deploy(world)
    typed(world, by_command(world, pull, merge), "ship")
    assert len(deployed(world)) == 2 and "Production may still run this change" in world.card(pull)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["ship none", "its deploy fails", "its deploy is given up", "a push"])
def test_the_card_says_that_production_runs_it_until_any_deploy_has_the_revert(quick, how):
    world = quick()
    pull, merge = deployed_itself(world)
    if how == "a push":
        revert_by_hand(world, merge)
    else:
        revert = by_command(world, pull, merge)
        typed(world, revert, how if how == "ship none" else "ship")
    if how.startswith("its deploy"):
        finish_deploy(world, revert, "failure")
    if how.endswith("given up"):
        typed(world, revert, "close")
    world.run()
    assert STILL_RUNS in world.card(pull)
    deploy_another(world)
    world.run()
    assert "Reverted" in world.card(pull) and "Production" not in world.card(pull)
