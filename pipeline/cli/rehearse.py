"""`pipeline rehearse`: try your own repository, settings and agents before you give the pipeline a token."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.cli.local.rehearsal import Issue
    from pipeline.config import Config

LONGEST_TITLE, LONGEST_BODY = 256, 65_536  # GitHub's own limits.


def rehearse(
    number: Annotated[str | None, typer.Argument(help="An issue to read from GitHub. Default: one you type.")] = None,
    title: Annotated[str | None, typer.Option(help="The issue's title. Default: you are asked.")] = None,
    body: Annotated[str | None, typer.Option(help="The issue's text.")] = None,
    ship: Annotated[
        bool | None, typer.Option("--ship/--no-ship", help="Ship on the simulator, or stop before. Asks nothing.")
    ] = None,
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file for the patch. Default: a temporary one.")
    ] = None,
) -> None:
    """Try one issue with your checkout and agents, on a simulated GitHub. Changes nothing of yours."""
    from pipeline.cli.local import rehearsal
    from pipeline.cli.session import printable
    from pipeline.onboarding.proposal import checkout_root

    if number is not None and (title or body):
        raise UsageError("Give an issue's number, or --title and --body, but not both.")
    if patch:
        patch = _new_file(patch)
    root = checkout_root(Path.cwd())
    config = rehearsal.settings_in(root)
    issue = _typed(title, body, asking=ship is None) if number is None else _fetched(number, config)
    ended = rehearsal.rehearse(root, config, issue, ship, patch)
    outcome = "done" if ended.outcome == "empty" else ended.outcome
    detail = re.sub(r" \(http://127\.0\.0\.1:[^)]*\)", "", printable(ended.detail))  # The simulator has ended.
    print(f"RESULT: {outcome} ({detail})")
    raise typer.Exit(int(outcome == "failed"))


def _new_file(path: Path) -> Path:
    """Checked now, so that no paid work is lost for want of a place to put it."""
    path = path.expanduser().absolute()
    try:
        path.touch(exist_ok=False)
    except OSError as error:
        raise UsageError(f"--patch: {path} cannot be made ({error.strerror}). Name a new file.") from None
    path.unlink()
    return path


def _typed(title: str | None, body: str | None, asking: bool) -> "Issue":
    from pipeline.cli.local.rehearsal import Issue, answer

    if title is None and asking:
        title = answer("The issue's title:")
        if title and body is None:
            body = "\n".join(iter(lambda: answer("Its text (an empty line ends it):") or "", ""))
    title, body = " ".join((title or "").split()), body or ""
    if not title:
        raise UsageError("There is no issue to rehearse. Give --title and --body, or the number of one on GitHub.")
    if len(title) > LONGEST_TITLE or len(body) > LONGEST_BODY:
        raise UsageError(f"An issue's title holds {LONGEST_TITLE} characters, and its text {LONGEST_BODY:,}. Cut it.")
    return Issue(title, body)


def _fetched(number: str, config: "Config") -> "Issue":
    """The only use of the real GitHub: one read."""
    from pipeline.cli.local.rehearsal import Issue
    from pipeline.cli.session import environment, item_number
    from pipeline.github import connect
    from pipeline.protocol.commands import commands_in
    from pipeline.protocol.worker import Worker
    from pipeline.state import fold

    github = connect(environment())
    found = github.read(item_number(number, github))
    if found.pull:
        raise UsageError(f"#{found.number} is a pull request. Name an issue.")
    said = fold(found, config, Worker()).comments.by_maintainers
    return Issue(found.title, found.body, tuple(comment.body for comment in said if not commands_in(comment)))
