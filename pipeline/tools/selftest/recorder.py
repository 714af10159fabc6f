"""The recording of a selftest: a vcrpy cassette of its requests, which holds no secret and can be replayed."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import vcr
from vcr.errors import CannotOverwriteExistingCassetteException

from pipeline.errors import Outage, PipelineError, Untried, UsageError
from pipeline.github.failures import Json
from pipeline.messages.escape import redact

# These stand for the server in a recording. A replay opens no connection.
NOWHERE, _NOT_REPLAYED = "http://127.0.0.1", "http://localhost"
_HEADERS = re.compile(r"date|content-type|link|retry-after|x-ratelimit-.*|x-accepted-github-permissions", re.I)
# A private repository's replies carry tokens in `temp_clone_token` and in addresses. None of these is ever read.
_UNREAD = re.compile(r".*token.*|e?mail|payload|signature|body_html|_links|repo|(head_)?repository|(?!html_).*_url")
_MIN_SECRET_CHARS = 16  # The simulator's tokens are words, and are logins too.


class Recorder:
    def __init__(self, api: str = NOWHERE, graphql: str = f"{NOWHERE}/graphql", token: str = "") -> None:
        self._api, self._graphql = api, graphql
        self._secrets = [token] if len(token) >= _MIN_SECRET_CHARS else []
        self._host = NOWHERE
        self.is_replay = False
        self.notes: dict[str, Json] = {"results": []}

    def without_replay(self, act: Callable[[], Json]) -> Json:
        """Calls `act` and records its result, which a replay returns instead: git and races cannot be played back."""
        if self._host == _NOT_REPLAYED:  # An outer call records its own result, and a replay will not get here.
            return act()
        if self.is_replay:
            noted = self.notes["results"].pop(0)
        else:
            self._host = _NOT_REPLAYED  # Its requests are kept for the reader, and match none of a replay's.
            try:
                noted = {"gave": act()}
            except PipelineError as error:
                noted = {"failed": str(error), "untried": isinstance(error, Untried)}
            finally:
                self._host = NOWHERE
            noted = json.loads(self.clean(json.dumps(noted)))
            self.notes["results"].append(noted)
        if "failed" in noted:
            raise (Untried if noted["untried"] else Outage)(noted["failed"])
        return noted["gave"]

    def clean(self, text: str) -> str:
        return redact(text, self._secrets)

    @contextmanager
    def recording(self, path: Path) -> Iterator[None]:
        with tempfile.TemporaryDirectory(prefix="pipeline-") as folder:
            fresh = Path(folder, "recording.json")  # vcrpy would add to a file that exists.
            try:
                with self._cassette(fresh, "all") as cassette:
                    cassette.get_metadata("selftest", self.notes)
                    yield
            finally:
                if "rows" in self.notes:  # A repository that was refused is in use, so nothing of it is kept.
                    shutil.copyfile(fresh, path)

    @contextmanager
    def replaying(self, path: Path) -> Iterator[None]:
        self.is_replay = True
        try:
            self.notes = json.loads(path.read_bytes())["metadata"]["selftest"]
            with self._cassette(path, "none"):
                yield
        except CannotOverwriteExistingCassetteException as error:
            request = f"{error.failed_request.method} {error.failed_request.path}"
            raise UsageError(f"{path} has no reply to {request}. Replay it with the version that made it.") from None
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise UsageError(f"{path} is no whole recording ({error!r}). Name one that a selftest wrote.") from None

    def _cassette(self, path: Path, mode: str) -> Any:
        return vcr.use_cassette(
            str(path),
            serializer="json",
            record_mode=mode,
            # While it records, vcrpy would compare each request with all earlier ones, though it plays none back.
            match_on=("method", "uri", "raw_body") if self.is_replay else (),
            decode_compressed_response=True,
            before_record_request=self._request,
            before_record_response=None if self.is_replay else self._response,
        )

    def _request(self, request: Any) -> Any:
        """Returns the request to record, without headers. One to another host is left out: its address is signed."""
        if request.uri.startswith((f"{NOWHERE}/", f"{_NOT_REPLAYED}/")):  # vcrpy may filter a request twice.
            uri = request.uri
        elif _place(request.uri) == _place(self._graphql):
            uri = f"{self._host}/graphql"
        elif _place(request.uri).startswith(root := f"{_place(self._api)}/repos/"):
            uri = f"{self._host}/repos/{_place(request.uri).removeprefix(root)}"
        else:
            return None
        body = request.body.decode() if isinstance(request.body, bytes) else request.body
        return vcr.request.Request(request.method, uri, body and self.clean(body), {})

    def _response(self, response: Json) -> Json:
        def kept(fields: dict[str, Json]) -> dict[str, Json]:
            return {key: value for key, value in fields.items() if not _UNREAD.fullmatch(key)}

        text = response["body"]["string"]
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
        try:
            text = json.dumps(json.loads(text, object_hook=kept))
        except ValueError:
            text = text and "Not JSON."
        headers = {name: values for name, values in response["headers"].items() if _HEADERS.fullmatch(name)}
        return {"status": response["status"], "headers": headers, "body": {"string": self.clean(text).encode()}}


def _place(url: str) -> str:
    """Returns the address without its scheme and port, which vcrpy leaves out when it is the usual one."""
    parts = urlsplit(url)
    return f"{parts.hostname}{parts.path}?{parts.query}".rstrip("?")
