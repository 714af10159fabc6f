"""The leases on an item, what came of them, and what they cost."""

from contextlib import suppress
from datetime import timedelta
from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.records import NewerFormat, entries_in
from pipeline.journal.timeline import Moment, last
from pipeline.protocol import keys
from pipeline.protocol.entries import Entry, Failure, Opened, Prepared, Pushed, Started
from pipeline.protocol.keys import Key
from pipeline.protocol.labels import HOLD
from pipeline.protocol.questions import CommentsSince, RunById
from pipeline.protocol.snapshot import Comment, EventKind
from pipeline.protocol.tasks import Task
from pipeline.protocol.usage import Usage
from pipeline.protocol.worker import Worker
from pipeline.state.agent_runs import AgentRuns, Refusal
from pipeline.state.commands import Commands

DAY = timedelta(days=1)


class WorkLog:
    """An item's leases. A restart voids them, and so the count of attempts, but not what they cost."""

    def __init__(self, history: History, commands: Commands, worker: Worker) -> None:
        self._history, self._commands, self._worker = history, commands, worker

    @property
    def latest_lease(self) -> Started | None:
        """The latest lease, except those for answering a question."""
        return last(lease for lease in self._history.chain.all(Started) if lease.task is not Task.ASK)

    def lease(self, key: Key) -> Started | None:
        """The latest lease on this work."""
        return self._history.chain.last(Started, key)

    def leases(self, key: Key) -> list[Started]:
        return self._history.chain.all(Started, key)

    def leases_ever(self, key: Key) -> list[Started]:
        """All leases on this work, including those that a restart has voided."""
        return self._history.ever.all(Started, key)

    def live_lease_to_open(self, prepared: Prepared) -> Started | None:
        """The lease under which this commit's pull request may be opened. A refusal ends it."""
        chain, key = self._history.chain, keys.opening(prepared.id)
        lease = last(each for each in chain.all(Started) if each.id == prepared.lease or each.key == key)
        return (
            lease if lease and self._history.is_after(lease, chain.last(Failure, key)) and self.is_live(lease) else None
        )

    def attempts(self, series: Key) -> list[Started]:
        return [lease for lease in self._history.chain.all(Started) if lease.series == series]

    def counted_attempts(self, series: Key, key: Key) -> list[Started]:
        """The attempts that count towards the limit: not those that something else cut short. `key` is today's work."""

        def counts(lease: Started) -> bool:
            failure = self.failure_of(lease)
            if failure and (failure.is_of_the_base or failure.model_unavailable):
                return False
            return lease.key == key or not self._was_overtaken(lease)

        return list(filter(counts, self.attempts(series)))

    def _was_overtaken(self, lease: Started) -> bool:
        """Whether a maintainer changed what was wanted before this attempt had its result."""
        history, failure = self._history, self.failure_of(lease)
        if self.commits_of(lease) or (self.has_result(lease) and not (failure and failure.cause == "stale")):
            return False
        following = next(iter(history.after(lease, history.chain)), None)
        return lease.task.opens_pull or bool(history.before(following, history.after(lease, history.commands)))

    def refusals(self, series: Key) -> list[Refusal]:
        """The last attempts in a row whose model was unavailable."""
        found: list[Refusal] = []
        for lease in self.attempts(series):
            failure = self.failure_of(lease)
            found = [*found, Refusal(lease, failure)] if failure and failure.model_unavailable else []
        return found

    def unfinished_changes(self, task: Task, branch: str | None) -> list[Started]:
        """The attempts at this task that have led to no commit on this head, or to no pull request. Newest first."""
        history, pull = self._history, self._history.snapshot.pull
        entries = history.on_head if pull else history.chain
        ends: list[Moment | None] = [entries.last(Pushed), entries.last(Opened), history.merge]
        leases = history.after(history.latest(*ends), entries.all(Started))
        if pull:  # It may have work for several other branches.
            leases = [lease for lease in leases if lease.branch == branch]
        return [lease for lease in reversed(leases) if lease.task is task and lease.agent]

    def has_met_red_base(self, key: Key) -> bool:
        return any(failure.is_of_the_base for failure in self._history.chain.all(Failure, key))

    def has_result(self, lease: Started) -> bool:
        return bool(self._history.chain.ending(lease.id, Entry))

    def failure_of(self, lease: Started) -> Failure | None:
        return self._history.chain.ending(lease.id, Failure)

    def last_failure(self, key: Key) -> Failure | None:
        return self._history.chain.last(Failure, key)

    def is_newest(self, entry: Entry) -> bool:
        """Whether nothing has been recorded since."""
        return last(self._history.chain) == entry

    def commits_of(self, lease: Started) -> list[str]:
        """The commits that were recorded under this lease, to be pushed."""
        return [prepared.commit for prepared in self._history.chain.all(Prepared) if prepared.lease == lease.id]

    # Who holds a lease.

    def is_mine(self, lease: Started) -> bool:
        return lease.worker == self._worker.id or self._is_taken_up(lease)

    def keeps_others_out(self, lease: Started) -> bool:
        """Whether no other worker can take the same lease. An edit of the card may overwrite another's."""
        return lease.has_own_comment or self._worker.is_alone

    def _is_taken_up(self, lease: Started) -> bool:
        return lease.worker != self._worker.id and self._worker.outcome_of(lease.id) is not None

    def is_here(self, lease: Started) -> bool:
        """Whether the lease is one of this item's agent runs."""
        return any(each.id == lease.id for each in self.agent_runs)

    def is_live(self, lease: Started) -> bool:
        """Whether the lease's worker may still be working."""
        if self._history.snapshot.now >= lease.deadline and not self._is_taken_up(lease):  # gate: lease-deadline
            return False
        if not self._history.is_after(lease, self._history.journal.restart) or self.has_result(lease):
            return False
        if self._history.after(lease, self.leases(lease.key)):
            return False
        if self.is_mine(lease):
            return True
        if self._is_called_off(lease):
            return False
        if lease.run is None:
            return True
        run = self._history.ask(RunById(lease.run))
        return run is None or (run.conclusion is None and run.attempt == lease.attempt)

    def _is_called_off(self, lease: Started) -> bool:
        """Whether a hold or a close has ended the lease.

        Its worker may then write nothing, not even that it stopped.
        """
        if not lease.needs_job or self.commits_of(lease):
            return False
        history = self._history
        stops: list[Moment] = [*history.events(EventKind.LABELED, subject=HOLD), *history.events(EventKind.CLOSED)]
        if lease.run is None:  # Outside Actions there is no run to ask about, so a maintainer can say that it died.
            stops += (command for command in self._commands.unanswered if command.name == "retry")
        return bool(history.after(lease, stops))

    @property
    def abandoned_branch(self) -> str | None:
        """The branch of this worker's last lease, if nothing came of that."""
        lease = last(filter(self.is_mine, self._history.ever.all(Started)))
        return lease.branch if lease and not self._history.ever.ending(lease.id, Entry) else None

    # Cost.

    @cached_property
    def agent_runs(self) -> list[Started]:
        return [lease for lease in self._history.ever.all(Started) if lease.agent]

    @cached_property
    def paid(self) -> dict[int, float | None]:
        """What each lease's agent cost, in dollars. None if it did not say."""
        return dict(entry.paid for entry in self._history.ever if entry.paid)

    @cached_property
    def used(self) -> dict[int, tuple[Usage, ...]]:
        """What each lease's agents used, by agent and model."""
        return {entry.paid[0]: entry.used for entry in self._history.ever if entry.paid}

    @cached_property
    def runs_in_repository(self) -> AgentRuns:
        """The agent runs of every item whose comments have changed in the last day."""
        history, since = self._history, self._history.snapshot.now - DAY
        recent = history.ask(CommentsSince(since.replace(minute=0, second=0, microsecond=0)))
        ours = (comment for comment in recent if history.trust.is_identity(comment.actor))
        return AgentRuns([*(entry for comment in ours for entry in _entries_in(comment)), *history.ever])

    @property
    def runs_today(self) -> int:
        return self.runs_in_repository.count_since(self._history.snapshot.now - DAY)


def _entries_in(comment: Comment) -> tuple[Entry, ...]:
    with suppress(NewerFormat, ValueError):
        return entries_in(comment)
    return ()
