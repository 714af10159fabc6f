"""What an agent is told about a pull request."""

from collections.abc import Iterable

from pipeline.protocol.commands import commands_in
from pipeline.protocol.orders import CommandOutcome, Passage
from pipeline.protocol.questions import FailureLog, OpenRemarks
from pipeline.protocol.records import Checked
from pipeline.protocol.snapshot import Check, Comment
from pipeline.protocol.text import split_lines
from pipeline.protocol.view import View
from pipeline.stages.issue.contract import passages
from pipeline.stages.ownership import issue_of
from pipeline.stages.pull.check_results import newest

MAX_LOGS = 5


def about(view: View) -> list[Passage]:
    issue = issue_of(view)
    text = f"{view.snapshot.title}\n\n{view.snapshot.body}"
    return [
        Passage(heading=f"Pull request #{view.number}, in its author's words", text=text),
        *(passages(issue) if issue else ()),
    ]


def maintainers_notes(view: View) -> list[Passage]:
    heading = "A maintainer's comment on the pull request"
    found = [Passage(heading=heading, text=c.body) for c in view.maintainers_comments if _says_something(c)]
    for remark in view.ask(OpenRemarks(view.number)):
        listed = view.trust.is_maintainer(remark.author) if view.config.maintainers else remark.by_writer
        if listed and "<!-- pp:inline" not in remark.body:
            text = f"{remark.path}:{remark.line or ''}\n{remark.body}"
            found.append(Passage(heading="A maintainer's open inline comment", text=text))
    return found


def _says_something(comment: Comment) -> bool:
    """More than bare commands."""
    bare = {c.line for c in commands_in(comment) if c.name not in ("fix", "pass", "retry") or not c.argument}
    return any(text.strip() for number, text in enumerate(split_lines(comment.body)) if number not in bare)


def outputs(failed: Iterable[CommandOutcome]) -> list[Passage]:
    return [Passage(heading="The output of a failed check", text=f"{each.name}\n{each.log}") for each in failed]


def logs(view: View, failed: list[Check]) -> list[Passage]:
    return [
        Passage(
            heading="A failed check, with the end of its log",
            text=f"{c.name}: {c.summary}\n{view.ask(FailureLog(c.run, c.id or None)) if c.run else ''}",
        )
        for c in failed[:MAX_LOGS]
    ]


def failures(view: View) -> list[Passage]:
    """Whatever fails on this head."""
    checked = view.current.last(Checked)
    own = outputs(each for each in checked.entry.outcomes if not each.passed) if checked else []
    return own + logs(view, [check for check in newest(view, view.pull.checks) if check.state == "failed"])
