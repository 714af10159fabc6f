"""The names of the branches that we open a pull request from, on behalf of another pull request."""

import re
from typing import NamedTuple

from pipeline.protocol.reverts import pull_named_by

_BACKPORT = re.compile(r"backport/(\d{1,9})-\d+/(.+)", re.ASCII)
_REPAIR = re.compile(r"repair/(\d{1,9})-([0-9a-f]{12})(?:-\d+)?", re.ASCII)


class Source(NamedTuple):
    """What a branch's name says of the pull request that it comes from."""

    kind: str  # As the marker in the description spells it.
    pull: int
    target: str = ""  # The branch that a backport goes into.
    head: str = ""  # The start of the bot's commit that a repair is on top of.


def for_backport(pull: int, comment: int, target: str) -> str:
    return f"backport/{pull}-{comment}/{target}"


def for_repair(pull: int, head: str, comment: int | None) -> str:
    """The branch for a repair. Each `/pipeline fix` has its own, and so has the repair that nobody asked for."""
    return f"repair/{pull}-{head[:12]}" + (f"-{comment}" if comment else "")


def source_of(branch: str) -> Source | None:
    if found := _BACKPORT.fullmatch(branch):
        return Source("backport", int(found[1]), target=found[2])
    if found := _REPAIR.fullmatch(branch):
        return Source("repair", int(found[1]), head=found[2])
    return Source("revert", number) if (number := pull_named_by(branch)) else None
