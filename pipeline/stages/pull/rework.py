"""Who changes a pull request when the review, a check or a conflict calls for it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from pipeline.messages import pull as texts
from pipeline.messages.commands import cannot_push
from pipeline.protocol.orders import Passage
from pipeline.protocol.records import Asked, DeadEnd, Declined, Failure, Started, Verdict
from pipeline.protocol.steps import Step, Wait
from pipeline.protocol.view import View
from pipeline.stages import jobs
from pipeline.stages.ownership import reworked_unasked, unpushable
from pipeline.stages.pull import briefs, push
from pipeline.stages.pull.approval import approval_of, turn_of
from pipeline.stages.pull.check_results import results
from pipeline.stages.pull.verdicts import Turn, standing_verdict, turns
from pipeline.stages.stops import ask, audience, retries, within_bound

MAX_UPDATES = 10


def for_author(view: View, wait: Wait) -> Wait:
    """The author's move, unless that is a bot or a deleted account, which no mention would reach."""
    author = view.snapshot.author
    return replace(wait, who="author" if author and not author.endswith("[bot]") else "maintainer")


def person_to_move(view: View, verdict: Verdict) -> Wait | None:
    """After a blocking verdict. None if the fix agent has the move."""
    if verdict.arbitrate:
        return texts.arbitration()
    ours = reworked_unasked(view) and unpushable(view) in (None, "fork")
    return None if ours else for_author(view, texts.authors_move(can_fix=not unpushable(view)))


def on_findings(view: View) -> Step | None:
    turn, verdict = turn_of(view), standing_verdict(view)
    if turn.kind == "declined":
        return texts.arbitration()
    if turn.kind == "blocked" and verdict and (wait := person_to_move(view, verdict.entry)):
        unannounced = verdict.entry.one_off or verdict.entry.claim
        return ask(view, f"blocked:{turn.ref}", wait, retry=False) if unannounced else wait
    return _rework(view, turn) if turn.kind in ("blocked", "fix") else None


def _rework(view: View, turn: Turn) -> Step:
    verdict, history = standing_verdict(view), turns(view)
    decisions = [each.command for each in takewhile(lambda t: t.kind == "fix", reversed(history)) if each.command]
    before = history[-1 - len(decisions)].kind
    # A `fix` that answers a conflict buys the merge and no more, so that no other change hides in a merge commit.
    conflict = view.current.last(Asked, key=f"{_conflict_key(view)}/")
    merging = bool(conflict) and view.pull.conflicts is not False and before in ("passed", "review")

    def decline(lease: jobs.Lease | None, why: str) -> Step:
        return _decline(view, Declined(ends=lease.id if lease else None, cites=turn.ref), why, before)

    def brief() -> dict[str, object]:
        findings = () if merging or not verdict else verdict.entry.findings if decisions else verdict.entry.blockers
        return {
            "findings": findings,
            "passages": [*briefs.about(view), *briefs.maintainers_notes(view), *briefs.failures(view)],
            "focus": "\n\n".join(command.note for command in reversed(decisions) if command.note),
            "merge_base": merging,
        }

    if why := unpushable(view):
        return decline(None, cannot_push(why))
    job = jobs.Job(
        "repair" if merging else "rework", f"rework:{view.pull.head}:{turn.ref}", agent=view.config.fix.agent
    )
    return push.change(view, job, brief, decline, verdict)


def _decline(view: View, entry: Declined, why: str, before: str) -> Step:
    """Only blocking findings need a maintainer to settle them. `before` is the turn that the rework followed."""
    people = audience(view, texts.arbitration())
    if view.pull.fork:  # Often only the author can let the push in.
        people = list(dict.fromkeys([*people, *audience(view, for_author(view, texts.arbitration()))]))
    if before not in ("passed", "review"):
        return view.say(entry, texts.handed_off(view.pull.head, why, people))
    ready = before == "passed" and not view.pull.conflicts and all(c.state == "passed" for c in results(view))
    return view.say(entry.model_copy(update={"minor": True}), texts.declined(why, ready, people))


def on_conflict(view: View) -> Step | None:
    """CI does not start while there is a conflict. One that appears while a person is deciding can wait for them."""
    blocking = approval_of(view) or (turn_of(view).kind == "review" and may_repair(view))
    return resolve_conflict(view) if view.pull.conflicts and blocking else None


def _conflict_key(view: View) -> str:
    return f"conflict:{view.pull.head}"


def resolve_conflict(view: View) -> Step:
    return repair(view, _conflict_key(view), texts.conflict(view.pull.base), lambda: [], merge_base=True)


def may_repair(view: View) -> bool:
    return reworked_unasked(view) and not unpushable(view) and view.config.fix.max_repairs > 0


def repair(
    view: View, key: str, problem: Wait, evidence: Callable[[], list[Passage]], merge_base: bool = False
) -> Step:
    """`problem` is what a person is told if the agent may not try, or cannot."""
    if not may_repair(view):
        return ask(view, key, for_author(view, problem if unpushable(view) else texts.or_the_agent(problem)))
    work = f"repair:{key}:{view.epoch}:{len(retries(view, key))}"
    if dead_end := view.chain.last(DeadEnd, key=work):
        return ask(view, key, texts.after_repair(problem, dead_end.entry.text))
    fix, starts, last = view.config.fix, view.chain.all(Started, series="repair"), view.chain.last(Started, key=work)
    if not (within_bound(view, key, starts, fix.max_repairs) or (last and jobs.is_live(view, last))):
        failure = view.chain.last(Failure, key=work)
        return ask(view, key, texts.out_of_repairs(problem, len(starts), failure.entry.why if failure else ""))

    def brief() -> dict[str, object]:
        what = Passage(heading="What is wrong", text=problem.why)
        passages = [*briefs.about(view), *briefs.maintainers_notes(view), what, *evidence()]
        return {"passages": passages, "merge_base": merge_base}

    job = jobs.Job("repair", work, series="repair", limit=len(starts) + 1, agent=fix.agent)
    return push.change(view, job, brief, _dead_end(view))


def update(view: View, key: str, problem: Wait) -> Step:
    """Merge the base into the head, with git alone."""
    if unpushable(view):
        return ask(view, key, for_author(view, problem), topic="update")
    work = f"update:{view.pull.head}:{view.epoch}:{len(retries(view, key))}"
    if dead_end := view.chain.last(DeadEnd, key=work):
        return ask(view, key, texts.after_repair(problem, dead_end.entry.text), topic="update")
    job = jobs.Job("update", work, series="update", limit=MAX_UPDATES)
    return push.change(view, job, lambda: {"merge_base": True}, _dead_end(view))


def _dead_end(view: View) -> Callable[[jobs.Lease, str], Step]:
    def record(lease: jobs.Lease, why: str) -> Step:
        return view.note(DeadEnd(key=lease.entry.key, ends=lease.id, reason="scope", text=why), texts.NOT_REPAIRED)

    return record
