"""Tells a full disk from a fault of the program that met it. Many say only that they could not write."""

import shutil
from pathlib import Path

NO_SPACE = "No space left on device"
_LEAST_FREE = 1024 * 1024


def is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _LEAST_FREE
