"""Which events of Actions a change causes. Nothing here starts a run.

https://docs.github.com/en/actions/reference/workflows-and-actions/events-that-trigger-workflows
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .hub import ACTIONS_BOT, Hub
from .model import Change, Pull, Thread

HEAD_ACTIONS = ("opened", "synchronize", "reopened")
_ON_ITEMS = {
    "Opened": "opened",
    "BodyEdited": "edited",
    "RenamedTitleEvent": "edited",
    "BaseRefChangedEvent": "edited",
    "ClosedEvent": "closed",
    "ReopenedEvent": "reopened",
    "LabeledEvent": "labeled",
    "UnlabeledEvent": "unlabeled",
    "AssignedEvent": "assigned",
    "UnassignedEvent": "unassigned",
    "LockedEvent": "locked",
    "UnlockedEvent": "unlocked",
    "HeadMoved": "synchronize",
    "ReadyForReviewEvent": "ready_for_review",
    "ConvertToDraftEvent": "converted_to_draft",
    "ReviewRequested": "review_requested",
    "AddedToMergeQueueEvent": "enqueued",
    "RemovedFromMergeQueueEvent": "dequeued",
}
_ON_COMMENTS = {"IssueComment": "created", "CommentEdited": "edited", "CommentDeleted": "deleted"}
_ON_REVIEWS = {"PullRequestReview": "submitted", "ReviewDismissedEvent": "dismissed"}
_ON_RUNS = {"in_progress": "in_progress", "completed": "completed"}


class Trigger(NamedTuple):
    name: str
    action: str | None = None
    held: bool = False  # Its runs wait for an approval.


class Triggers:
    """Turns changes into events. Pass each to `of` in order, before its pull request or its base moves again."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._suites: dict[tuple[str | None, str], dict[int, str | None]] = defaultdict(dict)

    def of(self, change: Change) -> list[Trigger]:
        if change.action in ("RunStarted", "RunChanged"):
            return list(self._of_run(change))
        found = list(self._of_item(change) if change.number else self._of_commit(change))
        if change.actor != ACTIONS_BOT:
            return found
        # What GITHUB_TOKEN does starts nothing, except that a pull request's new head gets runs that are held.
        return [t._replace(held=True) for t in found if t.name == "pull_request" and t.action in HEAD_ACTIONS]

    def _of_item(self, change: Change) -> Iterator[Trigger]:
        if not (thread := self._hub.state.threads.get(change.number or 0)):
            return
        if action := _ON_COMMENTS.get(change.action):
            yield from self._on_comment(action, change, thread)
        elif (action := _ON_ITEMS.get(change.action)) and thread.pull:
            yield from self._on_test_merge("pull_request", action, change, thread, thread.pull)
            yield Trigger("pull_request_target", action)
        elif action:
            yield Trigger("issues", action)
        elif (action := _ON_REVIEWS.get(change.action)) and thread.pull:
            yield from self._on_test_merge("pull_request_review", action, change, thread, thread.pull)
            for _ in change.data.get("comments", ()):
                yield from self._on_test_merge("pull_request_review_comment", "created", change, thread, thread.pull)

    def _on_comment(self, action: str, change: Change, thread: Thread) -> Iterator[Trigger]:
        """Yields the event for a comment. A review's text and the comments in its threads have events of their own."""
        reviews = thread.entries("PullRequestReview") if action == "edited" else []
        key = change.data.get("id")
        if thread.pull and any(review.id == key for review in reviews):
            yield from self._on_test_merge("pull_request_review", action, change, thread, thread.pull)
        elif thread.pull and any(each["id"] == key for review in reviews for each in review.data["comments"]):
            yield from self._on_test_merge("pull_request_review_comment", action, change, thread, thread.pull)
        else:
            yield Trigger("issue_comment", action)

    def _on_test_merge(self, name: str, action: str, change: Change, thread: Thread, pull: Pull) -> Iterator[Trigger]:
        """Yields the event, unless the pull request conflicts: it then has no test merge to run on."""
        hub = self._hub
        if not thread.is_open or hub.objects.merged_tree(hub.tip(pull.base_ref) or pull.base, change.head or pull.head):
            yield Trigger(name, action, held=self._is_first_contribution(thread, pull))

    def _is_first_contribution(self, thread: Thread, pull: Pull) -> bool:
        hub = self._hub
        if not hub.state.holds_first_contributions or pull.head_repo == hub.state.repo:
            return False
        has_contributed = any(other.merged_at and each.actor == thread.actor for each, other in hub.pulls())
        return not has_contributed and not hub.has_role(thread.actor, "write")

    def _of_commit(self, change: Change) -> Iterator[Trigger]:
        data = change.data
        if change.action == "RefMoved" and data["repo"] == self._hub.state.repo and data["after"]:
            yield Trigger("push")
        elif change.action == "Status":
            yield Trigger("status")
        elif change.action == "Check" and not data["run"]:  # The checks of Actions itself start nothing.
            suite = self._suites[change.actor, data["sha"]]
            suite[data["id"]] = data["conclusion"]
            if data["conclusion"]:
                yield Trigger("check_run", "completed")
            if all(suite.values()):
                yield Trigger("check_suite", "completed")

    def _of_run(self, change: Change) -> Iterator[Trigger]:
        data, readings = change.data, self._hub.state.readings
        attempts = self._hub.state.runs[data["id"]].attempts[: data.get("attempt", 1)]
        action = "requested" if change.action == "RunStarted" else _ON_RUNS.get(data["status"])
        was_released = len(attempts) > 1 and attempts[-2].conclusion == "action_required"
        silences = (
            attempts[-1].actor == ACTIONS_BOT and not (len(attempts) > 1 and readings.bots_reruns_fire),
            data.get("conclusion") == "action_required",
            data.get("conclusion") == "skipped" and not readings.skipped_runs_fire,
            was_released and not readings.released_runs_fire,
        )
        if action and not any(silences):
            yield Trigger("workflow_run", action)
