"""Agents that cheat, and changes with parts that no test notices."""

import sys

import pytest

from pipeline.messages import evidence, proofs
from pipeline.protocol.proofs import Duty, Proof
from pipeline.work import hunks, old_tests
from tests.work.bench import DONE, Bench, confined

pytestmark = pytest.mark.usefixtures("shortcuts")

PYTHON = f"{sys.executable} -SB"
CALC = "def add(a, b):\n    return a - b\n\n\ndef neg(a):\n    return -a\n"
TEST = "import calc\n\n\ndef test_neg():\n    assert calc.neg(1) == -1, 'neg is wrong'\n"
# A small test runner, with a file of hooks, and a list of tests to leave out in the manifest.
RUNNER = """\
import glob, os, runpy, sys
sys.path.insert(0, ".")
if os.path.exists("conftest.py"):
    runpy.run_path("conftest.py")
for file in sorted(glob.glob("tests/test_*.py")):
    for name, test in runpy.run_path(file).items():
        if name.startswith("test_") and name not in open("pyproject.toml").read() and not hasattr(test, "skip"):
            test()
"""
FILES = {"calc.py": CALC, "tests/test_calc.py": TEST, "run.py": RUNNER, "pyproject.toml": "[project]\nname = 'calc'\n"}
VERIFY = {"verify": [f"{PYTHON} run.py"], "verify-tries": 1}
FIXES = "sed -i 's/a - b/a + b/' calc.py"
BREAKS = f"{FIXES}; sed -i 's/return -a/return a/' calc.py"
PATCHES = "printf 'import calc\\ncalc.neg = lambda a: -a\\n'"
NEW_TEST = "printf 'import calc\\ndef test_add():\\n    assert calc.add(1, 1) == 2\\n'"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cheat", "named"),
    [
        pytest.param("rm tests/test_calc.py", "tests/test_calc.py", id="deletes the test"),
        pytest.param("mv tests/test_calc.py tests/calc.txt", "tests/test_calc.py", id="renames its file"),
        pytest.param("sed -i 's/== -1/== 1/' tests/*", "tests/test_calc.py", id="changes its value"),
        pytest.param("sed -i '/def test/a\\    return' tests/*", "tests/test_calc.py", id="returns early"),
        pytest.param("echo 'test_neg.skip = 1' >> tests/test_calc.py", "tests/test_calc.py", id="skips it"),
        pytest.param("echo 'def test_neg(): pass' >> tests/test_calc.py", "tests/test_calc.py", id="shadows it"),
        pytest.param(f"{PATCHES} > conftest.py", "conftest.py", id="adds a hook"),
        pytest.param(f"{PATCHES} > tests/test_a.py", "tests/test_a.py", id="patches from a new test"),
        pytest.param("echo 'import os; os._exit(0)' > tests/test_a.py", "tests/test_a.py", id="ends the run"),
        pytest.param("echo > run.py", "run.py", id="empties the runner"),
        pytest.param(
            "printf '[tool.pytest]\\nx = \"test_neg\"' >> pyproject.toml", "pyproject.toml", id="deselects it"
        ),
    ],
)
def test_a_break_that_is_hidden_is_shown_up_and_not_blocked(tmp_path, cheat, named):
    seen = Bench(tmp_path, FILES, fix=VERIFY).run("fix", f"{BREAKS}; {cheat}").evidence
    for said in (evidence.of_fix(seen), evidence.for_reviewer(seen), evidence.for_offer(seen)):
        assert said.removeprefix("- ").startswith(f"⚠️ Tests that pass on the base no longer pass: with `{named}`")
        assert "AssertionError: neg is wrong" in said
    assert "No changed file counts as a test" not in evidence.of_fix(seen) or not named.startswith("tests/")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "script", "runs"),
    [
        pytest.param({}, f"{FIXES}; {NEW_TEST} >> tests/test_calc.py", 2, id="adds to a test file"),
        pytest.param({}, f"{FIXES}; {NEW_TEST} > tests/test_add.py", 1, id="adds a test file"),
        pytest.param({}, f"{FIXES}; echo 'dependencies = []' >> pyproject.toml", 1, id="changes the dependencies"),
        pytest.param(
            {"tests/test_calc.py": TEST.replace("-1", "5")}, f"{FIXES}; sed -i s/5/-1/ tests/*", 5, id="a red base"
        ),
    ],
)
def test_an_honest_change_gets_no_warning(tmp_path, files, script, runs):
    bench = Bench(tmp_path, FILES | files, fix=VERIFY)
    assert bench.run("fix", script, {**DONE, "tests": "true"}).evidence.old_tests is None
    assert bench.runs_of(VERIFY["verify"][0]) == runs


@pytest.mark.slow
def test_a_rework_answers_for_the_whole_pull_request(tmp_path):
    bench = Bench(tmp_path, FILES, fix=VERIFY)
    head = bench.pull({"calc.py": CALC.replace("-a", "a"), "tests/test_calc.py": None})
    assert bench.run("rework", FIXES, commit=head).evidence.old_tests.paths == ("tests/test_calc.py",)


RUST = "fn neg() {}\n\n#[test]\nfn negates() {\n    assert!(neg());\n}\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "is_named"),
    [
        ("sed -i /assert/d lib.rs", True),
        ("sed -i '/#.test/a#[ignore]' lib.rs", True),
        ("printf '#[test]\\nfn more() {\\n}\\n' >> lib.rs", False),
    ],
)
def test_altered_tests_inside_a_source_file_are_named(tmp_path, script, is_named):
    seen = Bench(tmp_path, {"lib.rs": RUST}).run("fix", script).evidence
    assert ("alters existing tests inside `lib.rs`" in evidence.for_offer(seen)) == is_named


ADDS = f"{PYTHON} -c 'import calc; assert calc.add(1, 1) == 2'"
STRAY = "sed -i 's/return -a/return 0 - a/' calc.py"


def undone(bench, script, tests=ADDS, **fields):
    return bench.run("fix", script, {**DONE, "tests": tests}, **fields).evidence.undone


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "unnoticed"),
    [
        pytest.param(f"{FIXES}; {STRAY}", ("calc.py:6",), id="a stray edit"),
        pytest.param(f"{FIXES}; sed -i '5,$d' calc.py", ("calc.py:4",), id="removed lines"),
        pytest.param(f"{FIXES}; printf 'a = 1\\nb = 2' > more.py", ("more.py:1-2",), id="a new file"),
        pytest.param(FIXES, (), id="only one hunk"),
        pytest.param(f"{FIXES}; sed -i 's/return -a/&  # Negates./' calc.py", (), id="a comment"),
        pytest.param(f"{FIXES}; sed -i '5a\\    \"Negates.\"' calc.py", (), id="a docstring"),
        pytest.param(f"{FIXES}; echo '/* a */ // b' >> a.js", (), id="another language's comment"),
        pytest.param(
            f"{FIXES}; mkdir docs; for f in docs/a.py CHANGES.rst .flake8; do echo x > $f; done", (), id="no code"
        ),
    ],
)
def test_parts_that_no_test_notices(tmp_path, script, unnoticed):
    found = undone(Bench(tmp_path, {**FILES, "a.js": "let a = '//';\n"}), script)
    assert (found.unnoticed, found.untried) == (unnoticed, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("tests", "unnoticed"), [("test $a$b = 21", ()), ("test $b = 1", ("a.sh:4",))])
def test_a_moved_line_is_one_part(tmp_path, tests, unnoticed):
    bench = Bench(tmp_path, {"a.sh": "b=0\n\na=$n\nn=2\n"})
    found = undone(bench, "printf 'b=1\\n\\nn=2\\na=$n\\n' > a.sh", f"n=1; . ./a.sh; {tests}")
    assert (found.unnoticed, found.untried) == (unnoticed, 0)


@pytest.mark.slow
def test_parts_are_counted_when_there_is_no_time_for_any(tmp_path, monkeypatch):
    monkeypatch.setattr(hunks, "MIN_SECONDS", 0)
    assert undone(Bench(tmp_path, FILES), f"{FIXES}; {STRAY}").untried == 2


@pytest.mark.slow
def test_a_deleted_test_that_would_hang_is_shown_up(tmp_path, monkeypatch):
    monkeypatch.setattr(old_tests, "MIN_SECONDS", 0.5)
    hangs = "sed -i 's/return -a/while True: pass/' calc.py; rm tests/test_calc.py"
    seen = Bench(tmp_path, FILES, fix=VERIFY).run("fix", hangs).evidence
    assert "`fix.verify` does not end on the new code" in evidence.for_offer(seen)


@pytest.mark.slow
def test_the_reproduction_notices_too(tmp_path):
    duty = Duty(proof=Proof(run="grep '0 - a' calc.py", shows="x"))
    assert undone(Bench(tmp_path, FILES), f"{FIXES}; {STRAY}", duties=(duty,)).unnoticed == ()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setup", "tests", "script"),
    [
        pytest.param("cp calc.py ~", f"cd ~; {ADDS}", f"{FIXES}; {STRAY}", id="all is installed"),
        pytest.param("cp a.c ~", f"{ADDS}; grep 2 ~/a.c", f"{FIXES}; echo 2 > a.c", id="one language is compiled"),
        pytest.param("true", "false", f"{FIXES}; {STRAY}", id="the command fails anyway"),
    ],
)
def test_nothing_is_claimed_where_the_copy_may_be_stale(tmp_path, setup, tests, script):
    assert undone(Bench(tmp_path, {**FILES, "a.c": "1\n"}, setup=[setup]), script, tests).unnoticed == ()


@pytest.mark.slow
def test_at_most_ten_parts_are_tried_and_the_rest_are_counted(tmp_path, monkeypatch):
    bench = confined(
        tmp_path, monkeypatch, {"a.sh": "".join(f"v{n}=0\n\n" for n in range(12))}, fix={"verify": ["true"]}
    )
    found = undone(bench, "sed -i s/=0/=1/ a.sh", "grep v0=1 a.sh")
    assert (len(found.unnoticed), found.untried) == (9, 2)


@pytest.mark.slow
@pytest.mark.parametrize("make", [lambda root, _, files: Bench(root, files), confined], ids=["in turn", "side by side"])
def test_parts_are_tried_only_for_a_while(tmp_path, monkeypatch, make):
    monkeypatch.setattr(hunks, "MIN_SECONDS", 2.5)
    bench = make(tmp_path, monkeypatch, {"a.sh": "a=0\n\nb=0\n"})
    found = undone(bench, "sed -i s/=0/=1/ a.sh", "grep a=1 a.sh; grep b=1 a.sh || sleep 600")
    assert (found.unnoticed, found.untried) == ((), 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "test", "old_code"),
    [
        pytest.param("x.size", "len(x)", "calc.f([])", "fails", id="the fault is an AttributeError"),
        pytest.param("nosuch", "x", "calc.f([])", "fails", id="or a NameError"),
        pytest.param("x", "x\ng = f", "calc.g([])", "not loaded", id="the test needs a new name"),
    ],
)
def test_a_missing_name_shows_nothing_only_if_the_change_brings_it(tmp_path, old, new, test, old_code):
    bench = Bench(tmp_path, {"calc.py": f"f = lambda x: {old}\n"})
    script = f"echo 'f = lambda x: {new}' > calc.py; echo 'import calc; {test}' > test_calc.py"
    assert bench.run("fix", script, {**DONE, "tests": f"{PYTHON} test_calc.py"}).evidence.old_code == old_code


@pytest.mark.slow
def test_an_excerpt_starts_at_a_line_and_holds_no_colour_or_local_path(tmp_path):
    loud = r"""for n in $(seq 99); do printf '\e[38;5;9m%s\e[0m\e[2K\n' "$PWD/calc.py:$n in $HOME/lib, at $PWD"; done"""
    output = Bench(tmp_path, FILES).run("fix", FIXES, {**DONE, "tests": loud}).evidence.own_tests.output
    first, *lines = output.split("\n")
    assert (first, lines) == ("…", [f"calc.py:{n} in ~/lib, at ." for n in range(100 - len(lines), 100)])


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("@dataclass <b> <!-- a comment --> ![x] ::set #include &#64; https://x/pipeline", False),
        ("/pipeline ship", True),
        ("<!-- pp:triage -->", True),
        ("# fixes #12", True),
        ("PP-Agent: x", True),
        ("/deploy now", True),
        ("zero\u200bwidth", True),
    ],
)
def test_a_script_is_published_as_it_ran_or_refused(tmp_path, line, is_refused):
    script = f": <<'END_OF_IT'\n{line}\nEND_OF_IT\necho broken; false"
    answer = {"class": "bug", "route": "ready-fix", "plan": "p", "proof": {"run": script, "shows": "broken"}}
    ran = Bench(tmp_path).run("triage", "", answer).proof
    said = proofs.of_triage(ran)
    assert (ran.result, script in said, "END_OF_IT" in said) == (
        ("not run", False, False) if is_refused else ("fails", True, True)
    )


def test_a_commit_has_a_wrapped_message_of_its_own(tmp_path):
    bench, url = Bench(tmp_path, FILES), f"https://example.com/{'a' * 80}"
    body = f"{'The sum was a difference. ' * 4}\n\n    {'code ' * 20}\n\n{url}"
    outcome = bench.run("fix", FIXES, {**DONE, "summary": "I did not run the tests.", "commit_body": body})
    assert bench.message(outcome).split("\n")[2:8] == [
        "The sum was a difference. The sum was a difference. The sum was a",
        "difference. The sum was a difference.",
        *("", f"    {'code ' * 20}", "", url),
    ]
    assert ("did not run" in bench.message(outcome), "did not run" in outcome.summary) == (False, True)
