"""The filters under `on:` in a workflow file."""

import re
from collections.abc import Mapping
from typing import Any

from pipeline.settings.plain_yaml import as_list, as_mapping
from pipeline.settings.sections import Config


def left_to_a_push(triggers_by_file: Mapping[str, Mapping[str, Any]], branch: str, config: Config) -> list[str]:
    """Return the workflows that run on a push to the branch, except those that the pipeline dispatches itself."""
    dispatched = {*config.workflows_for("deploy"), *config.workflows_for("release")}
    return sorted(
        file for file, on in triggers_by_file.items() if runs_on_push_to(on, branch) and file not in dispatched
    )


def runs_on_push_to(triggers: Mapping[str, Any], branch: str) -> bool:
    filters = as_mapping(triggers.get("push"))
    if "branches" in filters:
        return matches(filters["branches"], branch)
    if "branches-ignore" in filters:
        return not matches(filters["branches-ignore"], branch)
    return "push" in triggers and not filters.keys() & {"tags", "tags-ignore"}


def matches(patterns: Any, name: str) -> bool:
    """Return whether GitHub's filter patterns select the name. The last one that fits decides, and `!` excludes."""
    found = False
    for pattern in map(str, as_list(patterns)):
        parts = re.findall(r"\\.|\*\*|\[[\w-]+\]|.", pattern.removeprefix("!"))
        try:
            fits = re.fullmatch("".join(map(_as_regex, parts)), name) is not None
        except re.error:
            fits = False
        if fits:
            found = not pattern.startswith("!")
    return found


def _as_regex(part: str) -> str:
    if part in ("?", "+") or (part.startswith("[") and len(part) > 1):
        return part
    return {"**": ".*", "*": "[^/]*"}.get(part, re.escape(part[-1]))
