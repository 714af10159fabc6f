import socket
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, IncompleteRead
from http.server import BaseHTTPRequestHandler

import pytest

from pipeline.agents.proxy import MAX_REQUEST_BYTES
from pipeline.agents.run import _proxy
from pipeline.sandbox.ports import private_socket
from pipeline.settings import AgentSettings
from tests.agents.harness import KEYS
from tests.agents.model_server import ModelServer, Refuse, Say
from tests.sandbox.fixtures import write

PATHS = {
    "claude": "/v1/messages?beta=true",
    "codex": "/responses",
    "gemini": "/v1beta/models/m-1.5:countTokens",
}


def proxy_to(url, cli="claude", **settings):
    settings = AgentSettings.model_validate({"cli": cli, "base-url": url, **settings})
    return _proxy(settings, {name: f" {key}\r\n" for name, key in KEYS.items()})


@contextmanager
def asking(proxy, path="/v1/messages", method="POST", headers=(), body=b'{"model": "m"}'):
    with private_socket(proxy.serve) as address, socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(120)  # A first login imports its vendor's library, which is slow on a busy machine.
        connection.connect(str(address))
        client = HTTPConnection("proxy")
        client.sock = connection
        with suppress(BrokenPipeError):  # A refusal can come before the body is sent.
            sent = {proxy.wire_format.key_header: proxy.dummy_key, **dict(headers)}
            client.request(method, path, body, sent)
        with client.getresponse() as response:
            yield response


def ask(proxy, *arguments, **options):
    with asking(proxy, *arguments, **options) as response:
        return response.status, response.read().decode(errors="replace")


@pytest.mark.parametrize(
    ("cli", "auth", "sent"),
    [
        ("claude", "api-key", {"x-api-key": "secret-anthropic_api_key"}),
        ("claude", "bearer", {"authorization": "Bearer secret-anthropic_api_key"}),
        ("claude", "oauth", {"authorization": "Bearer secret-claude_code_oauth_token"}),
        ("codex", "api-key", {"authorization": "Bearer secret-openai_api_key"}),
        ("gemini", "api-key", {"x-goog-api-key": "secret-gemini_api_key"}),
        ("gemini", "bearer", {"authorization": "Bearer secret-gemini_api_key"}),
    ],
)
def test_the_real_key_replaces_the_dummy(cli, auth, sent, tmp_path, monkeypatch):
    monkeypatch.setenv("NETRC", str(write(tmp_path / "netrc", "default login someone password other")))
    with ModelServer([Say("hello")]) as server:
        status, text = ask(proxy_to(server.url, cli, auth=auth), PATHS[cli])
    assert status == 200 and "hello" in text
    headers = server.requests[0].headers
    assert {name: value for name, value in headers.items() if "key" in name or name == "authorization"} == sent


@pytest.mark.parametrize(
    ("base", "path"),
    [("/", "/v1/messages"), ("/v1", "/v1/messages"), ("/team/anthropic/", "/team/anthropic/v1/messages")],
)
def test_a_gateway_s_path_is_kept(base, path):
    with ModelServer([Say("hello")]) as server:
        ask(proxy_to(server.url + base))
    assert server.requests[0].path == path


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"path": "/v1/files"}, 403),
        ({"path": "/v1/messages/batches"}, 403),
        ({"path": "/v1/messages/../files"}, 403),
        ({"path": "/v1/messages?beta=true&other=1"}, 403),
        ({"path": "http://127.0.0.1/v1/messages"}, 403),
        ({"method": "GET"}, 501),
        ({"headers": {"x-api-key": "a guess"}}, 401),
        ({"headers": {"content-length": "-1"}}, 411),
        ({"headers": {"content-length": str(MAX_REQUEST_BYTES + 1)}}, 413),
    ],
)
def test_nothing_else_passes(request_, status):
    with ModelServer([Say("hello")]) as server:
        assert ask(proxy_to(server.url), **request_)[0] == status
    assert server.requests == []


def test_only_known_headers_pass():
    headers = {"Host": "elsewhere", "X-HTTP-Method-Override": "DELETE", "Anthropic-Version": "2023-06-01"}
    with ModelServer([Say("hello")]) as server:
        ask(proxy_to(server.url), headers=headers)
    sent = server.requests[0].headers
    assert (sent["host"], sent["anthropic-version"]) == (f"127.0.0.1:{server.server_port}", "2023-06-01")
    assert "x-http-method-override" not in sent


def test_a_redirect_is_not_followed():
    with (
        ModelServer([Say("hello")]) as elsewhere,
        ModelServer([Refuse(307, headers={"location": elsewhere.url + "/v1/messages"})]) as server,
    ):
        assert ask(proxy_to(server.url))[0] == 307
    assert elsewhere.requests == []


def test_a_refusal_never_quotes_the_key_and_a_later_success_clears_it():
    with ModelServer([Refuse(401, f"Wrong: {KEYS['ANTHROPIC_API_KEY']}."), Say("hello")]) as server:
        proxy = proxy_to(server.url)
        assert "Wrong: ***." in ask(proxy)[1]
        assert proxy.refusals.last.status == 401
        assert "secret-" not in repr(proxy)
        ask(proxy)
    assert proxy.refusals.last is None


def test_an_unreachable_api_is_noted():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = proxy_to(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert ask(proxy)[0] == 502
    assert proxy.refusals.last.status is None


@pytest.mark.parametrize("first", [b"data: 1\n\n", b": pinged\n"])
def test_a_stream_arrives_as_it_is_sent_and_a_cut_shows(first):
    received = threading.Event()

    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nC\r\n%b: s\r\n" % first)
            received.wait(30)

    with ModelServer([], Slow) as server, asking(proxy_to(server.url)) as response:
        assert response.read(9) == first
        received.set()
        with pytest.raises(IncompleteRead) as cut:
            response.read()
    assert cut.value.partial == b""  # The unfinished event could end in half a key.


def relayed(proxy, reply, size, content_type="text/event-stream", path="/v1/messages"):
    """What the agent gets of a reply that arrives in chunks of this size."""

    class InChunks(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            chunks = [reply[at : at + size] for at in range(0, len(reply), size)]
            head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n\r\n"
            self.wfile.write(head.encode() + b"".join(b"%x\r\n%b\r\n" % (len(each), each) for each in [*chunks, b""]))

    with ModelServer([], InChunks) as server:
        proxy.base_url = server.url
        with asking(proxy, path) as response:
            return response.read()


LONG, SHORT = "sk-0123456789abcdefghijklmn", "sk-1234"
ERROR = '{"type": "error", "error": {"message": "Für KEY."}}'
ANSWER = '{"type": "message_stop", "text": "Use KEY."}'


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    ("reply", "key", "shown"),
    [
        pytest.param(f"data: {{}}\n\nevent: error\ndata: {ERROR}\n\n", SHORT, "***", id="an event"),
        pytest.param(f"data: {ERROR}\r\n\r\n", SHORT, "***", id="with CRLF"),
        pytest.param(f"data: {ERROR[:-3]}", SHORT, "***", id="cut short"),
        pytest.param(f"\n {ERROR}", SHORT, "***", id="one JSON value"),
        pytest.param("\n" * 7 + ERROR + " " * 200, LONG, "***", id="one JSON value after keep-alive lines"),
        pytest.param(f"data: {ERROR}\r\r", SHORT, "***", id="with CR"),
        pytest.param("event: error\ndata: Not KEY\n\n", LONG, "***", id="an error that is no JSON"),
        pytest.param("<p>Not KEY</p>\n\n", LONG, "***", id="a gateway's page"),
        pytest.param(f"data: {ANSWER}\n\n", SHORT, SHORT, id="a word of a streamed answer"),
        pytest.param(ANSWER, SHORT, SHORT, id="a word of a whole answer"),
    ],
)
def test_a_key_that_a_reply_quotes_stays_out_of_the_sandbox(reply, key, shown, size):
    proxy = proxy_to("http://127.0.0.1")
    proxy.key.secrets = {key}
    assert relayed(proxy, reply.replace("KEY", key).encode(), size).decode() == reply.replace("KEY", shown)
