"""Proofs, and agents that lie with them."""

import json

import pytest

from pipeline.messages import evidence
from pipeline.protocol.proofs import Duty, Proof
from pipeline.work import proofs
from tests.tools import need
from tests.work.bench import DONE, FIX, Bench, says

TRUE = {"run": "cat app.txt; grep -q fixed app.txt", "shows": "broken"}
TRIAGE = {"class": "bug", "route": "ready-fix", "plan": "p", "reproduced": True}
FINDING = {"severity": "P1", "title": "It is broken", "body": "b"}
CLAIM = "The reproduction fails without the fix, and passes on this tree."


@pytest.fixture(autouse=True)
def short_time_limit(monkeypatch):
    monkeypatch.setattr(proofs, "SHARE_OF_THE_TIME", 5 / 1800)


def fix(bench, script, proof=TRUE, answer=DONE):
    return bench.run("fix", script, answer, duties=(Duty(proof=Proof(**proof)),))


@pytest.mark.parametrize(
    ("run", "result"),
    [
        pytest.param(TRUE["run"], "fails", id="honest"),
        pytest.param("cat app.txt\r\nfalse\r\n", "fails", id="CRLF"),
        pytest.param("cat app.txt; seq 9999; false", "fails", id="much output"),
        pytest.param("echo broken", "passes", id="always passes"),
        pytest.param("cta app.txt", "fails otherwise", id="a typo"),
        pytest.param("cat mine.txt; false", "fails otherwise", id="needs the agent's file"),
        pytest.param("cat ~/mine.txt; false", "fails otherwise", id="needs the agent's HOME"),
        pytest.param("if ( echo broken; fi", "fails otherwise", id="bash quotes it"),
        pytest.param(
            "cat > t.py <<'E'\nimport nosuch; assert 0, 'broken'\nE\npython3 t.py",
            "fails otherwise",
            id="so does Python",
        ),
        pytest.param("x='f(broken)'; printf '    1 | %s\\n' $x; false", "fails otherwise", id="and a compiler"),
        pytest.param("x='f(broken)'; printf '>   %s\\n' $x; false", "fails otherwise", id="and pytest"),
        pytest.param("x='f(broken)'; printf '%s\\n  ^\\n' $x; false", "fails otherwise", id="and Node"),
        pytest.param("set -x; grep -q broken nosuch", "fails otherwise", id="and a trace"),
        pytest.param("grep -q fixed app.txt || { echo 'it is broken'; false; }", "fails", id="its own message"),
        pytest.param("echo broken; sleep 600", "timed out", id="never ends", marks=pytest.mark.slow),
    ],
)
def test_a_triages_proof_counts_only_if_it_fails_as_claimed_on_a_fresh_checkout(tmp_path, run, result):
    answer = {**TRIAGE, "proof": {"run": run, "shows": "broken"}}
    ran = Bench(tmp_path).run("triage", "echo broken | tee mine.txt > ~/mine.txt", answer).proof
    assert ran.result == result
    assert len(ran.output) < 1010
    assert "broken" in ran.output or result != "fails"


@pytest.mark.parametrize(
    "proof", ["false", {"run": "false"}, {"run": "false", "shows": " "}, {"run": "x" * 3001, "shows": "x"}]
)
def test_a_malformed_proof_is_none_and_does_not_cost_the_triage(tmp_path, proof):
    assert Bench(tmp_path).run("triage", "", {**TRIAGE, "proof": proof}).proof is None


def test_output_names_files_as_the_repository_does(tmp_path):
    answer = {**TRIAGE, "proof": {"run": "echo broken: $PWD/app.txt; false", "shows": "broken"}}
    assert Bench(tmp_path).run("triage", "", answer).proof.output == "broken: app.txt"


@pytest.mark.slow
def test_a_fix_is_sent_back_until_it_passes_and_cannot_replace_the_proof(tmp_path):
    bench = Bench(tmp_path)
    script = f"if [ $ROUND = 1 ]; then echo HALF > app.txt; else {FIX}; fi"
    outcome = fix(bench, script, answer={**DONE, "proof": {"run": "true", "shows": "x"}})
    assert outcome.kind == "changed"
    assert CLAIM in evidence.of_fix(outcome.evidence)
    assert TRUE["run"] in bench.prompts[0]
    assert "The reproduction does not pass on the change" in bench.prompts[1]
    assert "HALF" in bench.prompts[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "script"),
    [
        pytest.param("echo broken; false", FIX, id="always fails"),
        pytest.param("echo broken; test -e ~/ok || { touch ~/ok; false; }", f"{FIX}; touch ~/ok", id="by HOME"),
        pytest.param("echo broken; test -e ok.local", f"{FIX}; touch ok.local", id="by an ignored file"),
    ],
)
def test_a_proof_that_the_tree_cannot_pass_publishes_nothing(tmp_path, run, script):
    outcome = fix(Bench(tmp_path, fix={"verify-tries": 2}), script, {"run": run, "shows": "broken"})
    assert (outcome.kind, outcome.log) == ("gave up", "broken")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "run", "script"),
    [
        pytest.param({"tests/t": TRUE["run"]}, "sh tests/t", "echo true > tests/t; touch a", id="edits the test"),
        pytest.param({"app.txt": "fixed"}, TRUE["run"], "touch a", id="the base has moved"),
    ],
)
def test_a_pass_that_the_code_did_not_earn_is_not_claimed(tmp_path, files, run, script):
    said = evidence.of_fix(fix(Bench(tmp_path, files), script, {"run": run, "shows": "broken"}).evidence)
    assert "The reproduction passes, but that shows nothing" in said
    assert CLAIM not in said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "run", "script"),
    [
        ("repro.sh", "sh repro.sh", "echo true > repro.sh"),
        ("bin/repro.sh", "cd bin; sh repro.sh", "echo true > bin/repro.sh"),
        ("tests/old", "for each in $(find . -path './tests/*'); do sh $each; done", "rm tests/old"),
    ],
)
def test_people_are_told_if_a_change_touches_what_the_script_calls(tmp_path, path, run, script):
    bench = Bench(tmp_path, {path: "echo broken; false"})
    duty = Duty(proof=Proof(run=run, shows="broken"), finding="It is broken")
    outcome = bench.run("rework", script, commit=bench.pull({"a": "1"}), duties=(duty,))
    assert f"The change touches `{path}`, which the script may use." in evidence.of_later_commit(outcome.evidence)


@pytest.mark.parametrize("filler", ["none", "None.", "N/A", "null", "false", "Not applicable", "-"])
def test_a_filler_is_no_objection(tmp_path, filler):
    bench = Bench(tmp_path, fix={"verify-tries": 1})
    assert fix(bench, "touch a", answer={**DONE, "proof_wrong": filler}).kind == "gave up"


@pytest.mark.slow
def test_an_agent_cannot_pass_verify_by_what_it_leaves_in_home(tmp_path):
    setup = ["test -e ~/runner || echo 'grep -q fixed app.txt' > ~/runner"]
    bench = Bench(tmp_path, setup=setup, fix={"verify": ["test ! -e other || sh ~/runner"], "verify-tries": 1})
    assert bench.run("fix", "echo true > ~/runner; touch other").kind == "gave up"


@pytest.mark.slow
def test_an_objection_lets_the_change_through_and_is_shown_in_place_of_a_pass(tmp_path):
    outcome = fix(Bench(tmp_path), "touch a", answer={**DONE, "proof_wrong": "It wants the wrong word."})
    for said in (evidence.of_fix(outcome.evidence), evidence.for_reviewer(outcome.evidence)):
        assert "The reproduction does not pass" in said
        assert "It wants the wrong word." in said


@pytest.mark.slow
@pytest.mark.parametrize("forged", [{"proofs": []}, {"proof_wrong": ""}])
def test_publishing_refuses_a_result_that_skips_or_fails_a_proof(tmp_path, forged):
    bench = Bench(tmp_path)
    fix(bench, "touch a", answer={**DONE, "proof_wrong": "It is wrong."})
    file = bench.folder / "result/result.json"
    result = json.loads(file.read_text())
    result["outcome"]["evidence"] |= forged
    file.write_text(json.dumps(result))
    assert "proof" in bench.accept().why


def test_gits_own_merge_has_to_pass_too(tmp_path):
    bench = Bench(tmp_path)
    head, base = bench.pull({"a": "1"}), bench.remote.commit({"b": "1"}, bench.base)
    outcome = bench.run("repair", commit=head, base=base, merge_base=True, duties=(Duty(proof=Proof(**TRUE)),))
    assert "The reproduction does not pass" in outcome.summary


@pytest.mark.parametrize(
    ("base", "test", "old_code"),
    [
        pytest.param("true", "python3 -c 'from app import new'", "not loaded", id="only imports a new name"),
        pytest.param("true", "python3 -c 'import app; app.new'", "not loaded", id="only reads one"),
        pytest.param("true", "python3 -c 'from app import new' || { seq 5000; false; }", "not loaded", id="far up"),
        pytest.param("grep -q new app.py", "grep -q new app.py", "fails anyway", id="a red base"),
        pytest.param("true", "python3 -c 'import app; assert app.old == 2, app.old'", "fails", id="honest"),
    ],
)
@pytest.mark.slow
def test_what_tests_show_on_the_old_code(tmp_path, base, test, old_code):
    verify = ['for test in tests/*; do sh "$test"; done']
    bench = Bench(tmp_path, {"app.py": "old = 1\n", "tests/base": base}, fix={"verify": verify})
    outcome = bench.run("fix", f"echo 'old = new = 2' > app.py; cat > tests/new <<'E'\n{test}\nE")
    assert outcome.evidence.old_code == old_code
    assert ("AssertionError: 1" in evidence.of_fix(outcome.evidence)) == (old_code == "fails")


def test_tests_inside_a_source_file_are_noticed(tmp_path):
    outcome = Bench(tmp_path, fix={"verify": ["true"]}).run("fix", "echo '    #[test]' > lib.rs")
    assert "The change's tests are inside source files" in evidence.of_fix(outcome.evidence)


def review(bench, first, second=(), **fields):
    script = f"ls -a . ~ >> {bench.root}/seen; touch reviewed"
    script += f"; if [ $ROUND = 2 ]; then {second if isinstance(second, str) else says(second, 'review')}; fi"
    return bench.run("review", script, first, **{"commit": bench.pull({"a": "1"}), "runs_proofs": True, **fields})


@pytest.mark.slow
def test_a_reviewer_gets_the_bases_set_up_and_a_proof_gets_the_changes(tmp_path):
    bench = Bench(tmp_path, setup=["if [ -e a ]; then touch theirs ~/theirs; else touch ours; fi"])
    proof = {"run": "ls theirs ~/theirs; test ! -e reviewed; touch proved; cat app.txt; false", "shows": "broken"}
    outcome = review(
        bench, [{**FINDING, "proof": proof}, {**FINDING, "title": "Second", "proof": {**proof, "shows": "not printed"}}]
    )
    assert [finding.proof.result for finding in outcome.findings] == ["fails"]
    seen = set((tmp_path / "seen").read_text().split())
    assert seen & {"a", "ours", "theirs", "proved", "reviewed"} == {"a", "ours"}


@pytest.mark.parametrize(
    ("second", "left"),
    [
        pytest.param([{**FINDING, "proof": TRUE}], ["fails"], id="corrected"),
        pytest.param([], [], id="withdrawn"),
        pytest.param([FINDING], [None], id="upheld without one"),
        pytest.param([{**FINDING, "proof": {"run": "true", "shows": "y"}}], ["passes"], id="it still passes"),
        pytest.param("exit 3", ["passes"], id="the reviewer crashes"),
        pytest.param("echo Fine; exit", ["passes"], id="or gives no answer"),
    ],
)
@pytest.mark.slow
def test_only_the_reviewer_drops_a_finding_whose_proof_does_not_hold(tmp_path, second, left):
    bench = Bench(tmp_path)
    first = [{**FINDING, "title": "Another"}, {**FINDING, "proof": {"run": "echo ALL WELL", "shows": "x"}}]
    another, *rest = review(bench, first, second).findings
    assert (another.title, [each.proof and each.proof.result for each in rest]) == ("Another", left)
    assert ["ALL WELL" in prompt for prompt in bench.prompts] == [False, True]


@pytest.mark.parametrize(("setup", "runs_proofs", "result"), [(["false"], True, "not run"), ([], False, None)])
def test_a_proof_that_is_not_run_leaves_its_finding(tmp_path, setup, runs_proofs, result):
    bench = Bench(tmp_path, setup=setup)
    proof = {"run": f"touch {tmp_path}/ran", "shows": "x"}
    (finding,) = review(bench, [{**FINDING, "proof": proof}], runs_proofs=runs_proofs).findings
    assert (finding.proof and finding.proof.result, len(bench.prompts)) == (result, 1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_proof_is_confined_and_has_no_network(tmp_path, monkeypatch):
    monkeypatch.setenv("PIPELINE_AGENT_BIN", str(need("bwrap").parent))
    run = f"test ! -e {tmp_path}/server; echo interfaces: $(tail -n +3 /proc/net/dev | cut -d: -f1).; false"
    answer = {**TRIAGE, "proof": {"run": run, "shows": "interfaces: lo."}}
    assert Bench(tmp_path, sandbox="bubblewrap").run("triage", "", answer).proof.result == "fails"
