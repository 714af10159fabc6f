"""Where temporary folders go, and whether the disk is full."""

import shutil
from collections.abc import Mapping
from pathlib import Path

NO_SPACE = "No space left on device"
_MIN_FREE_BYTES = 1024 * 1024


def temp_root(environ: Mapping[str, str]) -> str | None:
    """Return the `dir` for `tempfile`. That is the runner's own folder, since on some runners /tmp is memory."""
    return environ.get("RUNNER_TEMP") or None


def is_full(folder: Path) -> bool:
    """Return whether the folder's disk is full. Many programs say only that they could not write."""
    return shutil.disk_usage(folder).free < _MIN_FREE_BYTES
