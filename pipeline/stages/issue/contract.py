"""The contract: all that decides what is to be built. Work is done for one contract and no other."""

from dataclasses import dataclass

from pipeline.interop.handoff import version_of
from pipeline.messages import issue as texts
from pipeline.protocol.orders import Passage
from pipeline.protocol.text import hashed_record, sha256, without_markers
from pipeline.stages.issue.choice import Choice, choice_of, notes
from pipeline.state import IssueState
from pipeline.state.issue_approval import IssueApproval
from pipeline.state.triage import TriageComment


@dataclass(frozen=True)
class Contract:
    triage: TriageComment
    approval: IssueApproval
    choice: Choice
    fingerprint: str


def contract_of(issue: IssueState, triage: TriageComment, approval: IssueApproval) -> Contract:
    choice, reset = choice_of(issue, triage), issue.approvals.reset
    fields: dict[str, object] = {
        "title": sha256(issue.title),
        "body": sha256(issue.body),
        "basis": approval.label,
        "since": reset.node if reset else "none",
        "triage": version_of(triage.comment),
        "choice": choice.source,
        "notes": ",".join(map(version_of, notes(issue))),  # gate: contract-notes
    }
    return Contract(triage, approval, choice, sha256(hashed_record("pp-contract-v1", fields)))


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
