import json
from dataclasses import replace
from datetime import timedelta

import pytest
from markdown_it import MarkdownIt

from pipeline.engine import sweep
from pipeline.engine.report import failure
from pipeline.errors import Outage, Unworkable
from pipeline.messages.costs import Bill
from pipeline.tools.status.rows import rows
from pipeline.tools.status.table import MAX_SUMMARY_CHARS, Row, duration, markdown

UNTIDY = "[bold red]x[/] :smile: \x1b[2J a|b @someone <img src=x>\n::error::no"


def items(pipeline, world, *number):
    ran = pipeline("status", *number, "--json", world=world)
    assert ran.status == 0, ran.err
    return json.loads(ran.out)["items"]


@pytest.mark.slow
def test_the_queue_in_order_with_each_move(pipeline, world):
    issue, pull = world.offered()
    world.sim.advance(3 * 3600)
    world.say(pull, "Looks nice.")
    late = world.issue(labels=("approved", "queue:p3"))
    early = world.issue(labels=("approved", "queue:p1", "queue:p2"))
    unapproved, held = world.issue(labels=()), world.issue(labels=("approved", "hold"))
    due = world.pull()
    world.issue(by="outsider", triage=None, labels=())
    world.issue(triage=None, labels=("hold",))
    world.pull(by="outsider", branch="theirs")
    before = len(world.sim.history)

    found = items(pipeline, world)

    assert [(row["number"], row["state"], row["who"], row["command"]) for row in found] == [
        (due, "checks", "pipeline", None),
        (early, "queued", "pipeline", None),
        (late, "queued", "pipeline", None),
        (issue, "in work", "maintainer", None),
        (pull, "reviewed", "maintainer", "/pipeline ship"),
        (unapproved, "needs decision", "maintainer", "/pipeline fix"),
        (held, "on hold", "maintainer", None),
    ]
    assert f"pipeline run {due}" in found[0]["todo"]
    assert "queue:p1, queue:p2" in found[1]["remarks"][0]
    assert (found[4]["seconds"] // 3600, found[4]["cost"], found[2]["cost"]) == (3, None, 0)
    assert len(world.sim.history) == before


@pytest.mark.slow
def test_the_command_that_it_shows_works(pipeline, make_world):
    world = make_world(settings={"merge": {"require-sha": "always"}})
    issue, pull = world.offered()
    on_issue, on_pull = items(pipeline, world, f"#{issue}")
    assert on_issue["pull-request"] == on_pull["number"] == pull
    assert on_pull["command"] in pipeline("status", world=world).out

    world.say(pull, on_pull["command"])
    world.run(pull)

    assert [(row["state"], row["who"]) for row in items(pipeline, world, pull)] == [("merged", None)]
    assert items(pipeline, world) == []


def test_an_item_that_is_named_is_shown_whatever_it_is(pipeline, world):
    issue, pull = world.issue(by="outsider", triage=None, labels=()), world.pull(by="outsider")
    assert "nothing to do" in pipeline("status", world=world).out
    assert [items(pipeline, world, n)[0]["state"] for n in (issue, pull)] == ["not approved", "not followed"]


@pytest.mark.parametrize(("number", "status", "words"), [("99", 1, "no issue or pull"), ("abc", 2, "names no issue")])
def test_a_wrong_number(pipeline, world, number, status, words):
    ran = pipeline("status", number, world=world)
    assert (ran.status, ran.out) == (status, "")
    assert words in ran.err


def test_a_title_stays_text_in_the_table_and_in_the_summary(pipeline, world):
    world.issue(UNTIDY)
    world.issue("x" * 250, labels=())
    table = pipeline("status", world=world).out
    assert "[bold red]x[/] :smile:" in table
    assert "\x1b" not in table
    assert all(len(line) <= 80 and not line.lstrip().startswith("::") for line in table.splitlines())

    engine = world.engine()
    html = MarkdownIt().enable("table").render(markdown(rows(sweep.survey(engine, engine.worker()))))
    assert html.count("<td>") == 12
    assert "a|b" in html
    assert "<img" not in html
    assert "@someone" not in html


def test_unreadable_items_are_listed():
    survey = sweep.Survey([], [failure(7, Outage("GitHub timed out.")), failure(8, Unworkable("Too long."))])
    assert [(row.number, row.status, row.who, row.cost[1]) for row in rows(survey)] == [
        (7, "unreadable", "GitHub", False),
        (8, "unreadable", "maintainer", False),
    ]


@pytest.mark.slow
def test_the_summary_is_bounded_and_says_what_it_left_out():
    row = Row(1, "queued", "pipeline", "The branch `a|b` is there.", title="t" * 300, cost=Bill(1.5))
    summary = markdown([replace(row, number=n) for n in range(10_000)])
    assert len(summary) < MAX_SUMMARY_CHARS + 1000
    assert f"And {10_000 - summary.count('| queued |')} more" in summary
    assert "at least $1.50 | The branch `a\\|b` is there. |" in summary


@pytest.mark.parametrize(
    ("seconds", "words"), [(-5, "<1 min"), (59, "<1 min"), (3599, "59 min"), (3600, "1 h"), (172_800, "2 days")]
)
def test_durations(seconds, words):
    assert duration(timedelta(seconds=seconds)) == words
