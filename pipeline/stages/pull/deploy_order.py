"""The order of deploys, previews and releases. An older commit is never deployed over a newer one."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from pipeline.messages import release as texts
from pipeline.protocol import keys
from pipeline.protocol.entries import Deferred
from pipeline.protocol.keys import Key
from pipeline.protocol.questions import RECENT_RUNS, Contains, MergedSince, Presence, RecentRuns, Run
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.tasks import Task
from pipeline.stages.pull import deadlines, dispatch
from pipeline.stages.pull.revert import later_revert
from pipeline.stages.stops import ask_person
from pipeline.stages.work import WorkRequest
from pipeline.state import PullState
from pipeline.state.dispatches import could_deploy, pull_in_title

RUNS_KEPT_FOR = timedelta(days=90)  # GitHub's default, and the most that a public repository can have.


def check_deploy_order(pull: PullState, wanted: WorkRequest) -> Step | None:
    """Defer, wait or stop, so that an older commit never deploys over a newer one. None if the run may start.

    Both sides record their lease before they look, so of two that race at least one sees the other.
    """
    task, key, file = wanted.task, wanted.key, wanted.workflow or ""
    if not pull.reverts.merge_is_on_branch:  # gate: only-what-the-branch-holds
        return ask_person(pull, key, texts.not_on_branch(task, pull.base), topic=keys.topic("not on the branch"))
    if later := later_deployer(pull, task, key):  # gate: no-older-deploy
        return defer(pull, key, later)
    newer = later_run(pull, wanted)  # gate: no-retry-over-later-run
    if newer or pull.stops.is_announced(key, keys.OVERTAKEN):
        return ask_person(pull, key, texts.overtaken(task, file, newer), topic=keys.OVERTAKEN)
    if _later_runs_may_have_expired(pull, file):  # gate: no-deploy-over-expired-run
        return ask_person(pull, key, texts.too_old_to_tell(task, file), topic=keys.topic("runs expired"))
    is_live = task is not Task.DEPLOY and bool(pull.dispatches.workflows_started(Task.DEPLOY))
    if not is_live and (revert := later_revert(pull)):  # gate: nothing-reverted-goes-out
        return ask_person(pull, key, texts.holds_reverted(task, revert), topic=keys.topic("reverted", revert.commit))
    if not is_live and pull.reverts.presence is Presence.UNDONE:  # gate: nothing-undone-goes-out
        return ask_person(pull, key, texts.undone_by_hand(task, pull.base), topic=keys.topic("undone"))
    return _wait_for_earlier(pull, task, key)  # gate: deploy-in-turn


def defer(pull: PullState, key: Key, later: PullState) -> Step:
    return pull.note(Deferred(key=key, to=later.number), texts.deferred(later.number))


def later_deployer(pull: PullState, task: Task, key: Key) -> PullState | None:
    """A pull request that was merged later and runs this workflow. One that was given up comes last."""
    intending = (other for other in _other_merges(pull) if other.dispatches.is_intended(key))
    later = [other for other in intending if _is_later(other, pull)]
    continuing = [other for other in later if not other.after_merge.has_given_up(task)]
    started = [other for other in later if other.dispatches.launch(key) or other.dispatches.run(key)]
    return next(iter(continuing + started), None)


def deployer_of(pull: PullState, key: Key) -> PullState | None:
    """The pull request whose run stands for this one's: itself, or a later one. None if that is gone."""
    deployer: PullState | None = pull
    while deployer and (later := deployer.dispatches.deferred_to(key)):  # Always a later merge, so this ends.
        deployer = pull.other(later, PullState)
    return deployer


def run_under_way(pull: PullState, key: Key) -> Run | None:
    """The pull request's unfinished run of this workflow, or a run that cannot be told apart from it."""
    if found := pull.dispatches.run(key):
        return None if found.is_over else found
    lease = pull.dispatches.lease(key)
    possible = dispatch.possible_runs(pull, lease) if lease and not pull.dispatches.refusal_of(lease) else []
    return next((run for run in possible if not run.is_over), None)


def is_starting(pull: PullState, key: Key) -> bool:
    """Whether a worker has taken the lease on this workflow and may still start a run."""
    lease = pull.dispatches.lease(key)
    if not lease or pull.dispatches.run(key) or pull.dispatches.refusal_of(lease) or pull.dispatches.deferred_to(key):
        return False
    return bool(dispatch.wait_for_holder(pull, lease))


def wait_for_dispatch(pull: PullState) -> Wait | None:
    """The wait while another worker may be about to start a run. Once `shipping` is off, later merges go ahead."""
    for key in pull.dispatches.started_keys:
        lease = pull.dispatches.lease(key)
        if lease and not pull.work.is_mine(lease) and is_starting(pull, key):  # gate: end-waits-for-dispatch
            return dispatch.wait_for_holder(pull, lease)
    return None


def later_run(pull: PullState, wanted: WorkRequest) -> Run | None:
    """A run that ours would deploy over. GitHub hides a run's inputs, so any later run may be of a newer commit."""
    task, file = wanted.task, wanted.workflow or ""
    tried = [launched for launched in pull.dispatches.launches if launched.key == wanted.key]
    since = tried[-1].at if tried else _merged_at(pull)
    if tried:
        candidates = [run for run in _others_runs(pull, file) if run.id > tried[-1].run or _rerun_since(run, since)]
    else:  # Our own runs for other pull requests are ordered by their merges.
        candidates = [run for run in _runs_since_merge(pull, file) if not _was_started_by_us(pull, file, run)]
    configured = pull.config.workflows_for(task)
    if file not in configured:  # Others have taken its place.
        successors = (each for each in configured if each not in pull.after_merge.workflows(task))
        candidates += (run for each in successors for run in _runs_since_merge(pull, each))
    found = next((run for run in candidates if not _is_of_this_commit_or_older(pull, run)), None)
    return found or _oldest_listed_run_after(pull, file, since)


def run_overtaken_by(pull: PullState, key: Key, ours: Run) -> Run | None:
    """Somebody else's run between the merge and this one of ours."""
    between = (
        run for run in _runs_since_merge(pull, key.workflow) if run.id < ours.id and run.created_at >= _merged_at(pull)
    )
    others = (run for run in between if not _was_started_by_us(pull, key.workflow, run))
    return next((run for run in others if not _is_of_this_commit_or_older(pull, run)), None)


def _later_runs_may_have_expired(pull: PullState, file: str) -> bool:
    """Whether the workflow may have run for a newer commit, so long ago that GitHub has deleted the run."""
    if pull.merge_commit == pull.repository.tip or pull.now - _merged_at(pull) < RUNS_KEPT_FOR:
        return False
    return all(run.created_at > _merged_at(pull) for run in pull.ask(RecentRuns(file)))


def _oldest_listed_run_after(pull: PullState, file: str, since: datetime) -> Run | None:
    """The oldest listed run, if the list does not reach back to `since` and so may hide a later deploy."""
    runs = pull.ask(RecentRuns(file))
    return runs[-1] if len(runs) >= RECENT_RUNS and runs[-1].created_at > since else None


def _wait_for_earlier(pull: PullState, task: Task, key: Key) -> Step | None:
    mine = pull.after_merge.workflows(task)
    for other in _other_merges(pull):
        renamed = (file for file in other.dispatches.workflows_started(task) if file not in mine)
        for its_key in (key, *(keys.after_merge(task, file) for file in renamed)):
            run = run_under_way(other, its_key)
            if (run or is_starting(other, its_key)) and not _is_later(other, pull):
                wait = texts.after_earlier(task, other.number)
                return deadlines.for_run(pull, its_key.workflow, run, wait) if run else wait
    # A person's run from before the merge, or that of a pull request that was given up, could end after ours.
    for run in _others_runs(pull, key.workflow):
        if not run.is_over:  # gate: wait-for-given-up-run
            return deadlines.for_run(pull, key.workflow, run, texts.after_earlier_run(key.workflow, run.url))
    return None


def _merged_at(pull: PullState) -> datetime:
    return pull.merged_at or pull.now


def _other_merges(pull: PullState) -> Iterator[PullState]:
    """The other pull requests that were merged after this one, or are still labelled `shipping`."""
    numbers = (number for number in pull.ask(MergedSince(_merged_at(pull))) if number != pull.number)
    return filter(None, (pull.other(number, PullState) for number in numbers))


def _is_later(other: PullState, pull: PullState) -> bool:
    return other.merge_commit is not None and pull.ask(Contains(other.merge_commit, pull.merge_commit or ""))


def _others_runs(pull: PullState, file: str) -> list[Run]:
    """The workflow's recent runs that could deploy something, except our own for this pull request."""
    own = {launched.run for launched in pull.dispatches.launches}
    runs = (run for run in pull.ask(RecentRuns(file)) if run.id not in own and not pull.dispatches.lease_named_by(run))
    return list(filter(could_deploy, runs))


def _runs_since_merge(pull: PullState, file: str) -> list[Run]:
    since = _merged_at(pull)
    return [run for run in _others_runs(pull, file) if run.created_at >= since or _rerun_since(run, since)]


def _rerun_since(run: Run, since: datetime) -> bool:
    """Whether the run was started again since then. That is how many people roll back."""
    return run.attempt > 1 and run.started_at is not None and run.started_at >= since


def _was_started_by_us(pull: PullState, file: str, run: Run) -> bool:
    if run.event != "workflow_dispatch" or not pull.trust.is_identity(run.actor):
        return False
    return bool(pull_in_title(run)) or not dispatch.is_titled_by_id(pull, file)


def _is_of_this_commit_or_older(pull: PullState, run: Run) -> bool:
    """Whether the run is known to deploy this merge or an older commit. Only a run that a push started shows that."""
    return run.event == "push" and pull.ask(Contains(pull.merge_commit or "", run.commit))
