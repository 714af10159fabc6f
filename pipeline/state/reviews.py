"""Verdicts, passes and requests on a pull request. The latest of them says how the review of its head stands."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise, takewhile

from pipeline.interop import review_proof
from pipeline.journal.history import History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Asked, Declined, Heard, Opened, Requested, Started, Verdict
from pipeline.protocol.snapshot import Pull
from pipeline.protocol.status import ReviewState
from pipeline.protocol.tasks import Task
from pipeline.settings import Config
from pipeline.state.change_requests import ChangeRequests

FIRST = "first"  # The cause of the review that every new head gets.

_BY_COMMAND = {
    "review": ReviewState.DUE,
    "dispute": ReviewState.DUE,
    "pass": ReviewState.PASSED,
    "fix": ReviewState.REWORK_ASKED,
}


@dataclass(frozen=True)
class ReviewChange:
    """A change in how the review of the head stands."""

    state: ReviewState
    cause: str  # Names the entry or the command behind it.
    moment: Moment | None = None
    command: Command | None = None


@dataclass(frozen=True)
class ReviewResult:
    """A verdict or a maintainer's pass, on any head."""

    source: Verdict | Command | Asked
    head: str
    epoch: str
    passed: bool
    defaults: tuple[str, ...]  # The `ship` options that were offered with it.

    @property
    def at(self) -> datetime:
        return self.source.at


def replacement_in(results: list[ReviewResult]) -> ReviewResult | None:
    """The pass with which the last head that passed took the place of another, if it did."""
    passes = [result for result in results if result.passed]
    return last(later for earlier, later in pairwise(passes) if earlier.head != later.head)


class Reviews:
    def __init__(self, history: History, pull: Pull, config: Config, requests: ChangeRequests) -> None:
        self._history, self._pull, self._config, self._requests = history, pull, config, requests

    # Verdicts.

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """Our verdicts and other reviewers', on any head since the last restart, oldest first."""
        return sorted([*self._history.chain.all(Verdict), *self._by_others], key=self._history.sort_key)

    @cached_property
    def _by_others(self) -> list[Verdict]:
        return review_proof.read_verdicts(self._history, self._pull.base, self._config.merge.defaults)

    @cached_property
    def _on_head(self) -> list[Verdict]:
        on_this_commit = (verdict for verdict in self.verdicts if verdict.head == self._pull.head)  # gate: verdict-head
        return [verdict for verdict in on_this_commit if verdict.epoch == self._history.epoch]

    @property
    def verdict(self) -> Verdict | None:
        """The latest verdict on this head, in this epoch."""
        return last(self._on_head)

    @property
    def ours_ever(self) -> list[Verdict]:
        """All verdicts that we gave, including those before a restart."""
        return self._history.ever.all(Verdict)

    @property
    def used(self) -> int:
        """The number of verdicts that count towards `review.max-reviews`."""
        return sum(verdict.counted for verdict in self.ours_ever)

    @property
    def ours_on_head(self) -> list[Verdict]:
        return self._history.on_head.all(Verdict)

    @property
    def last_unquestioned(self) -> Verdict | None:
        """The last verdict, if it is a full review of ours and nothing has called for another since."""
        history, verdict = self._history, last(self.verdicts)
        if not verdict or verdict.one_off or not verdict.diff_id or self.results[-1].head != verdict.head:
            return None
        asked = history.chain.heard("review", "dispute")
        disagrees = any(loser.passed != verdict.passed for loser in history.lost.all(Verdict, verdict.key))
        return None if disagrees or history.after(verdict, asked) else verdict

    @property
    def has_begun(self) -> bool:
        return any(lease.task is Task.REVIEW for lease in self._history.on_head.all(Started))

    def epoch_sha256(self) -> str:
        return review_proof.epoch_sha256(self._history, self._pull.head)

    def transition(self, answered: Verdict | Started) -> str:
        return review_proof.transition(self._history, self._pull.head, answered)

    def transition_trailer(self, answered: Verdict | Started) -> str:
        return review_proof.transition_trailer(self._pull.head, self.transition(answered))

    # Verdicts and passes together.

    @cached_property
    def results(self) -> list[ReviewResult]:
        """Every verdict and every maintainer's `pass`, oldest first."""
        found = [ReviewResult(v, v.head or "", v.epoch, v.passed, v.defaults) for v in self.verdicts]
        for command, heard in self._history.heard(self._history.chain, "pass"):
            found.append(ReviewResult(command, heard.head or "", heard.epoch, True, heard.defaults))
        return sorted(found, key=lambda result: self._history.sort_key(result.source))

    def results_before(self, moment: Moment) -> list[ReviewResult]:
        return [each for each in self.results if self._history.is_after(moment, each.source)]  # gate: prior-verdict

    def blocked_since(self, moment: Moment) -> bool:
        """Whether a review of any head has asked for changes since."""
        return any(not result.passed and self._history.is_after(result.source, moment) for result in self.results)

    # How the head stands.

    @cached_property
    def changes(self) -> list[ReviewChange]:
        """Each change in how this head's review stands, oldest first. The first says that a review is due."""
        found = [ReviewChange(ReviewState.DUE, FIRST), *self._by_verdicts(), *self._by_commands(), *self._by_declines()]
        found += self._by_vanished_commands()
        found += self._by_requests_for_changes()
        found += (ReviewChange(ReviewState.DUE, str(each.id), each) for each in self._history.on_head.all(Requested))
        return sorted(found, key=lambda change: self._history.sort_key(change.moment))

    @property
    def state(self) -> ReviewState:
        return self.changes[-1].state

    @property
    def rework_requests(self) -> list[ReviewChange]:
        """The `fix` commands and the requests for changes that nothing has followed."""
        return list(takewhile(lambda change: change.state is ReviewState.REWORK_ASKED, reversed(self.changes)))[::-1]

    @property
    def before_rework_requests(self) -> ReviewChange:
        """How the review stood before the open requests for a rework."""
        return self.changes[-1 - len(self.rework_requests)]

    def state_before(self, command: Command) -> ReviewState:
        earlier = [change for change in self.changes if self._history.is_after(command, change.moment)]
        return earlier[-1].state

    def _by_verdicts(self) -> Iterator[ReviewChange]:
        for verdict in self._on_head:
            yield ReviewChange(ReviewState.PASSED if verdict.passed else ReviewState.BLOCKED, str(verdict.id), verdict)
            # A verdict that lost the race and disagrees calls for another review.
            for loser in self._history.lost.all(Verdict, verdict.key):
                if loser.passed != verdict.passed:  # gate: verdicts-disagree
                    yield ReviewChange(ReviewState.DUE, str(loser.id), self._history.latest(loser, verdict))

    def _by_commands(self) -> Iterator[ReviewChange]:
        history = self._history
        # A rework that was declined with nothing at stake, or went into another pull request, changes nothing here.
        dropped = last(declined for declined in history.on_head.all(Declined) if declined.minor)
        repaired_apart = last(each for each in history.on_head.all(Opened) if each.task is Task.REPAIR)
        by_others = [verdict for verdict in self._by_others if verdict.head == self._pull.head]
        for command, heard in history.heard(history.on_head, *_BY_COMMAND):
            if command.name == "fix" and any(history.is_after(each, heard) for each in (dropped, repaired_apart)):
                continue
            # Another reviewer answers the command itself, and does not wait for our entry about it.
            answered_meanwhile = history.before(heard, history.after(command, by_others))
            yield ReviewChange(
                _BY_COMMAND[command.name], command.ref, command if answered_meanwhile else heard, command
            )

    def _by_requests_for_changes(self) -> Iterator[ReviewChange]:
        history = self._history
        standing = {review.node for review in self._requests.standing}
        dropped = last(declined for declined in history.on_head.all(Declined) if declined.minor)
        for heard in history.after(dropped, history.on_head.all(Heard)):
            if heard.cites and heard.cites in standing:
                yield ReviewChange(ReviewState.REWORK_ASKED, heard.cites, heard)

    def _by_vanished_commands(self) -> Iterator[ReviewChange]:
        """The reviews that a maintainer asked for in a comment that no longer counts. They stay due."""
        present = {command.ref for command in self._history.commands}
        for heard in self._history.on_head.heard("review"):
            if heard.cites and heard.cites not in present:  # gate: review-stays-asked
                yield ReviewChange(ReviewState.DUE, heard.cites, heard)

    def _by_declines(self) -> Iterator[ReviewChange]:
        for declined in review_proof.read_declines(self._history, self._pull.head):
            if declined.epoch == self._history.epoch:
                yield ReviewChange(ReviewState.REWORK_DECLINED, str(declined.id), declined)

    # What people have asked of the reviewer.

    @property
    def new_focuses(self) -> list[str]:
        """What was asked to be looked at since the last verdict."""
        history = self._history
        typed = [
            c.note for c, heard in history.heard(history.chain, "review") if history.is_after(heard, *self.verdicts)
        ]
        return typed + [each.focus for each in history.after(last(self.verdicts), history.chain.all(Requested))]

    @property
    def new_objections(self) -> list[Command]:
        history = self._history
        disputes = history.heard(history.on_head, "dispute")
        return [command for command, heard in disputes if history.is_after(heard, *self.verdicts)]

    def was_requested_with(self, focus: str) -> bool:
        return any(request.focus == focus for request in self._history.on_head.all(Requested))

    @property
    def was_disputed(self) -> bool:
        return bool(self._history.on_head.heard("dispute"))

    def limit_said_before(self, moment: Moment) -> Asked | None:
        """Our comment that the review limit is reached, if no verdict or pass came between it and that moment."""
        history = self._history
        # After a further push the stop is only recorded, and a bare `ship` must not slide to a commit it did not name.
        stops = (each for each in history.chain.all(Asked) if each.key.is_review_limit and each.shown)
        said, result = last(history.before(moment, stops)), last(self.results_before(moment))
        return said if history.is_after(said, result.source if result else None) else None

    def had_stopped_before(self, command: Command) -> bool:
        """Whether we had said, before the command, that the review of this head could not continue."""
        stops = (asked for asked in self._history.on_head.all(Asked) if asked.key.is_for(Task.REVIEW))
        return bool(self._history.before(command, stops))
