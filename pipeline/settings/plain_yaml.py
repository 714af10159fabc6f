"""Reads YAML as mappings, lists, text and null, within stated limits.

Every other scalar stays text, so `model: 4.10` and `language: no` mean what was typed. The caller
converts the values that it knows to be numbers, dates or switches.
"""

from typing import Any

import yaml

from pipeline.errors import UsageError

MAX_CHARS = 100_000
MAX_DEPTH = 20
MAX_VALUES = 10_000  # Counted with aliases expanded.

_REMEDIES = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'@'": 'Put quotes round a value that starts with @, as in "@octocat".',
    "'`'": "Remove the ``` lines round pasted text, and put quotes round a value that starts with a backtick.",
    "alias": 'Put quotes round a value that starts with *, as in "*".',
    "single document": "Remove the second `---` line.",
}
_GENERAL_REMEDY = "Check the indentation, and put quotes round a value that holds any of : # [ ] { } * &"


class Unquoted(str):
    """Text that was typed without quotes. YAML joins its lines with spaces, which can hide a slip."""

    lines: list[str]  # As they stand in the file, each with the white space that puts it in its column.
    first_line: int  # Counted from 1.


def read_yaml(text: str, file: str) -> Any:
    """Returns the document in `text`. Errors name `file` and the line."""
    if len(text) > MAX_CHARS:
        raise UsageError(f"{file} is longer than the limit of {MAX_CHARS:,} characters. Shorten it.")
    try:
        # Text pasted from a web page is often indented with no-break spaces.
        reader = _Reader(text.replace("\N{NO-BREAK SPACE}", " "), file)
        document = reader.get_single_node()
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, (error.context, error.problem)))
        remedy = next((remedy for sign, remedy in _REMEDIES.items() if sign in cause), _GENERAL_REMEDY)
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{file}, line {line}: this is not YAML ({cause}). {remedy}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"{file} is not YAML ({cause}). Save it as plain UTF-8 text.") from None
    return reader.value(document, depth=0) if document else None


def as_mapping(value: Any) -> dict[str, Any]:
    """Returns the value as a mapping. A name or a list of names stands for those keys, as under `on:`."""
    if isinstance(value, dict):
        return value
    return {name: None for name in as_list(value) if name and isinstance(name, str)}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


class _Reader(yaml.SafeLoader):
    def __init__(self, text: str, file: str) -> None:
        super().__init__(text)
        self._text = text
        self._file = file
        self._open_nodes = 0
        self._values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        # Checked while parsing too: PyYAML recurses, and would overflow the stack before `value` runs.
        self._open_nodes += 1
        self._check_depth(self._open_nodes, self.line)
        # YAML would silently drop the `!` of the shell's `! grep`, and take a pattern's `!docs` for a type.
        if tag := getattr(self.peek_event(), "tag", None):  # type: ignore[no-untyped-call]
            raise self._error(self.line, f"`{tag}` is read as a YAML tag. Put quotes round the value.")
        node = super().compose_node(parent, index)
        self._open_nodes -= 1
        return node

    def value(self, node: yaml.Node, depth: int) -> Any:
        line = node.start_mark.line
        self._check_depth(depth, line)
        self._values += 1
        if self._values > MAX_VALUES:
            raise self._error(line, f"there are more than {MAX_VALUES:,} values. Use fewer aliases.")
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        if node.tag.endswith(":null"):
            return None
        if isinstance(node, yaml.ScalarNode) and node.style:
            return node.value
        text = Unquoted(node.value)
        text.first_line = line + 1
        text.lines = (
            " " * node.start_mark.column + self._text[node.start_mark.index : node.end_mark.index]
        ).splitlines()
        return text

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key.start_mark.line, "a key must be a name. Put quotes round text with { }.")
            if key.value in mapping:
                raise self._error(key.start_mark.line, f"`{key.value}` is given twice. Keep one of them.")
            mapping[key.value] = self.value(item, depth + 1)
        return mapping

    def _check_depth(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(line, f"values are nested more than {MAX_DEPTH} deep. Flatten them.")

    def _error(self, line: int, problem: str) -> UsageError:
        return UsageError(f"{self._file}, line {line + 1}: {problem}")
