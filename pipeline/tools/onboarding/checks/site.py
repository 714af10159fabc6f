"""The repository as `doctor` has read it."""

from dataclasses import dataclass

from pipeline.github import GitHub
from pipeline.protocol.labels import WORKFLOW_PREFIX
from pipeline.protocol.snapshot import Repository
from pipeline.settings import ACTIONS_BOT, Config
from pipeline.tools.onboarding.installed import Use, WorkflowFile
from pipeline.tools.onboarding.render import Auth


@dataclass(frozen=True)
class Site:
    github: GitHub
    repository: Repository
    config: Config
    flows: dict[str, WorkflowFile]
    unreadable: dict[str, str]  # For each file that could not be read, the reason.

    def uses(self, *phases: str) -> list[Use]:
        return [use for flow in self.flows.values() for use in flow.uses() if not phases or use.phase in phases]

    @property
    def writers(self) -> list[Use]:
        return self.uses("step", "plan", "publish", "all")

    @property
    def writes_with_github_token(self) -> bool:
        """Whether GITHUB_TOKEN writes. Without workflows, whether `init` would choose it for these identities."""
        if not self.writers:
            return ACTIONS_BOT in self.config.identities
        return any(use.auth is Auth.GITHUB_TOKEN for use in self.writers)

    @property
    def project_flows(self) -> list[WorkflowFile]:
        """The workflows that are not the pipeline's."""
        return [f for f in self.flows.values() if not (f.name.startswith(WORKFLOW_PREFIX) or any(f.uses()))]

    @property
    def entries(self) -> list[tuple[str, str]]:
        """The name of a setting and the file, for each workflow that the settings name."""
        keys = ("checks", "premerge", "deploy", "preview", "release")
        return [(key, entry.workflow) for key in keys for entry in getattr(self.config, key) if entry.workflow]
