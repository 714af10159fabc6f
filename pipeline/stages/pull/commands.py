"""Commands on a pull request. Most are bound, by a record, to the head that they were meant for."""

from pipeline.config import SHIP_OPTIONS
from pipeline.messages import commands as texts
from pipeline.messages.stops import heard
from pipeline.protocol.commands import ON_PULLS, Command, is_sha
from pipeline.protocol.records import Asked, Finished, Heard
from pipeline.protocol.snapshot import Happened
from pipeline.protocol.steps import Step
from pipeline.protocol.view import View
from pipeline.stages.ownership import is_followed, unpushable
from pipeline.stages.pull.approval import stray_word
from pipeline.stages.pull.verdicts import turns
from pipeline.stages.upkeep import refuse

# Other rules read these from the timeline when their time comes.
_READ_LATER = ("ship", "retry", "notes", "skip-release")


def answer(view: View) -> Step | None:
    is_open = view.snapshot.state == "open"
    ended = -1 if is_open else view.latest(*view.events(Happened.MERGED)[:1] or view.events(Happened.CLOSED))
    for command in view.unanswered():
        if view.position(command) < ended:
            continue
        if why := _untimely(view, command):
            # A stranger gets no reply, or they could make us write without end.
            if view.trust.is_maintainer(command.comment.actor):
                return refuse(view, command, why)
        elif command.name not in _READ_LATER or command.comment == view.journal.root:
            defaults = view.config.merge.defaults if command.name == "pass" else ()
            return view.note(Heard(name=command.name, cites=command.ref, defaults=defaults), heard(command.name))
    return None


def _untimely(view: View, command: Command) -> str | None:
    name = command.name
    if name not in ON_PULLS:
        return texts.unknown(name, ON_PULLS, "a pull request")
    if name in ("notes", "skip-release"):
        finished = view.memory.last(Finished)
        if view.snapshot.state == "closed" or (finished and view.position(command) > view.position(finished)):
            return texts.NOTHING_TO_RELEASE
        return texts.NOTES_NEEDED if name == "notes" and not command.note else None
    if name == "retry":
        return None
    if view.snapshot.state != "open":
        return texts.closed("pull request")
    if name == "ship":
        stray = stray_word(command)
        return texts.unknown_option(stray, SHIP_OPTIONS) if stray else None
    named = command.sha if name == "fix" else command.words[0] if name in ("follow", "pass") and command.words else None
    if named is not None and (name == "fix" or is_sha(named)) and not _names_head(view, named):
        return texts.no_such_head(named, view.pull.head)
    if name in ("review", "follow"):
        return None
    if not is_followed(view):
        return texts.NOT_FOLLOWED
    if view.epoch_at(view.position(command)) != view.epoch:
        return texts.overtaken(name)
    if name == "fix":
        why = unpushable(view)
        return texts.cannot_push(why) if why and why != "fork" else None
    return _untimely_objection(view, command, by_sha=bool(named and is_sha(named)))


def _names_head(view: View, word: str) -> bool:
    return is_sha(word) and view.pull.head.startswith(word)


def _untimely_objection(view: View, command: Command, by_sha: bool) -> str | None:
    """`pass` and `dispute` answer something that was said of this very head before they were typed."""
    typed, history = view.position(command), turns(view)
    then, now = [turn.kind for turn in history if turn.position < typed][-1], history[-1].kind
    if command.name == "pass":
        stops = (r for r in view.current.all(Asked) if r.entry.key.startswith("review:") and view.position(r) < typed)
        if by_sha or then in ("blocked", "declined", "fix") or any(stops):
            return None
        return texts.PASSED_ALREADY if now == "passed" else texts.nothing_to_pass(view.pull.head)
    if view.current.last(Heard, name="dispute"):
        return texts.DISPUTED_ALREADY
    # An author's objection never calls off a rework or a pass that a maintainer gave.
    if not {then, now} <= {"blocked", "declined"}:
        return texts.NOTHING_TO_DISPUTE
    return None if command.note else texts.REASON_NEEDED
