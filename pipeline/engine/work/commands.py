"""The `run:` entries of `checks` and `premerge`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pipeline.config import Runnable
from pipeline.engine.exchange import terms
from pipeline.engine.work.workspace import FailedCommand, OutOfTime, Workspace
from pipeline.protocol.orders import CommandOutcome, Ran

_TIMED_OUT = "It timed out. If it needs longer, raise `limits.agent-minutes`."
_NOT_RUN = "It was not run: an earlier command used up the time."


def run(space: Workspace) -> Ran:
    entries = terms.commands(space.order, space.config)
    failures: list[FailedCommand | None] = []
    try:
        failures.extend(_failures(space, space.order.commit, entries))
    except OutOfTime as error:  # A change can make a test hang, so this is a failure to repair.
        failures.append(FailedCommand("", f"{error.log}\n{_TIMED_OUT}".strip()))
        failures += [FailedCommand("", _NOT_RUN)] * (len(entries) - len(failures))
    on_base: list[FailedCommand | None] = []
    if failed := [index for index, failure in enumerate(failures) if failure]:
        with suppress(OutOfTime):  # An entry may need what an earlier one built, so those run too.
            on_base.extend(_failures(space, space.order.base, entries[: failed[-1] + 1]))
    on_base += [None] * (len(entries) - len(on_base))
    return Ran(outcomes=tuple(map(_outcome, entries, failures, on_base)))


def _failures(space: Workspace, commit: str, entries: Sequence[Runnable]) -> Iterator[FailedCommand | None]:
    space.check_stale()
    space.worktree.reset(commit, commit)
    # A job of its own holds no secret, and its tests may need Docker or root.
    alone = space.environ.get("PIPELINE_PHASE") == "work"  # gate: unconfined-checks
    sandbox = space.sandbox(home=f"home-{commit}", kind="none" if alone else None)
    broken = space.set_up(sandbox) and space.set_up(sandbox)
    for entry in entries:
        command = [entry.run or ""]
        yield broken or (
            space.run(command, network=True, sandbox=sandbox) and space.run(command, network=True, sandbox=sandbox)
        )


def _outcome(entry: Runnable, failure: FailedCommand | None, on_base: FailedCommand | None) -> CommandOutcome:
    if not failure:
        return CommandOutcome(name=entry.name, passed=True)
    same = on_base is not None and on_base.command == failure.command
    return CommandOutcome(name=entry.name, passed=False, log=failure.log, fails_on_base=same)
