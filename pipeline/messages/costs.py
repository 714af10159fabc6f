"""What agents have cost, and where to see what they did."""

from typing import NamedTuple

from pipeline.messages.escape import link
from pipeline.protocol.tasks import Task
from pipeline.protocol.usage import Usage

MOST_LINKS = 5


class Bill(NamedTuple):
    known: float = 0  # In dollars.
    is_complete: bool = False
    unpriced_tokens: int = 0
    runs: tuple[tuple[Task, str], ...] = ()  # Each agent's task, and the address of its workflow run.

    @property
    def text(self) -> str:
        if self.unpriced_tokens:
            tokens = f"{self.unpriced_tokens:,} tokens without a price"
            return f"{dollars(self.known)} and {tokens}" if self.known else tokens
        if self.is_complete:
            return dollars(self.known)
        return f"at least {dollars(self.known)}" if self.known else "unknown"


def dollars(amount: float) -> str:
    """What was not free never reads as $0.00."""
    return f"${max(amount, 0.01) if amount else 0:.2f}"


def transcripts(bill: Bill) -> str | None:
    """An artifact has no address that is known beforehand, so the links lead to each run's list of them."""
    tasks: dict[str, dict[Task, None]] = {}
    for task, url in bill.runs:
        tasks.setdefault(url, {})[task] = None
    links = [link(" + ".join(done), f"{url}#artifacts") for url, done in tasks.items()]
    return f"Transcripts: {', '.join(links[-MOST_LINKS:])}" if links else None


def used(row: Usage) -> str:
    tokens = f"{row.input:,} tokens in ({row.cached:,} cached) and {row.output:,} out"
    cost = f"no price. To count it, set `agents.{row.agent}.price`" if row.usd is None else dollars(row.usd)
    return f"{row.model}: {'about ' if row.estimated else ''}{tokens}, {cost}."
