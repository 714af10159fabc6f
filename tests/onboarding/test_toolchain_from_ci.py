"""What `init` takes from a project's own CI, and from the task runners that it calls."""

import json

import pytest

from pipeline.tools.onboarding.toolchain import propose_toolchain

PYPROJECT = """\
[project.optional-dependencies]
yaml = []
fast = []
[dependency-groups]
qa = ["pytest-xdist"]
docs = []
"""
PYTHON = {"pyproject.toml": PYPROJECT, "tests/test_a.py": "", "bench/test_speed.py": "", "ci/needs.txt": ""}
LOCKED = 'name = "pytest"\n'
PLAIN = ("pytest -e .", "")
TOX = """\
[base]
deps = freezegun >= 1
[testenv]
deps =
    {[base]deps}
    -r{toxinidir}/ci/needs.txt
    old: attrs==20
extras =
    yaml: yaml
commands =
    tests: {envpython} -m pytest \\
        --cov bench {posargs:tests}
    mypy: pytest bench
[testenv:docs]
commands = sphinx-build
"""
TOX_TOML = 'dependency_groups = ["qa"]\ncommands = [["pytest", {replace = "posargs", default = ["-m", "not slow"]}]]'
JUSTFILE = """\
python := ""
sync:
    uv sync {{ if python != '' { '-p ' + python } else { '' } }} --all-extras
test *args="-x -n auto tests": sync
    @uv run --group qa pytest {{args}}
"""
MAKEFILE = {"Makefile": "PIP ?= pip\nall: all\ninit:\n\t$(PIP) install .[fast]\ncheck: init\n\tpytest tests\n"}
HATCH = """\
[envs.default]
features = ["yaml"]
[envs.unit]
dependencies = ["trio"]
scripts = {run = "pytest {args:tests}", cov = ["run --cov"]}
[envs.hatch-test]
extra-dependencies = ["trustme"]
"""


def ci(*steps, file="ci", job="test", on="push", **keys):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {f".github/workflows/{file}.yml": json.dumps({"on": on, "jobs": {job: {"steps": steps, **keys}}})}


def proposed(project, files):
    project.write(files)
    return propose_toolchain(project.root)


PIP = {
    "extras and paths": (ci('pip install -e ".[yaml, gone]"', "pytest -v tests"), "pytest -e '.[yaml]'", "tests"),
    "packages and files": (
        ci("python -m pip install -U pip tox-uv 'pytest<9' trio && pip install -r ci/needs.txt -r gone.txt; pytest"),
        "'pytest<9' trio -r ci/needs.txt -e .",
        "",
    ),
    "other words than packages": (ci("pip install --upgrade-strategy eager --no-binary a > log", "pytest"), *PLAIN),
    "setup.py": (
        {**ci("pip install .[cli]", "pytest"), "pyproject.toml": "", "setup.py": "extras_require={'cli': []}"},
        "pytest -e '.[cli]'",
        "",
    ),
    "another index": (ci("pip install --extra-index-url=https://example.com ours", "pytest"), *PLAIN),
    "workers": (ci("pip install --group qa", "pytest -n 4 --cov tests"), "pytest --group qa -e .", "-n 4"),
    "workers without their plugin": ({**ci("pytest -n 4"), "pyproject.toml": "[project]"}, *PLAIN),
    "two runs": (ci("pytest tests", "pytest bench/test_speed.py"), "pytest -e .", "tests bench/test_speed.py"),
    "one run of all": (ci("pytest tests", "pytest"), *PLAIN),
    "a conditional step": (ci({"if": "x", "run": "pip install attrs==20"}, "pytest"), *PLAIN),
    "conditional tests": (ci({"if": "x", "run": "pytest tests"}), "pytest -e .", "tests"),
    "another folder": (ci({"working-directory": "a", "run": "pytest tests"}, "cd a\npytest tests"), *PLAIN),
    "other jobs": (
        ci("pytest bench", job="benchmarks")
        | ci("pytest bench", file="a", on="schedule")
        | ci("pytest bench", file="b", **{"runs-on": "windows-latest"})
        | ci("pytest bench", file="c", job="docs")
        | ci("pytest tests", file="main"),
        "pytest -e .",
        "tests",
    ),
    "a composite action": (
        {**ci({"uses": "./set-up"}, "pytest"), "set-up/action.yml": "runs: {steps: [{run: pip install trio}]}"},
        "pytest trio -e .",
        "",
    ),
    "tox.ini": (
        {**ci("uvx --with tox-uv tox -e ${{ matrix.env }}"), "tox.ini": TOX.replace("\n", "\r\n")},
        "pytest 'freezegun>=1' -r ci/needs.txt -e '.[yaml]'",
        "tests",
    ),
    "tox.toml": ({"tox.toml": f"[env_run_base]\n{TOX_TOML}"}, "pytest --group qa -e .", "-m 'not slow'"),
    "[tool.tox]": (
        {**ci("tox run -e unit"), "pyproject.toml": f"{PYPROJECT}[tool.tox.env.unit]\n{TOX_TOML}"},
        "pytest --group qa -e .",
        "-m 'not slow'",
    ),
    "make": ({**ci("make all check"), **MAKEFILE}, "pytest -e '.[fast]'", "tests"),
    "a Makefile that CI does not call": ({**ci("pytest"), **MAKEFILE}, *PLAIN),
    "just": (
        {**ci("just python=${{ matrix.python }} test"), "Justfile": JUSTFILE},
        "pytest --group qa -e '.[yaml,fast]'",
        "-n auto tests",
    ),
    "hatch run": ({**ci("hatch run +py=3.12 unit:cov"), "hatch.toml": HATCH}, "pytest trio -e '.[yaml]'", "tests"),
    "hatch test": (
        {**ci("hatch test --cover"), "hatch.toml": HATCH},
        "pytest pytest-mock pytest-rerunfailures pytest-xdist trustme -e .",
        "",
    ),
    "expressions and secrets": (
        ci(
            "pip install a==${{ matrix.a }} '${{ secrets.A }}' git+https://me:secret@example.com/a '$(a)' -r $A",
            "pytest -k '${{ secrets.A }}' -m \"$A\" -n `a` --token secret ${{ matrix.path }} ../.. /",
        ),
        *PLAIN,
    ),
    "broken files": ({".github/workflows/a.yml": "[", **ci("echo 'a", 7, {"uses": []}), "tox.ini": "a"}, *PLAIN),
}


@pytest.mark.parametrize(("files", "installed", "arguments"), PIP.values(), ids=PIP)
def test_pip_installs_and_pytest_runs_what_ci_does(project, files, installed, arguments):
    toolchain = proposed(project, PYTHON | files)
    assert toolchain.setup[-1] == f"pip install --quiet {installed}"
    assert toolchain.verify == (f"python -m pytest -q {arguments}".strip(),)


@pytest.mark.parametrize(
    ("lock", "run", "setup"),
    [
        ("pdm.lock", "pdm sync -G :all,qa", ["pdm sync -G :all -G qa"]),
        (
            "poetry.lock",
            "poetry install -E 'yaml fast' --with=qa",
            ["poetry install --extras yaml --extras fast --with qa"],
        ),
        ("uv.lock", "uv sync --all-extras --all-groups", ["uv sync --locked --all-extras --group qa --group docs"]),
        ("uv.lock", "uv run --with trio pytest", ["uv sync --locked", "uv pip install --quiet trio"]),
    ],
)
def test_a_package_manager_installs_what_ci_does(project, lock, run, setup):
    assert list(proposed(project, {**PYTHON, lock: LOCKED, **ci(run, "pytest")}).setup[2:]) == setup


@pytest.mark.parametrize(
    ("run", "verify"),
    [
        ("coverage run -m unittest discover -p '*tests.py'", "python -m unittest discover -p '*tests.py'"),
        ("python manage.py test --parallel", "python manage.py test --parallel"),
        ("python manage.py test ${{ secrets.A }}", "python -m pytest -q"),
    ],
)
def test_another_runner_than_pytest(project, run, verify):
    assert proposed(project, PYTHON | ci(run)).verify == (verify,)


@pytest.mark.parametrize(
    ("locks", "steps", "install", "verify"),
    [
        ([], ["npm i -g pnpm", "pnpm install", "pnpm test"], "pnpm install --no-lockfile", ["pnpm test"]),
        (["yarn.lock", "package-lock.json"], ["npm ci"], "npm ci", ["npm test"]),
        (["yarn.lock"], ["npm install"], "yarn install --frozen-lockfile", ["yarn test"]),
        (["package-lock.json"], ["npm ci --legacy-peer-deps"], "npm ci --legacy-peer-deps", ["npm test"]),
        (["package-lock.json"], ["npm run build && npm test"], "npm ci", ["npm run build", "npm test"]),
        (["package-lock.json"], ["npm run latest", "npm run test:lint", "npx jest"], "npm ci", ["npm test"]),
        (["package-lock.json"], ["npm test", "npm run build"], "npm ci", ["npm test"]),
        (
            ["package-lock.json"],
            ["npm run test:unit -- ${{ secrets.A }}", "npm run test:e2e", "npm run test:gone", "npm run build"],
            "npm ci",
            ["npm run test:unit"],
        ),
    ],
)
def test_node_follows_ci(project, locks, steps, install, verify):
    scripts = ["build", "latest", "test", "test:unit", "test:e2e", "test:lint"]
    package = json.dumps({"scripts": dict.fromkeys(scripts, "true")})
    toolchain = proposed(project, {"package.json": package, **dict.fromkeys(locks, ""), **ci(*steps)})
    assert (toolchain.setup[-1], list(toolchain.verify)) == (install, verify)


def test_a_file_with_hashes_is_installed_by_itself(project):
    files = PYTHON | {"ci/needs.txt": "trio==1 --hash=sha256:00"} | ci("pip install -r ci/needs.txt", "pytest")
    setup = proposed(project, files).setup
    assert setup[1:] == ("pip install --quiet -r ci/needs.txt", "pip install --quiet pytest -e .")


def test_buns_own_runner_needs_no_script(project):
    assert proposed(project, {"package.json": "{}", **ci("bun install", "bun test")}).verify == ("bun test",)


@pytest.mark.parametrize(
    ("files", "program", "goal"),
    [
        ({"pom.xml": ""}, "mvn", "test"),
        ({"pom.xml": "<modules><module>a</module></modules>", "mvnw": ""}, "bash mvnw", "package"),
        ({"settings.gradle.kts": ""}, "gradle", "test"),
        ({"pom.xml": "", "build.gradle": "", **ci("./gradlew build", "./mvnw verify")}, "mvn", "test"),
        ({"pom.xml": "", "build.gradle": "", "gradlew": "", **ci("./gradlew build")}, "./gradlew", "test"),
    ],
)
def test_java_is_tested_offline_after_setup_has_run_the_same_goal(project, files, program, goal):
    if "gradlew" in files:
        (project.root / "gradlew").touch(0o755)
    toolchain = proposed(project, files)
    (verify,) = toolchain.verify
    assert verify.startswith(f"{program} --") and verify.endswith(f" --offline {goal}")
    assert toolchain.setup[-1].startswith(f"{program} --") and goal in toolchain.setup[-1].split()
