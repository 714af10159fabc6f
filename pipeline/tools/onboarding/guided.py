"""`pipeline init` with a person at the terminal. It asks before each change on GitHub, and makes it.

Each part first looks at what is there, so a run can be stopped anywhere and started again.
"""

import re
from dataclasses import replace
from pathlib import Path

import typer

from pipeline.errors import UsageError
from pipeline.git.own_checkout import OwnCheckout
from pipeline.github import GitHub, HttpError, app_setup
from pipeline.github import repository as facts
from pipeline.protocol.snapshot import Repository
from pipeline.settings import SETTINGS_PATH, Config, parse_config
from pipeline.tools.onboarding import next_steps as steps
from pipeline.tools.onboarding.asking import agrees, show, show_steps
from pipeline.tools.onboarding.choices import Choices, choose_wiring, with_token
from pipeline.tools.onboarding.files import read_text, write
from pipeline.tools.onboarding.model_keys import Keys
from pipeline.tools.onboarding.new_app import PENDING, AppSetup
from pipeline.tools.onboarding.proposal import (
    DEFAULT_AGENTS,
    Agents,
    Proposal,
    Render,
    missing_labels,
    propose,
    update_unedited,
)
from pipeline.tools.onboarding.render import Auth, Wiring
from pipeline.tools.onboarding.setup_pull import SetupPull


def guide(root: Path, choices: Choices, github: GitHub, repository: Repository, stored: set[str]) -> None:
    """Take the person through the set-up. `stored` names the secrets and variables, and grows as more are stored."""
    typer.secho(f"Setting up {repository.name}. You can stop with Ctrl-C, and run this again to continue.", bold=True)
    pull = SetupPull(github, repository, OwnCheckout(root, github.server, github.name, github.token))
    pull.require_current_checkout()
    is_new = repository.settings is None  # The pipeline does not run yet, so nothing depends on earlier choices.
    ownership = app_setup.ownership(github)
    if (parent := ownership.fork_of) and not agrees(f"It is a fork of {parent}. Set up the fork?", default=False):
        raise UsageError(f"Nothing was changed. To set up {parent}, run `GITHUB_REPOSITORY={parent} pipeline init`.")
    wiring = _choose_token(root, choices, AppSetup(github, ownership, stored), is_new=is_new)
    proposal = _propose_with_keys(root, wiring, choices, Keys(github, stored), is_new=is_new)

    done = {*stored, steps.ALLOW_PULL_REQUESTS} if _may_open_pulls(github, wiring) else stored
    labels = missing_labels(github)
    if labels and agrees(f"Create {len(labels)} labels, which steer the work and show it ({', '.join(labels)})?"):
        facts.create_labels(github, labels)
        labels = {}

    changes = proposal.to_write
    for change in proposal.changes:
        show(change)
    with_pull = not changes or agrees("Write these files, and open a pull request with them?")
    if not with_pull and not agrees("Write them only to this checkout?"):
        typer.echo("No file was written. Run `pipeline init` again to continue.")
        return
    for change in changes:
        write(root, change)
    if PENDING in stored and (wiring.auth is Auth.APP or steps.APP_KEY not in stored):
        app_setup.delete_variable(github, PENDING)
    publishing = pull.offer(proposal, is_agreed=bool(changes)) if with_pull else None

    left = proposal.steps(done, publishing)
    if labels:
        left.insert(0, "Run `pipeline init` again for the labels.")
    typer.secho("\nDone.", bold=True)
    show_steps(proposal.limits, "What is left for you:", left)


def _choose_token(root: Path, choices: Choices, app: AppSetup, *, is_new: bool) -> Wiring:
    """Return the choices for the workflows. A repository that runs the pipeline already keeps its token unasked."""
    is_wanted = choices.auth is Auth.APP and not choices.identity  # `--auth app` alone asks for a new App.
    wiring = choose_wiring(root, replace(choices, auth=None) if is_wanted else choices, app.github)
    is_default = is_new and not choices.auth and wiring.auth is Auth.GITHUB_TOKEN
    if not (is_wanted or is_default) or (wiring.auth is Auth.APP and app.is_stored):
        return wiring
    propose(root, wiring, choices, app.github)  # If the files cannot be written, fail before an App is created.
    name = app.choose(is_wanted=is_wanted)
    return with_token(wiring, Auth.APP, name) if name else wiring


def _propose_with_keys(root: Path, wiring: Wiring, choices: Choices, keys: Keys, *, is_new: bool) -> Proposal:
    """Ask for the keys, and return files that fit the keys and the token that the person has."""
    text = read_text(root, SETTINGS_PATH)
    config = None if text is None else parse_config(text)
    proposed = _proposed_agents(config) if config and is_new else None
    if not config or (proposed and not set(steps.model_keys(config)) <= keys.stored):
        writer, reviewer = keys.choose_agents(choices.writer, choices.reviewer)
        choices = replace(choices, writer=writer, reviewer=reviewer)

    def revise(settings: str, render: Render) -> str:
        """Put the chosen agents and the account that writes into settings that exist already."""
        if is_new:  # The settings come from `init --offline`, or from a run that was stopped.
            old = proposed or DEFAULT_AGENTS
            new = (choices.writer or old[0], choices.reviewer or old[1]) if proposed else old
            before = render(with_token(wiring, Auth.GITHUB_TOKEN, None), old)
            settings = update_unedited(settings, before, render(wiring, new))
        if steps.has_identity(parse_config(settings), wiring.identity):
            return settings
        return re.sub(r"(?m)^identities: *\[", rf'\g<0>"{wiring.identity}", ', settings, count=1)

    proposal = propose(root, wiring, choices, keys.github, revise)
    keys.ask_for(steps.model_keys(proposal.config))
    if wiring.auth is Auth.PAT:
        keys.ask_for([steps.PERSONAL_TOKEN])
    return proposal


def _proposed_agents(config: Config) -> Agents | None:
    """Return the agents if they are still as `init` proposes them, with no model or login of the person's choice."""
    agents = config.agents
    if list(agents) != ["writer", "critic"] or any(a.model_fields_set - {"cli", "effort"} for a in agents.values()):
        return None
    return str(agents["writer"].cli), str(agents["critic"].cli)


def _may_open_pulls(github: GitHub, wiring: Wiring) -> bool:
    """Return whether the token that writes may open pull requests, after offering to allow that."""
    allowed = wiring.auth is not Auth.GITHUB_TOKEN or facts.actions_may_open_pulls(github)
    if allowed is False and agrees(f'Turn on "{steps.ALLOW_PULL_REQUESTS}" in {github.name}?'):
        try:
            app_setup.let_actions_open_pulls(github)
        except HttpError as error:  # The organization may forbid it.
            typer.echo(f"GitHub refused that ({error.reason}).")
            return False
        return True
    return bool(allowed)
