"""The commands that were typed on an item, and which of them have been answered."""

from datetime import timedelta
from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol.command_table import ASIDES
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Heard, Replied, Started
from pipeline.protocol.keys import Key
from pipeline.protocol.snapshot import REVIEW_KINDS, Comment, Event, EventKind, is_bot
from pipeline.protocol.tasks import Task

# A later hint would help nobody. It also keeps an upgrade, or the end of a hold, from answering old comments.
FRESH_FOR = timedelta(hours=6)


class Commands:
    def __init__(self, history: History) -> None:
        self._history = history

    def named(self, name: str) -> list[Command]:
        return self._history.commands_named(name)

    def heard(self, *names: str) -> list[Command]:
        """The commands of these names that we have accepted."""
        return [heard.command for heard in self._history.heard(self._history.ever, *names)]

    @property
    def last_stop(self) -> Command | Heard | None:
        """The latest `/pipeline stop`. If its comment is gone or its author has left, our entry stands in for it."""
        if unheard := last(command for command in self.unanswered if command.name == "stop"):
            return unheard
        entry = last(self._history.ever.heard("stop"))
        return entry and next((command for command in self.named("stop") if command.ref == entry.cites), entry)

    @cached_property
    def unanswered(self) -> list[Command]:
        """The commands that no entry has answered, except `ask` and `help`."""
        return [command for command in self._uncited if command.name not in ASIDES]

    def open_asides(self, name: str) -> list[Command]:
        """Each `ask`, or each `help`, that has had no reply."""
        return [command for command in self._uncited if command.name == name]

    @cached_property
    def _uncited(self) -> list[Command]:
        """The commands since the last restart that no entry refers to."""
        history = self._history
        cited = {ref for entry in history.ever for ref in (entry.cites, entry.ends_approval)}
        current = (command for command in history.commands if not history.is_after(history.journal.restart, command))
        return [command for command in current if command.ref not in cited]

    @property
    def unanswered_retry(self) -> Command | None:
        """The oldest `retry` that has not been used. One from before the merge does not count after it."""
        retries = (command for command in self.unanswered if command.name == "retry" and not command.unknown_word)
        return next(iter(self._history.after(self._history.merge, retries)), None)

    def was_refused(self, ref: str | None) -> bool:
        """Whether we have said of this command or label event that it does not count, or no longer does."""
        return ref is not None and ref in self.refused

    @cached_property
    def refused(self) -> set[str | None]:
        entries = self._history.ever
        return {reply.cites for reply in entries.all(Replied)} | {entry.ends_approval for entry in entries}

    def is_restart(self, command: Command) -> bool:
        return command.comment == self._history.journal.restart

    def predates_end(self, command: Moment) -> bool:
        """Whether the item has been merged or closed since it was typed."""
        history = self._history
        end = history.merge or last(history.events(EventKind.CLOSED))
        return history.snapshot.state != "open" and history.is_after(end, command)

    def reviewed_commit(self, command: Command) -> str | None:
        """The commit of the review that it came with."""
        reviews = self._history.events(*REVIEW_KINDS)
        return next((review.subject for review in reviews if review.node == command.comment.review), None)

    def predates_reopening(self, command: Command) -> bool:
        return bool(self._history.after(command, self._history.events(EventKind.REOPENED)))

    def predates_epoch(self, command: Command) -> bool:
        """Whether the head has been rewritten, or the base changed, since it was typed."""
        return self._history.epoch_at(command) != self._history.epoch

    # Talk.

    @property
    def answered_questions(self) -> list[tuple[Command, Comment]]:
        """Each `ask` with our reply, oldest first."""
        history = self._history
        comments = {comment.node: comment for comment in history.comments}
        replies = {reply.cites: comments.get(reply.node) for reply in history.ever.all(Replied)}
        return [(command, reply) for command in self.named("ask") if (reply := replies.get(command.ref))]

    def is_fresh(self, said: Comment | Command | Event) -> bool:
        return self._history.snapshot.now - said.at < FRESH_FOR  # gate: old-comments

    def waiting_since(self, moment: Event | None) -> list[Command]:
        """Maintainers' recent commands that came after that moment, and that no entry cites."""
        history = self._history
        theirs = (each for each in self._uncited if history.trust.is_maintainer(each.actor) and self.is_fresh(each))
        return [command for command in theirs if not moment or history.may_follow(command, moment)]

    def fresh_talk(self, since: Key | None = None) -> list[Comment]:
        """Maintainers' recent comments since the last command, and since our last reply with the key `since`.

        Without a key, any reply of ours counts.
        """
        history = self._history
        fresh = [comment for comment in history.maintainers_comments if self.is_fresh(comment)]
        commands = (command for command in history.commands if history.trust.is_maintainer(command.actor))
        settled: list[Moment | None] = [last(commands), history.ever.last(Replied, since)]
        return [each for each in fresh if history.is_after(each, *settled) and not self.predates_end(each)]

    def is_in_an_approve(self, comment: Comment) -> bool:
        return any(review.node == comment.review for review in self._history.events(EventKind.APPROVED))

    def has_reply(self, key: Key, after: Command | None = None) -> bool:
        return self._history.is_after(self._history.ever.last(Replied, key), after)

    def was_reworked_since(self, comment: Comment) -> bool:
        """Whether an agent has since been set to change the code, and so has read it."""
        leases = self._history.after(comment, self._history.ever.all(Started))
        return any(lease.task in (Task.REWORK, Task.REPAIR) for lease in leases)

    @property
    def another_bot_listens(self) -> bool:
        """Whether a bot has written here that may have slash commands of its own."""
        history = self._history
        bots = (comment for comment in history.comments if is_bot(comment.actor))
        return not all(map(history.trust.is_ours, bots))
