"""The contract: all that decides what is to be built. Work is done for one contract and no other."""

import re
from dataclasses import dataclass

from pipeline.messages import issue as texts
from pipeline.protocol.commands import commands_in
from pipeline.protocol.orders import Passage, Reason
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import hashed_record, sha256, split_lines, without_markers
from pipeline.protocol.view import View
from pipeline.stages.issue.canon import Canon, canonical_triage
from pipeline.stages.issue.handoff_records import stamp, updated
from pipeline.stages.issue.standing import Standing, approving_commands, floor


@dataclass(frozen=True)
class Choice:
    source: str  # In the form that the handoff's record takes.
    words: str = ""  # For people and agents.
    problem: Reason | None = None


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
    """Maintainers' comments that say something about the work. A bare command does not, nor does a `retry`."""
    canon = canonical_triage(view)

    def speaks(comment: Comment) -> bool:
        commands = commands_in(comment)
        lines = sum(bool(line.strip()) for line in split_lines(comment.body))
        if any(command.name == "retry" for command in commands):
            return False
        return lines > len(commands) or any(c.name == "fix" and c.note for c in commands)

    return [c for c in view.maintainers_comments if not (canon and c == canon.comment) and speaks(c)]


def choice_of(view: View, canon: Canon) -> Choice:
    invalid = Choice("invalid", problem="invalid-decision")
    after_triage = [c for c in approving_commands(view) if c.comment.id > canon.comment.id]
    for command in reversed([c for c in after_triage if c.name == "fix" and c.argument]):
        source, login = f"human:{_version(command.comment)}", command.comment.actor or ""
        numbered = re.match(r"(?:option\s+)?#?(\d{1,3})(?:[.,:;)]?$|[.,:;)]\s|(\s))", command.argument, re.I)
        if not numbered or (numbered[2] and not canon.has_options):
            return Choice(source, texts.chosen_by_answer(login))
        if int(numbered[1]) in canon.options:
            return Choice(source, texts.chosen_by_command(int(numbered[1]), login))
        if view.position(command) > floor(view):  # One that was already asked about gives way.
            return invalid
    if labels := view.labels_like("decision:"):
        picked = [n for n in canon.options if labels == [f"decision:{n}"]]
        return Choice(labels[0], texts.chosen_by_label(picked[0])) if picked else invalid
    if not canon.has_options:
        return Choice(f"plan:{canon.comment.id}@{stamp(updated(canon.comment))}", texts.CHOSEN_PLAN)
    # Code cannot tell whether a maintainer's remark overrules the recommendation.
    remarked = any(comment.id > canon.comment.id for comment in notes(view))
    if remarked or canon.recommend is None:
        return Choice("invalid", problem="needs-choice")
    if canon.recommend not in canon.options:
        return invalid
    return Choice(f"recommend:{canon.recommend}", texts.chosen_by_recommendation(canon.recommend))


def passages(view: View) -> list[Passage]:
    """The issue as an agent gets it."""
    found = [Passage(heading=f"Issue #{view.number}", text=f"{view.snapshot.title}\n\n{view.snapshot.body}")]
    if canon := canonical_triage(view):
        found.append(Passage(heading="The triage and its plan", text=without_markers(canon.comment.body)))
        if words := choice_of(view, canon).words:
            found.append(Passage(heading="The option that maintainers approved", text=words))
    heading = "A maintainer's comment on the issue, which outranks the plan"
    return found + [Passage(heading=heading, text=comment.body) for comment in notes(view)]
