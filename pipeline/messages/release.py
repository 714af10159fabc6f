"""Messages about dispatched workflows, and about what follows a merge."""

from datetime import datetime
from typing import NamedTuple

from pipeline.messages.escape import clip, code, line, link, log_block, prose
from pipeline.messages.merge import joined
from pipeline.messages.parts import addressed, ending_silently, folded, listed, paragraphs, problem, short
from pipeline.messages.stops import RETRY
from pipeline.protocol.questions import Revert, Run
from pipeline.protocol.steps import Reason, Wait
from pipeline.protocol.tasks import Task

CLOSED = "Closed without a merge."
MERGED_ELSEWHERE = "Merged outside the pipeline, so no branch deletion, deploy or release follows."
MERGED_UNAPPROVED = "Merged, but its approval no longer stands, so no branch deletion, deploy or release follows."
GIVING_UP = "Gave up what was to follow the merge."
NOTES_WRITTEN = "Wrote the release notes."
FOLLOW_UPS_FILED = "Dealt with the follow-ups."
DIAGNOSED = "Looked into the failure."

CLOSE = "/pipeline close"
_NO_ROLLBACK = f"Running this commit now could undo that, so the pipeline will not. Type `{CLOSE}` to give it up."
_ENDINGS = {"cancelled": "was cancelled", "timed_out": "timed out", "skipped": "was skipped"}


class RunLink(NamedTuple):
    task: Task
    file: str
    url: str


def undispatchable(file: str, exists: bool) -> str:
    fault = (
        "does not declare the input `sha`. Add `on.workflow_dispatch.inputs.sha`, and have it check out that commit."
        if exists
        else "is not in .github/workflows on the default branch. Add it, or correct the name."
    )
    return f".github/pipeline.yml: workflow: {file} {fault}"


def not_merged_yet(fault: str) -> Wait:
    why = "The merge waits for a fault in the settings."
    return ending_silently(problem(why, "Correct it; the approval stands.", detail=log_block(fault)))


def launched(file: str, repository_url: str, run: int) -> str:
    return f"Started {link(file, f'{repository_url}/actions/runs/{run}')}."


def succeeded(file: str, url: str) -> str:
    return f"{link(file, url)} succeeded."


def running(file: str, url: str, look_again: datetime | None) -> Wait:
    return Wait(Reason.WORKFLOW, "CI", f"Waiting for {link(file, url)}.", until=look_again)


def run_deleted(file: str) -> Wait:
    why = f"The run of {code(file)} was deleted, so its result is unknown."
    return problem(why, f"Type `{RETRY}` to run it again.", RETRY)


def never_started(file: str, reason: str) -> Wait:
    why = f"{code(file)} could not be started{f': {line(reason, 300)}' if reason else '.'}"
    return problem(
        why, f"Check that it is enabled and that the token has `actions: write`, then type `{RETRY}`.", RETRY
    )


def unclear_dispatch(file: str, urls: list[str]) -> Wait:
    runs = listed([link(f"run {n}", url) for n, url in enumerate(urls, 1)])
    return problem(
        f"The pipeline cannot tell whether {code(file)} was started for this commit.",
        f"Look at {runs}. When no such run is under way, type `{RETRY}` to start a new one.",
        RETRY,
        "Put the input `pipeline-id` in that workflow's `run-name`, and this is never in doubt.",
    )


def failed(task: Task, file: str, run: Run, log: str, diagnosis: str, newer: Run | None = None) -> Wait:
    why = f"The {task} {_ENDINGS.get(run.conclusion or '', 'failed')}: {link(file, run.url)}."
    detail = paragraphs(
        diagnosis and f"An agent read the log:\n\n{prose(diagnosis)}", folded("The end of the log", log_block(log))
    )
    undo = " To undo the merge, type `/pipeline revert`." if task is Task.DEPLOY else ""
    if newer:
        why = f"{why} There has been {link('a later run', newer.url)} since."
        return problem(why, _NO_ROLLBACK + undo, CLOSE, detail)
    give_up = f"`{CLOSE}` gives it up" if task is Task.DEPLOY else "`/pipeline skip-release` ends without it"
    return problem(
        why, f"Type `{RETRY}` to start it again, or re-run it by hand. To do neither, {give_up}.{undo}", RETRY, detail
    )


def overtaken(task: Task, file: str, newer: Run | None) -> Wait:
    later = link("a later run", newer.url) if newer else "a later run"
    return problem(
        f"The {task} with {code(file)} was not started, because there has been {later}.", _NO_ROLLBACK, CLOSE
    )


def holds_reverted(task: Task, revert: Revert) -> Wait:
    undoer = f"#{revert.pull}" if revert.pull else short(revert.commit)
    why = f"The {task} was not started, because this commit holds a change that {undoer} has reverted since."
    return _wait_for_next_run(task, why)


def undone_by_hand(task: Task, branch: str) -> Wait:
    why = f"The {task} was not started, because a later commit on {code(branch)} has undone this change."
    return problem(why, f"Type `{CLOSE}` to give it up.", CLOSE)


def not_on_branch(task: Task, branch: str) -> Wait:
    why = f"The {task} was not started, because {code(branch)} no longer holds this commit, as after a force push."
    return problem(why, f"Put the commit back and type `{RETRY}`, or give it up with `{CLOSE}`.", RETRY)


def too_old_to_tell(task: Task, file: str) -> Wait:
    why = (
        f"The {task} was not started. This was merged so long ago that GitHub no longer shows "
        f"whether {code(file)} has run for a newer commit."
    )
    return _wait_for_next_run(task, why)


def workflow_gone(file: str) -> Wait:
    why = f"{code(file)} was to follow this merge, but it left the default branch or lost its input `sha`."
    return problem(why, f"Put it back and type `{RETRY}`, or give it up with `{CLOSE}`.", RETRY)


def held(file: str, url: str) -> Wait:
    why = f"GitHub is holding {link(file, url)} until someone approves it."
    return ending_silently(problem(why, f"Approve or reject it on {link('the page of the run', url)}."))


def stuck_run_remedy(url: str) -> str:
    return f"Look at {link('the run', url)} and cancel it if it hangs"


def after_earlier_run(file: str, url: str) -> Wait:
    return Wait(Reason.OTHER_ITEM, "CI", f"Waiting for an earlier run of {link(file, url)}.")


def later_given_up(task: Task, number: int) -> Wait:
    why = f"This was waiting for #{number}, whose {task} was given up."
    return _wait_for_next_run(task, why)


def _wait_for_next_run(task: Task, why: str) -> Wait:
    todo = f"The next {task} will include it. To stop waiting for that, or if you run it yourself, type `{CLOSE}`."
    return problem(why, todo, CLOSE)


def given_up(task: Task | None) -> str:
    if not task:
        return "Merged. The rest was given up by a maintainer."
    return (
        f"Merged. The {task} was given up by a maintainer. A run that had started was not stopped, and is not followed."
    )


def close_refused(reason: str) -> Wait:
    why = f"GitHub refused to close this: {line(reason, 300)}"
    return problem(why, f"Close it by hand, or type `{RETRY}`.", RETRY)


def deferred(number: int) -> str:
    return f"#{number} was merged later, and its run holds this commit too."


def after_earlier(task: Task, number: int) -> Wait:
    return Wait(Reason.OTHER_ITEM, "CI", f"Waiting for the {task} of #{number}, which was merged earlier.")


def with_later(task: Task, number: int, stopped: bool) -> Wait:
    if stopped:
        why = f"This is included in the {task} of #{number}, which has stopped."
        return problem(why, f"Type `{RETRY}` on #{number}, or what else its card says.", RETRY)
    return Wait(Reason.OTHER_ITEM, "CI", f"This is included in the {task} of #{number}, which was merged later.")


def deletion_refused(branch: str, reason: str) -> Wait:
    why = f"Merged, but {code(branch)} could not be deleted: {line(reason, 300)}"
    return problem(why, f"Type `{RETRY}` to try once more and then continue, with or without the branch.", RETRY)


def follow_ups_not_filed() -> Wait:
    why = "Merged, but the follow-up issues could not be filed."
    return problem(why, f"Type `{RETRY}`, or add the label `no-tail`.", RETRY)


def release_notes(text: str) -> str:
    return clip(prose(text, 16_000), 20_000)


def shipped(runs: list[RunLink]) -> str:
    words = {Task.DEPLOY: "deployed", Task.PREVIEW: "previewed", Task.RELEASE: "released"}
    urls = {run.task: run.url for run in runs}
    return joined(["Merged", *(link(words[task], url) for task, url in urls.items())]) + "."


def finished(approver: str | None, runs: list[RunLink]) -> str:
    return addressed([approver], f"All done. {shipped(runs)}")
