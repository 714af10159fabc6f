"""The few web pages that a set-up goes through. Whoever opens one is signed in as `maintainer`."""

import json
import re
from html import escape
from urllib.parse import parse_qsl, urlencode

from . import apps, merging
from .hub import Hub
from .wire import Refusal, Reply, Request, not_found, unmodelled

SIGNED_IN = "maintainer"


def serve(hub: Hub, request: Request) -> Reply:
    try:
        if found := re.fullmatch(r"(?:/organizations/([^/]+))?/settings/apps/new", request.path):
            return _new_app(hub, request, found[1])
        if found := re.fullmatch(r"/apps/([^/]+)/installations/new(?:/permissions)?", request.path):
            return _installation(hub, request, found[1])
        if found := re.fullmatch(rf"/{re.escape(hub.state.repo)}/pull/(\d{{1,9}})", request.path, re.I):
            return _pull_request(hub, request, int(found[1]))
        raise unmodelled(f"the page {request.path}")
    except Refusal as refusal:
        return _page(refusal.message, status=refusal.status)


def _new_app(hub: Hub, request: Request, organization: str | None) -> Reply:
    if request.method != "POST":
        raise unmodelled("registering an App without a manifest")
    if organization and (hub.account(organization) or organization.lower() != hub.state.repo.split("/")[0].lower()):
        raise not_found()
    form = dict(parse_qsl(request.body.decode(errors="replace"), keep_blank_values=True))
    try:
        manifest = dict(json.loads(form["manifest"]))
        apps.check_manifest(manifest)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise Refusal(422, "The configuration does not appear to be a valid GitHub App manifest.") from None
    owner = organization or SIGNED_IN
    if "name" not in form:
        fields = (
            f'<input type="hidden" name="manifest" value="{escape(form["manifest"])}">'
            f'<label>GitHub App name <input name="name" value="{escape(str(manifest.get("name", "")))}"></label>'
        )
        return _page("Create GitHub App", _form(request, f"Create GitHub App for {owner}", fields))
    app = apps.register(hub, owner, form["name"].strip(), manifest)
    if not manifest.get("redirect_url"):
        return _page(f"{app.name} was registered")
    query = {"code": app.code} | {name: value for name, value in request.query.items() if name == "state"}
    return Reply(302, None, {"Location": f"{manifest['redirect_url']}?{urlencode(query)}"})


def _installation(hub: Hub, request: Request, slug: str) -> Reply:
    if not (app := hub.state.apps.get(slug)):
        raise not_found()
    if request.method == "POST":
        apps.install(hub, app)
    if app.installation:
        return _page(f"{app.name} is installed on {hub.state.repo}")
    asked = ", ".join(f"{name}: {level}" for name, level in app.permissions.items())
    return _page(f"Install {app.name} on {hub.state.repo}", _form(request, "Install", f"<p>{escape(asked)}</p>"))


def _pull_request(hub: Hub, request: Request, number: int) -> Reply:
    thread, pull = hub.pull(number)
    if request.method == "POST":
        merging.merge(hub, hub.state.tokens[SIGNED_IN], number, hub.state.merge_methods[0], None, None, None)
    ended = "<p>Merged</p>" if pull.merged_at else "<p>Closed</p>"
    end = _form(request, "Merge pull request") if thread.is_open else ended
    return _page(f"{thread.title} #{number}", f"<pre>{escape(thread.body)}</pre>{end}")


def _form(request: Request, button: str, fields: str = "") -> str:
    return f'<form method="post" action="{escape(request.target)}">{fields} <button>{escape(button)}</button></form>'


def _page(title: str, html: str = "", status: int = 200) -> Reply:
    text = f"<!doctype html><title>Simulated GitHub</title><h1>{escape(title)}</h1>{html}\n"
    return Reply(status, None, {"Content-Type": "text/html; charset=utf-8"}, text.encode())
