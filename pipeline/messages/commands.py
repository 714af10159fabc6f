"""Replies to what people type.

A command always stands inside a sentence. At the start of a line it would count in a quotation as plain text.
"""

from collections.abc import Sequence
from difflib import get_close_matches

from pipeline.messages.escape import code, log_block, prose
from pipeline.messages.parts import addressed, paragraphs, short
from pipeline.protocol.command_table import CommandSpec, On, Takes, names_on, spec_of
from pipeline.protocol.plain_words import NearMiss
from pipeline.protocol.status import Unpushable
from pipeline.protocol.steps import Done, Reason, Step, Wait
from pipeline.settings import SHIP_OPTIONS

HINT = "A plain reply approves nothing. Type `/pipeline fix`, and the agent reads it."
MANUAL = "This issue is labelled `manual`, so no agent works on it. Remove the label, then type the command again."
NOT_FOLLOWED = "The pipeline does not follow this pull request. Type `/pipeline follow` first."
NOTHING_TO_RELEASE = "No release is waiting here, so this changes nothing."
MISPLACED = (
    "In an e-mail only the first line can be a command, so a later line was not carried out. "
    "If you meant it, put it first."
)
NOTHING_LEFT = "This is merged and nothing is left to follow, so there is nothing to give up."
WITHDRAWN = "A maintainer took the approval back."
PASSED_ALREADY = "This commit has passed its review already. Type `/pipeline ship` to approve it."
NOTHING_TO_DISPUTE = "No blocking finding on this commit is waiting for an answer, so there is nothing to dispute."
DISPUTED_ALREADY = "This commit was disputed once already. Type `/pipeline pass` or `/pipeline fix` to settle it."
NO_STAGE_TO_ANSWER = "No agent answers questions here: that takes the stage `review`, which the workflow leaves out."
PLAIN_REQUEST = (
    "A plain comment starts no work. Type `/pipeline fix` to have the agent act on it, "
    "`/pipeline ask <question>` for an answer, or `/pipeline help` for all that can be typed here."
)
MAX_ANSWER_CHARS = 10_000

_MEAN_STOP = ("cancel", "abort", "halt", "wait", "pause", "hold", "unship")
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


def unknown(name: str, on: On) -> str:
    known, where = names_on(on), "an issue" if on is On.ISSUE else "a pull request"
    typed, choices = code(f"/pipeline {name}", 60), ", ".join(f"`{each}`" for each in known)
    hint = " Did you mean `/pipeline stop`?" if name in _MEAN_STOP else _nearest(name, known, "/pipeline ")
    return f"{typed} is not a command on {where}.{hint} The commands here: {choices}."


def unknown_word(word: str, spec: CommandSpec) -> str:
    misfit = f"{code(word, 60)} does not fit in `/pipeline {spec.name}`."
    if spec.takes is Takes.NOTE:
        return f"Nothing was done: {misfit} It takes no flags. If that is your note, put it in backticks."
    if spec.takes is not Takes.SHIP_OPTIONS:
        return f"Nothing was done: {misfit} To {spec.does}, type `{spec.form}`. A remark can go on the next line."
    choices = ", ".join(f"`{each}`" for each in SHIP_OPTIONS)
    # An option deploys or releases, so only a slip of the finger gets a suggestion: "please" is not far from "release".
    nearest = _nearest(word, SHIP_OPTIONS, "", likeness=0.8)
    remedy = f"Type it alone, or with a commit, and either `none` or any of {choices}."
    return f"Nothing is approved: {misfit}{nearest} {remedy}"


def text_needed(spec: CommandSpec) -> str:
    what = spec.arguments.strip("<>").replace("why", "reason").replace("branches", "branch")
    return f"The {what} is missing. Type `{spec.form}`."


def near_miss(miss: NearMiss) -> str:
    form = " ".join(["/pipeline", miss.name, *miss.arguments, *(["<your text>"] if miss.has_text else [])])
    return f"That was not read as a command. To give it, type `{form}` on a line of its own, with no formatting."


def how_to(name: str, on: On, sha: str | None = None) -> str:
    spec = spec_of(name, on)
    assert spec, "only a command that exists is offered"
    form = f"/pipeline {name} {sha[:12]}" if sha else f"/pipeline {name}" if "SHA" in spec.arguments else spec.form
    return f"To {spec.does}, type `{form}`."


def help_here(step: Wait | Done, possible: Sequence[str]) -> str:
    return paragraphs(
        standing(step),
        "\n".join(f"- {each}" for each in (*possible, how_to("ask", On.ANY))),
        "A command stands on a line of its own, with no formatting.",
    )


def answer(text: str) -> str:
    """The reply to `/pipeline ask`. The answer gets its own paragraph, as it may open with a list or with code."""
    return paragraphs("The agent read the code, and changed nothing:", prose(text, MAX_ANSWER_CHARS))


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


def standing(step: Step) -> str:
    return f"{step.why} {step.todo}".strip() if isinstance(step, Wait) else step.why if isinstance(step, Done) else ""


def nothing_to_retry(step: Step) -> str:
    return f"There is no failed step to repeat. {standing(step)}".strip()


def no_such_head(word: str, head: str) -> str:
    typed = code(word, 60) if word else "This"
    return f"{typed} does not name this pull request's head, which is {short(head)}."


def overtaken(name: str) -> str:
    return f"The branch or its base changed after this `/pipeline {name}`. Type it again if it still holds."


def nothing_to_pass(head: str) -> str:
    return f"No review blocks this commit. To let it through without one, type `/pipeline pass {head[:12]}`."


def cannot_push(why: Unpushable) -> str:
    return _UNPUSHABLE[why]
