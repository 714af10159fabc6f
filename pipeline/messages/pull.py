"""Messages on an open pull request."""

from dataclasses import replace
from datetime import datetime

from pipeline.messages import commands
from pipeline.messages.escape import code, line, log_block, prose
from pipeline.messages.parts import addressed, counted, listed, paragraphs, short
from pipeline.messages.stops import RETRY
from pipeline.protocol.orders import Changed
from pipeline.protocol.records import Record, Verdict
from pipeline.protocol.steps import Wait

NOT_REPAIRED = "Nothing was pushed."

cannot_push = commands.cannot_push

_OPTIONS = {
    "delete-branch": "deletes the branch",
    "deploy": "deploys",
    "preview": "publishes a preview",
    "release": "publishes a release",
    "notify": "tells you when all is done",
}


def not_followed(verdict: Record[Verdict] | None) -> str:
    reviewed = f"Reviewed once: {verdict.entry.outcome}. " if verdict else ""
    return f"{reviewed}This pull request is outside `review.scope`; `/pipeline follow` takes it in."


def draft() -> Wait:
    return Wait("author", "This is a draft.", "Mark it ready for review.")


def stacked(base: str, default: str) -> Wait:
    why = f"This is stacked on {code(base)}, and only pull requests into {code(default)} are merged."
    return Wait("author", why, f"Change the base to {code(default)} once the one below is merged.")


def offer(sha: str | None, available: tuple[str, ...], defaults: tuple[str, ...]) -> Wait:
    ship = f"/pipeline ship {sha[:12]}" if sha else "/pipeline ship"
    alone = f"merges and {listed([_OPTIONS[option] for option in defaults])}" if defaults else "only merges"
    none = " `none` only merges." if defaults else ""
    every = f"```\n{ship} {' '.join(available)}\n```"
    detail = paragraphs(f"Alone, that {alone}.{none} To choose, keep the options you want:", every)
    return Wait("maintainer", "Ready to ship.", f"Type `{ship}` to merge.", detail)


def authors_move(can_fix: bool) -> Wait:
    agent = ", or `/pipeline fix` to have the agent do it" if can_fix else ""
    todo = f"Push a fix, or object with `/pipeline dispute <why>`. A maintainer can type `/pipeline pass`{agent}."
    return Wait("author", "The review asks for changes.", todo)


def arbitration() -> Wait:
    todo = "Type `/pipeline pass` to let this commit through, or `/pipeline fix <note>` to insist."
    return Wait("maintainer", "The review's findings stand, and were not fixed.", todo, kind="problem")


def declined(head: str, why: str, minor: bool, people: list[str]) -> str:
    if minor:
        todo = "Nothing that blocks is left undone, so `/pipeline ship` works as before."
        return paragraphs("**The rework was not made.**", why, addressed(people, todo))
    marker = f"<!-- pp:fix-handoff needs-decision head={head} -->"
    return paragraphs("**The rework was not made.**", why, addressed(people, arbitration().todo), marker)


def review_limit(limit: int) -> Wait:
    todo = "Type `/pipeline pass` to let this commit through, or `/pipeline review` for one more."
    return Wait("maintainer", f"The limit of {counted(limit, 'review')} is reached.", todo, kind="problem")


def no_reviewer() -> Wait:
    todo = f'Add a row such as `"*"` to `review.reviewers`, then type {RETRY}.'
    return Wait("maintainer", "No row of `review.reviewers` fits this commit's author.", todo, kind="problem")


def change_summary(change: Changed) -> str:
    verified = listed([code(command) for command in change.evidence.verified])
    return paragraphs(prose(change.summary, 8000), verified and f"Passed on this very tree: {verified}.")


def pushed(task: str, parent: str, commit: str, summary: str, proof: str) -> str:
    done = {"rework": "Reworked", "repair": "Repaired"}.get(task, "Merged the base branch")
    marker = f"<!-- pp:fix-pushed from={parent} head={commit} {proof} -->"
    return paragraphs(f"**{done} in {short(commit)}.**", summary, marker)


def head_lags(until: datetime | None) -> Wait:
    why = "The branch has moved, and the pull request does not show it yet."
    return Wait("GitHub", why, "The next run goes on from there.", kind="failure", until=until)


def conflict(base: str) -> Wait:
    return Wait("maintainer", f"This conflicts with {code(base)}.", "Push a commit that resolves it.", kind="problem")


def behind(base: str) -> Wait:
    why = f"This has to be up to date with {code(base)} before it can merge."
    return Wait("maintainer", why, "Update the branch; the new commit needs its own approval.", kind="problem")


def for_author(problem: Wait) -> Wait:
    return replace(problem, who="author")


def after_repair(problem: Wait, account: str) -> Wait:
    todo = problem.todo if RETRY in problem.todo else f"{problem.todo} Or type {RETRY}."
    return replace(
        problem,
        todo=todo,
        detail=paragraphs(problem.detail, "The pipeline tried, and pushed nothing:", account),
    )


def in_line(number: int) -> Wait:
    return Wait("pipeline", f"Waiting for #{number} to merge, as branches are brought up to date one at a time.")


def computing(until: datetime) -> Wait:
    return Wait("GitHub", "GitHub is working out whether this can merge.", until=until)


def merging(head: str, approver: str) -> str:
    return f"Merging {short(head)}, as approved by {line(approver)}."


def status_line(approved: bool) -> str:
    return "Checked, reviewed and approved" if approved else "Waiting for checks, review and a maintainer's approval"


def merge_refused(reason: str) -> Wait:
    why = f"GitHub refused the merge: {line(reason, 300)}"
    detail = log_block(reason) if len(reason) > 300 else ""
    return Wait("maintainer", why, f"Remove the obstacle, then type {RETRY}.", detail, "problem")


def in_merge_queue() -> Wait:
    return Wait("GitHub", "In the merge queue.")


def left_merge_queue(reason: str) -> Wait:
    why = f"This left the merge queue without a merge{f': {line(reason)}' if reason else ''}."
    return Wait("maintainer", why, f"Type {RETRY} to queue it again, or `/pipeline fix <note>`.", kind="problem")
