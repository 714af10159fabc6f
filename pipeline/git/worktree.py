"""A throwaway clone for other people's code, and the way back from its files to a tree.

There are two git directories. The clone's own `.git` is for the agent and the project's tools, and
we never read it. Ours lies outside the clone. It is given only lists of plain files: `git add` would start
git inside any nested repository, under the configuration that it finds there.
"""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pipeline.git.command import make_git_dir, split_names
from pipeline.git.objects import SUBMODULE, Objects, TreeEntry

# What running a project's tests leaves behind, even where no .gitignore says so.
_LITTER = (
    *("__pycache__/", "*.pyc", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/"),
    *(".hypothesis/", ".tox/", ".venv/", ".coverage", "node_modules/", ".DS_Store"),
)

Look = tuple[str, bytes] | None  # A file's kind and content; None if it is missing.


class Worktree:
    def __init__(self, folder: Path, objects: Objects) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir()
        self._objects = objects
        self._looks: dict[str, Look] = {}
        self._litter: set[str] = set()

    def reset(self, head: str, tree: str) -> None:
        """Make the folder a fresh clone at `head` that holds exactly `tree`."""
        _empty(self.folder)
        (self._objects.folder / "index").unlink(missing_ok=True)
        self._git("read-tree", "--reset", "-u", tree)
        own = self.folder / ".git"
        make_git_dir(own, head=head, bare=False)
        (own / "info/exclude").write_text("\n".join(_LITTER))
        shutil.copyfile(self._objects.folder / "index", own / "index")
        for source in filter(None, (self._objects.borrowed, self._objects)):
            shutil.copytree(
                source.folder / "objects",
                own / "objects",
                ignore=shutil.ignore_patterns("info"),
                copy_function=_share,
                dirs_exist_ok=True,
            )
        self._looks = {}

    def mark(self) -> None:
        """Leave all that has happened so far out of the change: it is the work of `setup` or `verify`."""
        rows = (row.partition("\t") for row in self._list("--stage"))
        self._looks = self._look(path for about, _, path in rows if not about.startswith(SUBMODULE))
        self._litter.update(self._untracked())

    def rewritten(self) -> list[str]:
        """The tracked files that changed since the mark."""
        return [path for path, look in self._look(self._looks).items() if look != self._looks[path]]

    def collect(self, *, new_files: bool = True) -> str:
        """The tree with what changed since the mark.

        Files are compared by content, and not by git, which takes an untouched file for changed when its
        line ends disagree with .gitattributes.
        """
        looks = self._look(self._looks)
        changed = {path: look for path, look in looks.items() if look != self._looks[path]}
        self._update("--force-remove", paths=[path for path, look in changed.items() if not look])
        if new_files:
            changed |= self._look(path for path in self._untracked() if path not in self._litter)
        self._update("--add", "--replace", paths=[path for path, look in changed.items() if look])
        self._looks = {path: look for path, look in (looks | changed).items() if look}
        return self._git("write-tree").decode().strip()

    def left_out(self) -> list[str]:
        """Files and folders that are here but not in the collected tree."""
        return self._list("--others", "--directory", "--no-empty-directory", *_excludes())

    def graft(self, tree: str, entries: Iterable[TreeEntry]) -> str:
        """`tree` with these entries put in. The folder must be reset afterwards."""
        self._git("read-tree", tree)
        rows = b"".join(os.fsencode(f"{entry.mode} {entry.id}\t{entry.path}\0") for entry in entries)
        self._git("update-index", "-z", "--index-info", stdin=rows)
        return self._git("write-tree").decode().strip()

    def patched(self, tree: str, patch: bytes) -> str | None:
        """`tree` with the patch merged in, or None if they conflict. The folder must be reset afterwards."""
        self._git("read-tree", tree)
        arguments = ("apply", "--cached", "--3way", "--whitespace=nowarn")
        if self._objects.attempt(*arguments, stdin=patch, work_tree=self.folder).returncode:
            return None
        return self._git("write-tree").decode().strip()

    def _untracked(self) -> list[str]:
        return self._list("--others", "--exclude-standard", *_excludes())

    def _list(self, *options: str) -> list[str]:
        return split_names(self._git("ls-files", "-z", *options))

    def _update(self, *options: str, paths: list[str]) -> None:
        if paths:
            self._git("update-index", *options, "-z", "--stdin", stdin=os.fsencode("\0".join([*paths, ""])))

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self._objects.git(*arguments, stdin=stdin, work_tree=self.folder)

    def _look(self, paths: Iterable[str]) -> dict[str, Look]:
        @cache
        def is_plain(folder: Path) -> bool:
            return folder == self.folder or (is_plain(folder.parent) and not folder.is_symlink())

        files = {path: self.folder / path for path in paths}
        return {path: _look_at(file) if is_plain(file.parent) else None for path, file in files.items()}


def _share(source: str, target: str) -> None:
    """git never changes an object's file, and the sandbox shows `.git` read-only, so a link does for a copy."""
    try:
        os.link(source, target)
    except FileExistsError:
        pass  # Its name is the hash of its content.
    except OSError:  # Another file system, or one without links.
        shutil.copyfile(source, target)


def _excludes() -> list[str]:
    return [f"--exclude={pattern}" for pattern in _LITTER]


def _look_at(file: Path) -> Look:
    try:
        mode = file.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return "link", bytes(file.readlink())
    if not stat.S_ISREG(mode):
        return None
    with file.open("rb") as content:
        return "program" if mode & stat.S_IXUSR else "file", hashlib.file_digest(content, "sha256").digest()


def _empty(folder: Path) -> None:
    """Tools such as Go leave read-only folders, which `shutil.rmtree` cannot remove."""
    folder.chmod(0o700)
    for child in list(folder.iterdir()):
        if stat.S_ISDIR(child.lstat().st_mode):
            _empty(child)
            child.rmdir()
        else:
            child.unlink()
