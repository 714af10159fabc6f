"""Sends requests: reads are retried, writes are sent once, and every failure is a `PipelineError`.

PyGithub builds each request (address, token, API version, body) and holds the connection. Where this module
does something that PyGithub also offers, a comment says why.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import requests
from github import Auth, Github
from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass, Requester

from pipeline.errors import Unworkable
from pipeline.github.failures import (
    READ_PERMISSIONS,
    TRY_LATER,
    Broken,
    Denied,
    GraphError,
    Json,
    Moved,
    RateLimited,
    Rejected,
    whole_reply,
)
from pipeline.protocol.plain_json import read_json

API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 30
MAX_READ_ATTEMPTS = 4
MAX_SLEEP_SECONDS = 120
MAX_PAGES = 500
MAX_DOWNLOAD_BYTES = 256 * 2**20
_JSON, _WITH_HTML = "application/vnd.github+json", "application/vnd.github.full+json"
_TOO_QUICK = "submitted too quickly"  # The limit on creating content, which can pass for a failed validation.


@dataclass(frozen=True)
class _Response:
    status: int
    headers: Mapping[str, str]  # Named in lower case.
    data: Json  # None if the body is empty or is not JSON.
    readable: bool = True

    @property
    def errors(self) -> list[Json]:
        errors = self.data.get("errors") if isinstance(self.data, dict) else None
        listed = errors if isinstance(errors, list) else [errors] if errors else []
        return [error if isinstance(error, dict) else {"message": error} for error in listed]

    @property
    def reason(self) -> str:
        parts = [self.data, *self.errors] if isinstance(self.data, dict) else []
        said = (part.get("message") or f"{part.get('field', '')} {part.get('code', '')}" for part in parts)
        return ": ".join(filter(None, (str(text).strip() for text in said)))[:500] or f"HTTP {self.status}"


class _Intercepted(Exception):
    def __init__(self, response: requests.Response) -> None:
        self.status = response.status_code
        self.headers = {name.lower(): value for name, value in response.headers.items()}


def _intercept(response: requests.Response, **_: object) -> None:
    # PyGithub would follow a 301 with the same verb and body, and repeat a GET on 202 without end.
    if response.is_redirect or (response.status_code, response.request.method) == (202, "GET"):
        response.close()
        raise _Intercepted(response)


class _Endpoint:
    """PyGithub's requester for one host, without its retries, delays and redirects."""

    def __init__(self, url: str, token: str) -> None:
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=url,
            user_agent="patch-pipeline",
            api_version=API_VERSION,
            retry=None,
            # The delays would cost a second for each GraphQL read, which PyGithub takes for a write.
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        # The requester's own connection is private, so it could not be given the hook.
        parts = urlsplit(url)
        kind = HTTPSRequestsConnectionClass if parts.scheme == "https" else HTTPRequestsConnectionClass
        self._connection = kind(parts.hostname or "", parts.port, timeout=TIMEOUT_SECONDS, retry=None)
        self._connection.session.hooks["response"].append(_intercept)

    def send(self, method: str, path: str, body: Json, media: str) -> _Response:
        accept = {"Accept": media}
        try:
            # Not `requestJsonAndCheck` or `graphql_query`: they take no connection, and pass a proxy's page as data.
            status, headers, text = self._requester.requestJson(
                method, self._requester.base_url + path, headers=accept, input=body, cnx=self._connection
            )
        except _Intercepted as reply:
            return _Response(reply.status, reply.headers, None, readable=False)
        except (OSError, ValueError) as error:  # All that requests raises is one or the other.
            reason = f"no reply from {self._requester.hostname_and_port}: {type(error).__name__}"
            raise Broken(f"There was {reason}. Check the network. {TRY_LATER}", 0, reason) from error
        try:
            return _Response(status, headers, read_json(text) if text else None)
        except ValueError:
            return _Response(status, headers, None, readable=False)


class Transport:
    def __init__(self, api: str, graphql: str, token: str, sleep: Callable[[float], None]) -> None:
        self.urls = api, graphql
        self._rest = _Endpoint(api, token)
        self._graphql = _Endpoint(graphql, token)
        self._sleep = sleep
        self.now = datetime.now(UTC)  # The server's time at its latest reply.
        self.is_scarce = False  # More than half of this hour's REST requests are spent.

    def rest(self, method: str, path: str, body: Json = None) -> Json:
        """The reply to a call such as `GET /repos/OWNER/NAME`; None if it has no body."""
        return self._call(self._rest, method, path, body, write=method != "GET").data

    def rendered(self, path: str) -> str:
        """The body of an issue, a comment or a review, as HTML."""
        response = self._call(self._rest, "GET", path, None, write=False, media=_WITH_HTML)
        with whole_reply():
            return str(response.data["body_html"])

    def pages(self, path: str, key: str | None = None) -> Iterator[Json]:
        """Every entry of a list, fetched as it is needed. `key` names the list in a reply that wraps it."""
        # PaginatedList has no limit on pages, and sends the token wherever on GitHub's domain a link points.
        route, _, query = path.partition("?")
        query = f"{query}&per_page=100".lstrip("&")
        for _ in range(MAX_PAGES):
            response = self._call(self._rest, "GET", f"{route}?{query}", None, write=False)
            with whole_reply():
                entries = [] if response.status == 204 else response.data[key] if key else response.data
                if not isinstance(entries, list):
                    raise TypeError(f"{route} is not a list")
            yield from (entry for entry in entries if entry is not None)
            links = requests.utils.parse_header_links(response.headers.get("link", ""))
            following = [link["url"] for link in links if link.get("rel") == "next"]
            if not following:
                return
            query = following[0].partition("?")[2]  # Only the query: the token stays with our host.
        raise Unworkable(f"{route} is longer than the limit of {MAX_PAGES} pages.")

    def graphql(self, query: str, variables: Mapping[str, Json], *, retry: bool = True) -> Json:
        """The `data` of a reply that has no errors. Without `retry`, a server error is raised at once."""
        body = {"query": query, "variables": variables}
        write = query.lstrip().startswith("mutation")
        response = self._call(self._graphql, "POST", "", body, write=write, retry=retry)
        with whole_reply():
            data = response.data.get("data")
            if response.errors:
                raise GraphError(response.errors, data)
            return dict(data)

    def tail(self, path: str, size: int) -> str:
        """The last `size` bytes of a file that the API redirects to."""
        end = bytearray()
        for chunk in self.download(path):
            end += chunk
            del end[:-size]
        return end.decode("utf-8-sig", errors="replace")

    def download(self, path: str) -> Iterator[bytes]:
        """A file that the API redirects to. Its host never sees the token."""
        # PyGithub's `getStream` refuses storage outside GitHub's domains, and holds the whole file in memory.
        try:
            self.rest("GET", path)
            return
        except Moved as redirect:
            location = redirect.location
        fetched = 0
        try:
            # Without an `auth` of its own, requests would look for one in ~/.netrc.
            with requests.get(location, auth=Requester.noopAuth, stream=True, timeout=TIMEOUT_SECONDS) as file:
                file.raise_for_status()
                for chunk in file.iter_content(2**16):
                    fetched += len(chunk)
                    if fetched > MAX_DOWNLOAD_BYTES:
                        raise Unworkable(f"{path} is larger than the limit of {MAX_DOWNLOAD_BYTES:,} bytes.")
                    yield chunk
        except (OSError, ValueError) as error:
            raise Broken(f"{path} could not be fetched. {TRY_LATER}", 0, type(error).__name__) from error

    def _call(
        self,
        endpoint: _Endpoint,
        method: str,
        path: str,
        body: Json,
        *,
        write: bool,
        retry: bool = True,
        media: str = _JSON,
    ) -> _Response:
        # GithubRetry goes by the verb, and a GraphQL read is a POST: it would resend writes, or retry no query.
        attempt = 0
        while True:
            attempt += 1
            try:
                response = self._send(endpoint, method, path, body, media)
                if not _is_rate_limit(response, write=write):
                    return _checked(response, f"{method} {path}" if path else "a GraphQL request")
            except Broken:
                if write or not retry or attempt >= MAX_READ_ATTEMPTS:  # gate: transport-sends-once
                    raise
                self._sleep(2 ** (attempt - 1))
            else:
                self._wait_out(response, attempt)
                if write:  # What allowed this write is stale by now, so the caller must decide again.
                    raise RateLimited("GitHub's rate limit held back a write. Try again.", waited=True)

    def _send(self, endpoint: _Endpoint, method: str, path: str, body: Json, media: str) -> _Response:
        response = endpoint.send(method, path, body, media)
        with suppress(ValueError):
            self.now = parsedate_to_datetime(response.headers.get("date", "")).replace(tzinfo=UTC)
        left, limit = (response.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "limit"))
        if endpoint is self._rest and left.isdecimal() and limit.isdecimal():
            self.is_scarce = 2 * int(left) < int(limit)
        return response

    def _wait_out(self, response: _Response, attempt: int) -> None:
        # GithubRetry's `max_rate_limit_wait` does not cap a Retry-After.
        after, reset = (response.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
        if after.isdecimal():
            seconds = int(after)
        elif reset.isdecimal() and response.headers.get("x-ratelimit-remaining") == "0":
            seconds = max(int(reset) - int(self.now.timestamp()), 0) + 1
        else:
            seconds = 60 * 2 ** (attempt - 1)
        if seconds > MAX_SLEEP_SECONDS or attempt >= MAX_READ_ATTEMPTS:
            end = self.now + timedelta(seconds=min(seconds, 86_400))
            raise RateLimited(f"GitHub's rate limit is used up. Try again after {end:%Y-%m-%d %H:%M:%S} UTC.")
        self._sleep(seconds)


def _is_rate_limit(response: _Response, *, write: bool) -> bool:
    # PyGithub knows a limit only by a few wordings of a 403, and none that GraphQL reports with a 200.
    spent = response.headers.get("x-ratelimit-remaining") == "0"
    said = any(words in response.reason.lower() for words in ("rate limit", _TOO_QUICK))
    if response.status == 200 and response.errors:  # GraphQL reports its limits as a success with errors.
        data = response.data.get("data")
        partly_written = write and isinstance(data, dict) and any(data.values())
        typed = any(str(error.get("type")).startswith("RATE_LIMIT") for error in response.errors)
        return (typed or said) and not partly_written
    if response.status == 403:
        return spent or said or "retry-after" in response.headers
    return response.status == 429 or (response.status == 422 and _TOO_QUICK in response.reason)


def _checked(response: _Response, request: str) -> _Response:
    """The response if it is a success. Unlike PyGithub's errors, ours say whether a write may have happened."""
    status, reason = response.status, response.reason
    if 200 <= status < 300:
        if response.readable:
            return response
        reason = "the reply was not JSON"
    said = f"GitHub answered {request} with {status} ({reason})."
    if status == 401:
        raise Denied(f"{said} GITHUB_TOKEN is wrong or has expired: set a valid token.", status, reason)
    if status == 403:
        needed = response.headers.get("x-accepted-github-permissions") or READ_PERMISSIONS
        raise Denied(f"{said} Give the token {needed}.", status, reason)
    if 300 <= status < 400:
        moved = Moved(f"{said} If the repository was renamed, correct GITHUB_REPOSITORY.", status, reason)
        moved.location = response.headers.get("location", "")
        raise moved
    if 400 <= status < 500 and status != 408:
        raise Rejected(said, status, reason)
    raise Broken(f"{said} {TRY_LATER}", status, reason)
