"""Prints what happens on the simulator, from its history. Text from outside is escaped first."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from rich import box
from rich.console import Console, RenderableType
from rich.markdown import Markdown
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from pipeline.journal.records import entries_in, is_card
from pipeline.messages.escape import BREAK, clip, log_text, redact
from pipeline.protocol.entries import Checked, Failure
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import without_markers
from pipeline.simulator import Change

WIDTH = 88
HEARTBEAT = 20.0  # Seconds between two signs of life during long work.
MAX_DIFF_LINES = 200

PIPELINE, MAINTAINER, STRANGER, PRETENDED = "pipeline", "maintainer", "stranger", "pretended"
_COLOURS = {PIPELINE: "blue", MAINTAINER: "green", STRANGER: "yellow", PRETENDED: "yellow"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_INDENT = 12
_FRAME = 6  # The columns that a frame takes.
_CODE_OR_HEADING = re.compile(r"(?ms)^(?P<fence>`{3,})\w*\n.*?^(?P=fence)$|^#{1,6} (?P<heading>[^\n]*)")
_HAPPENINGS = {
    "MergedEvent": "merges {head}, the head of #{number}",
    "HeadRefDeletedEvent": "deletes the branch of #{number}",
    "HeadMoved": "pushes {head} to #{number}",
}


class Narrator:
    """Prints the events. With `brief`, each gets one line, and texts and diffs are left out."""

    def __init__(self, brief: bool = False) -> None:
        self.brief = brief
        self._told: set[int] = set()  # The ids of printed entries, which repeat in each version of the card.
        self.console = Console(markup=False, emoji=False, highlight=False)
        self.console.width = min(self.console.width, WIDTH)

    def note(self, text: str, style: str = "") -> None:
        # The terminal wraps it, so that a path or a command can be copied whole.
        self.console.print(Text(_safe_to_print(text), style), soft_wrap=True)

    def heading(self, text: str) -> None:
        self.console.print(Text.assemble("" if self.brief else "\n", (text, "bold")))

    def event(self, who: str, text: str) -> None:
        row = Table.grid()
        row.add_column(width=_INDENT, justify="right", no_wrap=True)
        row.add_column(overflow="fold")
        row.add_row(Text(who, _COLOURS.get(who, "magenta")), Padding(Text(_safe_to_print(text)), (0, 0, 0, 2)))
        self.console.print(row)

    def comment(self, body: str, title: str = "") -> None:
        """Prints a comment in a frame, without links: they lead to a server that ends with this program."""
        text = re.sub(r"\]\(http://127\.0\.0\.1:[^)]*\)", "]()", _safe_to_print(without_markers(body)))
        text = _CODE_OR_HEADING.sub(lambda found: found[0] if found["fence"] else f"**{found['heading']}**", text)
        text = re.sub(r"(?m)^(\*\*[^*\n]+\*\*)\n\n(?=[\w`])", r"\1  \n", text)
        options = self.console.options.update_width(self.console.width - _FRAME)
        lines: list[Text] = []
        for segments in self.console.render_lines(Markdown(text, code_theme="ansi_dark"), options, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            if line.plain.strip(" ─━"):
                lines.append(line)
            elif lines and lines[-1]:  # rich leaves many blank lines around tables and code.
                lines.append(Text())
        self._framed(Text("\n").join(lines if lines and lines[-1] else lines[:-1]), title)

    def diff(self, patch: bytes, title: str = "") -> None:
        lines = _safe_to_print(patch.decode(errors="replace")).splitlines()
        lines = [line for line in lines if not re.match(r"index \w+\.\.|(?:---|\+\+\+) (?:[ab]/|/dev/null)", line)]
        shown = [
            Text(clip(line, 400), "bold" if line.startswith("diff ") else _DIFF_COLOURS.get(line[:1], ""))
            for line in lines[:MAX_DIFF_LINES]
        ]
        if len(lines) > MAX_DIFF_LINES:
            shown.append(Text(f"… and {len(lines) - MAX_DIFF_LINES} more lines", "dim"))
        self._framed(Text("\n", overflow="fold").join(shown), title)

    def _framed(self, content: RenderableType, title: str) -> None:
        panel = Panel(content, box.ROUNDED, title=Text(title) or None, title_align="left", border_style="dim")
        self.console.print(Padding(panel, (0, 0, 0, 2)))

    def busy_with(self, agent: str | None, what: str) -> None:
        """Names what is running now, for the next sign of life."""
        self._activity = agent or PIPELINE, what

    @contextmanager
    def working(self, who: str, what: str) -> Iterator[None]:
        ended, started = threading.Event(), time.monotonic()

        self._activity = who, "still working"

        def beat() -> None:
            while not ended.wait(HEARTBEAT):
                minutes, seconds = divmod(int(time.monotonic() - started), 60)
                busy, activity = self._activity
                self.event(busy, f"is {activity} ({minutes}:{seconds:02})")

        self.event(who, what)
        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        try:
            yield
        finally:
            ended.set()
            heart.join()

    def change(self, change: Change, who: str, diff: Callable[[str | None, str], bytes]) -> None:
        """Prints one change. `diff` compares two commits, and takes None for the start of the branch."""
        data, number, is_pull = change.data, change.number, change.head is not None
        if change.action == "Opened":
            self.event(who, f"opens {'pull request' if is_pull else 'issue'} #{number}: {data['title']}")
            if data["body"] and not self.brief:
                self.comment(data["body"])
        elif change.action in ("IssueComment", "CommentEdited") and who == PIPELINE:
            self._our_comment(data["body"], number)
        elif change.action == "IssueComment":
            self.event(who, f"writes on #{number}: {clip(' '.join(data['body'].split()), 200)}")
        elif change.action == "ClosedEvent" and not is_pull:
            self.event(who, f"closes issue #{number}")
        elif change.action == "RunStarted":
            file, commit = data["path"].rpartition("/")[2], data["inputs"].get("sha", "")
            self.event(who, f"dispatches {file} for {commit[:7]}")
        elif change.action in _HAPPENINGS:
            self.event(who, _HAPPENINGS[change.action].format(number=number, head=(change.head or "")[:7]))
        if change.action in ("Opened", "HeadMoved") and change.head and not self.brief:
            self.diff(diff(data.get("before"), change.head))

    def _our_comment(self, body: str, number: int | None) -> None:
        entries, text = entries_in(Comment(0, "", None, datetime.now(UTC), body)), without_markers(body)
        for entry in (each for each in entries if each.has_own_comment or each.id not in self._told):
            self._told.add(entry.id)
            if isinstance(entry, Checked):
                outcomes = (f"{each.name} {'passed' if each.passed else 'failed'}" for each in entry.outcomes)
                self.event(PIPELINE, f"records on #{number}: {', '.join(outcomes)}")
            elif isinstance(entry, Failure):
                self.event(PIPELINE, f"records a failure on #{number}: {entry.why}")
        if text and not is_card(body) and (not entries or entries[-1].shown):
            gist, _, rest = text.partition("\n")
            self.event(PIPELINE, f"writes on #{number}: {re.sub(r'^#+ |[*]{2}|`', '', gist)}")
            if rest.strip() and not self.brief:
                self.comment(rest)


def _safe_to_print(text: str) -> str:
    """Makes text safe to print. The invisible character that breaks mentions goes: some terminals show it."""
    return log_text(redact(text.replace(BREAK, "")))
