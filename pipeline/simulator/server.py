"""HTTP on a free loopback port: keep-alive, one send for each reply, and a stop that does not wait."""

import contextlib
import gzip
import socket
import threading
import traceback
from collections.abc import Callable
from http import HTTPStatus
from io import BufferedReader

from .wire import LostReply, Refusal, Reply, Request


def _read_request(stream: BufferedReader, connection: socket.socket) -> Request:
    method, target, _ = stream.readline().decode().split()
    headers = {}
    while line := stream.readline().decode("latin-1").strip():
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    if headers.get("expect") == "100-continue":
        connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
    if headers.get("transfer-encoding") == "chunked":
        chunks = []
        while size := int(stream.readline(), 16):
            chunks.append(stream.read(size + 2)[:-2])
        stream.readline()
        body = b"".join(chunks)
    else:
        body = stream.read(int(headers.get("content-length", 0)))
    return Request(
        method, target, headers, gzip.decompress(body) if headers.get("content-encoding") == "gzip" else body
    )


def _encode(reply: Reply, with_body: bool) -> bytes:
    headers = {
        "Content-Type": "application/json; charset=utf-8",
        **reply.headers,
        "Content-Length": len(reply.body),
    }
    lines = [f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + (reply.body if with_body else b"")


class Server:
    def __init__(self, handle: Callable[[Request], Reply]) -> None:
        self._handle = handle
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self._connections: set[socket.socket] = set()
        self._stopped = False
        self.host = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        self._stopped = True
        socket.create_connection(self._listener.getsockname()).close()  # Wakes the blocked accept().
        self._acceptor.join()
        self._listener.close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._stopped:
            connection, _ = self._listener.accept()
            self._connections.add(connection)
            threading.Thread(target=self._serve_connection, args=(connection,), daemon=True).start()

    def _serve_connection(self, connection: socket.socket) -> None:
        # The client's hanging up shows as an OSError, or as a ValueError from an empty request line.
        with connection, connection.makefile("rb") as stream, contextlib.suppress(OSError, ValueError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                request = _read_request(stream, connection)
                connection.sendall(_encode(self._answer(request), request.method != "HEAD"))
                if request.headers.get("connection", "").lower() == "close":
                    break
        self._connections.discard(connection)

    def _answer(self, request: Request) -> Reply:
        try:
            return self._handle(request)
        except LostReply:
            raise
        except Exception as error:
            traceback.print_exc()
            return Reply.refusing(Refusal(500, f"The simulator failed: {error!r}"))
