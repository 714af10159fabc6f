"""The tasks that end in words: triage, release notes and a diagnosis. Their worktree is thrown away."""

from pipeline.engine.work import terms
from pipeline.engine.work.job import Job
from pipeline.engine.work.replies import DiagnosisAnswer, NotesAnswer, TriageAnswer, Unusable
from pipeline.engine.work.terms import TEXT_LIMIT
from pipeline.messages.escape import clip
from pipeline.protocol.orders import Triaged, Wrote


def triage(job: Job) -> Triaged:
    job.worktree.reset(job.order.commit, job.order.commit)
    failure = job.set_up()  # The report may be that the project does not build.
    answer = job.ask(TriageAnswer, edits=True, setup_log=failure.log if failure else "")
    plan_file = terms.plan_path(answer.plan_file, job.config) if answer.plan_file else None
    if answer.plan_file and not plan_file:
        raise Unusable(f"The agent's `plan_file` is not a file in {job.config.plans_dir}.")
    return Triaged(
        category=clip(answer.category.lower(), 50),
        route=answer.route,
        plan=clip(answer.plan, TEXT_LIMIT),
        reproduction=clip(answer.reproduction, TEXT_LIMIT),
        cause=clip(answer.cause, TEXT_LIMIT),
        size=answer.size,
        reproduced=answer.reproduced,
        changes_behaviour=answer.changes_behaviour,
        options=tuple(clip(option, 2000) for option in answer.options),
        recommend=answer.recommend if answer.options else None,
        plan_file=plan_file,
    )


def notes(job: Job) -> Wrote:
    job.worktree.reset(job.order.commit, job.order.commit)
    return Wrote(text=clip(job.ask(NotesAnswer, edits=False).notes, TEXT_LIMIT))


def diagnose(job: Job) -> Wrote:
    job.worktree.reset(job.order.commit, job.order.commit)
    return Wrote(text=clip(job.ask(DiagnosisAnswer, edits=False).summary, TEXT_LIMIT))
