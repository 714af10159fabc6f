"""Takes a request through the interceptor, authentication and rate limits to its handler, and logs it."""

import json as jsonlib
import threading
import zlib
from collections.abc import Callable
from email.utils import formatdate
from typing import Any

from . import apps, attachments, limits, pages, smart_http
from .graph.execute import answer as answer_graphql
from .hub import ANONYMOUS, Hub
from .model import Token
from .rest import answer as answer_rest
from .server import Server
from .wire import Exchange, Refusal, Reply, Request

Interceptor = Callable[[Request, Callable[[], Reply]], Reply]
API_VERSION = "2022-11-28"


class Service:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.lock = threading.RLock()
        self.log: list[Exchange] = []
        self.keep_log = True
        self.intercept: Interceptor | None = None
        self._server: Server | None = None

    @property
    def server(self) -> str:
        """The base URL. The port opens when it is first asked for."""
        with self.lock:
            self._server = self._server or Server(self.handle)
            return f"http://{self._server.host}"

    @property
    def api(self) -> str:
        return self.server

    @property
    def graphql(self) -> str:
        return f"{self.server}/graphql"

    def close(self) -> None:
        if self._server:
            self._server.stop()
            self._server = None
        self.hub.objects.stop_reader()

    def handle(self, request: Request) -> Reply:
        """Answer a request. The interceptor runs outside the lock, so it may block or send requests."""
        reply, intercept = None, self.intercept
        try:
            reply = intercept(request, lambda: self._answer(request)) if intercept else self._answer(request)
            reply.headers.setdefault("Date", formatdate(self.hub.now, usegmt=True))
            return reply
        finally:
            if self.keep_log:
                status, points = (reply.status, reply.points) if reply else (0, 0)
                line = Exchange(
                    request.token, request.method, request.path, request.write, status, points, request, reply
                )
                self.log.append(line)

    def request(self, token: str | None, method: str, path: str, json: Any = None) -> Reply:
        """Send a request without a socket. A path that lacks its leading slash is below the repository."""
        target = path if path.startswith("/") else f"/repos/{self.hub.state.repo}/{path}".rstrip("/")
        headers = {"host": self._server.host if self._server else "127.0.0.1"}
        if token:
            headers["authorization"] = f"Bearer {token}"
        return self.handle(Request(method, target, headers, b"" if json is None else jsonlib.dumps(json).encode()))

    def rest(self, token: str | None, method: str, path: str, json: Any = None) -> Any:
        """Send a REST request and return the reply's JSON. Raises a Refusal unless it is a success."""
        reply = self.request(token, method, path, json)
        if reply.status >= 300:
            body = reply.json or {}
            raise Refusal(reply.status, body.get("message", ""), *body.get("errors", []))
        return reply.json

    def query(self, token: str, query: str, **variables: Any) -> Any:
        """Send a GraphQL request and return its `data`. Raises a Refusal if there are errors."""
        body = self.rest(token, "POST", "/graphql", {"query": query, "variables": variables})
        if "errors" in body:
            raise Refusal(200, body["errors"][0]["message"], *body["errors"])
        return body["data"]

    def _answer(self, request: Request) -> Reply:
        if request.kind == "git":
            return smart_http.serve(self.hub, self.lock, request)
        with self.lock:
            try:
                if request.kind == "attachment":
                    return attachments.serve(self.hub, request)
                if request.kind == "page":
                    return pages.serve(self.hub, request)
                return self._metered(self._authenticate(request), request)
            except Refusal as refusal:
                return Reply.refusing(refusal)
            finally:
                self.hub.end_request(was_read=not request.write)

    def _authenticate(self, request: Request) -> Token:
        if request.kind == "control":
            return ANONYMOUS
        if not request.token:
            if (request.write and not request.path.startswith("/app-manifests/")) or request.kind == "graphql":
                raise Refusal(401, "Requires authentication")
            return ANONYMOUS
        if request.path.endswith("/installation") and (app := apps.signer(self.hub, request)):
            return Token(app.login, {})
        if request.token not in self.hub.state.tokens:
            raise Refusal(401, "Bad credentials")
        return self.hub.state.tokens[request.token]

    def _metered(self, who: Token, request: Request) -> Reply:
        hub, resource = self.hub, "graphql" if request.kind == "graphql" else "core"
        if request.body.strip() and request.json is None and request.body.strip() != b"null":
            raise Refusal(400, "Problems parsing JSON")
        if (version := request.headers.get("x-github-api-version", API_VERSION)) != API_VERSION:
            raise Refusal(400, f"The simulator models API version {API_VERSION}, not {version}.")
        if request.kind == "control" or request.path == "/rate_limit":
            return answer_rest(hub, who, request)
        reply = limits.refusal(hub, who.login, resource, request.write)
        if not reply and resource == "graphql":
            reply = answer_graphql(hub, who, request)
            limits.spend(hub, who.login, resource, reply.points)
        elif not reply:
            reply = _conditional(request, answer_rest(hub, who, request))
            limits.spend(hub, who.login, resource, int(reply.status != 304))
        reply.headers |= limits.headers(hub, who.login, resource)
        return reply


def _conditional(request: Request, reply: Reply) -> Reply:
    if request.method != "GET" or reply.status != 200:
        return reply
    tag = reply.headers["ETag"] = f'W/"{zlib.crc32(reply.body):08x}"'
    return Reply(304, None, reply.headers) if request.headers.get("if-none-match") == tag else reply
