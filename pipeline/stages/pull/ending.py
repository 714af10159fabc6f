"""After the merge or the close: the issue, the branch, deploy, release, follow-ups, a revert."""

from dataclasses import replace

from pipeline.messages import release as texts
from pipeline.messages import undo
from pipeline.protocol import keys
from pipeline.protocol.entries import Asked, Finished, Intent, Started, Written
from pipeline.protocol.labels import SHIPPING
from pipeline.protocol.orders import Brief, Wrote
from pipeline.protocol.questions import OpenPulls, Tip
from pipeline.protocol.status import Status
from pipeline.protocol.steps import Append, Decision, Done, Step, Wait, Work
from pipeline.protocol.tasks import AFTER_MERGE, Task
from pipeline.protocol.writes import ClosePull, OpenPull, Push, Write
from pipeline.stages import guards, stopping
from pipeline.stages.display import relabel
from pipeline.stages.issue.pull_request import settle
from pipeline.stages.pull import backport, briefs, deploy, deploy_order, dispatch, follow_ups, revert
from pipeline.stages.stops import until_refused
from pipeline.stages.work import WorkRequest, have_done
from pipeline.state import PullState


def flow(pull: PullState) -> Decision:
    status, step = _next(pull)
    decision = Decision(status, dispatch.give_back(pull, step) or step)
    return _with_backports(pull, decision)


def _with_backports(pull: PullState, decision: Decision) -> Decision:
    """Backports are made once all else is done, or while that waits. Only one of the two asks a person at a time."""
    status, step = decision
    if isinstance(step, Done) and pull.worker.sent(OpenPull) and not step.leads_to:
        decision = Decision(
            status, replace(step, leads_to=max((each.pull for each in pull.backports.all if each.pull), default=None))
        )
    due = pull.backports.due
    if not due or (isinstance(step, Write | Work) and not backport.is_in_progress(pull, due)):
        return decision
    own = ensure_shipping_label(pull) or backport.make(pull, due)
    if isinstance(step, Done):
        return Decision(Status.BACKPORTING, own)
    stops = isinstance(own, Wait) or (isinstance(own, Append) and isinstance(own.entry, Asked))
    return decision if stops or stopping.stop_command_wait(pull) else Decision(status, own)


def _next(pull: PullState) -> Decision:
    if step := revert.record_revert(pull):  # gate: revert-first
        return Decision(Status.REVERTED, deploy_order.wait_for_dispatch(pull) or step)
    if reverted := pull.reverts.recorded:
        return Decision(Status.REVERTED, Done(revert.outcome(pull, reverted)))
    if step := _settle_issue(pull):
        return Decision(Status.SHIPPING, step)
    if not pull.is_merged:
        return Decision(Status.CLOSED, Done(texts.CLOSED))
    request = pull.reverts.open_request
    if (pull.close_request or request) and is_unfinished(pull):  # gate: close-gives-up
        giving_up = pull.note(Finished(given_up=True), texts.GIVING_UP)
        return Decision(Status.FINISHING, deploy_order.wait_for_dispatch(pull) or giving_up)
    if request:
        return Decision(Status.REVERTING, ensure_shipping_label(pull) or revert.make(pull, request.command))
    status, step = _after_merge(pull)
    if isinstance(step, Done) and pull.has_entries and (partial := pull.reverts.partial):
        step = Done(f"{step.why} {undo.partly_reverted(partial.commit, partial.pull)}")
    if isinstance(step, Done) and (opened := pull.reverts.opened):
        step = Done(f"{step.why} {undo.opened(opened.pull)}", opened.pull if pull.worker.sent(OpenPull) else None)
    return Decision(status, step)


def _after_merge(pull: PullState) -> Decision:
    intent = pull.merges.to_follow
    if pull.merges.was_given_up:
        return _given_up(pull, intent)
    if not intent:
        step = _after_anothers_merge(pull)
        return Decision(Status.SHIPPING, step) if step else Decision(Status.MERGED, Done(_why_nothing_follows(pull)))
    if pull.merges.is_finished:
        return Decision(Status.MERGED, Done(texts.shipped(successful_runs(pull))))
    if pull.merges.typed_deploy and (step := ensure_shipping_label(pull)):
        return Decision(Status.SHIPPING, step)
    if "delete-branch" in intent.options and (step := _delete_branch(pull)):
        return Decision(Status.SHIPPING, step)
    if Task.DEPLOY in intent.options and (step := deploy.run(pull, Task.DEPLOY)):
        return Decision(Status.DEPLOYING, step)
    if step := _release(pull, intent):
        return Decision(Status.RELEASING, step)
    return Decision(Status.FINISHING, follow_ups.run(pull) or _finish(pull, intent))


def close(pull: PullState) -> Step | None:
    """The next step of a maintainer's `close` on an open pull request."""
    request = pull.close_request
    if not request:
        return None
    write = ClosePull(pull.number, pull.stops.last_try(keys.CLOSE, request))
    return until_refused(pull, write, keys.CLOSE, texts.close_refused)


def _given_up(pull: PullState, intent: Intent | None) -> Decision:
    """The final decision after a maintainer's `close`, with the status at which the work stopped."""
    for task in (task for task in AFTER_MERGE if intent and task in intent.options):
        is_skipped = task is not Task.DEPLOY and pull.after_merge.release_is_skipped
        succeeded = (deploy.has_succeeded(pull, task, file) for file in pull.after_merge.workflows(task))
        if not is_skipped and not all(succeeded):
            return Decision(Status.DEPLOYING if task is Task.DEPLOY else Status.RELEASING, Done(texts.given_up(task)))
    if follow_ups.due(pull):
        return Decision(Status.FINISHING, Done(texts.given_up(None)))
    return Decision(Status.MERGED, Done(texts.shipped(successful_runs(pull))))


def _why_nothing_follows(pull: PullState) -> str:
    intent = pull.merges.last_intent
    why = texts.MERGED_UNAPPROVED if intent and intent.head == pull.head else texts.MERGED_ELSEWHERE
    return f"{why} {undo.TO_DEPLOY}" if pull.config.workflows_for(Task.DEPLOY) and pull.into_default else why


def _finish(pull: PullState, intent: Intent) -> Step:
    if "notify" in intent.options:
        return pull.say(Finished(), texts.finished(intent.approver, successful_runs(pull)))
    return pull.note(Finished(), texts.finished(None, successful_runs(pull)))


def _after_anothers_merge(pull: PullState) -> Step | None:
    """The next step after a merge that we did not make: the follow-up issues are filed all the same."""
    if not is_unfinished(pull):
        return None
    return ensure_shipping_label(pull) or follow_ups.run(pull) or pull.note(Finished(), texts.FOLLOW_UPS_FILED)


def ensure_shipping_label(pull: PullState) -> Step | None:
    """Adds `shipping`, by which a sweep finds the pull request after a crash and a later deploy waits for it."""
    return relabel(pull, pull.labels.changes({SHIPPING: True}))


def is_unfinished(pull: PullState) -> bool:
    return pull.is_merged and not pull.merges.is_finished and bool(pull.merges.to_follow or follow_ups.due(pull))


def has_work_left(pull: PullState) -> bool:
    return is_unfinished(pull) or bool(pull.reverts.open_request or pull.backports.due)


def successful_runs(pull: PullState) -> list[texts.RunLink]:
    """Links to the runs that succeeded, for a finished pull request. Only a run that was given up may have failed."""
    intent = pull.merges.to_follow

    def succeeded(task: Task, file: str) -> bool:
        if not intent or pull.after_merge.has_given_up(task):
            return deploy.has_succeeded(pull, task, file)
        # After an intent of format 1, which names no workflows, being finished does not show that the run succeeded.
        run = deploy.run_of(pull, task, file) if intent.workflows is None else None
        return not run or run.conclusion == "success"

    return [link for link in deploy.links(pull) if succeeded(link.task, link.file)]


def _settle_issue(pull: PullState) -> Step | None:
    issue = pull.issue
    if not issue or guards.is_halted(issue) or issue.is_locked:
        return None
    return settle(issue, pull.number, pull, pull.is_plan) or relabel(issue, issue.label_changes)


def _delete_branch(pull: PullState) -> Step | None:
    if pull.merges.is_past_branch_deletion or not pull.head_repository or not pull.branch_exists:
        return None
    if pull.branch in (pull.repository.default_branch, pull.base):  # gate: keep-default-branch
        return None
    if not pull.is_fork and _is_in_use(pull):  # gate: keep-used-branch
        return None
    if pull.ask(Tip(pull.head_repository, pull.branch)) != pull.head:  # gate: keep-moved-branch
        return None
    key = keys.DELETE_BRANCH
    write = Push(pull.head_repository, pull.branch, pull.head, None, pull.stops.last_try(key))
    # Few tokens may delete a fork's branch, and a rule may forbid it to all. Neither may hold up a deploy for good.
    if (pull.is_fork or pull.stops.retries(key)) and pull.stops.refusal(key):
        return None
    return until_refused(pull, write, key, lambda reason: texts.deletion_refused(pull.branch, reason))


def _is_in_use(pull: PullState) -> bool:
    """Whether another open pull request is from or into the branch. Deleting it would close that one."""
    others = (other for other in pull.ask(OpenPulls()) if other.number != pull.number)
    return any(other.base == pull.branch or (not other.fork and other.branch == pull.branch) for other in others)


def _release(pull: PullState, intent: Intent) -> Step | None:
    tasks = [task for task in (Task.PREVIEW, Task.RELEASE) if task in intent.options]
    if not tasks or pull.after_merge.release_is_skipped:
        return None
    if typed := [command.note for command in pull.commands.named("notes") if command.note]:
        notes = typed[-1]
    elif pull.after_merge.release_notes:
        notes = pull.after_merge.release_notes.text
    else:
        return _write_notes(pull)
    inputs = {"notes": texts.release_notes(notes), "publish": "true"}
    return next(filter(None, (deploy.run(pull, task, inputs) for task in tasks)), None)


def _write_notes(pull: PullState) -> Step:
    def brief(_: Started) -> Brief:
        return Brief(commit=pull.merge_commit or "", passages=tuple(briefs.about(pull)))

    def record(lease: Started, wrote: Wrote) -> Step:
        entry = Written(key=keys.NOTES, ends=lease.id, text=texts.release_notes(wrote.text))
        return pull.note(entry, texts.NOTES_WRITTEN)

    return have_done(pull, WorkRequest(Task.NOTES, keys.NOTES, agent=pull.config.fix.agent), brief, record)
