"""Reads what starts a workflow out of its file, which may be broken or hostile."""

import re

from pipeline.errors import UsageError
from pipeline.github.failures import Json
from pipeline.plain_yaml import read_yaml
from pipeline.protocol.questions import Workflow

FOLDER = ".github/workflows"

# The jobs are nearly all of a file and say nothing of its triggers. Without them it parses quickly,
# and a long workflow stays within the reader's limits.
_JOBS = re.compile(r"""^jobs *:.*?(?=^["']?[\w-]+["']? *:|\Z)""", re.MULTILINE | re.DOTALL)
_SHOWS_ID = re.compile(r"inputs(\.pipeline-id(?![\w-])|\['pipeline-id'\])", re.IGNORECASE)


def workflow(file: str, text: str) -> Workflow:
    """A file that cannot be read gives a workflow that nothing starts."""
    try:
        document = _mapping(read_yaml(_JOBS.sub("", text.removeprefix("\ufeff"), count=1), file))
    except UsageError:
        document = {}
    name, title, triggers = document.get("name"), document.get("run-name"), _mapping(document.get("on"))
    return Workflow(
        name=name if name and isinstance(name, str) else f"{FOLDER}/{file}",
        triggers=frozenset(triggers),
        inputs=frozenset(_mapping(_mapping(triggers.get("workflow_dispatch")).get("inputs"))),
        titled_by_id=isinstance(title, str) and bool(_SHOWS_ID.search(title)),
    )


def _mapping(value: Json) -> dict[str, Json]:
    """A name, or a list of names, is short for a mapping with those keys."""
    if isinstance(value, dict):
        return value
    return {name: None for name in (value if isinstance(value, list) else [value]) if isinstance(name, str)}
