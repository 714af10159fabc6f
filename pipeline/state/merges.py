"""Our intents to merge a pull request, the merge queue, and the merge."""

from collections.abc import Callable
from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.timeline import ENDS_EPOCH, Moment, last
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import (
    Asked,
    Deferred,
    Entry,
    Finished,
    Heard,
    Intent,
    Launched,
    Noted,
    Reverted,
    Started,
)
from pipeline.protocol.keys import LEAVING_QUEUE, Key
from pipeline.protocol.snapshot import Event, EventKind, Pull
from pipeline.protocol.tasks import AFTER_MERGE, Task
from pipeline.state.commands import Commands
from pipeline.state.ship import ShipRequest, ShipRequests
from pipeline.state.stops import Stops


class Merges:
    def __init__(
        self,
        history: History,
        pull: Pull,
        commands: Commands,
        ships: ShipRequests,
        stops: Stops,
        was_objected_to: Callable[[ShipRequest], bool],
    ) -> None:
        self._history, self._pull, self._was_objected_to = history, pull, was_objected_to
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
        return self.enqueued is not None and self._history.trust.is_identity(self.enqueued.actor)

    @property
    def enqueued(self) -> Event | None:
        return last(self._history.events(EventKind.ENQUEUED))

    @property
    def went_through_queue(self) -> bool:
        return self._pull.queue_required and bool(self.enqueued)

    def left_queue(self, intent: Intent, key: Key) -> Event | None:
        """The pull request's last removal from the merge queue, since the intent and any `retry` under `key`."""
        event = last(self._history.events(EventKind.DEQUEUED))
        return event if self._history.is_after(event, intent, *self._stops.retries(key)) else None

    def was_taken_out_by_us(self, removal: Event) -> bool:
        """Whether the pipeline made this removal from the queue. With a personal token, only an entry shows that."""
        trust = self._history.trust
        return trust.is_identity(removal.actor) and (
            not trust.is_maintainer(removal.actor) or self.has_announced_leaving
        )

    @property
    def has_announced_leaving(self) -> bool:
        entered = self.enqueued
        return any(entered and noted.cites == entered.node for noted in self._history.ever.all(Noted, LEAVING_QUEUE))

    # After the merge.

    @cached_property
    def ours(self) -> Intent | None:
        """The intent that the merge fulfilled. Any merge of that commit is ours if its approval still stood then."""
        intent = self.last_intent
        if self._history.snapshot.state != "merged":
            return None
        if not intent:  # Its record was damaged, but what it began is still followed to the end.
            return Intent(head=self._pull.head, approver="", options=tuple(self._begun)) if self._begun else None
        if intent.head != self._pull.head:  # gate: merge-of-intent
            return None
        if not self._precedes_merge(intent):
            return None
        requests = [request for request in self._ships.all if self._precedes_merge(request.source)]
        cited = next((request for request in requests if request.ref == intent.cites), None)
        if not self._begun and not self._approval_stood(intent, cited):  # gate: fixed-once-begun
            return None
        # A later `ship` that came too late for an intent of its own can still take options away.
        kept = requests[-1].options if cited else None
        if self._ships.was_replaced(intent.cites) and (not cited or cited == requests[-1]):
            kept = ()  # That `ship` has vanished, and what it kept is not known.
        options = tuple(option for option in intent.options if kept is None or option in kept or option in self._begun)
        return intent.model_copy(update={"options": options})

    @cached_property
    def lease(self) -> Started | None:
        """The lease that came with the intent. It counts only if our merge followed, with no stop between."""
        history, intent = self._history, self.ours
        if not intent or not intent.dispatch or Task.DEPLOY not in intent.options:
            return None
        if not self.event or not history.trust.is_identity(self.event.actor):
            return None
        stops = (asked for asked in history.after(intent, history.ever.all(Asked)) if asked.has_own_comment)
        return None if any(map(self._precedes_merge, stops)) else intent.dispatch.placed(intent.posted)

    @cached_property
    def _begun(self) -> list[Task]:
        """The tasks that follow a merge and have been started. Nothing that changes later takes those back."""
        typed = next(iter(self._history.ever.heard("deploy")), None)  # Its runs are no part of the intent.
        deploys = self._history.before(typed, self._starts(Task.DEPLOY))  # gate: typed-deploy-apart
        return [task for task in AFTER_MERGE if (deploys if task is Task.DEPLOY else self._starts(task))]

    def _starts(self, task: Task) -> list[Entry]:
        entries = (entry for entry in self._history.ever if isinstance(entry, Started | Launched | Deferred))
        return [entry for entry in entries if entry.key.is_for(task)]

    @cached_property
    def typed_deploy(self) -> Heard | None:
        """The last `/pipeline deploy`. It counts while a maintainer's command is there, or once its run has begun."""
        history, typed = self._history, self._history.ever.heard("deploy")
        standing = {command.ref for command in self._commands.named("deploy")}
        begun = (heard for heard in typed if history.after(heard, self._starts(Task.DEPLOY)))
        wanted = (heard for heard in typed if heard.cites in standing)  # gate: deploy-cites-command
        return history.latest(*begun, *wanted)

    @cached_property
    def to_follow(self) -> Intent | None:
        """What is to follow the merge: the options of our intent, and a deploy that was typed since."""
        ours, typed = self.ours, self.typed_deploy
        if not typed:
            return ours
        if ours and not (self._history.before(typed, self._history.ever.all(Finished)) or self._was_closed_before):
            return ours.model_copy(update={"options": (*ours.options, Task.DEPLOY)})
        return Intent(head=self._pull.head, approver="", options=(Task.DEPLOY,), workflows={})

    def _approval_stood(self, intent: Intent, cited: ShipRequest | None) -> bool:
        history = self._history
        stood_when_seen = self._edited_since_merge(intent) or history.ever.last(Finished) or self.was_merged_by_us
        still_stands = cited and not cited.lost_access  # GitHub does not say when access was lost.
        if not (still_stands or stood_when_seen):  # gate: merge-cites-ship
            return False
        if cited and self._was_objected_to(cited):  # gate: word-before-merge
            return False
        if cited and self._ships.objections(cited, until=self.event):  # gate: objection-before-merge
            return False
        endings = history.after(intent, history.events(*ENDS_EPOCH)) + (self._ships.withdrawals(cited) if cited else [])
        return not any(map(self._precedes_merge, endings)) and not self._commands.was_refused(intent.cites)

    @property
    def was_merged_by_us(self) -> bool:
        """Whether the merge was certainly our own API call, which we make just after checking the approval."""
        trust, actor = self._history.trust, self.event.actor if self.event else None
        return trust.is_identity(actor) and not trust.is_maintainer(actor) and not self.went_through_queue

    def _precedes_merge(self, moment: Moment) -> bool:
        return not self.event or self._history.is_after(self.event, moment)

    def _edited_since_merge(self, intent: Intent) -> bool:
        """Whether the `ship` comment was edited after the merge. It holds no command now, but did when it counted."""
        merged_at = self._pull.merged_at
        cited = (c for c in self._history.maintainers_comments if (intent.cites or "").startswith(f"{c.id}:"))
        return any(comment.edited_at and merged_at and comment.edited_at > merged_at for comment in cited)

    @property
    def is_past_branch_deletion(self) -> bool:
        """Whether the branch has been deleted since the merge, or a later step has begun."""
        history = self._history
        beside = (Task.ASK, Task.CHERRY_PICK, Task.REPAIR, Task.OPEN)  # A question or a backport does not wait for it.
        leases = (lease for lease in history.ever.all(Started) if lease.task not in beside)
        later: list[Moment] = [*leases, *history.ever.all(Launched), *history.ever.all(Deferred)]
        later += history.events(EventKind.HEAD_DELETED)
        return bool(self.event and history.after(self.event, later))

    @property
    def _end(self) -> Finished | Reverted | None:
        """The first entry that ended the work after the merge. A `deploy` that is typed later starts it again."""
        ends = (entry for entry in self._history.ever if isinstance(entry, Finished | Reverted))
        return next(iter(self._history.after(self.typed_deploy, ends)), None)

    @property
    def is_finished(self) -> bool:
        return self._end is not None

    @property
    def was_given_up(self) -> bool:
        return isinstance(self._end, Reverted) or bool(self._end and self._end.given_up)

    @property
    def was_ever_given_up(self) -> bool:
        was_recorded = any(finished.given_up for finished in self._history.ever.all(Finished))
        return self.was_given_up or was_recorded or self._was_closed_before

    @property
    def _was_closed_before(self) -> bool:
        """Whether a `close` came between the merge and the typed deploy, which takes it back for the deploy alone."""
        history, typed = self._history, self.typed_deploy
        closes = history.ever.heard("close")
        return bool(typed and history.before(typed, history.after(self.event, closes)))  # gate: close-outlives-deploy

    def finished_before(self, command: Command) -> bool:
        return self.is_finished and self._history.is_after(command, self._end)
