"""`/pipeline deploy`, and what it shares with `/pipeline revert`."""

import pytest

from pipeline.simulator import Reply
from pipeline.stages.pull import merged_commands
from tests.stages.pull.merged import (
    audit,
    deployed,
    failed_deploy,
    finish_deploy,
    press_merge,
    revert_by_hand,
    shipped,
    typed,
)
from tests.world import DEPLOY


@pytest.mark.parametrize("author", ["maintainer", "outsider"])
def test_a_merge_by_the_button_is_deployed_once(quick, author):
    world = quick()
    pull = world.pull(by=author)
    merge = press_merge(world, pull)
    world.sim.commit("main", {"later.txt": "later\n"})

    typed(world, pull, "deploy", by="outsider")
    assert not deployed(world) and not world.card(pull)
    typed(world, pull, "Deploy")
    assert "Merged, deploying" in world.card(pull) and world.labels(pull) == {"shipping"}
    typed(world, pull, "deploy")
    assert "asked for already" in world.shown(pull)[-1]
    finish_deploy(world, pull)
    typed(world, pull, "deploy")

    assert "has been deployed" in world.shown(pull)[-1]
    assert deployed(world) == [merge] and not world.labels(pull)
    assert "Shipped" in world.card(pull) and "⬜" not in world.card(pull)


@pytest.mark.slow
def test_the_audit_shows_how_it_was_merged_and_who_asked(world):
    pull = world.pull()
    press_merge(world, pull)
    typed(world, pull, "deploy")
    finish_deploy(world, pull)
    links = audit(world, pull)
    assert "by maintainer, outside the pipeline" in links["merge"]["text"]
    assert (links["request"]["by"], links["deploy"]["holds"], links["approval"]["holds"]) == ("maintainer", True, False)


@pytest.mark.slow
def test_a_ship_without_the_option_is_deployed_later_by_the_settings_of_then(make_world):
    world = make_world(files={".github/workflows/new.yml": DEPLOY})
    _, pull, merge = shipped(world)
    world.configure(deploy=[{"workflow": "new.yml"}])
    typed(world, pull, "deploy")
    assert [run["inputs"]["sha"] for run in world.dispatched("new.yml")] == [merge] and not deployed(world)


@pytest.mark.slow
def test_a_typed_deploy_revives_no_other_option(make_world):
    world = make_world(settings={"release": ["release.yml"]}, files={".github/workflows/release.yml": DEPLOY})
    pull = world.pull()
    world.run(pull)
    refusal = Reply(405, {"message": "Not today."})
    world.sim.intercept = lambda request, proceed: refusal if "/merge" in request.path else proceed()
    typed(world, pull, "ship release")
    world.sim.intercept = None
    world.label(pull, "hold")
    world.unlabel(pull, "hold")
    press_merge(world, pull)
    assert "type `/pipeline deploy`" in world.run(pull).detail

    typed(world, pull, "deploy")
    finish_deploy(world, pull)

    assert "Shipped" in world.card(pull) and not world.dispatched("release.yml") and not world.calls("notes")


@pytest.mark.slow
def test_a_typed_deploy_takes_back_a_close_for_the_deploy_alone(make_world):
    world = make_world(settings={"release": ["release.yml"]}, files={".github/workflows/release.yml": DEPLOY})
    pull = world.pull()
    world.run(pull)
    world.say(pull, "/pipeline ship release")
    world.run(pull, stage="merge")
    world.say(pull, "/pipeline close")
    typed(world, pull, "deploy")
    finish_deploy(world, pull)
    assert "Shipped" in world.card(pull) and not world.dispatched("release.yml")


@pytest.mark.slow
def test_a_deploy_that_was_given_up_can_be_asked_for_again(quick):
    world = quick()
    _, pull, merge = failed_deploy(world)
    typed(world, pull, "close")
    typed(world, pull, "deploy")
    finish_deploy(world, pull)
    assert deployed(world) == [merge, merge] and "Shipped" in world.card(pull)


@pytest.mark.slow
def test_typed_deploys_keep_their_order(quick):
    world = quick()
    first, second, third = (world.pull(branch=name) for name in "abc")
    merges = [press_merge(world, pull) for pull in (first, second, third)]
    typed(world, second, "deploy")
    typed(world, first, "deploy")
    typed(world, third, "deploy")
    assert f"Waiting for the deploy of #{second}" in world.card(third)
    assert f"is included in the deploy of #{second}" in world.card(first)
    finish_deploy(world, third)
    world.run()
    assert deployed(world) == merges[1:] and "Shipped" in world.card(first)


def test_a_deploy_whose_command_is_gone_before_its_turn_does_not_go_out(quick):
    world = quick()
    first, second = world.pull(branch="a"), world.pull(branch="b")
    merges = [press_merge(world, pull) for pull in (first, second)]
    typed(world, first, "deploy")
    command = world.say(second, "/pipeline deploy")
    world.run(second)
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{command}")
    finish_deploy(world, first)
    world.run()
    assert deployed(world) == merges[:1] and not world.labels(second)


@pytest.mark.parametrize("command", ["deploy", "revert"])
def test_a_sweep_finds_a_command_whose_event_was_lost(quick, command):
    world = quick()
    pull = world.pull()
    press_merge(world, pull)
    world.say(pull, f"/pipeline {command}")
    world.run()
    assert (len(deployed(world)), len(world.pulls())) == ((1, 1) if command == "deploy" else (0, 2))


@pytest.mark.parametrize(
    ("command", "state", "reply"),
    [
        ("deploy", "open", "type `/pipeline ship deploy`"),
        ("revert", "open", "not merged, so there is nothing to revert"),
        ("deploy", "closed", "not merged, so there is nothing to deploy."),
        ("deploy", "on another base", "merged into `release`"),
        ("revert", "on another base", "only on `main`"),
        ("deploy", "without a workflow", "no workflow under `deploy`"),
        ("deploy", "reverted", "has been reverted"),
        ("revert", "reverted", "has been reverted"),
        ("deploy", "old", "Type it on the latest"),
    ],
)
def test_when_deploy_and_revert_are_refused(quick, monkeypatch, command, state, reply):
    world = quick()
    world.sim.commit("release", {"release.txt": "1\n"})
    pull = world.pull(by="outsider", base="release" if state == "on another base" else None)
    if state == "closed":
        world.sim.rest("maintainer", "PATCH", f"pulls/{pull}", {"state": "closed"})
    merge = None if state in ("open", "closed") else press_merge(world, pull)
    if state == "without a workflow":
        world.configure(deploy=[])
    elif state == "reverted":
        revert_by_hand(world, merge, {"feature.txt": None})
    elif state == "old":
        monkeypatch.setattr(merged_commands, "MAX_LATER_MERGES", 0)
    typed(world, pull, command)
    assert reply in "".join(world.shown(pull)) and not deployed(world) and world.pulls() == [pull]
