"""The canonical triage: the earliest one by us or by a maintainer."""

import re
from dataclasses import dataclass

from pipeline.protocol.records import Record, Triage
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import marker, own_lines, read_hashed_record
from pipeline.protocol.view import View

_ROUTE_KEYS = (
    *("issue", "issue-updated", "title-sha256", "body-sha256", "analysis-sha256", "comments-sha256"),
    *("labels-sha256", "events-watermark", "class", "route", "manual", "reply"),
)
_FORK_HEADING = "**Развилка.**"


@dataclass(frozen=True)
class Canon:
    comment: Comment
    record: Record[Triage] | None  # If our agent wrote it. Its prose is then never read for meaning.
    has_options: bool
    options: tuple[int, ...]
    recommend: int | None
    route: str | None  # That of a finished route transaction.
    unfinished_route: bool


def canonical_triage(view: View) -> Canon | None:
    trusted = [*view.our_comments, *(c for c in view.maintainers_comments if not c.edited_at)]
    trusted.sort(key=lambda comment: comment.id)
    comment = next((c for c in trusted if marker(c.body, "triage")), None)
    if not comment:
        return None
    record = next((each for each in view.memory.all(Triage) if each.id == comment.id), None)
    fork = marker(comment.body, r"options=(.*)")
    listed = re.fullmatch(r"(\d{1,3}(?:, ?\d{1,3})*)(?: pp:recommend=(\d{1,3}))?", fork[1]) if fork else None
    claimed = "pp:triage-route-claim" in comment.body
    later = [each for each in trusted if each.id > comment.id]
    route = _finished_route(view, comment, later) if claimed else None
    void = any(marker(c.body, f"triage-route-void claim={comment.id}") for c in later if view.trust.is_maintainers(c))
    return Canon(
        comment,
        record,
        has_options=bool(fork) or (not record and _has_fork_heading(comment.body)),
        options=tuple(map(int, listed[1].split(","))) if listed else (),
        recommend=int(listed[2]) if listed and listed[2] else None,
        route=None if void else route,
        unfinished_route=claimed and not route and not void,
    )


def is_routing(comment: Comment) -> bool:
    """A step of the route transaction, which a tool may have written with a maintainer's account."""
    return bool(marker(comment.body, "triage-(?:route-[a-z]+|author-reply) .*"))


def _has_fork_heading(body: str) -> bool:
    return _FORK_HEADING in body and any(line.text.startswith(_FORK_HEADING) for line in own_lines(body))


def _finished_route(view: View, root: Comment, later: list[Comment]) -> str | None:
    """Other triage tools route an issue in a transaction: claim, labels, a reply if required, done."""
    claim = marker(root.body, r"triage-route-claim fingerprint-sha256=([0-9a-f]{64}) owner=\S+")
    record = claim and read_hashed_record(root.body, "pp-triage-route-v1", _ROUTE_KEYS, claim[1])
    if not claim or not record or record["issue"] != str(view.number) or record["reply"] not in ("required", "none"):
        return None
    bound = f"claim={root.id} fingerprint-sha256={claim[1]}"
    phases = [f"triage-route-labels {bound}(?: .*)?"]
    if record["reply"] == "required":
        phases.append(f"triage-author-reply {bound}")
    for done in (comment for comment in later if marker(comment.body, f"triage-route-done {bound}")):
        if all(any(c.id < done.id and marker(c.body, phase) for c in later) for phase in phases):
            return "manual" if record["manual"] == "true" else record["route"]
    return None
