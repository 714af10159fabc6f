"""Whether an issue may be worked on, and who said so."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from pipeline.interop.handoff import Handoff
from pipeline.journal.history import History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol import keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Entry, Prepared, Settled, Started, Triage
from pipeline.protocol.labels import APPROVED, NEEDS_DECISION, READY_FIX
from pipeline.protocol.snapshot import Event, EventKind
from pipeline.protocol.tasks import Task
from pipeline.state.triage import TriageComment

Source = Command | Event | Entry


@dataclass(frozen=True)
class IssueApproval:
    label: str  # `approved` or `ready-fix`
    source: Source

    @property
    def ref(self) -> str:
        return self.source.node


class IssueApprovals:
    def __init__(
        self, history: History, triage: TriageComment | None, handoff: Handoff | None, since: date | None
    ) -> None:
        self._history, self._triage, self._handoff, self._since = history, triage, handoff, since

    @cached_property
    def current(self) -> IssueApproval | None:
        """The approval that stands: later than the last reset, with no stranger's edit after it."""
        for label, source in ((APPROVED, self.approved), (READY_FIX, self._ready_fix)):
            if not source or not self.is_after_reset(source) or self.is_too_old(source):
                continue
            if not self.edited_by_stranger_since(source):  # gate: strangers-edit
                return IssueApproval(label, source)
        return None

    @property
    def has_lapsed(self) -> bool:
        """Whether an approval would stand if a stranger had not edited the issue."""
        return not self.current and self.is_after_reset(self.approved or self._ready_fix)

    @property
    def follows_triage(self) -> bool:
        """Whether the approval that stands is a maintainer's own, and was given with the triage there to read."""
        source = self.current.source if self.current else None
        if isinstance(source, Entry):  # Our triage, or the hand-over to a plan, which cites the approval behind it.
            cited = source.cites
            source = next((event for event in self._history.label_events(READY_FIX) if event.node == cited), None)
        is_own = isinstance(source, Command) or (source is not None and self._history.by_maintainer(source))
        return is_own and self._history.is_after(source, self._triage)

    # `fix.since`.

    def is_too_old(self, source: Source) -> bool:
        """Whether an approval or a command is from before `fix.since`, and no work has begun because of it."""
        if not self._since or source.at.date() >= self._since:
            return False
        history, since = self._history, self._since
        labels = (
            event for label in (APPROVED, READY_FIX) for event in history.events(EventKind.LABELED, subject=label)
        )
        approvals: list[Command | Event] = [*filter(history.by_maintainer, labels), *self.commands]
        newer = [each for each in approvals if each.at.date() >= since]
        leases = (lease for lease in history.ever.all(Started) if lease.task is not Task.ASK)
        work: list[Entry] = [*leases, *history.ever.all(Triage), *history.ever.all(Prepared)]
        return not any(len(history.after(entry, newer)) == len(newer) for entry in history.after(source, work))

    @property
    def are_too_old(self) -> bool:
        """Whether the issue was approved, but only before `fix.since`."""
        sources = (self.approved, self._ready_fix, last(self._history.commands_named("fix", "plan")))
        return not self.current and any(
            each and self.is_after_reset(each) and self.is_too_old(each) for each in sources
        )

    # Resets.

    @cached_property
    def reset(self) -> Moment | None:
        """The last question or ending. Only a later approval counts."""
        history = self._history
        choice = self._triage if self._triage and self._triage.has_options else None  # gate: options-reset
        rejections = [settled for settled in history.ever.all(Settled) if APPROVED in settled.labels]
        resets: list[Moment | None] = [choice, self._handoff, *rejections]
        if reopened := history.ever.last(Settled, keys.REOPENED):  # Its fix has spent the approval.
            resets += history.before(reopened, history.events(EventKind.CLOSED))
        if anew := history.ever.last(Settled, keys.APPROVED_ANEW):  # That approval stands, but only for new work.
            resets += history.before(anew, history.ever.all(Prepared))
        return history.latest(*resets)

    def is_after_reset(self, moment: Moment | None) -> bool:
        return self._history.is_after(moment, self.reset)

    @property
    def open_handoff(self) -> Handoff | None:
        """The handoff that waits for an answer."""
        return self._handoff if self.reset is self._handoff and not self.current else None

    # The two grounds.

    @cached_property
    def commands(self) -> list[Command]:
        """The commands that were heard as an approval."""
        heard = self._history.heard(self._history.ever, "fix", "plan", "retry")
        return [command for command, entry in heard if entry.labels.get(APPROVED)]

    @cached_property
    def approved(self) -> Command | Event | None:
        """A maintainer's latest `approved`, by label or by command, unless one of them took it back."""
        history = self._history
        standing = (command for command in self.commands if not self.was_taken_back_since(command))
        sources: list[Command | Event | None] = [history.labelled(APPROVED), *standing]
        return history.latest(*sources)

    @property
    def latest_ever(self) -> Command | Event | None:
        """A maintainer's latest `approved`, even if it was taken back or spent."""
        history = self._history
        labelled = filter(history.by_maintainer, history.events(EventKind.LABELED, subject=APPROVED))
        sources: list[Command | Event] = [*labelled, *self.commands]
        return history.latest(*sources)

    def was_taken_back_since(self, command: Command) -> bool:
        removals = self._history.after(command, self._history.events(EventKind.UNLABELED, subject=APPROVED))
        return any(map(self._history.by_maintainer, removals))

    @cached_property
    def _ready_fix(self) -> Source | None:
        """The source of `ready-fix`: a maintainer's label, our triage or another tool's, whichever came last."""
        history, triage = self._history, self._triage
        if history.labelled(NEEDS_DECISION, ours_too=True):
            return None
        if triage and (triage.has_options or triage.route.label not in (None, READY_FIX)):
            return None
        entry = last(entry for entry in history.ever if READY_FIX in entry.labels)
        if history.after(entry, filter(history.by_maintainer, history.label_events(READY_FIX))):
            return history.labelled(READY_FIX)
        if entry and entry.key == keys.PLAN_NEEDED and entry.cites:
            return entry  # The hand-over to a plan takes the label away, but not the approval behind it.
        label = history.labelled(READY_FIX, ours_too=True)
        if entry:
            return entry if label and entry.labels[READY_FIX] else None
        # Another triage tool may share our identity. It has no more say over a stranger's issue than we have.
        by_tool = triage and not triage.entry and (triage.route.label or history.trust.is_ours(triage.comment))
        return label if by_tool and self.is_maintainers_text else None

    # Whose text it is.

    def edited_by_stranger_since(self, source: Source | None) -> bool:
        """Whether someone who is no maintainer changed the title or body. An edit in the same second may be later."""
        history = self._history
        renames = [event.actor for event in history.after(source, history.events(EventKind.RENAMED))]
        edits = [edit.actor for edit in history.snapshot.body_edits if not source or edit.at >= source.at]
        return not all(map(history.trust.is_maintainer, renames + edits))

    @property
    def is_maintainers_text(self) -> bool:
        """Whether only maintainers wrote and edited the issue."""
        history = self._history
        return history.trust.is_maintainer(history.snapshot.author) and not self.edited_by_stranger_since(None)
