import json

import pytest

from pipeline.cli.action import announce
from pipeline.engine.driver import Ending
from pipeline.engine.report import Report
from pipeline.errors import Outage
from pipeline.exchange import files
from pipeline.simulator import Reply
from scripts.generate import OUTPUTS
from tests.actions.jobs import WAKE


def planned(jobs, number, **inputs):
    run = jobs.start(number)
    plan = jobs.step("plan", run=run, number=number, **inputs)
    return {"run": run, "order_sha256": plan["order-sha256"]}


@pytest.mark.slow
def test_each_run_starts_the_next_and_the_last_asks_for_a_sweep(jobs, world):
    issue = world.issue()
    jobs.start(issue, sender="sweep", focus="speed")

    fixed = jobs.run()
    (pull,) = world.pulls()
    assert (fixed["outcome"], fixed["number"], fixed["pull-request"]) == ("done", str(issue), str(pull))
    assert jobs.waiting() == [{"number": str(pull), "sender": "wake", "focus": "speed"}]

    assert [step["verdict"] for step in jobs.run_all()] == ["APPROVE"]
    assert jobs.waiting(WAKE) == []

    world.say(pull, "/pipeline ship")
    run = jobs.start(pull)
    jobs.run_all()
    assert world.merged(pull)
    assert jobs.waiting(WAKE) == [{"after": str(run)}]

    jobs.start(pull)
    assert [step["outcome"] for step in jobs.run_all()] == ["empty"]
    assert len(jobs.waiting(WAKE)) == 1


@pytest.mark.slow
def test_an_issue_that_a_sweep_admitted_stays_admitted_after_its_triage(jobs, world):
    issue = world.issue(triage=None)
    jobs.start(issue, sender="sweep")
    jobs.run()
    assert jobs.waiting() == [{"number": str(issue), "sender": "sweep"}]


@pytest.mark.parametrize("move", ["queued", "handed off"])
@pytest.mark.slow
def test_a_sweep_follows_when_an_issue_gives_up_its_turn(make_jobs, move):
    jobs = make_jobs(triage={"auto": True})
    jobs.world.script(fix=[{"answer": {"status": "blocked", "summary": "It cannot be done."}}])
    issue = jobs.world.issue(triage=None, labels=()) if move == "queued" else jobs.world.issue()
    jobs.start(issue, sender="sweep")
    jobs.run()
    assert (jobs.waiting(), len(jobs.waiting(WAKE))) == ([], 1)


@pytest.mark.slow
def test_a_review_that_a_person_asked_for_keeps_its_focus_and_is_still_wanted(jobs, world, monkeypatch):
    monkeypatch.setattr("pipeline.engine.engine.STALE_CHECK", 0)
    world.script(review=[{"say": "No answer."}, {"answer": []}])
    jobs.start(world.pull(by="outsider"), focus="the locking")
    assert [(step["outcome"], step["verdict"]) for step in jobs.run_all()] == [("failed", ""), ("done", "APPROVE")]
    assert ["the locking" in call["prompt"] for call in world.calls()] == [True, True]


def test_work_that_is_no_longer_wanted_stops_without_failing_its_job(jobs, world, monkeypatch):
    monkeypatch.setattr("pipeline.engine.engine.STALE_CHECK", 0)
    order = planned(jobs, issue := world.issue())
    world.label(issue, "hold")
    step = jobs.step("work", "reader", **order)
    assert (step.status, step["outcome"], world.calls()) == (0, "empty", [])


def test_work_that_leaves_no_result_is_tried_three_times_and_then_a_person_is_asked(jobs, world):
    jobs.start(issue := world.issue())
    ends = jobs.run_all(work=False)
    assert [step["outcome"] for step in ends] == ["failed", "failed", "needs-human"]
    assert "left no result.json" in ends[0]["detail"]
    assert "/pipeline retry" in world.shown(issue)[-1]


def test_a_failure_that_the_journal_cannot_count_is_left_to_the_next_sweep(jobs, world):
    jobs.start(issue := world.issue())
    refusal = Reply(422, {"message": "Validation Failed"})
    world.sim.intercept = lambda request, proceed: refusal if request.path.endswith("/comments") else proceed()
    assert ([step.status for step in jobs.run_all()], jobs.waiting(WAKE)) == ([1], [])

    world.sim.intercept = lambda request, proceed: proceed()
    jobs.wake("schedule")
    assert jobs.waiting() == [{"number": str(issue), "sender": "sweep"}]


def test_a_run_that_records_nothing_asks_for_no_sweep_which_could_start_it_again(jobs, world):
    jobs.start(world.issue(), sender="wake")
    assert "Queued" in jobs.run()["detail"]
    assert (jobs.waiting(), jobs.waiting(WAKE)) == ([], [])


def test_a_set_up_without_a_wake_does_not_fail_for_lack_of_one(jobs, world):
    world.sim.commit("main", {f".github/workflows/{WAKE}": None})
    world.script(fix=[{"answer": {"status": "blocked", "summary": "It cannot be done."}}])
    jobs.start(world.issue())
    step = jobs.run()
    assert (step.status, f"{WAKE} could not be started" in step["detail"]) == (0, True)


def test_an_order_that_is_missing_changed_or_anothers_is_refused(jobs, world):
    order = planned(jobs, world.issue())
    faults = {
        "belongs to run": {"environ": {"GITHUB_RUN_ATTEMPT": "2"}},
        "Re-run all jobs": {"run": 99},
        "not the one that the plan job wrote": {"order_sha256": "0" * 64},
        "`order-sha256` is empty": {"order_sha256": ""},
    }
    before = world.writes()
    for said, fault in faults.items():
        for phase in ("work", "publish"):
            step = jobs.step(phase, **order | fault)
            assert step.status and said in step["detail"]
    assert "the stage `fix-approved`" in jobs.step("work", stage="checks", **order)["detail"]
    assert (world.calls(), world.writes()) == ([], before)


@pytest.mark.parametrize(
    ("key", "kind"),
    [("OTHER", "none"), ("OPENAI_API_KEY", "bubblewrap"), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "bubblewrap")],
)
def test_commands_leave_the_sandbox_only_in_a_job_without_keys(make_jobs, monkeypatch, key, kind):
    jobs, kinds = make_jobs(sandbox="bubblewrap", checks=["true"]), []
    monkeypatch.setattr("pipeline.work.job.Job.run", lambda job, setting, commands, sandbox: kinds.append(sandbox.kind))
    jobs.step("work", "reader", environ={"OPENAI_API_KEY": "", key: "a-credential"}, **planned(jobs, jobs.world.pull()))
    assert set(kinds) == {kind}


@pytest.mark.slow
def test_only_the_ordered_agent_is_installed_and_a_failed_install_is_recorded(make_jobs, monkeypatch):
    jobs, asked = make_jobs(agents={"writer": {"cli": "codex"}, "critic": {"cli": "claude"}}), []

    def install(cli, *_):
        asked.append(cli)
        raise Outage("npm is down.")

    monkeypatch.setattr("pipeline.agents.install.install_cli", install)
    order = planned(jobs, jobs.world.issue())
    assert "OPENAI_API_KEY" in jobs.step("work", "reader", **order)["detail"]
    results, write_result = [], files.write_result
    monkeypatch.setattr(files, "write_result", lambda *given: (results.append(given[1]), write_result(*given)))
    assert jobs.step("work", "reader", environ={"OPENAI_API_KEY": "a-model-key"}, **order).status == 1
    assert [(each.outcome.ran_no_agent, each.outcome.cause, each.cost) for each in results] == [(True, "outage", 0)]
    assert "npm is down" in jobs.step("publish", **order)["detail"]
    assert asked == ["codex"]


@pytest.mark.slow
def test_the_installed_cli_is_the_one_that_runs(make_jobs, monkeypatch, tmp_path):
    jobs = make_jobs(agents={"writer": {"cli": "codex"}})
    (tmp_path / "codex").write_text("#!/bin/sh\necho the fresh copy >&2; exit 1\n")
    (tmp_path / "codex").chmod(0o755)
    monkeypatch.setattr("pipeline.agents.install.install_cli", lambda *_: tmp_path)
    step = jobs.step("all", number=jobs.world.issue(), environ={"OPENAI_API_KEY": "a-model-key"})
    assert "the fresh copy" in step["detail"]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.slow
def test_phase_all_does_the_work_itself_and_dispatches_nothing(jobs, world, named):
    issue = world.issue()
    step = jobs.step(" ALL ", number=f"#{issue}" if named else "")
    assert (step["outcome"], step["verdict"], step["job"]) == ("done", "APPROVE", "")
    assert world.sim.state.runs == {}


def test_a_dry_run_writes_nothing_in_any_phase(jobs, world):
    queued, due, order = world.issue(), world.pull(), planned(jobs, world.issue())
    history = len(world.sim.history)
    steps = [
        *(jobs.step(phase, number=queued, dry_run="True") for phase in ("plan", "work", "publish", "all")),
        *(jobs.step(phase, dry_run="true", **order) for phase in ("work", "publish", "all", "wake")),
        jobs.step("wake", number=due, dry_run="true"),
    ]
    assert all(step["detail"].startswith("Dry run.") for step in steps)
    steps.append(jobs.step("wake", number=queued, dry_run="true"))
    assert {(step["outcome"], step["job"], step["sweep"]) for step in steps} == {("empty", "", "false")}
    assert (len(world.sim.history), world.calls()) == (history, [])


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"phase": ""}, "`phase` is empty. Choose from wake, plan"),
        ({"phase": "plan"}, "needs the input `number`"),
        ({"phase": "all", "dry_run": "yes"}, "`dry-run` is 'yes'"),
        ({"phase": "all", "sender": "me"}, "`sender` is 'me'"),
        ({"phase": "all", "number": "1; ls"}, "names no issue"),
    ],
)
def test_a_bad_input_is_named(jobs, inputs, said):
    step = jobs.step(**inputs)
    assert (step.status, step["outcome"], jobs.sim.log) == (2, "failed", [])
    assert said in step["detail"] and "Patch Pipeline: failed" in step.summary


def test_text_from_outside_makes_no_output_and_no_runner_command(tmp_path, capsys):
    text = f"100%0A\nverdict=APPROVE\r::stop-commands::x\u2028job=agent ##[error]y <img src=x> ghs_{'a' * 36}"
    files = {name: tmp_path / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    announce(Ending(Report("failed", text)), {name: str(file) for name, file in files.items()})

    outputs = [line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines()]
    log, summary = capsys.readouterr().out, files["GITHUB_STEP_SUMMARY"].read_text()
    assert [name for name, value in outputs if value] == ["outcome", "detail", "sweep"]
    assert [line.split(" ")[0] for line in log.splitlines()] == ["::error::100%250A", "RESULT:"]
    assert "##[" not in log and "<img" not in summary and "ghs_" not in json.dumps([outputs, log, summary])


def test_the_outputs_are_those_that_the_actions_declare(jobs, world):
    assert set(jobs.step("plan", number=world.issue()).outputs) == set(OUTPUTS)
