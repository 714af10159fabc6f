"""Maintainers' `ship` commands and labels, and what has happened since each."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from pipeline.journal.history import History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol import keys
from pipeline.protocol.commands import Command, commands_in
from pipeline.protocol.entries import Asked, Intent, Noted, Prepared, Replied
from pipeline.protocol.labels import HOLD, SHIP
from pipeline.protocol.snapshot import Event, EventKind
from pipeline.settings import SHIP_OPTIONS
from pipeline.state.commands import Commands

_NAMES_A_COMMAND = re.compile(r"(?<![\w/])[/@](?:pipeline|ship)\b(?!/)|\bpp:", re.I)


@dataclass(frozen=True)
class ShipRequest:
    source: Command | Event
    ref: str  # How entries cite it.
    sha: str | None = None
    options: tuple[str, ...] | None = None  # None asks for the defaults.
    unknown_word: str | None = None
    lost_access: bool = False  # Its author was a maintainer when we answered it, and is none now.

    @property
    def is_label(self) -> bool:
        return isinstance(self.source, Event) and self.source.kind is EventKind.LABELED

    @property
    def is_review(self) -> bool:
        """Whether the request is an approving review on GitHub."""
        return isinstance(self.source, Event) and self.source.kind is EventKind.APPROVED


def read_ship_command(command: Command) -> ShipRequest:
    sha = command.commit
    named = [word for word in command.words if word != sha]
    options = tuple(option for option in SHIP_OPTIONS if option in named)
    return ShipRequest(command, command.ref, sha, options if named else None, command.unknown_word)


class ShipRequests:
    """The requests to merge. GitHub shows only today's access and text, so whatever ends one is recorded for good."""

    def __init__(self, history: History, commands: Commands, on_approve: bool) -> None:
        self._history, self._commands, self._on_approve = history, commands, on_approve

    @cached_property
    def all(self) -> list[ShipRequest]:
        """Every `ship` command, label and counting Approve, oldest first."""
        history = self._history
        labels = filter(history.by_maintainer, history.events(EventKind.LABELED, subject=SHIP))  # gate: ship-label
        found = [ShipRequest(label, label.node) for label in labels]
        found += map(read_ship_command, history.commands_named("ship"))
        found += self._by_former_maintainers()  # gate: former-maintainers-ship
        found += [request for request in self._approves() if not self._follows_a_standing_one(request, found)]
        return sorted(found, key=lambda request: history.sort_key(request.source))

    def _approves(self) -> list[ShipRequest]:
        """The Approves that count as `ship` under `merge.ship-on-approve`. One that an intent cites always counts."""
        history, found = self._history, []
        intended = {intent.cites for intent in history.ever.all(Intent)}
        for review in history.events(EventKind.APPROVED):
            is_maintainers = history.trust.is_maintainer(review.actor)
            counts = self._on_approve and is_maintainers and self._is_plain_approve(review)  # gate: approve-ships
            if review.subject and (counts or review.node in intended):
                found.append(ShipRequest(review, review.node, review.subject, lost_access=not is_maintainers))
        return found

    def _is_plain_approve(self, review: Event) -> bool:
        """Whether the Approve was meant for us, with the default options. An edit or a typo may hide a `ship none`."""
        history = self._history
        texts = (comment for comment in history.comments_anywhere if comment.review == review.node)
        if any(text.edited_at or _NAMES_A_COMMAND.search(text.body) for text in texts):  # gate: approve-is-plain
            return False
        return history.was_listened_to(review) and not history.after(review, history.commands_named("follow"))

    def _follows_a_standing_one(self, approve: ShipRequest, typed: list[ShipRequest]) -> bool:
        """Whether a typed `ship` still stood at this Approve. The Approve must then not replace its options."""
        history = self._history
        earlier = history.latest(*history.before(approve.source, (request.source for request in typed)))
        ref = next((request.ref for request in typed if request.source == earlier), None)
        ended: list[Moment] = [each for each in history.ever if isinstance(each, Replied | Noted) and each.cites == ref]
        ended += (entry for entry in history.ever if ref and entry.ends_approval == ref)
        return earlier is not None and not history.before(approve.source, ended)

    def _by_former_maintainers(self) -> list[ShipRequest]:
        history = self._history
        cited = set(filter(None, (*(intent.cites for intent in history.ever.all(Intent)), *self._commands.refused)))
        cited_comments = {ref.partition(":")[0] for ref in cited}
        commands = (
            command
            for each in history.comments_anywhere
            if str(each.id) in cited_comments
            for command in commands_in(each)
        )
        found = [read_ship_command(command) for command in commands if command.name == "ship"]
        found += (ShipRequest(label, label.node) for label in history.events(EventKind.LABELED, subject=SHIP))
        former = (each for each in found if each.ref in cited and not history.trust.is_maintainer(each.source.actor))
        return [replace(request, lost_access=True) for request in former]

    @cached_property
    def current(self) -> ShipRequest | None:
        """The latest request, unless it was refused. Even then it replaces the others: `ship cancel` must not merge."""
        request = last(self.all)
        return request if request and self._could_count(request) else None

    @property
    def newly_replaced(self) -> ShipRequest | None:
        """An earlier request that would count again if the later ones vanished. An Approve takes nothing back."""
        last_typed = last(request for request in self.all if not request.is_review)
        earlier = takewhile(lambda request: request is not last_typed, self.all) if last_typed else ()
        return next(filter(self._could_count, earlier), None)

    def was_replaced(self, ref: str | None) -> bool:
        return any(entry.cites == ref for entry in self._history.ever.all(Noted, keys.REPLACED))

    def _could_count(self, request: ShipRequest) -> bool:
        if request.unknown_word or self._commands.was_refused(request.ref):
            return False
        if self.was_replaced(request.ref):  # gate: replaced-for-good
            return False
        if not request.is_label:
            return True
        return SHIP in self._history.snapshot.labels and request.source == last(self._history.label_events(SHIP))

    # What has happened since.

    def restarted_since(self, request: ShipRequest) -> bool:
        return self._history.is_after(self._history.journal.restart, request.source)

    def withdrawals(self, request: ShipRequest) -> list[Event]:
        """The events that withdrew the request: a hold, a close, a removal of `ship` or a dismissed review.

        A close is found by its reopening, because a merge closes the pull request too.
        """
        history = self._history
        removals = history.events(EventKind.UNLABELED, subject=SHIP)
        events = [event for event in removals if request.is_label or history.by_maintainer(event)]
        events += history.events(EventKind.LABELED, subject=HOLD) + history.events(EventKind.REOPENED)
        review = request.source.comment.review if isinstance(request.source, Command) else request.ref
        events += history.events(EventKind.DISMISSED, subject=review or "")  # gate: approve-dismissed
        return history.after(request.source, events)

    def epoch_of(self, request: ShipRequest) -> str:
        return self._history.epoch_at(request.source)

    def our_commits_since(self, request: ShipRequest) -> list[Prepared]:
        return self._history.after(request.source, self._history.chain.all(Prepared))  # gate: carry-only-later

    def objections(self, request: ShipRequest, until: Event | None = None) -> list[Event]:
        """Maintainers' reviews since that request changes, and have been neither taken back nor dismissed."""
        history = self._history
        since = None if request.is_review else request.source  # Only a typed word overrules a colleague.
        reviews = history.after(since, history.events(EventKind.CHANGES_REQUESTED))
        by_maintainers = filter(self._was_a_maintainers, reviews)  # gate: maintainers-objection
        return [review for review in history.before(until, by_maintainers) if not self.is_lifted(review, until)]

    def _was_a_maintainers(self, review: Event) -> bool:
        return self._history.trust.is_maintainer(review.actor) or self.is_announced(review)

    def is_announced(self, objection: Event) -> bool:
        return bool(self._history.ever.last(Asked, keys.objection(objection.node)))

    def is_lifted(self, objection: Event, until: Event | None = None) -> bool:
        history = self._history
        own = (each for each in history.events(EventKind.APPROVED) if each.actor and each.actor == objection.actor)
        dismissals = filter(history.by_maintainer, history.events(EventKind.DISMISSED, subject=objection.node))
        return bool(history.before(until, [*history.after(objection, own), *dismissals]))
