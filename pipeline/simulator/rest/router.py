"""Finds the handler of a REST request, and reads its parameters."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import unquote, urlencode

from ..hub import Hub
from ..model import Json, Token
from ..wire import Refusal, Reply, Request, not_found, parse_time, unmodelled

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])
PLACEHOLDERS = {"{n}": r"(\d{1,18})", "{name}": "([^/]+)", "{path}": "(.*?)"}
IN_REPOSITORY = re.compile(r"/repos/([^/]+/[^/]+)/?(.*)")


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # Below /repos/OWNER/NAME/, unless it starts with a slash.
    handler: Callable[..., Any]
    status: int
    reads: str
    unsupported: str
    forks: bool

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(re.sub(r"\{\w+\}", lambda match: PLACEHOLDERS[match[0]], self.path))


ROUTES: list[Route] = []


def route(
    line: str, status: int = 200, *, reads: str = "", unsupported: str = "", forks: bool = False
) -> Callable[[Handler], Handler]:
    """Register a handler for `METHOD path`.

    An installation needs one of the permissions in `reads`. The parameters in `unsupported` are answered with 501.
    """

    def register(handler: Handler) -> Handler:
        method, _, path = line.partition(" ")
        ROUTES.append(Route(method, path, handler, status, reads, unsupported, forks))
        return handler

    return register


class Call:
    def __init__(self, hub: Hub, who: Token, request: Request, repo: str) -> None:
        self.hub, self.state, self.who, self.request, self.repo = hub, hub.state, who, request, repo
        self.url, self.html = f"{request.api}/repos/{repo}", f"{request.origin}/{repo}"
        body = request.json if isinstance(request.json, dict) else {}
        self.given: Json = request.query if request.method == "GET" else body
        if request.method == "DELETE":
            self.given = request.query | body
        self.headers: dict[str, str] = {}
        self.repositories: dict[str, Json] = {}  # A list repeats the same few in every item.

    def get(self, name: str, kind: type[T]) -> T | None:
        value = self.given.get(name)
        if value is not None and not isinstance(value, kind):
            raise Refusal(422, f"Invalid request.\n\nFor 'properties/{name}', {value!r} is not a {kind.__name__}.")
        return value

    def need(self, name: str, kind: type[T]) -> T:
        if (value := self.get(name, kind)) is None:
            raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return value

    def choice(self, name: str, *options: str) -> str:
        """The parameter's value, which must be one of `options`. The first is the default."""
        value = self.get(name, str) or options[0]
        if value not in options:
            raise Refusal(422, f"Invalid request.\n\n{value} is not a valid {name}: {list(filter(None, options))}.")
        return value

    def names(self, name: str) -> list[str]:
        """The labels or logins in a parameter. They come as strings or as objects, and labels also as a bare list."""
        items = self.request.json if isinstance(self.request.json, list) else self.get(name, list) or []
        names = [item.get("name") if isinstance(item, dict) else item for item in items]
        if not all(isinstance(item, str) for item in names):
            raise Refusal(422, f"Invalid request.\n\nFor 'properties/{name}', every item must be a string.")
        return [str(item) for item in names]

    def since(self) -> float:
        return parse_time(self.given["since"]) if self.given.get("since") else 0

    def accepts(self, media: str) -> bool:
        return f".{media}" in self.request.headers.get("accept", "")

    def page(self, items: Sequence[T]) -> Sequence[T]:
        query = self.request.query
        size, page = (int(query[key]) if query.get(key, "").isdecimal() else 0 for key in ("per_page", "page"))
        size, page = min(size or 30, 100), page or 1
        last = -(-len(items) // size)
        links = ({"next": page + 1, "last": last} if page < last else {}) | (
            {"prev": page - 1, "first": 1} if page > 1 else {}
        )
        if links:
            url = self.request.api + self.request.path
            self.headers["Link"] = ", ".join(
                f'<{url}?{urlencode(query | {"page": number})}>; rel="{name}"' for name, number in links.items()
            )
        return items[(page - 1) * size : page * size]

    def listing(self, items: Sequence[T], shape: Callable[["Call", T], Json]) -> list[Json]:
        return [shape(self, item) for item in self.page(items)]


def match(method: str, path: str) -> tuple[Route, str | None, list[Any]]:
    """The route, the repository's name if the path has one, and the handler's arguments."""
    if method == "GET":  # An older spelling, which a pull request's `statuses_url` still uses.
        path = re.sub(r"^(/repos/[^/]+/[^/]+)/statuses/(.+)", r"\1/commits/\2/statuses", path)
    inside = IN_REPOSITORY.fullmatch(path)
    for candidate in ROUTES:
        same_verb = candidate.method == ("GET" if method == "HEAD" else method)
        if same_verb and (found := candidate.pattern.fullmatch(inside[2] if inside else path)):
            kinds = re.findall(r"\{(\w+)\}", candidate.path)
            values = zip(kinds, found.groups(), strict=True)
            return (
                candidate,
                inside[1] if inside else None,
                [int(v) if k == "n" else unquote(v) for k, v in values],
            )
    if re.match(r"/repos/[^/]+/[^/]+/(issues|pulls)/(?!events|comments)[^/]*[^/\d]", path):
        raise not_found()
    raise unmodelled(f"{method} {path}")


def answer(hub: Hub, who: Token, request: Request) -> Reply:
    try:
        found, name, arguments = match(request.method, request.path)
        call = Call(hub, who, request, hub.repository(who, name) if name else hub.state.repo)
        if call.repo != hub.state.repo and not found.forks:
            raise unmodelled(f"{found.path} in a fork")
        for parameter in found.unsupported.split():
            if call.given.get(parameter):
                raise unmodelled(f"the parameter `{parameter}`")
        if found.reads:
            hub.require_read(who, *found.reads.split())
        result = found.handler(call, *arguments)
    except Refusal as refusal:
        refusal.location = refusal.location and request.api + refusal.location
        return Reply.refusing(refusal)
    return result if isinstance(result, Reply) else Reply(found.status, result, call.headers)
