import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from pipeline.tools.report.figures import MAX_LISTED, Charge, EndedPull, Tally, markdown
from tests.cli.test_status import UNTIDY
from tests.world import completed, finding, reviewed

pytestmark = pytest.mark.usefixtures("shortcuts")

DAY = 24 * 3600
NOW = datetime(2026, 3, 9, 12, tzinfo=UTC)
PROVEN = finding(proof={"run": "echo no unit; false", "shows": "no unit"})


def report(pipeline, world, *options):
    before = len(world.sim.history)
    ran = pipeline("report", "--json", *options, world=world)
    assert (ran.status, len(world.sim.history)) == (0, before), ran.err
    return json.loads(ran.out)


def typed(world, pull, command):
    world.say(pull, f"/pipeline {command}")
    world.run(pull)


def shipped(world, pull):
    typed(world, pull, f"ship {world.get(pull)['head']['sha']}")
    assert world.merged(pull)
    return pull


@pytest.mark.slow
def test_a_week_away(pipeline, world):
    world.script(fix=[completed({"app.txt": "fix {n}\n"})])
    long_ago = shipped(world, world.offered()[1])
    world.sim.advance(8 * DAY)
    world.say(long_ago, "Thanks!")
    issue = world.issue()
    world.sim.advance(600)
    straight = shipped(world, world.run(issue).pull_request)
    world.script(review=[reviewed(), reviewed(), reviewed(finding()), reviewed()])
    reworked = shipped(world, world.offered()[1])
    given_up, closed = world.offered()
    typed(world, closed, "close")
    strangers = world.pull(by="outsider")
    world.sim.rest("maintainer", "PUT", f"pulls/{strangers}/merge")
    _, offered = world.offered()

    found = report(pipeline, world)

    assert [found[key] for key in ("merged", "closed", "reverted", "merged-fixes", "without-rework")] == [2, 1, 0, 2, 1]
    ended = [(pull["number"], pull["result"]) for pull in found["pull-requests"]]
    assert ended == [(closed, "closed"), (reworked, "merged"), (straight, "merged")]
    assert {row["number"] for row in found["waiting"]} == {given_up, offered}
    assert found["findings"] == {"confirmed": 1, "overruled": 0, "withdrawn": 0, "unsettled": 0}
    times = found["seconds-to-offer"]
    assert (times["count"], times["median"] < 60, times["longest"] // 60) == (3, True, 10)
    assert (found["cost"], [row["agent"] for row in found["agents"]]) == (None, ["critic", "writer"])
    assert report(pipeline, world, "--since", "9")["merged"] == 3

    table = " ".join(pipeline("report", world=world).out.split())
    assert "Fixes merged without rework 1 of 2 (50%)" in table and "Total cost unknown" in table
    assert f"#{offered} Give the right" in table and "/pipeline ship" in table


@pytest.mark.parametrize(
    ("first", "then", "fate"),
    [
        (finding(), "pass", "overruled"),
        (PROVEN, "pass", "overruled"),
        (finding(), "dispute It counts apples.", "withdrawn"),
        (finding(), "push", "confirmed"),
        (PROVEN, "", "confirmed"),
        (finding(), "", "unsettled"),
        (finding("P3"), "", None),
    ],
)
@pytest.mark.slow
def test_what_became_of_a_finding(pipeline, world, first, then, fate):
    world.script(review=[reviewed(first), reviewed()])
    pull = world.pull()
    world.run(pull)
    if then == "push":
        world.push(pull, {"unit.txt": "apples\n"})
        world.run(pull)
    elif then:
        typed(world, pull, then)
    world.sim.rest("maintainer", "PUT", f"pulls/{pull}/merge")
    found = report(pipeline, world)
    assert {name: count for name, count in found["findings"].items() if count} == ({fate: 1} if fate else {})
    assert (found["merged"], found["merged-fixes"], found["for-each-merged-fix"]) == (1, 0, None)


@pytest.mark.parametrize(("change", "without_rework"), [("a person pushes", 0), ("a conflict is repaired", 1)])
@pytest.mark.slow
def test_what_counts_as_rework(pipeline, world, change, without_rework):
    _, pull = world.offered()
    if change == "a person pushes":
        world.push(pull, {"app.txt": "43\n"})
    else:
        world.script(repair=[completed({"app.txt": "42\n"})])
        world.sim.commit("main", {"app.txt": "40\n"})
        typed(world, pull, "ship")
        assert world.calls("repair")
    world.run(pull)
    shipped(world, pull)
    assert report(pipeline, world)["without-rework"] == without_rework


def test_a_quiet_week(pipeline, world):
    found = report(pipeline, world)
    assert [found[key] for key in ("merged", "closed", "reverted", "cost", "agents")] == [0, 0, 0, 0, []]
    assert "%" not in pipeline("report", world=world).out


@pytest.mark.parametrize("days", ["0", "-3", "week", "99999999999"])
def test_a_period_that_is_none(pipeline, world, days):
    ran = pipeline("report", "--since", days, world=world)
    assert ran.status == 2 and "--since" in ran.err


def test_the_list_is_read_no_further_than_the_period(pipeline, world):
    for _ in range(100):
        number = world.issue(triage=None, labels=())
        world.sim.rest("maintainer", "PATCH", f"issues/{number}", {"state": "closed"})
    world.sim.advance(8 * DAY)

    def requests(days):
        before = len(world.sim.log)
        report(pipeline, world, "--since", days)
        return len(world.sim.log) - before

    assert requests("9") - requests("7") == 3  # Two more pages, and the list of those with write access.


# The job's summary.

FIX = EndedPull(7, UNTIDY, "https://github.com/acme/demo/pull/7", NOW, None, None, True, False, (), None, ())


def tally(*ended, charges=()):
    return Tally(NOW - timedelta(days=2), NOW, ended, (), charges, ())


def test_the_summary_has_a_chart_and_keeps_a_title_as_text():
    yesterday = replace(FIX, merged_at=NOW - timedelta(days=1))
    text = markdown(tally(FIX, FIX, yesterday))
    assert '  x-axis ["03-07", "03-08", "03-09"]\n  y-axis 0 --> 2\n  bar [0, 1, 2]\n' in text
    html = MarkdownIt().enable("table").render(text)
    last_table = html[html.rindex("<tbody>") :]
    assert last_table.count("<td>") == 12 and "<img" not in html and "@someone" not in html


def test_a_long_list_is_cut_and_says_so():
    assert "And 3 more" in markdown(tally(*[FIX] * (MAX_LISTED + 3)))


def test_costs_by_agent_and_model_never_show_the_unknown_as_free():
    opus, own = Charge("writer", "opus", 1000, 1.5), Charge("critic", "house-1", 3000, None)
    fixes = [replace(FIX, charges=(opus, opus, own)), replace(FIX, charges=(opus,))]
    text = markdown(tally(*fixes, charges=(opus, opus, own)))
    assert "| Total cost | $3.00 and 3,000 tokens without a price |" in text
    assert "| writer | opus | $3.00 | $2.25 |" in text
    assert "| critic | house-1 | 3,000 tokens without a price | 1,500 tokens without a price |" in text
