"""Writing the secrets and variables of Actions."""

import base64
import hashlib
import re

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, SealedBox

from ..model import Json
from ..wire import Refusal, Reply, not_found
from .router import Call, route

KEY_ID = "3380204578043523366"


def _repository_key(call: Call) -> PrivateKey:
    return PrivateKey(hashlib.sha256(call.repo.encode()).digest())


def _writable_name(call: Call, kind: str, name: str) -> str:
    call.hub.require(call.who, "write", kind)
    if not re.fullmatch(r"(?!GITHUB_)[A-Z_][A-Z0-9_]*", name.upper()):
        raise Refusal(422, "Names can only contain alphanumeric characters or underscores, and not start with GITHUB_.")
    return name.upper()


@route("GET actions/secrets/public-key", reads="secrets")
def get_public_key(call: Call) -> Json:
    return {"key_id": KEY_ID, "key": base64.b64encode(bytes(_repository_key(call).public_key)).decode()}


@route("PUT actions/secrets/{name}")
def put_secret(call: Call, name: str) -> Reply:
    name, state = _writable_name(call, "secrets", name), call.state
    if call.need("key_id", str) != KEY_ID:
        raise Refusal(422, "Bad request: the key_id is not that of the repository's public key")
    try:
        sealed = base64.b64decode(call.need("encrypted_value", str))
        state.secret_values[name] = SealedBox(_repository_key(call)).decrypt(sealed).decode()
    except (CryptoError, ValueError):
        raise Refusal(422, "Bad request: validation failed due to an improperly encrypted secret") from None
    call.hub.record(call.who.login, "SecretSet", name=name)
    if name in state.secrets:
        return Reply(204)
    state.secrets.append(name)
    return Reply(201, {})


@route("POST actions/variables", 201)
def create_variable(call: Call) -> Json:
    name = _writable_name(call, "variables", call.need("name", str))
    if name in call.state.variables:
        raise Refusal(409, "Already exists - Variable already exists")
    _set_variable(call, name)
    return {}


@route("PATCH actions/variables/{name}", 204)
def update_variable(call: Call, name: str) -> None:
    _set_variable(call, _existing_variable(call, name))


@route("DELETE actions/variables/{name}", 204)
def delete_variable(call: Call, name: str) -> None:
    del call.state.variables[_existing_variable(call, name)]
    call.hub.record(call.who.login, "VariableDeleted", name=name.upper())


def _existing_variable(call: Call, name: str) -> str:
    if _writable_name(call, "variables", name) not in call.state.variables:
        raise not_found()
    return name.upper()


def _set_variable(call: Call, name: str) -> None:
    call.state.variables[name] = call.need("value", str)
    call.hub.record(call.who.login, "VariableSet", name=name)
