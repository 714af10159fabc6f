"""Reads Markdown as GitHub shows it, so that quoted, fenced or invisible text is never taken for a command."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_ENCLOSING = re.compile(r"<!--.*?(-->|\Z)|<(/?)(?:details|blockquote|pre|code)\b", re.I | re.S)
# Reading inside a paragraph is the slow part, so it is done only where that can change something.
_WORTH_A_LOOK = re.compile(r"</?(?:details|blockquote|pre|code)\b|/pipeline|pp:(?:fix-decision|review-again)", re.I)


class Line(NamedTuple):
    number: int
    text: str
    visible: bool  # Only worked out for a line that could be a command.


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def split_lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))


@cache
def _parser(html: bool, inline: bool = False) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Most wakes see nothing that needs it.

    return MarkdownIt("commonmark", {"html": html}).disable(["emphasis", "entity", *([] if inline else ["inline"])])


@lru_cache(maxsize=4096)
def own_lines(body: str) -> tuple[Line, ...]:
    """The lines that the author says themselves: outside quotes, code and folded blocks."""
    source = split_lines(body)
    found: list[Line] = []
    depth = 0
    references: dict[str, object] = {}
    for token in _parser(html=True).parse("\n".join(source), references):
        if token.type in ("blockquote_open", "blockquote_close"):
            depth += token.nesting
        elif token.type in ("inline", "html_block") and token.map:
            if token.type == "inline" and _WORTH_A_LOOK.search(token.content):
                token.children = _parser(html=True, inline=True).parseInline(token.content, references)[0].children
            change = sum(_nesting(part.content) for part in token.children or [token] if "html" in part.type)
            if depth == 0 and change <= 0:  # gate: quoted-command
                found += _lines_of(token, source)
            depth = max(0, depth + change)
    return tuple(found)


def _nesting(html: str) -> int:
    return sum(-1 if match[2] else 0 if match[1] else 1 for match in _ENCLOSING.finditer(html))


def _lines_of(token: "Token", source: list[str]) -> Iterator[Line]:
    shown = _shown(token)
    for number in range(*token.map or (0, 0)):
        text = source[number].strip().strip("\ufeff\u200b")
        # A line inside a code span, a comment or a link's title reads differently alone than in its place.
        wanted = shown and _WORTH_A_LOOK.match(text)
        alone = _shown(_parser(html=True, inline=True).parseInline(source[number].strip())[0]) if wanted else set()
        yield Line(number, text, bool(alone) and alone <= shown)


def _shown(inline: "Token") -> set[str]:
    pieces = {"softbreak": "\n", "hardbreak": "\n", "code_inline": "`", "html_inline": "", "image": "!"}
    text = "".join(pieces.get(child.type, child.content) for child in inline.children or ())
    return {line.strip() for line in text.split("\n")} - {""}


def markers(body: str, pattern: str) -> list[re.Match[str]]:
    """Matches of `<!-- pp:PATTERN -->` as a whole line of the author's own."""
    name = re.split(r"[^a-z-]", pattern, maxsplit=1)[0]
    if f"<!-- pp:{name}" not in body:
        return []
    return [found for line in own_lines(body) if (found := re.fullmatch(f"<!-- pp:{pattern} -->", line.text))]


def marker(body: str, pattern: str) -> re.Match[str] | None:
    return next(iter(markers(body, pattern)), None)


def without_markers(body: str) -> str:
    return "\n".join(line for line in split_lines(body) if not line.startswith("<!-- pp:")).strip()


def fenced_lines(text: str) -> tuple[set[int], str]:
    """The numbers of the lines in top-level code fences, and the fence that is left open at the end, if any."""
    if "```" not in text and "~~~" not in text:
        return set(), ""
    lines: set[int] = set()
    closing = ""
    for token in _parser(html=False).parse(text + "\n\nend"):
        if token.type == "fence" and token.level == 0 and token.map:
            lines.update(range(*token.map))
            closing = token.markup if token.map[1] > text.count("\n") + 1 else ""
    return lines, closing


def hashed_record(header: str, fields: dict[str, object]) -> str:
    """The form that fingerprints are taken of: a header, then one `key=value` a line, each ended by LF."""
    return "".join(f"{line}\n" for line in (header, *(f"{key}={value}" for key, value in fields.items())))


def read_hashed_record(body: str, header: str, keys: tuple[str, ...], fingerprint: str) -> dict[str, str] | None:
    """The record in `body` that has exactly these keys and this SHA-256."""
    pattern = f"^{header}\n" + "".join(f"{key}=(.*)\n" for key in keys)
    for found in re.finditer(pattern, "\n".join(split_lines(body)) + "\n", re.M):
        if sha256(found[0]) == fingerprint:
            return dict(zip(keys, found.groups(), strict=True))
    return None
