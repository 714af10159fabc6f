from dataclasses import replace

import pytest

from pipeline.protocol.proofs import Duty, Proof
from pipeline.work.job import Job
from tests.work.bench import Bench

PASSED, OWN, INHERITED = (True, False), (False, False), (False, True)


@pytest.mark.slow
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


@pytest.fixture
def sandboxes(monkeypatch):
    """For each command, the kind of sandbox that it was given and whether that had the network. None is confined."""
    ran, real = {}, Job._shell

    def shell(job, command, sandbox, seconds):
        ran[command] = sandbox.kind, sandbox.has_network or sandbox.kind == "none"
        return real(job, command, replace(sandbox, kind="none"), seconds)

    monkeypatch.setattr(Job, "_shell", shell)
    return ran


@pytest.mark.parametrize(("phase", "kind"), [("work", "none"), ("all", "bubblewrap")])
def test_only_a_job_without_secrets_runs_checks_unconfined(tmp_path, sandboxes, phase, kind):
    Bench(tmp_path, sandbox="bubblewrap", checks=["echo"]).run("checks", environ={"PIPELINE_PHASE": phase})
    assert sandboxes == {"echo": (kind, True)}


def test_an_unconfined_check_has_a_clone_that_a_container_could_use(tmp_path):
    bench = Bench(tmp_path, checks=["test ! -e .git/objects/info/alternates; git fsck; git show HEAD:app.txt"])
    assert bench.run("checks", environ={"PIPELINE_PHASE": "work"}).outcomes[0].passed


@pytest.mark.parametrize(
    ("others", "task", "runs"),
    [
        pytest.param(([], []), "checks", 0, id="alone"),
        pytest.param((["mkdir .lint_cache; touch .lint_cache/a"], ["true"]), "checks", 0, id="between others"),
        pytest.param((["touch ~/another-version"], []), "checks", 1, id="after one that installs something"),
        pytest.param(([], ["test -e coverage"]), "checks", 1, id="before one that needs its output"),
        pytest.param(([], []), "premerge", 1, id="before the merge"),
    ],
)
def test_a_check_does_not_repeat_what_has_passed_on_the_same_tree(tmp_path, others, task, runs):
    suite = f"touch coverage; echo >> {tmp_path}/runs"
    (tmp_path / "runs").touch()
    outcomes = Bench(tmp_path, **{task: [*others[0], suite, *others[1]]}).run(task, passed=(suite,)).outcomes
    assert all(each.passed for each in outcomes)
    assert (tmp_path / "runs").read_text().count("\n") == runs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("on_base", "pushed", "expected"),
    [
        pytest.param({}, {"app.txt": "fixed"}, [PASSED, PASSED, PASSED], id="sound"),
        pytest.param({}, {"app.txt": "fixed", "bad": ""}, [OWN, PASSED, PASSED], id="it breaks verify"),
        pytest.param({}, {"new": ""}, [PASSED, OWN, PASSED], id="the fault is back"),
        pytest.param({"bad": ""}, {"app.txt": "fixed"}, [INHERITED, PASSED, PASSED], id="a red base"),
        pytest.param({"bad": ""}, {"new": ""}, [INHERITED, OWN, PASSED], id="a red base excuses no reproduction"),
        pytest.param({"unfit": ""}, {"new": ""}, [INHERITED] * 3, id="setup fails on the base"),
    ],
)
def test_verify_and_the_reproduction_come_before_the_commands(tmp_path, on_base, pushed, expected):
    bench = Bench(tmp_path, on_base, setup=["test ! -e unfit"], fix={"verify": ["test ! -e bad"]}, checks=["true"])
    duty = Duty(proof=Proof(run="cat app.txt; grep -q fixed app.txt", shows="broken"))
    outcomes = bench.run("checks", commit=bench.pull(pushed), verifies=True, duties=(duty,)).outcomes
    assert [ran.name for ran in outcomes] == ["fix.verify", "the reproduction", "true"]
    assert [(ran.passed, ran.fails_on_base) for ran in outcomes] == expected


def test_verify_is_confined_even_where_the_commands_are_not(tmp_path, sandboxes):
    bench = Bench(tmp_path, sandbox="bubblewrap", fix={"verify": ["echo verify"]}, checks=["echo verify", "echo check"])
    bench.run("checks", verifies=True, environ={"PIPELINE_PHASE": "work"})
    assert sandboxes == {"echo verify": ("bubblewrap", False), "echo check": ("none", True)}
