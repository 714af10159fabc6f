"""Reads a model's reply as it passes the key proxy: its tokens, and how it ended."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pipeline.agents.prices import Tokens
from pipeline.protocol.plain_json import read_json
from pipeline.settings.wire_formats import WireFormat

MAX_EVENT_BYTES = 64 * 1024 * 1024
MAX_TOKENS = 10**9  # No reply has more, so a larger count is garbage.
CHARS_PER_TOKEN = 4


class Reading:
    """Parses one reply, a stream of events or one JSON value. Its tokens can be read before it has ended."""

    def __init__(self, wire_format: WireFormat, requested: str, request_size: int, likely_cached: int) -> None:
        self._wire_format = wire_format
        self.requested = requested
        self.served = ""  # The model that the reply names.
        self.has_begun = False
        self.has_ended = False
        self.error: str | None = None  # An error that came inside a reply with the status 200.
        self._guess = Tokens(input=request_size // CHARS_PER_TOKEN, cached=likely_cached)
        self._counts: Counter[str] = Counter()
        self._characters = 0
        self._unread = bytearray()
        self._data: list[bytearray] = []
        self._event_size = 0  # The bytes in the current event's finished lines. A keep-alive comment starts no event.
        self._is_stream: bool | None = None

    def feed(self, chunk: bytes) -> None:
        if len(self._unread) < MAX_EVENT_BYTES:
            self._unread += chunk
        if self._is_stream is None and (start := self._unread.lstrip()[:1]):
            self._is_stream = start not in b"{["
        if self._is_stream and b"\n" in chunk:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                if self._event_size or not line.startswith(b":"):
                    self._event_size += len(line) + 1
                if line.startswith(b"data:"):
                    self._data.append(line[5:])
                elif not line.strip():
                    self._parse(b"\n".join(self._data))
                    self._data, self._event_size = [], 0

    @property
    def unfinished(self) -> int:
        """How many of the last bytes belong to an event that is not whole yet, and so may turn out to be an error."""
        return 0 if self._is_stream is None else self._event_size + len(self._unread)

    def close(self) -> None:
        if self._is_stream:
            self.feed(b"\n\n")
        else:
            self._parse(bytes(self._unread))
            self.has_ended = self.has_begun
        self._unread = bytearray()

    @property
    def is_estimate(self) -> bool:
        """Whether the final count is missing, because the reply broke off or a gateway left the count out."""
        return self.has_begun and not self.error and not (self.has_ended and self._counts)

    @property
    def tokens(self) -> Tokens:
        fields = self._wire_format.counts.items()
        counted = Tokens(**{field: sum(self._counts[name] for name in names) for field, names in fields})
        if counted.input:  # Some servers count the thinking only in the total.
            counted = replace(counted, output=max(counted.output, self._counts["total_tokens"] - counted.input))
        if not self.is_estimate:
            return counted
        known = counted if counted.input else replace(self._guess, cached=min(self._guess.cached, self._guess.input))
        return replace(known, output=max(counted.output, self._characters // CHARS_PER_TOKEN))

    def _parse(self, data: bytes) -> None:
        with suppress(ValueError):
            value = read_json(data.decode(errors="replace"))
            for event in value if isinstance(value, list) else [value]:
                if isinstance(event, dict):
                    self._read_event(event)

    def _read_event(self, event: dict[str, Any]) -> None:
        inner = event.get("message") or event.get("response")
        reply = inner if isinstance(inner, dict) else event
        self._count(reply.get("usage") or reply.get("usageMetadata"))
        self.served = str(reply.get("model") or reply.get("modelVersion") or self.served)
        if reply.get("error") or event.get("type") in ("error", "response.failed"):
            self.error = json.dumps(reply.get("error") or event)
        self.has_ended |= self._wire_format.is_last_event(event)
        match event:
            case {"delta": str(text) | {"text": str(text)} | {"partial_json": str(text)} | {"thinking": str(text)}}:
                self._characters += len(text)
            case {"choices": [{"delta": dict(delta)}, *_]}:
                self._characters += sum(len(str(part)) for key, part in delta.items() if part and key != "role")
        self.has_begun = True

    def _count(self, usage: object) -> None:
        """Keeps the last of each count, as Google corrects its first. A later event may omit one, or give zero."""
        for name, value in usage.items() if isinstance(usage, dict) else ():
            if isinstance(value, dict):
                self._count(value)
            elif isinstance(value, int) and 0 < value <= MAX_TOKENS:
                self._counts[name] = value
