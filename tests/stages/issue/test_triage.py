"""The agent investigates, and code decides the route."""

import pytest

from pipeline.protocol.orders import Triaged
from pipeline.protocol.steps import Reason
from pipeline.stages.issue.triage import route_of
from tests.stages.issue.helpers import PERSONAL, bodies, branches, crash, edit, look, tasks, triaged

slow = pytest.mark.slow
AUTO = {"triage": {"auto": True}}


@pytest.mark.parametrize(
    ("found", "trusted", "eligible", "route"),
    [
        ({}, True, False, "ready-fix"),
        ({}, False, False, "needs-decision"),
        ({"reproduced": False}, True, False, "needs-decision"),
        ({"changes_behaviour": True}, True, False, "needs-decision"),
        ({"size": "large"}, True, False, "needs-decision"),
        ({"category": "enhancement"}, True, False, "needs-decision"),
        ({"plan_file": "docs/plans/a.md"}, True, False, "needs-decision"),
        ({"route": "needs-decision"}, True, False, "needs-decision"),
        ({"route": "needs-decision"}, False, True, None),
        ({"options": ("a", "b")}, True, True, "needs-decision"),
        ({"route": "manual"}, True, True, "manual"),
    ],
)
def test_the_route(found, trusted, eligible, route):
    modest = {"category": "bug", "route": "ready-fix", "plan": "Add one.", "reproduced": True, "size": "small"}
    assert route_of(Triaged(**modest | found), trusted=trusted, eligible=eligible) == route


def test_one_comment_tells_the_reporter_and_asks_the_maintainer_and_keeps_no_change(make_world):
    world = make_world(settings={"notify": ["lead", "acme/team"]})
    found = {"reproduced": True, "reproduction": "Ran it.", "cause": "A typo.", "size": "small"}
    world.script(triage=[{**triaged(options=["Patch.", "Rewrite."], recommend=2, **found)[0], "files": {"x": "y"}}])
    number, tip = world.issue(by="outsider", triage=None), world.sim.tip()
    assert world.run(number).outcome == "needs-human"
    [said] = bodies(world, number, "<!-- pp:triage -->")
    assert [line for line in said.splitlines()[2:] if line] == [
        *("### Triage", "Bug · reproduced, by the agent's own account · a small change"),
        *("**What the agent tried**", "Ran it.", "**Cause**", "A typo.", "**Plan**", "Add one."),
        *("**Option 1**", "Patch.", "**Option 2, recommended**", "Rewrite."),
        "@lead @acme/team A maintainer chooses: type `/pipeline fix 2`, or another number.",
        *("<!-- pp:triage -->", "<!-- pp:options=1,2 pp:recommend=2 -->", "<!-- pp:reply -->"),
    ]
    assert (len(world.shown(number)), world.labels(number)) == (1, {"needs-decision"})
    assert (branches(world), world.sim.tip(), tasks(world)) == (set(), tip, ["triage"])


@slow
@pytest.mark.parametrize(("options", "word"), [({}, "approved"), (PERSONAL, "/pipeline fix")], ids=["label", "command"])
def test_one_word_is_enough(make_world, options, word):
    world = make_world(**options)
    world.script(triage=triaged(route="needs-decision", plan="**Развилка.** There is none."))
    number = world.issue(by="outsider", triage=None, labels=())
    (world.label if word == "approved" else world.say)(number, word)
    assert (world.run().outcome, tasks(world)) == ("done", ["triage", "fix", "review"])
    assert world.labels(number) == {"approved", "in-work"}


def test_an_issue_is_triaged_unasked_only_by_the_setting_and_never_if_we_filed_it(make_world):
    world = make_world()
    raw = world.issue(by="outsider", triage=None, labels=())
    filed = world.issue(by="bot", body="More.\n\n<!-- pp:tail pr=9 finding=1 -->", triage=None, labels=())
    assert world.run().outcome == "empty"
    world.configure(**AUTO)
    assert [look(world, number)[1].reason for number in (raw, filed)] == [Reason.QUEUED, Reason.PROBLEM]


@slow
@pytest.mark.parametrize("options", [{}, PERSONAL], ids=["bot", "personal"])
def test_a_maintainers_modest_defect_is_fixed_unasked_and_a_strangers_is_not(make_world, options):
    world = make_world(**options)
    world.configure(**AUTO)
    theirs, ours = (world.issue(by=by, triage=None, labels=()) for by in ("outsider", "maintainer"))
    world.run()
    assert (world.labels(theirs), world.labels(ours)) == ({"needs-decision"}, {"ready-fix", "in-work"})
    assert branches(world) == {f"fix/{ours}"}
    assert ["pp:reply" in bodies(world, n, "<!-- pp:triage -->")[0] for n in (theirs, ours)] == [True, False]

    world.say(theirs, "Yes, go ahead.")
    world.run(theirs)
    assert "A plain reply approves nothing" in world.shown(theirs)[-1]


def test_a_triage_does_not_overrule_an_approval_that_was_taken_back_meanwhile(world):
    number = world.issue(triage=None)
    world.during["triage"] = lambda: world.unlabel(number, "approved")
    world.run(number)
    assert (world.labels(number), tasks(world)) == ({"needs-decision"}, ["triage"])


@slow
def test_a_maintainers_issue_that_a_bot_rewrote_is_not_fixed_unasked(world):
    number = world.issue(triage=None, labels=())
    edit(world, number, by="app", body="Something else.")
    world.run(number, stage="triage")
    assert world.labels(number) == {"needs-decision"}


@slow
def test_a_follow_up_that_we_filed_with_a_personal_token_is_no_maintainers_report(make_world):
    world = make_world(**PERSONAL)
    number = world.issue(body="More.\n\n<!-- pp:tail pr=9 finding=1 -->", triage=None, labels=())
    world.run(number, stage="triage")
    assert world.labels(number) == {"needs-decision"}


@slow
def test_work_outside_the_repository_is_left_to_a_person_even_if_approved(world):
    world.script(triage=triaged(route="manual"))
    number = world.issue(triage=None)
    assert (world.run(number).outcome, world.labels(number)) == ("needs-human", {"approved", "manual"})
    assert "@maintainer This cannot be done in the repository" in world.shown(number)[0]
    assert tasks(world) == ["triage"]


@slow
def test_after_a_crash_the_labels_follow_the_triage_without_a_second_one(world):
    world.script(triage=triaged(options=["Patch.", "Rewrite."], recommend=1))
    number = world.issue(triage=None)
    crash(world, number, "kind=triage", stage=None)
    assert world.labels(number) == {"approved"}
    world.run()
    assert (world.labels(number), tasks(world)) == ({"needs-decision"}, ["triage"])
