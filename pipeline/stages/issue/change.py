"""From a contract to a pull request: claim a branch, have the change made, record it, push it, open it."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from pipeline.messages import issue as texts
from pipeline.messages.stops import gave_up, out_of_attempts, working
from pipeline.protocol.orders import Changed, GaveUp, Reason
from pipeline.protocol.questions import Contains, OpenPulls, PullsFrom, Tip
from pipeline.protocol.records import DeadEnd, Failure, Prepared, Record, Settled, Started
from pipeline.protocol.steps import Step
from pipeline.protocol.view import View
from pipeline.protocol.writes import CreateBranch, OpenPull, Push, Refused, Write
from pipeline.stages import jobs
from pipeline.stages.issue import delivery, handoff
from pipeline.stages.issue.contract import Contract, passages
from pipeline.stages.issue.queue import admit
from pipeline.stages.stops import ask, refusable, retries, within_bound


def run(view: View, contract: Contract, task: str, stem: str, plan_file: str | None = None) -> Step:
    key = f"{task}:{contract.fingerprint}:{plan_file or ''}"
    if step := delivery.rival(view) or (task == "plan" and _same_plan(view, stem)):
        return step
    if dead_end := view.memory.last(DeadEnd, key=key):
        return handoff.begin(view, contract, dead_end.entry.reason)
    for prepared in view.memory.all(Prepared, key=key):
        if view.position(view.memory.last(Settled)) > view.position(prepared):
            return handoff.begin(view, contract, "missing-plan")  # It was merged, yet its file is not there.
        if _tip(view, prepared.entry.branch) == prepared.entry.commit:
            return _open(view, prepared)
    job = jobs.Job(task, key, f"{task}:{contract.standing.ref}", agent=view.config.fix.agent)
    lease = admit(view, job, lambda: _take(view, job, stem))
    return _make(view, contract, lease, plan_file) if isinstance(lease, Record) else lease


def _take(view: View, job: jobs.Job, stem: str) -> jobs.Lease | Step:
    if _may_be_opening(view, job.key):
        return working(job.task)
    branch = _branch(view, job.key, job.task, stem)
    tip = _tip(view, branch)
    if tip and not _holds_no_work(view, tip):
        return ask(view, f"branch:{branch}", texts.foreign_branch(branch))
    return jobs.take(view, replace(job, branch=branch))


def _may_be_opening(view: View, key: str) -> bool:
    """Another worker has pushed for an earlier contract, and may be past its last look before the pull request."""
    prepared = view.chain.last(Prepared)
    if not prepared or prepared.entry.key == key or view.position(view.chain.last(Settled)) > view.position(prepared):
        return False
    opener = _opener(view, prepared)
    return (
        bool(opener and not jobs.is_mine(view, opener)) and _tip(view, prepared.entry.branch) == prepared.entry.commit
    )


def _opener(view: View, prepared: Record[Prepared]) -> jobs.Lease | None:
    """The live lease under which this commit's pull request may be opened. A refusal ends it."""
    key = f"open:{prepared.id}"
    leases = [each for each in view.chain.all(Started) if each.id == prepared.entry.lease or each.entry.key == key]
    refused = view.position(view.chain.last(Failure, key=key))
    return next((each for each in leases[-1:] if view.position(each) > refused and jobs.is_live(view, each)), None)


def _make(view: View, contract: Contract, lease: jobs.Lease, plan_file: str | None) -> Step:
    task, branch, base = lease.entry.task, lease.entry.branch or "", lease.entry.base or ""
    tip, outcome = _tip(view, branch), jobs.outcome_of(view, lease)
    if tip is None:
        return _unless_refused(view, lease, CreateBranch(branch, base), texts.branch_refused)
    if isinstance(outcome, GaveUp):
        return _dead_end(view, lease, outcome.reason, gave_up(outcome))
    if not isinstance(outcome, Changed):
        return jobs.order(view, lease, base, passages=passages(view), plan_file=plan_file)
    if not view.memory.last(Prepared, lease=lease.id, commit=outcome.commit):
        body = texts.pull_body(view.number, outcome, contract.choice.words, plan_file, is_plan=task == "plan")
        entry = Prepared(
            key=lease.entry.key, lease=lease.id, task=task, commit=outcome.commit, parent=base, branch=branch,
            title=outcome.title, text=body,
        )  # fmt: skip
        return view.note(entry, texts.about_to_push(outcome.commit, branch))
    push = Push(view.snapshot.repository.name, branch, tip, outcome.commit)
    if tip != base and _refusal(view, push):
        # From an old claim the push also carries what the base has gained since, which may be a workflow file.
        push = replace(push, commit=None)
    return _unless_refused(view, lease, push, texts.push_refused)


def _refusal(view: View, write: Write) -> Refused | None:
    reply = view.worker.replies.get(write)
    return reply if isinstance(reply, Refused) and not reply.lost_race else None


def _unless_refused(view: View, lease: jobs.Lease, write: Write, explain: Callable[[str, str], str]) -> Step:
    refusal = _refusal(view, write)
    return _dead_end(view, lease, "scope", explain(lease.entry.branch or "", refusal.reason)) if refusal else write


def _tip(view: View, branch: str) -> str | None:
    return view.ask(Tip(view.snapshot.repository.name, branch))


def _holds_no_work(view: View, tip: str) -> bool:
    default = view.snapshot.repository.tip
    return tip == default or view.ask(Contains(default, tip))


def _branch(view: View, key: str, task: str, stem: str) -> str:
    """The first name that no other contract has pushed to and no earlier pull request has used."""
    if (lease := view.memory.last(Started, key=key)) and lease.entry.branch:
        return lease.entry.branch
    taken = {record.entry.branch for record in view.memory.all(Prepared)}

    def used(name: str) -> bool:
        if name in taken or not view.ask(PullsFrom(name)):
            return name in taken
        return task == "plan" or (tip := _tip(view, name)) is None or _holds_no_work(view, tip)

    return next(name for n in count(1) if not used(name := stem if n == 1 else f"{stem}-{n}"))


def _same_plan(view: View, stem: str) -> Step | None:
    for pull in view.ask(OpenPulls()):
        if not pull.fork and re.fullmatch(rf"{re.escape(stem)}(-\d+)?", pull.branch):
            return texts.shared_plan(pull.number)
    return None


def _dead_end(view: View, lease: jobs.Lease, reason: Reason, account: str) -> Step:
    return view.note(DeadEnd(key=lease.entry.key, ends=lease.id, reason=reason, text=account), texts.DEAD_END)


def _open(view: View, prepared: Record[Prepared]) -> Step:
    """GitHub refuses a second pull request only while the first is open on the same base, so this takes a lease."""
    entry, key, base = prepared.entry, f"open:{prepared.id}", view.snapshot.repository.default_branch
    write = OpenPull(entry.branch, base, texts.pull_title(entry.title), entry.text, view.latest(*retries(view, key)))
    step = refusable(view, write, key, lambda reason: texts.pull_refused(entry.branch, reason))
    if step is not write:
        return step
    if opener := _opener(view, prepared):
        return write if jobs.is_mine(view, opener) else working(entry.task)
    if not within_bound(view, key, starts := view.chain.all(Started, key=key), jobs.ATTEMPTS):
        return ask(view, key, out_of_attempts(entry.task, len(starts), ""))
    return jobs.start(view, jobs.Job("open", key))
