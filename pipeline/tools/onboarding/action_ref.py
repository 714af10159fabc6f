"""Which copy of Patch Pipeline a repository's workflows use."""

import json
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pipeline.errors import UsageError
from pipeline.git.checkout import checkout_remote, commit_named, is_copied, is_pushed
from pipeline.github import GitHub
from pipeline.github.repository import commit_of
from pipeline.settings import WORKFLOWS_FOLDER

PACKAGE = "patch-pipeline"
REPOSITORY = r"[A-Za-z0-9][A-Za-z0-9_-]*/[A-Za-z0-9_.-]+?"
VERSION = r"(?:v\d|\d+\.\d)[\w.+-]*"
NO_PIN = (
    "This copy of Patch Pipeline cannot tell where its actions are. It was not installed from GitHub, or from a clone "
    "whose commit is pushed and unchanged. Add --action OWNER/REPO@TAG, with the repository that holds it."
)
_GITHUB_URL = re.compile(rf"(?:https|ssh)://(?:[^/@]*@)?github\.com/({REPOSITORY})(?:\.git)?/?", re.I)


@dataclass(frozen=True)
class ActionRef:
    repository: str
    sha: str
    version: str = ""  # The commit's tag, if that is known.
    moved_from: str = ""  # The commit that `init` wrote, if a bot or a person has moved the pin since.

    def __str__(self) -> str:
        return f"{self.repository}@{self.sha}"

    def uses(self, stage: str = "") -> str:
        """Returns what follows `uses:` for a stage's action, or for the root action. It may end in a comment."""
        return self._pin(f"/actions/{stage}" if stage else "")

    def workflow(self, file: str) -> str:
        """Returns what follows `uses:` for a reusable workflow. It may end in a comment."""
        return self._pin(f"/{WORKFLOWS_FOLDER}/{file}")

    def _pin(self, path: str) -> str:
        return f"{self.repository}{path}@{self.sha}" + (f" # {self.version}" if self.version else "")


def version_key(version: str) -> tuple[int, ...]:
    """Returns a sort key: v1.10.0 is above v1.9.0, and v2.0.0 above v2.0.0rc1. It is empty for any other text."""
    found = re.match(r"v?([\d.]*\d)(.*)", version)
    if not found:
        return ()
    release = [*map(int, re.findall(r"\d+", found[1])), 0, 0][:3]
    return (*release, not found[2], *map(int, re.findall(r"\d+", found[2])))


def parse_action(text: str, github: GitHub | None = None) -> ActionRef:
    """Reads OWNER/REPO@SHA, or OWNER/REPO@TAG, for which it asks GitHub. A pasted `# v1.2.3` may follow."""
    found = re.fullmatch(rf"({REPOSITORY})@(?:refs/tags/)?(\w[\w./+-]*)(?:\s+#\s*({VERSION}))?", text.strip())
    if not found or ".." in text:
        raise UsageError(f"`{text}` does not name a release. Write --action OWNER/REPO@TAG, or OWNER/REPO@SHA.")
    repository, ref, version = found.groups("")
    if re.fullmatch("[0-9a-fA-F]{40}", ref):
        return ActionRef(repository, ref.lower(), version)
    by_sha = "give all 40 characters of a commit's SHA"
    if not github:
        raise UsageError(f"Only GitHub knows which commit `{ref}` is. Leave out --offline, or {by_sha}.")
    if not (sha := commit_of(github, repository, f"tags/{ref}")):
        raise UsageError(
            f"{repository} has no tag `{ref}` that this token can see. A branch will not do, because it moves. "
            f"Name a tag from {github.server}/{repository}/tags, or {by_sha}."
        )
    return ActionRef(repository, sha, ref if re.fullmatch(VERSION, ref) else "")


def installed_action() -> ActionRef | None:
    """Returns the GitHub commit that this program was installed from, going by the installer's record (PEP 610)."""
    try:
        package = metadata.distribution(PACKAGE)
    except metadata.PackageNotFoundError:
        return None
    record = json.loads(package.read_text("direct_url.json") or "{}")
    url, git = record.get("url", ""), record.get("vcs_info", {})
    tag = f"v{package.version}"  # The record does not tell a tag from a branch, but a release has this name.
    if git and (source := _GITHUB_URL.fullmatch(url)):
        is_release = git.get("requested_revision", "").removeprefix("refs/tags/") == tag
        return ActionRef(source[1], git["commit_id"], tag if is_release else "")
    if not url.startswith("file:") or record.get("dir_info", {}).get("editable"):
        return None
    clone = Path(url2pathname(urlsplit(url).path))
    server, repository = checkout_remote(clone) or ("", "")
    sha = commit_named(clone, git.get("commit_id", "HEAD"))
    is_release = sha == commit_named(clone, f"refs/tags/{tag}")  # A shallow clone of a tag knows no branch.
    if server != "https://github.com" or not (is_release or is_pushed(clone, sha)):
        return None
    # The clone may have had changes when it was installed, or may have been pulled since.
    is_same = is_copied(clone, sha, "pipeline", to=Path(str(package.locate_file(""))))
    return ActionRef(repository, sha, tag if is_release else "") if is_same else None
