"""Triage. The agent investigates; this code decides which route the issue may take."""

from pipeline.messages import issue as texts
from pipeline.protocol.labels import APPROVED, MANUAL, NEEDS_DECISION, READY_FIX
from pipeline.protocol.orders import Triaged
from pipeline.protocol.records import Record, Triage
from pipeline.protocol.snapshot import Happened
from pipeline.protocol.steps import Step
from pipeline.protocol.text import marker, sha256
from pipeline.protocol.view import View
from pipeline.stages import jobs
from pipeline.stages.issue.contract import passages
from pipeline.stages.issue.queue import admit
from pipeline.stages.issue.standing import Standing, is_maintainers_text
from pipeline.stages.ownership import is_recent
from pipeline.stages.stops import audience

_DEFECTS = ("bug", "defect", "regression")


def run(view: View, standing: Standing | None) -> Step | None:
    issue, worker = view.snapshot, view.worker
    filed_by_us = view.trust.is_identity(issue.author) and marker(issue.body, "tail .*")
    automatic = view.config.triage.auto and is_recent(view) and not filed_by_us
    asked = standing or (worker.stage == "triage" and worker.sender == "person")
    key = "triage:" + sha256(f"{issue.title}\n{issue.body}")
    if not (asked or automatic or (worker.delivery and worker.delivery[0].gate == key)):
        return None
    job = jobs.Job("triage", key, series="triage", agent=view.config.triage.agent, unasked=not asked)
    lease = admit(view, job, lambda: jobs.take(view, job))
    if not isinstance(lease, Record):
        return lease
    found = jobs.outcome_of(view, lease)
    if not isinstance(found, Triaged):
        return jobs.order(view, lease, lease.entry.base or "", passages=passages(view))
    outsider = not view.trust.is_maintainer(issue.author)
    trusted = is_maintainers_text(view) and not filed_by_us and not _was_withdrawn(view)
    route = route_of(found, trusted=trusted, eligible=bool(standing))
    labels = {route: True} if route else {}
    if found.options:
        labels |= {APPROVED: False, READY_FIX: False}
    entry = Triage(key=key, ends=lease.id, labels=labels, plan_file=found.plan_file)
    return view.say(entry, texts.triage(found, route, audience(view), outsider))


def _was_withdrawn(view: View) -> bool:
    """A maintainer who took their word back is not overruled by a triage."""
    removals = view.events(Happened.UNLABELED)
    return any(event.subject in (APPROVED, READY_FIX) and view.by_maintainer(event) for event in removals)


def route_of(found: Triaged, *, trusted: bool, eligible: bool) -> str | None:
    """The label that the issue gets. None if it already has a maintainer's word and there is nothing to ask."""
    if found.route == MANUAL:
        return MANUAL
    if found.options:
        return NEEDS_DECISION
    if eligible:
        return None
    modest = found.category in _DEFECTS and found.size != "large" and not found.plan_file
    safe = modest and found.reproduced is not False and not found.changes_behaviour
    return READY_FIX if found.route == READY_FIX and safe and trusted else NEEDS_DECISION
