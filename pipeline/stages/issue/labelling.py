"""An issue's labels and hidden comments follow its records."""

from pipeline.protocol.snapshot import Happened
from pipeline.protocol.view import View
from pipeline.protocol.writes import Show, Write
from pipeline.stages import upkeep
from pipeline.stages.issue.handoff_records import bookkeeping, last_asked


def relabel(view: View) -> Write | None:
    asked = last_asked(view)  # A handoff sets the labels itself, whatever earlier records wished.
    since = view.latest(asked.comment if asked else None, *view.events(Happened.CLOSED))
    wishes = {
        label: (wanted, view.position(record))
        for record in view.memory.records
        if view.position(record) > since
        for label, wanted in record.entry.labels.items()
    }
    if view.snapshot.state != "open":
        wishes = {label: wish for label, wish in wishes.items() if not wish[0]}
    return upkeep.relabel(view, wishes)


def to_hide(view: View) -> tuple[str, ...]:
    return upkeep.to_hide(view, bookkeeping(view))


def tidy(view: View) -> Show | None:
    return upkeep.show(view, Show(view.number, hide=to_hide(view)))
