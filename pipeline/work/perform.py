"""Chooses the task, and turns every way in which it can end into a result."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from pipeline.agents.outcomes import AgentFailed, AgentStopped, ModelUnavailable
from pipeline.agents.transcript import MAX_AGENT_CHARS, Announce, Transcript
from pipeline.errors import Outage, PipelineError, Unworkable, explained
from pipeline.exchange import files
from pipeline.git import GitFailed, Store
from pipeline.messages.escape import clip, tail
from pipeline.protocol.links import NOTHING_FETCHED, Fetched
from pipeline.protocol.orders import MAX_REFUSED_HOSTS, Failed, GaveUp, Handover, Outcome, Progress, Result
from pipeline.work import analysis, change, commands, review
from pipeline.work.answers import Unusable
from pipeline.work.blame import NotTheChange
from pipeline.work.job import OutOfTime, Stale
from pipeline.work.shelf import Shelf
from pipeline.work.workspace import FindEarlier, Workspace

# By the kind of outcome that the task gives.
_CARRY_OUT: dict[str | None, Callable[[Workspace], Outcome]] = {
    "changed": change.make,
    "ran": commands.run,
    "reviewed": review.review,
    "triaged": analysis.triage,
    "wrote": analysis.write,
}


def perform(
    folder: Path,
    store: Store,
    environ: Mapping[str, str],
    stale: Callable[[], bool],
    shelf: Shelf,
    log: Callable[[str], None] = lambda line: None,
    find_earlier: FindEarlier = lambda: None,
    fetched: Fetched = NOTHING_FETCHED,
    handed_over: Handover | None = None,
    announce: Announce = lambda who, what: None,
) -> None:
    """Carries out the order in `folder`, and leaves a result and a transcript there whatever happens."""
    order, sha256 = files.read_order(folder)
    files.clear_result(folder)
    transcript = Transcript(files.new_transcript(folder, order), log, announce)
    space = Workspace(
        order,
        store,
        environ,
        stale,
        shelf,
        transcript,
        find_earlier=find_earlier,
        fetched=fetched,
        handed_over=handed_over,
    )
    outcome: Outcome = Failed(why="The work ended unexpectedly. The log of its job says how.")
    try:
        transcript.say(f"{order.repository}#{order.number}: {order.task.noun}, from commit {order.commit[:7]}.")
        outcome = _attempt(space)
    finally:
        space.close()
        patch, progress = _work_so_far(space)
        space.throw_away()
        for name, content in ((files.BUNDLE, space.bundle), (files.PATCH, patch)):
            if content:
                (folder / name).write_bytes(content)
        if isinstance(outcome, Failed):
            outcome = outcome.model_copy(update={"ran_no_agent": not space.has_run_agent})
        result = Result(
            order=sha256,
            outcome=outcome,
            cost=space.cost,
            usage=space.usage,
            progress=progress,
            handover=space.handover,
            missed=dict(fetched.missed),
            refused_hosts=tuple(space.network.refused[:MAX_REFUSED_HOSTS]),
        )
        files.write_result(folder, result)
        _sum_up(transcript, outcome, patch)


def _work_so_far(space: Workspace) -> tuple[bytes, Progress | None]:
    patch, is_whole = b"", False
    with suppress(GitFailed, OSError):  # The patch must not keep the result from being written.
        if space.change:
            patch, is_whole = change.patch(space, *space.change)
    sha256 = hashlib.sha256(patch).hexdigest() if patch and is_whole else ""
    return patch, Progress(patch=sha256, notes=space.notes) if sha256 or space.notes else None


def _sum_up(transcript: Transcript, outcome: Outcome, patch: bytes) -> None:
    if patch:
        with transcript.part("The change is kept as a patch.", MAX_AGENT_CHARS) as part:
            part.output(patch.decode(errors="replace"), logged=False)
    if isinstance(outcome, Failed):
        transcript.say(f"The work failed. {outcome.why}")
    elif isinstance(outcome, GaveUp):
        transcript.say(f"The work could not be completed. {outcome.summary}")
    else:
        transcript.say("The work is done.")
    transcript.close()


def _attempt(space: Workspace) -> Outcome:
    try:
        space.begin()
        return _CARRY_OUT[space.order.task.outcome](space)
    except (Stale, AgentStopped):
        return Failed(why="The item changed while the work was under way.", cause="stale")
    except NotTheChange as error:
        return Failed(why=space.clean(str(error)), cause=error.cause)
    except OutOfTime as error:
        minutes = space.config.limits.agent_minutes
        why = f"The work timed out after {minutes:g} minutes. If it needs more, raise `limits.agent-minutes`."
        return Failed(why=f"{why}\n{tail(error.log, 2000)}".strip())
    except (Unusable, PipelineError, OSError) as error:
        why = clip(space.clean(explained(error)), 4000)
        if isinstance(error, Unusable | Unworkable):
            return Failed(why=why, cause="answer" if isinstance(error, Unusable) else "unfit")
        unavailable = isinstance(error, ModelUnavailable)
        transient = error.transient if isinstance(error, AgentFailed) else isinstance(error, Outage | OSError)
        return Failed(why=why, cause="outage" if transient else "fault", model_unavailable=unavailable)
