import pytest

from pipeline.config import parse_config
from pipeline.onboarding.toolchain import propose_toolchain
from tests.onboarding.project import SETTINGS

PYTEST = ("python -m pytest -q",)
A_TEST = {"tests/unit/test_a.py": ""}
NODE = {"package.json": '\ufeff{"scripts": {"test": "vitest run"}}'}


@pytest.mark.parametrize(
    ("files", "last_setup", "verify"),
    [
        ({"pyproject.toml": "[project]", **A_TEST}, "pip install --quiet pytest -e .", PYTEST),
        ({"pyproject.toml": "[project]"}, "pip install --quiet pytest -e .", ()),
        (
            {"pyproject.toml": "[project.optional-dependencies]\ndev = []\ntest = []", **A_TEST},
            "pip install --quiet pytest -e '.[test]'",
            PYTEST,
        ),
        (
            {"pyproject.toml": "[project]\n[dependency-groups]\ndev = []", "uv.lock": "", **A_TEST},
            "UV_PROJECT_ENVIRONMENT=~/.local uv sync --locked --inexact --group dev",
            PYTEST,
        ),
        (
            {"pyproject.toml": "not toml", "requirements.txt": "", **A_TEST},
            "pip install --quiet pytest -r requirements.txt",
            PYTEST,
        ),
        ({"calc.py": "", "test_calc.py": ""}, "pip install --quiet pytest", PYTEST),
        ({**NODE, "package-lock.json": ""}, "npm ci", ("npm test",)),
        ({**NODE, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", ("pnpm test",)),
        ({**NODE, "yarn.lock": ""}, "yarn install --frozen-lockfile", ("yarn test",)),
        (
            {"package.json": '{"scripts": {"test": "echo no test specified && exit 1"}}'},
            "npm install --no-package-lock",
            (),
        ),
        ({"go.mod": ""}, "go mod download", ("go test ./...",)),
        ({"Cargo.toml": "", "go.mod": ""}, "cargo fetch", ("go test ./...", "cargo test --offline")),
    ],
)
def test_the_proposal_follows_the_projects_files(project, files, last_setup, verify):
    project.write(files)
    toolchain = propose_toolchain(project.root)
    assert (toolchain.setup[-1], toolchain.verify) == (last_setup, verify)


def test_the_proposal_reaches_the_settings(project):
    project.write({"pyproject.toml": "[project.optional-dependencies]\ntest = []", **A_TEST, **NODE})
    project.init()
    config, toolchain = parse_config(project.read(SETTINGS)), propose_toolchain(project.root)
    assert (config.setup, config.fix.verify) == (toolchain.setup, (*PYTEST, "npm test"))


def test_an_unknown_kind_of_project_is_asked_for_its_tests(project):
    assert "Put your test command in `fix.verify`" in project.init()
