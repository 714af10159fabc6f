"""Which repository a person's own checkout belongs to, and what it holds and ignores."""

import hashlib
import re
import subprocess
from pathlib import Path

_WEB = r"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[^/@]+)/"
_SSH = r"(?:ssh|git)://(?:[^/]*@)?(?P<host>[^/:@]+)(?::\d+)?/"
_SCP = r"(?:[^/@:]+@)?(?P<host>[^/:@]+):/?"
_NAME = r"(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"


def checkout_remote(folder: Path) -> tuple[str, str] | None:
    """The server and OWNER/NAME of `origin`, or of the only remote. None if that cannot be told."""
    listed = _git_output(folder, "config", "--local", "-z", "--get-regexp", r"^remote\..*\.url$")
    rows = (row.partition("\n") for row in listed.split("\0") if row)
    urls = {key: url for key, _, url in reversed(list(rows))}  # git fetches from a remote's first URL.
    url = urls.get("remote.origin.url") or (next(iter(urls.values())) if len(urls) == 1 else "")
    for form in (_WEB, _SSH, _SCP):
        if match := re.fullmatch(form + _NAME, url.strip()):
            host = match["host"].lower().replace("ssh.github.com", "github.com")
            return f"{match.groupdict().get('scheme', 'https')}://{host}", match["name"]
    return None


def origins_default_branch(folder: Path) -> str:
    """The default branch of `origin` when it was cloned. Empty if git does not know."""
    return _git_output(folder, "symbolic-ref", "refs/remotes/origin/HEAD").strip().removeprefix("refs/remotes/origin/")


def commit_named(folder: Path, name: str) -> str:
    """The SHA of the commit that a ref names. Empty if there is none."""
    return _git_output(folder, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}").strip()


def is_pushed(folder: Path, sha: str) -> bool:
    """Whether a branch of `origin` held the commit at the last fetch or push."""
    return bool(_git_output(folder, "for-each-ref", "--count=1", f"--contains={sha}", "refs/remotes/origin"))


def is_copied(folder: Path, sha: str, path: str, *, to: Path) -> bool:
    """Whether the commit has files under `path`, and each of them also lies under `to`, byte for byte."""
    files = re.findall(r"100\d+ blob (\w+)\t([^\0]+)", _git_output(folder, "ls-tree", "-r", "-z", sha, path))
    return bool(files) and all((to / name).is_file() and _blob_id(to / name) == blob for blob, name in files)


def _blob_id(file: Path) -> str:
    content = file.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def ignored(folder: Path, names: list[str]) -> list[str]:
    """The names among `names` that git ignores and does not track. Empty if git cannot tell."""
    return _git_output(folder, "-c", "core.fsmonitor=false", "check-ignore", "--", *names).splitlines()


def _git_output(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")
