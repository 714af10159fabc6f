"""GitHub fails, lags or refuses. The outcome is clear, and nothing is sent twice."""

import re

import pytest

from pipeline.simulator import LostReply, RateLimits, Reply


def is_comment(request):
    return request.write and (request.path.endswith("/comments") or b"addComment" in request.body)


def leases(world, number):
    return len({id for each in world.comments(number) for id in re.findall(r"kind=started id=(\d+)", each["body"])})


def once(world, when, fault):
    def intercept(request, proceed):
        if request.token != world.token or not when(request):
            return proceed()
        world.sim.intercept = None
        return fault(proceed)

    world.sim.intercept = intercept


def lose_the_reply(proceed):
    proceed()
    raise LostReply


def answer(status, body, **headers):
    return Reply(status, body, headers=headers)


def test_a_write_whose_reply_is_lost_is_found_and_not_sent_again(world):
    pull = world.pull()
    once(world, is_comment, lose_the_reply)
    assert world.run(pull).verdict == "APPROVE"
    assert leases(world, pull) == 1


def test_a_write_that_never_shows_ends_failed_and_is_not_sent_again(world):
    pull = world.pull()
    once(world, is_comment, lambda _: answer(502, {"message": "Bad gateway"}))
    assert (world.run(pull).outcome, leases(world, pull)) == ("failed", 0)
    assert world.run(pull).verdict == "APPROVE"


def test_reads_that_miss_a_new_comment_duplicate_nothing(world):
    pull = world.pull()
    world.sim.readings.comment_lag = 2
    assert world.run(pull).verdict == "APPROVE"
    world.sim.readings.comment_lag = 0
    cards = sum("<!-- pp:card -->" in comment["body"] for comment in world.comments(pull))
    assert (leases(world, pull), cards, len(world.calls())) == (1, 1, 1)


def test_a_write_held_back_by_a_rate_limit_is_decided_again(world):
    pull = world.pull()

    def limited(_):
        world.label(pull, "hold")
        return answer(403, {"message": "You have exceeded a secondary rate limit"}, **{"retry-after": "60"})

    once(world, is_comment, limited)
    assert "`hold`" in world.run(pull).detail
    assert leases(world, pull) == 0


def test_a_spent_rate_limit_says_when_to_come_back(world):
    pull = world.pull()
    world.sim.state.rate_limits = RateLimits(graphql_per_hour=2)
    ended = world.run(pull)
    assert ended.outcome == "failed"
    assert "Try again after 2027-01-01 01:00" in ended.detail


@pytest.mark.parametrize(
    "reply",
    [
        answer(500, {}),
        answer(200, {"data": {"q0": None}, "errors": [{"message": "Something went wrong"}]}),
        answer(200, {"data": {}}),
        Reply(200, raw=b"<html>"),
    ],
    ids=["5xx", "partial", "empty", "not JSON"],
)
def test_a_broken_read_is_a_failure_and_never_an_empty_queue(world, reply):
    issue = world.issue()
    world.sim.intercept = lambda request, proceed: reply
    assert world.run(issue).outcome == "failed"
    assert world.writes() == 0


@pytest.mark.parametrize(
    ("mishap", "said"),
    [
        (lambda sim, number: sim.transfer(number), "deleted, moved"),
        (lambda sim, number: sim.delete_issue(number), "deleted, moved"),
        (lambda sim, number: sim.rest("maintainer", "PUT", f"issues/{number}/lock"), "is locked"),
    ],
    ids=["transferred", "deleted", "locked"],
)
@pytest.mark.slow
def test_an_item_that_cannot_be_worked_on_says_so_and_the_sweep_goes_on(world, mishap, said):
    first, second = world.issue(), world.issue()

    def just_then(proceed):
        mishap(world.sim, first)
        return proceed()

    once(world, is_comment, just_then)
    world.run(stage="fix-approved")
    assert world.labels(second) == {"approved", "in-work"}
    ended = world.run(first)
    assert ended.outcome == "needs-human"
    assert said in ended.detail


@pytest.mark.slow
def test_a_strangers_flood_hides_no_command(world):
    pull = world.pull()
    world.run(pull)
    for n in range(350):
        world.say(pull, f"/pipeline dispute {n}\n<!-- pp:record v=9 -->", by="outsider")
        if n == 200:
            world.say(pull, "/pipeline ship")
    assert world.run(pull).outcome == "done"
    assert world.merged(pull)


@pytest.mark.slow
def test_a_push_that_fails_frees_its_lease_for_the_next_run(world):
    issue = world.issue()
    once(world, lambda request: request.write and request.kind == "git", lambda _: answer(502, {}))
    assert world.run(issue).outcome == "failed"
    assert world.run(issue).verdict == "APPROVE"
