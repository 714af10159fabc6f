"""A second opinion: `fix.fallback` starts afresh when `fix.agent` cannot finish."""

import pytest

from tests.world import completed, finding, reviewed

FIX = {"verify": ["cat app.txt; grep -qx -e 41 -e 42 app.txt"], "verify-tries": 1, "fallback": "critic"}
WRONG, RIGHT = completed({"app.txt": "WRONG\n", "helper.txt": "ITS PATCH"}), completed({"app.txt": "42\n"})
CRASH, DOWN = {"exit": 1, "say": "It crashed."}, {"exit": 75}


def play(make_world, *moves, runs=1, **settings):
    world = make_world(settings={"fix": FIX, **settings})
    world.script(fix=list(moves))
    issue = world.issue()
    for _ in range(runs):
        world.run(issue)
    return world, issue


def agents(world, task="fix"):
    return [call["agent"] for call in world.calls(task)]


@pytest.mark.parametrize("review", [{}, {"reviewers": {"*": "critic"}}], ids=["by default", "with a table"])
@pytest.mark.slow
def test_it_is_told_what_failed_gets_no_patch_and_is_reviewed_by_another(make_world, review):
    world = make_world(settings={"fix": FIX, "review": review})
    world.script(fix=[WRONG, RIGHT], review=[reviewed(finding()), reviewed()])
    issue, pull = world.offered()
    told = world.calls("fix")[1]["prompt"]
    assert ("No try passed." in told, "\nWRONG\n" in told, "ITS PATCH" in told) == (True, True, False)
    assert world.sim.read_file("helper.txt", "fix/1") is None
    assert [agents(world, task) for task in ("fix", "rework", "review")] == [
        ["writer", "critic"],
        ["critic"],
        ["writer"] * 2,
    ]
    assert ("Ready to ship" in world.card(pull), world.shown(issue)) == (True, [])


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        pytest.param([WRONG], ["writer", "critic"], id="it fails too"),
        pytest.param([WRONG, CRASH], ["writer", "critic"], id="it crashes"),
        pytest.param([CRASH], ["writer"] * 3 + ["critic"], id="after all attempts"),
        pytest.param(
            [{"answer": {"status": "blocked", "summary": "Which unit?"}}], ["writer"], id="never after a question"
        ),
    ],
)
@pytest.mark.slow
def test_it_gets_one_go_and_then_a_person_is_asked(make_world, moves, expected):
    world, issue = play(make_world, *moves, runs=5)
    assert (agents(world), world.pulls()) == (expected, [])
    assert "@maintainer" in world.shown(issue)[-1]


@pytest.mark.slow
def test_it_takes_over_when_there_has_been_no_model_for_an_hour(make_world):
    world, issue = play(make_world, DOWN)
    for minutes in range(10, 61, 10):
        assert "critic" not in agents(world), minutes
        world.script(fix=[DOWN] * (len(agents(world)) + 1) + [RIGHT])
        world.sim.advance(600)
        world.run(issue)
    assert (agents(world)[-2:], len(world.pulls())) == (["writer", "critic"], 1)


@pytest.mark.slow
def test_it_stays_within_the_same_limits(make_world):
    world, issue = play(make_world, WRONG, RIGHT, limits={"agent-runs-per-day": 1})
    assert agents(world) == ["writer"]
    assert "The cap of 1 agent run" in world.shown(issue)[-1]
