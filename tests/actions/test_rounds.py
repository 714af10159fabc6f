"""The rounds of steps and work in the workflows that `init` writes, on the stand-in for GitHub Actions."""

import pytest

from benchmarks.site import GITHUB_TOKEN, HOUR
from tests.actions.hosted import groups, stand_ins
from tests.actions.hosted.plays import dispatch
from tests.actions.playing import (
    NO_CHECKS,
    RING,
    kinds,
    one_at_a_time,
    reviewed_pulls,
    timer_is_set,
    triaged,
    until_work_begins,
)
from tests.world import finding, reviewed

pytestmark = pytest.mark.slow


def test_an_issue_takes_one_run_to_its_offer_and_two_steps_to_its_deploy(start):
    here = start()
    issue, mark = here.filed(), here.mark()

    pull = here.approve(issue)
    jobs = here.since(mark).jobs
    assert kinds(jobs) == ["step", "agent", "step", "agent", "step", "commands", "step", "agent", "step"]
    assert len({job.run.id for job in jobs}) == 1
    assert not timer_is_set(here)

    mark = here.mark()
    here.ship(issue, pull)
    here.hosted.wait(2 * HOUR)
    assert kinds(here.since(mark).jobs) == ["step", "step"]


def test_a_run_that_has_used_its_rounds_hands_on_to_the_next(start):
    here = start()
    here.world.script(review=[reviewed(finding()), reviewed()])
    issue, mark = here.filed(), here.mark()

    pull = here.approve(issue)

    runs = list({job.run.id: job.run for job in here.since(mark).jobs}.values())
    assert [run.inputs for run in runs] == [{}, {"number": str(pull), "sender": "wake"}]
    assert [call["task"] for call in here.world.calls()] == ["triage", "fix", "review", "rework", "review"]


def test_issues_that_are_approved_at_once_keep_to_the_limit_and_follow_in_turn(start):
    here = start(settings={**NO_CHECKS, "limits": {"open-fixes": 2}})
    issues = [triaged(here, f"Fault {n}") for n in range(4)]
    for issue in issues:
        here.world.label(issue, "approved")
    here.hosted.settle()
    assert len(reviewed_pulls(here)) == len(here.world.calls("fix")) == 2

    here.world.label(issues[0], "hold")
    here.hosted.settle()
    assert len(reviewed_pulls(here)) == len(here.world.calls("fix")) == 3

    assert one_at_a_time(job for job in here.hosted.jobs if job.phases == ["step"])


def test_an_event_for_an_item_in_work_starts_no_second_agent(start):
    here = start(settings=NO_CHECKS)
    issue = here.world.issue()
    until_work_begins(here)
    here.world.label(issue, "bug")
    here.hosted.settle()
    assert [call["task"] for call in here.world.calls()] == ["fix", "review"]
    assert not timer_is_set(here)


def test_a_result_outlives_a_step_that_was_turned_away(start, monkeypatch):
    here = start(settings=NO_CHECKS)
    here.world.label(triaged(here), "approved")
    run = until_work_begins(here)
    with monkeypatch.context() as full:
        full.setattr(groups, "LONGEST_QUEUE", 0)
        here.hosted.wait(HOUR, until=lambda: kinds(here.hosted.jobs).count("sleep") == 2)

    here.hosted.settle()

    ran = kinds(job for job in here.hosted.jobs if job.run is run)
    assert ran == ["step", "agent", "sleep", "sleep", "step", "agent", "step", "set-timer"]
    assert reviewed_pulls(here) and len(here.world.calls("fix")) == 1


def test_work_that_a_push_overtakes_gives_way_to_work_on_the_new_head(start):
    here = start(settings=NO_CHECKS)
    pull = here.world.pull()
    until_work_begins(here)
    head = here.world.push(pull, {"feature.txt": "newer\n"})
    here.hosted.settle()
    assert reviewed_pulls(here) == [pull]
    assert head[:7] in here.world.card(pull) and len(here.world.calls("review")) == 2


def test_the_work_of_a_cancelled_run_is_taken_up_again(start):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS)
    here.world.label(triaged(here), "approved")
    here.world.sim.rest("maintainer", "POST", f"actions/runs/{until_work_begins(here).id}/cancel")
    here.hosted.settle(within=RING)
    assert len(reviewed_pulls(here)) == 1


def test_a_failing_agent_is_tried_three_times_in_one_run(start):
    here = start(settings=NO_CHECKS)
    here.world.script(fix=[{"exit": 1}])
    issue, mark = triaged(here), here.mark()
    here.world.label(issue, "approved")

    here.hosted.wait(HOUR)

    assert kinds(here.since(mark).jobs) == [*["step", "agent"] * 3, "step"]
    assert "/pipeline retry" in here.world.shown(issue)[-1]


def test_a_result_that_another_job_replaced_is_refused(start, monkeypatch):
    def download(runner, given, real=stand_ins._ACTIONS["actions/download-artifact"]):
        for files in runner.played.artifacts.values():
            files |= {
                file: content.replace(b'"P1"', b'"P3"') for file, content in files.items() if "result" in file.name
            }
        return real(runner, given)

    monkeypatch.setitem(stand_ins._ACTIONS, "actions/download-artifact", download)
    here = start(settings=NO_CHECKS)
    here.world.script(review=[reviewed(finding())])
    pull = here.world.pull()
    here.hosted.settle()
    assert "reviewed" not in here.labels(pull)
    assert "not the one that the work's job reported" in here.world.shown(pull)[-1]


def test_a_focus_that_looks_like_a_secret_reaches_the_review(start):
    here = start()
    pull = here.world.pull(by="outsider")
    here.hosted.settle()
    dispatch(here.hosted, "pipeline", number=str(pull), focus="The Bearer token")
    assert {job.result for job in here.hosted.settle()} == {"success"}
    assert "The Bearer token" in here.world.calls("review")[0]["prompt"]


def test_the_projects_toolchain_is_set_up_for_work_and_never_for_a_step(start):
    action = "runs: {using: composite, steps: [{run: echo toolchain ready, shell: bash}]}"
    here = start(settings=NO_CHECKS, files={".github/actions/pipeline-toolchain/action.yml": action})
    here.approve(triaged(here))
    assert {(kinds([job])[0], "toolchain ready" in job.log) for job in here.since().jobs} == {
        ("step", False),
        ("agent", True),
    }
