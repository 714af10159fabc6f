"""Whether a new entry gets a comment of its own, by what its kind declares and by how the item stands."""

from pipeline.journal.history import History
from pipeline.protocol.entries import Entry, Heard
from pipeline.protocol.labels import APPROVED, READY_FIX, SHIP
from pipeline.protocol.sealed import Sealed
from pipeline.protocol.snapshot import is_bot
from pipeline.protocol.worker import Worker


def must_be_sealed(entry: Entry, history: History, worker: Worker) -> bool:
    if history.snapshot.locked:
        return True  # A new comment fails on a locked item. It is better to learn that before any work is paid for.
    if history.journal.chain and history.journal.chain[-1].is_format_1:
        return True  # A card of format 1 has no entries, and a run that knows only that format would overwrite them.
    has_personal_token = not is_bot(history.snapshot.repository.viewer)
    if has_personal_token and (entry.labels.get(APPROVED) or entry.labels.get(READY_FIX)):  # gate: own-label-sealed
        return True  # Only the entry tells our label from that of the token's owner.
    is_restart = isinstance(entry, Heard) and history.journal.restart is not None and not history.journal.chain
    if entry.ends_approval or is_restart:
        return True
    return {
        Sealed.NEVER: False,
        Sealed.AFTER_MERGE: bool(history.merge),
        Sealed.AFTER_SHIP: bool(history.merge or history.commands_named("ship") or history.label_events(SHIP)),
        Sealed.IF_WORKERS_MAY_RACE: not worker.is_alone,
        Sealed.ALWAYS: True,
    }[entry.sealed]
