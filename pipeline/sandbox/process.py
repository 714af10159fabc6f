"""Starts the supervisor and watches it: the time limit, the stop signal and the size of the output."""

import os
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.sandbox import supervisor

MAX_OUTPUT_BYTES = 4 * 1024 * 1024  # Of each output stream. Its end is kept.
POLL_SECONDS = 1.0
GRACE_SECONDS = 5.0
PYTHON = Path(sys.executable).resolve()
SUPERVISOR = Path(supervisor.__file__).resolve()

Hear = Callable[[str, bool], None]  # Gets whole lines as they are written, and whether they are from standard error.


@dataclass(frozen=True)
class Finished:
    """How a command ended. `code` is 128 + N after signal N, and 127 if there is no such program."""

    code: int
    stdout: str
    stderr: str
    timed_out: bool = False
    stopped: bool = False


class NeverStarted(Exception):
    """The supervisor did not come up, so the command was not tried."""


def never() -> bool:
    return False


class _Stream:
    """Keeps the end of one output stream, and passes each whole line to `hear`."""

    def __init__(self, hear: Hear, is_stderr: bool) -> None:
        self.data = bytearray()
        self._hear, self._is_stderr = hear, is_stderr
        self._pending = 0  # The length of the line that has not ended yet.

    def add(self, chunk: bytes) -> None:
        self.data += chunk
        self._pending += len(chunk)
        if end := chunk.rfind(b"\n") + 1:
            self.pass_on(keep=len(chunk) - end)
        del self.data[:-MAX_OUTPUT_BYTES]

    def pass_on(self, keep: int = 0) -> None:
        start = len(self.data) - self._pending
        lines, self._pending = self.data[max(start, 0) : len(self.data) - keep], keep
        if start < 0:  # The first line has lost its start, and so may begin in the middle of a secret.
            lines = bytearray(b"[A very long line is left out]\n") + lines.partition(b"\n")[2]
        if lines:
            self._hear(lines.decode(errors="replace"), self._is_stderr)

    def text(self) -> str:
        return self.data.decode(errors="replace")


class _Output:
    """Both output streams of a process."""

    def __init__(self, process: subprocess.Popen[bytes], hear: Hear) -> None:
        assert process.stdout and process.stderr
        self.stdout, self.stderr = _Stream(hear, is_stderr=False), _Stream(hear, is_stderr=True)
        self._selector = selectors.PollSelector()
        self._selector.register(process.stdout, selectors.EVENT_READ, self.stdout)
        self._selector.register(process.stderr, selectors.EVENT_READ, self.stderr)

    def read(self, seconds: float) -> bool:
        """Read for at most that long. Returns True once both streams have ended."""
        until = time.monotonic() + seconds
        while self._selector.get_map() and (left := until - time.monotonic()) > 0:
            for key, _ in self._selector.select(left):
                if chunk := os.read(key.fd, 65536):
                    key.data.add(chunk)
                else:
                    key.data.pass_on()
                    self._selector.unregister(key.fd)
        return not self._selector.get_map()


def supervise(
    argv: Sequence[str],
    *,
    wrapper: Sequence[str],
    sockets: Mapping[int, Path],
    folder: Path,
    env: Mapping[str, str],
    stdin: str,
    seconds: float,
    stop: Callable[[], bool],
    hear: Hear,
) -> Finished:
    """Run `argv` under the supervisor, itself under `wrapper`, with each port leading to its socket."""
    control, far_end = socket.socketpair()
    routes = [f"{port}={path}" for port, path in sockets.items()]
    command = [*wrapper, str(PYTHON), "-I", "-S", str(SUPERVISOR), str(far_end.fileno()), *routes, "--", *argv]
    # Unlike a pipe, a file takes a prompt of any size from a command that never reads it.
    with control, far_end, tempfile.TemporaryFile() as source:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        with subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[far_end.fileno()],
            start_new_session=True,
        ) as process:
            far_end.close()
            output = _Output(process, hear)
            try:
                timed_out, stopped = _watch(process, output, seconds, stop)
            finally:
                _end(process, output, control)
        if not (timed_out or stopped or control.recv(1)):
            raise NeverStarted(output.stderr.text().strip())
    return Finished(process.returncode, output.stdout.text(), output.stderr.text(), timed_out, stopped)


def _watch(
    process: subprocess.Popen[bytes], output: _Output, seconds: float, stop: Callable[[], bool]
) -> tuple[bool, bool]:
    """Wait for the end of the command. Returns whether it timed out, and whether it was stopped."""
    deadline = time.monotonic() + seconds
    while not output.read(min(POLL_SECONDS, deadline - time.monotonic())) and process.poll() is None:
        if time.monotonic() >= deadline:
            return True, False
        if stop():
            return False, True
    return False, False


def _end(process: subprocess.Popen[bytes], output: _Output, control: socket.socket) -> None:
    with suppress(OSError):
        control.shutdown(socket.SHUT_WR)
    output.read(GRACE_SECONDS)
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    process.kill()
