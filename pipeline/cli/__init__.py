"""The command line."""

import atexit
import gc
import sys

from pipeline.errors import PipelineError, UsageError, explained
from pipeline.tools.signals import Interrupted, signals_raise


def main() -> None:
    # Most of a short run is imports, whose objects all live on. Searching them for garbage, on the way in
    # and again at exit, would take a fifth of its time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)

    try:
        with signals_raise():
            _run()
    except Interrupted as stop:
        print(f"\npipeline: Stopped by {stop}.", file=sys.stderr)
        sys.exit(128 + stop.number)
    except (PipelineError, OSError) as error:
        from pipeline.messages.escape import log_text

        print(log_text(f"pipeline: {explained(error)}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _run() -> None:
    if sys.argv[1:] == ["action"]:  # It takes no arguments, so it need not wait for typer to load.
        from pipeline.cli.action import action

        action()
    from pipeline.cli.app import app

    app(prog_name="pipeline")
