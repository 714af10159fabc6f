"""Reads a failed command's log for a fault of the set-up, as opposed to a failing test, and gives its remedy."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pipeline.messages.escape import log_text
from pipeline.sandbox.environment import SECRET_NAMES, clean_environment
from pipeline.sandbox.runner import FIRST_UNPRIVILEGED_PORT
from pipeline.settings import SETTINGS_PATH
from pipeline.tools.onboarding.render import TOOLCHAIN
from pipeline.tools.onboarding.toolchain import propose_toolchain
from pipeline.tools.onboarding.toolchain.node import NPM_INSTALL, pinned_node
from pipeline.tools.onboarding.toolchain.project import read
from pipeline.tools.onboarding.toolchain.python import VENV
from pipeline.work.clones import Clone
from pipeline.work.job import SETUP, VERIFY, FailedCommand
from pipeline.work.workspace import Workspace

_MIRROR_VARIABLE = re.compile(
    r"(https?|all|no)_proxy|pip_((extra_)?index_url|find_links|trusted_host)|uv_((extra_|default_)?index(_url)?)"
    r"|(npm_config|yarn)_registry|yarn_npm_registry_server|goproxy|gosumdb|gonosumdb|goprivate|rustup_dist_server"
    r"|pdm_pypi_url|mvnw_repourl",
    re.IGNORECASE,
)
# A file under HOME, its key for a mirror, and the command that sets the same in the sandbox.
_MIRROR_FILES = (
    (".npmrc", "registry", "npm config set registry"),
    (".config/pip/pip.conf", "index-url", "python3 -m pip config set global.index-url"),
    (".pip/pip.conf", "index-url", "python3 -m pip config set global.index-url"),
)
_OFFLINE = (
    r"failure in name resolution|Name or service not known|Could not resolve host|Network is unreachable"
    r"|ENOTFOUND|EAI_AGAIN|ENETUNREACH|dns error|no such host|UnknownHostException|Unknown host"
)
_NOT_SERVED = (
    rf"{_OFFLINE}|Connection refused|ECONNRE|ETIMEDOUT|timed out|No matching distribution|Failed to fetch"
    r"|(?:\bE|FETCH_)40[134]\b|\b40[134] (?:Unauthorized|Forbidden|Not Found)|could not download|failed to download"
)
_REFUSED = r"(?i)connection refused|ECONNREFUSED|(n't|failed to) connect"
_LOOPBACK = r"(?:localhost|127\.0\.0\.1|::1)[^\n]{0,30}?(?::|port[ =]|, )(\d{4,5})\b"
_NO_VARIABLE = r"KeyError: '(\w+)'|\b(\w+)[:`'\"]* (?:unbound variable|parameter (?:null or )?not set|is not set)"
_NO_PROGRAM = r"(?m)\b([\w.+-]+): (?:command )?not found$|No module named '?(pytest)\b"
_WRONG_VERSION = (
    r"requires a different Python|is not supported by the project|pyenv: version \S+ is not installed"
    r'|ERR_PNPM_UNSUPPORTED_ENGINE|The engine "node" is incompatible|requires rustc \d'
)
_FROM_PIP = ("uv", "poetry", "pytest", "tox", "nox", "hatch", "pdm", "ruff", "mypy")


@dataclass(frozen=True)
class _Failure:
    space: Workspace
    clone: Clone  # A fresh checkout.
    setting: str
    command: str
    log: str

    @property
    def withheld(self) -> list[str]:
        """The variables of this machine that the sandbox did not get, and that `sandbox-env` could pass to it."""
        environ = self.space.environ
        passed = {*clean_environment(Path(), {}), *self.space.config.sandbox_env}
        secrets = {environ.get(name) for name in SECRET_NAMES}
        return [name for name, value in environ.items() if value and name not in passed and value not in secrets]


def network_remedy(space: Workspace, failed: FailedCommand) -> str | None:
    """Returns a remedy if the command has failed because a change may reach only some hosts, and through a proxy."""
    if space.config.sandbox == "none" or space.network.is_open:
        return None
    if hosts := space.network.refused:
        listed = json.dumps([*space.config.network, *hosts])
        return f"It was refused a connection. If it should be allowed, put this in {SETTINGS_PATH}:\nnetwork: {listed}"
    if re.search(_OFFLINE, failed.output):
        why = "It does not use the proxy in HTTPS_PROXY, so its hosts cannot be limited."
        return f'{why} To give agents and their changes the whole network, put this in {SETTINGS_PATH}:\nnetwork: ["*"]'
    return None


def remedy_for(space: Workspace, failed: FailedCommand) -> str | None:
    """Returns a remedy if the log points at the set-up, or else None."""
    clone = space.clones.checkout(space.order.commit, space.order.commit, space.clones.base.home)
    failure = _Failure(space, clone, failed.setting, failed.command, log_text(failed.log))
    causes = (_corepack, _program, _variable, _mirror, _service, _network, _node_version, _other_version)
    return next(filter(None, (cause(failure) for cause in causes)), None)


def _corepack(failure: _Failure) -> str | None:
    if failure.setting != SETUP or "corepack" not in failure.log.lower():
        return None
    line = _install_command(failure, "pnpm") or _install_command(failure, "yarn")
    return line and _in_setup("corepack fails, as it often does behind a mirror.", "in its place", line)


def _install_command(failure: _Failure, name: str) -> str | None:
    """Returns the command that `init` would propose to install this package manager, unless `setup` has it."""
    proposed = propose_toolchain(failure.clone.worktree.folder).setup
    line = next((each for each in proposed if each.startswith(NPM_INSTALL) and name in each), None)
    return None if line in failure.space.config.setup else line


def _program(failure: _Failure) -> str | None:
    if not (names := _matches(_NO_PROGRAM, failure.log)):
        return None
    name, setup = names[-1], failure.space.config.setup
    why = f"`{name}` is not installed in the sandbox."
    if name in ("pnpm", "yarn", "bun"):
        return _in_setup(why, "first", _install_command(failure, name) or f"{NPM_INSTALL} {name}")
    if name in _FROM_PIP and not any(" install " in line and name in line for line in setup):
        return _in_setup(why, "first", f"{VENV} && pip install --quiet {name}")
    if "(exit status 127)" not in failure.log:  # A test may well print such words.
        return None
    if not setup and (proposed := propose_toolchain(failure.clone.worktree.folder).setup):
        return _in_setup(f"{why} `setup` is empty.", "first", " && ".join(proposed))
    return f"{why} Install it in `setup`, into ~/.local/bin; or put it on PATH here, and in {TOOLCHAIN} for the runner."


def _variable(failure: _Failure) -> str | None:
    names = [name for name in _matches(_NO_VARIABLE, failure.log) if name in failure.withheld]
    return _pass_on(failure, names, "The command reads a variable that the sandbox does not get.") if names else None


def _mirror(failure: _Failure) -> str | None:
    if failure.setting == VERIFY or not re.search(_NOT_SERVED, failure.log):
        return None
    if names := [name for name in failure.withheld if _MIRROR_VARIABLE.fullmatch(name)]:
        return _pass_on(
            failure, names, "A download failed, and the sandbox does not get this machine's mirror or proxy."
        )
    setup = "\n".join(failure.space.config.setup)
    for file, key, command in _MIRROR_FILES:
        # The address's user and password are left out, since they belong in no committed file.
        found = re.search(rf"(?m)^{key} *= *(https?://)(?:\S*@)?([\w.:/~%-]+)\s*$", read(Path.home() / file))
        tools = "npm|yarn" if file == ".npmrc" else "pip"
        if found and found[2] not in setup and re.search(tools, failure.command):
            why = f"A download failed, and the sandbox does not see the mirror in ~/{file}."
            return _in_setup(why, "first", f"{command} {found[1]}{found[2]}")
    return None


def _service(failure: _Failure) -> str | None:
    if failure.setting != VERIFY or not re.search(_REFUSED, failure.log):
        return None
    listed = failure.space.config.service_ports
    ports = {port for port in map(int, _matches(_LOOPBACK, failure.log)) if FIRST_UNPRIVILEGED_PORT <= port < 1 << 16}
    if failure.space.config.sandbox == "none" or ports <= set(listed):
        return None
    why = "The tests call a service that the sandbox does not reach."
    return f"{why} Have it running, and put this in {SETTINGS_PATH}:\nservice-ports: {sorted({*listed, *ports})}"


def _network(failure: _Failure) -> str | None:
    if not re.search(_OFFLINE, failure.log):
        return None
    if failure.setting != VERIFY or failure.space.config.sandbox == "none":
        return "A host cannot be reached from this machine. If you use a mirror, see docs/project.md in the manual."
    return "`fix.verify` has no network. Download what it needs in `setup`, or move those tests to `checks`."


def _node_version(failure: _Failure) -> str | None:
    if not (pin := pinned_node(failure.clone.worktree.folder)) or not re.search(r"node|np[mx]|yarn", failure.command):
        return None
    version, file = pin
    ran = failure.space.clones.sandbox(failure.clone).run(["node", "--version"], seconds=30)
    found = ran.stdout.strip().removeprefix("v")
    if not found or f"{found}.".startswith(f"{version}."):
        return None
    why = (
        f"{file} pins Node.js {version}, and the sandbox has {found}. If that is not the cause, the code itself fails."
    )
    return _in_setup(why, "first", f"{NPM_INSTALL} node@{version}")


def _other_version(failure: _Failure) -> str | None:
    if not re.search(_WRONG_VERSION, failure.log):
        return None
    return f"The project needs another version of its language. Put it on PATH here, and in {TOOLCHAIN} for the runner."


def _in_setup(why: str, where: str, command: str) -> str:
    return f"{why} Put this {where} under `setup` in {SETTINGS_PATH}:\n- {json.dumps(command)}"


def _pass_on(failure: _Failure, names: Iterable[str], why: str) -> str:
    listed = ", ".join(dict.fromkeys([*failure.space.config.sandbox_env, *sorted(names)]))
    return f"{why} The runner has to set the same. Put this in {SETTINGS_PATH}:\nsandbox-env: [{listed}]"


def _matches(pattern: str, log: str) -> list[str]:
    """Returns, for each match of the pattern, the one group that took part."""
    return [next(filter(None, match.groups())) for match in re.finditer(pattern, log)]
