"""One piece of work under way: its order, its time, its secrets, and how it runs a command."""

import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pipeline import disk
from pipeline.agents.transcript import Transcript
from pipeline.exchange import terms
from pipeline.git import Objects, Store
from pipeline.messages.escape import redact
from pipeline.protocol.orders import Order
from pipeline.protocol.tasks import DoneBy
from pipeline.sandbox import Finished, Sandbox
from pipeline.sandbox.secrets import MIN_VALUE_CHARS, secrets_in, spellings
from pipeline.settings import Config, parse_config
from pipeline.settings.logins import CREDENTIAL_NAMES
from pipeline.work.excerpt import excerpt
from pipeline.work.shelf import Shelf

MAX_LOG_CHARS = 12_000
MIN_TOKEN_CHARS = 12  # GitHub's are far longer. A rehearsal's are plain words.
SETUP, LOCK, VERIFY = "setup", "fix.lock", "fix.verify"

_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\(B"  # Colours, the cursor and links.


class Stale(Exception):
    """The order no longer holds."""


class OutOfTime(Exception):
    def __init__(self, log: str = "") -> None:
        self.log = log


@dataclass(frozen=True)
class FailedCommand:
    setting: str
    command: str
    log: str
    output: str = field(default="", repr=False)  # The whole output. `log` has its errors and its end.

    def with_remark(self, remark: str) -> "FailedCommand":
        return replace(self, log=f"{self.log}\n{remark}".rstrip())


@dataclass(frozen=True)
class CommandRun:
    """A command of the settings that has run. It has a log only if it failed."""

    setting: str
    command: str
    seconds: float
    log: str = ""


@dataclass(eq=False, repr=False)  # A repr would show the secrets in `environ`.
class Job:
    order: Order
    store: Store
    environ: Mapping[str, str]
    stale: Callable[[], bool]
    shelf: Shelf
    transcript: Transcript = field(default_factory=Transcript)
    watch: Callable[[CommandRun], None] = lambda ran: None

    def __post_init__(self) -> None:
        self.scratch = self.shelf.new_folder("job")
        self.place = self.shelf.folder / "place"  # Where commands see their clone.
        self.objects = Objects(self.scratch / "git", borrow=self.store)
        self.seconds: dict[str, int] = {}  # How long `setup` and `verify` last took.
        self._started = time.monotonic()
        tokens = [self.store.token, self.environ.get("GITHUB_TOKEN", ""), self.environ.get("GH_TOKEN", "")]
        keys = (self.environ.get(name, "") for name in CREDENTIAL_NAMES)
        # What no commit may hold, with the name of its variable in `sandbox-env`. A key or a token has no such name.
        self.unpushable = dict.fromkeys([*_all_spellings(keys), *_all_spellings(tokens, MIN_TOKEN_CHARS)], "")
        self._secrets = set(self.unpushable)
        self.transcript.hide(self._secrets)

    @cached_property
    def config(self) -> Config:
        return parse_config(self.order.settings)

    @property
    def passed_env(self) -> dict[str, str]:
        return {name: self.environ[name] for name in self.config.sandbox_env if name in self.environ}

    @cached_property
    def kept(self) -> dict[str, Any]:
        """What this process has kept of the base. The project's checks set up in their own way, and share nothing."""
        order, config = self.order, self.config
        if order.task.done_by is not DoneBy.AGENT:
            return {}
        settings = config.setup, config.fix.verify, config.sandbox, config.sandbox_env, config.network
        return self.shelf.kept_for((order.trusted, order.default, *settings))

    @cached_property
    def fork_point(self) -> str | None:
        """The last commit of the base that the change's tree holds."""
        order = self.order
        return order.base if len(terms.parents(order)) == 2 else self.store.merge_base(order.commit, order.base)

    def check_stale(self) -> None:
        if self.stale():
            raise Stale

    def seconds_left(self) -> float:
        left = self._started + self.config.limits.agent_minutes * 60 - time.monotonic()
        if left <= 0:
            raise OutOfTime
        return left

    def texts(self, commit: str, paths: Iterable[str]) -> dict[str, str]:
        files = self.objects.read(commit, list(paths))
        return {path: content.decode("utf-8-sig", errors="replace") for path, content in files.items()}

    # Secrets.

    def hide_passed_values(self) -> None:
        self._hide(_all_spellings(self.passed_env.values()))

    def guard_passed_secrets(self) -> None:
        """Keeps the secrets in `sandbox-env` out of commits, except those that the default branch has already."""
        for name, value in self.passed_env.items():
            for secret in secrets_in(name, value):
                is_known = self._is_on_default_branch(secret)
                if not is_known:
                    self.unpushable |= dict.fromkeys(spellings(secret), name)
                if not (is_known and secret.isalpha()):  # Hiding a word such as "password" would garble every text.
                    self._hide(spellings(secret))

    def _is_on_default_branch(self, secret: str) -> bool:
        search = ("grep", "--quiet", "--fixed-strings", "-f", "-", self.order.default)
        return "\n" not in secret and not self.store.attempt(*search, stdin=os.fsencode(secret)).returncode

    def _hide(self, secrets: set[str]) -> None:
        self._secrets |= secrets
        self.transcript.hide(secrets)

    def clean(self, text: str) -> str:
        """Returns the text fit to publish: with no secret, no colour, and paths as the repository has them."""
        text = re.sub(_ESCAPES, "", terms.readable(text))  # First, as one may lie inside a path or a secret.
        place = re.escape(str(self.place))
        for local, plain in (
            (rf"(?:file://)?{place}/worktree/", ""),
            (f"{place}/worktree", "."),
            (f"{place}/home", "~"),
        ):
            text = re.sub(local, plain, text)
        return redact(text, self._secrets)

    def redact_patch(self, patch: bytes) -> bytes:
        """Redacts a patch, except for passed values that its old lines hold already, such as `localhost`."""
        old_lines = b"\n".join(re.findall(rb"(?m)^(?: |-(?!-- )).*", patch))
        for secret in sorted(self._secrets, key=len, reverse=True):
            if secret in self.unpushable or os.fsencode(secret) not in old_lines:
                patch = patch.replace(os.fsencode(secret), b"***")
        return patch

    # Commands.

    def run(self, setting: str, commands: Iterable[str], sandbox: Sandbox) -> FailedCommand | None:
        """Runs a setting's shell commands in turn, up to the first that fails."""
        for command in commands:
            started, shown = time.monotonic(), self.clean(command)
            self.transcript.busy_with(f"running `{setting}`: {command}")
            finished, log = self._shell(command, sandbox, self.seconds_left()), ""
            if finished.timed_out or finished.code:
                output = self.clean(finished.stdout + finished.stderr).strip()
                ending = "out of time" if finished.timed_out else f"exit status {finished.code}"
                log = f"$ {shown}\n{excerpt(output, MAX_LOG_CHARS)}\n({ending})"
            self.watch(CommandRun(setting, shown, time.monotonic() - started, log))
            if finished.timed_out:
                raise OutOfTime(log)
            if finished.code:
                return FailedCommand(setting, command, log, output)
        return None

    def run_briefly(self, what: str, script: str, sandbox: Sandbox, seconds: float) -> Finished:
        """Runs an agent's script. If `seconds` run out, that is its result and no failure of the work."""
        self.transcript.busy_with(f"running {what}")
        return self._shell(script, sandbox, min(seconds, self.seconds_left()))

    def _shell(self, command: str, sandbox: Sandbox, seconds: float) -> Finished:
        with self.transcript.part(f"$ {command}") as part:
            # One stream keeps a failure's message next to the output that led to it.
            finished = replace(sandbox, hear=lambda lines, _: part.output(lines)).shell(
                f"exec 2>&1\n{command}", seconds=seconds, stop=part.with_heartbeat(self.stale)
            )
            ending = "timed out" if finished.timed_out else f"exit status {finished.code}"
            part.output(f"({'stopped' if finished.stopped else ending})")
        if finished.code:
            self.raise_if_disk_is_full()
        if finished.stopped:
            raise Stale
        return finished

    def raise_if_disk_is_full(self) -> None:
        """Raises if the disk is full, as what has just failed is then no fault of the change or of the agent."""
        if disk.is_full(self.scratch):
            raise OSError(disk.NO_SPACE)


def _all_spellings(values: Iterable[str], shortest: int = MIN_VALUE_CHARS) -> set[str]:
    return {form for value in values if len(value.strip()) >= shortest for form in spellings(value.strip())}
