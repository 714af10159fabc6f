"""What stops an item in any stage: a hold, damaged records, leases, bounds and caps."""

from dataclasses import replace

import pytest

from pipeline.engine.engine import Engine
from pipeline.engine.loop import advance
from pipeline.protocol.orders import Result
from pipeline.protocol.steps import Work
from pipeline.stages import still_wanted
from tests.world import finding, reviewed


class Crash(BaseException):
    pass


def crash():
    raise Crash


def record_id(world, number, kind):
    return next(c["id"] for c in world.comments(number) if f" kind={kind} " in c["body"])


def tamper(world, number, how, kind="verdict"):
    path = f"issues/comments/{record_id(world, number, kind)}"
    world.sim.rest("maintainer", *(("DELETE", path) if how == "deleted" else ("PATCH", path, {"body": "Fine."})))


def reviewed_pull(world):
    pull = world.pull()
    world.run(pull)
    return pull


def test_anyones_hold_stops_everything(world):
    pull = reviewed_pull(world)
    world.say(pull, "/pipeline ship")
    world.label(pull, "hold", by="triager")
    writes = world.writes()
    assert "`hold`" in world.run(pull).detail
    assert (world.writes(), world.merged(pull)) == (writes, False)


@pytest.mark.parametrize(("remover", "put_back"), [("triager", True), ("maintainer", False)])
def test_only_a_maintainer_lifts_a_maintainers_hold(world, remover, put_back):
    pull = world.pull()
    world.label(pull, "hold")
    world.unlabel(pull, "hold", by=remover)
    world.run(pull)
    assert ("hold" in world.labels(pull), not world.calls()) == (put_back, put_back)


@pytest.mark.slow
def test_a_hold_on_the_issue_holds_its_pull_request(world):
    issue, pull = world.offered()
    world.say(pull, "/pipeline ship")
    world.label(issue, "hold")
    assert world.run(pull).detail.startswith(f"#{pull}: #{issue} is on `hold`")
    assert not world.merged(pull)


@pytest.mark.parametrize("how", ["edited", "deleted"])
@pytest.mark.slow
def test_damage_closes_the_gate_is_said_once_and_a_review_starts_afresh(world, how):
    pull = reviewed_pull(world)
    world.say(pull, "/pipeline ship")
    tamper(world, pull, how)
    assert [world.run(pull).outcome for _ in range(2)] == ["needs-human"] * 2
    [notice] = [text for text in world.shown(pull) if "cannot be trusted" in text]
    assert f"was {how}" in notice
    assert "@maintainer Type `/pipeline review`" in notice

    world.say(pull, "/pipeline review")
    assert world.run(pull).verdict == "APPROVE"
    assert (len(world.calls("review")), world.merged(pull)) == (2, False)
    world.say(pull, "/pipeline ship deploy")
    world.run(pull)
    assert (world.merged(pull), len(world.dispatched())) == (True, 1)


@pytest.mark.slow
def test_a_new_chain_remembers_the_deploy(world):
    pull = reviewed_pull(world)
    world.say(pull, "/pipeline ship deploy")
    world.run(pull)
    tamper(world, pull, "deleted")
    assert "`/pipeline retry`" in world.run(pull).detail
    world.say(pull, "/pipeline retry")
    world.sim.finish_run(world.dispatched()[0]["id"])
    assert "deployed" in world.run(pull).detail
    assert len(world.dispatched()) == 1


def test_damage_on_an_issue_that_is_none_of_ours_is_not_announced(world):
    issue = world.issue(labels=(), triage=None)
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{world.say(issue, 'Stale?', by='bot')}")
    writes = world.writes()
    assert world.run().outcome == "empty"
    assert world.writes() == writes


def test_a_record_of_a_newer_format_stops_the_item_with_a_message(world):
    issue = world.issue()
    world.say(issue, "<!-- pp:record v=3 shape=unknown -->", by="bot")
    assert [world.run(issue).outcome for _ in range(2)] == ["needs-human"] * 2
    assert sum("A newer version" in text for text in world.shown(issue)) == 1
    assert not world.calls()


def test_a_lease_holds_until_its_deadline_and_then_anyone_takes_over(world):
    pull = world.pull()
    world.during["review"] = crash
    with pytest.raises(Crash):
        world.run(pull)
    world.sim.advance(39 * 60)
    assert (world.run(pull).outcome, world.calls()) == ("empty", [])
    world.sim.advance(60)
    assert world.run(pull).verdict == "APPROVE"


def test_a_maintainer_can_say_that_a_run_outside_actions_has_died(world):
    pull = world.pull()
    world.during["review"] = crash
    with pytest.raises(Crash):
        world.run(pull)
    assert "If that run has died, type `/pipeline retry`" in world.run(pull).detail
    world.say(pull, "/pipeline retry")
    assert world.run(pull).verdict == "APPROVE"


def test_a_lease_ends_with_the_attempt_that_took_it(world):
    pull = world.pull()
    run = world.sim.add_run(world.sim.tip(), "pipeline.yml", None, event="workflow_dispatch")
    world.during["review"] = crash
    with pytest.raises(Crash):
        world.run(pull, GITHUB_RUN_ID=str(run))
    assert world.run(pull).verdict is None
    world.sim.finish_run(run, "cancelled")
    assert world.run(pull).verdict == "APPROVE"


def test_a_worker_that_loses_the_race_hides_its_comment_and_does_no_work(world):
    pull = world.pull()

    def second_worker_first(request, proceed):
        if request.write:
            world.sim.intercept = None
            world.run(pull)
        return proceed()

    world.sim.intercept = second_worker_first
    world.run(pull)
    cards = [c for c in world.comments(pull) if "<!-- pp:card -->" in c["body"]]
    assert ([card["hidden"] for card in cards], len(world.calls("review"))) == ([False, True], 1)


@pytest.mark.slow
def test_three_starts_without_success_ask_a_person_and_a_retry_buys_one_more(world):
    world.script(review=[{"say": "I forgot the block."}])
    pull = world.pull()
    assert [world.run(pull).outcome for _ in range(4)] == ["failed", "failed", "needs-human", "needs-human"]
    world.say(pull, "/pipeline retry")
    assert [world.run(pull).outcome for _ in range(2)] == ["needs-human"] * 2
    assert len(world.calls("review")) == 4
    assert [c["hidden"] for c in world.comments(pull) if "kind=asked" in c["body"]] == [True, False]


@pytest.mark.slow
def test_the_daily_cap_waits_says_so_and_lifts_by_itself(make_world):
    world = make_world(settings={"limits": {"agent-runs-per-day": 1}})
    reviewed_pull(world)
    second = world.pull(branch="second")
    assert "agent-runs-per-day" in world.run(second).detail
    assert (len(world.calls()), len(world.shown(second))) == (1, 1)
    world.sim.advance(24 * 3600)
    assert world.run(second).verdict == "APPROVE"


@pytest.mark.slow
def test_the_cost_of_an_issue_and_its_pull_request_is_capped_together(make_world, monkeypatch):
    deliver = Engine.deliver

    def at_two_dollars(*arguments):
        worker = deliver(*arguments)
        return worker.having_finished(worker.last_order, Result(order="", outcome=worker.last_outcome, cost=2.0))

    monkeypatch.setattr(Engine, "deliver", at_two_dollars)
    world = make_world(settings={"limits": {"usd-per-issue": 3}})
    world.script(review=[reviewed(finding())])
    _, pull = world.offered()
    assert "$4.00" in world.card(pull)
    world.say(pull, "/pipeline retry")
    assert "cost $8.00 here, and the cap is $7.00" in world.run(pull).detail
    assert [call["task"] for call in world.calls()] == ["fix", "review", "rework", "review"]


@pytest.mark.parametrize(
    ("meanwhile", "wanted"),
    [
        (lambda world, pull: world.say(pull, "+1", by="outsider"), True),
        (lambda world, pull: world.say(pull, "/pipeline shop"), True),
        (lambda world, pull: world.label(pull, "hold"), False),
        (lambda world, pull: world.push(pull, {"more": ""}), False),
        (lambda world, pull: world.sim.rest("maintainer", "PATCH", f"pulls/{pull}", {"state": "closed"}), False),
    ],
)
def test_an_order_goes_stale_only_for_a_reason(world, meanwhile, wanted):
    pull, engine = world.pull(), world.engine()
    worker = engine.worker()
    step = advance(engine, pull, worker, "plan").step
    assert isinstance(step, Work)
    meanwhile(world, pull)
    view = engine.observer.look(pull, replace(worker, id=step.order.worker))
    assert engine.observer.ask(view, lambda seen: still_wanted(seen, step.order)) is wanted


@pytest.mark.slow
def test_stale_work_is_stopped_while_it_runs(world, monkeypatch):
    monkeypatch.setattr("pipeline.engine.engine.STALE_CHECK", 0.2)
    finished = world.folder / "finished"
    world.script(review=[{"shell": f"sleep 20; touch {finished}", **reviewed()}])
    pull = world.pull()
    world.during["review"] = lambda: world.label(pull, "hold")
    assert world.run(pull).outcome == "needs-human"
    assert not finished.exists()


@pytest.mark.slow
def test_a_stage_performs_only_its_own_steps(world):
    issue = world.issue()
    assert world.run(issue, stage="review").outcome == "empty"
    assert "`review`" in world.run(issue, stage="fix-approved").detail
    assert [call["task"] for call in world.calls()] == ["fix"]


def test_work_that_a_hold_stopped_starts_again_as_soon_as_it_is_lifted(world):
    pull = world.pull()
    world.during["review"] = lambda: world.label(pull, "hold")
    assert world.run(pull).verdict is None
    world.unlabel(pull, "hold")
    assert world.run(pull).verdict == "APPROVE"


def test_a_lasting_fault_fails_the_run_that_met_it_and_then_waits_for_a_person(make_world):
    world = make_world(settings={"agents": {"writer": {"command": ["no-such-program"]}}})
    pull = world.pull()
    assert [world.run(pull).outcome for _ in range(2)] == ["failed", "needs-human"]
    assert "no-such-program" in world.shown(pull)[0]


@pytest.mark.slow
def test_a_run_for_the_closed_issue_finishes_its_pull_requests_deploy(world):
    issue, pull = world.offered()
    world.say(pull, "/pipeline ship deploy")
    world.run(issue)
    world.sim.finish_run(world.dispatched()[0]["id"])
    assert [world.run(issue).outcome for _ in range(2)] == ["done", "empty"]
    assert "shipping" not in world.labels(pull)
