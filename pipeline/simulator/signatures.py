"""Signed commits, and the rule that requires them. A checksum stands in for the signature: no key exists."""

import hashlib
import re

from .hub import Hub
from .model import Json, Pull
from .objects import Objects
from .wire import iso

UNSIGNED_COMMITS = "Commits must have verified signatures."
UNSIGNED_REBASE = "Base branch requires signed commits. Rebase merges cannot be automatically signed by GitHub"
_HEADER = re.compile(rb"\ngpgsig (.*(?:\n .*)*)")


def _signature_of(payload: bytes) -> bytes:
    checksum = hashlib.sha256(payload).hexdigest()
    return f"-----BEGIN PGP SIGNATURE-----\n\n{checksum}\n-----END PGP SIGNATURE-----\n".encode()


def sign(objects: Objects, sha: str) -> str:
    """Writes a signed copy of the commit, and returns its SHA."""
    payload = objects.read(sha)[1]
    header = b"\ngpgsig " + _signature_of(payload).replace(b"\n", b"\n ")
    return objects.write("commit", payload.replace(b"\n\n", header + b"\n\n", 1))


def verification(objects: Objects, sha: str) -> Json:
    head, gap, message = objects.read(sha)[1].partition(b"\n\n")
    if not (found := _HEADER.search(head)):
        return {"verified": False, "reason": "unsigned", "signature": None, "payload": None, "verified_at": None}
    signature, payload = found[1].replace(b"\n ", b"\n"), head.replace(found[0], b"") + gap + message
    verified = signature == _signature_of(payload)
    return {
        "verified": verified,
        "reason": "valid" if verified else "unknown_key",
        "signature": signature.decode(errors="replace"),
        "payload": payload.decode(errors="replace"),
        "verified_at": iso(objects.commit(sha).committer.at) if verified else None,
    }


def are_required(hub: Hub, pull: Pull) -> bool:
    return pull.base_ref in hub.state.rules and hub.state.rules[pull.base_ref].signatures


def are_lacking(hub: Hub, pull: Pull) -> bool:
    """Whether a required signature is missing. That blocks even a squash, which would drop the unsigned commit."""
    commits = hub.objects.between(hub.tip(pull.base_ref) or pull.base, pull.head) if are_required(hub, pull) else []
    return not all(verification(hub.objects, sha)["verified"] for sha in commits)
