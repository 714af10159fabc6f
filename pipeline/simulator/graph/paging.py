"""Connections. A cursor holds an item's sort key, so it stays valid when other items come and go."""

import base64
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..model import Json
from ..wire import Refusal

T = TypeVar("T")
Key = tuple[int, ...]


class GraphQLRefusal(Refusal):
    """A refusal that only GraphQL has."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(200, message)
        self.kind = kind


def _cursor(key: Key) -> str:
    return base64.b64encode(",".join(map(str, key)).encode()).decode()


def _key(cursor: str) -> Key:
    try:
        return tuple(map(int, base64.b64decode(cursor).split(b",")))
    except ValueError:
        raise GraphQLRefusal("INVALID_CURSOR_ARGUMENTS", f"`{cursor}` does not appear to be a valid cursor.") from None


def connection(
    items: Sequence[T], node: Callable[[T], Json | None], arguments: Json, key: Callable[[T], Key] | None = None
) -> Json:
    """One page of `items`, which must be sorted by `key`; without one, the key is the position."""

    def key_at(index: int) -> Key:
        return key(items[index]) if key else (index,)

    positions = range(len(items))
    after, before, first, last = (arguments.get(name) for name in ("after", "before", "first", "last"))
    start = bisect_right(positions, _key(after), key=key_at) if after else 0
    end = bisect_left(positions, _key(before), key=key_at) if before else len(items)
    filtered = max(end - start, 0)
    if first:
        end = min(end, start + first)
    if last:
        start = max(start, end - last)
    page = {
        "hasNextPage": end < len(items),
        "hasPreviousPage": start > 0,
        "startCursor": _cursor(key_at(start)) if start < end else None,
        "endCursor": _cursor(key_at(end - 1)) if start < end else None,
    }
    return {
        "totalCount": len(items),
        "filteredCount": filtered,
        "pageInfo": page,
        "nodes": lambda: [node(item) for item in items[start:end]],
    }


def paged(
    items: Callable[[], Sequence[T]], node: Callable[[T], Json], key: Callable[[T], Key] | None = None
) -> Callable[..., Json]:
    """A connection field without filters."""

    def field(**arguments: Any) -> Json:
        return connection(items(), node, arguments, key)

    return field
