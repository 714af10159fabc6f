"""An HTTP proxy outside the sandbox. It lets a command reach the allowed hosts, and remembers which it asked for."""

import base64
import re
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from pipeline.sandbox.supervisor import relay, serve_each

LOOPBACK = ("localhost", "127.0.0.1", "::1")
MAX_HEAD_BYTES = 65_536
MAX_REMEMBERED = 200
CONNECT_SECONDS = 30

Address = tuple[str, int]

_HOST = r"(?:(?P<name>[\w.-]{1,253}?)\.?|\[(?P<number>[0-9a-f:.]{2,45})\])"
_TUNNEL = re.compile(rf"CONNECT {_HOST}:(?P<port>\d{{1,5}}) HTTP/1\.[01]", re.I | re.A)
_PLAIN = re.compile(
    rf"(?P<method>[a-z]+) http://(?:[^\s/@]*@)?{_HOST}(?::(?P<port>\d{{1,5}}))?(?P<path>[/?]\S*)?"
    r" (?P<version>HTTP/1\.[01])",
    re.I | re.A,
)


def proxy_variables(port: int, *, for_loopback: bool) -> dict[str, str]:
    """The variables that send programs through a proxy on this port."""
    url, direct = f"http://127.0.0.1:{port}", "" if for_loopback else ",".join(LOOPBACK)
    names = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
    return {**dict.fromkeys(names, url), "NO_PROXY": direct, "no_proxy": direct, "NODE_USE_ENV_PROXY": "1"}


@dataclass
class Gateway:
    allows: Callable[[Address], bool]
    job_variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # They may name the job's own proxy.
    reached: set[Address] = field(default_factory=set)
    refused: set[str] = field(default_factory=set)

    def bypass_variables(self) -> dict[str, str]:
        """Returns variables that send pnpm straight to the hosts already reached, if it has the job's network anyway.

        Through a proxy, pnpm opens a new connection for each package, which can triple its time.
        """
        hosts = sorted(host for host, port in set(self.reached) if port == 443)
        has_own_proxy = any(name.lower().endswith("proxy") for name in self.job_variables)
        return {"npm_config_noproxy": ",".join(hosts)} if hosts and not has_own_proxy else {}

    def serve(self, listener: socket.socket) -> None:
        serve_each(listener, self._serve_one)

    def _serve_one(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            line, *headers = _read_head(client)
            request = _TUNNEL.fullmatch(line) or _PLAIN.fullmatch(line)
            if not request or not 0 < int(request["port"] or 80) < 1 << 16:
                _answer(client, "400 Bad Request", "This proxy takes CONNECT, and requests for http:// addresses.")
                return
            host, port = (request["name"] or request["number"]).lower(), int(request["port"] or 80)
            # Before any look-up, since a name can carry data to its name server.
            if not self.allows((host, port)):  # gate: allowed-hosts
                if len(self.refused) < MAX_REMEMBERED:
                    self.refused.add(host)
                _answer(client, "403 Forbidden", f"Patch Pipeline allows no connection to {host}. {remedy([host])}")
                return
            self.reached.add((host, port))  # Even if it is down just now.
            try:
                server = self._open(client, request, headers, (host, port))
            except (OSError, ValueError) as error:
                _answer(client, "502 Bad Gateway", f"{host} cannot be reached: {error}")
                return
            with server:
                relay(client, server)

    def _open(self, client: socket.socket, request: re.Match[str], headers: list[str], to: Address) -> socket.socket:
        """Connects to the host or to the job's own proxy, and sends on what the client has sent so far."""
        is_tunnel, line = request.re is _TUNNEL, request[0]
        # One request for each connection, as the next may be for another host.
        headers = [each for each in headers if not re.match(r"(?i)proxy-|connection:", each)]
        headers += [] if is_tunnel else ["Connection: close"]
        upstream = urlsplit(self._jobs_proxy("https" if is_tunnel else "http", to[0]))
        if upstream.username:
            login = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
            headers.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
        if upstream.hostname:
            to = upstream.hostname, upstream.port or 80
        elif not is_tunnel:
            line = f"{request['method']} /{(request['path'] or '').removeprefix('/')} {request['version']}"
        server = socket.create_connection(to, CONNECT_SECONDS)
        server.settimeout(None)
        if is_tunnel and not upstream.hostname:
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            server.sendall("\r\n".join([line, *headers, "", ""]).encode("latin-1"))
        return server

    def _jobs_proxy(self, scheme: str, host: str) -> str:
        given = {name.lower(): value for name, value in self.job_variables.items()}
        url = given.get(f"{scheme}_proxy") or given.get("all_proxy", "")
        if not url or host in LOOPBACK or proxy_bypass_environment(host, {"no": given.get("no_proxy", "")}):
            return ""
        if "://" in url and not url.lower().startswith("http://"):
            raise ValueError(
                "the proxy in `sandbox-env` has to be an http:// one. For any other, set `network: ['*']`."
            )
        return url if "://" in url else f"http://{url}"


def remedy(hosts: list[str]) -> str:
    """Says which line of the settings allows these hosts."""
    if named := [host for host in hosts if host not in LOOPBACK]:
        return f"A maintainer can allow that in .github/pipeline.yml, with `network: [{', '.join(named)}]`."
    return "A maintainer can allow a port of the job's own in .github/pipeline.yml, under `service-ports`."


def _read_head(client: socket.socket) -> list[str]:
    """Reads a request's line and its headers, and leaves what follows on the socket."""
    head = b""
    with client.makefile("rb", buffering=0) as stream:
        while len(head) < MAX_HEAD_BYTES and (line := stream.readline(MAX_HEAD_BYTES)).strip():
            head += line
    return re.split(r"\r?\n", head.decode("latin-1").rstrip("\r\n"))


def _answer(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)
