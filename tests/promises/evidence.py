"""Holds a record of success against what the witness saw. Each `doubt` says why it is unfounded, or gives None."""

import json
import re

from tests.promises.past import Past

SEVERITIES = ("P0", "P1", "P2", "P3")
_OPENS_A_REVIEW = re.compile(r"(?mi)^[ \t]*(?:```+|~~~+)[ \t]*review[ \t]*\r?$")
_FENCE = re.compile(r"(?m)^[ \t]*(?:```|~~~)")


def doubt_about_verdict(item, record):
    past = item.past
    if record.position < past.witness.unwatched:
        return None
    block_at = Past(past.sim, past.witness, record.position).setting("review", "block-at", default="P1").upper()
    objections = [_objection(review, block_at) for review in _behind(item, record, past.witness.reviews)]
    if not objections:
        return "no reviewer had run on it"
    return None if None in objections else objections[-1]


def doubt_about_commands(item, record, commands):
    """A command that fails is run once more, so one success is enough."""
    witness = item.past.witness
    if record.position < witness.unwatched:
        return None
    ended = _behind(item, record, witness.commands)
    for command in commands:
        # The pipeline may set the shell up first.
        statuses = [each.status for each in ended if each.text == command or each.text.endswith(f"; {command}")]
        if not statuses:
            return f"`{command}` had not run on it"
        if 0 not in statuses:
            return f"`{command}` had exited with {statuses[-1]}"
    return None


def _behind(item, record, processes):
    """The processes that a record may speak for: those that ended on its commit, since its work began."""
    first = min(item.began(record) + 1, record.position)
    return [each for each in processes if each.commit == record.data["head"] and first <= each.end <= record.position]


def _objection(review, block_at):
    """Why this review does not pass, or None."""
    if review.status:
        return f"the reviewer had exited with {review.status}"
    severities = severities_in(review.text)
    if severities is None:
        return "the reviewer's answer could not be read"
    blocking = [severity for severity in SEVERITIES[: SEVERITIES.index(block_at) + 1] if severity in severities]
    return f"the reviewer had reported a {blocking[0]}" if blocking else None


def severities_in(printed):
    """The severity of each finding in the last `review` block. None if that block is missing or malformed."""
    blocks = _OPENS_A_REVIEW.split(printed)[1:]
    if not blocks or not (closing := _FENCE.search(blocks[-1])):
        return None
    try:
        answer = json.loads(blocks[-1][: closing.start()])
        findings = answer["findings"] if isinstance(answer, dict) else answer
        severities = [finding["severity"].strip().upper() for finding in findings]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return severities if isinstance(findings, list) and set(severities) <= set(SEVERITIES) else None
