"""Gathers what the pipeline itself observes of a change, as opposed to what the agent says."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Literal, NamedTuple, TypeVar

from pipeline.exchange import inline_tests, terms
from pipeline.git import Merged
from pipeline.messages.escape import clip, last_lines
from pipeline.protocol.orders import Evidence, OldCode, OwnTests, Undone
from pipeline.protocol.proofs import Duty, ProofRun, Proven
from pipeline.protocol.tasks import Task
from pipeline.work import old_tests, proofs, suites
from pipeline.work.beside import Later
from pipeline.work.clones import Clone
from pipeline.work.hunks import Undoing
from pipeline.work.job import Job, OutOfTime
from pipeline.work.verify import Verifier
from pipeline.work.workspace import Workspace

T = TypeVar("T")

MAX_PATHS = 100
MAX_NAMES = 20
MAX_LOG_CHARS = 1500

# What compilers and interpreters say when a test uses a file or a name that only the change adds.
_NOT_LOADED = re.compile(
    r"\b(?:Import|ModuleNotFound|Syntax|Load)Error\b|errors? during collection|can't open file"
    r"|Cannot find (?:module|package)|does not provide an export|Failed to resolve import|error [TC]S\d+"
    r"|error\[E\d+\]|could not compile|\[(?:build|setup) failed\]|cannot find symbol|COMPILATION ERROR"
    r"|[Uu]nresolved reference|undefined reference to|undeclared|command not found|: not found$|no tests ran",
    re.MULTILINE,
)
# The same, but each of these may as well be the very fault that the change fixes.
_MISSING_NAME = re.compile(
    r"(?:has no attribute|unexpected keyword argument|NameError: name|undefined method|uninitialized constant"
    r"|Call to undefined \w+) (?:\w+::)*[`']?(\w+)|\b(\w++)\)? is not (?:a function|a constructor|defined)"
)
_INLINE_TEST = re.compile(rf"(?m)^\+\s*(?:{inline_tests.OPENING})".encode())


class _Tested(NamedTuple):
    result: Literal["passes", "fails", "unknown"]
    output: str = ""


def of_commands(space: Workspace, verifier: Verifier) -> Evidence:
    return Evidence(
        verified=verifier.commands,
        flaky=tuple(map(space.clean, verifier.flaky)),
        dropped=_publishable_paths(space, verifier.dropped),
        left_out=_publishable_paths(space, verifier.left_out),
        base_run=space.suites.known_of_base,
    )


class Proofs:
    """Starts the order's required proofs on a changed tree."""

    def __init__(self, space: Workspace, start: Merged, tree: str) -> None:
        self._space, self.changes = space, space.objects.changes(start.tree, tree)
        self._runs = [proofs.start(space, duty.proof, space.clones.ready(tree)) for duty in space.order.duties]

    def result(self) -> tuple[Proven, ...]:
        return tuple(
            Proven(duty=duty, after=run.result(), edited=proofs.may_use(self._space, duty.proof, self.changes))
            for duty, run in zip(self._space.order.duties, self._runs, strict=True)
        )


class Observations:
    """Starts every run on an agent's change, to go beside `fix.verify`. Only the proofs decide anything."""

    def __init__(self, space: Workspace, verifier: Verifier, start: Merged, tree: str, own_command: str) -> None:
        self._space, self._verifier, self._start, self._tree, self._command = space, verifier, start, tree, own_command
        order, objects, fork_point = space.order, space.objects, space.fork_point
        self.proofs = Proofs(space, start, tree)
        self._changes = changes = {entry.path: entry for entry in self.proofs.changes}
        self._tests = [changes[path] for path in terms.matching(space.config.fix.test_paths, changes)]
        self._old_tree = objects.graft(start.tree, self._tests) if self._tests else start.tree
        self._of_pull = objects.changes(fork_point, tree) if fork_point and order.task.is_verified else []

        self._old_tests = None
        if fork_point and verifier.commands:
            self._old_tests = old_tests.OnTheChange(space, space.clones.ready(tree), fork_point, self._of_pull)
        self._on_change = self._start_tests(space.clones.ready(tree)) if own_command else None
        has_both = any(not entry.deleted for entry in self._tests) and len(self._tests) < len(changes)
        is_tried = has_both and (own_command or (order.task is Task.FIX and verifier.commands))
        self._on_old_code = self._start_tests(space.clones.ready(start.tree), self._old_tree) if is_tried else None
        self._before = [self._start_before(duty) for duty in order.duties if order.task is Task.FIX]
        scripts = [
            each for each in (own_command, *(duty.proof.run for duty in order.duties if not duty.is_disputed)) if each
        ]
        is_own_work = order.task in (Task.FIX, Task.REWORK) and len(terms.parents(order)) == 1
        self._undoing = (
            Undoing(space, space.clones.ready(tree), start.tree, scripts) if scripts and is_own_work else None
        )

    def gather(self, objection: str) -> Evidence:
        """Waits for the runs. Call it once the change has passed."""
        space, proven = self._space, self.proofs.result()
        if self._before:
            befores = (_if_in_time(before, None) for before in self._before)
            proven = tuple(
                each.model_copy(
                    update={
                        "before": ran,
                        "is_before_from_triage": ran is not None and ran is space.order.reproduced_on_commit,
                    }
                )
                for each, ran in zip(proven, befores, strict=True)
            )
        own = _if_in_time(self._own_tests, None)
        untried: tuple[OldCode, str] = ("untried", "")
        old_code, log = untried if own and not own.passes else _if_in_time(self._old_code, untried)
        names = [entry.path for entry in self._tests if not entry.deleted]
        return Evidence(
            old_tests=_if_in_time(self._old_tests.result, None) if self._old_tests else None,
            undone=self._undoing.result() if self._undoing else Undone(),
            refreshed=_publishable_paths(space, self._verifier.refreshed.intersection(self._changes)),
            tests=_publishable_paths(space, names),
            deleted_tests=_publishable_paths(space, (entry.path for entry in self._tests if entry.deleted)),
            has_inline_tests=not names and bool(_INLINE_TEST.search(self._diff())),
            altered_inline_tests=_publishable_paths(space, old_tests.altered_inline_tests(space, self._of_pull)),
            own_tests=own,
            old_code=old_code,
            old_code_log=last_lines(log, MAX_LOG_CHARS),
            proofs=proven,
            proof_wrong=clip(objection, MAX_LOG_CHARS) if proven else "",
            **of_commands(space, self._verifier).model_dump(exclude_unset=True),
        )

    def _start_before(self, duty: Duty) -> Callable[[], ProofRun]:
        """Starts the proof on the old code with the change's tests, as those alone may have made it pass."""
        space, earlier = self._space, self._space.order.reproduced_on_commit
        if earlier and earlier.proof == duty.proof and not self._may_tests_sway(duty):
            return lambda: earlier
        return proofs.start(space, duty.proof, space.clones.ready(self._start.tree), self._old_tree).result

    def _may_tests_sway(self, duty: Duty) -> bool:
        """Whether the change's tests, and not its code, could be what makes this proof pass."""
        if len(self._tests) == len(self._changes) or proofs.may_run_tests(duty.proof, self._tests):
            return True
        counts = self._space.objects.git("diff", "--numstat", self._start.tree, self._old_tree)
        return any(row.split(b"\t")[1] != b"0" for row in counts.splitlines())  # A test loses a line.

    def _start_tests(self, ready: Clone, tree: str | None = None) -> Later[_Tested]:
        """Starts the agent's command for its tests, or else all of `fix.verify`."""
        clones, what = self._space.clones, f"the change's tests{' on the old code' if ready.tree != self._tree else ''}"

        def task(job: Job) -> _Tested:
            with clones.use(ready, tree=tree) as clone:
                if clone.failure:
                    return _Tested("unknown")
                if not self._command:
                    failure = suites.run_once(job, clones, clone)
                    return _Tested("fails", failure.output) if failure else _Tested("passes")
                ended = proofs.run_script(job, what, self._command, clones.sandbox(clone))
            output = job.clean(ended.stdout + ended.stderr).strip()
            return _Tested("unknown" if ended.timed_out else "fails" if ended.code else "passes", output)

        return self._space.beside.start(what, task)

    def _own_tests(self) -> OwnTests | None:
        if not self._on_change:
            return None
        tested = self._on_change.result()
        return OwnTests(
            command=self._command,
            passes=tested.result == "passes",
            output=last_lines(tested.output, MAX_LOG_CHARS // 2),
        )

    def _old_code(self) -> tuple[OldCode, str]:
        space, verifier = self._space, self._verifier
        if not self._on_old_code:
            is_all = space.order.task is Task.FIX and verifier.commands and len(self._tests) == len(self._changes)
            return "passes" if is_all else "untried", ""  # The old code with these tests is the tree that has passed.
        tested = self._on_old_code.result()
        if tested.result == "passes" and space.config.setup:  # Perhaps only because `setup` builds the tests.
            tested = self._start_tests(space.clones.ready(self._old_tree)).result()
        if tested.result != "fails" or (verifier.flaky and not self._command):
            return "passes" if tested.result == "passes" else "untried", ""
        if self._stops_at_a_new_name(tested.output):
            return "not loaded", tested.output
        if not self._command and any(space.suites.all_runs(self._start.tree)):
            return "fails anyway", ""
        return "fails", tested.output

    def _stops_at_a_new_name(self, output: str) -> bool:
        """Whether the tests miss something that only the change brings, and so never get to the behaviour."""
        missing = {"".join(groups) for groups in _MISSING_NAME.findall(output)}
        return bool(_NOT_LOADED.search(output)) or any(map(self._is_new_name, sorted(missing)[:MAX_NAMES]))

    def _is_new_name(self, name: str) -> bool:
        """Whether the change's code has this name, while the old versions of the same files do not."""
        paths = sorted(self._changes.keys() - {entry.path for entry in self._tests})[:MAX_PATHS]

        def is_in(tree: str) -> bool:
            return not self._space.objects.attempt(
                "grep", "--quiet", "--word-regexp", "-e", name, tree, "--", *paths
            ).returncode

        return is_in(self._tree) and not is_in(self._start.tree)

    def _diff(self) -> bytes:
        return self._space.objects.diff(self._start.tree, self._tree, "-U0")


def _if_in_time(result: Callable[[], T], otherwise: T) -> T:
    """Returns `otherwise` if time runs out, as a change is good without its evidence."""
    with suppress(OutOfTime):
        return result()
    return otherwise


def _publishable_paths(space: Workspace, paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(space.clean, sorted(paths)[:MAX_PATHS]))
