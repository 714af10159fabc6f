"""The order of things on one item. Timestamps can tie, so it is the place on the server's timeline that counts."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Protocol, TypeVar

from pipeline.protocol.commands import Command
from pipeline.protocol.snapshot import Comment, Event, EventKind, Place

ENDS_EPOCH = (
    EventKind.FORCE_PUSHED,  # gate: force-push-epoch
    EventKind.HEAD_DELETED,
    EventKind.HEAD_RESTORED,
    EventKind.BASE_CHANGED,  # gate: base-change-epoch
)


class Moment(Protocol):
    """Anything that has a place on the timeline: a comment, an event, a command or an entry."""

    @property
    def node(self) -> str: ...


class Timed(Protocol):
    @property
    def at(self) -> datetime: ...


M = TypeVar("M", bound=Moment)
T = TypeVar("T")


def last(items: Iterable[T]) -> T | None:
    return next(reversed(list(items)), None)


def _id_in_conversation(said: Timed) -> int | None:
    """Such ids rise through all of a repository's issues and pull requests."""
    comment = said.comment if isinstance(said, Command) else said
    return comment.id if isinstance(comment, Comment) and comment.place is Place.CONVERSATION else None


class Timeline:
    """Wherever a moment may be None, that stands for something which never happened."""

    def __init__(self, items: Sequence[Comment | Event]) -> None:
        self.items = items

    @cached_property
    def comments(self) -> list[Comment]:
        return [item for item in self.items if isinstance(item, Comment)]

    @cached_property
    def comments_anywhere(self) -> list[Comment]:
        """All comments, including the texts of reviews and the comments in threads."""
        return list(filter(None, (item if isinstance(item, Comment) else item.comment for item in self.items)))

    def events(self, *kinds: EventKind, subject: str | None = None) -> list[Event]:
        return [event for event in self._events if event.kind in kinds and subject in (None, event.subject)]

    def label_events(self, label: str) -> list[Event]:
        return self.events(EventKind.LABELED, EventKind.UNLABELED, subject=label)

    def is_after(self, moment: Moment | None, *others: Moment | None) -> bool:
        """Whether `moment` happened, and did so after all the others."""
        return moment is not None and all(self._follows(moment, other) for other in others if other)

    def after(self, moment: Moment | None, candidates: Iterable[M]) -> list[M]:
        """The candidates that came after the moment. If the moment is None, that is all of them."""
        return [each for each in candidates if self.is_after(each, moment)]

    def before(self, moment: Moment | None, candidates: Iterable[M]) -> list[M]:
        """The candidates that came before the moment. If the moment is None, that is all of them."""
        return [each for each in candidates if moment is None or self._follows(moment, each)]

    def may_follow(self, moment: Command | Comment | Event, other: Timed) -> bool:
        """Whether `moment` came after `other`, which may be on another item. A tie counts as after."""
        return self._order(moment, other) is not False

    def surely_follows(self, moment: Command | Comment | Event, other: Timed) -> bool:
        """Whether `moment` came after `other`, which may be on another item. A tie counts as before."""
        return self._order(moment, other) is True

    def _order(self, later: Command | Comment | Event, earlier: Timed) -> bool | None:
        if isinstance(earlier, Command | Comment | Event) and earlier.node in self._positions:
            return self._follows(later, earlier)
        if later.at != earlier.at:
            return later.at > earlier.at
        ids = [_id_in_conversation(each) for each in (later, earlier)]
        return ids[0] > ids[1] if ids[0] and ids[1] else None

    def latest(self, *moments: M | None) -> M | None:
        return max(filter(None, moments), key=self.sort_key, default=None)

    def sort_key(self, moment: Moment | None) -> tuple[int, int, int]:
        if moment is None:
            return -1, 0, 0
        return *self._position(moment), moment.line if isinstance(moment, Command) else 0

    def epoch_at(self, moment: Moment | None) -> str:
        """The name of the epoch in which `moment` happened. For None, that is the latest epoch."""
        began = last(self.before(moment, self.events(*ENDS_EPOCH)))
        return began.node if began else ""

    @cached_property
    def merge(self) -> Event | None:
        return next(iter(self.events(EventKind.MERGED)), None)

    @cached_property
    def epoch(self) -> str:
        """The name of the stretch since the head was last rewritten or the base changed. A merge freezes it."""
        return self.epoch_at(self.merge)

    def _follows(self, later: Moment, earlier: Moment) -> bool:
        if isinstance(later, Command) and isinstance(earlier, Command):  # They may share a comment.
            return self.sort_key(later) > self.sort_key(earlier)
        return self._position(later) > self._position(earlier)

    def _position(self, moment: Moment) -> tuple[int, int]:
        """An item's index, and a rank among the entries between that item and the next."""
        return self._positions[moment.node], 0

    @cached_property
    def _events(self) -> list[Event]:
        return [item for item in self.items if isinstance(item, Event)]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {item.node: position for position, item in enumerate(self.items)}
