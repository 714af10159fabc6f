"""The command line."""

import atexit
import gc
import sys

from pipeline.errors import PipelineError, UsageError


def main() -> None:
    # Most of a short run is imports, whose objects all live on. Searching them for garbage, on the way in
    # and again at exit, would take a fifth of its time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)

    from pipeline.messages.escape import log_text

    try:
        if sys.argv[1:] == ["action"]:  # Every wake comes this way, and has no arguments to parse.
            from pipeline.cli.action import action

            action()
        from pipeline.cli.app import app

        app(prog_name="pipeline")
    except PipelineError as error:
        print(log_text(f"pipeline: {error}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
