"""Commits, comparisons, contents, refs, statuses and check runs."""

import base64
import binascii
from urllib.parse import quote

from .. import checks, diffs, refs, signatures
from ..model import Check, Json, Status
from ..nodeids import node_id
from ..objects import TREE, Signature
from ..wire import Refusal, Reply, iso, not_found, parse_time
from . import shapes
from .router import Call, route


def plain(content: bytes) -> Reply:
    return Reply(200, None, {"Content-Type": "text/plain; charset=utf-8"}, content)


def resolve(call: Call, ref: str, status: int = 422) -> str:
    if not (sha := call.hub.resolve(ref, call.repo)):
        raise Refusal(status, f"No commit found for SHA: {ref}")
    return sha


def _signature(signature: Signature) -> Json:
    return {"name": signature.name, "email": signature.email, "date": iso(signature.at)}


def _pointer(call: Call, sha: str) -> Json:
    return {"sha": sha, "url": f"{call.url}/commits/{sha}", "html_url": f"{call.html}/commit/{sha}"}


def git_commit(call: Call, sha: str) -> Json:
    found = call.hub.objects.commit(sha)
    return _pointer(call, sha) | {
        "node_id": node_id("Commit", sha),
        "author": _signature(found.author),
        "committer": _signature(found.committer),
        "message": found.message,
        "tree": {"sha": found.tree, "url": f"{call.url}/git/trees/{found.tree}"},
        "parents": [_pointer(call, parent) for parent in found.parents],
        "verification": signatures.verification(call.hub.objects, sha),
    }


def commit(call: Call, sha: str) -> Json:
    found, inner = call.hub.objects.commit(sha), git_commit(call, sha)
    people = {"author": call.hub.signer(found.author), "committer": call.hub.signer(found.committer)}
    return {
        **{name: inner.pop(name) for name in ("sha", "node_id", "html_url", "parents")},
        **{role: account and shapes.account(call, account) for role, account in people.items()},
        "url": inner["url"],
        "comments_url": f"{inner['url']}/comments",
        "commit": inner | {"comment_count": 0},
    }


def file_change(call: Call, sha: str, file: diffs.FileChange) -> Json:
    return {
        "sha": file.blob,
        "filename": file.path,
        "status": file.status,
        "additions": file.count("+"),
        "deletions": file.count("-"),
        "changes": file.count("+") + file.count("-"),
        "blob_url": f"{call.html}/blob/{sha}/{quote(file.path)}",
        "raw_url": f"{call.html}/raw/{sha}/{quote(file.path)}",
        "contents_url": f"{call.url}/contents/{quote(file.path)}?ref={sha}",
        **({"patch": file.patch} if file.patch else {}),
        **({"previous_filename": file.old_path} if file.status == "renamed" else {}),
    }


def _status(call: Call, status: Status) -> Json:
    return {
        **{name: getattr(status, name) for name in ("id", "state", "context", "description", "target_url")},
        "node_id": node_id("StatusContext", status.id),
        "url": f"{call.url}/statuses/{status.id}",
        "avatar_url": None,
        "creator": shapes.user(call, status.actor),
        "created_at": iso(status.at),
        "updated_at": iso(status.at),
    }


@route("POST statuses/{name}", 201)
def create_status(call: Call, ref: str) -> Json:
    call.need("state", str)
    state, context = (
        call.choice("state", "error", "failure", "pending", "success"),
        call.get("context", str) or "default",
    )
    description, url = call.get("description", str), call.get("target_url", str)
    if len(ref) != 40:
        raise Refusal(422, f"No commit found for SHA: {ref}")
    return _status(call, checks.add_status(call.hub, call.who, resolve(call, ref), context, state, description, url))


@route("GET commits/{path}/statuses", reads="statuses")
def list_statuses(call: Call, ref: str) -> list[Json]:
    return call.listing(call.state.statuses.get(resolve(call, ref, 404), [])[::-1], _status)


@route("GET commits/{path}/status", reads="statuses")
def combined_status(call: Call, ref: str) -> Json:
    latest = checks.latest_statuses(call.hub, sha := resolve(call, ref, 404))
    return {
        "state": checks.combined_state(latest),
        "sha": sha,
        "total_count": len(latest),
        "statuses": call.listing(latest, _status),
        "repository": shapes.repository(call, call.repo),
        "commit_url": f"{call.url}/commits/{sha}",
        "url": f"{call.url}/commits/{sha}/status",
    }


def check_fields(call: Call, check: Check) -> Json:
    """What a check run has in common with a job."""
    return {
        **{name: getattr(check, name) for name in ("id", "name", "status", "conclusion")},
        "node_id": node_id("CheckRun", check.id),
        "head_sha": check.sha,
        "html_url": checks.page_url(call.html, check),
        "started_at": iso(check.at),
        "completed_at": iso(check.completed_at),
    }


def _check_run(call: Call, check: Check) -> Json:
    url, app_id = f"{call.url}/check-runs/{check.id}", checks.app_id(check.app)
    app = {
        **dict.fromkeys(("slug", "name", "description"), check.app),
        **dict.fromkeys(("external_url", "html_url"), f"{call.request.origin}/apps/{check.app}"),
        **dict.fromkeys(("created_at", "updated_at"), iso(call.state.created)),
        **{"id": app_id, "node_id": node_id("App", app_id), "permissions": {}, "events": []},
        "owner": shapes.owner(call, check.app),
    }
    output = {"title": check.title, "summary": check.summary, "text": None, "annotations_count": 0}
    return check_fields(call, check) | {
        "url": url,
        "external_id": check.external_id,
        "details_url": check.details_url or checks.page_url(call.html, check),
        "output": output | {"annotations_url": f"{url}/annotations"},
        "check_suite": {"id": check.run or app_id},
        "app": app,
        "pull_requests": [],
    }


@route("GET commits/{path}/check-runs", reads="checks", unsupported="app_id")
def list_check_runs(call: Call, ref: str) -> Json:
    sha, name, status = resolve(call, ref), call.given.get("check_name"), call.given.get("status")
    found = [check for check in call.state.checks.values() if check.sha == sha]
    if call.choice("filter", "latest", "all") == "latest":
        found = list({(check.name, check.app, check.run): check for check in found}.values())
    found = [check for check in reversed(found) if name in (None, check.name) and status in (None, check.status)]
    return {"total_count": len(found), "check_runs": call.listing(found, _check_run)}


@route("GET check-runs/{n}", reads="checks")
def get_check_run(call: Call, check_id: int) -> Json:
    if check_id not in call.state.checks:
        raise not_found()
    return _check_run(call, call.state.checks[check_id])


def _update_output(call: Call, check: Check) -> Json:
    output = call.get("output", dict) or {}
    check.title, check.summary = output.get("title", check.title), output.get("summary", check.summary)
    check.name = call.get("name", str) or check.name
    check.external_id = call.get("external_id", str) or check.external_id
    if started := call.get("started_at", str):
        check.at = int(parse_time(started))
    if check.conclusion and (completed := call.get("completed_at", str)):
        check.completed_at = int(parse_time(completed))
    check.details_url = call.get("details_url", str) or check.details_url
    return _check_run(call, check)


def _require_app(call: Call) -> str:
    if call.who.permissions is None:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    call.hub.require(call.who, "write", "checks")
    return call.who.login.removesuffix("[bot]")


@route("POST check-runs", 201)
def create_check_run(call: Call) -> Json:
    app, sha, name = _require_app(call), resolve(call, call.need("head_sha", str)), call.need("name", str)
    conclusion, status = (
        call.get("conclusion", str),
        call.choice("status", "queued", "in_progress", "completed"),
    )
    if status == "completed":
        call.need("conclusion", str)
    return _update_output(call, checks.add_check(call.hub, sha, name, conclusion, status, app=app))


@route("PATCH check-runs/{n}")
def update_check_run(call: Call, check_id: int) -> Json:
    app, check = _require_app(call), call.state.checks.get(check_id)
    if not check or check.app != app:
        raise not_found()
    status = call.choice("status", check.status, "queued", "in_progress", "completed")
    checks.set_check(call.hub, check, call.get("conclusion", str) or check.conclusion, status)
    return _update_output(call, check)


@route("GET commits", reads="contents", unsupported="path author committer until", forks=True)
def list_commits(call: Call) -> list[Json]:
    objects, since = call.hub.objects, call.since()
    found = objects.between(None, resolve(call, call.given.get("sha") or "HEAD", 404))[::-1]
    return call.listing([sha for sha in found if objects.commit(sha).committer.at >= since] if since else found, commit)


@route("GET git/commits/{name}", reads="contents", forks=True)
def get_git_commit(call: Call, sha: str) -> Json:
    return git_commit(call, resolve(call, sha, 404))


@route("GET commits/{path}(?<!/pulls)", reads="contents", forks=True)
def get_commit(call: Call, ref: str) -> Json | Reply:
    objects, sha = call.hub.objects, resolve(call, ref)
    parent = next(iter(objects.parents(sha)), None)
    if call.accepts("sha") or call.accepts("diff"):
        return plain(sha.encode() if call.accepts("sha") else diffs.unified(objects, parent, sha))
    return commit(call, sha) | {
        "files": [file_change(call, sha, file) for file in diffs.changes(objects, parent, sha)[:300]]
    }


@route("GET compare/{path}", reads="contents")
def compare(call: Call, span: str) -> Json | Reply:
    hub, objects, html = call.hub, call.hub.objects, f"{call.html}/compare/{span}"
    base, _, head = span.rpartition("...")
    base_sha, head_sha = refs.resolve_across_forks(hub, base or "HEAD"), refs.resolve_across_forks(hub, head)
    if not base_sha or not head_sha or not (common := objects.merge_base(base_sha, head_sha)):
        raise not_found()
    if call.accepts("diff"):
        return plain(diffs.unified(objects, base_sha, head_sha))
    status, ahead, behind = diffs.distance(objects, base_sha, head_sha)
    shown = call.page(ahead) if {"page", "per_page"} & set(call.given) else ahead[-250:]
    files = diffs.changes(objects, base_sha, head_sha)[:300] if call.given.get("page", "1") == "1" else []
    return {
        **{"url": f"{call.url}/compare/{span}", "html_url": html, "permalink_url": html},
        **{"diff_url": f"{html}.diff", "patch_url": f"{html}.patch"},
        **{"status": status, "ahead_by": len(ahead), "behind_by": behind, "total_commits": len(ahead)},
        "base_commit": commit(call, base_sha),
        "merge_base_commit": commit(call, common),
        "commits": [commit(call, sha) for sha in shown],
        "files": [file_change(call, head_sha, file) for file in files],
    }


def _content(call: Call, sha: str, path: str, mode: str, blob: str) -> Json:
    url, html, git = (
        f"{call.url}/contents/{quote(path)}?ref={sha}",
        f"{call.html}/blob/{sha}/{quote(path)}",
        f"{call.url}/git/blobs/{blob}",
    )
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
    objects, sha, path = (
        call.hub.objects,
        resolve(call, call.given.get("ref") or "HEAD", 404),
        path.strip("/"),
    )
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


def _ref(call: Call, ref: str) -> Json:
    sha = call.state.refs[call.repo][ref]
    target = {"type": call.hub.objects.read(sha)[0], "sha": sha, "url": f"{call.url}/git/commits/{sha}"}
    return {"ref": ref, "node_id": node_id("Ref", ref), "url": f"{call.url}/git/{ref}", "object": target}


def _existing_ref(call: Call, name: str) -> str:
    if f"refs/{name}" not in call.state.refs[call.repo]:
        raise not_found() if call.request.method == "GET" else Refusal(422, "Reference does not exist")
    return f"refs/{name}"


def _target(call: Call) -> str:
    if not call.hub.has_commit(sha := call.need("sha", str)):
        raise Refusal(422, "Object does not exist")
    return sha


@route("GET git/refs?(?:/|$){path}", reads="contents", forks=True)
def get_ref(call: Call, name: str) -> Json | list[Json]:
    is_plural = call.request.path.split("/")[5] == "refs"  # That spelling lists all that begin with the name.
    if is_plural and f"refs/{name}" not in call.state.refs[call.repo] and (found := list_refs(call, name)):
        return found
    return _ref(call, _existing_ref(call, name))


@route("GET git/matching-refs/{path}", reads="contents", forks=True)
def list_refs(call: Call, prefix: str) -> list[Json]:
    return [_ref(call, ref) for ref in sorted(call.state.refs[call.repo]) if ref.startswith(f"refs/{prefix}")]


@route("POST git/refs", 201, forks=True)
def create_ref(call: Call) -> Json:
    ref = call.need("ref", str)
    if not ref.startswith("refs/") or ref.count("/") < 2:
        raise Refusal(422, "Reference name must start with 'refs' and contain at least two slashes")
    if ref in call.state.refs[call.repo]:
        raise Refusal(422, "Reference already exists")
    refs.update(call.hub, call.who, call.repo, ref, _target(call))
    return _ref(call, ref)


@route("PATCH git/refs/{path}", forks=True)
def update_ref(call: Call, name: str) -> Json:
    ref, sha = _existing_ref(call, name), _target(call)
    if not call.get("force", bool) and call.state.refs[call.repo][ref] not in call.hub.objects.ancestors(sha):
        raise Refusal(422, "Update is not a fast forward")
    refs.update(call.hub, call.who, call.repo, ref, sha)
    return _ref(call, ref)


@route("DELETE git/refs/{path}", 204, forks=True)
def delete_ref(call: Call, name: str) -> None:
    refs.update(call.hub, call.who, call.repo, _existing_ref(call, name), None)
