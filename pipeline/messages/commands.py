"""Replies to what people type.

A command always stands inside a sentence. At the start of a line it would count in a quotation as plain text.
"""

from collections.abc import Sequence
from difflib import get_close_matches

from pipeline.messages.escape import code, log_block, prose
from pipeline.messages.parts import addressed, paragraphs, short
from pipeline.protocol.plain_words import NearMiss
from pipeline.protocol.status import Unpushable
from pipeline.protocol.steps import Done, Reason, Step, Wait

HINT = "A plain reply approves nothing. Type `/pipeline fix`, and the agent reads it."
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
QUESTION_NEEDED = "The question is missing. Type `/pipeline ask <question>`."
NO_STAGE_TO_ANSWER = "No agent answers questions here: that takes the stage `review`, which the workflow leaves out."
PLAIN_REQUEST = (
    "A plain comment starts no work. Type `/pipeline fix` to have the agent act on it, "
    "`/pipeline ask <question>` for an answer, or `/pipeline help` for all that can be typed here."
)
ANSWER_ROOM = 10_000

_ON_ISSUE = {
    "fix": "To approve this and have it fixed, type `/pipeline fix`. An option's number or an answer may follow.",
    "plan": "To approve it and have a plan written first, type `/pipeline plan`.",
}
_ON_PULL = {
    "ship": "To approve the merge, type `/pipeline ship{sha}`.",
    "fix": "To have the agent change it, type `/pipeline fix <note>`.",
    "review": "To have it reviewed, type `/pipeline review`. What to look at may follow.",
    "pass": "To let this commit through over the review, type `/pipeline pass`.",
    "follow": "To have it checked and reviewed from now on, type `/pipeline follow`.",
    "dispute": "To put an objection to the reviewer, type `/pipeline dispute <why>`.",
    "notes": "To write the release notes yourself, type `/pipeline notes <text>`.",
    "skip-release": "To go without a preview or release, type `/pipeline skip-release`.",
    "close": "To close it, or give up what is left after its merge, type `/pipeline close`.",
    "deploy": "To deploy its merge commit, type `/pipeline deploy`.",
    "revert": "To open the pull request that undoes it, type `/pipeline revert`. The reason may follow.",
}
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


def _nearest(word: str, known: Sequence[str], prefix: str, likeness: float = 0.6) -> str:
    begun = [each for each in known if len(word) > 3 and each.startswith(word)]
    nearest = begun[:1] or get_close_matches(word[:40], known, 1, likeness)
    return "".join(f" Did you mean `{prefix}{near}`?" for near in nearest)


def unknown(name: str, known: Sequence[str], where: str) -> str:
    typed, choices = code(f"/pipeline {name}", 60), ", ".join(f"`{each}`" for each in known)
    return f"{typed} is not a command on {where}.{_nearest(name, known, '/pipeline ')} The commands here: {choices}."


def unknown_option(word: str, known: Sequence[str]) -> str:
    choices = ", ".join(f"`{each}`" for each in known)
    # An option deploys or releases, so only a slip of the finger gets a suggestion: "please" is not far from "release".
    nearest = _nearest(word, known, "", likeness=0.8)
    return (
        f"Nothing is approved: {code(word, 60)} does not fit in `/pipeline ship`.{nearest} "
        f"Type it alone, or with a commit, and either `none` or any of {choices}."
    )


def near_miss(miss: NearMiss) -> str:
    form = " ".join(["/pipeline", miss.name, *miss.arguments, *(["<your text>"] if miss.has_text else [])])
    return f"That was not read as a command. To give it, type `{form}` on a line of its own, with no formatting."


def on_issue(name: str) -> str:
    return _ON_ISSUE[name]


def on_pull(name: str, sha: str | None) -> str:
    return _ON_PULL[name].format(sha=f" {sha[:12]}" if sha else "")


def help_here(step: Wait | Done, possible: Sequence[str]) -> str:
    ask = "To have an agent read the code and answer, type `/pipeline ask <question>`."
    return paragraphs(
        _standing(step),
        "\n".join(f"- {each}" for each in (*possible, ask)),
        "A command stands on a line of its own, with no formatting.",
    )


def answer(text: str) -> str:
    """It gets a paragraph of its own, as it may open with a list or a block of code."""
    return paragraphs("The agent read the code, and changed nothing:", prose(text, ANSWER_ROOM))


def not_answered(why: str) -> str:
    return paragraphs("The agent could not answer. Ask again to have it try anew.", log_block(why, 1500))


def over_the_cap(cap: Wait) -> str:
    if cap.reason is Reason.DAILY_CAP:
        return "No agent answers: the day's runs are used up. Ask again later, or raise `limits.agent-runs-per-day`."
    return f"No agent answers. {cap.why} Raise `limits.usd-per-issue`, then ask again."


def closed(kind: str) -> str:
    return f"This {kind} is no longer open, so the command does nothing."


def has_pull(number: int) -> str:
    return f"The work is in #{number} now. Type the command there, or close it to start afresh."


def bad_plan_path(folder: str) -> str:
    return f"A plan is a Markdown file in {code(folder)}. Type `/pipeline plan`, or `/pipeline plan NAME.md`."


def _standing(step: Step) -> str:
    return f"{step.why} {step.todo}".strip() if isinstance(step, Wait) else step.why if isinstance(step, Done) else ""


def nothing_to_retry(step: Step) -> str:
    return f"There is no failed step to repeat. {_standing(step)}".strip()


def no_such_head(word: str, head: str) -> str:
    typed = code(word, 60) if word else "This"
    return f"{typed} does not name this pull request's head, which is {short(head)}."


def overtaken(name: str) -> str:
    return f"The branch or its base changed after this `/pipeline {name}`. Type it again if it still holds."


def nothing_to_pass(head: str) -> str:
    return f"No review blocks this commit. To let it through without one, type `/pipeline pass {head[:12]}`."


def cannot_push(why: Unpushable) -> str:
    return _UNPUSHABLE[why]
