"""Dispatches, runs, checks and statuses."""

import pytest

from pipeline.simulator import Refusal
from pipeline.simulator.runname import render
from tests.simulator.world import dispatch, pull

ROLLUP = "statusCheckRollup { state contexts(first: 9) { nodes { ... on CheckRun { name conclusion } } } }"


@pytest.mark.parametrize(
    ("token", "file", "ref", "inputs", "answer"),
    [
        ("bot", "deploy.yml", "main", {"sha": "a", "extra": "b"}, "422 Unexpected inputs"),
        ("bot", "deploy.yml", "main", {}, "422 Required input"),
        ("bot", "deploy.yml", "main", {"sha": "a", "target": "moon"}, "422 Provided value"),
        ("bot", "deploy.yml", "SHA", {"sha": "a"}, "422 No ref found"),
        ("bot", "ci.yml", "main", {}, "422 Workflow does not have"),
        ("bot", "absent.yml", "main", {}, "404"),
        ("reader", "deploy.yml", "main", {"sha": "a"}, "403"),
    ],
)
def test_a_refused_dispatch(sim, token, file, ref, inputs, answer):
    body = {"ref": ref.replace("SHA", sim.tip()), "inputs": inputs}
    with pytest.raises(Refusal, match=answer):
        sim.rest(token, "POST", f"actions/workflows/{file}/dispatches", body)


def test_a_dispatched_run_waits_to_be_ended_and_never_counts_as_a_check(sim):
    sim.rest("bot", "POST", "actions/workflows/deploy.yml/dispatches", {"ref": "fix", "inputs": {"sha": "abc"}})
    [run] = sim.rest("bot", "GET", "actions/workflows/deploy.yml/runs")["workflow_runs"]
    assert (run["display_title"], run["status"], run["head_sha"]) == (
        "Deploy abc to test",
        "queued",
        sim.head(2),
    )
    ended = sim.rest(None, "POST", f"/_sim/runs/{run['id']}", {"conclusion": "failure"})
    assert (ended["conclusion"], ended["inputs"]) == ("failure", {"sha": "abc", "target": "test"})
    assert pull(sim, ROLLUP)["statusCheckRollup"] is None


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("inputs.n && format('#{0}}}', inputs.n) || 'sweep'", "#7}}"),
        ("inputs.absent || 'it''s a sweep'", "it's a sweep"),
        ("!(inputs.N != 7)", "true"),
    ],
)
def test_run_names(expression, text):
    assert render("${{ " + expression + " }}", {"inputs.n": "7"}) == text


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ("head_sha=", 2),
        ("head_sha={head}", 1),
        ("head_sha={head:.7}", 0),
        ("event=workflow_dispatch&status=queued", 1),
        ("status=action_required", 1),
        ("created=>=2027-01-01T00:00:20Z", 1),
        ("created=>2027-01-01T00:00:20Z", 0),
        ("created=2026-12-31..2027-01-01", 2),
    ],
)
def test_run_filters(sim, filters, count):
    sim.add_run(sim.head(2), held=True)
    sim.advance(10)
    dispatch(sim, sha="a")
    assert sim.rest("bot", "GET", "actions/runs?" + filters.format(head=sim.head(2)))["total_count"] == count


def test_a_held_run_is_missing_from_the_rollup_until_approved(sim):
    run = sim.add_run(sim.head(2), held=True)
    assert pull(sim, ROLLUP)["statusCheckRollup"] is None
    sim.readings.bots_approve_runs = False
    assert sim.request("bot", "POST", f"actions/runs/{run}/approve").status == 403
    sim.rest("maintainer", "POST", f"actions/runs/{run}/approve")
    assert pull(sim, ROLLUP)["statusCheckRollup"]["state"] == "PENDING"


def test_a_superseded_failure_stays_in_the_rollup_but_does_not_block(sim):
    run = sim.add_run(sim.head(2), conclusion="failure", jobs={"unit": "failure", "lint": "success"})
    sim.rest("bot", "POST", f"actions/runs/{run}/rerun-failed-jobs")
    jobs = sim.rest("bot", "GET", f"actions/runs/{run}/jobs")["jobs"]
    assert [(job["name"], job["status"]) for job in jobs] == [("unit", "queued"), ("lint", "completed")]
    assert sim.request("bot", "POST", f"actions/runs/{run}/rerun").status == 403
    sim.finish_run(run)
    seen = pull(sim, ROLLUP + " mergeStateStatus")
    assert (seen["statusCheckRollup"]["state"], seen["mergeStateStatus"]) == ("FAILURE", "CLEAN")
    assert sim.rest("bot", "GET", f"actions/runs/{run}/attempts/1")["conclusion"] == "failure"


def test_a_jobs_log_is_behind_a_redirect(sim):
    sim.finish_run(run := dispatch(sim, sha="a"), "failure", log="boom")
    [job] = sim.rest("bot", "GET", f"actions/runs/{run}/jobs")["jobs"]
    location = sim.request("bot", "GET", f"actions/jobs/{job['id']}/logs").headers["Location"]
    log = sim.request(None, "GET", location.removeprefix("http://127.0.0.1")).body
    assert log.decode("utf-8-sig") == "2027-01-01T00:00:10.0000000Z boom\n"


def test_the_combined_status_takes_the_latest_of_each_context(sim):
    assert sim.rest("bot", "GET", "commits/fix/status")["state"] == "pending"
    for context, state in (("Ours", "failure"), ("ours", "success")):
        sim.rest("bot", "POST", f"statuses/{sim.head(2)}", {"context": context, "state": state})
    assert sim.rest("bot", "GET", "commits/fix/status")["state"] == "success"
    assert [one["state"] for one in sim.rest("bot", "GET", "statuses/fix")] == ["success", "failure"]


def test_a_run_waits_for_its_environment_and_goes_on(sim):
    run = dispatch(sim, sha="abc")
    for waiting, status in ((True, "waiting"), (False, "in_progress")):
        sim.await_environment(run, waiting)
        assert sim.rest("bot", "GET", f"actions/runs/{run}")["status"] == status


def test_one_run_may_have_two_jobs_of_one_name(sim):
    run = sim.add_run(sim.tip(), conclusion="failure", jobs=[("unit", "failure"), ("unit", "skipped")])
    jobs = sim.rest("bot", "GET", f"actions/runs/{run}/jobs")["jobs"]
    assert sorted((job["name"], job["conclusion"]) for job in jobs) == [("unit", "failure"), ("unit", "skipped")]
