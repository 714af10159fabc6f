"""Proposes the project's own formatters, linters and pre-commit hooks, so that a pull request starts with green CI.

Where a tool takes files, it gets only those that the change touches. What is wrong elsewhere is not the agent's.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pipeline.tools.onboarding.toolchain.project import Toolchain, first_group, load, read, read_all, table
from pipeline.tools.onboarding.toolchain.python import LOCKS, VENV

HOOKS_ARE_INSTALLED = ".pre-commit-is-installed"  # In HOME.

_HOOKS = ".pre-commit-config.yaml"
# The files in which a project configures or runs such tools.
_SOURCES = (
    *(_HOOKS, "pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py", "Makefile", "justfile", "Justfile"),
    *(".github/workflows/*.y*ml", ".golangci.*"),
)


class _PythonTool(NamedTuple):
    package: str
    command: str
    pattern: str  # One of _SOURCES matches this if the project uses the tool.
    own_files: tuple[str, ...] = ()


# The tools that rewrite files come first.
_PYTHON_TOOLS = (
    _PythonTool("isort", "isort --quiet --filter-files", r"\[(?:tool\.)?isort\]|id: isort", (".isort.cfg",)),
    _PythonTool("ruff", "ruff format --force-exclude", r"ruff[ .-]format"),
    _PythonTool("black", "black --quiet", r"\[tool\.black\]|id: black$|psf/black|\bblack +(?:--check|\.|src)"),
    _PythonTool(
        "ruff",
        "ruff check --force-exclude",
        r"\[tool\.ruff|id: ruff(?:-check)?$|ruff check",
        ("ruff.toml", ".ruff.toml"),
    ),
    _PythonTool("flake8", "flake8", r"id: flake8|\bflake8 +(?:\.|src|--count)"),
)


def with_linters(root: Path, toolchain: Toolchain) -> Toolchain:
    """Returns the toolchain with the formatters, linters and hooks before its tests."""
    text = re.sub(r"(?m)(?:^|[ \t]+)#.*|[ \t\r]+$", "", "\n".join(read_all(root, *_SOURCES)))  # Without comments.
    tools = [each for each in _PYTHON_TOOLS if re.search(each.pattern, text, re.M) or read_all(root, *each.own_files)]
    packages = list(dict.fromkeys(each.package + _pin(root, each.package) for each in tools))
    setup = list(toolchain.setup)
    verify = [_on_changed_files(each.command, "'*.py'") for each in tools]
    verify += [*_for_node(root, toolchain), *_for_go(root), *_for_rust(root, text)]
    if has_hooks := (root / _HOOKS).is_file():
        packages.append("pre-commit")
    if packages and VENV not in setup:
        setup.append(VENV)
    if packages:
        setup.append(f"pip install --quiet {' '.join(packages)}")
    if has_hooks:
        # Some hooks need Docker or a host that is out of reach. That should not stop every fix; `doctor` reports it.
        setup.append(f"if pre-commit install-hooks; then touch ~/{HOOKS_ARE_INSTALLED}; fi")
        run = _on_changed_files("pre-commit run --files")  # A hook fails when it has rewritten a file.
        verify.append(f"if [ -e ~/{HOOKS_ARE_INSTALLED} ]; then hooks() {{ {run}; }}; hooks || hooks; fi")
    return replace(toolchain, setup=tuple(setup), verify=(*verify, *toolchain.verify))


def _on_changed_files(command: str, pattern: str = "") -> str:
    changed = "git diff -z --name-only --diff-filter=d FORK_POINT"
    return f"{changed}{f' -- {pattern}' if pattern else ''} | xargs -0r {command}"


def _pin(root: Path, package: str) -> str:
    """Returns `==VERSION` if the project's hook or lock file names one. Another release may format differently."""
    rev = r"""rev: *['"]?(?:\w{40}['"]? *# *frozen: *)?v?([\d.]+)\b"""
    hook = rf"repo: *\S*/(?:mirrors-)?{package}(?:-pre-commit\S*)?\s+{rev}"
    locked = rf'(?m)^name = "{package}"\r?\nversion = "([\d.]+)"'
    versions = [first_group(hook, read(root / _HOOKS)), *(first_group(locked, text) for text in read_all(root, *LOCKS))]
    return next((f"=={version}" for version in versions if "." in version), "")


def _for_node(root: Path, toolchain: Toolchain) -> list[str]:
    package = read(root / "package.json")
    manager = next((each.split()[0] for each in toolchain.setup if re.match(r"(?:pnpm|yarn|bun) install", each)), "npm")
    commands = []
    has_settings = (
        any(root.glob(".prettierrc*"))
        or any(root.glob("prettier.config.*"))
        or re.search(r'prettier +[-.]|"prettier": *\{', package)
    )
    if has_settings and re.search(r'"prettier": *"[\^~\d]', package):
        start = "npx --no-install" if manager == "npm" else manager
        commands.append(_on_changed_files(f"{start} prettier --write --ignore-unknown"))
    scripts = table(load(root / "package.json"), "scripts")
    is_part_of_test = any(re.search(r"\blint\b", str(scripts.get(name))) for name in ("pretest", "test", "posttest"))
    if scripts.get("lint") and not is_part_of_test:
        commands.append(f"{manager} run lint")
    return commands


def _for_go(root: Path) -> list[str]:
    return [_on_changed_files("gofmt -w", "'*.go' ':!*testdata/*' ':!vendor/*'")] if (root / "go.mod").is_file() else []


def _for_rust(root: Path, text: str) -> list[str]:
    if not (root / "Cargo.toml").is_file():
        return []
    commands = []
    if "cargo fmt" in text or any(root.glob("*rustfmt.toml")):
        commands.append("cargo fmt --all")
    if lints := re.search(r"(?m)cargo clippy(?: [\w =,-]*)?$", text):
        commands.append(lints[0].replace("clippy", "clippy --offline", 1))
    return commands
