"""Git over HTTP. `git http-backend` moves the objects; whether a ref moves is decided here."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from urllib.parse import urlencode

from . import refs, scanning
from .hub import ANONYMOUS, Hub
from .model import Token
from .objects import git_env
from .wire import Refusal, Reply, Request

ABSENT = "0" * 40
_FETCH_RESULT = "application/x-git-upload-pack-result"
_advertisements: list[Reply] = []  # Protocol 2 opens a fetch with a list of capabilities that never changes.


def _packet(data: bytes) -> bytes:
    return b"%04x" % (len(data) + 4) + data


def _packets(body: bytes) -> Iterator[bytes]:
    """The contents of the packets before the first flush. A delimiter counts as an empty one."""
    start = 0
    while length := int(body[start : start + 4] or b"0", 16):
        yield body[start + 4 : start + length]
        start += max(length, 4)


def _commands(body: bytes) -> tuple[list[list[str]], list[str]]:
    """A push's (old, new, ref) triples, and the capabilities that the client asked for."""
    commands, capabilities = [], []
    for packet in _packets(body):
        line, _, asked = packet.decode().partition("\0")
        capabilities += asked.split()
        if not line.startswith("shallow "):
            commands.append(line.split())
    return commands, capabilities


def _text(status: int, message: str) -> Reply:
    headers = {"Content-Type": "text/plain"}
    if status == 401:
        headers["WWW-Authenticate"] = 'Basic realm="GitHub"'
    return Reply(status, None, headers, message.encode())


def _backend(hub: Hub, request: Request, service: str, shown: dict[str, str]) -> Reply:
    view = hub.objects.view(shown, hub.state.default_branch)
    env = git_env() | {
        "GIT_PROJECT_ROOT": str(view),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": f"/{service}",
        "QUERY_STRING": urlencode(request.query),
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
    }
    output = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
    shutil.rmtree(view)
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(int(headers.pop("Status", "200")[:3]), None, headers, body)


def _advertise_capabilities(hub: Hub, request: Request) -> Reply:
    if not _advertisements:
        _advertisements.append(_backend(hub, request, "info/refs", {}))
    return replace(_advertisements[0], headers=dict(_advertisements[0].headers))


def _list_refs(hub: Hub, request: Request, shown: dict[str, str]) -> Reply:
    """Answers `ls-refs`, as gitprotocol-v2(5) gives it. Most requests are this one, and git takes long to start."""
    asked = [line.decode(errors="replace").rstrip("\n") for line in _packets(request.body)]
    prefixes = tuple(line.removeprefix("ref-prefix ") for line in asked if line.startswith("ref-prefix "))
    default = refs.HEADS + hub.state.default_branch
    symref = f" symref-target:{default}" if "symrefs" in asked else ""
    head = shown.get(default, "unborn" if "unborn" in asked and symref else "")
    rows = {"HEAD": f"{head} HEAD{symref}"} if head else {}
    for ref, sha in sorted(shown.items()):
        peeled = hub.objects.peel(sha) if "peel" in asked and ref.startswith("refs/tags/") else sha
        rows[ref] = f"{sha} {ref}" + (f" peeled:{peeled}" if peeled != sha else "")
    listed = (_packet(f"{row}\n".encode()) for ref, row in rows.items() if ref.startswith(prefixes or ""))
    return Reply(200, None, {"Content-Type": _FETCH_RESULT}, b"".join(listed) + b"0000")


def _apply_push(hub: Hub, who: Token, repo: str, request: Request, received: Reply) -> Reply:
    commands, capabilities = _commands(request.body)
    reasons: dict[str, str | None] = {}
    remarks: list[str] = []
    for old, new, ref in commands:
        current = hub.state.refs[repo].get(ref, ABSENT)
        if current != old:
            reasons[ref] = f"cannot lock ref '{ref}': is at {current} but expected {old}"
        elif f"ok {ref}\n".encode() in received.body or new == ABSENT:
            reasons[ref] = refs.objection(hub, who, repo, ref, None if new == ABSENT else new)
            if not reasons[ref] and new != ABSENT:
                reasons[ref], said = scanning.objection(hub, who, ref, new)
                remarks += said
        else:
            reasons[ref] = "failed"
    if "atomic" in capabilities and any(reasons.values()):
        reasons = {ref: reason or "atomic transaction failed" for ref, reason in reasons.items()}
    lines = ["unpack ok"]
    for _, new, ref in commands:
        lines.append(f"ng {ref} {reasons[ref]}" if reasons[ref] else f"ok {ref}")
        if not reasons[ref]:
            refs.move(hub, who.login, repo, ref, None if new == ABSENT else new)
    packets = [*(_packet(f"{line}\n".encode()) for line in lines), b"0000"]
    if "side-band-64k" in capabilities:
        shown = (_packet(f"\2{remark}\n".encode()) for remark in remarks)
        packets = [*shown, *(_packet(b"\1" + packet) for packet in packets), b"0000"]
    return Reply(200, None, received.headers, b"".join(packets))


def serve(hub: Hub, lock: AbstractContextManager[object], request: Request) -> Reply:
    _, owner, name, service = request.path.split("/", 3)
    pushing = "git-receive-pack" in (service, request.query.get("service"))
    with lock:
        who = hub.state.tokens.get(request.token) if request.token else ANONYMOUS
        if not who or (who is ANONYMOUS and (pushing or hub.state.private)):
            return _text(401, "Invalid username or token.")
        try:
            repo = hub.repository(who, f"{owner}/{name.removesuffix('.git')}")
            if hub.state.private:
                hub.require_read(who, "contents")
        except Refusal:
            return _text(404, "Repository not found.")
        if pushing and not refs.may_push(hub, who, repo):
            return _text(403, f"Permission to {repo}.git denied to {who.login}.")
        for wanted in [] if pushing else re.findall(rb"want ([0-9a-f]{40})", request.body):
            if hub.objects.read(sha := wanted.decode())[0] == "commit" and not hub.has_commit(sha):
                error = _packet(b"ERR upload-pack: not our ref " + wanted)
                return Reply(200, None, {"Content-Type": _FETCH_RESULT}, error)
        shown = dict(hub.state.refs[repo])
    fetching = request.query == {"service": "git-upload-pack"}
    if service == "info/refs" and fetching and request.headers.get("git-protocol") == "version=2":
        return _advertise_capabilities(hub, request)
    if service == "git-upload-pack" and request.body[4:].startswith(b"command=ls-refs"):
        return _list_refs(hub, request, shown)
    reply = _backend(hub, request, service, shown)
    if not request.write or reply.status != 200:
        return reply
    with lock:
        return _apply_push(hub, who, repo, request, reply)
