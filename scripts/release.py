"""Releases the commit that .github/workflows/release.yml runs on, as the version in pyproject.toml."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any


def api(path: str, body: dict[str, object] | None = None) -> Any:
    command = ["gh", "api", f"repos/{os.environ['GITHUB_REPOSITORY']}{path}", *(["--input", "-"] if body else [])]
    done = subprocess.run(command, input=json.dumps(body), stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit("GitHub's answer is above. Fix the cause, and start the workflow again.")
    return json.loads(done.stdout)


def main() -> None:
    version = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]["version"]
    tag, sha, branch = f"v{version}", os.environ["GITHUB_SHA"], api("")["default_branch"]
    # `init` takes an install for a release only if the tag is the package's version, as Python normalizes it.
    form = re.fullmatch(r"\d+\.\d+\.\d+((?:a|b|rc)\d+)?", version)
    changelog = Path("CHANGELOG.md").read_text("utf-8")
    section = re.search(rf"(?ms)^## {re.escape(version)}(?: [^\n]*)?$(.*?)(?=^## |\Z)", changelog)

    if os.environ["GITHUB_REF"] != f"refs/heads/{branch}":
        sys.exit(f"Only {branch} is released. Start the workflow there.")
    if not form:
        sys.exit(f"The version {version} is not of the form 1.2.3 or 1.2.3rc1. Correct it in pyproject.toml.")
    if any(each["ref"] == f"refs/tags/{tag}" for each in api(f"/git/matching-refs/tags/{tag}")):
        sys.exit(f"The tag {tag} exists, and a tag is never moved. Raise the version in pyproject.toml.")
    if not section or not section[1].strip():
        sys.exit(f"CHANGELOG.md says nothing under `## {version}`. Give `## Unreleased` that name.")
    if not api(f"/actions/workflows/ci.yml/runs?head_sha={sha}&status=success")["workflow_runs"]:
        sys.exit(f"CI has not passed on {sha}. Start the workflow again when it has.")

    # GitHub makes the missing tag, as a lightweight one. Workflows that call each other fail at an annotated tag:
    # https://github.com/wazuh/wazuh-dashboard-plugins/issues/9158
    release = {"tag_name": tag, "target_commitish": sha, "name": tag, "body": section[1].strip()}
    print(api("/releases", release | {"prerelease": bool(form[1])})["html_url"])


if __name__ == "__main__":
    main()
