"""The ways in which the code reaches a user: a wheel, an sdist, and the actions' own install."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pipeline.settings.logins import LOGINS
from tests.tools import ROOT, loopback_only, need

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
ADDS_LIBRARIES = """
import pathlib, sys
from importlib.util import find_spec
from pipeline.agents import install, prices
from pipeline.settings import AgentSettings
agent = AgentSettings(cli="claude", auth="vertex")
print(bool(find_spec("genai_prices") or find_spec("google")))
with install.installing([], pathlib.Path(sys.argv[1]), [agent]):
    install.wait_for_cli(agent)
import google.auth.identity_pool, google.auth.transport.requests
print(prices.listed_cost("gpt-5.5", prices.Tokens(input=1)) > 0, bool(find_spec("botocore")))
"""


def pins(name):
    text = (ROOT / f"requirements/{name}.txt").read_text("utf-8")
    assert "://" not in text
    return set(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))


def test_the_pins_follow_the_declared_dependencies():
    project, groups = PYPROJECT["project"], PYPROJECT["dependency-groups"]
    for name, declared in {
        **project["optional-dependencies"],
        "dev": project["dependencies"] + project["optional-dependencies"]["dev"],
        **groups,
    }.items():
        versions = dict(pins(name))
        for wanted in map(Requirement, declared):
            pinned = versions.get(canonicalize_name(wanted.name))
            assert pinned and pinned in wanted.specifier, f"{wanted}: run scripts/lock"
    for name in ("action", "prices", *(login.name for logins in LOGINS.values() for login in logins)):
        assert pins(name) <= pins("dev")
    left_out = set(project["dependencies"]) ^ set(groups["action"])
    assert {Requirement(each).name for each in left_out} == {"genai-prices", "graphql-core", "vcrpy"}


@pytest.mark.parametrize("folder", [".ci", "actions", "benchmarks", "pipeline", "scripts"])
def test_pinned_lists_are_installed_as_they_stand(folder):
    # Debian 12's pip looks past the pin for a dependency with extras, and fails once that has a newer release.
    files = [file for file in (ROOT / folder).rglob("*") if file.is_file() and file.suffix != ".pyc"]
    installs = [line for file in files for line in file.read_bytes().splitlines() if b"--require-hashes" in line]
    assert installs
    assert [line for line in installs if b"--no-deps" not in line] == []


def build(source, target, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    (built,) = folder.iterdir()
    return built


@pytest.mark.slow
def test_wheels_carry_the_prompts_and_templates(tmp_path):
    (tmp_path / "unpacked").mkdir()
    subprocess.run(["tar", "-xf", build(ROOT, "sdist", tmp_path / "sdist"), "-C", tmp_path / "unpacked"], check=True)
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    prompts = {f"pipeline/{path.relative_to(ROOT)}" for path in ROOT.glob("prompts/**/*.*")}
    assert prompts

    for source in (ROOT, unpacked):
        with zipfile.ZipFile(build(source, "wheel", tmp_path / f"wheel-{source.name}")) as wheel:
            assert prompts | {"pipeline/tools/onboarding/templates/pipeline.yml.jinja"} <= set(wheel.namelist())


@pytest.mark.slow
def test_an_action_installs_privately_and_again_with_no_network(tmp_path):
    need("uv")  # Like the outside tools, this test needs a package registry.
    action, checkout = tmp_path / "the action", tmp_path / "checkout"
    for name in ("actions", "pipeline", "requirements"):
        shutil.copytree(ROOT / name, action / name, ignore=shutil.ignore_patterns("__pycache__"))
    (checkout / "pipeline").mkdir(parents=True)
    (checkout / "pipeline/__init__.py").write_text("raise SystemExit('the checkout was imported')")
    (checkout / "uv.toml").write_text("not toml")

    def install(job, wrap):
        (tmp_path / job).mkdir()
        output = tmp_path / job / "output"
        env = {"RUNNER_TEMP": output.parent, "GITHUB_OUTPUT": output, "PIPELINE_CACHE": tmp_path / "cache"}
        command = wrap(["bash", action / "actions/install.sh"])
        subprocess.run(command, cwd=checkout, env=os.environ | env, check=True, timeout=300)
        return dict(line.split("=", 1) for line in output.read_text().splitlines())

    first, second = install("cold", list), install("warm", loopback_only)

    assert first["exchange"] != second["exchange"]
    code = "import pipeline.tools.onboarding.proposal, typer; print(pipeline.__file__, typer.__file__)"
    where = subprocess.check_output([second["python"], "-I", "-c", code], cwd=checkout, text=True)
    assert where.startswith(f"{action}/pipeline/__init__.py {tmp_path}/cache/")

    # Only a job whose agent needs them gets the libraries for prices and logins.
    job = {"RUNNER_TEMP": tmp_path / "warm", "PIPELINE_CACHE": tmp_path / "cache"}
    command = [second["python"], "-I", "-c", ADDS_LIBRARIES, Path(second["exchange"]).parent]
    assert subprocess.check_output(command, env=os.environ | job, text=True).split() == ["False", "True", "False"]
