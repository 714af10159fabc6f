"""A snapshot as the rules see it: filtered by trust, with the journal read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from pipeline.config import Config
from pipeline.protocol.commands import Command, commands_in, disputes_in
from pipeline.protocol.journal import Journal, Records, item_name, read_journal
from pipeline.protocol.orders import AGENT_TASKS
from pipeline.protocol.questions import Answer, Item, Question, Unanswered
from pipeline.protocol.records import CARD, Entry, Heard, Record
from pipeline.protocol.snapshot import Comment, Event, Happened, Pull, Snapshot
from pipeline.protocol.steps import Append, Worker
from pipeline.protocol.trust import Trust

ENDS_EPOCH = (Happened.FORCE_PUSHED, Happened.HEAD_DELETED, Happened.HEAD_RESTORED, Happened.BASE_CHANGED)


@dataclass(frozen=True, eq=False)
class View:
    snapshot: Snapshot
    config: Config
    worker: Worker

    @property
    def number(self) -> int:
        return self.snapshot.number

    @property
    def pull(self) -> Pull:
        assert self.snapshot.pull, "only a pull request's rules look at this"
        return self.snapshot.pull

    @cached_property
    def trust(self) -> Trust:
        return Trust(self.config, self.snapshot.writers)

    def ask(self, question: Question[Answer]) -> Answer:
        if question not in self.snapshot.answers:
            raise Unanswered(question)
        return cast(Answer, self.snapshot.answers[question])

    def other(self, number: int) -> "View | None":
        found = self.ask(Item(number))
        if found and number not in self._others:
            self._others[number] = View(replace(found, answers=self.snapshot.answers), self.config, self.worker)
        return self._others.get(number)

    @cached_property
    def _others(self) -> dict[int, "View"]:
        return {}

    # The timeline.

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {item.node: position for position, item in enumerate(self.snapshot.timeline)}

    def position(self, item: Comment | Event | Record[Entry] | Command | None) -> int:
        """Its place on the timeline, which settles order where timestamps tie. Nothing comes first of all."""
        if item is None:
            return -1
        return self._positions[(item.comment if isinstance(item, Record | Command) else item).node]

    def latest(self, *items: Comment | Event | Record[Entry] | Command | None) -> int:
        return max(map(self.position, items), default=-1)

    def events(self, *kinds: Happened, subject: str | None = None) -> list[Event]:
        return [
            item
            for item in self.snapshot.timeline
            if isinstance(item, Event) and item.kind in kinds and subject in (None, item.subject)
        ]

    @cached_property
    def comments(self) -> list[Comment]:
        return [item for item in self.snapshot.timeline if isinstance(item, Comment)]

    @cached_property
    def our_comments(self) -> list[Comment]:
        lost = {record.id for record in self.journal.losers.records}
        return [c for c in self.comments if not c.edited_at and c.id not in lost and self.trust.is_ours(c)]

    @cached_property
    def maintainers_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if self.trust.is_maintainers(comment)]

    @cached_property
    def commands(self) -> list[Command]:
        """All of the maintainers', and a pull request's author's disputes."""
        typed = [command for comment in self.maintainers_comments for command in commands_in(comment)]
        by_author = (c for c in self.comments if self._by_pull_author(c) and not self.trust.is_maintainer(c.actor))
        return sorted([*typed, *disputes_in(by_author)], key=self.position)

    def _by_pull_author(self, comment: Comment) -> bool:
        author = self.snapshot.author
        return bool(self.snapshot.pull and author and comment.actor == author) and not self.trust.is_identity(author)

    def epoch_at(self, position: int) -> str:
        ends = [event for event in self.events(*ENDS_EPOCH) if self.position(event) < position]
        return ends[-1].node if ends else ""

    @cached_property
    def epoch(self) -> str:
        """Names the stretch since the head was last rewritten or the base changed. A merge freezes it."""
        merges = self.events(Happened.MERGED)
        return self.epoch_at(self.position(merges[0]) if merges else len(self.snapshot.timeline))

    # The journal.

    @cached_property
    def journal(self) -> Journal:
        return read_journal(self.snapshot, self.trust, self.commands, self.restart_command)

    @property
    def restart_command(self) -> str:
        return "review" if self.snapshot.pull and self.snapshot.state == "open" else "retry"

    @property
    def chain(self) -> Records:
        return self.journal.chain

    @property
    def memory(self) -> Records:
        return self.journal.memory

    @cached_property
    def current(self) -> Records:
        """The chain's records for this head in this epoch."""
        return Records(tuple(self.chain.all(Entry, head=self.pull.head, epoch=self.epoch)))

    @cached_property
    def cards(self) -> list[Comment]:
        """The first is the card. Any other lost a race."""
        named = {record.entry.card for record in self.memory.records}
        ours = (comment for comment in self.comments if self.trust.is_identity(comment.actor))
        return [comment for comment in ours if comment.body.startswith(CARD) or comment.id in named]

    def unanswered(self, *names: str) -> list[Command]:
        cited = {record.entry.cites for record in self.memory.records}
        root = self.position(self.journal.root)
        return [
            command
            for command in self.commands
            if command.ref not in cited and self.position(command) >= root and (not names or command.name in names)
        ]

    def heard(self, records: Records, *names: str) -> list[tuple[Command, Record[Heard]]]:
        """A record never stands in for a person: it counts only while the command that it cites is there."""
        standing = {command.ref: command for command in self.commands if command.name in names}
        return [(standing[ref], record) for record in records.all(Heard) if (ref := record.entry.cites) in standing]

    def note(self, entry: Entry, text: str) -> Append:
        """A hidden record."""
        stamp: dict[str, object] = {}
        if self.snapshot.pull:
            stamp |= {
                "head": self.pull.head,
                "epoch": self.epoch,
                "card": self.cards[0].id if self.cards else None,
            }
        if self.worker.delivery:
            order, result = self.worker.delivery
            paid = {record.entry.paid[0] for record in self.memory.records if record.entry.paid}
            if order.number == self.number and order.task in AGENT_TASKS and order.lease not in paid:
                stamp["paid"] = (order.lease, result.cost)
        return Append(self.number, item_name(self.snapshot), self.journal.tip, entry.model_copy(update=stamp), text)

    def say(self, entry: Entry, text: str) -> Append:
        """A record that people are meant to read."""
        return self.note(entry.model_copy(update={"shown": True}), text)

    # Labels.

    def label_events(self, label: str) -> list[Event]:
        return self.events(Happened.LABELED, Happened.UNLABELED, subject=label)

    def by_maintainer(self, event: Event) -> bool:
        """With a personal token, a label event is ours if it is the first to do what a record asked for."""
        if not (self.trust.is_identity(event.actor) and event.subject):
            return self.trust.is_maintainer(event.actor)
        earlier = [e for e in self.label_events(event.subject) if self.position(e) < self.position(event)]
        between = range(self.position(earlier[-1]) if earlier else 0, self.position(event))
        wishes = (r.entry.labels.get(event.subject) for r in self.memory.records if self.position(r) in between)
        return self.trust.is_maintainer(event.actor) and (event.kind is Happened.LABELED) not in wishes

    def labelled(self, label: str, *, ours_too: bool = False) -> Event | None:
        """The event that put a label there, if it is there and whoever did was entitled to."""
        added = self.events(Happened.LABELED, subject=label) if label in self.snapshot.labels else []
        if added and (self.by_maintainer(added[-1]) or (ours_too and self.trust.is_identity(added[-1].actor))):
            return added[-1]
        return None

    def labels_like(self, prefix: str, *, ours_too: bool = False) -> list[str]:
        found = (label for label in sorted(self.snapshot.labels) if label.startswith(prefix))
        return [label for label in found if self.labelled(label, ours_too=ours_too)]
