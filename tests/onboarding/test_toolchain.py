import json
import subprocess

import pytest

from pipeline.settings import parse_config
from pipeline.tools.onboarding.toolchain import LARGE_LOCK, propose_toolchain
from pipeline.tools.onboarding.toolchain.node import pinned_node
from tests.onboarding.project import SETTINGS

PYTEST = ("python -m pytest -q",)
A_TEST = {"tests/unit/test_a.py": ""}
NODE = {"package.json": '\ufeff{"scripts": {"test": "vitest run"}}'}
LOCKS_PYTEST = '[[package]]\r\nname = "pytest"\r\n'
BERRY = "__metadata:\n  version: 8\n"


def package(**fields):
    return {"package.json": json.dumps(fields)}


def git(project, *arguments):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgSign=false")
    subprocess.run(["git", *identity, *arguments], cwd=project.root, check=True, capture_output=True)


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
            {"pyproject.toml": "[project]\n[dependency-groups]\ndev = []", "uv.lock": LOCKS_PYTEST, **A_TEST},
            "uv sync --locked --group dev",
            ("uv run --no-sync python -m pytest -q",),
        ),
        ({"uv.lock": "", **A_TEST}, "uv pip install --quiet pytest", ("uv run --no-sync python -m pytest -q",)),
        (
            {"pyproject.toml": "[tool.poetry.group.test]", "poetry.lock": LOCKS_PYTEST, **A_TEST},
            "poetry install --with test",
            ("poetry run python -m pytest -q",),
        ),
        ({"pyproject.toml": "[tool.poetry.extras]\ntests = []"}, "poetry install --extras tests", ()),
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
        ({**NODE, "yarn.lock": BERRY}, "yarn install --immutable", ("yarn test",)),
        ({**NODE, "bun.lock": ""}, "bun install --frozen-lockfile", ("bun run test",)),
        ({**NODE, "pnpm-workspace.yaml": ""}, "pnpm install --no-lockfile", ("pnpm test",)),
        (
            {"pyproject.toml": "[tool.pdm.dev-dependencies]\ntest = []", "pdm.lock": LOCKS_PYTEST, **A_TEST},
            "pdm sync -G test",
            ("pdm run python -m pytest -q",),
        ),
        ({"Cargo.toml": "[workspace]"}, "cargo fetch", ("cargo test --offline --workspace",)),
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


@pytest.mark.parametrize(
    ("files", "tool"),
    [
        ({**package(packageManager="pnpm@9.1.0+sha512.ab"), "pnpm-lock.yaml": ""}, "pnpm@9.1.0"),
        ({**package(packageManager="yarn@1.22.1"), "pnpm-lock.yaml": "", "yarn.lock": ""}, "yarn@1.22.1"),
        (package(packageManager="yarn@4.5.0"), "@yarnpkg/cli-dist@4.5.0"),
        (package(packageManager="npm@10.9.0"), "npm@10.9.0"),
        (package(devEngines={"packageManager": {"name": "pnpm", "version": "^10.2.0"}}), "pnpm@10.2.0"),
        (package(volta={"yarn": "1.22.19"}), "yarn@1.22.19"),
        (package(packageManager="bun@1.2.20"), "bun@1.2.20"),
        (package(devEngines={"packageManager": {"name": "pnpm", "version": ">=9"}}), "pnpm@10"),
        ({**package(), "bun.lockb": "", ".bun-version": "1.1.3\r\n"}, "bun@1.1.3"),
        ({**package(), ".yarnrc.yml": ""}, "@yarnpkg/cli-dist@4"),
        ({**package(), "pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8"),
        ({**package(packageManager="pnpm@9; touch x"), "pnpm-lock.yaml": "lockfileVersion: '9.0'"}, "pnpm@10"),
        ({**package(packageManager=7, volta=[]), "yarn.lock": "# yarn lockfile v1"}, "yarn@1"),
        ({**package(), "yarn.lock": BERRY}, "@yarnpkg/cli-dist@4"),
        ({"poetry.lock": "# This file is automatically @generated by Poetry 1.8.3 and"}, "poetry==1.8.3"),
        ({"pyproject.toml": "[tool.poetry]\nrequires-poetry = '>=2.0, <3'", "poetry.lock": ""}, "'poetry>=2.0,<3'"),
        ({"pdm.lock": ""}, "'pdm[locked]'"),
        ({"pyproject.toml": "[tool.uv]\nrequired-version = '0.9.1'", "uv.lock": ""}, "uv==0.9.1"),
        ({"pyproject.toml": "[tool.uv]\nrequired-version = '$(x)'", "uv.lock": ""}, "uv"),
    ],
)
def test_the_package_manager_is_installed_in_the_projects_version(project, files, tool):
    project.write(files)
    toolchain = propose_toolchain(project.root)
    (install,) = (line for line in toolchain.setup if line.endswith(f" {tool}"))
    assert all(f"{install} && " in line for line in toolchain.lock)
    assert "corepack" not in str(toolchain)


@pytest.mark.parametrize(
    ("files", "manifest", "refresh"),
    [
        ({"uv.lock": ""}, "pyproject.toml", "uv lock"),
        ({"poetry.lock": "@generated by Poetry 2.1.0 and"}, "pyproject.toml", "poetry lock"),
        ({"poetry.lock": "@generated by Poetry 1.8.3 and"}, "pyproject.toml", "poetry lock --no-update"),
        ({**NODE, "package-lock.json": ""}, "new/package.json", "npm install --package-lock-only --ignore-scripts"),
        ({**NODE, "pnpm-lock.yaml": ""}, "pnpm-workspace.yaml", "pnpm install --lockfile-only --no-frozen-lockfile"),
        ({**NODE, "yarn.lock": BERRY}, "package.json", "yarn install --no-immutable"),
        ({"pdm.lock": ""}, "pyproject.toml", "pdm lock --update-reuse"),
        ({"go.mod": ""}, "go.mod", "go mod tidy"),
        ({"Cargo.toml": "", "Cargo.lock": ""}, "member/Cargo.toml", "cargo update --workspace"),
    ],
)
def test_a_lock_file_is_refreshed_only_after_a_change_to_a_manifest(project, files, manifest, refresh):
    def calls_after(changed):
        project.write({changed: "changed"})
        git(project, "add", ".")
        tools = "; ".join(f'{name}() {{ echo {name} "$@"; }}' for name in ("python3", "pip", "npm", refresh.split()[0]))
        script = f"{tools}; {command}"
        return subprocess.check_output(["bash", "-ec", script], cwd=project.root, text=True).splitlines()

    project.write(files)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(project, *arguments)
    git(project, "update-ref", "refs/remotes/origin/HEAD", "HEAD")
    project.init()
    (command,) = parse_config(project.read(SETTINGS)).fix.lock
    assert calls_after("code.txt") == []
    assert calls_after(manifest)[-1] == refresh
    git(project, "commit", "-m", "An earlier commit of the pull request")
    assert calls_after("more.txt")[-1] == refresh


def test_a_lock_file_that_git_ignores_counts_for_nothing(project):
    project.write({**NODE, "package-lock.json": "", "Cargo.toml": "", "Cargo.lock": "", ".gitignore": "*lock*"})
    git(project, "init")
    toolchain = propose_toolchain(project.root)
    assert (toolchain.setup, toolchain.lock) == (("npm install --no-package-lock", "cargo fetch"), ())


def test_only_a_large_lock_file_is_kept_from_the_reviewer(project):
    project.write({**NODE, "package-lock.json": " " * LARGE_LOCK, "uv.lock": " " * (LARGE_LOCK - 1)})
    project.init()
    assert parse_config(project.read(SETTINGS)).review.skip_paths == ("/package-lock.json",)


@pytest.mark.parametrize(
    ("files", "pin"),
    [
        ({".nvmrc": "\ufeffv20.18.1\r\n"}, ("20.18.1", ".nvmrc")),
        ({".nvmrc": "lts/*", ".node-version": "22"}, ("22", ".node-version")),
        ({".tool-versions": "python 3.12\nnodejs 22.1.0\n"}, ("22.1.0", ".tool-versions")),
        (package(volta={"node": "20.1.0"}), ("20.1.0", "package.json")),
        ({".nvmrc": "20; touch x"}, None),
    ],
)
def test_the_pinned_node(project, files, pin):
    project.write(files)
    assert pinned_node(project.root) == pin
