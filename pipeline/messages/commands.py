"""Replies to commands that cannot be carried out."""

from collections.abc import Sequence
from difflib import get_close_matches

from pipeline.messages.escape import code
from pipeline.messages.parts import addressed, short
from pipeline.protocol.status import Unpushable
from pipeline.protocol.steps import Done, Step, Wait

HINT = "Plain replies are not read as a decision. Type `/pipeline fix` with an option's number or your answer."
MANUAL = "This issue is labelled `manual`, so no agent works on it. Remove the label, then type the command again."
NOT_FOLLOWED = "The pipeline does not follow this pull request. Type `/pipeline follow` first."
NOTHING_TO_RELEASE = "No release is waiting here, so this changes nothing."
MISPLACED = (
    "In an e-mail only the first line can be a command, so a later line was not carried out. "
    "If you meant it, put it first."
)
NOTHING_TO_CLOSE = "This is merged and nothing is left to follow, so there is nothing to give up."
WITHDRAWN = "A maintainer took the approval back."
NOTES_NEEDED = "The notes are missing. Type `/pipeline notes <text>`; the text may go on over several lines."
REASON_NEEDED = "The reason is missing. Type `/pipeline dispute <why>`."
PASSED_ALREADY = "This commit has passed its review already. Type `/pipeline ship` to approve it."
NOTHING_TO_DISPUTE = "No blocking finding on this commit is waiting for an answer, so there is nothing to dispute."
DISPUTED_ALREADY = "This commit was disputed once already. Type `/pipeline pass` or `/pipeline fix` to settle it."

_UNPUSHABLE = {
    Unpushable.ANOTHER_BOTS: "This branch belongs to another bot, and the pipeline never pushes to those.",
    Unpushable.GONE: "This pull request's branch no longer exists.",
    Unpushable.FORK_WITHOUT_EDITS: (
        "This fork does not allow edits by maintainers. Its author can allow them, or make the change."
    ),
    Unpushable.NO_SIDE_BRANCH: "The pipeline only pushes to a side branch that targets the default branch.",
}


def refusal(login: str | None, why: str) -> str:
    return addressed([login], why)


def _nearest(word: str, known: Sequence[str], prefix: str) -> str:
    return "".join(f" Did you mean `{prefix}{near}`?" for near in get_close_matches(word[:40], known, 1))


def unknown(name: str, known: Sequence[str], where: str) -> str:
    typed, choices = code(f"/pipeline {name}", 60), ", ".join(f"`{each}`" for each in known)
    return f"{typed} is not a command on {where}.{_nearest(name, known, '/pipeline ')} The commands here: {choices}."


def unknown_option(word: str, known: Sequence[str]) -> str:
    choices = ", ".join(f"`{each}`" for each in known)
    return (
        f"Nothing is approved: {code(word, 60)} does not fit in `/pipeline ship`.{_nearest(word, known, '')} "
        f"It takes a commit, and either `none` or any of {choices}."
    )


def closed(kind: str) -> str:
    return f"This {kind} is no longer open, so the command does nothing."


def has_pull(number: int) -> str:
    return f"The work is in #{number} now. Type the command there, or close it to start afresh."


def bad_plan_path(folder: str) -> str:
    return f"A plan is a Markdown file in {code(folder)}. Type `/pipeline plan`, or `/pipeline plan NAME.md`."


def nothing_to_retry(step: Step) -> str:
    state = f"{step.why} {step.todo}" if isinstance(step, Wait) else step.why if isinstance(step, Done) else ""
    return f"There is no failed step to repeat. {state}".strip()


def no_such_head(word: str, head: str) -> str:
    typed = code(word, 60) if word else "This"
    return f"{typed} does not name this pull request's head, which is {short(head)}."


def overtaken(name: str) -> str:
    return f"The branch or its base changed after this `/pipeline {name}`. Type it again if it still holds."


def nothing_to_pass(head: str) -> str:
    return f"No review blocks this commit. To let it through without one, type `/pipeline pass {head[:12]}`."


def cannot_push(why: Unpushable) -> str:
    return _UNPUSHABLE[why]
