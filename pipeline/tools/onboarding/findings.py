"""What `doctor` finds, and how that is printed and counted."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import typer

from pipeline.engine.session import printable
from pipeline.messages.escape import clip, log_text, redact

INIT = "Run `pipeline init`, then commit and push what it writes."
AS_ADMIN = "Run this with an admin's token"
USE_AN_APP = "Change to an App with `pipeline init --auth app`"
_COLOURS = {"ok": "green", "fault": "red", "warning": "yellow", "unknown": "cyan"}
_MARGIN = 9
_MAX_LINE_LENGTH = 500


@dataclass(frozen=True)
class Finding:
    level: Literal["fault", "warning", "unknown"]
    problem: str
    remedy: str  # Its lines after the first are for the user to copy.


class Findings:
    """Prints findings as they come, and counts them."""

    def __init__(self) -> None:
        self._levels = Counter[str]()

    def topics(self, topics: Iterable[tuple[str, list[Finding]]]) -> None:
        for topic, findings in topics:
            if not findings:
                self.show("ok", topic)
            for finding in findings:
                self.add(finding)

    def add(self, finding: Finding) -> None:
        self._levels[finding.level] += 1
        self.show(finding.level, finding.problem)
        remedy, *to_copy = finding.remedy.split("\n")
        self.show("", remedy)
        self.quote(to_copy)

    def show(self, label: str, text: str) -> None:
        typer.echo(typer.style(f"{label:{_MARGIN}}", fg=_COLOURS.get(label)) + printable(text))

    def quote(self, lines: Iterable[str]) -> None:
        for line in lines:
            typer.echo(" " * (_MARGIN + 2) + clip(log_text(redact(line)), _MAX_LINE_LENGTH))

    def sum_up(self) -> int:
        """Prints the counts, and returns the exit status."""
        levels = self._levels
        typer.echo(f"\nFaults: {levels['fault']}. Warnings: {levels['warning']}. Unknown: {levels['unknown']}.")
        return int(levels["fault"] > 0)
