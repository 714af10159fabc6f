"""Whose access would change a decision on an item. Finding it out can cost a request for each person."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from pipeline.journal.timeline import Timeline
from pipeline.protocol.commands import NAMES
from pipeline.protocol.labels import CATALOGUE
from pipeline.protocol.snapshot import Comment, Event, EventKind, Login, Snapshot

# Both find too much, as they read no Markdown.
_COMMAND = re.compile(r"(?<!\w)/pipeline(?![\w/])|\bpp:", re.I)
_NEAR_MISS = re.compile(rf"(?<![\w/])(?:@pipeline|/(?:{'|'.join(NAMES)}))(?![\w/])", re.I)
_TAKE_A_ROLE = (EventKind.LABELED, EventKind.UNLABELED, EventKind.RENAMED, EventKind.DISMISSED)


class Weight(IntEnum):
    """The weightiest comes first."""

    ROLE = 0  # They did what takes a role in the repository, so no stranger adds to these.
    DECISION = 1  # A command, or a request for changes.
    OWN_PULL = 2  # The author of a pull request that we have written on.
    AUTHOR = 3
    TALK = 4


class Voice(NamedTuple):
    weight: Weight
    login: Login
    at: datetime


def voices(item: Snapshot, identities: Collection[str]) -> Iterator[Voice]:
    """`identities` are in lower case. Where we have no business, only what could give us some counts."""
    timeline = Timeline(item.timeline)
    ours = [comment for comment in timeline.comments if (comment.actor or "").lower() in identities]
    labellings = timeline.events(EventKind.LABELED, EventKind.UNLABELED)
    is_our_business = bool(ours) or any(event.subject in CATALOGUE for event in labellings)

    yield from (Voice(Weight.ROLE, comment.actor, comment.at) for comment in ours)
    for comment in timeline.comments_anywhere:
        if _COMMAND.search(comment.body):
            yield Voice(Weight.DECISION, comment.actor, comment.at)
        elif is_our_business or _NEAR_MISS.search(comment.body):
            yield Voice(Weight.TALK, comment.actor, comment.updated_at)
    if item.pull or is_our_business:
        yield Voice(Weight.OWN_PULL if item.pull and ours else Weight.AUTHOR, item.author, item.updated_at)
    if is_our_business:
        yield from (_of_event(each, item.author) for each in item.timeline if isinstance(each, Event))
        yield from (Voice(Weight.ROLE, edit.actor, edit.at) for edit in item.body_edits if edit.actor != item.author)


def _of_event(event: Event, author: Login) -> Voice:
    weight = Weight.DECISION if event.kind is EventKind.CHANGES_REQUESTED else Weight.TALK
    if event.kind in _TAKE_A_ROLE and event.actor != author:
        weight = Weight.ROLE
    elif event.subject in CATALOGUE:  # A template labels in its author's name.
        weight = Weight.DECISION
    return Voice(weight, event.actor, event.at)


def people_in(item: Snapshot) -> set[str]:
    """Everyone who shows on it, in lower case."""
    editors = (each.editor for each in item.timeline if isinstance(each, Comment))
    logins = (item.author, *editors, *(each.actor for each in item.timeline), *(each.actor for each in item.body_edits))
    return {login.lower() for login in logins if login}
