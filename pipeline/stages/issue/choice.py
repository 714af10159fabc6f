"""Which of the triage's options is to be built, and what else maintainers have said about the work."""

import re

from pipeline.messages import issue as texts
from pipeline.protocol.commands import ON_ISSUES, Command, commands_in
from pipeline.protocol.labels import DECISION_PREFIX
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import split_lines
from pipeline.state import IssueState
from pipeline.state.contract import Choice
from pipeline.state.triage import TriageComment

_NUMBER = r"(?:option\s+)?`?#?(\d{1,3})`?"
_SEVERAL_NUMBERS = re.compile(rf"{_NUMBER}(?:(?:[\s,/&+]|or|and)+{_NUMBER})+[.?]?", re.I)
_LEADING_NUMBER = re.compile(rf"{_NUMBER}(?:[.,:;)!]?$|[.,:;)!]\s|(?P<goes_on>\s))", re.I)


_INVALID = Choice.unclear("invalid-decision")


def choice_of(issue: IssueState, triage: TriageComment) -> Choice:
    """By the latest command that chooses, or else a single `decision:N`, or else the recommendation."""
    for command in reversed(issue.approvals.commands):
        if issue.is_after_triage(command) and (typed := _typed_choice(issue, triage, command)):
            return typed
    if labels := issue.labels.like(DECISION_PREFIX):
        picked = [n for n in triage.options if labels == [f"{DECISION_PREFIX}{n}"]]
        return Choice.by_label(labels[0], texts.chosen_by_label(picked[0])) if picked else _INVALID
    if not triage.has_options:
        return Choice.of_only_plan(triage, texts.CHOSEN_PLAN)
    # Code cannot tell whether a maintainer's remark overrules the recommendation.
    remarked = any(map(issue.is_after_triage, notes(issue)))  # gate: remark-overrules
    if remarked or triage.recommend is None:
        return Choice.unclear("needs-choice")
    if triage.recommend not in triage.options:
        return _INVALID
    return Choice.by_recommendation(triage.recommend, texts.chosen_by_recommendation(triage.recommend))


def _typed_choice(issue: IssueState, triage: TriageComment, command: Command) -> Choice | None:
    """None if the command only approves."""
    question = issue.handoff_before(command)
    said = command.argument or (command.note if question else "")  # Unasked, the lines below may be a mere greeting.
    if command.name != "fix" or not said:
        return None
    login = command.actor or ""
    several, numbered = _SEVERAL_NUMBERS.fullmatch(said), _LEADING_NUMBER.match(said)
    if triage.has_options:
        is_answer = not (numbered or several)
    else:  # A number may be the very thing that the agent asked for.
        is_answer = not numbered or bool(numbered["goes_on"]) or bool(question and not question.is_about_choice)
    if is_answer:
        return Choice.by_comment(command.comment, texts.chosen_by_answer(login))
    if numbered and not several and int(numbered[1]) in triage.options:
        return Choice.by_comment(command.comment, texts.chosen_by_command(int(numbered[1]), login))
    return _INVALID if issue.approvals.is_after_reset(command) else None  # One that we have asked about gives way.


def notes(issue: IssueState) -> list[Comment]:
    """Maintainers' comments that say something about the work. A bare command does not, nor does a plain `retry`."""
    approvals = [command.comment for command in issue.approvals.commands]

    def says_something(comment: Comment) -> bool:
        commands = commands_in(comment)
        if any(command.name == "retry" for command in commands) and comment not in approvals:
            return False
        lines = sum(bool(line.strip()) for line in split_lines(comment.body))
        with_text = [command for command in commands if command.note and command.name != "plan"]
        return lines > len(commands) or any(command.name in ON_ISSUES for command in with_text)

    return list(filter(says_something, issue.maintainers_remarks))
