"""Near misses, requests in plain words, and options that are dropped."""

import pytest

from tests.stages.pull.steps import deployed
from tests.stages.pull.telling import command, count, is_quiet, last, ready, slow

MISSED, HINT = "That was not read as a command.", "A plain comment starts no work."
DAY = 24 * 3600


def replies(world, number, text):
    return [each for each in world.shown(number) if text in each]


@slow
def test_each_near_miss_gets_one_reply_and_merges_nothing(world):
    number = ready(world)
    misses = ["LGTM /pipeline ship", "/SHIP\r\n", "@pipeline ship", "`/pipeline ship`", "**/pipeline ship**"]
    for sent, typed in enumerate(misses, 1):
        command(world, number, typed)
        assert len(replies(world, number, MISSED)) == sent
        assert last(world, number).startswith("@maintainer ") and "type `/pipeline ship` on a" in last(world, number)
    assert (is_quiet(world, number), world.merged(number), world.reacted_to(number)) == (True, False, [])
    command(world, number, "/pipeline ship")
    assert world.merged(number)


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        ("/fix 2", "`/pipeline fix 2`"),
        ("@pipeline fix it with `rm`, @everyone", "`/pipeline fix <your text>`"),
        ("`/pipeline ship`", "is not a command on an issue"),
    ],
)
def test_a_near_miss_on_an_issue_approves_nothing(world, typed, reply):
    number = world.issue(labels=())
    command(world, number, typed)
    [answer] = world.shown(number)
    assert reply in answer and "everyone" not in answer
    assert (world.labels(number), world.calls(), is_quiet(world, number)) == (set(), [], True)


@slow
def test_a_near_miss_at_our_question_gets_one_reply_and_not_two(world):
    options = {"class": "bug", "route": "needs-decision", "plan": "", "options": ["A.", "B."]}
    world.script(triage=[{"answer": options}])
    number = world.issue(triage=None)
    world.run(number)
    command(world, number, "/fix 2")
    _triage, reply = world.shown(number)
    assert MISSED in reply


def test_a_mail_can_miss_but_not_by_what_it_quotes(world):
    number = world.pull(draft=True)
    world.sim.reply_by_email("maintainer", number, "LGTM /pipeline review\r\n\r\nSent from my phone")
    world.run(number)
    [reply] = world.shown(number)
    world.sim.reply_by_email("maintainer", number, f"I see.\n\nThe bot wrote\n{reply.replace('`', '')}\n/ship")
    assert is_quiet(world, number)


def test_no_reply_to_a_stranger_a_quotation_or_an_explanation(world):
    number = world.pull(by="outsider")
    for by in ("outsider", "triager"):
        world.say(number, "/ship", by)
    for text in ("> `/pipeline ship`\n\nNot yet.", "@outsider Only we can type `/pipeline ship`.", "/lgtm"):
        world.say(number, text)
    assert is_quiet(world, number)


def test_a_bare_slash_command_is_left_to_another_bot_that_is_here(world):
    number = world.pull(by="outsider")
    world.say(number, "I am another reviewer.", "app")
    world.say(number, "/review")
    assert is_quiet(world, number)
    for typed in ("/ship", "@pipeline review"):
        command(world, number, typed)
    assert len(replies(world, number, MISSED)) == 2


def test_no_reply_to_one_who_has_put_it_right_or_after_the_close(world):
    number = world.pull(draft=True)
    world.say(number, "/close")
    command(world, number, "/pipeline close")
    command(world, number, "/ship")
    assert not world.shown(number)


def test_several_misses_get_one_reply_and_old_ones_none(world):
    old, new = world.issue(labels=()), world.issue(labels=())
    world.say(old, "/fix")
    world.sim.advance(DAY)
    for typed in ("/fix", "`/pipeline plan`", "Hm."):
        world.say(new, typed)
    world.run()
    assert not world.shown(old)
    [reply] = world.shown(new)
    assert "`/pipeline plan`" in reply


def test_with_a_personal_token_our_replies_get_no_reply(make_world):
    world = make_world(token="maintainer", settings={"identities": ["maintainer"]})
    number = world.issue(labels=())
    for typed in ("/fix", "/pipeline help"):
        command(world, number, typed)
    assert (len(world.shown(number)), is_quiet(world, number), world.labels(number)) == (2, True, set())


@slow
def test_a_request_in_plain_words_on_our_pull_request_gets_one_hint(world):
    _, number = world.offered()
    world.say(number, "Please add a test.", "outsider")
    for text in ("thanks", "@colleague could you have a look?"):
        world.say(number, text)
    assert is_quiet(world, number)
    for text in ("Could you rename it?", "Please do."):
        command(world, number, text)
    [hint] = replies(world, number, HINT)
    assert hint.startswith("@maintainer ") and count(world, "rework") == 0
    command(world, number, "/pipeline fix")
    assert "Could you rename it?" in world.calls("rework")[0]["prompt"]


@slow
def test_no_hint_on_a_persons_pull_request_or_for_an_old_request(world):
    _, ours = world.offered()
    world.say(ours, "Please rename it.")
    world.sim.advance(DAY)
    theirs = ready(world)
    world.say(theirs, "Please rename it.")
    assert is_quiet(world, ours) and is_quiet(world, theirs)


@slow
def test_no_hint_for_a_request_that_a_rework_has_read(world):
    world.script(review=[{"answer": [{"severity": "P1", "title": "No unit", "body": "None."}]}, {"answer": []}])
    world.during["review"] = lambda: world.say(2, "Please use metres.")
    _, number = world.offered()
    assert "Please use metres." in world.calls("rework")[0]["prompt"]
    assert not replies(world, number, HINT)


@slow
def test_ship_please_approves_nothing_and_suggests_no_release(offer):
    world = offer()
    command(world, 1, "/pipeline ship please")
    assert "`please` does not fit" in last(world, 1) and "Did you mean" not in last(world, 1)
    for slip, option in (("relase", "release"), ("delete", "delete-branch")):
        command(world, 1, f"/pipeline ship {slip}")
        assert f"Did you mean `{option}`?" in last(world, 1)
    assert not world.merged(1)


@slow
def test_an_option_that_is_dropped_is_named_and_the_rest_goes_on(world):
    number = ready(world)
    command(world, number, "/pipeline ship Release deploy preview")
    [reply] = replies(world, number, "The approval counts")
    assert "without `preview` and `release`: the settings name no workflow" in reply
    assert deployed(world) == [world.sim.tip()]


@slow
def test_a_default_that_was_never_offered_is_dropped_without_a_word(make_world):
    world = make_world(settings={"merge": {"defaults": ["release"]}})
    number = ready(world)
    command(world, number, "/pipeline ship")
    assert world.merged(number) and not replies(world, number, "The approval counts")


def test_the_right_form_of_a_ship_names_the_commit_where_it_has_to(offer):
    world = offer(merge={"require-sha": "always"})
    world.say(1, "LGTM /pipeline ship deploy")
    world.run(1)
    assert f"`/pipeline ship {world.sim.head(1)[:12]} deploy`" in world.shown(1)[-1]
