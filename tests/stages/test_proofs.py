"""Proofs, from the triage to the merge, and several reviewers."""

import sys

import pytest

from tests.world import AGENT, completed, finding, reviewed

ANSWER = {"run": "cat app.txt; grep -q 42 app.txt", "shows": "41"}
UNIT = {"run": "cat app.txt; grep -q apples app.txt", "shows": "42"}


def triaged(proof):
    return [{"answer": {"class": "bug", "route": "ready-fix", "plan": "Add one.", "reproduced": True, "proof": proof}}]


def first_description(world):
    """A list that will hold the description as it was during the first review."""
    bodies = []
    world.during["review"] = lambda: bodies.append(world.get(world.pulls()[0])["body"])
    return bodies


@pytest.mark.slow
def test_a_reproduction_and_a_findings_proof_bind_every_commit(make_world):
    world = make_world(settings={"fix": {"verify": ["test -s app.txt"]}})
    reworks = [completed({"app.txt": text}) for text in ("42 pears\n", "apples\n", "42 apples\n")]
    world.script(triage=triaged(ANSWER), review=[reviewed(finding(proof=UNIT)), reviewed()], rework=reworks)
    bodies = first_description(world)
    issue, pull = world.offered(triage=None)
    assert "it fails as claimed" in world.shown(issue)[0]
    assert "Output:\n\n```text\n41\n```" in world.shown(issue)[0]
    assert "in the triage:\n\n```text\n41\n```\n\nOn this tree:\n\n```text\n42\n```" in bodies[0]
    blocked, reworked, _ = world.shown(pull)
    assert "Its proof fails on this commit, as claimed" in blocked
    assert "The reproduction passes on this tree." in reworked
    assert "The proof of “The answer has no unit” passes on this tree." in reworked
    assert len(world.calls("rework")) == 3
    for call in world.calls("review"):
        facts = call["prompt"].partition("these are facts")[2]
        assert "Passed on this very tree: `test -s app.txt`.\nThe reproduction" in facts
        assert "None ran" not in call["prompt"]


@pytest.mark.slow
def test_a_proof_that_shows_nothing_binds_nobody_and_starts_no_unasked_fix(make_world):
    world = make_world(settings={"triage": {"auto": True}})
    world.script(triage=triaged({"run": "false", "shows": "41"}))
    issue = world.issue(triage=None, labels=())
    world.run(issue)
    assert "reproduced, by the agent's own account" in world.shown(issue)[0]
    assert "The agent's script showed nothing" in world.shown(issue)[0]
    assert world.labels(issue) == {"needs-decision"}
    world.say(issue, "/pipeline fix")
    assert "eproduction" not in world.get(world.run(issue).pull_request)["body"]


@pytest.mark.slow
def test_a_disputed_reproduction_is_shown_to_all_and_binds_no_rework(make_world):
    world, fix = make_world(), completed({"app.txt": "42\n"})
    fix["answer"]["proof_wrong"] = "It can never pass."
    always_fails = {"run": "echo 41; false", "shows": "41"}
    world.script(triage=triaged(always_fails), fix=[fix], review=[reviewed(finding()), reviewed()])
    bodies = first_description(world)
    _, pull = world.offered(triage=None)
    assert "The agent holds a proof to be wrong:** It can never pass." in bodies[0]
    assert "⚠️ The reproduction does not pass" in world.get(pull)["body"]
    assert "That is only its word: It can never pass." in world.calls("review")[0]["prompt"]
    assert "⚠️ The reproduction does not pass" in world.shown(pull)[1]
    assert "Ready to ship" in world.card(pull)


@pytest.mark.slow
def test_a_persons_push_has_none_of_our_facts(world):
    world.script(triage=triaged(ANSWER))
    _, pull = world.offered(triage=None)
    world.push(pull, {"app.txt": "42 apples\n"})
    world.run(pull)
    assert ["these are facts" in call["prompt"] for call in world.calls("review")] == [True, False]


def test_a_single_review_runs_no_proof(make_world, tmp_path):
    world = make_world(settings={"review": {"scope": "own"}})
    world.script(review=[reviewed(finding(proof={"run": f"touch {tmp_path}/ran", "shows": "x"}))])
    pull = world.pull()
    world.run(pull)
    assert "The answer has no unit" in world.shown(pull)[0]
    assert not (tmp_path / "ran").exists()


def test_the_verdict_and_the_card_name_what_the_reviewer_did_not_see(make_world):
    world = make_world(settings={"review": {"skip-paths": ["*.lock"]}})
    pull = world.pull({"a.lock": "1", "run.ps1": "Get-Date".encode("utf-16"), "a.txt": "1"})
    world.run(pull)
    said = "The reviewer was not shown 2 binary, generated or skipped files: `a.lock`, `run.ps1`."
    assert said in world.shown(pull)[0]
    assert said in world.card(pull)


def two_reviewers(make_world):
    world = make_world()
    second = {"command": [sys.executable, "-SI", str(AGENT), str(world.folder), "second"]}
    agents = {**world.settings["agents"], "second": second}
    world.configure(agents=agents, review={"reviewers": {"*": ["critic", "Second"]}})
    return world


@pytest.mark.slow
def test_several_reviewers_look_apart_and_give_one_verdict_by_file_and_line(make_world):
    world = two_reviewers(make_world)
    first = reviewed(finding("P1", "Late", path="b.txt", line=1), finding("P2", "Shared", path="a.txt", line=2))
    second = reviewed(finding("P0", "shared", path="a.txt", line=2), finding("P1", "Early", path="a.txt", line=1))
    world.script(review=[{**first, "shell": "touch ~/note note"}, {**second, "shell": "! ls note ~/note 2>/dev/null"}])
    pull = world.pull({"a.txt": "1\n2\n", "b.txt": "1\n"})
    world.run(pull)
    (verdict,) = world.shown(pull)
    assert [line for line in verdict.splitlines() if line.startswith(("**P", "Verdict"))] == [
        "**P1: Early** `a.txt:1` (by second)",
        "**P0: shared** `a.txt:2` (by critic and second)",
        "**P1: Late** `b.txt:1` (by critic)",
        f"Verdict: REQUEST_CHANGES, by critic, second, on commit `{world.sim.head(pull)[:7]}`",
    ]
    assert [call["agent"] for call in world.calls()] == ["critic", "second"]
    assert "Late" not in world.calls()[1]["prompt"]
    assert "note" not in world.witness.reviews[1].text


@pytest.mark.slow
def test_one_reviewer_that_fails_is_no_pass(make_world):
    world = two_reviewers(make_world)
    world.script(review=[reviewed(), {"say": "Looks fine."}, reviewed()])
    pull = world.pull()
    world.run(pull)
    assert "Ready to ship" not in world.card(pull)
    world.run(pull)
    assert "no findings" in world.card(pull)
    assert "by critic, second" in world.card(pull)
