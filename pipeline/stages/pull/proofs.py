"""What a pull request's commits have to pass: `fix.verify` and the proofs. Also where those may run."""

from collections.abc import Iterable

from pipeline.protocol.entries import Prepared
from pipeline.protocol.orders import BaseRun, Finding, repeats
from pipeline.protocol.proofs import Duty, Proof
from pipeline.protocol.tasks import DoneBy, Task
from pipeline.stages.ownership import is_followed
from pipeline.state import IssueState, PullState
from pipeline.state.references import referred_to


def duties(pull: PullState, findings: Iterable[Finding]) -> tuple[Duty, ...]:
    """The issue's reproduction, and the proofs of the findings that are to be fixed."""
    found = [Duty(proof=each.failing_proof.proof, finding=each.title) for each in findings if each.failing_proof]
    if pull.issue and pull.issue.reproduction and not pull.is_plan:
        is_disputed = any(
            commit.disputes_reproduction for commit in (*pull.issue.pulls.commits[-1:], *pull.commits.ours)
        )
        found.insert(0, Duty(proof=pull.issue.reproduction, is_disputed=is_disputed))
    if (proof := for_backport(pull)) and pull.checks.has_run_reproduction:  # It binds only where the fault was.
        found.insert(0, Duty(proof=proof, is_disputed=is_disputed_for_backport(pull)))
    return tuple(found)


def reproduction_fixed_by(pull: PullState) -> Proof | None:
    """The reproduction of its issue. A person's pull request names the issue with a word such as "Fixes"."""
    named = () if pull.issue else referred_to(pull.body, pull.repository.name, closing_only=True)[:1]
    issue = pull.issue or next((pull.other(number, IssueState) for number in named), None)
    return issue.reproduction if issue and not pull.is_plan else None


def for_backport(pull: PullState) -> Proof | None:
    """The reproduction that is run without this backport and with it."""
    return reproduction_fixed_by(source) if (source := pull.backport_of) else None


def is_disputed_for_backport(pull: PullState) -> bool:
    original = agents_commits(pull.backport_of) if pull.backport_of else []
    return any(commit.disputes_reproduction for commit in (*original, *pull.commits.ours))


def may_run(pull: PullState) -> bool:
    """Whether we may run this pull request's code for proofs. A fork's must not run unconfined beside a model key."""
    return is_followed(pull) and not (pull.is_fork and pull.config.sandbox == "none")  # gate: proofs-when-followed


def seen_on_head(pull: PullState) -> str:
    """What the pipeline ran on the head before it pushed it. Empty for anyone else's commit."""
    ours = pull.our_commit(tested_commit(pull))
    seen = ours.evidence if ours else ""
    if for_backport(pull):  # A description's evidence is written once for each head, so it waits for all of it.
        return pull.checks.reproduction and f"{pull.checks.reproduction}\n{seen}".strip()
    return seen


def tested_commit(pull: PullState) -> str:
    """The head, or its parent if the head only fills in the pull request's number."""
    ours = pull.our_commit(pull.head)
    return ours.parent if ours and ours.task is Task.NUMBER else pull.head


def passed_on_head(pull: PullState) -> tuple[str, ...]:
    """The commands of `checks` that have passed on the head's very tree, as commands of `fix.verify`."""
    ours = pull.our_commit(pull.head)
    return repeats(ours.verified) if ours else ()  # gate: repeats-only-on-our-tree


def agents_commits(pull: PullState) -> list[Prepared]:
    """The commits that an agent made for this pull request, newest first. A refused push may be among them."""
    first = [pull.first_commit] if pull.first_commit else []
    own = (each for each in pull.commits.ours if each.branch == pull.branch)
    return [each for each in reversed((*first, *own)) if each.task.done_by is DoneBy.AGENT]


def writer_of(pull: PullState) -> str:
    """The agent that makes further changes. Once the fallback has written one, the other agent stays its reviewer."""
    fix = pull.config.fix
    return fix.fallback if fix.fallback and any(each.by_fallback for each in agents_commits(pull)) else fix.agent


def base_run(pull: PullState) -> BaseRun | None:
    return next((each.base_run for each in agents_commits(pull) if each.base_run), None)


def holds_unverified_push(pull: PullState) -> bool:
    """Whether someone else made the head of our pull request. Merging the base in does not excuse their commit."""
    if not pull.is_ours or pull.is_plan:
        return False
    ours = pull.our_commit(pull.head)
    while ours and ours.task is Task.UPDATE:
        if pull.checks.passed_verify(ours.parent, Task.CHECKS, Task.PREMERGE):
            return False
        ours = pull.our_commit(ours.parent)
    return not ours


def is_unchecked(pull: PullState) -> bool:
    """Whether nothing checks the head: not the settings' `checks`, not CI, and not the job that made it."""
    if pull.config.checks or any(not check.skipped for check in pull.checks.reported):
        return False
    ours = pull.our_commit(pull.head)
    return not (ours and (ours.task.is_verified or ours.task is Task.PLAN))


def binding(pull: PullState) -> tuple[Duty, ...]:
    """The reproduction, unless an agent has disputed it. A backport's checks run theirs in any case."""
    return () if pull.backport_of else tuple(duty for duty in duties(pull, ()) if not duty.is_disputed)


def base_was_fixed_here(pull: PullState, base: str) -> bool:
    """Whether our fix passed `fix.verify` on this very base. If the base fails, that is the fault that it fixes."""
    first = pull.first_commit
    return first is not None and first.task.is_verified and first.parent == base
