"""The files in which orders and results cross between jobs."""

import hashlib
import shutil
from pathlib import Path

from pydantic import ValidationError

from pipeline.errors import Outage, UsageError
from pipeline.protocol.orders import Order, Result

ORDER = "order/order.json"
RESULT = "result/result.json"
BUNDLE = "result/commit.bundle"
PATCH = "result/change.patch"
ORDER_COPY = "result/order.json"  # A later run needs it, and the order's own artifact soon expires.
MAX_ORDER_BYTES = 32 * 1024 * 1024
MAX_PATCH_BYTES = 32 * 1024 * 1024
MAX_RESULT_BYTES = 4 * 1024 * 1024
MAX_BUNDLE_BYTES = 100 * 1024 * 1024


def write_order(folder: Path, order: Order) -> str:
    """Writes the order, removes any result of an earlier one, and returns the order's SHA-256."""
    clear_result(folder)
    content = order.model_dump_json(indent=1).encode()
    (folder / ORDER).parent.mkdir(exist_ok=True)
    (folder / ORDER).write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def read_order(folder: Path, sha256: str | None = None) -> tuple[Order, str]:
    try:
        content = (folder / ORDER).read_bytes()
    except OSError as error:
        raise Outage(f"The work order cannot be read ({error}). Start a new run.") from None
    digest = hashlib.sha256(content).hexdigest()
    if sha256 is not None and digest != sha256:  # gate: order-hash
        raise Outage("The work order is not the one that the plan job wrote. Start a new run.")
    try:
        return Order.model_validate_json(content), digest
    except ValidationError:
        raise UsageError("The work order is malformed. Use one version of the action in all jobs.") from None


def write_result(folder: Path, result: Result) -> None:
    shutil.copyfile(folder / ORDER, folder / ORDER_COPY)
    (folder / RESULT).write_text(result.model_dump_json(indent=1), encoding="utf-8")


def unfinished_patch(folder: Path) -> bytes:
    """The edits of the last work, if they did not become a commit."""
    patch = folder / PATCH
    return patch.read_bytes() if patch.is_file() and not (folder / BUNDLE).exists() else b""


def transcripts(folder: Path) -> list[Path]:
    return sorted((folder / RESULT).parent.glob("transcript-*.txt"))


def new_transcript(folder: Path, order: Order) -> Path:
    """A free path for the order's transcript. It lies beside the result, so the two are uploaded together."""
    return (folder / RESULT).with_name(f"transcript-{len(transcripts(folder)) + 1:02}-{order.task}-{order.number}.txt")


def result_sha256(folder: Path) -> str:
    """The result's checksum. The result names its commit, so this covers the bundle too."""
    return hashlib.sha256((folder / RESULT).read_bytes()).hexdigest()


def clear_result(folder: Path) -> None:
    (folder / RESULT).parent.mkdir(parents=True, exist_ok=True)
    for name in (RESULT, BUNDLE, PATCH, ORDER_COPY):
        (folder / name).unlink(missing_ok=True)
