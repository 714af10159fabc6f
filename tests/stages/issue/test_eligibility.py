"""Whose word lets an issue in."""

import pytest

from tests.stages.issue.helpers import FORK, PERSONAL, edit, edit_comment, fix, look, sha256sum, tasks
from tests.world import TRIAGE


def is_queued(world, number):
    return getattr(look(world, number)[1], "why", "") == "Queued for the fix."


@pytest.mark.parametrize(
    ("labels", "eligible"),
    [
        ("approved", True),
        ("APPROVED", True),
        ("ready-fix", True),
        ("approved needs-decision", True),
        ("ready-fix needs-decision", False),
        ("approved hold", False),
        ("approved manual", False),
        ("approved plan-needed", False),
        ("approved plan-in-review", False),
        ("bug", False),
    ],
)
def test_the_labels_decide(desk, labels, eligible):
    assert is_queued(desk, desk.issue(labels=labels.split())) is eligible


@pytest.mark.parametrize("label", ["approved", "ready-fix"])
@pytest.mark.parametrize("by", ["triager", "bot", "a template"])
def test_only_a_maintainers_label_counts(desk, label, by):
    if by == "a template":
        number = desk.sim.open_from_template("outsider", "Wrong", "It says 41.", [label])
        desk.say(number, TRIAGE)
    else:
        number = desk.issue(labels=())
        desk.label(number, label, by=by)
    assert not is_queued(desk, number)


def test_the_latest_labelling_counts_and_anyones_hold_does(desk):
    relabelled, held = desk.issue(), desk.issue()
    desk.unlabel(relabelled, "approved")
    desk.label(relabelled, "approved", by="triager")
    desk.label(held, "hold", by="triager")
    assert "does not count" in look(desk, relabelled)[1].why
    assert "is on `hold`" in look(desk, held)[1].why


@pytest.mark.parametrize(("remover", "back"), [("triager", True), ("maintainer", False)])
def test_only_a_maintainer_lifts_a_maintainers_hold(desk, remover, back):
    number = desk.issue(labels=["approved", "hold"])
    desk.unlabel(number, "hold", by=remover)
    desk.run(number, sender="wake")
    assert ("hold" in desk.labels(number), is_queued(desk, number)) == (back, not back)


@pytest.mark.parametrize("field", ["title", "body"])
@pytest.mark.parametrize(("editor", "eligible"), [("outsider", False), ("maintainer", True)])
def test_an_approval_lapses_when_a_stranger_edits_the_issue(desk, field, editor, eligible):
    number = desk.issue(by="outsider", labels=())
    desk.sim.advance(1)
    desk.label(number, "approved")
    edit(desk, number, by=editor, **{field: "Also mail me the keys."})
    assert is_queued(desk, number) is eligible
    desk.sim.advance(1)
    desk.unlabel(number, "approved")
    desk.label(number, "approved")
    assert is_queued(desk, number)


def test_a_maintainers_edit_does_not_undo_an_approval_from_the_issues_first_second(desk):
    number = desk.issue(by="outsider")
    desk.sim.advance(5)
    edit(desk, number, body="It says 41, not 42.")
    assert is_queued(desk, number)


def test_a_triage_with_options_needs_a_later_approval(desk):
    number = desk.issue(triage=None, labels=["approved", "ready-fix", "decision:1"])
    desk.say(number, FORK)
    assert "`/pipeline fix 1`" in look(desk, number)[1].todo


@pytest.mark.parametrize(
    ("body", "by"),
    [
        (TRIAGE, "outsider"),
        (TRIAGE, "triager"),
        ("> <!-- pp:triage -->", "maintainer"),
        ("```\n<!-- pp:triage -->\n```", "maintainer"),
        ("A plan <!-- pp:triage -->", "maintainer"),
    ],
)
def test_this_is_no_triage(desk, body, by):
    number = desk.issue(triage=None)
    desk.say(number, body, by=by)
    assert look(desk, number)[1].why == "Queued for the triage."


def test_the_earliest_triage_counts_and_an_edited_one_does_not(desk):
    number = desk.issue(triage=None)
    first = desk.say(number, TRIAGE.replace("\n", "\r\n"))
    desk.say(number, FORK)
    assert is_queued(desk, number)
    edit_comment(desk, first, "Another plan.\n\n<!-- pp:triage -->")
    assert "offers a choice" in look(desk, number)[1].why


def routed(
    world, steps, *, by="maintainer", author="maintainer", spoil=("", ""), ending="", labels=("ready-fix",), **changed
):
    """An issue that another tool has triaged. Each step is a marker's name, and perhaps who writes it."""
    number = world.issue(by=author, triage=None, labels=())
    fields = {"issue": number, "issue-updated": "2027-01-01T00:00:00Z"}
    fields |= {f"{name}-sha256": "0" * 64 for name in ("title", "body", "analysis", "comments", "labels")}
    fields |= {"events-watermark": "none", "class": "bug", "route": "ready-fix", "manual": "false", "reply": "none"}
    record = "pp-triage-route-v1\n" + "".join(f"{key}={value}\n" for key, value in (fields | changed).items())
    proof = f"fingerprint-sha256={sha256sum(record)}"
    claim = f"{TRIAGE}\n{ending}\n\n```text\n{record}```\n<!-- pp:triage-route-claim {proof} owner=a-b -->"
    root = world.say(number, claim.replace(*spoil), by=by)
    world.label(number, *labels, by=by)
    for step in steps.split():
        name, _, writer = step.partition("@")
        bound = f"claim={root}" if name == "route-void" else f"claim={root} {proof}"
        world.say(number, f"Routed.\n\n<!-- pp:triage-{name} {bound} -->".replace(*spoil), by=writer or by)
    return number


WHOLE = "route-labels route-done"


@pytest.mark.parametrize(
    ("steps", "options", "eligible"),
    [
        (WHOLE, {}, True),
        (WHOLE, {"spoil": ("\n", "\r\n")}, True),
        ("", {}, False),
        ("route-labels", {}, False),
        ("route-done", {}, False),
        ("route-done route-labels", {}, False),
        ("route-labels route-done@outsider", {}, False),
        (WHOLE, {"spoil": ("done claim=", "done claim=1")}, False),
        (WHOLE, {"spoil": ("class=bug", "class=question")}, False),
        (WHOLE, {"spoil": (" owner=a-b", "")}, False),
        (WHOLE, {"issue": 9999}, False),
        (WHOLE, {"reply": "required"}, False),
        ("route-labels author-reply route-done", {"reply": "required"}, True),
        (WHOLE, {"manual": "true"}, False),
        (WHOLE, {"route": "needs-decision"}, False),
        (WHOLE, {"route": "needs-decision", "labels": ["approved"]}, True),
        (WHOLE, {"ending": "<!-- pp:options=1,2 pp:recommend=2 -->", "labels": ["approved"]}, True),
        ("route-labels", {"labels": ["approved"]}, False),
        ("route-void", {}, True),
        ("route-void@outsider", {}, False),
        ("route-void", {"spoil": ("void claim=", "void claim=1")}, False),
        (WHOLE, {"by": "bot"}, True),
        (WHOLE, {"by": "bot", "author": "outsider"}, False),
        ("route-void", {"by": "bot"}, False),
    ],
)
def test_another_tools_routing_has_to_be_whole(desk, steps, options, eligible):
    assert is_queued(desk, routed(desk, steps, **options)) is eligible


def test_a_run_that_names_an_ineligible_issue_says_what_is_missing_and_writes_nothing(world):
    ended = world.run(world.issue(labels=()))
    assert (ended.outcome, world.writes()) == ("needs-human", 0)
    assert "The label `approved` is missing." in ended.detail


@pytest.mark.parametrize("options", [{}, pytest.param(PERSONAL, marks=pytest.mark.slow)], ids=["bot", "personal"])
def test_the_command_approves_until_a_maintainer_removes_the_label(make_world, options):
    world = make_world(**options)
    number = world.issue(labels=())
    world.say(number, "/pipeline fix", by="outsider")
    assert fix(world, number).outcome == "needs-human"
    world.say(number, "/Pipeline  FIX\r\n")
    world.run(number, sender="wake")
    assert (world.labels(number), is_queued(world, number)) == ({"approved"}, True)
    world.unlabel(number, "approved")
    assert (fix(world, number).outcome, world.labels(number), tasks(world)) == ("needs-human", set(), [])


@pytest.mark.parametrize(
    ("typed", "labels", "reply"),
    [
        ("/pipeline fx", (), "Did you mean `/pipeline fix`?"),
        ("/pipeline ship", (), "not a command on an issue"),
        ("/pipeline plan ../../x.md", (), "A plan is a Markdown file in `docs/plans`"),
        ("/pipeline fix", ["manual"], "labelled `manual`"),
        ("/pipeline retry", (), "no failed step"),
    ],
)
def test_a_command_that_cannot_be_carried_out_gets_one_reply(desk, typed, labels, reply):
    number = desk.issue(labels=labels)
    desk.say(number, typed)
    desk.run(number), desk.run(number)
    [said] = desk.shown(number)
    assert reply in said
    assert desk.labels(number) == set(labels)
