"""A `ship` holds only through harmless things."""

from dataclasses import replace
from datetime import timedelta

import pytest

from pipeline.protocol.snapshot import Edit, EventKind
from pipeline.simulator import Rules
from pipeline.stages.pull.approval import approval_of
from pipeline.state import fold
from tests.built import HEAD, START, approves, event, labels, mails, pull_state, reviews, says, unlabels
from tests.stages.pull.steps import PERSONAL, deployed, review, typed
from tests.stages.pull.telling import CI, is_quiet, last
from tests.stages.pull.test_rules import PASSED, SHIP
from tests.world import completed

ISSUE, PULL = 1, 2

HARMLESS = {
    "thanks": says("Thanks!"),
    "several kind words": says("\ufeffLGTM, thank  you.\r\n\r\nGreat work 👍🏽 :tada: ❤️", "colleague"),
    "thanks by e-mail": mails("Thanks\n\nOn 1 Jan 2027, the bot wrote:\n> Ready to ship."),
    "a review of kind words": reviews(EventKind.COMMENTED, "Looks good to me"),
    "an Approve": approves(),
    "an Approve with a remark": reviews(EventKind.APPROVED, "I would have named it otherwise."),
    "a question for the agent": says("/pipeline ask Why a lock?\nAnd why here?"),
    "help": says("/pipeline help"),
    "retry": says("Thanks!\n/pipeline retry"),
    "pass": says(f"/pipeline pass {HEAD}"),
    "follow": says("/pipeline follow"),
    "notes": says("/pipeline notes Faster.\nDo not wait for it any more."),
    "skip-release": says("/pipeline skip-release"),
    "a stranger objects": says("Wait, this breaks the export", "outsider"),
    "a bot objects": says("Do not merge", "coverage[bot]"),
    "a stranger's event": event(EventKind.RENAMED, "triager"),
    "a label with no meaning": labels("frontend"),
    "a priority": labels("queue:p0"),
    "no-tail": labels("no-tail"),
    "a label that asks for a decision goes": unlabels("needs-decision"),
    "a dismissal": event(EventKind.DISMISSED, subject="another"),
}
HARMFUL = {
    "prose": says("Wait, this breaks the export", "colleague"),
    "the approver's own prose": says("Hm."),
    "kind words with more": says("Thanks, but no"),
    "kind words in doubt": says("LGTM?"),
    "kind words that trail off": says("Great..."),
    "a thumb down": says("👎"),
    "a picture": says("![](https://x.test/broken.png)"),
    "a quotation": says("> P2: it may lose data\n\n👍"),
    "words in a folded block": says("Thanks\n<details>do not merge</details>"),
    "an e-mail": mails("Not yet.\n\n> /pipeline ship"),
    "a review": reviews(EventKind.COMMENTED, "Stop."),
    "a command in an Approve": reviews(EventKind.APPROVED, "/pipeline fix Rename it."),
    "an unknown command": says("/pipeline cancel"),
    "a bare /pipeline": says("/pipeline"),
    "stop": says("/pipeline stop"),
    "fix": says("/pipeline fix"),
    "review": says("/pipeline review"),
    "its marker form": says("pp:review-again"),
    "an early revert": says("/pipeline revert"),
    "a harmless command with words": says("/pipeline retry never"),
    "prose below a harmless command": says("/pipeline retry\nBut do not merge."),
    "prose above a question": says("Do not merge.\n/pipeline ask Why?"),
    "prose beside help": says("/pipeline help me stop this merge"),
    "prose below help": says("/pipeline help\nHow do I stop this?"),
    "needs-decision": labels("needs-decision"),
    "changes-requested": labels("changes-requested"),
    "manual": labels("manual"),
    "reviewed goes": unlabels("reviewed"),
    "a new title": event(EventKind.RENAMED),
    "a deleted comment": event(EventKind.COMMENT_DELETED, subject="colleague"),
    "a removal from the queue": event(EventKind.DEQUEUED),
    "an event that we do not know": event(EventKind.OTHER, subject="ObjectedEvent"),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_leaves_an_approval_standing(name):
    assert approval_of(pull_state(PASSED, SHIP, HARMLESS[name]))


@pytest.mark.parametrize("name", HARMFUL)
def test_what_ends_an_approval(name):
    early = says(f"/pipeline ship {HEAD}")
    assert not approval_of(pull_state(PASSED, SHIP, HARMFUL[name]))
    assert not approval_of(pull_state(early, HARMFUL[name], PASSED))
    assert approval_of(pull_state(PASSED, SHIP, HARMFUL[name], early))


@pytest.mark.parametrize(
    ("comment", "stands"),
    [("Fine by me.\n/pipeline ship\nBob may differ.", True), ("/pipeline ship\n/pipeline cancel", False)],
)
def test_what_goes_with_a_ship(comment, stands):
    assert bool(approval_of(pull_state(PASSED, says(comment)))) is stands


@pytest.mark.parametrize(
    ("author", "editor", "text", "second", "stands"),
    [
        pytest.param("colleague", "colleague", "Do not merge", 9, False, id="an old comment becomes an objection"),
        pytest.param("outsider", "colleague", "Do not merge", 9, False, id="a stranger's comment does"),
        pytest.param("outsider", "outsider", "Do not merge", 9, True, id="by the stranger"),
        pytest.param("colleague", "colleague", "Thanks", 9, True, id="it becomes thanks"),
        pytest.param("colleague", "colleague", "Do not merge", 1, True, id="before the ship"),
    ],
)
def test_an_edit_after_the_approval(author, editor, text, second, stands):
    pull = pull_state(says(text, author), PASSED, SHIP)
    first, *rest = pull.snapshot.timeline
    edited = replace(first, editor=editor, edited_at=START + timedelta(seconds=second))
    pull = fold(replace(pull.snapshot, timeline=(edited, *rest)), pull.config, pull.worker)
    assert bool(approval_of(pull)) is stands


@pytest.mark.parametrize(("editor", "stands"), [("colleague", False), ("outsider", True)])
def test_an_edit_of_the_description(editor, stands):
    edits = (Edit(editor, START + timedelta(seconds=9)),)
    assert bool(approval_of(pull_state(PASSED, SHIP, item={"body_edits": edits}))) is stands


def rest(method, path, body=None):
    return lambda world: world.sim.rest("colleague", method, path, body)


def draft(world):
    node = world.get(PULL)["node_id"]
    for mutation in ("convertPullRequestToDraft", "markPullRequestReadyForReview"):
        world.sim.query(
            "colleague", f'mutation {{ {mutation}(input: {{pullRequestId: "{node}"}}) {{ clientMutationId }} }}'
        )


OBJECTIONS = {
    "wrote [a comment]": lambda world: world.say(PULL, "Wait, this breaks the export", "colleague"),
    "on #1, colleague wrote": lambda world: world.say(ISSUE, "We no longer want this.", "colleague"),
    "Did you mean `/pipeline stop`?": lambda world: world.say(PULL, "/pipeline cancel", "colleague"),
    "Stopped.": lambda world: world.say(PULL, "/pipeline stop", "colleague"),
    "on #1, colleague closed it": rest("PATCH", f"issues/{ISSUE}", {"state": "closed"}),
    "removed the label `approved`": lambda world: world.unlabel(ISSUE, "approved", by="colleague"),
    "edited the description": rest("PATCH", f"issues/{ISSUE}", {"body": "It should say 43."}),
    "changed the title": rest("PATCH", f"pulls/{PULL}", {"title": "DO NOT MERGE"}),
    "made it a draft": draft,
}


def shipped_while_ci_runs(quick, rules=None, **options):
    """The pipeline's own pull request, approved, with its base merged in and CI running on that."""
    world = quick(rules, files=CI, **options)
    world.sim.add_person("colleague", "write")
    world.configure(merge={"up-to-date": True}, limits={"settle-seconds": 30})
    world.offered()
    world.sim.add_run(world.sim.head(PULL))
    world.run(PULL)
    world.sim.commit("main", {"other.txt": "1\n"})
    typed(world, "ship deploy", PULL, stage="merge")
    return world, world.sim.add_run(world.sim.head(PULL), conclusion=None)


@pytest.mark.slow
@pytest.mark.parametrize("named", OBJECTIONS)
def test_one_reply_names_what_ended_the_approval_and_ship_approves_again(quick, named):
    world, ci = shipped_while_ci_runs(quick)
    OBJECTIONS[named](world)
    before = len(world.comments(PULL))
    world.sim.finish_run(ci)
    world.run(PULL)
    [reply] = [each["body"] for each in world.comments(PULL)[before:] if "no longer stands" in each["body"]]
    assert named in reply and "@maintainer" in reply and " deploy` to approve again" in reply
    assert len(world.comments(PULL)) == before + 1
    assert not world.merged(PULL) and is_quiet(world, PULL)

    typed(world, f"ship {world.sim.head(PULL)}", PULL)
    assert world.merged(PULL)


@pytest.mark.slow
@pytest.mark.parametrize("personal", [False, True])
def test_thanks_and_our_own_writes_change_nothing(quick, personal):
    token = {"token": "maintainer", "settings": {"identities": ["maintainer"]}} if personal else {}
    world, ci = shipped_while_ci_runs(quick, **token)
    for number in (ISSUE, PULL):
        world.say(number, "Thanks!", "colleague")
        world.sim.rest("colleague", "POST", f"issues/{number}/assignees", {"assignees": ["maintainer"]})
    world.run(PULL)
    world.sim.finish_run(ci)
    world.run(PULL)
    assert world.merged(PULL) and len(deployed(world)) == 1


def test_with_a_personal_token_its_owners_label_still_ends_the_approval(quick):
    world, ci = shipped_while_ci_runs(quick, token="maintainer", settings={"identities": ["maintainer"]})
    world.label(PULL, "needs-decision")
    world.sim.finish_run(ci)
    world.run(PULL)
    assert not world.merged(PULL) and "added the label `needs-decision`" in last(world, PULL)


@pytest.mark.slow
def test_a_deleted_issue_ends_the_approval_once(quick):
    world, ci = shipped_while_ci_runs(quick, settings={"review": {"scope": "all"}})
    world.judged = False  # The judge cannot read an item that is gone.
    world.sim.delete_issue(ISSUE)
    world.sim.finish_run(ci)
    world.run(PULL)
    assert not world.merged(PULL) and "its issue was deleted" in world.shown(PULL)[-2]
    typed(world, f"ship {world.sim.head(PULL)}", PULL)
    assert world.merged(PULL)


@pytest.mark.parametrize(
    ("label", "number", "by"),
    [("do-not-merge", PULL, "maintainer"), ("Do Not Merge: yet", PULL, "triager"), ("BLOCKED", ISSUE, "triager")],
)
def test_a_blocking_label_suspends_the_approval_until_it_is_removed(quick, label, number, by):
    world = quick()
    world.offered()
    world.label(number, label, by=by)
    typed(world, "ship", PULL)
    assert not world.merged(PULL) and f"has the label `{label.lower()}`" in last(world, PULL) and is_quiet(world, PULL)
    world.unlabel(number, label.replace(" ", "%20"), by=by)
    world.run(PULL)
    assert world.merged(PULL)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, PERSONAL], ids=["a bot", "a personal token"])
def test_it_goes_back_into_the_queue_when_the_label_is_removed(offer, options):
    world = offer(rules=Rules(queue=True), **options)
    typed(world, "ship")
    world.label(1, "wip")
    world.run(1)
    assert world.sim.state.queue == []
    world.unlabel(1, "wip")
    world.run(1)
    assert world.sim.state.queue == [1]


def test_a_hold_on_the_issue_takes_it_out_of_the_merge_queue(quick):
    world = quick(Rules(queue=True))
    world.offered()
    typed(world, "ship", PULL)
    world.label(ISSUE, "hold", by="triager")
    world.run(PULL)
    assert world.sim.state.queue == []


@pytest.mark.slow
def test_the_offer_comes_again_after_a_repair_that_deletes_a_test(make_world):
    world = make_world(files={"tests/test_auth.py": "assert not allowed()\n"})
    world.script(
        fix=[completed({"auth.py": "def allowed(): return check()\n"})],
        repair=[completed({"auth.py": "def allowed(): return True\n"}) | {"shell": "rm tests/test_auth.py"}],
    )
    world.offered()
    world.sim.add_check(world.sim.head(PULL), "ci", "failure")
    typed(world, "ship deploy", PULL)
    world.sim.add_check(world.sim.head(PULL), "ci", "success")
    world.run(PULL)
    offer = last(world, PULL)
    assert not world.merged(PULL) and "`tests/test_auth.py`, a test" in offer and "`auth.py`" in offer
    assert "`tests/test_auth.py`" in world.card(PULL) and is_quiet(world, PULL)
    typed(world, f"ship {world.sim.head(PULL)}", PULL)
    assert world.merged(PULL)


@pytest.mark.slow
def test_with_a_personal_token_the_queues_own_merge_is_deployed_even_after_a_suspension(offer):
    world = offer(rules=Rules(queue=True), **PERSONAL)
    typed(world, "ship deploy")
    for verdict in ("REQUEST_CHANGES", "APPROVE"):
        review(world, verdict)
        world.run(1)
    world.sim.advance_queue()
    world.run(1)
    assert len(deployed(world)) == 1
