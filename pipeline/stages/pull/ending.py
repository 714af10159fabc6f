"""After the merge or the close: the issue, the branch, deploy, release, follow-ups."""

from pipeline.messages import release as texts
from pipeline.protocol.labels import SHIPPING
from pipeline.protocol.orders import Wrote
from pipeline.protocol.questions import OpenPulls, Tip
from pipeline.protocol.records import Deferred, Finished, Record, Started, Written
from pipeline.protocol.snapshot import Happened
from pipeline.protocol.steps import Done, Step
from pipeline.protocol.view import View
from pipeline.protocol.writes import Push, Refused
from pipeline.stages import guards, jobs, upkeep
from pipeline.stages.issue import delivery, labelling
from pipeline.stages.ownership import is_plan, issue_of
from pipeline.stages.pull import briefs, deploy, follow_ups
from pipeline.stages.pull.merge import our_merge
from pipeline.stages.stops import refusable, retries


def flow(view: View) -> tuple[str, Step]:
    if step := _settle_issue(view):
        return "merge", step
    if view.snapshot.state != "merged":
        return "merge", Done(texts.CLOSED)
    intent = our_merge(view)
    if not intent:
        return "merge", _after_anothers_merge(view) or Done(texts.MERGED_ELSEWHERE)
    if view.memory.last(Finished):
        return "done", Done(texts.shipped(gone_out(view)))
    options = intent.entry.options
    if "delete-branch" in options and (step := _delete_branch(view)):
        return "merge", step
    if "deploy" in options and (step := deploy.run(view, "deploy")):
        return "deploy", step
    if step := _release(view, options):
        return "release", step
    if step := follow_ups.run(view):
        return "done", step
    text = texts.finished(intent.entry.approver if "notify" in options else None, gone_out(view))
    return "done", (view.say if "notify" in options else view.note)(Finished(), text)


def _after_anothers_merge(view: View) -> Step | None:
    """Follow-ups are owed whoever merged. The label lets a sweep finish them after a crash."""
    if not is_unfinished(view):
        return None
    marked = upkeep.relabel(view, {SHIPPING: (True, view.latest(*view.events(Happened.MERGED)))})
    return marked or follow_ups.run(view) or view.note(Finished(), texts.FOLLOW_UPS_FILED)


def is_unfinished(view: View) -> bool:
    merged = view.snapshot.state == "merged"
    return merged and not view.memory.last(Finished) and bool(our_merge(view) or follow_ups.due(view))


def gone_out(view: View) -> list[texts.Launch]:
    """Once all is done, every run has succeeded, but for one that `skip-release` walked away from."""
    launches = deploy.launches(view)
    return [each for each in launches if each.kind == "deploy" or not _skips(view) or deploy.succeeded(view, each)]


def _skips(view: View) -> bool:
    return any(command.name == "skip-release" for command in view.commands)


def _settle_issue(view: View) -> Step | None:
    issue = issue_of(view)
    if not issue or guards.closed_gate(issue) or issue.snapshot.locked:
        return None
    task = "plan" if is_plan(view) else "fix"
    return delivery.settle(issue, view.number, view, task) or labelling.relabel(issue)


def _delete_branch(view: View) -> Step | None:
    pull, repository = view.pull, view.snapshot.repository
    past_it = view.latest(*view.memory.all(Started), *view.memory.all(Deferred), *view.events(Happened.HEAD_DELETED))
    merged = view.latest(*view.events(Happened.MERGED))
    if past_it > merged >= 0 or not pull.head_repository or not pull.branch_exists:
        return None
    if pull.branch in (repository.default_branch, pull.base) or (not pull.fork and _is_in_use(view)):
        return None
    if view.ask(Tip(pull.head_repository, pull.branch)) != pull.head:
        return None
    retried = retries(view, "delete")
    write = Push(pull.head_repository, pull.branch, pull.head, None, view.latest(*retried))
    # Few tokens may delete a fork's branch, and a rule may forbid it to all. Neither may hold up a deploy for good.
    if (pull.fork or retried) and isinstance(view.worker.replies.get(write), Refused):
        return None
    return refusable(view, write, "delete", lambda reason: texts.deletion_refused(pull.branch, reason))


def _is_in_use(view: View) -> bool:
    """Deleting a branch closes every pull request from it or into it."""
    others = (other for other in view.ask(OpenPulls()) if other.number != view.number)
    return any(view.pull.branch in (other.base, None if other.fork else other.branch) for other in others)


def _release(view: View, options: tuple[str, ...]) -> Step | None:
    kinds = [kind for kind in ("preview", "release") if kind in options]
    if not kinds or _skips(view):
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
