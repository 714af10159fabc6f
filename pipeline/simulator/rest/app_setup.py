"""What an App that is being set up asks for: its key, and its installation."""

import secrets

from .. import apps
from ..model import Json
from ..nodeids import node_id
from ..wire import Refusal, iso, not_found
from . import shapes
from .router import Call, route


@route("POST /app-manifests/{name}/conversions", 201)
def convert_manifest(call: Call, code: str) -> Json:
    app, pem = apps.exchange_code(call.hub, code)
    return {
        **dict.fromkeys(("created_at", "updated_at"), iso(app.at)),
        "id": app.id,
        "node_id": node_id("App", app.id),
        "slug": app.slug,
        "name": app.name,
        "owner": shapes.owner(call, app.owner),
        "description": app.manifest.get("description"),
        "external_url": app.manifest["url"],
        "html_url": f"{call.request.origin}/apps/{app.slug}",
        "permissions": app.permissions,
        "events": app.manifest.get("default_events", []),
        "client_id": app.client_id,
        "client_secret": secrets.token_hex(20),
        "webhook_secret": secrets.token_hex(20) if "hook_attributes" in app.manifest else None,
        "pem": pem,
    }


@route("GET installation")
def get_installation(call: Call) -> Json:
    if not (app := apps.signer(call.hub, call.request)):
        raise Refusal(401, "A JSON web token could not be decoded")
    if not app.installation:
        raise not_found()
    owner = shapes.owner(call, call.repo)
    return {
        **dict.fromkeys(("created_at", "updated_at"), iso(app.at)),
        **dict.fromkeys(("single_file_name", "suspended_by", "suspended_at")),
        "id": app.installation,
        "app_id": app.id,
        "app_slug": app.slug,
        "account": owner,
        "target_id": owner["id"],
        "target_type": owner["type"],
        "repository_selection": "selected",
        "access_tokens_url": f"{call.request.api}/app/installations/{app.installation}/access_tokens",
        "repositories_url": f"{call.request.api}/installation/repositories",
        "html_url": f"{call.request.origin}/settings/installations/{app.installation}",
        "permissions": app.permissions,
        "events": app.manifest.get("default_events", []),
    }
