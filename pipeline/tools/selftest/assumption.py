"""An assumption about GitHub, and what came of trying it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pipeline.tools.selftest.scratch import Scratch

Result = Literal["holds", "differs", "untried"]
Seen = tuple[bool, str]  # Whether it holds, and what was seen.
Probe = Callable[[Scratch], Seen]

COPES = "Nothing: the pipeline works either way."
REPORT = "No setting fixes this. Do not rely on the pipeline here, and report it with the recording."
FOLLOW = "What was seen may name a remedy. If not, do not rely on the pipeline here, and report it with the recording."


@dataclass(frozen=True)
class Assumption:
    name: str
    says: str
    depends: str
    remedy: str
    probe: Probe

    @property
    def matters(self) -> bool:
        return self.remedy != COPES


@dataclass(frozen=True)
class Row:
    assumption: Assumption
    result: Result
    detail: str
    met_error: bool = False  # The row is untried because a request failed, as the pipeline's own might.

    def as_json(self) -> dict[str, object]:
        about = self.assumption
        details = {"says": about.says, "depends": about.depends, "cure": about.remedy, "matters": about.matters}
        return {"name": about.name, "result": self.result, "detail": self.detail, **details}


class Assumptions(list[Assumption]):
    def add(self, depends: str, remedy: str = COPES) -> Callable[[Probe], Probe]:
        """Registers a probe. Its name becomes the assumption's name, and its docstring what the assumption says."""

        def register(probe: Probe) -> Probe:
            name, says = probe.__name__.replace("_", "-"), " ".join((probe.__doc__ or "").split())
            self.append(Assumption(name, says, depends, remedy, probe))
            return probe

        return register
