"""`pipeline doctor`: check the set-up, and say how to cure each fault."""

from collections import Counter

import typer

_COLOURS = {"ok": "green", "fault": "red", "warning": "yellow", "unknown": "cyan"}


def doctor() -> None:
    """Check the settings, the workflows and the repository, and say how to cure each fault."""
    from pipeline.cli.session import environment, printable
    from pipeline.github import connect
    from pipeline.onboarding.doctor import examine

    def show(level: str, text: str) -> None:
        typer.echo(typer.style(f"{level:9}", fg=_COLOURS.get(level)) + printable(text))

    # A person is waiting, and can try again sooner than a pause would end.
    github, levels = connect(environment(), sleep=lambda seconds: None), Counter[str]()
    for topic, findings in examine(github):
        if not findings:
            show("ok", topic)
        for finding in findings:
            levels[finding.level] += 1
            show(finding.level, finding.problem)
            show("", finding.cure)
    typer.echo(f"\nFaults: {levels['fault']}. Warnings: {levels['warning']}. Unknown: {levels['unknown']}.")
    raise typer.Exit(int(levels["fault"] > 0))
