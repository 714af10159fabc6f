"""What each command does on a pull request. Its entry binds it to the head that it was meant for."""

from pipeline.messages import commands as texts
from pipeline.protocol.commands import Command, is_sha
from pipeline.protocol.entries import Heard
from pipeline.protocol.status import ReviewState, Unpushable
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.stages import commands, stopping
from pipeline.stages.commands import Handler
from pipeline.stages.ownership import is_followed, is_repaired_apart, unpushable
from pipeline.stages.pull import backport, bots, ending, merged_commands, offer
from pipeline.stages.pull.approval import approval_of, available_options
from pipeline.stages.pull.ship_defaults import ship_defaults
from pipeline.state import PullState


def answer(pull: PullState) -> Step | None:
    return commands.answer(pull, HANDLERS, _predates_end, offer.ended_by)


# Why a command is refused.


def _names_another_commit(pull: PullState, command: Command) -> str | None:
    sha = command.commit
    return None if sha is None or (is_sha(sha) and pull.head.startswith(sha)) else texts.no_such_head(sha, pull.head)


def _not_followed(pull: PullState, command: Command) -> str | None:
    if command.name == "fix" and is_repaired_apart(pull):
        return None
    return None if is_followed(pull) else texts.NOT_FOLLOWED


def _branch_was_rewritten(pull: PullState, command: Command) -> str | None:
    return texts.overtaken(command.name) if pull.commands.predates_epoch(command) else None


def _cannot_push(pull: PullState, _: Command) -> str | None:
    if is_repaired_apart(pull):
        ours = bots.standing_repair(pull)
        return texts.has_pull(ours.number) if ours else None
    why = unpushable(pull)
    return texts.cannot_push(why) if why and why is not Unpushable.FORK_WITHOUT_EDITS else None


def _nothing_to_release(pull: PullState, command: Command) -> str | None:
    is_over = (not pull.is_open and not pull.is_merged) or pull.merges.finished_before(command)
    return texts.NOTHING_TO_RELEASE if is_over else None


def _nothing_left(pull: PullState, _: Command) -> str | None:
    if pull.is_open or (pull.is_merged and ending.has_work_left(pull)):
        return None
    return texts.NOTHING_LEFT if pull.is_merged else texts.closed("pull request")


def _nothing_to_pass(pull: PullState, command: Command) -> str | None:
    """Refuses a `pass` without a SHA, unless this very head had been blocked before it was typed."""
    if command.commit:
        return None
    if pull.commands.reviewed_commit(command) not in (None, pull.head):  # gate: pass-in-review
        return texts.overtaken("pass")
    then = pull.reviews.state_before(command)
    was_open = then.blocks or then is ReviewState.REWORK_ASKED
    if was_open or pull.reviews.had_stopped_before(command):  # gate: pass-does-not-slide
        return None
    return texts.PASSED_ALREADY if pull.reviews.state is ReviewState.PASSED else texts.nothing_to_pass(pull.head)


def _nothing_to_dispute(pull: PullState, command: Command) -> str | None:
    if pull.reviews.was_disputed:
        return texts.DISPUTED_ALREADY
    # An author's objection never calls off a rework or a pass that a maintainer gave.
    is_blocked = pull.reviews.state_before(command).blocks and pull.reviews.state.blocks
    return None if is_blocked else texts.NOTHING_TO_DISPUTE


# When a command gets no answer, because a merge, a close or a revert has overtaken it.


def _predates_end(pull: PullState, command: Command) -> bool:
    return pull.commands.predates_end(command)


def _came_too_late_to_call_off(pull: PullState, command: Command) -> bool:
    """Whether the pull request has ended since the command, with nothing left that it could call off."""
    return not ending.is_unfinished(pull) and _predates_end(pull, command)


def _close_is_outdated(pull: PullState, command: Command) -> bool:
    return pull.commands.predates_reopening(command) or _came_too_late_to_call_off(pull, command)


def _release_was_skipped(pull: PullState, command: Command) -> bool:
    had_its_effect = pull.merges.is_finished and not pull.merges.finished_before(command)
    return had_its_effect or _came_too_late_to_call_off(pull, command)


def _was_reverted(pull: PullState, command: Command) -> bool:
    """The command has had its effect, even if its entry was lost with the card."""
    revert = pull.reverts.on_default_branch
    return bool(revert and command.at < revert.at) or _predates_end(pull, command)


# When `/pipeline help` lists a command.


def _awaits_approval(pull: PullState) -> bool:
    return is_followed(pull) and not (pull.is_stacked or pull.reviews.state.blocks or approval_of(pull))


def _may_release(pull: PullState) -> bool:
    intent = pull.merges.ours
    options = intent.options if intent else available_options(pull) if pull.is_open and is_followed(pull) else ()
    return not pull.is_stacked and (Task.PREVIEW in options or Task.RELEASE in options)


# What happens when a command is accepted.


def _heard_pass(pull: PullState, command: Command) -> Heard:
    return Heard(name=command.name, cites=command.ref, defaults=ship_defaults(pull))


def _heard_deploy(pull: PullState, command: Command) -> Heard:
    return Heard(name=command.name, cites=command.ref, workflows=tuple(pull.config.workflows_for(Task.DEPLOY)))


def _add_shipping_label(pull: PullState, _: Command) -> Step | None:
    """Adds the label `shipping`. Once the command is heard, a sweep finds a merged pull request only by that."""
    return ending.ensure_shipping_label(pull)


_ABOUT_THIS_HEAD = (_names_another_commit, _not_followed, _branch_was_rewritten)

HANDLERS: dict[str, Handler[PullState]] = {
    **commands.SHARED_HANDLERS,
    # The approval is read from the comment itself each time.
    "ship": Handler(entry=lambda pull, command: None, is_useful=_awaits_approval),
    "fix": Handler((*_ABOUT_THIS_HEAD, _cannot_push)),
    "review": Handler(),
    "pass": Handler((*_ABOUT_THIS_HEAD, _nothing_to_pass), entry=_heard_pass),
    "dispute": Handler((*_ABOUT_THIS_HEAD, _nothing_to_dispute)),
    "follow": Handler((_names_another_commit,), is_useful=lambda pull: not is_followed(pull)),
    "notes": Handler((_nothing_to_release,), is_useful=_may_release),
    "skip-release": Handler((_nothing_to_release,), is_outdated=_release_was_skipped, is_useful=_may_release),
    "close": Handler((_nothing_left,), is_outdated=_close_is_outdated),
    "stop": Handler(
        (_nothing_left,),
        reply=stopping.reply,
        is_outdated=_came_too_late_to_call_off,
        is_useful=lambda pull: is_followed(pull) and not stopping.stop_command_wait(pull),
    ),
    "deploy": Handler(
        (merged_commands.not_on_branch, merged_commands.cannot_deploy), _add_shipping_label, _heard_deploy
    ),
    "revert": Handler((merged_commands.not_on_branch,), _add_shipping_label, is_outdated=_was_reverted),
    "backport": Handler(
        (backport.why_impossible,),
        act=lambda pull, command: _add_shipping_label(pull, command) if pull.is_merged else None,
        entry=backport.heard,
        reply=backport.left_out,
        is_outdated=lambda pull, command: not pull.is_merged and _predates_end(pull, command),
        why_bad_words=backport.why_no_branch,
    ),
}
