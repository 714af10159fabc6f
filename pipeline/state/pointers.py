"""Which of other people's comments a maintainer's text points at."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from pipeline.protocol.snapshot import Comment, Place
from pipeline.protocol.text import own_lines, split_lines

MIN_QUOTE_CHARS = 12  # A shorter line, such as "Thanks!", is in too many comments.
MAX_QUOTED_LINES = 20

_ANCHOR = re.compile(rf"#({'|'.join(Place)}|r)([0-9]{{1,18}})\b")


class Pointer(NamedTuple):
    """What a maintainer wrote, and when."""

    text: str
    at: datetime
    comment: Comment | None = None

    def has_seen(self, comment: Comment) -> bool:
        """Whether the comment had its present text by then. An edit in the same second may be later."""
        is_earlier = comment.at <= self.at
        if self.comment and self.comment.place is comment.place:
            is_earlier = is_earlier and (comment.at < self.at or comment.id < self.comment.id)
        return is_earlier and (not comment.edited_at or comment.edited_at < self.at)  # gate: pointed-at-edited

    def links(self, comments: Iterable[Comment]) -> list[Comment]:
        """The comments whose address this text gives. A review's address stands for its inline comments too."""
        comments = list(comments)
        anchors = {(Place.THREAD if place == "r" else place, int(id_)) for place, id_ in _ANCHOR.findall(self.text)}
        named = [each for each in comments if (each.place, each.id) in anchors]
        reviews = {each.node for each in named if each.place is Place.REVIEW}
        return [each for each in comments if each in named or each.review in reviews]

    def quotes_or_names(self, comments: Iterable[Comment]) -> list[Comment]:
        """The comments that this text quotes, and those by the people whom it mentions."""
        quoted = (_words(line) for line in split_lines(self.text) if line.lstrip().startswith(">"))
        quotes = [words for words in quoted if len(words) >= MIN_QUOTE_CHARS][:MAX_QUOTED_LINES]
        own = " ".join(line.text for line in own_lines(self.text)) if "@" in self.text else ""
        names = set(re.findall(r"(?<![\w`])@([\w-]+)", own.lower()))

        def is_quoted(comment: Comment) -> bool:
            words = _words(comment.body) if quotes else ""
            return any(quote in words for quote in quotes)

        return [
            each for each in comments if (each.actor or "").lower().removesuffix("[bot]") in names or is_quoted(each)
        ]


def _words(text: str) -> str:
    """A text without its markup, which a quotation of the rendered text loses."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
