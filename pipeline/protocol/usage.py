"""What an agent used of a model. It crosses in results and is stored in entries: add fields only with defaults."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_ROWS = 12  # For one piece of work.
MAX_NAME_CHARS = 100
# A model without a price counts at these dollars for a million tokens of input, of cached input and of output.
DEAREST_DEFAULT_RATES = (8, 0.4, 40)

_Count = Annotated[int, Field(ge=0, le=10**15)]


class Usage(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)

    agent: str = Field(default="", max_length=MAX_NAME_CHARS)  # A key of `agents`.
    model: str = Field(default="", max_length=MAX_NAME_CHARS, pattern=r"^[A-Za-z0-9_.:/@-]*$")
    input: _Count = 0
    cached: _Count = 0  # The part of `input` that was read from the vendor's cache.
    output: _Count = 0
    usd: float | None = Field(default=None, ge=0, le=10**15, allow_inf_nan=False)  # None if the model has no price.
    estimated: bool = False  # A reply gave no final count.

    @property
    def tokens(self) -> int:
        return self.input + self.output

    @property
    def counted_usd(self) -> float:
        """The dollars that count towards a budget."""
        if self.usd is not None:
            return self.usd
        fresh, cached, output = DEAREST_DEFAULT_RATES
        return (max(self.input - self.cached, 0) * fresh + self.cached * cached + self.output * output) / 1e6


def summed(rows: Iterable[Usage]) -> tuple[Usage, ...]:
    """Sums the rows by agent and model. Past the limit, the rest share two nameless rows: priced and unpriced."""
    groups: dict[tuple[str, str, bool], list[Usage]] = {}
    for row in rows:
        key = row.agent, row.model, row.usd is not None
        has_room = key in groups or len(groups) < MAX_ROWS - 2
        groups.setdefault(key if has_room else ("", "", key[2]), []).append(row)
    return tuple(
        Usage(
            agent=agent,
            model=model,
            input=sum(row.input for row in group),
            cached=sum(row.cached for row in group),
            output=sum(row.output for row in group),
            usd=round(sum(row.usd or 0 for row in group), 8) if is_priced else None,
            estimated=any(row.estimated for row in group),
        )
        for (agent, model, is_priced), group in groups.items()
    )
