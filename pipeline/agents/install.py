"""Installs what a job's agents need, in the background: their CLIs, and the libraries for their prices and logins.

A CLI comes from the one archive that pins.json names for this machine.
"""

import base64
import hashlib
import importlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import Any

import requests
from isal import igzip

from pipeline.agents.clis import NEEDS_NODE
from pipeline.agents.outcomes import AgentFailed, AgentStopped
from pipeline.errors import Outage, PipelineError, UsageError
from pipeline.sandbox import find_program, never
from pipeline.sandbox.environment import SECRET_NAMES
from pipeline.settings import AgentSettings
from pipeline.settings.clis import CLIS
from pipeline.settings.logins import Login

MAX_INSTALL_SECONDS = 600
MAX_SILENT_SECONDS = 10
POLL_SECONDS = 0.1
PINS = Path(__file__).with_name("pins.json")  # scripts/generate.py copies them from the lock file in requirements/npm.
PROCESSORS = {"x86_64": "x64", "aarch64": "arm64"}  # In npm's words.

INSTALL_SCRIPT = Path(__file__).parents[2] / "actions/install.sh"

_installs: dict[str, Future[Path]] = {}
_libraries: list[Future[None]] = []


@contextmanager
def installing(names: Iterable[str], folder: Path, agents: Sequence[AgentSettings] = ()) -> Iterator[None]:
    """Installs these CLIs under `folder`, and these agents' libraries, while the block runs.

    An install that is unfinished when the block ends is given up.
    """
    unwanted = Event()
    libraries = {agent.login.name: agent.login.module for agent in agents if agent.login}
    if any(agent.cli and not agent.price for agent in agents):
        libraries["prices"] = "genai_prices"
    with ThreadPoolExecutor() as pool:
        try:
            _installs.update({name: pool.submit(install_cli, name, folder / name, unwanted) for name in set(names)})
            _libraries.append(pool.submit(_install_libraries, libraries, folder, unwanted))
            yield
        finally:
            unwanted.set()
            _installs.clear()
            _libraries.clear()


def wait_for_cli(agent: AgentSettings, stop: Callable[[], bool] = never) -> None:
    """If this agent's CLI or a library is being installed, waits for that and raises its error."""
    if not agent.cli:
        return
    install = _installs.get(agent.cli)
    pending: list[Future[Any]] = [*_libraries, install] if install else [*_libraries]
    while wait(pending, POLL_SECONDS).not_done:  # A wait without a limit could keep a signal from being handled.
        if stop():
            raise AgentStopped("The work was stopped before its agent was installed.")
    for each in pending:
        each.result()
    if install:
        folders = [str(install.result()), *os.environ.get("PIPELINE_AGENT_BIN", "").split(os.pathsep)]
        os.environ["PIPELINE_AGENT_BIN"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))


def _install_libraries(modules: Mapping[str, str], folder: Path, unwanted: Event) -> None:
    """Installs the missing libraries. `modules` maps the name of each in requirements/ to a module that it provides."""
    for name, module in modules.items():
        if not _is_installed(module) and INSTALL_SCRIPT.exists():
            place = _run(["bash", str(INSTALL_SCRIPT), name, str(folder)], folder, unwanted)
            sys.path.append(place.strip())
            importlib.invalidate_caches()


def _is_installed(module: str) -> bool:
    return bool(find_spec(module.partition(".")[0]) and find_spec(module))


def require_library(login: Login) -> None:
    if not _is_installed(login.module):
        remedy = (
            f"Install Patch Pipeline with its extra `{login.name}`, as in `pipx install --force '.[{login.name}]'`."
        )
        raise AgentFailed(f"The library that logs in to {login.title} is missing. {remedy}", transient=False)


def install_cli(name: str, prefix: Path, unwanted: Event) -> Path:
    """Installs the pinned version under `prefix`, and returns the folder for PIPELINE_AGENT_BIN."""
    package, integrity = _pin(name)
    # The sandbox shows all of a folder of this name, and the program needs its neighbours.
    modules = prefix.absolute() / "node_modules"
    shutil.rmtree(modules, ignore_errors=True)
    (modules / ".bin").mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=modules.parent) as cache:
        archive = _download(package, integrity, Path(cache), unwanted)
        with (
            igzip.open(archive) as unzipped,  # type: ignore[no-untyped-call]  # Twice as fast as `gzip`.
            tarfile.open(fileobj=unzipped, mode="r:", copybufsize=1 << 20) as tar,  # type: ignore[call-overload]
        ):
            tar.extraction_filter = lambda member, _: member  # Its hash vouches for it.
            for member in tar:
                tar.extract(member, modules)
    (program,) = modules.glob(f"package/{CLIS[name].program}")
    program.chmod(0o755)
    (modules / ".bin" / name).symlink_to(program)
    return modules / ".bin"


def _pin(name: str) -> tuple[str, str]:
    """Returns the package that holds this machine's build, as `name@version`, and its hash."""
    pins = json.loads(PINS.read_bytes()).get(name, {})
    machine = f"{sys.platform}-{PROCESSORS.get(platform.machine(), platform.machine())}"
    libc = "-musl" if sys.platform == "linux" and platform.libc_ver()[0] != "glibc" else ""
    if not (pin := pins.get(machine + libc) or pins.get(machine) or pins.get("any")):
        remedy = "Install it in an earlier step, and name its folder in PIPELINE_AGENT_BIN."
        raise UsageError(f"{CLIS[name].title} has no pinned build for {machine}. {remedy}")
    return pin["package"], pin["integrity"]


def _download(package: str, integrity: str, folder: Path, unwanted: Event) -> Path:
    """Returns the package's archive, from the registry that the runner's npm is set to use."""
    if not (npm := find_program("npm")):
        raise UsageError(f"{package} is downloaded with npm, which is not on PATH. {NEEDS_NODE}")
    options = f"--cache={folder}", f"--prefix={folder}", "--no-update-notifier"
    name, _, version = package.rpartition("@")
    archive = folder / f"{name.rpartition('/')[2]}-{version}.tgz"
    with suppress(Outage, requests.RequestException):  # npm refuses to print an address with a password or a UUID.
        registry = _run([npm, "config", "get", "registry", *options], folder, unwanted).strip().rstrip("/")
        _fetch(f"{registry}/{name}/-/{archive.name}", archive, unwanted)
        if _integrity(archive) == integrity:
            return archive
    # npm takes five times as much CPU time, but only it knows a mirror's login, proxy and certificates.
    _run([npm, "cache", "add", package, *options], folder, unwanted)
    for file in folder.rglob("*"):
        if file.is_file() and _integrity(file) == integrity:
            return file
    raise PipelineError(f"{package} does not have its pinned hash. Check the registry that npm is set to use.")


def _fetch(url: str, file: Path, unwanted: Event) -> None:
    deadline = time.monotonic() + MAX_INSTALL_SECONDS
    with requests.get(url, stream=True, timeout=MAX_SILENT_SECONDS) as response, file.open("wb") as out:
        response.raise_for_status()
        for chunk in response.iter_content(1 << 20):
            if unwanted.is_set() or time.monotonic() > deadline:
                return
            out.write(chunk)


def _run(installer: Sequence[str | Path], folder: Path, unwanted: Event) -> str:
    deadline = time.monotonic() + MAX_INSTALL_SECONDS
    with subprocess.Popen(
        installer,
        cwd=folder,  # Away from the checkout's .npmrc.
        env={name: value for name, value in os.environ.items() if name not in SECRET_NAMES},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
    ) as process:
        while not unwanted.is_set() and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                printed, said = process.communicate(timeout=POLL_SECONDS)
                if process.returncode:
                    raise Outage(f"The agent could not be installed. Try again.\n{said[-2000:]}")
                return printed
        process.kill()
    raise Outage(f"Installing the agent took over {MAX_INSTALL_SECONDS} seconds. Try again.")


def _integrity(path: Path) -> str:
    with path.open("rb") as file:
        return "sha512-" + base64.b64encode(hashlib.file_digest(file, "sha512").digest()).decode()
