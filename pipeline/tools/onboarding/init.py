"""`pipeline init`: shows what it would write, asks, and writes it."""

from contextlib import suppress
from pathlib import Path

import typer

from pipeline.engine.session import environment
from pipeline.errors import UsageError
from pipeline.git.checkout import origins_default_branch
from pipeline.github import GitHub, connect
from pipeline.github.policy import read_policy_unless_empty
from pipeline.github.repository import create_labels, label_names
from pipeline.protocol.labels import CATALOGUE
from pipeline.tools.onboarding.files import Change, write
from pipeline.tools.onboarding.proposal import UNKNOWN_HOME, checkout_root, choose_wiring, propose
from pipeline.tools.onboarding.render import Auth


def set_up(
    action: str | None,
    auth: str | None,
    identity: str | None,
    expanded: bool | None,
    *,
    writer: str,
    reviewer: str,
    yes: bool,
    offline: bool,
) -> None:
    root = checkout_root(Path.cwd())
    github = None if offline else _connect()
    wiring = choose_wiring(root, action, Auth(auth) if auth else None, identity, expanded, github)
    rules = read_policy_unless_empty(github, wiring.identity) if github else None
    now = github.transport.now if github else None  # The settings' dates are compared with GitHub's clock.
    proposal = propose(root, wiring, writer=writer, reviewer=reviewer, rules=rules, now=now, home=lambda: _home(github))
    present = label_names(github) if github else set(CATALOGUE)
    labels = {name: looks for name, looks in CATALOGUE.items() if name not in present}
    changes = [change for change in proposal.changes if change.new != change.old]

    for change in proposal.changes:
        _show(change)
    if github and labels:
        typer.echo(f"create  {len(labels)} labels in {github.name}: {', '.join(labels)}")
    if (changes or labels) and not yes and not _agreed():
        typer.echo("Nothing was written.")
        return
    for change in changes:
        write(root, change)
    if github:
        create_labels(github, labels)

    typer.secho("\nDone." if changes or labels else "\nNothing to change.", bold=True)
    if offline:
        typer.echo("No labels were created: run `pipeline init` without --offline for those.")
    typer.echo("What only you can do, unless you have already:")
    for number, step in enumerate(proposal.steps, start=1):
        typer.echo(f"{number}. {step}")


def _connect() -> GitHub:
    try:
        return connect(environment())
    except UsageError as error:
        raise UsageError(f"{error} Or add --offline to write only the files.") from None


def _home(github: GitHub | None) -> tuple[str, str]:
    if github:
        with suppress(UsageError):  # An empty repository has no default branch yet.
            repository = github.repository()
            return repository.name, repository.default_branch
    name, branch = UNKNOWN_HOME
    return environment().get("GITHUB_REPOSITORY") or name, origins_default_branch(Path.cwd()) or branch


def _show(change: Change) -> None:
    if change.old is None:
        typer.echo(f"create  {change.path}")
    elif change.new is None:
        typer.echo(f"delete  {change.path}")
    elif change.new == change.old:
        typer.echo(f"keep    {change.path}")
    else:
        typer.echo(f"update  {change.path}")
        _show_diff(change.diff)
    if change.withheld:
        typer.echo("You have edited this file, so the following is not applied. Take from it what you need.")
        _show_diff(change.withheld)


def _show_diff(diff: str) -> None:
    for line in diff.splitlines():
        typer.secho(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))


def _agreed() -> bool:
    try:
        return typer.confirm("Go ahead?", default=True)
    except typer.Abort:
        raise UsageError("No answer came, so nothing was written. Add --yes to go ahead unasked.") from None
