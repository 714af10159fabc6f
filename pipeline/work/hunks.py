"""Undoes each part of a change in turn, to find the parts whose loss no test would notice."""

import ast
import posixpath
import re
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from pipeline.exchange import how_tests_run, inline_tests, manifests, sizes, terms
from pipeline.git.objects import TreeEntry
from pipeline.protocol.orders import Undone
from pipeline.work import proofs
from pipeline.work.beside import Later
from pipeline.work.clones import Clone
from pipeline.work.job import Job, OutOfTime
from pipeline.work.workspace import Workspace

MAX_TRIED = 10
MIN_SECONDS = 30  # The runs get this long, or as long as `fix.verify` takes beside them.
MAX_READ = 100  # Hunks. Each takes a parse of its file.
MAX_FILE_BYTES = 500_000

# Patterns as in .gitignore.
_NOT_CODE = (
    ".* doc/ docs/ documentation/ man/ changelog.d/ changelogs/ newsfragments/ /changelog/ /changes/ /news/",
    "*.md *.mdx *.rst *.adoc *.pyi *.d.ts *.snap README* LICEN[CS]E* COPYING* AUTHORS NOTICE",
    "CHANGELOG CHANGELOG.txt CHANGES CHANGES.txt NEWS NEWS.txt HISTORY HISTORY.txt",
)
_HEADER = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_STRING = r"""("(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)"""
_COMMENTS = {
    "c h cc cpp hpp cs go java js jsx mjs cjs ts tsx mts cts kt rs scala swift php dart zig css scss proto": (
        r"//[^\n]*|/\*.*?\*/"
    ),
    "py pyx rb sh bash pl r ex exs jl nix toml yml yaml cfg ini tf ps1": r"#[^\n]*",
    "sql lua hs": r"--[^\n]*",
    "html xml svg vue svelte": r"<!--.*?-->",
}


@dataclass(frozen=True)
class Hunk:
    file: TreeEntry
    lines: str  # In the new file, as `10-12`.
    undone: bytes | None  # The file without this hunk. None if the hunk is the whole of a new file.

    @property
    def kind(self) -> str:
        return _kind_of(self.file.path)


class _Edit(NamedTuple):
    at: int  # The index in the new file's lines.
    removed: list[bytes]
    added: list[bytes]


class Undoing:
    """Starts a test run for each undone part. A run lays its files over a copy of the change, with no `setup`."""

    def __init__(self, space: Workspace, ready: Clone, start: str, scripts: Sequence[str]) -> None:
        self._space, self._ready, self._scripts = space, ready, scripts
        files = _code_files(space, space.objects.changes(start, ready.tree))
        found = (hunk for file in files for hunk in _hunks(space, file))
        self._hunks = [hunk for hunk in islice(found, MAX_READ) if hunk]
        self._may_be_more = bool(list(islice(found, 1)))
        tried = self._hunks[:MAX_TRIED] if len(self._hunks) > 1 else []
        self._began = time.monotonic()
        self._whole = {
            kind: self._start([file.before for file in files if _kind_of(file.path) == kind])
            for kind in dict.fromkeys(hunk.kind for hunk in tried)
        }
        self._each = {hunk: self._start([self._entry(hunk)]) for hunk in tried}

    def result(self) -> Undone:
        """Waits for the runs, after `fix.verify` has ended."""
        deadline = (self._began if self._space.beside.is_possible() else time.monotonic()) + MIN_SECONDS
        # If undoing all of one language goes unnoticed, the tests may be running a stale build of it.
        whole = {kind: _noticed(later, deadline) for kind, later in self._whole.items()}
        if all(was is False for was in whole.values()):
            return Undone()
        live = {kind for kind, was in whole.items() if was or (any(whole.values()) and not self._space.config.setup)}
        noticed = {hunk: _noticed(later, deadline) for hunk, later in self._each.items() if hunk.kind in live}
        places = (f"{hunk.file.path}:{hunk.lines}" for hunk, was in noticed.items() if was is False)
        untried = len(self._hunks) - sum(was is not None for was in noticed.values())
        return Undone(unnoticed=tuple(map(self._space.clean, places)), untried=untried, may_be_more=self._may_be_more)

    def _entry(self, hunk: Hunk) -> TreeEntry:
        return (
            hunk.file.before
            if hunk.undone is None
            else replace(hunk.file, id=self._space.objects.write_blob(hunk.undone))
        )

    def _start(self, entries: list[TreeEntry]) -> Later[bool]:
        clones, tree = self._space.clones, self._space.objects.graft(self._ready.tree, entries)
        what = "the change's tests, with a part of it undone"

        def is_noticed(job: Job) -> bool:
            with clones.use(self._ready, tree=tree) as clone:
                runs = (proofs.run_script(job, what, script, clones.sandbox(clone)) for script in self._scripts)
                return any(ended.code or ended.timed_out for ended in runs)

        return self._space.beside.start(what, is_noticed)


def _noticed(later: Later[bool], deadline: float) -> bool | None:
    with suppress(OutOfTime):
        return later.result_by(deadline)
    return None


def _kind_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower().removeprefix(".")


def _code_files(space: Workspace, changes: Sequence[TreeEntry]) -> list[TreeEntry]:
    files = {each.path: each for each in changes if each.mode.startswith("100") and each.old_mode[:3] in ("100", "000")}
    others = {
        *terms.matching([*" ".join(_NOT_CODE).split(), *space.config.review.skip_paths], files),
        *terms.matching(space.config.fix.test_paths, files),
        *how_tests_run.listed(files),
        *manifests.among(files),
    }
    return [file for path, file in files.items() if path not in others]


def _hunks(space: Workspace, file: TreeEntry) -> Iterator[Hunk | None]:
    """Yields each hunk of the file, without context, or None for one that changes only comments or tests."""
    objects, is_new = space.objects, file.before.deleted
    if sizes.total_size(objects, [file.id] if is_new else [file.id, file.old_id]) > MAX_FILE_BYTES:
        return
    new = objects.git("cat-file", "blob", file.id)
    if b"\0" in new:
        return
    meaning, new_lines = _meaning(file.path, new), _lines(new)
    if is_new:
        yield Hunk(file, _span(1, len(new_lines)), None) if meaning != _meaning(file.path, b"") else None
        return
    old_lines = _lines(objects.git("cat-file", "blob", file.old_id))
    diff = objects.git("diff", "--no-ext-diff", "-U0", file.old_id, file.id)
    for part in _with_moves_joined(_edits(diff, old_lines, new_lines)):
        lines = new_lines.copy()
        for edit in sorted(part, reverse=True):
            lines[edit.at : edit.at + len(edit.added)] = edit.removed
        at, _, added = part[0]
        undone, span = b"".join(lines), _span(at + 1 if added else max(at, 1), len(added))
        yield Hunk(file, span, undone) if _meaning(file.path, undone) != meaning else None


def _edits(diff: bytes, old_lines: list[bytes], new_lines: list[bytes]) -> list[_Edit]:
    edits = []
    for header in _HEADER.findall(diff):
        old_first, old_count, first, count = (int(number or 1) for number in header)
        at = first - 1 if count else first  # A hunk that only removes lines is placed by the line before it.
        edits.append(_Edit(at, old_lines[old_first - 1 : old_first - 1 + old_count], new_lines[at : at + count]))
    return edits


def _with_moves_joined(edits: list[_Edit]) -> list[list[_Edit]]:
    """Pairs the two halves of a move. Undoing only the removal would leave the lines twice, which tests rarely see."""

    def text(lines: list[bytes]) -> bytes:
        return b" ".join(b"".join(lines).split())

    arrivals = {text(edit.added): edit for edit in edits if not edit.removed}
    parts = {edit.at: [edit] for edit in edits}
    for edit in edits:
        if not edit.added and (arrival := arrivals.pop(text(edit.removed), None)):
            parts[arrival.at] += parts.pop(edit.at)
    return list(parts.values())


def _lines(content: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def _span(first: int, count: int) -> str:
    return f"{first}-{first + count - 1}" if count > 1 else str(first)


def _meaning(path: str, content: bytes) -> str:
    """The file without its comments, docstrings, blank lines and tests."""
    text, kind = content.decode("utf-8-sig", errors="replace"), _kind_of(path)
    if kind == "py":
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
            return ast.dump(_WithoutDocstrings().visit(ast.parse(text)))
    text = "\n".join(inline_tests.without(text))
    for comment in (form for kinds, form in _COMMENTS.items() if kind in kinds.split()):
        text = re.sub(f"{_STRING}|{comment}", lambda found: found[1] or "", text, flags=re.DOTALL)
    return "\n".join(line.rstrip() for line in text.split("\n") if line.strip())


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str) else node
