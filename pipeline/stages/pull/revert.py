"""Undoing a merge: the pull request that `/pipeline revert` opens, and what follows from anyone's revert."""

from collections.abc import Iterator

from pipeline.messages import undo as texts
from pipeline.protocol import keys
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Reverted
from pipeline.protocol.orders import Changed
from pipeline.protocol.questions import Branch, Change, Contains, Presence, PresenceOf, Revert
from pipeline.protocol.reverts import is_branch_for, our_branch, pull_named_by
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.settings import AgentSettings
from pipeline.stages import guards
from pipeline.stages.commits import Description
from pipeline.stages.display import relabel
from pipeline.stages.issue.pull_request import reopen
from pipeline.stages.pull.patch import PatchRequest, open_from_patch, patch_of
from pipeline.stages.stops import ask_person
from pipeline.state import PullState

# On the merged pull request.


def make(pull: PullState, command: Command) -> Step:
    """The next step towards the pull request that undoes this one."""
    repository, patch = pull.repository, patch_of(pull, Task.REVERT)

    def describe(change: Changed, agent: AgentSettings | None) -> Description:
        body = texts.pull_body(pull.number, patch.merge, command.actor, command.note, change.summary, agent)
        return Description(body, texts.title(pull.title))

    request = PatchRequest(
        patch,
        base=Branch(repository.default_branch, repository.tip, repository.rules),
        branch=our_branch(pull.number, command.comment.id),
        key=keys.revert(command.ref),
        focus=command.note,
        describe=describe,
        opened_text=texts.opened,
        after_dead_end=lambda end: ask_person(pull, keys.revert(command.ref), texts.not_reverted(end.text)),
    )
    return open_from_patch(pull, request)


def record_revert(pull: PullState) -> Step | None:
    """The next step once anyone has reverted this merge. `Reverted` is recorded last: sweeps look until then."""
    if not pull.is_merged or pull.reverts.recorded or not (pull.has_entries or pull.is_ours):
        return None
    revert, issue = pull.reverts.on_default_branch, pull.issue
    if not revert:
        return None
    can_tell_issue = issue and not (pull.is_plan or issue.is_locked or guards.is_halted(issue))
    if issue and can_tell_issue and (step := reopen(issue, pull, revert) or relabel(issue, issue.label_changes)):
        return step
    entry = Reverted(commit=revert.commit, by=revert.pull, why=_reason_for(pull, revert))
    return pull.note(entry, texts.reverted(entry.commit, entry.by))


def outcome(pull: PullState, entry: Reverted) -> str:
    """What the card says of a revert. The entry tells only that there was one, and not what is true today."""
    if pull.reverts.presence is Presence.WHOLE:
        return texts.put_back(entry.commit, entry.by, pull.base)
    said = texts.reverted(entry.commit, entry.by)
    deploys = pull.production.deploys_with(pull.merge_commit or "", pull.merged_at, revert=entry.commit)
    return f"{said} {texts.still_deployed(any(each.succeeded for each in deploys), entry.by)}" if deploys else said


def _reason_for(pull: PullState, revert: Revert) -> str:
    by, diagnosis = pull.other(revert.pull, PullState) if revert.pull else None, pull.after_merge.last_diagnosis
    return texts.what_went_wrong(by.body if by else revert.message, diagnosis.text if diagnosis else "")


def later_revert(pull: PullState) -> Revert | None:
    """A later revert of something that the merge commit holds: an earlier merge, or a part of this one."""
    merge = pull.merge_commit or ""

    def named_by(revert: Revert) -> Iterator[Change]:
        yield from pull.reverts.changes_named(revert.of_commits, within=merge)
        undone = pull.other(number, PullState) if (number := pull_named_by(revert.branch)) else None
        is_named = undone and undone.is_merged and is_branch_for(revert.branch, undone.number, undone.branch)
        if undone and is_named and pull.ask(Contains(merge, undone.merge_commit or "")):
            yield undone.reverts.change

    def takes_out(revert: Revert, change: Change) -> bool:
        return pull.reverts.takes_out(revert, change) and pull.ask(PresenceOf(change, merge)) is not Presence.UNDONE

    later = (revert for revert in pull.reverts.recent if not pull.ask(Contains(merge, revert.commit)))
    return next((revert for revert in later if any(takes_out(revert, each) for each in named_by(revert))), None)
