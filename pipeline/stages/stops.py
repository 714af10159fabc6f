"""Asking a person to act."""

from collections.abc import Callable

from pipeline.messages import stops as texts
from pipeline.protocol.entries import MAX_FAILURE_CHARS, Asked, Failure, Heard
from pipeline.protocol.keys import Key
from pipeline.protocol.steps import Reason, Step, Wait, waits_for
from pipeline.protocol.writes import Write
from pipeline.state import ItemState


def ask_person(item: ItemState, key: Key, wait: Wait, *, topic: str = "", retry: bool = True) -> Step:
    """Posts the wait once, and then returns it. It is posted again after other news, or after a `retry` at `key`."""
    if retry and (typed := item.commands.unanswered_retry):
        return item.note(Heard(name="retry", key=key, cites=typed.ref), texts.heard("retry"))
    if item.stops.is_last_word(key, topic):
        return wait
    people = people_to_mention(item, wait)  # gate: stop-mentions
    asked, text = Asked(key=key.about(topic)), texts.announcement(wait, people)
    record = item.note if item.comments.still_says(asked, text) else item.say
    return record(asked, text)


def until_refused(item: ItemState, write: Write, key: Key, explain: Callable[[str], Wait]) -> Step:
    """The write, until GitHub refuses it. Then a person is asked, and their `retry` sends it again."""
    if recorded := item.stops.refusal(key):
        return ask_person(item, key, explain(recorded.why))
    if refusal := item.worker.lasting_refusal_of(write):
        failure = Failure(key=key, why=refusal.reason[:MAX_FAILURE_CHARS], cause="refused")
        return item.note(failure, texts.refused(refusal.reason))
    return write


def people_to_mention(item: ItemState, wait: Wait | None = None) -> list[str]:
    """The logins to mention in a comment that asks a person to act."""
    if wait and wait.who == "author" and item.author:
        return [item.author]
    requested = reviewers_to_request(item) if waits_for(wait, Reason.OFFER) else []
    return [login for login in _maintainers_to_tell(item) if login not in requested]


def reviewers_to_request(item: ItemState) -> list[str]:
    """The people whom an offer asks for a review. That notifies them, so the offer does not mention them too.

    GitHub refuses to ask the author, and few tokens may ask a team.
    """
    author = (item.author or "").lower()
    return [login for login in _maintainers_to_tell(item) if "/" not in login and login.lower() != author]


def _maintainers_to_tell(item: ItemState) -> list[str]:
    if item.config.notify:
        return list(item.config.notify)
    return [each.last_maintainer for each in item.with_its_issue if each.last_maintainer][:1]
