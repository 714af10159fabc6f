import pytest

from pipeline.errors import UsageError
from pipeline.protocol.writes import Merge
from pipeline.simulator import Rules
from tests.stages.pull.steps import crash, deployed, lose_reply, merge_commit, once, typed

slow = pytest.mark.slow


@slow
@pytest.mark.parametrize(("method", "subject"), [("squash", "(#1)"), ("merge", "Merge pull"), ("rebase", "Add a")])
def test_each_method_deploys_the_commit_that_it_made(offer, method, subject):
    world = offer(merge={"method": method})
    world.sim.commit("main", {"other.txt": "x"})
    typed(world, "ship deploy")
    assert deployed(world) == [world.sim.tip()]
    assert subject in world.sim.hub.objects.commit(world.sim.tip()).message


@slow
def test_a_refusal_names_its_cure_and_retry_merges(offer):
    world = offer()
    world.sim.state.merge_methods = ["merge"]
    assert typed(world, "ship").outcome == "needs-human"
    assert "Allow that method" in world.shown(1)[-1]
    world.sim.state.merge_methods = ["squash"]
    typed(world, "retry")
    assert (world.merged(1), world.labels(1)) == (True, set())


@slow
def test_a_merge_whose_reply_is_lost_still_deploys(offer):
    world = offer()
    once(world, "/merge", lose_reply)
    typed(world, "ship deploy")
    assert deployed(world) == [merge_commit(world)]


def test_a_merge_made_elsewhere_deploys_and_deletes_nothing(offer):
    world = offer()
    world.say(1, "/pipeline ship deploy delete-branch")
    world.sim.rest("maintainer", "PUT", "pulls/1/merge", {})
    assert "Merged outside the pipeline" in world.run(1).detail
    assert (deployed(world), world.sim.tip("feature")) == ([], world.sim.head(1))


@slow
@pytest.mark.parametrize("meanwhile", ["nothing", "deleted", "narrowed", "held"])
def test_a_merge_by_hand_after_the_intent_is_ours_while_the_word_stands(offer, meanwhile):
    world = offer()
    word = world.say(1, "/pipeline ship deploy")
    crash(world, 1, Merge, sent=False)
    if meanwhile == "deleted":
        world.sim.rest("maintainer", "DELETE", f"issues/comments/{word}")
    if meanwhile == "narrowed":
        world.say(1, "/pipeline ship none")
    if meanwhile == "held":
        world.label(1, "hold")
        world.unlabel(1, "hold")
    world.sim.rest("maintainer", "PUT", "pulls/1/merge", {})
    world.run(1)
    assert len(deployed(world)) == (meanwhile == "nothing")


@slow
def test_queued_is_not_merged_and_the_last_word_chooses_what_follows(offer):
    world = offer(rules=Rules(queue=True))
    assert "In the merge queue" in typed(world, "ship").detail
    typed(world, "ship deploy")
    assert not deployed(world)
    commit = world.sim.advance_queue()
    world.run()
    assert deployed(world) == [commit]


@slow
@pytest.mark.parametrize("gate", ["hold", "check"])
def test_it_leaves_the_queue_when_the_gate_closes(offer, gate):
    world = offer(rules=Rules(queue=True))
    typed(world, "ship")
    world.label(1, "hold") if gate == "hold" else world.sim.add_check(world.sim.head(1), "late", "failure")
    world.run(1)
    assert world.sim.state.queue == []


@slow
def test_it_returns_to_the_queue_by_itself_unless_it_was_evicted(offer):
    world = offer(rules=Rules(queue=True))
    typed(world, "ship")
    world.label(1, "do-not-merge")
    world.run(1)
    assert world.sim.state.queue == []
    world.unlabel(1, "do-not-merge")
    world.run(1)
    assert world.sim.state.queue == [1]
    world.sim.evict(1)
    assert "left the merge queue without a merge: failed checks" in world.run(1).detail
    typed(world, "retry")
    assert world.sim.state.queue == [1]


@slow
def test_a_deploy_that_cannot_be_dispatched_shows_before_the_merge(offer):
    world = offer(files={".github/workflows/deploy.yml": "on: workflow_dispatch\njobs: {}\n"})
    with pytest.raises(UsageError, match="does not declare the input `sha`"):
        typed(world, "ship deploy")
    assert not world.merged(1)
    assert "does not declare the input `sha`" in world.shown(1)[-1]
    assert world.run().exit_status == 2


@slow
def test_the_stages_merge_and_deploy_each_do_their_own_part(offer):
    world = offer()
    typed(world, "ship deploy", stage="deploy")
    assert not world.merged(1)
    world.run(1, stage="merge")
    assert (world.merged(1), deployed(world)) == (True, [])
    world.run(1, stage="deploy")
    assert deployed(world) == [merge_commit(world)]


@slow
def test_a_branch_that_moved_after_the_merge_is_kept(offer):
    world = offer()
    once(world, "/merge", lambda proceed: (proceed(), world.sim.commit("feature", {"later.txt": "x"}))[0])
    typed(world, "ship delete-branch")
    assert world.sim.read_file("later.txt", "feature") == "x"
    assert world.labels(1) == set()


@slow
def test_a_forks_branch_never_holds_up_the_deploy_nor_costs_our_namesake(make_world):
    world = make_world(settings={"review": {"scope": "all"}})
    world.run(world.pull(by="outsider", maintainer_can_modify=False))
    ours = world.sim.commit("feature", {"ours.txt": "x"})
    typed(world, f"ship {world.sim.head(1)} delete-branch deploy")
    assert (world.sim.tip("feature"), len(deployed(world))) == (ours, 1)
