"""What people type on an open pull request."""

import pytest

from tests.stages.pull.telling import (
    BLOCKS,
    OFFER,
    PASSES,
    REJECTS,
    change,
    command,
    count,
    is_quiet,
    last,
    prompt,
    ready,
    slow,
)
from tests.world import finding, reviewed

ALL = {"review": {"scope": "all"}}


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        ("/pipeline reveiw", "Did you mean `/pipeline review`?"),
        ("/pipeline plan", "is not a command on a pull request"),
        ("/pipeline pass", "To let it through without one"),
        ("/pipeline pass 1234567", "does not name this pull request's head"),
        ("/pipeline follow 1234567", "does not name this pull request's head"),
        (f"pp:fix-decision {'1' * 40}", "does not name this pull request's head"),
        ("pp:fix-decision", "does not name this pull request's head"),
        ("/pipeline dispute It is fine.", "nothing to dispute"),
        ("/pipeline retry", "There is no failed step to repeat"),
    ],
)
def test_an_untimely_command_gets_one_reply(world, typed, reply):
    number = world.pull(draft=True)
    command(world, number, typed)
    [answer] = world.shown(number)
    assert answer.startswith("@maintainer ")
    assert reply in answer
    assert is_quiet(world, number)


@pytest.mark.parametrize("name", ["fix", "pass", "dispute why"])
def test_commands_need_a_pull_request_that_is_followed_and_open(world, name):
    number = world.pull(by="outsider")
    command(world, number, f"/pipeline {name}")
    assert "Type `/pipeline follow` first" in last(world, number)
    change(world, number, state="closed")
    command(world, number, f"/pipeline {name}")
    assert "no longer open" in last(world, number)


def test_nobody_but_a_maintainer_passes_reworks_or_asks_for_a_review(make_world):
    world = make_world(settings=ALL)
    number = ready(world, BLOCKS, by="outsider")
    for by in ("outsider", "triager", "app"):
        world.say(
            number, f"/pipeline pass\n/pipeline fix\n/pipeline review\npp:fix-decision {world.sim.head(number)}", by
        )
    world.say(number, "/pipeline dispute I am not the author.", "triager")
    world.say(number, "> /pipeline pass\n\n```\n/pipeline fix\n```")
    assert is_quiet(world, number)


@pytest.mark.parametrize(
    "typed", ["/Pipeline  REVIEW the locking\r\n", pytest.param("Look at the locking\n\npp:review-again", marks=slow)]
)
def test_a_maintainer_asks_for_another_review_with_a_focus(world, typed):
    number = ready(world, BLOCKS, PASSES)
    command(world, number, typed)
    assert "the locking" in prompt(world, "review")
    assert (count(world, "review"), world.labels(number)) == (2, {"reviewed"})


@slow
def test_commands_that_arrive_during_one_run_all_take_effect(world):
    number = world.pull()
    typed = ("/pipeline review the locking", "/pipeline review the parser", f"{OFFER} {world.sim.head(number)}")
    world.during["review"] = lambda: [world.say(number, text) for text in typed]
    world.run(number)
    assert "the locking\nthe parser" in prompt(world, "review")
    assert world.merged(number)


@pytest.mark.slow
def test_a_pass_lets_one_commit_through_and_approval_is_still_needed(world):
    number = ready(world, BLOCKS, reviewed(finding(title="It leaks")))
    command(world, number, "/pipeline pass")
    assert (world.labels(number), world.merged(number)) == ({"reviewed"}, False)
    assert OFFER in last(world, number)
    command(world, number, "/pipeline pass")
    assert "has passed its review already" in last(world, number)
    world.push(number, {"more.txt": "more\n"})
    world.run(number)
    assert world.labels(number) == {"changes-requested"}


@slow
def test_a_pass_does_not_slide_to_a_commit_pushed_after_it(world):
    number = ready(world, BLOCKS)
    world.say(number, "/pipeline pass")
    world.push(number, {"more.txt": "more\n"})
    world.run(number)
    assert (count(world, "review"), world.labels(number)) == (2, {"changes-requested"})


@pytest.mark.parametrize("name", ["pass", "fix"])
def test_a_command_ends_with_its_epoch(world, name):
    number = world.pull(draft=True)
    world.say(number, f"/pipeline {name} {world.sim.head(number)}")
    world.sim.set_branch("side", world.sim.tip())
    for base in ("side", "main"):
        change(world, number, base=base)
    world.run(number)
    assert f"changed after this `/pipeline {name}`" in last(world, number)


def test_a_pass_that_names_the_commit_needs_no_review_but_still_the_checks(world):
    number = world.pull()
    head = world.sim.head(number)
    check = world.sim.add_check(head, "build", None)
    command(world, number, f"/pipeline pass {head[:7]}\n{OFFER} {head[:7]}")
    assert not world.merged(number)
    world.sim.finish_check(check)
    world.run(number)
    assert (world.merged(number), count(world, "review")) == (True, 0)


@slow
def test_a_pass_that_is_deleted_no_longer_counts(world):
    number = ready(world, BLOCKS)
    typed = world.say(number, "/pipeline pass")
    world.run(number)
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{typed}")
    world.run(number)
    assert world.labels(number) == {"changes-requested"}


@pytest.mark.slow
def test_a_dispute_is_put_to_the_reviewer_once_and_then_a_maintainer_settles_it(make_world):
    world = make_world(settings={**ALL, "notify": ["maintainer"]})
    number = ready(world, BLOCKS, by="outsider")
    command(world, number, "/pipeline dispute A count\nhas no unit.", by="outsider")
    assert "A count\nhas no unit." in prompt(world, "review")
    assert "@maintainer Type `/pipeline pass`" in last(world, number)
    assert "Outcome-Label: needs-decision" in last(world, number)
    assert world.labels(number) == {"needs-decision"}
    world.say(number, "/pipeline dispute Really.", "outsider")
    assert is_quiet(world, number)
    command(world, number, "/pipeline dispute Really.")
    assert "disputed once already" in last(world, number)


@slow
def test_a_dispute_needs_a_reason_and_can_win(world):
    number = ready(world, BLOCKS, PASSES)
    command(world, number, "/pipeline dispute")
    assert "The reason is missing" in last(world, number)
    assert command(world, number, "/pipeline dispute A count has no unit.").verdict == "APPROVE"


@slow
def test_an_authors_dispute_does_not_call_off_a_maintainers_fix(make_world):
    world = make_world(settings=ALL)
    number = ready(world, BLOCKS, PASSES, by="outsider")
    world.say(number, "/pipeline fix")
    command(world, number, "/pipeline dispute Leave it.", by="outsider")
    assert count(world, "rework") == 1
    assert "Leave it." not in prompt(world, "review")


@pytest.mark.parametrize("form", ["command", pytest.param("marker", marks=slow)])
def test_a_decision_buys_one_push_with_all_findings_and_its_note(world, form):
    number = ready(world, reviewed(finding(), finding("P3", "A typo")))
    head = world.sim.head(number)
    command(world, number, "/pipeline fix Use metres." if form == "command" else f"Use metres.\npp:fix-decision {head}")
    assert all(text in prompt(world, "rework") for text in ("Use metres.", "A typo", "The answer has no unit"))
    assert (count(world, "rework"), count(world, "review"), world.labels(number)) == (1, 2, {"changes-requested"})
    assert is_quiet(world, number)


@slow
def test_no_word_of_a_maintainers_is_lost_on_the_way_to_the_agent(world):
    number = ready(world, reviewed(finding("P2", "Our own remark", path="feature.txt", line=1)))
    place = {"commit_id": world.sim.head(number), "path": "feature.txt", "line": 1}
    for by in ("maintainer", "outsider"):
        world.sim.rest(by, "POST", f"pulls/{number}/comments", {**place, "body": f"Inline by the {by}."})
        world.say(number, f"Plain by the {by}.", by)
    world.say(number, "Said above it.\n/pipeline fix The first note.")
    command(world, number, "/pipeline fix The second note.")
    told = prompt(world, "rework")
    assert "The first note.\n\nThe second note." in told
    assert all(text in told for text in ("Said above it.", "Inline by the maintainer.", "Plain by the maintainer."))
    assert ("by the outsider" in told, told.count("Our own remark"), count(world, "rework")) == (False, 1, 1)


@slow
def test_when_minor_findings_are_declined_the_offer_stands(world):
    world.script(rework=[REJECTS])
    number = ready(world, reviewed(finding("P3")))
    world.say(number, "/pipeline fix")
    command(world, number, "/pipeline fix Please.")
    assert f"`{OFFER}` works as before" in last(world, number)
    assert (count(world, "rework"), world.labels(number)) == (1, {"reviewed"})
    command(world, number, OFFER)
    assert world.merged(number)


@slow
def test_with_a_personal_token_our_comments_are_never_decisions(make_world):
    world = make_world(settings={"identities": ["maintainer"]}, token="maintainer")
    world.script(rework=[REJECTS, *world.moves["rework"]])
    number = ready(world, BLOCKS, PASSES)
    assert (is_quiet(world, number), world.labels(number)) == (True, {"changes-requested"})
    command(world, number, "/pipeline fix")
    assert (is_quiet(world, number), world.labels(number)) == (True, {"needs-decision"})
    command(world, number, "/pipeline fix I insist.")
    assert (is_quiet(world, number), world.labels(number), world.merged(number)) == (True, {"reviewed"}, False)
    assert "The rework was not made" not in prompt(world, "rework")
