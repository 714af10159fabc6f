"""Making blobs, trees and commits. None of it moves a ref."""

import base64
import binascii
import re

from .. import signatures
from ..model import Json
from ..objects import TREE, Objects, Signature
from ..wire import Refusal, parse_time
from .commits import git_commit
from .router import Call, route

MAX_BLOB_BYTES = 40 * 2**20
_KINDS = {"100644": "blob", "100755": "blob", "120000": "blob", "040000": "tree", "160000": "commit"}


def _require(call: Call, sha: object, kind: str) -> str:
    if not (isinstance(sha, str) and re.fullmatch("[0-9a-f]{40}", sha) and call.hub.objects.read(sha)[0] == kind):
        raise Refusal(422, f"{sha} is not a valid {kind}")
    return sha


@route("POST git/blobs", 201)
def create_blob(call: Call) -> Json:
    call.hub.require(call.who, "write", "contents")
    content = call.need("content", str).encode()
    try:
        content = base64.b64decode(content) if call.choice("encoding", "utf-8", "base64") == "base64" else content
    except binascii.Error:
        raise Refusal(422, "content is not valid Base64") from None
    if len(content) > MAX_BLOB_BYTES:
        raise Refusal(422, "Sorry, your input was too large to process.")
    sha = call.hub.objects.write("blob", content)
    return {"sha": sha, "url": f"{call.url}/git/blobs/{sha}"}


def _leaf(call: Call, entry: Json) -> tuple[str, str] | None:
    """The mode and id that an entry asks for. None deletes."""
    if entry.get("mode") not in _KINDS:
        raise Refusal(422, "Must supply a valid tree.mode")
    if ("sha" in entry) == isinstance(entry.get("content"), str):
        raise Refusal(422, "Must supply either tree.sha or tree.content. Request will be rejected if both are present.")
    mode, kind = entry["mode"].lstrip("0"), _KINDS[entry["mode"]]
    if "sha" not in entry:
        return mode, call.hub.objects.write("blob", entry["content"].encode())
    if entry["sha"] is None:
        return None
    return mode, entry["sha"] if kind == "commit" else _require(call, entry["sha"], kind)


def _put(objects: Objects, tree: str | None, path: str, leaf: tuple[str, str] | None) -> str:
    entries = dict(objects.tree(tree)) if tree else {}
    name, _, below = path.partition("/")
    mode, old = entries.pop(name, ("", ""))
    if not leaf and not old:
        raise Refusal(422, "GitRPC::BadObjectState")
    if below:
        folder = _put(objects, old if mode == TREE else None, below, leaf)
        leaf = (TREE, folder) if objects.tree(folder) else None
    return objects.write_tree(entries | {name: leaf} if leaf else entries)


@route("POST git/trees", 201)
def create_tree(call: Call) -> Json:
    call.hub.require(call.who, "write", "contents")
    objects, base = call.hub.objects, call.get("base_tree", str)
    tree = _require(call, base, "tree") if base else None
    if not (entries := call.need("tree", list)):
        raise Refusal(422, "Invalid tree info")
    for entry in entries:
        path = entry.get("path") if isinstance(entry, dict) else None
        if not isinstance(path, str) or "\0" in path or {"", ".", "..", ".git"} & set(path.split("/")):
            raise Refusal(422, "tree.path contains a malformed path component")
        tree = _put(objects, tree, path, _leaf(call, entry))
    assert tree
    listed = [
        {"path": name, "mode": mode.zfill(6), "type": _KINDS.get(mode.zfill(6), "blob"), "sha": sha}
        for name, (mode, sha) in objects.tree(tree).items()
    ]
    return {"sha": tree, "url": f"{call.url}/git/trees/{tree}", "tree": listed, "truncated": False}


def _person(call: Call, role: str) -> Signature | None:
    if (given := call.get(role, dict)) is None:
        return None
    if not all(isinstance(given.get(key), str) for key in ("name", "email")):
        raise Refusal(422, f'Invalid request.\n\nFor \'properties/{role}\', "name" and "email" are required.')
    return Signature(given["name"], given["email"], int(parse_time(given["date"])) if "date" in given else call.hub.now)


@route("POST git/commits", 201, unsupported="signature")
def create_commit(call: Call) -> Json:
    """GitHub signs for an installation that names no author and no committer, and for nobody else."""
    hub = call.hub
    hub.require(call.who, "write", "contents")
    tree, parents = _require(call, call.need("tree", str), "tree"), call.get("parents", list) or []
    if not all(isinstance(parent, str) and hub.has_commit(parent) for parent in parents):
        raise Refusal(422, "Parent SHA does not exist or is not a commit object")
    author, committer = _person(call, "author"), _person(call, "committer")
    signs = call.who.permissions is not None and not (author or committer)
    author = author or hub.signature(call.who.login)
    committer = Signature("GitHub", "noreply@github.com", hub.now) if signs else committer or author
    sha = hub.objects.write_commit(tree, parents, author, committer, call.need("message", str))
    sha = signatures.sign(hub.objects, sha) if signs else sha
    hub.state.tips.add(sha)  # It can be fetched by its SHA, like any commit that no ref leads to.
    return git_commit(call, sha)
