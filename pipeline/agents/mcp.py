"""Starts the MCP servers of the setting `mcp` in the same way under every CLI.

Each CLI withholds other variables from a server, expands `$` in its arguments, or says nothing when it fails. So a CLI
is given only a script for each server. That restores the sandbox's variables, and notes whether the server answered.
"""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SHELL = "/bin/sh"
START_SECONDS = 60
MAX_LOG_BYTES = 64 * 1024
SCRIPT = """\
. {variables}
{command} 2>{log} | while IFS= read -r line; do
  case $line in *'"result"'*) : >{answered}; printf '%s\\n' "$line"; exec cat;; esac
  printf '%s\\n' "$line"
done
"""


@dataclass(frozen=True)
class Servers:
    commands: Mapping[str, Sequence[str]]
    folder: Path  # The CLI's folder. Our files lie directly in it, where no link can stand on the way to them.

    def write_scripts(self) -> dict[str, list[str]]:
        """Returns the command that the CLI should run for each server."""
        for name, command in self.commands.items():
            paths = {kind: shlex.quote(str(self._file(name, kind))) for kind in ("log", "answered")}
            script = SCRIPT.format(command=shlex.join(command), variables=shlex.quote(self._variables), **paths)
            self._file(name, "sh").write_text(script, encoding="utf-8")
        return {name: [SHELL, str(self._file(name, "sh"))] for name in self.commands}

    def around(self, argv: Sequence[str]) -> list[str]:
        """Returns the command that saves the sandbox's variables for the scripts, and then becomes the CLI."""
        return [SHELL, "-c", 'export -p >"$0" && exec "$@"', self._variables, *argv] if self.commands else [*argv]

    def failures(self) -> Iterator[tuple[str, str]]:
        """Yields each server that never answered, with its standard error."""
        for name in self.commands:
            if not os.path.lexists(self._file(name, "answered")):
                yield name, _read_untrusted(self._file(name, "log"))

    @property
    def _variables(self) -> str:
        return str(self.folder / "mcp-variables")

    def _file(self, name: str, kind: str) -> Path:
        return self.folder / f"mcp-{name}.{kind}"


def _read_untrusted(path: Path) -> str:
    """The agent may have put a link or a pipe in the file's place."""
    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return (file.read(MAX_LOG_BYTES) or b"").decode(errors="replace")
    return ""
