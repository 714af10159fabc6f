"""`doctor --run`: runs the commands of a fix as a fix does, but with no agent and no change."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pipeline.exchange import terms
from pipeline.git import Store
from pipeline.messages.escape import code
from pipeline.protocol import keys
from pipeline.protocol.orders import Order
from pipeline.protocol.tasks import Stage, Task
from pipeline.sandbox import never
from pipeline.settings import SETTINGS_PATH
from pipeline.tools.onboarding.causes import network_remedy, remedy_for
from pipeline.tools.onboarding.findings import Finding
from pipeline.tools.onboarding.linters import HOOKS_ARE_INSTALLED
from pipeline.work.job import LOCK, SETUP, VERIFY, CommandRun, FailedCommand, Job, OutOfTime
from pipeline.work.shelf import Shelf
from pipeline.work.verify import Verifier
from pipeline.work.workspace import Workspace

_COMMIT_IT = "Run it yourself and commit the result, or stop tracking them."


@dataclass(frozen=True)
class Subject:
    """The commit and the settings whose commands are tried."""

    store: Store
    branch: str
    commit: str
    settings: str
    description: str = ""

    def order(self, worker: str) -> Order:
        """Returns an order for a workspace like that of a fix, but with no agent."""
        return Order(
            commit=self.commit,
            base=self.commit,
            default=self.commit,
            base_branch=self.branch,
            default_branch=self.branch,
            repository=self.store.repository,
            number=0,
            lease=0,
            key=keys.NONE,
            worker=worker,
            stage=Stage.FIX,
            task=Task.FIX,
            settings=self.settings,
        )


def try_commands(
    subject: Subject, environ: Mapping[str, str], scratch: Path, tell: Callable[[CommandRun], None]
) -> Iterator[Finding]:
    """Runs the commands, and yields whatever would stop or spoil every fix that starts from this commit."""
    with (
        closing(Shelf(scratch)) as shelf,
        closing(Workspace(subject.order("doctor"), subject.store, environ, never, shelf, watch=tell)) as space,
    ):
        space.begin()
        for lack in space.order.passages:  # What the workspace would tell the agent.
            remedy = "If the tests need it, correct its address or the token's access to it."
            yield Finding("warning", lack.text, remedy)
        try:
            yield from _findings(space)
        except OutOfTime:
            minutes = space.config.limits.agent_minutes
            problem = f"The commands did not end within the {minutes:g} minutes that one piece of work has."
            yield Finding("fault", problem, f"If none of them hangs, {_more_time(minutes * 2)}")


def _findings(space: Workspace) -> Iterator[Finding]:
    base, clones = space.order.commit, space.clones
    if clones.base.failure:
        yield _fault(space, clones.base.failure)
        return

    def set_up_as_a_change(job: Job) -> FailedCommand | None:
        """Runs `setup` from nothing and with a change's network, as for a new dependency. It gets a second try."""
        run = partial(clones.set_up, job, base, base, None, as_a_change=True)
        return run().failure and run().failure

    again = space.beside.start("`setup` as for a change", set_up_as_a_change)
    verifier = Verifier(space, clones.base, compares=False)
    locked, problem = verifier.lock(base)
    verified, problem = (locked, problem) if problem else verifier.verify(locked)

    for command in verifier.flaky:
        setting = SETUP if command in space.config.setup else VERIFY if command in verifier.commands else LOCK
        flaky = f"{code(space.clean(command))} in `{setting}` is flaky: it failed, and passed when it was run again."
        yield Finding("warning", flaky, "Fix or leave out what failed, or it will hold up some fixes.")
    if not problem:
        yield from _rewrites(space, LOCK, base, locked)
        yield from _rewrites(space, VERIFY, locked, verified)
    uses_hooks = any(HOOKS_ARE_INSTALLED in each for each in verifier.commands)
    if uses_hooks and not (clones.base.home / HOOKS_ARE_INSTALLED).exists():
        lack = "pre-commit's hooks could not be installed in the sandbox, so they will not check any change."
        yield Finding("warning", lack, "Run `pre-commit install-hooks` yourself to see why.")
    if verifier.dropped:
        dropped = f"`{SETUP}` rewrites tracked files, so what is tested is not what is committed: "
        yield Finding("warning", f"{dropped}{terms.listed(verifier.dropped)}.", _COMMIT_IT)

    if failure := problem.failure if problem else again.result():
        yield _fault(space, failure)
    elif problem:
        yield Finding("fault", "No fix can pass.", problem.summary)
    elif not verifier.commands:
        empty = "`fix.verify` is empty, so nothing is tested before a push."
        yield Finding("warning", empty, f"Put your test command there, in {SETTINGS_PATH}.")
    else:
        yield from _slowness(space.seconds, space.config.limits.agent_minutes)


def _rewrites(space: Workspace, setting: str, old: str, new: str) -> Iterator[Finding]:
    if paths := [entry.path for entry in space.objects.changes(old, new)]:
        problem = f"`{setting}` rewrites tracked files, which every fix would carry: {terms.listed(paths)}."
        yield Finding("warning", problem, _COMMIT_IT)


def _fault(space: Workspace, failed: FailedCommand) -> Finding:
    name = f"{code(space.clean(failed.command))} in `{failed.setting}`"
    has_passed_before = failed.setting == SETUP and not space.clones.base.failure
    if (has_passed_before or failed.setting == LOCK) and (remedy := network_remedy(space, failed)):
        return Finding("fault", f"{name} fails with the network that a change gets.", remedy)
    if has_passed_before:
        problem = f"{name} passed at first, and fails now. A fix runs it several times, and services keep their data."
        return Finding("fault", problem, "Write it so that it can be repeated, as with `CREATE ... IF NOT EXISTS`.")
    if remedy := remedy_for(space, failed):
        return Finding("fault", f"{name} failed twice.", remedy)
    if space.order.passages:
        return Finding("fault", f"{name} failed twice.", "First get the submodules that the clone lacks.")
    problem = f"The base is red: {name} failed twice with no change made, so no fix can pass."
    remedy = f"If your own CI passes, the settings may be at fault: compare `{SETUP}` and `{VERIFY}` in {SETTINGS_PATH}"
    return Finding("fault", problem, f"{remedy} with what it installs and runs. Otherwise fix what the log shows.")


def _slowness(seconds: Mapping[str, int], limit: float) -> Iterator[Finding]:
    # `setup` runs before the agent and after it. Then the change is verified, perhaps with the earlier tests too.
    minutes = 2 * sum(seconds.values()) / 60
    if minutes > limit / 2:
        problem = f"These commands would take {minutes:.1f} of a fix's {limit:g} minutes, even at the first try."
        yield Finding("warning", problem, f"To leave the agent time, {_more_time(limit + 2 * minutes)}")


def _more_time(minutes: float) -> str:
    return f"put this in {SETTINGS_PATH}:\nlimits: {{agent-minutes: {math.ceil(minutes)}}}"
