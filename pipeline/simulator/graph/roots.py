"""The fields of Query and Mutation."""

from collections.abc import Callable
from functools import partial

from .. import issues, limits, merging, nodeids, pulls, reviews
from ..model import Json, Label, Pull, Thread, TimelineItem
from ..reviews import Inline
from ..wire import Refusal, iso
from .paging import GraphQLRefusal
from .threads import Nodes


def _unknown(node: str) -> GraphQLRefusal:
    return GraphQLRefusal("NOT_FOUND", f"Could not resolve to a node with the global id of '{node}'")


class Roots(Nodes):
    def query(self, cost: int, node_count: int) -> Json:
        budget = limits.budget(self.hub, self.who.login, "graphql")
        after = {"used": budget["used"] + cost, "remaining": max(0, budget["remaining"] - cost)}
        return {
            "viewer": (self.actor(self.who.login) or {}) | {"__typename": "User", "login": self.who.login},
            "rateLimit": budget | after | {"cost": cost, "nodeCount": node_count, "resetAt": iso(budget["reset"])},
            "repository": self._repository,
            "node": lambda id: self._node(id),
        }

    def mutation(self) -> Json:
        actions: dict[str, Callable[[Json], Json]] = {
            "addComment": self._add_comment,
            "updateIssueComment": self._update_comment,
            "addReaction": self._react,
            "minimizeComment": self._minimize,
            "addLabelsToLabelable": partial(self._relabel, True),
            "removeLabelsFromLabelable": partial(self._relabel, False),
            "enqueuePullRequest": self._enqueue,
            "dequeuePullRequest": self._dequeue,
            "markPullRequestReadyForReview": partial(self._set_draft, False),
            "convertPullRequestToDraft": partial(self._set_draft, True),
            "resolveReviewThread": partial(self._resolve, True),
            "unresolveReviewThread": partial(self._resolve, False),
            "addPullRequestReviewThreadReply": self._reply,
        }

        def perform(action: Callable[[Json], Json], input: Json) -> Json:
            return action(input) | {"clientMutationId": input.get("clientMutationId")}

        return {name: partial(perform, action) for name, action in actions.items()}

    def _repository(self, owner: str, name: str) -> Json:
        try:
            return self.repository(self.hub.repository(self.who, f"{owner}/{name}"))
        except Refusal:
            raise GraphQLRefusal(
                "NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'."
            ) from None

    def _node(self, node: str) -> Json:
        kind, _ = nodeids.parse(node)
        if kind == "IssueComment":
            return self.entry(*self._comment(node))
        if kind == "CheckSuite" and (check := self.state.checks.get(nodeids.parse(node)[1])):
            return self.check_suite(check)
        if kind == "PullRequestReviewThread":
            return self.review_thread(self._review_thread(node))
        return self.thread(self._thread(node))

    def _thread(self, node: str) -> Thread:
        thread = self.state.threads.get(self.state.homes.get(nodeids.parse(node)[1], 0))
        if not thread or nodeids.thread_id(thread) != node:
            raise _unknown(node)
        return thread

    def _pull_request(self, node: str) -> tuple[Thread, Pull]:
        if not (thread := self._thread(node)).pull:
            raise _unknown(node)
        return self.hub.pull(thread.number)

    def _comment(self, node: str) -> tuple[Thread, TimelineItem]:
        try:
            return self.hub.entry("IssueComment", nodeids.parse(node)[1])
        except Refusal:
            raise _unknown(node) from None

    def _review_thread(self, node: str) -> list[Inline]:
        for thread, _ in self.hub.pulls():
            for comments in reviews.threads(thread):
                if comments[0].first_id == nodeids.parse(node)[1]:
                    return comments
        raise _unknown(node)

    def _label(self, node: str) -> Label:
        label = self.state.labels.get(nodeids.parse(node)[1])
        if not label or label.deleted:
            raise _unknown(node)
        return label

    def _add_comment(self, given: Json) -> Json:
        thread = self._thread(given["subjectId"])
        return {
            "commentEdge": {"node": self.entry(thread, issues.add_comment(self.hub, self.who, thread, given["body"]))}
        }

    def _update_comment(self, given: Json) -> Json:
        thread, comment = self._comment(given["id"])
        issues.edit_comment(self.hub, self.who, thread, comment, given["body"])
        return {"issueComment": self.entry(thread, comment)}

    def _react(self, given: Json) -> Json:
        issues.add_reaction(self.hub, self.who, *self._reactable(given["subjectId"]), given["content"])
        return {}

    def _reactable(self, node: str) -> tuple[Thread, TimelineItem]:
        kind, key = nodeids.parse(node)
        try:
            if kind == "PullRequestReviewComment":
                comment = reviews.find_inline(self.hub, key)
                return comment.thread, comment.as_comment()
            return self.hub.entry("PullRequestReview" if kind == "PullRequestReview" else "IssueComment", key)
        except Refusal:
            raise _unknown(node) from None

    def _minimize(self, given: Json) -> Json:
        thread, comment = self._comment(given["subjectId"])
        issues.minimize_comment(self.hub, self.who, thread, comment, given["classifier"].lower().replace("_", "-"))
        return {"minimizedComment": self.entry(thread, comment)}

    def _relabel(self, adding: bool, given: Json) -> Json:
        thread, labels = (
            self._thread(given["labelableId"]),
            list(map(self._label, given.get("labelIds") or ())),
        )
        self.hub.require(self.who, "triage", *issues.CONVERSATION)
        for label in labels:
            if adding:
                issues.add_labels(self.hub, self.who.login, thread, [label.name])
            else:
                issues.remove_label(self.hub, self.who.login, thread, label)
        return {"labelable": lambda: self.thread(thread)}

    def _enqueue(self, given: Json) -> Json:
        thread, _ = self._pull_request(given["pullRequestId"])
        merging.enqueue(self.hub, self.who, thread.number, given.get("expectedHeadOid"))
        return {"mergeQueueEntry": self.queue_entry(thread)}

    def _dequeue(self, given: Json) -> Json:
        thread, _ = self._pull_request(given["id"])
        self.hub.require(self.who, "write", "contents")
        if not (entry := self.queue_entry(thread)):
            raise Refusal(422, "Pull request is not in a merge queue")
        issues.leave_queue(self.hub, self.who.login, thread, "manual")
        return {"mergeQueueEntry": entry}

    def _set_draft(self, draft: bool, given: Json) -> Json:
        thread, pull = self._pull_request(given["pullRequestId"])
        pulls.set_draft(self.hub, self.who, thread, pull, draft)
        return {"pullRequest": lambda: self.thread(thread)}

    def _resolve(self, resolved: bool, given: Json) -> Json:
        comments = self._review_thread(given["threadId"])
        reviews.set_resolved(self.hub, self.who, comments[0], resolved)
        return {"thread": self.review_thread(comments)}

    def _reply(self, given: Json) -> Json:
        first = self._review_thread(given["pullRequestReviewThreadId"])[0]
        return {"comment": self.inline(reviews.reply(self.hub, self.who, first, given["body"]))}
