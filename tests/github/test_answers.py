from datetime import timedelta

import pytest

from pipeline.errors import Outage, Unworkable, UsageError
from pipeline.github import checks, items
from pipeline.github.graph import Graph
from pipeline.protocol import questions as q
from pipeline.protocol import writes as w
from pipeline.simulator import Rules
from tests.github.site import ISSUE, ODD, PULL


def test_expected_questions_are_answered_by_the_read_itself(site):
    tip, head = site.sim.tip(), site.sim.head(PULL)
    site.sim.add_check(head, "unit")
    asked = [q.ItemByNumber(PULL), q.ItemByNumber(99), q.OpenPulls(), q.PullsFrom("fix/1"), q.MergedSince(site.now)]
    asked += [q.Folder(tip, "docs/plans"), q.Workflows(tip), q.RequiredChecks("main"), q.ChecksAt(head)]
    other = site.client("reader")
    expected = {question: other.answer(question) for question in asked}
    site.label(ISSUE, "approved")
    with site.costs(2):
        snapshot = site.github.read(ISSUE, [*asked, q.RunsAt(head), q.Tip("acme/demo", "main")])
    assert snapshot.answers == expected


@pytest.mark.parametrize(("runs", "requests"), [(2, 1), (30, 3), (180, 3)])
def test_the_jobs_that_comments_start_on_the_tip_are_no_checks_and_cost_little(site, runs, requests):
    tip = site.sim.tip()
    site.sim.add_run(tip, conclusion="failure", jobs={"unit": "failure", "lint": "success"}, event="push")
    site.sim.add_check(tip, "outside")
    site.sim.rest("maintainer", "POST", f"statuses/{tip}", {"context": "legacy", "state": "pending"})
    before = site.client("reader").answer(q.ChecksAt(tip))
    site.sim.add_run(tip, "deploy.yml", "failure", event="workflow_dispatch")
    for _ in range(runs):
        site.sim.add_run(tip, "pipeline.yml", jobs={f"step-{n}": "failure" for n in range(28)}, event="issue_comment")
    with site.costs(requests):
        assert set(site.github.answer(q.ChecksAt(tip))) == set(before) and len(before) == 4


@pytest.mark.parametrize("event", ["schedule", "workflow_dispatch"])
@pytest.mark.parametrize(("workflow", "counts"), [("CI", True), ("Patch Pipeline", False)])
def test_a_listed_job_that_a_schedule_or_a_dispatch_started_counts_unless_it_is_ours(site, event, workflow, counts):
    tip, graph = site.sim.tip(), Graph(site.github.transport, site.github.name)
    site.sim.add_run(tip, conclusion="failure", jobs={"unit": "failure"}, event="push", name=workflow)
    commit = graph.ask(checks.commit_query(tip))[0]["object"]
    commit["statusCheckRollup"]["contexts"]["nodes"][0]["checkSuite"]["workflowRun"]["event"] = event
    assert bool(checks.read(graph, commit)) == counts


def test_an_expected_item_past_a_limit_does_not_spoil_the_read(site, monkeypatch):
    monkeypatch.setattr(items, "MAX_TIMELINE", 100)
    site.flood(ISSUE, 101)
    assert q.ItemByNumber(ISSUE) not in site.github.read(PULL, [q.ItemByNumber(ISSUE)]).answers


def test_pull_requests_from_a_branch_leave_out_forks_and_keep_closed_ones(site):
    site.edit(PULL, state="closed")
    fork = site.pull("fix/1", by="outsider", repo=site.sim.fork())
    again = site.pull("fix/1")
    site.label(again, "Ship")
    found = site.github.answer(q.PullsFrom("fix/1"))
    assert [(each.number, each.state, each.labels) for each in found] == [
        (PULL, "closed", set()),
        (again, "open", {"ship"}),
    ]
    assert [(each.number, each.fork) for each in site.github.answer(q.OpenPulls())] == [
        (fork, True),
        (again, False),
    ]
    assert site.github.pulls_at(site.sim.head(fork)) == [fork]
    assert site.github.answer(q.PullsFrom(ODD)) == ()


def test_merged_since_adds_those_still_shipping_and_not_those_merely_touched(site):
    site.merge(PULL)
    shipping = site.pull("b")
    site.merge(shipping)
    site.label(shipping, "shipping")
    site.sim.advance(10)
    later = site.pull("c")
    site.merge(later)
    site.comment(PULL)
    assert site.github.answer(q.MergedSince(site.now)) == (shipping, later)


@pytest.mark.parametrize(
    ("path", "names"), [("docs/plans", ("a.md",)), ("./docs/plans/", ("a.md",)), ("app.py", ()), (ODD, ())]
)
def test_a_folder_lists_its_names(site, path, names):
    assert site.github.answer(q.Folder(site.sim.tip(), path)) == names


@pytest.mark.parametrize("question", [q.Workflows("f" * 40), q.ChecksAt("f" * 40)])
def test_an_unknown_commit_is_not_taken_for_an_empty_one(site, question):
    with pytest.raises(Outage, match="does not show the commit"):
        site.github.answer(question)


def test_what_cannot_change_is_asked_once(site):
    tip, head = site.sim.tip(), site.sim.head(PULL)
    inputs = frozenset({"sha", "pipeline-id"})
    deploy = q.Workflow("Deploy", frozenset({"workflow_dispatch"}), inputs, titled_by_id=True)
    with site.costs(3):
        for _ in range(2):
            assert site.github.answer(q.Workflows(tip)) == {"deploy.yml": deploy}
            assert site.github.answer(q.Contains(head, ancestor=tip))
            assert not site.github.answer(q.Contains(tip, ancestor=head))
            assert site.github.answer(q.Contains(tip, ancestor=tip))
            site.sim.advance(3600)


@pytest.mark.parametrize("classic", [False, True])
def test_required_checks_are_kept_for_a_minute(site, classic):
    assert site.github.answer(q.RequiredChecks("main")) == ()
    site.sim.set_rules(Rules(checks=["unit"], classic=classic))
    with site.costs(0):
        site.github.answer(q.RequiredChecks("main"))
    site.sim.advance(61)
    site.github.repository()
    assert [check.name for check in site.github.answer(q.RequiredChecks("main"))] == ["unit"]


@pytest.mark.parametrize("number", [ISSUE, PULL])
def test_an_admin_whom_classic_protection_does_not_bind_sees_its_checks(site, number):
    site.sim.set_rules(Rules(checks=["unit"], classic=True))
    site.sim.state.admins_see_ref_update_rules = False
    asked = q.RequiredChecks("main")
    assert site.client("maintainer").read(number, [asked]).answers[asked] == (q.RequiredCheck("unit"),)


def test_a_plan_without_rulesets_requires_only_classic_checks(site):
    site.sim.set_rules(Rules(checks=["unit"], classic=True))

    def free_plan(_, answer):
        reply = answer()
        reply.json["data"]["q0"]["ref"]["rules"] = None
        message = "Upgrade to GitHub Pro or make this repository public to enable this feature."
        reply.json["errors"] = [{"type": "FORBIDDEN", "path": ["q0", "ref", "rules"], "message": message}]
        return reply

    site.on_graphql(free_plan)
    assert site.github.answer(q.RequiredChecks("main")) == (q.RequiredCheck("unit"),)


def test_runs_at_a_commit_include_held_ones(site):
    head = site.sim.head(PULL)
    held, running = site.sim.add_run(head, held=True), site.sim.add_run(head, conclusion=None)
    site.sim.add_run(site.sim.tip())
    found = {run.id: run.conclusion for run in site.github.answer(q.RunsAt(head))}
    assert found == {held: "action_required", running: None}
    with pytest.raises(UsageError, match="40 characters"):
        site.github.answer(q.RunsAt(""))


def test_a_dispatched_run_is_found_followed_and_run_again(site):
    github, dispatch = site.github, w.Dispatch("deploy.yml", "main", (("sha", "abc"), ("pipeline-id", "x1")))
    site.sim.finish_run(github.perform(dispatch).id)
    site.sim.advance(10)
    run = github.perform(dispatch).id
    [found] = github.answer(q.DispatchedRuns("deploy.yml", site.now))
    assert (found.id, found.title, found.actor) == (run, "Deploy x1", "github-actions[bot]")
    assert github.active_runs("deploy.yml") == (found,)
    site.sim.finish_run(run, "failure", log="No space left")
    assert github.active_runs("deploy.yml") == github.active_runs("missing.yml") == ()
    assert "No space left" in github.answer(q.FailureLog(run))
    assert github.perform(w.Rerun(run, 1)) == w.Accepted()
    assert github.perform(w.Rerun(run, 1)).lost_race
    assert github.answer(q.RunById(run)).attempt == 2
    assert (github.answer(q.RunById(1)), github.answer(q.FailureLog(1))) == (None, "")


def test_the_events_of_an_issue_name_their_labels(site):
    site.label(ISSUE, "Hold")
    site.edit(ISSUE, state="closed")
    found = site.github.answer(q.IssueEvents(ISSUE))
    assert [(event.kind, event.label) for event in found] == [("labeled", "hold"), ("closed", None)]
    site.sim.transfer(ISSUE)
    with pytest.raises(Unworkable):
        site.github.answer(q.IssueEvents(ISSUE))


def test_recent_comments_and_issues_are_read_to_the_last_page(site):
    site.comment(ISSUE, "Old")
    site.sim.advance(10)
    ids = site.flood(PULL, 120)
    site.edit(site.issue(by="bot", body=ODD), state="closed")
    since = site.now - timedelta(seconds=1)
    assert [comment.id for comment in site.github.answer(q.CommentsSince(since))] == ids
    assert site.github.answer(q.IssuesSince(since)) == (("github-actions[bot]", ODD),)
