"""Maintainers' commands on an issue. Each gets exactly one record: heard, or refused with a reply."""

from pipeline.messages import commands as texts
from pipeline.messages.stops import heard
from pipeline.protocol.commands import ON_ISSUES, Command
from pipeline.protocol.labels import APPROVED, MANUAL, NEEDS_DECISION
from pipeline.protocol.records import Heard, Opened, Replied, Settled
from pipeline.protocol.snapshot import Happened
from pipeline.protocol.steps import Step
from pipeline.protocol.view import View
from pipeline.stages.issue.handoff_records import last_asked
from pipeline.stages.issue.plan import typed_path
from pipeline.stages.issue.standing import floor, standing_of
from pipeline.stages.upkeep import refuse


def answer(view: View) -> Step | None:
    for command in view.unanswered():
        if why := _untimely(view, command):
            return refuse(view, command, why)
        approves = view.position(command) > floor(view) and (command.name != "retry" or _answers_handoff(view))
        # Any other `retry` is left for the rule that stopped.
        if command.name != "retry" or approves or command.comment == view.journal.root:
            entry = Heard(name=command.name, cites=command.ref, labels={APPROVED: True} if approves else {})
            return view.note(entry, heard(command.name))
    return None


def _answers_handoff(view: View) -> bool:
    asked = last_asked(view)
    return bool(asked and view.position(asked.comment) == floor(view) and not standing_of(view))


def _untimely(view: View, command: Command) -> str | None:
    if command.name not in ON_ISSUES or command.sha is not None:
        return texts.unknown(command.name, ON_ISSUES, "an issue")
    if command.name == "retry":
        return None
    opened = view.memory.last(Opened)
    if view.snapshot.state != "open":
        return texts.closed("issue")
    if opened and not view.memory.last(Settled, pull=opened.entry.pull) and _is_open(view, opened.entry.pull):
        return texts.has_pull(opened.entry.pull)
    if view.labelled(MANUAL, ours_too=True):
        return texts.MANUAL
    if command.name == "plan" and not typed_path(view, command):
        return texts.bad_plan_path(view.config.plans_dir)
    return None


def _is_open(view: View, number: int) -> bool:
    pull = view.other(number)
    return bool(pull and pull.snapshot.state == "open")


def hint(view: View) -> Step | None:
    """Code cannot read a choice from prose, so a plain reply to our question is told so, once."""
    asked = last_asked(view)
    questions = [record for record in view.memory.records if record.entry.labels.get(NEEDS_DECISION)]
    since = view.latest(*questions, *(asked.questions[:1] if asked else ()))
    if since < 0 or view.snapshot.state != "open" or standing_of(view):
        return None
    if view.latest(*view.commands, *view.events(Happened.LABELED, subject=APPROVED)) > since:
        return None  # They know the way.
    key = view.snapshot.timeline[since].node
    replies = [comment for comment in view.maintainers_comments if view.position(comment) > since]
    if not replies or view.memory.last(Replied, key=key):
        return None
    return view.say(Replied(key=key), texts.refusal(replies[0].actor, texts.HINT))
