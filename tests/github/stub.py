"""A server on loopback that gives scripted replies, for faults that the simulator has no reason to have."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pipeline.github import connect

DATE = "Fri, 01 Jan 2027 00:00:00 GMT"
EPOCH = 1_798_761_600
HANG_UP = "hang up"
SILENCE = "silence"


@dataclass
class Canned:
    status: int = 200
    body: object = None  # Bytes are sent as they are; anything else as JSON.
    headers: dict = field(default_factory=dict)


class Stub:
    """The last reply is repeated for as long as requests come."""

    def __init__(self):
        self.replies, self.seen, self.slept = [], [], []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.002,), daemon=True).start()

    def client(self, *replies, **variables):
        self.replies = list(replies)
        environ = {"GITHUB_REPOSITORY": "acme/demo", "GITHUB_TOKEN": "s3cret", "GITHUB_API_URL": self.url}
        return connect({**environ, "GITHUB_SERVER_URL": self.url, **variables}, sleep=self.slept.append)

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        stub = self.server.stub
        self.json = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        stub.seen.append(self)
        reply = stub.replies.pop(0) if len(stub.replies) > 1 else stub.replies[0]
        if reply == SILENCE:
            stub.closing.wait()
        if isinstance(reply, Canned):
            body = b"" if reply.body is None else reply.body
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response_only(reply.status)
            for name, value in {"Date": DATE, "Content-Length": len(body), **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_GET
