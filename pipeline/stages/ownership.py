"""Which pull requests are ours, which we follow, and which we may push to."""

import re

from pipeline.protocol.records import Prepared, Record
from pipeline.protocol.text import marker
from pipeline.protocol.view import View


def _opened_for(view: View) -> tuple[View, Record[Prepared]] | None:
    pull = view.snapshot.pull
    if not pull or pull.fork or not view.trust.is_identity(view.snapshot.author):
        return None
    named = re.fullmatch(r"fix/(\d{1,9})(?:-\d+)?", pull.branch) or marker(view.snapshot.body, r"plan issue=(\d{1,9})")
    issue = view.other(int(named[1])) if named else None
    pushed = issue.memory.last(Prepared, branch=pull.branch) if issue and not issue.snapshot.pull else None
    return (issue, pushed) if issue and pushed else None


def issue_of(view: View) -> View | None:
    """The issue whose push record names this pull request's branch. Only then is it our own."""
    found = _opened_for(view)
    return found[0] if found else None


def is_plan(view: View) -> bool:
    found = _opened_for(view)
    return bool(found and found[1].entry.task == "plan")


def is_followed(view: View) -> bool:
    review, author = view.config.review, view.snapshot.author
    in_scope = (
        review.scope == "all"
        or (review.scope == "maintainers" and view.trust.is_maintainer(author))
        or (author or "").lower() in map(str.lower, review.authors)
    )
    return bool((in_scope and is_recent(view)) or view.heard(view.memory, "follow") or issue_of(view))


def is_recent(view: View) -> bool:
    since = view.config.review.since
    return since is None or view.snapshot.created_at.date() >= since


def unpushable(view: View) -> str | None:
    """Why no commit of ours may go to this pull request's branch."""
    pull, author = view.pull, view.snapshot.author or ""
    if author.endswith("[bot]") and not issue_of(view):
        return "bot"
    if pull.head_repository is None or not pull.branch_exists:
        return "gone"
    if pull.fork and not pull.maintainer_can_modify:
        return "fork"
    default = view.snapshot.repository.default_branch
    return "base" if pull.base != default or (not pull.fork and pull.branch == default) else None


def reworked_unasked(view: View) -> bool:
    return view.config.fix.rework == "all" or bool(issue_of(view))
