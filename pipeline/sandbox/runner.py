"""The sandbox itself: what a command may touch, and the bubblewrap command line that enforces it."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pipeline.errors import PipelineError, UsageError
from pipeline.sandbox import mounts
from pipeline.sandbox.environment import clean_environment, find_program, make_home, refuse_secrets
from pipeline.sandbox.gateway import Gateway, proxy_variables
from pipeline.sandbox.java import java_variables
from pipeline.sandbox.ports import free_port, private_socket, sockets_for
from pipeline.sandbox.process import PYTHON, SUPERVISOR, Finished, Hear, NeverStarted, never, supervise

FIRST_UNPRIVILEGED_PORT = 1024
OPT_OUT = "To run agents unconfined instead, set `sandbox: none` in .github/pipeline.yml."
NOT_INSTALLED = (
    "The sandbox cannot start: bubblewrap (`bwrap`) is not installed. It needs Linux; "
    f"on Debian and Ubuntu run `sudo apt-get install bubblewrap`. {OPT_OUT}"
)
NEEDS_NAMESPACES = (
    "It needs unprivileged user namespaces. On Ubuntu 24.04 and later run "
    "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; "
    f"a container must be allowed to create namespaces. {OPT_OUT}"
)


@dataclass(frozen=True)
class Sandbox:
    """Where commands run. Only `worktree`, `home` and `writable` keep what is written."""

    kind: Literal["bubblewrap", "none"]
    worktree: Path
    home: Path
    passed_env: Mapping[str, str] = field(default_factory=dict)
    service_ports: Sequence[int] = ()
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    sockets: Mapping[int, Path] = field(default_factory=dict)  # For ports inside, the Unix sockets outside.
    hear: Hear = lambda lines, is_stderr: None
    # Commands see `worktree` and `home` in this folder, whichever copy they are: environments record their own paths.
    place: Path | None = None
    has_network: bool = False  # The job's own.
    gateway: Gateway | None = None  # The way to other hosts, for programs that honour HTTPS_PROXY.

    def __post_init__(self) -> None:
        refuse_secrets(self.passed_env)  # gate: no-secret-passed
        for port in self.service_ports:
            if port < FIRST_UNPRIVILEGED_PORT and self.kind != "none":
                raise UsageError(
                    f"The sandbox has no privileges, so it cannot offer port {port} of `service-ports`. "
                    f"Publish the service on a port from {FIRST_UNPRIVILEGED_PORT} up."
                )

    @property
    def inside(self) -> Path:
        """The worktree's path as a command sees it."""
        return self.place / "worktree" if self.place else self.worktree.resolve()

    @property
    def home_inside(self) -> Path:
        return self.place / "home" if self.place else self.home.resolve()

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: str = "",
        seconds: float,
        env: Mapping[str, str] = {},
        stop: Callable[[], bool] = never,
    ) -> Finished:
        """Run a program in the worktree. When this returns, nothing that it started is left."""
        make_home(self.home.resolve())
        confined = self.kind != "none"  # gate: confined
        with ExitStack() as stack:
            forwarded = self.service_ports if confined and not self.has_network else ()
            sockets = {**stack.enter_context(sockets_for(forwarded)), **self.sockets}
            variables = clean_environment(self.home_inside, self.passed_env)
            port = None
            if confined and self.gateway:
                port = free_port(list(sockets))
                sockets[port] = stack.enter_context(private_socket(self.gateway.serve))
                variables |= proxy_variables(port, for_loopback=self.has_network)
                variables |= self.gateway.bypass_variables() if self.has_network else {}
            variables |= java_variables(self.home_inside, port, variables)
            if not confined:
                stack.enter_context(self._moved_into_place())
            try:
                return supervise(
                    argv,
                    wrapper=self._bubblewrap(argv[0], sockets.values()) if confined else (),
                    sockets=sockets,
                    folder=self.worktree if confined else self.inside,
                    env={**variables, **env},
                    stdin=stdin,
                    seconds=seconds,
                    stop=stop,
                    hear=self.hear,
                )
            except NeverStarted as error:
                remedy = NEEDS_NAMESPACES if confined else ""
                raise PipelineError(f"The sandbox cannot start ({error}). {remedy}".strip()) from error

    @contextmanager
    def _moved_into_place(self) -> Iterator[None]:
        """Without mounts, the copies have to take turns."""
        with ExitStack() as stack:
            for real, seen in ((self.worktree, self.inside), (self.home, self.home_inside)) if self.place else ():
                real.rename(seen)
                stack.callback(seen.rename, real)
            yield

    def shell(self, command: str, **options: Any) -> Finished:
        """Like `run`, for shell text. As in a workflow step with `shell: bash`, the first failure ends it."""
        bash = find_program("bash")
        shell = [str(bash), "--noprofile", "--norc", "-eo", "pipefail"] if bash else ["/bin/sh", "-e"]
        return self.run([*shell, "-c", command], **options)

    def _bubblewrap(self, program: str, sockets: Iterable[Path]) -> list[str]:
        bwrap = find_program("bwrap")
        if not bwrap:
            raise PipelineError(NOT_INSTALLED)
        real = {self.inside: self.worktree, self.home_inside: self.home} | {
            path.resolve(): path for path in self.writable
        }
        readable = [*map(Path, mounts.SYSTEM), *mounts.toolchains(), *mounts.needed_by(PYTHON), SUPERVISOR, *sockets]
        readable += [path.absolute() for path in self.readable]
        # A link that an earlier command made must not choose what is mounted.
        if not any(Path(program).is_relative_to(folder) for pair in real.items() for folder in pair):
            readable += mounts.needed_by(Path(program))
        if self.has_network:
            readable.append(Path("/etc/resolv.conf"))  # Often a link to one file under /run.

        # With --as-pid-1, bubblewrap exits only after the kernel has ended every process inside.
        options = [str(bwrap), "--unshare-all", "--as-pid-1", "--die-with-parent", "--new-session"]
        options += ["--cap-drop", "ALL", *(["--share-net"] if self.has_network else [])]
        options += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"]
        for path in mounts.outermost(readable):
            options += ["--ro-bind-try", str(path), str(path)]
        for path in map(Path, mounts.SYSTEM_SECRETS):
            if os.access(path, os.R_OK) and not path.is_symlink():
                options += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
        for seen, path in sorted(real.items()):
            options += ["--bind", str(path.resolve()), str(seen)]
        return [*options, "--remount-ro", "/", "--chdir", str(self.inside), "--"]


def probe() -> str | None:
    """Returns why bubblewrap cannot start on this machine, with the remedy, or None if it can start."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            Sandbox("bubblewrap", Path(folder), Path(folder)).run(["true"], seconds=30)
        except PipelineError as error:
            return str(error)
    return None
