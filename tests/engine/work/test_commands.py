import pytest

from pipeline.engine.work import workspace
from tests.engine.work.bench import Bench


def test_a_failure_is_run_again_and_then_tried_on_the_base(tmp_path):
    commands = {
        "clean": 'test -e built -a -z "$GITHUB_TOKEN$OPENAI_API_KEY"',
        "flaky": "test -e once || { touch once; false; }",
        "ours": "echo out; echo err >&2; test ! -e new",
        "theirs": "grep fixed app.txt",
    }
    checks = [*({"name": name, "run": run} for name, run in commands.items()), {"workflow": "ci.yml"}]
    bench = Bench(tmp_path, setup=["touch built"], checks=checks)
    environ = {"GITHUB_TOKEN": "a-long-token", "OPENAI_API_KEY": "a-long-key"}
    outcomes = bench.run("checks", commit=bench.pull({"new": ""}), environ=environ).outcomes
    assert [(ran.name, ran.passed, ran.fails_on_base) for ran in outcomes] == [
        ("clean", True, False),
        ("flaky", True, False),
        ("ours", False, False),
        ("theirs", False, True),
    ]
    assert "\nout\nerr\n(exit status 1)" in outcomes[2].log


@pytest.mark.slow
def test_a_change_that_breaks_the_setup_fails_its_checks(tmp_path):
    bench = Bench(tmp_path, setup=["test ! -e new"], premerge=[{"run": "false"}])
    (ran,) = bench.run("premerge", commit=bench.pull({"new": ""})).outcomes
    assert (ran.passed, ran.fails_on_base) == (False, False)
    assert "test ! -e new" in ran.log


@pytest.mark.slow
def test_a_check_that_hangs_fails(tmp_path):
    bench = Bench(tmp_path, checks=["sleep 60", "echo"], limits={"agent-minutes": 0.04})
    first, second = bench.run("checks").outcomes
    assert (first.passed, second.passed) == (False, False)
    assert "timed out" in first.log
    assert "not run" in second.log


@pytest.mark.parametrize(("phase", "kind"), [("work", "none"), ("all", "bubblewrap")])
def test_only_a_job_without_secrets_runs_checks_unconfined(tmp_path, monkeypatch, phase, kind):
    kinds, real = [], workspace.Sandbox
    monkeypatch.setattr(workspace, "Sandbox", lambda kind, *rest: kinds.append(kind) or real("none", *rest))
    Bench(tmp_path, sandbox="bubblewrap", checks=["echo"]).run("checks", environ={"PIPELINE_PHASE": phase})
    assert kinds == [kind]
