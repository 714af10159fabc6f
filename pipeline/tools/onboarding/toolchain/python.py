"""The proposal for a Python project. It installs what the project's CI installs, and runs the tests that it runs."""

import re
import shlex
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from pipeline.tools.onboarding.toolchain.project import (
    Command,
    Project,
    Toolchain,
    after_a_change_to,
    first_group,
    is_plain_path,
    load,
    read,
    table,
)

VENV = "python3 -m venv ~/.local"
LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "test-requirements.txt")
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
_VERSIONS = r"[<>=~!]*\d[\w.*]*(?:,[<>=~!]+\d[\w.*]*)*"
_REQUIREMENT = re.compile(rf"({_NAME})(?:\[[\w,-]+\])?(?:(?=[<>=~!]){_VERSIONS})?", re.ASCII)
_ONLY_FOR_CI = re.compile(r"(?:pip|uv|poetry|pdm|hatch|tox|nox|codecov|coveralls|pre-commit)(?:-.*)?|.*\.(?:whl|gz)")
# After one of these words of `pip install`, the next is not a package.
_TAKES_A_VALUE = re.compile(r".*>|-(?!(?:[Uqv]+|-upgrade|-quiet|-user|-pre|-system|-no-(?!binary).*)$).*")
_OTHER_INDEX = {"-i", "--index", "--index-url", "--extra-index-url", "-f", "--find-links"}
_NAMES_GROUPS = ("--extra", "--extras", "-E", "--group", "--only-group", "-G", "-dG", "--with")
# The options of pytest that choose tests or share them out, and the others whose value may look like a test's path.
_XDIST = ("-n", "--numprocesses", "--dist")
_CHOOSES = ("-m", "-k", "--ignore", "--deselect", *_XDIST)
_TAKES_A_PATH = ("--cov", "--rootdir", "--confcutdir", "--source")


@dataclass(frozen=True)
class _Needs:
    """What the tests need besides the project, and the command that runs them, if there are any."""

    extras: list[str]
    has_all_extras: bool  # CI asks for all extras, so one that a change adds is installed too.
    groups: list[str]
    files: list[str]  # Requirements files.
    hashed_files: list[str]  # They are installed apart, or pip would refuse whatever has no hash.
    packages: dict[str, str]  # Each requirement, by its package's name.
    tests: str

    def pip_arguments(self, lock: str = "") -> list[str]:
        """Returns the packages that the lock file lacks, and the requirements files."""
        locked = lock.splitlines()
        lacking = [shlex.quote(each) for name, each in self.packages.items() if f'name = "{name}"' not in locked]
        return [*lacking, *(f"-r {file}" for file in self.files)]


@dataclass(frozen=True)
class _Manager:
    sync: str
    all_extras: str
    extra: str  # The option that names an extra.
    group: str
    pip: str  # Installs what the lock file lacks.
    run: str
    refresh: str


# Each gives the project an environment of its own: uv would replace one whose Python is not the pinned one.
_MANAGERS = {
    "uv": _Manager("uv sync --locked", "--all-extras", "--extra", "--group", "uv pip", "uv run --no-sync", "uv lock"),
    "poetry": _Manager(
        "poetry install", "--all-extras", "--extras", "--with", "poetry run pip", "poetry run", "poetry lock"
    ),
    "pdm": _Manager("pdm sync", "-G :all", "-G", "-G", "pip --python .venv", "pdm run", "pdm lock --update-reuse"),
}
_PACKAGES = {"pdm": "pdm[locked]"}  # With the newest releases of its dependencies, pdm may not start.


def propose(project: Project) -> Toolchain:
    pyproject = load(project.root / "pyproject.toml")
    needs = _needs(project, pyproject)
    used = [name for name in _MANAGERS if f"{name}.lock" in project.locks]
    if used or table(pyproject, "tool", "poetry"):
        return _with_manager(used[0] if used else "poetry", project, pyproject, needs)
    return _with_pip(project, pyproject, needs)


def _with_pip(project: Project, pyproject: dict[str, Any], needs: _Needs) -> Toolchain:
    named = (*needs.files, *needs.hashed_files)
    files = [f"-r {name}" for name in _REQUIREMENTS if project.has(name) and name not in named]
    installable = "project" in pyproject or "build-system" in pyproject or project.has("setup.py")
    has_code = any(project.root.glob("*.py")) or any(project.root.glob("test*/test_*.py"))
    if not (installable or files or named or has_code):
        return Toolchain()
    groups = [f"--group {name}" for name in needs.groups if name in table(pyproject, "dependency-groups")]
    arguments = [*needs.pip_arguments(), *files, *groups]
    if "pytest" not in needs.packages:
        arguments.insert(0, "pytest")
    if installable:
        arguments.append(f"-e '.[{','.join(needs.extras)}]'" if needs.extras else "-e .")
    newer_pip = ["pip install --quiet 'pip>=25.1'"] if groups else []  # Older releases lack --group.
    install = " ".join(["pip install --quiet", *arguments])
    hashed = [f"pip install --quiet -r {name}" for name in needs.hashed_files]
    return Toolchain((VENV, *newer_pip, *hashed, install), (needs.tests,) if needs.tests else ())


def _with_manager(name: str, project: Project, pyproject: dict[str, Any], needs: _Needs) -> Toolchain:
    manager, lock, settings = _MANAGERS[name], project.locks.get(f"{name}.lock"), table(pyproject, "tool", name)
    pin = first_group(r"@generated by Poetry (\d+\.\d+\.\d+) ", lock or "")
    version = _specifier(pin or settings.get("requires-poetry") or settings.get("required-version"))
    install = (VENV, f"pip install --quiet {shlex.quote(_PACKAGES.get(name, name) + version)}")
    extras = [manager.all_extras] if needs.has_all_extras else [f"{manager.extra} {each}" for each in needs.extras]
    setup = [*install, " ".join([manager.sync, *extras, *(f"{manager.group} {each}" for each in needs.groups)])]
    setup += [f"{manager.pip} install --quiet -r {file}" for file in needs.hashed_files]
    if lacking := needs.pip_arguments(lock or ""):
        setup.append(" ".join([manager.pip, "install --quiet", *lacking]))
    is_poetry_1 = name == "poetry" and version.startswith("==1.")  # Its `lock` upgrades everything by default.
    refresh = f"{manager.refresh} --no-update" if is_poetry_1 else manager.refresh
    return Toolchain(
        tuple(setup),
        (f"{manager.run} {needs.tests}",) if needs.tests else (),
        () if lock is None else after_a_change_to("'*pyproject.toml'", *install, refresh),
    )


def _specifier(given: object) -> str:
    """Returns the version or range as pip takes it after a package's name, or "" if `given` is neither."""
    text = str(given).replace(" ", "")
    if not re.fullmatch(_VERSIONS, text, re.ASCII):
        return ""
    return f"=={text}" if text[0].isdigit() else text


def _needs(project: Project, pyproject: dict[str, Any]) -> _Needs:
    job = project.job_that(_pytest_call) or project.job_that(_other_runner)
    installs = [each for each in job if any(re.fullmatch(r"(.*/)?(pip3?|uv|poetry|pdm)", word) for word in each)]
    words = [word for each in installs for word in each]
    named = _extras_and_groups(words)

    tool = table(pyproject, "tool")
    extras = table(pyproject, "project", "optional-dependencies") | table(tool, "poetry", "extras")
    setuptools = read(project.root / "setup.py") + read(project.root / "setup.cfg")
    extras = extras or dict.fromkeys(name for name in named if "extras_require" in setuptools and name in setuptools)
    groups = (
        table(tool, "poetry", "group") | table(tool, "pdm", "dev-dependencies") | table(pyproject, "dependency-groups")
    )
    files = list(filter(project.has, _requirements_files(words)))
    hashed = [name for name in files if "--hash=" in read(project.root / name)]
    packages = _packages(project.root, installs)
    texts = [str(pyproject), setuptools, *packages, *(read(project.root / name) for name in files)]
    tests = _test_command(project.root, job, has_xdist="xdist" in "".join(texts))
    has_all_extras = "--all-extras" in words or ":all" in named
    return _Needs(
        _chosen(extras, named, has_all_extras),
        has_all_extras,
        _chosen(groups, named, "--all-groups" in words),
        [name for name in files if name not in hashed],
        hashed,
        ({"pytest": "pytest"} if "pytest" in tests else {}) | packages,
        tests,
    )


def _extras_and_groups(words: list[str]) -> list[str]:
    """Returns the names that follow an option such as `--extra`, or stand in brackets as in `.[test]`."""
    lists = [word for before, word in pairwise(words) if before in _NAMES_GROUPS]
    lists += re.findall(r"(?:\.|\.whl|UNKNOWN)\[([\w, -]+)\]", " ".join(words))
    return re.split(r"[, ]+", ",".join(lists))


def _requirements_files(words: list[str]) -> list[str]:
    pairs = pairwise(words)
    files = (word if before in ("-r", "--requirement") else first_group(r"^-r(.+)", word) for before, word in pairs)
    return list(dict.fromkeys(files))


def _chosen(declared: dict[str, Any], named: list[str], takes_all: bool) -> list[str]:
    """Returns the extras or groups that CI names, and the one whose own name says that it is for tests."""
    usual = next((name for name in _TEST_GROUPS if name in declared), None)
    return [name for name in declared if (takes_all or name == usual or name in named) and re.fullmatch(_NAME, name)]


def _packages(root: Path, installs: list[Command]) -> dict[str, str]:
    """Returns what CI installs by name. On the usual index, a name from another one could be a stranger's package."""
    words = []
    for command in (each for each in installs if _OTHER_INDEX.isdisjoint(each)):
        if "install" in command and any("pip" in word for word in command):
            pairs = pairwise(command[command.index("install") :])
            words += [word for before, word in pairs if not _TAKES_A_VALUE.fullmatch(before)]
        elif "uv" in command:
            words += [word for before, word in pairwise(command) if before == "--with"]
    matches = (match for word in words if (match := _REQUIREMENT.fullmatch(word)) and not any(root.glob(match[1])))
    return {match[1].lower().replace("_", "-"): match[0] for match in matches if not _ONLY_FOR_CI.fullmatch(match[1])}


def _pytest_call(command: Command) -> Command:
    """Returns the command's words from `pytest` on, if it runs pytest."""
    for at, (before, word) in enumerate(pairwise(["", *command])):
        if word.rpartition("/")[2] in ("pytest", "py.test") and before != "--with":
            return command[at:] if {"install", "add"}.isdisjoint(command[:at]) else []
    return []


def _other_runner(command: Command) -> str:
    """Returns the call of unittest or of Django's runner, if the command is one and has only plain words."""
    call = first_group(r"(?a) ((?:-m unittest|(?:\./)?manage\.py test)(?: [\w.*/-]+)*)$", f" {' '.join(command)}")
    return shlex.join(call.split())


def _test_command(root: Path, job: list[Command], has_xdist: bool) -> str:
    calls = list(filter(None, map(_pytest_call, job)))
    if job and not calls:
        return f"python {next(filter(None, map(_other_runner, job)))}"
    if not calls and not _has_tests(root):
        return ""
    options = []
    for option, value in pairwise(calls[0] if calls else []):
        is_usable = option in _CHOOSES and (has_xdist or option not in _XDIST)
        if is_usable and re.fullmatch(r"[\w ()./:-]+", value, re.ASCII):
            options += [option, value]
    paths = [
        [word for before, word in pairwise(call) if before not in (*_CHOOSES, *_TAKES_A_PATH) and _is_code(root, word)]
        for call in calls
    ]
    # A call that names no path runs all tests.
    all_paths = dict.fromkeys(path for each in paths for path in each) if all(paths) else {}
    return shlex.join(["python", "-m", "pytest", "-q", *options, *all_paths])


def _is_code(root: Path, word: str) -> bool:
    path = root / word
    return is_plain_path(word) and (path.is_file() if path.suffix == ".py" else any(path.glob("**/*.py")))


def _has_tests(root: Path) -> bool:
    """Whether pytest would find a test. It fails when it finds none, which would fail every change."""
    folders = ("", "*/", "test/**/", "tests/**/", "*/tests/**/", "src/**/")
    return any(any(root.glob(folder + name)) for folder in folders for name in ("test_*.py", "*_test.py"))
