"""Global node ids, the same in REST and GraphQL. Clients must treat them as opaque."""

import base64
import zlib

from .model import Thread


def node_id(kind: str, key: object) -> str:
    return "N_" + base64.urlsafe_b64encode(f"{kind}:{key}".encode()).decode().rstrip("=")


def repository_id(repo: str) -> int:
    return zlib.crc32(repo.encode()) % 1_000_000_000


def thread_id(thread: Thread) -> str:
    return node_id("PullRequest" if thread.pull else "Issue", thread.id)


def parse(node: str) -> tuple[str, int]:
    """The type and number in an id; ("", 0) if it has none."""
    try:
        kind, key = base64.urlsafe_b64decode(node.removeprefix("N_") + "==").decode().split(":")
        return kind, int(key)
    except ValueError:
        return "", 0
