"""`/pipeline backport`: after the merge, a pull request with git's cherry-pick for each branch."""

from pipeline.messages import backport as texts
from pipeline.messages.commands import refusal, text_needed
from pipeline.protocol.command_table import COMMANDS
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import DeadEnd, Heard, Replied
from pipeline.protocol.orders import Changed
from pipeline.protocol.questions import Branch, BranchByName, Contains, PullsFrom
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.settings import AgentSettings
from pipeline.stages.commits import Description
from pipeline.stages.pull import proofs
from pipeline.stages.pull.patch import PatchRequest, open_from_patch, patch_of
from pipeline.state import PullState
from pipeline.state.backports import Backport

[_SPEC] = (spec for spec in COMMANDS if spec.name == "backport")
MAX_BRANCHES = 10


# The command.


def why_impossible(pull: PullState, _: Command) -> str | None:
    if not pull.into_default:
        return texts.only_from_default(pull.base, pull.repository.default_branch)
    if not pull.is_open and not pull.is_merged:
        return texts.NOT_MERGED
    reverts = pull.reverts
    return texts.REVERTED if reverts.recorded or reverts.open_request or reverts.on_default_branch else None


def why_no_branch(pull: PullState, command: Command) -> str | None:
    if not command.branches:
        return text_needed(_SPEC)
    if len(command.branches) > MAX_BRANCHES:
        return texts.too_many(MAX_BRANCHES)
    return None if _targets(pull, command) else left_out(pull, command)


def heard(pull: PullState, command: Command) -> Heard:
    return Heard(name=command.name, cites=command.ref, branches=_targets(pull, command))


def left_out(pull: PullState, command: Command) -> str:
    """The reply about the names that get no backport. Empty if there are none."""
    targets = _targets(pull, command)
    if len(targets) == len(command.branches):
        return ""
    unknown = [name for name in command.branches if name not in (*targets, pull.base)]
    return texts.left_out(unknown, pull.base if pull.base in command.branches else None, targets)


def _targets(pull: PullState, command: Command) -> tuple[str, ...]:
    return tuple(name for name in command.branches if name != pull.base and pull.ask(BranchByName(name)))


# After the merge.


def make(pull: PullState, backport: Backport) -> Step:
    """The next step towards the backport's pull request. A dead end only gets a reply, so other branches continue."""
    target, command, patch = backport.target, backport.command, patch_of(pull, Task.CHERRY_PICK)

    def reply(why: str) -> Step:
        return pull.say(Replied(key=backport.key), refusal(command.actor, why))

    def describe(change: Changed, agent: AgentSettings | None) -> Description:
        has_proof = proofs.reproduction_fixed_by(pull) is not None
        body = texts.pull_body(pull.number, patch.merge, target, command.actor, change.summary, agent, has_proof)
        return Description(body, texts.title(pull.title, target))

    def after_dead_end(end: DeadEnd) -> Step:
        changes_nothing = end.reason == "not-reproducible" and end.key.is_for(Task.CHERRY_PICK)
        return reply(texts.not_needed(target) if changes_nothing else texts.failed(target, end.text))

    if not pull.into_default:  # It was given another base after the command.
        return reply(texts.only_from_default(pull.base, pull.repository.default_branch))
    base = pull.ask(BranchByName(target))
    if not base:
        return reply(texts.branch_gone(target))
    if number := _opened_before(pull, backport, base):  # gate: one-backport
        return reply(texts.opened_before(target, number))
    if pull.ask(Contains(base.tip, patch.merge)):
        return reply(texts.not_needed(target))
    request = PatchRequest(
        patch,
        base=base,
        branch=backport.branch,
        key=backport.key,
        focus="",
        describe=describe,
        opened_text=lambda number: texts.opened(target, number),
        after_dead_end=after_dead_end,
    )
    return open_from_patch(pull, request)


def _opened_before(pull: PullState, backport: Backport, base: Branch) -> int | None:
    """Another command's pull request into the same branch, unless it was closed without a merge or has been undone."""
    others = (each for each in pull.backports.all if each.target == backport.target and each.branch != backport.branch)
    for opened in (opened for each in others for opened in pull.ask(PullsFrom(each.branch))):
        if opened.state == "open" or (opened.state == "merged" and not _is_undone(pull, backport, base, opened.number)):
            return opened.number
    return None


def _is_undone(pull: PullState, backport: Backport, base: Branch, number: int) -> bool:
    """Whether the branch has lost that merged backport. Only a command after its merge asks to bring it back."""
    earlier = pull.other(number, PullState)
    if not earlier or not earlier.merges.event or not pull.is_after(backport.command, earlier.merges.event):
        return False
    return earlier.reverts.presence_on(base.name, base.tip).lacks_some


def is_in_progress(pull: PullState, backport: Backport) -> bool:
    """Whether this worker has begun work on the backport."""
    lease = pull.work.latest_lease
    return bool(lease and lease.branch == backport.branch and pull.work.is_mine(lease) and pull.work.is_live(lease))
