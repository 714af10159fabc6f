"""The proposal for a project with a package.json."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.tools.onboarding.toolchain.ci import SPECIAL
from pipeline.tools.onboarding.toolchain.project import (
    Command,
    Project,
    Toolchain,
    after_a_change_to,
    first_group,
    load,
    read,
    table,
)

NPM_INSTALL = "npm install --global --prefix ~/.local"
LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}

# The name of a script that runs tests, unlike `latest` or `test:lint`.
_TEST_SCRIPT = re.compile(r"(?!.*(?:lint|format|types|typecheck|size)).*(?:\b|_|unit)test")
_OWN_FILES = {"pnpm-workspace.yaml": "pnpm", ".yarnrc.yml": "yarn", "bunfig.toml": "bun"}
# The release that writes each format of lock file, for a project that pins none.
_PNPM_BY_FORMAT = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_YARN_BY_FORMAT = {"4": "2", "5": "3", "6": "3"}


class _Manager(NamedTuple):
    package: str  # Each comes from the registry: corepack checks signatures that a mirror may not serve.
    frozen: str  # The arguments that install from a lock file.
    unlocked: str  # The arguments that install without one.
    refresh: str  # The arguments that update the lock file.


_MANAGERS = {
    "npm": _Manager("npm", "ci", "install --no-package-lock", "install --package-lock-only --ignore-scripts"),
    "pnpm": _Manager(
        "pnpm", "install --frozen-lockfile", "install --no-lockfile", "install --lockfile-only --no-frozen-lockfile"
    ),
    "yarn": _Manager("yarn", "install --frozen-lockfile", "install --no-lockfile", "install --ignore-scripts"),
    "bun": _Manager("bun", "install --frozen-lockfile", "install --no-save", "install --ignore-scripts"),
}
_YARN_BERRY = _Manager("@yarnpkg/cli-dist", "install --immutable", "install --no-immutable", "install --no-immutable")


def propose(project: Project) -> Toolchain:
    if not project.has("package.json"):
        return Toolchain()
    package = load(project.root / "package.json")
    name, version = _pinned_manager(package) or (_manager_in_use(project), "")
    lock = next((text for file, text in project.locks.items() if LOCKS.get(file) == name), None)
    version = version or _release_for(project, name, lock or "")
    manager = _YARN_BERRY if name == "yarn" and version.partition(".")[0] != "1" else _MANAGERS[name]
    install = (f"{NPM_INSTALL} {manager.package}@{version}",) if version else ()
    manifests = "'*package.json'" + (" pnpm-workspace.yaml" if name == "pnpm" else "")
    is_lenient = name == "npm" and project.job_that(lambda each: _installer(each) and "--legacy-peer-deps" in each)
    option = " --legacy-peer-deps" if is_lenient else ""
    return Toolchain(
        (*install, f"{name} {manager.unlocked if lock is None else manager.frozen}{option}"),
        _tests(project, name, table(package, "scripts")),
        () if lock is None else after_a_change_to(manifests, *install, f"{name} {manager.refresh}{option}"),
    )


def _pinned_manager(package: dict[str, Any]) -> tuple[str, str] | None:
    engine, volta = table(package, "devEngines", "packageManager"), table(package, "volta")
    pins = [package.get("packageManager"), f"{engine.get('name')}@{engine.get('version')}"]
    pins += [f"{name}@{volta[name]}" for name in ("pnpm", "yarn") if name in volta]
    for name, _, version in (str(pin).strip().partition("@") for pin in pins):
        if name in _MANAGERS:
            return name, first_group(r"(?a)^[\^~]?(\d[\w.-]*)(?:\+.*)?$", version)
    return None


def _manager_in_use(project: Project) -> str:
    """Returns the package manager of the lock file. Where there are several, or none, CI decides."""
    locked = [name for file, name in LOCKS.items() if file in project.locks]
    in_ci = [name for job in project.jobs for name in map(_installer, job) if name in (locked or _MANAGERS)]
    return [*in_ci, *locked, *(name for file, name in _OWN_FILES.items() if project.has(file)), "npm"][0]


def _installer(command: Command) -> str:
    """Returns the program's name if the command installs the project's dependencies, and no package by name."""
    return command[0] if [word for word in command[1:] if word[:1] != "-"] in ([], ["i"], ["ci"], ["install"]) else ""


def _release_for(project: Project, name: str, lock: str) -> str:
    """Returns the manager's release for a project that pins none. npm is there already."""
    berry = first_group(r"__metadata:\s+version: (\d+)", lock)
    return {
        "pnpm": _PNPM_BY_FORMAT.get(first_group(r"lockfileVersion: ['\"]?([\d.]+)", lock), "10"),
        "yarn": _YARN_BY_FORMAT.get(berry, "4") if berry or (not lock and project.has(".yarnrc.yml")) else "1",
        "bun": first_group(r"^\s*v?(\d+\.\d+\.\d+)\s*$", read(project.root / ".bun-version")) or "1",
    }.get(name, "")


def _tests(project: Project, manager: str, scripts: dict[str, Any]) -> tuple[str, ...]:
    """Returns the `test` script, or the test scripts that CI runs in its place. A build that CI runs first is kept."""

    def script(command: Command) -> str:
        name = first_group(
            r"(?a)^(?:npm|pnpm|yarn|bun(?= run)) (?:run(?:-script)? )?([\w:.-]+)(?: |$)", " ".join(command)
        )
        is_empty = "no test specified" in str(scripts.get(name))  # `npm init` writes a test that always fails.
        return name if scripts.get(name) and not is_empty and not SPECIAL.search(name) else ""

    job = project.job_that(lambda each: script(each) == "test")
    job = job or project.job_that(lambda each: _TEST_SCRIPT.match(script(each))) or [["npm", "test"]]
    names = [name for name in dict.fromkeys(map(script, job)) if name == "build" or _TEST_SCRIPT.match(name)]
    if "test" in names:
        names = names[: names.index("test") + 1]
    elif names[-1:] == ["build"]:
        names.pop()
    if not names and manager == "bun" and project.job_that(lambda each: each[:2] == ["bun", "test"]):
        return ("bun test",)  # This is bun's own runner, and never the script.
    return tuple(
        f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}" for name in names
    )


def pinned_node(root: Path) -> tuple[str, str] | None:
    """Returns the version of Node.js that the project is developed with, and the file that says so."""
    pins = [(read(root / name), name) for name in (".nvmrc", ".node-version")]
    pins.append((first_group(r"(?m)^node(?:js)? +(\S+)", read(root / ".tool-versions")), ".tool-versions"))
    pins.append((str(table(load(root / "package.json"), "volta").get("node")), "package.json"))
    versions = ((first_group(r"(?m)^\s*v?(\d+(?:\.\d+){0,2})\s*$", text), name) for text, name in pins)
    return next((pin for pin in versions if pin[0]), None)
