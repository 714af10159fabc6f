"""The repository's instructions for agents, in the version that maintainers have merged."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline.exchange import sizes, terms
from pipeline.git.objects import SUBMODULE, TreeEntry
from pipeline.messages.escape import clip, one_line
from pipeline.work.job import Job

MAX_GUIDELINE_CHARS = 100_000
MAX_PASTED_FILES = 30
MAX_LISTED_FILES = 200
MAX_TOTAL_BYTES = 20 * 1024 * 1024
MAX_IMPORT_DEPTH = 5
MAX_EXAMPLES = 5

# Patterns as in .gitignore.
_FOR_FOLDERS = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "GEMINI.md", "**/.claude/rules/**/*.md", ".cursorrules"),
    *("**/.cursor/rules/**/*.mdc", "/.github/instructions/**/*.md"),
)
_FRAGMENTS = (
    *("changelog.d/", "newsfragments/", "/.changeset/", "/.changes/unreleased/", "/releasenotes/notes/"),
    *("/changelog/", "/changelogs/", "/changes/", "/news/", "/Misc/NEWS.d/next/"),
)
_IMPORT = re.compile(r"(?<![\w`])@((?:\.{1,2}/)*[\w.-]+(?:/[\w.-]+)*)")
_DESCRIPTION = re.compile(r"(?ms)\A---\s*$.*?^description:[ \t]*[>|]?-?(.*?)^(?=\S)")


@dataclass(frozen=True)
class Instructions:
    conventions: dict[str, str]  # For every prompt, by path.
    listed: str  # A line for each other file. They lie in `folder`.
    folder: Path
    changelog: str  # The paths that show how the project records a change.


def gather(job: Job, folder: Path) -> Instructions:
    """Reads the files for the prompt, and lays those of other folders and the skills in `folder`."""
    commit = job.order.trusted  # gate: base-instructions
    entries = {entry.path: entry for entry in job.store.entries(commit) if entry.mode != SUBMODULE}
    named = [path for wanted in job.config.fix.guidelines for path in _spelled_like(wanted, entries)]
    pasted = _with_imports(job, named, entries)
    # CLAUDE.md is often a link to AGENTS.md, and one copy is enough.
    first_paths = {text: path for path, text in reversed(pasted.items())}
    conventions = {path: clip(text, MAX_GUIDELINE_CHARS) for text, path in reversed(first_paths.items())}

    own = [path for path in entries if not re.search(r"(?:^|/)(?:node_modules|vendor)/", path)]
    nested = [path for path in terms.matching(_FOR_FOLDERS, own) if path not in pasted][:MAX_LISTED_FILES]
    skills = job.texts(commit, terms.matching(["SKILL.md"], own)[:MAX_LISTED_FILES])
    skill_folders = tuple(f"{posixpath.dirname(path)}/" for path in skills)
    of_skills = [path for path in entries if path.startswith(skill_folders)]
    _lay(job, folder, [entries[path] for path in [*_with_imports(job, nested, entries), *skills]])
    _lay(job, folder, [entries[path] for path in of_skills])
    lines = [*nested, *(f"{path}: a skill. {_description(text)}" for path, text in skills.items())]
    return Instructions(dict(list(conventions.items())[:MAX_PASTED_FILES]), "\n".join(lines), folder, _changelog(own))


def _changelog(paths: list[str]) -> str:
    """A few files from the folders of changelog fragments, or else the changelog itself."""
    fragments = terms.matching(_FRAGMENTS, paths)
    guides = [path for path in fragments if re.search(r"(?i)/[._]?(?:readme|template|towncrier|config)[^/]*$", path)]
    examples = [path for path in fragments if path not in guides][-MAX_EXAMPLES:]
    whole = (
        path for path in paths if re.fullmatch(r"(?i)(?:docs?/)?(?:changelog|changes|history|news)(?:\.\w+)?", path)
    )
    return "\n".join([*guides[:MAX_EXAMPLES], *examples] or whole)


def _spelled_like(wanted: str, paths: Iterable[str]) -> list[str]:
    """The paths that are `wanted`, or lie in it. As on GitHub, letter case and the kind of markup do not matter."""
    stem = re.escape(re.sub(r"(?i)\.md$", "", wanted))
    form = re.compile(rf"{stem}(?:\.(?:md|rst|txt|adoc))?|{re.escape(wanted)}/.+", re.IGNORECASE)
    return [path for path in paths if form.fullmatch(path)]


def _with_imports(job: Job, paths: list[str], entries: dict[str, TreeEntry]) -> dict[str, str]:
    """The texts of these files in their order, and then of those that they import with `@path`."""
    found: dict[str, str] = {}
    for _ in range(MAX_IMPORT_DEPTH + 1):
        texts = job.texts(job.order.trusted, paths)
        found |= {path: texts[path] for path in paths if path in texts}
        imports = (each for path, text in texts.items() for each in _imports(path, text))
        paths = [path for path in dict.fromkeys(imports) if path in entries and path not in found]
    return found


def _imports(path: str, text: str) -> Iterator[str]:
    prose = re.sub(r"(?ms)^ *```.*?^ *```", "", text)
    for name in _IMPORT.findall(prose):
        yield posixpath.normpath(posixpath.join(posixpath.dirname(path), name.rstrip(".")))


def _description(skill: str) -> str:
    found = _DESCRIPTION.search(skill[:5000])
    return one_line(found[1], 300) if found else ""


def _lay(job: Job, folder: Path, entries: list[TreeEntry]) -> None:
    if not entries or sizes.total_size(job.store, (entry.id for entry in entries)) > MAX_TOTAL_BYTES:
        return
    programs = {entry.path for entry in entries if entry.mode == "100755"}
    for path, content in job.store.read(job.order.trusted, [entry.path for entry in entries]).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        (folder / path).chmod(0o755 if path in programs else 0o644)
