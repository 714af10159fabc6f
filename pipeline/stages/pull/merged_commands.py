"""Why `deploy` or `revert` is refused on a merged pull request."""

from pipeline.messages import undo as texts
from pipeline.protocol.commands import Command
from pipeline.protocol.questions import MergedSince, Presence
from pipeline.protocol.tasks import Task
from pipeline.stages.pull import deploy, ending
from pipeline.state import PullState

MAX_LATER_MERGES = 100  # Each has to be read, to keep the order of deploys.


def not_on_branch(pull: PullState, command: Command) -> str | None:
    """The refusal if the default branch lacks the change, or a revert of it is on its way."""
    if not pull.into_default:
        return texts.other_base(pull.base, pull.repository.default_branch)
    if not pull.reverts.merge_is_on_branch:
        return texts.not_on_branch(command.name, pull.base)
    if pull.reverts.recorded or pull.reverts.on_default_branch:  # gate: not-after-revert
        return texts.PUT_BACK if pull.reverts.presence is Presence.WHOLE else texts.REVERTED_ALREADY
    if pull.reverts.open_request:
        return texts.BEING_REVERTED
    opened = pull.reverts.opened
    if opened and (revert := pull.other(opened.pull, PullState)) and revert.is_open:
        return texts.has_revert(revert.number)
    return None


def cannot_deploy(pull: PullState, _: Command) -> str | None:
    intent, files = pull.merges.to_follow, pull.config.workflows_for(Task.DEPLOY)
    if not files:
        return texts.NO_DEPLOY_WORKFLOW
    if intent and Task.DEPLOY in intent.options:
        if ending.is_unfinished(pull):
            return texts.DEPLOY_ASKED_ALREADY
        succeeded = (deploy.has_succeeded(pull, Task.DEPLOY, file) for file in pull.after_merge.workflows(Task.DEPLOY))
        if not pull.after_merge.has_given_up(Task.DEPLOY) or all(succeeded):  # gate: deployed-once
            return texts.DEPLOYED_ALREADY
    later = pull.ask(MergedSince(pull.merged_at or pull.now))
    return texts.too_old(MAX_LATER_MERGES) if len(later) > MAX_LATER_MERGES else None
