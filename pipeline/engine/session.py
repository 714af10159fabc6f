"""What the commands share: the environment, an engine, and naming an item."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pipeline.disk import temp_root
from pipeline.engine.engine import Engine
from pipeline.engine.observer import Observer
from pipeline.errors import Outage, UsageError, explained
from pipeline.git import Store, checkout_remote
from pipeline.github import GitHub, connect
from pipeline.messages.escape import log_text, plain, redact
from pipeline.messages.steps import describe
from pipeline.protocol.steps import Step


def environment(repository: str = "") -> dict[str, str]:
    """Return the variables of GitHub Actions. On a laptop, the checkout's remote and gh's token stand in.

    If `repository` is given, the checkout is not read: it may be from a server that must not get the token.
    """
    environ = dict(os.environ) | ({"GITHUB_REPOSITORY": repository} if repository else {})
    environ["GITHUB_TOKEN"] = environ.get("GITHUB_TOKEN") or environ.get("GH_TOKEN", "")
    if not environ.get("GITHUB_REPOSITORY") and (remote := checkout_remote(Path.cwd())):
        environ["GITHUB_SERVER_URL"] = environ.get("GITHUB_SERVER_URL") or remote[0]
        environ["GITHUB_REPOSITORY"] = remote[1]
    # gh's token is for one server, and must not go to an API that a variable names.
    if not any(environ.get(f"GITHUB_{name}") for name in ("TOKEN", "API_URL", "GRAPHQL_URL")):
        environ["GITHUB_TOKEN"] = _token_from_gh(environ)
    return environ


def _token_from_gh(environ: Mapping[str, str]) -> str:
    """Return the token with which gh is logged in to the server, or "" if there is none."""
    host = (environ.get("GITHUB_SERVER_URL") or "github.com").strip().rstrip("/").rpartition("/")[2]
    with suppress(OSError, subprocess.SubprocessError):
        command = [environ.get("GH_PATH") or "gh", "auth", "token", "--hostname", host]
        return subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.strip()
    return ""


def printable(text: str) -> str:
    return log_text(redact(plain(" ".join(text.split()))))


def _log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _tell(number: int, step: Step) -> None:
    _log(printable(f"#{number}: {describe(step)}"))


@contextmanager
def open_engine(environ: Mapping[str, str], *, wait_for_workflows: bool = True) -> Iterator[Engine]:
    github = connect(environ)
    try:
        with tempfile.TemporaryDirectory(prefix="pipeline-", dir=temp_root(environ)) as scratch:
            store = Store(Path(scratch, "store"), github.server, github.name, github.token)
            folder = Path(environ.get("PIPELINE_EXCHANGE") or Path(scratch, "exchange"))
            observer = Observer(github, store)
            engine = Engine(observer, folder, environ, tell=_tell, wait_for_workflows=wait_for_workflows, log=_log)
            with closing(replace(engine, kept=_results_folder(environ))) as opened:
                yield opened
    except OSError as error:
        raise Outage(explained(error)) from None


def _results_folder(environ: Mapping[str, str]) -> Path | None:
    """Return the folder that keeps agents' results for later runs, or None where they become artifacts."""
    if exchange := environ.get("PIPELINE_EXCHANGE"):
        return Path(exchange, "kept") if environ.get("PIPELINE_PHASE", "").lower() == "all" else None
    return Path(environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser(), "patch-pipeline", "results")


def item_number(text: str, github: GitHub) -> int:
    """Return the number in `12`, `#12`, or the address of an issue or a pull request in any letter case."""
    address = rf"{re.escape(github.server)}/{re.escape(github.name)}/(?:pull|issues)/"
    found = re.fullmatch(rf"#?0*([1-9]\d{{0,8}})|{address}([1-9]\d{{0,8}})(?:[/?#].*)?", text.strip(), re.I | re.A)
    if not found:
        raise UsageError(f"{text[:200]!r} names no issue or pull request of {github.name}. Give its number or address.")
    return int(found[1] or found[2])
