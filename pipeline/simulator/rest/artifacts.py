"""A run's artifacts: https://docs.github.com/en/rest/actions/artifacts"""

import base64

from .. import workflows
from ..model import Artifact, Json
from ..nodeids import node_id
from ..wire import Refusal, Reply, iso, not_found
from .router import Call, route


def _shape(call: Call, artifact: Artifact) -> Json:
    url = f"{call.url}/actions/artifacts/{artifact.id}"
    return {
        "id": artifact.id,
        "node_id": node_id("Artifact", artifact.id),
        "name": artifact.name,
        "size_in_bytes": len(base64.b64decode(artifact.archive)),
        "url": url,
        "archive_download_url": f"{url}/zip",
        "expired": call.hub.now >= artifact.expires,
        "expires_at": iso(artifact.expires),
        **dict.fromkeys(("created_at", "updated_at"), iso(artifact.at)),
    }


def _find(call: Call, artifact_id: int) -> Artifact:
    if not (artifact := call.state.artifacts.get(artifact_id)):
        raise not_found()
    if call.hub.now >= artifact.expires:
        raise Refusal(410, "Artifact has expired")
    return artifact


@route("GET actions/runs/{n}/artifacts", reads="actions")
def list_artifacts(call: Call, run_id: int) -> Json:
    run, name = workflows.get(call.hub, run_id), call.get("name", str)
    found = [each for each in call.state.artifacts.values() if each.run == run.id and name in (None, each.name)]
    return {"total_count": len(found), "artifacts": call.listing(found, _shape)}


@route("GET actions/artifacts/{n}/zip", reads="actions")
def get_archive(call: Call, artifact_id: int) -> Reply:
    return Reply(302, None, {"Location": f"{call.request.origin}/_sim/artifacts/{_find(call, artifact_id).id}"})


@route("GET /_sim/artifacts/{n}")
def download_archive(call: Call, artifact_id: int) -> Reply:
    return Reply(200, None, {"Content-Type": "application/zip"}, base64.b64decode(_find(call, artifact_id).archive))
