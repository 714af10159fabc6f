"""Who is blamed when `fix.verify` fails."""

import pytest

from pipeline.protocol.orders import BaseRun
from tests.work.bench import FIX, Bench

SUITE = "sh suite"


def failing_on_runs(tmp_path, *numbers):
    """A command that fails on these of its runs, whatever the tree."""
    return f"echo >> {tmp_path}/runs; ! echo ' {' '.join(map(str, numbers))} ' | grep \" $(wc -l < {tmp_path}/runs) \""


@pytest.mark.slow
@pytest.mark.parametrize("where", ["setup", "verify"])
def test_a_failure_that_passes_when_run_again_costs_no_try_and_is_told(tmp_path, where):
    flaky = failing_on_runs(tmp_path, 2 if where == "setup" else 1)
    bench = Bench(
        tmp_path, setup=[flaky] * (where == "setup"), fix={"verify": [flaky if where == "verify" else "true"]}
    )
    assert bench.run("fix", f"{FIX}; touch requirements.txt").evidence.flaky == (flaky,)
    assert len(bench.prompts) == 1


@pytest.mark.slow
def test_a_red_base_costs_one_try_and_keeps_the_patch(tmp_path):
    bench = Bench(tmp_path, {"suite": "echo the clock test fails; false"}, fix={"verify": [SUITE]})
    outcome = bench.run("fix", FIX)
    assert (outcome.cause, len(bench.prompts)) == ("base", 1)
    assert f"`sh suite` fails on {bench.base[:7]}, without the change." in outcome.why
    assert "the clock test fails" in outcome.why
    assert b"+fixed" in bench.patch


@pytest.mark.slow
def test_a_change_that_mends_a_red_base_is_published(tmp_path):
    assert Bench(tmp_path, fix={"verify": ["grep fixed app.txt"]}).run("fix", FIX).kind == "changed"


@pytest.mark.slow
def test_a_base_that_fails_a_later_command_does_not_excuse_the_change(tmp_path):
    bench = Bench(tmp_path, fix={"verify": ["grep broken app.txt", "false"], "verify-tries": 2})
    assert (bench.run("fix", FIX).kind, len(bench.prompts)) == ("gave up", 2)


def failing_tests(tmp_path, *names):
    """A suite in which these tests fail, one on each of its runs. It passes at an empty name, and after the last."""
    return (
        f"echo >> {tmp_path}/runs; name=$(echo {','.join(names)}, | cut -d, -f$(wc -l < {tmp_path}/runs))\n"
        'test -z "$name" || { echo "FAILED t.py::$name - boom"; false; }'
    )


# The change runs twice, then the base up to twice, and then the change again.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "ending", "tries"),
    [
        pytest.param(["a", "a", "a", "", ""], "published as flaky", 1, id="flaky on the base too"),
        pytest.param(["a", "b", ""], "published as flaky", 1, id="another test each time"),
        pytest.param(["a", "a", "a", "", "a", "a"], "base", 1, id="the base's flaky test never passes"),
        pytest.param(["b", "b", "a", "", "b", "b"], "changed", 2, id="another test than the base's flaky one"),
        pytest.param(["a", "a", ""], "changed", 2, id="the base passes"),
    ],
)
def test_a_test_that_fails_twice_by_chance_is_not_blamed_on_the_change(tmp_path, runs, ending, tries):
    bench = Bench(tmp_path, fix={"verify": [failing_tests(tmp_path, *runs)]})
    outcome = bench.run("fix", FIX)
    found = outcome.cause if outcome.kind == "failed" else "published as flaky" if outcome.evidence.flaky else "changed"
    assert (found, len(bench.prompts)) == (ending, tries)


@pytest.mark.slow
def test_a_failure_of_the_base_in_an_earlier_job_counts_too(tmp_path):
    bench = Bench(tmp_path, fix={"verify": [failing_tests(tmp_path, "a", "a", "", "")]})
    outcome = bench.run("fix", FIX, base_run=BaseRun(commit=bench.base, result="flaky", seconds=1))
    assert (len(outcome.evidence.flaky), len(bench.prompts)) == (1, 1)


@pytest.mark.slow
def test_a_base_that_is_flaky_is_named_to_the_agent_and_to_people(tmp_path):
    bench = Bench(tmp_path, fix={"verify": [failing_on_runs(tmp_path, 1, 2, 3, *range(5, 12))], "verify-tries": 2})
    assert "It is flaky: on the base it both failed and passed." in bench.run("fix", FIX).summary
    assert "Never delete, skip or loosen a test for that." in bench.prompts[1]


@pytest.mark.parametrize("task", ["triage", "plan", "fix"])
@pytest.mark.parametrize(
    ("said", "cause"),
    [("Collecting pytest-timeout, added 503 packages, make: not found", "base"), ("503 Service Unavailable", "outage")],
)
def test_a_base_that_cannot_be_set_up_pays_no_agent(tmp_path, task, said, cause):
    bench = Bench(tmp_path, setup=[f"echo {said}; false"])
    outcome = bench.run(task, FIX, plan_file="p.md" if task == "plan" else None)
    assert (outcome.cause, outcome.ran_no_agent, bench.prompts) == (cause, True, [])
    assert said in outcome.why


@pytest.mark.slow
def test_a_retry_has_the_agent_repair_the_set_up(tmp_path):
    bench = Bench(tmp_path, setup=["cat app.txt; grep -q fixed app.txt"], fix={"verify": ["true"]})
    assert bench.run("fix", FIX, red_base="retried").kind == "changed"
    assert "The project's set-up failed" in bench.prompts[0]


@pytest.mark.slow
@pytest.mark.parametrize(("red_base", "kind", "runs"), [("moved", "failed", 0), ("retried", "gave up", 2)])
def test_after_a_red_base_only_a_retry_pays_an_agent_while_it_is_red(tmp_path, red_base, kind, runs):
    bench = Bench(tmp_path, fix={"verify": ["false"], "verify-tries": 2})
    assert (bench.run("fix", FIX, red_base=red_base).kind, len(bench.prompts)) == (kind, runs)


@pytest.mark.parametrize(
    ("fork_point", "head", "tip", "blamed"),
    [
        ("false", "false", "false", "base"),
        ("false", "false", "true", "behind"),
        ("false", "grep broken app.txt", "false", None),
        ("true", "false", "false", None),
    ],
)
@pytest.mark.slow
def test_a_rework_is_excused_only_by_a_failure_that_it_inherited(tmp_path, fork_point, head, tip, blamed):
    bench = Bench(tmp_path, {"suite": fork_point}, fix={"verify": [SUITE], "verify-tries": 1})
    commits = {"commit": bench.pull({"suite": head, "a": "1"})}
    commits["base"] = bench.remote.commit({"suite": tip, "b": "1"}, bench.base)
    outcome = bench.run("rework", FIX, **commits)
    assert (outcome.cause if blamed else outcome.kind) == (blamed or "gave up")


def test_a_clean_merge_of_a_red_base_is_not_blamed(tmp_path):
    bench = Bench(tmp_path, {"suite": "true"}, fix={"verify": [SUITE]})
    head, base = bench.pull({"a": "1"}), bench.remote.commit({"suite": "false"}, bench.base)
    assert bench.run("repair", commit=head, base=base, merge_base=True).cause == "base"


@pytest.mark.slow
def test_the_base_is_not_blamed_for_what_the_change_has_installed(tmp_path):
    settings = {"setup": ["for each in $(cat needs); do touch ~/$each; done"], "fix": {"verify": ["test ! -e ~/bad"]}}
    assert Bench(tmp_path, {"needs": "good\n"}, **settings).run("fix", "echo bad >> needs").kind == "gave up"


@pytest.mark.slow
def test_a_change_that_breaks_setup_is_sent_back_even_with_nothing_to_verify(tmp_path):
    outcome = Bench(tmp_path, setup=["grep broken app.txt"]).run("fix", FIX)
    assert outcome.summary == "`grep broken app.txt` fails on a fresh checkout of the change."


@pytest.mark.slow
def test_a_registry_that_goes_down_meanwhile_costs_no_try(tmp_path):
    bench = Bench(tmp_path, setup=[f"test ! -e {tmp_path}/down"], fix={"verify": ["true"]})
    assert (bench.run("fix", f"{FIX}; touch {tmp_path}/down").cause, len(bench.prompts)) == ("outage", 1)
