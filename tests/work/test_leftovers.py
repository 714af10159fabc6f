"""What an agent leaves that no commit can hold: it is told, and nothing of it is pushed or dropped in silence."""

import json
import tracemalloc

import pytest

from pipeline.exchange import sizes
from pipeline.work import leftovers
from tests.git.test_clone import LINK, with_submodules
from tests.work.bench import FIX, Bench, says

ONLY_THE_FIX = {"app.txt": "100644"}
ONE_TRY = {"verify-tries": 1}


def mended(mess, cure):
    return f"{FIX}; if [ $ROUND = 1 ]; then {mess}; else {cure}; fi"


@pytest.mark.slow
def test_an_edit_in_a_submodule_goes_back_to_the_agent(tmp_path):
    bench = with_submodules(tmp_path, {"absent": (LINK, "1" * 40)}, setup=["touch lib/built"])
    mess = "echo x > lib/lib.txt; rm lib/deep/deep.txt; touch lib/new absent/new lib/a.pyc; git init -q fresh"
    cure = "rm -rf lib/new absent/new fresh; cd lib; git cat-file --filters :./lib.txt > lib.txt"
    cure += "; echo deep > deep/deep.txt"

    assert bench.changed(bench.run("fix", mended(mess, cure))) == ONLY_THE_FIX
    assert ": `absent/new`, `fresh/`, `lib/deep/deep.txt`, `lib/lib.txt`, `lib/new`. They need" in bench.prompts[1]


@pytest.mark.parametrize("status", ["completed", "blocked"])
def test_an_edit_in_a_submodule_that_stays_is_told_to_people(tmp_path, status):
    bench = with_submodules(tmp_path, fix=ONE_TRY)
    outcome = bench.run("fix", "echo x > lib/lib.txt", {"status": status, "title": "t", "summary": "s"})
    assert outcome.kind == "gave up"
    assert "edits in a submodule or in another git repository: `lib/lib.txt`" in outcome.summary + outcome.log


@pytest.mark.slow
def test_a_submodule_may_be_removed_whole(tmp_path):
    bench = with_submodules(tmp_path)
    assert bench.changed(bench.run("fix", "rm -r lib .gitmodules")) == {"lib": "000000", ".gitmodules": "000000"}


POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 5\n"
RULE = "\ufeff*.png filter=lfs diff=lfs merge=lfs -text\r\n"
LFS = {".gitattributes": RULE, "old.png": POINTER, "icons/.gitattributes": "*.png !filter\n"}


@pytest.mark.slow
def test_a_file_at_an_lfs_path_goes_back_to_the_agent(tmp_path):
    bench = Bench(tmp_path, LFS)
    mess = (
        "echo raw > 'a b.png'; cp .gitignore copy.png; sed s/5/6/ old.png > invented.png; echo raw > old.png;"
        "mkdir own; echo '* filter=lfs' > own/.gitattributes; echo raw > own/data; rm .gitattributes"
    )
    cure = (
        "rm -r *.png own; git cat-file --filters :./.gitattributes > .gitattributes;"
        "git cat-file --filters :./old.png > moved.png;"
        "touch empty.png; ln -s moved.png link.png; echo raw > icons/small.png"
    )

    changed = bench.changed(bench.run("fix", mended(mess, cure)))

    assert set(changed) == {"app.txt", "old.png", "moved.png", "empty.png", "link.png", "icons/small.png"}
    named = "`a b.png`, `copy.png`, `invented.png`, `old.png`, `own/.gitattributes`, `own/data`"
    assert f"puts {named} in Git LFS" in bench.prompts[1]


@pytest.mark.parametrize(
    "work_checks", [pytest.param(True, id="the work"), pytest.param(False, id="the publishing job")]
)
def test_raw_content_is_not_pushed_where_the_base_has_since_asked_for_lfs(tmp_path, monkeypatch, work_checks):
    bench = Bench(tmp_path, fix=ONE_TRY)
    head, base = bench.pull({"a": "1"}), bench.remote.commit(LFS, bench.base)
    if not work_checks:
        monkeypatch.setattr(leftovers, "not_in_lfs", lambda *_: [])
    outcome = bench.run("repair", "echo raw > new.png", commit=head, base=base)
    assert outcome.kind == "gave up"
    assert "puts `new.png` in Git LFS" in outcome.summary


@pytest.mark.parametrize(
    ("mess", "said"),
    [
        ("truncate -s 50MB out", "adds 47.7 MiB, and the limit is 10 MiB. Most of that is in `out` (47.7 MiB)."),
        ("mkdir -p out/a; truncate -s 8M out/a/{1..128}", "in `out/` (1,024.0 MiB in 128 files)."),
        ("truncate -s 50M .github/ci.yml", "in `.github/ci.yml` (50.0 MiB)."),
        ("mkdir .github/out; touch .github/out/{0..5000}", "5,001 files, and the limit is 5,000. Most of that is in"),
    ],
    ids=["one file", "many files", "a tracked file", "countless files"],
)
@pytest.mark.slow
def test_build_output_goes_back_to_the_agent_unread(tmp_path, mess, said):
    bench = Bench(tmp_path)
    tracemalloc.start()
    try:
        outcome = bench.run("fix", mended(mess, "rm -rf out .github/out; echo 'on: push' > .github/ci.yml"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert bench.changed(outcome) == ONLY_THE_FIX
    assert said in bench.prompts[1]
    assert peak < 20 << 20


@pytest.mark.parametrize(("ending", "kind"), [("", "gave up"), ("exit 3", "failed")])
def test_build_output_that_stays_is_not_read_for_the_patch_either(tmp_path, ending, kind):
    bench = Bench(tmp_path, fix=ONE_TRY)
    assert bench.run("fix", f"truncate -s 11M out; {ending}").kind == kind
    assert not (bench.folder / "result/change.patch").exists()


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("mv big moved; echo more >> moved; truncate -s 9K ignored.local", None),
        ("echo more | tee -a big >> other", "touches files of"),
        ("truncate -s 600 part$ROUND; test $ROUND = 2 || git init -q fresh", "The change adds"),
    ],
    ids=["only growth counts", "up to a point", "over all tries"],
)
def test_what_is_weighed(tmp_path, monkeypatch, script, said):
    monkeypatch.setattr(sizes, "MAX_GROWTH_BYTES", 1000)
    monkeypatch.setattr(sizes, "MAX_CHANGED_BYTES", 5000)
    outcome = Bench(tmp_path, {"big": "x" * 3000, "other": "y" * 3000}, fix={"verify-tries": 2}).run("fix", script)
    assert outcome.kind == ("gave up" if said else "changed")
    assert (said or "") in outcome.summary


@pytest.mark.parametrize(("setting", "path"), [("lock", "cache"), ("verify", "app.txt")])
def test_the_output_of_the_projects_own_commands_is_weighed_too(tmp_path, setting, path):
    bench = Bench(tmp_path, fix={setting: [f"truncate -s 50M {path}"]})
    why = bench.run("fix", FIX).why
    assert f"`fix.{setting}` writes more than a commit may hold" in why and f"`{path}` (50.0 MiB)" in why
    assert bench.patch.endswith(b"+fixed\n")


def test_build_output_is_weighed_before_setup_runs_again(tmp_path):
    bench = Bench(tmp_path)
    asks = says({"status": "setup", "summary": "A rebuild, please."})
    assert bench.changed(bench.run("fix", mended(f"truncate -s 50M out; {asks}", "rm out"))) == ONLY_THE_FIX
    assert "`out` (50.0 MiB)" in bench.prompts[1]


def can_be_resumed(bench):
    progress = json.loads((bench.folder / "result/result.json").read_text()).get("progress")
    return bool(progress and progress.get("patch"))


def test_edits_are_kept_when_an_agent_with_a_question_leaves_too_much(tmp_path):
    bench = Bench(tmp_path)
    question = {"status": "blocked", "reason": "needs-choice", "summary": "Which?"}
    bench.run("fix", f"{FIX}; mkdir out; truncate -s 20M out/a", question)
    assert b"+fixed" in bench.patch
    assert can_be_resumed(bench)


@pytest.mark.slow
@pytest.mark.parametrize(("value", "is_whole"), [("localhost", True), ("hunter2-hunter2", False)])
def test_a_passed_value_spoils_a_patch_only_if_the_repository_lacks_it(tmp_path, value, is_whole):
    bench = Bench(tmp_path, {"app.txt": "host = localhost\nbroken\n"}, sandbox_env=["DB"])
    bench.run("fix", "echo $DB >> app.txt; exit 75", environ={"DB": value})
    assert (value.encode() in bench.patch) == is_whole
    assert can_be_resumed(bench) == is_whole
