"""The work phase: runs an agent or the project's commands, and writes a result."""

from collections.abc import Callable, Mapping
from pathlib import Path

from pipeline.git import Store


def carry_out(folder: Path, store: Store, environ: Mapping[str, str], stale: Callable[[], bool]) -> None:
    """Do the order in `folder`, and leave a result there whatever happens."""
    # Not at the top: the tasks import `exchange`, which imports `terms` from this package.
    from pipeline.engine.work.tasks import perform

    perform(folder, store, environ, stale)
