"""What the fault points and the schedules have found."""

import pytest

from tests.promises.faults import Bench
from tests.promises.races import play


@pytest.fixture(scope="module")
def strike(tmp_path_factory):
    """Strikes at the last write of this kind in an act."""
    bench = Bench(tmp_path_factory.mktemp("fast"))

    def at(story, act, what, fault):
        points = (
            point for point in bench.points([story], [fault]) if point.act == act and what in point.what.split("+")
        )
        return bench.strike(list(points)[-1])

    return at


def test_a_sweep_does_not_take_up_its_own_lease_again(strike):
    assert not strike("rework", 0, "push", "server error")


def test_the_last_card_is_written_even_if_the_first_try_fails(strike):
    assert not strike("rework", 1, "updateIssueComment", "server error")


def test_a_follow_up_issue_that_is_refused_once_is_not_dropped(strike):
    strike("happy path", 1, "issues", "forbidden")


def test_a_new_contract_waits_for_the_worker_that_is_about_to_open_a_pull_request():
    play("fix", "to_deed to_deed to_deed approve:4 overtake")


@pytest.mark.parametrize("there_and_back", ["retarget:1", "force_push:2"])
def test_a_pass_ends_with_its_epoch(there_and_back):
    assert not play("rejected finding", f"command:3 {there_and_back} ship:1").world.merged(2)


def test_a_merge_waits_for_its_own_required_status(strike):
    assert not strike("merge queue", 1, "statuses", "server error")


def test_two_workers_in_a_handoff_come_to_one_question():
    race = play("dead end", "to_write:2 to_write to_write to_write to_write to_write:1 to_write:2")
    assert len(race.world.shown(1)) == 1


def test_a_loser_on_an_issue_is_hidden_while_its_pull_request_is_on_hold():
    play("outsider's issue", "to_write:2309 to_end:9945 hold:7492")


def test_a_loser_on_an_issue_is_hidden_while_its_pull_request_is_damaged():
    play("merge queue", "to_write:958 to_write:7423 tamper:886 approve:1642 to_write:692 request:7245 to_end:2976")


def test_a_retargeted_pull_request_is_not_opened_again():
    play("fix", "to_deed:4093 to_write:2008 to_write:6568 to_write:3493 to_write:1166 to_write:4673 retarget:3178")


@pytest.mark.parametrize("moves", ["to_deed:300 tamper:4465", "to_deed:3645 tamper:2713"])
def test_a_queued_pull_request_leaves_the_queue_when_its_intent_is_damaged(moves):
    assert not play("merge queue", moves).world.merged(2)


def test_shipping_is_put_back_after_a_stale_worker_removes_it():
    moves = "to_write:2934 to_write:4164 to_write:8881 retarget:8047 obey:8354 to_write:6712 to_end:2960"
    assert len(play("merge queue", moves, token="maintainer", comment_lag=1).world.dispatched()) == 1


@pytest.mark.parametrize(
    ("start", "moves"),
    [
        ("merged", "to_deed:2359 tamper:1656"),
        ("offered", "ship:1306 to_deed:7997 merge:2200 drop_branch:1371 to_deed:5395 tamper:7533 to_end:6647"),
    ],
)
def test_a_deploy_whose_intent_was_damaged_is_not_repeated(start, moves):
    assert len(play(start, moves).world.dispatched()) == 1


def test_a_slow_workers_losing_record_in_the_old_chain_is_no_new_damage():
    moves = "push:852 to_write:7125 push:3096 ship:1724 to_write:933 to_write:3823 to_write:8937 to_write:8214"
    race = play("rejected finding", f"{moves} tamper:7279 overtake:1643")
    assert not [text for text in race.world.shown(2) if "is missing" in text]


def test_a_slow_workers_record_after_a_deleted_one_closes_the_gate_again():
    race = play("two deploys", "to_write:7721 tamper:6041 obey:8017")
    assert [text for text in race.world.shown(1) if "is missing" in text]
