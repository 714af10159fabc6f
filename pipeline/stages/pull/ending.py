"""After the merge or the close: the issue, the branch, deploy, release, follow-ups."""

from pipeline.messages import release as texts
from pipeline.protocol.orders import Wrote
from pipeline.protocol.questions import OpenPulls, Tip
from pipeline.protocol.records import Deferred, Finished, Intent, Record, Started, Written
from pipeline.protocol.steps import Done, Step
from pipeline.protocol.view import View
from pipeline.protocol.writes import Push, Refused
from pipeline.stages import guards, jobs
from pipeline.stages.issue import delivery, labelling
from pipeline.stages.ownership import is_plan, issue_of
from pipeline.stages.pull import briefs, deploy, follow_ups
from pipeline.stages.pull.merge import our_merge
from pipeline.stages.stops import refusable, retries


def flow(view: View) -> tuple[str, Step]:
    if step := _settle_issue(view):
        return "merge", step
    intent = our_merge(view)
    if not intent:
        return "merge", Done(texts.MERGED_ELSEWHERE if view.snapshot.state == "merged" else texts.CLOSED)
    if not view.memory.last(Finished):
        options = intent.entry.options
        if "delete-branch" in options and (step := _delete_branch(view, intent)):
            return "merge", step
        if "deploy" in options and (step := deploy.run(view, "deploy")):
            return "deploy", step
        if step := _release(view, options) or follow_ups.run(view):
            return "release", step
        text = texts.finished(intent.entry.approver if "notify" in options else None, deploy.launches(view))
        return "release", (view.say if "notify" in options else view.note)(Finished(), text)
    return "done", Done(texts.shipped(deploy.launches(view)))


def _settle_issue(view: View) -> Step | None:
    issue = issue_of(view)
    if not issue or guards.closed_gate(issue) or issue.snapshot.locked:
        return None
    task = "plan" if is_plan(view) else "fix"
    return delivery.settle(issue, view.number, view, task) or labelling.relabel(issue)


def _delete_branch(view: View, intent: Record[Intent]) -> Step | None:
    pull, repository = view.pull, view.snapshot.repository
    moved_on = view.latest(*view.memory.all(Started), *view.memory.all(Deferred)) > view.position(intent)
    if moved_on or not pull.head_repository or not pull.branch_exists:
        return None
    if pull.branch in (repository.default_branch, pull.base):
        return None
    if not pull.fork and any(other.base == pull.branch for other in view.ask(OpenPulls())):
        return None
    if view.ask(Tip(pull.head_repository, pull.branch)) != pull.head:
        return None
    write = Push(pull.head_repository, pull.branch, pull.head, None, view.latest(*retries(view, "delete")))
    # Few tokens may delete a fork's branch, and that is no reason to hold up a deploy.
    if pull.fork and isinstance(view.worker.replies.get(write), Refused):
        return None
    return refusable(view, write, "delete", lambda reason: texts.deletion_refused(pull.branch, reason))


def _release(view: View, options: tuple[str, ...]) -> Step | None:
    kinds = [kind for kind in ("preview", "release") if kind in options]
    if not kinds or any(command.name == "skip-release" for command in view.commands):
        return None
    typed = [command.note for command in view.commands if command.name == "notes" and command.note]
    written = view.memory.last(Written, key="notes")
    if not (typed or written):
        return _write_notes(view)
    notes = typed[-1] if typed else written.entry.text if written else ""
    inputs = {"notes": texts.release_notes(notes), "publish": "true"}
    return next(filter(None, (deploy.run(view, kind, inputs) for kind in kinds)), None)


def _write_notes(view: View) -> Step:
    lease = jobs.take(view, jobs.Job("notes", "notes", agent=view.config.fix.agent))
    if not isinstance(lease, Record):
        return lease
    wrote = jobs.outcome_of(view, lease)
    if not isinstance(wrote, Wrote):
        return jobs.order(view, lease, view.pull.merge_commit or "", passages=briefs.about(view))
    notes = texts.release_notes(wrote.text)
    return view.note(Written(key="notes", ends=lease.id, text=notes), texts.NOTES_WRITTEN)
