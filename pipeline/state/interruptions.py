"""What people did after an approval that is not on the list of harmless things."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from pipeline.journal.history import History
from pipeline.journal.timeline import last
from pipeline.protocol import harmless, labels
from pipeline.protocol.command_table import On
from pipeline.protocol.commands import MISPLACED, Command, commands_in
from pipeline.protocol.entries import Asked, Declined, Entry, Heard, Intent, Replied, Verdict
from pipeline.protocol.snapshot import Comment, Edit, Event, EventKind, Login

Action = Command | Comment | Event | Edit


@dataclass(frozen=True)
class Interruption:
    number: int  # Of the pull request, or of its issue.
    action: Action
    is_edit: bool = False  # The action is a comment whose text was changed.

    @property
    def actor(self) -> Login:
        return self.action.editor if self.is_edit and isinstance(self.action, Comment) else self.action.actor

    @property
    def at(self) -> datetime:
        return self.action.updated_at if isinstance(self.action, Comment) and self.is_edit else self.action.at


class ApprovalTime(NamedTuple):
    """When an approval was given."""

    source: Command | Event
    last_comment: int  # The id of the last comment before it. Ids rise across items, so this breaks most ties.


class Interruptions:
    """The interruptions on one item. For an issue, the approval stands on its pull request."""

    def __init__(self, history: History) -> None:
        self._history = history

    def time_of(self, approval: Command | Event) -> ApprovalTime:
        earlier = last(self._history.before(approval, self._history.comments))
        return ApprovalTime(approval, earlier.id if earlier else 0)

    def precedes_merge(self, interruption: Interruption) -> bool:
        """Whether the interruption came before this pull request's merge, or there is no merge."""
        history, action = self._history, interruption.action
        merged_at = history.snapshot.pull.merged_at if history.snapshot.pull else None
        if not merged_at or interruption.at != merged_at:
            return not merged_at or interruption.at < merged_at
        # In that very second the merge closes both items, and the pipeline edits its cards and the issue's labels.
        is_here = interruption.number == history.snapshot.number
        is_event_here = is_here and isinstance(action, Event) and action.kind is not EventKind.CLOSED
        is_words = isinstance(action, Command | Comment) and not interruption.is_edit
        if isinstance(action, Edit) or not (is_words or is_event_here):
            return False
        return not history.merge or history.may_follow(history.merge, action)

    def by_maintainers(self, approval: ApprovalTime) -> list[Interruption]:
        trust = self._history.trust
        return self._since(approval, lambda actor, _: trust.is_maintainer(actor))  # gate: maintainers-interrupt

    def may_be_hidden_since(self, approval: ApprovalTime) -> bool:
        """Whether GitHub withholds something, or someone interrupted whose access was not looked up."""
        history, snapshot = self._history, self._history.snapshot
        unchecked = snapshot.unchecked_decisions | snapshot.unchecked_talk
        unread = [each for each in history.items if each.node in snapshot.unchecked_decisions]
        if any(map(self._follows(approval), (*unread, *history.events(EventKind.WITHHELD)))):
            return True
        return bool(unchecked and self._since(approval, lambda _, node: node in unchecked))

    def _since(self, approval: ApprovalTime, counts: Callable[[Login, str], bool]) -> list[Interruption]:
        history, number = self._history, self._history.snapshot.number
        follows = self._follows(approval)
        counted = (each for each in history.comments_anywhere if counts(each.actor, each.node))
        written = (each for each in counted if each.node == approval.source.node or follows(each))
        found = [Interruption(number, action) for each in written for action in self._in_comment(each, approval)]
        for comment in history.comments_anywhere:
            is_ours = history.trust.is_ours(comment) and history.trust.is_identity(comment.editor)
            is_edited = (
                comment.edited_at and comment.edited_at >= approval.source.at and counts(comment.editor, comment.node)
            )
            if is_edited and not is_ours and not harmless.has_only_kind_words(comment):  # gate: edit-interrupts
                found.append(Interruption(number, comment, is_edit=True))
        events = (each for each in history.items if isinstance(each, Event) and counts(each.actor, each.node))
        later = (each for each in events if follows(each) and not harmless.is_harmless_event(each))
        found += (Interruption(number, event) for event in later if not self._is_our_write(event))
        edits = (
            edit for edit in history.snapshot.body_edits if edit.at >= approval.source.at and counts(edit.actor, "")
        )
        found += (Interruption(number, edit) for edit in edits)
        return sorted(found, key=lambda each: each.at)

    def _follows(self, approval: ApprovalTime) -> Callable[[Comment | Event], bool]:
        """A test of whether something came after the approval. It searches a long thread only once."""
        history = self._history
        earlier = last(comment for comment in history.comments if comment.id <= approval.last_comment)
        return lambda moment: history.may_follow(moment, approval.source) and history.is_after(moment, earlier)

    def _in_comment(self, comment: Comment, approval: ApprovalTime) -> Iterator[Command | Comment]:
        history = self._history
        if history.trust.is_ours(comment):
            return
        commands, on = commands_in(comment), On.PULL if history.snapshot.pull else On.ISSUE
        if comment.node == approval.source.node:  # The lower lines of an e-mail may be a quotation.
            commands = [each for each in commands if history.is_after(each, approval.source) and each.name != MISPLACED]
        harmful = [each for each in commands if not harmless.is_harmless_command(each, on)]
        yield from harmful
        if not harmful and not self._explains_a_decision(comment):
            is_kind = harmless.has_only_kind_words(comment)  # gate: prose-interrupts
            yield from () if is_kind else (comment,)

    def _explains_a_decision(self, comment: Comment) -> bool:
        """Whether the comment goes with a `ship`, an Approve or a request for changes. Those say what is wanted."""
        history = self._history
        decisions = {review.node for review in history.events(EventKind.APPROVED, EventKind.CHANGES_REQUESTED)}
        ships = (command.comment for command in history.commands_named("ship") if history.snapshot.pull)
        decisions |= {ship.review or ship.node for ship in ships}
        return comment.node in decisions or comment.review in decisions

    def _is_our_write(self, event: Event) -> bool:
        """Whether we caused the event.

        A personal token carries a maintainer's name, so an entry must have led to it.
        """
        history = self._history
        if not history.trust.is_identity(event.actor):
            return False
        if event.kind is EventKind.ENQUEUED:
            return bool(history.before(event, history.ever.all(Intent)))
        if event.kind is EventKind.DEQUEUED:
            return True  # If its owner did it, nothing puts the pull request back until they say so.
        if not history.snapshot.pull or event.subject not in _SHOWN_ON_PULLS:
            return not history.by_maintainer(event)
        if event.kind is EventKind.LABELED and event.subject in (labels.REVIEWED, labels.SHIPPING):
            return True
        previous = last(history.before(event, history.label_events(event.subject or "")))
        if any(map(_changes_the_status, history.before(event, history.after(previous, history.ever)))):
            return True
        # A new commit takes `reviewed` away, and may have no entry yet.
        then = last(history.before(previous, history.ever))
        has_new_head = then is not None and (then.head, then.epoch) != (history.snapshot.pull.head, history.epoch)
        return event.subject == labels.REVIEWED and has_new_head


_SHOWN_ON_PULLS = (labels.REVIEWED, labels.SHIPPING, labels.NEEDS_DECISION, labels.CHANGES_REQUESTED)


def _changes_the_status(entry: Entry) -> bool:
    """Whether the entry may have made us take `reviewed` or `shipping` away, or add a label that asks for a person."""
    is_blocking = isinstance(entry, Verdict) and not entry.passed
    return is_blocking or isinstance(entry, Asked | Declined | Heard | Replied) or entry.ends_approval is not None
