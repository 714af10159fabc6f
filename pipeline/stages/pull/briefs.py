"""What an agent is told about a pull request."""

from collections.abc import Iterable

from pipeline.protocol.commands import commands_in
from pipeline.protocol.labels import INLINE_MARKER
from pipeline.protocol.orders import CommandOutcome, Passage
from pipeline.protocol.questions import FailureLog, OpenReviewComments
from pipeline.protocol.snapshot import Check, Comment
from pipeline.protocol.text import split_lines
from pipeline.stages.issue.contract import passages
from pipeline.state import PullState

MAX_LOGS = 5


def about(pull: PullState) -> list[Passage]:
    """The pull request's description, and its issue."""
    own = Passage(heading=f"Pull request #{pull.number}, in its author's words", text=f"{pull.title}\n\n{pull.body}")
    return [own, *(passages(pull.issue) if pull.issue else ())]


def maintainers_notes(pull: PullState) -> list[Passage]:
    heading = "A maintainer's comment on the pull request"
    found = [Passage(heading=heading, text=c.body) for c in pull.comments.by_maintainers if _says_something(c)]
    for comment in pull.ask(OpenReviewComments(pull.number)):
        by_maintainer = pull.trust.is_maintainer(comment.author) if pull.config.maintainers else comment.by_writer
        if by_maintainer and INLINE_MARKER not in comment.body:
            text = f"{comment.path}:{comment.line or ''}\n{comment.body}"
            found.append(Passage(heading="A maintainer's open inline comment", text=text))
    return found


def _says_something(comment: Comment) -> bool:
    """Whether it holds more than bare commands."""
    bare = {c.line for c in commands_in(comment) if c.name not in ("fix", "pass", "retry") or not c.argument}
    return any(text.strip() for number, text in enumerate(split_lines(comment.body)) if number not in bare)


def outputs(failed: Iterable[CommandOutcome]) -> list[Passage]:
    return [Passage(heading="The output of a failed check", text=f"{each.name}\n{each.log}") for each in failed]


def logs(pull: PullState, failed: list[Check]) -> list[Passage]:
    found = []
    for check in failed[:MAX_LOGS]:
        log = pull.ask(FailureLog(check.run, check.id or None)) if check.run else ""
        text = f"{check.name}: {check.summary}\n{log}"
        found.append(Passage(heading="A failed check, with the end of its log", text=text))
    return found


def failures(pull: PullState) -> list[Passage]:
    """Whatever fails on this head."""
    checked = pull.checks.last_checked
    own = outputs(each for each in checked.outcomes if not each.passed) if checked else []
    return own + logs(pull, [check for check in pull.checks.reported if check.state == "failed"])
