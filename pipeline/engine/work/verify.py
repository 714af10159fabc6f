"""Runs `fix.verify` on a fresh checkout of a tree, so that it proves something about the tree alone."""

import re
from contextlib import suppress
from dataclasses import dataclass

from pipeline.engine.exchange import terms
from pipeline.engine.work.workspace import OutOfTime, Workspace
from pipeline.git import Merged
from pipeline.protocol.orders import Evidence
from pipeline.protocol.tasks import Task

_MARKER = re.compile(rb"^(?:<{7} |={7}\r?$|>{7} )", re.MULTILINE)
MAX_TESTS = 100


@dataclass(frozen=True)
class Problem:
    summary: str
    log: str = ""
    final: bool = False  # No agent can mend it.


def verify(space: Workspace, tree: str) -> tuple[str, Problem | None]:
    """The tree as `verify` leaves it, and why it does not pass.

    A formatter rewrites files, and the commands after it test the new ones. So the rewritten tree is taken
    up, and has to pass in its turn without being rewritten again.
    """
    commands, worktree = terms.verify_commands(space.order, space.config), space.worktree
    if not commands:
        return tree, None
    left_out = worktree.left_out()
    for _ in range(2):
        worktree.reset(space.order.commit, tree)
        failure = space.set_up()
        worktree.mark()
        failure = failure or space.run(commands, network=False)  # gate: verify
        rewritten = [] if failure else worktree.rewritten()
        if not rewritten:
            break
        tree = worktree.collect(new_files=False)
    else:
        summary = f"`fix.verify` rewrites {terms.listed(rewritten)} on every run, so no tree can be verified."
        return tree, Problem(space.clean(f"{summary} Stop tracking those files, or change the command."), final=True)
    if not failure:
        return tree, None
    worktree.mark()
    summary = f"`{failure.command}` fails on a fresh checkout of the change."
    if missing := set(left_out) - set(worktree.left_out()):
        summary += f" These files are ignored, so they are not part of it: {terms.listed(missing)}."
    return tree, Problem(space.clean(summary), failure.log)


def leftover_markers(space: Workspace, start: Merged, tree: str) -> Problem | None:
    """A file may rightly hold lines that look like markers, so those of the two parents are allowed for."""
    paths = [entry.path for entry in start.conflicts]
    now, *parents = (space.objects.read(side, paths) for side in (tree, space.order.commit, space.order.base))
    allowed = {path: sum(len(_MARKER.findall(side.get(path, b""))) for side in parents) for path in now}
    own = re.compile(rf"^[<>]{{7,}} ({space.order.commit}|{space.order.base})".encode(), re.MULTILINE)
    marked = [path for path, text in now.items() if own.search(text) or len(_MARKER.findall(text)) > allowed[path]]
    return Problem(space.clean(f"Conflict markers are left in {terms.listed(marked)}.")) if marked else None


def evidence(space: Workspace, start: Merged, tree: str) -> Evidence:
    commands = terms.verify_commands(space.order, space.config)
    changes = {entry.path: entry for entry in space.objects.changes(start.tree, tree)}
    tests = [changes[path] for path in terms.matching(space.config.fix.test_paths, changes)]
    names = tuple(space.clean(entry.path) for entry in tests if not entry.deleted)
    failed_before = None
    if space.order.task == Task.FIX and commands and names:
        if len(tests) == len(changes):  # The old code with these tests is the tree that has just passed.
            failed_before = False
        else:
            space.worktree.reset(space.order.commit, space.worktree.graft(start.tree, tests))
            with suppress(OutOfTime):  # The change is good without this.
                failed_before = None if space.set_up() else bool(space.run(commands, network=False))
    return Evidence(verified=commands, tests=names[:MAX_TESTS], failed_before=failed_before)
