"""Nodes for the repository, its issues and pull requests, and their timelines."""

from functools import partial
from typing import Any

from .. import issues, merging, pulls, required_reviews, reviews
from ..diffs import FileChange
from ..model import Edit, Json, Label, Pull, Thread, TimelineItem
from ..nodeids import node_id, repository_id
from ..reviews import Inline
from ..wire import iso, parse_time
from .code import CodeNodes
from .paging import GraphQLRefusal, Key, connection, paged

MERGEABLE = {None: "UNKNOWN", True: "MERGEABLE", False: "CONFLICTING"}
KIND_NAMES = {"issue": "an Issue", "pull": "a PullRequest", "any": "an issue or pull request"}
# For each event, the fields that are plain text, and the keys of `TimelineItem.data` that hold them.
EVENT_TEXTS = {
    "RenamedTitleEvent": {"previousTitle": "previous", "currentTitle": "current"},
    "BaseRefChangedEvent": {"previousRefName": "previous", "currentRefName": "current"},
    "AutomaticBaseChangeSucceededEvent": {"oldBase": "previous", "newBase": "current"},
    "BaseRefDeletedEvent": {"baseRefName": "name"},
    "RemovedFromMergeQueueEvent": {"reason": "reason"},
    "ReviewDismissedEvent": {"previousReviewState": "previous", "dismissalMessage": "message"},
    "MergedEvent": {"mergeRefName": "base_ref"},
}
EVENT_COMMITS = {"before": "beforeCommit", "after": "afterCommit", "commit": "commit"}


def _state(thread: Thread) -> str:
    return "OPEN" if thread.closed_at is None else "MERGED" if thread.pull and thread.pull.merged_at else "CLOSED"


def _timeline_key(entry: TimelineItem) -> Key:
    return entry.at, entry.id


def label_node(label: Label) -> Json:
    return vars(label) | {"__typename": "Label", "id": node_id("Label", label.id)}


class Nodes(CodeNodes):
    def repository(self, repo: str) -> Json:
        hub, state = self.hub, self.state
        role = hub.role(self.who.login).replace("none", "read").upper()
        return {
            "__typename": "Repository",
            "id": node_id("Repository", repository_id(repo)),
            "databaseId": repository_id(repo),
            "name": repo.partition("/")[2],
            "nameWithOwner": repo,
            "url": f"{self.origin}/{repo}",
            "isInOrganization": state.in_organization and repo == state.repo,
            "isPrivate": state.private,
            "isFork": repo != state.repo,
            "isArchived": False,
            "hasIssuesEnabled": repo == state.repo,
            "mergeCommitAllowed": "merge" in state.merge_methods,
            "squashMergeAllowed": "squash" in state.merge_methods,
            "rebaseMergeAllowed": "rebase" in state.merge_methods,
            "deleteBranchOnMerge": state.delete_branch_on_merge,
            "viewerPermission": role if self.who.permissions is None else None,
            "defaultBranchRef": lambda: self.ref(repo, state.default_branch),
            "ref": lambda qualifiedName: self.ref(repo, qualifiedName),
            "refs": partial(self._refs, repo),
            "object": lambda expression=None, oid=None: self.git_object(repo, expression or oid or ""),
            "label": lambda name: label_node(label) if (label := hub.label(name)) else None,
            "labels": paged(hub.labels, label_node),
            "issue": partial(self._by_number, repo, "issue"),
            "pullRequest": partial(self._by_number, repo, "pull"),
            "issueOrPullRequest": partial(self._by_number, repo, "any"),
            "issues": partial(self._list_threads, repo, False),
            "pullRequests": partial(self._list_threads, repo, True),
        }

    def _refs(self, repo: str, **arguments: Any) -> Json:
        prefix, part = arguments["refPrefix"], (arguments.get("query") or "").lower()
        if not prefix.endswith("/"):
            raise GraphQLRefusal("INVALID_ARGUMENTS", "refPrefix must end with a /")
        names = [ref for ref in self.state.refs[repo] if ref.startswith(prefix) and part in ref[len(prefix) :].lower()]
        return connection(sorted(names), lambda name: self.ref(repo, name, prefix) or {}, arguments)

    def _by_number(self, repo: str, kind: str, number: int) -> Json:
        thread = self.state.threads.get(number) if repo == self.state.repo else None
        if not thread or kind not in ("any", "pull" if thread.pull else "issue"):
            raise GraphQLRefusal("NOT_FOUND", f"Could not resolve to {KIND_NAMES[kind]} with the number of {number}.")
        return self.thread(thread)

    def _list_threads(self, repo: str, of_pulls: bool, **arguments: Any) -> Json:
        """A page of issues or pull requests. Unlike in REST, an item needs only one of the labels."""
        self.hub.require_read(self.who, "pull_requests" if of_pulls else "issues")
        given = {name: value for name, value in (arguments | (arguments.get("filterBy") or {})).items() if value}
        threads = self.state.threads.values() if repo == self.state.repo else ()
        found = [thread for thread in threads if (thread.pull is not None) == of_pulls]
        if "labels" in given:
            wanted = {label.id for name in given["labels"] if (label := self.hub.label(name))}
            found = [thread for thread in found if not wanted.isdisjoint(thread.labels)]
        if "states" in given:
            found = [thread for thread in found if _state(thread) in given["states"]]
        if "since" in given:
            since = parse_time(given["since"])
            found = [thread for thread in found if thread.updated >= since]
        if "createdBy" in given:
            found = [thread for thread in found if thread.actor.lower() == given["createdBy"].lower()]
        for name, attribute in (("headRefName", "head_ref"), ("baseRefName", "base_ref")):
            if name in given:
                found = [thread for thread in found if getattr(thread.pull, attribute) == given[name]]
        order = given.get("orderBy", {})
        sign, by_update = -1 if order.get("direction") == "DESC" else 1, order.get("field") == "UPDATED_AT"

        def key(thread: Thread) -> Key:
            return sign * thread.updated * by_update, sign * thread.number

        ordered = sorted(found, key=key) if by_update else found[::sign]
        return connection(ordered, lambda thread: self.unless_withheld(self.thread(thread)), arguments, key)

    def _edit(self, edit: Edit) -> Json:
        times = {"createdAt": iso(edit.at), "editedAt": iso(edit.at), "deletedAt": None}
        return {
            "id": node_id("UserContentEdit", edit.id),
            "editor": self.actor(edit.actor),
            "diff": edit.body,
            **times,
        }

    def _comment_fields(self, kind: str, item: Thread | TimelineItem) -> Json:
        """The fields of the Comment interface. Edits come newest first."""
        last = item.edits[-1] if item.edits else None
        return {
            "__typename": kind,
            "id": node_id(kind, item.id),
            "databaseId": item.id,
            "fullDatabaseId": str(item.id),
            "author": self.actor(item.actor),
            "authorAssociation": lambda: self.hub.association(item.actor),
            "viewerDidAuthor": item.actor == self.who.login,
            "body": item.body,
            "createdViaEmail": isinstance(item, TimelineItem) and item.data.get("by_email", False),
            "createdAt": iso(item.at),
            "updatedAt": iso(item.updated),
            "lastEditedAt": last and iso(last.at),
            "editor": last and self.actor(last.actor),
            "userContentEdits": paged(lambda: item.edits[::-1], self._edit, lambda edit: (-edit.id,)),
        }

    def thread(self, thread: Thread) -> Json:
        hub, entry = self.hub, partial(self.entry, thread)
        hub.require_read(self.who, "pull_requests" if thread.pull else "issues")
        node = self._comment_fields("PullRequest" if thread.pull else "Issue", thread) | {
            "number": thread.number,
            "title": thread.title,
            "url": self._url(thread),
            "repository": lambda: self.repository(self.state.repo),
            "state": _state(thread),
            "stateReason": thread.state_reason and thread.state_reason.upper(),
            "closed": not thread.is_open,
            "closedAt": iso(thread.closed_at),
            "locked": thread.locked,
            "labels": paged(lambda: [self.state.labels[label] for label in thread.labels], label_node),
            "assignees": paged(lambda: list(filter(None, map(self.actor, thread.assignees))), dict),
            "comments": paged(lambda: issues.visible(hub, thread.entries("IssueComment")), entry, _timeline_key),
            "timelineItems": partial(self._timeline, thread),
        }
        return node | self._pull(thread, thread.pull) if thread.pull else node

    def _url(self, thread: Thread) -> str:
        return f"{self.html}/{'pull' if thread.pull else 'issues'}/{thread.number}"

    def _timeline(self, thread: Thread, **arguments: Any) -> Json:
        entries = pulls.timeline(self.hub, thread)
        if wanted := {name.replace("_", "") for name in arguments.get("itemTypes") or ()}:
            entries = [entry for entry in entries if entry.kind.upper() in wanted]
        return connection(
            entries, lambda each: self.unless_withheld(self.entry(thread, each)), arguments, _timeline_key
        )

    def _pull(self, thread: Thread, pull: Pull) -> Json:
        hub, state = self.hub, self.state
        head, files = partial(pulls.shown_head, hub, thread, pull), partial(pulls.files, hub, thread, pull)
        return {
            "isDraft": pull.draft,
            "isCrossRepository": pull.head_repo != state.repo,
            "maintainerCanModify": pull.maintainer_can_modify,
            "headRefName": pull.head_ref,
            "headRefOid": head,
            "headRef": lambda: self.ref(pull.head_repo, f"refs/heads/{pull.head_ref}"),
            "headRepository": lambda: self.repository(pull.head_repo),
            "baseRefName": pull.base_ref,
            "baseRefOid": pull.base,
            "baseRef": lambda: self.ref(state.repo, f"refs/heads/{pull.base_ref}"),
            "mergeable": lambda: MERGEABLE[merging.mergeable(hub, thread, pull)],
            "mergeStateStatus": lambda: merging.merge_state(hub, thread, pull),
            "reviewDecision": lambda: required_reviews.decision(hub, thread, pull),
            "viewerCanMergeAsAdmin": lambda: merging.may_bypass(hub, self.who, pull),
            "merged": pull.merged_at is not None,
            "mergedAt": iso(pull.merged_at),
            "mergedBy": self.actor(pull.merged_by),
            "mergeCommit": lambda: self.commit(pull.merge_commit),
            "isMergeQueueEnabled": merging.has_queue(hub, pull),
            "isInMergeQueue": thread.number in state.queue,
            "mergeQueueEntry": lambda: self.queue_entry(thread),
            "statusCheckRollup": lambda: self.rollup(head()),
            "additions": lambda: sum(file.count("+") for file in files()),
            "deletions": lambda: sum(file.count("-") for file in files()),
            "changedFiles": lambda: len(files()),
            "files": paged(files, _file),
            "commits": paged(lambda: pulls.commits(hub, thread, pull), partial(self._pull_commit, thread)),
            "closingIssuesReferences": paged(
                lambda: merging.closing_references(hub, thread.body) if pull.base_ref == state.default_branch else [],
                self.thread,
            ),
            "reviews": paged(lambda: thread.entries("PullRequestReview"), partial(self.entry, thread), _timeline_key),
            "reviewThreads": paged(lambda: reviews.threads(thread), self.review_thread),
        }

    def queue_entry(self, thread: Thread) -> Json | None:
        if thread.number not in self.state.queue:
            return None
        return {
            "id": node_id("MergeQueueEntry", thread.id),
            "position": self.state.queue.index(thread.number) + 1,
        }

    def _pull_commit(self, thread: Thread, sha: str) -> Json:
        kind = "PullRequestCommit"
        return {
            "__typename": kind,
            "id": node_id(kind, f"{thread.id}/{sha}"),
            "commit": lambda: self.commit(sha),
        }

    def inline(self, comment: Inline) -> Json:
        fields, outdated = comment.fields, reviews.is_outdated(self.hub, comment)
        return self._comment_fields("PullRequestReviewComment", comment.as_comment()) | {
            "url": f"{self._url(comment.thread)}#discussion_r{comment.id}",
            "path": fields["path"],
            "line": None if outdated else fields["line"],
            "startLine": None if outdated else fields.get("start_line"),
            "originalLine": fields["line"],
            "originalStartLine": fields.get("start_line"),
            "outdated": outdated,
            "state": "SUBMITTED",
            "pullRequestReview": lambda: self.entry(comment.thread, comment.review),
        }

    def review_thread(self, comments: list[Inline]) -> Json:
        first = self.inline(comments[0])
        return first | {
            "__typename": "PullRequestReviewThread",
            "id": node_id("PullRequestReviewThread", comments[0].first_id),
            "isResolved": reviews.is_resolved(comments),
            "isOutdated": first["outdated"],
            "comments": paged(lambda: comments, self.inline),
        }

    def entry(self, thread: Thread, entry: TimelineItem) -> Json:
        if entry.kind == "IssueComment":
            return self._comment_fields(entry.kind, entry) | {
                "url": f"{self._url(thread)}#issuecomment-{entry.id}",
                "isMinimized": entry.minimized is not None,
                "minimizedReason": entry.minimized,
            }
        if entry.kind == "PullRequestReview":
            return self._comment_fields(entry.kind, entry) | {
                "url": f"{self._url(thread)}#pullrequestreview-{entry.id}",
                "state": entry.data["state"],
                "submittedAt": iso(entry.at),
                "commit": lambda: self.commit(entry.data["commit"]),
                "comments": paged(lambda: reviews.comments_of(thread, entry), self.inline),
            }
        if entry.kind == "PullRequestCommit":
            return self._pull_commit(thread, entry.data["sha"])
        return self._event(entry)

    def _label_of_event(self, event: TimelineItem) -> Json:
        label = self.state.labels[event.data["label_id"]]
        if label.deleted and self.state.readings.deleted_labels_are_null:
            raise GraphQLRefusal("INTERNAL", f"Cannot return null for non-nullable field {event.kind}.label")
        return label_node(label)

    def _event(self, entry: TimelineItem) -> Json:
        data = entry.data
        node: Json = {
            "__typename": entry.kind,
            "id": node_id(entry.kind, entry.id),
            "createdAt": iso(entry.at),
        }
        node |= {"actor": self.actor(entry.actor), "databaseId": entry.id}
        node |= {name: data[key] for name, key in EVENT_TEXTS.get(entry.kind, {}).items()}
        node |= {name: partial(self.commit, data[key]) for key, name in EVENT_COMMITS.items() if key in data}
        if "label_id" in data:
            node["label"] = partial(self._label_of_event, entry)
        elif entry.kind == "ClosedEvent":
            node["stateReason"] = data["reason"] and data["reason"].upper()
            node["closer"] = lambda: data["closer"] and self.thread(self.hub.thread(data["closer"]))
        elif entry.kind == "ReviewDismissedEvent":
            node["review"] = lambda: self.entry(*self.hub.entry("PullRequestReview", data["review"]))
        elif entry.kind == "CommentDeletedEvent":
            node["deletedCommentAuthor"] = self.actor(data["author"])
            if not self.hub.may(self.who, "write", "contents", *issues.CONVERSATION):
                node |= {"actor": None, "deletedCommentAuthor": None}
        return node


def _file(file: FileChange) -> Json:
    return {"path": file.path, "additions": file.count("+"), "deletions": file.count("-")}
