"""What follows from anyone's revert."""

import json

import pytest

from tests.stages.pull.merged import (
    audit,
    deployed,
    failed_deploy,
    finish_deploy,
    press_merge,
    revert_by_hand,
    shipped,
    typed,
)
from tests.world import DEPLOY


@pytest.mark.parametrize("how", ["by hand", "by the button"])
def test_a_neighbours_retry_does_not_deploy_what_was_reverted(quick, how):
    world = quick()
    _, first, bad = shipped(world)
    second = world.pull(branch="b")
    merge = press_merge(world, second)
    typed(world, second, "deploy")
    finish_deploy(world, second, "failure")
    revert_by_hand(world, bad) if how == "by hand" else by_button(world, first)
    typed(world, second, "retry")
    assert deployed(world) == [merge] and "has reverted since" in world.shown(second)[-1]

    third = world.pull(branch="c")
    press_merge(world, third)
    typed(world, third, "deploy")
    finish_deploy(world, third)
    world.run(second)
    assert len(deployed(world)) == 2 and "Shipped" in world.card(second)


def put_back_by_merge_commits(world, pull):
    revert = typed(world, pull, "revert").pull_request
    press_merge(world, revert, "merge")
    world.run(revert)
    press_merge(world, typed(world, revert, "revert").pull_request, "merge")


def followed_by_a_like_name(world, pull):
    press_merge(world, world.pull({"other.txt": "1\n"}, branch=f"revert-{pull}-factor-auth"))


@pytest.mark.slow
@pytest.mark.parametrize("happens", [put_back_by_merge_commits, followed_by_a_like_name])
def test_a_change_that_still_stands_stops_no_neighbours_deploy(world, happens):
    first, second = world.pull(branch="a"), world.pull(branch="b")
    merges = [press_merge(world, pull, "merge") for pull in (first, second)]
    happens(world, first)
    typed(world, second, "deploy")
    assert deployed(world) == merges[1:]


@pytest.mark.slow
def test_a_commit_that_is_live_gets_its_release_though_an_older_one_is_reverted(make_world):
    world = make_world(settings={"release": ["release.yml"]}, files={".github/workflows/release.yml": DEPLOY})
    older, pull = world.sim.commit("main", {"app.txt": "40\n"}), world.pull()
    world.run(pull)
    typed(world, pull, "ship deploy release")
    revert_by_hand(world, older)
    finish_deploy(world, pull)
    assert len(world.dispatched("release.yml")) == 1


@pytest.mark.parametrize("undone", [(0,), (1,), (0, 1)])
def test_a_revert_of_some_commits_stops_a_deploy_and_one_of_all_is_a_revert(quick, undone):
    world = quick()
    pull = world.pull({"app.txt": "42\n"})
    commits = [world.sim.head(pull), world.push(pull, {"typo.txt": "x\n"})]
    merge = press_merge(world, pull, "merge")
    typed(world, pull, "deploy")
    finish_deploy(world, pull, "failure")
    for index in undone:
        revert_by_hand(world, commits[index])
    typed(world, pull, "retry")
    assert deployed(world) == [merge] and ("Reverted" in world.card(pull)) == (len(undone) == 2)


def test_a_retry_does_not_deploy_what_was_reverted(quick):
    world = quick()
    issue, pull, merge = failed_deploy(world)
    revert = revert_by_hand(world, merge)
    typed(world, pull, "retry")
    assert deployed(world) == [merge] and f"Reverted by `{revert[:7]}`" in world.shown(pull)[-1]
    assert world.get(issue)["state"] == "open" and "shipping" not in world.labels(pull)


@pytest.mark.slow
def test_status_recommends_no_retry_after_a_revert(world):
    _, pull, merge = failed_deploy(world)
    assert "retry" in world.cli("status", pull).stdout
    revert_by_hand(world, merge)
    assert "retry" not in world.cli("status", pull).stdout


def by_button(world, pull, **options):
    """Squashed with the title alone, so that only its branch says what it is."""
    revert = world.pull({"app.txt": "41\n"}, branch=f"revert-{pull}-fix/1", body=f"Reverts #{pull}", **options)
    world.sim.rest("maintainer", "PUT", f"pulls/{revert}/merge", {"merge_method": "squash", "commit_message": ""})


def undone_and_redone(world, pull, merge):
    world.sim.commit("main", {"app.txt": "42\n"}, f"Reapply\n\nThis reverts commit {revert_by_hand(world, merge)}.")


def tried_and_put_back(world, pull, merge):
    log = f'* Revert "It"\n\nThis reverts commit {merge}.\n\n* Reapply "It"\n\nThis reverts commit {"1" * 40}.'
    world.sim.commit("main", {"other.txt": "1\n"}, f"A squash\n\n{log}")


def named_alike(world, pull, merge):
    press_merge(world, world.pull({"other.txt": "1\n"}, branch=f"revert/{pull}-factor-auth"))


def long_after(world, pull, merge):
    for n in range(50):
        world.sim.advance(60)
        press_merge(world, world.pull(branch=f"later-{n}", by="outsider"))
    revert_by_hand(world, merge)
    for n in range(120):
        world.sim.commit("main", {"busy.txt": f"{n}\n"})


@pytest.mark.parametrize(
    ("happens", "is_revert"),
    [
        pytest.param(lambda world, pull, merge: revert_by_hand(world, merge), True, id="git revert"),
        pytest.param(lambda world, pull, merge: revert_by_hand(world, merge[:9]), True, id="a short id"),
        pytest.param(lambda world, pull, merge: revert_by_hand(world, world.sim.head(pull)), True, id="of the head"),
        pytest.param(lambda world, pull, merge: by_button(world, pull), True, id="the button"),
        pytest.param(long_after, True, id="in a busy repository", marks=pytest.mark.slow),
        pytest.param(lambda world, pull, merge: by_button(world, pull, by="outsider"), False, id="a fork's branch"),
        pytest.param(lambda world, pull, merge: revert_by_hand(world, "0" * 40), False, id="of another commit"),
        pytest.param(lambda world, pull, merge: by_button(world, 999), False, id="of no pull request"),
        pytest.param(undone_and_redone, False, id="undone and redone"),
        pytest.param(tried_and_put_back, False, id="within one squash"),
        pytest.param(named_alike, False, id="a branch that is named alike"),
    ],
)
def test_a_sweep_notices_a_revert(quick, happens, is_revert):
    world = quick()
    issue, pull, merge = shipped(world)
    happens(world, pull, merge)

    ended = world.run(sender="wake")
    assert ended.outcome == ("needs-human" if is_revert else "empty"), ended.detail

    assert ("Reverted" in world.card(pull), world.get(issue)["state"] == "open") == (is_revert, is_revert)
    assert "in-work" not in world.labels(issue)
    before = len(world.sim.history)
    world.run(sender="wake")
    assert len(world.sim.history) == before


def test_an_issue_that_is_closed_again_stays_closed(quick):
    world = quick()
    issue, pull, merge = shipped(world)
    revert_by_hand(world, merge)
    world.run()
    world.sim.rest("maintainer", "PATCH", f"issues/{issue}", {"state": "closed"})
    world.run(pull), world.run()
    assert world.get(issue)["state"] == "closed"


def test_a_revert_spends_the_approval_of_an_issue_that_had_stayed_open(quick):
    world = quick()
    world.sim.readings.bot_merges_close_issues = False
    issue, pull = world.offered()
    world.sim.rest("bot", "PUT", f"pulls/{pull}/merge", {"merge_method": "squash"})
    revert_by_hand(world, world.sim.tip())
    world.run(pull), world.run()
    assert (world.labels(issue), world.pulls()) == ({"needs-decision"}, [pull])
    world.unlabel(issue, "needs-decision")
    world.run(issue)
    assert (world.get(issue)["state"], world.labels(issue), world.pulls()) == ("open", set(), [pull])


def test_a_late_notice_leaves_the_next_fix_alone(quick):
    world = quick()
    issue, pull, merge = shipped(world)
    revert_by_hand(world, merge)
    world.sim.rest("maintainer", "PATCH", f"issues/{issue}", {"state": "open"})
    again = typed(world, issue, "fix").pull_request
    world.run()
    assert "Reverted" in world.card(pull) and "Ready to ship" in world.card(again) and "in-work" in world.labels(issue)


@pytest.mark.slow
def test_the_audit_and_the_report_know_a_revert(world):
    _, pull, _ = shipped(world)
    revert = typed(world, pull, "revert").pull_request
    typed(world, revert, "ship")

    links = audit(world, revert)
    assert all(link["holds"] for link in links.values()) and "git's own revert" in links["review"]["text"]
    assert audit(world, pull)["revert"]["sha"] == world.sim.tip()
    found = json.loads(world.cli("report", "--json").stdout)
    assert [found[key] for key in ("merged", "merged-fixes", "reverted")] == [2, 1, 1]
