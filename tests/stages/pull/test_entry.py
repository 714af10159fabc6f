"""Which pull requests get a life, and what starts it again or ends it."""

import pytest

from tests.stages.pull.telling import (
    BLOCKS,
    OFFER,
    PASSES,
    change,
    command,
    count,
    holding,
    is_quiet,
    last,
    prompt,
    ready,
    slow,
)


@pytest.mark.parametrize(
    ("review", "author", "followed"),
    [
        ({}, "outsider", False),
        ({}, "app", False),
        ({"scope": "own"}, "maintainer", False),
        ({"since": "2027-01-02"}, "maintainer", False),
        pytest.param({"since": "2027-01-01"}, "maintainer", True, marks=slow),
        pytest.param({"scope": "all"}, "outsider", True, marks=slow),
        pytest.param({"authors": ["Patch-Pipeline[bot]"]}, "app", True, marks=slow),
    ],
)
def test_the_scope_says_whose_pull_requests_are_followed_unasked(make_world, review, author, followed):
    world = make_world(settings={"review": review})
    number = world.pull(by=author)
    ended = world.run(number, sender="wake")
    assert (ended.outcome, count(world, "review")) == (("done", 1) if followed else ("empty", 0))
    assert bool(world.writes()) == followed


def test_only_a_maintainer_takes_a_pull_request_in(world):
    number = world.pull(by="outsider")
    command(world, number, "/pipeline follow", by="outsider")
    assert world.writes() == 0
    command(world, number, "/pipeline follow")
    assert f"{OFFER} {world.sim.head(number)[:12]}" in last(world, number)


@pytest.mark.slow
def test_a_single_review_skips_the_checks_and_can_join_the_full_life(make_world):
    world = make_world(settings={"checks": [{"name": "unit", "run": "true"}], "review": {"max-reviews": 1}})
    number = world.pull(by="outsider")
    ended = world.run(number, focus="the locking")
    assert (ended.outcome, ended.verdict) == ("done", "APPROVE")
    assert "the locking" in prompt(world, "review")
    assert "leads to no merge" in last(world, number)
    assert (world.labels(number), holding(world, number, "unit")) == (set(), [])
    assert "Not followed" in world.card(number)
    assert world.run(number, focus="the locking").outcome == world.run(number).outcome == "empty"

    command(world, number, "/pipeline follow")
    assert count(world, "review") == 1
    assert "unit passed" in world.card(number)
    assert OFFER in last(world, number)

    world.push(number, {"more.txt": "more\n"}, by="outsider")
    world.run(number, sender="wake")
    assert count(world, "review") == 2, "the single review did not count towards the limit"
    assert "the locking" in prompt(world, "review")


@slow
def test_a_single_review_leads_to_no_merge(world):
    number = ready(world, by="outsider")
    command(world, number, f"/pipeline ship {world.sim.head(number)}")
    assert not world.merged(number)
    assert "/pipeline follow" in last(world, number)


@slow
def test_a_blocking_single_review_goes_to_the_author_once_it_is_followed(world):
    number = ready(world, BLOCKS, by="outsider")
    command(world, number, "/pipeline follow")
    assert "@outsider Push a fix" in last(world, number)
    assert (world.labels(number), count(world, "review")) == ({"changes-requested"}, 1)


@slow
def test_each_new_focus_gets_one_single_review_however_long_it_is(world):
    number = ready(world, by="outsider")
    for _ in range(2):
        world.run(number, focus="the locking, " * 200)
    assert count(world, "review") == 2


@slow
def test_a_single_review_by_command_runs_once(world):
    number = world.pull(by="outsider")
    command(world, number, "/pipeline review the locking")
    world.push(number, {"more.txt": "more\n"}, by="outsider")
    world.run(number, sender="wake")
    assert count(world, "review") == 1
    assert "Focus: the locking" in last(world, number)


@slow
def test_a_single_review_that_failed_is_taken_up_by_any_later_run(world):
    world.script(review=[{"say": "No block here."}, PASSES])
    number = world.pull(by="outsider")
    assert world.run(number, focus="the locking").outcome == "failed"
    assert world.run(number, sender="wake").verdict == "APPROVE"
    assert "the locking" in prompt(world, "review")


def test_a_run_for_another_stage_asks_for_no_review(world):
    world.run(world.pull(by="outsider"), stage="merge")
    assert world.writes() == 0


@slow
def test_a_number_and_an_address_name_one_life(world):
    number = world.pull()
    first = world.cli("run", f"{world.sim.server}/ACME/Demo/PULL/{number}/files", "--no-wait")
    assert first.stdout.startswith("RESULT: done")
    assert world.run(number).outcome == "empty"
    assert count(world, "review") == 1


def test_a_draft_waits_until_it_is_ready(world):
    number = ready(world, draft=True)
    assert (count(world, "review"), world.shown(number)) == (0, [])
    assert "Mark it ready for review" in world.card(number)
    mark = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }"
    world.sim.query("maintainer", mark, id=world.get(number)["node_id"])
    assert world.run(number).verdict == "APPROVE"


@pytest.mark.slow
def test_a_push_during_the_review_gets_its_own_review(world):
    world.script(review=[PASSES, BLOCKS])
    number = world.pull()
    world.during["review"] = lambda: world.push(number, {"more.txt": "more\n"})
    world.run(number)
    [verdict] = world.shown(number)
    assert f"Reviewed-SHA: {world.sim.head(number)}\nOutcome-Label: changes-requested" in verdict


def _force_push_and_back(world, number, head):
    world.push(number, {"other.txt": "other\n"}, parent="main")
    world.sim.set_branch("feature", head)


def _delete_and_restore(world, number, head):
    world.sim.set_branch("feature", None)
    world.sim.set_branch("feature", head)
    change(world, number, state="open")


def _retarget_and_back(world, number, head):
    world.sim.set_branch("side", world.sim.tip())
    change(world, number, base="side")
    change(world, number, base="main")


@pytest.mark.parametrize(
    "detour",
    [_force_push_and_back, *(pytest.param(each, marks=slow) for each in (_delete_and_restore, _retarget_and_back))],
)
def test_a_verdict_ends_with_its_epoch_even_if_things_are_put_back(world, detour):
    number = ready(world, PASSES, BLOCKS)
    head = world.sim.head(number)
    detour(world, number, head)
    command(world, number, "/pipeline ship")
    assert (world.sim.head(number), count(world, "review"), world.merged(number)) == (head, 2, False)
    assert world.labels(number) == {"changes-requested"}


@slow
def test_a_backdated_commit_does_not_inherit_the_verdict(world):
    number = ready(world, PASSES, BLOCKS)
    world.push(number, {"more.txt": "more\n"}, age=86_400)
    assert world.run(number).verdict == "REQUEST_CHANGES"


@slow
def test_a_base_that_moves_on_and_a_reopening_bring_no_second_review(world):
    number = ready(world)
    world.sim.commit("main", {"elsewhere.txt": "new\n"})
    change(world, number, state="closed")
    change(world, number, state="open")
    world.run(number)
    assert (count(world, "review"), world.labels(number)) == (1, {"reviewed"})


@slow
@pytest.mark.parametrize("merged", [False, True])
def test_an_end_during_the_review_leaves_no_verdict(world, merged):
    number = world.pull()
    end = ("PUT", f"pulls/{number}/merge", {}) if merged else ("PATCH", f"pulls/{number}", {"state": "closed"})
    world.during["review"] = lambda: world.sim.rest("maintainer", *end)
    world.run(number)
    assert (world.shown(number), world.dispatched()) == ([], [])
    assert world.sim.tip("feature")
    assert is_quiet(world, number)
