"""What has become of the reviewer's findings."""

from functools import cached_property

from pipeline.journal.history import History
from pipeline.journal.timeline import last
from pipeline.protocol.entries import Declined, Prepared
from pipeline.protocol.orders import Finding
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.tasks import Task
from pipeline.protocol.text import without_markers
from pipeline.state.reviews import Reviews
from pipeline.state.strangers import Strangers


class Findings:
    def __init__(self, history: History, reviews: Reviews) -> None:
        self._history, self._reviews = history, reviews

    @cached_property
    def overruled(self) -> list[Finding]:
        """The blocking findings that a maintainer's `pass` let through, unless a `fix` of that commit followed."""
        history, found = self._history, list[Finding]()
        fixes = [heard.entry for heard in history.heard(history.chain, "fix")]
        for command, heard in history.heard(history.chain, "pass"):
            verdict = last(each for each in history.before(command, self._reviews.verdicts) if each.head == heard.head)
            is_undone = any(fix.head == heard.head for fix in history.after(heard, fixes))
            if verdict and not verdict.is_anothers and not is_undone:
                found += verdict.blockers
        return found

    def is_overruled(self, finding: Finding) -> bool:
        """Whether a maintainer has overruled this finding. If it has become graver since, they have not."""
        return any(finding.is_same_as(each) and finding.severity >= each.severity for each in self.overruled)

    @property
    def standing(self) -> list[Finding]:
        """The last verdict's findings, on any head, except those that a maintainer has overruled."""
        verdict = last(self._reviews.verdicts)
        return [finding for finding in verdict.findings if not self.is_overruled(finding)] if verdict else []

    def authors_answers(self, strangers: Strangers) -> list[Comment]:
        """What an author who is no maintainer has written since the first verdict. A dispute has its own rules."""
        history, verdicts = self._history, self._reviews.verdicts
        said = (each for each in strangers.comments_anywhere if each.actor == history.snapshot.author and each.body)
        disputes = {command.node for command in history.commands}
        since = history.after(verdicts[0], said) if verdicts and history.snapshot.author else []
        return [comment for comment in since if comment.node not in disputes]

    @property
    def answers(self) -> list[str]:
        """What the fix agent has said since the last verdict, with a commit or without one."""
        history, verdict = self._history, last(self._reviews.verdicts)
        since = history.after(verdict, history.chain) if verdict else []
        declines = {each.node for each in since if isinstance(each, Declined) and each.ends}
        reworks = [each.text for each in since if isinstance(each, Prepared) and each.task is Task.REWORK]
        return reworks + [without_markers(comment.body) for comment in history.comments if comment.node in declines]
