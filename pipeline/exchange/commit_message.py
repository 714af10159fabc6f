"""A commit's message and author. The work job writes them, and the trusted job works them out again."""

import re
import textwrap

from pipeline.agents.clis import display_name
from pipeline.exchange import terms
from pipeline.git import Merged
from pipeline.git.objects import COMMITTER
from pipeline.messages import escape, undo
from pipeline.protocol.orders import Order
from pipeline.protocol.tasks import Task
from pipeline.protocol.text import fenced_lines
from pipeline.settings import Config

USUAL_WIDTH = 72

# git looks for trailers only above such a line.
_DIVIDER = re.compile(r"^(?=---|# -+ >8)", re.MULTILINE)
_LIST_ITEM = re.compile(r" *(?:(?:[-*+]|\d+[.)]) +)?")
_SOURCES = {Task.REVERT: "This reverts commit {}.", Task.CHERRY_PICK: "(cherry picked from commit {})"}


def author(config: Config) -> str:
    """The commit's author. A DCO check wants that to be whoever signs off."""
    return config.fix.sign_off or COMMITTER


def gits_subject(order: Order) -> str:
    """The subject that git itself gives a merge, a revert or a cherry-pick. Linters know the first two by it."""
    if order.subject:
        return order.subject
    if patch := order.patch:
        title = undo.title(patch.title) if patch.task is Task.REVERT else patch.title
        return escape.one_line(title, terms.MAX_TITLE_CHARS)
    merged = f"branch '{order.base_branch}'" if order.base_branch else f"commit '{order.base}'"
    return escape.one_line(f"Merge {merged} into {order.branch or 'HEAD'}", terms.MAX_TITLE_CHARS)


def subject(title: str) -> str:
    return _DIVIDER.sub(escape.BREAK, escape.title(title))


def fits_pattern(title: str, config: Config) -> bool:
    """Whether the title matches `fix.title-pattern` once it is escaped for publishing."""
    return re.search(config.fix.title_pattern or "", subject(title)) is not None


def text(order: Order, config: Config, title: str, summary: str, start: Merged) -> str:
    trailers, body = list(order.trailers), _escaped(summary.strip())
    if width := config.fix.line_width:
        body = "\n".join(_wrapped(line, width) for line in body.split("\n"))
        trailers = [_folded(trailer, width) for trailer in trailers]
    else:
        body = _with_prose_wrapped(body)
    if order.patch:  # Tools are meant to act on this sentence, so it is not escaped.
        source = _SOURCES[order.patch.task].format(order.patch.merge)
        body = f"{textwrap.fill(source, width or 100, break_long_words=False)}\n\n{body}"
    # These are never folded, as the choice of a reviewer and DCO checks read one line.
    if terms.needs_agent(order, start):
        name = terms.agent_name(order, config)
        agent = config.agents[name]
        trailers.append(f"PP-Agent: {name}|{agent.model or 'default'}|{agent.effort or 'default'}")
        trailers.append(f"Generated-with: {display_name(agent)}")
    if config.fix.sign_off:
        trailers.append(f"Signed-off-by: {config.fix.sign_off}")
    return "\n\n".join(filter(None, (subject(title), body, "\n".join(trailers)))) + "\n"


def _escaped(body: str) -> str:
    return _DIVIDER.sub(escape.BREAK, escape.commit_text(body))


def _with_prose_wrapped(body: str) -> str:
    """The body as people write one. Code, tables and long words such as addresses stay whole."""
    in_code, _ = fenced_lines(body)
    lines = body.split("\n")
    is_prose = (number not in in_code and not line.startswith(("    ", "\t", "|")) for number, line in enumerate(lines))
    filled = (
        textwrap.fill(
            line,
            USUAL_WIDTH,
            subsequent_indent=_indent(line, USUAL_WIDTH),
            break_long_words=False,
            break_on_hyphens=False,
        )
        if wraps and len(line) > USUAL_WIDTH
        else line
        for line, wraps in zip(lines, is_prose, strict=True)
    )
    return _escaped("\n".join(filled))


def _indent(line: str, width: int) -> str:
    item = _LIST_ITEM.match(line)
    return " " * min(item.end() if item else 0, width // 4)


def _wrapped(line: str, width: int) -> str:
    """The line, wrapped at `width`. It is escaped again, since a new line may start with what looks like a trailer."""
    indent, wrapped, room = _indent(line, width), line, width
    while any(_length(each) > width for each in wrapped.split("\n")):
        wrapped = _escaped(textwrap.fill(line, room, subsequent_indent=indent, break_on_hyphens=False))
        room -= 1
    return wrapped


def _length(line: str) -> int:
    """The line's length as commitlint counts it, in which an emoji is two characters."""
    return len(line.encode("utf-16-le")) // 2


def _folded(trailer: str, width: int) -> str:
    """The trailer, folded onto lines that start with a space, which git joins again."""
    return textwrap.fill(trailer, width, subsequent_indent=" ", break_on_hyphens=False)
