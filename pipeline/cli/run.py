"""`pipeline run`: perform the due steps of one item, or of the whole queue."""

import json
import sys
from dataclasses import replace

from pipeline.engine.driver import run_here
from pipeline.engine.engine import Engine
from pipeline.engine.report import Report, failure
from pipeline.engine.session import environment, item_number, open_engine, printable
from pipeline.engine.sweep import dry_run as report_only
from pipeline.errors import PipelineError, UsageError
from pipeline.protocol.tasks import Stage


def run_and_print(
    number: str | None, stage: str | None, focus: str, dry_run: bool, no_wait: bool, as_json: bool
) -> int:
    """Perform the steps, print how that ended, and return the exit status."""
    try:
        with open_engine(environment(), wait_for_workflows=not no_wait) as engine:
            ended = _perform(engine, number, stage, focus, dry_run)
    except PipelineError as error:
        ended = failure(None, error)
    if ended.bad_usage:
        print("\n".join(map(printable, f"pipeline: {ended.detail}".splitlines())), file=sys.stderr)
    ended = replace(ended, detail=printable(ended.detail))
    print(json.dumps(ended.as_json()) if as_json else f"RESULT: {ended.outcome} ({ended.detail})")
    return ended.exit_status


def _perform(engine: Engine, number: str | None, stage: str | None, focus: str, dry_run: bool) -> Report:
    stage = stage.strip().lower() if stage else None
    if stage and stage not in list(Stage):
        raise UsageError(f"--stage: there is no stage {stage!r}. Choose from {', '.join(Stage)}.")
    worker = replace(engine.worker(), sender="person", stage=Stage(stage) if stage else None, focus=focus.strip())
    item = None if number is None else item_number(number, engine.observer.github)
    return report_only(engine, worker, item) if dry_run else run_here(engine, worker, item)
