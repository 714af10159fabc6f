"""Our intents to merge a pull request, the merge queue, and the merge."""

from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.timeline import ENDS_EPOCH, Moment, last
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Deferred, Finished, Intent, Started
from pipeline.protocol.keys import Key
from pipeline.protocol.snapshot import Event, EventKind, Pull
from pipeline.state.commands import Commands
from pipeline.state.ship import ShipRequest, ShipRequests
from pipeline.state.stops import Stops


class Merges:
    def __init__(self, history: History, pull: Pull, commands: Commands, ships: ShipRequests, stops: Stops) -> None:
        self._history, self._pull = history, pull
        self._commands, self._ships, self._stops = commands, ships, stops

    @property
    def event(self) -> Event | None:
        return self._history.merge

    # Intents.

    @property
    def last_intent(self) -> Intent | None:
        return self._history.ever.last(Intent)

    @property
    def intents_on_head(self) -> list[Intent]:
        return self._history.on_head.all(Intent)

    def intent_for(self, request: ShipRequest) -> Intent | None:
        return last(intent for intent in self.intents_on_head if intent.cites == request.ref)

    # The merge queue.

    @property
    def we_enqueued(self) -> bool:
        event = last(self._history.events(EventKind.ENQUEUED))
        return event is not None and self._history.trust.is_identity(event.actor)

    def left_queue(self, intent: Intent, key: Key) -> Event | None:
        """Its last removal from the queue since the intent and the retries under `key`."""
        event = last(self._history.events(EventKind.DEQUEUED))
        return event if self._history.is_after(event, intent, *self._stops.retries(key)) else None

    # After the merge.

    @cached_property
    def ours(self) -> Intent | None:
        """The intent that the merge fulfilled. Any merge of that commit is ours if its approval still stood then."""
        history, intent = self._history, self.last_intent
        if not intent or history.snapshot.state != "merged":
            return None
        if intent.head != self._pull.head:  # gate: merge-of-intent
            return None
        if not self._precedes_merge(intent):
            return None
        requests = [request for request in self._ships.all if self._precedes_merge(request.source)]
        cited = next((request for request in requests if request.ref == intent.cites), None)
        if not (cited or self._edited_since_merge(intent) or self.is_finished):  # gate: merge-cites-ship
            return None
        endings = history.after(intent, history.events(*ENDS_EPOCH)) + (self._ships.withdrawals(cited) if cited else [])
        if any(map(self._precedes_merge, endings)) or self._commands.was_refused(intent.cites):
            return None
        # A later `ship` that came too late for an intent of its own can still take options away.
        kept = requests[-1].options if cited else None
        options = tuple(option for option in intent.options if kept is None or option in kept)
        return intent.model_copy(update={"options": options})

    def _precedes_merge(self, moment: Moment) -> bool:
        return not self.event or self._history.is_after(self.event, moment)

    def _edited_since_merge(self, intent: Intent) -> bool:
        """An edited comment holds no command, but this one held it when it counted."""
        merged_at = self._pull.merged_at
        cited = (c for c in self._history.maintainers_comments if (intent.cites or "").startswith(f"{c.id}:"))
        return any(comment.edited_at and merged_at and comment.edited_at > merged_at for comment in cited)

    @property
    def is_past_branch_deletion(self) -> bool:
        """Whether the branch has been deleted since the merge, or a later step has begun."""
        history = self._history
        later: list[Moment] = [*history.ever.all(Started), *history.ever.all(Deferred)]
        later += history.events(EventKind.HEAD_DELETED)
        return bool(self.event and history.after(self.event, later))

    @property
    def is_finished(self) -> bool:
        return bool(self._history.ever.last(Finished))

    def finished_before(self, command: Command) -> bool:
        return self.is_finished and self._history.is_after(command, self._history.ever.last(Finished))
