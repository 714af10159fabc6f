"""Reads a repository's workflows as people may have edited them: its own, and those that use our actions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.protocol.labels import WORKFLOW_PREFIX
from pipeline.protocol.worker import PHASES
from pipeline.settings import ACTIONS_BOT, WORKFLOWS_FOLDER
from pipeline.settings.plain_yaml import as_list, as_mapping, read_yaml
from pipeline.settings.triggers import runs_on_push_to
from pipeline.tools.onboarding.files import read_text
from pipeline.tools.onboarding.render import (
    ALL_CALLED,
    OIDC_ROUNDS,
    ROUNDS_FILE,
    WORKFLOWS,
    WRITE_PERMISSIONS,
    Auth,
)

_CI_EVENTS = {"merge_group", "pull_request", "pull_request_target", "push"}
_LEVELS = (None, "read", "write")


def called_file(job: Any) -> str:
    """Returns the file of the workflow that a job calls, or "" if it calls none."""
    return str(as_mapping(job).get("uses")).partition("@")[0].partition(f"/{WORKFLOWS_FOLDER}/")[2]


@dataclass(frozen=True)
class WorkflowFile:
    file: str
    document: dict[str, Any]
    identity: str | None = None  # The account that writes, as the file's stamp names it.

    @property
    def name(self) -> str:
        """The workflow's name, or its path, by which GitHub calls a nameless one."""
        return str(self.document.get("name") or f"{WORKFLOWS_FOLDER}/{self.file}")

    @property
    def triggers(self) -> dict[str, Any]:
        return as_mapping(self.document.get("on"))

    @property
    def inputs(self) -> dict[str, Any]:
        return as_mapping(as_mapping(self.triggers.get("workflow_dispatch")).get("inputs"))

    @property
    def is_ci(self) -> bool:
        return not _CI_EVENTS.isdisjoint(self.triggers)

    @property
    def takes_sha(self) -> bool:
        """Whether the workflow can be dispatched with the input `sha`, so that the settings may name it."""
        return "sha" in self.inputs

    def runs_on_push_to(self, branch: str) -> bool:
        return runs_on_push_to(self.triggers, branch)

    def uses(self) -> Iterator["Use"]:
        for name, job in as_mapping(self.document.get("jobs")).items():
            if called_file(job) in (ROUNDS_FILE, *OIDC_ROUNDS):
                yield Call(self, name, job, job)
            for step in map(as_mapping, as_list(as_mapping(job).get("steps"))):
                # The phase `step` is left out. It has only what its caller gives it, so the call is checked instead.
                phase = str(as_mapping(step.get("with")).get("phase")).strip().lower()
                if "uses" in step and phase in PHASES:
                    yield Use(self, name, job, step)


@dataclass(frozen=True)
class Use:
    """A workflow step that runs one of our actions."""

    flow: WorkflowFile
    name: str  # The job's name.
    job: dict[str, Any]
    step: dict[str, Any]

    @property
    def where(self) -> str:
        return f"`{self.name}` in {self.flow.file}"

    @property
    def is_local(self) -> bool:
        """Whether `uses:` names a file of the same repository."""
        return str(self.step["uses"]).startswith(("./", "$/"))

    def given(self, name: str) -> str:
        return str(as_mapping(self.step.get("with")).get(name) or "").strip()

    @property
    def phase(self) -> str:
        return self.given("phase").lower()

    @property
    def auth(self) -> Auth:
        if not self.given("token") or re.search(r"github\.token|secrets\.GITHUB_TOKEN\b", self.given("token"), re.I):
            return Auth.GITHUB_TOKEN
        return Auth.PAT if "secrets." in self.given("token") else Auth.APP

    @property
    def identity(self) -> str | None:
        """The account that the token writes as, or None if the workflow does not say."""
        if self.auth is Auth.GITHUB_TOKEN:
            return ACTIONS_BOT
        return None if self.flow.identity == ACTIONS_BOT else self.flow.identity

    @property
    def _minting_inputs(self) -> dict[str, Any]:
        """The inputs of the workflow step whose output is the token."""
        steps = map(as_mapping, as_list(self.job["steps"]))
        return next((as_mapping(s.get("with")) for s in steps if f"steps.{s.get('id')}." in self.given("token")), {})

    @property
    def token_sources(self) -> str:
        """The expressions that give the token, which name its secrets and variables."""
        return " ".join([self.given("token"), *map(str, self._minting_inputs.values())])

    @property
    def stages(self) -> set[str]:
        """The stages that this use is limited to. The set is empty if it takes all."""
        return {str(self.step["uses"]).partition("/actions/")[2].partition("@")[0]} - {""}

    def key_source(self, name: str, variable: str) -> str:
        """Return the expression that passes a model key as this input or variable, or "" if nothing does."""
        if self.flow.file in ALL_CALLED:  # A called workflow gets its secrets from the call, under other names.
            return ""
        scopes = (as_mapping(scope.get("env")) for scope in (self.step, self.job, self.flow.document))
        return self.given(name) or next((str(env[variable]) for env in scopes if env.get(variable)), "")

    @property
    def granted(self) -> Mapping[str, Any] | None:
        """The token's permissions, or None if the workflow does not say."""
        if self.auth is not Auth.GITHUB_TOKEN:
            asked = self._minting_inputs.items()
            return {key.removeprefix("permission-"): v for key, v in asked if key.startswith("permission-")} or None
        return self.declared

    @property
    def declared(self) -> Mapping[str, Any] | None:
        """The permissions of the job's own GITHUB_TOKEN."""
        declared = self.job.get("permissions", self.flow.document.get("permissions"))
        if declared in ("read-all", "write-all"):
            return {scope: declared.removesuffix("-all") for scope, _, _ in WRITE_PERMISSIONS}
        return None if declared is None else as_mapping(declared)

    def lacking(self, granted: Mapping[str, Any], phase: str = "") -> Iterator[str]:
        """Yield each permission that the phase needs and `granted` does not give."""
        phase = phase or self.phase
        for scope, level, _ in WRITE_PERMISSIONS:
            reads = phase == "work" or (phase in ("wake", "timer") and scope != "actions")
            needed = "read" if reads else level
            if granted.get(scope) not in _LEVELS[_LEVELS.index(needed) :]:
                yield f"{scope}: {needed}"


class Call(Use):
    """A job that calls our reusable workflow."""

    def _secret(self, name: str) -> str:
        return str(as_mapping(self.job.get("secrets")).get(name) or "").strip()

    @property
    def phase(self) -> str:
        return "step"

    @property
    def auth(self) -> Auth:
        if self.given("app-client-id") or self._secret("app-private-key"):
            return Auth.APP
        return Auth.PAT if self._secret("token") else Auth.GITHUB_TOKEN

    @property
    def identity(self) -> str | None:
        return ACTIONS_BOT if self.auth is Auth.GITHUB_TOKEN else self.given("identity") or None

    @property
    def token_sources(self) -> str:
        return " ".join([self.given("app-client-id"), self._secret("app-private-key"), self._secret("token")])

    @property
    def stages(self) -> set[str]:
        return set(self.given("stages").replace(",", " ").lower().split())

    def key_source(self, name: str, variable: str) -> str:
        return self._secret(name)

    @property
    def granted(self) -> Mapping[str, Any] | None:
        return self.declared if self.auth is Auth.GITHUB_TOKEN else None


@dataclass(frozen=True)
class ProjectWorkflows:
    """A checkout's workflows, apart from the pipeline's."""

    workflows: tuple[WorkflowFile, ...]
    unreadable: tuple[str, ...]  # For each file that could not be read, the reason.

    @property
    def watched(self) -> list[str]:
        """The names of the workflows whose end can make a step due."""
        return [each.name for each in self.workflows if each.is_ci or each.takes_sha]

    @property
    def has_ci(self) -> bool:
        return any(each.is_ci for each in self.workflows)

    @property
    def deploy(self) -> str | None:
        """The file of the deploy workflow, if exactly one clearly is that. One that runs on push would deploy twice."""
        files = [
            each.file
            for each in self.workflows
            if each.takes_sha and "push" not in each.triggers and "deploy" in each.file.lower()
        ]
        return files[0] if len(files) == 1 else None


def read_project_workflows(root: Path) -> ProjectWorkflows:
    workflows, unreadable = [], []
    for path in sorted((root / WORKFLOWS_FOLDER).glob("*")):
        if path.suffix not in (".yml", ".yaml") or path.name in (*WORKFLOWS, *ALL_CALLED):
            continue
        relative = f"{WORKFLOWS_FOLDER}/{path.name}"
        try:
            flow = WorkflowFile(path.name, as_mapping(read_yaml(read_text(root, relative) or "", relative)))
        except UsageError as error:
            unreadable.append(str(error))
            continue
        if not flow.name.startswith(WORKFLOW_PREFIX):
            workflows.append(flow)
    return ProjectWorkflows(tuple(workflows), tuple(unreadable))
