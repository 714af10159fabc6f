"""Checks come before the review: the project's own, then GitHub's."""

import pytest

from pipeline.simulator import Reply, Rules
from tests.stages.pull.telling import (
    CI,
    OFFER,
    REWORK_ALL,
    command,
    count,
    holding,
    is_quiet,
    last,
    prompt,
    ready,
    slow,
    status,
)

HOUR = 3600
UNIT = {"checks": [{"name": "unit", "run": "test ! -e broken.txt || { echo it broke; false; }"}]}
BY_WORKFLOW = {"checks": [{"workflow": "deploy.yml"}]}


def opened(world, **pull):
    number = world.pull(**pull)
    return number, world.sim.head(number)


def attempts(world, run):
    return world.sim.rest("maintainer", "GET", f"actions/runs/{run}")["run_attempt"]


def waits(world, number):
    """What the run says, where it has to stop before the review."""
    ended = world.run(number)
    assert count(world, "review") == 0
    return f"{ended.outcome}: {ended.detail}"


def test_the_review_waits_for_statuses_and_check_runs_and_is_told_their_results(world):
    number, head = opened(world)
    status(world, head, "lint", "pending")
    check = world.sim.add_check(head, "build", None)
    assert all(name in waits(world, number) for name in ("build", "lint"))
    status(world, head, "lint", "success", description="No warnings")
    assert "build" in waits(world, number)
    assert world.shown(number) == []
    world.sim.finish_check(check)
    world.run(number)
    assert "lint: passed. No warnings" in prompt(world, "review")


@pytest.mark.parametrize(
    ("conclusions", "passes"),
    [
        (["failure", "success"], True),
        (["success", "failure"], False),
        (["cancelled"], False),
        (["timed_out"], False),
        pytest.param(["skipped"], True, marks=slow),
        pytest.param(["neutral"], True, marks=slow),
    ],
)
def test_the_newest_run_of_a_required_check_counts_and_a_skip_passes(make_world, conclusions, passes):
    world = make_world(settings={"required-checks": ["build"]})
    number, head = opened(world)
    for conclusion in conclusions:
        world.sim.add_check(head, "build", conclusion)
    assert world.run(number).outcome == ("done" if passes else "needs-human")
    assert count(world, "review") == passes


def test_namesakes_must_both_pass(world):
    number, head = opened(world)
    world.sim.add_check(head, "build", "failure")
    world.sim.add_check(head, "build", "success", app="third-ci")
    status(world, head, "build", "success")
    assert "Failed: " in waits(world, number)


def test_a_projects_job_called_pipeline_is_a_check_like_any_other(world):
    number, head = opened(world)
    world.sim.add_check(head, "pipeline", "failure")
    assert "Failed: " in waits(world, number)


@slow
def test_our_own_jobs_and_status_are_no_checks_even_when_required(world):
    world.sim.set_rules(Rules(checks=["pipeline", "wake"]))
    number, head = opened(world)
    world.sim.add_run(head, "wake.yml", None, name="Patch Pipeline wake", jobs={"wake": None})
    world.sim.add_run(head, "mine.yml", "failure", name="Renamed", jobs={"plan": "failure"})
    assert world.run(number, GITHUB_WORKFLOW="Renamed").verdict == "APPROVE"


@pytest.mark.parametrize("source", ["settings", "ruleset", "classic"])
def test_a_required_check_that_is_missing_is_pending(make_world, source):
    world = make_world(settings={"required-checks": ["build"]} if source == "settings" else {})
    if source != "settings":
        world.sim.set_rules(Rules(checks=["build"], classic=source == "classic"))
    number, head = opened(world)
    status(world, head, "lint", "success")
    assert "build (required, but not reported)" in waits(world, number)


def test_with_no_check_in_sight_it_waits_for_one_to_start(make_world):
    world = make_world(files=CI)
    number, _ = opened(world)
    assert "No check has reported yet" in waits(world, number)
    world.sim.advance(100)
    waits(world, number)
    world.sim.advance(20)
    assert world.run(number).verdict == "APPROVE"


@slow
def test_a_workflow_that_the_pull_request_adds_is_waited_for_too(world):
    number, _ = opened(world, files=CI)
    started = world.sim.now
    assert world.run(number, wait=True).verdict == "APPROVE"
    assert world.sim.now - started >= 120


def test_a_check_that_never_ends_goes_to_a_person_and_retry_waits_again(world):
    number, head = opened(world)
    status(world, head, "lint", "pending")
    world.run(number)
    world.sim.advance(HOUR - 60)
    assert waits(world, number).startswith("empty")
    world.sim.advance(60)
    assert waits(world, number).startswith("needs-human")
    assert "No result from lint after 60 minutes" in last(world, number)
    assert world.labels(number) == {"needs-decision"}
    assert is_quiet(world, number)
    assert "Waiting for lint" in command(world, number, "/pipeline retry").detail
    assert world.labels(number) == set()


@pytest.mark.slow
def test_a_held_run_is_named_with_a_link_and_its_wait_does_not_count(make_world):
    world = make_world(files=CI, settings={"required-checks": ["test"]})
    number, head = opened(world)
    world.run(number)
    run = world.sim.add_run(head, held=True)
    assert waits(world, number).startswith("needs-human")
    assert f"/actions/runs/{run})" in last(world, number)
    world.sim.advance(5 * HOUR)
    assert is_quiet(world, number)
    world.sim.rest("maintainer", "POST", f"actions/runs/{run}/approve")
    assert waits(world, number).startswith("done")
    world.sim.finish_run(run)
    assert world.run(number).verdict == "APPROVE"


@slow
def test_a_run_that_is_held_after_the_review_stops_the_merge(make_world):
    world = make_world(files=CI)
    number, head = opened(world)
    status(world, head, "licence", "success")
    world.run(number)
    world.sim.add_run(head, held=True)
    assert "GitHub is holding" in command(world, number, "/pipeline ship").detail
    assert not world.merged(number)


@slow
def test_a_check_that_fails_during_the_review_keeps_the_verdict_and_stops_the_merge(world):
    number, head = opened(world)
    world.during["review"] = lambda: status(world, head, "lint", "failure")
    assert world.run(number).verdict == "APPROVE"
    assert command(world, number, "/pipeline ship").outcome == "needs-human"
    status(world, head, "lint", "success")
    world.run(number)
    assert (world.merged(number), count(world, "review")) == (True, 1)


@pytest.mark.parametrize("conclusion", ["startup_failure", "failure", "cancelled"])
def test_a_run_that_ends_badly_without_a_job_is_no_pass(make_world, conclusion):
    world = make_world(files=CI)
    number, head = opened(world)
    status(world, head, "lint", "success")
    run = world.sim.add_run(head, "ci.yml", conclusion, jobs={})
    assert "Waiting for [CI]" in waits(world, number)
    world.sim.finish_run(run, conclusion, jobs={})
    assert ("Cancelled, " if conclusion == "cancelled" else "Failed: ") in waits(world, number)


@pytest.mark.slow
def test_failed_jobs_run_again_once_and_once_for_each_retry(make_world):
    world = make_world(files=CI)
    number, head = opened(world)
    run = world.sim.add_run(head, "ci.yml", "failure")
    assert "Waiting for" in waits(world, number)
    assert (attempts(world, run), world.shown(number)) == (2, [])
    world.sim.finish_run(run, "failure")
    assert waits(world, number).startswith("needs-human")
    assert "@maintainer Push a fix" in last(world, number)
    assert is_quiet(world, number)

    world.sim.rest("maintainer", "POST", f"actions/runs/{run}/rerun")
    world.sim.finish_run(run, "failure")
    world.sim.advance(5)
    command(world, number, "/pipeline retry")
    assert attempts(world, run) == 4
    world.sim.finish_run(run)
    assert world.run(number).verdict == "APPROVE"


def test_a_run_that_github_will_not_run_again_counts_as_failed(make_world):
    world = make_world(files=CI)
    refusal = Reply(403, {"message": "This workflow run cannot be retried"})
    world.sim.intercept = lambda request, proceed: refusal if "/rerun" in request.path else proceed()
    number, head = opened(world)
    world.sim.add_run(head, "ci.yml", "failure")
    assert "Failed: " in waits(world, number)


@slow
@pytest.mark.parametrize("required", [False, True])
def test_a_job_that_may_fail_is_tolerated_unless_it_is_required(make_world, required):
    world = make_world(files=CI, settings={"required-checks": ["nightly"] if required else []})
    number, head = opened(world)
    world.sim.add_run(head, "ci.yml", "success", jobs={"test": "success", "nightly": "failure"})
    world.run(number)
    world.sim.advance(HOUR)
    assert world.run(number).outcome == ("needs-human" if required else "empty")
    assert count(world, "review") == (not required)


def test_a_conflict_is_named_at_once_when_it_keeps_a_required_check_from_starting(make_world):
    world = make_world(settings={"required-checks": ["test"]})
    number, _ = opened(world, files={"app.txt": "42\n"})
    world.sim.commit("main", {"app.txt": "43\n"})
    assert "This conflicts with `main`" in waits(world, number)


@slow
@pytest.mark.parametrize("settings", [{}, REWORK_ALL], ids=["the author merges it in", "the pipeline merges it in"])
def test_a_check_that_fails_on_the_base_too_waits_for_the_base(make_world, settings):
    world = make_world(settings=settings)
    number, head = opened(world)
    for sha in (head, world.sim.tip()):
        status(world, sha, "lint", "failure")
    assert "this change is not at fault" in waits(world, number)
    mended = world.sim.commit("main", {"cure.txt": "cure\n"})
    status(world, mended, "lint", "pending")
    assert is_quiet(world, number)
    status(world, mended, "lint", "success")
    world.run(number)
    assert count(world, "repair") == 0
    if settings:
        assert world.sim.read_file("cure.txt", "feature")
        status(world, world.sim.head(number), "lint", "success")
        world.run(number)
        assert count(world, "review") == 1, "a merge into a commit that never passed gets a full review"
    else:
        assert world.sim.head(number) == head
        assert "Merge the base into this branch" in last(world, number)


@pytest.mark.slow
def test_the_projects_commands_come_first_and_their_output_is_shown(make_world):
    world = make_world(settings=UNIT)
    number, head = opened(world, files={"broken.txt": "x\n"})
    status(world, head, "lint", "pending")
    assert "Failed: unit" in waits(world, number)
    assert "it broke" in last(world, number)
    assert is_quiet(world, number)
    world.push(number, {"broken.txt": None, "good.txt": "x\n"})
    status(world, world.sim.head(number), "lint", "success")
    world.run(number)
    assert "unit: passed" in prompt(world, "review")


@slow
def test_retry_runs_the_projects_commands_again(make_world, tmp_path):
    world = make_world(settings={"checks": [{"name": "unit", "run": f"test -e {tmp_path}/up"}]})
    number = ready(world)
    assert "on the base branch `main` too" in last(world, number)
    (tmp_path / "up").touch()
    assert command(world, number, "/pipeline retry").verdict == "APPROVE"


@slow
def test_a_long_log_of_characters_that_need_escapes_still_fits_a_comment(make_world):
    noisy = "test ! -e feature.txt || { yes '<<<<<<<<<<<<<<<<<<<<<<<<<<<<<' | head -n 2000; false; }"
    world = make_world(settings={"checks": [{"name": name, "run": noisy} for name in "abcd"]})
    assert "Failed: a, b, c, d" in waits(world, world.pull())


def test_a_workflow_entry_is_dispatched_once_for_the_commit(make_world):
    world = make_world(settings=BY_WORKFLOW)
    number, head = opened(world)
    waits(world, number)
    waits(world, number)
    [run] = world.dispatched()
    assert run["inputs"]["sha"] == head
    world.sim.finish_run(run["id"])
    world.run(number)
    assert OFFER in last(world, number)


@slow
def test_a_workflow_entry_that_hangs_or_fails_twice_goes_to_a_person(make_world):
    world = make_world(settings=BY_WORKFLOW)
    number = ready(world)
    run = world.dispatched()[0]["id"]
    world.sim.advance(HOUR)
    assert "No result from" in waits(world, number)
    world.sim.finish_run(run, "failure")
    assert waits(world, number).startswith("done"), "the second attempt has its own hour"
    world.sim.finish_run(run, "failure")
    assert "Failed: " in waits(world, number)
    command(world, number, "/pipeline retry")
    assert len(world.dispatched()) == 2


def test_a_forks_commit_reaches_a_workflow_only_when_a_maintainer_names_it(make_world):
    world = make_world(settings={**BY_WORKFLOW, "review": {"scope": "all"}})
    number, head = opened(world, by="outsider")
    world.run(number)
    command(world, number, "/pipeline follow")
    assert [each["hidden"] for each in holding(world, number, "kind=asked")] == [True, False]
    assert f"/pipeline follow {head[:12]}" in world.shown(number)[0]
    assert world.dispatched() == []
    command(world, number, f"/pipeline follow {head[:12].upper()}")
    world.push(number, {"more.txt": "more\n"}, by="outsider")
    world.run(number)
    assert [run["inputs"]["sha"] for run in world.dispatched()] == [head]
