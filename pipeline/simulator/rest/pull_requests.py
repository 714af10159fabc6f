"""Pull requests and merging."""

from .. import diffs, issues, merging, pulls
from ..model import Json, Thread
from ..wire import Refusal, Reply, invalid, iso, not_found
from . import commits, shapes
from .router import Call, route

READS = "pull_requests"


def _side(call: Call, repo: str, ref: str, sha: str) -> Json:
    owner = shapes.owner(call, repo)
    return {
        "label": f"{owner['login']}:{ref}",
        "ref": ref,
        "sha": sha,
        "user": owner,
        "repo": shapes.repository(call, repo),
    }


def _summary(call: Call, thread: Thread) -> Json:
    pull = call.hub.pull(thread.number)[1]
    url, html, head = (
        f"{call.url}/pulls/{thread.number}",
        shapes.page_url(call, thread),
        pulls.shown_head(call.hub, thread, pull),
    )
    shape = shapes.thread_fields(call, thread) | {
        "url": url,
        "diff_url": f"{html}.diff",
        "patch_url": f"{html}.patch",
        "issue_url": f"{call.url}/issues/{thread.number}",
        "commits_url": f"{url}/commits",
        "review_comments_url": f"{url}/comments",
        "review_comment_url": f"{call.url}/pulls/comments{{/number}}",
        "statuses_url": f"{call.url}/statuses/{head}",
        "head": _side(call, pull.head_repo, pull.head_ref, head),
        "base": _side(call, call.repo, pull.base_ref, pull.base),
        "draft": pull.draft,
        "merged_at": iso(pull.merged_at),
        "merge_commit_sha": pull.merge_commit,
        "auto_merge": None,
        "requested_reviewers": [shapes.user(call, login) for login in pull.requested_reviewers],
        "requested_teams": [],
    }
    names = ("html", "issue", "comments", "review_comments", "review_comment", "commits", "statuses")
    return shape | {"_links": {"self": {"href": url}} | {name: {"href": shape[f"{name}_url"]} for name in names}}


def _details(call: Call, thread: Thread) -> Json:
    hub, pull = call.hub, call.hub.pull(thread.number)[1]
    files, mergeable = pulls.files(hub, thread, pull), merging.mergeable(hub, thread, pull)
    return _summary(call, thread) | {
        "merged": pull.merged_at is not None,
        "merged_by": shapes.user(call, pull.merged_by) if pull.merged_by else None,
        "merge_commit_sha": merging.test_merge(hub, thread, pull) if mergeable else pull.merge_commit,
        "mergeable": mergeable,
        "mergeable_state": merging.merge_state(hub, thread, pull).lower(),
        "maintainer_can_modify": pull.maintainer_can_modify,
        "comments": len(thread.entries("IssueComment")),
        "review_comments": sum(len(review.data["comments"]) for review in thread.entries("PullRequestReview")),
        "commits": len(pulls.commits(hub, thread, pull)),
        "additions": sum(file.count("+") for file in files),
        "deletions": sum(file.count("-") for file in files),
        "changed_files": len(files),
    }


@route("GET pulls", reads=READS)
def list_pulls(call: Call) -> list[Json]:
    state, sort = call.choice("state", "open", "closed", "all"), call.choice("sort", "created", "updated")
    base, head = call.given.get("base"), call.given.get("head", "")
    wanted = pulls.head_repository(call.hub, head) if ":" in head else None  # Without an owner it is ignored.
    found = [
        thread
        for thread, pull in call.hub.pulls()
        if state in ("all", "open" if thread.is_open else "closed")
        if (not base or base == pull.base_ref) and wanted in (None, (pull.head_repo, pull.head_ref))
    ]
    direction = call.choice("direction", *(("desc", "asc") if sort == "created" else ("asc", "desc")))
    found.sort(
        key=lambda thread: (thread.updated if sort == "updated" else 0, thread.number),
        reverse=direction == "desc",
    )
    return call.listing(found, _summary)


@route("GET commits/{path}/pulls", reads=READS)
def list_pulls_of_commit(call: Call, ref: str) -> list[Json]:
    hub, sha = call.hub, commits.resolve(call, ref)
    found = [
        thread
        for thread, pull in hub.pulls()
        if (thread.is_open or pull.merged_at) and (sha == pull.merge_commit or sha in pulls.commits(hub, thread, pull))
    ]
    return call.listing(found, _summary)


@route("POST pulls", 201, unsupported="issue head_repo")
def create_pull(call: Call) -> Json:
    head, head_repo = call.need("head", str), call.get("head_repo", str) or ""
    if "/" in head_repo and ":" not in head:
        head = f"{head_repo.partition('/')[0]}:{head}"
    title, body, base = call.need("title", str), call.get("body", str) or "", call.need("base", str)
    draft, editable = bool(call.get("draft", bool)), call.get("maintainer_can_modify", bool) is not False
    return _details(call, pulls.open_pull(call.hub, call.who, title, body, head, base, draft, editable))


@route("GET pulls/{n}", reads=READS)
def get_pull(call: Call, number: int) -> Json | Reply:
    thread, pull = call.hub.pull(number)
    if call.accepts("diff"):
        return commits.plain(diffs.unified(call.hub.objects, pull.base, pulls.shown_head(call.hub, thread, pull)))
    return _details(call, thread)


@route("PATCH pulls/{n}")
def update_pull(call: Call, number: int) -> Json:
    hub, who, (thread, pull) = call.hub, call.who, call.hub.pull(number)
    hub.require(who, "none", "pull_requests")
    state = call.choice("state", "", "open", "closed")
    issues.edit_thread(hub, who, thread, call.get("title", str), call.get("body", str))
    if base := call.get("base", str):
        pulls.retarget(hub, who, thread, pull, base)
    if (editable := call.get("maintainer_can_modify", bool)) is not None and pull.head_repo != call.repo:
        if who.login != thread.actor:
            raise invalid("PullRequest", "fork_collab", "Only the author can change this.")
        pull.maintainer_can_modify = editable
        hub.record(who.login, "MaintainerEditsSet", thread, allowed=editable)
    if state:
        pulls.set_state(hub, who, thread, state)
    return _details(call, thread)


@route("GET pulls/{n}/files", reads=READS)
def list_files(call: Call, number: int) -> list[Json]:
    thread, pull = call.hub.pull(number)
    return [
        commits.file_change(call, pull.head, file) for file in call.page(pulls.files(call.hub, thread, pull)[:3000])
    ]


@route("GET pulls/{n}/commits", reads=READS)
def list_commits(call: Call, number: int) -> list[Json]:
    return call.listing(pulls.commits(call.hub, *call.hub.pull(number))[:250], commits.commit)


@route("GET pulls/{n}/merge", 204, reads=READS)
def is_merged(call: Call, number: int) -> None:
    if not call.hub.pull(number)[1].merged_at:
        raise not_found()


@route("PUT pulls/{n}/merge")
def merge(call: Call, number: int) -> Json:
    method = call.choice("merge_method", "merge", "squash", "rebase")
    title, message = call.get("commit_title", str), call.get("commit_message", str)
    sha = merging.merge(call.hub, call.who, number, method, call.get("sha", str), title, message)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@route("PUT pulls/{n}/update-branch", 202)
def update_branch(call: Call, number: int) -> Json:
    merging.update_branch(call.hub, call.who, number, call.get("expected_head_sha", str))
    return {"message": "Updating pull request branch.", "url": f"{call.html}/pull/{number}"}


@route("POST pulls/{n}/requested_reviewers", 201, unsupported="team_reviewers")
def request_reviewers(call: Call, number: int) -> Json:
    (thread, pull), logins = call.hub.pull(number), call.names("reviewers")
    call.hub.require(call.who, "triage", "pull_requests")
    if thread.actor in logins:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not all(call.hub.has_role(login, "read") for login in logins):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.requested_reviewers = list(dict.fromkeys(pull.requested_reviewers + logins))
    call.hub.record(call.who.login, "ReviewRequested", thread, logins=logins)
    return _summary(call, thread)
