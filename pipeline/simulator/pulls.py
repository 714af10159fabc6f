"""Opening, changing and reviewing pull requests, and how they look to a reader."""

from . import diffs, issues, refs
from .hub import ACTIONS_BOT, Hub
from .model import Json, Pull, Thread, TimelineItem, Token
from .wire import Refusal, invalid, not_found, unmodelled

REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def head_repository(hub: Hub, head: str) -> tuple[str, str]:
    """Split `owner:branch`, or a bare branch, into a repository and a branch."""
    owner, _, branch = head.rpartition(":")
    repos = (repo for repo in hub.state.refs if not owner or repo.lower().startswith(f"{owner.lower()}/"))
    return next(repos, ""), branch.removeprefix(refs.HEADS)


def _require_no_duplicate(hub: Hub, repo: str, branch: str, base: str) -> None:
    for thread, pull in hub.pulls():
        if thread.is_open and (pull.head_repo, pull.head_ref, pull.base_ref) == (repo, branch, base):
            label = f"{repo.partition('/')[0]}:{branch}"
            raise invalid("PullRequest", "head", f"A pull request already exists for {label}.")


def open_pull(hub: Hub, who: Token, title: str, body: str, head: str, base: str, draft: bool, editable: bool) -> Thread:
    hub.require(who, "none", "pull_requests")
    if who.login == ACTIONS_BOT and not hub.state.actions_may_open_pulls:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    repo, branch = head_repository(hub, head)
    if not (base_sha := hub.tip(base)):
        raise invalid("PullRequest", "base", code="invalid")
    if not repo or not (head_sha := hub.tip(branch, repo)):
        raise invalid("PullRequest", "head", code="invalid")
    _require_no_duplicate(hub, repo, branch, base)
    if head_sha in hub.objects.ancestors(base_sha):
        raise invalid("PullRequest", "head", f"No commits between {base} and {branch}")
    if hub.objects.ancestors(head_sha).isdisjoint(hub.objects.ancestors(base_sha)):
        raise invalid("PullRequest", "head", f"The {branch} branch has no history in common with {base}")
    pull = Pull(repo, branch, head_sha, base, base_sha, draft, editable and repo != hub.state.repo)
    thread = issues.open_thread(hub, who, title, body, pull)
    refs.set_head(hub, thread, pull, head_sha)
    return thread


def set_state(hub: Hub, who: Token, thread: Thread, state: str, reason: str | None = None) -> None:
    """Close or reopen an issue or a pull request."""
    issues.require_author_or(hub, who, thread.actor, "triage")
    if state == "closed":
        issues.close(hub, who.login, thread, reason)
        return
    if thread.is_open:
        return
    if thread.closed_by != who.login:
        hub.require(who, "triage", *issues.CONVERSATION)
    if pull := thread.pull:
        head = hub.tip(pull.head_ref, pull.head_repo)
        if pull.merged_at or not head or not hub.tip(pull.base_ref) or pull.head not in hub.objects.ancestors(head):
            why = "It is merged, or a branch was deleted, force-pushed or recreated."
            raise invalid("PullRequest", "state", f"state cannot be changed. {why}")
        _require_no_duplicate(hub, pull.head_repo, pull.head_ref, pull.base_ref)
        refs.set_head(hub, thread, pull, head)
    issues.reopen(hub, who.login, thread)


def retarget(hub: Hub, who: Token, thread: Thread, pull: Pull, base: str) -> None:
    issues.require_author_or(hub, who, thread.actor, "write")
    if base == pull.base_ref:
        return
    if not thread.is_open:
        raise invalid("PullRequest", "base", "Cannot change the base branch of a closed pull request.")
    if not (tip := hub.tip(base)):
        raise invalid("PullRequest", "base", f"Proposed base branch '{base}' was not found")
    if pull.head in hub.objects.ancestors(tip):
        raise invalid("PullRequest", "base", f"There are no new commits between '{base}' and '{pull.head_ref}'")
    issues.leave_queue(hub, who.login, thread, "base_changed")
    previous, pull.base_ref, pull.base = pull.base_ref, base, tip
    hub.lag(f"mergeable:{thread.number}", hub.state.readings.mergeable_lag)
    hub.add_entry(thread, "BaseRefChangedEvent", who.login, previous=previous, current=base)


def set_draft(hub: Hub, who: Token, thread: Thread, pull: Pull, draft: bool) -> None:
    issues.require_author_or(hub, who, thread.actor, "write")
    if not thread.is_open:
        raise Refusal(422, "Pull request is closed")
    if pull.draft != draft:
        pull.draft = draft
        issues.leave_queue(hub, who.login, thread, "manual")
        hub.add_entry(thread, "ConvertToDraftEvent" if draft else "ReadyForReviewEvent", who.login)


def shown_head(hub: Hub, thread: Thread, pull: Pull) -> str:
    return pull.previous_head if hub.lagging(f"head:{thread.number}") else pull.head


def commits(hub: Hub, thread: Thread, pull: Pull) -> list[str]:
    return hub.objects.between(pull.base, shown_head(hub, thread, pull))


def files(hub: Hub, thread: Thread, pull: Pull) -> list[diffs.FileChange]:
    return diffs.changes(hub.objects, pull.base, shown_head(hub, thread, pull))


def timeline(hub: Hub, thread: Thread) -> list[TimelineItem]:
    """The timeline as a reader sees it. Commits are placed by their own date, not by when they were pushed."""
    entries = issues.visible(hub, thread.timeline)
    if not (pull := thread.pull):
        return entries
    kept = [] if hub.state.readings.force_pushed_commits_vanish else pull.dropped_commits
    pushed = [
        TimelineItem("PullRequestCommit", position, None, hub.objects.commit(sha).committer.at, {"sha": sha})
        for position, sha in enumerate(dict.fromkeys(kept + commits(hub, thread, pull)))
    ]
    return sorted(pushed + entries, key=lambda entry: entry.at)


def _inline_comment(hub: Hub, changed: list[diffs.FileChange], comment: Json) -> Json:
    if "position" in comment:
        raise unmodelled("`position` in a review comment; use `line`")
    file = next((file for file in changed if file.path == comment.get("path")), None)
    if not file:
        raise Refusal(422, "Unprocessable Entity", "Path could not be resolved")
    line, side = comment.get("line"), comment.get("side", "RIGHT")
    for number in (line, comment.get("start_line", line)):
        if not isinstance(number, int) or not file.shows(number, side):
            raise Refusal(422, "Unprocessable Entity", "Line could not be resolved")
    body = issues.comment_text(hub, str(comment.get("body", "")))
    return {
        "id": hub.new_id(),
        "resolved": False,
        "path": file.path,
        "line": line,
        "side": side,
        "body": body,
    }


def review(
    hub: Hub, who: Token, number: int, event: str, body: str, commit: str | None, comments: list[Json]
) -> TimelineItem:
    thread, pull = hub.pull(number)
    hub.require(who, "none", "pull_requests")
    issues.require_unlocked(hub, who, thread)
    commit = commit or pull.head
    problem = None
    if event != "COMMENT" and who.login == thread.actor:
        problem = f"Can not {'approve' if event == 'APPROVE' else 'request changes on'} your own pull request"
    elif event == "APPROVE" and who.login == ACTIONS_BOT and not hub.state.actions_may_open_pulls:
        problem = "GitHub Actions is not permitted to approve pull requests."
    elif event != "APPROVE" and not body.strip() and not comments:
        problem = "You need to leave a comment indicating the requested changes."
    elif commit not in hub.objects.ancestors(pull.head) and commit not in pull.dropped_commits:
        problem = "The commitOID is not part of the pull request"
    if problem:
        raise Refusal(422, "Unprocessable Entity", problem)
    body = issues.comment_text(hub, body) if body.strip() else ""
    changed = diffs.changes(hub.objects, pull.base, commit) if comments else []
    inline = [_inline_comment(hub, changed, comment) for comment in comments]
    pull.requested_reviewers = [login for login in pull.requested_reviewers if login != who.login]
    state = REVIEW_STATES[event]
    return hub.add_entry(thread, "PullRequestReview", who.login, body, state=state, commit=commit, comments=inline)


def dismiss_review(hub: Hub, who: Token, number: int, review_id: int, message: str) -> TimelineItem:
    thread, _ = hub.pull(number)
    hub.require(who, "write", "pull_requests")
    found = next((each for each in thread.entries("PullRequestReview") if each.id == review_id), None)
    if not found:
        raise not_found()
    previous = found.data["state"]
    if previous in ("COMMENTED", "DISMISSED"):
        raise Refusal(422, "Validation Failed", f"Can not dismiss a {previous.lower()} pull request review")
    found.data = found.data | {"state": "DISMISSED"}
    hub.add_entry(thread, "ReviewDismissedEvent", who.login, review=found.id, previous=previous, message=message)
    return found


def is_outdated(hub: Hub, pull: Pull, review: TimelineItem, comment: Json) -> bool:
    return hub.objects.find(review.data["commit"], comment["path"]) != hub.objects.find(pull.head, comment["path"])


def review_decision(hub: Hub, thread: Thread, pull: Pull) -> str | None:
    rules = hub.state.rules.get(pull.base_ref)
    if not rules or not rules.reviews:
        return None
    latest = {
        entry.actor: entry.data["state"]
        for entry in thread.entries("PullRequestReview")
        if entry.actor and entry.data["state"] != "COMMENTED"
        if entry.actor.endswith("[bot]") or hub.has_role(entry.actor, "write")
    }
    verdicts = list(latest.values())
    if "CHANGES_REQUESTED" in verdicts:
        return "CHANGES_REQUESTED"
    return "APPROVED" if verdicts.count("APPROVED") >= rules.reviews else "REVIEW_REQUIRED"
