"""Guesses at what a comment without a command was meant to do. A guess only ever leads to a hint."""

import re
from dataclasses import dataclass

from pipeline.protocol.command_table import COMMANDS, NAMES, Takes
from pipeline.protocol.commands import commands_in, is_sha
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.tasks import AFTER_MERGE
from pipeline.protocol.text import own_lines, split_lines

MAX_COMMENT_CHARS = 4000  # Nobody slips a command into an essay.
MAX_OTHER_WORDS = 15  # Beside a command that shares its line. With more, the comment is about that command.

_TAKES_TEXT = {spec.name for spec in COMMANDS if spec.takes in (Takes.NOTE, Takes.TEXT) and spec.arguments}
_OPTIONS = ("none", "delete-branch", "notify", *AFTER_MERGE)
_COURTESIES = ("please", "pls", "it", "this", "now", "thanks", "thank", "you")

_ATTEMPT = re.compile(
    rf"(?<![\w/.`*])(?P<opening>[`*_]{{0,4}})(?:(?P<us>[/@]pipeline)[\s:,-]+|/)(?P<name>{'|'.join(NAMES)})"
    r"(?=[.,!]*(?:[\s`*_]|$))(?P<rest>.*)",
    re.I,
)
# After one of these, a command is part of a sentence: it is named, and not given.
_INTRODUCTION = re.compile(
    r"(?:[:\"'“(=>]|<!--|@[\w-]+|\w's"
    r"|\b(?:typ(?:e[ds]?|ing)|us(?:e[ds]?|ing)|run|ran|tr(?:y|ied)|comment|say|said|write|wrote"
    r"|heard|means?|needs?|do|did|does|is|was|not|no|don't|an?|the|this|that|your|my|or|and|just"
    r"|with|without|by|via|for|to|of|in|on|about|like|after|before|until|when|if))\Z",
    re.I,
)
_ONLY_CODE = re.compile(r"(?:```|~~~)\w*\n(.+)\n(?:```|~~~)|(.+)")
_REQUEST = re.compile(
    r"\b(?:please|pls|let's|instead|needs? to|i'd (?:prefer|rather|like)|(?:can|could|would|will) (?:you|we))\b"
    r"|\bshould\b(?! (?:work|do|help|fix|be (?:fine|good|ok|enough)))"
    r"|(?:^|[.,;:!] |\bbut )(?:also |just |now )?"
    r"(?:add|avoid|change|delete|don't|drop|fix|handle|keep|make|merge|move|rebase|remove|rename|replace|revert"
    r"|ship|split|update|use) (?!looks|works|is|was|seems|up\b|worry)"
    r"|(?:^|[.!] )(?:why|what|how|where|does|is)\b[^?\n]*\?",
    re.I | re.M,
)


@dataclass(frozen=True)
class NearMiss:
    """A command in a form that does not count. Nothing in it is free text, so a reply can show it."""

    name: str
    arguments: tuple[str, ...]
    has_text: bool  # Other words follow, such as a note.
    names_us: bool  # A bare `/review` may be meant for another bot.


def near_miss_in(comment: Comment) -> NearMiss | None:
    """A mistyped command on the first or last line. One in between is being talked about, and not given."""
    lines = _said(comment)
    for number in sorted({0, len(lines) - 1}) if lines else ():
        found = _ATTEMPT.search(lines[number])
        if not found:
            continue
        beside = lines[number][: found.start()]
        before, after = " ".join([*lines[:number], beside]).strip(), " ".join(lines[number + 1 :])
        is_in_longer_text = beside and len(f"{before} {after}".split()) > MAX_OTHER_WORDS
        if not is_in_longer_text and not _INTRODUCTION.search(before) and (miss := _read(found)):
            return miss
    return None


def _read(found: re.Match[str]) -> NearMiss | None:
    """The command that the match tried to give. None if it is part of a sentence: "`/pipeline ship` merges it"."""
    name, rest = found["name"].lower(), found["rest"].lower()
    inside, _, outside = rest.partition(found["opening"][::-1]) if found["opening"] else (rest, "", "")
    if ("?" in rest and name != "ask") or _has_text(outside if name in _TAKES_TEXT else rest):
        return None
    if _has_text(inside):
        return NearMiss(name, (), has_text=True, names_us=bool(found["us"]))
    return NearMiss(name, tuple(filter(_is_argument, _words(rest)))[:7], has_text=False, names_us=bool(found["us"]))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:-[^\W_]+)*", text)


def _is_argument(word: str) -> bool:
    return word in (*_OPTIONS, "1", "2", "3") or is_sha(word)


def _has_text(text: str) -> bool:
    return not all(_is_argument(word) or word in _COURTESIES for word in _words(text))


def reads_as_request(comment: Comment) -> bool:
    """Whether the comment asks for a change or an answer, in English. If it opens with a mention, it is not for us."""
    said = "\n".join(_said(comment)).replace("’", "'")
    is_for_another = re.match(r"(?:\w+,? )?@(?!pipeline\b|github-actions\b)\w|/\w", said, re.I)
    return not is_for_another and bool(_REQUEST.search(said))


def _said(comment: Comment) -> list[str]:
    """The author's own lines, if the comment holds no command. An edit is no new word, and a mail may quote."""
    if comment.edited_at or commands_in(comment):
        return []
    source = [line.strip() for line in split_lines(comment.body) if line.strip()][: 1 if comment.by_email else None]
    text = "\n".join(source)
    if len(text) > MAX_COMMENT_CHARS or (text.startswith(">") and len(source) == 1):
        return []
    if alone := _ONLY_CODE.fullmatch(text):
        return [alone[1] or alone[2]]
    return [line.text for line in own_lines(comment.body) if line.text]
