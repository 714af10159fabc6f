"""The tasks that only produce text: triage, release notes and a diagnosis. Their worktree is thrown away."""

from contextlib import suppress

from pipeline.exchange import terms
from pipeline.exchange.terms import MAX_TEXT_CHARS
from pipeline.git import GitFailed
from pipeline.messages.escape import clip
from pipeline.protocol.orders import Handover, Triaged, Wrote
from pipeline.protocol.tasks import Task
from pipeline.work import leftovers, proofs
from pipeline.work.answers import DiagnosisAnswer, NotesAnswer, TriageAnswer, Unusable
from pipeline.work.blame import stop_if_base_cannot_be_set_up
from pipeline.work.clones import Clone
from pipeline.work.workspace import Workspace

MAX_TRIAL_EDIT_CHARS = 20_000


def triage(space: Workspace) -> Triaged:
    stop_if_base_cannot_be_set_up(space)
    with space.clones.use(space.clones.ready(space.order.commit)) as clone:
        space.suites.start_on_base()
        answer = space.ask(TriageAnswer, clone, edits=True)
        trial_edit = _trial_edit(space, clone)
    if answer.notes or trial_edit:
        space.handover = Handover(
            task=Task.TRIAGE, notes=clip(answer.notes or "", MAX_TEXT_CHARS), trial_edit=trial_edit
        )
    plan_file = terms.plan_path(answer.plan_file, space.config) if answer.plan_file else None
    if answer.plan_file and not plan_file:
        raise Unusable(f"The agent's `plan_file` is not a file in {space.config.plans_dir}.")
    return Triaged(
        category=clip(answer.category.lower(), 50),
        route=answer.route,
        plan=clip(answer.plan, MAX_TEXT_CHARS),
        reproduction=clip(answer.reproduction, MAX_TEXT_CHARS),
        cause=clip(answer.cause, MAX_TEXT_CHARS),
        size=answer.size,
        reproduced=answer.reproduced,
        proof=proofs.run_all(space, [answer.proof.proof])[answer.proof.proof] if answer.proof else None,
        changes_behaviour=answer.changes_behaviour,
        options=tuple(clip(option, 2000) for option in answer.options),
        recommend=answer.recommend if answer.options else None,
        plan_file=plan_file,
        base_run=space.suites.known_of_base,
    )


def _trial_edit(space: Workspace, clone: Clone) -> str:
    """The agent's edits, as a patch for the next agent to read. Nothing that it has left may cost the triage."""
    with suppress(GitFailed, OSError):
        if not leftovers.too_large(space, clone.worktree, clone.tree):
            patch = space.objects.diff(clone.tree, clone.worktree.collect())
            return clip(space.clean(patch[: MAX_TRIAL_EDIT_CHARS * 4].decode(errors="replace")), MAX_TRIAL_EDIT_CHARS)
    return ""


def write(space: Workspace) -> Wrote:
    clone = space.clones.checkout(space.order.commit, space.order.commit)
    if space.order.task is Task.NOTES:
        text = space.ask(NotesAnswer, clone, edits=False).notes
    else:
        text = space.ask(DiagnosisAnswer, clone, edits=False).summary
    return Wrote(text=clip(text, MAX_TEXT_CHARS))
