"""The action that the reusable workflow is built from, called in this process."""

import json

import pytest

from pipeline.engine.events import target_of
from pipeline.exchange.files import RESULT
from pipeline.simulator import Reply
from tests.actions.jobs import Jobs
from tests.onboarding.project import SETTINGS, Project
from tests.world import finding, reviewed


@pytest.fixture
def jobs(make_world, tmp_path):
    project = Project(tmp_path / "checkout")
    project.init()
    return Jobs(make_world(files={path: text for path, text in project.files().items() if path != SETTINGS}))


def worked(jobs, number):
    """The first step of a run and its work. Gives the inputs of the step that follows."""
    run = jobs.start(number)
    step = jobs.step("step", run=run, action="job", number=number)
    given = {"run": run, "action": "job", "order_sha256": step["order-sha256"]}
    work = jobs.step("work", "reader", **given)
    return given | {"resume": step["resume"], "result_sha256": work["result-sha256"]}


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"phase": "step"}, "Choose from wake, plan"),
        ({"phase": "plan", "action": "job"}, "Choose from step, work, timer"),
        ({"phase": "step", "action": "job", "stages": "merge, deplyo"}, "no stage 'deplyo'. Choose from triage"),
        ({"phase": "step", "action": "job", "resume": "12"}, "`resume` is malformed. Pass"),
        ({"phase": "step", "action": "job", "order_sha256": "0" * 64}, "`resume` is malformed. Pass"),
        ({"phase": "step", "action": "job", "last": "yes"}, "Choose from true, false"),
    ],
)
def test_bad_input_names_its_cure(jobs, inputs, said):
    step = jobs.step(**inputs)
    assert (step.status, jobs.world.writes()) == (2, 0)
    assert said in step["detail"]


def test_a_result_counts_only_as_its_job_reported_it(jobs, world):
    given = worked(jobs, world.issue())
    file = jobs.exchange(given["run"]) / RESULT
    file.write_text(file.read_text() + " ")

    step = jobs.step("step", **given)

    assert "not the one that the work's job reported" in step["detail"]
    assert (world.pulls(), step["job"], step.status) == ([], "agent", 0)


def test_a_focus_lasts_until_a_review_has_used_it(jobs, world):
    world.script(review=[reviewed(finding())])
    world.configure(fix={"rework": "all"})
    pull = world.pull()
    run = jobs.start(pull)
    first = jobs.step("step", run=run, action="job", number=pull, focus="The\nunits")
    given = {"run": run, "action": "job", "order_sha256": first["order-sha256"], "focus": "The\nunits"}
    work = jobs.step("work", "reader", **given)

    second = jobs.step("step", **given, resume=first["resume"], result_sha256=work["result-sha256"])

    assert [json.loads(step["resume"])["has_focus"] for step in (first, second)] == [True, False]


@pytest.mark.slow
def test_the_last_step_takes_no_lease_and_starts_a_run_that_will(jobs, world):
    step = jobs.step("step", **worked(jobs, world.issue()), last="true")

    (pull,) = world.pulls()
    assert (step["job"], jobs.waiting()[-1]) == ("", {"number": str(pull), "sender": "wake"})
    assert jobs.step("step", run=max(world.sim.state.runs), action="job", number=pull)["job"] == "agent"


def test_a_run_that_has_done_work_leaves_other_items_to_a_sweep(jobs, world):
    world.script(fix=[{"answer": {"status": "blocked", "summary": "It needs a decision."}}])
    given = worked(jobs, world.issue())
    waiting = world.issue("Another fault")

    step = jobs.step("step", **given)

    assert (step["job"], jobs.waiting()[-1].get("number")) == ("", None)
    assert len(world.comments(waiting)) == 1


def test_a_leftover_timer_that_is_disabled_already_is_no_failure(jobs, world):
    refusal = Reply(403, {"message": "Unable to disable a workflow that is not active"})
    world.sim.intercept = lambda request, proceed: refusal if request.path.endswith("/disable") else proceed()
    step = jobs.step("timer", "waker", action="job", environ=jobs.variables_of("schedule", {}))
    assert (step.status, jobs.waiting()) == (0, [])


@pytest.mark.parametrize(("minutes", "runs"), [(50, ["timer-1"]), (70, [])])
def test_a_wait_is_watched_from_the_cards_last_entry(jobs, world, minutes, runs):
    world.configure(checks=[{"name": "unit", "run": "false"}])
    pull = world.pull()
    world.run(pull)
    world.sim.advance(minutes * 60)
    world.say(pull, "Any news?", by="outsider")

    jobs.step("step", action="job")

    assert [inputs["number"] for inputs in jobs.waiting()] == runs


def test_the_relays_title_names_a_forks_pull_request():
    run = {"event": "pull_request", "display_title": "Patch Pipeline relay: #12 closed", "pull_requests": []}
    assert target_of("workflow_run", {"workflow_run": run}).numbers == (12,)
