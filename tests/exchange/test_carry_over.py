"""What an approval carries over to, on real repositories."""

import json
import os

import pytest

from pipeline.exchange import carry_over, terms
from pipeline.exchange.files import RESULT
from pipeline.protocol.orders import Order
from pipeline.settings import parse_config
from tests.git.remote import Remote
from tests.work.bench import FIX, Bench

TEST, SET_UP, OUTSIDE, NO_CONFLICT = "test", "test set-up", "not in the diff", "not in conflict"
ALSO = "also changed"
ODD = os.fsdecode(b'tests/:(top)* "a"\n\xff.py')
RUST = """\
fn allowed() -> bool {
    check()
}

#[cfg(test)]
mod tests {
    #[test]
    fn refuses() {
        let sample = r#"{
}
"#;
        assert!(!allowed());
    }
}

fn after() {}
"""
DOCTEST = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a - b\n'


def found(tmp_path, base, ours, repair, theirs=None, **settings):
    """`ours` is the pull request. With `theirs`, the base branch has moved and the repair is a merge of it."""
    remote = Remote(tmp_path)
    first = remote.commit({"README": "", **base})
    head, tip = remote.commit(ours, first, "refs/pull/7/head"), remote.commit(theirs or {"later": ""}, first)
    settings = json.dumps({"agents": {"writer": {"command": ["true"]}}, **settings})
    constant = {"repository": "acme/shop", "number": 7, "lease": 1, "key": "k", "worker": "w", "stage": "checks"}
    order = Order(
        **constant, task="repair", commit=head, base=tip, default=tip, merge_base=bool(theirs), settings=settings
    )
    store = remote.store()
    store.fetch(head, tip)
    start = terms.starting_point(order, store)
    if theirs:
        head = store.commit(start.tree, [head], "git's merge")
        store.git("push", store.url, f"{head}:refs/heads/merged")
    store.fetch(repaired := remote.commit(repair, head, "refs/heads/repaired"))
    differences = carry_over.differences(order, parse_config(settings), store, start, repaired)
    return {each.path: each.why for each in differences}


# A file of the pull request: its name, what the pull request made of it, what the repair makes of it, and the verdict.
IN_THE_DIFF = {
    "code": ("app.py", "1", "2", None),
    "code is deleted": ("app.py", "1", None, None),
    "an image": ("logo.png", b"\0\xff1", b"\0\xff2", None),
    "a test is altered": ("tests/a.py", "assert 1\n", "assert 2\n", TEST),
    "a test gains a line": ("a_test.go", "a\n", "t.Skip()\na\n", TEST),
    "a test is reordered": ("tests/a.py", "a\nreturn\n", "return\na\n", TEST),
    "a test is deleted": ("Tests/a.py", "a\n", None, TEST),
    "an empty test file gains a line": ("tests/__init__.py", "", "skip()\n", TEST),
    "a test's mode": ("tests/a.sh", ("100755", "a\n"), "a\n", TEST),
    "a test becomes a link": ("tests/a.py", "a", ("120000", "a"), TEST),
    "binary test data": ("testdata/a.bin", b"\0\xfe", b"\0\xff", TEST),
    "huge test data": ("testdata/a.txt", "a" * 5_000_000, "b" * 5_000_000, TEST),
    "a deleted test is restored": ("tests/a.py", None, "a\n", None),
    "Rust before its tests": ("lib.rs", RUST, RUST.replace("check()", "true"), None),
    "Rust after its tests": ("lib.rs", RUST, RUST.replace("after", "later"), None),
    "a Rust test": ("lib.rs", RUST, RUST.replace("!allowed", "allowed"), TEST),
    "Rust tests are switched off": ("lib.rs", RUST, RUST.replace("#[cfg", "#[cfg(any())]\n#[cfg"), TEST),
    "a Rust file is deleted": ("lib.rs", RUST, None, TEST),
    "a Rust file's first test": ("lib.rs", "fn a() {}\n", RUST, None),
    "a Rust module of tests": ("lib.rs", "#[cfg(test)]\nmod tests;\nfn a() {}\n", "fn a() {}\n", TEST),
    "a Rust example": ("lib.rs", "/// ```\n/// a();\n/// ```\n", "/// ```ignore\n/// a();\n/// ```\n", TEST),
    "code beside a doctest": ("a.py", DOCTEST, DOCTEST.replace("a - b", "a + b"), None),
    "a doctest's answer": ("a.py", DOCTEST, DOCTEST.replace("3", "-1"), TEST),
    "Zig": ("a.zig", 'test "a" {\n  try a();\n}\n', 'test "a" {\n}\n', TEST),
    "D": ("a.d", "unittest\r\n{\r\n  a();\r\n}\r\n", "unittest\r\n{\r\n}\r\n", TEST),
    "Vitest": ("a.ts", "if (import.meta.vitest) {\n  a()\n}\n", "if (import.meta.vitest) {\n}\n", TEST),
    "conftest": ("tests/conftest.py", "a", "b", SET_UP),
    "conftest is restored": ("conftest.py", None, "b", SET_UP),
    "a runner's file": ("web/vitest.config.mts", "a", "b", SET_UP),
    "a task file": ("makefile", "a", None, SET_UP),
    "pytest's table": ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-k a'", SET_UP),
    "pytest's table, dotted": ("pyproject.toml", "", "tool.pytest.addopts = ['-k']", SET_UP),
    "a Python dependency": ("pyproject.toml", "tool.pytest.a=1", "project.dependencies=['b']\ntool.pytest.a = 1", None),
    "Hatch's dependencies": ("pyproject.toml", "", "[tool.hatch.envs.a]\ndependencies = ['b']", None),
    "an unreadable manifest": ("pyproject.toml", "", "[", SET_UP),
    "a deep manifest": ("pyproject.toml", "", "a = " + "[" * 5000, SET_UP),
    "setup.cfg's tests": ("setup.cfg", "[tool:pytest]\na = 1", "[tool:pytest]\na = 2", SET_UP),
    "setup.cfg's dependencies": ("setup.cfg", "[options]\ninstall_requires = a", "[options]", None),
    "npm's scripts": ("a/package.json", '{"scripts": {"test": "a"}}', '{"scripts": {"test": "true"}}', SET_UP),
    "Jest's key": ("package.json", "{}", '{"jest": {"testMatch": []}}', SET_UP),
    "Jest as a dependency": ("package.json", "\ufeff{}", '\ufeff{"devDependencies": {"jest": "1"}}', None),
    "Cargo's tests": ("Cargo.toml", "[package]", "[package]\nautotests = false", SET_UP),
    "Cargo's dependencies": ("Cargo.toml", "", "[dev-dependencies]\ntest = '1'", None),
    "Maven's tests": ("pom.xml", "<a>\n</a>", "<a>\n<skipTests>true</skipTests>\n</a>", SET_UP),
    "Maven's dependencies": ("pom.xml", "<a>\n</a>", "<a>\n <dependency>\n<b/></dependency>\n</a>", None),
    "Gradle's tests": ("build.gradle", "a\n", "a\ntest.enabled = false\n", SET_UP),
    "Gradle's dependencies": ("build.gradle.kts", "a\n", 'a\n  testImplementation("b:c:1")\n', None),
    "sbt's dependencies": ("build.sbt", "a\n", 'a\nlibraryDependencies += "b" %% "c" % "1.0"\n', None),
    "NuGet's dependencies": ("a.csproj", "<a>\n", '<a>\n<PackageReference Include="b" />\n', None),
    "Mix's dependencies": ("mix.exs", "a\n", 'a\n {:b, "~> 1.0"},\n', None),
    "Swift's dependencies": ("Package.swift", "a\n", 'a\n .package(url: "b", from: "1.0.0"),\n', None),
}


@pytest.mark.parametrize("row", IN_THE_DIFF)
def test_a_repair_of_a_file_in_the_diff(tmp_path, row):
    path, approved, repaired, why = IN_THE_DIFF[row]
    assert found(tmp_path, {path: "old"}, {path: approved}, {path: repaired}) == ({path: why} if why else {})


@pytest.mark.parametrize(
    ("repair", "lock", "expected"),
    [
        ({"auth.py": "True", "tests/a.py": None}, [], {"tests/a.py": TEST, "auth.py": OUTSIDE}),
        ({"tests/a.py": None, "tests/b.py": "a"}, [], {"tests/a.py": TEST, "tests/b.py": OUTSIDE}),
        ({"later": "only the base branch has changed it"}, [], {"later": OUTSIDE}),
        ({"tox.ini": ""}, [], {"tox.ini": SET_UP}),
        ({ODD: None}, [], {ODD.replace("\udcff", "?"): TEST}),
        ({"uv.lock": "2"}, [], {"uv.lock": OUTSIDE}),
        ({"uv.lock": "2", "web/package-lock.json": "{}"}, ["uv lock"], {}),
        ({"uv.lock": None}, ["uv lock"], {"uv.lock": OUTSIDE}),
        ({"uv.lock": ("120000", "auth.py")}, ["uv lock"], {"uv.lock": OUTSIDE}),
        ({"a.lock/b.py": "", "auth.py": "2"}, ["touch auth.py"], {"a.lock/b.py": OUTSIDE, "auth.py": OUTSIDE}),
        ({"tests/uv.lock": "2"}, ["uv lock"], {"tests/uv.lock": TEST}),
    ],
)
def test_a_repair_of_other_files(tmp_path, repair, lock, expected):
    base = dict.fromkeys(["auth.py", "tests/a.py", "uv.lock", "tests/uv.lock", ODD], "a")
    assert found(tmp_path, base, {"app.py": "1"}, repair, fix={"lock": lock}) == expected


@pytest.mark.parametrize(
    ("command", "path", "why"),
    [
        ("./tools/check --all", "tools/check", SET_UP),
        ("cd web&&sh ../tools/all.sh;true", "tools/all.sh", SET_UP),
        ("cd web && node all.js", "web/all.js", SET_UP),
        ('sh "$PWD/my tools/all.sh"', "my tools/all.sh", SET_UP),
        ("runner --config=a.yml", "a.yml", SET_UP),
        ("python -m tools.check", "tools/check.py", SET_UP),
        ("pytest tests/a.py", "tests/a.py", TEST),
        ("ruff check src .", "src/a.py", None),
        ("sh all.sh", "install.sh", None),
        ("pytest -c pyproject.toml", "pyproject.toml", None),
    ],
)
def test_files_that_verify_names(tmp_path, command, path, why):
    differences = found(tmp_path, {}, {path: "a = 1"}, {path: "a = 2"}, fix={"verify": [command]})
    assert differences == ({path: why} if why else {})


def test_the_project_says_what_its_tests_are(tmp_path):
    files = {"spec/a.rb": "1", "tests/a.py": "1"}
    assert found(tmp_path, {}, files, dict.fromkeys(files, "2"), fix={"test-paths": ["spec/"]}) == {
        "spec/a.rb": TEST,
        "tests/a.py": ALSO,
    }


def test_the_list_is_short_and_begins_with_the_most_telling(tmp_path):
    long = "tests/" + "d/" * 90 + "z.py"
    repair = {f"a{number}": "" for number in range(30)} | {"Makefile": "", "tests/a.py": "2", long: None}
    differences = found(tmp_path, {"tests/a.py": "1", long: "1"}, {"app.py": ""}, repair)
    assert list(differences)[:4] == ["…" + long[-149:], "tests/a.py", "Makefile", "a0"]
    assert len(differences) == carry_over.MAX_DIFFERENCES


OLD, A, B = "def old():\n  check(0)\n", "def a():\n  check()\n", "def b():\n  check()\n"
SCRIPTS = '{"scripts": {"test": "%s"}, "dependencies": {"a": "%s"}}'

# A file in conflict: its name, its text in the merge base, on our side, on theirs and in the end, and the verdict.
IN_CONFLICT = {
    "code": ("app.py", "0", "1", "2", "3", None),
    "both tests are kept": ("tests/a.py", OLD, OLD + A, OLD + B, f"{OLD}{B}\n{A}", None),
    "ours is dropped": ("tests/a.py", OLD, OLD + A, OLD + B, OLD + B, TEST),
    "theirs is dropped": ("tests/a.py", OLD, OLD + A, OLD + B, OLD + A, TEST),
    "one loses its body": ("tests/a.py", OLD, OLD + A, OLD + B, f"{OLD}def a():\n{B}", TEST),
    "an older one is dropped": ("tests/a.py", OLD, OLD + A, OLD + B, A + B, TEST),
    "one is skipped": ("tests/a.py", OLD, OLD + A, OLD + B, f"{OLD}@skip\n{A}{B}", TEST),
    "one side had removed one": ("tests/a.py", OLD, A, OLD + B, A + B, None),
    "both add the file, and one import": ("tests/a.py", None, f"use\n{A}", f"use\n{B}", f"use\n{A}{B}", None),
    "the file is deleted": ("tests/a.py", OLD, OLD + A, OLD + B, None, TEST),
    "they deleted the file": ("tests/a.py", OLD, OLD + A, None, None, TEST),
    "its mode": ("tests/a.py", OLD, OLD + A, OLD + B, ("100755", OLD + A + B), TEST),
    "binary, left as ours": ("testdata/a", b"\0a", b"\0b", b"\0c", b"\0b", TEST),
    "an odd name": (ODD, OLD, OLD + A, OLD + B, OLD + A + B, None),
    "code in Rust": ("a.rs", f"0\n{RUST}", f"1\n{RUST}", f"2\n{RUST}", f"3\n{RUST}", None),
    "a test in Rust": ("a.rs", "0\n", f"1\n{RUST}", "2\n", "3\n", TEST),
    "dependencies": ("package.json", *(SCRIPTS % each for each in zip("aabb", "0123", strict=True)), None),
    "scripts": ("package.json", *(SCRIPTS % each for each in zip("aaab", "0123", strict=True)), SET_UP),
}


@pytest.mark.parametrize("row", IN_CONFLICT)
def test_a_resolution_of_a_file_in_conflict(tmp_path, row):
    path, base, ours, theirs, resolved, why = IN_CONFLICT[row]
    differences = found(tmp_path, {path: base}, {path: ours}, {path: resolved}, theirs={path: theirs})
    assert differences == ({path: why} if why else {})


def test_a_resolution_may_not_change_the_rest_of_the_diff(tmp_path):
    ours, theirs = {"a": "1", "b": "1"}, {"a": "2", "tests/new.py": "1"}
    differences = found(tmp_path, {}, ours, {"a": "3", "b": "3", "tests/new.py": None}, theirs)
    assert differences == {"tests/new.py": TEST, "b": NO_CONFLICT}


@pytest.mark.parametrize(("kept", "expected"), [(A + B, {}), (B, {"tests/b.py": TEST})])
def test_a_resolution_follows_a_renamed_test(tmp_path, kept, expected):
    old = OLD * 9
    theirs = {"tests/a.py": None, "tests/b.py": old + B}
    assert found(tmp_path, {"tests/a.py": old}, {"tests/a.py": old + A}, {"tests/b.py": old + kept}, theirs) == expected


def test_a_merge_without_conflicts_is_held_to_the_diff(tmp_path):
    theirs = {"b": "1", "tests/a.py": "1"}
    assert found(tmp_path, {}, {"a": "1"}, {"a": "2", "b": "2"}, theirs) == {"b": OUTSIDE, "a": ALSO}


def accepted(bench, **claims):
    result = json.loads((bench.folder / RESULT).read_text())
    (bench.folder / RESULT).write_text(json.dumps(result | {"outcome": result["outcome"] | claims}))
    return {each.path: each.why for each in bench.accept().differences}


@pytest.mark.slow
def test_the_trusted_job_finds_the_merge_base_and_believes_no_claim(tmp_path):
    bench = Bench(tmp_path, {"auth.py": "", "tests/a.py": "a"}, fix={"lock": ["true"]})
    head, tip = bench.pull({"app.txt": "ours"}), bench.remote.commit({"auth.py": "theirs"}, bench.base)
    for number in range(20):  # Further than the first fetch goes.
        head = bench.pull({"count": str(number)}, head)
    bench.store.fetch_shallow(head)
    bench.work("repair", f"{FIX}; rm tests/a.py; echo True > auth.py", commit=head, base=tip)
    claims = {"differences": [], "evidence": {"refreshed": ["auth.py"]}}
    assert accepted(bench, **claims) == {"tests/a.py": TEST, "auth.py": OUTSIDE, "app.txt": ALSO}


@pytest.mark.parametrize("task", ["repair", "rework", "fix"])
def test_differences_that_the_work_claims_are_dropped(tmp_path, task):
    bench = Bench(tmp_path)
    bench.work(task, FIX, commit=bench.pull({"app.txt": "ours"}))
    assert accepted(bench, differences=[{"path": "a", "why": TEST}]) == {}


def test_the_trusted_job_judges_a_resolution(tmp_path):
    bench = Bench(tmp_path)
    head, tip = bench.pull({"app.txt": "ours"}), bench.remote.commit({"app.txt": "theirs"}, bench.base)
    bench.work("repair", f"{FIX}; touch new", commit=head, base=tip, merge_base=True)
    assert accepted(bench) == {"new": NO_CONFLICT}
