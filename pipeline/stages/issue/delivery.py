"""An issue and its pull request: tie them together, and settle the issue when the pull request ends."""

import re

from pipeline.messages import issue as texts
from pipeline.protocol import labels
from pipeline.protocol.questions import OpenPulls, PullsFrom, PullSummary
from pipeline.protocol.records import Opened, Prepared, Record, Settled
from pipeline.protocol.snapshot import Comment, Happened
from pipeline.protocol.steps import Step
from pipeline.protocol.view import View
from pipeline.protocol.writes import AddLabels, CloseIssue, RemoveLabels
from pipeline.stages.issue.queue import priority
from pipeline.stages.issue.standing import APPROVED_ANEW, REOPENED, approval, standing_of
from pipeline.stages.ownership import is_followed
from pipeline.stages.stops import audience

_WORKING = (labels.APPROVED, labels.READY_FIX, labels.IN_WORK, labels.PLAN_NEEDED, labels.PLAN_IN_REVIEW)


def follow_pull(view: View) -> Step | None:
    prepared, opened = view.memory.last(Prepared), view.memory.last(Opened)
    if not prepared or view.position(view.memory.last(Settled)) > view.position(prepared):
        return None
    if opened and view.position(opened) > view.position(prepared):
        pull = view.other(opened.entry.pull)
        if pull and pull.snapshot.state == "open":
            return texts.in_pull(pull.number)
        shipping = pull and labels.SHIPPING in pull.snapshot.labels
        step = settle(view, opened.entry.pull, pull, prepared.entry.task)
        return step or (texts.in_pull(opened.entry.pull) if shipping else None)
    found = next(reversed(view.ask(PullsFrom(prepared.entry.branch))), None)
    if found and found.state != "open":
        return settle(view, found.number, view.other(found.number), prepared.entry.task)
    return _adopt(view, prepared, found) if found else None


def _adopt(view: View, prepared: Record[Prepared], pull: PullSummary) -> Step:
    if view.snapshot.state != "open" or not standing_of(view):
        return texts.withdrawn_after_pull(pull.number)
    label = priority(view).label
    if label not in pull.labels:
        return AddLabels(pull.number, (label,))
    task = prepared.entry.task
    change = {labels.PLAN_IN_REVIEW: True, labels.PLAN_NEEDED: False} if task == "plan" else {labels.IN_WORK: True}
    entry = Opened(
        pull=pull.number, task=task, ends=prepared.entry.lease, labels=change | {labels.NEEDS_DECISION: False}
    )
    return view.say(entry, texts.in_work(pull.number, is_plan=task == "plan"))


def settle(view: View, number: int, pull: View | None, task: str) -> Step | None:
    merged_at = pull.pull.merged_at if pull else None
    if view.memory.last(Settled, pull=number, merged=bool(merged_at)):
        return None
    if merged_at and task == "plan":
        landed = {labels.PLAN_IN_REVIEW: False, labels.PLAN_NEEDED: False}
        return view.note(Settled(pull=number, merged=True, labels=landed), texts.settled(number))
    if view.snapshot.state != "open":
        left = view.snapshot.labels.intersection((*_WORKING, labels.NEEDS_DECISION))
        return RemoveLabels(view.number, tuple(sorted(left))) if left else None
    if not merged_at:
        return _rejected(view, number, pull, task)
    if any(event.at >= merged_at for event in view.events(Happened.REOPENED)):
        entry = Settled(key=REOPENED, pull=number, merged=True, labels={labels.IN_WORK: False})
        return view.note(entry, texts.settled(number))
    # A repository can switch closing keywords off, and merges by bots have been seen to leave issues open.
    return CloseIssue(view.number)


def _rejected(view: View, number: int, pull: View | None, task: str) -> Step:
    off = dict.fromkeys(_WORKING, False)
    if pull and _approved_since_closing(view, pull):
        del off[labels.APPROVED]
        return view.note(Settled(key=APPROVED_ANEW, pull=number, merged=False, labels=off), texts.afresh(number))
    entry = Settled(pull=number, merged=False, labels=off | {labels.NEEDS_DECISION: True})
    return view.say(entry, texts.pull_closed(number, audience(view), is_plan=task == "plan"))


def _approved_since_closing(view: View, pull: View) -> bool:
    word, closes = approval(view), pull.events(Happened.CLOSED)
    if (
        not word
        or not closes
        or view.position(word) < view.latest(*view.memory.all(Prepared), *view.memory.all(Opened))
    ):
        return False
    # Seconds can tie. A command is refused while the pull request is open, so one that was heard came after.
    return isinstance(word, Comment) or word.at > closes[-1].at


def rival(view: View) -> Step | None:
    """An open pull request that names the issue. A stranger's counts only if we follow it."""
    here = re.escape(view.snapshot.repository.name)
    names = re.compile(rf"(?:(?<![\w/&])(?:#|gh-|{here}#)|/{here}/issues/){view.number}(?!\w)", re.I)
    for pull in view.ask(OpenPulls()):
        if not names.search(f"{pull.title}\n{pull.body}"):
            continue
        if view.trust.is_identity(pull.author) and (ours := re.match(r"fix/(\d+)|plan/", pull.branch)):
            counts = ours[1] == str(view.number)
        else:
            counts = view.trust.is_identity(pull.author) or _is_insiders(view.other(pull.number))
        if counts:
            return texts.rival(pull.number)
    return None


def _is_insiders(pull: View | None) -> bool:
    return bool(pull and (pull.trust.is_maintainer(pull.snapshot.author) or is_followed(pull)))
