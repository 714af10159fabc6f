"""What an agent is told about a pull request."""

from pipeline.protocol.commands import commands_in
from pipeline.protocol.orders import Passage
from pipeline.protocol.questions import OpenRemarks
from pipeline.protocol.view import View
from pipeline.stages.issue.contract import passages
from pipeline.stages.ownership import issue_of


def about(view: View) -> list[Passage]:
    issue = issue_of(view)
    text = f"{view.snapshot.title}\n\n{view.snapshot.body}"
    return [
        Passage(heading=f"Pull request #{view.number}, in its author's words", text=text),
        *(passages(issue) if issue else ()),
    ]


def maintainers_notes(view: View) -> list[Passage]:
    heading = "A maintainer's comment on the pull request"
    found = [Passage(heading=heading, text=c.body) for c in view.maintainers_comments if not commands_in(c)]
    for remark in view.ask(OpenRemarks(view.number)):
        listed = view.trust.is_maintainer(remark.author) if view.config.maintainers else remark.by_writer
        if listed and "<!-- pp:inline" not in remark.body:
            text = f"{remark.path}:{remark.line or ''}\n{remark.body}"
            found.append(Passage(heading="A maintainer's open inline comment", text=text))
    return found
