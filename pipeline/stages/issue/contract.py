"""The contract: all that decides what is to be built. Work is done for one contract and no other."""

import re
from dataclasses import dataclass

from pipeline.messages import issue as texts
from pipeline.protocol.commands import ON_ISSUES, Command, commands_in
from pipeline.protocol.orders import Passage, Reason
from pipeline.protocol.records import DeadEnd, Prepared
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import hashed_record, sha256, split_lines, without_markers
from pipeline.protocol.view import View
from pipeline.stages.issue.canon import Canon, canonical_triage, is_routing
from pipeline.stages.issue.handoff_records import roots, stamp, updated
from pipeline.stages.issue.standing import Standing, approving_commands, edited_since, floor, standing_of

_NUMBER = r"(?:option\s+)?`?#?(\d{1,3})`?"


@dataclass(frozen=True)
class Choice:
    source: str  # In the form that the handoff's record takes.
    words: str = ""  # For people and agents.
    problem: Reason | None = None


_INVALID = Choice("invalid", problem="invalid-decision")


@dataclass(frozen=True)
class Contract:
    canon: Canon
    standing: Standing
    choice: Choice
    fingerprint: str


def contract_of(view: View, canon: Canon, standing: Standing) -> Contract:
    choice = choice_of(view, canon)
    fields: dict[str, object] = {
        "title": sha256(view.snapshot.title),
        "body": sha256(view.snapshot.body),
        "basis": standing.basis,
        "since": view.snapshot.timeline[floor(view)].node if floor(view) >= 0 else "none",
        "triage": _version(canon.comment),
        "choice": choice.source,
        "notes": ",".join(_version(comment) for comment in notes(view)),
    }
    return Contract(canon, standing, choice, sha256(hashed_record("pp-contract-v1", fields)))


def _version(comment: Comment) -> str:
    return f"{comment.id}@{stamp(updated(comment))}:{sha256(comment.body)}"


def notes(view: View) -> list[Comment]:
    """Maintainers' comments that say something about the work. A bare command does not, nor does a plain `retry`."""
    canon, approvals = canonical_triage(view), [command.comment for command in approving_commands(view)]

    def speaks(comment: Comment) -> bool:
        commands = commands_in(comment)
        if is_routing(comment) or (comment.edited_at and not view.trust.is_maintainer(comment.editor)):
            return False
        if any(command.name == "retry" for command in commands) and comment not in approvals:
            return False
        lines = sum(bool(line.strip()) for line in split_lines(comment.body))
        return lines > len(commands) or any(c.name != "plan" and c.note for c in commands if c.name in ON_ISSUES)

    return [c for c in view.maintainers_comments if not (canon and c == canon.comment) and speaks(c)]


def _typed_choice(view: View, canon: Canon, command: Command) -> Choice | None:
    """None if the command only approves."""
    asked = [root for root in roots(view) if root.questions and root.comment.id < command.comment.id]
    said = command.argument or (command.note if asked else "")  # Unasked, the lines below may be a mere greeting.
    if command.name != "fix" or not said:
        return None
    source, login = f"human:{_version(command.comment)}", command.comment.actor or ""
    several = re.fullmatch(rf"{_NUMBER}(?:(?:[\s,/&+]|or|and)+{_NUMBER})+[.?]?", said, re.I)
    numbered = re.match(rf"{_NUMBER}(?:[.,:;)!]?$|[.,:;)!]\s|(\s))", said, re.I)
    if canon.has_options:
        is_answer = not (numbered or several)
    else:  # A number may be the very thing that the agent asked for.
        is_answer = not numbered or bool(numbered[2]) or bool(asked and asked[-1].record["choice"] != "invalid")
    if is_answer:
        return Choice(source, texts.chosen_by_answer(login))
    if numbered and not several and int(numbered[1]) in canon.options:
        return Choice(source, texts.chosen_by_command(int(numbered[1]), login))
    return _INVALID if view.position(command) > floor(view) else None  # One that was already asked about gives way.


def choice_of(view: View, canon: Canon) -> Choice:
    for command in reversed(approving_commands(view)):
        if command.comment.id > canon.comment.id and (typed := _typed_choice(view, canon, command)):
            return typed
    if labels := view.labels_like("decision:"):
        picked = [n for n in canon.options if labels == [f"decision:{n}"]]
        return Choice(labels[0], texts.chosen_by_label(picked[0])) if picked else _INVALID
    if not canon.has_options:
        return Choice(f"plan:{canon.comment.id}@{stamp(updated(canon.comment))}", texts.CHOSEN_PLAN)
    # Code cannot tell whether a maintainer's remark overrules the recommendation.
    remarked = any(comment.id > canon.comment.id for comment in notes(view))
    if remarked or canon.recommend is None:
        return Choice("invalid", problem="needs-choice")
    if canon.recommend not in canon.options:
        return _INVALID
    return Choice(f"recommend:{canon.recommend}", texts.chosen_by_recommendation(canon.recommend))


def passages(view: View) -> list[Passage]:
    """The issue as an agent gets it."""
    prepared, text = view.memory.last(Prepared), f"{view.snapshot.title}\n\n{view.snapshot.body}"
    if prepared and edited_since(view, prepared.comment) and not standing_of(view):
        text = texts.EDITED_SINCE  # Its pull request goes on, and nobody approved this text.
    found = [Passage(heading=f"Issue #{view.number}", text=text)]
    if canon := canonical_triage(view):
        found.append(Passage(heading="The triage and its plan", text=without_markers(canon.comment.body)))
        if words := choice_of(view, canon).words:
            found.append(Passage(heading="The option that maintainers approved", text=words))
    if dead_end := view.memory.last(DeadEnd):
        found.append(Passage(heading="Why an earlier attempt stopped and asked", text=dead_end.entry.text))
    heading = "A maintainer's comment on the issue, which outranks the plan"
    return found + [Passage(heading=heading, text=comment.body) for comment in notes(view)]
