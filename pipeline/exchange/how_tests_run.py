"""Which files, and which parts of a manifest, decide how tests run. A manifest's dependencies never do."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from pipeline.exchange import terms
from pipeline.protocol.plain_json import read_json
from pipeline.settings import Config

Part = Callable[[str], list[str]]  # Gives the lines of a file that count.


def whole(text: str) -> list[str]:
    return text.split("\n")


def _keys(parse: Callable[[str], Any], *keys: str) -> Part:
    """Selects the values at or below these dotted keys, one on each line, or all of a file that cannot be parsed."""

    def part(text: str) -> list[str]:
        try:
            values = list(_values(parse(text.removeprefix("\ufeff")), ""))
        except (ValueError, RecursionError, configparser.Error):
            return whole(text)
        return [f"{at} {value!r}" for at, value in values if any(fnmatchcase(at, f"{key}.*") for key in keys)]

    return part


def _values(value: object, at: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and value:
        for key in sorted(value.keys() - {"dependencies", "extra-dependencies", "deps"}):
            yield from _values(value[key], f"{at}{key}.")
    elif isinstance(value, list) and value:
        for each in value:
            yield from _values(each, at)
    else:
        yield at, value


def _ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def _all_but(dependency: str) -> Part:
    """Selects all lines except dependencies. In a manifest that is a program, any other line may affect the tests."""
    return lambda text: [line for line in whole(re.sub(dependency, "", text)) if line.strip()]


# Patterns as in .gitignore. For a file that several rows match, the last one holds.
PATTERNS: dict[str, Part] = {
    # Runners' own files.
    "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc": whole,
    "sitecustomize.py usercustomize.py": whole,
    "vitest.config.* vitest.workspace.* vitest.setup.* vite.config.* jest.config.* jest.setup.* setupTests.*": whole,
    ".mocharc* ava.config.* karma.conf.* playwright.config.* cypress.config.* wdio.conf.* jasmine.json": whole,
    ".nycrc* .c8rc* .taprc bunfig.toml deno.jsonc .npmrc": whole,
    "nextest.toml **/.cargo/config **/.cargo/config.toml go.work dart_test.yaml test_helper.exs": whole,
    ".rspec .simplecov spec_helper.rb rails_helper.rb test_helper.rb phpunit*.xml phpunit*.dist Pest.php": whole,
    "testng.xml junit-platform.properties *.runsettings xunit.runner.json *.xctestplan CTest*.cmake": whole,
    # Task files, and CI's.
    "Makefile GNUmakefile Makefile.* *.mk justfile .justfile Taskfile.* Rakefile *.rake magefile.go /tasks.py": whole,
    "gulpfile.* Gruntfile.* turbo.json nx.json mise.toml .mise.toml hatch.toml gradlew mvnw .mvn/": whole,
    "CMakeLists.txt CMakePresets.json meson.build build.zig BUILD.bazel .bazelrc gradle.properties": whole,
    "test.sh runtests.* run-tests.* run_tests.* /script/test /scripts/test /bin/test": whole,
    "/.github/workflows/ /.github/actions/ /.ci/ /.circleci/ /.buildkite/ /.gitlab-ci.yml /.travis.yml": whole,
    "Jenkinsfile azure-pipelines.yml codecov.yml .codecov.yml": whole,
    # Manifests.
    "pyproject.toml": _keys(
        tomllib.loads,
        *("tool.pytest*", "tool.tox", "tool.coverage", "tool.hatch.envs", "tool.poe", "tool.taskipy"),
        *("tool.pdm.scripts", "tool.rye.scripts", "tool.pixi*.tasks", "*.pytest11"),
    ),
    "setup.cfg": _keys(_ini, "tool:pytest", "tox:*", "testenv*", "coverage:*", "nosetests", "aliases", "*.pytest11"),
    "Pipfile": _keys(tomllib.loads, "scripts"),
    "package.json": _keys(
        read_json, "scripts", "workspaces", "wireit", "jest", "vitest", "mocha", "ava", "tap", "nyc", "c8"
    ),
    "deno.json": _keys(read_json, "tasks", "test", "exclude", "workspace"),
    "composer.json": _keys(read_json, "scripts"),
    "Cargo.toml": _keys(
        tomllib.loads,
        *("test", "lib", "bin", "package.autotests", "profile.test", "features.default"),
        *("workspace.members", "workspace.default-members", "workspace.exclude"),
    ),
    # Debian 12's Python misreads `*+` after a look-ahead: https://github.com/python/cpython/issues/106052
    "pom.xml": _all_but(r"(?s)<dependency>(?>(?:(?!</?dependency>).)*)</dependency>"),
    "*.gradle *.gradle.kts": _all_but(r"(?mi)^[ \t]*\w*(?:implementation|api|compileOnly|runtimeOnly)[ (][^;{\n]*$"),
    "build.sbt": _all_but(r'(?:libraryDependencies \+= )?"[\w.-]+" %+ "[\w.-]+" % "[\w.+-]+"(?: % Test)?,?'),
    "*.csproj *.fsproj Directory.Build.*": _all_but(r"<PackageReference\b[^<>]*>"),
    "mix.exs": _all_but(r'\{:\w+, "[~>=\d][^{}]*\},?'),
    "Package.swift": _all_but(r"(?m)^[ \t]*\.(?:package|product)\(.*"),
}


def listed(paths: Collection[str]) -> dict[str, Part]:
    """The paths that decide how tests run in any project, each with the part of the file that counts."""
    return {path: part for patterns, part in PATTERNS.items() for path in terms.matching(patterns.split(), paths)}


def deciding(paths: Collection[str], config: Config) -> dict[str, Part]:
    """The paths that decide how this project's tests run: the well-known files, and any that its commands name."""
    commands = [*config.fix.verify, *(entry.run or "" for entry in (*config.checks, *config.premerge))]
    return dict.fromkeys(named_by(commands, paths), whole) | listed(paths)


def named_by(commands: Iterable[str], paths: Iterable[str]) -> list[str]:
    """The paths that these shell commands name."""
    endings = tuple(f"/{name}".casefold() for command in commands for name in _paths_in(command))
    return [path for path in paths if f"/{path}".casefold().endswith(endings)]


def _paths_in(command: str) -> Iterator[str]:
    for word in re.findall(r"""[^\s"'`;&|<>()=]+""", command) + re.findall(r"""(?<=["'])[^"']+(?=["'])""", command):
        yield re.sub(r"^(?:\.\./|\$[^/]*/)+", "", posixpath.normpath(word))
    for module in re.findall(r"(?<!\S)-m\s+([\w.]+)", command):
        yield from (module.replace(".", "/") + ending for ending in (".py", "/__main__.py"))
