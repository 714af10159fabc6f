"""Finds what a repair changes that an approval of its parent does not cover. It goes by git's objects alone."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, get_args

from pipeline.exchange import how_tests_run, inline_tests, manifests, sizes, terms
from pipeline.exchange.how_tests_run import Part, whole
from pipeline.git import Merged, Objects
from pipeline.git.objects import SUBMODULE, TreeEntry
from pipeline.protocol.orders import Difference, Order
from pipeline.protocol.tasks import Task
from pipeline.settings import Config

MAX_DIFFERENCES = 10
MAX_PATH_CHARS = 150
_MAX_READ_BYTES = 4 * 1024 * 1024

_Why = Literal["test", "test set-up", "not in conflict", "not in the diff", "also changed"]
_BY_IMPORTANCE: tuple[_Why, ...] = get_args(_Why)


def applies(order: Order) -> bool:
    """Whether an approval could carry over. The repair of a patch opens a new pull request, which has none yet."""
    return order.task is Task.REPAIR and not order.patch


def differences(order: Order, config: Config, objects: Objects, start: Merged, tree: str) -> tuple[Difference, ...]:
    """The changed files that the approval does not cover. `objects` has to hold the pull request's merge base."""
    changes = objects.changes(start.tree, tree)
    files = _Files(objects, config, {entry.path for entry in (*changes, *start.conflicts)})
    found = dict(_in_repair(order, files, changes) if start.clean else _in_merge(files, start, tree, changes))
    if found and start.clean:  # Whoever approves again has to see the whole repair.
        found = {**dict.fromkeys((entry.path for entry in changes), "also changed"), **found}
    deleted = {entry.path for entry in changes if entry.deleted}
    paths = sorted(found, key=lambda path: (_BY_IMPORTANCE.index(found[path]), path not in deleted, path))
    return tuple(Difference(path=_shortened(path), why=found[path]) for path in paths[:MAX_DIFFERENCES])


class _Files:
    """Knows which lines of these files are tests, and which decide how tests run."""

    def __init__(self, objects: Objects, config: Config, paths: Collection[str]) -> None:
        self.objects, self.config = objects, config
        self.set_up = how_tests_run.deciding(paths, config)
        runners = {path for path, part in how_tests_run.listed(self.set_up).items() if part is whole}
        self.tests = set(terms.matching(config.fix.test_paths, paths)) - runners

    def parts(self, path: str) -> Iterator[tuple[_Why, Part]]:
        yield "test", whole if path in self.tests else inline_tests.lines_of
        if path in self.set_up:
            yield "test set-up", self.set_up[path]

    def lines(self, file: TreeEntry | None, part: Part) -> list[str]:
        """The lines of the file that `part` selects. A file that is too large to read stands as its id."""
        if not file or file.deleted:
            return []
        if file.mode == SUBMODULE or sizes.total_size(self.objects, [file.id]) > _MAX_READ_BYTES:
            return part(file.id)
        return part(self.objects.git("cat-file", "blob", file.id).decode(errors="surrogateescape"))

    def why_stray(self, change: TreeEntry, otherwise: _Why) -> _Why:
        """The main reason to list a file that should not have changed. It reads no file: there may be many."""
        if change.path in self.tests and not change.before.deleted:
            return "test"
        return "test set-up" if self.set_up.get(change.path) is whole else otherwise


def _in_repair(order: Order, files: _Files, changes: Sequence[TreeEntry]) -> Iterator[tuple[str, _Why]]:
    fork = files.objects.merge_base(order.commit, order.base)
    approved = {entry.path for entry in files.objects.changes(fork, order.commit)} if fork else set()
    for change in changes:
        if change.path in approved:
            why = next((why for why, part in files.parts(change.path) if _alters(files, change, why, part)), None)
        else:
            why = files.why_stray(change, "not in the diff")
        if why and not (why == "not in the diff" and files.config.fix.lock and _is_lock_file(change)):
            yield change.path, why


def _alters(files: _Files, change: TreeEntry, why: _Why, part: Part) -> bool:
    old = files.lines(change.before, part)
    if why == "test" and not old:  # A file that held no test may gain some.
        return False
    return old != files.lines(change, part) or bool(old and change.mode != change.old_mode)


def _is_lock_file(change: TreeEntry) -> bool:
    """Whether the file has a lock file's name. Only the untrusted job sees what `fix.lock` really writes."""
    return change.mode == "100644" and manifests.is_lock_file(change.path)


def _in_merge(files: _Files, start: Merged, tree: str, changes: Sequence[TreeEntry]) -> Iterator[tuple[str, _Why]]:
    strays = (each for each in changes if each.path not in start.sides)
    yield from ((each.path, files.why_stray(each, "not in conflict")) for each in strays)
    # Leaving a conflict as git left it can drop a side too: git puts no markers into a binary file.
    resolved = {entry.path: entry for entry in files.objects.entries(tree, start.sides)}
    for path, sides in start.sides.items():
        result = resolved.get(path)
        has_new_mode = result and result.mode not in {side.mode for side in sides if side}
        for why, part in files.parts(path):
            base, ours, theirs, kept = (_counted(files.lines(file, part)) for file in (*sides, result))
            if why == "test" and not (ours or theirs):
                continue
            if not _keeps_both_sides(base, ours, theirs, kept) or (kept and has_new_mode):
                yield path, why
                break


def _counted(lines: list[str]) -> Counter[str]:
    return Counter(filter(None, map(str.rstrip, lines)))


def _keeps_both_sides(base: Counter[str], ours: Counter[str], theirs: Counter[str], kept: Counter[str]) -> bool:
    """Whether `kept` has every line that neither side removed, and none of its own, such as a mark to skip a test.

    If both sides add an import, one will do. If both add the same line to the body of a test, each needs its own.
    """
    added_by_both = (ours - base) & (theirs - base)
    shared = Counter(line for line in added_by_both.elements() if line == line.lstrip())
    return kept >= ours + theirs - base - shared and kept.keys() <= (ours + theirs).keys()


def _shortened(path: str) -> str:
    return terms.readable(path if len(path) <= MAX_PATH_CHARS else f"…{path[1 - MAX_PATH_CHARS :]}")
