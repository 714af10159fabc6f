"""`/pipeline stop`, an issue that is no longer eligible, and commands that must not act."""

import pytest

from tests.stages.pull.steps import deployed, review, typed
from tests.stages.pull.telling import BLOCKS, PASSES, count, is_quiet, last

ISSUE, PULL = 1, 2


def unreviewed(make_world, **issue):
    """The pipeline's own pull request, whose first review will block."""
    world = make_world()
    world.script(review=[BLOCKS, PASSES])
    world.run(world.issue(**issue), stage="fix-approved")
    return world


@pytest.mark.parametrize("word", ["retry", "fix", "label"])
def test_stop_on_an_issue_holds_the_fix_until(quick, word):
    world = quick()
    world.issue()
    typed(world, "stop Not this week.")
    [reply] = world.shown(ISSUE)
    assert "Stopped" in reply and "/pipeline retry" in reply
    world.run()
    assert world.pulls() == [] and is_quiet(world, ISSUE)
    if word == "label":
        world.unlabel(ISSUE, "approved")
        world.label(ISSUE, "approved")
    else:
        world.say(ISSUE, f"/pipeline {word}")
    world.run(ISSUE)
    assert world.pulls() == [PULL]


@pytest.mark.slow
def test_stop_ends_a_fix_that_is_under_way_and_its_cost_still_counts(world):
    world.during["fix"] = lambda: world.say(ISSUE, "/pipeline stop")
    world.run(world.issue())
    assert world.pulls() == [] and world.sim.tip("fix/1") in (None, world.sim.tip())
    assert "Stopped" in world.card(ISSUE) and '"paid":' in str(world.comments(ISSUE)) and is_quiet(world, ISSUE)
    typed(world, "retry")
    assert "Ready to ship" in world.card(PULL)


@pytest.mark.slow
@pytest.mark.parametrize("where", [PULL, ISSUE])
def test_stop_lets_the_review_go_on_but_no_rework(make_world, where):
    world = unreviewed(make_world)
    head = world.sim.head(PULL)
    world.say(PULL, "/pipeline retry")  # It came before the stop, so it does not overrule it.
    typed(world, "stop", where)
    assert (count(world, "review"), count(world, "rework"), world.sim.head(PULL)) == (1, 0, head)
    assert "Stopped" in world.card(PULL) and is_quiet(world, PULL)
    typed(world, "fix", PULL)
    assert count(world, "rework") == 1 and "Ready to ship" in world.card(PULL)


@pytest.mark.slow
def test_a_stop_outlives_its_comment_and_a_ship_overrules_it(quick):
    world = quick()
    world.configure(merge={"up-to-date": True})
    world.sim.add_person("colleague", "write")
    world.offered()
    world.say(PULL, "/pipeline stop", "colleague")
    world.run(PULL)
    world.sim.add_person("colleague", "read")
    world.sim.commit("main", {"app.txt": "43\n"})
    world.sim.add_check(world.sim.head(PULL), "ci", "failure")
    head = world.sim.head(PULL)
    world.run(PULL)
    assert world.sim.head(PULL) == head and "Stopped" in world.card(PULL)
    typed(world, "ship", PULL)
    assert world.sim.head(PULL) != head


def test_stop_after_the_merge_starts_no_deploy_until_retry(quick):
    world = quick()
    world.offered()
    typed(world, "ship deploy", PULL, stage="merge")
    typed(world, "stop", PULL)
    assert world.merged(PULL) and deployed(world) == [] and "Stopped" in world.card(PULL)
    typed(world, "retry", PULL)
    assert len(deployed(world)) == 1


@pytest.mark.slow
def test_a_deploy_that_fails_after_a_stop_is_reported_and_one_retry_runs_it_again(quick):
    world = quick()
    world.offered()
    typed(world, "ship deploy", PULL)
    typed(world, "stop", PULL)
    world.sim.finish_run(world.dispatched()[0]["id"], "failure")
    world.run(PULL)
    assert "failed" in last(world, PULL) and "failed" in world.card(PULL) and is_quiet(world, PULL)
    typed(world, "retry", PULL)
    assert len(deployed(world)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("word", ["retry", "review"])
def test_a_deleted_issue_stops_the_paid_work_on_its_pull_request(make_world, word):
    world = unreviewed(make_world)
    world.judged = False  # The judge cannot read an item that is gone.
    world.sim.delete_issue(ISSUE)
    world.run(PULL)
    assert "Its issue was deleted or transferred, so no agent" in last(world, PULL) and is_quiet(world, PULL)
    assert not world.calls("review")
    typed(world, word, PULL)
    assert world.calls("review")


INELIGIBLE = {
    "closed": lambda world: world.sim.rest("outsider", "PATCH", "issues/1", {"state": "closed"}),
    "lost the label `approved`": lambda world: world.unlabel(ISSUE, "approved"),
    "got the label `manual`": lambda world: world.label(ISSUE, "manual"),
    "edited": lambda world: world.sim.rest("outsider", "PATCH", "issues/1", {"body": "Make it 43."}),
}


@pytest.mark.slow
@pytest.mark.parametrize("why", INELIGIBLE)
def test_an_ineligible_issue_stops_the_paid_work_on_its_pull_request(make_world, why):
    world = unreviewed(make_world, by="outsider")
    INELIGIBLE[why](world)
    world.run(PULL)
    [stop] = world.shown(PULL)
    assert why in stop and "@maintainer" in stop and count(world, "review") == 0 and is_quiet(world, PULL)
    typed(world, "retry", PULL)
    assert "Ready to ship" in world.card(PULL)


def test_the_work_goes_on_by_itself_once_the_issue_is_eligible_again(quick):
    world = quick()
    world.run(world.issue(), stage="fix-approved")
    world.unlabel(ISSUE, "approved")
    world.run(ISSUE)
    assert "no agent works" in world.card(PULL)
    world.label(ISSUE, "approved")
    world.run(ISSUE)
    assert "Ready to ship" in world.card(PULL)


@pytest.mark.parametrize(
    "words", ["deploy staging", "deploy --dry-run", "revert --dry-run", "revert —dry-run", "close #7"]
)
def test_no_command_acts_on_words_that_it_does_not_know(quick, words):
    world = quick()
    world.offered()
    typed(world, "ship", PULL)
    typed(world, words, PULL)
    assert "Nothing was done" in last(world, PULL) and (deployed(world), world.pulls()) == ([], [PULL])


@pytest.mark.parametrize(
    "words", ["close #7", "pass P2 only", "follow abc", "retry never", "review -h", "skip-release preview"]
)
def test_nor_on_an_open_pull_request(quick, words):
    world = quick()
    world.offered()
    typed(world, words, PULL)
    assert "Nothing was done" in last(world, PULL) and "Ready to ship" in world.card(PULL) and is_quiet(world, PULL)


@pytest.mark.slow
@pytest.mark.parametrize("held", [PULL, ISSUE])
def test_a_revert_under_hold_gets_one_reply_and_waits(quick, held):
    world = quick()
    world.offered()
    typed(world, "ship", PULL)
    before = world.shown(PULL)
    world.label(held, "hold")
    typed(world, "revert", PULL)
    [reply] = world.shown(PULL)[len(before) :]
    assert f"#{held} has the label `hold`" in reply and is_quiet(world, PULL) and world.pulls() == [PULL]
    world.unlabel(held, "hold")
    world.run(held, sender="wake")
    assert world.pulls() == [PULL, 3]


def test_one_reply_under_hold_answers_every_command_before_it(quick):
    world = quick()
    world.sim.add_person("colleague", "write")
    world.offered()
    before = len(world.shown(PULL))
    world.label(PULL, "hold")
    world.say(PULL, "/pipeline review")
    world.say(PULL, "/pipeline close", "colleague")
    world.run(PULL)
    world.sim.add_person("colleague", "read")
    assert is_quiet(world, PULL) and len(world.shown(PULL)) == before + 1
    typed(world, "retry", PULL)
    assert len(world.shown(PULL)) == before + 2


def test_an_approve_does_not_overrule_a_stop(quick):
    world = quick(settings={"merge": {"ship-on-approve": True}})
    world.sim.add_person("colleague", "write")
    world.offered()
    typed(world, "stop", PULL)
    review(world, "APPROVE", number=PULL)
    world.run(PULL)
    assert not world.merged(PULL) and "Stopped" in world.card(PULL)


@pytest.mark.slow
def test_a_question_is_answered_while_a_rework_is_held_back(make_world):
    world = unreviewed(make_world)
    typed(world, "stop", PULL)
    typed(world, "ask Why?", PULL)
    assert count(world, "ask") == 1 and "It counts from zero" in last(world, PULL)
