"""What a proposal is made from, and what it holds. A file that cannot be read only makes the proposal say less."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.settings.plain_yaml import read_yaml

Command = list[str]  # The words of one shell command.


@dataclass(frozen=True)
class Toolchain:
    setup: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    lock: tuple[str, ...] = ()
    skip_paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class Project:
    root: Path
    locks: dict[str, str]  # The text of each lock file, by name.
    jobs: list[list[Command]]  # What each job of its CI runs. The likeliest to hold the main tests comes first.

    def has(self, file: str) -> bool:
        """Whether the project has this file, under a name that a command can hold as it is."""
        return is_plain_path(file) and (self.root / file).is_file()

    def job_that(self, runs: Callable[[Command], object]) -> list[Command]:
        """Returns the commands of the first job that has such a command."""
        return next((job for job in self.jobs if any(map(runs, job))), [])


def is_plain_path(word: str) -> bool:
    return re.fullmatch(r"[\w.][\w./-]{0,200}", word, re.ASCII) is not None and ".." not in word


def after_a_change_to(manifests: str, *commands: str) -> tuple[str]:
    """Returns a line that runs the commands only if the manifests differ from the default branch's.

    Otherwise another release of a tool might rewrite a sound lock file. Earlier commits of the pull request count too.
    """
    return (f"git diff --quiet --merge-base origin/HEAD -- {manifests} || ({' && '.join(commands)})",)


def read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def read_all(root: Path, *patterns: str) -> list[str]:
    """Returns the text of each file that matches one of these globs."""
    return [read(path) for pattern in patterns for path in sorted(root.glob(pattern)) if path.is_file()]


def load(path: Path) -> dict[str, Any]:
    """Returns the mapping in a TOML, JSON, INI or YAML file. It is empty if the file cannot be parsed."""
    parsers: dict[str, Callable[[str], Any]] = {".toml": tomllib.loads, ".json": json.loads, ".ini": _parse_ini}
    try:
        document = parsers[path.suffix](read(path)) if path.suffix in parsers else read_yaml(read(path), path.name)
    except (ValueError, configparser.Error, UsageError):
        return {}
    return table(document)


def _parse_ini(text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def table(document: Any, *keys: str) -> dict[str, Any]:
    """Returns the mapping under these nested keys, or an empty one."""
    if not isinstance(document, dict):
        return {}
    return table(document.get(keys[0]), *keys[1:]) if keys else document


def first_group(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""
