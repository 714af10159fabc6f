"""Apps from a manifest, secrets and variables."""

import json
from urllib.parse import urlencode

import jwt
import pytest

from pipeline.simulator import apps
from pipeline.simulator.wire import Request

MANIFEST = {"url": "https://example.com", "redirect_url": "http://127.0.0.1:1/back"}


def submit(sim, name, manifest=MANIFEST, owner="/organizations/acme"):
    form = urlencode({"name": name, "manifest": json.dumps(manifest)}).encode()
    return sim.handle(Request("POST", f"{owner}/settings/apps/new?state=abc", {}, form))


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"name": "Patch Pipeline"}, "already taken"),
        ({"name": "x" * 35}, "longer than 34"),
        ({"name": "a", "manifest": MANIFEST | {"hook_attributes": {"active": False}}}, "supplied"),
        ({"name": "a", "manifest": [1]}, "valid GitHub App manifest"),
        ({"name": "a", "owner": "/organizations/other"}, "Not Found"),
    ],
)
def test_registrations_that_are_refused(sim, given, said):
    assert said in submit(sim, **given).body.decode()
    assert not sim.state.apps


def test_a_code_works_once_and_for_an_hour(sim):
    location = submit(sim, "One").headers["Location"]
    submit(sim, "Two")
    one, two = (f"/app-manifests/{app.code}/conversions" for app in sim.state.apps.values())
    assert location == f"{MANIFEST['redirect_url']}?code={sim.state.apps['one'].code}&state=abc"
    assert [sim.request(None, "POST", one).status for _ in range(2)] == [201, 404]
    sim.advance(3601)
    assert sim.request(None, "POST", two).status == 404


def test_only_the_app_learns_whether_it_is_installed(sim):
    app, pem = apps.exchange_code(sim.hub, apps.register(sim.hub, "acme", "One", MANIFEST).code)
    token = jwt.encode({"iss": app.client_id, "iat": sim.now, "exp": sim.now + 60}, pem, "RS256")
    assert sim.request(token, "GET", "installation").status == 404
    apps.install(sim.hub, app)
    assert [sim.request(each, "GET", "installation").status for each in (token, "maintainer", "app")] == [200, 401, 401]
    sim.advance(61)
    assert sim.request(token, "GET", "installation").status == 401


def test_a_secret_must_be_sealed_by_a_writer(sim):
    unsealed = {
        "key_id": sim.rest("maintainer", "GET", "actions/secrets/public-key")["key_id"],
        "encrypted_value": "YQ==",
    }
    statuses = [
        sim.request(each, "PUT", "actions/secrets/A", unsealed).status for each in ("maintainer", "triager", "bot")
    ]
    assert (statuses, sim.state.secrets) == ([422, 403, 403], [])
