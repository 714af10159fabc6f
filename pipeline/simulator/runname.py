"""The part of GitHub's expression language that a `run-name` needs: values, comparisons and format()."""

import re
from typing import Any

from .model import Json
from .wire import unmodelled

TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||[=!]=|[\w.-]+|\S")
EXPRESSION = re.compile(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}")
LITERALS = {"true": True, "false": False, "null": None}
BY_PRECEDENCE = (("||",), ("&&",), ("==", "!="))


def render(template: str, context: Json) -> str:
    def replace(match: re.Match[str]) -> str:
        tokens = ["", *reversed(TOKEN.findall(match[1]))]
        value = _binary(tokens, context)
        _expect(tokens, "")
        return _text(value)

    return EXPRESSION.sub(replace, template)


def _text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _expect(tokens: list[str], wanted: str) -> None:
    if (found := tokens.pop()) != wanted:
        raise unmodelled(f"`{found}` at that place in a run-name")


def _binary(tokens: list[str], context: Json, level: int = 0) -> Any:
    if level == len(BY_PRECEDENCE):
        return _operand(tokens, context)
    left = _binary(tokens, context, level + 1)
    while tokens[-1] in BY_PRECEDENCE[level]:
        operator, right = tokens.pop(), _binary(tokens, context, level + 1)
        same = _text(left).lower() == _text(right).lower()
        left = {"||": left or right, "&&": left and right, "==": same, "!=": not same}[operator]
    return left


def _operand(tokens: list[str], context: Json) -> Any:
    token = tokens.pop()
    if token == "!":
        return not _operand(tokens, context)
    if token == "(":
        value = _binary(tokens, context)
        _expect(tokens, ")")
        return value
    if token == "format":
        _expect(tokens, "(")
        values = [_text(_binary(tokens, context))]
        while tokens[-1] == ",":
            tokens.pop()
            values.append(_text(_binary(tokens, context)))
        _expect(tokens, ")")
        return re.sub(r"\{(\d+)\}", lambda match: values[int(match[1]) + 1], values[0])
    if token.startswith("'"):
        return token[1:-1].replace("''", "'")
    if token.isdigit():
        return int(token)
    if token in LITERALS:
        return LITERALS[token]
    if token.startswith(("inputs.", "github.")):
        return context.get(token.lower())
    raise unmodelled(f"`{token}` in a run-name")
