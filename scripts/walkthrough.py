"""Fills the quotations in docs/first-fix.md with what the demo really writes.

Run it with `.venv/bin/python scripts/walkthrough.py`. A test fails while the page is out of date.
"""

import re
from collections.abc import Callable
from pathlib import Path

from pipeline.journal.records import is_card
from pipeline.messages.escape import BREAK
from pipeline.protocol.text import without_markers
from pipeline.simulator import Change
from pipeline.tools.rehearsal import story
from pipeline.tools.rehearsal.narrator import Narrator

PAGE = Path(__file__).resolve().parent.parent / "docs/first-fix.md"
_QUOTATION = re.compile(r"(?m)^(<!-- thread: (.+) -->\n)(?:>.*\n)*")
# What the demo writes, in order. The page quotes some of it, by these names.
_THREAD = (
    *("report", "triage", "approval", "description", "first verdict", "rework", "second verdict"),
    *("card with the offer", "ship", "merging", "follow-up", "card at the end"),
)


class Listener(Narrator):
    """Keeps each new comment, issue and pull request, and the card whenever the demo shows it."""

    def __init__(self) -> None:
        super().__init__()
        self.console.quiet = True
        self.said: list[str] = []

    def change(self, change: Change, who: str, diff: Callable[[str | None, str], bytes]) -> None:
        if change.action == "Opened":
            kind = "pull request" if change.head else "issue"
            self._keep(f"{who} opens {kind} {change.number}: {change.data['title']}", change.data["body"])
        elif change.action == "IssueComment" and _is_to_be_read(change.data["body"]):
            self._keep(f"{who} writes", change.data["body"])

    def comment(self, body: str, title: str = "") -> None:
        self._keep("The card", body)

    def _keep(self, heading: str, body: str) -> None:
        text = re.sub(r"\[([^]]*)]\(http://127\.0\.0\.1:[^)]*\)", r"\1", without_markers(body).replace(BREAK, ""))
        text = re.sub(r"(?ms)^<!--$.*?^-->$|<details>.*?</details>", "", text)
        text = re.sub(r"\n{3,}", "\n\n", text)
        text = re.sub(r"(?m)^#+ (.*)", r"**\1**", text)
        self.said.append("".join(f"> {line}".rstrip() + "\n" for line in f"*{heading}*\n\n{text.strip()}".split("\n")))


def _is_to_be_read(body: str) -> bool:
    return not is_card(body) and (not body.startswith("<!-- pp:record ") or '"shown":true' in body.partition("\n")[0])


def page() -> str:
    listener, text = Listener(), PAGE.read_text("utf-8")
    story.tell(None, listener)
    quotations = dict(zip(_THREAD, listener.said, strict=True))
    return _QUOTATION.sub(lambda place: place[1] + quotations[place[2]], text)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
