"""Whose failure a check is, what blocks a merge, and how an offer reaches a maintainer."""

import pytest

from pipeline.simulator import Reply, Rules
from tests.promises.rig import ORIGIN
from tests.stages.pull.merged import typed
from tests.stages.pull.telling import is_quiet, last, prompt, ready, slow


def fails(world, sha, workflow="ci", job="test", event="pull_request"):
    return world.sim.add_run(
        sha, f"{workflow}.yml", "failure", jobs={job: "failure"}, event=event, log="1 failed: boom"
    )


def fails_twice(world, pull, **options):
    run = fails(world, world.sim.head(pull), **options)
    world.run(pull)
    world.sim.finish_run(run, "failure", log="1 failed: boom")
    world.run(pull)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("title", "body", "is_repaired"),
    [
        ("CI is red on main", "", True),
        ("main is broken", "", True),
        ("Since Monday", "The job `test` fails.", True),
        ("Since Monday", "See {url}/actions/runs/{run}", True),
        ("Failing CI", "", True),
        ("The export fails", "I ran the test. \nIt is red.", False),
        ("Wrong total", "Add a test that fails without the fix.", False),
        ("CI is green, but the app fails to start", "", False),
        ("The export workflow fails for empty carts", "", False),
        ("Checks fail to reject a negative amount", "", False),
    ],
)
def test_a_fix_for_a_red_base_that_fails_the_same_job_is_repaired(quick, title, body, is_repaired):
    world = quick()
    run = fails(world, world.sim.tip(), event="push")
    url = f"{ORIGIN}/{world.sim.repo}"
    _, pull = world.offered(title=title, body=body.format(url=url, run=run))
    fails_twice(world, pull)
    said = "".join(world.shown(pull))
    assert ("Repaired in" in said, "not at fault" in said) == (is_repaired, not is_repaired)


@slow
def test_that_repair_gets_the_log(world):
    fails(world, world.sim.tip(), event="push")
    fails_twice(world, world.offered(title="CI is red on main")[1])
    assert "1 failed: boom" in prompt(world, "repair")


def test_a_namesake_in_another_workflow_excuses_nothing(quick):
    world = quick()
    fails(world, world.sim.tip(), "docs", event="push")
    pull = ready(world)
    world.sim.add_run(world.sim.head(pull), "docs.yml", jobs={"test": "success"})
    fails_twice(world, pull)
    assert "Failed: [ci / test]" in last(world, pull) and "[docs / test]" in world.card(pull)


def test_a_base_that_was_blamed_for_one_check_is_not_blamed_for_the_next(quick):
    world = quick()
    fails(world, world.sim.tip(), "lint", "style", "push")
    pull = ready(world)
    fails_twice(world, pull, workflow="lint", job="style")
    assert "not at fault: [style]" in last(world, pull)
    fails_twice(world, pull)
    assert "Failed: [test]" in last(world, pull) and "not at fault" not in world.card(pull)


def test_a_request_for_changes_that_a_rule_heeds_is_named(quick):
    world = quick(Rules(reviews=1))
    pull = ready(world)
    for login, event in (("ada", "REQUEST_CHANGES"), ("bob", "APPROVE")):
        world.sim.add_person(login, "write")
        world.sim.rest(login, "POST", f"pulls/{pull}/reviews", {"event": event, "body": "Hm."})
    typed(world, pull, "ship")
    assert "while ada requests changes" in world.card(pull) and "wants an approving review" not in world.card(pull)
    world.sim.rest("ada", "POST", f"pulls/{pull}/reviews", {"event": "APPROVE"})
    world.run(pull)
    assert world.merged(pull)


def requested(world, pull):
    return [each["login"] for each in world.get(pull)["requested_reviewers"]]


def test_an_offer_requests_a_review_in_place_of_a_mention(quick):
    world = quick()
    _, pull = world.offered()
    assert requested(world, pull) == ["maintainer"] and "@maintainer" not in "".join(world.shown(pull))
    assert len(world.shown(pull)) == 1 and is_quiet(world, pull)
    typed(world, pull, "ship")
    assert sum(change.action == "ReviewRequested" for change in world.sim.history) == 1 and world.merged(pull)


def test_the_author_and_a_team_are_still_mentioned(quick):
    world = quick(settings={"notify": ["maintainer", "acme/core", "ada"]})
    world.sim.add_person("ada", "write")
    pull = ready(world)
    assert requested(world, pull) == ["ada"] and "@maintainer @acme/core Type" in last(world, pull)


@pytest.mark.parametrize("status", [422, 502])
def test_whoever_cannot_be_asked_is_mentioned_after_all(quick, status):
    world = quick()
    world.sim.intercept = lambda request, proceed: (
        Reply(status, {"message": "No."}) if request.path.endswith("requested_reviewers") else proceed()
    )
    _, pull = world.offered()
    assert "@maintainer Type `/pipeline ship`" in last(world, pull) and is_quiet(world, pull)
