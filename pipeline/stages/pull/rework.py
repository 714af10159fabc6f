"""Who changes a pull request when the review, a check or a conflict calls for it."""

from collections.abc import Callable

from pipeline.messages import pull as texts
from pipeline.protocol.orders import Passage
from pipeline.protocol.records import DeadEnd, Declined, Verdict
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.view import View
from pipeline.stages import jobs
from pipeline.stages.ownership import reworked_unasked, unpushable
from pipeline.stages.pull import briefs, push
from pipeline.stages.pull.approval import approval_of, turn_of
from pipeline.stages.pull.verdicts import standing_verdict, turns
from pipeline.stages.stops import ask, audience, retries

MAX_UPDATES = 10


def person_to_move(view: View, verdict: Verdict) -> Wait | None:
    """After a blocking verdict. None if the fix agent has the move."""
    if verdict.arbitrate:
        return texts.arbitration()
    ours = reworked_unasked(view) and unpushable(view) in (None, "fork")
    return None if ours else texts.authors_move(can_fix=not unpushable(view))


def on_findings(view: View) -> Step | None:
    turn, verdict = turn_of(view), standing_verdict(view)
    if turn.kind == "declined":
        return texts.arbitration()
    if turn.kind == "blocked" and verdict and (wait := person_to_move(view, verdict.entry)):
        return ask(view, f"blocked:{turn.ref}", wait, retry=False) if verdict.entry.one_off else wait
    if turn.kind not in ("blocked", "fix"):
        return None
    minor = next(each for each in reversed(turns(view)) if each.kind != "fix").kind in ("passed", "review")

    def decline(lease: jobs.Lease | None, why: str) -> Step:
        entry = Declined(ends=lease.id if lease else None, minor=minor, cites=turn.ref)
        return view.say(entry, texts.declined(view.pull.head, why, minor, audience(view, texts.arbitration())))

    def brief() -> dict[str, object]:
        findings = () if not verdict else verdict.entry.findings if turn.command else verdict.entry.blockers
        passages = briefs.about(view) + briefs.maintainers_notes(view)
        return {
            "findings": findings,
            "passages": passages,
            "focus": turn.command.note if turn.command else "",
        }

    if why := unpushable(view):
        return decline(None, texts.cannot_push(why))
    job = jobs.Job("rework", f"rework:{view.pull.head}:{turn.ref}", agent=view.config.fix.agent)
    return push.change(view, job, brief, decline, verdict)


def on_conflict(view: View) -> Step | None:
    """CI does not start while there is a conflict. One that appears while a person is deciding can wait for them."""
    blocking = approval_of(view) or (turn_of(view).kind == "review" and may_repair(view))
    return resolve_conflict(view) if view.pull.conflicts and blocking else None


def resolve_conflict(view: View) -> Step:
    key = f"conflict:{view.pull.head}"
    return repair(view, key, texts.conflict(view.pull.base), lambda: [], merge_base=True)


def may_repair(view: View) -> bool:
    return reworked_unasked(view) and not unpushable(view)


def repair(
    view: View, key: str, problem: Wait, evidence: Callable[[], list[Passage]], merge_base: bool = False
) -> Step:
    """`problem` is what a person is told if the agent may not try, or cannot."""
    if not may_repair(view):
        return ask(view, key, texts.for_author(problem))
    work = f"repair:{key}:{view.epoch}:{len(retries(view, key))}"
    if dead_end := view.chain.last(DeadEnd, key=work):
        return ask(view, key, texts.after_repair(problem, dead_end.entry.text))

    def brief() -> dict[str, object]:
        what = Passage(heading="What is wrong", text=problem.why)
        return {"passages": [*briefs.about(view), what, *evidence()], "merge_base": merge_base}

    fix = view.config.fix
    job = jobs.Job("repair", work, series="repair", limit=fix.max_repairs, agent=fix.agent)
    return push.change(view, job, brief, _dead_end(view))


def update(view: View, key: str, problem: Wait) -> Step:
    """Merge the base into the head, with git alone."""
    if unpushable(view):
        return ask(view, key, texts.for_author(problem), topic="update")
    work = f"update:{view.pull.head}:{view.epoch}:{len(retries(view, key))}"
    if dead_end := view.chain.last(DeadEnd, key=work):
        return ask(view, key, texts.after_repair(problem, dead_end.entry.text), topic="update")
    job = jobs.Job("update", work, series="update", limit=MAX_UPDATES)
    return push.change(view, job, lambda: {"merge_base": True}, _dead_end(view))


def _dead_end(view: View) -> Callable[[jobs.Lease, str], Step]:
    def record(lease: jobs.Lease, why: str) -> Step:
        return view.note(DeadEnd(key=lease.entry.key, ends=lease.id, reason="scope", text=why), texts.NOT_REPAIRED)

    return record
