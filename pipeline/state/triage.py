"""An issue's triage: the earliest one by us or by a maintainer."""

import re
from dataclasses import dataclass

from pipeline.interop import russian
from pipeline.interop.route import Route, read_route
from pipeline.journal.history import History
from pipeline.protocol.entries import Triage
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import marker

PLAN_NAME = r"[\w*][\w.*-]{0,100}(?:/[\w*][\w.*-]{0,100}){0,5}"
_OPTIONS = re.compile(r"(\d{1,3}(?:, ?\d{1,3})*)(?: pp:recommend=(\d{1,3}))?")


@dataclass(frozen=True)
class TriageComment:
    comment: Comment
    entry: Triage | None  # If our agent wrote it. Its prose is then never read for meaning.
    has_options: bool
    options: tuple[int, ...]
    recommend: int | None
    route: Route

    @property
    def node(self) -> str:
        return self.comment.node

    def plan_file(self, folder: str) -> str | None:
        """The path of the plan that it asks for, in which `*` stands for any text."""
        if self.entry:
            return self.entry.plan_file
        return plan_named_in(self.comment.body, folder)


def plan_named_in(text: str, folder: str) -> str | None:
    """The path of the first plan that a person's text names, in which `*` stands for any text."""
    if path := re.search(rf"(?<![\w-]){re.escape(folder)}{PLAN_NAME}\.md", text):
        return path[0]
    pattern = russian.plan_pattern(text)
    return pattern and folder + pattern


def read_triage(history: History) -> TriageComment | None:
    by_maintainers = filter(history.trust.is_by_maintainer, history.comments)  # gate: strangers-triage
    trusted = [*history.our_comments, *(c for c in by_maintainers if not c.edited_at)]
    trusted.sort(key=lambda comment: comment.id)
    comment = next((each for each in trusted if marker(each.body, "triage")), None)
    if not comment:
        return None
    entry = next((each for each in history.ever.all(Triage) if each.node == comment.node), None)
    choice = marker(comment.body, r"options=(.*)")
    listed = _OPTIONS.fullmatch(choice[1]) if choice else None
    return TriageComment(
        comment,
        entry,
        has_options=bool(choice) or (not entry and russian.offers_choice(comment.body)),
        options=tuple(map(int, listed[1].split(","))) if listed else (),
        recommend=int(listed[2]) if listed and listed[2] else None,
        route=read_route(history, comment, later=[each for each in trusted if each.id > comment.id]),
    )
