"""`pipeline init`. With nobody at the terminal, it writes the files, creates the labels and prints the other steps."""

from pathlib import Path

import typer

from pipeline.engine.session import environment
from pipeline.errors import UsageError
from pipeline.github import GitHub, connect
from pipeline.github.repository import create_labels, stored_names
from pipeline.tools.onboarding import asking
from pipeline.tools.onboarding.choices import Choices, choose_wiring
from pipeline.tools.onboarding.files import write
from pipeline.tools.onboarding.guided import guide
from pipeline.tools.onboarding.proposal import checkout_root, missing_labels, propose


def set_up(choices: Choices, *, yes: bool, offline: bool) -> None:
    root = checkout_root(Path.cwd())
    github = None if offline else _connect()
    if github and not yes and asking.is_at_terminal():
        repository = github.repository()
        if (stored := _stored(github)) is not None:
            guide(root, choices, github, repository, stored)
            return
        typer.echo(f"This token cannot see the secrets of {github.name}, so only files and labels are set up.")
    _write_files_and_labels(root, choices, github, yes=yes)


def _connect() -> GitHub:
    try:
        return connect(environment())
    except UsageError as error:
        raise UsageError(f"{error} Or add --offline to write only the files.") from None


def _stored(github: GitHub) -> set[str] | None:
    """Return the names of the secrets and variables that the workflows get. None if the token cannot see them."""
    kinds = [(kind, shared) for kind in ("secrets", "variables") for shared in (False, True)]
    secrets, *others = (stored_names(github, kind, shared=shared) for kind, shared in kinds)
    return None if secrets is None else secrets.union(*filter(None, others))


def _write_files_and_labels(root: Path, choices: Choices, github: GitHub | None, *, yes: bool) -> None:
    proposal = propose(root, choose_wiring(root, choices, github), choices, github)
    labels = missing_labels(github) if github else {}
    changes = proposal.to_write

    for change in proposal.changes:
        asking.show(change)
    if github and labels:
        typer.echo(f"create  {len(labels)} labels in {github.name}: {', '.join(labels)}")
    if (changes or labels) and not yes and not asking.agrees("Go ahead?"):
        typer.echo("Nothing was written.")
        return
    for change in changes:
        write(root, change)
    if github:
        create_labels(github, labels)

    typer.secho("\nDone." if changes or labels else "\nNothing to change.", bold=True)
    if not github:
        typer.echo("No labels were created: run `pipeline init` without --offline for those.")
    asking.show_steps(proposal.limits, "What is left for you, unless you have done it already:", proposal.steps())
    if any(change.old is None for change in changes):
        typer.echo("At a terminal, and without --yes or --offline, `pipeline init` does most of that for you.")
