"""An issue's life: triage, plan, fix, and the handoff at a dead end."""

from pipeline.messages import issue as texts
from pipeline.messages.stops import working
from pipeline.protocol.labels import MANUAL
from pipeline.protocol.records import Started
from pipeline.protocol.steps import Done, Step
from pipeline.protocol.view import View
from pipeline.protocol.writes import Write
from pipeline.stages import guards, jobs, upkeep
from pipeline.stages.issue import change, commands, delivery, handoff, labelling, plan, triage
from pipeline.stages.issue.canon import canonical_triage
from pipeline.stages.issue.contract import contract_of
from pipeline.stages.issue.standing import standing_of, why_ineligible


def decide(view: View) -> Step:
    if first := guards.guard(view, lambda: flow(view)) or commands.answer(view) or labelling.relabel(view):
        return first
    step = guards.within_stage(view, flow(view))
    if isinstance(step, Write):
        return step
    return upkeep.idle_retry(view, step) or commands.hint(view) or _tidy(view, step) or step


def _tidy(view: View, step: Step) -> Step | None:
    """A lease stays in sight while its work runs, and an open pull request tidies its issue along with its card."""
    wait, lease = jobs.at_rest(step), view.chain.last(Started)
    left = wait and (wait.follow or (lease and wait.why == working(lease.entry.task).why))
    return None if left and all(lost.comment.hidden for lost in view.journal.losers.records) else labelling.tidy(view)


def flow(view: View) -> Step:
    if step := delivery.follow_pull(view):
        return step
    if view.snapshot.state != "open":
        return Done(texts.CLOSED)
    if step := handoff.resume(view):
        return step
    if view.labelled(MANUAL, ours_too=True):
        return texts.manual()
    canon, standing = canonical_triage(view), standing_of(view)
    if not canon:
        return (standing and delivery.rival(view)) or triage.run(view, standing) or why_ineligible(view)
    if not standing or canon.unfinished_route:
        return why_ineligible(view)
    contract = contract_of(view, canon, standing)
    if contract.choice.problem:
        return delivery.rival(view) or handoff.begin(view, contract, contract.choice.problem)
    return plan.run(view, contract) or change.run(view, contract, "fix", f"fix/{view.number}")
