"""Deploy and release workflows, on the merge commit. An older commit never goes out over a newer one."""

from functools import partial

from pipeline.messages import release as texts
from pipeline.protocol import keys
from pipeline.protocol.entries import Deferred, Started, Written
from pipeline.protocol.keys import Key
from pipeline.protocol.orders import Brief, Passage, Wrote
from pipeline.protocol.questions import Contains, FailureLog, MergedSince, Run
from pipeline.protocol.steps import Append, Step
from pipeline.protocol.tasks import AFTER_MERGE, Task
from pipeline.stages import costs
from pipeline.stages.pull import briefs, dispatch
from pipeline.stages.stops import ask_person
from pipeline.stages.work import Assignment, have_done
from pipeline.state import PullState

DIAGNOSIS_ROOM = 3000


def run(pull: PullState, task: Task, inputs: dict[str, str] | None = None) -> Step | None:
    """The next step through this task's workflows, in order. None once all have succeeded."""
    for file in pull.config.workflows_for(task):
        key = keys.after_merge(task, file)
        if later := pull.dispatches.deferred_to(key):
            step = _await_later(pull, key, later)
        else:
            assignment = Assignment(task, key, workflow=file)
            given = {"sha": pull.merge_commit or "", **(inputs or {})}
            in_order = partial(_keep_order, pull, key) if task is Task.DEPLOY else lambda: None
            step = dispatch.run_once(pull, assignment, given, partial(_failed, pull, assignment), in_order)
        if step:
            return step
    return None


def links(pull: PullState) -> list[texts.RunLink]:
    """Each workflow that was started after the merge, with a link to its latest run or to the deploy that has it."""
    url = pull.repository.url
    urls = {launched.key: f"{url}/actions/runs/{launched.run}" for launched in pull.dispatches.launches}
    urls |= {deferred.key: f"{url}/pull/{deferred.to}" for deferred in pull.dispatches.deferrals}
    return [texts.RunLink(task, key.workflow, urls[key]) for key in urls for task in AFTER_MERGE if key.is_for(task)]


def has_succeeded(pull: PullState, link: texts.RunLink) -> bool:
    found = pull.dispatches.run(keys.after_merge(link.task, link.file))
    return bool(found and found.conclusion == "success")


def _keep_order(pull: PullState, key: Key) -> Step | None:
    """What has to come before this deploy, or instead of it.

    Both sides record their lease before they look, so of two that race at least one sees the other.
    """
    numbers = pull.ask(MergedSince(pull.merged_at or pull.now))
    waiting = None
    for other in filter(None, (pull.other(number, PullState) for number in numbers if number != pull.number)):
        if not other.dispatches.is_intended(key) or not other.merge_commit:
            continue
        if pull.ask(Contains(other.merge_commit, pull.merge_commit or "")):  # gate: no-older-deploy
            return pull.note(Deferred(key=key, to=other.number), texts.deferred(other.number))
        if _is_under_way(other, key):  # gate: deploy-in-turn
            waiting = texts.after_earlier(other.number)
    return waiting


def _is_under_way(pull: PullState, key: Key) -> bool:
    if found := pull.dispatches.run(key):
        return found.conclusion is None
    lease = pull.dispatches.lease(key)
    if not lease or pull.dispatches.refusal_of(lease):
        return False
    if dispatch.wait_for_holder(pull, lease) and not pull.dispatches.deferred_to(key):
        return True
    return any(run.conclusion is None for run in dispatch.possible_runs(pull, lease))


def deployer_of(pull: PullState, key: Key) -> PullState | None:
    """The pull request whose run stands for this one's: itself, or a later one. None if that is gone."""
    deployer: PullState | None = pull
    while deployer and (later := deployer.dispatches.deferred_to(key)):  # Always a later merge, so this ends.
        deployer = pull.other(later, PullState)
    return deployer


def _await_later(pull: PullState, key: Key, number: int) -> Step | None:
    """The later deploy holds this commit too, so its result is ours."""
    later = deployer_of(pull, key)
    if not later:
        return texts.with_later(number, stopped=True)
    if later.merges.is_finished:
        return None
    found = later.dispatches.run(key)
    if found and found.conclusion == "success":
        return None
    return texts.with_later(later.number, stopped=not _is_under_way(later, key))


def _failed(pull: PullState, assignment: Assignment, failed: Run) -> Step:
    # Once a later commit goes out, running this one again, even by hand, would be a step back.
    if assignment.task is Task.DEPLOY and isinstance(deferral := _keep_order(pull, assignment.key), Append):
        return deferral
    key, topic = keys.diagnosis(failed.id, failed.attempt), keys.topic(failed.id, failed.attempt)
    announced, diagnosis = pull.stops.is_announced(assignment.key, topic), pull.diagnosis(key)
    log = "" if announced else pull.ask(FailureLog(failed.id))
    if not (announced or diagnosis or pull.commands.unanswered_retry) and (step := _diagnose(pull, key, log)):
        return step
    wait = texts.failed(assignment.task, assignment.workflow or "", failed, log, diagnosis.text if diagnosis else "")
    return ask_person(pull, assignment.key, wait, topic=topic)


def _diagnose(pull: PullState, key: Key, log: str) -> Step | None:
    """The next step of the diagnosis. It gets one try, and the failure is reported with or without it."""
    tried = pull.work.lease(key)
    if tried and not pull.work.is_live(tried):
        return None
    if not tried and costs.capped(pull, silent=True):
        return None

    def brief(_: Started) -> Brief:
        end_of_log = Passage(heading="The end of the failed run's log", text=log)
        return Brief(commit=pull.merge_commit or "", passages=(*briefs.about(pull), end_of_log))

    def record(lease: Started, wrote: Wrote) -> Step:
        return pull.note(Written(key=key, ends=lease.id, text=wrote.text[:DIAGNOSIS_ROOM]), texts.DIAGNOSED)

    return have_done(pull, Assignment(Task.DIAGNOSE, key, agent=pull.config.fix.agent), brief, record)
