"""The state of an issue."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from pipeline.interop.handoff import Handoff, is_handoff_comment, read_handoffs
from pipeline.interop.handoff_transaction import Transaction
from pipeline.interop.route import is_routing_step
from pipeline.journal.timeline import Moment, last
from pipeline.protocol import keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import DeadEnd, Noted, Replied, Started, Triage
from pipeline.protocol.keys import Key
from pipeline.protocol.labels import APPROVED, MANUAL, NEEDS_DECISION, READY_FIX
from pipeline.protocol.proofs import Proof
from pipeline.protocol.snapshot import Comment, Edit, Event, EventKind, is_bot
from pipeline.state.issue_approval import IssueApproval, IssueApprovals
from pipeline.state.issue_pulls import IssuePulls
from pipeline.state.item import ItemState
from pipeline.state.labels import LabelChanges
from pipeline.state.triage import TriageComment, read_triage


class IssueState(ItemState):
    is_pull = False

    @cached_property
    def approvals(self) -> IssueApprovals:
        return IssueApprovals(self._history, self.triage, self.last_handoff, self.config.fix.since)

    @property
    def approval(self) -> IssueApproval | None:
        return self.approvals.current

    @cached_property
    def pulls(self) -> IssuePulls:
        return IssuePulls(self._history)

    @property
    def unrecorded_withdrawal(self) -> Event | None:
        """A maintainer's removal of `approved` or `ready-fix`, which an entry of ours would otherwise put back."""
        history = self._history
        for label in (APPROVED, READY_FIX) if self.is_open else ():
            entry = last(each for each in history.ever if label in each.labels)
            removals = history.after(entry, history.events(EventKind.UNLABELED, subject=label))
            removal = last(filter(history.by_maintainer, removals))
            if entry and entry.labels[label] and removal and not history.is_recorded_withdrawal(removal):
                return removal
        return None

    def why_ineligible_since(self, time: datetime) -> Event | Edit | None:
        """What has closed the issue, marked it `manual` or ended its approval since that time, if it is so now."""
        history = self._history
        if not self.is_open:
            return last(history.events(EventKind.CLOSED))
        if (manual := self.labels.by_maintainer_or_us(MANUAL)) or self.approval:
            return manual
        found: list[Event | Edit] = [*history.events(EventKind.LABELED, subject=NEEDS_DECISION)]
        found += (event for event in history.events(EventKind.UNLABELED) if event.subject in (APPROVED, READY_FIX))
        edits: list[Event | Edit] = [*history.events(EventKind.RENAMED), *self.snapshot.body_edits]
        found += (edit for edit in edits if not self.trust.is_maintainer(edit.actor))
        approved = self.approvals.latest_ever
        since = max(time, approved.at) if approved else time
        return min((each for each in found if each.at >= since), key=lambda each: each.at, default=None)

    # The triage.

    @cached_property
    def triage(self) -> TriageComment | None:
        return read_triage(self._history)

    def is_after_triage(self, moment: Moment) -> bool:
        return self._history.is_after(moment, self.triage)

    def later_than(self, moment: Moment | None, comments: Iterable[Comment]) -> list[Comment]:
        return self._history.after(moment, comments)

    @property
    def own_triage(self) -> Triage | None:
        """The triage that this worker has just recorded."""
        order = self.worker.last_order
        return self._history.chain.ending(order.lease, Triage) if order else None

    @property
    def reproduction(self) -> Proof | None:
        """The triage's script, which was fixed before any patch existed."""
        return self.triage.entry.reproduction if self.triage and self.triage.entry else None

    @property
    def has_begun(self) -> bool:
        """Whether a lease has been taken that did not end in our triage."""
        return self._history.is_after(self.work.latest_lease, self._history.chain.last(Triage))

    @property
    def has_plan_hand_over(self) -> bool:
        """Whether we have said, since the last reset of approvals, that a plan comes first."""
        return self.approvals.is_after_reset(self._history.ever.last(Noted, keys.PLAN_NEEDED))

    @cached_property
    def maintainers_remarks(self) -> list[Comment]:
        """Maintainers' comments, except the triage, its routing comments, and any that a stranger edited."""
        return [
            comment
            for comment in self.comments.by_maintainers
            if not (self.triage and comment == self.triage.comment)
            and not is_routing_step(comment)
            and (not comment.edited_at or self.trust.is_maintainer(comment.editor))
        ]

    # Dead ends and handoffs.

    def dead_end(self, key: Key | None = None) -> DeadEnd | None:
        """The last dead end of this work, or of any. A restart does not forget it."""
        return self._history.ever.last(DeadEnd, key)

    @cached_property
    def _handoffs(self) -> list[Handoff]:
        return read_handoffs(self._history)

    @property
    def handoff_transaction(self) -> Transaction:
        return Transaction(self._history, self.worker, self._handoffs, self.triage.comment if self.triage else None)

    @cached_property
    def last_handoff(self) -> Handoff | None:
        """The last handoff that got as far as its question."""
        return last(handoff for handoff in self._handoffs if handoff.question or handoff.done)

    def handoff_before(self, command: Command) -> Handoff | None:
        """The handoff that this command may be the answer to."""
        return last(self._history.before(command, (handoff for handoff in self._handoffs if handoff.question)))

    def dead_end_behind(self, handoff: Handoff) -> DeadEnd | None:
        """The end of the attempt that led to this handoff. None if no attempt did."""
        earlier = self._history.before(handoff, self._history.ever)
        ending = last(entry for entry in earlier if isinstance(entry, DeadEnd | Started))
        return ending if isinstance(ending, DeadEnd) and not handoff.is_about_choice else None

    @property
    def has_unfinished_handoff(self) -> bool:
        handoff = last(self._handoffs)
        return bool(handoff and not handoff.done and self._history.is_after(handoff, self._history.ever.last(Started)))

    # Plain replies.

    @cached_property
    def last_question(self) -> Moment | None:
        """Our last comment that asked a maintainer to decide."""
        asking: list[Moment | None] = [entry for entry in self._history.ever if entry.labels.get(NEEDS_DECISION)]
        return self._history.latest(*asking, self.last_handoff.question if self.last_handoff else None)

    def first_plain_reply(self, question: Moment) -> Comment | None:
        """A maintainer's first comment after the question, unless a command or `approved` has answered it."""
        history = self._history
        if not history.is_after(question, *history.events(EventKind.LABELED, subject=APPROVED)):
            return None
        if history.after(question, history.commands):
            return None
        return next(iter(history.after(question, self.comments.by_maintainers)), None)

    def has_hint(self, question: Moment) -> bool:
        return bool(self._history.ever.last(Replied, keys.hint(question.node)))

    # Questions for the reporter.

    @property
    def outside_reporter(self) -> str | None:
        """The reporter, if that is a person who is no maintainer."""
        is_ours = self.trust.is_maintainer(self.author) or self.trust.is_identity(self.author)
        return None if is_ours or is_bot(self.author) else self.author

    @property
    def question_for_reporter(self) -> Triage | Comment | None:
        """Our last question, if it asks the reporter how to reproduce the fault and no approval has followed."""
        question, handoff = self.last_question, self.last_handoff
        if not self.outside_reporter or self._history.is_after(self.approvals.latest_ever, question):
            return None
        if handoff and question is handoff.question:
            return handoff.question if handoff.reason == "not-reproducible" else None
        return question if isinstance(question, Triage) and question.asks_reporter else None

    @property
    def reporter_answered_at(self) -> datetime | None:
        question = self.question_for_reporter
        return self.strangers.reporters_answer(question, question.at) if question else None

    # What shows.

    @property
    def label_changes(self) -> LabelChanges:
        """The labels that entries ask for and that are not yet right. A handoff or a close outdates earlier entries."""
        history = self._history
        outdated: list[Moment | None] = [self.last_handoff, *history.events(EventKind.CLOSED)]
        deciding = {
            label: entry for entry in history.after(history.latest(*outdated), history.ever) for label in entry.labels
        }
        changes: LabelChanges = {}
        for label, entry in deciding.items():
            if self.is_open or not entry.labels[label]:
                changes |= self.labels.changes_unless_overruled({label: entry.labels[label]}, since=entry)
        return changes

    @property
    def comments_to_hide(self) -> tuple[str, ...]:
        questions = [handoff.question for handoff in self._handoffs]
        return self.comments.to_hide(c for c in self.comments.ours if is_handoff_comment(c.body) and c not in questions)

    @property
    def last_activity(self) -> datetime:
        times = (super().last_activity, self.triage.comment.at if self.triage else None, self.reporter_answered_at)
        return max(filter(None, times))
