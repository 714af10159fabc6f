"""The one way to open a pull request from git's own patch: apply it to a base, and call an agent if it conflicts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.messages import issue as texts
from pipeline.protocol import keys
from pipeline.protocol.entries import DeadEnd, Opened, Started
from pipeline.protocol.orders import Brief, Changed, Patch
from pipeline.protocol.questions import Branch
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.settings import AgentSettings
from pipeline.stages.commits import Description, Destination, have_pushed, record_dead_end
from pipeline.stages.opening import open_from_branch
from pipeline.stages.pull import briefs
from pipeline.stages.work import WorkRequest
from pipeline.state import PullState


@dataclass(frozen=True)
class PatchRequest:
    patch: Patch
    base: Branch  # The patch is applied to this branch, and the new pull request goes into it.
    branch: str  # The new pull request's own branch. No two requests may share a branch or a key.
    key: keys.Key
    focus: str  # A maintainer's instruction for the agent.
    describe: Callable[[Changed, AgentSettings | None], Description]  # With the agent, if git did not suffice.
    opened_text: Callable[[int], str]
    after_dead_end: Callable[[DeadEnd], Step]


def patch_of(pull: PullState, task: Literal[Task.REVERT, Task.CHERRY_PICK]) -> Patch:
    commits = tuple(sorted(pull.commits.known))
    return Patch(task=task, title=pull.title, merge=pull.merge_commit or pull.head, head=pull.head, commits=commits)


def open_from_patch(pull: PullState, request: PatchRequest) -> Step:
    """The next step towards the new pull request. The last is an `Opened` entry, after which the caller has to stop."""
    branch, task = request.branch, request.patch.task

    def record(number: int, lease: int | None) -> Step:
        return pull.note(Opened(key=request.key, pull=number, task=task, ends=lease), request.opened_text(number))

    if step := open_from_branch(pull, branch, request.base.name, record):
        return step

    retries = len(pull.stops.retries(request.key))
    wanted = WorkRequest(task, keys.gits_patch(request.key, retries), branch=branch, base=request.base)
    dead_end = pull.dead_end_since_restart(wanted.key)
    if dead_end and dead_end.reason == "needs-choice":  # git found a conflict, which an agent may resolve.
        key = keys.repair(request.key, "", retries)
        wanted = replace(wanted, task=Task.REPAIR, key=key, agent=pull.config.fix.agent)
        dead_end = pull.dead_end_since_restart(key)
    if dead_end:
        return request.after_dead_end(dead_end)

    def brief(lease: Started) -> Brief:
        passages = tuple(briefs.about(pull)) if lease.agent else ()
        return Brief(commit=lease.base or "", patch=request.patch, passages=passages, focus=request.focus)

    return have_pushed(
        pull,
        wanted,
        Destination(pull.repository.name, branch, ""),
        parent=lambda lease: lease.base or "",
        brief=brief,
        describe=lambda lease, change: request.describe(change, pull.config.agents.get(lease.agent or "")),
        give_up=record_dead_end(pull, texts.DEAD_END),
    )
