"""Whether an issue may be worked on, and on whose word."""

from dataclasses import dataclass

from pipeline.messages import issue as texts
from pipeline.protocol.commands import Command
from pipeline.protocol.labels import APPROVED, NEEDS_DECISION, READY_FIX
from pipeline.protocol.records import Prepared, Settled
from pipeline.protocol.snapshot import Comment, Event, Happened
from pipeline.protocol.steps import Wait
from pipeline.protocol.view import View
from pipeline.stages.issue.canon import canonical_triage
from pipeline.stages.issue.handoff_records import account_of, last_asked

PLAN_HANDOVER = "plan-needed"
REOPENED = "reopened"
APPROVED_ANEW = "approved-anew"


@dataclass(frozen=True)
class Standing:
    basis: str  # "approved" or "ready-fix"
    ref: str  # The event or comment that it rests on.


def floor(view: View) -> int:
    """The position of the last question or ending. Only a later word approves."""
    canon, asked = canonical_triage(view), last_asked(view)
    endings = [record for record in view.memory.all(Settled) if APPROVED in record.entry.labels]
    # An issue that is reopened after its fix has spent the approval from before it closed.
    fixed = view.position(view.memory.last(Settled, key=REOPENED))
    closes = [event for event in view.events(Happened.CLOSED) if view.position(event) < fixed]
    # An approval that came between a pull request's close and our noticing it stands, but only for new work.
    anew = view.position(view.memory.last(Settled, key=APPROVED_ANEW))
    spent = [record for record in view.memory.all(Prepared) if view.position(record) < anew]
    questions = (canon.comment if canon and canon.has_options else None, asked.comment if asked else None)
    return view.latest(*questions, *endings, *closes, *spent)


def approving_commands(view: View) -> list[Command]:
    heard = view.heard(view.memory, "fix", "plan", "retry")
    return [command for command, record in heard if record.entry.labels.get(APPROVED)]


def approval(view: View) -> Comment | Event | None:
    removals = [event for event in view.events(Happened.UNLABELED, subject=APPROVED) if view.by_maintainer(event)]
    commands = [c.comment for c in approving_commands(view) if view.position(c) > view.latest(*removals)]
    return max([view.labelled(APPROVED), *commands], key=view.position)


def _readiness(view: View) -> Comment | Event | None:
    canon = canonical_triage(view)
    if view.labelled(NEEDS_DECISION, ours_too=True) or (canon and canon.has_options):
        return None
    if canon and canon.route not in (None, READY_FIX):
        return None
    wish = next((record for record in reversed(view.memory.records) if READY_FIX in record.entry.labels), None)
    if view.latest(*filter(view.by_maintainer, view.label_events(READY_FIX))) > view.position(wish):
        return view.labelled(READY_FIX)
    if wish and wish.entry.key == PLAN_HANDOVER and wish.entry.cites:
        return wish.comment  # The hand-over to a plan takes the label away, but not the word behind it.
    label = view.labelled(READY_FIX, ours_too=True)
    if wish:
        return wish.comment if label and wish.entry.labels[READY_FIX] else None
    # Another triage tool may share our identity. It has no more say over a stranger's issue than we have.
    by_tool = canon and not canon.record and (canon.route or view.trust.is_ours(canon.comment))
    return label if by_tool and is_maintainers_text(view) else None


def edited_since(view: View, word: Comment | Event | None) -> bool:
    """Whether someone who is no maintainer changed the title or body. An edit in the same second may be later."""
    renames = (e.actor for e in view.events(Happened.RENAMED) if view.position(e) > view.position(word))
    edits = (edit.actor for edit in view.snapshot.body_edits if not word or edit.at >= word.at)
    return not all(map(view.trust.is_maintainer, (*renames, *edits)))


def is_maintainers_text(view: View) -> bool:
    return view.trust.is_maintainer(view.snapshot.author) and not edited_since(view, None)


def standing_of(view: View) -> Standing | None:
    for basis, word in ((APPROVED, approval(view)), (READY_FIX, _readiness(view))):
        if word and view.position(word) > floor(view) and not edited_since(view, word):
            return Standing(basis, word.node)
    return None


def why_ineligible(view: View) -> Wait:
    canon, word = canonical_triage(view), approval(view) or _readiness(view)
    if canon and canon.unfinished_route:
        return texts.unfinished_route(canon.comment.id)
    if word and view.position(word) > floor(view):
        return texts.approval_lapsed()
    asked = last_asked(view)
    if asked and view.position(asked.comment) == floor(view):
        return texts.awaiting_answer(asked.record["reason"], account_of(view, asked))
    if canon and canon.has_options:
        picked = [n for n in canon.options if view.labelled(f"decision:{n}")]
        return texts.awaiting_choice(picked[0] if len(picked) == 1 else canon.recommend)
    return texts.not_approved(label_is_there=APPROVED in view.snapshot.labels)
