from dataclasses import replace

import pytest

from pipeline.protocol.snapshot import Event, EventKind
from pipeline.simulator import Reply
from pipeline.stages.pull.approval import approval_of
from pipeline.state import fold
from tests.stages.pull.steps import deployed, finish, once, typed
from tests.world import DEPLOY

pytestmark = pytest.mark.slow


def test_a_short_sha_that_fits_two_commits_approves_neither(offer):
    world = offer()
    prefix, engine = world.sim.head(1)[:7], world.engine()
    world.say(1, f"/pipeline ship {prefix}")
    pull = engine.observer.look(1, engine.worker())
    twin = Event(EventKind.COMMITTED, "twin", None, pull.snapshot.now, prefix.ljust(40, "0"))
    with_twin = replace(pull.snapshot, timeline=(twin, *pull.snapshot.timeline))
    assert approval_of(pull)
    assert not approval_of(fold(with_twin, pull.config, pull.worker))


def test_a_merge_that_collides_with_another_is_tried_again(offer):
    world = offer()
    once(world, "/merge", lambda _: Reply(405, {"message": "Base branch was modified. Review and try again."}))
    assert typed(world, "ship").outcome == "done"
    assert world.merged(1)


def test_a_merge_that_changes_a_workflow_names_the_missing_permission(world):
    world.run(world.pull({".github/workflows/more.yml": DEPLOY}, by="outsider"))
    typed(world, "follow")
    typed(world, f"ship {world.sim.head(1)}")
    assert "a token with `workflows: write`" in world.shown(1)[-1]


def test_a_dispatch_that_is_refused_waits_for_retry(offer):
    world = offer()
    once(world, "/dispatches", lambda _: Reply(422, {"message": "The workflow is disabled"}))
    assert "could not be started" in typed(world, "ship deploy").detail
    typed(world, "retry")
    assert len(deployed(world)) == 1


def test_an_edit_of_the_approval_after_the_merge_stops_nothing(offer):
    world = offer()
    word = world.say(1, "/pipeline ship deploy notify")
    world.run(1)
    world.sim.rest("maintainer", "PATCH", f"issues/comments/{word}", {"body": "Thanks!"})
    finish(world)
    assert "All done." in world.shown(1)[-1]


def test_a_forks_branch_is_deleted_where_the_token_may(make_world):
    world = make_world(token="outsider", settings={"review": {"scope": "all"}, "identities": ["outsider"]})
    world.pull(by="outsider")
    world.sim.add_person("outsider", "write")
    world.run(1)
    typed(world, f"ship {world.sim.head(1)} delete-branch")
    assert (world.merged(1), world.sim.tip("feature", "outsider/demo")) == (True, None)


def test_a_branch_that_cannot_be_deleted_stops_the_deploy_until_retry(offer):
    world = offer()
    world.sim.intercept = lambda request, proceed: (
        Reply(403, {"message": "Permission denied"}) if "git-receive-pack" in request.target else proceed()
    )
    assert "could not be deleted" in typed(world, "ship delete-branch deploy").detail
    assert not deployed(world)
    typed(world, "retry")
    assert len(deployed(world)) == 1
