"""From an approved issue to a pull request: claim a branch, push a commit to it, and open the pull request."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile

from pipeline.messages import issue as texts
from pipeline.messages.stops import working
from pipeline.protocol import keys
from pipeline.protocol.entries import Prepared, Started
from pipeline.protocol.keys import Key
from pipeline.protocol.orders import Brief, Changed, GaveUp
from pipeline.protocol.proofs import Duty, ProofRun
from pipeline.protocol.questions import Contains, OpenPulls, PullsFrom, Tip
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.protocol.writes import CreateBranch
from pipeline.stages import work
from pipeline.stages.commits import Description, Destination, have_pushed, record_dead_end
from pipeline.stages.issue import handoff, pull_request
from pipeline.stages.issue.choice import as_built
from pipeline.stages.issue.queue import once_admitted
from pipeline.stages.issue.requirements import passages
from pipeline.stages.opening import open_pull
from pipeline.stages.stops import ask_person
from pipeline.stages.work import WorkRequest
from pipeline.state import IssueState
from pipeline.state.requirements import Requirements


def fix(issue: IssueState, requirements: Requirements, plan_file: str | None = None) -> Step:
    if wait := pull_request.claimed(issue):  # gate: rival-pull
        return wait
    return _run(issue, requirements, Task.FIX, f"fix/{issue.number}", plan_file)


def plan(issue: IssueState, requirements: Requirements, path: str) -> Step:
    # The branch is named after the file, so issues that share a plan share the claim on it.
    stem = "plan/" + re.sub(r"[^\w-]", "-", path.removeprefix(issue.config.plans_prefix).removesuffix(".md"))
    return pull_request.claimed(issue) or _shared_plan(issue, stem) or _run(issue, requirements, Task.PLAN, stem, path)


def _shared_plan(issue: IssueState, stem: str) -> Step | None:
    for pull in issue.ask(OpenPulls()):
        if not pull.fork and re.fullmatch(rf"{re.escape(stem)}(-\d+)?", pull.branch):
            return texts.shared_plan(pull.number)
    return None


def _run(issue: IssueState, requirements: Requirements, task: Task, stem: str, plan_file: str | None) -> Step:
    key = keys.change(task, requirements.fingerprint, plan_file)
    if dead_end := issue.dead_end(key):
        return handoff.begin(issue, requirements, dead_end.reason)
    for prepared in (each for each in issue.pulls.commits if each.key == key):
        if issue.pulls.is_settled(prepared):
            return handoff.begin(issue, requirements, "missing-plan")  # It was merged, yet its file is not there.
        if _is_pushed(issue, prepared):
            return open_pull(issue, prepared, issue.repository.default_branch)
    series = keys.series_of_approval(task, requirements.approval.ref)
    wanted = WorkRequest(task, key, series, agent=issue.config.fix.agent)
    return once_admitted(issue, wanted, lambda: _make_commit(issue, requirements, wanted, stem, plan_file))


def _make_commit(
    issue: IssueState, requirements: Requirements, wanted: WorkRequest, stem: str, plan_file: str | None
) -> Step:
    if _another_may_be_opening(issue, wanted.key):
        return working(wanted.task)
    if step := _take_up_earlier(issue, stem):  # gate: take-up
        return step
    branch = issue.pulls.branch_for(wanted.key) or _free_branch(issue, wanted.task, stem)
    tip = _tip(issue, branch)
    if tip and not _holds_no_work(issue, tip):  # gate: persons-branch
        return ask_person(issue, keys.foreign_branch(branch), texts.foreign_branch(branch))
    if tip is None and (lease := work.lease_in_progress(issue, wanted.key)):
        return _create_branch(issue, lease, branch)

    def describe(lease: Started, change: Changed) -> Description | GaveUp:
        option = as_built(issue, requirements, change.option)
        if option is None:
            return GaveUp(reason="needs-choice", summary=texts.no_option_named(requirements.triage.options))
        agent = issue.config.agents.get(lease.agent or "")
        body = texts.pull_body(issue.number, change, option, plan_file, is_plan=lease.task is Task.PLAN, agent=agent)
        return Description(body, change.title)

    def brief(lease: Started) -> Brief:
        triage, proof = requirements.triage.entry, issue.reproduction if wanted.task is Task.FIX else None
        earlier = None
        if triage and proof and triage.reproduced_on == lease.base:
            earlier = ProofRun(proof=proof, result="fails", output=triage.reproduction_output)
        return Brief(
            commit=_base_of(lease),
            passages=passages(issue),
            plan_file=plan_file,
            has_options=requirements.triage.has_options,
            duties=(Duty(proof=proof),) if proof else (),
            reproduced_on_commit=earlier,
            base_run=triage.base_run if triage else None,
            notes_at=triage.notes_at if triage else None,
        )

    return have_pushed(
        issue,
        replace(wanted, branch=branch),
        Destination(issue.repository.name, branch, tip or ""),
        parent=_base_of,
        brief=brief,
        describe=describe,
        give_up=record_dead_end(issue, texts.DEAD_END),
    )


def _base_of(lease: Started) -> str:
    return lease.base or ""


# The branch.


def _tip(issue: IssueState, branch: str) -> str | None:
    return issue.ask(Tip(issue.repository.name, branch))


def _is_pushed(issue: IssueState, prepared: Prepared) -> bool:
    return _tip(issue, prepared.branch) == prepared.commit


def _holds_no_work(issue: IssueState, tip: str) -> bool:
    return tip == issue.repository.tip or issue.ask(Contains(issue.repository.tip, tip))


def _free_branch(issue: IssueState, task: Task, stem: str) -> str:
    """The first name that no earlier attempt has pushed to, and no earlier pull request has used."""

    def is_used(name: str) -> bool:
        if issue.pulls.commit_on(name):
            return True
        if not issue.ask(PullsFrom(name)):
            return False
        # A fix does not step round somebody's unmerged work of that name. It stops and says so.
        return task is Task.PLAN or (tip := _tip(issue, name)) is None or _holds_no_work(issue, tip)

    return next(name for name in _names(stem) if not is_used(name))


def _names(stem: str) -> Iterator[str]:
    return (stem if n == 1 else f"{stem}-{n}" for n in count(1))


def _take_up_earlier(issue: IssueState, stem: str) -> Step | None:
    """The entry about a pull request of ours that the issue's entries have lost, be it open or closed."""
    used = takewhile(lambda name: issue.pulls.commit_on(name) or issue.ask(PullsFrom(name)), _names(stem))
    unknown = (pull for name in used if not issue.pulls.commit_on(name) for pull in issue.ask(PullsFrom(name)))
    return next(filter(None, (pull_request.take_up(issue, pull) for pull in unknown)), None)


def _create_branch(issue: IssueState, lease: Started, branch: str) -> Step:
    write = CreateBranch(branch, _base_of(lease))
    refusal, give_up = issue.worker.lasting_refusal_of(write), record_dead_end(issue, texts.DEAD_END)
    return give_up(lease, "scope", texts.branch_refused(branch, refusal.reason)) if refusal else write


# The pull request.


def _another_may_be_opening(issue: IssueState, key: Key) -> bool:
    """Whether another worker has pushed for earlier requirements, and may be about to open its pull request."""
    prepared = issue.pulls.current_commit_since_restart
    if not prepared or prepared.key == key:
        return False
    lease = issue.work.live_lease_to_open(prepared)
    return lease is not None and not issue.work.is_mine(lease) and _is_pushed(issue, prepared)
