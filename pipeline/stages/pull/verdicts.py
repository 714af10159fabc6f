"""Verdicts, passes and requests on a head: the latest of them says whose turn it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pipeline.protocol.commands import Command
from pipeline.protocol.labels import NEEDS_DECISION, REVIEWED
from pipeline.protocol.orders import Finding
from pipeline.protocol.records import Declined, Record, Requested, Verdict
from pipeline.protocol.snapshot import Comment, Event, Happened
from pipeline.protocol.text import marker, markers, own_lines, sha256, without_markers
from pipeline.protocol.view import View

_PROOF = r"head-reviewed ([0-9a-f]{40}) review-comment=(\d+) claim=(\d+) epoch-sha256=([0-9a-f]{64})"


@dataclass(frozen=True)
class Turn:
    kind: Literal["review", "passed", "blocked", "fix", "declined"]
    ref: str
    position: int
    command: Command | None = None


@dataclass(frozen=True)
class Judgement:
    """A verdict or a maintainer's pass, on any head."""

    head: str
    epoch: str
    passed: bool
    at: datetime
    place: tuple[int, int]  # The position on the timeline, then the line in the comment.
    defaults: tuple[str, ...]


def epoch_sha256(view: View, head: str, before: int) -> str:
    anchors: list[Comment | Event] = [
        *view.events(Happened.FORCE_PUSHED, Happened.HEAD_RESTORED),
        *(command.comment for command in view.commands if command.name == "review"),
    ]
    anchors = [each for each in anchors if view.position(each) < before]
    anchor = max([*view.events(Happened.COMMITTED, subject=head), *anchors], key=view.position, default=None)
    return sha256(f"pp-review-epoch-v1\nhead={head}\nanchor-node={anchor.node if anchor else ''}\n")


def verdicts(view: View) -> list[Record[Verdict]]:
    """On any head, oldest first."""
    return sorted([*view.chain.all(Verdict), *_proofs(view)], key=view.position)


def standing_verdict(view: View) -> Record[Verdict] | None:
    current = (v for v in reversed(verdicts(view)) if (v.entry.head, v.entry.epoch) == (view.pull.head, view.epoch))
    return next(current, None)


def _proofs(view: View) -> list[Record[Verdict]]:
    """Verdicts in three comments, as other reviewers write them: the review, its claim, and the completion."""
    ours = {str(c.id): c for c in view.our_comments if view.position(c) > view.position(view.journal.root)}
    found: dict[str, Record[Verdict]] = {}
    for completion in ours.values():
        for proof in markers(completion.body, _PROOF):
            head, review_id, claim_id, epoch = proof.groups()
            claim_of = rf"review-claim {head} review-comment=(\d+) epoch-sha256={epoch}"
            claim = next(((str(c.id), m[1]) for c in ours.values() if (m := marker(c.body, claim_of))), None)
            review = ours.get(review_id)
            in_order = claim == (claim_id, review_id) and int(review_id) < int(claim_id) < completion.id
            if review and in_order and all(_in_epoch(view, each, head, epoch) for each in (review, completion)):
                verdict = _read_review(view, review, head, epoch, int(claim_id))
                if verdict:
                    found.setdefault(review_id, Record(review, None, verdict))
    return list(found.values())


def _in_epoch(view: View, comment: Comment, head: str, epoch: str) -> bool:
    return epoch_sha256(view, head, view.position(comment)) == epoch


def _read_review(view: View, review: Comment, head: str, epoch: str, claim: int) -> Verdict | None:
    lines = {line.text for line in own_lines(review.body)}
    labels = [x for x in (REVIEWED, "changes-requested", NEEDS_DECISION) if f"Outcome-Label: {x}" in lines]
    if len(labels) != 1 or f"Reviewed-SHA: {head}" not in lines or not marker(review.body, r"review pp:tail=\d+"):
        return None
    passed = labels == [REVIEWED]
    return Verdict(
        head=head,
        epoch=view.epoch_at(view.position(review)),
        outcome="APPROVE" if passed else "REQUEST_CHANGES",
        base=view.pull.base,
        epoch_sha256=epoch,
        findings=() if passed else (Finding(severity="P0", title="The review", body=without_markers(review.body)),),
        defaults=view.config.merge.defaults,
        arbitrate=labels == [NEEDS_DECISION],
        claim=claim,
    )


def judgements(view: View) -> list[Judgement]:
    found = [
        Judgement(v.entry.head or "", v.entry.epoch, v.entry.passed, v.at, (view.position(v), 0), v.entry.defaults)
        for v in verdicts(view)
    ] + [
        Judgement(
            r.entry.head or "",
            r.entry.epoch,
            True,
            c.comment.at,
            (view.position(c), c.line),
            r.entry.defaults,
        )
        for c, r in view.heard(view.chain, "pass")
    ]
    return sorted(found, key=lambda judgement: judgement.place)


def turns(view: View) -> list[Turn]:
    """For this head in this epoch, oldest first. It starts as the reviewer's turn."""
    found = [Turn("review", "first", -1), *_by_verdict(view), *_by_command(view), *_by_handoff(view)]
    found += (Turn("review", str(request.id), view.position(request)) for request in view.current.all(Requested))
    return sorted(found, key=lambda turn: turn.position)


def _by_verdict(view: View) -> Iterator[Turn]:
    """A rival that lost the race and disagrees calls for another review."""
    for verdict in verdicts(view):
        if (verdict.entry.head, verdict.entry.epoch) == (view.pull.head, view.epoch):
            yield Turn("passed" if verdict.entry.passed else "blocked", str(verdict.id), view.position(verdict))
            rivals = view.journal.losers.all(Verdict, key=verdict.entry.key, passed=not verdict.entry.passed)
            yield from (Turn("review", str(rival.id), view.latest(rival, verdict)) for rival in rivals)


def _by_command(view: View) -> Iterator[Turn]:
    kinds: dict[str, Literal["review", "passed", "fix"]] = {"pass": "passed", "fix": "fix"}
    # A rework that was declined with nothing at stake leaves the turn where it was.
    dropped = view.position(view.current.last(Declined, minor=True))
    proofs = [view.position(proof) for proof in _proofs(view) if proof.entry.head == view.pull.head]
    for command, record in view.heard(view.current, "review", "dispute", "pass", "fix"):
        typed, heard = view.position(command), view.position(record)
        if command.name != "fix" or heard > dropped:
            # Another reviewer answers the command itself, and does not wait for our record of it.
            position = typed if any(typed < proof < heard for proof in proofs) else heard
            yield Turn(kinds.get(command.name, "review"), command.ref, position, command)


def _by_handoff(view: View) -> Iterator[Turn]:
    for comment in view.our_comments:
        position = view.position(comment)
        handoff = marker(comment.body, f"fix-handoff needs-decision head={view.pull.head}")
        if handoff and position > view.position(view.journal.root) and view.epoch_at(position) == view.epoch:
            yield Turn("declined", str(comment.id), position)
