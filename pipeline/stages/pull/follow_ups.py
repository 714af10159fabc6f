"""Minor findings that the reviewer marked as worth an issue become issues after the merge, once each."""

from pipeline.messages import review as texts
from pipeline.messages.stops import working
from pipeline.protocol.labels import NO_TAIL
from pipeline.protocol.questions import IssuesSince
from pipeline.protocol.records import Started, Verdict
from pipeline.protocol.steps import Step
from pipeline.protocol.text import marker
from pipeline.protocol.view import View
from pipeline.protocol.writes import Accepted, OpenIssue, Refused
from pipeline.stages import jobs


def run(view: View) -> Step | None:
    verdict = view.memory.last(Verdict)
    findings = verdict.entry.follow_ups if verdict and not view.labelled(NO_TAIL) else ()
    if not findings:
        return None
    job, leases = jobs.Job("follow-ups", "follow-ups"), view.memory.all(Started, key="follow-ups")
    if not leases:
        return jobs.start(view, job)
    filed = [body for author, body in view.ask(IssuesSince(leases[0].at)) if view.trust.is_identity(author)]
    for index, finding in enumerate(findings, 1):
        mark = f"tail pr={view.number} finding={index}"
        write = OpenIssue(*texts.follow_up(finding, view.number, mark))
        # Where issues are switched off it is refused, and the finding still stands in the verdict.
        if isinstance(view.worker.replies.get(write), Accepted | Refused) or any(marker(b, mark) for b in filed):
            continue
        if not jobs.is_live(view, leases[-1]):
            return jobs.start(view, job) if len(leases) < jobs.ATTEMPTS else None
        return write if jobs.is_mine(view, leases[-1]) else working(job.task)
    return None
