"""The scratch repository, and the ways in which a probe acts on it and waits for it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, cast

from pipeline.errors import PipelineError, Untried, Unworkable
from pipeline.git import Store
from pipeline.github import RateLimited, connect
from pipeline.github.failures import Json, suppress_status
from pipeline.protocol import writes as w
from pipeline.protocol.snapshot import Repository, Snapshot
from pipeline.settings import ACTIONS_BOT
from pipeline.stages.pull.dispatch import LIST_LAG
from pipeline.tools.onboarding.action_ref import ActionRef
from pipeline.tools.selftest.commits import Commits, Files
from pipeline.tools.selftest.marks import FOLDER, NOTE, TITLE
from pipeline.tools.selftest.recorder import Recorder

T = TypeVar("T")

LAG = int(LIST_LAG.total_seconds())
PATIENCE = 2 * LAG  # The seconds to wait for what a probe needs before it can begin.
POLL_SECONDS = 10
_STARTED = ("in_progress", "completed", "action_required")


@dataclass
class Branch:
    name: str
    tip: str


@dataclass(frozen=True)
class Pull:
    number: int
    branch: Branch


class Scratch:
    def __init__(
        self,
        environ: Mapping[str, str],
        folder: Path,
        recorder: Recorder,
        sleep: Callable[[float], None],
        wait: int,
        action: ActionRef | None,
    ) -> None:
        self.environ, self.folder, self.recorder, self.sleep = environ, folder, recorder, sleep
        self.wait = wait  # The seconds within which a runner has to take a run.
        self.action = action  # With --install, the copy of Patch Pipeline that the workflows call.
        self.github = github = connect(environ, sleep=sleep)
        self.store = Store(folder / "store", github.server, github.name, github.token)
        self.commits = Commits(self.store, recorder)
        # GitHub's lists may not show these yet when it is time to clean up.
        self.items: set[int] = set()
        self.runs: set[int] = set()
        self._serial = count(1)
        self._shared: dict[object, Any] = {}

    @cached_property
    def repository(self) -> Repository:
        """The repository as it was when the selftest began."""
        return self.github.repository()

    @property
    def now(self) -> int:
        return int(self.github.transport.now.timestamp())

    def unique(self) -> str:
        return f"{self.now}-{next(self._serial)}"

    def once(self, make: Callable[["Scratch"], T]) -> T:
        """Calls `make` only once, for all probes that share its result. If it fails, it fails for them all."""
        if make not in self._shared:
            try:
                self._shared[make] = make(self)
            except PipelineError as error:
                self._shared[make] = error
        if isinstance(self._shared[make], PipelineError):
            raise self._shared[make]
        return cast(T, self._shared[make])

    def need_actions_token(self) -> None:
        if self.repository.viewer != ACTIONS_BOT:
            raise Untried("It concerns GITHUB_TOKEN. Run the workflow that --install adds.")

    # Requests. Each path is one below the scratch repository.

    def rest(self, method: str, path: str, /, **body: Json) -> Json:
        address = f"/repos/{self.github.name}/{path}".rstrip("/")
        return _again_after_limit(lambda: self.github.transport.rest(method, address, body or None))

    def find(self, path: str) -> Json:
        """Returns what GitHub has at the path, or None after a 404."""
        with suppress_status(404):
            return self.rest("GET", path)
        return None

    def pages(self, path: str, key: str | None = None) -> Iterator[Json]:
        return self.github.transport.pages(f"/repos/{self.github.name}/{path}", key)

    def attempt(self, write: w.Write) -> w.Reply:
        return _again_after_limit(lambda: self.github.perform(write))

    def do(self, write: w.Write) -> int:
        return accepted(self.attempt(write), type(write).__name__)

    # Waits. They count their own delays and read no clock, so that a replay takes the same course.

    def until(self, look: Callable[[], T | None], seconds: int = LAG) -> T | None:
        """Calls `look` until it finds something, and returns that. Returns None once the time is up."""
        waited = 0
        while not (found := look()) and waited < seconds:
            delay = min(max(waited // 2, 1), POLL_SECONDS, seconds - waited)
            self.sleep(delay)
            waited += delay
        return found or None

    def need(self, look: Callable[[], T | None], what: str, seconds: int = PATIENCE) -> T:
        if not (found := self.until(look, seconds)):
            raise Untried(f"GitHub did not show {what} within {seconds} seconds.")
        return found

    def need_runner(self, runs: Callable[[], Iterable[int]]) -> None:
        """Waits until one of these runs has left the queue."""

        def has_started() -> bool:
            return any((self.find(f"actions/runs/{run}") or {}).get("status") in _STARTED for run in runs())

        if not self.until(has_started, self.wait):
            raise Untried(f"No runner took a run within {self.wait} seconds. Check Actions, or raise --wait.")

    def need_workflow(self, file: str) -> None:
        """Waits until GitHub knows a workflow that was just pushed. One that a selftest removed is `deleted` there."""

        def is_known() -> bool:
            workflow = self.find(f"actions/workflows/{file}")
            return bool(workflow and workflow["state"] != "deleted")

        self.need(is_known, f"the workflow {file}")

    def shows(self, number: int, wanted: Callable[[Snapshot], object]) -> Snapshot | None:
        """Returns the item as the pipeline reads it, or None if it is not yet as wanted."""
        try:
            item = self.github.read(number)
        except Unworkable:  # A new item can be missing for a moment.
            return None
        return item if wanted(item) else None

    def read(self, number: int, what: str, wanted: Callable[[Snapshot], object] = lambda item: True) -> Snapshot:
        return self.need(lambda: self.shows(number, wanted), what)

    # Things to try assumptions on.

    def issue(self, title: str) -> int:
        number = self.do(w.OpenIssue(f"{TITLE} {title}", NOTE))
        self.items.add(number)
        return number

    def default_branch(self) -> Branch:
        name = self.repository.default_branch
        return Branch(name, self.need(lambda: self.commits.tip(name), "the default branch"))

    def commit(self, *parents: str, files: Files | None = None, age: int = 0) -> str:
        """Makes a commit with these files, or by default with one new file."""
        name = self.unique()
        files = {f"{FOLDER}{name}.txt": f"{name}\n"} if files is None else files
        return self.commits.make(parents, files, f"commit {name}", self.now - age)

    def branch(self, commit: str, name: str = "") -> Branch:
        branch = Branch(name or f"{FOLDER}{self.unique()}", "")
        self.push(branch, commit)
        return branch

    def push(self, branch: Branch, commit: str) -> None:
        reply = self.commits.push(branch.name, branch.tip, commit)
        if isinstance(reply, w.Refused) and "`workflow` scope" in reply.reason:
            raise Untried("The token lacks the `workflow` scope. For gh's token, run `gh auth refresh -s workflow`.")
        accepted(reply, "a push")
        branch.tip = commit

    def put(self, files: Files) -> None:
        """Commits to the default branch."""
        branch = self.default_branch()
        self.push(branch, self.commit(branch.tip, files=files))

    def pull(self, title: str, base: Branch | None = None, body: str = "") -> Pull:
        base = base or self.default_branch()
        branch = self.branch(self.commit(base.tip))
        number = self.do(w.OpenPull(branch.name, base.name, f"{TITLE} {title}", f"{NOTE}\n\n{body}".strip()))
        self.items.add(number)
        return Pull(number, branch)

    def merge(self, pull: Pull) -> None:
        """Merges once GitHub knows whether there is a conflict. Until then it refuses a merge."""
        self.settled(pull)
        self.do(w.Merge(pull.number, pull.branch.tip, "squash"))

    def settled(self, pull: Pull) -> Snapshot:
        def is_settled(item: Snapshot) -> object:
            return item.pull and item.pull.head == pull.branch.tip and item.pull.conflicts is not None

        return self.read(pull.number, "the new head, and whether it can be merged", is_settled)


def accepted(reply: w.Reply, what: str) -> int:
    if not isinstance(reply, w.Accepted):
        raise Untried(f"GitHub did not accept {what}: {reply.reason}")
    return reply.id or 0


def _again_after_limit(send: Callable[[], T]) -> T:
    """Sends a request again after the transport has waited out a short rate limit, as it resends no write itself."""
    try:
        return send()
    except RateLimited as limit:
        if not limit.waited:
            raise
    return send()
