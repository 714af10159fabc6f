"""Reading and committing single files."""

import base64
import binascii
from urllib.parse import quote

from .. import refs
from ..model import Json
from ..objects import TREE
from ..wire import Refusal, Reply, not_found
from .commits import git_commit, plain, resolve
from .router import Call, route


def _content(call: Call, sha: str, path: str, mode: str, blob: str) -> Json:
    url = f"{call.url}/contents/{quote(path)}?ref={sha}"
    html = f"{call.html}/blob/{sha}/{quote(path)}"
    git = f"{call.url}/git/blobs/{blob}"
    return {
        "type": "dir" if mode == TREE else "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": blob,
        "size": 0 if mode == TREE else len(call.hub.objects.read(blob)[1]),
        **{"url": url, "html_url": html, "git_url": git, "download_url": html.replace("/blob/", "/raw/", 1)},
        "_links": {"self": url, "html": html, "git": git},
    }


@route("GET contents(?:/|$){path}", reads="contents", forks=True)
def get_contents(call: Call, path: str) -> Json | list[Json] | Reply:
    objects, path = call.hub.objects, path.strip("/")
    sha = resolve(call, call.given.get("ref") or "HEAD", 404)
    if not (found := objects.find(sha, path)):
        raise not_found()
    if found[0] == TREE:
        return [
            _content(call, sha, f"{path}/{name}".lstrip("/"), *entry) for name, entry in objects.tree(found[1]).items()
        ]
    content = objects.read(found[1])[1]
    if call.accepts("raw"):
        return plain(content)
    encoding, text = ("base64", base64.encodebytes(content).decode()) if len(content) <= 2**20 else ("none", "")
    return _content(call, sha, path, *found) | {"encoding": encoding, "content": text}


def _commit_file(call: Call, path: str, content: bytes | None) -> Reply:
    hub, branch = call.hub, call.get("branch", str) or call.state.default_branch
    if not (tip := hub.tip(branch, call.repo)):
        raise Refusal(404, f"Branch {branch} not found")
    if {"", ".", "..", ".git"} & set(path.split("/")) or "\0" in path:
        raise Refusal(422, "path contains a malformed path component")
    old = hub.objects.find(tip, path)
    if not old and content is None:
        raise not_found()
    if old and call.need("sha", str) != old[1]:
        raise Refusal(409, f"{path} does not match {call.given['sha']}")
    sha = refs.commit_files(hub, call.who.login, tip, {path: content}, call.need("message", str))
    refs.update(hub, call.who, call.repo, refs.HEADS + branch, sha)
    new = hub.objects.find(sha, path)
    return Reply(
        200 if old else 201,
        {"content": new and _content(call, sha, path, *new), "commit": git_commit(call, sha)},
    )


@route("PUT contents/{path}", forks=True)
def put_contents(call: Call, path: str) -> Reply:
    try:
        content = base64.b64decode(call.need("content", str).encode())
    except binascii.Error:
        raise Refusal(422, "content is not valid Base64") from None
    return _commit_file(call, path, content)


@route("DELETE contents/{path}", forks=True)
def delete_contents(call: Call, path: str) -> Reply:
    return _commit_file(call, path, None)
