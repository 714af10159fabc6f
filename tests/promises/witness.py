"""The one thing that the history does not hold: what a worker had last read when it wrote."""

from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sight:
    end: int  # How long the history was.
    at: int
    unseen: frozenset[int] = frozenset()  # Comments that were there, and lagged.


@dataclass
class Witness:
    sent: dict[int, Sight | None] = field(default_factory=dict)  # By the place of each change that a write made.
    workflows: set[str] = field(default_factory=set)  # The names that the pipeline ran under.

    def copy(self):
        return Witness(dict(self.sent), set(self.workflows))

    @contextmanager
    def writing(self, sim, sight):
        start = len(sim.history)
        try:
            yield
        finally:
            for place in range(start, len(sim.history)):
                self.sent.setdefault(place, sight)

    def watch(self, sim, github, store):
        """A read covers one write. A second write without a new read is judged on all that is true by then."""
        sights, real_read = [], github.read

        def read(*arguments, **options):
            sights[:] = [sight_of(sim)]
            return real_read(*arguments, **options)

        def watched(send):
            def write(*arguments):
                with self.writing(sim, sights.pop() if sights else None):
                    return send(*arguments)

            return write

        github.read, github.perform, store.push = read, watched(github.perform), watched(store.push)


def sight_of(sim):
    lagging = (int(key.removeprefix("comment:")) for key in sim.state.lags if key.startswith("comment:"))
    return Sight(len(sim.history), sim.now, frozenset(lagging))
