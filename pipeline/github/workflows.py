"""Reads a workflow's triggers and inputs from its file, which may be broken or hostile."""

import re
from functools import lru_cache

from pipeline.errors import UsageError
from pipeline.protocol.questions import Workflow
from pipeline.settings import WORKFLOWS_FOLDER
from pipeline.settings.plain_yaml import as_mapping, read_yaml

# The jobs are nearly all of a file and say nothing of its triggers. Without them it parses quickly,
# and a long workflow stays within the reader's limits.
_JOBS = re.compile(r"""^jobs *:.*?(?=^["']?[\w-]+["']? *:|\Z)""", re.MULTILINE | re.DOTALL)
_SHOWS_ID = re.compile(r"inputs(\.pipeline-id(?![\w-])|\['pipeline-id'\])", re.IGNORECASE)


@lru_cache(maxsize=256)
def workflow(file: str, text: str) -> Workflow:
    """The workflow that `text` defines. A file that cannot be read gives one without triggers."""
    try:
        document = as_mapping(read_yaml(_JOBS.sub("", text.removeprefix("\ufeff"), count=1), file))
    except UsageError:
        document = {}
    name, title, triggers = document.get("name"), document.get("run-name"), as_mapping(document.get("on"))
    return Workflow(
        name=name if name and isinstance(name, str) else f"{WORKFLOWS_FOLDER}/{file}",
        triggers=frozenset(triggers),
        inputs=frozenset(as_mapping(as_mapping(triggers.get("workflow_dispatch")).get("inputs"))),
        titled_by_id=isinstance(title, str) and bool(_SHOWS_ID.search(title)),
        text=text,
        filters=triggers,
    )
