"""An issue's contract, and how an agent is told of it."""

from pipeline.messages import issue as texts
from pipeline.protocol.orders import Passage
from pipeline.protocol.text import without_markers
from pipeline.stages.issue.choice import choice_of, notes
from pipeline.state import IssueState
from pipeline.state.contract import Contract, fingerprint
from pipeline.state.issue_approval import IssueApproval
from pipeline.state.triage import TriageComment


def contract_of(issue: IssueState, triage: TriageComment, approval: IssueApproval) -> Contract:
    choice = choice_of(issue, triage)
    return Contract(triage, approval, choice, fingerprint(issue, triage, approval, choice, notes(issue)))


def passages(issue: IssueState) -> tuple[Passage, ...]:
    """The issue as an agent gets it."""
    text, commits = f"{issue.title}\n\n{issue.body}", issue.pulls.commits
    if commits and issue.approvals.edited_by_stranger_since(commits[-1]) and not issue.approval:
        text = texts.EDITED_SINCE  # Its pull request goes on, and nobody approved this text.
    found = [Passage(heading=f"Issue #{issue.number}", text=text)]
    if issue.triage:
        found.append(Passage(heading="The triage and its plan", text=without_markers(issue.triage.comment.body)))
        if words := choice_of(issue, issue.triage).words:
            found.append(Passage(heading="The option that maintainers approved", text=words))
    if dead_end := issue.dead_end():
        found.append(Passage(heading="Why an earlier attempt stopped and asked", text=dead_end.text))
    heading = "A maintainer's comment on the issue, which outranks the plan"
    return (*found, *(Passage(heading=heading, text=comment.body) for comment in notes(issue)))
