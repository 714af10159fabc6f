"""Runs the base's tests on a change that touches them, since an edit of the tests can hide what the change breaks."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from pipeline.exchange import how_tests_run, inline_tests, sizes, terms
from pipeline.git.objects import SUBMODULE, TreeEntry
from pipeline.protocol.orders import OldTests
from pipeline.work import suites
from pipeline.work.clones import Clone
from pipeline.work.excerpt import excerpt
from pipeline.work.job import VERIFY, FailedCommand, Job
from pipeline.work.workspace import Workspace

MAX_LOG_CHARS = 1500
MIN_SECONDS = 60
MAX_READ_BYTES = 4 * 1024 * 1024
MAX_READ_FILES = 200

# What lets a new test file sway the others: it ends the run, or changes a module as soon as it is loaded.
_REACHES_OUT = re.compile(
    r"(?m)\b(?:TestMain|os\._exit|os\.Exit|sys\.exit|process\.exit|sys\.modules|pytest_\w+|atexit|load_tests)\b"
    r"|^func init\(|^(?:setattr\(|del |[\w.]+\.\w+ *=[^=]|.*\.start\(\))|\.only\("
)


class OnTheChange:
    """Starts `fix.verify` on a copy of the change, with the tests and their set-up as they were at `fork_point`."""

    def __init__(self, space: Workspace, ready: Clone, fork_point: str, changes: Sequence[TreeEntry]) -> None:
        self._space, self._fork_point = space, fork_point
        self._entries = _to_put_back(space, changes)
        tree = space.objects.graft(ready.tree, (entry.before for entry in self._entries)) if self._entries else ""

        def fails_twice(job: Job) -> list[FailedCommand]:
            for _ in range(2):
                with space.clones.use(ready, tree=tree) as clone:
                    if not (failure := suites.run_once(job, space.clones, clone)):
                        break
            return [failure] if failure else []

        # If it changes nothing else, that is the base itself.
        is_needed = 0 < len(self._entries) < len(changes)
        self._later = space.beside.start("the base's tests on the change", fails_twice) if is_needed else None

    def result(self) -> OldTests | None:
        """Waits for the runs, after `fix.verify` has ended. A test that was taken away may be one that now hangs."""
        space, seconds = self._space, MIN_SECONDS + 4 * self._space.seconds.get("verify", 0)
        failures = self._later.result_by(time.monotonic() + seconds) if self._later else []
        if failures == [] or (failures and failures[0].setting != VERIFY):
            return None
        if any(space.suites.all_runs(self._fork_point)):
            return None
        # New files come last, since nearly every change has some.
        paths = [entry.path for entry in sorted(self._entries, key=lambda entry: entry.before.deleted)]
        named = tuple(map(space.clean, paths[:100]))
        if not failures:
            return OldTests(paths=named, command=VERIFY, log=f"It was stopped after {seconds:g} s.", has_ended=False)
        return OldTests(
            paths=named, command=space.clean(failures[0].command), log=excerpt(failures[0].output, MAX_LOG_CHARS)
        )


def _to_put_back(space: Workspace, changes: Sequence[TreeEntry]) -> list[TreeEntry]:
    """The changes to tests and to what decides how they run, or none if the change only adds plain tests."""
    entries = {entry.path: entry for entry in changes if SUBMODULE not in (entry.mode, entry.old_mode)}
    tests = [entries[path] for path in terms.matching(space.config.fix.test_paths, entries)]
    deciding = how_tests_run.deciding(entries, space.config)
    set_up = [entries[path] for path, part in deciding.items() if _differs(space, entries[path], part)]
    new = (_text(space, entry) for entry in tests[:MAX_READ_FILES])
    if set_up or any(not entry.before.deleted for entry in tests) or any(map(_REACHES_OUT.search, new)):
        return list(dict.fromkeys([*tests, *set_up]))
    return []


def _differs(space: Workspace, entry: TreeEntry, part: how_tests_run.Part) -> bool:
    return part is how_tests_run.whole or part(_text(space, entry.before)) != part(_text(space, entry))


def altered_inline_tests(space: Workspace, changes: Sequence[TreeEntry]) -> Iterator[str]:
    """Yields the source files that lose a line of a test, or gain a mark to skip one. We cannot put those back."""
    entries = {entry.path: entry for entry in changes[:MAX_READ_FILES] if entry.old_mode.startswith("100")}
    for path in entries.keys() - set(terms.matching([*space.config.fix.test_paths, "*.md", "*.rst"], entries)):
        if old := Counter(map(str.strip, inline_tests.lines_of(_text(space, entries[path].before)))):
            new = Counter(map(str.strip, inline_tests.lines_of(_text(space, entries[path]))))
            if any(old - new) or any(re.search(r"#\[(?:ignore|should_panic|cfg)|\+SKIP", line) for line in new - old):
                yield path


def _text(space: Workspace, entry: TreeEntry) -> str:
    if entry.deleted or entry.mode == SUBMODULE or sizes.total_size(space.objects, [entry.id]) > MAX_READ_BYTES:
        return ""
    return space.objects.git("cat-file", "blob", entry.id).decode(errors="replace")
