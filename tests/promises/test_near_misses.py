"""Stories in which one gate alone stands between the pipeline and a broken promise."""

import pytest

from pipeline.engine.loop import advance
from pipeline.protocol.questions import ItemByNumber
from pipeline.protocol.writes import Enqueue, Merge
from pipeline.simulator import Rules
from tests.promises.faults import comment_in
from tests.promises.markers import record_in
from tests.stages.pull.steps import crash, deployed, typed
from tests.stages.pull.telling import BLOCKS, PASSES, count, crash_at_push, ready

pytestmark = pytest.mark.slow


def before_first(github, method, act, when=lambda *arguments: True):
    """`act` happens once, just before such a call of the client's."""
    real = getattr(github, method)

    def delayed(*arguments, **options):
        if when(*arguments):
            setattr(github, method, real)
            act()
        return real(*arguments, **options)

    setattr(github, method, delayed)


def test_a_triagers_ship_label_does_not_replace_a_maintainers_approval(world):
    ready(world)
    world.say(1, "/pipeline ship")
    world.label(1, "ship", by="triager")
    world.run(1)
    assert world.merged(1)


def test_an_approval_ends_with_a_force_push_that_is_taken_back(world):
    head = world.sim.head(ready(world))
    world.say(1, "/pipeline ship")
    world.push(1, {"other.txt": "x"}, parent="main")
    world.sim.set_branch("feature", head)
    world.run(1)
    assert (world.merged(1), count(world, "review")) == (False, 2)


def test_an_approval_does_not_carry_over_a_rework(world):
    head = world.sim.head(ready(world, BLOCKS, PASSES))
    world.say(1, "/pipeline fix")
    typed(world, f"ship {head}")
    assert (world.merged(1), count(world, "rework"), world.labels(1)) == (False, 1, {"reviewed"})


def test_a_base_merge_is_reviewed_if_the_pass_of_its_parent_is_gone(world):
    world.sim.set_rules(Rules(strict=True))
    ready(world, BLOCKS)
    world.sim.commit("main", {"other.txt": "x"})
    waiver = world.say(1, "/pipeline pass")
    world.say(1, f"/pipeline ship {world.sim.head(1)}")
    crash_at_push(world, 1, after=True)
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{waiver}")
    world.run(1)
    assert (world.merged(1), count(world, "review")) == (False, 2)


def test_premerge_runs_only_once_for_an_approved_commit(make_world, tmp_path):
    runs = tmp_path / "runs"
    world = make_world(settings={"premerge": [{"name": "full", "run": f"echo ran >> '{runs}'"}]})
    ready(world)
    assert not runs.exists()
    world.say(1, "/pipeline ship")
    crash(world, 1, Merge, sent=False)
    world.run(1)
    assert (world.merged(1), runs.read_text()) == (True, "ran\n")


def test_a_push_in_the_instant_before_the_merge_queue_is_not_queued(world):
    world.sim.set_rules(Rules(queue=True))
    ready(world)
    world.say(1, "/pipeline ship")
    engine = world.engine()

    def push():
        world.push(1, {"late.txt": "x"})

    before_first(engine.observer.github, "perform", push, when=lambda write: isinstance(write, Enqueue))
    advance(engine, 1, engine.worker())
    assert count(world, "review") == 2
    assert "AddedToMergeQueueEvent" not in [change.action for change in world.sim.history]


def test_a_merge_by_hand_of_a_later_commit_is_not_deployed(world):
    ready(world)
    world.say(1, "/pipeline ship deploy")
    crash(world, 1, Merge, sent=False)
    world.push(1, {"late.txt": "x"})
    world.sim.rest("maintainer", "PUT", "pulls/1/merge", {})
    world.run(1)
    assert deployed(world) == []


def test_the_default_branch_of_a_fork_is_not_deleted(make_world):
    world = make_world(settings={"review": {"scope": "all"}})
    ready(world, by="outsider", branch="main")
    world.say(1, f"/pipeline ship {world.sim.head(1)} delete-branch")
    world.run(1)
    assert world.merged(1)
    assert not [each for each in world.sim.log if "git-receive-pack" in each.request.target]


def stalls_after(world, kind):
    """The worker stands still, once, until the dispatch's lease in such a comment has ten seconds left."""

    def stall(request, proceed):
        reply = proceed()
        if request.write and (record := record_in(comment_in(request))) and record.kind == kind:
            world.sim.intercept = None
            world.sim.advance(590)
        return reply

    world.sim.intercept = stall


def test_a_worker_that_stood_still_after_its_intent_leaves_the_dispatch_to_the_next(world):
    ready(world)
    world.say(1, "/pipeline ship deploy")
    crash(world, 1, Merge, sent=True)
    world.sim.advance(600)
    stalls_after(world, "started")
    world.run(1)
    assert (world.merged(1), world.sim.intercept, deployed(world)) == (True, None, [])
    world.sim.advance(10)
    world.run(1)
    assert len(deployed(world)) == 1


def test_a_worker_that_stood_still_before_its_merge_takes_a_new_lease_for_the_dispatch(world):
    ready(world)
    stalls_after(world, "intent")
    typed(world, "ship deploy")
    records = filter(None, (record_in(comment["body"]) for comment in world.comments(1)))
    assert [record.kind for record in records][-2:] == ["intent", "started"]
    assert len(deployed(world)) == 1


def test_a_hold_is_seen_after_a_long_wait_between_the_snapshot_and_the_write(world):
    number, engine = world.pull(), world.engine()

    def wait():
        world.label(number, "hold")
        world.sim.advance(60)

    before_first(engine.observer.github, "answers", wait, when=lambda question, _: question != ItemByNumber(number))
    assert "`hold`" in advance(engine, number, engine.worker()).detail
    assert world.writes() == 0


def test_a_stop_mentions_the_maintainer_once_and_says_what_to_type(world):
    world.sim.set_rules(Rules(reviews=1))
    ready(world)
    typed(world, "ship")
    world.run(1)
    stops = [text for text in world.shown(1) if "/pipeline retry" in text]
    assert ["@maintainer" in text for text in stops] == [True]
