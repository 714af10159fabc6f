"""The commits that were pushed for an issue, and the pull requests that came of them."""

from datetime import datetime

from pipeline.journal.history import History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol import keys
from pipeline.protocol.entries import Opened, Prepared, Settled, Started
from pipeline.protocol.keys import Key
from pipeline.protocol.snapshot import EventKind
from pipeline.protocol.tasks import Task
from pipeline.protocol.text import marker


def marked_task(body: str, issue: int) -> Task | None:
    """Whether our marker in a pull request's body calls it this issue's fix or its plan. None without a marker."""
    found = marker(body, rf"(fix|plan) issue={issue}")
    return Task(found[1]) if found else None


class IssuePulls:
    """The issue's commits and pull requests. A restart forgets none of them."""

    def __init__(self, history: History) -> None:
        self._history = history

    # Commits.

    @property
    def commits(self) -> list[Prepared]:
        return self._history.ever.all(Prepared)

    def commit_on(self, branch: str) -> Prepared | None:
        return last(prepared for prepared in self.commits if prepared.branch == branch)

    def branch_for(self, key: Key) -> str | None:
        """The branch that an earlier attempt at this work claimed."""
        lease = self._history.ever.last(Started, key)
        return lease.branch if lease else None

    def is_settled(self, prepared: Prepared) -> bool:
        """Whether a pull request has ended since this commit was recorded."""
        return self._history.is_after(self._history.ever.last(Settled), prepared)

    @property
    def current_commit(self) -> Prepared | None:
        """The latest commit, until its pull request has ended."""
        prepared = last(self.commits)
        return prepared if prepared and not self.is_settled(prepared) else None

    @property
    def current_commit_since_restart(self) -> Prepared | None:
        chain = self._history.chain
        prepared = chain.last(Prepared)
        return prepared if self._history.is_after(prepared, chain.last(Settled)) else None

    # Pull requests.

    def opened_for(self, prepared: Prepared) -> Opened | None:
        return self.last_opened if self._history.is_after(self.last_opened, prepared) else None

    @property
    def last_opened(self) -> Opened | None:
        return self._history.ever.last(Opened)

    @property
    def latest(self) -> int | None:
        """The number of the last pull request that we know of."""
        entries: list[Opened | Settled | None] = [self.last_opened, self._history.ever.last(Settled)]
        entry = self._history.latest(*entries)
        return entry.pull if entry else None

    def endings(self, pull: int) -> list[Settled]:
        """The entries about that pull request's end. There can be two: it may be closed, reopened and merged."""
        return [settled for settled in self._history.ever.all(Settled) if settled.pull == pull]

    def revert_of(self, pull: int) -> Settled | None:
        return last(settled for settled in self.endings(pull) if settled.key == keys.REVERTED)

    def is_untouched_since(self, settled: Settled) -> bool:
        """Whether nobody has closed or reopened the issue since."""
        return not self._history.after(settled, self._history.events(EventKind.CLOSED, EventKind.REOPENED))

    @property
    def fix_that_did_not_last(self) -> int | None:
        """The last merged pull request after which the issue was open again."""
        ended = last(each for each in self._history.ever.all(Settled) if each.key in (keys.REOPENED, keys.REVERTED))
        return ended.pull if ended else None

    @property
    def merged_parts(self) -> list[Settled]:
        """The pull requests that did a part of the issue, except those that were reverted."""
        return [each for each in self._history.ever.all(Settled) if each.is_part and not self.revert_of(each.pull)]

    @property
    def has_merged_plan(self) -> bool:
        plans = (opened for opened in self._history.ever.all(Opened) if opened.task is Task.PLAN)
        return any(settled.merged for plan in plans for settled in self.endings(plan.pull))

    def all_predate(self, moment: Moment) -> bool:
        """Whether every commit and pull request came before that moment."""
        return self._history.is_after(moment, *self.commits, self.last_opened)

    def reopened_since(self, time: datetime) -> bool:
        """Whether the issue was reopened at that time or later."""
        return any(event.at >= time for event in self._history.events(EventKind.REOPENED))
