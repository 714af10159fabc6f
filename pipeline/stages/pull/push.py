"""A new commit on a pull request: have it made, record it, push it by lease, read it back."""

from collections.abc import Callable
from datetime import timedelta

from pipeline.messages import pull as texts
from pipeline.messages.issue import about_to_push, push_refused
from pipeline.messages.stops import gave_up
from pipeline.protocol.orders import Changed, GaveUp
from pipeline.protocol.questions import Tip
from pipeline.protocol.records import Prepared, Pushed, Record, Verdict
from pipeline.protocol.steps import Step
from pipeline.protocol.view import View
from pipeline.protocol.writes import Push, Refused
from pipeline.stages import jobs
from pipeline.stages.pull.verdicts import epoch_sha256

READ_BACK = timedelta(seconds=30)
READ_BACK_PAUSE = timedelta(seconds=5)


def change(
    view: View,
    job: jobs.Job,
    brief: Callable[[], dict[str, object]],
    give_up: Callable[[jobs.Lease, str], Step],
    verdict: Record[Verdict] | None = None,
) -> Step:
    lease = jobs.take(view, job)
    if not isinstance(lease, Record):
        return lease
    pull, outcome = view.pull, jobs.outcome_of(view, lease)
    proof = _proof(view, lease, verdict)
    if isinstance(outcome, GaveUp):
        return give_up(lease, gave_up(outcome))
    if not isinstance(outcome, Changed):
        return jobs.order(view, lease, pull.head, trailers=(f"PP-Fix-Transition: from={pull.head} {proof}",), **brief())
    if not view.chain.last(Prepared, lease=lease.id, commit=outcome.commit):
        entry = Prepared(
            key=job.key, lease=lease.id, task=lease.entry.task, commit=outcome.commit, parent=pull.head,
            branch=pull.branch, text=texts.change_summary(outcome), transition=proof,
        )  # fmt: skip
        return view.note(entry, about_to_push(outcome.commit, pull.branch))
    push = Push(pull.head_repository or "", pull.branch, pull.head, outcome.commit)
    reply = view.worker.replies.get(push)
    if isinstance(reply, Refused) and not reply.lost_race:
        return give_up(lease, push_refused(pull.branch, reply.reason))
    return push


def _proof(view: View, lease: jobs.Lease, verdict: Record[Verdict] | None) -> str:
    """What the commit answers: a verdict, or else the record that started the repair."""
    if verdict:
        cited, claim, epoch = verdict.id, verdict.entry.claim or verdict.id, verdict.entry.epoch_sha256
    else:
        cited, claim, epoch = lease.id, lease.id, epoch_sha256(view, view.pull.head, view.position(lease))
    return f"review-comment={cited} claim={claim} epoch-sha256={epoch}"


def finish(view: View) -> Step | None:
    """Whoever finds a recorded commit on the branch announces it. Checks and review wait for that."""
    pull = view.pull
    prepared = view.memory.last(Prepared, commit=pull.head) or view.memory.last(Prepared, parent=pull.head)
    if not prepared or not pull.head_repository or view.memory.last(Pushed, ends=prepared.entry.lease):
        return None
    entry = prepared.entry
    tip = view.ask(Tip(pull.head_repository, pull.branch))
    if tip == pull.head == entry.commit:
        text = texts.pushed(entry.task, entry.parent, entry.commit, entry.text, entry.transition)
        return (view.note if entry.task == "update" else view.say)(Pushed(key=entry.key, ends=entry.lease), text)
    if tip in (pull.head, None):
        return None
    patient = view.snapshot.now + READ_BACK_PAUSE < prepared.at + READ_BACK
    return texts.head_lags(view.snapshot.now + READ_BACK_PAUSE if patient else None)
