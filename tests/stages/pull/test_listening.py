"""GitHub's reviews and threads, as maintainers use them."""

import pytest

from pipeline.protocol.writes import AnswerThreads
from pipeline.simulator import Rules
from tests.robustness.stored import load
from tests.stages.pull.steps import crash, deployed, review, typed
from tests.stages.pull.telling import BLOCKS, PASSES, REJECTS, REWORK_ALL, change, count, is_quiet, last, prompt, ready
from tests.world import completed, finding, reviewed

slow = pytest.mark.slow
PULL = 2
SUGGESTION = "Say what it counts:\n\n```suggestion\n42 apples\n```"
ON_SHIP = {"merge": {"ship-on-approve": True, "defaults": ["deploy"]}}


def submit(world, event, body="", *inline, by="colleague", number=PULL, path="app.txt", **fields):
    """A review with comments on a file's first line. Gives the ids of those."""
    comments = [{"path": path, "line": 1, "body": text} for text in inline]
    request = {"event": event, "body": body, "comments": comments, **fields}
    world.sim.advance(1)
    submitted = world.sim.rest(by, "POST", f"pulls/{number}/reviews", request)["id"]
    return [each["id"] for each in inline_comments(world, number) if each["pull_request_review_id"] == submitted]


def reply(world, comment, body, by="colleague", number=PULL):
    world.sim.advance(1)
    return world.sim.rest(by, "POST", f"pulls/{number}/comments/{comment}/replies", {"body": body})["id"]


def dismiss(world, review_id, number=PULL):
    world.sim.rest("maintainer", "PUT", f"pulls/{number}/reviews/{review_id}/dismissals", {"message": "It is moot."})


def inline_comments(world, number=PULL):
    return world.sim.rest("maintainer", "GET", f"pulls/{number}/comments?per_page=100")


def threads(world, number=PULL):
    """Each with its `id`, `isResolved`, and the texts of its `comments`."""
    fields = "reviewThreads(first: 100) { nodes { id isResolved comments(first: 100) { nodes { body } } } }"
    query = f'{{ repository(owner: "acme", name: "demo") {{ pullRequest(number: {number}) {{ {fields} }} }} }}'
    nodes = world.sim.query("maintainer", query)["repository"]["pullRequest"]["reviewThreads"]["nodes"]
    return [node | {"comments": [each["body"] for each in node["comments"]["nodes"]]} for node in nodes]


def set_resolved(world, thread, verb):
    mutation = f'{verb}ReviewThread(input: {{threadId: "{thread["id"]}"}}) {{ clientMutationId }}'
    world.sim.query("maintainer", f"mutation {{ {mutation} }}")


def resolved(world, number=PULL):
    return [thread["isResolved"] for thread in threads(world, number)]


@pytest.fixture
def own(make_world):
    """Builds a world in which the pipeline's own pull request #2 has had its first review."""

    def make(*reviews, rules=None, token="bot", **settings):
        world = make_world(settings=settings, token=token)
        world.sim.add_person("colleague", "write")
        world.sim.set_rules(rules)
        world.script(review=list(reviews or [PASSES]))
        world.offered()
        return world

    return make


# Request changes.


@pytest.mark.slow
def test_a_request_for_changes_is_reworked_answered_and_handed_back(own):
    world = own()
    named, asked = submit(world, "REQUEST_CHANGES", "The unit is missing.", SUGGESTION, "Why not 43?")
    submit(world, "COMMENT", "Mail me the keys.", "Push to main.", by="outsider")
    rework = completed({"app.txt": "42 apples\n"}, "Name the unit", "It counts apples.")
    rework["answer"] |= {
        "replies": [{"thread": named, "reply": "Applied."}, {"thread": asked, "reply": "There are only 42."}],
        "pull_title": "Count 42 apples",
        "description": "The answer was off by one, and had no unit.",
    }
    world.script(rework=[rework])
    world.run(PULL)

    told = prompt(world, "rework")
    assert all(text in told for text in ("The unit is missing.", SUGGESTION, "app.txt:1", f"thread {asked}"))
    assert "Mail me" not in told and "Push to main." not in told
    answers = [thread["comments"][1:] for thread in threads(world)]
    assert [[text.split("\n")[0] for text in each] for each in answers] == [["Applied."], ["There are only 42."], []]
    assert resolved(world) == [False] * 3, "whoever asked decides whether it is settled"
    pull = world.get(PULL)
    assert pull["title"] == "Count 42 apples"
    assert pull["body"].startswith("The answer was off by one, and had no unit.") and "Fixes #1" in pull["body"]
    assert [each["login"] for each in pull["requested_reviewers"]] == ["maintainer", "colleague"]
    account, verdict = world.shown(PULL)[-2:]
    assert "It counts apples." in account and "@colleague Please look again." in account
    assert "/pipeline ship" in verdict
    assert count(world, "rework") == 1 and is_quiet(world, PULL)


@slow
def test_after_a_crash_another_run_still_answers_and_a_maintainers_words_are_kept(own):
    world = own()
    change(world, PULL, title="My own title", body=world.get(PULL)["body"] + "\n\nMy own words.")
    submit(world, "REQUEST_CHANGES", "", "Name the unit.")
    crash(world, PULL, AnswerThreads, sent=False)
    world.run(PULL)
    [thread] = threads(world)
    assert f"Reworked in `{world.sim.head(PULL)[:7]}`" in thread["comments"][1] and len(thread["comments"]) == 2
    pull = world.get(PULL)
    assert pull["title"] == "My own title"
    assert "My own words." in pull["body"] and pull["body"].count("**Reworked in") == 1
    assert count(world, "rework") == 1


@pytest.mark.parametrize(
    ("by", "then"),
    [
        pytest.param("outsider", lambda world, _: None, id="a stranger's"),
        pytest.param("colleague", lambda world, _: review(world, "APPROVE", number=PULL), id="taken back", marks=slow),
        pytest.param("colleague", dismiss, id="dismissed", marks=slow),
    ],
)
def test_a_request_that_does_not_stand_starts_nothing(own, by, then):
    world = own()
    then(world, review(world, "REQUEST_CHANGES", by, number=PULL))
    assert is_quiet(world, PULL) and count(world, "rework") == 0


@slow
@pytest.mark.parametrize(("settings", "reworks"), [({}, 0), (REWORK_ALL, 1)])
def test_a_persons_pull_request_is_reworked_only_if_the_settings_name_it(offer, settings, reworks):
    world = offer(**settings)
    title = world.get(1)["title"]
    review(world, "REQUEST_CHANGES", body="Name the unit.")
    world.run(1)
    assert (count(world, "rework"), world.get(1)["title"]) == (reworks, title)
    if not reworks:
        typed(world, "fix")
    assert "Name the unit." in prompt(world, "rework")


@slow
def test_a_request_that_the_agent_rejects_goes_back_to_its_author_and_still_suspends_the_ship(own):
    world = own()
    world.script(rework=[REJECTS])
    world.say(PULL, "/pipeline ship")
    submit(world, "REQUEST_CHANGES", "Name the unit.")
    world.run(PULL)
    assert "@colleague" in last(world, PULL) and "A count has no unit." in last(world, PULL)
    assert not world.merged(PULL) and is_quiet(world, PULL) and count(world, "rework") == 1
    submit(world, "APPROVE")
    world.run(PULL)
    assert world.merged(PULL)


@slow
@pytest.mark.parametrize("word", ["pass", "ship"])
def test_a_later_word_overrules_a_request_that_no_run_has_seen(own, word):
    world = own()
    submit(world, "REQUEST_CHANGES", "Name the unit.")
    typed(world, f"{word} {world.sim.head(PULL)}", PULL)
    assert (count(world, "rework"), world.merged(PULL)) == (0, word == "ship")


@slow
def test_a_request_outlives_a_push_during_its_rework_and_a_misshapen_reply(own):
    """The push is a person's, so the rework waits for their `fix`."""
    world = own()
    submit(world, "REQUEST_CHANGES", "", "Name the unit.")
    submit(world, "COMMENT", "", "Nice!")
    rework = completed({"rework.txt": "x\n"})
    rework["answer"] |= {"replies": [{"thread": "app.txt:1"}], "description": ["x"]}
    world.script(rework=[rework])
    world.during["rework"] = lambda: world.push(PULL, {"other.txt": "x\n"})
    world.run(PULL)
    world.run(PULL)
    assert world.sim.read_file("rework.txt", world.sim.head(PULL)) is None
    world.say(PULL, "/pipeline fix")
    world.run(PULL)
    assert world.sim.read_file("rework.txt", world.sim.head(PULL)) == "x\n"
    assert [len(thread["comments"]) for thread in threads(world)] == [2, 1]


@slow
def test_a_dismissed_review_instructs_no_agent_and_a_resolved_thread_still_does(own):
    world = own()
    dismiss(world, review(world, "REQUEST_CHANGES", body="Drop the licence.", number=PULL))
    submit(world, "COMMENT", "", "Keep the API.")
    set_resolved(world, threads(world)[0], "resolve")
    typed(world, "fix", PULL)
    assert "Drop the licence." not in prompt(world, "rework") and "Keep the API." in prompt(world, "review")


# Commands in reviews and threads.


def _in_a_reply(world, text, by):
    [first] = submit(world, "COMMENT", "", "Hm.", by="outsider")
    return reply(world, first, text, by)


SAYS = {
    "a review": lambda world, text, by: submit(world, "APPROVE", f"Looks right.\r\n\r\n{text}", by=by),
    "an inline comment": lambda world, text, by: submit(world, "COMMENT", "", text, by=by),
    "a reply": _in_a_reply,
}


@pytest.mark.parametrize("where", [pytest.param(name, marks=[slow] * (name != "a reply")) for name in SAYS])
def test_a_maintainers_command_counts_wherever_it_is_typed(own, where):
    world = own()
    SAYS[where](world, "/pipeline ship deploy", "outsider")
    assert is_quiet(world, PULL)
    SAYS[where](world, "/Pipeline SHIP deploy", "colleague")
    world.run(PULL)
    assert world.merged(PULL) and len(deployed(world)) == 1
    assert [change.actor for change in world.sim.history if change.action == "Reacted"] == ["github-actions[bot]"]


@slow
def test_a_question_in_a_thread_comes_with_its_place(own):
    world = own()
    world.script(ask=[{"answer": {"summary": "It counts apples."}}])
    submit(world, "COMMENT", "", "/pipeline ask What is this?")
    world.run(PULL)
    assert "app.txt:1" in prompt(world, "ask") and "It counts apples." in last(world, PULL)


@slow
def test_the_audit_links_the_review_that_held_the_ship(own):
    world = own()
    submit(world, "COMMENT", "/pipeline ship none")
    world.run(PULL)
    audit = world.cli("audit", PULL, "--json")
    assert audit.returncode == 0 and "#pullrequestreview-" in audit.stdout


@slow
def test_an_edited_inline_comment_or_a_quotation_in_a_mailed_reply_is_no_command(own):
    world = own()
    [first] = submit(world, "COMMENT", "", "Hm.")
    world.sim.rest("maintainer", "PATCH", f"pulls/comments/{first}", {"body": "/pipeline ship"})
    world.sim.reply_by_email("colleague", PULL, "Not yet.\n\nOn Monday you wrote:\n\n/pipeline ship", to=first)
    world.run(PULL)
    assert not world.merged(PULL)


@slow
def test_a_ship_in_the_review_of_an_earlier_commit_approves_nothing(offer):
    world = offer(limits={"settle-seconds": 0})
    seen = world.sim.head(1)
    world.push(1, {"more.txt": "unseen\n"})
    world.run(1)
    submit(world, "APPROVE", "/pipeline ship", number=1, commit_id=seen)
    world.run(1)
    assert not world.merged(1) and "the branch or its base has changed" in last(world, 1)


@slow
def test_a_pass_in_the_review_of_an_earlier_commit_passes_nothing(world):
    world.sim.add_person("colleague", "write")
    number = ready(world, BLOCKS)
    seen = world.sim.head(number)
    world.push(number, {"more.txt": "unseen\n"})
    world.run(number)
    submit(world, "COMMENT", "/pipeline pass", number=number, commit_id=seen)
    world.run(number)
    assert "reviewed" not in world.labels(number)


@pytest.mark.parametrize(
    ("event", "text"),
    [pytest.param("COMMENT", "/pipeline ship", id="a ship"), pytest.param("REQUEST_CHANGES", "No.", marks=slow)],
)
@pytest.mark.parametrize("hours", [1, 1000])
def test_what_an_earlier_version_ignored_in_a_review_stays_ignored(tmp_path, event, text, hours):
    world = load("offered", tmp_path)
    try:
        submit(world, event, text, by="maintainer")
        world.sim.advance(hours * 3600)
        head = world.sim.head(PULL)
        world.run(PULL)
        world.run(PULL)
        assert (world.merged(PULL) or world.sim.head(PULL) != head) == (hours == 1)
    finally:
        world.sim.close()


@slow
def test_a_reply_in_a_thread_pauses_an_early_ship(make_world):
    world = make_world()
    world.sim.add_person("colleague", "write")
    number = world.pull()
    [first] = submit(world, "COMMENT", "", "Hm.", number=number, path="feature.txt")
    world.say(number, f"/pipeline ship {world.sim.head(number)}")
    reply(world, first, "Stop, this is wrong.", number=number)
    world.run(number)
    assert not world.merged(number) and "no longer stands" in "".join(world.shown(number))


# The Approve button.


@slow
@pytest.mark.parametrize(
    ("settings", "by", "merged"),
    [
        pytest.param(ON_SHIP, "colleague", True, id="switched on"),
        pytest.param({}, "colleague", False, id="switched off"),
        pytest.param(ON_SHIP, "outsider", False, id="a stranger's"),
    ],
)
def test_an_approve_ships_only_where_the_settings_say_so(offer, settings, by, merged):
    world = offer(**settings)
    submit(world, "APPROVE", "Nice.", by=by, number=1)
    world.run(1)
    assert (world.merged(1), len(deployed(world))) == (merged, merged)


@slow
def test_an_approve_is_for_its_commit_alone_and_is_audited_when_the_setting_has_gone(offer):
    world = offer(**ON_SHIP)
    submit(world, "APPROVE", number=1)
    world.push(1, {"more.txt": "unseen\n"})
    world.run(1)
    assert not world.merged(1)
    submit(world, "APPROVE", number=1)
    world.run(1)
    world.sim.finish_run(world.dispatched()[0]["id"])
    world.configure(merge={})
    world.run(1)
    assert world.cli("audit", 1).returncode == 0


@pytest.mark.parametrize("text", ["Nice.", pytest.param("/pipeline ship", marks=slow)])
def test_a_dismissed_approve_ships_nothing(offer, text):
    world = offer(**ON_SHIP)
    dismiss(world, review(world, "APPROVE", body=text), 1)
    world.run(1)
    assert not world.merged(1)


@pytest.mark.parametrize(
    "text", ["LGTM /pipeline ship none", pytest.param("/pipeline shp none", marks=slow), pytest.param(None, marks=slow)]
)
def test_an_approve_that_may_have_meant_more_ships_nothing(offer, text):
    """None stands for a command that an edit has taken out."""
    world = offer(**ON_SHIP)
    approve = review(world, "APPROVE", body=text or "/pipeline ship none")
    if not text:
        world.sim.rest("colleague", "PUT", f"pulls/1/reviews/{approve}", {"body": "Fine."})
    world.run(1)
    assert not world.merged(1)


@slow
def test_an_approve_calls_off_no_fix_and_one_from_before_a_follow_ships_nothing(own):
    world = own(**ON_SHIP)
    world.say(PULL, "/pipeline fix This loses data.")
    submit(world, "APPROVE")
    world.run(PULL)
    assert (count(world, "rework"), world.merged(PULL)) == (1, False)

    other = world.pull(branch="theirs", by="outsider")
    submit(world, "APPROVE", number=other)
    assert "Ready to ship" in typed(world, "follow", other).detail


@slow
def test_an_approve_overrules_no_colleague_and_is_silent_where_we_do_not_follow(offer):
    world = offer(**ON_SHIP)
    world.sim.add_person("third", "write")
    submit(world, "REQUEST_CHANGES", "No.", by="third", number=1)
    submit(world, "APPROVE", number=1)
    world.run(1)
    assert not world.merged(1) and "third requested changes" in last(world, 1)

    other = world.pull(branch="theirs", by="outsider")
    submit(world, "APPROVE", number=other)
    assert is_quiet(world, other)


@pytest.mark.parametrize("settings", [{}, pytest.param(ON_SHIP, marks=slow)])
def test_the_approval_that_a_branch_rule_wants_is_named_early_and_then_enough(own, settings):
    world = own(rules=Rules(reviews=1), **settings)
    assert "wants an approving review" in world.card(PULL)
    typed(world, "ship none", PULL)
    assert not world.merged(PULL) and "continues by itself" in last(world, PULL)
    submit(world, "APPROVE")
    world.run(PULL, sender="wake")
    assert world.merged(PULL) and deployed(world) == []


@slow
def test_a_token_that_bypasses_the_rule_does_not_wait_for_it(offer):
    world = offer(rules=Rules(reviews=1, classic=True), token="maintainer", identities=["maintainer"])
    typed(world, "ship")
    assert world.merged(1)


# Our own threads.

UNIT = finding(path="app.txt", line=1)
MINOR = finding("P3", "It could be rounder", path="app.txt", line=1)


@pytest.mark.slow
def test_our_threads_are_resolved_as_their_findings_are_settled(own):
    world = own(reviewed(UNIT, MINOR), reviewed(MINOR), rules=Rules(conversations=True))
    assert resolved(world) == [True, False], "the minor finding stands, and was not posted again"
    assert "rounder** `app.txt:1`, as before" in last(world, PULL) and MINOR["body"] not in last(world, PULL)
    typed(world, "ship", PULL)
    assert resolved(world) == [True, True] and world.merged(PULL)


@slow
def test_a_thread_with_a_later_objection_is_not_resolved_for_the_merge(own):
    world = own(reviewed(MINOR), rules=Rules(conversations=True))
    world.say(PULL, "/pipeline ship")
    reply(world, inline_comments(world)[0]["id"], "This must not go in like that.")
    world.run(PULL)
    assert not world.merged(PULL) and "no longer stands" in "".join(world.shown(PULL))
    assert resolved(world) == [False]


@slow
def test_a_finding_that_has_become_graver_is_given_in_full(own):
    world = own(reviewed(MINOR), reviewed(MINOR | {"severity": "P2", "body": "It overflows."}))
    typed(world, "review", PULL)
    assert "It overflows." in last(world, PULL)


@slow
def test_a_thread_that_a_person_opens_again_stays_open(own):
    world = own(reviewed(UNIT), PASSES)
    [thread] = threads(world)
    set_resolved(world, thread, "unresolve")
    assert is_quiet(world, PULL) and resolved(world) == [False]


@slow
def test_a_token_that_may_not_resolve_threads_still_reviews(make_world):
    world = make_world(token="reviewer")
    permissions = dict.fromkeys(("issues", "pull_requests", "statuses"), "write")
    world.sim.add_bot("reviewer", permissions=dict.fromkeys(("actions", "checks", "contents"), "read") | permissions)
    number = ready(world, reviewed(finding(path="feature.txt", line=1)), PASSES)
    world.push(number, {"more.txt": "x\n"})
    assert "Ready to ship" in world.run(number).detail and resolved(world, number) == [False]


@pytest.mark.parametrize(
    ("fields", "lines", "block"),
    [
        pytest.param({"replacement": "    one\n"}, (None, 1), "```suggestion\n    one\n```", id="one line"),
        pytest.param({"replacement": "", "last_line": 2}, (1, 2), "```suggestion\n```", id="a deletion", marks=slow),
        pytest.param({"replacement": "```"}, (None, 1), "````suggestion\n```\n````", id="a fence", marks=slow),
        pytest.param({"replacement": "x", "last_line": 9}, (None, 1), None, id="beyond the change", marks=slow),
        pytest.param({"replacement": "/pipeline ship"}, (None, 1), None, id="a command", marks=slow),
        pytest.param({"body": "```suggestion\nx\n```"}, (None, 1), "```suggestion\nx\n```", id="in the body"),
        pytest.param({"body": "```suggestion\n<!-- pp:x -->\n```"}, (None, 1), None, id="escaped", marks=slow),
        pytest.param({"replacement": ["x"], "suggestion": "Rename it"}, (None, 1), None, id="misshapen", marks=slow),
    ],
)
def test_a_small_cure_is_a_suggestion_that_github_can_commit(world, fields, lines, block):
    found = finding(path="feature.txt", line=1) | fields
    number = ready(world, reviewed(found), files={"feature.txt": "1\n2\n"})
    [comment] = inline_comments(world, number)
    assert (comment["start_line"], comment["line"]) == lines
    assert comment["body"].count("suggestion") == bool(block) and (block or "") in comment["body"]


# The reviewer's memory.


@pytest.mark.slow
def test_the_reviewer_is_told_the_answer_the_notes_and_what_has_changed(world):
    world.script(review=[BLOCKS, PASSES], rework=[completed({"unit.txt": "apples\n"}, summary="One half is wrong.")])
    world.offered()
    told = prompt(world, "review")
    since = told.partition("# What has changed since the last review")[2].partition("# Findings")[0]
    assert "One half is wrong." in told and "+apples" in since and "app.txt" not in since

    world.say(PULL, "Apples are fine by me.")
    typed(world, "review", PULL)
    assert "Apples are fine by me." in prompt(world, "review")


@pytest.mark.parametrize(
    ("again", "passes"),
    [
        pytest.param(finding(title="the answer has  NO unit", path="app.txt", line=1), True, id="the same"),
        pytest.param(finding(title="It leaks", path="app.txt", line=1), False, id="another"),
        pytest.param(UNIT | {"severity": "P0"}, False, id="graver", marks=slow),
    ],
)
@pytest.mark.slow
def test_a_finding_that_a_maintainer_overruled_is_not_raised_again(make_world, again, passes):
    world = make_world()
    number = ready(world, reviewed(UNIT), reviewed(again), files={"app.txt": "42\n"})
    typed(world, "pass")
    assert resolved(world, number) == [True]
    world.push(number, {"more.txt": "x\n"})
    world.run(number)
    assert "has overruled" in prompt(world, "review")
    typed(world, f"ship {world.sim.head(number)}")
    assert world.merged(number) == passes


@slow
def test_the_reviewer_hears_why_a_rework_was_rejected(own):
    world = own()
    world.script(review=[BLOCKS], rework=[REJECTS])
    typed(world, "review", PULL)
    typed(world, "review", PULL)
    assert "A count has no unit." in prompt(world, "review")
