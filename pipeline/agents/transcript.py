"""The transcript of one piece of work, and its progress in the job's log. Both are redacted, escaped and bounded."""

import json
import textwrap
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from pipeline.messages.escape import clip, log_text, one_line, redact

# In characters. Half of each is kept from the start, and half from the end.
MAX_TRANSCRIPT_CHARS = 4_000_000
MAX_AGENT_CHARS = 1_000_000
MAX_COMMAND_CHARS = 100_000
MAX_LOG_CHARS = 40_000  # For each agent's run and each command.
MAX_END_CHARS = 8000  # For the notes that an agent leaves if it gives no answer.
MAX_LOG_LINE_CHARS = 300
HEARTBEAT = 30.0  # Seconds of silence in the log, at most.
MIN_SECRET_LINE_CHARS = 8

Sink = Callable[[str], None]
Announce = Callable[[str | None, str], None]  # Takes the agent that is busy (None for the pipeline), and its task.


class _Bounded:
    """Passes on the first lines at once, and the last when closed. It cuts no line, as that could split a secret."""

    def __init__(self, sink: Sink, room: int) -> None:
        self._sink, self._half, self._left = sink, room // 2, room // 2
        self._held: deque[str] = deque()
        self._size = self._dropped = 0

    def add(self, lines: str) -> None:
        if not self._held and (end := lines.rfind("\n", 0, self._left) + 1):
            self._sink(lines[:end])
            self._left, lines = self._left - end, lines[end:]
        if lines:
            self._held.append(lines)
            self._size += len(lines)
        while self._held and self._size - len(self._held[0]) > self._half:
            size = len(self._held.popleft())
            self._size, self._dropped = self._size - size, self._dropped + size

    def close(self) -> None:
        held = "".join(self._held)
        start = held.find("\n", len(held) - self._half - 1) + 1 if len(held) > self._half else 0
        if dropped := self._dropped + start:
            self._sink(f"[{dropped:,} characters are left out]\n")
        if held[start:]:
            self._sink(held[start:])


class Transcript:
    """Writes its file as the work continues, so a job that is cancelled leaves a transcript too."""

    def __init__(
        self, file: Path | None = None, log: Sink = lambda line: None, announce: Announce = lambda who, what: None
    ) -> None:
        self._file, self._log, self._announce = file, log, announce
        self._held: list[str] = []  # The text of a transcript that has no file.
        self._activity = "Still working."
        self._whole = _Bounded(self._append, MAX_TRANSCRIPT_CHARS)
        self._secrets: set[str] = set()
        self._started = self._logged = time.monotonic()

    def hide(self, secrets: Iterable[str]) -> None:
        """Redacts these secrets from now on: whole, line by line (as output arrives), and as JSON spells them."""
        for secret in secrets:
            for piece in (secret, *(line.strip() for line in secret.splitlines())):
                if piece == secret or len(piece) >= MIN_SECRET_LINE_CHARS:
                    self._secrets |= {piece, json.dumps(piece)[1:-1], json.dumps(piece, ensure_ascii=False)[1:-1]}

    def clean(self, text: str) -> str:
        # Twice: a colour code may lie inside a secret, and a secret may hold what `log_text` changes.
        return redact(log_text(redact(text, self._secrets)), self._secrets)

    @contextmanager
    def part(self, heading: str, room: int = MAX_COMMAND_CHARS) -> Iterator["Part"]:
        self.say(heading)
        kept = _Bounded(lambda lines: self._whole.add(self.clean(lines)), room)
        logged = _Bounded(lambda lines: self._show("  | ", lines), MAX_LOG_CHARS)
        try:
            yield Part(self, kept.add, logged.add)
        finally:
            kept.close()
            logged.close()

    def say(self, text: str) -> None:
        """Adds a message of the pipeline's own, with the time."""
        self._whole.add(f"\n=== {self._clock()} {self.clean(text)}\n")
        self._show(f"{self._clock()} ", text)

    def busy_with(self, what: str, agent: str | None = None) -> None:
        """Names what is running from now on, for those who wait. `what` follows "is", as in "running the tests"."""
        what = one_line(self.clean(what), MAX_LOG_LINE_CHARS)
        self._activity = f"{f'The agent `{agent}`' if agent else 'The pipeline'} is still {what}."
        self._announce(agent, what)

    def aside(self) -> "Transcript":
        """Returns a transcript for what runs at the same time, so that the two outputs are not mixed."""
        other = Transcript()
        other._secrets, other._started = self._secrets, self._started
        return other

    def take_in(self, aside: "Transcript") -> None:
        aside.close()
        self._whole.add("".join(aside._held))

    def heartbeat(self) -> None:
        if time.monotonic() - self._logged >= HEARTBEAT:
            self._show(f"{self._clock()} ", self._activity)

    def close(self) -> None:
        self._whole.close()

    def _clock(self) -> str:
        return f"[{timedelta(seconds=int(time.monotonic() - self._started))}]"

    def _show(self, margin: str, lines: str) -> None:
        for line in filter(str.strip, self.clean(lines).split("\n")):
            self._log(margin + clip(line, MAX_LOG_LINE_CHARS))
            self._logged = time.monotonic()

    def _append(self, text: str) -> None:
        if self._file:
            with self._file.open("a", encoding="utf-8") as file:
                file.write(text)
        else:
            self._held.append(text)


class Part:
    """The part of a transcript that one agent's run or one command adds."""

    def __init__(self, transcript: Transcript, keep: Sink, log: Sink) -> None:
        self._transcript, self._sink, self._log = transcript, keep, log
        self._end = ""

    @property
    def end(self) -> str:
        """The last lines of this part. They are whole lines, so that no secret is split."""
        return self._transcript.clean(self._end).strip()

    def _keep(self, lines: str) -> None:
        self._sink(lines)
        self._end += lines
        if len(self._end) > MAX_END_CHARS:
            self._end = self._end[-MAX_END_CHARS:].partition("\n")[2]

    def output(self, lines: str, *, logged: bool = True) -> None:
        lines = lines.removesuffix("\n") + "\n"
        self._keep(lines)
        if logged:
            self._log(lines)

    def action(self, headline: str) -> None:
        """Adds something that the agent did. The job's log gets only the first line."""
        if headline := self._transcript.clean(headline).strip():
            self._keep(f"\n{_shortened(headline, MAX_COMMAND_CHARS)}\n")
            self._log(clip(headline.partition("\n")[0], MAX_LOG_LINE_CHARS) + "\n")

    def detail(self, text: str, room: int = MAX_COMMAND_CHARS) -> None:
        if text := self._transcript.clean(text).rstrip():
            self._keep(textwrap.indent(_shortened(text, room), "    ") + "\n")

    def with_heartbeat(self, stop: Callable[[], bool]) -> Callable[[], bool]:
        """Wraps `stop`, which is called about every second, so that it also logs a sign of life after a silence."""

        def asked() -> bool:
            self._transcript.heartbeat()
            return stop()

        return asked


def _shortened(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    return f"{text[: room // 2]}\n[{len(text) - room:,} characters are left out]\n{text[-room // 2 :]}"
