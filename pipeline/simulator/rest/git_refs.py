"""Reading and moving refs."""

from .. import refs
from ..model import Json
from ..nodeids import node_id
from ..wire import Refusal, not_found
from .router import Call, route


def _ref(call: Call, ref: str) -> Json:
    sha = call.state.refs[call.repo][ref]
    target = {"type": call.hub.objects.read(sha)[0], "sha": sha, "url": f"{call.url}/git/commits/{sha}"}
    return {"ref": ref, "node_id": node_id("Ref", ref), "url": f"{call.url}/git/{ref}", "object": target}


def _existing_ref(call: Call, name: str) -> str:
    if f"refs/{name}" not in call.state.refs[call.repo]:
        raise not_found() if call.request.method == "GET" else Refusal(422, "Reference does not exist")
    return f"refs/{name}"


def _target(call: Call) -> str:
    if not call.hub.has_commit(sha := call.need("sha", str)):
        raise Refusal(422, "Object does not exist")
    return sha


@route("GET git/refs?(?:/|$){path}", reads="contents", forks=True)
def get_ref(call: Call, name: str) -> Json | list[Json]:
    is_plural = call.request.path.split("/")[5] == "refs"  # That spelling lists all that begin with the name.
    if is_plural and f"refs/{name}" not in call.state.refs[call.repo] and (found := list_refs(call, name)):
        return found
    return _ref(call, _existing_ref(call, name))


@route("GET git/matching-refs/{path}", reads="contents", forks=True)
def list_refs(call: Call, prefix: str) -> list[Json]:
    return [_ref(call, ref) for ref in sorted(call.state.refs[call.repo]) if ref.startswith(f"refs/{prefix}")]


@route("POST git/refs", 201, forks=True)
def create_ref(call: Call) -> Json:
    ref = call.need("ref", str)
    if not ref.startswith("refs/") or ref.count("/") < 2:
        raise Refusal(422, "Reference name must start with 'refs' and contain at least two slashes")
    if ref in call.state.refs[call.repo]:
        raise Refusal(422, "Reference already exists")
    refs.update(call.hub, call.who, call.repo, ref, _target(call))
    return _ref(call, ref)


@route("PATCH git/refs/{path}", forks=True)
def update_ref(call: Call, name: str) -> Json:
    ref, sha = _existing_ref(call, name), _target(call)
    if not call.get("force", bool) and call.state.refs[call.repo][ref] not in call.hub.objects.ancestors(sha):
        raise Refusal(422, "Update is not a fast forward")
    refs.update(call.hub, call.who, call.repo, ref, sha)
    return _ref(call, ref)


@route("DELETE git/refs/{path}", 204, forks=True)
def delete_ref(call: Call, name: str) -> None:
    refs.update(call.hub, call.who, call.repo, _existing_ref(call, name), None)
