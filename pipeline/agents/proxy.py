"""The key proxy. The agent holds a dummy key; this server, outside the sandbox, swaps in the real one.

Every reply passes here, so this is also where tokens are counted and the budget is enforced.
"""

import json
import re
import socket
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import unquote

import requests
import urllib3

from pipeline.agents.clouds import BedrockEvents
from pipeline.agents.logins import Key, LoginFailed
from pipeline.agents.meter import Meter
from pipeline.agents.refusals import Refusal, Refusals
from pipeline.agents.replies import Reading
from pipeline.agents.server_tools import web_use
from pipeline.protocol.plain_json import json_object
from pipeline.sandbox.supervisor import serve_each
from pipeline.settings.values import named
from pipeline.settings.wire_formats import WireFormat

MAX_REQUEST_BYTES = 64 * 1024 * 1024
MAX_ERROR_BYTES = 64 * 1024
MAX_DENIALS = 10
MIN_UNGUESSABLE_CHARS = 20  # A shorter key, such as a local server's "not-needed", may be a word of an answer.
TIMEOUTS = (30, 900)  # To connect; and for the next byte, which a thinking model can hold back for long.
# Only these and the wire format's own pass. Others could redirect a request (Host) or bill another project.
REQUEST_HEADERS = r"accept|content-(type|encoding)|user-agent|x-stainless-.*"
REPLY_HEADERS = r"content-type|retry-after(-ms)?|x-should-retry|x-amzn-(errortype|requestid)|(x-)?request-id"
# Counting tokens is free, and a CLI does without the count if it is refused.
COUNTING = re.compile(r"[/:]count[_-]?tokens(:rawPredict)?(\?.*)?$", re.IGNORECASE)
MODEL_IN_PATH = re.compile(r"/models/([^:]+):|^/model/([^/]+)/")
NO_SUCH_HOST = f"[Errno {socket.EAI_NONAME}]"


@dataclass
class KeyProxy:
    base_url: str
    wire_format: WireFormat
    key: Key
    dummy_key: str
    placeholders: Mapping[str, str] = field(default_factory=dict)  # Strings in the prompt, and what the model sees.
    amend: Callable[[bytes], bytes] = bytes  # See `Launch`.
    web_tools: bool = False  # Whether a request may have the vendor reach the web.
    meter: Meter = field(default_factory=Meter)
    refusals: Refusals = field(default_factory=Refusals)
    denials: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_DENIALS))  # Why it kept requests back.
    requests_sent: int = 0
    is_over_budget: bool = False  # A request was denied. The reply that crosses the budget is paid for, so it passes.

    def serve(self, listener: socket.socket) -> None:
        """Answer until the listener is shut down."""
        serve_each(listener, self._answer)

    def _answer(self, connection: socket.socket) -> None:
        # The agent sees a connection that broke, and retries or fails by itself.
        with connection, suppress(OSError, urllib3.exceptions.HTTPError):
            _Exchange(connection, self)

    def url(self, path: str) -> str:
        path = re.sub(f"^{self.wire_format.own_prefix}", "", path)
        # People write a gateway's address with and without the API version that starts the path.
        return self.base_url.rstrip("/").removesuffix("/" + path.split("/")[1]) + path

    def send(self, path: str, headers: Mapping[str, str], body: bytes) -> requests.Response:
        for placeholder, text in self.placeholders.items():
            body = body.replace(placeholder.encode(), text.encode())
        self.requests_sent += 1
        request = self.url(path), {**headers, "accept-encoding": "identity"}, self.amend(body)
        response = self._post(*request)
        if response.status_code in (401, 403) and self.key.renew():  # A token can end before its time.
            response.close()
            return self._post(*request)
        return response

    def _post(self, url: str, headers: dict[str, str], body: bytes) -> requests.Response:
        return requests.post(
            url,
            data=body,
            headers=headers | self.key.sign(url, headers, body),
            auth=lambda request: request,  # Otherwise requests would replace the key with a login from ~/.netrc.
            stream=True,
            allow_redirects=False,  # A redirect would carry the key to another host.
            timeout=TIMEOUTS,
        )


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
        if int(length) > MAX_REQUEST_BYTES:
            return self._deny(413, f"A request may have at most {MAX_REQUEST_BYTES} bytes.")
        body = self.rfile.read(int(length))
        given = (self.headers.get(name, "") for name in ("authorization", self.proxy.wire_format.key_header))
        if self.proxy.dummy_key not in (value.removeprefix("Bearer ") for value in given):
            return self._deny(401, "That is not this run's key.")
        if not re.fullmatch(self.proxy.wire_format.endpoints, self.path):
            return self._deny(403, "Only the model's own endpoints can be reached.")
        if not self.proxy.web_tools and (use := web_use(body, self._model(body))):
            remedy = 'To allow that, set `network: ["*"]`.'
            self.proxy.denials.append(f"A request with {use} is refused, as the vendor could reach the web. {remedy}")
            return self._deny(403, self.proxy.denials[-1])
        if self.proxy.meter.is_spent:
            self.proxy.is_over_budget = True
            return self._deny(402, "This run's budget is used up.")
        return self._forward(body)

    def _forward(self, body: bytes) -> None:
        is_free = COUNTING.search(self.path)
        meter, self.refusals = (Meter(), Refusals()) if is_free else (self.proxy.meter, self.proxy.refusals)
        reading = meter.open(self.proxy.wire_format, self._model(body), len(body))
        self.refusals.sent()
        headers = self._allowed(self.headers.items(), REQUEST_HEADERS)
        try:
            response = self.proxy.send(self.path, headers, body)
        except LoginFailed as error:
            meter.discard(reading)
            refusal = self._record_refusal(None, str(error), error.remedy, is_login=True)
            return self._deny(401 if error.remedy else 502, refusal.text)
        except requests.RequestException as error:
            meter.discard(reading)
            # A cloud's host is made from the settings, so a wrong one has no address.
            is_wrong = self.proxy.key.place and NO_SUCH_HOST in str(error)
            to_check = named((*self.proxy.key.place, "base_url"))
            remedy = f"There is no such host. Check the agent's {to_check}." if is_wrong else None
            return self._deny(502, self._record_refusal(None, str(error), remedy).text)
        with response:
            headers = self._allowed(response.headers.items(), REPLY_HEADERS)
            if response.status_code < 300:
                self._start(response.status_code, headers)
                return self._relay(response, reading)
            meter.discard(reading)
            return self._relay_error(response, headers)

    def _relay_error(self, response: requests.Response, headers: dict[str, str]) -> None:
        status, text = response.status_code, b""
        with suppress(urllib3.exceptions.HTTPError):
            text = response.raw.read(MAX_ERROR_BYTES, decode_content=True)
        refusal = self._record_refusal(status, text.decode(errors="replace"))
        if status in (401, 403):
            headers["x-should-retry"] = "false"  # Claude Code would try a bad key for minutes.
        self._start(status, headers)
        self._write(refusal.text.encode() or b"\n")
        self._write(b"")

    def _allowed(self, headers: Iterable[tuple[str, str]], common: str) -> dict[str, str]:
        pattern = f"{common}|{self.proxy.wire_format.headers}"
        return {name.lower(): value for name, value in headers if re.fullmatch(pattern, name, re.IGNORECASE)}

    def _relay(self, response: requests.Response, reading: Reading) -> None:
        """Passes the reply on, metering each chunk first: a CLI that has what it wants does not wait for the rest."""
        is_recorded, broke = False, None
        held = bytearray()  # Only whole events pass, so that a key that is split between two chunks is still found.
        is_binary = "amazon.eventstream" in response.headers.get("content-type", "")
        bedrock = BedrockEvents() if is_binary and self.path.startswith("/model/") else None
        try:
            while chunk := response.raw.read1(65536, decode_content=True):
                reading.feed(bedrock(chunk) if bedrock else chunk)
                is_recorded = is_recorded or self._record_end(reading)
                held += chunk
                whole = max(len(held) - (bedrock or reading).unfinished, 0)  # Leading white space was sent already.
                self._pass_on(held[:whole], is_answer=not reading.error)
                del held[:whole]
        except urllib3.exceptions.HTTPError as error:
            broke = error
        reading.close()
        if not (is_recorded or self._record_end(reading)) and (broke or reading.has_begun):
            self._record_refusal(None, f"The reply broke off. {broke or ''}")
        if not broke:  # Otherwise what is held could end in half a key.
            self._pass_on(held, is_answer=reading.has_ended and not reading.error)
            self._write(b"")

    def _pass_on(self, events: bytearray, *, is_answer: bool) -> None:
        """Sends the events without the key. Latin-1 leaves every other byte as it is."""
        if events:
            text = self.proxy.key.scrub(events.decode("latin-1"), MIN_UNGUESSABLE_CHARS if is_answer else 0)
            self._write(text.encode("latin-1"))

    def _record_end(self, reading: Reading) -> bool:
        """Records whether the reply succeeded or failed. Returns False if it has not ended yet."""
        if reading.error:
            self._record_refusal(200, reading.error)
        elif reading.has_ended:
            self.refusals.served()
        return bool(reading.error) or reading.has_ended

    def _record_refusal(
        self, status: int | None, text: str, remedy: str | None = None, is_login: bool = False
    ) -> Refusal:
        refusal = Refusal(status, self.proxy.url(self.path), self.proxy.key.scrub(text), remedy, is_login)
        self.refusals.refused(refusal)
        return refusal

    def _model(self, body: bytes) -> str:
        if found := MODEL_IN_PATH.search(self.path):
            return unquote(found[1] or found[2])
        return str(json_object(body.decode(errors="replace")).get("model") or "")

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
