"""Requests and replies, with or without a socket."""

import base64
import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .graphql_syntax import is_mutation
from .nesting import read_json


class Refusal(Exception):
    """An error reply, with GitHub's status and message."""

    def __init__(self, status: int, message: str, *errors: Any, location: str | None = None) -> None:
        super().__init__(f"{status} {message} {list(errors) or ''}".strip())
        self.status, self.message, self.errors, self.location = status, message, list(errors), location


class LostReply(ConnectionError):
    """Raised by an interceptor to close the connection without an answer."""


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def invalid(resource: str, name: str, message: str = "", code: str = "custom") -> Refusal:
    error = {"resource": resource, **({"field": name} if name else {}), "code": code}
    return Refusal(422, "Validation Failed", error | ({"message": message} if message else {}))


def unmodelled(what: str) -> Refusal:
    return Refusal(501, f"The simulator does not model {what}.")


@lru_cache(maxsize=4096)
def iso(seconds: int | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_time(text: str) -> float:
    """The Unix time that an ISO 8601 text names. Without a zone it is in UTC."""
    try:
        parsed = datetime.fromisoformat(text.replace(" ", "+"))  # An unescaped plus arrives as a space.
    except ValueError:
        raise Refusal(422, f"{text!r} needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ") from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str] = field(default_factory=dict)  # Names in lower case.
    body: bytes = b""

    @cached_property
    def path(self) -> str:
        path = urlsplit(self.target).path
        return "/graphql" if path == "/api/graphql" else path.removeprefix("/api/v3")

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @cached_property
    def origin(self) -> str:
        return f"http://{self.headers.get('host', '127.0.0.1')}"

    @cached_property
    def api(self) -> str:
        return self.origin + ("/api/v3" if urlsplit(self.target).path.startswith("/api/") else "")

    @cached_property
    def kind(self) -> str:
        if self.path == "/graphql":
            return "graphql"
        if self.path.startswith("/_sim/"):
            return "control"
        if re.match(r"/(?:api/uploads|storage|user-attachments)/(?:user-attachments/)?(?:assets|files)\b", self.path):
            return "attachment"
        if re.match(r"(/organizations/[^/]+)?/settings/|/apps/[^/]+/installations/|/[^/]+/[^/]+/pull/\d+$", self.path):
            return "page"
        is_git = self.path.split("/", 3)[-1] in ("info/refs", "git-upload-pack", "git-receive-pack")
        return "git" if is_git else "rest"

    @cached_property
    def token(self) -> str | None:
        scheme, _, value = self.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return value.strip() or None
        try:
            user, _, password = base64.b64decode(value).decode().partition(":")
        except ValueError:
            return value
        return user if password in ("", "x-oauth-basic") else password

    @cached_property
    def json(self) -> Any:
        """The parsed body; None if it is empty or not JSON."""
        try:
            return read_json(self.body) if self.body and self.kind != "git" else None
        except ValueError:
            return None

    @cached_property
    def write(self) -> bool:
        if self.kind == "git":  # Before a large push, git probes with an empty request.
            return self.path.endswith("git-receive-pack") and self.body != b"0000"
        if self.kind == "graphql":
            return is_mutation(self.json)
        return self.method not in ("GET", "HEAD")


@dataclass
class Reply:
    status: int
    json: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    raw: bytes | None = None
    points: int = 0

    @cached_property
    def body(self) -> bytes:
        if self.raw is not None:
            return self.raw
        return b"" if self.json is None else json.dumps(self.json, separators=(",", ":")).encode()

    @classmethod
    def refusing(cls, refusal: Refusal) -> "Reply":
        body: dict[str, Any] = {
            "message": refusal.message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(refusal.status),
        }
        if refusal.errors:
            body["errors"] = refusal.errors
        return cls(refusal.status, body, {"Location": refusal.location} if refusal.location else {})


@dataclass(frozen=True)
class Exchange:
    """A line of the request log. `status` is what the client saw: 0 if the reply was lost."""

    token: str | None
    method: str
    path: str
    write: bool
    status: int
    points: int
    request: Request = field(repr=False)
    reply: Reply | None = field(repr=False)
