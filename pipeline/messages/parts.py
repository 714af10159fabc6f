"""Small pieces that many messages share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pipeline.protocol.steps import Reason, Wait


def problem(why: str, todo: str, command: str | None = None, detail: str = "", reason: Reason = Reason.PROBLEM) -> Wait:
    """Returns a wait that only a maintainer can end."""
    return Wait(reason, "maintainer", why, todo, command, detail)


def ending_silently(wait: Wait) -> Wait:
    """Marks a wait whose remedy may send no event, so that a later run has to look again."""
    return replace(wait, ends_silently=True)


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def mentions(logins: Iterable[str | None]) -> str:
    return " ".join(f"@{login}" for login in logins if login and re.fullmatch(r"[\w-]+(/[\w.-]+)?", login))


def addressed(logins: Iterable[str | None], text: str) -> str:
    return f"{mentions(logins)} {text}".strip()


def short(sha: str) -> str:
    return f"`{sha[:7]}`"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(items: list[str], most: int = 8) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def table_row(cells: Iterable[str]) -> str:
    # A bar ends a cell even inside a code span.
    return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\|", " ".join(cell.split())) for cell in cells) + " |"


def table(columns: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join([table_row(columns), "|-" * len(columns) + "|", *map(table_row, rows)])
