"""What `pipeline init` would change in a checkout. Making a proposal writes nothing."""

import re
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from pipeline.engine.session import environment
from pipeline.errors import UsageError
from pipeline.git.checkout import origins_default_branch
from pipeline.github import GitHub
from pipeline.github.policy import Policy, read_policy_unless_empty
from pipeline.github.repository import label_names
from pipeline.protocol.labels import CATALOGUE
from pipeline.settings import SETTINGS_PATH, Config, parse_config
from pipeline.tools.onboarding.action_ref import NO_PIN
from pipeline.tools.onboarding.choices import UNPINNED, Choices
from pipeline.tools.onboarding.commit_settings import propose_commit_settings
from pipeline.tools.onboarding.files import Change, read_text
from pipeline.tools.onboarding.installed import ProjectWorkflows, read_project_workflows
from pipeline.tools.onboarding.linters import with_linters
from pipeline.tools.onboarding.next_steps import github_token_limits, next_steps, settings_steps
from pipeline.tools.onboarding.render import (
    Auth,
    Wiring,
    render_settings,
)
from pipeline.tools.onboarding.toolchain import propose_toolchain
from pipeline.tools.onboarding.trust import trust_steps
from pipeline.tools.onboarding.workflow_changes import change_workflows

Agents = tuple[str, str]  # The CLIs that write and review.
Render = Callable[[Wiring, Agents], str]  # Gives the settings as `init` would first write them.

NEEDS_AN_APP = (
    "A branch rule requires signed commits, and GitHub signs none for a personal token. Run `pipeline init --auth app`."
)
DEFAULT_AGENTS = ("claude", "codex")


@dataclass(frozen=True)
class Proposal:
    changes: tuple[Change, ...]
    wiring: Wiring
    config: Config
    project: ProjectWorkflows
    by_hand: tuple[str, ...]  # Steps that `init` cannot take for the person.
    limits: tuple[str, ...]  # What the chosen token cannot do in this repository.
    needs_signatures: bool = False  # The default branch takes only signed commits.

    @property
    def to_write(self) -> list[Change]:
        return [change for change in self.changes if change.new != change.old]

    def steps(self, done: Container[str] = (), publishing: list[str] | None = None) -> list[str]:
        """Return what only a person can do. The arguments are those of `next_steps`."""
        if self.wiring.action == UNPINNED:
            rest = f"For the workflows, run `pipeline init` again. {NO_PIN}"
            return [*settings_steps(self.config), "Try an issue with `pipeline rehearse`.", rest]
        return [*self.by_hand, *next_steps(self.wiring, self.config, self.project, done, publishing)]


def checkout_root(folder: Path) -> Path:
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    raise UsageError(f"{folder} is not in a git repository. Run `pipeline init` in your project's checkout.")


def missing_labels(github: GitHub) -> dict[str, tuple[str, str]]:
    present = label_names(github)
    return {name: style for name, style in CATALOGUE.items() if name not in present}


def propose(
    root: Path,
    wiring: Wiring,
    choices: Choices,
    github: GitHub | None,
    revise: Callable[[str, Render], str] = lambda settings, render: settings,
) -> Proposal:
    """Return what `init` would change. Settings that exist are the user's, so only `revise` changes them."""
    project = read_project_workflows(root)
    rules = read_policy_unless_empty(github, wiring.identity) if github else None
    # The settings' dates are compared with GitHub's clock.
    today = (github.transport.now if github else datetime.now(UTC)).date()
    render = partial(_render, root, rules, project, today)
    if (old := read_text(root, SETTINGS_PATH)) is None:
        settings = render(wiring, (choices.writer or DEFAULT_AGENTS[0], choices.reviewer or DEFAULT_AGENTS[1]))
    else:
        settings = revise(old, render)
    if UNPINNED.sha in settings:  # An offline run wrote them, and had no commit to put in their links.
        unpinned = replace(wiring, action=UNPINNED)
        settings = update_unedited(settings, render(unpinned, DEFAULT_AGENTS), render(wiring, DEFAULT_AGENTS))
    config, settings_change = parse_config(settings), Change(SETTINGS_PATH, old, settings)
    if wiring.action == UNPINNED:
        return Proposal((settings_change,), wiring, config, project, (), ())

    workflows, by_hand = change_workflows(root, replace(wiring, oidc=config.uses_oidc), project.watched)
    # On an installation that runs already, a date would stop the approved issues that wait in the queue.
    if workflows[0].old is None and not config.fix.since:
        by_hand.append(f"Add `since: {today}` under `fix` in {SETTINGS_PATH}, or old `approved` labels start agents.")
    signs = bool(rules and rules.signatures)
    if signs and wiring.auth is Auth.PAT:
        by_hand.append(NEEDS_AN_APP)
    name, branch = _name_and_branch(root, github)
    if config.uses_oidc:
        by_hand += dict.fromkeys(trust_steps(config, wiring, name or "OWNER/REPOSITORY", branch or "DEFAULT-BRANCH"))
    limits = github_token_limits(config, project, branch or "main") if wiring.auth is Auth.GITHUB_TOKEN else ()
    return Proposal((*workflows, settings_change), wiring, config, project, tuple(by_hand), tuple(limits), signs)


def _render(
    root: Path, rules: Policy | None, project: ProjectWorkflows, today: date, wiring: Wiring, agents: Agents
) -> str:
    return render_settings(
        wiring,
        writer=agents[0],
        reviewer=agents[1],
        toolchain=with_linters(root, propose_toolchain(root)),
        commits=propose_commit_settings(root, rules),
        deploy=project.deploy,
        today=today,
    )


def update_unedited(settings: str, before: str, after: str) -> str:
    """Apply the difference between `before` and `after` to the unedited lines of the settings. No line is added."""
    by_key = {line.partition(":")[0]: line for line in after.splitlines()}
    for line in set(before.splitlines()) - set(after.splitlines()):
        new = by_key.get(line.partition(":")[0], "").replace("\\", r"\\")
        settings = re.sub(rf"(?m)^{re.escape(line)}(\r?\n)", rf"{new}\g<1>" if new else "", settings)
    return settings


def _name_and_branch(root: Path, github: GitHub | None) -> tuple[str, str]:
    """Return the repository's name and its default branch. One that is not known is empty."""
    if github:
        with suppress(UsageError):  # An empty repository has no default branch yet.
            repository = github.access.repository or github.repository()
            return repository.name, repository.default_branch
    return environment().get("GITHUB_REPOSITORY", ""), origins_default_branch(root)
