"""How `init` shows a change, asks a question and opens a browser."""

import os
import sys
import threading
import webbrowser
from collections.abc import Iterable

import typer

from pipeline.errors import UsageError
from pipeline.tools.onboarding.files import Change


def is_at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def agrees(question: str, *, default: bool = True) -> bool:
    try:
        return typer.confirm(question, default=default)
    except typer.Abort:
        raise UsageError("No answer came, so that was not done. Add --yes to write the files unasked.") from None


def ask(question: str, *, hidden: bool = False) -> str:
    """Return the answer without the spaces and quotes that come with a paste. It may be empty."""
    return str(typer.prompt(question, default="", show_default=False, hide_input=hidden)).strip().strip("\"'")


def open_browser(url: str, otherwise: str = "") -> None:
    """Open the address, or print `otherwise`. It does not wait, as some browsers return only when they are closed."""

    def start() -> None:
        # Without a screen Python would start a text browser in this terminal, and GitHub's pages need scripts.
        has_screen = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
        if not (has_screen and webbrowser.open(url)) and otherwise:
            typer.echo(otherwise)

    threading.Thread(target=start, daemon=True).start()


def show(change: Change) -> None:
    if change.old is None:
        typer.echo(f"create  {change.path}")
    elif change.new is None:
        typer.echo(f"delete  {change.path}")
    elif change.new == change.old:
        typer.echo(f"keep    {change.path}")
    else:
        typer.echo(f"update  {change.path}")
        show_diff(change.diff)
    if change.withheld:
        typer.echo("You have edited this file, so the following is not applied. Take from it what you need.")
        show_diff(change.withheld)


def show_steps(limits: Iterable[str], heading: str, steps: Iterable[str]) -> None:
    for limit in limits:
        typer.secho(limit, fg="yellow")
    typer.echo(heading)
    for number, step in enumerate(steps, start=1):
        typer.echo(f"{number}. {step}")


def show_diff(diff: str) -> None:
    for line in diff.splitlines():
        typer.secho(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
