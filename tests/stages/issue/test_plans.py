"""Large work gets a plan first."""

import pytest

from tests.stages.issue.helpers import PERSONAL, bodies, edit, fix, look, tasks
from tests.world import TRIAGE, completed

slow = pytest.mark.slow
PATH = "docs/plans/units.md"
NAMES_A_PLAN = f"See `{PATH}`.\n\n{TRIAGE}"


def planning(world, path=PATH):
    world.script(plan=[completed({path: "Step one: name the unit.\n"}, "Plan the units")])


def merge(world, pull):
    world.sim.rest("maintainer", "PUT", f"pulls/{pull}/merge", {"merge_method": "squash"})


@pytest.mark.parametrize(
    ("triage", "typed", "path"),
    [
        (NAMES_A_PLAN, None, PATH),
        (NAMES_A_PLAN, "/pipeline plan", PATH),
        (NAMES_A_PLAN, "/pipeline plan `./docs/plans/a/b.md`", "docs/plans/a/b.md"),
        (TRIAGE, "/pipeline plan dates", "docs/plans/dates.md"),
        (TRIAGE, "/pipeline plan", "docs/plans/issue-{number}.md"),
        (f"Делаем планом 57.\n\n{TRIAGE}", None, "docs/plans/57-plan.md"),
    ],
)
def test_a_missing_plan_is_handed_over_once(desk, triage, typed, path):
    number = desk.issue(triage=triage, labels=["approved", "ready-fix", "in-work", "needs-decision", "queue:p1"])
    if typed:
        desk.say(number, typed)
    assert [desk.run(number, sender="wake").outcome for _ in range(2)] == ["done", "empty"]
    [said], first = bodies(desk, number, "pp:plan-needed"), desk.comments(number)[0]["id"]
    at = desk.sim.rest("maintainer", "GET", f"issues/comments/{first}")["updated_at"]
    assert said.endswith(f"\n<!-- pp:plan-needed issue={number} triage-comment={first} choice=plan:{first}@{at} -->")
    assert f"`{path.format(number=number)}`" in said
    assert desk.labels(number) == {"approved", "plan-needed", "needs-decision", "queue:p1"}


def test_a_plan_that_is_there_is_not_written_again(make_world):
    world = make_world(files={PATH: "Step one.\n", "docs/plans/57-dates.md": "Step one.\n"})
    for triage in (NAMES_A_PLAN, f"Делаем планом 57.\n\n{TRIAGE}"):
        assert look(world, world.issue(triage=triage))[1].why == "Queued for the fix."


def test_the_hand_over_does_not_turn_a_triagers_label_into_a_word(desk):
    number = desk.issue(triage=NAMES_A_PLAN)
    desk.label(number, "ready-fix", by="triager")
    desk.run(number, sender="wake")
    desk.unlabel(number, "approved")
    assert look(desk, number)[1].is_problem


@slow
@pytest.mark.parametrize(
    ("options", "triage", "labels", "path"),
    [
        (PERSONAL, NAMES_A_PLAN, ["ready-fix"], PATH),
        ({}, TRIAGE, ["approved", "plan-needed"], "docs/plans/issue-1.md"),
    ],
    ids=["ready-fix", "by label"],
)
def test_the_merged_plan_returns_the_issue_to_the_queue_and_reaches_the_agent(
    make_world, options, triage, labels, path
):
    world = make_world(**options)
    planning(world, path)
    number = world.issue(triage=triage, labels=labels)
    merge(world, fix(world, number).pull_request)
    fix(world)
    assert (tasks(world), world.pulls()) == (["plan", "fix"], [2, 3])
    assert "Step one: name the unit." in world.calls("fix")[0]["prompt"]
    assert world.labels(number) - {"approved"} == {"in-work"}


@slow
def test_issues_that_name_the_same_file_wait_for_the_same_plan(world):
    planning(world)
    first, second = world.issue(triage=NAMES_A_PLAN), world.issue(triage=NAMES_A_PLAN)
    fix(world)
    assert (world.pulls(), look(world, second)[1].why) == ([3], "Waiting for the plan in #3.")
    merge(world, 3)
    fix(world)
    assert tasks(world) == ["plan", "fix", "fix"]
    assert world.labels(first) == world.labels(second) == {"approved", "in-work"}


@slow
def test_a_closed_plan_is_a_maintainers_move(world):
    planning(world)
    number = world.issue(triage=NAMES_A_PLAN)
    edit(world, fix(world, number).pull_request, state="closed")
    assert (fix(world).outcome, world.labels(number), tasks(world)) == ("needs-human", {"needs-decision"}, ["plan"])
    assert "with a new plan" in world.shown(number)[-1]
    world.say(number, "/pipeline fix make it shorter")
    assert world.get(fix(world, number).pull_request)["head"]["ref"] == "plan/units-2"


@slow
def test_a_plan_that_was_merged_without_its_file_is_asked_about_and_not_opened_again(world):
    planning(world)
    number = world.issue(triage=NAMES_A_PLAN)
    merge(world, fix(world, number).pull_request)
    world.sim.commit(world.default_branch, {PATH: None})
    assert (fix(world, number).outcome, world.pulls()) == ("needs-human", [2])
    assert "there is no plan to follow" in world.shown(number)[-1]


@slow
def test_a_plan_may_change_only_its_file(world):
    world.script(plan=[completed({PATH: "Step one.\n", "app.txt": "42\n"})])
    assert (fix(world, world.issue(triage=NAMES_A_PLAN)).outcome, world.pulls()) == ("needs-human", [])
