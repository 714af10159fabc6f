"""The formats of the handoff, and reading them back."""

from dataclasses import dataclass
from datetime import datetime

from pipeline.protocol.records import DeadEnd, Started
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import hashed_record, marker, read_hashed_record, sha256
from pipeline.protocol.view import View

HEADER = "pp-fix-issue-handoff-v1"
KEYS = (
    *("issue", "issue-updated", "title-sha256", "body-sha256", "triage-comment", "triage-updated"),
    *("triage-sha256", "comments-sha256", "events-watermark", "labels", "choice", "reason"),
)
OWNER = r"owner=([0-9a-f-]{32,36})"
MOST_MISSED = 10  # Comments that may land between a worker's read and its root.


@dataclass(frozen=True)
class Root:
    comment: Comment
    record: dict[str, str]
    owner: str
    questions: tuple[Comment, ...]
    done: bool


def stamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def updated(comment: Comment) -> datetime:
    return comment.edited_at or comment.at


def comments_sha256(comments: list[Comment]) -> str:
    lines = (
        f"comment={c.id}@{stamp(c.at)}@{stamp(updated(c))}"
        f"@author-sha256={sha256(c.actor or 'deleted')}@body-sha256={sha256(c.body)}\n"
        for c in sorted(comments, key=lambda comment: (comment.at, comment.id))
    )
    return sha256("pp-fix-comments-v1\n" + "".join(lines))


def digested(view: View) -> list[Comment]:
    """Strangers' comments stay out of the digest, or an edit of theirs could stop the handoff."""
    return [c for c in view.comments if view.trust.is_ours(c) or view.trust.is_maintainers(c)]


def missed_by(view: View, root: Comment, digest: str) -> list[Comment] | None:
    """The comments before a root that its writer had not seen. None if those that it saw have changed."""
    for group in (digested(view), view.comments):
        earlier = [comment for comment in group if comment.id < root.id]
        for seen in range(len(earlier), max(len(earlier) - MOST_MISSED, 0) - 1, -1):
            if comments_sha256(earlier[:seen]) == digest:
                return earlier[seen:]
    return None


def root_body(fields: dict[str, object], owner: str) -> str:
    record = hashed_record(HEADER, {key: fields[key] for key in KEYS})
    claim = f"fingerprint-sha256={sha256(record)} reason={fields['reason']} owner={owner}"
    return f"```text\n{record}```\n<!-- pp:fix-issue-handoff-claim {claim} -->"


def roots(view: View) -> list[Root]:
    """A root that was written without having seen the one before it lost a race, and does not count."""
    found: list[Root] = []
    ours = view.our_comments
    for comment in ours:
        claim = marker(comment.body, r"fix-issue-handoff-claim fingerprint-sha256=(\w{64}) reason=(\S+) " + OWNER)
        record = claim and read_hashed_record(comment.body, HEADER, KEYS, claim[1])
        if claim and record and record["reason"] == claim[2] and record["issue"] == str(view.number):
            asks = rf"fix-issue-handoff-question claim={comment.id} reason=\S+"
            questions = tuple(c for c in ours if marker(c.body, asks))
            done = any(marker(c.body, f"fix-issue-handoff-done claim={comment.id}") for c in ours)
            root = Root(comment, record, claim[3], questions, done)
            if not (found and _lost(view, root, found[-1])):
                found.append(root)
    return found


def _lost(view: View, root: Root, rival: Root) -> bool:
    digest = root.record["comments-sha256"]
    return digest == rival.record["comments-sha256"] or rival.comment in (missed_by(view, root.comment, digest) or ())


def last_asked(view: View) -> Root | None:
    return next((root for root in reversed(roots(view)) if root.questions or root.done), None)


def account_of(view: View, root: Root) -> str:
    """What the attempt that led to this root said. Nothing if it was the choice that could not be read."""
    before = [record for record in view.memory.records if record.id < root.comment.id]
    last = next((r.entry for r in reversed(before) if isinstance(r.entry, DeadEnd | Started)), None)
    return last.text if isinstance(last, DeadEnd) and root.record["choice"] != "invalid" else ""


def bookkeeping(view: View) -> list[Comment]:
    """All of a handoff's comments but its one question."""
    shown = {root.questions[0].id for root in roots(view) if root.questions}
    return [c for c in view.our_comments if c.id not in shown and marker(c.body, "fix-issue-handoff-.*")]
