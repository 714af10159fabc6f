"""Has each vendor's own library log in. The libraries keep their tokens, and renew them before they expire.

Each function is named after its login in settings/logins.py. It exchanges the OIDC tokens that `id_token` gives, or
without that uses the login that this machine has.
"""

import base64
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from pipeline.settings import AgentSettings

IdToken = Callable[[], str]
Sign = Callable[[str, dict[str, str], bytes], dict[str, str]]  # From an address, headers and a body to more headers.

TIMEOUT = 30
GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def _bearer(token: Callable[[], str]) -> Sign:
    return lambda url, headers, body: {"authorization": f"Bearer {token()}"}


def anthropic(agent: AgentSettings, id_token: IdToken) -> Sign:
    from anthropic.lib.credentials import TokenCache, WorkloadIdentityCredentials

    credentials = WorkloadIdentityCredentials(
        identity_token_provider=id_token,
        federation_rule_id=agent.rule,
        organization_id=agent.organization,
        service_account_id=agent.service_account,
        workspace_id=agent.workspace,
    )
    if address := agent.login_url or agent.base_url:
        credentials.bind_base_url(address.rstrip("/").removesuffix("/v1"))
    tokens = TokenCache(credentials)

    def sign(url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        betas = filter(None, [*headers.get("anthropic-beta", "").split(","), "oauth-2025-04-20"])
        return {"authorization": f"Bearer {tokens.get_token()}", "anthropic-beta": ",".join(dict.fromkeys(betas))}

    return sign


def openai(agent: AgentSettings, id_token: IdToken) -> Sign:
    from openai.auth import WorkloadIdentityAuth

    identity = {
        "identity_provider_id": agent.provider,
        "service_account_id": agent.service_account,
        "provider": {"token_type": "jwt", "get_token": id_token},
    }
    address = {"token_exchange_url": f"{agent.login_url.rstrip('/')}/oauth/token"} if agent.login_url else {}
    return _bearer(WorkloadIdentityAuth(workload_identity=identity, **address).get_token)


def bedrock(agent: AgentSettings, id_token: IdToken | None) -> Sign:
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.config import Config
    from botocore.credentials import AssumeRoleWithWebIdentityCredentialFetcher, DeferredRefreshableCredentials
    from botocore.session import Session

    session = Session()
    regions = {
        each for part in session.get_available_partitions() for each in session.get_available_regions("sts", part)
    }
    if agent.region not in regions and not agent.base_url:  # It would look like a host that is down.
        raise ValueError(f"AWS has no region `{agent.region}`. If it is a new one, give its `base-url` too.")

    def client(service: str, config: Any) -> Any:
        patience = Config(connect_timeout=TIMEOUT, read_timeout=TIMEOUT, retries={"total_max_attempts": 1})
        return session.create_client(service, agent.region, endpoint_url=agent.login_url, config=config.merge(patience))

    if id_token:
        named = {"RoleSessionName": "patch-pipeline"}
        fetcher = AssumeRoleWithWebIdentityCredentialFetcher(client, id_token, agent.role, extra_args=named)
        credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role-with-web-identity")
    elif not (credentials := session.get_credentials()):
        raise LookupError("No credentials were found.")
    service = "bedrock" if agent.cli == "claude" else "bedrock-mantle"

    def sign(url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        request = AWSRequest("POST", url, headers, body)
        SigV4Auth(credentials.get_frozen_credentials(), service, agent.region).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items() if name not in headers}

    return sign


def vertex(agent: AgentSettings, id_token: IdToken | None) -> Sign:
    import google.auth
    from google.auth import identity_pool
    from google.auth.transport.requests import Request

    transport = Request()
    transport.session.hooks["response"].append(_raise_if_down)
    if id_token:
        accounts = f"{agent.login_url or 'https://iamcredentials.googleapis.com'}/v1/projects/-/serviceAccounts"
        credentials = identity_pool.Credentials(
            audience=f"//iam.googleapis.com/{agent.provider}",
            subject_token_type="urn:ietf:params:oauth:token-type:jwt",
            token_url=f"{agent.login_url or 'https://sts.googleapis.com'}/v1/token",
            subject_token_supplier=SimpleNamespace(get_subject_token=lambda context, request: id_token()),
            service_account_impersonation_url=agent.service_account
            and f"{accounts}/{agent.service_account}:generateAccessToken",
            scopes=GOOGLE_SCOPES,
        )
    else:
        credentials, _ = google.auth.default(scopes=GOOGLE_SCOPES)

    def sign(url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        if not credentials.valid:
            credentials.refresh(transport)
        added: dict[str, str] = {}
        credentials.apply(added)  # With the project that pays, for a person's login.
        return added

    return sign


def _raise_if_down(response: Any, **_: object) -> None:
    """Google's errors do not say which status they came with."""
    if response.status_code == 429 or response.status_code >= 500:
        response.raise_for_status()


def azure(agent: AgentSettings, id_token: IdToken | None) -> Sign:
    from azure.identity import ClientAssertionCredential, DefaultAzureCredential, get_bearer_token_provider

    if id_token:
        private = {"authority": agent.login_url, "disable_instance_discovery": True} if agent.login_url else {}
        credential = ClientAssertionCredential(agent.tenant, agent.client, id_token, retry_total=0, **private)
    else:
        credential = DefaultAzureCredential()
    scope = "https://ai.azure.com" if agent.cli == "claude" else "https://cognitiveservices.azure.com"
    return _bearer(get_bearer_token_provider(credential, f"{scope}/.default"))


class BedrockEvents:
    """Turns the binary stream of Bedrock's replies into server-sent events, for the meter."""

    def __init__(self) -> None:
        from botocore.eventstream import EventStreamBuffer

        self._buffer = EventStreamBuffer()
        self.unfinished = 0  # How many of the last bytes belong to a message that is not whole yet.

    def __call__(self, chunk: bytes) -> bytes:
        from botocore.eventstream import ParserError

        self._buffer.add_data(chunk)
        self.unfinished += len(chunk)
        events = []
        try:
            for message in self._buffer:
                self.unfinished -= message.prelude.total_length
                if kind := message.headers.get(":exception-type") or message.headers.get(":error-code"):
                    error = {"type": kind, "message": message.payload.decode(errors="replace")}
                    events.append(json.dumps({"error": error}).encode())
                else:
                    events.append(base64.b64decode(json.loads(message.payload)["bytes"]))
        except (ParserError, ValueError, LookupError, TypeError):
            pass  # The reply then counts as one that broke off.
        return b"".join(b"data: %b\n\n" % event for event in events)
