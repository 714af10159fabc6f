"""The JSON of accounts, repositories, labels and issues, with every field that GitHub's schema requires."""

from urllib.parse import quote

from .. import attachments
from ..model import Account, Json, Label, Thread, TimelineItem
from ..nodeids import node_id, repository_id, thread_id
from ..wire import iso
from .router import Call

GHOST = Account("ghost", 10137)
USER_LINKS = "followers following gists starred subscriptions organizations repos events received_events"
REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors "
    "deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events "
    "issues keys labels languages merges milestones notifications pulls releases stargazers statuses "
    "subscribers subscription tags teams trees"
)
REPOSITORY_COUNTS = "stargazers_count watchers watchers_count size subscribers_count"
REPOSITORY_FEATURES = "has_projects has_wiki has_pages has_downloads has_discussions archived disabled allow_auto_merge"


def links(base: str, names: str) -> Json:
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}


def account(call: Call, found: Account, kind: str = "User") -> Json:
    url, html = (
        f"{call.request.api}/users/{quote(found.login)}",
        f"{call.request.origin}/{quote(found.login)}",
    )
    kind = "Bot" if found.is_bot else kind
    return links(url, USER_LINKS) | {
        "login": found.login,
        "id": found.id,
        "node_id": node_id(kind, found.id),
        "type": kind,
        "site_admin": False,
        "url": url,
        "html_url": html,
        "avatar_url": f"{html}.png",
        "gravatar_id": "",
    }


def user(call: Call, login: str | None) -> Json:
    return account(call, call.hub.account(login) or GHOST)


def owner(call: Call, repo: str) -> Json:
    login = repo.partition("/")[0]
    found = call.hub.account(login)
    return account(call, found) if found else account(call, Account(login, 1), "Organization")


def permissions(call: Call, login: str) -> Json:
    roles = {"admin": "admin", "maintain": "maintain", "push": "write", "triage": "triage"}
    return {name: call.hub.has_role(login, role) for name, role in roles.items()} | {"pull": True}


def repository(call: Call, repo: str) -> Json:
    if repo not in call.repositories:
        call.repositories[repo] = _repository(call, repo)
    return call.repositories[repo]


def _repository(call: Call, repo: str) -> Json:
    state, url, html = call.state, f"{call.request.api}/repos/{repo}", f"{call.request.origin}/{repo}"
    open_count = sum(thread.closed_at is None for thread in state.threads.values()) if repo == state.repo else 0
    return {
        **links(url, REPOSITORY_LINKS),
        **dict.fromkeys(REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(("forks", "forks_count", "network_count"), len(state.refs) - len(state.others) - 1),
        **dict.fromkeys(REPOSITORY_FEATURES.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), iso(state.created)),
        **dict.fromkeys(("clone_url", "git_url", "ssh_url"), f"{html}.git"),
        "id": repository_id(repo),
        "node_id": node_id("Repository", repository_id(repo)),
        "name": repo.partition("/")[2],
        "full_name": repo,
        "owner": owner(call, repo),
        "private": call.hub.is_private(repo),
        "visibility": "private" if call.hub.is_private(repo) else "public",
        "fork": repo != state.repo and repo not in state.others,
        "url": url,
        "html_url": html,
        "svn_url": html,
        "default_branch": state.default_branch,
        "has_issues": repo == state.repo,
        "open_issues": open_count,
        "open_issues_count": open_count,
        "allow_merge_commit": "merge" in state.merge_methods,
        "allow_squash_merge": "squash" in state.merge_methods,
        "allow_rebase_merge": "rebase" in state.merge_methods,
        "delete_branch_on_merge": state.delete_branch_on_merge,
        "web_commit_signoff_required": state.web_commit_signoff_required,
    }


def label(call: Call, found: Label) -> Json:
    return {
        "id": found.id,
        "node_id": node_id("Label", found.id),
        "url": f"{call.url}/labels/{quote(found.name, safe='', errors='replace')}",
        "name": found.name,
        "color": found.color,
        "description": found.description,
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def labels(call: Call, thread: Thread) -> list[Json]:
    return [label(call, call.state.labels[label_id]) for label_id in thread.labels]


def page_url(call: Call, thread: Thread) -> str:
    return f"{call.html}/{'pull' if thread.pull else 'issues'}/{thread.number}"


def body_html(call: Call, body: str) -> Json:
    is_wanted = call.accepts("full") or call.accepts("html")
    return {"body_html": attachments.rendered(call.hub, call.request.origin, body)} if is_wanted else {}


def thread_fields(call: Call, thread: Thread) -> Json:
    """What issues and pull requests have in common."""
    assignees = [user(call, login) for login in thread.assignees]
    return {
        "id": thread.id,
        "node_id": thread_id(thread),
        "number": thread.number,
        "html_url": page_url(call, thread),
        "comments_url": f"{call.url}/issues/{thread.number}/comments",
        "title": thread.title,
        "body": thread.body or None,
        **body_html(call, thread.body),
        "user": user(call, thread.actor),
        "author_association": call.hub.association(thread.actor),
        "labels": labels(call, thread),
        "state": "open" if thread.is_open else "closed",
        "locked": thread.locked,
        "active_lock_reason": thread.lock_reason,
        "assignee": assignees[0] if assignees else None,
        "assignees": assignees,
        "milestone": None,
        "created_at": iso(thread.at),
        "updated_at": iso(thread.updated),
        "closed_at": iso(thread.closed_at),
    }


def issue(call: Call, thread: Thread) -> Json:
    url, html = f"{call.url}/issues/{thread.number}", page_url(call, thread)
    shape = thread_fields(call, thread) | links(url, "labels events timeline")
    shape |= {
        "url": url,
        "repository_url": call.url,
        "comments": len(thread.entries("IssueComment")),
        "state_reason": thread.state_reason,
        "closed_by": user(call, thread.closed_by) if thread.closed_by else None,
    }
    if thread.pull:
        shape["draft"] = thread.pull.draft
        shape["pull_request"] = {
            "url": f"{call.url}/pulls/{thread.number}",
            "html_url": html,
            "diff_url": f"{html}.diff",
            "patch_url": f"{html}.patch",
            "merged_at": iso(thread.pull.merged_at),
        }
    return shape


def comment(call: Call, entry: TimelineItem) -> Json:
    thread = call.state.threads[call.state.homes[entry.id]]
    return {
        "id": entry.id,
        "node_id": node_id(entry.kind, entry.id),
        "url": f"{call.url}/issues/comments/{entry.id}",
        "html_url": f"{page_url(call, thread)}#issuecomment-{entry.id}",
        "issue_url": f"{call.url}/issues/{thread.number}",
        "body": entry.body,
        **body_html(call, entry.body),
        "user": user(call, entry.actor),
        "author_association": call.hub.association(entry.actor),
        "created_at": iso(entry.at),
        "updated_at": iso(entry.updated),
    }
