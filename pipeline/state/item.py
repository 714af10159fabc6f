"""What an issue and a pull request have in common."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import ClassVar, Self, TypeVar

from pipeline.errors import UsageError
from pipeline.journal.chain import Damage, read_journal
from pipeline.journal.history import History
from pipeline.journal.places import next_place
from pipeline.journal.records import entry_line, item_name
from pipeline.journal.timeline import ENDS_EPOCH, Moment, Timed
from pipeline.journal.trust import Trust
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Entry, Noted
from pipeline.protocol.labels import CATALOGUE
from pipeline.protocol.questions import Answer, ItemByNumber, Question, SettingsAt
from pipeline.protocol.snapshot import Comment, Event, EventKind, Place, Snapshot
from pipeline.protocol.steps import Append, CardEdit
from pipeline.protocol.tasks import DoneBy
from pipeline.protocol.worker import Worker
from pipeline.protocol.writes import AddLabels, RemoveLabels, Write
from pipeline.settings import Config, parse_config
from pipeline.state.commands import Commands
from pipeline.state.comments import Comments
from pipeline.state.interruptions import Interruptions
from pipeline.state.labels import Labels
from pipeline.state.sealing import must_be_sealed
from pipeline.state.stops import Stops
from pipeline.state.strangers import Strangers
from pipeline.state.work import WorkLog

MAX_PENDING_CHARS = 30_000  # The rest of the card is for its text.
MAKING_ROOM = "Moved the records out of the card, to make room."

Other = TypeVar("Other", bound="ItemState")


class ItemState:
    """One read of an item. Each part is worked out when a rule first looks at it, and may raise `Unanswered`."""

    is_pull: ClassVar[bool]

    def __init__(
        self, snapshot: Snapshot, config: Config, worker: Worker, pending: tuple[Entry, ...] | None = None
    ) -> None:
        self.snapshot = snapshot  # For the engine. Rules do not read it.
        self.config = config
        self.worker = worker
        self.trust = Trust(config, snapshot.writers)

        self.repository = snapshot.repository
        self.now = snapshot.now
        self.number = snapshot.number
        self.title = snapshot.title
        self.body = snapshot.body
        self.author = snapshot.author
        self.created_at = snapshot.created_at
        self.is_open = snapshot.state == "open"
        self.is_merged = snapshot.state == "merged"
        self.is_locked = snapshot.locked

        self._history = history = History(snapshot, self.trust, pending)
        self._others: dict[int, ItemState] = {}
        self.labels = Labels(history)
        self.commands = Commands(history)
        self.stops = Stops(history)
        self.strangers = Strangers(history)
        self.interruptions = Interruptions(history)
        self.comments = Comments(history, self.stops)
        self.work = WorkLog(history, self.commands, worker)

    @property
    def url(self) -> str:
        return f"{self.repository.url}/{'pull' if self.is_pull else 'issues'}/{self.number}"

    def url_of(self, moment: Moment | None) -> str:
        """The address of the comment that holds it, or else the item's."""
        comment = self.comments.holding(moment) if moment else None
        return f"{self.url}#{comment.place}{comment.id}" if comment else self.url

    def rest_path_of(self, words: str) -> str:
        """Where REST has a text with these words, here or on another item that was read. Empty if there is none."""
        if words in self.body:
            return f"{'pulls' if self.is_pull else 'issues'}/{self.number}"
        folders = {
            Place.CONVERSATION: "issues/comments",
            Place.REVIEW: f"pulls/{self.number}/reviews",
            Place.THREAD: "pulls/comments",
        }
        here = (f"{folders[each.place]}/{each.id}" for each in self._history.comments_anywhere if words in each.body)
        return next(here, "") or next(filter(None, (other.rest_path_of(words) for other in self._others.values())), "")

    def ask(self, question: Question[Answer]) -> Answer:
        return self._history.ask(question)

    def is_after(self, moment: Command | Event, other: Timed) -> bool:
        """Whether something here came after `other`, which may be on another item. In doubt it did not."""
        return self._history.surely_follows(moment, other)

    def settings_at(self, commit: str) -> Config | None:
        """The settings as that commit has them. None if they are missing or faulty."""
        text = self.ask(SettingsAt(commit))
        try:
            return parse_config(text) if text else None
        except UsageError:
            return None

    def other(self, number: int, kind: type[Other]) -> Other | None:
        """Another item. None if it is gone, or is not of this kind."""
        found = self.ask(ItemByNumber(number))
        if not found or bool(found.pull) != kind.is_pull:
            return None
        other = self._others.get(number)
        if not isinstance(other, kind):
            other = kind(replace(found, answers=self.snapshot.answers), self.config, self.worker)
            self._others[number] = other
        return other

    @property
    def with_its_issue(self) -> Sequence["ItemState"]:
        """This item and, if it is a pull request of ours, its issue."""
        return [self]

    # Whether the journal can be trusted.

    @property
    def damage(self) -> Damage | None:
        return self._history.journal.damage

    @property
    def is_too_new(self) -> bool:
        return self._history.journal.too_new

    @property
    def restart_command(self) -> str:
        return self._history.restart_command

    @property
    def has_entries(self) -> bool:
        return any(self._history.ever)

    # New entries.

    def note(self, entry: Entry, text: str) -> Append:
        """The step that records an entry as bookkeeping. As a rule it goes into the card, which sends no e-mail."""
        history, entry = self._history, entry.model_copy(update=self._stamp())
        write = Append(self.number, item_name(self.snapshot), history.journal.tip, entry, text, history.pending)
        pending = entry.placed(next_place(history.items, self.now))
        has_room = sum(len(entry_line(each)) for each in (*history.pending, pending)) <= MAX_PENDING_CHARS
        if has_room and not entry.shown and not must_be_sealed(entry, history, self.worker):
            comments, held = self.comments, history.journal.pending.entries
            card = CardEdit(
                comments.card.node if comments.card else None, comments.card_text or text, comments.to_react_to(entry)
            )
            return replace(write, entry=pending, card=card, follows=held[-1].id if held else 0)
        if history.pending and not self.comments.has_room_for(write):
            return replace(write, entry=Noted().model_copy(update=self._stamp()), text=MAKING_ROOM)
        return write

    def say(self, entry: Entry, text: str) -> Append:
        """The step that records an entry in a comment that people are meant to read."""
        return self.note(entry.model_copy(update={"shown": True}), text)

    def _stamp(self) -> dict[str, object]:
        """The fields that every new entry on this item gets."""
        card, order = self.comments.card, self.worker.last_order
        stamp: dict[str, object] = {"card": card.id if card else None}
        by_agent_here = order and order.number == self.number and order.task.done_by is DoneBy.AGENT
        if order and by_agent_here and order.lease not in self.work.paid:
            stamp["paid"] = (order.lease, self.worker.last_cost)
            stamp["used"] = self.worker.last_usage
        return stamp

    # What a read would show after a write.

    def with_pending(self, entry: Entry) -> Self:
        return type(self)(self.snapshot, self.config, self.worker, (*self._history.pending, entry))

    def after(self, write: Write) -> Self:
        """The item as it will be after the write. Only a change of its labels is taken into account."""
        if not isinstance(write, AddLabels | RemoveLabels) or write.number != self.number:
            return self
        present, changed = self.snapshot.labels, frozenset(write.labels)
        labels = present | changed if isinstance(write, AddLabels) else present - changed
        return type(self)(
            replace(self.snapshot, labels=labels), self.config, self.worker, self._history.assumed_pending
        )

    # People.

    @cached_property
    def last_maintainer(self) -> str | None:
        """The maintainer who last did something here."""
        events = (item for item in self._history.items if isinstance(item, Event))
        actions: list[Comment | Event] = [*self.comments.by_maintainers, *filter(self._history.by_maintainer, events)]
        if action := self._history.latest(*actions):
            return action.actor
        return self.author if self.trust.is_maintainer(self.author) else None

    @property
    def last_activity(self) -> datetime:
        """When something last happened that could change who has to act. Small talk does not count."""
        history = self._history
        relabelled = history.events(EventKind.LABELED, EventKind.UNLABELED)
        changes = history.events(EventKind.CLOSED, EventKind.REOPENED, EventKind.MERGED, *ENDS_EPOCH)
        changes += (event for event in relabelled if event.subject in CATALOGUE)
        times = [*(e.at for e in history.ever), *(c.at for c in history.commands), *(e.at for e in changes)]
        return max([self.created_at, *times])

    # The past, for the audit.

    def just_before(self, moment: Moment, at: datetime, config: Config) -> Self:
        """The item as it stood then. Later edits and deletions of its comments still show."""
        item, timeline = self.snapshot, tuple(self._history.before(moment, self._history.items))
        events = (each for each in timeline if isinstance(each, Event))
        changes = {e.subject: e.kind for e in events if e.kind in (EventKind.LABELED, EventKind.UNLABELED)}
        pull = item.pull and replace(
            item.pull, checks=tuple(c for c in item.pull.checks if not c.started_at or c.started_at <= at)
        )
        earlier = replace(
            item,
            state="open",
            timeline=timeline,
            labels=frozenset(label for label, kind in changes.items() if label and kind is EventKind.LABELED),
            body_edits=tuple(edit for edit in item.body_edits if edit.at <= at),
            pull=pull,
        )
        entries = self._history.before(moment, self._history.ever)
        pending = takewhile(lambda entry: not entry.has_own_comment, reversed(entries))
        return type(self)(earlier, config, self.worker, tuple(pending)[::-1])

    def at(self, time: datetime) -> Self:
        """The item as it stood at the end of that second."""
        later = next((each for each in self._history.items if each.at > time), None)
        return self.just_before(later, time, self.config) if later else self

    def damage_before_restart_in(self, then: Self) -> Damage | None:
        """The journal's damage as it would be if no restart had been typed since `then`."""
        return read_journal(self.snapshot, self.trust, then._history.commands, then.restart_command).damage

    def cited(self, ref: str) -> Comment | Event | None:
        """The comment or the event that an entry cites, if it is still there."""
        comment_id = ref.partition(":")[0]
        comment = next((each for each in self._history.comments_anywhere if str(each.id) == comment_id), None)
        return comment or next((each for each in self._history.items if each.node == ref), None)
