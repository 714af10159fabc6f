"""`pipeline action`: reads a composite action's inputs from variables, runs its phase, and prints the outputs."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from pipeline.engine.driver import Ending
from pipeline.engine.engine import Engine
from pipeline.engine.phases import Inputs, perform
from pipeline.engine.report import failure
from pipeline.engine.session import item_number, open_engine, printable
from pipeline.engine.sweep import Survey
from pipeline.engine.timer import tries_in
from pipeline.errors import PipelineError, UsageError
from pipeline.messages.escape import clip, prose
from pipeline.protocol.tasks import AGENT_TASKS, Stage
from pipeline.protocol.worker import JOB_PHASES, PHASES, Sender, Worker

MAX_DETAIL_LENGTH = 4000
MAX_SUMMARY_LENGTH = 250_000  # Characters. GitHub drops a summary of over 1 MiB.


def action() -> None:
    """Run one phase of the composite actions."""
    try:
        with open_engine(os.environ) as engine:
            given = _inputs(engine)
            ending = perform(engine, _worker(engine), given)
            tables = _tables(engine, given, ending.survey) if ending.survey else ""
    except PipelineError as error:
        ending, tables = Ending(failure(None, error)), ""
    announce(ending, os.environ, tables)
    raise SystemExit(ending.exit_status)


def _inputs(engine: Engine) -> Inputs:
    environ, number = engine.environ, _input(engine.environ, "number")
    is_job = _input(environ, "action") == "job"
    is_run_name = is_job and tries_in(number) is not None
    return Inputs(
        phase=_choice(environ, "phase", JOB_PHASES if is_job else PHASES),
        number=item_number(number, engine.observer.github) if number and not is_run_name else None,
        run_name=number if is_run_name else "",
        workflow=_input(environ, "workflow").rpartition("/")[2] or "pipeline.yml",
        dry_run=_choice(environ, "dry-run", ("true", "false"), "false") == "true",
        order_sha256=_input(environ, "order-sha256"),
        result_sha256=_input(environ, "result-sha256"),
        resume=_input(environ, "resume"),
        is_last=_choice(environ, "last", ("true", "false"), "false") == "true",
    )


def _worker(engine: Engine) -> Worker:
    environ = engine.environ
    names = (_input(environ, "stage") or _input(environ, "stages")).replace(",", " ").lower().split()
    if unknown := [name for name in names if name not in list(Stage)]:
        raise UsageError(f"There is no stage {unknown[0][:100]!r}. Choose from {', '.join(Stage)}.")
    stages = [stage for stage in Stage if stage in names]
    return replace(
        engine.worker(),
        sender=cast(Sender, _choice(environ, "sender", get_args(Sender), "person")),
        stage=stages[0] if stages else None,
        more_stages=frozenset(stages[1:]),
        focus=_input(environ, "focus"),
    )


def _tables(engine: Engine, given: Inputs, queue: Survey) -> str:
    """Return the table of the queue for the job's summary. The daily sweep adds the week's report."""
    from pipeline.tools.status.rows import rows
    from pipeline.tools.status.table import markdown

    is_daily = given.phase == "step" and not given.resume and engine.environ.get("GITHUB_EVENT_NAME") == "schedule"
    table = markdown(rows(queue))
    return f"{table}\n\n{_weekly_report(engine, queue)}" if is_daily else table


def _weekly_report(engine: Engine, queue: Survey) -> str:
    from pipeline.tools.report.figures import markdown, unavailable
    from pipeline.tools.report.gather import tally

    try:
        return markdown(tally(engine, queue))
    except PipelineError as error:  # The sweep's work is done, and the jobs that follow depend on this one.
        return unavailable(str(error))


def _input(environ: Mapping[str, str], name: str) -> str:
    return environ.get(f"PIPELINE_{name.upper().replace('-', '_')}", "").strip()


def _choice(environ: Mapping[str, str], name: str, choices: Collection[str], default: str = "") -> str:
    value = _input(environ, name).lower() or default
    if value not in choices:
        found = f"is {value[:100]!r}" if value else "is empty"
        raise UsageError(f"The input `{name}` {found}. Choose from {', '.join(choices)}.")
    return value


def announce(ending: Ending, environ: Mapping[str, str], tables: str = "") -> None:
    """Write how the job ended to the log, to the action's outputs and to the job's summary."""
    outcome = ending.report.outcome
    detail = clip(printable(ending.report.detail), MAX_DETAIL_LENGTH)  # One line, so it can add no output of its own.
    if level := {"failed": "error", "needs-human": "warning"}.get(outcome):
        print(f"::{level}::{detail.replace('%', '%25')}")
    print(f"RESULT: {outcome} ({detail})")
    outputs = _outputs(ending) | {"detail": detail}
    summary = f"### Patch Pipeline: {outcome}\n\n{prose(detail, MAX_DETAIL_LENGTH)}\n\n{tables}"
    _append(environ.get("GITHUB_OUTPUT"), "".join(f"{name}={value or ''}\n" for name, value in outputs.items()))
    _append(environ.get("GITHUB_STEP_SUMMARY"), clip(summary, MAX_SUMMARY_LENGTH) + "\n")


def _outputs(ending: Ending) -> dict[str, object]:
    order = ending.report.order
    outputs: dict[str, object] = {
        **ending.report.as_json(),
        "job": order and ("agent" if order.task in AGENT_TASKS else "commands"),
        "order-sha256": ending.report.order_sha256,
        "sweep": str(ending.needs_sweep).lower(),
    }
    if ending.result_sha256 is not None:
        outputs["result-sha256"] = ending.result_sha256
    if job := ending.next_job:
        outputs |= {"resume": job.resume.model_dump_json(), "minutes": job.minutes}
        if job.seconds:
            outputs |= {"job": "sleep", "seconds": job.seconds}
    return outputs


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
