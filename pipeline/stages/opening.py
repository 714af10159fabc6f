"""Opening a pull request for a commit that has been pushed."""

from collections.abc import Callable

from pipeline.messages import issue as texts
from pipeline.messages.stops import out_of_attempts, working
from pipeline.protocol import keys
from pipeline.protocol.entries import Prepared
from pipeline.protocol.questions import PullsFrom, Tip
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.protocol.writes import OpenPull
from pipeline.stages import work
from pipeline.stages.stops import ask_person, until_refused
from pipeline.state import ItemState, PullState


def open_from_branch(pull: PullState, branch: str, base: str, record: Callable[[int, int | None], Step]) -> Step | None:
    """The next step for a pull request that comes of this one. None while its branch has yet to be pushed.

    `record` gets the new number, and the lease that its entry ends.
    """
    tip = pull.ask(Tip(pull.repository.name, branch))
    pushed = next((each for each in pull.commits.ours if (each.branch, each.commit) == (branch, tip)), None)
    if opened := pull.ask(PullsFrom(branch)):  # gate: one-revert
        return record(opened[-1].number, pushed.lease if pushed else None)
    if pushed:
        return open_pull(pull, pushed, base)
    return ask_person(pull, keys.foreign_branch(branch), texts.foreign_branch(branch)) if tip else None


def open_pull(item: ItemState, prepared: Prepared, base: str) -> Step:
    """The next step towards the pull request. It takes a lease: GitHub refuses a duplicate only on the same base."""
    key, title = keys.opening(prepared.id), texts.pull_title(prepared.title)
    write = OpenPull(prepared.branch, base, title, prepared.text, item.stops.last_try(key))
    step = until_refused(item, write, key, lambda reason: texts.pull_refused(prepared.branch, reason))
    if step is not write:
        return step
    if lease := item.work.live_lease_to_open(prepared):
        if not item.work.is_mine(lease):
            return working(prepared.task)
        if item.work.keeps_others_out(lease):  # gate: open-lease-sealed
            return write
    attempts = item.work.leases(key)
    exhausted = out_of_attempts(prepared.task, len(attempts), "")
    return work.start_write(item, work.WorkRequest(Task.OPEN, key), attempts, exhausted)
