"""Copies a person's checkout as it stands, uncommitted work included, and writes nothing into it."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from pipeline.config import SETTINGS_PATH
from pipeline.errors import UsageError
from pipeline.git.command import make_git_dir, split_names

BRANCH = "main"
_AUTHOR = {f"GIT_{role}_{part}": "rehearsal" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
# Each of these would write into the checkout's own .git, or start a program of the user's.
_QUIET = ("core.splitIndex=false", "core.fsmonitor=false", f"core.hooksPath={os.devnull}", "commit.gpgSign=false")


def copy_checkout(root: Path, copy: Path) -> list[str]:
    """Makes `copy` a bare repository with one branch. Gives the paths that differ from the last commit.

    git runs in the checkout, so that its ignore rules and filters apply, but with an index and an object
    folder of the copy's.
    """
    make_git_dir(copy, head=f"ref: refs/heads/{BRANCH}")
    objects, index = (root / _line(root, "rev-parse", "--git-path", name) for name in ("objects", "index"))
    (copy / "objects/info/alternates").write_bytes(os.fsencode(objects.resolve()) + b"\n")
    if index.exists():
        shutil.copy2(index, copy / "index")
    own = {"GIT_INDEX_FILE": str(copy / "index"), "GIT_OBJECT_DIRECTORY": str(copy / "objects"), **_AUTHOR}
    _git(root, "add", "--all", env=own)
    _git(root, "add", "--force", "--", SETTINGS_PATH, env=own)
    changed = split_names(_git(root, "diff", "--cached", "--name-only", "--no-renames", "-z", env=own))
    head = _line(root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--")
    parents = ["-p", head] if head and _has_all_history(root) else []
    if changed or not parents:
        tree = _line(root, "write-tree", env=own)
        head = _line(root, "commit-tree", tree, *parents, "-m", "The checkout as it stands", env=own)
    (copy / "refs/heads").mkdir(exist_ok=True)
    (copy / "refs/heads" / BRANCH).write_text(f"{head}\n")
    return changed


def _has_all_history(root: Path) -> bool:
    """A shallow or partial clone cannot serve its history, so its copy starts afresh."""
    settings = _line(root, "config", "--local", "--list").lower()
    return _line(root, "rev-parse", "--is-shallow-repository") == "false" and ".promisor=true" not in settings


def _line(root: Path, *arguments: str, env: Mapping[str, str] = {}) -> str:
    return os.fsdecode(_git(root, *arguments, env=env)).removesuffix("\n")


def _git(root: Path, *arguments: str, env: Mapping[str, str] = {}) -> bytes:
    command = ["git", *(word for setting in _QUIET for word in ("-c", setting)), *arguments]
    done = subprocess.run(command, cwd=root, env={**os.environ, **env}, capture_output=True, check=False)
    if done.returncode:
        raise UsageError(f"The checkout could not be copied. git said: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
