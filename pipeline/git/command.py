"""Runs git apart from the machine: none of its configuration, credentials, hooks or terminal."""

import os
import re
import signal
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pipeline import disk
from pipeline.errors import Outage, UsageError

# What a machine behind a proxy or with its own certificates needs. Nothing else is inherited.
_INHERITED = (
    *("PATH", "GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"),
)
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_ALLOW_PROTOCOL": "https:http:file",
    "LC_ALL": "C",
}
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsync": "none",  # Our repositories end with the run, so git need not wait for the disk.
    "core.quotePath": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "fetch.unpackLimit": "1",
    "http.followRedirects": "false",  # git would send the token to the new address too.
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    "user.name": "github-actions[bot]",
    "user.email": "41898282+github-actions[bot]@users.noreply.github.com",
}


class GitFailed(Outage):
    """git ended with an error, or ran out of time."""


def make_git_dir(folder: Path, *, head: str = "ref: refs/heads/none", bare: bool = True) -> None:
    """Lay out an empty repository as gitrepository-layout(5) gives it, with no template and so no hooks."""
    for part in ("objects/info", "refs", "info"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "config").write_text(f"[core]\nrepositoryformatversion = 0\nbare = {str(bare).lower()}\n")
    (folder / "HEAD").write_text(f"{head}\n")


def run_git(
    git_dir: Path,
    *arguments: str,
    stdin: bytes = b"",
    settings: Mapping[str, str] | None = None,
    work_tree: Path | None = None,
    index: Path | None = None,
    seconds: float = 300,
) -> subprocess.CompletedProcess[bytes]:
    """Runs git. Settings are passed in the environment, which other users cannot read, never in arguments or files."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _ENVIRONMENT
    environment |= {"GIT_DIR": str(git_dir), "HOME": str(git_dir)}  # curl would read ~/.netrc.
    if work_tree:
        environment["GIT_WORK_TREE"] = str(work_tree)
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    for number, (key, value) in enumerate({**_SETTINGS, **(settings or {})}.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        environment["GIT_CONFIG_COUNT"] = str(number + 1)
    try:
        process = subprocess.Popen(
            ["git", *arguments],
            cwd=work_tree or git_dir,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise UsageError(f"git could not be started ({error}). Install git 2.38 or later.") from None
    with process:
        try:
            output, errors = process.communicate(stdin, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise GitFailed(f"git {arguments[0]} did not end within {seconds:g} seconds.") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # With its transport helpers.
    if process.returncode and disk.is_full(git_dir):
        errors += disk.NO_SPACE.encode()
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def output_of(done: subprocess.CompletedProcess[bytes]) -> bytes:
    if done.returncode:
        raise GitFailed(f"git {done.args[1]} failed: {complaint(done)}")
    return done.stdout


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(done.stderr.decode(errors="replace").split())[-1000:]


def each_name(output: bytes) -> Iterator[str]:
    """The entries of `-z` output. Names that are not UTF-8 survive the way back to git."""
    return (os.fsdecode(name[0]) for name in re.finditer(rb"[^\0]+", output))


def split_names(output: bytes) -> list[str]:
    return list(each_name(output))


def join_names(names: Iterable[str]) -> bytes:
    """The names as input for git's `-z --stdin`."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)
