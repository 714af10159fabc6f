"""Proposes `setup` and `verify` from the files at the top of a project.

Tools go into ~/.local, the sandbox's own HOME: anything new in the worktree would become part of the change.
"""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "test-requirements.txt")


@dataclass(frozen=True)
class Toolchain:
    setup: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()


def propose_toolchain(root: Path) -> Toolchain:
    found = [language(root) for language in (_python, _node, _go, _rust)]
    return Toolchain(
        setup=tuple(command for each in found for command in each.setup),
        verify=tuple(command for each in found for command in each.verify),
    )


def _python(root: Path) -> Toolchain:
    pyproject = _load(root / "pyproject.toml", tomllib.loads)
    requirements = [f"-r {name}" for name in _REQUIREMENTS if (root / name).is_file()]
    installable = "project" in pyproject or "build-system" in pyproject or (root / "setup.py").is_file()
    if not (installable or requirements or any(root.glob("*.py")) or any(root.glob("test*/test_*.py"))):
        return Toolchain()

    extras = _table(_table(pyproject, "project"), "optional-dependencies")
    extra = next((name for name in _TEST_GROUPS if name in extras), None)
    group = next((name for name in _TEST_GROUPS if name in _table(pyproject, "dependency-groups")), None)
    setup = ["python3 -m venv ~/.local"]
    if (root / "uv.lock").is_file():
        chosen = (f" --extra {extra}" if extra else "") + (f" --group {group}" if group else "")
        setup.append("pip install --quiet uv pytest")
        setup.append(f"UV_PROJECT_ENVIRONMENT=~/.local uv sync --locked --inexact{chosen}")
    else:
        if group:
            setup.append("pip install --quiet 'pip>=25.1'")  # The first to know --group.
            requirements.append(f"--group {group}")
        if installable:
            requirements.append(f"-e '.[{extra}]'" if extra else "-e .")
        setup.append(" ".join(["pip install --quiet pytest", *requirements]))
    return Toolchain(tuple(setup), ("python -m pytest -q",) if _has_python_tests(root) else ())


def _has_python_tests(root: Path) -> bool:
    """pytest fails when it finds no test, which would fail every change."""
    folders = ("", "*/", "test/**/", "tests/**/", "*/tests/**/", "src/**/")
    return any(any(root.glob(folder + name)) for folder in folders for name in ("test_*.py", "*_test.py"))


def _node(root: Path) -> Toolchain:
    if not (root / "package.json").is_file():
        return Toolchain()
    corepack = "npm install --global --prefix ~/.local corepack"
    setup: tuple[str, ...]
    if (root / "pnpm-lock.yaml").is_file():
        manager, setup = "pnpm", (corepack, "pnpm install --frozen-lockfile")
    elif (root / "yarn.lock").is_file():
        manager, setup = "yarn", (corepack, "yarn install --frozen-lockfile")
    elif (root / "package-lock.json").is_file():
        manager, setup = "npm", ("npm ci",)
    else:
        manager, setup = "npm", ("npm install --no-package-lock",)
    test = str(_table(_load(root / "package.json", json.loads), "scripts").get("test") or "")
    has_tests = test and "no test specified" not in test  # `npm init` writes a test that always fails.
    return Toolchain(setup, (f"{manager} test",) if has_tests else ())


def _go(root: Path) -> Toolchain:
    return Toolchain(("go mod download",), ("go test ./...",)) if (root / "go.mod").is_file() else Toolchain()


def _rust(root: Path) -> Toolchain:
    if not (root / "Cargo.toml").is_file():
        return Toolchain()
    return Toolchain(("cargo fetch",), ("cargo test --offline",))


def _load(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    """An unreadable manifest only makes the proposal plainer."""
    try:
        document = parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}


def _table(document: dict[str, Any], key: str) -> dict[str, Any]:
    value = document.get(key)
    return value if isinstance(value, dict) else {}
