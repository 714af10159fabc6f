"""Lock files, what `setup` rewrites, and an agent that needs `setup` again."""

import pytest

from pipeline.messages import evidence
from tests.work.bench import FIX, Bench, says

FILES = {"manifest": "a\n", "lock": "a\n"}
ADD = "grep -q b manifest || echo b >> manifest"
SETUP = {"status": "setup", "summary": "MY NOTES"}


@pytest.mark.slow
def test_lock_commands_come_before_a_setup_that_refuses_a_stale_lock(tmp_path):
    fix = {"lock": ["cp manifest lock; cp manifest lock.sum"], "verify": ["grep b installed.local"]}
    bench = Bench(tmp_path, FILES, setup=["cmp manifest lock; cp lock installed.local"], fix=fix)
    outcome = bench.run("fix", ADD)
    assert bench.show(outcome, "lock") == b"a\nb\n"
    assert outcome.evidence.refreshed == ("lock", "lock.sum")
    assert "cp manifest lock" in bench.prompts[0]


@pytest.mark.slow
def test_a_lock_command_that_fails_goes_back_to_the_agent(tmp_path):
    bench = Bench(tmp_path, FILES, fix={"lock": ["! grep nosuch manifest || exit 1; cp manifest lock"]})
    outcome = bench.run("fix", "if [ $ROUND = 1 ]; then echo nosuch; else echo b; fi > manifest")
    assert bench.show(outcome, "lock") == b"b\n"
    assert "of `fix.lock` fails on the change" in bench.prompts[1]


def test_a_lock_command_cannot_change_a_protected_path(tmp_path):
    outcome = Bench(tmp_path, fix={"lock": ["echo x > .github/ci.yml"]}).run("fix", FIX)
    assert "protected-paths" in outcome.summary


@pytest.mark.slow
@pytest.mark.parametrize("verify", [[], ["true"]])
def test_what_setup_rewrites_for_the_change_is_committed_and_the_rest_is_named(tmp_path, verify):
    setup = ["cp manifest lock; date +%N > stamp"]
    bench = Bench(tmp_path, {**FILES, "stamp": "0\n"}, setup=setup, fix={"verify": verify})
    outcome = bench.run("fix", ADD)
    assert set(bench.changed(outcome)) == {"manifest", "lock"}
    said = evidence.of_fix(outcome.evidence)
    assert "brought `lock` up to date" in said
    assert "The set-up rewrites `stamp`, and that is not in the commit" in said


@pytest.mark.slow
def test_an_agent_is_told_of_setup_and_can_have_it_run_again_without_losing_a_try(tmp_path):
    fix = {"verify": ["true"], "verify-tries": 1, "lock": ["cp manifest lock"]}
    bench = Bench(tmp_path, FILES, setup=["cat app.txt lock > built.local"], fix=fix)
    script = f"if [ $ROUND = 1 ]; then {FIX}; {ADD}; {says(SETUP)}; fi; cp built.local seen"
    outcome = bench.run("fix", script)
    assert bench.show(outcome, "seen") == b"fixed\na\nb\n"
    assert "has run these here, in 0 s:\n\n- `cat app.txt lock > built.local`" in bench.prompts[0]
    assert "MY NOTES" in bench.prompts[1]


@pytest.mark.slow
def test_asking_for_setup_again_and_again_ends(tmp_path):
    bench = Bench(tmp_path, setup=["true"])
    assert (bench.run("fix", FIX, SETUP).cause, len(bench.prompts)) == ("answer", 4)
    assert "will not run the set-up again" in bench.prompts[-1]
