import pytest

from pipeline.simulator import Rules
from pipeline.stages.pull.approval import approval_of
from tests.stages.pull.steps import PERSONAL, deployed, merge_commit, once, typed
from tests.world import completed, finding, reviewed

slow = pytest.mark.slow


@slow
def test_the_label_ships_with_the_defaults_that_the_offer_showed(offer):
    world = offer(merge={"defaults": ["deploy"]})
    world.configure(merge={"defaults": []})
    world.label(1, "ship")
    world.run(1)
    assert deployed(world) == [merge_commit(world)]


def test_nobody_but_a_maintainer_ships(offer):
    world = offer()
    world.say(1, "/pipeline ship", by="outsider")
    world.label(1, "ship", by="triager")
    world.run(1)
    assert (world.merged(1), world.labels(1)) == (False, {"reviewed"})


LAPSES = {
    "a push": lambda w: w.push(1, {"more.txt": "x"}),
    "a force-push": lambda w: w.push(1, {"more.txt": "x"}, parent="main"),
    "a hold": lambda w: (w.label(1, "hold"), w.unlabel(1, "hold")),
    "the label's removal": lambda w: (w.label(1, "ship"), w.unlabel(1, "ship")),
    "a close": lambda w: [w.sim.rest("maintainer", "PATCH", "pulls/1", {"state": s}) for s in ("closed", "open")],
    "a later ship that is not understood": lambda w: w.say(1, "/pipeline ship cancel"),
}


@pytest.mark.parametrize("what", [pytest.param(k, marks=() if "push" in k else slow) for k in LAPSES])
def test_an_approval_does_not_outlive(offer, what):
    world = offer()
    world.say(1, "/pipeline ship")
    LAPSES[what](world)
    world.run(1)
    assert not world.merged(1)
    assert "Ready to ship" in world.card(1)


def test_a_ship_that_is_not_understood_ends_the_one_before_it_even_before_that_is_recorded(offer):
    world = offer()
    world.say(1, "/pipeline ship")
    world.say(1, "/pipeline ship cancel")
    engine = world.engine()
    assert not engine.observer.ask(engine.observer.look(1, engine.worker()), approval_of)


@slow
def test_a_push_in_the_instant_before_the_merge_is_not_merged(offer):
    world = offer()
    once(world, "/merge", lambda proceed: (world.push(1, {"late.txt": "x"}), proceed())[1])
    typed(world, "ship")
    assert (world.merged(1), world.labels(1)) == (False, {"reviewed"})


@slow
def test_a_label_in_the_second_of_the_verdict_is_refused_and_removed(offer):
    world = offer()
    world.sim.advance(-1)
    world.label(1, "ship")
    world.run(1)
    assert "did not come after a passing review" in world.shown(1)[-1]
    assert (world.merged(1), world.labels(1)) == (False, {"reviewed"})


@slow
def test_an_offer_that_was_just_replaced_needs_the_commit(offer):
    world = offer()
    head = world.push(1, {"more.txt": "x"})
    world.run(1)
    assert len(world.shown(1)) == 1, "the old offer is hidden"
    typed(world, "ship")
    assert "has replaced another commit" in world.shown(1)[-1]
    typed(world, f"ship {head[:7].upper()}")
    assert world.merged(1)


@slow
@pytest.mark.parametrize(
    ("by", "rule", "merges"),
    [("outsider", "forks", False), ("outsider", "never", True), ("maintainer", "always", False)],
)
def test_require_sha(make_world, by, rule, merges):
    world = make_world(settings={"merge": {"require-sha": rule}, "review": {"scope": "all"}})
    world.run(world.pull(by=by))
    typed(world, "ship")
    assert world.merged(1) == merges
    assert merges or f"/pipeline ship {world.sim.head(1)[:12]}" in world.shown(1)[-1]


@slow
@pytest.mark.parametrize("findings", [[], [finding()]])
def test_an_early_approval_waits_for_the_review_and_falls_with_it(world, findings):
    world.script(review=[reviewed(*findings)])
    typed(world, f"ship {world.sim.head(world.pull())}")
    assert world.merged(1) == (not findings)
    assert not findings or "a later review asked for changes" in world.shown(1)[-1]


@slow
def test_a_blocked_commit_ships_only_after_a_pass(offer):
    world = offer(review=[reviewed(finding())])
    typed(world, f"ship {world.sim.head(1)}")
    assert "type `/pipeline pass` and then" in world.shown(1)[-1]
    typed(world, "pass")
    assert not world.merged(1)
    typed(world, "ship")
    assert world.merged(1)


@slow
def test_a_stacked_pull_request_is_not_merged_and_survives_the_merge_below(offer):
    world = offer()
    world.sim.set_branch("upper", world.sim.head(1))
    world.run(world.pull(branch="upper", base="feature"))
    typed(world, "ship", 2)
    assert "stacked on `feature`" in world.shown(2)[-1]
    typed(world, "ship delete-branch")
    assert world.get(2)["state"] == "open"
    assert "the branch was kept" in world.card(1)


@slow
def test_an_approval_carries_over_our_repair_of_the_premerge_checks(offer):
    world = offer(premerge=["test -z $(grep -rlx new --exclude-dir=.git)"], fix={"rework": "all"})
    world.script(repair=[completed({"feature.txt": "better\n"})])
    typed(world, "ship")
    assert world.sim.read_file("feature.txt") == "better\n"
    assert len(world.calls("review")) == 2


@slow
def test_a_branch_that_is_behind_is_updated_and_merged_without_a_new_review(offer):
    world = offer(rules=Rules(checks=["pipeline"], strict=True))
    world.sim.commit("main", {"other.txt": "x"})
    typed(world, "ship")
    assert world.merged(1)
    assert len(world.calls("review")) == 1


@slow
def test_one_that_waits_for_its_author_does_not_hold_up_the_line(offer):
    world = offer(rules=Rules(strict=True), premerge=[{"name": "full", "run": "test ! -f feature.txt"}])
    world.run(world.pull(branch="second"))
    world.sim.commit("main", {"other.txt": "x"})
    assert typed(world, "ship").outcome == "needs-human"
    typed(world, "ship", 2)
    assert (world.merged(1), world.merged(2)) == (False, True)


@slow
def test_a_personal_token_ships_nothing_by_itself_and_leaves_no_labels(offer):
    world = offer(**PERSONAL)
    assert world.run(1).outcome == "empty"
    world.sim.rest("maintainer", "PUT", "pulls/1/merge", {})
    world.run(1)
    assert world.labels(1) == set()
