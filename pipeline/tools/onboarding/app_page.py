"""The page on loopback that hands an App's manifest to GitHub, and takes GitHub's answer.

See https://docs.github.com/apps/sharing-github-apps/registering-a-github-app-from-a-manifest.
"""

import json
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from urllib.parse import parse_qsl, urlsplit

_FORM = """<form method="post" action="{action}"><input type="hidden" name="manifest" value="{manifest}">
<button>Continue to GitHub</button></form><script>document.forms[0].submit()</script>"""
_STALE = "<p>This page is not from the <code>pipeline init</code> that is running now. Look at your terminal."
_FAILED = "<p>The set-up has stopped. Your terminal says why."


class AppPage(ThreadingHTTPServer):
    def __init__(self, new_app_url: str, manifest: Mapping[str, object]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        # Every request must carry the state, or another site or user could have us store the key of their own App.
        self.state = secrets.token_urlsafe(16)
        origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{origin}/?state={self.state}"
        text = json.dumps({**manifest, "redirect_url": f"{origin}/created"})
        self.form = _FORM.format(action=escape(f"{new_app_url}?state={self.state}"), manifest=escape(text))
        self.codes: SimpleQueue[str] = SimpleQueue()
        self.next_url: str | None = None  # Where the browser goes once the code has been dealt with.
        self.dealt_with, self.answered = threading.Event(), threading.Event()

    def wait_for_code(self) -> str:
        while True:
            with suppress(Empty):  # A signal that reaches another thread would not end an unlimited wait.
                return self.codes.get(timeout=0.1)


@contextmanager
def serving(new_app_url: str, manifest: Mapping[str, object]) -> Iterator[AppPage]:
    """Serve the page. A browser that has come back from GitHub is answered when the block ends."""
    with AppPage(new_app_url, manifest) as page:
        threading.Thread(target=page.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield page
        finally:
            page.dealt_with.set()
            page.shutdown()
            page.answered.wait(0.5)


class _Handler(BaseHTTPRequestHandler):
    server: AppPage

    def do_GET(self) -> None:
        page, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        if not secrets.compare_digest(query.get("state", "").encode(), page.state.encode()):
            self._reply(403, _STALE)
        elif "code" not in query:
            self._reply(200, page.form)
        else:
            page.codes.put(query["code"])
            page.dealt_with.wait()
            if page.next_url:
                self._reply(302, "")
            else:
                self._reply(500, _FAILED)
            page.answered.set()

    def _reply(self, status: int, html: str) -> None:
        with suppress(OSError):  # The tab may have been closed.
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            if status == 302:
                self.send_header("Location", str(self.server.next_url))
            self.end_headers()
            self.wfile.write(f"<!doctype html><title>Patch Pipeline</title>{html}\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing: the address of a request holds the code that yields the App's key."""
