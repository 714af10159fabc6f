"""Messages on an issue, and the description of the pull request that comes of it."""

from dataclasses import replace
from datetime import date

from pipeline.interop import handoff, route
from pipeline.messages import evidence, proofs
from pipeline.messages.description import NO_OPTION, unticked
from pipeline.messages.escape import clip, code, line, link, log_block, prose, title, without_directives
from pipeline.messages.evidence import written_by
from pipeline.messages.parts import addressed, listed, paragraphs, problem, short
from pipeline.messages.stops import RETRY
from pipeline.protocol.orders import MAX_REMAINING_CHARS, Changed, Triaged
from pipeline.protocol.steps import Reason, Wait
from pipeline.protocol.tasks import Task
from pipeline.settings import AgentSettings

CLOSED = "The issue is closed."
DEAD_END = "The attempt came to a dead end."
CHOSEN_PLAN = "the triage's plan (it offers no choice)"
NONE_CHOSEN = "none, as the triage recommends none"
EDITED_SINCE = "(Left out: someone who is no maintainer edited it after the approval. Go by the triage.)"

_REASONS = {
    "missing-plan": (
        "there is no plan to follow",
        "What should be built, or should `/pipeline plan` come first?",
    ),
    "invalid-decision": (
        "the decision does not name exactly one of the triage's options",
        "Which option should be built?",
    ),
    "not-reproducible": ("the problem could not be reproduced", "How can it be reproduced?"),
    "scope": ("the change could not be completed", "How should the work continue?"),
    "needs-choice": ("it takes a choice that only a maintainer can make", "What should be built?"),
}
_IN_ITS_TURN = "It starts by itself in its turn. To start it now, run the pipeline with its number."
_FIX = "/pipeline fix"
_ANSWER = "/pipeline fix <your answer>"


def not_approved(label_is_there: bool) -> Wait:
    if label_is_there:
        why = "The label `approved` does not count: no maintainer set it, or it was for earlier work."
        return problem(why, f"Type `{_FIX}`.", _FIX)
    return problem("The label `approved` is missing.", f"Add it, or type `{_FIX}`.", _FIX)


def approved_too_early(since: date | None) -> Wait:
    why = f"The issue was approved before {since}, the start date in the settings, so that approval starts nothing."
    return problem(why, f"To have it fixed, type `{_FIX}`, or remove `approved` and add it again.", _FIX)


def approval_lapsed() -> Wait:
    why = "The label `approved` or `ready-fix` lapsed: someone who is not a maintainer edited the issue afterwards."
    return problem(why, f"Read it again, then type `{_FIX}`.", _FIX)


def awaiting_answer(reason: str, account: str) -> Wait:
    """Returns the wait for an answer to the agent's question. `account` must be escaped already."""
    why, question = _REASONS.get(reason, _REASONS["scope"])
    gist = clip(account.partition("\n")[0], 300)
    stopped = f"The fix stopped and needs `approved` again: {why}. {gist}".strip()
    return problem(stopped, f"{question} Type `{_ANSWER}`.", _ANSWER)


def awaiting_choice(recommended: int | None) -> Wait:
    why, command = "The triage offers a choice, and no maintainer has made it yet.", f"{_FIX} {recommended or 1}"
    return problem(why, f"Type `{command}`, or another option's number.", command, reason=Reason.CHOICE)


def awaiting_approval_of_choice() -> Wait:
    why = "The triage offers a choice. A maintainer has commented since, but a comment approves nothing."
    todo = f"Type `{_FIX}`, and the agent reads which option is meant. With a number, that one is built."
    return problem(why, todo, _FIX, reason=Reason.CHOICE)


def awaiting_reporter(otherwise: Wait) -> Wait:
    """Turns `otherwise`, a wait for a maintainer, into a wait for the reporter's answer."""
    why = f"The reporter was asked how to reproduce this. {otherwise.why}"
    todo = f"Answer in a comment. A maintainer can continue without that, with `{otherwise.command}`."
    return replace(otherwise, who="author", why=why, todo=todo)


def reporter_answered(otherwise: Wait) -> Wait:
    why = "The reporter has answered, which starts no work."
    if otherwise.reason is Reason.CHOICE:
        return replace(otherwise, why=f"{why} {otherwise.why}")
    return problem(why, f"Read the answer, then type `{_FIX}` or close the issue.", _FIX)


def manual() -> Wait:
    return problem(
        "The issue is labelled `manual`: the work is outside the repository.",
        "Do it by hand, or remove the label.",
    )


def unfinished_route(claim: int) -> Wait:
    todo = f"Let it finish, or void it with a comment that holds the line `{route.void_marker(claim)}`."
    return problem("The triage's routing is unfinished or damaged.", todo)


def queued(task: Task) -> Wait:
    return Wait(Reason.QUEUED, "pipeline", f"Queued for {task.noun}.", _IN_ITS_TURN)


def left_behind(branch: str) -> str:
    return f"The work stopped, and the branch {code(branch)} is left behind."


def priority_conflict(number: int, labels: tuple[str, ...]) -> str:
    return f"#{number} has conflicting priorities ({', '.join(labels)}); the most urgent counts."


def handing_off() -> Wait:
    return Wait(Reason.HANDOFF, "pipeline", "Another run is handing this issue to a maintainer.")


def in_pull(number: int) -> Wait:
    return Wait(Reason.OTHER_ITEM, "pipeline", f"The work is in #{number}.", follow=number)


def claimed_by(number: int) -> Wait:
    why = f"#{number} is open and names this issue."
    todo = f"The fix is left to #{number}. If the pipeline should take over, close it or remove the reference."
    return Wait(Reason.OTHER_ITEM, "author", why, todo)


def shared_plan(number: int) -> Wait:
    return Wait(Reason.OTHER_ITEM, "pipeline", f"Waiting for the plan in #{number}.")


def plan_elsewhere() -> Wait:
    why = "The label `plan-needed` or `plan-in-review` says that someone else's plan comes first."
    return problem(why, "Remove it to continue.")


def withdrawn_after_pull(number: int) -> Wait:
    why = f"The issue was closed or lost `approved` just as #{number} opened."
    return problem(why, f"Close #{number}, or approve the open issue again with `{_FIX}`.", _FIX)


def foreign_branch(branch: str) -> Wait:
    why = f"The branch {code(branch)} holds someone else's work, so it was left alone."
    return problem(why, f"Rename or delete it, then type `{RETRY}`.", RETRY)


def pull_refused(branch: str, reason: str) -> Wait:
    return problem(
        f"The change is on {code(branch)}, but GitHub refused the pull request.",
        "Switch on “Allow GitHub Actions to create and approve pull requests” in Settings › Actions › General, or give "
        f"the token `pull-requests: write`. Then type `{RETRY}`; the agent will not run again.",
        RETRY,
        log_block(reason),
    )


def branch_refused(branch: str, reason: str) -> str:
    return paragraphs(
        f"GitHub refused to create {code(branch)}. The token needs `contents: write`, no rule may forbid that name, "
        f"and no branch may be called just {code(branch.split('/')[0])}.",
        log_block(reason),
    )


def push_refused(branch: str, reason: str) -> str:
    hint = "Only a token with the `workflows` permission may change a workflow file." if "workflow" in reason else None
    kept = f"GitHub refused the push to {code(branch)}. The patch is kept with the run, as `change.patch`."
    return paragraphs(kept, hint, log_block(reason))


def about_to_push(commit: str, branch: str) -> str:
    return f"Pushing {short(commit)} to {code(branch)}."


def in_work(number: int, is_plan: bool) -> str:
    return f"Opened #{number} with a plan." if is_plan else f"Opened #{number} with a fix.\n\n<!-- pp:in-work -->"


def taken_up(number: int) -> str:
    return f"Found #{number}, which the pipeline opened for this issue."


def settled(number: int) -> str:
    return f"#{number} was merged."


def afresh(number: int) -> str:
    return f"#{number} was closed without a merge, and the issue has been approved again."


def pull_closed(number: int, people: list[str], is_plan: bool) -> str:
    todo = f"Type `/pipeline fix <what should be different>` to start afresh{', with a new plan' if is_plan else ''}."
    return paragraphs(f"**#{number} was closed without a merge.**", addressed(people, todo))


def _what_is_left(remaining: str) -> str:
    return remaining and paragraphs("**What is left**", without_directives(prose(remaining, MAX_REMAINING_CHARS)))


def part_merged(number: int, pull_title: str, remaining: str, people: list[str]) -> str:
    unsaid = f"Its description does not close this issue. What is left is all that goes beyond “{line(pull_title)}”."
    wait = awaiting_the_rest(number)
    return paragraphs(f"**{wait.why}**", _what_is_left(remaining) or unsaid, addressed(people, wait.todo))


def awaiting_the_rest(number: int) -> Wait:
    why = f"#{number} was merged as a part of this issue, which stays open."
    return problem(why, f"Type `{_FIX}` for the rest, or `{_FIX} <the next step>`, or close the issue.", _FIX)


def chosen_by_answer(login: str) -> str:
    return f"as {line(login)} answered on the issue"


def chosen_by_command(option: int, login: str) -> str:
    return f"{option} (chosen by {line(login)})"


def chosen_by_label(option: int) -> str:
    return f"{option} (label `decision:{option}`)"


def chosen_by_recommendation(option: int) -> str:
    return f"{option} (the triage's recommendation)"


def chosen_by_reading(option: int, comments: list[tuple[str, str]], standing: str | None) -> str:
    """Says which comments, given as logins and addresses, the agent read the option from.

    `standing` is how the same option had been chosen before those comments, if it had.
    """
    read = listed([link(f"{login}'s comment", url) for login, url in comments[::-1]])
    if standing:
        return f"{standing}, which the agent kept after reading {read}"
    return f"{option} (as the agent read {read})"


def choice_in_doubt(choice: str) -> str:
    return f"{choice}. ⚠️ The agent's answer names another, so check what was built."


def no_option_named(options: tuple[int, ...]) -> str:
    why = "A maintainer commented after the triage, and the agent did not say which option that means."
    return f"{why} {no_choice(options, [])}"


def plan_needed(issue: int, triage: int, choice: str, path: str) -> str:
    marker = handoff.plan_needed_marker(issue, triage, choice)
    return paragraphs(f"This needs a plan first: {code(path)} comes in a pull request of its own.", marker)


def plan_landed(path: str) -> str:
    return f"The plan {code(path)} is there, so the issue is back in the queue."


def no_choice(options: tuple[int, ...], labels: list[str]) -> str:
    offered = "The triage has no numbered options."
    if options:
        offered = f"The triage offers these options: {listed([str(n) for n in options])}. One number is an answer."
    return offered + (f" The issue is labelled {listed([code(label) for label in labels])}." if labels else "")


def _question_for_reporter(reporter: str | None) -> str | None:
    question = "Can you add what is missing to reproduce this? Answer in a comment, and a maintainer will read it."
    return addressed([reporter], question) if reporter else None


def handoff_question(
    claim: int, reason: str, account: str, people: list[str], outsider: bool, reporter: str | None = None
) -> str:
    """Returns the comment that asks for help after a dead end. With `reporter`, it asks the reporter too."""
    why, question = _REASONS.get(reason, _REASONS["scope"])
    todo = f"A maintainer's answer is needed. {question} Type `{_ANSWER}`."
    if reporter:
        todo = f"Once it is clear how to reproduce it, a maintainer types `{_FIX}` or `{_ANSWER}`."
    return paragraphs(
        f"**The automatic fix stopped: {why}.**",
        account,
        _question_for_reporter(reporter),
        addressed(people, todo),
        handoff.question_marker(claim, reason),
        "<!-- pp:reply -->" if outsider else None,
    )


def triage(found: Triaged, label: str | None, people: list[str], outsider: bool, reporter: str | None = None) -> str:
    """Returns the triage's comment. With `reporter`, it asks the reporter how to reproduce the fault."""
    facts = [
        line(found.category, 40).capitalize(),
        _how_reproduced(found),
        f"a {found.size} change" if found.size else "",
    ]
    sections = (("What the agent tried", found.reproduction), ("Cause", found.cause), ("Plan", found.plan))
    options = [
        f"**Option {n}{', recommended' if n == found.recommend else ''}**\n\n{prose(option, 2000)}"
        for n, option in enumerate(found.options, 1)
    ]
    numbers = ",".join(str(n + 1) for n in range(len(options)))
    recommended = f" pp:recommend={found.recommend}" if found.recommend else ""
    return paragraphs(
        "### Triage",
        " · ".join(filter(None, facts)),
        proofs.of_triage(found.proof) if found.proof else None,
        *(
            f"**{heading}**\n\n{prose(text, 5000 if found.proof else 8000)}"
            for heading, text in sections
            if text.strip()
        ),
        f"It needs a plan first: {code(found.plan_file)}." if found.plan_file else None,
        *options,
        _question_for_reporter(reporter),
        _what_happens_next(found, label, people),
        "<!-- pp:triage -->",
        f"<!-- pp:options={numbers}{recommended} -->" if options else None,
        "<!-- pp:reply -->" if outsider else None,
    )


def _how_reproduced(found: Triaged) -> str:
    if found.proof and found.proof.fails_as_claimed:
        return "with a script that fails"
    return {True: "reproduced, by the agent's own account", False: "not reproduced", None: ""}[found.reproduced]


def _what_happens_next(found: Triaged, label: str | None, people: list[str]) -> str:
    if label == "manual":
        return addressed(people, "This cannot be done in the repository, so a maintainer has to do it by hand.")
    if label != "needs-decision":
        return "No decision is needed: the work starts in its turn. A maintainer can stop it with the label `hold`."
    if found.options:
        return addressed(
            people, f"A maintainer chooses: type `/pipeline fix {found.recommend or 1}`, or another number."
        )
    return addressed(people, "A maintainer decides whether this is built: type `/pipeline fix`, or close the issue.")


def pull_title(text: str) -> str:
    return title(text)


def pull_body(
    issue: int, change: Changed, choice: str, plan_file: str | None, is_plan: bool, agent: AgentSettings | None = None
) -> str:
    summary = without_directives(prose(unticked(change.description.strip() or change.summary), 8000))
    option = f"Option: {choice}" if choice else NO_OPTION
    if is_plan:
        ending = f"This is the plan for #{issue}. Its merge returns that issue to the queue."
        return paragraphs(summary, option, written_by(agent), ending, f"<!-- pp:plan issue={issue} -->")
    plan = f"Plan: {code(plan_file)}" if plan_file else None
    seen = evidence.section(change.commit, evidence.of_fix(change.evidence))
    left, link_to_issue = _what_is_left(change.remaining), f"{'Part of' if change.remaining else 'Fixes'} #{issue}"
    return paragraphs(
        summary, option, plan, left, seen, written_by(agent), link_to_issue, f"<!-- pp:fix issue={issue} -->"
    )
