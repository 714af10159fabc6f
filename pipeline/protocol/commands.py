"""What people type."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from pipeline.protocol.command_table import ASIDES, Takes, spec_of
from pipeline.protocol.snapshot import Comment, Login
from pipeline.protocol.text import own_lines, split_lines
from pipeline.settings import SHIP_OPTIONS

MISPLACED = "misplaced in an e-mail"  # The name of a command that does not count there. Nobody can type it.
MAX_COMMANDS = 20  # In one comment.
MAX_DISPUTES = 20
MAX_DISPUTE_CHARS = 4000

_COMMAND = re.compile(r"/pipeline(?:\s+(\S+))?(?:\s+(.*))?|pp:(fix-decision|review-again)(?:\s+(.*))?", re.I)
_FLAG = re.compile(r"[-–—]{1,2}[A-Za-z][\w=-]*")  # Phones turn two hyphens into a dash.
_NO_BRANCH = re.compile(r"^[-–—]|[~^:?*\[\\\x00-\x1f]|\.\.|.{151}")  # See git-check-ref-format(1).
_SHA = re.compile(r"[0-9a-f]{7,40}")


@dataclass(frozen=True)
class Command:
    comment: Comment
    line: int
    name: str  # In lower case, and possibly mistyped.
    argument: str  # The rest of its line.
    note: str  # The argument, and the lines below it as far as the next command.
    sha: str | None = None  # The commit that `pp:fix-decision` names.

    @property
    def ref(self) -> str:
        """The name by which entries refer to this command."""
        return f"{self.comment.id}:{self.line}"

    @property
    def node(self) -> str:
        return self.comment.node

    @property
    def actor(self) -> Login:
        return self.comment.actor

    @property
    def at(self) -> datetime:
        return self.comment.at

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\s,`]+", self.argument.lower())

    @property
    def branches(self) -> list[str]:
        """The command's words as branch names, in which letter case matters. A final full stop is dropped."""
        names = (
            word.strip("'\"").rstrip(".").removeprefix("refs/heads/") for word in re.split(r"[\s,`]+", self.argument)
        )
        return list(dict.fromkeys(filter(None, names)))

    @property
    def commit(self) -> str | None:
        """The commit that the command names, if it names one."""
        spec = spec_of(self.name)
        takes_one = spec and spec.takes in (Takes.COMMIT, Takes.SHIP_OPTIONS)
        return next(filter(is_sha, self.words), None) if takes_one else self.sha

    @property
    def unknown_word(self) -> str | None:
        """The first word on its line that the command does not take."""
        spec, words = spec_of(self.name), self.words
        takes = spec.takes if spec else Takes.TEXT
        if takes is Takes.BRANCHES:
            return next((name for name in self.branches if _NO_BRANCH.search(name)), None)
        if takes in (Takes.NOTE, Takes.TEXT):
            is_flags = takes is Takes.NOTE and all(map(_FLAG.fullmatch, self.argument.split()))
            return words[0] if words and is_flags else None
        words = [word for word in words if word != self.commit]
        if takes is Takes.SHIP_OPTIONS:  # `none` fits only where it stands alone.
            unknown = [word for word in words if word not in (*SHIP_OPTIONS, "none")]
            words = unknown or (["none"] if "none" in words and set(words) != {"none"} else [])
        return next(iter(words), None)


def is_sha(word: str) -> bool:
    return bool(_SHA.fullmatch(word))


def commands_in(comment: Comment) -> list[Command]:
    if comment.edited_at:  # gate: edited-command
        return []
    if not re.search("/pipeline|pp:fix-decision|pp:review-again", comment.body, re.I):
        return []
    source = split_lines(comment.body)
    visible = (line for line in own_lines(comment.body) if line.visible)  # gate: visible-command
    typed = [(line.number, found) for line in visible if (found := _COMMAND.fullmatch(line.text))]
    ends = [*(number for number, _ in typed[1:]), len(source)]
    first_line = next((number for number, text in enumerate(source) if text.strip()), 0)
    commands: list[Command] = []
    for (number, match), end in zip(typed[:MAX_COMMANDS], ends, strict=False):
        # Below the first line, a mail may hold a quotation that has lost its `>`.
        if comment.by_email and number != first_line:  # gate: email-first-line
            return [*commands, Command(comment, number, MISPLACED, "", "")]
        if not match[3]:
            argument = match[2] or ""
            note = "\n".join([argument, *source[number + 1 : end]]).strip()
            commands.append(Command(comment, number, (match[1] or "").lower(), argument, note))
            continue
        # The marker forms stand anywhere in a comment, and the whole comment is the note.
        note = "\n".join(source[:number] + source[number + 1 :]).strip()
        if match[3].lower() == "review-again":
            commands.append(Command(comment, number, "review", "", note))
        else:
            commands.append(Command(comment, number, "fix", "", note, sha=(match[4] or "").lower()))
    return commands


def is_aside(comment: Comment) -> bool:
    """Whether the comment holds nothing but `ask` and `help`, and so says nothing about the work."""
    commands = [command for command in commands_in(comment) if command.name != MISPLACED]
    if not commands or any(command.name not in ASIDES for command in commands):
        return False
    above = "".join(split_lines(comment.body)[: commands[0].line]).strip()
    below_help = any(command.name == "help" and command.note != command.argument for command in commands)
    return comment.by_email or not (above or below_help)


def disputes_in(comments: Iterable[Comment]) -> list[Command]:
    """The disputes of an author who is no maintainer. Anyone can be that, so we read only so much."""
    cut = (replace(comment, body=comment.body[:MAX_DISPUTE_CHARS]) for comment in comments)
    likely = islice((comment for comment in cut if re.search(r"/pipeline\s+dispute", comment.body, re.I)), MAX_DISPUTES)
    firsts = (next((c for c in commands_in(comment) if c.name == "dispute"), None) for comment in likely)
    return list(filter(None, firsts))
