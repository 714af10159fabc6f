"""The first process of every run: it forwards ports, starts the command and leaves nothing behind.

    supervisor.py CONTROL_FD [PORT=SOCKET...] -- COMMAND...

It runs as a script inside the sandbox, so it needs nothing but the standard library. It sends one byte on
the control socket once it is ready, and ends the command when the other end closes, whether the pipeline
wanted that or was killed.
"""

import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread

PR_SET_CHILD_SUBREAPER = 36
CANNOT_RUN = 127


def serve_each(listener: socket.socket, serve: Callable[[socket.socket], None]) -> None:
    """Give each connection a thread of its own, until the listener is shut down."""
    with suppress(OSError):
        while True:
            Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()


def forward(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    """Join each connection to a new one from `connect`."""
    serve_each(listener, partial(_join, connect=connect))


def _join(client: socket.socket, connect: Callable[[], socket.socket]) -> None:
    with client, suppress(OSError), connect() as server:
        relay(client, server)


def relay(client: socket.socket, server: socket.socket) -> None:
    """Pass bytes both ways, until both sides have ended."""
    for side in (client, server):
        if side.family != socket.AF_UNIX:  # Otherwise each small message of a TLS handshake waits for the one before.
            side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    replies = Thread(target=_copy, args=(server, client), daemon=True)
    replies.start()
    _copy(client, server)
    replies.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _connect_unix(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(path)
    return connection


def _adopt_orphans() -> None:
    """Become the parent of daemons that leave the process group, as the first process of a namespace is."""
    if sys.platform == "linux" and os.getpid() != 1:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 (pathlib would slow every start)
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _end_descendants(group: int) -> None:
    if os.getpid() == 1:
        return  # The kernel empties a PID namespace when its first process exits.
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while sys.platform == "linux":
            os.waitpid(-1, os.WNOHANG)  # Raises once no child is left.
            for child in _children():
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _kill_on_disconnect(control: socket.socket, command: int) -> None:
    with suppress(OSError):
        control.recv(1)
    with suppress(OSError):
        os.kill(command, signal.SIGKILL)


def main(arguments: list[str]) -> int:
    split = arguments.index("--")
    argv = arguments[split + 1 :]
    control = socket.socket(fileno=int(arguments[0]))
    control.set_inheritable(False)
    for route in arguments[1:split]:
        port, _, path = route.partition("=")
        listener = socket.create_server(("127.0.0.1", int(port)))
        Thread(target=forward, args=(listener, partial(_connect_unix, path)), daemon=True).start()
    _adopt_orphans()
    control.sendall(b".")
    try:
        # Python ignores these two signals, and the command would inherit that.
        restored = (signal.SIGPIPE, signal.SIGXFSZ)
        command = os.posix_spawnp(argv[0], argv, os.environ, setpgroup=0, setsigdef=restored)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return CANNOT_RUN
    Thread(target=_kill_on_disconnect, args=(control, command), daemon=True).start()
    while (ended := os.wait())[0] != command:
        pass
    _end_descendants(command)
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
