"""The one thing that the history does not hold: what a worker had last read when it wrote."""

from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Read:
    end: int  # How long the history was.
    at: int
    unseen: frozenset[int] = frozenset()  # Comments that were there, and lagged.


@dataclass
class Witness:
    sent: dict[int, Read | None] = field(default_factory=dict)  # By the position of each change that a write made.
    workflows: set[str] = field(default_factory=set)  # The names that the pipeline ran under.

    def copy(self):
        return Witness(dict(self.sent), set(self.workflows))

    @contextmanager
    def writing(self, sim, last_read):
        start = len(sim.history)
        try:
            yield
        finally:
            for position in range(start, len(sim.history)):
                self.sent.setdefault(position, last_read)

    def watch(self, sim, github, store):
        """A read covers one write. A second write without a new read is judged on all that is true by then."""
        reads, real_read = [], github.read

        def read(*arguments, **options):
            reads[:] = [read_now(sim)]
            return real_read(*arguments, **options)

        def watched(send):
            def write(*arguments):
                with self.writing(sim, reads.pop() if reads else None):
                    return send(*arguments)

            return write

        github.read, github.perform, store.push = read, watched(github.perform), watched(store.push)


def read_now(sim):
    lagging = (int(key.removeprefix("comment:")) for key in sim.state.lags if key.startswith("comment:"))
    return Read(len(sim.history), sim.now, frozenset(lagging))
