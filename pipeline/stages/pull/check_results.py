"""What is known of a commit's checks."""

from collections.abc import Iterable
from dataclasses import replace

from pipeline.messages import checks as texts
from pipeline.protocol.labels import STATUS_CONTEXT, WORKFLOW_PREFIX
from pipeline.protocol.questions import RequiredCheck, RequiredChecks, RunById, RunsAt, Workflows
from pipeline.protocol.records import Checked, Succeeded
from pipeline.protocol.snapshot import Check
from pipeline.protocol.view import View

_STARTED_BY_A_PULL = {"pull_request", "pull_request_target", "push"}


def _is_our_workflow(view: View, name: str) -> bool:
    return name.startswith(WORKFLOW_PREFIX) or (bool(name) and name == view.worker.workflow)


def _is_ours(view: View, check: Check) -> bool:
    return _is_our_workflow(view, check.workflow) or (not check.id and check.name.lower() == STATUS_CONTEXT)


def newest(view: View, checks: Iterable[Check]) -> list[Check]:
    """GitHub keeps superseded runs, in no useful order. Our own jobs and status are no checks."""
    latest = {(check.source, check.name.lower()): check for check in sorted(checks, key=lambda check: check.id)}
    return sorted((check for check in latest.values() if not _is_ours(view, check)), key=lambda check: check.name)


def results(view: View) -> list[Check]:
    """The head's checks: the project's own, then GitHub's."""
    last = [record for record in view.current.all(Checked) if record.entry.key.startswith("checks:")][-1:]
    own = [Check(o.name, "passed" if o.passed else "failed") for record in last for o in record.entry.outcomes]
    runs = [record.entry for record in view.current.all(Succeeded) if record.entry.key.startswith("checks:")]
    dispatched = [Check(run.key.rpartition(":")[2], "passed", url=run.url) for run in runs]
    return own + dispatched + newest(view, view.pull.checks)


def on_head(view: View) -> list[Check]:
    """GitHub's checks, where a failed job is read in the light of its run."""
    return [_with_its_run(view, check) for check in newest(view, view.pull.checks)]


def _with_its_run(view: View, check: Check) -> Check:
    run = view.ask(RunById(check.run)) if check.state == "failed" and check.run else None
    if not run or run.conclusion not in (None, "success"):
        return check
    # In a run that succeeded, the job has `continue-on-error`, or its second attempt does not show yet.
    tolerated = run.conclusion and not any(_meets(check, rule) for rule in _required(view))
    return replace(check, state="passed" if tolerated else "pending", started_at=run.started_at)


def unlisted_runs(view: View, seen: list[Check]) -> list[Check]:
    """A run that is held, queued or unable to start can be absent from the commit's checks."""
    runs = sorted(view.ask(RunsAt(view.pull.head)), key=lambda run: run.id)
    latest = {(run.file, run.event): run for run in runs if run.event in _STARTED_BY_A_PULL}
    found = []
    for run in latest.values():
        check = Check(run.workflow, "pending", url=run.url, started_at=run.started_at, run=run.id)
        if _is_our_workflow(view, run.workflow) or run.id == view.worker.run:
            continue
        if run.conclusion in (None, "action_required"):
            found.append(replace(check, state="held") if run.conclusion else check)
        elif run.conclusion not in ("success", "neutral", "skipped") and all(each.run != run.id for each in seen):
            found.append(replace(check, state="failed"))
    return found


def _required(view: View) -> list[RequiredCheck]:
    return [*map(RequiredCheck, view.config.required_checks), *view.ask(RequiredChecks(view.pull.base))]


def _meets(check: Check, rule: RequiredCheck) -> bool:
    return check.name.lower() == rule.name.lower() and (not (rule.app and check.app) or rule.app == check.app)


def missing(view: View) -> list[Check]:
    """Required checks that have not reported."""
    absent = (
        rule.name
        for rule in _required(view)
        if rule.name.lower() != STATUS_CONTEXT and not any(_meets(check, rule) for check in view.pull.checks)
    )
    return [Check(name, "pending", summary=texts.NOT_REPORTED) for name in dict.fromkeys(absent)]


def could_start(view: View, *commits: str) -> bool:
    """Whether a workflow in these commits runs on pull requests."""
    workflows = (workflow for commit in commits for workflow in view.ask(Workflows(commit)).values())
    return any(each.triggers & _STARTED_BY_A_PULL and not _is_our_workflow(view, each.name) for each in workflows)
