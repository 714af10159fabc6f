"""The gates: their table, which is the TOML files in `table/`, their marks in the source, and their tests."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.gates.disabling import in_python, in_template

_MARK = re.compile(r"# gate: ([\w-]+)")
# A test function, with the decorators that hold its rows.
_TEST = re.compile(r"^(?:@.*\n(?:[ )].*\n)*)*def (test_\w+)\(", re.MULTILINE)


@dataclass(frozen=True)
class Mark:
    id: str
    file: Path  # Within the project.
    line: int


@dataclass(frozen=True)
class Gate:
    """A row of the table. Its methods raise ValueError if it does not fit the project."""

    area: str
    id: str
    says: str
    disable: str
    tests: list[str]
    operand: int | None = None

    def disabled_in(self, project):
        """The file that holds the gate, and its text without the gate."""
        found = [mark for mark in marks_in(project) if mark.id == self.id]
        if len(found) != 1:
            raise ValueError(f"`# gate: {self.id}` occurs {len(found)} times in the source.")
        [mark] = found
        source = (project / mark.file).read_text("utf-8")
        if mark.file.suffix == ".py":
            return mark.file, in_python(source, mark.line, self.disable, self.operand)
        return mark.file, in_template(source, mark.line, self.disable)

    def tests_in(self, project):
        """Its tests, as pytest names them."""
        if not self.tests:
            raise ValueError("It names no test.")
        return [f"{file}::{test}" for test in self.tests for file in _files_with(test, project)]


@cache
def marks_in(project):
    files = sorted(file for file in (project / "pipeline").rglob("*") if file.suffix in (".py", ".jinja"))
    return [
        Mark(id, file.relative_to(project), number)
        for file in files
        for number, line in enumerate(file.read_text("utf-8").split("\n"), 1)
        for id in _MARK.findall(line)
    ]


def _files_with(test, project):
    """The files that have `test_name`, or the row `test_name[its id]`."""
    name, _, row = test.removesuffix("]").partition("[")
    files = [file for file, found in _tests_in(project) if found[1] == name and (not row or f'id="{row}"' in found[0])]
    if not files:
        raise ValueError(f"There is no {test}.")
    return files


@cache
def _tests_in(project):
    files = sorted((project / "tests").rglob("test_*.py"))
    return [(file.relative_to(project), found) for file in files for found in _TEST.finditer(file.read_text("utf-8"))]


GATES = [
    Gate(file.stem, id, **row)
    for file in sorted(Path(__file__).with_name("table").glob("*.toml"))
    for id, row in tomllib.loads(file.read_text("utf-8")).items()
]
