"""`pipeline action`: one phase, as the composite actions run it. All that it is told comes in variables."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

from pipeline.errors import PipelineError, UsageError
from pipeline.plain_json import read_json

if TYPE_CHECKING:
    from pipeline.engine.loop import Engine
    from pipeline.engine.report import Report
    from pipeline.engine.wake import Wake

DETAIL_LIMIT = 4000
SUMMARY_LIMIT = 250_000  # Characters. GitHub drops a summary of over 1 MiB.


@dataclass(frozen=True)
class Ending:
    report: "Report"
    sweep: bool = False
    table: str = ""


def action() -> None:
    """Run one phase of the composite actions."""
    from pipeline.cli.session import open_engine
    from pipeline.engine.report import failure

    try:
        with open_engine(os.environ) as engine:
            ending = perform(engine)
    except PipelineError as error:
        ending = Ending(failure(None, error))
    announce(ending, os.environ)
    raise SystemExit(ending.report.exit_status)


def perform(engine: "Engine") -> Ending:
    from pipeline.cli.session import item_number
    from pipeline.engine.wake import Wake
    from pipeline.protocol.tasks import Stage
    from pipeline.protocol.worker import PHASES, Sender

    environ = engine.environ
    phase = _choice(environ, "phase", PHASES)
    dry_run = _choice(environ, "dry-run", ("true", "false"), "false") == "true"
    worker = replace(
        engine.worker(),
        sender=cast(Sender, _choice(environ, "sender", get_args(Sender), "person")),
        stage=Stage(_choice(environ, "stage", list(Stage))) if _input(environ, "stage") else None,
        focus=_input(environ, "focus"),
    )
    number = item_number(text, engine.observer.github) if (text := _input(environ, "number")) else None
    workflow, sha256 = _input(environ, "workflow").rpartition("/")[2] or "pipeline.yml", _input(environ, "order-sha256")
    if phase == "wake":
        return _wake(Wake(engine, worker, workflow, dry_run), number)

    from pipeline.engine import sweep
    from pipeline.engine.phases import Phases, RunnerEngine

    engine = RunnerEngine(**vars(engine))
    phases = Phases(engine, worker, workflow, dry_run)
    if phase == "work":
        return Ending(phases.work(sha256))
    if phase == "publish":
        return Ending(phases.publish(number, sha256))
    if phase == "all" and number is None:
        return Ending((sweep.dry_run if dry_run else sweep.run_queue)(engine, worker))
    if number is None:
        raise UsageError("`phase: plan` needs the input `number`. For the whole queue use `wake` or `all`.")
    if phase == "all":
        return Ending((engine.dry_run if dry_run else engine.advance)(number, worker))
    return Ending(phases.plan(number))


def _wake(wake: "Wake", number: int | None) -> Ending:
    from pipeline.engine.wake import EventTarget, target_of

    environ = wake.engine.environ
    payload = _payload(environ)
    if wake.worker.sender != "sweep":
        target = EventTarget((number,)) if number else target_of(environ.get("GITHUB_EVENT_NAME", ""), payload)
        if target:
            return Ending(*wake.items(target))

    from pipeline.engine.status import rows
    from pipeline.messages.status import markdown

    after = str((payload.get("inputs") or {}).get("after"))
    ended, found = wake.sweep(ending=[int(after)] if after.isdecimal() else [])
    return Ending(ended, table=markdown(rows(found)))


def _payload(environ: Mapping[str, str]) -> dict[str, Any]:
    path = environ.get("GITHUB_EVENT_PATH")
    try:
        return dict(read_json(Path(path).read_text("utf-8"))) if path else {}
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"GITHUB_EVENT_PATH must name the event's JSON file ({error}).") from None


def _input(environ: Mapping[str, str], name: str) -> str:
    return environ.get(f"PIPELINE_{name.upper().replace('-', '_')}", "").strip()


def _choice(environ: Mapping[str, str], name: str, choices: Collection[str], default: str = "") -> str:
    value = _input(environ, name).lower() or default
    if value not in choices:
        found = f"is {value[:100]!r}" if value else "is empty"
        raise UsageError(f"The input `{name}` {found}. Choose from {', '.join(choices)}.")
    return value


def announce(ending: Ending, environ: Mapping[str, str]) -> None:
    """To the log, the step's outputs and the job's summary."""
    from pipeline.cli.session import printable
    from pipeline.messages.escape import clip, prose
    from pipeline.protocol.tasks import AGENT_TASKS

    ended, order = ending.report, ending.report.order
    detail = clip(printable(ended.detail), DETAIL_LIMIT)  # One line, so it can add no output of its own.
    outputs = {
        **ended.as_json(),
        "detail": detail,
        "job": order and ("agent" if order.task in AGENT_TASKS else "commands"),
        "order-sha256": ended.order_sha256,
        "sweep": str(ending.sweep).lower(),
    }
    if ended.outcome in ("failed", "needs-human"):
        print(f"::{'error' if ended.outcome == 'failed' else 'warning'}::{detail.replace('%', '%25')}")
    print(f"RESULT: {ended.outcome} ({detail})")
    summary = f"### Patch Pipeline: {ended.outcome}\n\n{prose(detail, DETAIL_LIMIT)}\n\n{ending.table}"
    _append(environ.get("GITHUB_OUTPUT"), "".join(f"{name}={value or ''}\n" for name, value in outputs.items()))
    _append(environ.get("GITHUB_STEP_SUMMARY"), clip(summary, SUMMARY_LIMIT) + "\n")


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
