import pytest

from pipeline.protocol.writes import Dispatch, OpenIssue
from tests.stages.pull.steps import (
    UNTITLED,
    crash,
    deployed,
    finish,
    lose_reply,
    lose_request,
    merge_commit,
    once,
    typed,
)
from tests.world import finding, reviewed

slow = pytest.mark.slow
MINOR = [reviewed(*(finding("P3", f"Minor {n}", follow_up=True) for n in range(4)))]


@slow
def test_everything_follows_the_merge_in_order(offer):
    world = offer()
    typed(world, "ship notify release preview deploy delete-branch")
    assert (world.sim.tip("feature"), world.calls("notes")) == (None, [])
    finish(world)
    assert not world.dispatched("release.yml")
    finish(world, workflow="preview.yml")
    inputs = world.dispatched("release.yml")[0]["inputs"]
    assert (inputs["notes"], inputs["publish"]) == ("The answer is right now.", "true")
    assert "shipping" in world.labels(1)
    finish(world, workflow="release.yml")
    _verdict, _merging, done = world.shown(1)
    assert done.startswith("@maintainer All done.")
    assert (world.labels(1), world.run(1).outcome) == (set(), "empty")


@pytest.mark.parametrize("cure", ["retry", pytest.param("re-run", marks=slow)])
def test_a_failed_deploy_stops_with_its_diagnosis_until(offer, cure):
    world = offer()
    typed(world, "ship deploy")
    assert finish(world, "failure", log="no space left").outcome == "needs-human"
    world.run(1)
    _verdict, _merging, stop = world.shown(1)
    assert all(part in stop for part in ("@maintainer", "The disk was full.", "no space left", "/actions/runs/"))
    if cure == "retry":
        typed(world, "retry")
    else:
        world.sim.rest("maintainer", "POST", f"actions/runs/{world.dispatched()[0]['id']}/rerun")
    finish(world)
    assert (len(deployed(world)), world.labels(1)) == (2 if cure == "retry" else 1, set())


@slow
def test_a_release_that_was_skipped_is_not_called_released(offer):
    world = offer()
    typed(world, "ship release\n/pipeline notes Mine.")
    assert (world.dispatched("release.yml")[0]["inputs"]["notes"], world.calls("notes")) == ("Mine.", [])
    finish(world, "failure", "release.yml")
    assert typed(world, "skip-release").detail == "#1: Merged."


@slow
def test_notes_typed_during_the_dispatch_start_no_second_release(offer):
    world = offer()
    once(world, "/dispatches", lambda proceed: (proceed(), world.say(1, "/pipeline notes Other."))[0])
    typed(world, "ship release")
    assert len(world.dispatched("release.yml")) == 1


@pytest.mark.parametrize(
    ("files", "sent", "outcome"),
    [
        ({}, True, "done"),
        pytest.param({}, False, "done", marks=slow),
        pytest.param(UNTITLED, False, "done", marks=slow),
        pytest.param(UNTITLED, True, "needs-human", marks=slow),
    ],
)
def test_a_crash_at_the_dispatch_leaves_one_deploy(offer, files, sent, outcome):
    world = offer(files=files)
    world.say(1, "/pipeline ship deploy")
    crash(world, 1, Dispatch, sent=sent)
    world.run(1)
    assert len(deployed(world)) == sent
    world.sim.advance(601)
    assert world.run(1).outcome in (outcome, "empty" if outcome == "done" else outcome)
    assert deployed(world) == [merge_commit(world)]


@slow
@pytest.mark.parametrize("loss", [lose_reply, lose_request])
def test_a_dispatch_is_never_sent_again_blindly(offer, loss):
    world = offer()
    once(world, "/dispatches", loss)
    assert typed(world, "ship deploy").outcome == ("done" if loss is lose_reply else "failed")
    world.sim.advance(601)
    world.run(1)
    assert len(deployed(world)) == 1


@pytest.fixture
def two(offer):
    world = offer()
    world.run(world.pull(branch="second"))
    return world


@pytest.mark.slow
def test_a_later_deploy_waits_for_the_earlier_and_makes_up_for_its_failure(two):
    typed(two, "ship deploy")
    assert "Waiting for the deploy of #1" in typed(two, "ship deploy", 2).detail
    finish(two, "failure", number=2)
    assert "is included in the deploy of #2" in two.run(1).detail
    finish(two, number=None)
    assert deployed(two) == [merge_commit(two, 1), merge_commit(two, 2)]
    assert two.labels(1) == two.labels(2) == set()


@slow
def test_an_older_commit_is_not_deployed_over_a_newer_one(two):
    typed(two, "ship deploy", stage="merge")
    typed(two, "ship deploy", 2)
    finish(two, "failure", number=2)
    assert "Type `/pipeline retry` on #2" in two.run(1).detail
    assert deployed(two) == [merge_commit(two, 2)]


def titles(world):
    issues = world.sim.rest("maintainer", "GET", "issues?state=all")
    return sorted(issue["title"] for issue in issues if "pull_request" not in issue)


@pytest.mark.parametrize("by_hand", [False, pytest.param(True, marks=slow)])
def test_three_follow_ups_are_filed_once_each_across_a_crash(offer, by_hand):
    world = offer(review=MINOR)
    world.sim.rest("maintainer", "PUT", "pulls/1/merge", {}) if by_hand else world.say(1, "/pipeline ship")
    crash(world, 1, OpenIssue, sent=True)
    world.sim.advance(601)
    world.run()
    assert titles(world) == ["Minor 0", "Minor 1", "Minor 2"]
    assert (world.labels(1), world.labels(2), world.calls("triage")) == (set(), set(), [])


@slow
def test_no_tail_files_nothing(offer):
    world = offer(review=MINOR)
    world.label(1, "no-tail")
    typed(world, "ship")
    assert (world.merged(1), titles(world)) == (True, [])
