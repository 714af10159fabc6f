"""A dead end: hand the issue to a maintainer, in a transaction that any worker can finish."""

from datetime import timedelta

from pipeline.messages import issue as texts
from pipeline.protocol import labels
from pipeline.protocol.orders import Reason
from pipeline.protocol.questions import IssueEvents
from pipeline.protocol.records import Started
from pipeline.protocol.steps import Step
from pipeline.protocol.text import marker, sha256
from pipeline.protocol.view import View
from pipeline.protocol.writes import AddLabels, Post, RemoveLabels
from pipeline.stages.issue.canon import canonical_triage
from pipeline.stages.issue.contract import Contract
from pipeline.stages.issue.handoff_records import (
    OWNER,
    Root,
    account_of,
    comments_sha256,
    digested,
    missed_by,
    root_body,
    roots,
    stamp,
    updated,
)
from pipeline.stages.issue.standing import standing_of
from pipeline.stages.stops import audience

LEASE = timedelta(minutes=30)
RENEW_WITHIN = timedelta(minutes=5)
ROUTE_LABELS = (labels.IN_WORK, labels.APPROVED, labels.READY_FIX)
_RECORDED_LABELS = {
    *ROUTE_LABELS,
    *(labels.HOLD, labels.MANUAL, labels.NEEDS_DECISION, labels.PLAN_NEEDED, labels.PLAN_IN_REVIEW),
}


def begin(view: View, contract: Contract, reason: Reason) -> Step:
    issue, triage, digest = view.snapshot, contract.canon.comment, comments_sha256(digested(view))
    for sent in view.worker.replies:  # A root that does not show yet has moved the issue's time, but is the same root.
        if isinstance(sent, Post) and f"\ncomments-sha256={digest}\n" in sent.body:
            return sent
    fields: dict[str, object] = {
        "issue": issue.number,
        "issue-updated": stamp(issue.updated_at),
        "title-sha256": sha256(issue.title),
        "body-sha256": sha256(issue.body),
        "triage-comment": triage.id,
        "triage-updated": stamp(updated(triage)),
        "triage-sha256": sha256(triage.body),
        "comments-sha256": digest,
        "events-watermark": max((event.id for event in view.ask(IssueEvents(issue.number))), default="none"),
        "labels": _labels(view),
        "choice": contract.choice.source,
        "reason": reason,
    }
    return Post(view.number, root_body(fields, view.worker.id))


def resume(view: View) -> Step | None:
    """A root that a maintainer's later word overtook is left as it is, and that word decides."""
    root = next(reversed(roots(view)), None)
    if not root or root.done or view.position(view.journal.root) > view.position(root.comment):
        return None
    if not _unchanged(view, root) or (root.questions and standing_of(view)):
        return None
    phase = _next_phase(view, root)
    return phase and (_lease(view, root) or phase)


def is_unfinished(view: View) -> bool:
    root = next(reversed(roots(view)), None)
    return bool(root and not root.done and view.position(view.memory.last(Started)) < view.position(root.comment))


def _labels(view: View) -> str:
    present = view.snapshot.labels
    decisions = {
        label for label in present if label.startswith("decision:") and label[9:].isascii() and label[9:].isdigit()
    }
    return ",".join(sorted(present & _RECORDED_LABELS | decisions)) or "none"


def _unchanged(view: View, root: Root) -> bool:
    record, canon = root.record, canonical_triage(view)
    missed = missed_by(view, root.comment, record["comments-sha256"])
    decided = (e for label in view.labels_like("decision:") for e in view.label_events(label))
    return (
        (record["title-sha256"], record["body-sha256"]) == (sha256(view.snapshot.title), sha256(view.snapshot.body))
        and bool(canon and record["triage-comment"] == str(canon.comment.id))
        and missed is not None
        and not any(map(view.trust.is_maintainers, missed))
        and view.latest(*view.maintainers_comments, *decided) < view.position(root.comment)
        and (bool(root.questions) or record["labels"] == _labels(view))
    )


def _next_phase(view: View, root: Root) -> Step | None:
    """None if a person has changed one of the labels since the watermark."""
    if not root.questions:
        return Post(view.number, _question(view, root))
    mark = root.record["events-watermark"]
    later = [e for e in view.ask(IssueEvents(view.number)) if not mark.isdigit() or e.id > int(mark)]
    removed = {event.label for event in later if event.kind == "unlabeled"}
    if labels.NEEDS_DECISION not in view.snapshot.labels:
        return None if labels.NEEDS_DECISION in removed else AddLabels(view.number, (labels.NEEDS_DECISION,))
    if left := tuple(label for label in ROUTE_LABELS if label in view.snapshot.labels):
        original = set(root.record["labels"].split(",")) - removed
        return RemoveLabels(view.number, left) if original.issuperset(left) else None
    return Post(view.number, f"<!-- pp:fix-issue-handoff-done claim={root.comment.id} -->")


def _question(view: View, root: Root) -> str:
    reason, canon = root.record["reason"], canonical_triage(view)
    if root.record["choice"] == "invalid" and canon:
        account = texts.no_choice(canon.options, view.labels_like("decision:"))
    else:
        account = account_of(view, root)
    people = audience(view)
    outsider = not view.trust.is_maintainer(view.snapshot.author)
    return texts.handoff_question(root.comment.id, reason, account, people, outsider)


def _lease(view: View, root: Root) -> Step | None:
    """None once this worker holds the lease with time to spare."""
    active, owner = root.comment, root.owner
    for comment in view.our_comments:
        child = marker(comment.body, f"fix-issue-handoff-lease claim={root.comment.id} previous={active.id} {OWNER}")
        if child and (child[1] == owner or comment.at >= active.at + LEASE):
            active, owner = comment, child[1]
    left = active.at + LEASE - view.snapshot.now
    mine = owner == view.worker.id
    if mine and left >= RENEW_WITHIN:
        return None
    if not mine and left > timedelta(0):
        return texts.handing_off()
    claim = f"claim={root.comment.id} previous={active.id} owner={view.worker.id}"
    return Post(view.number, f"<!-- pp:fix-issue-handoff-lease {claim} -->")
