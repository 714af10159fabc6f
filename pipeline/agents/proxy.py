"""The key proxy. The agent holds a dummy key; this server, outside the sandbox, swaps in the real one."""

import json
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from threading import Thread
from typing import Any

import requests
import urllib3

REQUEST_LIMIT = 64 * 1024 * 1024
ERROR_LIMIT = 64 * 1024
TIMEOUTS = (30, 900)  # To connect; and for the next byte, which a thinking model can hold back for long.
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
# Anything else could send the request elsewhere (Host, X-HTTP-Method-Override) or bill another project.
REQUEST_HEADERS = re.compile(
    r"accept|content-(type|encoding)|user-agent|anthropic-(version|beta|dangerous-direct-browser-access)"
    r"|x-app|x-stainless-.*|x-claude-code-.*|openai-beta|originator|session[-_]id|x-codex-.*|x-goog-api-client"
    r"|x-openai-.*",
    re.IGNORECASE,
)
REPLY_HEADERS = re.compile(
    r"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|anthropic-ratelimit-.*|x-codex-.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Refusal:
    """A request that the model's API did not serve. `status` is None if it could not be reached."""

    status: int | None
    url: str
    text: str


@dataclass
class KeyProxy:
    base_url: str
    endpoints: str
    header: str
    key: str = field(repr=False)
    dummy_key: str
    placeholders: Mapping[str, str] = field(default_factory=dict)
    """Each placeholder in the prompt, with the text that the model is to see in its place."""
    requests_sent: int = 0
    refusal: Refusal | None = None
    """Set if the latest request was refused. It explains a failed run alike for every CLI."""

    def serve(self, listener: socket.socket) -> None:
        """Answer until the listener is shut down."""
        with suppress(OSError):
            while True:
                Thread(target=self._answer, args=(listener.accept()[0],), daemon=True).start()

    def _answer(self, connection: socket.socket) -> None:
        # The agent sees a connection that broke, and retries or fails by itself.
        with connection, suppress(OSError, urllib3.exceptions.HTTPError):
            _Exchange(connection, self)

    def url(self, path: str) -> str:
        # People write a gateway's address with and without the API version that starts the path.
        return self.base_url.rstrip("/").removesuffix("/" + path.split("/")[1]) + path

    def send(self, path: str, headers: Mapping[str, str], body: bytes) -> requests.Response:
        for placeholder, text in self.placeholders.items():
            body = body.replace(placeholder.encode(), text.encode())
        credential = f"Bearer {self.key}" if self.header == "authorization" else self.key
        self.requests_sent += 1
        self.refusal = None
        return requests.post(
            self.url(path),
            data=body,
            headers={**headers, "accept-encoding": "identity", self.header: credential},
            auth=lambda request: request,  # Or requests would replace the key with a login from ~/.netrc.
            stream=True,
            allow_redirects=False,  # A redirect would carry the key to another host.
            timeout=TIMEOUTS,
        )

    def refused(self, status: int | None, path: str, text: str) -> str:
        """Note a refusal, and return its text without the key, which some gateways quote."""
        self.refusal = Refusal(status, self.url(path), text.replace(self.key, "***"))
        return self.refusal.text


class _Exchange(BaseHTTPRequestHandler):
    """One request and its reply. Only POST has a handler."""

    protocol_version = "HTTP/1.1"

    def __init__(self, connection: socket.socket, proxy: KeyProxy) -> None:
        self.proxy = proxy
        super().__init__(connection, "", None)  # type: ignore[arg-type]  # It never uses its server.

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        length = self.headers.get("content-length", "")
        if not re.fullmatch(r"[0-9]{1,12}", length):
            return self._deny(411, "A request needs a Content-Length.")
        if int(length) > REQUEST_LIMIT:
            return self._deny(413, f"A request may have at most {REQUEST_LIMIT} bytes.")
        body = self.rfile.read(int(length))
        if self.proxy.dummy_key not in (self.headers.get(h, "").removeprefix("Bearer ") for h in KEY_HEADERS):
            return self._deny(401, "That is not this run's key.")
        if not re.fullmatch(self.proxy.endpoints, self.path):
            return self._deny(403, "Only the model's own endpoints can be reached.")
        return self._pass_on(body)

    def _pass_on(self, body: bytes) -> None:
        headers = {name: value for name, value in self.headers.items() if REQUEST_HEADERS.fullmatch(name)}
        try:
            response = self.proxy.send(self.path, headers, body)
        except requests.RequestException as error:
            return self._deny(502, self.proxy.refused(None, self.path, str(error)))
        with response:
            status = response.status_code
            headers = {name: value for name, value in response.headers.items() if REPLY_HEADERS.fullmatch(name)}
            if status in (401, 403):
                headers["x-should-retry"] = "false"  # Claude Code would try a bad key for minutes.
            self._start(status, headers)
            if status < 300:
                while chunk := response.raw.read1(65536, decode_content=True):
                    self._write(chunk)
            else:
                text = response.raw.read(ERROR_LIMIT, decode_content=True).decode(errors="replace")
                self._write(self.proxy.refused(status, self.path, text).encode() or b"\n")
        return self._write(b"")

    def _deny(self, status: int, reason: str) -> None:
        self._start(status, {"content-type": "application/json"})
        self._write(json.dumps({"error": {"code": status, "message": f"Key proxy: {reason}"}}).encode())
        self._write(b"")

    def _start(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "transfer-encoding": "chunked", "connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _write(self, chunk: bytes) -> None:
        """Send a chunk; an empty one ends the reply. Without one, the agent can tell that a stream was cut off."""
        self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
