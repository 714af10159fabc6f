"""Issues, comments, labels and events."""

import re
from collections.abc import Callable

from .. import issues, pulls
from ..issues import CONVERSATION
from ..model import Json, Label, Thread, TimelineItem
from ..nodeids import node_id
from ..wire import Refusal, invalid, iso, not_found
from . import commits, reviewing, shapes
from .router import Call, route

READS = "issues pull_requests"
REASONS = ("", "completed", "not_planned", "duplicate", "reopened")
ORDERS: dict[str, Callable[[Thread], tuple[int, int]]] = {
    "created": lambda thread: (thread.at, thread.number),
    "updated": lambda thread: (thread.updated, thread.number),
    "comments": lambda thread: (len(thread.entries("IssueComment")), thread.number),
}


@route("GET issues", reads=READS, unsupported="milestone mentioned type")
def list_issues(call: Call) -> list[Json]:
    state, since = call.choice("state", "open", "closed", "all"), call.since()
    labels = {name.strip().lower() for name in call.given.get("labels", "").split(",")} - {""}
    creator, assignee = call.given.get("creator", "").lower(), call.given.get("assignee")
    found = [
        thread
        for thread in call.state.threads.values()
        if state in ("all", "open" if thread.is_open else "closed") and thread.updated >= since
        if creator in ("", thread.actor.lower()) and (not labels or labels <= call.hub.label_names(thread))
        if not assignee or assignee in ([*thread.assignees, "*"] if thread.assignees else ["none"])
    ]
    found.sort(key=ORDERS[call.choice("sort", *ORDERS)], reverse=call.choice("direction", "desc", "asc") == "desc")
    return call.listing(found, shapes.issue)


def _set_metadata(call: Call, thread: Thread) -> None:
    """Set labels and assignees. Those from someone who may not set them are dropped silently."""
    if call.hub.may(call.who, "triage", *CONVERSATION):
        if call.given.get("labels") is not None:
            issues.set_labels(call.hub, call.who.login, thread, call.names("labels"))
        if call.given.get("assignees") is not None:
            issues.set_assignees(call.hub, call.who, thread, call.names("assignees"))


@route("POST issues", 201, unsupported="milestone assignee type")
def create_issue(call: Call) -> Json:
    for name in call.names("labels"):
        issues.check_label(name)
    thread = issues.open_thread(call.hub, call.who, call.need("title", str), call.get("body", str) or "")
    _set_metadata(call, thread)
    return shapes.issue(call, thread)


@route("GET issues/{n}", reads=READS)
def get_issue(call: Call, number: int) -> Json:
    return shapes.issue(call, call.hub.thread(number))


@route("PATCH issues/{n}", unsupported="milestone assignee type")
def update_issue(call: Call, number: int) -> Json:
    hub, thread = call.hub, call.hub.thread(number)
    issues.require_author_or(hub, call.who, thread.actor, "triage")
    state, reason = call.choice("state", "", "open", "closed"), call.choice("state_reason", *REASONS)
    body = call.get("body", str) or "" if "body" in call.given else None
    issues.edit_thread(hub, call.who, thread, call.get("title", str), body)
    _set_metadata(call, thread)
    if state:
        pulls.set_state(hub, call.who, thread, state, reason or None)
    return shapes.issue(call, thread)


@route("POST issues/{n}/assignees", 201)
def add_assignees(call: Call, number: int) -> Json:
    thread = call.hub.thread(number)
    call.hub.require(call.who, "triage", *CONVERSATION)
    issues.set_assignees(call.hub, call.who, thread, thread.assignees + call.names("assignees"))
    return shapes.issue(call, thread)


@route("PUT issues/{n}/lock", 204)
def lock(call: Call, number: int) -> None:
    reason = call.choice("lock_reason", "", "off-topic", "too heated", "resolved", "spam")
    issues.set_locked(call.hub, call.who, call.hub.thread(number), True, reason or None)


@route("DELETE issues/{n}/lock", 204)
def unlock(call: Call, number: int) -> None:
    issues.set_locked(call.hub, call.who, call.hub.thread(number), False)


def _comments(call: Call, *threads: Thread) -> list[TimelineItem]:
    since = call.since()
    recent = (thread for thread in threads if thread.updated >= since)
    found = [entry for thread in recent for entry in thread.entries("IssueComment") if entry.updated >= since]
    return issues.visible(call.hub, found)


@route("GET issues/{n}/comments", reads=READS)
def list_comments(call: Call, number: int) -> list[Json]:
    return call.listing(_comments(call, call.hub.thread(number)), shapes.comment)


@route("GET issues/comments", reads=READS)
def list_all_comments(call: Call) -> list[Json]:
    sort, found = call.choice("sort", "", "created", "updated"), _comments(call, *call.state.threads.values())
    descending = bool(sort) and call.choice("direction", "asc", "desc") == "desc"  # Ignored without `sort`.
    found.sort(key=lambda entry: (entry.updated if sort == "updated" else 0, entry.id), reverse=descending)
    return call.listing(found, shapes.comment)


@route("POST issues/{n}/comments", 201)
def create_comment(call: Call, number: int) -> Json:
    return shapes.comment(call, issues.add_comment(call.hub, call.who, call.hub.thread(number), call.need("body", str)))


@route("GET issues/comments/{n}", reads=READS)
def get_comment(call: Call, comment_id: int) -> Json:
    return shapes.comment(call, call.hub.entry("IssueComment", comment_id)[1])


@route("PATCH issues/comments/{n}")
def update_comment(call: Call, comment_id: int) -> Json:
    thread, comment = call.hub.entry("IssueComment", comment_id)
    issues.edit_comment(call.hub, call.who, thread, comment, call.need("body", str))
    return shapes.comment(call, comment)


@route("DELETE issues/comments/{n}", 204)
def delete_comment(call: Call, comment_id: int) -> None:
    issues.delete_comment(call.hub, call.who, *call.hub.entry("IssueComment", comment_id))


def _thread_to_label(call: Call, number: int) -> Thread:
    thread = call.hub.thread(number)
    call.hub.require(call.who, "triage", *CONVERSATION)
    return thread


@route("GET issues/{n}/labels", reads=READS)
def list_issue_labels(call: Call, number: int) -> list[Json]:
    return list(call.page(shapes.labels(call, call.hub.thread(number))))


@route("POST issues/{n}/labels")
def add_labels(call: Call, number: int) -> list[Json]:
    issues.add_labels(call.hub, call.who.login, thread := _thread_to_label(call, number), call.names("labels"))
    return shapes.labels(call, thread)


@route("PUT issues/{n}/labels")
def replace_labels(call: Call, number: int) -> list[Json]:
    issues.set_labels(call.hub, call.who.login, thread := _thread_to_label(call, number), call.names("labels"))
    return shapes.labels(call, thread)


@route("DELETE issues/{n}/labels", 204)
def clear_labels(call: Call, number: int) -> None:
    issues.set_labels(call.hub, call.who.login, _thread_to_label(call, number), [])


@route("DELETE issues/{n}/labels/{path}")
def remove_label(call: Call, number: int, name: str) -> list[Json]:
    thread, label = _thread_to_label(call, number), call.hub.label(name)
    if not label or label.id not in thread.labels:
        raise Refusal(404, "Label does not exist")
    issues.remove_label(call.hub, call.who.login, thread, label)
    return shapes.labels(call, thread)


def _label(call: Call, name: str) -> Label:
    if not (label := call.hub.label(name)):
        raise not_found()
    return label


@route("GET labels", reads=READS)
def list_labels(call: Call) -> list[Json]:
    return call.listing(call.hub.labels(), shapes.label)


@route("POST labels", 201)
def create_label(call: Call) -> Json:
    call.hub.require(call.who, "write", *CONVERSATION)
    name, color = call.need("name", str), call.get("color", str) or "ededed"
    return shapes.label(call, issues.create_label(call.hub, call.who.login, name, color, call.get("description", str)))


@route("GET labels/{path}", reads=READS)
def get_label(call: Call, name: str) -> Json:
    return shapes.label(call, _label(call, name))


@route("PATCH labels/{path}")
def update_label(call: Call, name: str) -> Json:
    call.hub.require(call.who, "write", *CONVERSATION)
    label = _label(call, name)
    new_name = call.get("new_name", str) or call.get("name", str) or label.name
    color = call.get("color", str) or label.color
    description = call.get("description", str) if "description" in call.given else label.description
    issues.check_label(new_name, color, description)
    if call.hub.label(new_name) not in (None, label):
        raise invalid("Label", "name", code="already_exists")
    call.hub.record(call.who.login, "LabelEdited", previous=label.name, label=new_name)
    label.name, label.color, label.description = new_name, color, description
    return shapes.label(call, label)


@route("DELETE labels/{path}", 204)
def delete_label(call: Call, name: str) -> None:
    call.hub.require(call.who, "write", *CONVERSATION)
    label = _label(call, name)
    label.deleted = True
    call.hub.record(call.who.login, "LabelDeleted", label=label.name)
    for thread in call.state.threads.values():
        issues.remove_label(call.hub, call.who.login, thread, label)


def _event(call: Call, entry: TimelineItem) -> Json:
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", entry.kind.removesuffix("Event").removesuffix("Title")).lower()
    commit = entry.data.get("commit") or entry.data.get("after")
    shape: Json = {
        "id": entry.id,
        "node_id": node_id(entry.kind, entry.id),
        "url": f"{call.url}/issues/events/{entry.id}",
        "actor": shapes.user(call, entry.actor),
        "event": name,
        "commit_id": commit,
        "commit_url": commit and f"{call.url}/commits/{commit}",
        "created_at": iso(entry.at),
        "performed_via_github_app": None,
    }
    if "label" in entry.data:
        shape["label"] = {
            "name": entry.data["label"],
            "color": call.state.labels[entry.data["label_id"]].color,
        }
    elif name == "renamed":
        shape["rename"] = {"from": entry.data["previous"], "to": entry.data["current"]}
    elif name == "closed":
        shape["state_reason"] = entry.data["reason"]
    elif name == "review_dismissed":
        dismissed = {"state": entry.data["previous"].lower(), "dismissal_message": entry.data["message"]}
        shape["dismissed_review"] = dismissed | {"review_id": entry.data["review"]}
    elif name == "locked":
        shape["lock_reason"] = call.state.threads[call.state.homes[entry.id]].lock_reason
    elif "login" in entry.data:
        shape |= {"assignee": shapes.user(call, entry.data["login"]), "assigner": shape["actor"]}
    return shape


def _timeline_item(call: Call, entry: TimelineItem) -> Json:
    if entry.kind == "IssueComment":
        return shapes.comment(call, entry) | {"event": "commented", "actor": shapes.user(call, entry.actor)}
    if entry.kind == "PullRequestReview":
        return reviewing.review_shape(call, entry) | {
            "event": "reviewed",
            "state": entry.data["state"].lower(),
        }
    if entry.kind == "PullRequestCommit":
        return commits.git_commit(call, entry.data["sha"]) | {"event": "committed"}
    return _event(call, entry)


@route("GET issues/{n}/events", reads=READS)
def list_events(call: Call, number: int) -> list[Json]:
    return call.listing([entry for entry in call.hub.thread(number).timeline if entry.kind.endswith("Event")], _event)


@route("GET issues/{n}/timeline", reads=READS)
def list_timeline(call: Call, number: int) -> list[Json]:
    return call.listing(pulls.timeline(call.hub, call.hub.thread(number)), _timeline_item)
