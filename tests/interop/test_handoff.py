"""A dead end: the records to the byte, and the transaction through crashes, rivals and people."""

import re

import pytest

from pipeline.simulator import LostReply
from tests.stages.issue.helpers import (
    FORK,
    PERSONAL,
    after,
    blocked,
    bodies,
    crash,
    edit,
    edit_comment,
    fix,
    matches,
    sha256sum,
    tasks,
)
from tests.world import TRIAGE, completed

ROOT, QUESTION, LEASE, DONE = (f"pp:fix-issue-handoff-{name} " for name in ("claim", "question", "lease", "done"))
ROUTE = ["approved", "ready-fix", "in-work"]
HANDED_OVER = {"needs-decision", "decision:3"}
HALF_AN_HOUR = 30 * 60


def ambiguous(world, **issue):
    """An issue that is handed off before any agent runs."""
    return world.issue(triage=FORK, labels=[*ROUTE, "decision:3"], **issue)


def counts(world, number):
    return [len(bodies(world, number, marker)) for marker in (ROOT, QUESTION, DONE)]


def test_the_records_are_exact_to_the_byte(world):
    number = ambiguous(world, title="Ответ неверен", body="Line one\r\nline two 🙂", by="outsider")
    note = world.say(number, "First thoughts.")
    world.sim.advance(60)
    edit_comment(world, note, "Второе мнение.")
    issue, get = world.get(number), lambda path: world.sim.rest("maintainer", "GET", f"issues/{number}/{path}")
    triage, _ = comments = get("comments")
    digest = "pp-fix-comments-v1\n" + "".join(
        f"comment={c['id']}@{c['created_at']}@{c['updated_at']}"
        f"@author-sha256={sha256sum('maintainer')}@body-sha256={sha256sum(c['body'])}\n"
        for c in comments
    )
    record = f"""\
pp-fix-issue-handoff-v1
issue=1
issue-updated={issue["updated_at"]}
title-sha256={sha256sum(issue["title"])}
body-sha256={sha256sum(issue["body"])}
triage-comment={triage["id"]}
triage-updated=2027-01-01T00:00:00Z
triage-sha256={sha256sum(FORK)}
comments-sha256={sha256sum(digest)}
events-watermark={max(event["id"] for event in get("events"))}
labels=approved,decision:3,in-work,ready-fix
choice=invalid
reason=invalid-decision
"""

    ended = world.run(number)

    root, question, done = world.comments(number)[2:]
    claim = (
        "The pipeline is handing this issue to a maintainer.\n\n<details><summary>What it had read</summary>\n\n"
        f"```text\n{record}```\n\n</details>\n\n"
        f"<!-- {ROOT}fingerprint-sha256={sha256sum(record)} reason=invalid-decision owner="
    )
    assert root["body"].startswith(claim)
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} -->", root["body"].removeprefix(claim))
    assert question["body"].split("\n\n") == [
        "**The automatic fix stopped: the decision does not name exactly one of the triage's options.**",
        "The triage offers these options: 1, 2. One number is an answer. The issue is labelled `decision:3`.",
        "@maintainer A maintainer's answer is needed. Which option should be built? "
        "Type `/pipeline fix <your answer>`.",
        f"<!-- {QUESTION}claim={root['id']} reason=invalid-decision -->",
        "<!-- pp:reply -->",
    ]
    assert done["body"] == f"This issue now waits for a maintainer.\n\n<!-- {DONE}claim={root['id']} -->"
    assert [each["hidden"] for each in (root, question, done)] == [True, False, True]
    assert (ended.outcome, world.labels(number), tasks(world)) == ("needs-human", HANDED_OVER, [])


@pytest.mark.parametrize(
    ("triage", "label", "typed", "choice"),
    [
        (TRIAGE, "approved", None, "plan:{triage}@2027-01-01T00:00:00Z"),
        pytest.param(FORK, "approved", None, "recommend:2", marks=pytest.mark.slow),
        pytest.param(FORK, "decision:1", "/pipeline fix", "decision:1", marks=pytest.mark.slow),
        pytest.param(
            FORK, "bug", "/pipeline fix 1", "human:{typed}@2027-01-01T00:00:00Z:{hash}", marks=pytest.mark.slow
        ),
    ],
)
def test_the_agents_dead_end_names_the_choice_and_gives_its_account(world, triage, label, typed, choice):
    world.script(fix=[blocked()])
    number = world.issue(triage=triage, labels=[label])
    names = {"triage": world.comments(number)[0]["id"], "typed": typed and world.say(number, typed)}
    assert (fix(world, number).outcome, world.pulls()) == ("needs-human", [])
    [root], [question] = bodies(world, number, ROOT), bodies(world, number, QUESTION)
    assert f"\nchoice={choice.format(**names, hash=sha256sum(typed or ''))}\nreason=not-reproducible\n" in root
    assert "It says 42 here." in question
    assert "pp:reply" not in question
    assert world.labels(number) & {"approved", "needs-decision"} == {"needs-decision"}


@pytest.mark.parametrize("options", [{}, pytest.param(PERSONAL, marks=pytest.mark.slow)], ids=["bot", "personal"])
@pytest.mark.parametrize("last_write", [ROOT, QUESTION, "needs-decision", "removeLabels"])
def test_after_a_crash_the_next_run_takes_over_once_the_lease_is_out(make_world, last_write, options):
    world = make_world(**options)
    number = ambiguous(world)
    crash(world, number, last_write)
    world.sim.advance(HALF_AN_HOUR - 60)
    assert "Another run is handing" in world.run(number).detail
    world.sim.advance(60)
    assert world.run().outcome == "needs-human"
    assert (counts(world, number), world.labels(number)) == ([1, 1, 1], HANDED_OVER)
    root = world.comments(number)[1]["id"]
    [lease] = bodies(world, number, LEASE)
    assert re.fullmatch(rf"The .+\n\n<!-- {LEASE}claim={root} previous={root} owner=[0-9a-f-]{{36}} -->", lease)


def test_a_slow_worker_renews_its_own_lease(desk):
    number = ambiguous(desk)
    after(desk, QUESTION, lambda: desk.sim.advance(26 * 60))
    desk.run(number)
    owners = re.findall(r"owner=(\S+)", "".join(bodies(desk, number)))
    assert (len(owners), len(set(owners)), counts(desk, number)) == (2, 1, [1, 1, 1])


def test_a_takeover_before_the_lease_is_out_does_not_count(desk):
    number = ambiguous(desk)

    def barge_in():
        root = desk.comments(number)[1]["id"]
        desk.say(number, f"<!-- {LEASE}claim={root} previous={root} owner={'a' * 32} -->", by="bot")

    after(desk, ROOT, barge_in)
    desk.run(number)
    assert counts(desk, number) == [1, 1, 1]


def test_of_two_workers_roots_only_the_earlier_asks(desk):
    number = ambiguous(desk)

    def rival_first(request, proceed):
        if matches(request, ROOT):
            crash(desk, number, ROOT)
        return proceed()

    desk.sim.intercept = rival_first
    assert ("Another run" in desk.run(number).detail, counts(desk, number)) == (True, [2, 0, 0])
    desk.sim.advance(HALF_AN_HOUR)
    desk.run(number)
    assert f"claim={desk.comments(number)[1]['id']} " in bodies(desk, number, QUESTION)[0]
    assert (counts(desk, number), len(desk.shown(number)), desk.labels(number)) == ([2, 1, 1], 2, HANDED_OVER)


@pytest.mark.parametrize(("by", "body", "roots"), [("bot", "<!-- pp:reply -->", 1), ("maintainer", "Wait.", 2)])
def test_only_a_maintainers_comment_that_slips_in_before_the_root_voids_it(desk, by, body, roots):
    number = ambiguous(desk)

    def slip_in(request, proceed):
        if matches(request, ROOT):
            desk.sim.intercept = None
            desk.say(number, body, by=by)
        return proceed()

    desk.sim.intercept = slip_in
    desk.run(number)
    assert counts(desk, number) == [roots, 1, 1]


@pytest.mark.parametrize("lost", [ROOT, QUESTION, DONE])
def test_nothing_is_sent_twice_when_a_reply_is_lost_and_the_comment_lags(world, lost):
    def lose():
        raise LostReply

    number = ambiguous(world)
    world.sim.readings.comment_lag = 2
    after(world, lost, lose)
    world.run(number)
    world.sim.readings.comment_lag = 0
    assert (counts(world, number), world.labels(number)) == ([1, 1, 1], HANDED_OVER)


INTERRUPTIONS = {
    "a hold": lambda world, number: world.label(number, "hold"),
    "a close": lambda world, number: edit(world, number, state="closed"),
    "an edit": lambda world, number: edit(world, number, body="Something else."),
    "a comment": lambda world, number: world.say(number, "Wait a moment."),
    "a new decision": lambda world, number: world.label(number, "decision:1"),
    "an edited question": lambda world, number: edit_comment(world, world.comments(number)[2]["id"], "Never mind."),
    "a deleted root": lambda world, number: world.sim.rest(
        "maintainer", "DELETE", f"issues/comments/{world.comments(number)[1]['id']}"
    ),
}


@pytest.mark.parametrize("what", INTERRUPTIONS)
def test_a_persons_move_stops_the_handoff_before_the_labels(desk, what):
    number = ambiguous(desk)
    after(desk, QUESTION, lambda: INTERRUPTIONS[what](desk, number))
    desk.run(number)
    assert desk.labels(number) & {*ROUTE, "needs-decision"} == set(ROUTE)
    assert (bodies(desk, number, DONE), tasks(desk)) == ([], [])


def test_a_handoff_whose_root_was_deleted_waits_for_a_retry_and_then_starts_anew(desk):
    number = ambiguous(desk)
    after(desk, ROOT, lambda: INTERRUPTIONS["a deleted root"](desk, number))
    desk.run(number)
    desk.sim.advance(HALF_AN_HOUR)
    assert ("was deleted" in desk.run(number).detail, counts(desk, number)) == (True, [0, 0, 0])
    desk.say(number, "/pipeline retry")
    desk.run(number)
    assert (counts(desk, number), desk.labels(number)) == ([1, 1, 1], HANDED_OVER)


@pytest.mark.parametrize("by_label", [False, True])
def test_an_answer_that_comes_before_the_labels_have_changed_keeps_its_approval(desk, by_label):
    def relabel():
        desk.unlabel(number, "decision:3")
        desk.unlabel(number, "approved")
        desk.label(number, "approved")

    number = ambiguous(desk)
    after(desk, QUESTION, relabel if by_label else lambda: desk.say(number, "/pipeline fix 1"))
    assert "Queued for the fix" in desk.run(number, sender="wake").detail
    assert desk.labels(number) - {"decision:3"} == set(ROUTE)


def test_an_edit_of_a_maintainers_earlier_comment_stops_the_handoff(desk):
    number = ambiguous(desk)
    note = desk.say(number, "First thoughts.")
    after(desk, QUESTION, lambda: edit_comment(desk, note, "Second thoughts."))
    desk.run(number)
    assert (desk.labels(number), counts(desk, number)) == ({*ROUTE, "decision:3"}, [1, 1, 0])


@pytest.mark.slow
def test_the_result_line_of_a_dead_end_holds_what_to_type(world):
    ended = world.cli("run", ambiguous(world))
    assert ended.returncode == 0
    assert re.fullmatch(r"RESULT: needs-human \(#1: .*`/pipeline fix <your answer>`\.\)\n", ended.stdout)


def test_strangers_comments_edits_and_forged_markers_stop_nothing(desk):
    number = ambiguous(desk)
    early = desk.say(number, "+1", by="outsider")

    def meddle():
        edit_comment(desk, early, "+2", by="outsider")
        desk.say(number, f"<!-- {DONE}claim={desk.comments(number)[2]['id']} -->", by="outsider")

    after(desk, ROOT, meddle)
    desk.run(number)
    assert (counts(desk, number), desk.labels(number)) == ([1, 1, 2], HANDED_OVER)


def test_a_label_that_a_person_took_off_is_not_put_back(desk):
    number = ambiguous(desk)
    after(desk, "needs-decision", lambda: desk.unlabel(number, "needs-decision"))
    desk.run(number)
    desk.sim.advance(HALF_AN_HOUR)
    desk.run(number)
    assert (desk.labels(number), counts(desk, number)) == ({*ROUTE, "decision:3"}, [1, 1, 0])


def test_a_label_that_a_person_put_back_is_not_taken_off(desk):
    number = ambiguous(desk)
    after(desk, "removeLabels", lambda: desk.label(number, "in-work"))
    desk.run(number)
    assert (desk.labels(number), counts(desk, number)) == ({"in-work", *HANDED_OVER}, [1, 1, 0])


@pytest.mark.slow
def test_a_held_handoff_is_named_in_the_result_and_the_queue_goes_on(world):
    held = ambiguous(world)
    crash(world, held, ROOT)
    world.label(held, "hold")
    world.sim.advance(HALF_AN_HOUR)
    world.issue()
    ended = fix(world)
    assert (ended.outcome, world.pulls(), bodies(world, held, LEASE)) == ("needs-human", [3], [])
    assert "#1 is on `hold`" in ended.detail


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "answer"),
    [({}, "/pipeline fix 404"), ({}, "/pipeline retry\nTry 404."), (PERSONAL, "/pipeline fix\nIt is 404.")],
)
def test_a_plain_reply_gets_one_hint_and_an_answer_reaches_the_agent_with_its_question(make_world, options, answer):
    world = make_world(**options)
    world.script(fix=[blocked("needs-choice", "Which status should it give?"), completed({"app.txt": "404\n"})])
    number = world.issue()
    fix(world, number)
    for reply in ("Let me think.", "Still thinking."):
        world.say(number, reply)
        assert fix(world, number).outcome == "needs-human"
    assert len(bodies(world, number, "A plain reply approves nothing")) == 1

    world.say(number, answer)
    assert (fix(world, number).pull_request, world.labels(number)) == (2, {"approved", "in-work"})
    assert all(text in world.calls()[-1]["prompt"] for text in (answer, "Which status should it give?"))
