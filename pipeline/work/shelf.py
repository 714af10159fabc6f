"""What outlasts one piece of work, where one job does several: the base as it was set up, and the clearing up."""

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

from pipeline.git.folders import remove

REMOVERS = 4  # Removing a clone takes longer than copying it, and most of that is waiting for the disk.
MIN_FREE_SHARE = 0.75  # Of the room that there was at first. Below it, nothing is left lying.


class Shelf:
    def __init__(self, disk: Path | str | None = None, *, is_shared: bool = True, is_left_behind: bool = False) -> None:
        """With `is_left_behind` the machine ends with the job, so a folder is removed only to make room."""
        self._disk, self.is_shared, self._is_left_behind = disk, is_shared, is_left_behind
        self._key: Hashable = None
        self._kept: dict[str, Any] = {}
        self._remover = ThreadPoolExecutor(REMOVERS)
        self._left_lying: list[Path] = []
        self._making_room = Lock()
        self._min_free = shutil.disk_usage(self.folder).free * MIN_FREE_SHARE if is_left_behind else 0

    @classmethod
    def for_job(cls, environ: Mapping[str, str], *, does_one_piece: bool) -> "Shelf":
        disk = environ.get("RUNNER_TEMP") or None  # On some runners /tmp is memory.
        if disk and does_one_piece and environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
            # The runner would empty RUNNER_TEMP, file by file, before the next job could start.
            return cls(Path(disk).parent, is_shared=False, is_left_behind=True)
        return cls(disk, is_shared=not does_one_piece)

    @cached_property
    def folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="pipeline-work-", dir=self._disk)).resolve()
        if not self._is_left_behind:
            weakref.finalize(self, _remove_what_can_be, folder)
        return folder

    def new_folder(self, prefix: str) -> Path:
        self._make_room()
        return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self.folder))

    def kept_for(self, key: Hashable) -> dict[str, Any]:
        """What earlier work has kept of this base. That of any other is thrown away."""
        if key != self._key:
            self._key, self._kept = key, {}
            for old in self.folder.glob("base-*"):
                self.throw_away(old)
        return self._kept

    def throw_away(self, folder: Path, *, wait: bool = False) -> None:
        """With `wait` the room is needed at once."""
        if self._is_left_behind and not wait:
            self._left_lying.append(folder)
            self._make_room()
            return
        removal = self._remover.submit(_remove_what_can_be, folder)
        if wait:
            removal.result()

    def _make_room(self) -> None:
        with self._making_room:
            while self._left_lying and shutil.disk_usage(self.folder).free < self._min_free:
                _remove_what_can_be(self._left_lying.pop())

    def close(self) -> None:
        self._remover.shutdown()
        if "folder" in vars(self) and not self._is_left_behind:
            _remove_what_can_be(self.folder)


def _remove_what_can_be(folder: Path) -> None:
    with suppress(OSError):
        remove(folder)
