"""After the merge: `/pipeline deploy`, `/pipeline revert`, and anyone's revert."""

import json

import pytest

from pipeline.simulator import Reply
from pipeline.stages.pull import merged_commands
from tests.world import DEPLOY, completed, finding, reviewed


def typed(world, number, command, **options):
    world.say(number, f"/pipeline {command}", **options)
    return world.run(number, sender="wake" if number in world.pulls() else "person")


def press_merge(world, pull, method="squash"):
    return world.sim.rest("maintainer", "PUT", f"pulls/{pull}/merge", {"merge_method": method})["sha"]


def finish_deploy(world, pull, conclusion="success"):
    world.sim.finish_run(world.dispatched()[-1]["id"], conclusion)
    return world.run(pull)


def deployed(world):
    return [run["inputs"]["sha"] for run in world.dispatched()]


def shipped(world, options="none"):
    """An issue, its merged pull request, and the merge commit."""
    issue, pull = world.offered()
    typed(world, pull, f"ship {options}")
    return issue, pull, world.sim.tip()


def failed_deploy(world):
    issue, pull, merge = shipped(world, "deploy")
    finish_deploy(world, pull, "failure")
    return issue, pull, merge


def revert_by_hand(world, commit):
    return world.sim.commit("main", {"app.txt": "41\n"}, f'Revert "It"\n\nThis reverts commit {commit}.')


def audit(world, number):
    return {link["link"]: link for link in json.loads(world.cli("audit", number, "--json").stdout)["links"]}


# `/pipeline deploy`


@pytest.mark.parametrize("author", ["maintainer", "outsider"])
def test_a_merge_by_the_button_is_deployed_once(quick, author):
    world = quick()
    pull = world.pull(by=author)
    merge = press_merge(world, pull)
    world.sim.commit("main", {"later.txt": "later\n"})

    typed(world, pull, "deploy", by="outsider")
    assert not deployed(world) and not world.card(pull)
    typed(world, pull, "Deploy")
    assert "Merged, deploying" in world.card(pull) and world.labels(pull) == {"shipping"}
    typed(world, pull, "deploy")
    assert "asked for already" in world.shown(pull)[-1]
    finish_deploy(world, pull)
    typed(world, pull, "deploy")

    assert "has been deployed" in world.shown(pull)[-1]
    assert deployed(world) == [merge] and not world.labels(pull)
    assert "Shipped" in world.card(pull) and "⬜" not in world.card(pull)


@pytest.mark.slow
def test_the_audit_shows_how_it_was_merged_and_who_asked(world):
    pull = world.pull()
    press_merge(world, pull)
    typed(world, pull, "deploy")
    finish_deploy(world, pull)
    links = audit(world, pull)
    assert "by maintainer, outside the pipeline" in links["merge"]["text"]
    assert (links["request"]["by"], links["deploy"]["holds"], links["approval"]["holds"]) == ("maintainer", True, False)


def test_a_ship_without_the_option_is_deployed_later_by_the_settings_of_then(make_world):
    world = make_world(files={".github/workflows/new.yml": DEPLOY})
    _, pull, merge = shipped(world)
    world.configure(deploy=[{"workflow": "new.yml"}])
    typed(world, pull, "deploy")
    assert [run["inputs"]["sha"] for run in world.dispatched("new.yml")] == [merge] and not deployed(world)


def test_a_typed_deploy_revives_no_other_option(make_world):
    world = make_world(settings={"release": ["release.yml"]}, files={".github/workflows/release.yml": DEPLOY})
    pull = world.pull()
    world.run(pull)
    refusal = Reply(405, {"message": "Not today."})
    world.sim.intercept = lambda request, proceed: refusal if "/merge" in request.path else proceed()
    typed(world, pull, "ship release")
    world.sim.intercept = None
    world.label(pull, "hold")
    world.unlabel(pull, "hold")
    press_merge(world, pull)
    assert "type `/pipeline deploy`" in world.run(pull).detail

    typed(world, pull, "deploy")
    finish_deploy(world, pull)

    assert "Shipped" in world.card(pull) and not world.dispatched("release.yml") and not world.calls("notes")


def test_a_typed_deploy_takes_back_a_close_for_the_deploy_alone(make_world):
    world = make_world(settings={"release": ["release.yml"]}, files={".github/workflows/release.yml": DEPLOY})
    pull = world.pull()
    world.run(pull)
    world.say(pull, "/pipeline ship release")
    world.run(pull, stage="merge")
    world.say(pull, "/pipeline close")
    typed(world, pull, "deploy")
    finish_deploy(world, pull)
    assert "Shipped" in world.card(pull) and not world.dispatched("release.yml")


def test_a_deploy_that_was_given_up_can_be_asked_for_again(quick):
    world = quick()
    _, pull, merge = failed_deploy(world)
    typed(world, pull, "close")
    typed(world, pull, "deploy")
    finish_deploy(world, pull)
    assert deployed(world) == [merge, merge] and "Shipped" in world.card(pull)


def test_typed_deploys_keep_their_order(quick):
    world = quick()
    first, second, third = (world.pull(branch=name) for name in "abc")
    merges = [press_merge(world, pull) for pull in (first, second, third)]
    typed(world, second, "deploy")
    typed(world, first, "deploy")
    typed(world, third, "deploy")
    assert f"Waiting for the deploy of #{second}" in world.card(third)
    assert f"goes out with the deploy of #{second}" in world.card(first)
    finish_deploy(world, third)
    world.run()
    assert deployed(world) == merges[1:] and "Shipped" in world.card(first)


def test_a_deploy_whose_command_is_gone_before_its_turn_does_not_go_out(quick):
    world = quick()
    first, second = world.pull(branch="a"), world.pull(branch="b")
    merges = [press_merge(world, pull) for pull in (first, second)]
    typed(world, first, "deploy")
    command = world.say(second, "/pipeline deploy")
    world.run(second)
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{command}")
    finish_deploy(world, first)
    world.run()
    assert deployed(world) == merges[:1] and not world.labels(second)


@pytest.mark.parametrize("command", ["deploy", "revert"])
def test_a_sweep_finds_a_command_whose_event_was_lost(quick, command):
    world = quick()
    pull = world.pull()
    press_merge(world, pull)
    world.say(pull, f"/pipeline {command}")
    world.run()
    assert (len(deployed(world)), len(world.pulls())) == ((1, 1) if command == "deploy" else (0, 2))


@pytest.mark.parametrize(
    ("command", "state", "reply"),
    [
        ("deploy", "open", "type `/pipeline ship deploy`"),
        ("revert", "open", "not merged, so there is nothing to revert"),
        ("deploy", "closed", "not merged, so there is nothing to deploy."),
        ("deploy", "on another base", "merged into `release`"),
        ("revert", "on another base", "only on `main`"),
        ("deploy", "without a workflow", "no workflow under `deploy`"),
        ("deploy", "reverted", "has been reverted"),
        ("revert", "reverted", "has been reverted"),
        ("deploy", "old", "Type it on the latest"),
    ],
)
def test_when_deploy_and_revert_are_refused(quick, monkeypatch, command, state, reply):
    world = quick()
    world.sim.commit("release", {"release.txt": "1\n"})
    pull = world.pull(by="outsider", base="release" if state == "on another base" else None)
    if state == "closed":
        world.sim.rest("maintainer", "PATCH", f"pulls/{pull}", {"state": "closed"})
    merge = None if state in ("open", "closed") else press_merge(world, pull)
    if state == "without a workflow":
        world.configure(deploy=[])
    elif state == "reverted":
        revert_by_hand(world, merge)
    elif state == "old":
        monkeypatch.setattr(merged_commands, "MOST_LATER_MERGES", 0)
    typed(world, pull, command)
    assert reply in "".join(world.shown(pull)) and not deployed(world) and world.pulls() == [pull]


# `/pipeline revert`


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
    assert "unit passed" in world.card(revert) and "@maintainer Type `/pipeline ship`" in world.shown(revert)[-1]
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


def test_a_lost_card_does_not_turn_a_deploy_that_ran_into_a_skipped_one(quick):
    world = quick()
    _, pull, _ = shipped(world, "deploy")
    world.sim.finish_run(world.dispatched()[0]["id"])
    card = next(each["id"] for each in world.comments(pull) if "pp:card" in each["body"])
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{card}")
    typed(world, pull, "revert")
    assert f"/actions/runs/{world.dispatched()[0]['id']}" in world.card(pull) and "skipped" not in world.card(pull)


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


# Anyone's revert.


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


# A red default branch.


def test_the_card_warns_of_a_red_default_branch_until_it_is_green(quick):
    world = quick()
    world.sim.add_run(world.sim.tip(), conclusion="failure", jobs={"test": "failure"}, event="push")
    _, pull = world.offered()
    assert all("**The default branch is red:** [test](" in text for text in (world.card(pull), world.shown(pull)[-1]))
    world.sim.add_run(world.sim.commit("main", {"cure.txt": "1\n"}), conclusion="success", event="push")
    world.run()
    assert "Ready to ship" in world.card(pull) and "is red" not in world.card(pull)
