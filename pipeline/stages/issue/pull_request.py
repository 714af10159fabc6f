"""An issue and its pull request: tie them together, and settle the issue when the pull request ends."""

import re

from pipeline.messages import issue as texts
from pipeline.messages import undo
from pipeline.protocol import keys, labels
from pipeline.protocol.command_table import START_WORK_AFTER_MERGE
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Opened, Prepared, Settled
from pipeline.protocol.questions import OpenPulls, PullsFrom, PullSummary, Revert
from pipeline.protocol.snapshot import is_bot
from pipeline.protocol.steps import Reason, Step, Wait
from pipeline.protocol.tasks import Task
from pipeline.protocol.writes import AddLabels, CloseIssue, RemoveLabels, ReopenIssue
from pipeline.stages.issue.queue import priority
from pipeline.stages.ownership import is_followed
from pipeline.stages.stops import people_to_mention
from pipeline.state import IssueState, PullState
from pipeline.state.issue_pulls import marked_task
from pipeline.state.references import may_refer_to, referred_to

_WORKING = (labels.APPROVED, labels.READY_FIX, labels.IN_WORK, labels.PLAN_NEEDED, labels.PLAN_IN_REVIEW)


def track(issue: IssueState) -> Step | None:
    """The issue's step while it has a pull request."""
    prepared = issue.pulls.current_commit
    if not prepared:
        return None
    is_plan = prepared.task is Task.PLAN
    if opened := issue.pulls.opened_for(prepared):
        pull = issue.other(opened.pull, PullState)
        if pull and pull.is_open:
            return texts.in_pull(pull.number)
        is_asked = pull and any(command.name in START_WORK_AFTER_MERGE for command in pull.commands.waiting_since(None))
        is_shipping = is_asked or (pull and labels.SHIPPING in pull.labels)
        return settle(issue, opened.pull, pull, is_plan) or (texts.in_pull(opened.pull) if is_shipping else None)
    from_branch = issue.ask(PullsFrom(prepared.branch))
    if not from_branch:
        return None
    newest = from_branch[-1]
    if newest.state == "open":
        return _link(issue, prepared, newest)
    return settle(issue, newest.number, issue.other(newest.number, PullState), is_plan)


def _link(issue: IssueState, prepared: Prepared, pull: PullSummary) -> Step:
    if not issue.is_open or not issue.approval:
        return texts.withdrawn_after_pull(pull.number)
    label = priority(issue).label
    if label not in pull.labels:
        return AddLabels(pull.number, (label,))
    is_plan = prepared.task is Task.PLAN
    change = {labels.PLAN_IN_REVIEW: True, labels.PLAN_NEEDED: False} if is_plan else {labels.IN_WORK: True}
    change[labels.NEEDS_DECISION] = False
    entry = Opened(pull=pull.number, task=prepared.task, ends=prepared.lease, labels=change)
    return issue.note(entry, texts.in_work(pull.number, is_plan))


def settle(issue: IssueState, number: int, pull: PullState | None, is_plan: bool) -> Step | None:
    """The issue's next step after its pull request has ended. `pull` is None if that was deleted."""
    merged_at = pull.merged_at if pull else None
    if any(ending.merged == bool(merged_at) for ending in issue.pulls.endings(number)):
        return None
    if merged_at and is_plan:
        landed = {labels.PLAN_IN_REVIEW: False, labels.PLAN_NEEDED: False}
        return issue.note(Settled(pull=number, merged=True, labels=landed), texts.settled(number))
    if not issue.is_open:
        left = issue.labels.present.intersection((*_WORKING, labels.NEEDS_DECISION))
        return RemoveLabels(issue.number, tuple(sorted(left))) if left else None
    if not merged_at:
        return _after_close(issue, number, pull, is_plan)
    if pull and not pull.closes(issue.number):  # gate: part-stays-open
        return _after_part(issue, pull)
    if issue.pulls.reopened_since(merged_at):
        entry = Settled(key=keys.REOPENED, pull=number, merged=True, labels={labels.IN_WORK: False})
        return issue.note(entry, texts.settled(number))
    # A repository can switch closing keywords off, and merges by bots have been seen to leave issues open.
    return CloseIssue(issue.number)


def _after_close(issue: IssueState, number: int, pull: PullState | None, is_plan: bool) -> Step:
    off = dict.fromkeys(_WORKING, False)
    if pull and _approved_since_close(issue, pull):  # gate: close-spends-approval
        del off[labels.APPROVED]
        return issue.note(Settled(key=keys.APPROVED_ANEW, pull=number, merged=False, labels=off), texts.afresh(number))
    entry = Settled(pull=number, merged=False, labels=off | {labels.NEEDS_DECISION: True})
    return issue.say(entry, texts.pull_closed(number, people_to_mention(issue), is_plan))


def _after_part(issue: IssueState, pull: PullState) -> Step:
    """Keeps the issue open for the rest, which needs an approval of its own."""
    off, entry = dict.fromkeys(_WORKING, False), Settled(pull=pull.number, merged=True, is_part=True)
    if _approved_since_close(issue, pull):
        del off[labels.APPROVED]
        return issue.note(
            entry.model_copy(update={"key": keys.APPROVED_ANEW, "labels": off}), texts.settled(pull.number)
        )
    remaining = pull.first_commit.remaining if pull.first_commit else ""
    text = texts.part_merged(pull.number, pull.title, remaining, people_to_mention(pull))
    return issue.say(entry.model_copy(update={"labels": off | {labels.NEEDS_DECISION: True}}), text)


def _approved_since_close(issue: IssueState, pull: PullState) -> bool:
    approved = issue.approvals.approved
    if not approved or not pull.closed_at or not issue.pulls.all_predate(approved):
        return False
    # Seconds can tie. A command is refused while the pull request is open, so one that was heard came after.
    return approved.at >= pull.closed_at if isinstance(approved, Command) else approved.at > pull.closed_at


def reopen(issue: IssueState, pull: PullState, revert: Revert) -> Step | None:
    """The issue's next step after its fix was reverted. There is none if a new fix has been approved or made."""
    if said := issue.pulls.revert_of(pull.number):
        return ReopenIssue(issue.number) if not issue.is_open and issue.pulls.is_untouched_since(said) else None
    has_later_fix = any(prepared.branch != pull.branch for prepared in issue.pulls.commits[-1:])
    is_approved_anew = issue.is_open and issue.approval and issue.approval.source.at > (pull.merged_at or issue.now)
    if has_later_fix or is_approved_anew:
        return None
    off = dict.fromkeys(_WORKING, False)  # With these the entry is a reset, so a new approval starts a new fix.
    entry = Settled(key=keys.REVERTED, pull=pull.number, merged=True, labels=off | {labels.NEEDS_DECISION: True})
    return issue.say(entry, undo.fix_reverted(pull.number, revert.commit, revert.pull, people_to_mention(pull)))


def take_up(issue: IssueState, pull: PullSummary) -> Step | None:
    """The entry that makes our pull request known again, if the pending entries about it were lost."""
    if pull.fork or not issue.trust.is_identity(pull.author) or issue.pulls.commit_on(pull.branch):
        return None
    task = marked_task(pull.body, issue.number)
    if not task or not pull.branch.startswith(f"{task}/") or issue.pulls.endings(pull.number):
        return None
    return issue.note(
        Prepared(lease=0, task=task, commit="", parent="", branch=pull.branch), texts.taken_up(pull.number)
    )


def claimed(issue: IssueState) -> Step | None:
    """The wait for an open pull request that names the issue."""
    for pull in issue.ask(OpenPulls()):
        if step := take_up(issue, pull):
            return step
        may_name = may_refer_to(issue.number, f"{pull.title}\n{pull.body}", issue.repository.name)
        if may_name and _may_claim(issue, pull) and _names(issue, pull):
            return texts.claimed_by(pull.number)
    return None


def is_claim(step: Step) -> bool:
    """Whether the step is the wait that `claimed` gives."""
    return isinstance(step, Wait) and step.reason is Reason.OTHER_ITEM and step.is_for_person


def _names(issue: IssueState, pull: PullSummary) -> bool:
    """Whether the pull request refers to the issue. Bots paste changelogs, so theirs must say that it closes it."""
    by_bot, here = is_bot(pull.author), issue.repository.name
    return any(issue.number in referred_to(text, here, closing_only=by_bot) for text in (pull.title, pull.body))


def _may_claim(issue: IssueState, summary: PullSummary) -> bool:
    """Whether this pull request can claim the issue by naming it.

    Our own work on another issue cannot, and nor can a stranger's pull request that we do not follow.
    """
    if issue.trust.is_identity(summary.author):
        ours = re.match(r"fix/(\d+)|plan/", summary.branch)
        return ours[1] == str(issue.number) if ours else not summary.branch.startswith(("backport/", "repair/"))
    pull = issue.other(summary.number, PullState)
    return pull is not None and (pull.trust.is_maintainer(pull.author) or is_followed(pull))
