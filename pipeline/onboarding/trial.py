"""`doctor --run`: what a fix runs, in the same workspace and order, with no agent and no change."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.config import SETTINGS_PATH
from pipeline.engine.exchange import terms
from pipeline.engine.work.workspace import FailedCommand, OutOfTime, Workspace
from pipeline.git import Store
from pipeline.messages.escape import code
from pipeline.onboarding.causes import SETUP, VERIFY, cure_for
from pipeline.onboarding.doctor import Finding
from pipeline.protocol import keys
from pipeline.protocol.orders import Order
from pipeline.protocol.tasks import Stage, Task
from pipeline.sandbox import never

LOCK = "fix.lock"


@dataclass(frozen=True)
class Subject:
    store: Store
    branch: str
    commit: str
    settings: str
    description: str


@dataclass(frozen=True)
class Ran:
    """One command. It has a log only if it failed."""

    setting: str
    command: str
    seconds: float
    log: str = ""


@dataclass(frozen=True)
class _Failure:
    setting: str
    failed: FailedCommand


def try_commands(
    subject: Subject, environ: Mapping[str, str], scratch: Path, tell: Callable[[Ran], None]
) -> Iterator[Finding]:
    """What would stop or spoil every fix that starts from there."""
    order = Order(
        commit=subject.commit,
        base=subject.commit,
        default=subject.commit,
        base_branch=subject.branch,
        default_branch=subject.branch,
        repository=subject.store.repository,
        number=0,
        lease=0,
        key=keys.NONE,
        worker="doctor",
        stage=Stage.FIX,
        task=Task.FIX,
        settings=subject.settings,
    )
    space = Workspace(order, subject.store, environ, never, scratch)
    space.begin()
    for lack in space.order.passages:  # What the workspace would tell the agent.
        yield Finding("warning", lack.text, "If the tests need it, correct its address or the token's access to it.")
    try:
        yield from _Trial(space, tell).findings()
    except OutOfTime:
        minutes = space.config.limits.agent_minutes
        problem = f"The commands did not end within the {minutes:g} minutes that one piece of work has."
        yield Finding("fault", problem, f"If none of them hangs, {_more_time(minutes * 2)}")


class _Trial:
    def __init__(self, space: Workspace, tell: Callable[[Ran], None]) -> None:
        self._space, self._config, self._tell = space, space.config, tell
        self._tree = space.order.commit
        self._flaky: list[_Failure] = []
        self._rewritten: dict[str, list[str]] = {}  # By setting.
        self._seconds: dict[str, float] = {}  # By setting, of its latest run.

    def findings(self) -> Iterator[Finding]:
        started = time.monotonic()
        # `setup` runs before the agent, and again in the same HOME on the checkout that is verified.
        failure = self._twice(SETUP)
        installed, before_agent = not failure, time.monotonic() - started
        failure = failure or self._twice(LOCK, SETUP, VERIFY)
        rewritten = self._rewritten.copy()
        if not failure and rewritten.get(VERIFY):
            self._tree = self._space.worktree.collect(new_files=False)
            failure = self._twice(SETUP, VERIFY)

        for each in self._flaky:
            problem = f"{self._name(each)} is flaky: it failed, and passed when it was run again."
            yield Finding("warning", problem, "Mend or leave out what failed, or it will hold up some fixes.")
        yield from self._rewrites(rewritten, again=[] if failure else self._rewritten.get(VERIFY, []))
        if failure:
            yield self._fault(failure, installed)
        elif not self._config.fix.verify:
            problem = "`fix.verify` is empty, so nothing is tested before a push."
            yield Finding("warning", problem, f"Put your test command there, in {SETTINGS_PATH}.")
        else:
            yield from self._slowness(before_agent)

    def _twice(self, *settings: str) -> _Failure | None:
        first = self._once(settings)
        second = first and self._once(settings)
        if first and not second:
            self._flaky.append(first)
        return second

    def _once(self, settings: Sequence[str]) -> _Failure | None:
        space, fix = self._space, self._config.fix
        commands = {LOCK: fix.lock, SETUP: self._config.setup, VERIFY: fix.verify}
        space.worktree.reset(space.order.commit, self._tree)
        for setting in settings:
            space.worktree.mark()
            started = time.monotonic()
            for command in commands[setting]:
                if failed := self._run(setting, command):
                    return _Failure(setting, failed)
            self._seconds[setting] = time.monotonic() - started
            self._rewritten[setting] = space.worktree.rewritten()
        return None

    def _run(self, setting: str, command: str) -> FailedCommand | None:
        started, shown = time.monotonic(), self._space.clean(command)
        try:
            failed = self._space.run([command], network=setting != VERIFY)
        except OutOfTime as error:
            self._tell(Ran(setting, shown, time.monotonic() - started, f"{error.log}\n(out of time)".strip()))
            raise
        self._tell(Ran(setting, shown, time.monotonic() - started, failed.log if failed else ""))
        return failed

    def _name(self, failure: _Failure) -> str:
        return f"{code(self._space.clean(failure.failed.command))} in `{failure.setting}`"

    def _fault(self, failure: _Failure, installed: bool) -> Finding:
        space, name = self._space, self._name(failure)
        if installed and failure.setting == SETUP:
            problem = f"{name} passed at first, and fails now. A fix runs it several times, with the same HOME."
            return Finding("fault", problem, "Write it so that it can be repeated, as with `mkdir -p` or `ln -sf`.")
        space.worktree.reset(space.order.commit, space.order.commit)
        if cure := cure_for(space, failure.setting, failure.failed):
            return Finding("fault", f"{name} failed twice.", cure)
        if space.order.passages:
            return Finding("fault", f"{name} failed twice.", "First get the submodules that the clone lacks.")
        problem = f"The base is red: {name} failed twice with no change made, so no fix can pass."
        return Finding("fault", problem, f"Mend what the log shows, or correct the command in {SETTINGS_PATH}.")

    def _rewrites(self, first: dict[str, list[str]], again: list[str]) -> Iterator[Finding]:
        commit = "Run it yourself and commit the result, or stop tracking them."
        if again:
            problem = f"`{VERIFY}` rewrites tracked files on every run, so no fix can pass: {terms.listed(again)}."
            yield Finding("fault", problem, "Stop tracking them, or change the command.")
        elif paths := first.get(VERIFY):
            problem = f"`{VERIFY}` rewrites tracked files, which every fix would carry: {terms.listed(paths)}."
            yield Finding("warning", problem, commit)
        if paths := first.get(LOCK):
            problem = f"`{LOCK}` rewrites tracked files, which every fix would carry: {terms.listed(paths)}."
            yield Finding("warning", problem, commit)
        if paths := first.get(SETUP):
            problem = f"`{SETUP}` rewrites tracked files, so what is tested is not what is committed: "
            yield Finding("warning", f"{problem}{terms.listed(paths)}.", commit)

    def _slowness(self, before_agent: float) -> Iterator[Finding]:
        # The change is verified, and then its tests are run on the old code.
        minutes, limit = (before_agent + 2 * sum(self._seconds.values())) / 60, self._config.limits.agent_minutes
        if minutes > limit / 2:
            problem = f"These commands would take {minutes:.1f} of a fix's {limit:g} minutes, even at the first try."
            yield Finding("warning", problem, f"To leave the agent time, {_more_time(limit + 2 * minutes)}")


def _more_time(minutes: float) -> str:
    return f"put this in {SETTINGS_PATH}:\nlimits: {{agent-minutes: {math.ceil(minutes)}}}"
