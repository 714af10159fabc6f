"""A bot's pull request is repaired in one of our own, since a bot overwrites its branch or gives it up after a push."""

from collections.abc import Callable
from dataclasses import replace

from pipeline.messages import bots as texts
from pipeline.messages.release import close_refused
from pipeline.protocol import branches, keys
from pipeline.protocol.entries import Noted, Opened, Started
from pipeline.protocol.orders import Brief, Changed
from pipeline.protocol.questions import PullsFrom, PullSummary
from pipeline.protocol.steps import Done, Step
from pipeline.protocol.tasks import Task
from pipeline.protocol.writes import ClosePull, OpenPull, Write
from pipeline.stages import guards
from pipeline.stages.commits import Description, Destination, GiveUp, have_pushed
from pipeline.stages.opening import open_from_branch
from pipeline.stages.ownership import is_repaired_apart
from pipeline.stages.stops import until_refused
from pipeline.stages.work import WorkRequest
from pipeline.state import PullState

# On the bot's pull request.


def repair(pull: PullState, wanted: WorkRequest, brief: Callable[[], Brief], give_up: GiveUp) -> Step:
    """The next step towards a commit on top of the head, on a branch of our own. `hand_over` opens its pull request."""
    branch = _next_branch(pull)

    def describe(lease: Started, change: Changed) -> Description:
        agent = pull.config.agents.get(lease.agent or "")
        return Description(texts.pull_body(pull.number, pull.author, pull.head, change, agent), texts.title(pull.title))

    return _open(pull, branch) or have_pushed(
        pull,
        replace(wanted, task=Task.REPAIR, branch=branch),
        Destination(pull.repository.name, branch, ""),
        parent=lambda _: pull.head,
        brief=lambda _: brief().model_copy(update={"branch": branch}),
        describe=describe,
        give_up=give_up,
    )


def hand_over(pull: PullState) -> Step | None:
    """The next step once a repair is pushed: open our pull request, link it, and leave the rest to that one."""
    if not is_repaired_apart(pull):
        return None
    known = {entry.pull for entry in pull.repairs_opened}
    for branch in _branches(pull):
        opened = pull.ask(PullsFrom(branch))
        is_pushed_for = any(each.branch == branch for each in pull.commits.ours)
        is_due = opened[-1].number not in known if opened else is_pushed_for
        if is_due and (step := _open(pull, branch)):
            return step
    ours = standing_repair(pull)
    if not ours:
        return None
    if ours.state == "merged":
        return Done(texts.merged(ours.number))
    return Done(texts.opened(ours.number), ours.number if pull.worker.sent(OpenPull) else None)


def repairs(pull: PullState) -> list[PullSummary]:
    """Our pull requests for this head. GitHub is asked, since an entry can be lost."""
    return [opened for branch in _branches(pull) for opened in pull.ask(PullsFrom(branch))]


def standing_repair(pull: PullState) -> PullSummary | None:
    return next((opened for opened in repairs(pull) if opened.state != "closed"), None)  # gate: one-repair


def _branches(pull: PullState) -> list[str]:
    """The names that a repair of this head may have had."""
    comments: list[int | None] = [command.comment.id for command in pull.commands.named("fix")]
    if pull.config.fix.rework == "all" or pull.commits.ours:
        comments.append(None)
    recorded = (each.branch for each in pull.commits.ours if each.parent == pull.head)
    return list(dict.fromkeys([*recorded, *(branches.for_repair(pull.number, pull.head, each) for each in comments)]))


def _next_branch(pull: PullState) -> str:
    asked = [each.command for each in pull.reviews.rework_requests if each.command]
    return branches.for_repair(pull.number, pull.head, asked[-1].comment.id if asked else None)


def _open(pull: PullState, branch: str) -> Step | None:
    def record(number: int, lease: int | None) -> Step:
        return pull.say(Opened(pull=number, task=Task.REPAIR, ends=lease), texts.opened(number))

    return open_from_branch(pull, branch, pull.base, record)


def end_outdated(pull: PullState) -> Write | None:
    """The next write that closes our repair, once the bot's has ended or moved. No event on ours would do that."""
    for entry in pull.repairs_opened[-1:]:
        ours = None if pull.is_open and entry.head == pull.head else pull.other(entry.pull, PullState)
        if ours and ours.is_open and not (ours.is_locked or guards.is_halted(ours)):
            step = end_with_source(ours)
            # A refusal is for a run on that pull request to report.
            if isinstance(step, Write) and not pull.worker.refusal_of(step):
                return step
    return None


# On ours.


def end_with_source(pull: PullState) -> Step | None:
    """The next step in closing our repair, if the bot's pull request ended or moved. A reopened one stays open."""
    source, named, said = pull.repair_of, branches.source_of(pull.branch), pull.source_ended
    if not source or not named:
        return None
    if said:
        write = ClosePull(pull.number, pull.stops.last_try(keys.CLOSE, said))
        return None if pull.was_reopened_since(said) else until_refused(pull, write, keys.CLOSE, close_refused)
    if source.is_open and source.head.startswith(named.head):  # gate: repair-ends-with-source
        return None
    how = "replaced" if source.is_open else "merged" if source.is_merged else "closed"
    return pull.say(Noted(key=keys.SOURCE_ENDED), texts.source_ended(source.number, how))
