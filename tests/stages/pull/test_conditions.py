"""Each condition for a merge, tried against a direct merge, a merge queue and the commit status."""

from dataclasses import replace

import pytest

from pipeline import stages
from pipeline.protocol.branches import for_repair
from pipeline.protocol.entries import Heard, Intent, Opened, Prepared
from pipeline.protocol.questions import PullsFrom, PullSummary, Tip
from pipeline.protocol.snapshot import Check, EventKind
from pipeline.protocol.writes import Dequeue, Merge
from pipeline.simulator import Rules
from pipeline.stages.pull import conditions, merge
from tests.built import BOT, HEAD, OLD, event, heard, labels, pull_state, requests_changes, says
from tests.stages.pull.steps import typed
from tests.stages.pull.test_rules import BLOCKED, PASSED, SHIP, lease

APPROVED = [PASSED, SHIP, Intent(cites="2:0", approver="maintainer", options=(), checks=()), labels("shipping", BOT)]
GREEN = Check("pipeline", "passed")
UNANNOUNCED = Prepared(lease=0, task="update", commit=HEAD, parent=OLD, branch="feature")
REPAIR = PullSummary(9, "open", "", "", BOT, for_repair(pull_state().number, HEAD, None), "main", False, frozenset())
ASKED_AGAIN = heard("review", ends_approval="2:0")


def case(*later, stays=False, **facts):
    """What keeps it from merging. With `stays`, that leaves it in a merge queue and its status green."""
    return later, facts, stays


# By the name of a condition. A new condition needs a case here.
CASES = {
    "it to be closed": [case(Heard(name="close", cites="9:0"))],
    "`/pipeline follow`": [case(settings="review: {scope: own}")],
    "its repair to be merged in its place": [
        case(
            Opened(pull=9, task="repair"),
            settings="review: {scope: all}\nfix: {rework: all}",
            item={"author": "renovate[bot]"},
            answers={PullsFrom(REPAIR.branch): (REPAIR,)},
        )
    ],
    "a new commit to show": [case(UNANNOUNCED, answers={Tip("acme/demo", "feature"): HEAD})],
    "it to be marked ready": [case(draft=True)],
    "a rework": [case(BLOCKED)],
    "its review": [case(ASKED_AGAIN), case(ASKED_AGAIN, settings="review: {scope: own}")],
    "a conflict to be resolved": [case(conflicts=True)],
    "the project's checks to pass": [case(settings="checks: [make]", stays=True)],
    "GitHub's checks to pass": [
        case(checks=(Check("ci", "failed"),)),
        case(checks=(Check("ci", "held"),)),
        case(checks=(Check("ci", "failed"), Check("lint", "pending"))),
        case(checks=(Check("ci", "pending"),), stays=True),
    ],
    "a change of base": [case(base="other")],
    "a maintainer to lift `/pipeline stop`": [case(heard("stop"))],
    "whoever requested changes": [case(requests_changes())],
    "a maintainer's approval": [case(says("Wait!"))],
    "a new approval": [case(event(EventKind.WITHHELD, None))],
    "a blocking label to be removed": [case(labels("wip", "triager"))],
    "it to be up to date": [case(behind=True, stays=True)],
    "an approving review on GitHub": [case(lacks_approval=True, stays=True)],
    "the pre-merge checks to pass": [case(settings="premerge: [make]", stays=True)],
}
EACH = [pytest.param(name, *each, id=f"{name} {n}") for name, cases in CASES.items() for n, each in enumerate(cases)]


def built(later=(), facts=None, queued=False):
    facts = dict(facts or {})
    entered = [event(EventKind.ENQUEUED, BOT)] if queued else []
    checks = (GREEN, *facts.pop("checks", ()))
    return pull_state(*APPROVED, *entered, *later, checks=checks, queue_required=queued, queued=queued, **facts)


def test_every_condition_has_a_case():
    assert {condition.name for condition in conditions.CONDITIONS} == set(CASES)


def test_with_every_condition_met_it_merges_or_stays_in_the_queue():
    assert isinstance(stages.decide(built()), Merge)
    assert merge.leave_queue(built(queued=True)) is None


@pytest.mark.parametrize(("name", "later", "facts", "stays"), EACH)
def test_a_condition_stops_a_direct_merge(name, later, facts, stays):
    pull = built(later, facts)
    assert next(conditions.unmet(pull))[0].name == name
    assert not isinstance(stages.pull.flow(pull).step, Merge)


@pytest.mark.parametrize(("name", "later", "facts", "stays"), EACH)
def test_a_condition_takes_it_out_of_the_merge_queue(name, later, facts, stays):
    assert isinstance(stages.decide(built(later, facts, queued=True)), Dequeue) is not stays


@pytest.mark.parametrize(("name", "later", "facts", "stays"), [each for each in EACH if "base" not in each.id])
def test_a_condition_takes_the_green_status_back(name, later, facts, stays):
    pull = built(later, facts)
    status = merge.commit_status(pull, stages.pull.flow(pull).status)
    assert (
        status is None
        if stays
        else (status.state, status.description) == ("pending", f"Not merged: waiting for {name}")
    )


def test_a_review_that_is_under_way_is_not_wasted_by_a_late_check():
    pull = pull_state(lease("another", 40), checks=(Check("ci", "failed"),))
    assert next(conditions.unmet(pull))[0].name == "its review"


def test_a_pending_check_leaves_it_in_the_queue_but_turns_no_status_green():
    pull = pull_state(*APPROVED, checks=(replace(GREEN, state="pending"), Check("ci", "pending")))
    assert merge.commit_status(pull, stages.pull.flow(pull).status) is None


def our_status(world):
    statuses = world.sim.rest("maintainer", "GET", f"commits/{world.sim.head(1)}/status")["statuses"]
    return next((each["state"], each["description"]) for each in statuses if each["context"] == "pipeline")


@pytest.mark.slow
def test_a_premerge_entry_that_was_just_added_fails_in_the_queue(offer):
    world = offer(rules=Rules(queue=True))
    typed(world, "ship")
    world.configure(premerge=["test ! -e feature.txt"])
    world.run(1)
    assert world.sim.state.queue == []
    assert our_status(world) == ("pending", "Not merged: waiting for the pre-merge checks to pass")


@pytest.mark.slow
def test_a_late_failure_on_github_shows_in_the_status_until_the_check_passes(offer):
    world = offer(rules=Rules(queue=True))
    typed(world, "ship")
    world.sim.add_check(world.sim.head(1), "ci", "failure")
    world.run(1)
    assert (world.sim.state.queue, our_status(world)) == (
        [],
        ("pending", "Not merged: waiting for GitHub's checks to pass"),
    )
    world.sim.add_check(world.sim.head(1), "ci", "success")
    world.run(1)
    assert (world.sim.state.queue, our_status(world)[0]) == ([1], "success")


@pytest.mark.slow
def test_a_pending_check_does_not_hide_a_premerge_entry_that_fails_in_the_queue(offer):
    world = offer(rules=Rules(queue=True))
    typed(world, "ship")
    world.sim.add_check(world.sim.head(1), "slow", None)
    world.configure(premerge=["test ! -e feature.txt"])
    world.run(1)
    assert world.sim.state.queue == []


@pytest.mark.slow
def test_the_status_names_a_blocking_label_before_it_was_ever_green(offer):
    world = offer()
    world.label(1, "WIP 🚧")
    typed(world, "ship")
    assert our_status(world) == ("pending", "Not merged: waiting for a blocking label to be removed")
