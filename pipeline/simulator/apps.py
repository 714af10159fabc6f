"""GitHub Apps: registering one from a manifest, installing it, and knowing it by its key.

See https://docs.github.com/apps/sharing-github-apps/registering-a-github-app-from-a-manifest.
"""

import re
import secrets
from contextlib import suppress

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from .hub import Hub
from .model import Account, App, Json, Token
from .wire import Refusal, Request, not_found

MAX_NAME_CHARS = 34
CODE_SECONDS = 3600
MAX_JWT_SECONDS = 600


def check_manifest(manifest: Json) -> None:
    for part in (manifest, manifest.get("hook_attributes", manifest)):  # Even an inactive webhook needs its address.
        if not part.get("url"):
            raise Refusal(422, 'Invalid GitHub App configuration. Error "url" wasn\'t supplied.')


def register(hub: Hub, owner: str, name: str, manifest: Json) -> App:
    """Register an App. It has no key until its code is exchanged."""
    check_manifest(manifest)
    slug = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")
    if not slug or len(name) > MAX_NAME_CHARS:
        raise Refusal(422, f"Name cannot be blank, or longer than {MAX_NAME_CHARS} characters")
    if hub.account(f"{slug}[bot]") or hub.account(slug):
        raise Refusal(422, "Name is already taken")
    app = App(
        hub.new_id(), slug, name, owner, hub.now, manifest, f"Iv23li{secrets.token_hex(7)}", secrets.token_hex(20)
    )
    hub.state.apps[slug] = app
    hub.state.accounts[app.login] = Account(app.login, hub.new_id())
    hub.record(None, "AppRegistered", slug=slug, owner=owner)
    return app


def exchange_code(hub: Hub, code: str) -> tuple[App, str]:
    """Return the App and its private key, of which GitHub keeps only the public half. A code works once."""
    app = next((each for each in hub.state.apps.values() if each.code == code and not each.public_key), None)
    if not app or hub.now > app.at + CODE_SECONDS:
        raise not_found()
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    app.public_key = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo).decode()
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    return app, private.decode()


def install(hub: Hub, app: App) -> None:
    """Install the App on the repository. The token `app` is this installation's from now on."""
    if app.owner.lower() != hub.state.repo.partition("/")[0].lower() and not app.manifest.get("public"):
        raise Refusal(422, "A private App can only be installed on the account that owns it.")
    app.installation = app.installation or hub.new_id()
    hub.state.tokens["app"] = Token(app.login, dict(app.permissions), "workflows" in app.permissions)
    hub.record(None, "AppInstalled", slug=app.slug)


def signer(hub: Hub, request: Request) -> App | None:
    """The App whose key signed the request's JSON web token, if that is valid now."""
    if not request.headers.get("authorization", "").lower().startswith("bearer "):
        return None
    for app in (each for each in hub.state.apps.values() if each.public_key):
        with suppress(jwt.InvalidTokenError):  # The times are held to the simulator's clock, not the machine's.
            options: Json = {"verify_exp": False, "verify_iat": False, "require": ["exp", "iat", "iss"]}
            claims = jwt.decode(request.token or "", app.public_key, ["RS256"], options=options)  # type: ignore[arg-type]
            is_current = claims["iat"] <= hub.now < claims["exp"] <= hub.now + MAX_JWT_SECONDS
            if is_current and str(claims["iss"]) in (app.client_id, str(app.id)):
                return app
    return None
