"""Chooses the task, and turns every way in which it can end into a result."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from pipeline.agents import AgentFailed, AgentStopped
from pipeline.engine import exchange
from pipeline.engine.work import analysis, change, commands, review
from pipeline.engine.work.job import Job, OutOfTime, Stale
from pipeline.engine.work.replies import Unusable
from pipeline.errors import Outage, PipelineError, Unworkable
from pipeline.git import GitFailed, Store
from pipeline.messages.escape import clip, tail
from pipeline.protocol.orders import Failed, Outcome, Result

_TASKS: dict[str, Callable[[Job], Outcome]] = {
    **dict.fromkeys(("fix", "rework", "repair", "plan", "update"), change.make),
    **dict.fromkeys(("checks", "premerge"), commands.run),
    "review": review.review,
    "triage": analysis.triage,
    "notes": analysis.notes,
    "diagnose": analysis.diagnose,
}


def perform(folder: Path, store: Store, environ: Mapping[str, str], stale: Callable[[], bool]) -> None:
    order, sha256 = exchange.read_order(folder)
    exchange.clear_result(folder)
    with tempfile.TemporaryDirectory(prefix="pipeline-work-", ignore_cleanup_errors=True) as scratch:
        job = Job(order, store, environ, stale, Path(scratch))
        outcome: Outcome = Failed(why="The work ended unexpectedly. The log of its job says how.")
        try:
            outcome = _attempt(job)
            if job.bundle:
                (folder / exchange.BUNDLE).write_bytes(job.bundle)
            with suppress(GitFailed):  # The patch is a courtesy, and must not cost the result.
                if job.change and (patch := change.patch(job, *job.change)):
                    (folder / exchange.PATCH).write_bytes(patch)
        finally:
            result = Result(order=sha256, outcome=outcome, cost=job.cost)
            (folder / exchange.RESULT).write_text(result.model_dump_json(indent=1), encoding="utf-8")


def _attempt(job: Job) -> Outcome:
    try:
        job.begin()
        return _TASKS[job.order.task](job)
    except (Stale, AgentStopped):
        return Failed(why="The item changed while the work was under way.", cause="stale")
    except OutOfTime as error:
        minutes = job.config.limits.agent_minutes
        why = f"The work timed out after {minutes:g} minutes. If it needs more, raise `limits.agent-minutes`."
        return Failed(why=f"{why}\n{tail(error.log, 2000)}".strip())
    except (Unusable, PipelineError, OSError) as error:
        why = clip(job.clean(str(error)), 4000)
        if isinstance(error, Unusable | Unworkable):
            return Failed(why=why, cause="answer" if isinstance(error, Unusable) else "unfit")
        passing = error.passing if isinstance(error, AgentFailed) else isinstance(error, Outage | OSError)
        return Failed(why=why, cause="outage" if passing else "fault")
