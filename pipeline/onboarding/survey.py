"""The workflows that a repository already has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.onboarding.files import read_text
from pipeline.onboarding.render import WORKFLOWS, WORKFLOWS_FOLDER
from pipeline.plain_yaml import read_yaml
from pipeline.protocol.labels import WORKFLOW_PREFIX

CI_EVENTS = {"merge_group", "pull_request", "pull_request_target", "push"}


@dataclass(frozen=True)
class Workflow:
    file: str
    name: str
    events: frozenset[str]
    takes_sha: bool  # It can be dispatched with the input `sha`, and so be an entry in the settings.


@dataclass(frozen=True)
class Survey:
    workflows: tuple[Workflow, ...]
    unreadable: tuple[str, ...]  # Why, for each.

    @property
    def watched(self) -> list[str]:
        """The names of those whose end can make a step due."""
        return [each.name for each in self.workflows if each.events & CI_EVENTS or each.takes_sha]

    @property
    def has_ci(self) -> bool:
        return any(each.events & CI_EVENTS for each in self.workflows)

    @property
    def deploy(self) -> str | None:
        """The one workflow that is clearly a deploy. One that also runs on push would deploy twice."""
        files = [
            each.file
            for each in self.workflows
            if each.takes_sha and "push" not in each.events and "deploy" in each.file.lower()
        ]
        return files[0] if len(files) == 1 else None


def survey_workflows(root: Path) -> Survey:
    workflows, unreadable = [], []
    for path in sorted((root / WORKFLOWS_FOLDER).glob("*")):
        if path.suffix not in (".yml", ".yaml") or path.name in WORKFLOWS:
            continue
        relative = f"{WORKFLOWS_FOLDER}/{path.name}"
        try:
            document = mapping(read_yaml(read_text(root, relative) or "", relative))
        except UsageError as error:
            unreadable.append(str(error))
            continue
        name = str(document.get("name") or relative)  # GitHub calls a nameless workflow by its path.
        triggers = mapping(document.get("on"))
        inputs = mapping(mapping(triggers.get("workflow_dispatch")).get("inputs"))
        if not name.startswith(WORKFLOW_PREFIX):
            workflows.append(Workflow(path.name, name, frozenset(triggers), "sha" in inputs))
    return Survey(tuple(workflows), tuple(unreadable))


def mapping(value: Any) -> dict[str, Any]:
    """`on:` may be one event, a list or a mapping."""
    if isinstance(value, dict):
        return value
    return dict.fromkeys(map(str, value if isinstance(value, list) else [value] if value else []))
