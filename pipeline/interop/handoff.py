"""The formats of the handoff, which passes an issue to a maintainer in three comments: claim, question, done."""

from dataclasses import dataclass
from datetime import datetime

from pipeline.journal.history import History
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import hashed_record, marker, read_hashed_record, sha256

HEADER = "pp-fix-issue-handoff-v1"
KEYS = (
    *("issue", "issue-updated", "title-sha256", "body-sha256", "triage-comment", "triage-updated"),
    *("triage-sha256", "comments-sha256", "events-watermark", "labels", "choice", "reason"),
)
OWNER = r"owner=([0-9a-f-]{32,36})"
NO_CHOICE = "invalid"
MAX_MISSED = 10  # Comments that may land between a worker's read and its claim.


@dataclass(frozen=True)
class Handoff:
    claim: Comment
    fields: dict[str, str]
    owner: str
    question: Comment | None
    done: bool

    @property
    def node(self) -> str:
        return self.claim.node

    @property
    def reason(self) -> str:
        return self.fields["reason"]

    @property
    def is_about_choice(self) -> bool:
        """Whether the handoff asks which option is meant, and not about an agent's dead end."""
        return self.fields["choice"] == NO_CHOICE

    @property
    def digest(self) -> str:
        return self.fields["comments-sha256"]


def stamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def version_of(comment: Comment) -> str:
    """A name for the comment that changes with any edit."""
    return f"{comment.id}@{stamp(comment.updated_at)}:{sha256(comment.body)}"


def choice_by_comment(comment: Comment) -> str:
    return f"human:{version_of(comment)}"


def choice_by_recommendation(option: int) -> str:
    return f"recommend:{option}"


def choice_of_plan(triage: Comment) -> str:
    return f"plan:{triage.id}@{stamp(triage.updated_at)}"


def plan_needed_marker(issue: int, triage: int, choice: str) -> str:
    return f"<!-- pp:plan-needed issue={issue} triage-comment={triage} choice={choice} -->"


def claim_body(fields: dict[str, object], owner: str) -> str:
    record = hashed_record(HEADER, {key: fields[key] for key in KEYS})
    claim = f"fingerprint-sha256={sha256(record)} reason={fields['reason']} owner={owner}"
    folded = f"<details><summary>What it had read</summary>\n\n```text\n{record}```\n\n</details>"
    sentence = "The pipeline is handing this issue to a maintainer."
    return f"{sentence}\n\n{folded}\n\n<!-- pp:fix-issue-handoff-claim {claim} -->"


def question_marker(claim: int, reason: str) -> str:
    return f"<!-- pp:fix-issue-handoff-question claim={claim} reason={reason} -->"


def is_handoff_comment(body: str) -> bool:
    return bool(marker(body, "fix-issue-handoff-.*"))


def is_question(body: str) -> bool:
    return bool(marker(body, "fix-issue-handoff-question .*"))


def digest_of(comments: list[Comment]) -> str:
    lines = (
        f"comment={c.id}@{stamp(c.at)}@{stamp(c.updated_at)}"
        f"@author-sha256={sha256(c.actor or 'deleted')}@body-sha256={sha256(c.body)}\n"
        for c in sorted(comments, key=lambda comment: (comment.at, comment.id))
    )
    return sha256("pp-fix-comments-v1\n" + "".join(lines))


def trusted_comments(history: History) -> list[Comment]:
    """The comments that our digest covers. If it covered strangers' too, their edits could stop the handoff."""
    return [c for c in _without_cards(history) if history.trust.is_ours(c) or history.trust.is_by_maintainer(c)]


def _without_cards(history: History) -> list[Comment]:
    return [comment for comment in history.comments if comment not in history.journal.cards]


def missed_by(history: History, handoff: Handoff) -> list[Comment] | None:
    """The comments before a claim that its writer had not seen. None if those that it saw have changed."""
    # Other tools' digests cover all comments, with or without the card.
    for covered in (trusted_comments(history), _without_cards(history), history.comments):
        earlier = [comment for comment in covered if comment.id < handoff.claim.id]
        for seen in range(len(earlier), max(len(earlier) - MAX_MISSED, 0) - 1, -1):
            if digest_of(earlier[:seen]) == handoff.digest:
                return earlier[seen:]
    return None


def read_handoffs(history: History) -> list[Handoff]:
    """The issue's handoffs, oldest first. A claim whose writer had not seen the one before is left out."""
    found: list[Handoff] = []
    for comment in history.our_comments:
        handoff = _read(history, comment)
        if handoff and not (found and _lost_to(history, handoff, found[-1])):
            found.append(handoff)
    return found


def _read(history: History, comment: Comment) -> Handoff | None:
    claim = marker(comment.body, r"fix-issue-handoff-claim fingerprint-sha256=(\w{64}) reason=(\S+) " + OWNER)
    fields = claim and read_hashed_record(comment.body, HEADER, KEYS, claim[1])
    if not claim or not fields or fields["reason"] != claim[2] or fields["issue"] != str(history.snapshot.number):
        return None
    asks = rf"fix-issue-handoff-question claim={comment.id} reason=\S+"
    question = next((each for each in history.our_comments if marker(each.body, asks)), None)
    done = any(marker(each.body, f"fix-issue-handoff-done claim={comment.id}") for each in history.our_comments)
    return Handoff(comment, fields, claim[3], question, done)


def _lost_to(history: History, handoff: Handoff, earlier: Handoff) -> bool:
    return handoff.digest == earlier.digest or earlier.claim in (missed_by(history, handoff) or ())
