"""Workflow files and expressions, as GitHub's own npm packages read them in one long-lived node process."""

import atexit
import hashlib
import json
import re
import shutil
import subprocess
from functools import cache, lru_cache
from pathlib import Path

import yaml

from tests.tools import package, unavailable

_STATUS_CALL = re.compile(r"\b(success|failure|cancelled|always)\s*\(", re.I)
_STRING = re.compile(r"'((?:[^']|'')*)'")
_NEWER_THAN_THE_PARSER = "Unexpected value 'cache-mode'"


class Invalid(Exception):
    """GitHub would refuse this workflow."""


class NotModelled(Exception):
    """GitHub would play this, and the stand-in cannot."""


@cache
def node():
    folders = package("@actions/expressions"), package("@actions/workflow-parser")
    command = [shutil.which("node") or unavailable("node is missing."), Path(__file__).with_suffix(".mjs"), *folders]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    atexit.register(process.communicate)
    return process


def _ask(verb, about, **request):
    reply = json.loads(_reply_to(json.dumps({"verb": verb, **request})))
    if "error" in reply:
        raise Invalid(f"{reply['error']} in {about}")
    return reply["answer"]


@lru_cache(maxsize=2048)
def _reply_to(request):
    print(request, file=node().stdin, flush=True)
    return node().stdout.readline()


@cache
def read_workflow(path, source):
    """The document, with `on` as a mapping from each event to its filters."""
    problems = _ask("problems", path, path=path, text=source)
    if problems := [each for each in problems if _NEWER_THAN_THE_PARSER not in each]:
        raise Invalid("\n".join(problems))
    document = yaml.safe_load(source)
    triggers = document.pop(True, None) or document["on"]  # To PyYAML a bare `on` is a boolean.
    if not isinstance(triggers, dict):
        triggers = dict.fromkeys(listed(triggers))
    return {"name": path, **document, "on": {event: filters or {} for event, filters in triggers.items()}}


def render(value, contexts, workspace=None):
    """`value` with each `${{ }}` in it filled in. A text that is one expression takes that expression's type."""
    if "${{" not in json.dumps(value):
        return value
    return _evaluate("render", value, contexts, {}, workspace)


def texts(mapping, contexts, workspace=None):
    """A mapping rendered as for `env`, `with` and `outputs`, where all values are text."""
    return {name: text(value) for name, value in render(mapping or {}, contexts, workspace).items()}


def holds(condition, contexts, *, success, failure, cancelled, workspace=None):
    """Whether an `if` lets its job or step run. One that asks nothing about the status implies `success()`."""
    source = text(condition).strip()
    if not source:
        return success
    if whole := re.fullmatch(r"\$\{\{((?:'[^']*'|[^'}])*)\}\}", source):
        source = whole[1]
    if not success and not _STATUS_CALL.search(_STRING.sub("", source)):
        return False
    status = {"success": success, "failure": failure, "cancelled": cancelled, "always": True}
    return _evaluate("holds", source, contexts, status, workspace)


def _evaluate(verb, value, contexts, status, workspace):
    source = json.dumps(value)
    # A context that the text does not name cannot matter, and without those most requests repeat.
    contexts = {name: context if name in source.lower() else None for name, context in contexts.items()}
    if contexts.get("github") and not re.search(r"github(?!\.\w)|github\.event\b", source, re.I):
        contexts = contexts | {"github": contexts["github"] | {"event": None}}  # The payload is most of the cost.
    calls = [_STRING.findall(arguments) for arguments in re.findall(r"hashFiles\(([^)]*)\)", source, re.I)]
    hashes = {"\n".join(patterns): _hash_files(workspace, patterns) for patterns in calls}
    return _ask(verb, source, value=value, contexts=contexts, status=status, hashes=hashes)


def _hash_files(workspace, patterns):
    if not (workspace and patterns):
        raise NotModelled("hashFiles() outside a step, or without a literal pattern")
    files = sorted({file for pattern in patterns for file in workspace.glob(pattern) if file.is_file()})
    digests = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(digests).hexdigest() if files else ""


def text(value):
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def listed(value):
    return value if isinstance(value, list) else [] if value is None else [value]
