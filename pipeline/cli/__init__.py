"""The command line."""

import sys

from pipeline.errors import PipelineError, UsageError


def main() -> None:
    from pipeline.cli.app import app
    from pipeline.messages.escape import log_text

    try:
        app(prog_name="pipeline")
    except PipelineError as error:
        print(log_text(f"pipeline: {error}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
