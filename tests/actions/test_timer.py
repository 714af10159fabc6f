"""The timer and the daily sweep, on the stand-in for GitHub Actions, when things go wrong or take their time."""

import re

import pytest

from benchmarks.outage import filing, resumed_after
from benchmarks.site import APP, DAY, GITHUB_TOKEN, HOUR, MINUTE, SHIP
from benchmarks.story import reported_after
from pipeline.simulator import Reply
from tests.actions.hosted import groups, product, steps
from tests.actions.playing import (
    NO_CHECKS,
    RING,
    fail_requests,
    kinds,
    one_at_a_time,
    reviewed_pulls,
    run_names,
    timer_is_set,
    triaged,
    until_work_begins,
)
from tests.onboarding.project import PIPELINE, RELEASED_TIMER, ROUNDS, SETTINGS, TIMER, Project

pytestmark = pytest.mark.slow


def test_a_step_that_the_full_queue_turns_away_is_made_up_for(start, monkeypatch):
    monkeypatch.setattr(groups, "LONGEST_QUEUE", 1)
    here = start(settings=NO_CHECKS)
    issue = triaged(here)
    for n in range(2):
        here.world.issue(f"Question {n}", triage=None, labels=())
    here.world.label(issue, "approved")

    assert sorted(kinds(here.hosted.wait(2 * MINUTE))) == ["set-timer", "step", "step", "timer"]
    assert not here.world.calls()

    here.hosted.settle(within=RING)
    assert reviewed_pulls(here)


def test_a_lease_whose_result_was_not_wanted_ends_with_its_run(start):
    here = start(settings=NO_CHECKS)
    pull = here.world.pull()
    until_work_begins(here)
    here.world.sim.state.threads[pull].pull.draft = True
    here.hosted.wait(HOUR, until=lambda: timer_is_set(here))
    assert not reviewed_pulls(here)

    here.world.sim.state.threads[pull].pull.draft = False  # With no event, as if a step had found the lease live.
    here.hosted.wait(RING, until=lambda: reviewed_pulls(here))
    assert reviewed_pulls(here) == [pull]


def test_a_lost_event_is_made_up_for_by_the_daily_sweep(start):
    here = start(settings=NO_CHECKS)
    disabled = here.world.sim.state.disabled_workflows
    disabled.append(PIPELINE)
    here.world.issue()
    assert not here.hosted.settle()
    disabled.remove(PIPELINE)

    here.hosted.wait(DAY)
    here.hosted.settle()
    assert len(reviewed_pulls(here)) == 1


def test_an_item_that_keeps_failing_stops_no_other_and_is_left_to_the_daily_sweep(start):
    here = start(settings=NO_CHECKS)
    broken, sound = triaged(here, "Broken"), triaged(here, "Sound")
    node = here.world.get(broken)["node_id"].encode()
    fail_requests(here.world.sim, lambda r: r.write and (f"/issues/{broken}/comments" in r.path or node in r.body))
    for issue in (broken, sound):
        here.world.label(issue, "approved")

    here.hosted.wait(HOUR)
    (pull,) = reviewed_pulls(here)
    assert f"Fixes #{sound}" in here.world.get(pull)["body"]
    assert timer_is_set(here)

    here.hosted.settle(within=2 * HOUR)
    assert run_names(here.hosted.jobs)[-1] == "sweep-8"


def test_bad_settings_start_no_chain_of_runs(start):
    here = start()
    here.world.configure(agent="writer")
    here.world.issue(triage=None, labels=())
    jobs = here.hosted.settle()
    assert [(kind, job.result) for kind, job in zip(kinds(jobs), jobs, strict=True)] == [
        ("step", "failure"),
        ("set-timer", "success"),
        ("timer", "success"),
    ]


def test_an_outage_of_github_is_sat_out(start):
    here = start(settings=NO_CHECKS)
    issue = triaged(here)
    fail_requests(here.world.sim, lambda request: request.path == "/graphql")
    here.world.label(issue, "approved")
    here.hosted.wait(HOUR)

    here.world.sim.intercept = None
    here.hosted.wait(RING)
    here.hosted.settle()
    assert reviewed_pulls(here)


def test_the_timer_gives_up_on_an_outage_that_lasts(start):
    here = start()
    fail_requests(here.world.sim, lambda request: request.path == "/graphql")
    here.world.issue(triage=None, labels=())
    assert run_names(here.hosted.settle(within=2 * HOUR)) == ["issues", *(f"timer-{n}" for n in range(1, 9))]
    assert run_names(here.hosted.wait(DAY - 3 * HOUR)) == ["schedule", "timer-8"]


def test_a_timer_that_cannot_even_be_installed_ends_its_chain(start, monkeypatch):
    here = start()
    monkeypatch.setattr(product, "call", lambda runner, variables: False)
    here.world.issue(triage=None, labels=())
    assert run_names(here.hosted.settle(within=HOUR))[-1] == "timer-8"


def test_a_rate_limit_that_refuses_even_the_timer_is_sat_out_on_one_runner(start):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS)
    sim, issues = here.world.sim, [triaged(here, f"Fault {n}") for n in range(3)]
    for issue in issues:
        here.world.label(issue, "approved")
    spent = Reply(403, {"message": "API rate limit exceeded"}, {"retry-after": "3600"})
    sim.intercept = lambda request, proceed: spent
    jobs = here.hosted.wait(HOUR)
    sim.intercept = None

    here.hosted.wait(RING + 5 * MINUTE, until=lambda: here.world.calls("fix"))

    assert here.world.calls("fix") and sum(job.minutes for job in jobs) < 90


@pytest.mark.parametrize(("token", "minutes", "timers"), [(APP, 20, 0), (GITHUB_TOKEN, 20, 2), (GITHUB_TOKEN, 130, 11)])
def test_a_deploy_is_reported_within_five_minutes_of_its_end(start, token, minutes, timers):
    late, spent = reported_after(start(token, settings=NO_CHECKS, deploy=minutes * MINUTE))
    assert late <= 5 * MINUTE and len(spent.timers) == timers


def shipped(here):
    """Gives the pull request once its deploy is being watched."""
    pull = here.approve(triaged(here))
    here.world.say(pull, SHIP)
    here.hosted.wait(5 * MINUTE)
    return pull


def test_a_timer_whose_job_hangs_is_followed_by_another(start, monkeypatch):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, deploy=20 * MINUTE)
    with monkeypatch.context() as hanging:
        sleep = steps.Runner.sleep
        hanging.setattr(steps.Runner, "sleep", lambda job, seconds: sleep(job, HOUR if job.job.phases else seconds))
        pull = shipped(here)
    here.hosted.settle(within=20 * MINUTE)
    assert [job.result for job in here.since().timers] == ["cancelled", "success"]
    assert "shipping" not in here.labels(pull)


def test_a_timer_that_a_person_cancels_is_followed_by_none(start):
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, deploy=20 * MINUTE)
    shipped(here)
    here.world.sim.rest("maintainer", "POST", f"actions/runs/{here.since().timers[0].run.id}/cancel")
    assert not here.hosted.settle()


def test_one_timer_serves_all_who_wait_for_a_model_and_work_resumes_within_90_minutes(start):
    here = start(settings=NO_CHECKS, prepare=filing(3))
    late, spent, _ = resumed_after(here, 3 * HOUR)
    here.hosted.settle(within=HOUR)
    assert late <= 90 * MINUTE and len(reviewed_pulls(here)) == 3
    assert one_at_a_time(here.since().timers) and len(spent.timers) < 25


def test_no_runner_is_held_for_the_daily_cap(start):
    here = start(settings={**NO_CHECKS, "limits": {"agent-runs-per-day": 1}})
    here.world.label(triaged(here), "approved")
    here.hosted.wait(3 * DAY, until=lambda: reviewed_pulls(here))
    assert reviewed_pulls(here) and not here.since().timers


def test_a_required_check_that_never_starts_is_reported_when_it_is_overdue(start):
    here = start(settings={**NO_CHECKS, "required-checks": ["test"], "limits": {"checks-minutes": 20}})
    pull = here.world.pull()
    here.hosted.wait(25 * MINUTE)
    assert "20 minutes" in here.world.shown(pull)[-1]


def test_a_leftover_schedule_of_the_timer_disables_itself(start):
    here = start(files={TIMER: RELEASED_TIMER})
    jobs = [job for job in here.hosted.wait(DAY) if job.run.path == TIMER]
    assert [job.result for job in jobs] == ["success"] and "Run `pipeline init`" in jobs[0].log


def test_edited_workflows_without_the_timers_job_start_no_chain_of_runs(start, tmp_path):
    project = Project(tmp_path / "expanded")
    project.init("--expanded")
    files = {path: text for path, text in project.files().items() if path != SETTINGS}
    files[ROUNDS] = re.sub(r" && !startsWith\(github.event.inputs.number.*|(?s:  # Watches every.*)", "", files[ROUNDS])
    here = start(GITHUB_TOKEN, settings=NO_CHECKS, files=files, deploy=20 * MINUTE)
    pull, mark = here.approve(triaged(here)), here.mark()
    here.world.say(pull, SHIP)
    here.hosted.settle(within=HOUR)
    jobs = here.since(mark).jobs
    assert run_names(jobs) == ["issue_comment", "timer-0"] and "Run `pipeline init`" in jobs[-1].log


def test_a_base_that_is_mended_is_noticed_though_its_push_starts_nothing(start):
    here = start(settings={"checks": [{"name": "unit", "run": "test -e mended"}]})
    issue = triaged(here)
    here.world.label(issue, "approved")
    here.hosted.wait(HOUR // 2)
    assert not reviewed_pulls(here)

    here.world.sim.commit("main", {"mended": "yes\n"})
    here.hosted.settle(within=2 * RING)
    assert reviewed_pulls(here) and not timer_is_set(here)


def test_after_an_hour_a_wait_for_a_person_is_left_to_the_daily_sweep(start):
    here = start(settings={"checks": [{"name": "unit", "run": "false"}]})
    here.world.pull()
    here.hosted.wait(HOUR)
    assert timer_is_set(here)
    here.hosted.wait(HOUR // 2)
    assert not timer_is_set(here)
