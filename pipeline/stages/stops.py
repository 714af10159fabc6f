"""Passing the move to a person, and what `/pipeline retry` buys."""

from collections.abc import Callable, Sequence

from pipeline.messages import stops as texts
from pipeline.protocol.records import FAILURE_ROOM, Asked, Entry, Failure, Heard, Record
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.view import View
from pipeline.protocol.writes import Refused, Write
from pipeline.stages.ownership import issue_of


def ask(view: View, key: str, wait: Wait, *, topic: str = "", retry: bool = True) -> Step:
    """Say it once, then wait. A `retry` is recorded under `key`, and after it the same thing is said anew."""
    if retry and (typed := view.unanswered("retry")):
        return view.note(Heard(name="retry", key=key, cites=typed[0].ref), texts.heard("retry"))
    said = f"{key}/{topic}"
    if view.position(view.chain.last(Asked, key=said)) > view.latest(*retries(view, key)):
        return wait
    return view.say(Asked(key=said), texts.announcement(wait, audience(view, wait)))


def refusable(view: View, write: Write, key: str, explain: Callable[[str], Wait]) -> Step:
    """The write, until GitHub refuses it. From then on a person's move, until they type `retry`."""
    reply = view.worker.replies.get(write)
    refusal = view.chain.last(Failure, key=key)
    if refusal and view.position(refusal) > view.latest(*retries(view, key)):
        return ask(view, key, explain(refusal.entry.why))
    if isinstance(reply, Refused) and not reply.lost_race:
        failure = Failure(key=key, why=reply.reason[:FAILURE_ROOM], cause="refused")
        return view.note(failure, texts.refused(reply.reason))
    return write


def retries(view: View, key: str) -> list[Record[Heard]]:
    return [record for _, record in view.heard(view.memory, "retry") if record.entry.key == key]


def within_bound(view: View, key: str, starts: Sequence[Record[Entry]], limit: int) -> bool:
    """Whether one more start is allowed: under the limit, or bought by a `retry` and not yet spent."""
    return len(starts) < limit or view.latest(*retries(view, key)) > view.latest(*starts)


def audience(view: View, wait: Wait | None = None) -> list[str]:
    """An edit notifies nobody, so a comment that passes the move mentions these people."""
    if wait and wait.who == "author" and view.snapshot.author:
        return [view.snapshot.author]
    if view.config.notify:
        return list(view.config.notify)
    issue = issue_of(view)
    last = _last_maintainer(view) or (issue and _last_maintainer(issue))
    return [last] if last else []


def _last_maintainer(view: View) -> str | None:
    for item in reversed(view.snapshot.timeline):
        if view.trust.is_maintainers(item) if isinstance(item, Comment) else view.by_maintainer(item):
            return item.actor
    return view.snapshot.author if view.trust.is_maintainer(view.snapshot.author) else None
