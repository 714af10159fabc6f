"""Turns the simulator's history into the events that GitHub would send.

https://docs.github.com/en/actions/reference/workflows-and-actions/events-that-trigger-workflows
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from pipeline.simulator.hub import ACTIONS_BOT, ANONYMOUS
from pipeline.simulator.rest import shapes
from pipeline.simulator.rest.actions import run_shape
from pipeline.simulator.rest.pull_requests import get_pull
from pipeline.simulator.rest.reviewing import review_shape
from pipeline.simulator.rest.router import Call
from pipeline.simulator.wire import Request

HEADS = "refs/heads/"
NO_COMMIT = "0" * 40
HEAD_ACTIONS = ("opened", "synchronize", "reopened")
LONGEST_CHAIN = 3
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


@dataclass(frozen=True)
class Event:
    name: str
    action: str | None
    actor: str
    sha: str  # The run is listed under this commit and branch.
    branch: str
    ref: str
    build: Callable[[], dict]  # Most events start nothing, so their payloads are never built.
    subject: str = ""  # The ref that `branches` and `tags` filter.
    workflow: str = ""  # The name that `workflows` filters.
    depth: int = 0  # How many `workflow_run` events led here.
    held: bool = False  # Its runs wait for an approval.
    from_fork: bool = False

    @cached_property
    def payload(self):
        return self.build()


class Events:
    """The simulator's shapes are called directly, so that no payload shows in its log or uses up a rate limit."""

    def __init__(self, sim):
        self._sim, self._hub = sim, sim.hub
        # A payload shows the labels just after its change, and later changes may have been made by now.
        self._labels = defaultdict(list, {n: list(thread.labels) for n, thread in sim.state.threads.items()})
        self._suites = defaultdict(dict)  # By App and commit: each check's conclusion.
        self._starters = {}  # By run: who queued its latest attempt.
        self._bodies = {e.id: e.body for thread in sim.state.threads.values() for e in thread.timeline}  # By comment.
        self.depths = {}  # By run.

    def of(self, change):
        """The events of one change. Every change must pass through here, in order."""
        if change.action in ("RunStarted", "RunChanged"):
            return list(self._of_run(change))
        if change.action == "LabeledEvent":
            self._labels[change.number].append(change.data["label_id"])
        elif change.action == "UnlabeledEvent":
            self._labels[change.number].remove(change.data["label_id"])
        events = list(self._of_item(change) if change.number else self._of_commit(change))
        if change.actor != ACTIONS_BOT:
            return events
        # What GITHUB_TOKEN does starts nothing, except that a pull request's new head gets runs that are held.
        return [replace(e, held=True) for e in events if e.name == "pull_request" and e.action in HEAD_ACTIONS]

    def new(self, name, action, actor, details, **fields):
        """An event that runs on the default branch, unless `fields` say otherwise."""
        branch, actor = self._sim.state.default_branch, actor or "ghost"

        def build():
            call = Call(self._hub, ANONYMOUS, Request("GET", "/", {"host": self._sim.server.split("//")[1]}), repo)
            common = {"repository": shapes.repository(call, repo), "sender": shapes.user(call, actor)}
            return common | ({"action": action} if action else {}) | details(call)

        repo, place = self._sim.repo, {"sha": self._sim.tip(), "branch": branch, "ref": HEADS + branch}
        return Event(name, action, actor, build=build, **place | fields)

    def _of_item(self, change):
        if not (thread := self._sim.state.threads.get(change.number)):
            return
        then, data = replace(thread, labels=list(self._labels[thread.number])), change.data
        if action := _ON_COMMENTS.get(change.action):
            changes = {"changes": {"body": {"from": self._bodies[data["id"]]}}} if action == "edited" else {}
            self._bodies[data["id"]] = data["body"]

            def commented(call):
                author = data.get("author") or next((e.actor for e in thread.timeline if e.id == data["id"]), None)
                comment = {"id": data["id"], "body": data["body"], "user": shapes.user(call, author or change.actor)}
                comment["author_association"] = self._hub.association(comment["user"]["login"])
                return {"issue": shapes.issue(call, then), "comment": comment} | changes

            yield self.new("issue_comment", action, change.actor, commented)
        elif action := _ON_ITEMS.get(change.action):

            def label(call):
                return {"label": shapes.label(call, call.state.labels[data["label_id"]])} if "label_id" in data else {}

            if thread.pull:
                yield from self._of_pull("pull_request", action, change, then, label)
                yield from self._of_pull("pull_request_target", action, change, then, label)
            else:
                yield self.new("issues", action, change.actor, lambda c: {"issue": shapes.issue(c, then)} | label(c))
        elif action := _ON_REVIEWS.get(change.action):
            review = self._hub.entry("PullRequestReview", data.get("review", data["id"]))[1]

            def reviewed(call):
                return {"review": review_shape(call, review) | {"state": review.data["state"].lower()}}

            yield from self._of_pull("pull_request_review", action, change, then, reviewed)
            for inline in data.get("comments", ()):
                details = {"comment": inline}
                yield from self._of_pull("pull_request_review_comment", "created", change, then, lambda _, d=details: d)

    def _of_pull(self, name, action, change, thread, details):
        pull = thread.pull

        def with_pull(call):
            shape = get_pull(call, thread.number) | {"labels": shapes.labels(call, thread)}
            shape["head"]["sha"] = change.head
            return {"number": thread.number, "pull_request": shape} | details(call)

        fields = {"sha": change.head, "branch": pull.head_ref, "subject": HEADS + pull.base_ref}
        if name != "pull_request_target":
            # These run on the test merge, which a conflict does not have.
            if thread.is_open and not self._hub.objects.merged_tree(self._hub.tip(pull.base_ref), change.head):
                return
            fields |= {"ref": f"refs/pull/{thread.number}/merge", "from_fork": pull.head_repo != self._sim.repo}
        yield self.new(name, action, change.actor, with_pull, **fields)

    def _of_commit(self, change):
        data, state = change.data, self._sim.state
        if change.action == "RefMoved" and data["repo"] == state.repo and data["after"]:
            ref, sha = data["ref"], self._hub.objects.peel(data["after"])
            pushed = {"ref": ref, "before": data["before"] or NO_COMMIT, "after": sha, "forced": data["forced"]}
            place = {"sha": sha, "branch": ref.split("/", 2)[2], "ref": ref, "subject": ref}
            yield self.new("push", None, change.actor, lambda _: pushed, **place)
        elif change.action == "Status":
            tips = (ref for ref, sha in state.refs[state.repo].items() if sha == data["sha"] and ref.startswith(HEADS))
            status = data | {"branches": [{"name": ref.removeprefix(HEADS)} for ref in tips]}
            yield self.new("status", None, change.actor, lambda _: status)
        elif change.action == "Check" and not data["run"]:  # The checks of Actions itself start nothing.
            check = state.checks[data["id"]]
            suite = self._suites[check.app, check.sha]
            suite[check.id] = data["conclusion"]
            if data["conclusion"]:
                yield from self._of_check(change.actor, check, ends_suite=all(suite.values()))

    def _of_check(self, actor, check, ends_suite):
        def side(ref, sha, call):
            return {"ref": ref, "sha": sha, "repo": shapes.repository(call, call.repo)}

        def ended(call):
            pulls = [
                {"number": t.number, "head": side(p.head_ref, p.head, call), "base": side(p.base_ref, p.base, call)}
                for t, p in self._hub.pulls()
                if t.is_open and (p.head_repo, p.head) == (call.repo, check.sha)
            ]
            tips = (ref for ref, sha in call.state.refs[call.repo].items() if sha == check.sha)
            branch = next((ref.removeprefix(HEADS) for ref in tips if ref.startswith(HEADS)), None)
            about = {"head_sha": check.sha, "head_branch": branch, "conclusion": check.conclusion}
            return about | {"app": {"slug": check.app}, "pull_requests": pulls}

        yield self.new("check_run", "completed", actor, lambda call: {"check_run": ended(call) | {"name": check.name}})
        if ends_suite:
            yield self.new("check_suite", "completed", actor, lambda call: {"check_suite": ended(call)})

    def _of_run(self, change):
        run, status = self._sim.state.runs[change.data["id"]], change.data.get("status")
        if change.action == "RunStarted" or status == "queued":
            self._starters[run.id] = change.actor
        action = "requested" if change.action == "RunStarted" else _ON_RUNS.get(status)
        depth = self.depths.get(run.id, 0) + 1
        # A run that GITHUB_TOKEN dispatched, re-ran or released is as silent as its other writes.
        silent = self._starters.get(run.id) == ACTIONS_BOT or change.data.get("conclusion") == "action_required"
        if action and not silent and depth <= LONGEST_CHAIN:
            fields = {"subject": HEADS + run.branch, "workflow": run.name, "depth": depth}

            def ran(call):
                return {"workflow_run": run_shape(call, run), "workflow": {"name": run.name, "path": run.path}}

            yield self.new("workflow_run", action, run.attempts[0].actor, ran, **fields)
