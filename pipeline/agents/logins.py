"""What the key proxy puts on a request in place of the dummy key: a stored key, or a login's token or signature."""

import logging
import os
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import requests

from pipeline.agents import clouds
from pipeline.agents.clis import display_name, missing_settings, secret_name
from pipeline.agents.install import require_library
from pipeline.agents.outcomes import AgentFailed
from pipeline.agents.refusals import TEMPORARY_STATUSES
from pipeline.sandbox.secrets import MIN_VALUE_CHARS, spellings
from pipeline.settings import AgentSettings
from pipeline.settings.clis import CLIS
from pipeline.settings.logins import ID_TOKEN_BEARER, ID_TOKEN_URL, Login
from pipeline.settings.values import named

# Where the clouds' own tools look for what the settings leave out.
VARIABLES: dict[str, dict[str, tuple[str, ...]]] = {
    "bedrock": {"region": ("AWS_REGION", "AWS_DEFAULT_REGION")},
    "vertex": {"project": ("GOOGLE_CLOUD_PROJECT",), "region": ("GOOGLE_CLOUD_LOCATION",)},
}
# Five libraries report an outage in five ways, but each names it in the class or the text of some error.
_DOWN_CLASSES = re.compile(r"Connect|Timeout|Transport|Protocol|ServiceRe(quest|sponse)")
_DOWN_TEXTS = re.compile(r"status (429|5\d\d)|Throttling|IDPCommunicationError|temporarily_unavailable")


class LoginFailed(Exception):
    def __init__(self, said: str, remedy: str | None) -> None:
        super().__init__(said)
        self.remedy = remedy  # None for an outage.


@dataclass
class Key:
    """A stored key, or none for a server that needs none."""

    header: str = "authorization"
    value: str = field(default="", repr=False)
    secrets: set[str] = field(default_factory=set, repr=False)
    place: tuple[str, ...] = ()  # The settings from which a cloud's host is made.

    def sign(self, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        return {self.header: self.value} if self.value else {}

    def renew(self) -> bool:
        return False

    def scrub(self, text: str, min_chars: int = 0) -> str:
        """Removes each secret of at least `min_chars` from the text, as some vendors quote the key in an error."""
        secrets = {secret for secret in self.secrets.copy() if len(secret) >= min_chars}  # A renewal adds to them.
        forms = {*secrets, *(secret.replace("/", "\\/") for secret in secrets)}  # As some JSON has it.
        forms.update(*(spellings(secret) for secret in secrets if len(secret) >= MIN_VALUE_CHARS))
        for form in sorted(forms, key=len, reverse=True):
            text = text.replace(form, "***")
        return text


class CloudLogin(Key):
    def __init__(self, agent: AgentSettings, login: Login, keys: Mapping[str, str] | None) -> None:
        """`keys` has the means to ask for OIDC tokens. Without it, the machine's own login is used."""
        super().__init__(secrets={keys[ID_TOKEN_URL], keys[ID_TOKEN_BEARER]} if keys else set(), place=login.place)
        self._agent, self._login, self._keys = agent, login, keys
        self._sign: clouds.Sign | None = None
        self._lock = threading.Lock()
        # A library would print a refusal as it came, with any token that it quotes.
        logging.getLogger(login.module.partition(".")[0]).addHandler(logging.NullHandler())

    def sign(self, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        with self._lock:
            try:
                log_in = getattr(clouds, self._login.name)
                self._sign = self._sign or log_in(self._agent, self._id_token if self._keys else None)
                added = self._sign(url, headers, body)
            except Exception as error:
                raise LoginFailed(str(error), None if _is_outage(error) else self._remedy()) from None
            tokens = (added.get("authorization", "").partition("Bearer ")[2], added.get("x-amz-security-token"))
            self.secrets = self.secrets | set(filter(None, tokens))
        return added

    def renew(self) -> bool:
        with self._lock:
            self._sign = None
        return True

    def _id_token(self) -> str:
        """Returns a new token each time, as Anthropic takes each only once."""
        assert self._keys
        bearer = {"authorization": f"Bearer {self._keys[ID_TOKEN_BEARER]}"}
        reply = requests.get(
            self._keys[ID_TOKEN_URL],
            params={"audience": self._agent.token_audience},
            headers=bearer,
            auth=lambda request: request,  # Not a login from ~/.netrc.
            timeout=clouds.TIMEOUT,
        )
        if not reply.ok:
            raise ValueError(f"GitHub answered the request for an OIDC token with status {reply.status_code}.")
        token = str(reply.json()["value"])
        self.secrets = self.secrets | {token}
        return token

    def _remedy(self) -> str:
        login = self._login
        if not self._keys:
            return f"On a laptop, {login.by_hand}. In a workflow, give the agent {named(login.identity)}."
        policy = "the trust policy is the one that `pipeline init` prints"
        return f"Check the agent's {named((*login.identity, *login.place))}, and that {policy}."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _is_outage(error: Exception) -> bool:
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        aws = response.get("ResponseMetadata", {}).get("HTTPStatusCode") if isinstance(response, dict) else None
        status = aws or getattr(cause, "status_code", None) or getattr(response, "status_code", None) or 0
        is_named = _DOWN_CLASSES.search(type(cause).__name__) or _DOWN_TEXTS.search(str(cause))
        if is_named or status in TEMPORARY_STATUSES or status >= 500:
            return True
    return False


def located(agent: AgentSettings) -> AgentSettings:
    """Returns the settings with the environment's region and project, or raises if one is missing."""
    found = {
        key: getattr(agent, key) or next(filter(None, map(os.environ.get, names)), None)
        for key, names in VARIABLES.get(agent.auth, {}).items()
    }
    if agent.auth == "vertex":
        found["region"] = found["region"] or "global"
    agent = agent.model_copy(update=found)
    if missing := missing_settings(agent):
        raise _fault(f"{display_name(agent)} needs {named(missing)} here. Add that to the agent's settings.")
    return agent


def model_url(agent: AgentSettings) -> str:
    """Returns where the agent's requests go."""
    region = agent.region or ""
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    host = hosts.get(region, f"{region}-aiplatform") + ".googleapis.com"
    default = agent.wire_format.base_url.format(**vars(agent), vertex_host=host)
    if not agent.base_url:
        return default
    # A bare host takes the usual path, as in http://localhost:11434. Codex's gateways have always been taken as given.
    is_bare = not urlsplit(agent.base_url).path.strip("/") and (agent.login or agent.cli != "codex")
    return agent.base_url.rstrip("/") + (urlsplit(default).path if is_bare else "")


def key_for(agent: AgentSettings, keys: Mapping[str, str]) -> Key:
    if not (login := agent.login):
        return _stored_key(agent, keys)
    missing = tuple(key for key in login.identity if not getattr(agent, key))
    # A runner of one's own may have a login, as a laptop has. Settings that name an identity never fall back on that.
    has_token = bool(keys.get(ID_TOKEN_URL) and keys.get(ID_TOKEN_BEARER))
    is_federated = (has_token or os.environ.get("GITHUB_ACTIONS") == "true") and (
        agent.auth == "oidc" or missing != login.identity
    )
    if is_federated and missing:
        raise _fault(f"`auth: {agent.auth}` needs {named(missing)} in a workflow. Add that to the agent's settings.")
    if is_federated and not has_token:
        remedy = "Run `pipeline init` and push what it writes, or give the agent's job `id-token: write`."
        raise _fault(f"This job may not ask for the OIDC token that `auth: {agent.auth}` needs. {remedy}")
    if not is_federated and agent.auth == "oidc":
        return _stored_key(agent, keys)
    require_library(login)
    return CloudLogin(agent, login, keys if is_federated else None)


def _stored_key(agent: AgentSettings, keys: Mapping[str, str]) -> Key:
    cli, name = CLIS[agent.cli or ""], secret_name(agent)
    if agent.auth == "oauth" and not cli.oauth_token:
        raise _fault(
            f"{cli.title} cannot use `auth: oauth`. Use `auth: api-key`, or `auth: bearer` with a gateway's `base-url`."
        )
    key = keys.get(name, "").strip()
    if not key and cli.key_is_optional and agent.base_url:
        return Key()
    if not key:
        remedy = "Add it as a repository secret and pass it to the agent's job; on a laptop, export it."
        if agent.login:
            remedy = "Export it: only a workflow has the token for `auth: oidc`."
        raise _fault(f"{cli.title} needs {name}, which is not set. {remedy}")
    if not (key.isascii() and key.isprintable()):
        raise _fault(f"{name} holds a line break or another stray character. Set it again.")
    header = cli.wire_format.key_header if agent.auth in ("api-key", "oidc") else "authorization"
    return Key(header, f"Bearer {key}" if header == "authorization" else key, {key})


def _fault(message: str) -> AgentFailed:
    return AgentFailed(message, transient=False)
