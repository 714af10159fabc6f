"""Workflow runs: which start, which are held, and whose end starts another."""

from datetime import timedelta
from functools import partial
from itertools import pairwise

from pipeline.errors import Untried
from pipeline.github import HttpError, parsing
from pipeline.github.failures import Json
from pipeline.protocol import questions as q
from pipeline.protocol import writes as w
from pipeline.settings import ACTIONS_BOT
from pipeline.tools.selftest import fixtures, marks
from pipeline.tools.selftest.assumption import REPORT, Assumptions, Seen
from pipeline.tools.selftest.scratch import LAG, PATIENCE, Pull, Scratch

ASSUMPTIONS = Assumptions()
MAX_RUN_SECONDS = 300
_SECONDS_AT_WORK = 10
_WAKES = "How soon the pipeline continues: at once, or at the next sweep."


def _dispatch(scratch: Scratch, file: str, inputs: dict[str, str]) -> int:
    scratch.once(fixtures.workflows)
    if not (run := scratch.do(w.Dispatch(file, scratch.repository.default_branch, tuple(inputs.items())))):
        raise Untried("This server does not say which run a dispatch has started.")
    scratch.runs.add(run)
    return run


def _deploy(scratch: Scratch, name: str = "probe") -> int:
    return _dispatch(scratch, marks.DEPLOY, {"sha": scratch.repository.tip, "pipeline-id": name})


def _ended(scratch: Scratch, run: int, attempt: int = 1) -> q.Run:
    def look() -> q.Run | None:
        found = scratch.github.answer(q.RunById(run))
        return found if found and found.is_over and found.attempt >= attempt else None

    ended = scratch.need(look, "the end of a run", scratch.wait + MAX_RUN_SECONDS)
    scratch.runs.discard(run)
    return ended


def first_run(scratch: Scratch) -> q.Run:
    """Returns a first run that succeeded. Unless Actions works here, a run that fails to start proves nothing."""
    run = _deploy(scratch)
    scratch.need_runner(lambda: [run])
    if (ended := _ended(scratch, run)).conclusion != "success":
        raise Untried(f"A run that only prints a line ended with {ended.conclusion}: {ended.url}")
    return ended


def _wakes(scratch: Scratch, run: q.Run, expected: bool) -> Seen:
    def is_heard() -> bool:
        titles = (each.title for each in scratch.github.answer(q.RecentRuns(marks.LISTENER)))
        return f"Heard {run.id} attempt {run.attempt}" in titles

    seconds = PATIENCE if expected else LAG
    heard = bool(scratch.until(is_heard, seconds))
    return heard == expected, "Its end started a run." if heard else f"Its end started nothing in {seconds} seconds."


@ASSUMPTIONS.add("How soon a deploy's run is found.")
def run_shows_at_once(scratch: Scratch) -> Seen:
    """A run can be read as soon as its dispatch has been answered."""
    shown = bool(scratch.github.answer(q.RunById(_deploy(scratch))))
    return shown, f"The first read {'found' if shown else 'did not find'} it."


@ASSUMPTIONS.add("That no deploy is started twice.", REPORT)
def runs_catch_up(scratch: Scratch) -> Seen:
    """Within 30 seconds a dispatched run can be read, and is listed under the title that its inputs give it."""
    since, name = scratch.github.transport.now - timedelta(minutes=1), scratch.unique()
    run = _deploy(scratch, name)

    def look() -> object:
        listed = scratch.github.answer(q.DispatchedRuns(marks.DEPLOY, since))
        return any(each.id == run and name in each.title for each in listed) and scratch.github.answer(q.RunById(run))

    shown = bool(scratch.until(look))
    return shown, "It was." if shown else f"After {LAG} seconds it was not."


@ASSUMPTIONS.add(_WAKES)
def bots_dispatch_wakes_nobody(scratch: Scratch) -> Seen:
    """The end of a run that GITHUB_TOKEN dispatched starts no `workflow_run`."""
    scratch.need_actions_token()
    return _wakes(scratch, scratch.once(first_run), expected=False)


@ASSUMPTIONS.add(_WAKES)
def bots_rerun_wakes_nobody(scratch: Scratch) -> Seen:
    """The end of a re-run that GITHUB_TOKEN started starts no `workflow_run`."""
    scratch.need_actions_token()
    run = scratch.once(first_run).id
    scratch.rest("POST", f"actions/runs/{run}/rerun")
    return _wakes(scratch, _ended(scratch, run, attempt=2), expected=False)


def _relays(scratch: Scratch, pull: Pull, event: str) -> list[q.Run]:
    runs = scratch.github.answer(q.RecentRuns(marks.RELAY))
    return [run for run in runs if run.event == event and run.title.endswith(f" #{pull.number}")]


def _relayed(scratch: Scratch) -> tuple[Pull, q.Run]:
    scratch.once(first_run)
    pull = scratch.pull("events")

    def look() -> q.Run | None:
        return next((run for run in _relays(scratch, pull, "pull_request") if run.conclusion), None)

    return pull, scratch.need(look, "a run for a new pull request")


@ASSUMPTIONS.add("Whether CI on the pipeline's pull requests waits for a person. An App avoids that.")
def bots_pull_runs_are_held(scratch: Scratch) -> Seen:
    """The runs for a pull request that GITHUB_TOKEN opened wait for an approval."""
    scratch.need_actions_token()
    _, run = scratch.once(_relayed)
    return run.is_held, f"The run's conclusion is {run.conclusion}."


def _release(scratch: Scratch) -> str | None:
    """Approves the held run. Returns GitHub's refusal, if there is one."""
    scratch.need_actions_token()
    _, run = scratch.once(_relayed)
    if not run.is_held:
        raise Untried("No run was held.")
    try:
        scratch.rest("POST", f"actions/runs/{run.id}/approve")
    except HttpError as error:
        if error.status != 403:
            raise
        return error.reason
    return None


def _released(scratch: Scratch) -> q.Run:
    if refusal := scratch.once(_release):
        raise Untried(f"The held run could not be approved: {refusal}")
    return _ended(scratch, scratch.once(_relayed)[1].id)


@ASSUMPTIONS.add("Nothing yet: the pipeline leaves a held run to a person.")
def bot_releases_held_runs(scratch: Scratch) -> Seen:
    """GITHUB_TOKEN can approve a run that GitHub holds for approval."""
    refusal = scratch.once(_release)
    return not refusal, f"GitHub said: {refusal}" if refusal else "It did."


@ASSUMPTIONS.add("That a flaky check gets its re-run before a repair is paid for.")
def release_is_second_attempt(scratch: Scratch) -> Seen:
    """An approved run continues as attempt 2, and its first attempt shows as held."""
    run = scratch.once(_released)
    return run.attempt == 2 and run.was_released, f"It ran as attempt {run.attempt}."


@ASSUMPTIONS.add("That a push, a label or a review starts the pipeline.", "Remove the `if` from pipeline-relay.yml.")
def skipped_run_wakes(scratch: Scratch) -> Seen:
    """The end of a run whose only job was skipped starts `workflow_run`."""
    _need_a_token_that_starts_runs(scratch)
    return _wakes(scratch, scratch.once(_relayed)[1], expected=True)


@ASSUMPTIONS.add("Whether a command in a thread is answered at once, or at the next event.")
def reply_in_thread_starts_run(scratch: Scratch) -> Seen:
    """A reply to an inline comment starts the workflows of `pull_request_review`."""
    _need_a_token_that_starts_runs(scratch)
    pull, _ = scratch.once(_relayed)
    path = scratch.need(lambda: scratch.rest("GET", f"pulls/{pull.number}/files"), "the diff")[0]["filename"]
    scratch.do(w.InlineReview(pull.number, pull.branch.tip, "A review.", (w.InlineComment(path, 1, "A remark."),)))
    before = len(scratch.need(partial(_relays, scratch, pull, "pull_request_review"), "a run for a review"))
    item = scratch.read(pull.number, "the thread", lambda item: item.pull and item.pull.threads)
    assert item.pull
    scratch.do(w.AnswerThreads(pull.number, ((item.pull.threads[0].node, "A reply."),)))
    started = bool(scratch.until(lambda: len(_relays(scratch, pull, "pull_request_review")) > before, PATIENCE))
    return started, "It did." if started else f"It started nothing in {PATIENCE} seconds."


def _need_a_token_that_starts_runs(scratch: Scratch) -> None:
    if scratch.repository.viewer == ACTIONS_BOT:
        raise Untried("What GITHUB_TOKEN does starts no such run. Run the command with your own token.")


@ASSUMPTIONS.add("That no two step jobs race, on which `limits.open-fixes` rests.", REPORT)
def steps_queue_up(scratch: Scratch) -> Seen:
    """Jobs of called workflows that share a concurrency group run one at a time, and none is cancelled."""
    scratch.once(first_run)
    runs = [_dispatch(scratch, marks.QUEUE, {"seconds": str(_SECONDS_AT_WORK)}) for _ in range(3)]
    endings = [_ended(scratch, run).conclusion for run in runs]
    if set(endings) != {"success"}:
        return False, f"Three runs ended with {', '.join(map(str, endings))}."
    # A job starts when it joins the queue, so only the ends tell whether two were at work together.
    ends = sorted(parsing.time(_job(scratch, run, "step")["completed_at"]) for run in runs)
    gap = min((later - earlier).total_seconds() for earlier, later in pairwise(ends))
    return gap >= _SECONDS_AT_WORK, f"Three jobs of {_SECONDS_AT_WORK} seconds ended at least {gap:g} seconds apart."


@ASSUMPTIONS.add(
    "How soon work starts again after a run was cancelled.", "After a cancelled run, start the pipeline by hand."
)
def cancelled_run_has_last_word(scratch: Scratch) -> Seen:
    """A called workflow's job for a cancellation still runs when the whole run is cancelled."""
    scratch.once(first_run)
    run = _dispatch(scratch, marks.QUEUE, {"seconds": str(MAX_RUN_SECONDS)})
    scratch.need(lambda: _job(scratch, run, "step").get("status") == "in_progress", "a job at work", scratch.wait)
    scratch.rest("POST", f"actions/runs/{run}/cancel")
    _ended(scratch, run)
    ran = bool(scratch.until(lambda: _job(scratch, run, "after").get("conclusion") == "success"))
    return ran, f"The job {'ran' if ran else 'did not run'}."


def _job(scratch: Scratch, run: int, name: str) -> Json:
    jobs = (scratch.find(f"actions/runs/{run}/jobs") or {}).get("jobs", ())
    return next((job for job in jobs if job["name"].rpartition(" / ")[2] == name), {})
