"""`setup` runs once for each tree, and no short cut gives a false pass."""

import os
import sys
from contextlib import closing

import pytest

from pipeline.git import Objects, Worktree
from pipeline.git.dot_git import Origin
from pipeline.protocol.proofs import Duty, Proof, ProofRun
from pipeline.work.shelf import Shelf
from tests.work.bench import DONE, FIX, Bench, confined

SETUP = "if [ -e ~/installed ]; then echo it is warm; else echo it is cold; fi; touch ~/installed"
SUITE = 'for test in tests/*; do sh "$test"; done'
REPRODUCTION = Proof(run="cat app.txt; grep -q fixed app.txt", shows="broken")
WITH_A_TEST = f"{FIX}; echo 'grep -q fixed app.txt' > tests/new"
OLD = {"tests/old": "true"}


def set_ups(bench):
    return [line.removeprefix("it is ") for line in bench.transcript.split("\n") if line.startswith("it is ")]


def fix(bench, script=WITH_A_TEST, **fields):
    return bench.run("fix", script, {**DONE, "tests": "sh tests/new"}, duties=(Duty(proof=REPRODUCTION),), **fields)


@pytest.mark.slow
def test_a_fix_sets_up_the_base_and_the_change_and_runs_the_suite_once(tmp_path):
    bench = Bench(tmp_path, OLD, setup=[SETUP], fix={"verify": [SUITE]})
    seen = fix(bench).evidence
    assert set_ups(bench) == ["cold", "warm"]
    assert [bench.runs_of(each) for each in (SUITE, "sh tests/new", REPRODUCTION.run)] == [1, 2, 2]
    assert (seen.old_code, seen.own_tests.passes, seen.proofs[0].before.result) == ("fails", True, "fails")


@pytest.mark.slow
@pytest.mark.parametrize(("script", "runs"), [(REPRODUCTION.run, 1), ("cat app.txt; sh tests/new", 2)])
def test_the_triages_run_stands_for_the_old_code_unless_the_new_tests_could_sway_it(tmp_path, script, runs):
    bench, proof = Bench(tmp_path, OLD), Proof(run=script, shows="broken")
    earlier = ProofRun(proof=proof, result="fails", output="broken, in the triage")
    (proven,) = bench.run("fix", WITH_A_TEST, duties=(Duty(proof=proof),), reproduced_on_commit=earlier).evidence.proofs
    assert (bench.runs_of(script), proven.before == earlier) == (runs, runs == 1)


@pytest.mark.parametrize("task", ["triage", "review"])
def test_the_other_agents_set_up_once_and_are_told_the_commands(tmp_path, task):
    bench = Bench(tmp_path, OLD, setup=[SETUP], fix={"verify": [SUITE]})
    triaged = {"class": "bug", "route": "ready-fix", "plan": "p", "proof": REPRODUCTION.model_dump()}
    fields = {"commit": bench.pull({"a": "1"})} if task == "review" else {}
    assert bench.run(task, "ls ~/installed", triaged if task == "triage" else [], **fields).kind != "failed"
    assert set_ups(bench) == ["cold"]
    assert all(each in bench.prompts[0] for each in (SETUP, SUITE))


def test_the_commands_job_sets_up_only_the_head(tmp_path):
    bench = Bench(tmp_path, OLD, setup=[SETUP], fix={"verify": [SUITE]}, checks=["true"])
    head = bench.pull({"app.txt": "fixed"})
    outcomes = bench.run("checks", commit=head, verifies=True, duties=(Duty(proof=REPRODUCTION),)).outcomes
    assert ([each.passed for each in outcomes], set_ups(bench)) == ([True] * 3, ["cold"])


@pytest.mark.slow
def test_with_a_service_each_run_has_a_warm_set_up_of_its_own(tmp_path):
    setup, uses = f"{SETUP}; touch {tmp_path}/fresh", f"rm {tmp_path}/fresh"
    bench = Bench(tmp_path, setup=[setup], fix={"verify": [uses]}, service_ports=[5432])
    duty = Duty(proof=Proof(run=f"{uses}; {REPRODUCTION.run}", shows="broken"))
    outcome = bench.run("fix", f"{uses}; {FIX}", duties=(duty,))
    assert (outcome.evidence.flaky, outcome.evidence.proofs[0].before.result) == ((), "fails")
    assert set_ups(bench) == ["cold", "warm", "warm", "warm"]


@pytest.mark.slow
def test_a_warm_set_up_that_fails_is_run_cold(tmp_path):
    bench = Bench(tmp_path, setup=[f"{SETUP}; mkdir ~/once"], fix={"verify": ["true"]})
    assert bench.run("fix", FIX).evidence.flaky == ()
    assert set_ups(bench) == ["cold", "warm", "cold"]


BUILD_IF_MISSING = "test -e built.local || cp app.txt built.local"
INSTALL_EACH = "mkdir -p ~/lib; for each in $(cat {}); do touch ~/lib/$each; done"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "setup", "verify", "script"),
    [
        pytest.param({}, BUILD_IF_MISSING, "grep broken built.local", "echo '#error' > app.txt", id="no rebuild"),
        pytest.param(
            {"a.c": ""}, "for c in *.c; do touch $c.local; done", "ls a.c.local", "mv a.c b.c", id="a deleted file"
        ),
        pytest.param({"src/a": "", "src/b": ""}, "cp -r src ~", "ls ~/src/a", "rm src/a", id="one that was installed"),
        pytest.param(
            {"api/requirements.txt": "a b"},
            INSTALL_EACH.format("*/req*"),
            "ls ~/lib/b",
            "echo a > api/requirements.txt",
            id="a removed dependency",
        ),
        pytest.param(
            {"needs": "a b"}, INSTALL_EACH.format("needs"), "ls ~/lib/b", "echo a > needs", id="in a file of its own"
        ),
        pytest.param(
            {}, BUILD_IF_MISSING, "grep broken built.local", f"{FIX}; echo broken > built.local", id="a forged build"
        ),
        pytest.param(
            {},
            "test -e ~/check || echo 'grep broken app.txt' > ~/check",
            "sh ~/check",
            f"{FIX}; echo true > ~/check",
            id="an edit in a copy of HOME",
        ),
        pytest.param(
            {},
            "true",
            "test -e ~/.cache/passed || grep broken app.txt",
            f"{FIX}; mkdir -p ~/.cache; touch ~/.cache/passed",
            id="a poisoned cache",
        ),
    ],
)
def test_no_short_cut_gives_a_false_pass(tmp_path, files, setup, verify, script):
    bench = Bench(tmp_path, files, setup=[setup], fix={"verify": [verify], "verify-tries": 1})
    assert bench.run("fix", script).kind == "gave up"


def test_a_file_that_is_laid_over_a_copy_outdates_its_compiled_form(tmp_path):
    bench = Bench(tmp_path, {"app.py": "answer = 41\n"})
    new = bench.pull({"app.py": "answer = 42\n"})
    bench.store.fetch(bench.base, new, pull_ref="refs/pull/7/head")
    worktree = Worktree(
        tmp_path / "clone", tmp_path / "indexes", Objects(tmp_path / "git", borrow=bench.store), Origin()
    )
    read = f"cd {worktree.folder}; PYTHONDONTWRITEBYTECODE= {sys.executable} -S -c 'import app; print(app.answer)'"
    answers = []
    for commit in (bench.base, new, bench.base, new):  # Of four checkouts, some fall in the same second.
        worktree.check_out(commit, commit)
        with os.popen(read) as output:
            answers.append(int(output.read()))
    assert (answers, len(list(worktree.folder.rglob("*.pyc")))) == ([41, 42, 41, 42], 1)


def test_laying_files_follows_no_link_that_set_up_has_left(tmp_path):
    (tmp_path / "outside").mkdir()
    for name in ("a", "b"):
        (tmp_path / "outside" / name).write_text("mine")
    bench = Bench(tmp_path, {"src/a": "1", "src/b": "1"}, setup=[f"rm -r src; ln -s {tmp_path}/outside src"])
    bench.run("review", "grep 2 src/a", [], commit=bench.pull({"src/a": "2", "src/b": None}))
    assert (bench.result.outcome.kind, [file.read_text() for file in (tmp_path / "outside").iterdir()]) == (
        "reviewed",
        ["mine"] * 2,
    )


@pytest.mark.slow
def test_tests_that_set_up_builds_are_not_said_to_pass_on_the_old_code(tmp_path):
    bench = Bench(tmp_path, OLD, setup=["cat tests/* > all.local"], fix={"verify": ["sh -e all.local"]})
    assert bench.run("fix", f"{FIX}; printf 'grep -q fixed app.txt\\n' > tests/new").evidence.old_code == "fails"


@pytest.mark.slow
def test_the_base_is_verified_while_the_agent_works_and_only_its_caches_are_kept(tmp_path, monkeypatch):
    verify = (
        "mkdir -p ~/.cache; ls ~/.cache ~/left . | xargs echo found: || true; touch ~/.cache/compiled ~/left left.local"
    )
    bench = confined(tmp_path, monkeypatch, setup=["true"], fix={"verify": [verify]})
    waits = (
        """report=$(grep -o '`/[^`]*base.txt' | tr -d '`'); until [ -s $report ]; do sleep 0.05; done; cat $report"""
    )
    outcome = bench.run("fix", f"{waits}; {FIX}")
    assert (outcome.evidence.base_run.result, bench.runs_of(verify)) == ("passes", 2)
    assert "On the base, without any change, they pass." in bench.transcript
    found = [line for line in bench.transcript.split("\n") if line.startswith("found:")]
    assert sorted(("compiled" in line, "left" in line) for line in found) == [(False, False), (True, False)]


@pytest.mark.slow
def test_a_red_base_is_run_no_further_after_the_first_try(tmp_path, monkeypatch):
    bench = confined(tmp_path, monkeypatch, setup=[SETUP], fix={"verify": ["false"]})
    assert bench.run("fix", FIX).cause == "base"
    assert (set_ups(bench), bench.runs_of("false"), bench.transcript.count("`writer` starts")) == (
        ["cold", "warm"],
        4,
        1,
    )


@pytest.mark.slow
def test_in_the_sandbox_the_runs_on_a_change_go_side_by_side_at_one_path(tmp_path, monkeypatch):
    times = "echo from $(date +%s.%N) $PWD $HOME; sleep 1.5; echo until $(date +%s.%N)"
    bench = confined(tmp_path, monkeypatch, fix={"verify": [f"grep -q broken app.txt || {{ {times}; }}"]})
    assert bench.run("fix", FIX, {**DONE, "tests": times}).evidence.own_tests.passes
    rows = [line.split() for line in bench.transcript.split("\n") if line.startswith(("from ", "until "))]
    starts, ends = ([row for row in rows if row[0] == word] for word in ("from", "until"))
    assert (len(starts), len({tuple(row[2:]) for row in starts})) == (2, 1)
    assert max(float(row[1]) for row in starts) < min(float(row[1]) for row in ends)


@pytest.mark.slow
def test_an_agent_has_a_git_of_its_own_and_only_its_files_are_taken(tmp_path, monkeypatch):
    bench = confined(
        tmp_path, monkeypatch, {"other": "1"}, fix={"verify": ["git fsck; test $(git log --oneline | wc -l) = 2"]}
    )
    head = bench.pull({"a": "1"})
    script = f"""
        test -z "$(git status --porcelain)"; git diff-index --quiet HEAD
        {FIX}; git stash; git bisect start HEAD HEAD^; git bisect reset; git stash pop
        echo 2 > other; git restore other; git commit -qam mine; git config core.hooksPath /tmp
        ours=$(cat .git/objects/info/alternates); theirs=$(cat $ours/info/alternates)
        if touch $ours/planted || touch $theirs/planted || chmod u+w $theirs/pack/*; then exit 9; fi
    """
    outcome = bench.run("rework", script, commit=head)
    assert (bench.changed(outcome, head), bench.store.read_commit(outcome.commit).parents) == (
        {"app.txt": "100644"},
        (head,),
    )


@pytest.mark.slow
def test_go_builds_from_the_bases_cache_but_takes_no_test_result_from_it(tmp_path, monkeypatch):
    """The stand-in keeps Go's rule: a cached result counts unless testexpire.txt names a later time."""
    go = """
        cache=~/.cache/go-build; mkdir -p $cache
        if [ "$(cat $cache/result || echo 0)" -gt "$(cat $cache/testexpire.txt || echo 0)" ]; then exit; fi
        grep broken app.txt; date +%s%N > $cache/result
    """
    bench = confined(tmp_path, monkeypatch, fix={"verify": [go], "verify-tries": 1})
    waits = """report=$(grep -o '`/[^`]*base.txt' | tr -d '`'); until [ -s $report ]; do sleep 0.05; done"""
    assert bench.run("fix", f"{waits}; {FIX}").kind == "gave up"


@pytest.mark.slow
def test_what_is_running_is_named(tmp_path):
    bench = Bench(tmp_path, setup=["true"], fix={"verify": ["test -e app.txt"]})
    bench.run("fix", FIX)
    assert bench.announced == [
        (None, "fetching the code"),
        (None, "running `setup`: true"),
        ("writer", "working on the fix"),
        (None, "reading the agent's answer"),
        (None, "running `setup`: true"),
        (None, "running `fix.verify`: test -e app.txt"),
    ]


@pytest.mark.slow
def test_the_suite_runs_only_on_what_the_formatters_leave(tmp_path):
    bench = Bench(
        tmp_path, fix={"verify": ["sed -i s/fixed/Fixed/ app.txt", "sed -i s/xed/XED/ app.txt", "grep FiXED app.txt"]}
    )
    assert (bench.show(bench.run("fix", FIX), "app.txt"), bench.runs_of("grep FiXED app.txt")) == (b"FiXED\n", 1)


@pytest.mark.slow
def test_one_job_that_does_all_the_work_sets_up_the_base_once(tmp_path):
    bench = Bench(tmp_path, OLD, setup=[f"{SETUP}; touch built"], fix={"verify": [SUITE]})
    untouched = "ls built ~/installed; test ! -e left -a ! -e ~/left; git status; touch ~/left left"
    with closing(Shelf()) as bench.shelf:
        bench.run("triage", untouched, {"class": "bug", "route": "ready-fix", "plan": "p"})
        assert (bench.changed(fix(bench, f"{untouched}; {WITH_A_TEST}")).keys(), set_ups(bench)) == (
            {"app.txt", "tests/new", "left"},
            ["warm"],
        )
        assert (bench.run("review", untouched, [], commit=bench.pull({"a": "1"})).kind, set_ups(bench)) == (
            "reviewed",
            [],
        )
        moved = dict.fromkeys(("commit", "base", "default"), bench.remote.commit({"b": "1"}, bench.base))
        assert (bench.run("fix", FIX, **moved).kind, set_ups(bench)) == ("changed", ["cold", "warm"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "setup", "formatter", "script"),
    [
        pytest.param({"gen": "a"}, "printf b > gen", "printf a > gen", FIX, id="a formatter undoes the set-up"),
        pytest.param(
            {".gitattributes": "*.bat eol=crlf", "a.bat": "a\n"}, "true", "echo a > a.bat", FIX, id="line ends"
        ),
        pytest.param(
            {"n": "a\n", "make": ""},
            "sh make",
            "true",
            f"{FIX}; echo n text > .gitattributes; echo 'sed -i s/$/\\\\r/ n' > make",
            id="by the agent",
        ),
    ],
)
def test_a_rewrite_that_git_undoes_spares_no_command(tmp_path, files, setup, formatter, script):
    bench = Bench(tmp_path, files, setup=[setup], fix={"verify": [formatter, "grep broken app.txt"], "verify-tries": 1})
    assert "`grep broken app.txt` fails" in bench.run("fix", script).summary


@pytest.mark.slow
def test_a_file_that_verify_writes_too_is_not_left_out_in_silence(tmp_path):
    bench = Bench(tmp_path, setup=["touch built"], fix={"verify": ["touch golden; ! grep half app.txt"]})
    outcome = bench.run("fix", f"if [ $ROUND = 1 ]; then echo half > app.txt; else {FIX}; echo mine > golden; fi")
    assert outcome.evidence.left_out == ("golden",)


@pytest.mark.slow
def test_the_clone_names_the_commit_that_the_change_is_measured_from(tmp_path):
    bench = Bench(tmp_path, fix={"verify": [f"git diff --name-only FORK_POINT | xargs echo >> {tmp_path}/changed"]})
    head, base = bench.pull({"ours": "1"}), bench.remote.commit({"theirs": "1"}, bench.base)
    bench.run("rework", FIX, commit=head, base=base)
    bench.run("repair", commit=head, base=base, merge_base=True)
    assert (tmp_path / "changed").read_text() == "app.txt ours\nours\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "script", ["echo true > tests/old", "echo true > tests/old; touch a", "sed -i '1i exit' tests/old"]
)
def test_a_change_that_guts_a_test_cannot_lean_on_the_triages_run(tmp_path, script):
    bench = Bench(tmp_path, {"tests/old": "echo broken; false\n", "all": SUITE})
    proof = Proof(run="sh all", shows="broken")
    earlier = ProofRun(proof=proof, result="fails", output="broken")
    (proven,) = bench.run("fix", script, duties=(Duty(proof=proof),), reproduced_on_commit=earlier).evidence.proofs
    assert proven.before.result == "passes"
