"""The rules that real branches have, and what the card says under each."""

import pytest

from pipeline.simulator import Rules
from tests.stages.pull.steps import review, typed

OWNERS = {".github/CODEOWNERS": "* @maintainer\n*.txt @acme/docs\n"}
both_kinds = pytest.mark.parametrize("classic", [False, True], ids=["a ruleset", "classic"])


@pytest.fixture
def shipped(quick):
    """A pull request that `pusher` pushed to last, after its `ship`."""

    def make(rules, before=lambda world: None, **settings):
        world = quick(rules, files=OWNERS, settings=settings)
        for login, team in (("colleague", None), ("pusher", None), ("owner", "docs")):
            world.sim.add_person(login, "write", team=team)
        world.push(world.pull(), {"more.txt": "1\n"}, by="pusher")
        world.run(1)
        before(world)
        typed(world, "ship")
        return world

    return make


@both_kinds
@pytest.mark.parametrize(
    ("rule", "in_vain", "enough", "words"),
    [
        ({"code_owners": True}, "colleague", "owner", "code owner"),
        ({"reviews": 2}, "colleague", "owner", "2 approving reviews"),
    ],
)
def test_the_card_says_whose_approval_is_wanted(shipped, classic, rule, in_vain, enough, words):
    world = shipped(Rules(**{"reviews": 1, **rule}, classic=classic), lambda w: review(w, "APPROVE", in_vain))
    assert not world.merged(1) and words in world.card(1)
    review(world, "APPROVE", enough)
    world.run(1)
    assert world.merged(1)


@both_kinds
def test_the_card_says_that_the_last_pusher_may_not_count(shipped, classic):
    world = shipped(Rules(reviews=1, last_push=True, classic=classic), lambda w: review(w, "APPROVE", "pusher"))
    assert not world.merged(1) and "pushed last" in world.card(1)
    review(world, "APPROVE")
    world.run(1)
    assert world.merged(1)


@pytest.mark.parametrize(
    ("rule", "cure"),
    [({"code_owners": True}, "Have a code owner approve"), ({"last_push": True}, "Have someone who did not push last")],
)
def test_a_review_that_only_the_merge_asks_for_has_its_cure(shipped, rule, cure):
    world = shipped(Rules(**rule))
    assert cure in world.card(1)
    review(world, "APPROVE", "owner")
    typed(world, "retry")
    assert world.merged(1)


@both_kinds
def test_an_open_conversation_has_its_cure(shipped, classic):
    def comment(world):
        place = {"commit_id": world.sim.head(1), "path": "more.txt", "line": 1}
        world.sim.rest("outsider", "POST", "pulls/1/comments", {"body": "Why?", **place})

    world = shipped(Rules(conversations=True, classic=classic), comment)
    assert not world.merged(1) and "Resolve the threads" in world.card(1)


@both_kinds
def test_linear_history_names_the_setting_that_ends_the_refusal(shipped, classic):
    world = shipped(Rules(linear=True, classic=classic), merge={"method": "merge"})
    assert not world.merged(1) and "Set `merge.method` to `squash`" in world.card(1)
    world.configure(merge={"method": "squash"})
    typed(world, "retry")
    assert world.merged(1)


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.slow
def test_the_base_is_merged_in_before_a_review_is_asked_for(quick, hidden):
    """The other way round, the update would outdate that review."""
    world = quick(Rules(checks=["pipeline"], strict=True, reviews=1, last_push=True))
    world.sim.readings.blocked_hides_behind = hidden
    _, pull = world.offered()
    base = world.sim.commit("main", {"other.txt": "1\n"})
    typed(world, "ship", pull)
    assert base in world.sim.hub.objects.ancestors(world.sim.head(pull))
    review(world, "APPROVE", "maintainer", number=pull)
    world.run(pull)
    assert world.merged(pull)


@pytest.mark.slow
def test_classic_protection_shows_that_a_branch_is_behind_once_nothing_else_blocks(quick):
    world = quick(Rules(checks=["pipeline"], strict=True, classic=True))
    _, pull = world.offered()
    world.sim.commit("main", {"other.txt": "1\n"})
    typed(world, "ship", pull)
    assert world.merged(pull)


@pytest.mark.parametrize("queue", [False, True])
@pytest.mark.parametrize(("lag", "goes_on"), [(3, True), (3600, False)])
def test_a_merge_that_has_not_seen_our_status_yet_gets_a_second_try(shipped, queue, lag, goes_on):
    world = shipped(
        Rules(checks=["pipeline"], queue=queue), lambda w: setattr(w.sim.readings, "merge_lag_seconds", lag)
    )
    assert (world.merged(1) or bool(world.sim.state.queue)) is goes_on
    assert ("GitHub refused the merge" in world.card(1)) is not goes_on
