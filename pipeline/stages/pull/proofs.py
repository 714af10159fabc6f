"""The proofs that bind a pull request's next commit, and those that its review may run."""

from collections.abc import Iterable

from pipeline.protocol.orders import Finding
from pipeline.protocol.proofs import Duty
from pipeline.stages.ownership import is_followed
from pipeline.state import PullState


def duties(pull: PullState, findings: Iterable[Finding]) -> tuple[Duty, ...]:
    """The issue's reproduction, and the proofs of the findings that are to be fixed."""
    found = [Duty(proof=each.failing_proof.proof, finding=each.title) for each in findings if each.failing_proof]
    if pull.issue and pull.issue.reproduction and not pull.is_plan:
        is_disputed = any(
            commit.disputes_reproduction for commit in (*pull.issue.pulls.commits[-1:], *pull.our_commits)
        )
        found.insert(0, Duty(proof=pull.issue.reproduction, is_disputed=is_disputed))
    return tuple(found)


def may_run(pull: PullState) -> bool:
    """A proof needs `setup`, and a fork's must not run unconfined beside the reviewer's key."""
    return is_followed(pull) and not (pull.is_fork and pull.config.sandbox == "none")  # gate: proofs-when-followed


def seen_on_head(pull: PullState) -> str:
    """What the pipeline ran on the head before it pushed it. Empty for anyone else's commit."""
    ours = (*(pull.issue.pulls.commits if pull.issue else ()), *pull.our_commits)
    return next((commit.evidence for commit in reversed(ours) if commit.commit == pull.head), "")
