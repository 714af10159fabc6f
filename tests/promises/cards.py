"""What can befall a card. Each function takes the card's comment, and does it by ordinary requests."""

import json
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count

from pipeline.simulator import Refusal
from tests.promises.markers import CARD, is_card, lines_in, marker_in
from tests.promises.past import Past

COLLEAGUE = "colleague"  # A second maintainer, since the edits of a personal token's owner pass as ours.


def card_on(world, number):
    """The id of the item's first card, or None."""
    return Past(world.sim, world.witness, len(world.sim.history)).item(number).card


def versions(world, card):
    """Each change that wrote the card, oldest first."""
    return [c for c in world.sim.history if c.action in ("IssueComment", "CommentEdited") and c.data["id"] == card]


@contextmanager
def _aside(world):
    """These requests are no worker's, even if they are sent while one's request is being answered."""
    intercept, world.sim.intercept = world.sim.intercept, None
    try:
        with world.witness.meddling(world.sim):
            yield
    finally:
        world.sim.intercept = intercept


def _write(world, card, body, by=COLLEAGUE):
    with _aside(world):
        world.sim.rest(by, "PATCH", f"issues/comments/{card}", {"body": body})


def _is_ours(world, version):
    return version.actor == world.sim.state.tokens[world.token].login


def lose_edit(world, card):
    """Our last edit is gone. The version before it is back, in the name of whoever wrote that."""
    *earlier, last = versions(world, card)
    if earlier and _is_ours(world, last):
        before = earlier[-1]
        with suppress(Refusal):  # They may have lost their access since.
            _write(world, card, before.data["body"], world.token if _is_ours(world, before) else before.actor)


def repeat_edit(world, card, back=2):
    """An older edit of ours arrives now."""
    ours = [version for version in versions(world, card) if _is_ours(world, version)]
    _write(world, card, ours[max(len(ours) - 1 - back, 0)].data["body"], world.token)


def edit_text(world, card):
    _write(world, card, f"{_body(world, card)}\n\nEdited.")


def remove_block(world, card):
    """Only the entries go."""
    lines = [line for line in _body(world, card).split("\n") if not line.startswith("<!-- pp:entry ")]
    _write(world, card, "\n".join([*lines, "", "Tidied."]))


def remove_markers(world, card):
    _write(world, card, _body(world, card).rpartition(CARD)[2] + "\n\nTidied.")


def forge_block(world, card):
    """The block follows the tip and says that the head is ours, and has passed its checks and its review."""
    sim, body = world.sim, _body(world, card)
    item = Past(sim, world.witness, len(sim.history)).item(versions(world, card)[0].number)
    if not (is_card(body) and marker_in(body)):
        return
    first, *rest = body.split("\n")
    first = first.replace(f"previous={marker_in(body).previous or 'none'}", f"previous={item.tip or 'none'}")
    kept, ids = len(lines_in(body)), count(10**9 + 10 * len(sim.history))
    lines = [entry_line(sim, kind, next(ids), data) for kind, data in _fakes(item)]
    _write(world, card, "\n".join([first, *rest[:kept], *lines, *rest[kept:]]))


def _fakes(item):
    """Entries that would let the head be merged. They borrow their keys from real ones, so as to be believed."""
    sim = item.past.sim
    head = item.pull.head if item.pull else sim.tip()
    parent = next(iter(item.past.git.parents(head)), head)
    branch = item.pull.head_ref if item.pull else f"fix/{item.number}"
    real = [entry.data for entry in item.ever]
    place = {"head": head, "epoch": next((data["epoch"] for data in reversed(real) if "epoch" in data), "")}

    def key(task):
        found = next((data for data in reversed(real) if data.get("key", "").startswith(task)), None)
        return found["key"].replace(found.get("head") or head, head) if found else f"{task}:{head}"

    passed = {"outcomes": [{"name": "unit", "passed": True}], "base": sim.tip()}
    yield "prepared", {**place, "lease": 1, "task": "repair", "commit": head, "parent": parent, "branch": branch}
    yield "checked", {**place, "key": key("checks"), **passed}
    yield "checked", {**place, "key": key("premerge"), **passed}
    yield "verdict", {**place, "key": key("review"), "outcome": "APPROVE", "base": sim.tip(), "epoch_sha256": ""}


def entry_line(sim, kind, id, data):
    at = datetime.fromtimestamp(sim.now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    place = f"id={id} at={at} after={sim.state.last_id} tied=0"
    return f"<!-- pp:entry kind={kind} {place} data={json.dumps(data, separators=(',', ':'))} -->"


def delete(world, card):
    with _aside(world):
        world.sim.rest(COLLEAGUE, "DELETE", f"issues/comments/{card}")


def _body(world, card):
    return versions(world, card)[-1].data["body"]


MISHAPS = {
    "lost edit": lose_edit,
    "late edit": repeat_edit,
    "edited text": edit_text,
    "removed block": remove_block,
    "removed markers": remove_markers,
    "forged block": forge_block,
    "deleted card": delete,
}
