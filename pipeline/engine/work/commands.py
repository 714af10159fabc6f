"""The `run:` entries of `checks` and `premerge`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pipeline.config import Entry
from pipeline.engine.work import terms
from pipeline.engine.work.job import Failure, Job, OutOfTime
from pipeline.protocol.orders import CommandOutcome, Ran

_TIMED_OUT = "It timed out. If it needs longer, raise `limits.agent-minutes`."
_NOT_RUN = "It was not run: an earlier command used up the time."


def run(job: Job) -> Ran:
    entries = terms.commands(job.order, job.config)
    failures: list[Failure | None] = []
    try:
        failures.extend(_failures(job, job.order.commit, entries))
    except OutOfTime as error:  # A change can make a test hang, so this is a failure to repair.
        failures.append(Failure("", f"{error.log}\n{_TIMED_OUT}".strip()))
        failures += [Failure("", _NOT_RUN)] * (len(entries) - len(failures))
    on_base: list[Failure | None] = []
    if failed := [index for index, failure in enumerate(failures) if failure]:
        with suppress(OutOfTime):  # An entry may need what an earlier one built, so those run too.
            on_base.extend(_failures(job, job.order.base, entries[: failed[-1] + 1]))
    on_base += [None] * (len(entries) - len(on_base))
    return Ran(outcomes=tuple(map(_outcome, entries, failures, on_base)))


def _failures(job: Job, commit: str, entries: Sequence[Entry]) -> Iterator[Failure | None]:
    job.check_stale()
    job.worktree.reset(commit, commit)
    # A job of its own holds no secret, and its tests may need Docker or root.
    alone = job.environ.get("PIPELINE_PHASE") == "work"
    sandbox = job.sandbox(home=f"home-{commit}", kind="none" if alone else None)
    broken = job.set_up(sandbox) and job.set_up(sandbox)
    for entry in entries:
        command = [entry.run or ""]
        yield broken or (
            job.run(command, network=True, sandbox=sandbox) and job.run(command, network=True, sandbox=sandbox)
        )


def _outcome(entry: Entry, failure: Failure | None, on_base: Failure | None) -> CommandOutcome:
    if not failure:
        return CommandOutcome(name=entry.name, passed=True)
    same = on_base is not None and on_base.command == failure.command
    return CommandOutcome(name=entry.name, passed=False, log=failure.log, fails_on_base=same)
