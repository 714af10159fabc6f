"""Work that was paid for, as a later run finds it: in a folder on this machine, or among a run's artifacts.

Any job of a run can replace the run's artifacts, and `commands` jobs run a pull request's code. But a job's log is its
own. So the agent's job ends its log with a receipt, and files count only if they match it.
"""

import hashlib
import io
import re
import shutil
import time
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from pipeline.errors import Unworkable
from pipeline.exchange import files
from pipeline.github import GitHub, artifacts
from pipeline.protocol.orders import Handover, Order, Origin, Progress, Result

KEPT_SECONDS = 14 * 86_400  # As long as the artifacts.

_AGENTS_JOB = re.compile(r"(?:^| / )agent(?:-\d+ / work)?$")
_LIMITS = {
    files.ORDER_COPY: files.MAX_ORDER_BYTES,
    files.RESULT: files.MAX_RESULT_BYTES,
    files.BUNDLE: files.MAX_BUNDLE_BYTES,
    files.PATCH: files.MAX_PATCH_BYTES,
}


@dataclass(frozen=True)
class Stored:
    """An order and its result. The result has yet to be accepted."""

    order: Order
    contents: dict[str, bytes]  # By their paths in the folder of the exchange.

    @property
    def order_sha256(self) -> str:
        return _sha256(self.contents[files.ORDER_COPY])

    @property
    def progress(self) -> tuple[Progress, bytes] | None:
        """The progress that the result reports, and its patch. The patch is empty if its checksum is wrong."""
        patch = self.contents.get(files.PATCH, b"")
        with suppress(ValidationError):
            if progress := Result.model_validate_json(self.contents[files.RESULT]).progress:
                return (progress, patch if _sha256(patch) == progress.patch else b"")  # gate: stored-patch
        return None

    def unpack(self, folder: Path) -> None:
        files.clear_result(folder)
        for name, content in self.contents.items():
            (folder / name).write_bytes(content)


def receipt(folder: Path, order: Order) -> str:
    """The line for the log of the job that has done the work."""
    hashes = files.read_order(folder)[1], files.result_sha256(folder)
    return "Receipt: lease={} order={} result={}".format(order.lease, *hashes)


@dataclass(frozen=True)
class Storage:
    github: GitHub
    folder: Path | None  # For work that is done on this machine.

    def keep(self, exchange: Path, order: Order) -> None:
        """Saves the result for a later run on this machine. A full or read-only disk is no error."""
        if not self.folder:
            return
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for old in self.folder.glob("*.zip"):
                if time.time() - old.stat().st_mtime > KEPT_SECONDS:
                    old.unlink()
            with zipfile.ZipFile(self.folder / _file_name(order.origin), "w") as archive:
                for file in (exchange / name for name in _LIMITS if (exchange / name).is_file()):
                    with file.open("rb") as source, archive.open(file.name, "w") as target:
                        shutil.copyfileobj(source, target)

    def find(self, number: int, origin: Origin) -> Stored | None:
        """The work that was done under this lease. An Outage means that GitHub cannot say just now."""
        contents = self._on_this_machine(origin) or self._in_its_run(origin)
        if files.RESULT not in contents:
            return None
        try:
            order = Order.model_validate_json(contents.get(files.ORDER_COPY, b""))
        except ValidationError:
            return None
        wanted = self.github.name.lower(), number, origin
        if (order.repository.lower(), order.number, order.origin) != wanted:  # gate: stored-order
            return None
        return Stored(order, contents)

    def notes_for(self, reader: Order) -> Handover | None:
        """The last agent's notes, unless it read a stranger's text or file that the reader's order does not have."""
        if not (at := reader.notes_at):
            return None
        origin = at.origin
        contents = self._on_this_machine(origin) or self._artifact(origin, at.order_sha256)
        try:
            writer = Order.model_validate_json(contents.get(files.ORDER_COPY, b""))
            handover = Result.model_validate_json(contents.get(files.RESULT, b"")).handover
        except ValidationError:
            return None
        found = _sha256(contents[files.ORDER_COPY]), handover and handover.checksum
        if found != (at.order_sha256, at.checksum):  # gate: notes-as-recorded
            return None
        texts, addresses = [each.text for each in reader.passages], {link.address for link in reader.links}
        is_shared = all(any(read.text in text for text in texts) for read in writer.passages if read.by_stranger)
        is_shared &= all(link.address in addresses for link in writer.links if link.by_stranger)
        if is_shared:  # gate: notes-follow-their-sources
            return handover
        return None

    def _artifact(self, origin: Origin, order_sha256: str) -> dict[str, bytes]:
        name = f"pipeline-result-{origin.attempt}-{order_sha256}"
        return _unzipped(artifacts.download(self.github, origin.run, name) or b"") if origin.run else {}

    def _on_this_machine(self, origin: Origin) -> dict[str, bytes]:
        with suppress(OSError):
            return _unzipped((self.folder / _file_name(origin)).read_bytes()) if self.folder else {}
        return {}

    def _in_its_run(self, origin: Origin) -> dict[str, bytes]:
        if not (origin.run and origin.attempt):
            return {}
        form = re.compile(rf"Receipt: lease={origin.lease} order=([0-9a-f]{{64}}) result=([0-9a-f]{{64}})")
        with suppress(Unworkable):  # It is past a limit of size.
            logs = artifacts.log_ends(self.github, origin.run, origin.attempt, _AGENTS_JOB)  # gate: receipts-job
            if logged := next(filter(None, (form.fullmatch(line) for log in logs for line in reversed(log))), None):
                contents = self._artifact(origin, logged[1])
                found = tuple(_sha256(contents.get(each, b"")) for each in (files.ORDER_COPY, files.RESULT))
                if found == logged.groups():  # gate: receipt-matches
                    return contents
        return {}


def _unzipped(archive: bytes) -> dict[str, bytes]:
    """The known files in a zip archive, by path, except any that is over its limit."""
    contents = {}
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            for path, limit in _LIMITS.items():
                if (name := Path(path).name) in opened.namelist():
                    with opened.open(name) as file:
                        if len(content := file.read(limit + 1)) <= limit:
                            contents[path] = content
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        return {}
    return contents


def _file_name(origin: Origin) -> str:
    return f"{_sha256(origin.model_dump_json().encode())}.zip"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
