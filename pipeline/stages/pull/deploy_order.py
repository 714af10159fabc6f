"""The order of deploys. An older commit never goes out over a newer one, whoever started that."""

from collections.abc import Iterator

from pipeline.messages import release as texts
from pipeline.protocol import keys
from pipeline.protocol.entries import Deferred
from pipeline.protocol.keys import Key
from pipeline.protocol.questions import Contains, MergedSince, RecentRuns, Run
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.stages.pull import deadlines, dispatch
from pipeline.stages.stops import ask_person
from pipeline.stages.work import Assignment
from pipeline.state import PullState

_NO_DEPLOY = ("pull_request", "pull_request_target", "pull_request_review", "merge_group")


def keep(pull: PullState, assignment: Assignment) -> Step | None:
    """What has to come before this run, or instead of it.

    Both sides record their lease before they look, so of two that race at least one sees the other.
    """
    key, file, is_deploy = assignment.key, assignment.workflow or "", assignment.task is Task.DEPLOY
    if is_deploy and (later := later_deployer(pull, key)):  # gate: no-older-deploy
        return defer(pull, key, later)
    newer = later_run(pull, assignment)  # gate: no-retry-over-later-run
    if newer or pull.stops.is_announced(key, keys.OVERTAKEN):
        return ask_person(pull, key, texts.overtaken(assignment.task, file, newer), topic=keys.OVERTAKEN)
    return _wait_for_earlier(pull, key) if is_deploy else None  # gate: deploy-in-turn


def defer(pull: PullState, key: Key, later: PullState) -> Step:
    return pull.note(Deferred(key=key, to=later.number), texts.deferred(later.number))


def later_deployer(pull: PullState, key: Key) -> PullState | None:
    """A pull request that was merged later and deploys with this workflow. One that was given up comes last."""
    intending = (other for other in _other_merges(pull) if other.dispatches.is_intended(key))
    later = [other for other in intending if _is_later(other, pull)]
    going_on = [other for other in later if not other.merges.was_given_up]
    return next(iter(going_on + [other for other in later if other.dispatches.run(key)]), None)


def deployer_of(pull: PullState, key: Key) -> PullState | None:
    """The pull request whose run stands for this one's: itself, or a later one. None if that is gone."""
    deployer: PullState | None = pull
    while deployer and (later := deployer.dispatches.deferred_to(key)):  # Always a later merge, so this ends.
        deployer = pull.other(later, PullState)
    return deployer


def is_under_way(pull: PullState, key: Key) -> bool:
    if found := pull.dispatches.run(key):
        return not found.is_over
    lease = pull.dispatches.lease(key)
    if not lease or pull.dispatches.refusal_of(lease):
        return False
    if dispatch.wait_for_holder(pull, lease) and not pull.dispatches.deferred_to(key):
        return True
    return any(not run.is_over for run in dispatch.possible_runs(pull, lease))


def later_run(pull: PullState, assignment: Assignment) -> Run | None:
    """A run that ours would go out over. GitHub hides a run's inputs, so any later one may be of a newer commit."""
    task, file = assignment.task, assignment.workflow or ""
    tried = [launched.run for launched in pull.dispatches.launches if launched.key == assignment.key]
    if tried:
        candidates = [run for run in _others_runs(pull, file) if run.id > tried[-1]]
    elif task is Task.DEPLOY:  # Our own deploys of other pull requests are ordered by their merges.
        candidates = [run for run in _runs_since_merge(pull, file) if not _is_pipelines(pull, file, run)]
    else:
        return None
    configured = pull.config.workflows_for(task)
    if file not in configured:  # Others have taken its place.
        successors = (each for each in configured if each not in pull.workflows_after_merge(task))
        candidates += (run for each in successors for run in _runs_since_merge(pull, each))
    return next((run for run in candidates if not _is_of_this_commit_or_older(pull, run)), None)


def _wait_for_earlier(pull: PullState, key: Key) -> Step | None:
    mine = pull.workflows_after_merge(Task.DEPLOY)
    for other in _other_merges(pull):
        renamed = (file for file in other.dispatches.workflows_started(Task.DEPLOY) if file not in mine)
        for its_key in (key, *(keys.after_merge(Task.DEPLOY, file) for file in renamed)):
            if is_under_way(other, its_key) and not _is_later(other, pull):
                run, wait = other.dispatches.run(its_key), texts.after_earlier(other.number)
                return deadlines.for_run(pull, its_key.workflow, run, wait) if run else wait
    # A pull request that was given up is no longer listed, but its run may go on.
    for run in _others_runs(pull, key.workflow):
        if not run.is_over and _is_pipelines(pull, key.workflow, run):  # gate: wait-for-given-up-run
            return deadlines.for_run(pull, key.workflow, run, texts.after_earlier_run(key.workflow, run.url))
    return None


def _other_merges(pull: PullState) -> Iterator[PullState]:
    """Those that were merged later, or are still `shipping`."""
    numbers = (number for number in pull.ask(MergedSince(pull.merged_at or pull.now)) if number != pull.number)
    return filter(None, (pull.other(number, PullState) for number in numbers))


def _is_later(other: PullState, pull: PullState) -> bool:
    return other.merge_commit is not None and pull.ask(Contains(other.merge_commit, pull.merge_commit or ""))


def _others_runs(pull: PullState, file: str) -> list[Run]:
    """The workflow's recent runs that could deploy something, less those that we started for this pull request."""
    own = {launched.run for launched in pull.dispatches.launches}
    runs = (run for run in pull.ask(RecentRuns(file)) if run.id not in own and not pull.dispatches.lease_named_by(run))
    return [run for run in runs if run.event not in _NO_DEPLOY and run.conclusion != "skipped"]


def _runs_since_merge(pull: PullState, file: str) -> list[Run]:
    return [run for run in _others_runs(pull, file) if run.created_at >= (pull.merged_at or pull.now)]


def _is_pipelines(pull: PullState, file: str, run: Run) -> bool:
    if run.event != "workflow_dispatch" or not pull.trust.is_identity(run.actor):
        return False
    return pull.dispatches.shows_a_pipeline_id(run) or not dispatch.is_titled_by_id(pull, file)


def _is_of_this_commit_or_older(pull: PullState, run: Run) -> bool:
    """Only a run that a push started is known to work on the commit that it ran at."""
    return run.event == "push" and pull.ask(Contains(pull.merge_commit or "", run.commit))
