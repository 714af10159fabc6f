"""Opening and changing pull requests, and how they look to a reader."""

from . import diffs, issues, refs, reviews
from .hub import ACTIONS_BOT, Hub
from .model import Pull, Thread, TimelineItem, Token
from .wire import Refusal, invalid


def head_repository(hub: Hub, head: str) -> tuple[str, str]:
    """Split `owner:branch`, or a bare branch, into a repository and a branch."""
    owner, _, branch = head.rpartition(":")
    repos = (repo for repo in hub.state.refs if not owner or repo.lower().startswith(f"{owner.lower()}/"))
    return next(repos, ""), branch.removeprefix(refs.HEADS)


def _require_no_duplicate(hub: Hub, repo: str, branch: str, base: str) -> None:
    for thread, pull in hub.pulls():
        if thread.is_open and (pull.head_repo, pull.head_ref, pull.base_ref) == (repo, branch, base):
            label = f"{repo.partition('/')[0]}:{branch}"
            raise invalid("PullRequest", "", f"A pull request already exists for {label}.")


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
        raise invalid("PullRequest", "base", f"Proposed base branch '{base}' was not found", "invalid")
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
    entries = [entry for entry in entries if not reviews.is_reply(entry)]
    kept = [] if hub.state.readings.force_pushed_commits_vanish else pull.dropped_commits
    pushed = [
        TimelineItem("PullRequestCommit", position, None, hub.objects.commit(sha).committer.at, {"sha": sha})
        for position, sha in enumerate(dict.fromkeys(kept + commits(hub, thread, pull)))
    ]
    return sorted(pushed + entries, key=lambda entry: entry.at)
