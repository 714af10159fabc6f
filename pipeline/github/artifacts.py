"""What a run has left behind: the logs of its jobs, and its artifacts. What is gone or out of reach is missing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlencode

from pipeline.github.client import GitHub
from pipeline.github.failures import Denied, Rejected, whole_reply

MAX_LOG_BYTES = 64_000
_TIME_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ")


def log_ends(github: GitHub, run: int, attempt: int, job_name: re.Pattern[str]) -> Iterator[list[str]]:
    """The last whole lines of the log of each job that has run and matches `job_name`, newest first."""
    root, jobs = f"/repos/{github.name}/actions", []
    with suppress(Denied, Rejected), whole_reply():
        listed = github.transport.pages(f"{root}/runs/{run}/attempts/{attempt}/jobs", "jobs")
        jobs = [j["id"] for j in listed if job_name.search(j["name"]) and j["conclusion"] not in (None, "skipped")]
    for job in sorted(jobs, reverse=True):
        log = ""
        with suppress(Denied, Rejected):
            log = github.transport.tail(f"{root}/jobs/{job}/logs", MAX_LOG_BYTES)
        lines = log.split("\n")[1:]  # The first may be cut, and so seem to start anywhere.
        yield [_TIME_STAMP.sub("", line).removesuffix("\r") for line in lines]


def download(github: GitHub, run: int, name: str) -> bytes | None:
    """The artifact as a zip file. Any job of the run may have written it."""
    root = f"/repos/{github.name}/actions"
    with suppress(Denied, Rejected), whole_reply():
        for artifact in github.transport.pages(f"{root}/runs/{run}/artifacts?{urlencode({'name': name})}", "artifacts"):
            if artifact["name"] == name and not artifact["expired"]:
                return b"".join(github.transport.download(f"{root}/artifacts/{artifact['id']}/zip"))
    return None
