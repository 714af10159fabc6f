"""What GitHub looks for in a push that it would otherwise take: changed workflows, and secrets."""

from collections.abc import Iterator

from .hub import Hub
from .model import Token
from .objects import TREE

_TIMEOUT = (
    "Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required."
)


def objection(hub: Hub, who: Token, ref: str, new: str) -> tuple[str | None, list[str]]:
    """Why the push is refused, if it is, and the lines that git shows after `remote:`."""
    state = hub.state
    if state.readings.workflow_scan_timeouts and not who.workflows:
        state.readings.workflow_scan_timeouts -= 1
        return _TIMEOUT, []
    if not state.known_secrets:
        return None, []
    pushed = set(hub.objects.ancestors(hub.objects.peel(new))) - set(hub.objects.reachable(state.tips))
    contents = (content for sha in pushed for content in _files(hub, hub.objects.commit(sha).tree))
    if not any(secret.encode() in content for content in contents for secret in state.known_secrets):
        return None, []
    return "push declined due to repository rule violations", [
        f"error: GH013: Repository rule violations found for {ref}.",
        "- GITHUB PUSH PROTECTION",
        "    - Push cannot contain secrets",
        "    (?) To push, remove secret from commit(s) or follow this URL to allow the secret.",
    ]


def _files(hub: Hub, tree: str) -> Iterator[bytes]:
    for mode, sha in hub.objects.tree(tree).values():
        yield from _files(hub, sha) if mode == TREE else [hub.objects.read(sha)[1]]
