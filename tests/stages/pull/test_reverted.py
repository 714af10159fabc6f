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
from tests.stages.pull.steps import CHOICES, RELEASES
from tests.world import DEPLOY, completed


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("undone", [(0,), (1,), (0, 1)])
def test_a_revert_of_some_commits_stops_a_deploy_and_one_of_all_is_a_revert(quick, undone):
    world = quick()
    pull = world.pull({"app.txt": "42\n"})
    commits = [world.sim.head(pull), world.push(pull, {"typo.txt": "x\n"})]
    merge = press_merge(world, pull, "merge")
    typed(world, pull, "deploy")
    finish_deploy(world, pull, "failure")
    for index in undone:
        revert_by_hand(world, commits[index], [{"app.txt": "41\n"}, {"typo.txt": None}][index])
    typed(world, pull, "retry")
    assert deployed(world) == [merge] and ("Reverted" in world.card(pull)) == (len(undone) == 2)


@pytest.mark.slow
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


def squash_with_a_trial(files):
    return lambda world, pull, merge: world.sim.commit(
        "main", files, f"A squash\n\n* Try\n\nThis reverts commit {merge}."
    )


def undone_and_rewritten(world, pull, merge):
    revert_by_hand(world, merge)
    world.sim.commit("main", {"app.txt": "43\n"})


def redone_without_a_word(world, pull, merge):
    revert_by_hand(world, merge)
    world.sim.commit("main", {"app.txt": "42\n"})


def redone_and_rewritten(world, pull, merge):
    undone_and_redone(world, pull, merge)
    world.sim.commit("main", {"app.txt": "43\n"})


def only_said_to_be_redone(world, pull, merge):
    squash_with_a_trial({"other.txt": "1\n"})(world, pull, revert_by_hand(world, merge))


def only_named_as_the_button_does(world, pull, merge):
    press_merge(world, world.pull({"other.txt": "1\n"}, branch=f"revert-{pull}-fix/1"))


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
        pytest.param(squash_with_a_trial({"other.txt": "1\n"}), False, id="a squash keeps a trial's line"),
        pytest.param(squash_with_a_trial({"app.txt": "43\n"}), False, id="such a squash rewrites the fix"),
        pytest.param(squash_with_a_trial({}), False, id="an empty revert"),
        pytest.param(undone_and_rewritten, True, id="undone and rewritten"),
        pytest.param(redone_without_a_word, False, id="redone without a word"),
        pytest.param(redone_and_rewritten, False, id="redone and rewritten"),
        pytest.param(only_said_to_be_redone, True, id="only said to be redone"),
        pytest.param(only_named_as_the_button_does, False, id="the button's branch with other files"),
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_trials_line_in_a_squash_stops_no_deploy(quick):
    world = quick()
    world.judged = False  # The judge takes a message for a revert.
    first, second = world.pull(branch="a"), world.pull(branch="b")
    merges = [press_merge(world, pull) for pull in (first, second)]
    for merge in merges:
        squash_with_a_trial({"other.txt": merge})(world, first, merge)
    typed(world, second, "deploy")
    assert deployed(world) == merges[1:]


@pytest.mark.slow
def test_a_partial_revert_is_named_and_reopens_nothing(quick):
    world = quick()
    world.script(fix=[completed({"app.txt": "42\n", "unit.txt": "apples\n"})])
    issue, pull, merge = shipped(world)
    revert = revert_by_hand(world, merge)
    world.run()
    assert f"A part of it was reverted by `{revert[:7]}`" in world.card(pull) and world.get(issue)["state"] == "closed"


@pytest.mark.slow
def test_the_card_says_when_a_reverted_change_is_back(quick):
    world = quick()
    _, pull, _ = shipped(world)
    revert = typed(world, pull, "revert").pull_request
    typed(world, revert, "ship")
    typed(world, typed(world, revert, "revert").pull_request, "ship")
    typed(world, pull, "deploy")
    assert "the change is on `main` again" in world.card(pull) and "has been put back" in world.shown(pull)[-1]


def force_push(world, merge):
    world.sim.commit("main", {"other.txt": "1\n"}, parent=world.sim.hub.objects.parents(merge)[0])


@pytest.mark.parametrize(
    ("happens", "said"),
    [
        (force_push, "`main` no longer holds this"),
        (lambda world, merge: world.sim.commit("main", {"app.txt": "41\n"}, "Go back"), "has undone this change"),
    ],
    ids=["a force push", "undone without a word"],
)
@pytest.mark.parametrize("command", ["deploy", "retry"])
def test_nothing_is_deployed_that_the_default_branch_does_not_hold(quick, command, happens, said):
    world = quick()
    _, pull, merge = failed_deploy(world) if command == "retry" else shipped(world)
    before = deployed(world)
    happens(world, merge)
    typed(world, pull, command)
    assert deployed(world) == before and said in world.shown(pull)[-1]


@pytest.mark.slow
@pytest.mark.parametrize("option", ["preview", "release"])
def test_nothing_is_released_until_a_dropped_commit_is_back(quick, option):
    world = quick(settings=CHOICES, files=RELEASES)
    _, pull, merge = shipped(world, f"deploy {option}")
    force_push(world, merge)
    finish_deploy(world, pull)
    assert not world.dispatched(f"{option}.yml") and "no longer holds this commit" in world.shown(pull)[-1]
    world.sim.set_branch("main", merge)
    typed(world, pull, "retry")
    assert len(world.dispatched(f"{option}.yml")) == 1
