"""`/pipeline revert`."""

import pytest

from tests.stages.pull.merged import deployed, failed_deploy, finish_deploy, press_merge, shipped, typed
from tests.world import completed, finding, reviewed


@pytest.mark.slow
def test_a_failed_deploy_is_reverted_and_the_next_fix_is_told_why(make_world):
    world = make_world(settings={"checks": [{"name": "unit", "run": "true"}]})
    issue, pull, merge = failed_deploy(world)
    assert "To undo the merge, type `/pipeline revert`." in world.shown(pull)[-1]
    paid = len(world.calls())

    typed(world, pull, "revert It must stay odd. Fixes #1")
    revert = world.pulls()[-1]
    assert f"#{revert} was opened to revert it" in world.card(pull) and "shipping" not in world.labels(pull)
    assert world.get(revert)["title"] == 'Revert "Give the right answer"' and not world.merged(revert)
    assert "unit passed" in world.card(revert) and "Type `/pipeline ship`" in world.shown(revert)[-1]
    typed(world, pull, "revert")
    assert f"#{revert} is open to revert this" in world.shown(pull)[-1]
    typed(world, revert, "ship deploy")
    finish_deploy(world, revert)

    assert world.sim.read_file("app.txt") == "41\n" and len(world.calls()) == paid
    assert deployed(world) == [merge, world.sim.tip()] and "Shipped" in world.card(revert)
    assert "Reverted" in world.card(pull).partition("\n")[0] and "Shipped" not in world.card(pull)
    assert (world.get(issue)["state"], world.labels(issue)) == ("open", {"needs-decision"})
    assert f"The fix in #{pull} was reverted by #{revert}" in world.shown(issue)[-1]
    world.run()
    assert len(world.calls()) == paid

    again = typed(world, issue, "fix").pull_request
    assert "Ready to ship" in world.card(again)
    assert all(said in world.calls("fix")[-1]["prompt"] for said in (merge, "It must stay odd.", "The disk was full."))


@pytest.mark.parametrize("method", ["squash", "merge", "rebase", "fast-forward"])
@pytest.mark.slow
def test_every_merge_method_is_undone_whole_and_nothing_else(world, method):
    pull = world.pull({"a.txt": "a\n"}, message="Add a")
    head = world.push(pull, {"app.txt": "42\n", "b.txt": "b\n"}, message="Add b")
    if method == "fast-forward":
        world.sim.set_branch("main", head)
    else:
        world.sim.commit("main", {"earlier.txt": "1\n"}, "Add an earlier file")
        press_merge(world, pull, method)
    merge, before = world.sim.tip(), world.sim.commit("main", {"later.txt": "2\n"})

    typed(world, pull, "revert")

    git = world.sim.hub.objects
    commit = git.commit(world.sim.head(world.pulls()[-1]))
    kept = {".github", "app.txt", "later.txt", *([] if method == "fast-forward" else ["earlier.txt"])}
    assert set(git.tree(commit.tree)) == kept and git.read(git.find(commit.sha, "app.txt")[1])[1] == b"41\n"
    assert list(commit.parents) == [before]
    assert commit.message.startswith(f'Revert "Add a"\n\nThis reverts commit {merge}.\n')


@pytest.mark.slow
def test_a_conflict_gets_an_agent_and_a_review(world):
    _, pull, merge = shipped(world)
    world.sim.commit("main", {"app.txt": "42 apples\n"})
    world.script(repair=[completed({"app.txt": "41 apples\n"}, "Undo the answer")], review=[reviewed(finding("P3"))])

    revert = typed(world, pull, "revert").pull_request

    assert f"revert of the pull request, which was merged as {merge}" in world.calls("repair")[0]["prompt"]
    assert "1 minor finding" in world.card(revert)
    typed(world, revert, "ship")
    assert world.sim.read_file("app.txt") == "41 apples\n" and "Reverted" in world.card(pull)


@pytest.mark.parametrize("change", ["a push", "the command is deleted"])
@pytest.mark.slow
def test_the_command_passes_only_its_own_commit(make_world, change):
    world = make_world(settings={"checks": ["true"]})
    pull = world.pull()
    press_merge(world, pull)
    command = world.say(pull, "/pipeline revert")
    world.run(pull, stage="fix-approved")
    revert = world.pulls()[-1]
    if change == "a push":
        world.push(revert, {"more.txt": "more\n"})
    else:
        world.sim.rest("maintainer", "DELETE", f"issues/comments/{command}")
    world.run(revert)
    assert len(world.calls("review")) == 1


@pytest.mark.slow
def test_a_revert_still_needs_its_checks(make_world):
    world = make_world(settings={"checks": [{"name": "unit", "run": "test -e feature.txt"}], "fix": {"max-repairs": 0}})
    pull = world.pull()
    press_merge(world, pull)
    revert = typed(world, pull, "revert").pull_request
    typed(world, revert, f"ship {world.sim.head(revert)}")
    assert "Checks failed" in world.card(revert) and not world.merged(revert)


@pytest.mark.parametrize(
    ("later", "said"),
    [
        ({"app.txt": "41\n"}, "has none of these changes any more"),
        ({"app.txt": "43\n"}, "Both are needed."),
    ],
)
@pytest.mark.slow
def test_a_revert_that_cannot_be_made_says_why_and_can_be_tried_again_or_called_off(world, later, said):
    pull = world.pull({"app.txt": "42\n"})
    press_merge(world, pull)
    world.sim.commit("main", later)
    world.script(repair=[{"answer": {"status": "blocked", "summary": "Both are needed."}}])
    typed(world, pull, "revert")
    assert said in world.shown(pull)[-1] and "Merged, but not reverted" in world.card(pull)
    assert world.labels(pull) == {"shipping", "needs-decision"}
    typed(world, pull, "close")
    assert not world.labels(pull) and world.pulls() == [pull]

    typed(world, pull, "revert")
    world.sim.commit("main", {"app.txt": "42\n"})
    typed(world, pull, "retry")
    assert len(world.pulls()) == 2


@pytest.mark.slow
def test_a_revert_stops_a_deploy_that_waits_for_its_turn(quick):
    world = quick()
    first, second = world.pull(branch="a"), world.pull(branch="b")
    merges = [press_merge(world, pull) for pull in (first, second)]
    typed(world, first, "deploy")
    typed(world, second, "deploy")
    typed(world, second, "revert")
    finish_deploy(world, first)
    world.run()
    assert deployed(world) == merges[:1] and "deploy given up" in world.card(second)


@pytest.mark.slow
def test_a_lost_card_does_not_turn_a_deploy_that_ran_into_a_skipped_one(quick):
    world = quick()
    _, pull, _ = shipped(world, "deploy")
    world.sim.finish_run(world.dispatched()[0]["id"])
    card = next(each["id"] for each in world.comments(pull) if "pp:card" in each["body"])
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{card}")
    typed(world, pull, "revert")
    assert f"/actions/runs/{world.dispatched()[0]['id']}" in world.card(pull) and "skipped" not in world.card(pull)


@pytest.mark.slow
def test_a_lost_card_brings_no_reply_to_a_revert_that_was_carried_out(quick):
    world = quick()
    world.serial = True
    _, pull, _ = shipped(world)
    revert = typed(world, pull, "revert").pull_request
    world.sim.advance(60)
    typed(world, revert, "ship none")
    card = next(each["id"] for each in world.comments(pull) if "pp:card" in each["body"])
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{card}")
    world.run(pull)
    assert "Reverted" in world.card(pull) and not any("has been reverted" in body for body in world.shown(pull))


def test_a_lost_card_opens_no_second_revert(quick):
    world = quick()
    pull = world.pull()
    press_merge(world, pull)
    revert = typed(world, pull, "revert").pull_request
    assert revert == world.pulls()[-1] != pull
    world.sim.rest("maintainer", "PATCH", f"pulls/{revert}", {"state": "closed"})
    card = next(each["id"] for each in world.comments(pull) if "pp:card" in each["body"])
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{card}")
    world.run(pull)
    assert len(world.pulls()) == 2 and "was opened to revert it" in world.card(pull)


@pytest.mark.slow
def test_only_the_upper_of_two_stacked_rebase_merges_is_undone(world):
    lower = world.pull(branch="a", message="Add a")
    world.sim.set_branch("b", world.sim.head(lower))
    upper = world.pull(branch="b", message="Add b")
    world.sim.commit("main", {"earlier.txt": "1\n"})
    press_merge(world, lower, "rebase")
    world.sim.advance(5)
    press_merge(world, upper, "rebase")
    git, revert = world.sim.hub.objects, typed(world, upper, "revert").pull_request
    assert {"a.txt", "b.txt"} & set(git.tree(git.commit(world.sim.head(revert)).tree)) == {"a.txt"}
