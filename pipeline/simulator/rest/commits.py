"""Commits and comparisons, and the statuses and check runs on a commit."""

from urllib.parse import quote

from .. import checks, diffs, refs, signatures
from ..model import Check, Json, Status
from ..nodeids import node_id
from ..objects import Signature
from ..wire import Refusal, Reply, iso, not_found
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
    state = call.choice("state", "error", "failure", "pending", "success")
    context = call.get("context", str) or "default"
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
        "external_id": "",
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
