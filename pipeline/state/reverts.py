"""Whether a merged pull request is on the default branch or reverted, and a maintainer's wish to revert it.

The branch's commits and files decide. A message, a branch's name or our own record is only a reason to look.
"""

from collections.abc import Iterator
from functools import cached_property

from pipeline.journal.history import HeardCommand, History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol import reverts
from pipeline.protocol.entries import Opened, Reverted
from pipeline.protocol.questions import Change, Contains, FullSha, Presence, PresenceOf, Revert, RevertsSince, Tip
from pipeline.protocol.snapshot import EventKind, Pull
from pipeline.protocol.tasks import Task

MAX_NAMED_COMMITS = 20  # Of the commits that one message names. Each costs a request.


class Reverts:
    def __init__(self, history: History, pull: Pull) -> None:
        self._history, self._pull = history, pull
        self._repository = history.snapshot.repository

    @property
    def recorded(self) -> Reverted | None:
        """Our entry about a revert. Reading it takes no request, and it stands even if the change lands again."""
        return self._history.ever.last(Reverted)

    @cached_property
    def change(self) -> Change:
        """What the merge brought to its base."""
        history, pull = self._history, self._pull
        commits = frozenset(event.subject for event in history.events(EventKind.COMMITTED) if event.subject)
        return Change(pull.merge_commit or "", history.snapshot.number, pull.head, commits | {pull.head})

    @property
    def merge_is_on_branch(self) -> bool:
        """Whether the default branch's history has the merge commit. A force push can take it away."""
        return self._has_merge(self._repository.default_branch, self._repository.tip)

    def _has_merge(self, branch: str, tip: str) -> bool:
        merge = self.change.commit
        if merge == tip or self._history.ask(Contains(tip, merge)):
            return True
        true_tip = self._history.ask(Tip(self._repository.name, branch))  # The API may lag behind the merge.
        return true_tip is not None and self._history.ask(Contains(true_tip, merge))

    @property
    def presence(self) -> Presence:
        """How much of the change the default branch's files have now."""
        return self.presence_on(self._repository.default_branch, self._repository.tip)

    def presence_on(self, branch: str, tip: str) -> Presence:
        merge = self.change.commit
        if merge == tip or not self._history.ask(Contains(tip, merge)):
            return Presence.WHOLE if self._has_merge(branch, tip) else Presence.UNDONE
        return self._presence(self.change, tip)

    @cached_property
    def on_default_branch(self) -> Revert | None:
        """The revert that has undone the whole change, unless the change has been put back."""
        standing = self._standing_reverts
        whole = (each for each in standing if self._presence(self.change, each.commit) is Presence.UNDONE)
        # A rebase gives commits new SHAs, so the revert that completes the others may name none that we know.
        return next(whole, None) or (standing[0] if standing and self.presence is Presence.UNDONE else None)

    @property
    def partial(self) -> Revert | None:
        """A revert that has undone only a part of the change."""
        return None if self.on_default_branch else next(iter(self._standing_reverts), None)

    @cached_property
    def _standing_reverts(self) -> list[Revert]:
        change = self.change
        claims = reverts.claiming(self.recent, change.pull, self._pull.branch, {change.commit, *change.commits})
        return [claim for claim in claims if self.merge_is_on_branch and self.takes_out(claim, change)]

    def takes_out(self, revert: Revert, change: Change) -> bool:
        """Whether the files confirm the revert: it left all or part of the change undone, and so it has stayed."""
        now = self._presence(change, self._repository.tip)
        if now is Presence.WHOLE or not self._presence(change, revert.commit).lacks_some:  # gate: files-show-revert
            return False
        # Where later work has rewritten the lines, the tip cannot show whether the change was put back first.
        undoing = reverts.claiming(self.recent, revert.pull, revert.branch, [revert.commit])
        return now.lacks_some or all(self._presence(change, each.commit) is not Presence.WHOLE for each in undoing)

    def changes_named(self, commits: tuple[str, ...], within: str) -> Iterator[Change]:
        """The changes of those commits that are in the history of `within`. A message may abbreviate their SHAs."""
        for named in commits[:MAX_NAMED_COMMITS]:
            commit = named if len(named) == len(within) else self._history.ask(FullSha(named))
            if commit and self._history.ask(Contains(within, commit)):
                yield Change(commit)

    def _presence(self, change: Change, commit: str) -> Presence:
        return self._history.ask(PresenceOf(change, commit))

    @cached_property
    def recent(self) -> tuple[Revert, ...]:
        """What claims to be a revert, of anything, on the default branch since about the time of the merge."""
        pull, repository = self._pull, self._repository
        if not pull.merged_at or pull.merge_commit in (None, repository.tip) or pull.base != repository.default_branch:
            return ()
        return self._history.ask(RevertsSince(pull.merged_at))

    @property
    def requests(self) -> list[HeardCommand]:
        return self._history.heard(self._history.ever, "revert")

    @property
    def open_request(self) -> HeardCommand | None:
        """The `revert` that has no pull request yet, unless a `close` has called it off."""
        history, request = self._history, last(self.requests)
        ends: list[Moment | None] = [self.opened, *history.ever.heard("close")]
        return request if request and not self.recorded and history.is_after(request.entry, *ends) else None

    @property
    def opened(self) -> Opened | None:
        """The last pull request that we opened to revert this one."""
        return last(each for each in self._history.ever.all(Opened) if each.task is Task.REVERT)
