"""Runs and checks that are not what they seem: released, late, or held by no approval."""

import pytest

from pipeline.engine.timer import may_end_silently
from pipeline.simulator import RateLimits
from tests.stages.pull.steps import deployed, finish, typed
from tests.stages.pull.telling import CI


def released(world):
    run = world.sim.add_run(world.sim.head(world.pull()), held=True)
    world.sim.rest("maintainer", "POST", f"actions/runs/{run}/approve")
    return world.sim.state.runs[run]


def test_the_release_of_a_held_run_does_not_use_up_its_rerun(quick):
    world = quick(files=CI)
    run = released(world)
    for attempts in (3, 3):
        world.sim.finish_run(run.id, "failure")
        ended = world.run(1)
        assert len(run.attempts) == attempts
    assert "Failed: [test]" in ended.detail


def test_in_a_released_run_a_skipped_job_hides_no_failed_namesake(quick):
    world = quick(files=CI, settings={"required-checks": ["test"]})
    run = released(world)
    [job] = world.sim.state.checks
    world.sim.finish_check(job, "failure")
    world.sim.add_check(run.sha, "test", "skipped", app="github-actions", run=run.id, attempt=2)
    world.sim.finish_run(run.id, "success")
    typed(world, f"ship {run.sha}")
    assert not world.merged(1)


def test_another_apps_call_for_action_is_not_taken_for_a_held_run(quick):
    world = quick()
    world.sim.add_check(world.sim.head(world.pull()), "DCO", "action_required", app="dco")
    world.run(1)
    assert "asks for action" in world.card(1) and "approve the run" not in world.card(1)


def test_a_run_that_does_not_show_just_after_its_dispatch_is_not_taken_for_deleted(quick):
    world = quick()
    world.sim.readings.run_lag = 2
    world.run(world.pull())
    typed(world, "ship deploy notify")
    world.run(1)
    finish(world)
    assert len(deployed(world)) == 1 and not any("deleted" in each["body"] for each in world.comments(1))
    assert "All done." in world.shown(1)[-1]


@pytest.mark.parametrize("status", [403, 422])
def test_a_write_that_came_too_quickly_is_made_later(quick, status):
    world = quick(rate_limits=RateLimits(writes_per_minute=5, secondary_status=status))
    issue = world.issue()
    for _ in range(4):
        assert "refused" not in world.run(issue).detail
    assert "reviewed" in world.labels(2) and status in [each.status for each in world.sim.log]


def test_the_end_of_our_rerun_starts_nothing_so_the_timer_looks(quick):
    world = quick(files=CI)
    run = world.sim.add_run(world.sim.head(world.pull()), conclusion="failure")
    assert may_end_silently(world.run(1).step)
    events = world.sim.watch()
    world.sim.finish_run(run, "success")
    assert events() == []
    world.run()
    assert "reviewed" in world.labels(1)
