"""`/pipeline backport`."""

import json

import pytest

from pipeline.simulator import Rules
from tests.promises.stories import RELEASE, settle
from tests.stages.pull.merged import audit, deployed, failed_deploy, finish_deploy, press_merge, shipped, typed
from tests.stages.pull.telling import REJECTS, Crash, change, command, count, is_quiet, last, prompt, slow
from tests.stages.test_proofs import triaged
from tests.world import completed

BACKPORT = f"backport {RELEASE}"
OLDER = "Release/0.9"
ANSWER = {"run": "cat app.txt; grep -q 42 app.txt && ! test -f wrong.txt", "shows": "41"}


@pytest.fixture
def fast(quick):
    world = quick()
    world.sim.commit(RELEASE, {"version.txt": "1\n"})
    world.sim.commit(OLDER, {"version.txt": "0.9\n"})
    return world


def merged(world, on_release, method="squash"):
    """A merged pull request of two commits and its merge commit. Each branch has work that the other lacks."""
    world.sim.commit(RELEASE, {"version.txt": "1\n", **on_release})
    world.sim.commit("main", {"earlier.txt": "1\n"})
    pull = world.pull({"a.txt": "a\n"}, message="Add a")
    world.push(pull, {"app.txt": "42\n"})
    merge = press_merge(world, pull, method)
    world.sim.commit("main", {"later.txt": "2\n"})
    return pull, merge


def picked(world):
    """The only commit of the pull request that was opened into the release branch."""
    opened, git = world.get(world.pulls()[-1]), world.sim.hub.objects
    assert (opened["title"], opened["base"]["ref"]) == (f"Add a (backport to {RELEASE})", RELEASE)
    commit = git.commit(opened["head"]["sha"])
    assert list(commit.parents) == [world.sim.tip(RELEASE)]
    assert set(git.tree(commit.tree)) == {".github", "app.txt", "a.txt", "version.txt"}
    return commit


def bases(world):
    return [world.get(number)["base"]["ref"] for number in world.pulls()]


@slow
@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_clean_backport_runs_no_agent_and_is_shipped_but_never_deployed(make_world, method):
    world = make_world(settings={"merge": {"defaults": ["deploy"]}})
    pull, merge = merged(world, {}, method)
    typed(world, pull, BACKPORT)
    assert picked(world).message.startswith(f"Add a\n\n(cherry picked from commit {merge})\n")
    assert "This backports #1" in world.get(2)["body"] and "no reproduction" in world.get(2)["body"]
    assert f"**Backport**: `{RELEASE}`: #2" in world.card(pull) and "revert" not in world.card(pull)
    assert "git's own cherry-pick of #1" in last(world, 2) and "Type `/pipeline ship` to merge." in last(world, 2)
    typed(world, 2, "ship deploy")
    assert "without `deploy`: a backport is only merged" in "".join(world.shown(2))
    assert (world.merged(2), world.sim.read_file("app.txt", RELEASE)) == (True, "42\n")
    typed(world, 2, "deploy")
    assert "deploys and reverts only on `main`" in last(world, 2)
    assert (world.calls(), deployed(world), world.labels(pull), world.labels(2)) == ([], [], set(), set())


@slow
def test_a_conflict_gets_an_agent_that_trusts_the_branch_and_a_review(make_world):
    world = make_world(settings={"fix": {"verify": ["test -f version.txt"]}}, files={"AGENTS.md": "Count pears."})
    pull, merge = merged(world, {"app.txt": "41 apples\n", "AGENTS.md": "Count apples."})
    world.script(repair=[completed({"app.txt": "42 apples\n"}, "Count the apples")])
    typed(world, pull, BACKPORT)
    assert f"cherry-pick of the pull request, which ends in {merge}" in prompt(world, "repair")
    assert "An AI model resolved the conflicts" in world.get(2)["body"] and "Review passed" in last(world, 2)
    typed(world, 2, "fix Name the unit.")
    for task in ("repair", "review", "rework"):
        assert "Count apples." in prompt(world, task) and "Count pears." not in prompt(world, task)
    typed(world, 2, f"ship {world.sim.head(2)}")
    assert world.sim.read_file("app.txt", RELEASE) == "42 apples\n"
    assert all(link["holds"] for link in audit(world, 2).values())


@slow
def test_a_branch_with_an_open_pull_request_is_not_trusted(make_world):
    world = make_world(files={"AGENTS.md": "Count pears."})
    pull, _ = merged(world, {"app.txt": "41 apples\n", "AGENTS.md": "Count apples."})
    world.sim.rest("maintainer", "POST", "pulls", {"title": "Apples", "head": RELEASE, "base": "main"})
    world.script(repair=[completed({"app.txt": "42 apples\n"})])
    typed(world, pull, BACKPORT)
    assert "Count pears." in prompt(world, "repair") and "Count apples." not in prompt(world, "repair")


@slow
@pytest.mark.parametrize(
    ("on_release", "said", "repairs"),
    [
        ({}, f"The fault was on `{RELEASE}`, and is gone.", 0),
        ({"wrong.txt": "x\n"}, f"The fault was on `{RELEASE}`, and is gone.", 1),
        ({"app.txt": "42, it is\n"}, f"The fault does not show on `{RELEASE}`", 1),
        ({"app.txt": "7\n", "wrong.txt": "x\n"}, f"It is not known whether the fault was on `{RELEASE}`", 1),
    ],
    ids=["gone", "gone after a repair", "never there", "the script does not fit"],
)
def test_the_description_says_what_the_reproduction_shows(world, on_release, said, repairs):
    world.sim.commit(RELEASE, {"version.txt": "1\n", **on_release})
    repair = completed({"app.txt": "42\n"})
    world.script(
        triage=triaged(ANSWER), repair=[repair if "app.txt" in on_release else {**repair, "shell": "rm wrong.txt"}]
    )
    _, pull = world.offered(triage=None)
    typed(world, pull, f"{BACKPORT}\n/pipeline ship")
    assert said in world.get(3)["body"] and "yet to run" not in world.get(3)["body"]
    assert "Ready to ship" in world.card(3) and count(world, "repair") == repairs and is_quiet(world, 3)


@pytest.mark.slow
def test_typed_before_the_merge_it_waits_and_ends_no_approval(fast):
    _, pull = fast.offered()
    fast.label(pull, "wip")
    typed(fast, pull, "ship")
    typed(fast, pull, f"backport `{RELEASE}`,{OLDER}.")
    assert "to be backported after the merge" in fast.card(pull) and fast.pulls() == [pull]
    fast.unlabel(pull, "wip")
    settle(fast)
    assert fast.merged(pull) and bases(fast) == ["main", RELEASE, OLDER]
    assert all("Ready to ship" in fast.card(number) for number in (3, 4))


def test_a_change_that_was_merged_into_another_base_after_the_command_is_not_backported(fast):
    pull = fast.pull()
    typed(fast, pull, BACKPORT)
    change(fast, pull, base=OLDER)
    press_merge(fast, pull)
    fast.run(pull)
    assert fast.pulls() == [pull] and "on the pull request into `main`" in last(fast, pull)


def test_words_below_the_command_still_end_an_approval(fast):
    _, pull = fast.offered()
    fast.say(pull, "/pipeline ship")
    typed(fast, pull, f"{BACKPORT}\nBut wait with the merge.")
    assert not fast.merged(pull)


def test_a_sweep_finds_it_after_a_merge_by_hand_that_woke_nobody(fast):
    pull = fast.pull(by="outsider")
    typed(fast, pull, BACKPORT)
    press_merge(fast, pull)
    settle(fast)
    assert bases(fast) == ["main", RELEASE]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "reply", "opened"),
    [
        ("release/9.x", "There is no branch `release/9.x`", []),
        (RELEASE.upper(), "There is no branch `RELEASE/1.X`", []),
        (f"nowhere {RELEASE}", f"The backport to `{RELEASE}` goes ahead.", [RELEASE]),
        ("main", "own base", []),
        ("", "The branch is missing", []),
        (f"--force {RELEASE}", "`--force` does not fit", []),
        ("release/*", "does not fit", []),
        (" ".join(map(str, range(11))), "at most 10 branches", []),
        ("later", "`later` has these changes already", []),
        (f"by-hand {OLDER}", "`by-hand` has these changes already", [OLDER]),
    ],
)
def test_a_branch_that_gets_no_backport_gets_a_reply(fast, words, reply, opened):
    fast.sim.commit("by-hand", {"app.txt": "42\n"})
    _, pull, _ = shipped(fast)
    fast.sim.commit("later", {"app.txt": "43\n"})
    typed(fast, pull, f"backport {words}")
    assert reply in last(fast, pull) and bases(fast)[1:] == opened
    assert fast.labels(pull) == {"queue:auto:p2"} and is_quiet(fast, pull)


@slow
def test_git_finds_a_change_that_is_there_already(world):
    pull, _ = merged(world, {"a.txt": "a\n", "app.txt": "42\n"})
    typed(world, pull, BACKPORT)
    assert f"`{RELEASE}` has these changes already" in last(world, pull) and world.pulls() == [pull]


@pytest.mark.slow
def test_a_second_command_opens_another_only_after_a_close(fast):
    _, pull, _ = shipped(fast)
    typed(fast, pull, BACKPORT)
    typed(fast, pull, BACKPORT)
    assert "#3 is the backport" in last(fast, pull) and len(fast.pulls()) == 2
    change(fast, 3, state="closed")
    typed(fast, pull, BACKPORT)
    assert len(fast.pulls()) == 3


def merged_backport(world):
    """A pull request whose backport, #3, has been merged."""
    _, pull, _ = shipped(world)
    typed(world, pull, BACKPORT)
    typed(world, 3, "ship")
    return pull


@slow
@pytest.mark.parametrize(
    ("since", "opens"),
    [({"app.txt": "41\n"}, True), ({"version.txt": "1.1\n"}, False), ({"app.txt": "42 apples\n"}, False)],
    ids=["undone", "still there", "rewritten"],
)
def test_a_merged_backport_is_made_again_only_if_it_was_undone(fast, since, opens):
    pull = merged_backport(fast)
    fast.sim.commit(RELEASE, since)
    settle(fast)
    assert fast.pulls() == [pull, 3]
    typed(fast, pull, BACKPORT)
    assert is_quiet(fast, pull) and len(fast.pulls()) == 2 + opens
    typed(fast, pull, BACKPORT)
    assert f"#{3 + opens} is the backport" in last(fast, pull) and len(fast.pulls()) == 2 + opens


@slow
def test_a_command_from_before_the_backports_merge_does_not_bring_it_back(fast):
    _, pull, _ = shipped(fast)
    typed(fast, pull, BACKPORT)
    fast.say(pull, f"/pipeline {BACKPORT}")
    fast.sim.advance(1)
    press_merge(fast, 3)
    fast.sim.commit(RELEASE, {"app.txt": "41\n"})
    fast.run(pull)
    assert "#3 is the backport" in last(fast, pull) and fast.pulls() == [pull, 3]


@slow
def test_a_crash_after_the_second_backport_is_opened_opens_no_third(fast):
    pull = merged_backport(fast)
    fast.sim.commit(RELEASE, {"app.txt": "41\n"})

    def crash(request, proceed):
        reply = proceed()
        if request.write and request.path.endswith("/pulls"):
            raise Crash
        return reply

    fast.sim.intercept = crash
    with pytest.raises(Crash):
        typed(fast, pull, BACKPORT)
    fast.sim.intercept = None
    settle(fast)
    assert fast.pulls() == [pull, 3, 4] and f"`{RELEASE}`: #4" in fast.card(pull)
    typed(fast, 4, "ship")
    assert fast.sim.read_file("app.txt", RELEASE) == "42\n"


def test_older_workflows_that_the_token_may_not_push_are_named_as_the_cause(fast):
    fast.sim.commit(RELEASE, {".github/workflows/old.yml": "name: Old\n"})
    _, pull, _ = shipped(fast)
    typed(fast, pull, BACKPORT)
    assert "that branch's workflows differ" in last(fast, pull) and "shipping" not in fast.labels(pull)


@pytest.mark.slow
def test_it_is_refused_where_there_is_nothing_to_backport(fast):
    closed, other = fast.pull(), fast.pull(branch="other", base=RELEASE)
    change(fast, closed, state="closed")
    for number, reply in ((closed, "closed without a merge"), (other, "on the pull request into `main`")):
        typed(fast, number, f"backport {OLDER}")
        assert reply in "".join(fast.shown(number))
    _, pull, _ = shipped(fast)
    typed(fast, pull, BACKPORT, by="outsider")
    assert fast.pulls()[-1] == pull


@pytest.mark.slow
def test_it_does_not_wait_for_the_deploy_nor_hide_its_failure(fast):
    _, pull, _ = failed_deploy(fast)
    report = last(fast, pull)
    typed(fast, pull, BACKPORT)
    assert bases(fast) == ["main", RELEASE] and last(fast, pull) == report and is_quiet(fast, pull)
    typed(fast, pull, "retry")
    finish_deploy(fast, pull)
    assert "Shipped" in fast.card(pull) and "shipping" not in fast.labels(pull)


@slow
def test_a_conflict_that_stays_gets_a_reply_and_the_next_branch_its_backport(world):
    world.sim.commit(OLDER, {"app.txt": "41 pears\n"})
    pull, _ = merged(world, {"app.txt": "41 apples\n"})
    world.script(repair=[{**REJECTS, "files": {"half.txt": "x\n"}}, completed({"app.txt": "42 pears\n"})])
    typed(world, pull, f"{BACKPORT} {OLDER}")
    assert f"The backport to `{RELEASE}` could not be made" in last(world, pull) and bases(world) == ["main", OLDER]
    assert world.sim.read_file("half.txt", world.sim.head(2)) is None and "half.txt" not in prompt(world, "repair")


@pytest.mark.slow
def test_a_persons_push_or_another_base_loses_what_the_command_gave(fast):
    _, pull, _ = shipped(fast)
    typed(fast, pull, f"{BACKPORT} {OLDER}")
    fast.push(3, {"more.txt": "x\n"})
    change(fast, 4, base=RELEASE)
    settle(fast)
    assert "Review passed" in last(fast, 3)
    command(fast, 4, "/pipeline ship")
    assert "Merge it by hand" in last(fast, 4) and not fast.merged(4)


@pytest.mark.slow
def test_it_is_brought_up_to_date_with_its_own_base(fast):
    _, pull, _ = shipped(fast)
    typed(fast, pull, BACKPORT)
    fast.sim.set_rules(Rules(strict=True), RELEASE)
    fast.sim.commit(RELEASE, {"version.txt": "1.1\n"})
    typed(fast, 3, "ship")
    assert fast.merged(3) and fast.sim.read_file("app.txt", RELEASE) == "42\n"


@slow
@pytest.mark.parametrize(("ruled", "signed"), [(RELEASE, True), ("main", False)])
def test_the_rules_of_the_base_decide_on_a_signature(world, ruled, signed):
    pull, _ = merged(world, {})
    world.sim.set_rules(Rules(signatures=True), ruled)
    typed(world, pull, BACKPORT)
    assert world.sim.rest("maintainer", "GET", f"git/commits/{picked(world).sha}")["verification"]["verified"] is signed


@slow
def test_the_audit_and_the_report_know_it(world):
    pull, _ = merged(world, {})
    typed(world, pull, BACKPORT)
    typed(world, 2, "ship")
    links = audit(world, 2)
    assert all(link["holds"] for link in links.values()) and links["issue"]["backport-of"] == pull
    assert "git's own cherry-pick of #1, which the maintainer maintainer asked for" in links["review"]["text"]
    report = json.loads(world.cli("report", "--json").stdout)
    assert (report["merged-backports"], report["merged-fixes"], report["pull-requests"][0]["backport-of"]) == (1, 0, 1)
