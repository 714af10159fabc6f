import tomllib

from tests.tools import ROOT


def test_the_version_is_that_of_the_package(pipeline):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    ran = pipeline("--version")
    assert (ran.status, ran.out, ran.err) == (0, f"pipeline {version}\n", "")
