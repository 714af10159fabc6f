"""The judge's own reading of the journal's markers, in both formats."""

import json
import re
from functools import lru_cache
from typing import NamedTuple

CARD = "<!-- pp:card -->"
_FIRST_LINE = re.compile(
    r"<!-- pp:record v=[12] kind=(\w+) item=\d+#(\d+) nonce=\w+ previous=(\w+) data=(\{.*\}) -->",
)
_ENTRY = re.compile(r"<!-- pp:entry kind=(\w+) id=(\d+) .*? data=(\{.*\}) -->")


class Marker(NamedTuple):
    """The first line of a sealed comment or of a card."""

    kind: str
    item: int
    previous: int | None
    data: dict


class Line(NamedTuple):
    """An entry that is pending in a card, or that a comment seals along with its own."""

    kind: str
    id: int
    data: dict


@lru_cache(maxsize=4096)
def marker_in(body):
    if not (found := _FIRST_LINE.match(body)):
        return None
    try:
        return Marker(found[1], int(found[2]), int(found[3]) if found[3].isdigit() else None, json.loads(found[4]))
    except ValueError:
        return None


def record_in(body):
    """The marker of a sealed comment. None for a card, and for any other comment."""
    marker = marker_in(body)
    return marker if marker and marker.kind != "card" else None


def is_card(body):
    marker = marker_in(body)
    return marker.kind == "card" if marker else body.startswith(CARD)


@lru_cache(maxsize=4096)
def lines_in(body):
    """The entries that directly follow the marker."""
    lines = []
    for text in body.split("\n")[1:] if marker_in(body) else ():
        if not (found := _ENTRY.fullmatch(text.rstrip())):
            break
        try:
            lines.append(Line(found[1], int(found[2]), json.loads(found[3])))
        except ValueError:
            break
    return tuple(lines)


def text_of(body):
    """What follows the markers of a card or a sealed comment."""
    return re.sub(r"\A(<!-- pp:(record|entry|card) .*-->\n*)*", "", body)
