"""A job's working folders. They keep the base as it was set up for later work, and are removed in the background."""

import shutil
import tempfile
import weakref
from collections.abc import Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from pipeline.disk import temp_root
from pipeline.git.folders import remove

REMOVERS = 4  # Removing a clone takes longer than copying it, and most of that is waiting for the disk.
MIN_FREE_SHARE = 0.75  # Of the space that was free at first. Below that, used folders are always removed.


class Shelf:
    """Holds the folders of one piece of work, or with `is_shared` of all that a job does."""

    def __init__(self, disk: Path | str | None = None, *, is_shared: bool = True, is_ephemeral: bool = False) -> None:
        """With `is_ephemeral` the machine ends with the job, so a folder is removed only to make room."""
        self._disk, self.is_shared, self._is_ephemeral = disk, is_shared, is_ephemeral
        self._key: Hashable = None
        self._kept: dict[str, Any] = {}
        self._remover = ThreadPoolExecutor(REMOVERS)
        self._discarded: list[Path] = []
        self._making_room = Lock()
        self._min_free = shutil.disk_usage(self.folder).free * MIN_FREE_SHARE if is_ephemeral else 0

    @classmethod
    def for_job(cls, environ: Mapping[str, str], *, does_one_piece: bool) -> "Shelf":
        disk = temp_root(environ)
        if disk and does_one_piece and environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
            # The runner would empty RUNNER_TEMP, file by file, before the next job could start.
            return cls(Path(disk).parent, is_shared=False, is_ephemeral=True)
        return cls(disk, is_shared=not does_one_piece)

    @cached_property
    def folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="pipeline-work-", dir=self._disk)).resolve()
        if not self._is_ephemeral:
            weakref.finalize(self, _remove_what_can_be, folder)
        return folder

    def new_folder(self, prefix: str) -> Path:
        self._make_room()
        return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self.folder))

    def kept_for(self, key: Hashable) -> dict[str, Any]:
        """Returns what earlier work has kept of this base, and throws away what was kept of another."""
        if key != self._key:
            self._key, self._kept = key, {}
            for old in self.folder.glob("base-*"):
                self.throw_away(old)
        return self._kept

    def throw_away(self, folder: Path, *, wait: bool = False) -> None:
        """Removes the folder in the background, or with `wait` at once."""
        if self._is_ephemeral and not wait:
            self._discarded.append(folder)
            self._make_room()
            return
        removal = self._remover.submit(_remove_what_can_be, folder)
        if wait:
            removal.result()

    def _make_room(self) -> None:
        with self._making_room:
            while self._discarded and shutil.disk_usage(self.folder).free < self._min_free:
                _remove_what_can_be(self._discarded.pop())

    def close(self) -> None:
        self._remover.shutdown()
        if "folder" in vars(self) and not self._is_ephemeral:
            _remove_what_can_be(self.folder)


def _remove_what_can_be(folder: Path) -> None:
    with suppress(OSError):
        remove(folder)
