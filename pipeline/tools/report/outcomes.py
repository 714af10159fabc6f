"""What became of a pull request, and what its agents cost, as its comments tell it."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from pipeline.protocol.entries import Started, Verdict
from pipeline.protocol.orders import Finding
from pipeline.protocol.tasks import Task
from pipeline.state import ItemState, PullState
from pipeline.tools.report.figures import Charge, EndedPull, Fate


def charges(
    item: ItemState, since: datetime | None = None, counts: Callable[[Started], bool] = bool
) -> Iterator[Charge]:
    """Yields the costs of the item's agent runs that began at `since` or later."""
    for lease in item.work.agent_runs:
        if (since and lease.at < since) or not counts(lease):
            continue
        used = item.work.used.get(lease.id)
        if used:
            yield from (Charge(row.agent, row.model, row.tokens, row.usd) for row in used)
        else:
            yield Charge(lease.agent or "", "", 0, item.work.paid.get(lease.id))
    if item.comments.may_have_lost_entries and (not since or item.last_activity >= since):
        yield Charge("(lost records)", "", 0, None)


def ended(pull: PullState, since: datetime) -> EndedPull | None:
    """Returns the figures of a pull request that the pipeline worked on and that ended at `since` or later."""

    def in_period(time: datetime | None) -> datetime | None:
        return time if time and time >= since else None

    merged_at = in_period(pull.merged_at)
    closed_at = None if pull.is_open or pull.is_merged else in_period(pull.closed_at)
    reverted_at = in_period(pull.reverts.recorded.at if pull.reverts.recorded else None)
    if not (merged_at or closed_at or reverted_at) or not (pull.has_entries or pull.is_ours):
        return None
    is_fix = bool(pull.issue) and not pull.is_plan
    return EndedPull(
        pull.number,
        pull.title,
        pull.url,
        merged_at,
        closed_at,
        reverted_at,
        is_fix=is_fix,
        was_reworked=_was_reworked(pull),
        findings=tuple(_fates(pull)),
        time_to_offer=_time_to_offer(pull) if is_fix else None,
        charges=tuple(_charges_of_pull(pull)),
        backport_of=pull.backport_of.number if pull.backport_of else None,
        repair_of=pull.repair_of.number if pull.repair_of else None,
    )


def _charges_of_pull(pull: PullState) -> Iterator[Charge]:
    """Yields its costs. Work that led to another pull request is recorded here, but counts for that one."""
    others = {each.branch for each in pull.commits.ours} - {pull.branch}
    yield from charges(pull, counts=lambda lease: lease.branch not in others)
    if pull.issue:
        yield from charges(pull.issue)
    if pull.source:
        yield from charges(pull.source, counts=lambda lease: lease.branch == pull.branch)


def _was_reworked(pull: PullState) -> bool:
    """Whether an agent's rework or a person changed the pull request. Repairs and merges of the base do not count."""
    ours = {each.commit: each.task for each in (pull.first_commit, *pull.commits.ours) if each}
    carried = {verdict.head for verdict in pull.reviews.ours_ever if verdict.carried_from}
    heads = pull.commits.known_heads - carried
    return any(ours.get(head, Task.REWORK) is Task.REWORK for head in heads)


def _fates(pull: PullState) -> Iterator[Fate]:
    """Yields what became of each blocking finding, once however many reviews repeated it."""
    verdicts, seen = pull.reviews.ours_ever, list[Finding]()
    for verdict in verdicts:
        for finding in verdict.blockers:
            if not any(map(finding.is_same_as, seen)):
                seen.append(finding)
                yield _fate(pull, finding, verdicts)


def _fate(pull: PullState, finding: Finding, verdicts: list[Verdict]) -> Fate:
    if any(map(finding.is_same_as, pull.findings.overruled)):
        return "overruled"
    mentions = [
        (n, each) for n, verdict in enumerate(verdicts) for each in verdict.findings if each.is_same_as(finding)
    ]
    last, as_last_told = mentions[-1]
    following = verdicts[last + 1 :]
    if following:
        return "withdrawn" if following[0].head == verdicts[last].head else "confirmed"
    return "confirmed" if as_last_told.failing_proof else "unsettled"


def _time_to_offer(pull: PullState) -> timedelta | None:
    """Returns the time from the approval that led to the first commit until the first review that passed."""
    passed = next((result for result in pull.reviews.results if result.passed), None)
    if not (passed and pull.issue and pull.first_commit):
        return None
    approval = pull.issue.at(pull.first_commit.at).approval
    return passed.at - approval.source.at if approval else None
