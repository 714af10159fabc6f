import tempfile
from pathlib import Path

import pytest

from pipeline.protocol.orders import BaseRun, Evidence, Finding, Passage
from pipeline.protocol.writes import Accepted, Push
from tests.git.remote import TOKEN, git
from tests.tools import need
from tests.work.bench import DONE, FIX, Bench, says

FILE, GONE = "100644", "000000"
WORKS = "grep fixed app.txt"
HOLDS = "grep -E 'broken|fixed' app.txt"  # The base passes it too.


@pytest.mark.slow
def test_a_fix_is_verified_tried_on_the_old_code_and_pushed(tmp_path):
    verify = 'for test in tests/*; do sh "$test"; done'
    bench = Bench(tmp_path, {"tests/old": "true"}, fix={"verify": [verify]})
    outcome = bench.run("fix", f"{FIX}; echo '{WORKS}' > tests/new", trailers=("PP-Fix-Transition: x",))
    assert outcome.evidence == Evidence(
        verified=(verify,),
        tests=("tests/new",),
        old_code="fails",
        base_run=BaseRun(commit=bench.base, result="passes", seconds=0),
    )
    assert bench.message(outcome) == (
        "Mend the sum\n\nIt was off by one.\n\nPP-Fix-Transition: x\nPP-Agent: writer|m|high\nGenerated-with: bash\n"
    )
    assert bench.result.cost is None
    assert b"+fixed" in bench.patch
    assert bench.store.push(Push("acme/shop", "fix/7", "", outcome.commit)) == Accepted()
    assert git(bench.remote.folder, "show", "fix/7:app.txt") == b"fixed\n"
    git(bench.remote.folder, "bundle", "verify", bench.folder / "result/commit.bundle")


@pytest.mark.slow
def test_a_test_that_passes_on_the_old_code_is_reported(tmp_path):
    bench = Bench(tmp_path, fix={"verify": ["sh test_a.py"]})
    assert bench.run("fix", f"{FIX}; echo true > test_a.py").evidence.old_code == "passes"


@pytest.mark.slow
def test_whatever_git_can_hold_is_published_as_it_was_verified(tmp_path):
    files = {
        **dict.fromkeys(("run", "gone", "file", "folder/a", "linked/a"), "x"),
        ".gitattributes": "*.bat text eol=crlf\n*.md text\n*.raw filter=other\n",
        "untouched.md": b"committed with\r\nthe wrong ends\r\n",
        "kept.local": "tracked though ignored",
        "vendor/lib": ("160000", "1" * 40),
    }
    script = r"""
        chmod +x run; rm -r gone file folder linked; mkdir file; echo x > file/a; echo x > folder
        ln -s file linked; echo more >> kept.local; touch untouched.md; mkfifo pipe
        printf 'a\r\n' > new.bat; printf 'a\r\n' > crlf.txt; printf '\0\377' > image.raw
        touch -- $'-odd "name"\n*' $'\xff' ':(top)x'
    """
    verify = "test -x run -a -L linked -a ! -e pipe -a -d vendor/lib; grep -q $'\\r' new.bat"
    bench = Bench(tmp_path, files, fix={"verify": [verify]})
    outcome = bench.run("fix", script)
    added = ("file/a", "folder", "kept.local", "new.bat", "crlf.txt", "image.raw", '-odd "name"\n*', "\udcff")
    assert bench.changed(outcome) == {
        **dict.fromkeys((*added, ":(top)x"), FILE),
        **dict.fromkeys(("gone", "file", "folder/a", "linked/a"), GONE),
        "run": "100755",
        "linked": "120000",
    }
    assert [bench.show(outcome, path) for path in added[3:6]] == [b"a\n", b"a\r\n", b"\0\xff"]


@pytest.mark.slow
def test_litter_is_not_published_and_failures_are_fed_back(tmp_path):
    setup = ["echo made > built; echo changed >> lock"]
    verify = ["test -e built", f"touch report.xml; echo it is $(cat app.txt); {HOLDS}"]
    bench = Bench(tmp_path, {"lock": "1\n"}, setup=setup, fix={"verify": verify})
    litter = "mkdir -p __pycache__; touch __pycache__/a.pyc mine.local; echo x >> built"
    outcome = bench.run("fix", f"{litter}; if [ $ROUND = 1 ]; then echo half > app.txt; touch a; else {FIX}; fi")
    assert bench.changed(outcome) == {"app.txt": FILE, "a": FILE}
    assert ["it is half" in prompt for prompt in bench.prompts] == [False, True]


@pytest.mark.slow
def test_a_change_that_needs_an_ignored_file_does_not_pass(tmp_path):
    bench = Bench(tmp_path, fix={"verify": ["grep broken app.txt || cat data.local"], "verify-tries": 2})
    outcome = bench.run("fix", f"{FIX}; touch data.local")
    assert (outcome.kind, len(bench.prompts)) == ("gave up", 2)
    assert "not part of it: `data.local`" in outcome.summary
    assert "No such file" in outcome.log
    assert b"+fixed" in bench.patch


@pytest.mark.slow
def test_what_a_formatter_rewrites_is_verified_again_and_published(tmp_path):
    bench = Bench(tmp_path, fix={"verify": ["sed -i s/fixed/FIXED/ app.txt"]})
    assert bench.show(bench.run("fix", FIX), "app.txt") == b"FIXED\n"


@pytest.mark.parametrize(
    ("verify", "said"),
    [
        ("echo again >> app.txt", "on every run"),
        (f"{HOLDS}; echo spoilt > app.txt", "fails on a fresh checkout"),
        ("echo x > .github/ci.yml", "protected-paths"),
    ],
)
@pytest.mark.slow
def test_a_rewrite_that_cannot_be_verified_is_not_published(tmp_path, verify, said):
    outcome = Bench(tmp_path, fix={"verify": [verify], "verify-tries": 1}).run("fix", FIX)
    assert outcome.kind == "gave up"
    assert said in outcome.summary


@pytest.mark.slow
def test_the_clones_own_git_directories_are_never_used(tmp_path):
    monitor = f"git config core.fsmonitor 'touch {tmp_path}/ran; false'"
    nested = "git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a"
    script = (
        f"{FIX}; git log -1; mkdir new.local; for d in lib new.local; do (cd $d; {nested}; {monitor}); done; {monitor}"
    )
    bench = Bench(tmp_path, {"lib": ("160000", "1" * 40)})
    assert bench.changed(bench.run("fix", script)) == {"app.txt": FILE}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("script", "answer", "reason"),
    [
        ("", DONE, "scope"),
        (FIX, {"status": "Blocked", "summary": "s", "reason": "Not reproducible"}, "not-reproducible"),
        ("", {"status": "rejected", "summary": "s", "reason": "I disagree", "title": None, "x": 1}, "scope"),
    ],
)
def test_dead_ends(tmp_path, script, answer, reason):
    bench = Bench(tmp_path)
    assert bench.run("fix", script, answer).reason == reason
    assert (bench.folder / "result/change.patch").exists() == bool(script)
    assert not (bench.folder / "result/commit.bundle").exists()


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("mv .github/ci.yml ci.yml", ".github/ci.yml"),
        ("mkdir .GitHub; touch .GitHub/$'a\\nb'", ".GitHub/a b"),
    ],
)
def test_protected_paths_are_left_to_maintainer_with_the_patch(tmp_path, script, named):
    bench = Bench(tmp_path)
    outcome = bench.run("fix", script)
    assert outcome.reason == "scope"
    assert named in outcome.summary
    assert bench.patch


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        ({"answer": "No block."}, {}, "answer"),
        ({"answer": {"status": "completed", "summary": "no title"}}, {}, "answer"),
        ({"script": "exit 3"}, {}, "outage"),
        ({"script": "sleep 60"}, {"limits": {"agent-minutes": 0.005}}, "outage"),
        ({}, {"setup": ["false"]}, "base"),
        ({}, {"agents": {"writer": {"cli": "claude"}}}, "fault"),
        ({}, {"unknown": 1}, "fault"),
        ({"plan_file": "docs/plans/missing.md"}, {}, "unfit"),
        ({"commit": "1" * 40}, {}, "outage"),
        ({"stale": lambda: True}, {}, "stale"),
    ],
)
def test_every_failure_leaves_a_result_and_no_worktree(tmp_path, monkeypatch, options, settings, cause):
    with tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setattr(tempfile, "tempdir", scratch)
        bench = Bench(tmp_path, **settings)
        bench.work("fix", **options)
        assert f'"cause": "{cause}"' in (bench.folder / "result/result.json").read_text()
        assert not list(Path(scratch).iterdir())


def test_work_that_goes_stale_while_the_agent_runs_gives_no_commit(tmp_path):
    bench = Bench(tmp_path)
    assert bench.run("fix", FIX, stale=lambda: bool(bench.prompts)).cause == "stale"
    assert b"+fixed" in bench.patch


@pytest.mark.slow
def test_a_title_is_fed_back_until_it_matches(tmp_path):
    bench = Bench(tmp_path, fix={"title-pattern": "^fix: "})
    outcome = bench.run("fix", f"{FIX}; if [ $ROUND = 2 ]; then {says({**DONE, 'title': 'fix: sum'})}; fi")
    assert bench.message(outcome).startswith("fix: sum\n")
    assert "`Mend the sum` does not match" in bench.prompts[1]


def test_an_agents_words_form_no_trailer_or_closing_keyword(tmp_path):
    summary = "Fixes #9 [skip ci] \ud800\0\n\nCc: x\nPP-Agent: other\n---\nend"
    bench = Bench(tmp_path)
    message = bench.message(bench.run("fix", FIX, {**DONE, "summary": summary}))
    assert "Fixes #9" not in message
    assert "[skip ci]" not in message
    trailers = git(tmp_path, "interpret-trailers", "--parse", stdin=message.encode())
    assert trailers == b"PP-Agent: writer|m|high\nGenerated-with: bash\n"


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        (f"printf '\\0%s' {TOKEN} > image", "gave up"),
        ("touch the-model-key", "gave up"),
        ("echo $DATABASE > app.txt", "gave up"),
        (FIX, "changed"),
    ],
)
def test_secrets_leave_in_no_file(tmp_path, script, kind):
    environ = {"OPENAI_API_KEY": "the-model-key", "DATABASE": "database-password", "DEBUG": "1"}
    verify = {"verify": [f"cat app.txt; {HOLDS}"], "verify-tries": 1}
    bench = Bench(tmp_path, sandbox_env=["DATABASE", "DEBUG"], fix=verify)
    answer = {**DONE, "summary": f"1 {TOKEN} the-model-key database-password"}
    outcome = bench.run("fix", script, answer, environ=environ)
    assert outcome.kind == kind
    written = bench.patch.decode() + outcome.model_dump_json()
    assert not [secret for secret in (TOKEN, "the-model-key", "database-password") if secret in written]
    assert "GIT binary patch" not in written
    assert ("model key" in outcome.summary) == ("echo" not in script)
    if kind == "changed":
        assert "\n1 *** *** ***\n" in bench.message(outcome)


@pytest.mark.parametrize(
    ("script", "kind"),
    [("echo plan > p.md", "changed"), (f"touch p.md; {FIX}", "gave up"), ("ln -s a p.md", "gave up")],
)
def test_a_plan_writes_only_its_file_and_is_not_verified(tmp_path, script, kind):
    assert Bench(tmp_path, fix={"verify": ["false"]}).run("plan", script, plan_file="p.md").kind == kind


def test_a_fix_is_given_its_plan_the_conventions_and_the_passages(tmp_path):
    files = {"p.md": "THE PLAN", "AGENTS.md": "USE TABS", "CLAUDE.md": ("120000", "AGENTS.md")}
    bench = Bench(tmp_path, files, language="Deutsch")
    passages = (Passage(heading="The issue", text="{{ 6 * 7 }}" + "x" * 200_000),)
    assert bench.changed(bench.run("fix", FIX, plan_file="p.md", passages=passages)) == {"app.txt": FILE}
    assert [bench.prompts[0].count(text) for text in ("THE PLAN", "USE TABS", "{{ 6 * 7 }}", "Deutsch")] == [1] * 4


@pytest.mark.slow
def test_rework_gets_the_reviewers_rules_and_a_broken_setup_to_mend(tmp_path):
    bench = Bench(tmp_path, {".github/review.md": "BASE RULES"}, setup=[f"cat app.txt; {WORKS}"])
    head = bench.pull({".github/review.md": "OWN RULES", "AGENTS.md": "OWN WAYS", "app.txt": "WRECKED"})
    findings = (Finding(severity="P1", title="OFF BY ONE", body="b", path="app.txt", line=1),)
    outcome = bench.run("rework", FIX, commit=head, findings=findings)
    assert bench.changed(outcome, head) == {"app.txt": FILE}
    assert all(text in bench.prompts[0] for text in ("BASE RULES", "OFF BY ONE", "app.txt:1", "WRECKED"))
    assert "OWN " not in bench.prompts[0]


@pytest.mark.slow
def test_a_fix_in_the_real_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("PIPELINE_AGENT_BIN", str(need("bwrap").parent))
    bench = Bench(tmp_path, sandbox="bubblewrap", setup=["touch ~/ready"], fix={"verify": [WORKS, "ls ~/ready"]})
    script = (
        f"{FIX}; git log -1; git diff HEAD | grep fixed; test ! -e {tmp_path}/work/config -a ! -e {tmp_path}/server"
    )
    assert bench.changed(bench.run("fix", script)) == {"app.txt": FILE}
