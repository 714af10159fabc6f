"""The logins, with the vendors' real libraries. Those look for metadata services and their vendors' hosts, so
test_logins.py runs this file in a network namespace that has nothing but loopback."""

import json
import re
import socket
import time
from datetime import datetime
from pathlib import Path

import pytest

from pipeline.agents.adapter import Invocation
from pipeline.agents.clis import adapter_for
from pipeline.agents.faults import refused
from pipeline.agents.logins import located
from pipeline.agents.meter import Meter
from pipeline.agents.outcomes import ModelUnavailable
from pipeline.agents.run import _proxy
from pipeline.agents.transcript import Transcript
from pipeline.settings import AgentSettings, Price
from tests import tools
from tests.agents.harness import MODELS, RESULT, run
from tests.agents.model_server import Answer, ModelServer, Refuse, Say, Shell, bedrock_frame
from tests.agents.test_logins import LOGINS, PROVIDER
from tests.agents.test_meter import STREAMS, serving
from tests.agents.test_proxy import ask, relayed
from tests.agents.token_server import AWS_SECRET, TokenServer
from tests.sandbox.fixtures import write

assert not Path("/proc/net/route").read_text().splitlines()[1:], "Run this file through test_logins.py."

each_login = pytest.mark.parametrize("name", LOGINS)
VERTEX = "/v1/projects/acme-ai/locations/europe-west1"
BEDROCK_MODEL = "eu.anthropic.claude-opus-5-6"
PATHS = {
    "anthropic": "/v1/messages",
    "openai": "/responses",
    "bedrock": f"/model/{BEDROCK_MODEL}/invoke-with-response-stream",
    "vertex": "/projects/another/locations/us/publishers/anthropic/models/claude-opus-5-6:streamRawPredict",
    "azure": "/v1/messages",
}


@pytest.fixture
def tokens(tmp_path, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "AWS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(tmp_path / "loopback.pem"))
    monkeypatch.setenv("HOME", str(tmp_path))
    with TokenServer(tmp_path / "loopback.pem") as server:
        yield server


def agent(name, tokens, url, **changes):
    return {**LOGINS[name], "login-url": tokens.url, "base-url": url, **changes}


def proxy_of(settings, keys):
    settings = located(AgentSettings.model_validate(settings))
    return settings, _proxy(settings, keys)


def token_of(request):
    return request.headers.get("x-amz-security-token") or request.headers["authorization"].removeprefix("Bearer ")


def assert_signed(request, service, url, key="ASIAEXAMPLE"):
    """Signs what arrived, as the server would."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    form = (
        rf"AWS4-HMAC-SHA256 Credential={key}/\d+/eu-west-1/{service}/aws4_request, SignedHeaders=(\S+), Signature=(\w+)"
    )
    names, signature = re.fullmatch(form, request.headers["authorization"]).groups()
    again = AWSRequest(
        "POST", url + request.path, {name: request.headers[name] for name in names.split(";")}, request.raw
    )
    again.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key, AWS_SECRET), service, "eu-west-1")
    assert signature == signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)


@pytest.mark.parametrize(
    ("name", "audience", "path", "sent"),
    [
        ("anthropic", "https://api.anthropic.com", "/v1/oauth/token", {"assertion", "fdrl_1", "org-1"}),
        ("openai", "https://api.openai.com/v1", "/oauth/token", {"subject_token", "idp_1", "svc_1"}),
        ("bedrock", "sts.amazonaws.com", "/", {"WebIdentityToken", LOGINS["bedrock"]["role"]}),
        ("vertex", f"https://iam.googleapis.com/{PROVIDER}", "/v1/token", {f"//iam.googleapis.com/{PROVIDER}"}),
        ("azure", "api://AzureADTokenExchange", "/tenant-1/oauth2/v2.0/token", {"client_assertion", "client-1"}),
    ],
)
def test_a_token_is_exchanged_once_and_again_if_it_is_refused(name, audience, path, sent, tokens):
    with ModelServer([Say("a"), Say("b"), Refuse(401), Say("c")]) as model:
        _, proxy = proxy_of(agent(name, tokens, model.url), tokens.keys)
        assert [ask(proxy, PATHS[name])[0] for _ in range(3)] == [200] * 3
    first, second = tokens.requests
    assert (tokens.audiences, first.path) == ([audience] * 2, path)
    assert sent | {"secret-jwt-1"} <= {*first.body, *first.strings().split("\n")} and "secret-jwt-2" in second.strings()
    assert [token_of(each) for each in model.requests] == ["secret-token-1"] * 3 + ["secret-token-2"]
    assert "dummy" not in str(model.requests) and "another" not in model.requests[0].path
    assert proxy.meter.usage[0].input == 3000


@each_login
def test_a_token_that_expires_is_renewed(name, tokens):
    tokens.seconds = 1
    with ModelServer([Say("a")]) as model:
        _, proxy = proxy_of(agent(name, tokens, model.url), tokens.keys)
        if name == "bedrock":  # Its library refuses a token that has expired on arrival.
            tokens.seconds = 60
        ask(proxy, PATHS[name])
        time.sleep(0.5 * (name == "openai"))
        assert ask(proxy, PATHS[name])[0] == 200
    assert len({token_of(each) for each in model.requests}) == 2


@each_login
@pytest.mark.parametrize(
    ("trouble", "is_outage"), [(400, False), (403, False), (429, True), (503, True), ("github", True), ("deaf", True)]
)
def test_a_login_that_is_refused_is_a_lasting_fault_and_one_that_is_down_an_outage(name, trouble, is_outage, tokens):
    changes = {"login-url": "https://127.0.0.1:1"} if trouble == "deaf" else {}
    tokens.status, tokens.github_status = (200, 502) if trouble == "github" else (trouble, 200)
    settings, proxy = proxy_of(agent(name, tokens, "http://127.0.0.1:1", **changes), tokens.keys)
    _, told = ask(proxy, PATHS[name])
    failure = refused(settings, proxy.refusals.last)
    assert (isinstance(failure, ModelUnavailable), proxy.refusals.should_give_up) == (is_outage, not is_outage), failure
    assert "could not log in" in str(failure) and ("trust policy" in str(failure)) != is_outage
    assert "secret-" not in f"{failure} {told}" and proxy.meter.cost == 0


@each_login
def test_a_model_that_is_refused_names_the_settings_and_the_cap_holds(name, tokens):
    with ModelServer([Refuse(403, "Not secret-token-1, nor secret-token-2.")] * 2 + [Say("a")]) as model:
        settings, proxy = proxy_of(agent(name, tokens, model.url), tokens.keys)
        proxy.meter = Meter(price=Price(input=1000, output=0), budget_usd=1)
        assert "Not ***, nor ***." in ask(proxy, PATHS[name])[1]
        assert re.search(r"does not let this login use the model.*`model`", str(refused(settings, proxy.refusals.last)))
        assert [ask(proxy, PATHS[name])[0] for _ in range(2)] == [200, 402]


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("bedrock", {"region": "eu-wset-1"}, "AWS has no region `eu-wset-1`"),
        ("azure", {}, "There is no such host. Check the agent's `resource`, `base-url`"),
        ("anthropic", {}, "This may pass"),  # No setting is part of the vendor's own host.
    ],
)
def test_a_wrong_place_is_a_lasting_fault(name, changes, words, tokens, monkeypatch):
    def resolve(host, *rest, real=socket.getaddrinfo):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(host, *rest)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    settings, proxy = proxy_of(agent(name, tokens, None, **changes), tokens.keys)
    ask(proxy, PATHS[name])
    failure = refused(settings, proxy.refusals.last)
    assert words in str(failure) and failure.transient == (name == "anthropic")


@pytest.mark.parametrize(("exception", "is_outage"), [("throttlingException", True), ("validationException", False)])
def test_an_error_inside_bedrocks_stream(exception, is_outage, tokens):
    body = bedrock_frame(STREAMS["claude"][0]) + bedrock_frame({"message": "No."}, exception)
    with serving(body, {"content-type": "application/vnd.amazon.eventstream"}) as model:
        _, proxy = proxy_of(agent("bedrock", tokens, model.url), tokens.keys)
        assert ask(proxy, PATHS["bedrock"]) == (200, body.decode(errors="replace"))
    assert (proxy.refusals.last.is_outage, proxy.meter.usage[0].input) == (is_outage, 1200)


@pytest.mark.parametrize("size", [1, 50])
def test_an_error_inside_bedrocks_stream_does_not_hand_the_token_to_the_agent(size, tokens):
    _, proxy = proxy_of(agent("bedrock", tokens, "http://127.0.0.1"), tokens.keys)
    proxy.key.secrets.add("sk-1234")
    body = bedrock_frame(STREAMS["claude"][0]) + bedrock_frame({"message": "Not sk-1234."}, "validationException")
    got = relayed(proxy, body, size, "application/vnd.amazon.eventstream", PATHS["bedrock"])
    assert got == body.replace(b"sk-1234", b"***")


def test_an_error_inside_a_reply_does_not_hand_the_token_to_the_agent(tokens):
    error = {"type": "error", "error": {"message": "Für secret-token-1."}}
    with serving(f"data: {json.dumps(error, ensure_ascii=False)}\n\n".encode(), {}) as model:
        _, proxy = proxy_of(agent("anthropic", tokens, model.url), tokens.keys)
        assert "Für ***." in ask(proxy, PATHS["anthropic"])[1]
    assert "secret-" not in proxy.refusals.last.text


def test_google_acts_as_a_service_account(tokens):
    with ModelServer([Say("a")]) as model:
        settings = agent("vertex", tokens, model.url, **{"service-account": "agent@acme.example"})
        ask(proxy_of(settings, tokens.keys)[1], PATHS["vertex"])
    assert tokens.requests[1].path == "/v1/projects/-/serviceAccounts/agent@acme.example:generateAccessToken"
    assert (token_of(tokens.requests[1]), token_of(model.requests[0])) == ("secret-token-1", "secret-token-2")


@pytest.mark.parametrize("name", ["bedrock", "vertex", "azure"])
def test_on_a_laptop_the_ordinary_login_is_used(name, tokens, tmp_path, monkeypatch):
    no_metadata = {"AZURE_TOKEN_CREDENTIALS": "dev", "NO_GCE_CHECK": "true", "AWS_EC2_METADATA_DISABLED": "true"}
    for variable, value in no_metadata.items():
        monkeypatch.setenv(variable, value)
    with ModelServer([Say("a")]) as model:
        settings, proxy = proxy_of(agent(name, tokens, model.url), {})
        ask(proxy, PATHS[name])
        failure = refused(settings, proxy.refusals.last)
        assert f"On a laptop, {settings.login.by_hand}" in str(failure) and not failure.transient

        write(tmp_path / ".aws/credentials", f"[default]\naws_access_key_id=MINE\naws_secret_access_key={AWS_SECRET}")
        google = {"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "r"}
        write(tmp_path / ".config/gcloud/application_default_credentials.json", json.dumps(google))
        monkeypatch.setattr("google.oauth2.credentials._GOOGLE_OAUTH2_TOKEN_ENDPOINT", tokens.url)
        azure = json.dumps({"accessToken": "secret-token-1", "expires_on": int(datetime.now().timestamp()) + 3600})
        monkeypatch.setenv("PATH", str(write(tmp_path / "bin/az", f"#!/bin/sh\necho '{azure}'", 0o755).parent))
        assert ask(proxy_of(agent(name, tokens, model.url), {})[1], PATHS[name])[0] == 200
    if name == "bedrock":
        assert_signed(model.requests[0], "bedrock", model.url, key="MINE")
    else:
        assert token_of(model.requests[0]) == "secret-token-1"
    assert not tokens.audiences


def _sdk_request(name, cli, model):
    """Returns the request that the vendor's own client makes, or None if it has no client for this route."""
    import anthropic
    import httpx2
    import openai
    from openai import providers

    seen = []

    def note(request):
        seen.append(request)
        return httpx2.Response(400)

    common = {"http_client": httpx2.Client(transport=httpx2.MockTransport(note)), "max_retries": 0}
    place = {"region": "europe-west1", "project_id": "acme-ai", "access_token": "t"}
    client = {
        ("anthropic", "claude"): lambda: anthropic.Anthropic(auth_token="t", **common),
        ("bedrock", "claude"): lambda: anthropic.AnthropicBedrock(aws_region="eu-west-1", api_key="t", **common),
        ("vertex", "claude"): lambda: anthropic.AnthropicVertex(**place, **common),
        ("azure", "claude"): lambda: anthropic.AnthropicFoundry(
            resource="acme", azure_ad_token_provider=lambda: "t", **common
        ),
        ("openai", "codex"): lambda: openai.OpenAI(api_key="t", **common),
        ("bedrock", "codex"): lambda: openai.OpenAI(
            provider=providers.bedrock(region="eu-west-1", api_key="t"), **common
        ),
        ("vertex", "codex"): lambda: openai.OpenAI(
            provider=providers.vertex(project="acme-ai", location="europe-west1", token_provider=lambda: "t"), **common
        ),
    }.get((name, "codex" if cli == "opencode" and name != "vertex" else cli))
    if not client:
        return None
    with pytest.raises((anthropic.BadRequestError, openai.BadRequestError)):
        if cli == "claude":
            client().messages.create(model=model, max_tokens=1, messages=[], stream=True)
        elif cli == "opencode":
            client().chat.completions.create(model=model, messages=[], stream=True)
        else:
            client().responses.create(model=model, input="", stream=True)
    return seen[0]


# These CLIs start in the same way under every login, so the request that one has made is sent on its other routes.
OTHER_ROUTES = {
    "codex": {
        "openai": "/v1/responses",
        "vertex": f"{VERTEX}/publishers/openai/v1/responses",
        "azure": "/openai/v1/responses",
    },
    "opencode": {
        "openai": "/v1/chat/completions",
        "vertex": f"{VERTEX}/endpoints/openapi/chat/completions",
        "azure": "/openai/v1/chat/completions",
    },
}


def launch_of(settings, folder):
    invocation = Invocation(
        AgentSettings.model_validate(settings), RESULT, True, folder, folder, "url", "dummy", "Fix."
    )
    return adapter_for(settings["cli"]).launch(invocation)


def assert_as_the_vendors_client(name, settings, ours, path, tokens):
    assert ours.path.partition("?")[0] == path and "dummy" not in str(ours.headers)
    assert token_of(ours) == f"secret-token-{len(tokens.requests)}"
    assert ("oauth-2025-04-20" in ours.headers.get("anthropic-beta", "")) == (name == "anthropic")
    if theirs := _sdk_request(name, settings["cli"], settings["model"]):
        host = proxy_of({**settings, "base-url": None}, tokens.keys)[1].base_url.split("/")[2]
        assert (theirs.url.host, theirs.url.path) == (host, path)
        their_body = json.loads(theirs.content)
        assert all(ours.body.get(key) == their_body.get(key) for key in ("model", "stream"))
        assert ("anthropic_version" in ours.body) == ("anthropic_version" in their_body)  # Each names its own.


@pytest.mark.parametrize(
    ("name", "cli", "path"),
    [
        ("anthropic", "claude", "/v1/messages"),
        ("bedrock", "claude", PATHS["bedrock"]),
        ("bedrock", "codex", "/openai/v1/responses"),
        ("bedrock", "opencode", "/openai/v1/chat/completions"),
        ("vertex", "claude", f"{VERTEX}/publishers/anthropic/models/claude-opus-5-6:streamRawPredict"),
        ("vertex", "gemini", f"{VERTEX}/publishers/google/models/{MODELS['gemini']}:streamGenerateContent"),
        ("azure", "claude", "/anthropic/v1/messages"),
    ],
)
def test_a_real_cli_asks_as_the_vendors_client_does_and_holds_nothing(
    name, cli, path, tokens, sandbox_of, tmp_path, monkeypatch
):
    tools.need(cli)
    for key, value in tokens.keys.items():
        monkeypatch.setenv(key, value)
    model_name = BEDROCK_MODEL if (name, cli) == ("bedrock", "claude") else MODELS[cli]
    sandbox, meter, transcript = sandbox_of("bubblewrap"), Meter(), Transcript(tmp_path / "transcript")
    with ModelServer([Shell("env > seen; cat /proc/[0-9]*/environ >> seen"), Answer({"summary": "Fixed."})]) as model:
        settings = agent(name, tokens, model.url, cli=cli, model=model_name)
        assert run(settings, sandbox, transcript, keys=tokens.keys, meter=meter) == {"summary": "Fixed."}

    ours, seen = model.requests[0], (sandbox.worktree / "seen").read_text()
    assert "PIPELINE_TASK=fix" in seen and not re.search(
        "secret-|ACTIONS_ID", seen + (tmp_path / "transcript").read_text()
    )
    assert (len(model.requests), len(tokens.requests), meter.usage[0].input) == (2, 1, 2000) and meter.cost > 0
    if name == "bedrock":
        assert_signed(ours, "bedrock" if cli == "claude" else "bedrock-mantle", model.url)
    assert_as_the_vendors_client(name, settings, ours, path, tokens)

    for other_name, other_path in OTHER_ROUTES.get(cli, {}).items():
        with ModelServer([Say("a")]) as model:
            other = agent(other_name, tokens, model.url, cli=cli, model=model_name)
            assert launch_of(other, tmp_path) == launch_of(settings, tmp_path)
            _, proxy = proxy_of(other, tokens.keys)
            assert ask(proxy, path.removeprefix("/openai/v1"), body=ours.raw)[0] == 200
        assert proxy.meter.usage[0].input == 1000 and proxy.meter.cost > 0
        assert_as_the_vendors_client(other_name, other, model.requests[0], other_path, tokens)
