"""`fix.verify` fails on the base by itself."""

import pytest

from tests.world import completed, finding, reviewed

SETTINGS = {"fix": {"verify": ["sh suite"]}}
RED = {"suite": "echo the clock test fails; false"}


@pytest.mark.slow
def test_a_red_base_is_said_once_and_the_fix_resumes_when_it_is_mended(make_world):
    world = make_world(settings=SETTINGS, files=RED)
    issue = world.issue()
    assert world.run(issue).outcome == "needs-human"
    for number in range(4):  # More often than there are attempts.
        world.sim.commit("main", {"other": str(number)})
        world.run(sender="wake")
    (said,) = world.shown(issue)
    assert said.startswith("**The set-up or the tests fail on `main` itself, so the fix could not be verified.**")
    assert "@maintainer Fix `main`, and the work continues by itself." in said
    assert "the clock test fails" in said
    assert (len(world.calls()), world.labels(issue)) == (1, {"approved"})
    world.sim.commit("main", {"suite": "true"})
    world.run(sender="wake")
    assert "Ready to ship" in world.card(world.pulls()[0])


@pytest.mark.slow
def test_a_retry_lets_the_agent_mend_the_base(make_world):
    world = make_world(settings=SETTINGS, files=RED)
    world.script(fix=[completed({"app.txt": "42\n"})] * 2 + [completed({"suite": "true"})])
    issue = world.issue()
    world.run(issue)
    world.say(issue, "/pipeline retry")
    assert "Ready to ship" in world.card(world.run(issue, sender="wake").pull_request)
    assert "It fails on the base too." in world.calls("fix")[2]["prompt"]


@pytest.mark.slow
def test_the_queue_is_not_let_in_to_be_told_the_same(make_world):
    world = make_world(settings={**SETTINGS, "limits": {"open-fixes": 1}}, files=RED)
    world.issue(), world.issue()
    world.run(), world.run()
    assert len(world.calls()) == 1


@pytest.mark.slow
def test_a_rework_waits_for_the_base_and_then_takes_in_its_cure(make_world):
    world = make_world(settings={"fix": {"verify": ["sh suite"], "rework": "all"}, "checks": ["true"]}, files=RED)
    world.script(review=[reviewed(finding()), reviewed()])
    pull = world.pull()
    world.run(pull)
    assert "so the rework could not be verified" in world.card(pull)
    world.sim.commit("main", {"suite": "true"})
    world.run(sender="wake")
    assert "Ready to ship" in world.card(pull)
    assert "as the base has a fix that the tests need" in world.calls("rework")[-1]["prompt"]
    world.say(pull, "/pipeline ship")
    world.run(pull)
    assert world.merged(pull)
