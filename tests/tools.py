"""Outside tools, as `.ci/tools` installs them. A missing one skips the test, or fails it when CI is set."""

import functools
import os
import shutil
import subprocess
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"


def need(name: str) -> Path:
    """The pinned program of that name."""
    return _installed(TOOLS / "bin" / name)


def package(name: str) -> Path:
    """The folder of a pinned npm package, such as `@octokit/openapi`."""
    return _installed(TOOLS / "node_modules" / name)


def put_on_path() -> None:
    """Lets the code under test find the pinned programs by name. For the root conftest."""
    folder = str(TOOLS / "bin")
    if folder not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])


def loopback_only(argv) -> list[str]:
    """`argv`, wrapped to run in a new network namespace that has nothing but loopback.

    That loopback is not the test's own: start the servers that the command needs inside it too.
    """
    wrapper = _namespace_wrapper()
    if not wrapper:
        unavailable("A network namespace cannot be made. It takes Linux, unshare, ip and user namespaces.")
    return [*wrapper, *map(str, argv)]


def unavailable(reason: str) -> NoReturn:
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def _installed(path: Path) -> Path:
    if not path.exists():
        unavailable(f"{path.relative_to(ROOT)} is missing. Run .ci/tools.")
    return path


@functools.cache
def _namespace_wrapper() -> tuple[str, ...]:
    search = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
    unshare, ip = shutil.which("unshare", path=search), shutil.which("ip", path=search)
    if not (unshare and ip):
        return ()
    as_root = () if os.geteuid() == 0 else ("--map-root-user",)
    wrapper = (unshare, "--net", *as_root, "/bin/sh", "-c", '"$0" link set lo up && exec "$@"', ip)
    works = subprocess.run([*wrapper, "true"], capture_output=True).returncode == 0
    return wrapper if works else ()
