"""Where we asked a person to act, and what their `/pipeline retry` has bought since."""

from collections.abc import Sequence

from pipeline.journal.history import History
from pipeline.protocol.entries import Asked, Entry, Failure, Finished, Heard, Opened, Replied
from pipeline.protocol.keys import Key, resumed
from pipeline.protocol.tasks import Task


class Stops:
    def __init__(self, history: History) -> None:
        self._history = history

    def retries(self, key: Key) -> list[Heard]:
        """The retries that were typed at this stop, oldest first."""
        return [heard.entry for heard in self._history.heard(self._history.ever, "retry") if heard.entry.key == key]

    def retried_since(self, key: Key, *entries: Entry | None) -> bool:
        return self._history.is_after(self._history.latest(*self.retries(key)), *entries)

    def was_overruled(self, stop: str) -> bool:
        """Whether a maintainer has said that the work continues, after this `stop` or this change of the issue."""
        return bool(self._history.ever.last(Entry, resumed(stop)))

    def last_announcement(self, key: Key | None = None) -> Asked | None:
        return self._history.chain.last(Asked, key and key.about(""))

    def is_announced(self, key: Key, topic: str = "") -> bool:
        """Whether this stop has been announced since the last retry."""
        return self._history.is_after(self._history.chain.last(Asked, key.about(topic)), *self.retries(key))

    def is_last_word(self, key: Key, topic: str = "") -> bool:
        """Whether this stop has been announced, and the announcement is not out of date."""
        asked = self._history.chain.last(Asked, key.about(topic))
        return asked is not None and self.is_announced(key, topic) and not self.is_overtaken(asked)

    def is_overtaken(self, asked: Asked) -> bool:
        """Whether later news, or the end of the work, has made the announcement out of date."""
        later = self._history.after(asked, self._history.ever)
        has_news = any(entry.shown and not isinstance(entry, Replied) for entry in later)
        # A backport is made beside whatever else follows the merge, and says nothing about that.
        if not any(map(asked.key.is_for, (Task.CHERRY_PICK, Task.REPAIR, Task.OPEN))):
            later = [entry for entry in later if not entry.key.is_for(Task.CHERRY_PICK)]
        return has_news or any(isinstance(entry, Opened | Finished) for entry in later)

    def refusal(self, key: Key) -> Failure | None:
        """GitHub's refusal of this step, if no retry has followed it."""
        refusal = self._history.chain.last(Failure, key)
        return refusal if self._history.is_after(refusal, *self.retries(key)) else None

    def allows_another(self, key: Key, attempts: Sequence[Entry], limit: int) -> bool:
        """Whether one more attempt is under the limit, or was bought by a retry that is not yet spent."""
        return len(attempts) < limit or self.retried_since(key, *attempts)

    def last_try(self, key: Key, first: Entry | None = None) -> str:
        """A name for the present try at a write. It changes with each retry."""
        cause = self._history.latest(first, *self.retries(key))
        return cause.node if cause else ""
