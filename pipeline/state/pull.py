"""The state of a pull request."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Self

from pipeline.journal.timeline import ENDS_EPOCH, Moment, last
from pipeline.protocol import keys
from pipeline.protocol.branches import source_of
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import (
    Asked,
    DeadEnd,
    Entry,
    Heard,
    Intent,
    Noted,
    Opened,
    Prepared,
    Pushed,
)
from pipeline.protocol.keys import Key
from pipeline.protocol.reverts import our_branch, pull_named_by
from pipeline.protocol.snapshot import EventKind, Login, Snapshot, is_bot
from pipeline.protocol.tasks import Task
from pipeline.protocol.text import marker
from pipeline.protocol.worker import Worker
from pipeline.settings import Config
from pipeline.state.after_merge import AfterMerge
from pipeline.state.backports import Backports
from pipeline.state.change_requests import ChangeRequests
from pipeline.state.checks import Checks
from pipeline.state.dispatches import Dispatches
from pipeline.state.findings import Findings
from pipeline.state.interruptions import Interruption
from pipeline.state.issue import IssueState
from pipeline.state.issue_pulls import marked_task
from pipeline.state.item import ItemState
from pipeline.state.merges import Merges
from pipeline.state.production import Deployer, Production
from pipeline.state.pull_commits import PullCommits
from pipeline.state.references import referred_to
from pipeline.state.reverts import Reverts
from pipeline.state.reviews import Reviews
from pipeline.state.ship import ShipRequest, ShipRequests
from pipeline.state.threads import Threads


class PullState(ItemState):
    is_pull = True

    def __init__(
        self, snapshot: Snapshot, config: Config, worker: Worker, pending: tuple[Entry, ...] | None = None
    ) -> None:
        super().__init__(snapshot, config, worker, pending)
        pull, history = snapshot.pull, self._history
        assert pull, "an issue has an IssueState"
        self.base_rules = pull.base_rules

        self.head = pull.head
        self.head_message = pull.head_message
        self.head_repository = pull.head_repository
        self.branch = pull.branch
        self.branch_exists = pull.branch_exists
        self.base = pull.base
        self.base_tip = pull.base_tip
        self.base_may_be_red = pull.base_may_be_red
        self.into_default = pull.base == snapshot.repository.default_branch
        self.is_fork = pull.fork
        self.maintainer_can_modify = pull.maintainer_can_modify
        self.is_draft = pull.draft
        self.conflicts = pull.conflicts
        self.is_behind = pull.behind
        self.may_be_behind = pull.may_be_behind
        self.review_rule = pull.review_rule
        self.lacks_approval = pull.lacks_approval
        self.needs_queue = pull.queue_required
        self.is_queued = pull.queued
        self.merge_commit = pull.merge_commit
        self.merged_at = pull.merged_at

        self.commits = PullCommits(history, pull)
        self.checks = Checks(history, pull, config, worker, self.stops)
        self.ship_requests = ShipRequests(history, self.commands, config.merge.ship_on_approve)
        self.change_requests = ChangeRequests(history, self.commands, self.ship_requests)
        self.reviews = Reviews(history, pull, config, self.change_requests)
        self.findings = Findings(history, self.reviews)
        self.threads = Threads(history, pull.threads)
        self.merges = Merges(
            history, pull, self.commands, self.ship_requests, self.stops, self._was_merged_over_objection
        )
        self.reverts = Reverts(history, pull)
        self.backports = Backports(history)
        self.dispatches = Dispatches(history, pull, self.merges, self.stops)
        self.after_merge = AfterMerge(history, self.merges, self.dispatches, self._settings_at_merge)
        self.production = Production(history, config, self._deployer)

    @property
    def epoch(self) -> str:
        return self._history.epoch

    def _stamp(self) -> dict[str, object]:
        return {**super()._stamp(), "head": self.head, "epoch": self.epoch}

    # Whose it is.

    @cached_property
    def issue(self) -> IssueState | None:
        """The issue that our own pull request is for: our marker names it, or it has an entry about our push."""
        issue = self.other(self._issue_number, IssueState) if self._issue_number else None
        is_marked = issue and marked_task(self.body, issue.number)  # gate: marker-owns
        return issue if issue and (is_marked or issue.pulls.commit_on(self.branch)) else None

    @property
    def _issue_number(self) -> int | None:
        if self.is_fork or not self.trust.is_identity(self.author):
            return None
        named = re.fullmatch(r"fix/(\d{1,9})(?:-\d+)?", self.branch) or marker(self.body, r"plan issue=(\d{1,9})")
        return int(named[1]) if named else None

    @property
    def has_lost_its_issue(self) -> bool:
        """Whether the issue that we opened it for has been deleted or transferred."""
        return bool(self._issue_number and marked_task(self.body, self._issue_number) and not self.issue)

    @cached_property
    def undone(self) -> "PullState | None":
        """The merged pull request that its branch is named as the revert of."""
        number = None if self.is_fork else pull_named_by(self.branch)
        other = self.other(number, PullState) if number and number < self.number else None
        return other if other and other.is_merged else None

    @cached_property
    def source(self) -> "PullState | None":
        """The pull request that we opened this one to revert, to backport or to repair."""
        named = source_of(self.branch) if self.trust.is_identity(self.author) and not self.is_fork else None
        other = self.other(named.pull, PullState) if named and named.pull < self.number else None
        if not named or not other or not (other.is_merged or named.kind == "repair"):
            return None
        is_recorded = any(prepared.branch == self.branch for prepared in other.commits.ours)
        return other if is_recorded or marker(self.body, f"{named.kind} pr={other.number}") else None

    def _source_if(self, kind: str) -> "PullState | None":
        named = source_of(self.branch)
        return self.source if named and named.kind == kind else None

    @property
    def is_our_revert(self) -> bool:
        return self._source_if("revert") is not None

    @property
    def backport_of(self) -> "PullState | None":
        """The pull request that this is our backport of, while it goes into the branch that was asked for."""
        named = source_of(self.branch)
        return self._source_if("backport") if named and named.target == self.base else None  # gate: backport-base

    @property
    def repair_of(self) -> "PullState | None":
        """The bot's pull request whose commits this holds, with our repair on top."""
        return self._source_if("repair")

    @property
    def command_behind(self) -> Command | None:
        """The maintainer's `revert` or `backport` for which we opened this pull request."""
        if source := self._source_if("revert"):
            asked = (each.command for each in source.reverts.requests)
            return next((each for each in asked if our_branch(source.number, each.comment.id) == self.branch), None)
        backport = self.backport_of.backports.on(self.branch) if self.backport_of else None
        return backport.command if backport else None

    @property
    def is_stacked(self) -> bool:
        """Whether the pull request goes into a branch that we do not merge into."""
        return not self.into_default and not self.backport_of

    @property
    def is_another_bots(self) -> bool:
        return is_bot(self.author) and not self.is_ours

    @property
    def is_ours(self) -> bool:
        """Whether the pipeline opened this pull request."""
        return bool(self.issue or self.source)

    @cached_property
    def last_maintainer(self) -> str | None:
        source = self.source or self.undone
        return super().last_maintainer or (source.last_maintainer if source else None)

    @property
    def with_its_issue(self) -> Sequence[ItemState]:
        return [self, self.issue] if self.issue else [self]

    @property
    def first_commit(self) -> Prepared | None:
        """Our commit with which this pull request was opened."""
        return last(each for each in self._commits_before_opening if each.branch == self.branch)

    @property
    def _commits_before_opening(self) -> list[Prepared]:
        return self.issue.pulls.commits if self.issue else self.source.commits.ours if self.source else []

    def closes(self, issue: int) -> bool:
        """Whether its description says "Fixes" or the like of that issue."""
        return issue in referred_to(self.body, self.repository.name, closing_only=True)

    @property
    def is_plan(self) -> bool:
        if not self.issue:
            return False
        return (self.first_commit.task if self.first_commit else marked_task(self.body, self.issue.number)) is Task.PLAN

    @property
    def was_taken_in(self) -> bool:
        """Whether a maintainer has typed `follow`, or on a bot's pull request `fix`."""
        history = self._history
        return bool(
            history.heard(history.ever, "follow") or (history.heard(history.ever, "fix") and self.is_another_bots)
        )

    @property
    def has_our_title(self) -> bool:
        return bool(self.issue) and self._only_we(each.actor for each in self._history.events(EventKind.RENAMED))

    @property
    def has_our_body(self) -> bool:
        return bool(self.issue) and self._only_we(edit.actor for edit in self.snapshot.body_edits)

    def _only_we(self, editors: Iterable[Login]) -> bool:
        """Whether the pipeline made all these edits. With a personal token we cannot tell, so the answer is no."""
        return all(self.trust.is_identity(login) and not self.trust.is_maintainer(login) for login in editors)

    # What has happened since an approval, here and on its issue.

    def interruptions_of(self, request: ShipRequest) -> list[Interruption]:
        """What maintainers have done since the request, and before any merge, that is not harmless. Oldest first."""
        given = self.interruptions.time_of(request.source)
        found = [each for item in self.with_its_issue for each in item.interruptions.by_maintainers(given)]
        intent = last(each for each in self._history.ever.all(Intent) if each.cites == request.ref)
        if intent and intent.has_looser_rules:
            found = [each for each in found if each.at > intent.at]
        return sorted(filter(self.interruptions.precedes_merge, found), key=lambda each: each.at)

    @property
    def objectors(self) -> list[str]:
        """The people whose request for changes blocks the merge under a branch rule. A `ship` cannot overrule it."""
        if not (self.snapshot.pull and self.snapshot.pull.has_objection):
            return []
        reviews = self._history.events(EventKind.CHANGES_REQUESTED)
        standing = [each.actor for each in reviews if each.actor and not self.ship_requests.is_lifted(each)]
        return list(dict.fromkeys([each for each in standing if each.lower() in self.snapshot.writers] or standing))

    @property
    def was_asked_to_approve_again(self) -> bool:
        """Whether our reply about the end of an approval has already said how to approve this head."""
        return any(entry.ends_approval and entry.shown for entry in self._history.on_head)

    def may_hide_an_objection(self, request: ShipRequest) -> bool:
        # Only a typed word overrules what came before it.
        if request.is_review and self.snapshot.unchecked_decisions:
            return True
        given = self.interruptions.time_of(request.source)
        return any(item.interruptions.may_be_hidden_since(given) for item in self.with_its_issue)

    def _was_merged_over_objection(self, request: ShipRequest) -> bool:
        """Whether something stood against the merge when it happened. A merge queue does not wait for us."""
        merge = self._history.merge
        then = self.just_before(merge, merge.at, self.config) if merge else self
        is_blocked = any(item.labels.matching(self.config.merge.blocking_labels) for item in then.with_its_issue)
        return is_blocked or bool(self.interruptions_of(request))

    def just_before(self, moment: Moment, at: datetime, config: Config) -> Self:
        earlier = super().just_before(moment, at, config)
        earlier.issue = self.issue and self.issue.at(at)
        return earlier

    # Its commits.

    def our_commit(self, commit: str) -> Prepared | None:
        """Our entry about that commit, here or on the item that this pull request was opened from."""
        return last(each for each in (*self._commits_before_opening, *self.commits.ours) if each.commit == commit)

    def was_handed_back(self, heads: Sequence[str]) -> bool:
        """Whether a maintainer has given a `fix` or a `ship` for one of these commits."""
        history = self._history
        if any(heard.entry.head in heads for heard in history.heard(history.ever, "fix")):
            return True
        # A push has no time on GitHub, so a `ship` is for these only if it names one or came after we had seen them.
        seen = next((entry for entry in history.ever if entry.head in heads), None)

        def is_for_them(request: ShipRequest) -> bool:
            result = last(self.reviews.results_before(request.source))
            if request.unknown_word or (result and result.head in heads and not result.passed):
                return False
            if sha := request.sha:
                return any(head.startswith(sha) for head in heads)
            return seen is not None and history.is_after(request.source, seen)

        return any(map(is_for_them, self.ship_requests.all))

    @property
    def unannounced_commit(self) -> Prepared | None:
        """Our commit that is the head, or was to follow it, until its push has been recorded."""
        here = [each for each in self.commits.ours if each.branch == self.branch]
        prepared = last(each for each in here if each.commit == self.head)
        prepared = prepared or last(each for each in here if each.parent == self.head)
        return prepared if prepared and not self._history.ever.ending(prepared.lease, Pushed) else None

    # The results of other work.

    @property
    def repairs_opened(self) -> list[Opened]:
        """The entries about the pull requests that we opened to repair this one, which is a bot's."""
        return [each for each in self._history.ever.all(Opened) if each.task is Task.REPAIR]

    @property
    def source_ended(self) -> Noted | None:
        """Our entry that says we are closing this repair, because the bot's pull request has ended."""
        return self._history.ever.last(Noted, keys.SOURCE_ENDED)

    def was_reopened_since(self, entry: Entry) -> bool:
        return bool(self._history.after(entry, self._history.events(EventKind.REOPENED)))

    def dead_end_since_restart(self, key: Key) -> DeadEnd | None:
        return self._history.chain.last(DeadEnd, key)

    @property
    def conflict_was_announced(self) -> bool:
        return bool(self._history.on_head.last(Asked, keys.conflict(self.head).about("")))

    @property
    def close_request(self) -> Heard | None:
        """Our entry about a `close` that no reopening or `deploy` has undone. It outlasts the maintainer's comment."""
        heard = last(self._history.ever.heard("close"))
        undoings: list[Moment | None] = [*self._history.events(EventKind.REOPENED), self.merges.typed_deploy]
        return heard if self._history.is_after(heard, *undoings) else None

    def _settings_at_merge(self) -> Config:
        return self.settings_at(self.merge_commit or self.head) or self.config

    def _deployer(self, number: int) -> Deployer | None:
        pull = self if number == self.number else self.other(number, PullState)
        if not pull or not pull.is_merged or not pull.merge_commit:
            return None
        return Deployer(pull.merge_commit, pull.dispatches, pull.merges.is_finished and not pull.merges.was_given_up)

    # Time.

    def clock(self, key: Key) -> Noted | None:
        """The entry that a wait on this head is measured from."""
        return self._history.on_head.last(Noted, key)

    @property
    def last_change(self) -> Moment | None:
        """The last entry, commit or change of state."""
        kinds = (EventKind.COMMITTED, EventKind.CLOSED, EventKind.REOPENED, EventKind.MERGED, *ENDS_EPOCH)
        changes: list[Moment | None] = [last(self._history.ever), *self._history.events(*kinds)]
        return self._history.latest(*changes)

    @property
    def closed_at(self) -> datetime | None:
        closed = last(self._history.events(EventKind.CLOSED))
        return closed.at if closed else None
