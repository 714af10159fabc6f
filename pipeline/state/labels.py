"""An item's labels, and who put them there."""

from collections.abc import Iterable, Mapping

from pipeline.journal.history import History
from pipeline.journal.timeline import Moment, last
from pipeline.protocol.labels import HOLD, SHIPPING, fits
from pipeline.protocol.snapshot import Event, EventKind

LabelChanges = dict[str, bool]  # True adds the label, and False removes it.


class Labels:
    def __init__(self, history: History) -> None:
        self._history = history
        self.present = history.snapshot.labels

    def __contains__(self, label: str) -> bool:
        """Whether the item has the label, whoever added it."""
        return label in self.present

    def by_maintainer(self, label: str) -> Event | None:
        """The event in which a maintainer added the label, if the item still has it."""
        return self._history.labelled(label)

    def by_maintainer_or_us(self, label: str) -> Event | None:
        return self._history.labelled(label, ours_too=True)

    def like(self, prefix: str, *, ours_too: bool = False) -> list[str]:
        """The labels with this prefix that a maintainer added."""
        return self._history.labels_like(prefix, ours_too=ours_too)

    def matching(self, patterns: Iterable[str]) -> list[str]:
        """The labels that fit one of the patterns, whoever added them."""
        return sorted(label for label in self.present if fits(label, patterns))

    def last_added(self, label: str) -> Event | None:
        return last(self._history.events(EventKind.LABELED, subject=label))

    def was_ever_removed_by_maintainer(self, label: str) -> bool:
        return any(map(self._history.by_maintainer, self._history.events(EventKind.UNLABELED, subject=label)))

    @property
    def hold_was_lifted_by_another(self) -> bool:
        """Whether someone who is no maintainer took a maintainer's `hold` off."""
        by_maintainers = filter(self._history.by_maintainer, self._history.label_events(HOLD))  # gate: lifting-a-hold
        own = last(by_maintainers)
        return HOLD not in self and own is not None and own.kind is EventKind.LABELED

    def changes(self, wanted: Mapping[str, bool]) -> LabelChanges:
        """The labels to add or remove so that they are as wanted."""
        return {label: belongs for label, belongs in wanted.items() if belongs != (label in self)}

    def changes_unless_overruled(self, wanted: Mapping[str, bool], since: Moment | None) -> LabelChanges:
        """The labels to add or remove, except any that a maintainer has changed since that moment."""
        return {label: add for label, add in self.changes(wanted).items() if not self._changed_by_hand(label, since)}

    def _changed_by_hand(self, label: str, since: Moment | None) -> bool:
        history, event = self._history, last(self._history.label_events(label))
        if not event or not history.is_after(event, since):
            return False
        # With a personal token it may have been a racing worker, and no sweep finds a merge without `shipping`.
        may_be_ours = label == SHIPPING and history.trust.is_identity(event.actor)
        return history.by_maintainer(event) and not may_be_ours
