"""Finds and moves the pins in a workflow's text. Dependabot and Renovate write them as `ACTION@SHA # VERSION`."""

import re
from collections.abc import Mapping

from pipeline.tools.onboarding.action_ref import REPOSITORY, VERSION, ActionRef

_PIN = re.compile(
    rf"(?<![\w./=-])(?P<repository>{REPOSITORY})(?P<path>/[\w./-]+)?@(?P<sha>[0-9a-f]{{40}})\b(?P<quote>[\"']?)"
    # The rest of the line, if that is empty or a comment. A person's remark may follow the version.
    rf"(?P<rest>[ \t]*(?:#[ \t]*(?:(?:tag=)?(?P<version>{VERSION})(?!\S))?[ \t]*(?P<remark>[^\r\n]*))?(?=\r?$))?",
    re.MULTILINE,
)


def pins_in(text: str) -> dict[str, ActionRef]:
    """Returns the pin of each repository that the text uses."""
    found = _PIN.finditer(text)
    return {pin["repository"]: ActionRef(pin["repository"], pin["sha"], pin["version"] or "") for pin in found}


def with_pins(text: str, targets: Mapping[str, ActionRef]) -> str:
    """Points the pins of each repository in `targets` at its target, and keeps what people wrote after them."""

    def moved(pin: re.Match[str]) -> str:
        to = targets.get(pin["repository"])
        if not to or (to.repository, to.sha, to.version) == (pin["repository"], pin["sha"], pin["version"] or ""):
            return pin[0]
        comment = " ".join(filter(None, (to.version, pin["remark"]))) if pin["rest"] is not None else ""
        return f"{to.repository}{pin['path'] or ''}@{to.sha}{pin['quote']}" + (f" # {comment}" if comment else "")

    return _PIN.sub(moved, text)


def without_commits(text: str) -> str:
    """Returns the text with each pin's commit and version left out."""
    return with_pins(text, {repository: ActionRef(repository, "") for repository in pins_in(text)})
