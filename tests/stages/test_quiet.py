"""A comment exists only if a person would want its e-mail, and losing the card costs no more than work."""

from dataclasses import replace

import pytest

from pipeline.engine.loop import advance
from pipeline.protocol.writes import Dispatch
from tests.promises import cards
from tests.stages.issue.helpers import PERSONAL
from tests.stages.pull.steps import crash, deployed, finish, merge_commit, typed
from tests.stages.pull.telling import BLOCKS, change, count, holding, is_quiet, ready, status
from tests.world import MOVES

slow = pytest.mark.slow
ISSUE, PULL = 1, 2


def step(world, number, phase="all"):
    """As in the workflows that `init` writes, where steps run one at a time."""
    engine = world.engine()
    world.sim.advance(1)
    return advance(engine, number, replace(engine.worker(), sender="person", is_alone=True), phase)


def first_lines(world, number):
    """Of all comments, also the hidden ones, as they are rendered."""
    lines = ([line for line in c["body"].split("\n") if not line.startswith("<!--")] for c in world.comments(number))
    return [each[0] for each in lines]


def befall(world, number, mishap):
    world.sim.add_person(cards.COLLEAGUE, "write")
    mishap(world, cards.card_on(world, number))


@pytest.mark.slow
def test_an_issue_reaches_its_deploy_in_five_comments(make_world):
    world = make_world(settings={"checks": [{"name": "unit", "run": "true"}]})
    step(world, world.issue(triage=None))
    world.say(PULL, "/pipeline ship deploy delete-branch")
    step(world, PULL)
    finish(world, number=PULL)

    issue_card, _triage = first_lines(world, ISSUE)
    card, _verdict, command, merge = first_lines(world, PULL)
    assert issue_card == "Opened #2 with a fix." and holding(world, ISSUE, "<!-- pp:in-work -->")
    assert "Shipped" in card
    assert merge.endswith("as approved by maintainer. Next: delete the branch and deploy.")
    assert world.reacted_to(PULL) == [command]
    assert not any(comment["hidden"] for number in (ISSUE, PULL) for comment in world.comments(number))


@slow
def test_a_command_that_is_refused_gets_a_reply_and_no_reaction(offer):
    world = offer()
    typed(world, "ship 0000000")
    typed(world, "review")
    assert world.reacted_to(1) == ["/pipeline review"]
    assert holding(world, 1, "kind=replied")


@pytest.mark.parametrize("text", ["/pipeline fix", pytest.param("/pipeline plan answer.md", marks=slow)])
def test_a_command_on_an_issue_gets_a_reaction(world, text):
    number = world.issue(labels=())
    world.say(number, text)
    world.sim.advance(5)
    step(world, number, "plan")
    assert world.reacted_to(number) == [text]


@slow
def test_notes_get_a_reaction_and_a_ship_that_a_close_overtook_gets_none(offer):
    world = offer()
    typed(world, "notes It is right now.")
    world.say(1, "/pipeline ship")
    change(world, 1, state="closed")
    world.run(1)
    assert world.reacted_to(1) == ["/pipeline notes It is right now."]


@slow
def test_what_stands_again_is_said_again(world):
    number = ready(world, BLOCKS)
    typed(world, "pass")
    for state, last_word in (("failure", "Failed: test."), ("success", "Ready to ship"), ("failure", "Failed: test.")):
        status(world, world.sim.head(number), "test", state)
        world.run(number)
        [_verdict, stop] = world.shown(number)
        assert last_word in stop and is_quiet(world, number)


@slow
def test_a_stop_is_hidden_when_the_work_has_ended_well(world):
    world.script(fix=[{"exit": 1}] * 3 + MOVES["fix"])
    number = world.issue()
    for _ in range(4):
        world.run(number)
    assert world.shown(ISSUE)
    typed(world, "retry", ISSUE)
    assert world.shown(ISSUE) == []

    typed(world, "ship deploy", PULL)
    finish(world, "failure", number=PULL)
    typed(world, "retry", PULL)
    finish(world, number=PULL)
    assert world.shown(PULL)[-1].startswith("Merging")


@slow
def test_the_issues_card_does_not_go_on_working_when_its_stage_has_ended(world):
    world.run(world.issue(triage=None), stage="triage")
    assert "fix-approved" in world.card(ISSUE)


@slow
def test_a_stop_that_still_stands_is_said_once_and_hidden_when_it_is_overtaken(make_world):
    world = make_world(settings={"required-checks": ["test"]})
    number = world.pull()
    for n in range(3):
        status(world, world.push(number, {"more.txt": f"{n}\n"}), "test", "failure")
        world.run(number)
    [stop] = world.shown(number)
    assert "Failed: test." in stop and "@maintainer" in stop

    status(world, world.push(number, {"more.txt": "right\n"}), "test", "success")
    world.run(number)
    [verdict] = world.shown(number)
    assert "/pipeline ship" in verdict


@slow
def test_entries_that_outgrow_the_card_are_sealed(make_world, monkeypatch):
    monkeypatch.setattr("pipeline.state.item.MAX_PENDING_CHARS", 1_500)
    world = make_world(settings={"checks": [{"name": "unit", "run": "true"}], "required-checks": ["test"]})
    number = world.pull()
    for n in range(4):
        status(world, world.push(number, {"more.txt": f"{n}\n"}), "test", "pending")
        world.run(number)
    [card] = holding(world, number, "<!-- pp:card -->")
    assert len(card["body"].partition("<!-- pp:card -->")[0]) < 1_700
    assert any(comment["hidden"] for comment in world.comments(number)) and world.shown(number) == []

    status(world, world.sim.head(number), "test", "success")
    world.run(number)
    typed(world, "ship")
    assert world.merged(number)


# What befalls a card.


@pytest.mark.parametrize(
    "mishap", [m if m is cards.remove_block else pytest.param(m, marks=slow) for m in cards.MISHAPS.values()]
)
def test_a_deploy_is_neither_repeated_nor_lost(offer, mishap):
    world = offer()
    typed(world, "ship deploy")
    befall(world, 1, mishap)
    world.run(1)
    finish(world)
    assert deployed(world) == [merge_commit(world)]
    assert "Shipped" in world.card(1) and is_quiet(world, 1)


@slow
def test_a_deploy_whose_run_is_gone_is_not_repeated_unasked_once_shipping_has_ended(offer):
    world = offer()
    typed(world, "ship deploy")
    finish(world)
    state, gone = world.sim.state, world.dispatched()[0]["id"]
    del state.runs[gone]
    state.checks = {key: check for key, check in state.checks.items() if check.run != gone}
    befall(world, 1, cards.delete)
    world.sim.advance(3600)
    world.run(1)
    assert deployed(world) == []
    assert "/pipeline retry" in world.shown(1)[-1]


@slow
def test_a_later_dispatch_has_a_sealed_lease_and_is_found_by_it(offer):
    world = offer()
    typed(world, "ship deploy")
    finish(world, "failure")
    world.say(1, "/pipeline retry")
    crash(world, 1, Dispatch, sent=True)
    befall(world, 1, cards.remove_block)
    world.sim.advance(3600)
    world.run(1)
    finish(world)
    assert deployed(world) == [merge_commit(world)] * 2
    assert "Shipped" in world.card(1)


@pytest.mark.parametrize("state", ["open", "closed"])
@pytest.mark.slow
def test_our_pull_request_is_taken_up_when_its_issue_has_forgotten_it(world, state):
    step(world, world.issue())
    befall(world, ISSUE, cards.remove_block)
    world.sim.rest("maintainer", "PATCH", f"pulls/{PULL}", {"state": state})
    step(world, ISSUE)
    assert (world.pulls(), count(world, "fix")) == ([PULL], 1)
    assert ("needs-decision" if state == "closed" else "in-work") in world.labels(ISSUE)


@slow
@pytest.mark.parametrize("first", [ISSUE, PULL])
def test_a_closed_pull_request_stays_closed_whatever_was_sealed_before_it(world, first):
    """The refusal seals the approving command and a lease, but nothing about the pull request."""
    world.script(fix=[{"exit": 1}, *MOVES["fix"]])
    world.say(world.issue(labels=()), "/pipeline fix")
    step(world, ISSUE)
    world.say(ISSUE, "/pipeline status")
    step(world, ISSUE)
    befall(world, ISSUE, cards.edit_text)
    world.sim.advance(2)
    change(world, PULL, state="closed")
    world.sim.set_branch("fix/1", None)
    for number in (first, ISSUE, PULL):
        step(world, number)
    assert (world.pulls(), count(world, "fix"), world.sim.tip("fix/1")) == ([PULL], 2, None)
    assert "needs-decision" in world.labels(ISSUE)


@slow
@pytest.mark.parametrize("when", ["open", "merged"])
def test_the_audit_needs_no_card_and_claims_nothing_that_only_a_card_knew(world, when):
    world.say(world.issue(labels=()), "/pipeline fix")
    step(world, ISSUE)
    for moment in ("open", "merged"):
        if moment == "merged":
            typed(world, "ship none", PULL)
        if moment == when:
            befall(world, ISSUE, cards.edit_text)
            step(world, ISSUE)
    audit = world.cli("audit", PULL)
    assert audit.returncode == 0 and "not known who made it" in " ".join(audit.stdout.split())
    assert world.shown(ISSUE) == []


@slow
def test_with_a_personal_token_a_deploy_is_remembered_without_its_card_and_its_approval(offer):
    world = offer(token="maintainer", identities=["maintainer"])
    ship = world.say(1, "/pipeline ship deploy", by="colleague")
    world.run(1)
    finish(world)
    world.sim.rest("maintainer", "DELETE", f"issues/comments/{ship}")
    befall(world, 1, cards.edit_text)
    world.run(1)
    assert "Shipped" in world.card(1)


@slow
def test_our_pull_request_is_known_by_its_marker_and_so_obeys_its_issues_hold(world):
    step(world, world.issue())
    befall(world, ISSUE, cards.remove_block)
    world.label(ISSUE, "hold")
    world.sim.advance(1)
    assert "#1" in typed(world, "ship", PULL).detail
    assert not world.merged(PULL)

    world.unlabel(ISSUE, "hold")
    world.run(PULL)
    assert world.merged(PULL)


@slow
def test_without_serial_steps_the_lease_for_opening_a_pull_request_is_a_comment(world):
    world.run(world.issue())
    assert [c["hidden"] for c in holding(world, ISSUE, "pp:record v=2 kind=started")] == [True]


def test_with_a_personal_token_our_own_label_is_never_taken_for_its_owners(make_world):
    world = make_world(**PERSONAL)
    number = world.issue(labels=())
    world.say(number, "/pipeline fix")
    step(world, number, "publish")
    assert "approved" in world.labels(number)
    assert holding(world, number, "pp:record v=2 kind=heard")
