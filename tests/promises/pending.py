"""What has to be true of a write that holds entries, since those in the card can be lost or forged.

Each function gives the promise that the write breaks, and how.
"""

from tests.promises.markers import is_card, lines_in, marker_in

_ALWAYS_SEALED = ("triage", "intent", "replied", "declined", "settled")
_DISPATCHED_ONCE = ("deploy", "preview", "release")


def faults_of(item, position, change):
    body = change.data["body"]
    if not (marker := marker_in(body)):
        return
    for line in lines_in(body):
        if line.id in item.forged:
            yield 3, f"took over a person's `{line.kind}` entry"
    for entry in item.added_at(position) if is_card(body) else ():
        if _must_be_sealed(entry):
            yield 2, f"left its `{entry.kind}` entry where an edit can lose it"
    read = item.past.as_read_for(position).item(item.number)
    unsaid = any(entry.kind == "asked" and entry.id != change.data["id"] for entry in item.added_at(position))
    if unsaid and not any(record.kind == "asked" and record.id not in read.hidden for record in read.winners):
        yield 5, "recorded a stop that no comment shows"
    kept = {line.id for line in lines_in(body)}
    if marker.previous == read.tip and (dropped := [entry for entry in read.pending if entry.id not in kept]):
        yield 5, f"dropped a pending `{dropped[0].kind}` entry that its writer had read"


def _must_be_sealed(entry):
    if entry.kind == "verdict":
        return not entry.data.get("carried_from")
    if entry.kind == "started":
        return entry.data["task"] in _DISPATCHED_ONCE and bool(entry.data.get("workflow"))
    return entry.kind in _ALWAYS_SEALED
