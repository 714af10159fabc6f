"""Trees and signed commits, through the Git Data API."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pipeline.github.client import GitHub
from pipeline.github.failures import Json

MAX_BLOB_BYTES = 40 * 2**20  # What GitHub takes: https://github.com/peter-evans/create-pull-request, "Commit signing".
MAX_UPLOADS = 50  # GitHub takes 80 writes a minute.
_MAX_ENTRIES = 200  # In one request, so that it is answered within GitHub's ten seconds.
_MAX_TEXT_BYTES = 2**20


class Unsignable(Exception):
    """GitHub cannot sign this commit, and another try would change nothing."""


class File(NamedTuple):
    path: str
    mode: str
    type: str  # `blob`, or `commit` for a submodule.
    id: str | None  # None deletes it.
    content: bytes | None = None  # None if GitHub holds it.

    @property
    def text(self) -> str | None:
        """The content, if it can travel inside the tree and so needs no request of its own."""
        with suppress(UnicodeDecodeError):
            if self.content and len(self.content) <= _MAX_TEXT_BYTES and b"\0" not in self.content:
                return self.content.decode()
        return None


def create_tree(github: GitHub, tree: str, files: Sequence[File]) -> str:
    """The id of `tree` with these files changed."""
    for file in files:
        if re.search("[\ud800-\udfff]", file.path):
            raise Unsignable(f"GitHub's API takes only names in UTF-8, which {file.path!a} is not.")
        if len(file.content or b"") > MAX_BLOB_BYTES:
            raise Unsignable(
                f"{file.path} is over the {MAX_BLOB_BYTES >> 20} MiB that GitHub's API takes for one file."
            )
    uploads = {file.id: file.content for file in files if file.content is not None and file.text is None}
    if len(uploads) > MAX_UPLOADS:
        raise Unsignable(f"It has more than the limit of {MAX_UPLOADS} binary or large files.")
    for content in uploads.values():
        _post(github, "blobs", content=base64.b64encode(content).decode(), encoding="base64")
    # Deletions go first and apart, since a file may give way to a folder of its name.
    for part in ([file for file in files if not file.id], [file for file in files if file.id]):
        for batch in _batches(part):
            tree = _post(github, "trees", base_tree=tree, tree=[_entry(file) for file in batch])["sha"]
    return tree


def create_signed_commit(github: GitHub, tree: str, parents: Sequence[str], message: str) -> str:
    """Has GitHub make and sign a commit, and returns its SHA. GitHub would not sign one that names an author."""
    made = _post(github, "commits", tree=tree, parents=list(parents), message=message)
    if not made["verification"]["verified"]:  # gate: signature-verified
        raise Unsignable(f"GitHub made the commit without a valid signature ({made['verification']['reason']}).")
    if not re.fullmatch("[0-9a-f]{40}", made["sha"]):
        raise ValueError("the commit has no SHA")
    return str(made["sha"])


def _batches(files: Sequence[File]) -> Iterator[list[File]]:
    batch: list[File] = []
    size = 0
    for file in files:
        batch.append(file)
        size += len(file.text or "")
        if len(batch) == _MAX_ENTRIES or size >= _MAX_TEXT_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _entry(file: File) -> Json:
    about = {"path": file.path, "mode": file.mode, "type": file.type}
    return {**about, "sha": file.id} if file.text is None else {**about, "content": file.text}


def _post(github: GitHub, kind: str, **body: Json) -> Json:
    return github.transport.rest("POST", f"/repos/{github.name}/git/{kind}", body)
