"""The reviews that a branch's rules ask for: a number of approvals, one of the last push, and code owners'."""

import re

from . import diffs
from .hub import Hub
from .model import Pull, Thread, TimelineItem

_OWNERS_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def decision(hub: Hub, thread: Thread, pull: Pull) -> str | None:
    """Returns `reviewDecision`: None unless approvals are required, even if another rule wants a review."""
    rules = hub.state.rules.get(pull.base_ref)
    if not rules or not rules.reviews:
        return None
    if _latest(hub, thread, "CHANGES_REQUESTED"):
        return "CHANGES_REQUESTED"
    return "REVIEW_REQUIRED" if lacking(hub, thread, pull) else "APPROVED"


def lacking(hub: Hub, thread: Thread, pull: Pull) -> str | None:
    """Why the reviews do not suffice, in the words of a refused merge."""
    rules, approvals = hub.state.rules[pull.base_ref], _latest(hub, thread, "APPROVED")
    if rules.reviews and (len(approvals) < rules.reviews or _latest(hub, thread, "CHANGES_REQUESTED")):
        return f"At least {rules.reviews} approving review is required by reviewers with write access."
    if rules.last_push:
        pusher = _last_pusher(hub, pull)
        if not any(review.data["commit"] == pull.head and review.actor != pusher for review in approvals):
            return "New changes require approval from someone other than the last pusher."
    for owners in _owners_of_changes(hub, pull) if rules.code_owners else ():
        if owners and not any(_is_among(hub, review.actor, owners) for review in approvals):
            return f"Waiting on code owner review from {' and/or '.join(owners)}."
    return None


def _latest(hub: Hub, thread: Thread, state: str) -> list[TimelineItem]:
    """Returns the latest review of each person with write access, where it has this state."""
    latest = {
        entry.actor: entry
        for entry in thread.entries("PullRequestReview")
        if entry.actor and entry.data["state"] != "COMMENTED"
        if entry.actor.endswith("[bot]") or hub.has_role(entry.actor, "write")
    }
    return [review for review in latest.values() if review.data["state"] == state]


def _last_pusher(hub: Hub, pull: Pull) -> str | None:
    branch = (pull.head_repo, f"refs/heads/{pull.head_ref}")
    moves = (change for change in reversed(hub.state.history) if change.action == "RefMoved")
    return next((move.actor for move in moves if (move.data["repo"], move.data["ref"]) == branch), None)


def _owners_of_changes(hub: Hub, pull: Pull) -> list[list[str]]:
    """For each changed file, the owners on the last line of the base's CODEOWNERS that fits it."""
    base = hub.tip(pull.base_ref) or pull.base
    found = next(filter(None, (hub.objects.find(base, path) for path in _OWNERS_FILES)), None)
    text = hub.objects.read(found[1])[1].decode(errors="replace") if found else ""
    lines = [words for line in text.splitlines() if (words := line.partition("#")[0].split())]
    return [
        next(([name.lstrip("@") for name in names] for pattern, *names in lines[::-1] if _fits(pattern, file.path)), [])
        for file in diffs.changes(hub.objects, pull.base, pull.head)
    ]


def _fits(pattern: str, path: str) -> bool:
    """Whether the pattern matches as in .gitignore, except that `docs/*` does not reach into folders."""
    parts = re.findall(r"\*\*/|\*\*|.", pattern.strip("/"))
    above = "" if "/" in pattern.rstrip("/") else "(?:.*/)?"
    below = "/.*" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(?:/.*)?"
    return bool(re.fullmatch(above + "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts) + below, path))


def _is_among(hub: Hub, login: str | None, owners: list[str]) -> bool:
    account, organization = hub.account(login), hub.state.repo.partition("/")[0]
    names = (account.login, f"{organization}/{account.team or ''}") if account else ()
    return any(name.lower() == owner.lower() for name in names for owner in owners)
