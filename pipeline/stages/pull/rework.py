"""Who changes a pull request when the review, a check or a conflict calls for it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pipeline.messages import pull as texts
from pipeline.messages.commands import cannot_push
from pipeline.messages.commit_policy import needs_rebase, rebase_by_hand
from pipeline.messages.rework import HEARD
from pipeline.protocol import keys
from pipeline.protocol.entries import DeadEnd, Declined, Heard, Started, Verdict
from pipeline.protocol.keys import Key
from pipeline.protocol.orders import Brief, DeadEndReason, Finding, Passage
from pipeline.protocol.snapshot import is_bot
from pipeline.protocol.status import ReviewState, Unpushable
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.tasks import Task
from pipeline.stages.commit_policy import forbids_merge_commits
from pipeline.stages.ownership import (
    can_be_fixed,
    is_followed,
    is_repaired_apart,
    is_reworked_unasked,
    is_taken_over,
    unpushable,
)
from pipeline.stages.pull import bots, briefs, commits, proofs
from pipeline.stages.pull.approval import approval_of, review_of
from pipeline.stages.stops import ask_person, people_to_mention
from pipeline.stages.work import WorkRequest
from pipeline.state import PullState, change_requests

MAX_UPDATES = 10


def for_author(pull: PullState, wait: Wait) -> Wait:
    """The wait, addressed to the author. A bot or a deleted account cannot be mentioned, so then to a maintainer."""
    return replace(wait, who="author" if pull.author and not is_bot(pull.author) else "maintainer")


# Findings.


def wait_for_person(pull: PullState, verdict: Verdict) -> Wait | None:
    """The wait for a person after a blocking verdict, or None if the fix agent reworks it unasked."""
    if verdict.arbitrate:
        return texts.arbitration()
    if is_reworked_unasked(pull) and unpushable(pull) in (None, Unpushable.FORK_WITHOUT_EDITS):
        return None
    if is_taken_over(pull) and not unpushable(pull):
        return texts.taken_over()
    return for_author(pull, texts.waiting_for_author(can_fix=can_be_fixed(pull)))


def hear_request(pull: PullState) -> Step | None:
    """The entry that binds a maintainer's "Request changes" to this head, where the fix agent reworks unasked."""
    review = pull.change_requests.unheard if pull.is_open else None
    if not review or not is_followed(pull) or not is_reworked_unasked(pull) or unpushable(pull):
        return None
    return pull.note(Heard(name=change_requests.NAME, cites=review.node), HEARD)


def on_findings(pull: PullState) -> Step | None:
    review, verdict = review_of(pull), pull.reviews.verdict
    if review.state is ReviewState.REWORK_DECLINED:
        return texts.arbitration()
    if review.state is ReviewState.BLOCKED and verdict and (wait := wait_for_person(pull, verdict)):
        was_said_in_verdict = not verdict.one_off and not verdict.is_anothers
        return wait if was_said_in_verdict else ask_person(pull, keys.blocked(review.cause), wait, retry=False)
    if review.state in (ReviewState.BLOCKED, ReviewState.REWORK_ASKED):
        return _rework(pull, review.cause)
    return None


def _rework(pull: PullState, cause: str) -> Step:
    verdict, asking = pull.reviews.verdict, [each.command for each in pull.reviews.rework_requests if each.command]
    before = pull.reviews.before_rework_requests.state
    is_apart = is_repaired_apart(pull)
    if not is_apart and (why := unpushable(pull)):
        return _decline(pull, Declined(cites=cause), cannot_push(why), before)
    # A `fix` that answers a conflict buys the merge and no more, so that no other change hides in a merge commit.
    merging = pull.conflict_was_announced and pull.conflicts is not False and not before.blocks and bool(asking)
    if merging and forbids_merge_commits(pull):
        return _decline(pull, Declined(cites=cause), rebase_by_hand(pull.base), before)

    def brief() -> Brief:
        findings: tuple[Finding, ...] = ()
        if verdict and not merging:
            findings = verdict.findings if asking else tuple(f for f in verdict.blockers if before.blocks)
        others = () if merging else briefs.not_to_fix(pull, findings)
        return Brief(
            commit=pull.head,
            merge_base=merging,
            findings=findings,
            passages=(*briefs.about(pull), *briefs.maintainers_notes(pull), *briefs.failures(pull), *others),
            focus="\n\n".join(command.note for command in asking if command.note),
        )

    def give_up(lease: Started, _: DeadEndReason, account: str) -> Step:
        return _decline(pull, Declined(ends=lease.id, cites=cause), account, before)

    task = Task.REPAIR if merging else Task.REWORK
    wanted = WorkRequest(task, keys.rework(pull.head, cause), agent=proofs.writer_of(pull))
    return bots.repair(pull, wanted, brief, give_up) if is_apart else commits.add(pull, wanted, brief, give_up, verdict)


def _decline(pull: PullState, entry: Declined, account: str, before: ReviewState) -> Step:
    """The end of a rework that is not made. Only blocking findings need a maintainer to settle them."""
    people = list(dict.fromkeys([*pull.change_requests.authors(pull.head), *people_to_mention(pull)]))
    if pull.is_fork:  # Often only the author can let the push in.
        people = list(dict.fromkeys([*people, *people_to_mention(pull, for_author(pull, texts.arbitration()))]))
    if before.blocks:
        return pull.say(entry, texts.left_to_maintainer(pull.head, account, people))
    green = not pull.conflicts and all(check.state == "passed" for check in pull.checks.results)
    is_ready = before is ReviewState.PASSED and green and not pull.change_requests.authors(pull.head)
    text = texts.declined(account, is_ready, people)
    return pull.say(entry.model_copy(update={"minor": True}), text)


# Conflicts and failed checks.


def on_conflict(pull: PullState) -> Step | None:
    """The step for a conflict, which keeps CI from starting. While a person is deciding, the conflict can wait."""
    in_the_way = approval_of(pull) or (review_of(pull).state is ReviewState.DUE and may_repair(pull))
    return resolve_conflict(pull) if pull.conflicts and in_the_way else None


def resolve_conflict(pull: PullState) -> Step:
    if forbids_merge_commits(pull):
        return _leave_to_rebase(pull, keys.conflict(pull.head), texts.conflict(pull.base))
    return repair(pull, keys.conflict(pull.head), texts.conflict(pull.base), lambda: [], merge_base=True)


def may_repair(pull: PullState) -> bool:
    return is_reworked_unasked(pull) and not unpushable(pull) and pull.config.fix.max_repairs > 0


def _may_repair_apart(pull: PullState) -> bool:
    """Whether a bot's head gets its repair unasked. If a person has closed one, another takes a `fix`."""
    is_wanted = is_repaired_apart(pull) and is_reworked_unasked(pull) and pull.config.fix.max_repairs > 0
    return is_wanted and not bots.repairs(pull)


def repair(
    pull: PullState, stop: Key, problem: Wait, evidence: Callable[[], list[Passage]], merge_base: bool = False
) -> Step:
    """The next step of the agent's repair. `problem` is what a person is told if the agent may not try, or cannot."""
    is_apart = not merge_base and _may_repair_apart(pull)  # A bot resolves its own conflicts.
    if not (may_repair(pull) or is_apart):
        return ask_person(pull, stop, for_author(pull, texts.or_the_agent(problem) if can_be_fixed(pull) else problem))
    key, series = keys.repair(stop, pull.epoch, len(pull.stops.retries(stop))), keys.series(Task.REPAIR)
    if dead_end := pull.dead_end_since_restart(key):
        return ask_person(pull, stop, texts.after_repair(problem, dead_end.text))
    attempts, last = pull.work.counted_attempts(series, key), pull.work.lease(key)
    is_allowed = pull.stops.allows_another(stop, attempts, pull.config.fix.max_repairs)  # gate: repair-limit
    if not is_allowed and not (last and pull.work.is_live(last)):
        failure = pull.work.last_failure(key)
        return ask_person(pull, stop, texts.out_of_repairs(problem, len(attempts), failure.why if failure else ""))

    def brief() -> Brief:
        what = briefs.of_its_code(pull, "What is wrong", problem.why)
        passages = (*briefs.about(pull), *briefs.maintainers_notes(pull), what, *evidence())
        return Brief(commit=pull.head, merge_base=merge_base, passages=passages)

    wanted = WorkRequest(Task.REPAIR, key, series, limit=len(attempts) + 1, agent=proofs.writer_of(pull))
    return (bots.repair if is_apart else commits.add)(pull, wanted, brief, partial(_dead_end, pull))


def update(pull: PullState, stop: Key, problem: Wait) -> Step:
    """The next step of merging the base into the head, with git alone."""
    if forbids_merge_commits(pull):
        return _leave_to_rebase(pull, stop, problem, keys.UPDATE)
    if unpushable(pull):
        return ask_person(pull, stop, for_author(pull, problem), topic=keys.UPDATE)
    key = keys.update(pull.head, pull.epoch, len(pull.stops.retries(stop)))
    if dead_end := pull.dead_end_since_restart(key):
        return ask_person(pull, stop, texts.after_repair(problem, dead_end.text), topic=keys.UPDATE)
    wanted = WorkRequest(Task.UPDATE, key, keys.series(Task.UPDATE), limit=MAX_UPDATES)
    return commits.add(pull, wanted, lambda: Brief(commit=pull.head, merge_base=True), partial(_dead_end, pull))


def _leave_to_rebase(pull: PullState, stop: Key, problem: Wait, topic: str = "") -> Step:
    wait = needs_rebase(problem, pull.base)
    return ask_person(pull, stop, wait if pull.is_ours else for_author(pull, wait), topic=topic)


def _dead_end(pull: PullState, lease: Started, _: DeadEndReason, account: str) -> Step:
    return pull.note(DeadEnd(key=lease.key, ends=lease.id, reason="scope", text=account), texts.NOT_REPAIRED)
