"""Finds the file that a `uses:` names."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from tests.actions.hosted.language import Invalid, read_workflow
from tests.tools import ROOT


@dataclass(frozen=True)
class Source:
    """A repository at one commit. Its files are in `folder`, or else on the simulator."""

    repository: str
    ref: str
    folder: Path | None = None


class Sources:
    def __init__(self, sim, product):
        self._sim, self._product = sim, product

    def is_product(self, repository):
        return repository.lower() == self._product.lower()

    def resolve(self, uses, within):
        """The source and the path in it; the source is None for a stranger's repository."""
        if uses.startswith(("./", "$/")):
            return within, uses[2:]
        name, _, ref = uses.partition("@")
        owner, repository, *path = name.split("/")
        known = self.is_product(f"{owner}/{repository}")
        return Source(self._product, ref, ROOT) if known else None, "/".join(path)

    def workflow(self, source, path):
        if (text := self._read(source, path)) is None:
            raise Invalid(f"There is no workflow {path} in {source.repository}.")
        return read_workflow(path, text)

    def action(self, source, path):
        """None if there is none."""
        texts = (self._read(source, str(Path(path, name))) for name in ("action.yml", "action.yaml"))
        return next((_loaded(text) for text in texts if text), None)

    def _read(self, source, path):
        if not source.folder:
            return self._sim.read_file(path, source.ref)
        return (source.folder / path).read_text() if (source.folder / path).is_file() else None


_loaded = cache(yaml.safe_load)
