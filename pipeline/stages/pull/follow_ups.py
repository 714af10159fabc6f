"""Minor findings that the reviewer marked as worth an issue become issues after the merge, once each."""

from pipeline.messages import review as texts
from pipeline.messages.release import follow_ups_not_filed
from pipeline.protocol.labels import NO_TAIL
from pipeline.protocol.orders import Finding
from pipeline.protocol.questions import IssuesSince
from pipeline.protocol.records import Started, Verdict
from pipeline.protocol.steps import Step
from pipeline.protocol.text import marker
from pipeline.protocol.view import View
from pipeline.protocol.writes import Accepted, OpenIssue, Refused
from pipeline.stages import jobs
from pipeline.stages.ownership import is_followed
from pipeline.stages.pull import dispatch
from pipeline.stages.stops import ask, within_bound


def due(view: View) -> tuple[Finding, ...]:
    verdict = view.memory.last(Verdict)
    findings = verdict.entry.follow_ups if verdict else ()
    return findings if findings and not view.labelled(NO_TAIL) and is_followed(view) else ()


def run(view: View) -> Step | None:
    findings = due(view)
    if not findings:
        return None
    job, leases = jobs.Job("follow-ups", "follow-ups"), view.memory.all(Started, key="follow-ups")
    if not leases:
        return jobs.start(view, job)
    filed = [body for author, body in view.ask(IssuesSince(leases[0].at)) if view.trust.is_identity(author)]
    for index, finding in enumerate(findings, 1):
        mark = f"tail pr={view.number} finding={index}"
        write = OpenIssue(*texts.follow_up(finding, view.number, mark))
        reply = view.worker.replies.get(write)
        # Where issues are switched off, the finding still stands in the verdict.
        switched_off = isinstance(reply, Refused) and "disabled" in reply.reason
        if switched_off or isinstance(reply, Accepted) or any(marker(body, mark) for body in filed):
            continue
        if dispatch.may_send(view, leases[-1]):
            return write
        if wait := dispatch.still_open(view, leases[-1]):
            return wait
        allowed = within_bound(view, job.key, leases, jobs.ATTEMPTS)
        return jobs.start(view, job) if allowed else ask(view, job.key, follow_ups_not_filed())
    return None
