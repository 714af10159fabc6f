"""The formatters, linters and hooks that `init` proposes."""

import pytest

from pipeline.tools.onboarding.linters import with_linters
from pipeline.tools.onboarding.toolchain.project import Toolchain
from pipeline.tools.onboarding.toolchain.python import VENV
from tests.work.bench import Bench

HOOKS = """\
repos:
  - repo: https://github.com/astral-sh/ruff-pre-commit
    rev: 24e02b24b8ab2b7c76225602d13fa60e12d114e6  # frozen: v0.11.9
    hooks:
      - id: ruff
      - id: ruff-format
  # - id: black
"""


def proposed(folder, files, setup=()):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return with_linters(folder, Toolchain(setup, ("THE TESTS",)))


@pytest.mark.parametrize(
    ("files", "installed", "tools"),
    [
        ({"pyproject.toml": "[project]\ndescription = 'Black ruff'"}, "", []),
        (
            {".pre-commit-config.yaml": HOOKS},
            "ruff==0.11.9 pre-commit",
            ["ruff format", "ruff check", "pre-commit run"],
        ),
        (
            {".pre-commit-config.yaml": HOOKS.replace("\n", "\r\n")},
            "ruff==0.11.9 pre-commit",
            ["ruff format", "ruff check", "pre-commit run"],
        ),
        ({"ruff.toml": "", "uv.lock": 'name = "ruff"\nversion = "0.9.1"'}, "ruff==0.9.1", ["ruff check"]),
        ({"pyproject.toml": "[tool.black]\n[tool.isort]"}, "isort black", ["isort", "black"]),
        ({".github/workflows/ci.yml": "- run: flake8 src"}, "flake8", ["flake8"]),
        ({"package.json": '{"scripts": {"lint": "eslint"}}'}, "", ["npm run lint"]),
        ({"package.json": '{"scripts": {"test": "jest", "lint": "eslint"}}'}, "", ["npm run lint"]),
        ({"package.json": '{"dependencies": {"lint": "^1"}}'}, "", []),
        ({"package.json": '{"scripts": {"test": "npm run lint && jest",\n"lint": "eslint"}}'}, "", []),
        ({"package.json": '{"devDependencies": {"prettier": "^3"}}', ".prettierrc": ""}, "", ["prettier --write"]),
        ({"go.mod": ""}, "", ["gofmt -w"]),
        ({"Cargo.toml": ""}, "", []),
        (
            {"Cargo.toml": "", "Makefile": "\tcargo fmt --check\n\tcargo clippy -- -D warnings"},
            "",
            ["cargo fmt", "clippy --offline -- -D warnings"],
        ),
    ],
)
def test_what_the_project_uses_comes_before_its_tests(tmp_path, files, installed, tools):
    found = proposed(tmp_path, files)
    assert found.setup[:2] == ((VENV, f"pip install --quiet {installed}") if installed else ())
    assert all(tool in command for tool, command in zip([*tools, "THE TESTS"], found.verify, strict=True))


@pytest.mark.parametrize(("installs", "published"), [("true", b"NEW\n"), ("false", b"new\n")])
def test_hooks_rewrite_the_changed_files_and_no_others(tmp_path, installs, published):
    found = proposed(tmp_path / "project", {".pre-commit-config.yaml": "repos: []"})
    # Like the real one, it fails when it has rewritten a file.
    hook = f"if [ $1 = install-hooks ]; then exec {installs}; fi; shift 2; "
    hook += 'grep -q [a-z] "$@" || exit 0; sed -i "s/.*/\\U&/" "$@"; false'
    setup = ["mkdir -p ~/.local/bin; cp hook ~/.local/bin/pre-commit", found.setup[-1]]
    bench = Bench(
        tmp_path, {"hook": ("100755", f"#!/bin/sh\n{hook}\n")}, setup=setup, fix={"verify": found.verify[:-1]}
    )
    outcome = bench.run("fix", "echo new > 'a file'; rm .gitignore", base_branch="main", default_branch="main")
    assert (bench.show(outcome, "a file"), set(bench.changed(outcome))) == (published, {"a file", ".gitignore"})
