"""What people and bots do to issues, and to the conversation of a pull request."""

from collections.abc import Iterable

from .hub import Hub
from .model import Edit, Label, Pull, Thread, TimelineItem, Token
from .wire import Refusal, invalid

CONVERSATION = ("issues", "pull_requests")
MAX_COMMENT_BYTES = 262_144
MAX_BODY_CHARS = 65_536
MAX_COMMENTS = 2_500
TOO_LONG = "body is too long (maximum is 65536 characters)"


def _stored(hub: Hub, body: str) -> str:
    return body.strip() if hub.state.readings.trim_bodies else body


def _check_title(title: str) -> None:
    if not title.strip():
        raise invalid("Issue", "title", code="missing_field")
    if len(title) > 256:
        raise invalid("Issue", "title", "title is too long (maximum is 256 characters)")


def comment_text(hub: Hub, body: str) -> str:
    if not body.strip():
        raise invalid("IssueComment", "body", "Body cannot be blank")
    if len(body.encode(errors="replace")) > MAX_COMMENT_BYTES:
        raise invalid("IssueComment", "body", TOO_LONG)
    return _stored(hub, body)


def open_thread(hub: Hub, who: Token, title: str, body: str, pull: Pull | None = None) -> Thread:
    hub.require(who, "none", "pull_requests" if pull else "issues")
    _check_title(title)
    if len(body) > MAX_BODY_CHARS:
        raise invalid("Issue", "body", TOO_LONG)
    state, now = hub.state, hub.now
    state.last_number += 1
    thread = Thread(state.last_number, hub.new_id(), who.login, now, now, title.strip(), _stored(hub, body), pull)
    state.threads[thread.number] = thread
    state.homes[thread.id] = thread.number
    hub.record(who.login, "Opened", thread, title=thread.title, body=thread.body)
    return thread


def require_author_or(hub: Hub, who: Token, author: str | None, role: str) -> None:
    if who.permissions is not None or who.login != author:
        hub.require(who, role, *CONVERSATION)


def _revise(hub: Hub, who: Token, item: Thread | TimelineItem, body: str) -> None:
    if not item.edits:  # The first edit also files the original text as a revision.
        item.edits.append(Edit(hub.new_id(), item.actor or "", item.at, item.body))
    item.edits.append(Edit(hub.new_id(), who.login, hub.now, body))
    item.body = body


def edit_thread(hub: Hub, who: Token, thread: Thread, title: str | None, body: str | None) -> None:
    if title is None and body is None:
        return
    require_author_or(hub, who, thread.actor, "write")
    if body is not None and len(body) > MAX_BODY_CHARS:
        if thread.pull:
            raise invalid("PullRequest", "body", TOO_LONG)
        body = None  # GitHub answers 200 and stores nothing.
    if title is not None and title.strip() != thread.title:
        _check_title(title)
        hub.add_entry(thread, "RenamedTitleEvent", who.login, previous=thread.title, current=title.strip())
        thread.title = title.strip()
    if body is not None and _stored(hub, body) != thread.body:
        _revise(hub, who, thread, _stored(hub, body))
        thread.updated = hub.now
        hub.record(who.login, "BodyEdited", thread, body=thread.body)


def leave_queue(hub: Hub, actor: str | None, thread: Thread, reason: str) -> None:
    if thread.number in hub.state.queue:
        hub.state.queue.remove(thread.number)
        hub.add_entry(thread, "RemovedFromMergeQueueEvent", actor, reason=reason)


def close(hub: Hub, actor: str, thread: Thread, reason: str | None = None, closer: int | None = None) -> None:
    if thread.is_open:
        leave_queue(hub, actor, thread, "manual")
        thread.closed_at, thread.closed_by = hub.now, actor
        thread.state_reason = None if thread.pull else reason or "completed"
        hub.add_entry(thread, "ClosedEvent", actor, reason=thread.state_reason, closer=closer)


def reopen(hub: Hub, actor: str, thread: Thread) -> None:
    if not thread.is_open:
        thread.closed_at = thread.closed_by = None
        thread.state_reason = None if thread.pull else "reopened"
        hub.add_entry(thread, "ReopenedEvent", actor)


def set_locked(hub: Hub, who: Token, thread: Thread, locked: bool, reason: str | None = None) -> None:
    hub.require(who, "write", *CONVERSATION)
    if thread.locked != locked:
        thread.locked, thread.lock_reason = locked, reason
        hub.add_entry(thread, "LockedEvent" if locked else "UnlockedEvent", who.login)


def set_assignees(hub: Hub, who: Token, thread: Thread, logins: Iterable[str]) -> None:
    wanted = [login for login in dict.fromkeys(logins) if hub.has_role(login, "read")]
    for login in [*thread.assignees, *wanted]:
        if (login in wanted) != (login in thread.assignees):
            hub.add_entry(thread, "AssignedEvent" if login in wanted else "UnassignedEvent", who.login, login=login)
    thread.assignees = wanted


def require_unlocked(hub: Hub, who: Token, thread: Thread) -> None:
    is_bot = who.permissions is not None
    exempt = hub.state.readings.bots_comment_when_locked if is_bot else hub.has_role(who.login, "write")
    if thread.locked and not exempt:
        raise Refusal(403, "Unable to create comment because issue is locked.")


def add_comment(hub: Hub, who: Token, thread: Thread, body: str, by_email: bool = False) -> TimelineItem:
    hub.require(who, "none", *CONVERSATION)
    require_unlocked(hub, who, thread)
    if len(thread.timeline) >= MAX_COMMENTS and len(thread.entries("IssueComment")) >= MAX_COMMENTS:
        raise Refusal(403, "Commenting is disabled on issues with more than 2500 comments")
    details = {"by_email": True} if by_email else {}
    comment = hub.add_entry(thread, "IssueComment", who.login, comment_text(hub, body), **details)
    hub.lag(f"comment:{comment.id}", hub.state.readings.comment_lag)
    return comment


def edit_comment(hub: Hub, who: Token, thread: Thread, comment: TimelineItem, body: str) -> None:
    require_author_or(hub, who, comment.actor, "write")
    if (body := comment_text(hub, body)) != comment.body:
        _revise(hub, who, comment, body)
        thread.updated = hub.now
        hub.record(who.login, "CommentEdited", thread, id=comment.id, body=body)


def delete_comment(hub: Hub, who: Token, thread: Thread, comment: TimelineItem) -> None:
    require_author_or(hub, who, comment.actor, "write")
    thread.timeline.remove(comment)
    thread.updated = hub.now
    hub.record(who.login, "CommentDeleted", thread, id=comment.id, author=comment.actor, body=comment.body)
    reading = hub.state.readings.deletion_events
    if reading == "never" or (reading != "always" and who.login == comment.actor):
        return
    actor, author = (None, None) if reading == "anonymous" else (who.login, comment.actor)
    hub.add_entry(thread, "CommentDeletedEvent", actor, author=author)


def minimize_comment(hub: Hub, who: Token, thread: Thread, comment: TimelineItem, reason: str | None) -> None:
    require_author_or(hub, who, comment.actor, "write")
    comment.minimized = reason
    hub.record(who.login, "CommentMinimized", thread, id=comment.id, reason=reason)


def add_reaction(hub: Hub, who: Token, thread: Thread, comment: TimelineItem, content: str) -> None:
    """Adds a reaction, unless the account has already given one of that kind."""
    hub.require(who, "none", *CONVERSATION)
    require_unlocked(hub, who, thread)
    if (who.login, content) not in map(tuple, comment.reactions):  # Saved as JSON, a pair may be a list.
        comment.reactions.append((who.login, content))
        hub.record(who.login, "Reacted", thread, id=comment.id, content=content)


def visible(hub: Hub, entries: list[TimelineItem]) -> list[TimelineItem]:
    if not hub.state.lags:
        return entries
    return [entry for entry in entries if not hub.lagging(f"comment:{entry.id}")]


def check_label(name: str, color: str = "ededed", description: str | None = None) -> None:
    if not name.strip() or len(name) > 50:
        raise invalid("Label", "name", code="invalid")
    if len(color) != 6 or color.lower().strip("0123456789abcdef"):
        raise invalid("Label", "color", code="invalid")
    if len(description or "") > 100:
        raise invalid("Label", "description", "description is too long (maximum is 100 characters)")


def create_label(hub: Hub, actor: str, name: str, color: str = "ededed", description: str | None = None) -> Label:
    check_label(name, color, description)
    if hub.label(name):
        raise invalid("Label", "name", code="already_exists")
    label = Label(hub.new_id(), name, color, description)
    hub.state.labels[label.id] = label
    hub.record(actor, "LabelCreated", label=name)
    return label


def add_labels(hub: Hub, actor: str, thread: Thread, names: list[str]) -> None:
    for name in names:
        check_label(name)
    for name in names:
        label = hub.label(name) or create_label(hub, actor, name)
        if label.id not in thread.labels:
            thread.labels.append(label.id)
            hub.add_entry(thread, "LabeledEvent", actor, label=label.name, label_id=label.id)


def remove_label(hub: Hub, actor: str, thread: Thread, label: Label) -> None:
    if label.id in thread.labels:
        thread.labels.remove(label.id)
        hub.add_entry(thread, "UnlabeledEvent", actor, label=label.name, label_id=label.id)


def set_labels(hub: Hub, actor: str, thread: Thread, names: list[str]) -> None:
    add_labels(hub, actor, thread, names)
    wanted = {name.lower() for name in names}
    for label in [hub.state.labels[label_id] for label_id in thread.labels]:
        if label.name.lower() not in wanted:
            remove_label(hub, actor, thread, label)
