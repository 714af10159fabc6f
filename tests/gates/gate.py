"""The table of gates, which is the TOML files in `table/`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Gate:
    """Putting `new` in place of `old` in `file` disables it, and one of `tests` must notice."""

    area: str
    name: str
    file: str
    old: str
    new: str
    tests: list[str]

    def disabled_in(self, source):
        """Raises ValueError if the row no longer fits the source."""
        if (count := source.count(self.old)) != 1:
            raise ValueError(f"Its `old` text occurs {count} times in {self.file}. Update table/{self.area}.toml.")
        return source.replace(self.old, self.new)


GATES = [
    Gate(file.stem, name, **row)
    for file in sorted(Path(__file__).with_name("table").glob("*.toml"))
    for name, row in tomllib.loads(file.read_text("utf-8")).items()
]
