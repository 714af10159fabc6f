"""Reads which commands a project's CI runs, and follows them into tox, hatch, make and just.

Nothing here is run, and no command is proposed as it stands. A proposal takes single words of a known form from them.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.settings import WORKFLOWS_FOLDER
from pipeline.settings.plain_yaml import as_list, as_mapping
from pipeline.tools.onboarding.toolchain.project import Command, first_group, load, read_all, table

# In the name of a workflow, a job or a script, these mean that it does not run the everyday tests.
SPECIAL = re.compile(r"bench|codspeed|browser|downstream|e2e|fuzz|integration|nightly|publish|release|watch", re.I)
MAX_DEPTH = 4  # How far recipes that call one another are followed.

_EVENTS = {"merge_group", "pull_request", "push", "workflow_call"}
_UNKNOWN = "$UNKNOWN"  # Stands for a value that only a run would give.
# The keys under which an environment of tox or hatch lists what to install, and the option that each amounts to.
_INSTALLS = {"extras": "--extra", "features": "--extra", "dependency_groups": "--group", "dependency-groups": "--group"}
_REQUIRES = ("deps", "dependencies", "extra-dependencies")
_HATCH_TEST = {"dependencies": ["pytest-mock", "pytest-rerunfailures", "pytest-xdist"], "scripts": {"run": "pytest"}}


def ci_jobs(root: Path) -> list[list[Command]]:
    """Returns each job's commands, without its conditional steps and then with them. Last come tox's and hatch's."""
    scripts = []
    for steps in _everyday_jobs(root):
        at_top = [step for step in steps if step.get("working-directory", ".") in (".", "./")]
        for chosen in ([step for step in at_top if "if" not in step], at_top):
            scripts.append([command for step in chosen for command in _commands(str(step.get("run", "")))])
    scripts += [[["tox"]], [["hatch", "run", "test:test"]], [["hatch", "run", "test"]]]
    return [list(_followed(root, commands, MAX_DEPTH)) for commands in scripts]


def _everyday_jobs(root: Path) -> list[list[dict[str, Any]]]:
    """Returns the steps of each job that checks changes on Linux. Jobs named for tests come first, then short names."""
    ranked = []
    for file in sorted(root.glob(f"{WORKFLOWS_FOLDER}/*.y*ml")):
        workflow = load(file)
        if _EVENTS.isdisjoint(as_mapping(workflow.get("on"))):
            continue
        for name, job in table(workflow, "jobs").items():
            is_elsewhere = re.match(r"(?i)windows|macos", str(table(job).get("runs-on")))
            if not (is_elsewhere or SPECIAL.search(f"{file.stem} {name}")):
                defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
                rank = ("test" not in name.lower(), len(file.stem + name))
                ranked.append((rank, [defaults | step for step in _steps(root, job)]))
    return [steps for _, steps in sorted(ranked, key=lambda each: each[0])]


def _steps(root: Path, job: Any) -> Iterator[dict[str, Any]]:
    """Yields the job's steps, with those of the repository's own composite actions."""
    for step in map(table, as_list(table(job).get("steps"))):
        yield step
        if folder := first_group(r"^\./([\w./-]+)$", str(step.get("uses"))):
            action = load(root / folder / "action.yml") or load(root / folder / "action.yaml")
            yield from map(table, as_list(table(action, "runs").get("steps")))


def _commands(script: str) -> Iterator[Command]:
    """Yields the script's commands, up to the first that changes the folder."""
    script = re.sub(r"(?s)\$?\{\{.*?\}\}", _UNKNOWN, script).replace("\\\n", " ")
    for line in script.splitlines():
        words = shlex.shlex(line.lstrip("\t @-"), posix=True, punctuation_chars=";&|")
        words.whitespace_split = True
        commands: list[Command] = [[]]
        with suppress(ValueError):  # A quoted string may continue on the next line.
            for word in words:
                if word.strip(";&|"):
                    commands[-1] += word.split("=", 1) if word.startswith("--") else [word]
                else:
                    commands.append([])
        for command in filter(None, commands):
            if command[0] in ("cd", "pushd"):
                return
            if command[0] != "echo":
                yield command


def _followed(root: Path, commands: Iterable[Command], depth: int) -> Iterator[Command]:
    """Yields the commands, with each call of a task runner replaced by what it runs."""
    for command in commands:
        calls = [at for at, word in enumerate(command) if word in _RUNNERS and "install" not in command[:at]]
        if not calls:
            yield command
        elif depth:
            yield from _followed(root, _RUNNERS[command[calls[-1]]](root, command[calls[-1] + 1 :]), depth - 1)


def _recipes(runner: str, files: str, root: Path, arguments: Command) -> Iterator[Command]:
    """Yields what the named recipes of a Makefile or a Justfile run. The two formats look alike."""
    if "-C" in arguments:  # It runs in another folder.
        return
    text = "\n".join(read_all(root, files)) + "\n"
    for name in arguments:
        if recipe := re.search(rf"(?m)^@?{re.escape(name)}( [^:\n]*)?:(?!=)(.*)\n((?:[ \t].*\n|\n)*)", text):
            parameters, needs, body = recipe.groups("")
            values = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*)", text))
            values |= re.findall(r"""(\w+)=["'](.*?)["']""", parameters)
            for variable, value in values.items():
                for use in ("$(%s)", "${%s}", "{{%s}}", "{{ %s }}"):
                    body = body.replace(use % variable, value)
            yield [runner, *needs.partition("#")[0].split()]
            yield from _commands(body)


def _tox(root: Path, arguments: Command) -> Iterator[Command]:
    name = first_group(r"(?:^| )-e ?([\w.-]+)", " ".join(arguments))
    ini = load(root / "tox.ini")
    named = {key.removeprefix("testenv:"): value for key, value in ini.items() if key.startswith("testenv")}
    base = table(named, "testenv")
    if not named:
        toml = load(root / "tox.toml") or table(load(root / "pyproject.toml"), "tool", "tox")
        base, named = table(toml, "env_run_base"), table(toml, "env")
    settings = base | (table(named, name) or table(named, "test") or table(named, "tests"))
    # An extra that only some environments have would leave its tests skipped.
    lines = {key: list(_tox_lines(value, ini, takes_all=key == "extras")) for key, value in settings.items()}
    yield _as_install(lines)
    yield from _commands("\n".join([*lines.get("commands_pre", []), *lines.get("commands", [])]))


def _tox_lines(value: Any, ini: dict[str, Any], takes_all: bool) -> Iterator[str]:
    """Yields a setting's lines with tox's defaults filled in, without those that only some environments have."""
    text = "\n".join(_tox_text(each) for each in as_list(value)).replace("\\\n", " ")
    text = re.sub(r"\{\[([^]]+)\](\w+)\}", lambda used: str(table(ini, used[1]).get(used[2], "")), text)
    text = re.sub(r"\{(?:toxinidir|tox_root)\}(?:/|\{/\})", "", text)
    for line in re.sub(r"\{(?:posargs|env:\w+):?([^{}]*)\}", r"\1", text).splitlines():
        factors = first_group(r"^([\w{},!.-]+): ", line)
        if takes_all or re.fullmatch(r"|![\w.]+|(.*,)?tests?(,.*)?", factors):
            yield line.removeprefix(f"{factors}:").partition(" #")[0].strip()


def _tox_text(value: Any) -> str:
    """Returns the value as one line. In TOML a command is a list of words, and a table stands for its default."""
    if isinstance(value, list):
        return " ".join(shlex.quote(word) if isinstance(word, str) else _tox_text(word) for word in value)
    return _tox_text(as_list(value.get("default"))) if isinstance(value, dict) else str(value)


def _hatch(root: Path, arguments: Command) -> Iterator[Command]:
    named = table(load(root / "pyproject.toml"), "tool", "hatch", "envs") | table(load(root / "hatch.toml"), "envs")
    words = [word for word in arguments if word[:1] not in "+-"]
    if words[:1] == ["test"]:
        settings, script = _HATCH_TEST | table(named, "hatch-test"), "run"
    elif words[:1] == ["run"] and words[1:]:
        name, _, script = words[1].rpartition(":")
        settings = table(named, "default") | table(named, name)
    else:
        return
    yield _as_install(settings)
    scripts = table(settings, "scripts")
    text = "\n".join(map(str, as_list(scripts.get(script, script))))
    text = re.sub(r"(?m)^[\w-]+", lambda first: "\n".join(map(str, as_list(scripts.get(first[0], first[0])))), text)
    yield from _commands(re.sub(r"\{(?:args|env:\w+):?([^{}]*)\}", r"\1", text))


def _as_install(settings: dict[str, Any]) -> Command:
    """Returns one command that names all that an environment of tox or hatch installs."""
    words = ["pip", "install"]
    for key, option in _INSTALLS.items():
        words += [word for names in as_list(settings.get(key)) for word in (option, str(names))]
    for line in (str(each) for key in _REQUIRES for each in as_list(settings.get(key))):
        words += line.split() if line.startswith("-") else [line.replace(" ", "")]
    return words


_RUNNERS: dict[str, Callable[[Path, Command], Iterator[Command]]] = {
    "tox": _tox,
    "hatch": _hatch,
    "make": partial(_recipes, "make", "[Mm]akefile"),
    "just": partial(_recipes, "just", "[Jj]ustfile"),
}
