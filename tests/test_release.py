"""The script of the release workflow, with a `gh` that gives GitHub's answers."""

import json
import runpy
import shlex

import pytest
import yaml

from tests.tools import ROOT

SHA = "a" * 40
CHANGELOG = "# Changelog\n\n## 1.2.0rc1\n\nEarly.\n\n## 1.2.0 - 2027-01-02\n\n### Fixes\n\n$HOME\n\n## 1.1.0\n\nOld.\n"
GH = """#!/bin/sh
case "${2#repos/acme/demo}" in
  "") echo '{"default_branch": "main"}' ;;
  /git/matching-refs/tags/v1.2.0*) echo "$TAGS" ;;
  "/actions/workflows/ci.yml/runs?head_sha=$GITHUB_SHA&status=success") echo "{\\"workflow_runs\\": $PASSED}" ;;
  /releases) [ "$3 $4" = "--input -" ] && cat > release.json && echo '{"html_url": "there"}' ;;
  *) exit 1 ;;
esac
"""


@pytest.fixture
def release(tmp_path, monkeypatch):
    def run(version="1.2.0", changelog=CHANGELOG, tags=("v1.2.0rc0",), **environ):
        (tmp_path / "pyproject.toml").write_text(f'[project]\nversion = "{version}"')
        (tmp_path / "CHANGELOG.md").write_text(changelog)
        (tmp_path / "gh").write_text(GH)
        (tmp_path / "gh").chmod(0o755)
        given = {"GITHUB_REPOSITORY": "acme/demo", "GITHUB_REF": "refs/heads/main", "GITHUB_SHA": SHA, "PASSED": "[{}]"}
        for name, value in (given | environ).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("TAGS", json.dumps([{"ref": f"refs/tags/{tag}"} for tag in tags]))
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        monkeypatch.chdir(tmp_path)
        workflow = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text("utf-8"))
        _, script = shlex.split(workflow["jobs"]["release"]["steps"][-1]["run"])
        runpy.run_path(str(ROOT / script), run_name="__main__")
        return json.loads((tmp_path / "release.json").read_text())

    return run


@pytest.mark.parametrize(
    ("version", "notes", "is_early"), [("1.2.0", "### Fixes\n\n$HOME", False), ("1.2.0rc1", "Early.", True)]
)
def test_the_release_has_the_packages_version_and_its_notes(release, version, notes, is_early):
    tag = f"v{version}"
    expected = {"tag_name": tag, "target_commitish": SHA, "name": tag, "body": notes, "prerelease": is_early}
    assert release(version) == expected


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"GITHUB_REF": "refs/heads/topic"}, "Only main"),
        ({"GITHUB_REF": "refs/tags/main"}, "Only main"),
        ({"version": "1.2.0-rc.1"}, "not of the form"),
        ({"tags": ["v1.2.0"]}, "Raise the version"),
        ({"changelog": "## Unreleased\n\nNew.\n"}, "says nothing under `## 1.2.0`"),
        ({"changelog": "## 1.2.0\n\n## 1.1.0\n\nOld.\n"}, "says nothing"),
        ({"PASSED": "[]"}, "CI has not passed"),
        ({"GITHUB_REPOSITORY": "no/such"}, "GitHub's answer"),
    ],
)
def test_a_refusal_releases_nothing(release, tmp_path, change, said):
    with pytest.raises(SystemExit, match=said):
        release(**change)
    assert not (tmp_path / "release.json").exists()
