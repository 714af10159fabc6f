"""Deploy and release workflows, on the merge commit."""

from functools import partial

from pipeline.messages import release as texts
from pipeline.protocol import keys
from pipeline.protocol.entries import Started, Written
from pipeline.protocol.keys import Key
from pipeline.protocol.orders import Brief, Passage, Wrote
from pipeline.protocol.questions import FailureLog, Run
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import AFTER_MERGE, Task
from pipeline.stages import costs, linked, stopping
from pipeline.stages.pull import briefs, deadlines, dispatch
from pipeline.stages.pull import deploy_order as order
from pipeline.stages.stops import ask_person
from pipeline.stages.work import WorkRequest, have_done, with_what_was_missed
from pipeline.state import PullState

MAX_DIAGNOSIS_CHARS = 3000


def run(pull: PullState, task: Task, inputs: dict[str, str] | None = None) -> Step | None:
    """The next step through this task's workflows, in order. None once all have succeeded."""
    for file in pull.after_merge.workflows(task):
        key = keys.after_merge(task, file)
        if later := pull.dispatches.deferred_to(key):
            step = _await_later(pull, task, key, later)
        else:
            wanted = WorkRequest(task, key, workflow=file)
            given = {"sha": pull.merge_commit or "", **(inputs or {})}
            in_order = partial(order.check_deploy_order, pull, wanted)
            step = dispatch.run_once(pull, wanted, given, partial(_after_failure, pull, wanted), in_order)
        if step:
            return step
    return None


def links(pull: PullState) -> list[texts.RunLink]:
    """Each workflow that was started after the merge, with a link to its latest run or to the deploy that has it."""
    url = pull.repository.url
    urls = {launched.key: f"{url}/actions/runs/{launched.run}" for launched in pull.dispatches.launches}
    urls |= {deferred.key: f"{url}/pull/{deferred.to}" for deferred in pull.dispatches.deferrals}
    if pull.merges.was_ever_given_up:  # Nothing then records a run again whose entry was lost with the card.
        unlinked = [key for key in pull.dispatches.started_keys if key not in urls]
        urls |= {key: found.url for key in unlinked if (found := pull.dispatches.run(key))}
    return [texts.RunLink(task, key.workflow, urls[key]) for key in urls for task in AFTER_MERGE if key.is_for(task)]


def run_of(pull: PullState, task: Task, file: str) -> Run | None:
    """The latest run for this merge, or that of the later one which stands for it."""
    key = keys.after_merge(task, file)
    deployer = order.deployer_of(pull, key)
    return deployer.dispatches.run(key) if deployer else None


def has_succeeded(pull: PullState, task: Task, file: str) -> bool:
    """Whether the run succeeded. Once GitHub has deleted it, only the start of the next workflow shows that."""
    if found := run_of(pull, task, file):
        return found.conclusion == "success"
    key = keys.after_merge(task, file)
    deployer = order.deployer_of(pull, key)
    return bool(deployer and deployer.dispatches.was_followed_up(key))


def _await_later(pull: PullState, task: Task, key: Key, number: int) -> Step | None:
    """Waits for a later pull request's run, which deploys this commit too. None once it has succeeded."""
    later = order.deployer_of(pull, key)
    if not later:
        return texts.with_later(task, number, stopped=True)
    if later.merges.is_finished and not later.after_merge.has_given_up(task):  # gate: given-up-is-no-success
        return None
    if has_succeeded(later, task, key.workflow):
        return None
    if run := order.run_under_way(later, key):
        return deadlines.for_run(pull, key.workflow, run, texts.with_later(task, later.number, stopped=False))
    if not later.after_merge.has_given_up(task):
        return texts.with_later(task, later.number, stopped=not order.is_starting(later, key))
    successor = order.later_deployer(pull, task, key)
    if successor and successor.number not in (number, later.number):
        return order.defer(pull, key, successor)
    topic = keys.topic("given up", later.number)
    return ask_person(pull, key, texts.later_given_up(task, later.number), topic=topic, retry=False)


def _after_failure(pull: PullState, wanted: WorkRequest, failed: Run) -> Step:
    # Once a later commit is deployed, running this one again, even by hand, would roll it back.
    if later := order.later_deployer(pull, wanted.task, wanted.key):
        return order.defer(pull, wanted.key, later)
    key, topic = keys.diagnosis(failed.id, failed.attempt), keys.topic(failed.id, failed.attempt)
    announced, diagnosis = pull.stops.is_announced(wanted.key, topic), pull.after_merge.diagnosis(key)
    if not (announced or diagnosis or pull.commands.unanswered_retry) and (step := _diagnose(pull, key, failed)):
        return step
    log, newer = "" if announced else pull.ask(FailureLog(failed.id)), order.later_run(pull, wanted)
    wait = texts.failed(wanted.task, wanted.workflow or "", failed, log, diagnosis.text if diagnosis else "", newer)
    # A `retry` that can start nothing must not stand in for the report.
    return ask_person(pull, wanted.key, wait, topic=topic, retry=announced or not newer)


def _diagnose(pull: PullState, key: Key, failed: Run) -> Step | None:
    """The next step of the diagnosis. It gets one try, and the failure is reported with or without it."""
    tried = pull.work.lease(key)
    if tried and not pull.work.is_live(tried):
        return None
    if not tried and (costs.capped(pull, silent=True) or stopping.stop_command_wait(pull)):
        return None

    def brief(_: Started) -> Brief:
        run = Passage(heading="The run that failed", text=failed.title, links=(linked.log(pull, failed.id),))
        return Brief(commit=pull.merge_commit or "", passages=(*briefs.about(pull), run))

    def record(lease: Started, wrote: Wrote) -> Step:
        text = with_what_was_missed(pull, wrote.text[:MAX_DIAGNOSIS_CHARS])
        return pull.note(Written(key=key, ends=lease.id, text=text), texts.DIAGNOSED)

    return have_done(pull, WorkRequest(Task.DIAGNOSE, key, agent=pull.config.fix.agent), brief, record)
