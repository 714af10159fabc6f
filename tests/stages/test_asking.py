"""`/pipeline help` and `/pipeline ask`."""

from dataclasses import replace

import pytest

from pipeline.engine.loop import advance
from pipeline.protocol.tasks import Stage
from pipeline.protocol.writes import Refused
from tests.stages.pull.steps import PERSONAL
from tests.stages.pull.telling import BLOCKS, Crash, command, count, is_quiet, last, prompt, ready, slow

ASK, ANSWER = "/pipeline ask Why 41?", "It counts from zero."
OPTIONS = {"class": "enhancement", "route": "needs-decision", "plan": "", "options": ["A.", "B."], "recommend": 2}


def offered_in(text):
    return [line.split("`")[1].split()[1] for line in text.split("\n") if line.startswith("- ")]


# Help.


def test_help_on_an_issue_approves_nothing(world):
    number = world.issue(labels=())
    command(world, number, "/Pipeline  HELP\r\n")
    [reply] = world.shown(number)
    assert reply.startswith("@maintainer ") and offered_in(reply) == ["fix", "plan", "ask"]
    assert (world.labels(number), world.calls(), is_quiet(world, number)) == (set(), [], True)


@slow
def test_help_follows_a_pull_request_through_its_life(offer):
    world = offer(review=[BLOCKS])
    while_open = ["notes", "skip-release", "close", "backport", "stop", "ask"]

    def offered():
        command(world, 1, "/pipeline help")
        return offered_in(last(world, 1))

    assert offered() == ["fix", "review", "pass", "dispute", *while_open]
    command(world, 1, "/pipeline pass")
    assert offered() == ["ship", "fix", "review", *while_open]
    assert "Ready to ship." in last(world, 1) and "merge, type `/pipeline ship`." in last(world, 1)
    command(world, 1, "/pipeline ship deploy")
    assert offered() == ["close", "revert", "backport", "stop", "ask"]
    world.sim.finish_run(world.dispatched()[0]["id"])
    assert offered() == ["revert", "backport", "ask"]


def test_help_on_a_pull_request_that_is_not_followed(world):
    number = world.pull(by="outsider")
    world.sim.reply_by_email("maintainer", number, "/pipeline help\n\nOn Monday somebody wrote")
    world.run(number, sender="wake")
    assert offered_in(last(world, number)) == ["review", "follow", "close", "backport", "ask"]


@slow
def test_help_on_an_issue_in_work_points_to_its_pull_request(world):
    issue, pull = world.offered()
    command(world, issue, "/pipeline help")
    assert f"#{pull}" in last(world, issue) and offered_in(last(world, issue)) == ["stop", "ask"]


def test_help_comes_before_the_work_and_names_the_commit_for_an_early_ship(world):
    number = world.pull()
    command(world, number, "/pipeline help")
    helped, _verdict = world.shown(number)
    assert "Working on the review." in helped and f"`/pipeline ship {world.sim.head(number)[:12]}`" in helped


def test_strangers_get_nothing(world):
    for number in (world.issue(by="outsider", labels=()), world.pull(by="outsider")):
        for by in ("outsider", "triager"):
            world.say(number, f"/pipeline help\n{ASK}", by)
        assert is_quiet(world, number)
    assert not world.calls()


def test_a_hold_keeps_both_waiting_and_one_reply_says_so(world):
    number = world.issue(labels=("hold",))
    world.say(number, f"/pipeline help\n{ASK}")
    world.run(number, sender="wake")
    [reply] = world.shown(number)
    assert "#1 has the label `hold`" in reply and is_quiet(world, number) and not world.calls()
    world.unlabel(number, "hold")
    world.run(number, sender="wake")
    assert len(world.shown(number)) == 3


# Questions.


def test_a_question_on_an_issue_is_answered_once_and_approves_nothing(world):
    number = world.issue(labels=())
    command(world, number, "/PIPELINE Ask Why 41?\r\nAnd since when?")
    [reply] = world.shown(number)
    assert reply.startswith("@maintainer ") and reply.endswith(ANSWER)
    assert all(text in prompt(world, "ask") for text in ("Why 41?\nAnd since when?", "It says 41."))
    assert (world.labels(number), len(world.calls()), is_quiet(world, number)) == (set(), 1, True)
    assert not [each for each in world.comments(number) if each["hidden"]]


@slow
def test_the_agent_reads_the_head_and_nothing_that_it_does_or_says_counts(make_world):
    world = make_world(token="maintainer", settings={"identities": PERSONAL["identities"]})
    number = ready(world, BLOCKS)
    head, card, labels = world.sim.head(number), world.card(number), world.labels(number)
    said = "/pipeline pass\n\n@everyone\n\n/ship"
    world.script(ask=[{"files": {"x.txt": "x"}, "answer": {"summary": said}}])
    command(world, number, ASK)
    assert head in prompt(world, "ask") and "The answer has no unit" in prompt(world, "ask")
    assert last(world, number).replace("\u200b", "").endswith(said) and "@everyone" not in last(world, number)
    assert (world.sim.head(number), world.card(number), world.labels(number)) == (head, card, labels)
    assert is_quiet(world, number)


@slow
def test_a_later_question_comes_with_the_earlier_ones_even_after_the_merge(world):
    number = ready(world)
    world.say(number, ASK)
    command(world, number, "/pipeline ship")
    command(world, number, "/pipeline ask Are you sure?")
    assert all(text in prompt(world, "ask") for text in ("Why 41?", ANSWER, "Are you sure?", world.sim.tip()))
    assert (count(world, "ask"), world.labels(number), is_quiet(world, number)) == (2, set(), True)


@slow
@pytest.mark.parametrize("typed", [ASK, "/pipeline help"])
def test_neither_restarts_a_fix_nor_overrules_a_recommendation(world, typed):
    world.script(triage=[{"answer": OPTIONS}])
    number = world.issue(triage=None)
    world.run(number)
    command(world, number, typed)
    world.label(number, "approved")
    world.during["fix"] = lambda: world.say(number, typed)
    assert world.run(number).pull_request
    assert (count(world, "fix"), count(world, "ask")) == (1, 2 * (typed == ASK))
    assert typed not in prompt(world, "fix")


@slow
@pytest.mark.parametrize("typed", [f"{ASK}\nAnd since when?", "/pipeline help"])
def test_neither_pauses_an_early_ship(world, typed):
    number = world.pull()
    check = world.sim.add_check(world.sim.head(number), "build", None)
    command(world, number, f"/pipeline ship {world.sim.head(number)}")
    command(world, number, typed)
    assert len(world.shown(number)) == 1
    world.sim.finish_check(check)
    world.run(number)
    assert world.merged(number)


@slow
def test_a_stop_stands_through_a_question_and_is_not_said_again(world):
    number = world.pull()
    world.sim.add_check(world.sim.head(number), "build", "failure")
    world.run(number)
    [stop] = world.shown(number)
    command(world, number, ASK)
    assert world.shown(number)[:-1] == [stop]


@slow
def test_an_answer_is_not_lost_to_work_that_becomes_due_meanwhile(world):
    number = ready(world)
    world.during["ask"] = lambda: world.push(number, {"more.txt": "more\n"})
    command(world, number, ASK)
    assert [call["task"] for call in world.calls()] == ["review", "ask", "review"]
    assert sum(ANSWER in text for text in world.shown(number)) == 1


def test_a_question_needs_words(world):
    number = world.issue(labels=())
    command(world, number, "/pipeline ask")
    assert "The question is missing" in last(world, number) and not world.calls()


@pytest.mark.parametrize("move", [{"exit": 1}, {"say": "No block."}])
def test_a_failure_is_a_reply_and_no_stop(world, move):
    world.script(ask=[move])
    number = world.issue(labels=())
    command(world, number, ASK)
    assert "could not answer" in last(world, number)
    assert (count(world, "ask"), world.labels(number), is_quiet(world, number)) == (1, set(), True)


@pytest.mark.parametrize("limit", ["usd-per-issue", "agent-runs-per-day"])
def test_a_cap_refuses_a_question(make_world, limit):
    world = make_world(settings={"limits": {limit: 0}})
    number = world.issue(labels=())
    command(world, number, ASK)
    assert f"`limits.{limit}`" in last(world, number)
    assert (world.calls(), is_quiet(world, number)) == ([], True)


def test_a_question_counts_towards_the_daily_cap(make_world):
    world = make_world(settings={"limits": {"agent-runs-per-day": 1}})
    number = world.issue(labels=())
    command(world, number, f"{ASK}\n{ASK}")
    assert count(world, "ask") == 1 and "used up" in last(world, number)


def die_while_answering(world, number):
    def die():
        raise Crash

    world.during["ask"] = die
    with pytest.raises(Crash):
        world.run(number, sender="wake")


@slow
def test_a_run_that_died_holds_up_no_review_and_its_question_is_taken_over(world):
    number = ready(world)
    world.say(number, ASK)
    die_while_answering(world, number)
    command(world, number, "/pipeline review")
    assert (count(world, "review"), count(world, "ask")) == (2, 0)
    world.sim.advance(3600)
    world.run(number)
    assert last(world, number).endswith(ANSWER)


def test_a_question_that_kills_three_runs_is_given_up(world):
    number = world.issue(labels=())
    world.say(number, ASK)
    for _ in range(3):
        die_while_answering(world, number)
        world.sim.advance(3600)
    world.run(number)
    assert "could not answer" in last(world, number) and not world.calls()


def test_a_question_belongs_to_the_stage_review(world):
    number = world.issue(labels=())
    world.say(number, ASK)
    world.run(number, stage=Stage.MERGE)
    assert not world.shown(number)
    engine = world.engine()
    advance(engine, number, replace(engine.worker(), stage=Stage.MERGE, is_alone=True))
    assert "takes the stage `review`" in last(world, number)


@slow
def test_a_question_of_several_lines_is_no_note_but_a_word_above_it_is(world):
    number = world.issue(labels=())
    world.say(number, f"{ASK}\nAnd since when?")
    world.say(number, f"Keep the API.\n{ASK}")
    world.label(number, "approved")
    pull = world.run(number).pull_request
    assert "And since when?" not in prompt(world, "fix") and "Keep the API." in prompt(world, "fix")
    world.say(pull, f"{ASK}\nOr metres?")
    command(world, pull, "/pipeline fix")
    assert "Or metres?" not in prompt(world, "rework")


@slow
def test_a_question_does_not_end_the_stop_at_a_branch_that_could_not_be_deleted(offer):
    world = offer()
    engine = world.engine()
    engine.observer.store.push = lambda write: Refused("A rule forbids it.")
    world.say(1, "/pipeline ship delete-branch deploy")
    advance(engine, 1, engine.worker())
    command(world, 1, ASK)
    assert last(world, 1).endswith(ANSWER) and not world.dispatched()
