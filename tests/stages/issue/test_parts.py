"""An issue that takes more than one pull request."""

import pytest

from tests.stages.pull.merged import press_merge, typed
from tests.stages.pull.telling import change, is_quiet, last, prompt, slow
from tests.stages.test_proofs import ANSWER, triaged
from tests.world import completed


def part(files, remaining):
    move = completed(files, "Add the parser")
    return {**move, "answer": {**move["answer"], "remaining": remaining}}


@slow
def test_a_first_step_leaves_the_issue_open_and_the_next_agent_knows_of_it(world):
    moves = [part({"parser.txt": "x\n"}, "The answer itself. Fixes #1"), part({"app.txt": "42\n"}, "Nothing.")]
    world.script(triage=triaged(ANSWER), fix=moves)
    issue = world.issue(triage=None, labels=())
    typed(world, issue, "fix Only the first step.")
    assert "\nPart of #1\n" in world.get(2)["body"] and "Fixes #1" not in world.get(2)["body"]
    typed(world, 2, "ship")
    world.run()
    assert world.get(issue)["state"] == "open" and world.labels(issue) == {"needs-decision"}
    assert "**What is left**\n\nThe answer itself." in last(world, issue) and "`/pipeline fix`" in world.card(issue)
    assert world.pulls() == [2] and is_quiet(world, issue)
    merge = world.sim.tip()
    typed(world, issue, "fix")
    assert f"#2 did a part of this issue, and was merged as {merge}" in prompt(world, "fix")
    typed(world, 3, "ship")
    assert world.get(issue)["state"] == "closed"


@pytest.mark.parametrize(
    ("words", "state"), [("Part of #1", "open"), ("See #1, fixes #11", "open"), ("closes: acme/demo#1", "closed")]
)
@pytest.mark.parametrize("by_hand", [False, True])
def test_the_description_decides(quick, words, state, by_hand):
    world = quick()
    issue, pull = world.offered()
    change(world, pull, body=world.get(pull)["body"].replace("Fixes #1", words))
    world.sim.advance(1)
    press_merge(world, pull) if by_hand else typed(world, pull, "ship")
    world.run()
    assert world.get(issue)["state"] == state and world.pulls() == [pull]
    assert state == "closed" or "all that goes beyond “Give the right answer”" in last(world, issue)


@pytest.mark.slow
def test_a_fix_right_after_the_merge_counts(quick):
    world = quick()
    world.script(fix=[part({"parser.txt": "{n}\n"}, "The rest.")])
    issue, pull = world.offered()
    press_merge(world, pull)
    typed(world, issue, "fix")
    assert world.pulls() == [2, 3]
