"""Commits some files of a person's own checkout on top of a remote branch, and leaves their branches as they are."""

import base64
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.git.checkout import checkout_remote
from pipeline.git.command import GitFailed, output_of


@dataclass(frozen=True)
class OwnCheckout:
    """Runs git with the person's own configuration, which knows their line ends, proxies and SSH keys."""

    root: Path
    server: str
    repository: str
    token: str = field(repr=False)

    def fetch(self, branch: str) -> str:
        """Return the tip of a branch on the server."""
        self._with_token("fetch", "--no-tags", "--no-recurse-submodules", self._url, f"refs/heads/{branch}")
        return self._git("rev-parse", "FETCH_HEAD")

    def outdated(self, tip: str, paths: Sequence[str]) -> list[str]:
        """Return the paths that were changed on the way to `tip`, and whose change the checkout lacks."""
        changed = self._git("diff", "--name-only", "--no-renames", f"HEAD...{tip}", "--", *paths).splitlines()
        return self.differing(tip, changed)

    def differing(self, commit: str, paths: Sequence[str]) -> list[str]:
        """Return the paths that are not in the commit as they are in the checkout."""
        return self._git("diff", "--name-only", "--no-renames", commit, self.tree(commit, paths)).splitlines()

    def tree(self, commit: str, paths: Sequence[str]) -> str:
        """Return the commit's tree with these paths as they are in the checkout."""
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            self._git("read-tree", commit, **index)
            self.stage(paths, **index)
            return self._git("write-tree", **index)

    def diff(self, commit: str, tree: str) -> str:
        return self._git("diff-tree", "--patch", commit, tree)

    def commit(self, parent: str, tree: str, message: str, login: str, *, sign: bool, sign_off: bool) -> str:
        """Commit as the person, with their own key for `sign`. Their login stands in if git does not know them."""
        name = self._git("config", "--default", login, "user.name")
        address = self._git("config", "--default", f"{login}@users.noreply.github.com", "user.email")
        names = {"GIT_AUTHOR_NAME": name, "GIT_COMMITTER_NAME": name}
        addresses = {"GIT_AUTHOR_EMAIL": address, "GIT_COMMITTER_EMAIL": address}
        if sign_off:
            message += f"\n\nSigned-off-by: {name} <{address}>"
        options = ["--gpg-sign"] if sign else []
        return self._git("commit-tree", *options, "-p", parent, "-m", message, tree, **names, **addresses)

    def push(self, commit: str, branch: str) -> None:
        """Push with the token, and never by force. The person's configuration must not push anything else."""
        push, refspec = ("push", "--no-follow-tags", "--recurse-submodules=no"), f"{commit}:refs/heads/{branch}"
        try:
            self._with_token(*push, self._url, refspec)
        except GitFailed as error:
            # gh asks for the `workflow` scope only if git uses HTTPS. An SSH key needs no scope.
            is_origin = str(checkout_remote(self.root)).lower() == str((self.server, self.repository)).lower()
            if "`workflow` scope" not in str(error) or not is_origin:
                raise
            try:
                self._git(*push, "origin", refspec)
            except GitFailed:
                raise error from None

    def stage(self, paths: Sequence[str], **variables: str) -> None:
        self._git("update-index", "--add", "--remove", "--", *paths, **variables)

    @property
    def _url(self) -> str:
        return f"{self.server}/{self.repository}.git"

    def _with_token(self, *arguments: str) -> None:
        # Other users can read a program's arguments, but not its environment.
        login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        setting = {
            "GIT_CONFIG_COUNT": str(count + 1),
            f"GIT_CONFIG_KEY_{count}": f"http.{self._url}.extraHeader",
            f"GIT_CONFIG_VALUE_{count}": f"Authorization: Basic {login}",
        }
        self._git(*arguments, **setting)

    def _git(self, *arguments: str, **variables: str) -> str:
        environ = {**os.environ, "GIT_TERMINAL_PROMPT": "0", **variables}
        done = subprocess.run(["git", *arguments], cwd=self.root, env=environ, capture_output=True, check=False)
        return output_of(done).decode(errors="replace").strip()
