"""JSON and YAML from clients, refused past a depth at which a parser could overflow the stack."""

import json
import re
from itertools import accumulate
from typing import Any

import yaml

MAX_DEPTH = 100


def read_json(text: bytes) -> Any:
    """The value in `text`. Raises ValueError if it is not JSON, or is nested too deeply."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    steps = (1 if bracket in b"[{" else -1 for bracket in re.findall(rb"[][{}]", outside_strings))
    if any(depth > MAX_DEPTH for depth in accumulate(steps)):
        raise ValueError("nested too deeply")
    return json.loads(text)


def read_yaml(text: bytes) -> Any:
    """The document in `text`, with every scalar as a string, `on` too. Raises YAMLError."""
    return yaml.load(text, _Loader)


class _Loader(yaml.BaseLoader):
    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise yaml.YAMLError("nested too deeply")
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node
