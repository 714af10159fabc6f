"""People's pushes: taking over, the limit of reviews, and a diff that stays the same."""

import pytest

from tests.promises.stories import WITH_CI, blocks_until, play_ci, settle
from tests.stages.pull.merged import typed
from tests.stages.pull.telling import BLOCKS, PASSES, REJECTS, REWORK_ALL, change, count, last, ready, slow


def reviews(world):
    return len(world.witness.reviews)


def pushed(world, pull, files, **options):
    sha = world.push(pull, files, **options)
    world.run(pull, sender="wake")
    return sha


# Taking over.


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, REWORK_ALL])
def test_after_a_persons_push_no_agent_pushes_until_fix(quick, settings):
    world = quick(settings=settings)
    _, pull = world.offered()
    world.script(review=[blocks_until("rework.txt")])
    theirs = pushed(world, pull, {"wip.txt": "half\n"})
    assert world.sim.head(pull) == theirs and "`/pipeline fix` to hand it back" in last(world, pull)
    typed(world, pull, "ship")
    assert world.sim.head(pull) == theirs
    typed(world, pull, "fix")
    assert world.sim.head(pull) != theirs and "Ready to ship" in world.card(pull)


@pytest.mark.slow
def test_a_failed_check_is_repaired_only_after_their_ship(quick):
    world = quick(settings=WITH_CI)
    pull = world.issue() + 1
    settle(world)
    world.say(pull, "/pipeline ship")
    theirs = world.push(pull, {"needs-repair.txt": "x\n"})
    settle(world)
    assert world.sim.head(pull) == theirs and "`/pipeline fix` hands it to the agent" in last(world, pull)
    world.say(pull, f"/pipeline ship {theirs}")
    settle(world)
    assert world.sim.head(pull) != theirs


def test_a_fix_from_before_the_push_hands_nothing_back(quick):
    world = quick()
    _, pull = world.offered()
    typed(world, pull, "fix")
    world.script(review=[BLOCKS])
    assert pushed(world, pull, {"wip.txt": "half\n"}) == world.sim.head(pull)


# The limit of reviews.


def at_the_limit(quick):
    world = quick()
    pull = ready(world)
    for n in range(3):
        pushed(world, pull, {"more.txt": f"{n}\n"})
    assert "The limit of 3 reviews is reached" in last(world, pull) and reviews(world) == 3
    return world, pull


@pytest.mark.slow
@pytest.mark.parametrize("how", ["as offered", "bare", "label"])
def test_at_the_limit_a_ship_buys_one_review_and_merges(quick, how):
    world, pull = at_the_limit(quick)
    offered = f"/pipeline ship {world.sim.head(pull)[:12]}"
    assert offered in world.card(pull)
    world.sim.advance(0 if how == "as offered" else 600)
    world.label(pull, "ship") if how == "label" else world.say(
        pull, offered if how == "as offered" else "/pipeline ship"
    )
    world.run(pull)
    assert world.merged(pull) and reviews(world) == 4


def test_further_pushes_at_the_limit_change_only_the_card(quick):
    world, pull = at_the_limit(quick)
    said = len(world.shown(pull))
    for n in range(2):
        pushed(world, pull, {"later.txt": f"{n}\n"})
    offered = f"/pipeline ship {world.sim.head(pull)[:12]}"
    assert len(world.shown(pull)) == said and offered in world.card(pull)
    world.say(pull, offered)
    world.run(pull)
    assert world.merged(pull) and reviews(world) == 4


@pytest.mark.slow
@pytest.mark.parametrize("how", ["as offered", "bare", "label"])
def test_at_the_limit_a_ship_does_not_slide_to_a_push_that_no_comment_named(quick, how):
    world, pull = at_the_limit(quick)
    typed = {"as offered": f"/pipeline ship {world.sim.head(pull)[:12]}", "bare": "/pipeline ship"}
    pushed(world, pull, {"later.txt": "unseen\n"})
    world.sim.advance(600)
    world.label(pull, "ship") if how == "label" else world.say(pull, typed[how])
    world.run(pull)
    assert not world.merged(pull) and reviews(world) == 3
    assert f"/pipeline ship {world.sim.head(pull)[:12]}" in last(world, pull)


@pytest.mark.slow
def test_at_the_limit_a_pass_covers_a_further_push(quick):
    world, pull = at_the_limit(quick)
    pushed(world, pull, {"later.txt": "more\n"})
    world.sim.advance(600)
    world.say(pull, "/pipeline pass")
    world.run(pull)
    assert "reviewed" in world.labels(pull) and reviews(world) == 3


def test_the_bought_review_may_block_and_no_more_is_bought(quick):
    world, pull = at_the_limit(quick)
    world.script(review=[BLOCKS])
    typed(world, pull, f"ship {world.sim.head(pull)}")
    pushed(world, pull, {"more.txt": "again\n"})
    assert (world.merged(pull), reviews(world)) == (False, 4) and "The limit" in world.card(pull)


def test_a_ship_that_may_be_for_the_commit_before_is_asked_for_its_sha(quick):
    world, pull = at_the_limit(quick)
    typed(world, pull, "ship")
    assert "you may have meant that one" in last(world, pull) and reviews(world) == 3


@pytest.mark.slow
def test_the_review_of_a_rework_that_was_asked_for_does_not_count(quick):
    world = quick(settings={"review": {"max-reviews": 2}})
    pull = ready(world)
    for _ in range(3):
        typed(world, pull, "fix Once more.")
    pushed(world, pull, {"more.txt": "x\n"})
    assert reviews(world) == 5 and "Ready to ship" in world.card(pull)
    typed(world, pull, "fix At the limit too.")
    assert reviews(world) == 6


# The same diff.


def rebased(world, pull, on_base, files=None):
    base = world.sim.commit("main", on_base)
    return pushed(world, pull, files or {"feature.txt": "new\n"}, parent=base)


@slow
def test_the_verdict_stands_for_a_rebase_but_the_checks_and_the_approval_do_not(make_world):
    world = make_world(settings={"checks": [{"name": "unit", "run": "true"}]})
    pull = ready(world)
    old = world.sim.head(pull)
    world.say(pull, "/pipeline ship")
    new = rebased(world, pull, {"base.txt": "x\n"})
    assert f"The diff is the same as at `{old[:7]}`, so that review stands." in last(world, pull)
    assert not world.merged(pull) and "Ready to ship" in world.card(pull)
    typed(world, pull, f"ship {new}")
    assert world.merged(pull) and count(world, "review") == 1
    assert {each.commit for each in world.witness.commands} == {old, new}


def test_a_verdict_that_blocks_stands_too(quick):
    world = quick()
    pull = ready(world, BLOCKS)
    world.script(review=[PASSES])
    pushed(world, pull, {})
    assert "Changes requested: 1 blocking finding" in last(world, pull) and reviews(world) == 1


@pytest.mark.slow
def test_empty_pushes_buy_no_reworks_past_the_limit(quick):
    world = quick(settings={**REWORK_ALL, "review": {"max-reviews": 2}})
    world.script(review=[BLOCKS], rework=[REJECTS])
    pull = world.pull()
    settle(world)
    for _ in range(4):
        pushed(world, pull, {})
        settle(world)
    assert "".join(world.shown(pull)).count("The rework was not made") == 2
    assert "The limit of 2 reviews is reached" in last(world, pull)


@pytest.mark.parametrize("what", ["new content", "old content", "base", "a review was asked for"])
def test_anything_else_is_reviewed(quick, what):
    world = quick(settings=WITH_CI)
    pull = world.pull({"app.txt": "42\n"})
    settle(world)
    if what == "base":
        world.sim.set_branch("other", world.sim.tip())
        change(world, pull, base="other")
    elif what == "a review was asked for":
        world.script(review=[{"exit": 1}])
        typed(world, pull, "review")
        world.script(review=[PASSES])
    before = reviews(world)
    on_base = {"app.txt": "40\n"} if what == "old content" else {"base.txt": "x\n"}
    parent = world.sim.commit(world.get(pull)["base"]["ref"], on_base)
    world.push(pull, {"app.txt": "42 \n" if what == "new content" else "42\n"}, parent=parent)
    play_ci(world)
    world.run(pull)
    assert reviews(world) == before + 1
