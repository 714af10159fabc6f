"""A repository on the simulator, with the real engine, a maintainer, and a stand-in for CI."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar, cast
from unittest.mock import patch

from pipeline.engine.driver import run_here
from pipeline.engine.engine import Engine
from pipeline.engine.observer import Observer
from pipeline.engine.report import Report
from pipeline.git import Store
from pipeline.github import connect
from pipeline.protocol.labels import STATUS_CONTEXT
from pipeline.protocol.orders import Order
from pipeline.protocol.steps import Reason, Step, Wait, Work
from pipeline.protocol.worker import Worker
from pipeline.settings import ACTIONS_BOT, Config
from pipeline.simulator import Reply, Request, Simulator
from pipeline.state import Item, PullState
from pipeline.tools.rehearsal.checkout import CheckoutStore
from pipeline.tools.rehearsal.narrator import MAINTAINER, PIPELINE, PRETENDED, STRANGER, Narrator

T = TypeVar("T")

MAX_RUNS = 100
MAX_TITLE, MAX_BODY = 256, 65_536  # GitHub's own limits for an issue, in characters.
_TOKEN = "bot"


@dataclass(frozen=True)
class _WatchedEngine(Engine):
    around_work: Callable[[Order], AbstractContextManager[None]] = lambda order: nullcontext()
    amend: Callable[[Order], Order] = lambda order: order

    def decide(self, item: Item) -> Step:
        step = super().decide(item)
        return Work(self.amend(step.order)) if isinstance(step, Work) else step

    def work(self, order: Order, worker: Worker) -> None:
        with self.around_work(order):
            super().work(order, worker)


class Site:
    """A simulated repository. Its accounts take the names that the settings expect, so the settings need no change."""

    def __init__(
        self, sim: Simulator, config: Config, narrator: Narrator, scratch: Path, checkout: Path | None = None
    ) -> None:
        self.sim, self.config, self.narrator = sim, config, narrator
        self.maintainer = next(iter(config.maintainers), "maintainer")
        self.identity = config.identities[0]
        self.pretended: list[str] = []
        self.base = sim.tip() or ""
        sim.add_person(self.maintainer, "admin")
        sim.add_bot(_TOKEN, self.identity, workflows=self.identity != ACTIONS_BOT)
        self._told = len(sim.history)
        self._maintainers_changes: set[int] = set()
        # Every address and the token are the simulator's, so nothing here can reach GitHub.
        environ = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "GH_"))}
        environ |= sim.env(_TOKEN)
        environ.pop("PIPELINE_EXCHANGE", None)
        github = connect(environ, sleep=sim.advance)
        place = scratch / "store", github.server, github.name, github.token
        self.store = CheckoutStore(*place, checkout) if checkout else Store(*place)
        self.engine = _WatchedEngine(
            Observer(github, self.store),
            scratch / "exchange",
            environ,
            sleep=sim.advance,
            wait_for_workflows=False,
            announce=narrator.busy_with,
            kept=scratch / "kept",
            around_work=self._working,
        )

    # People.

    def open_issue(self, title: str, body: str, by: str | None = None) -> int:
        return int(self._act(by or self.maintainer, "issues", {"title": title, "body": body})["number"])

    def say(self, number: int, text: str) -> None:
        self._act(self.maintainer, f"issues/{number}/comments", {"body": text})

    def _act(self, login: str, path: str, body: dict[str, str]) -> dict[str, int]:
        self.sim.advance(1)
        before = len(self.sim.history)
        reply: dict[str, int] = self.sim.rest(login, "POST", path, body)
        if login == self.maintainer:  # With a personal token the pipeline has the same login.
            self._maintainers_changes.update(range(before, len(self.sim.history)))
        self.sim.advance(1)
        self._narrate_changes()
        return reply

    # The pipeline.

    def run(self, number: int) -> Report:
        """Runs the pipeline on the item until a person has to act, or nothing is left to do."""
        for _ in range(MAX_RUNS):
            ended = run_here(self.engine, replace(self.engine.worker(), sender="person"), number)
            self._narrate_changes()
            number = ended.pull_request or number
            if not (isinstance(ended.step, Wait) and self._play_ci(number, ended.step)):
                break
        return ended

    def sweep(self) -> Report:
        ended = run_here(self.engine, self.engine.worker())
        self._narrate_changes()
        return ended

    def _play_ci(self, number: int, wait: Wait) -> bool:
        """Ends a wait for CI or the clock, and returns whether it did. No workflow runs here, so each one passes."""
        if wait.reason is Reason.FAILURE or wait.who not in ("CI", "GitHub"):
            return False
        before = len(self.pretended)
        for run in list(self.sim.state.runs.values()):
            if run.attempts[-1].conclusion is None:
                self.sim.finish_run(run.id)
                self._pretend(f"{run.path.rpartition('/')[2]} succeeded")
        head = self.sim.head(number)
        reported = {STATUS_CONTEXT, *(check.name for check in self.sim.state.checks.values() if check.sha == head)}
        for name in sorted(set(self.config.required_checks) - reported):
            self.sim.add_check(head, name)
            self._pretend(f"the required check {name} passed")
        if len(self.pretended) == before and wait.until:
            self.sim.advance(max(wait.until.timestamp() - self.sim.now, 1))
            return True
        return len(self.pretended) > before

    def _pretend(self, what: str) -> None:
        self.pretended.append(what)
        self.narrator.event(PRETENDED, what)

    # What there is to see.

    def look(self, number: int, rule: Callable[[Item], T]) -> T:
        observer = self.engine.observer
        return observer.ask(observer.look(number, self.engine.worker()), rule)

    def look_at_pull(self, number: int, rule: Callable[[PullState], T]) -> T:
        return self.look(number, lambda item: rule(cast(PullState, item)))

    @property
    def last_pull(self) -> int | None:
        return max((number for number, thread in self.sim.state.threads.items() if thread.pull), default=None)

    def show_card(self, pull: int) -> None:
        if card := self.look(pull, lambda item: item.comments.card):
            self.narrator.comment(card.body, f"The card on #{pull}")

    def diff(self, old: str | None, new: str, *options: str) -> bytes:
        self.store.fetch(old or self.base, new)
        return self.store.diff(old or self.base, new, *options)

    def _working(self, order: Order) -> AbstractContextManager[None]:
        self._narrate_changes()
        if order.agent:
            return self.narrator.working(order.agent, f"works on {order.task.noun}")
        return self.narrator.working(PIPELINE, f"runs {order.task.noun}")

    def _narrate_changes(self) -> None:
        history, start = self.sim.history, self._told
        self._told = len(history)
        for index in range(start, self._told):
            change = history[index]
            ours = PIPELINE if change.actor == self.identity else STRANGER
            who = MAINTAINER if index in self._maintainers_changes else ours
            self.narrator.change(change, who, self.diff)


@contextmanager
def open_site(sim: Simulator, config: Config, narrator: Narrator, checkout: Path | None = None) -> Iterator[Site]:
    """Starts the simulator and yields a site on it. Submodules come from `checkout`."""
    exempt = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1")))
    with (
        sim,
        patch.dict(os.environ, no_proxy=exempt, NO_PROXY=exempt),  # git, requests and the sandbox all read it there.
        tempfile.TemporaryDirectory(prefix="pipeline-") as scratch,
        _raising_local_errors(sim),
    ):
        site = Site(sim, config, narrator, Path(scratch), checkout)
        with closing(site.engine):
            yield site


@contextmanager
def _raising_local_errors(sim: Simulator) -> Iterator[None]:
    """Raises the simulator's own OSError. Its full disk is the user's, and must not look like an outage of GitHub."""
    faults: list[OSError] = []

    def answer(_: Request, respond: Callable[[], Reply]) -> Reply:
        try:
            return respond()
        except OSError as error:
            faults.append(error)
            return Reply(500)

    sim.intercept = answer
    try:
        yield
    finally:
        if faults:
            raise faults[0]
