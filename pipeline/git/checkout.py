"""Which repository a person's own checkout belongs to, and what it ignores."""

import re
import subprocess
from pathlib import Path

_WEB = r"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[^/@]+)/"
_SSH = r"(?:ssh|git)://(?:[^/]*@)?(?P<host>[^/:@]+)(?::\d+)?/"
_SCP = r"(?:[^/@:]+@)?(?P<host>[^/:@]+):/?"
_NAME = r"(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"


def checkout_remote(folder: Path) -> tuple[str, str] | None:
    """The server and OWNER/NAME of `origin`, or of the only remote. None if that cannot be told."""
    command = ["git", "config", "--local", "-z", "--get-regexp", r"^remote\..*\.url$"]
    try:
        listed = subprocess.run(command, cwd=folder, capture_output=True, timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    rows = (row.partition("\n") for row in listed.decode(errors="replace").split("\0") if row)
    urls = {key: url for key, _, url in reversed(list(rows))}  # git fetches from a remote's first URL.
    url = urls.get("remote.origin.url") or (next(iter(urls.values())) if len(urls) == 1 else "")
    for form in (_WEB, _SSH, _SCP):
        if match := re.fullmatch(form + _NAME, url.strip()):
            host = match["host"].lower().replace("ssh.github.com", "github.com")
            return f"{match.groupdict().get('scheme', 'https')}://{host}", match["name"]
    return None


def ignored(folder: Path, names: list[str]) -> list[str]:
    """Those of these plain names that git ignores and does not track. Empty if that cannot be told."""
    command = ["git", "-c", "core.fsmonitor=false", "check-ignore", "--", *names]
    try:
        listed = subprocess.run(command, cwd=folder, capture_output=True, timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return listed.decode(errors="replace").splitlines()
