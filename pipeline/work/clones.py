"""The clones in which things run. A tree is set up once and kept, and whatever runs on it gets a copy of its own."""

import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pipeline.exchange import how_tests_run, manifests, sizes
from pipeline.git import Worktree
from pipeline.git.dot_git import Origin
from pipeline.git.folders import copy_into
from pipeline.git.submodules import Submodule, Submodules, problems
from pipeline.messages.escape import clip, code
from pipeline.protocol.tasks import DoneBy
from pipeline.sandbox import Sandbox
from pipeline.sandbox.environment import make_home
from pipeline.work.job import SETUP, FailedCommand, Job
from pipeline.work.network import Network, refusals

MAX_MISSING_CHARS = 800
COPIES_AT_ONCE = 12  # Runs go side by side only if the disk has room for so many.
_CACHES = ".cache"


@dataclass(eq=False)
class Clone:
    """A checkout with a HOME, and what `setup` did there."""

    folder: Path
    worktree: Worktree
    home: Path
    head: str
    tree: str
    failure: FailedCommand | None = None
    flaky: str = ""  # The command of `setup` that passed only when it was run again.
    rewritten: tuple[str, ...] = ()  # The tracked files that `setup` changed. That is no part of any change.


class Clones:
    """Other threads may call `use` for a clone that is ready. The rest is for the job's thread."""

    def __init__(self, job: Job, network: Network) -> None:
        self._job, self._network = job, network
        self.submodules = Submodules(job.store, job.objects, job.order.base, sizes.lists_within_limit)
        self.tags: dict[str, str] = {}
        self._ready: dict[tuple[str, str], Clone] = {}
        self._litter: set[str] = set()
        self._services_are_for: Clone | None = None  # Nothing has touched them since this clone's `setup`.
        self._has_room = True

    def can_run_side_by_side(self) -> bool:
        """Whether two runs can overlap. Without the sandbox they would share a path, and with a service its state."""
        return self._job.config.sandbox != "none" and not self._job.config.service_ports and self._has_room

    # Setting up.

    @cached_property
    def base(self) -> Clone:
        job, commit = self._job, self._job.order.trusted
        if "base" not in job.kept:
            free = shutil.disk_usage(job.scratch).free
            clone = self._set_up_twice(commit, commit, None)
            left = shutil.disk_usage(job.scratch).free
            self._has_room = left > (free - left) * COPIES_AT_ONCE
            if clone.failure or job.order.task.done_by is not DoneBy.AGENT:
                return clone
            folder = clone.folder.rename(job.shelf.new_folder("base"))
            worktree = clone.worktree.moved_to(folder / "worktree", folder / "indexes")
            clone.folder, clone.worktree, clone.home = folder, worktree, folder / "home"
            job.kept["base"] = clone, job.seconds.get("setup", 0), self._has_room
            return clone
        earlier: tuple[Clone, int, bool] = job.kept["base"]
        kept, job.seconds["setup"], self._has_room = earlier
        kept.worktree.take_over(job.objects, self._origin, self.submodules.of, self._litter)
        job.transcript.say("The base is set up already, by earlier work in this job.")
        return kept

    def ready(self, tree: str, head: str | None = None) -> Clone:
        """Returns a fresh checkout of the tree after `setup`. Nothing may run in it: `use` makes a copy."""
        job, head = self._job, head or self._job.order.commit
        if (head, tree) == (job.order.trusted,) * 2:
            return self.base
        if (head, tree) not in self._ready:
            self._learn_hosts()
            self._ready[head, tree] = self._set_up_twice(head, tree, self._warm_home(tree))
        return self._ready[head, tree]

    def _learn_hosts(self) -> None:
        """Sets the base up once more if its hosts were not noted, since a change may reach only those."""
        job, network = self._job, self._network
        was_left_out = "base" in vars(self) and not network.notes_hosts
        network.notes_hosts = True
        if was_left_out and job.config.setup and job.config.sandbox != "none" and not network.is_open:
            self.discard(self.set_up(job, job.order.trusted, job.order.trusted, None))

    def forget_all_but(self, *kept: Clone) -> None:
        """Frees the disk of earlier trees, except the base. No run on them may be under way."""
        for key in [key for key, clone in self._ready.items() if clone not in kept]:
            self.discard(self._ready.pop(key))

    def _warm_home(self, tree: str) -> Path | None:
        """The base's HOME, unless it could hold something that this tree no longer installs."""
        job = self._job
        if not job.config.setup:
            return self.base.home if "base" in vars(self) else None
        if job.order.task.done_by is DoneBy.COMMANDS or self.base.failure:
            return None
        changes = job.objects.changes(job.order.trusted, tree)
        paths = [entry.path for entry in changes]
        installs_less = manifests.among(paths) or how_tests_run.named_by(job.config.setup, paths)
        return None if installs_less or any(entry.deleted for entry in changes) else self.base.home  # gate: cold-setup

    def _set_up_twice(self, head: str, tree: str, home: Path | None) -> Clone:
        first = self.set_up(self._job, head, tree, home)
        if not first.failure:
            return first
        self.discard(first)
        second = self.set_up(self._job, head, tree, None)
        second.flaky = "" if second.failure or home else first.failure.command
        return second

    def set_up(self, job: Job, head: str, tree: str, home: Path | None, *, as_a_change: bool = False) -> Clone:
        """Runs `setup` once on a fresh checkout, with a copy of `home` or an empty one."""
        clone = self.checkout(tree, head, home)
        clone.worktree.mark()
        if not job.config.setup:
            return clone
        sandbox, started = self.sandbox(clone), time.monotonic()
        connected: AbstractContextManager[Sandbox]
        if job.order.task.done_by is DoneBy.COMMANDS:  # A pushed commit runs there as it does in CI.
            connected = nullcontext(replace(sandbox, has_network=True))
        elif (head, tree) == (job.order.trusted,) * 2 and not as_a_change:  # gate: only-base-has-network
            connected = self._network.for_base(job, sandbox)
        else:
            connected = self._network.for_change(job, sandbox)
        with connected as sandbox:
            failure = job.run(SETUP, job.config.setup, sandbox)
        job.seconds["setup"] = round(time.monotonic() - started)
        clone.failure = failure and failure.with_remark(self.describe_missing(clone.worktree.submodules))
        clone.failure = clone.failure and clone.failure.with_remark(job.clean(refusals(sandbox)))
        clone.rewritten = tuple(clone.worktree.rewritten())
        clone.worktree.mark()
        self._services_are_for = clone
        return clone

    def checkout(self, tree: str, head: str, home: Path | None = None) -> Clone:
        """Returns a fresh checkout with no `setup`. The caller may run things in it."""
        job, folder = self._job, self._new_folder()
        worktree = Worktree(
            folder / "worktree", folder / "indexes", job.objects, self._origin, self.submodules.of, self._litter
        )
        worktree.check_out(head, tree)
        if home:
            copy_into(folder, [home])
        make_home(folder / "home")
        return Clone(folder, worktree, folder / "home", head, tree)

    @property
    def _origin(self) -> Origin:
        order = self._job.order
        tips = {order.default_branch: order.default, order.base_branch: order.base}
        branches, fork_point = {name: tips[name] for name in tips if name}, self._job.fork_point
        return Origin(
            self._job.store.url, order.default_branch, branches, self.tags, {order.commit: fork_point or order.commit}
        )

    # Copies.

    def copy(self, ready: Clone, *, tree: str | None = None, head: str | None = None) -> Clone:
        """Returns a copy to run one thing in. Any `tree` is only laid over it, so a build may be stale."""
        job = self._job
        if job.config.service_ports and job.config.setup and self._services_are_for is not ready and not ready.failure:
            clone = self.set_up(job, ready.head, ready.tree, ready.home)
        else:
            folder = self._new_folder()
            copy_into(folder, [ready.worktree.folder, ready.folder / "indexes", ready.home])
            worktree = ready.worktree.moved_to(folder / "worktree", folder / "indexes")
            clone = replace(ready, folder=folder, worktree=worktree, home=folder / "home")
        self._services_are_for = None
        if tree:
            clone.worktree.check_out(head or ready.head, tree)
        return clone

    @contextmanager
    def use(self, ready: Clone, *, tree: str | None = None, head: str | None = None) -> Iterator[Clone]:
        clone = self.copy(ready, tree=tree, head=head)
        try:
            yield clone
        finally:
            self.discard(clone)

    def discard(self, clone: Clone) -> None:
        self._job.shelf.throw_away(clone.folder, wait=not self._has_room)

    def keep_caches(self, used: Clone) -> None:
        """Gives the base's HOME the caches that its own test run has filled in `used`, such as a compiler's."""
        caches = used.home / _CACHES
        if caches.is_symlink() or not caches.is_dir():
            return
        home = Path(tempfile.mkdtemp(dir=self.base.folder), "home")
        home.mkdir()
        copy_into(home, (path for path in self.base.home.iterdir() if path.name != _CACHES))
        caches.rename(home / _CACHES)
        # Go would take a test as passed although a script that it runs has changed. This is `go clean -testcache`.
        with suppress(FileNotFoundError):
            (home / _CACHES / "go-build/testexpire.txt").write_text(f"{time.time_ns()}\n")
        self.base.home = home

    def sandbox(self, clone: Clone) -> Sandbox:
        """A sandbox that reaches nothing but `service-ports`."""
        job, config = self._job, self._job.config
        job.place.mkdir(exist_ok=True)
        borrowed = [job.objects.folder / "objects", job.store.folder / "objects", job.store.folder / "submodules"]
        folders = clone.worktree.folder, clone.home
        return Sandbox(config.sandbox, *folders, job.passed_env, config.service_ports, borrowed, place=job.place)

    def describe_missing(self, submodules: Iterable[Submodule]) -> str:
        found = problems(submodules)
        lines = (f"The submodule {code(path)} could not be fetched, so it is empty. {why}" for path, why in found)
        return clip(self._job.clean("\n".join(lines)), MAX_MISSING_CHARS)

    def _new_folder(self) -> Path:
        return self._job.shelf.new_folder(f"{self._job.scratch.name}-clone")
