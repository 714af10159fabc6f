"""Whether the workflows that the pipeline needs are there, and start when they should."""

from collections.abc import Iterator

from pipeline.github import repository as facts
from pipeline.protocol.labels import WORKFLOW_PREFIX
from pipeline.settings import SETTINGS_PATH
from pipeline.settings.plain_yaml import as_mapping
from pipeline.settings.triggers import matches
from pipeline.tools.onboarding.checks.site import Site
from pipeline.tools.onboarding.findings import INIT, Finding
from pipeline.tools.onboarding.installed import Use, WorkflowFile
from pipeline.tools.onboarding.render import ALL_CALLED, CALLED, CALLER, RELAY, ROUNDS_FILE, WORKFLOWS

_OFFERED_INPUTS = ("sha", "pr", "notes", "publish", "pipeline-id")


def ours(site: Site) -> Iterator[Finding]:
    for file, why in site.unreadable.items():
        yield Finding("fault" if file in (*WORKFLOWS, *ALL_CALLED) else "unknown", f"{file} could not be read.", why)
    if not site.writers:
        yield Finding("fault", f"No workflow on {site.repository.default_branch} runs the pipeline.", INIT)
    for use in site.uses("wake", "publish"):
        target = use.given("workflow").rpartition("/")[2] or CALLER
        yield from _check_dispatchable(site, target, "number", "sender")
    for use in site.uses("step"):
        yield from _check_call(site, use)
    for listener in {use.flow.file: use.flow for use in site.uses("wake", "step")}.values():
        yield from _check_watched(site, listener)
    needed = {use.flow.file for use in site.uses()} | {CALLER, RELAY} | {file for _, file in site.entries}
    disabled = facts.disabled_workflows(site.github)
    if disabled is None:
        yield Finding("unknown", "This token cannot see whether a workflow is disabled.", "Give it `actions: read`.")
    for file in sorted(needed.intersection(disabled or ())):
        yield Finding("fault", f"{file} is disabled.", f"Run `gh workflow enable {file}`.")


def _check_call(site: Site, call: Use) -> Iterator[Finding]:
    """Check the files and the inputs that a job needs if it calls the reusable workflow."""
    yield from _check_dispatchable(site, CALLER, "number", "focus", "sender")
    rounds = site.flows.get(ROUNDS_FILE)
    if rounds and "timer" not in as_mapping(rounds.document.get("jobs")):
        yield Finding("warning", f"{ROUNDS_FILE} has no job `timer`, so a wait may last until the daily sweep.", INIT)
    if not call.is_local:
        return
    for file in ALL_CALLED if site.config.uses_oidc else CALLED:
        if file not in site.flows and file not in site.unreadable:
            yield Finding("fault", f"{file} is missing, and {call.flow.file} needs it.", INIT)


def _check_dispatchable(site: Site, file: str, *inputs: str) -> Iterator[Finding]:
    if file not in site.flows:
        yield Finding("fault", f"{file} is missing, and the pipeline dispatches it.", INIT)
    elif missing := [name for name in inputs if name not in site.flows[file].inputs]:
        remedy = "Add it under `on.workflow_dispatch.inputs`, or delete the file and run `pipeline init`."
        yield Finding("fault", f"{file} does not declare the input `{missing[0]}`.", remedy)


def _check_watched(site: Site, listener: WorkflowFile) -> Iterator[Finding]:
    """Warn of the workflows and the events of pull requests that do not start `listener`."""
    watched = as_mapping(listener.triggers.get("workflow_run")).get("workflows")
    dispatched = {file for _, file in site.entries}
    for flow in site.project_flows:
        if (flow.is_ci or flow.file in dispatched) and not matches(watched, flow.name):
            problem = f"The end of {flow.file} starts no run, so a pull request may wait for the schedule."
            yield Finding("warning", problem, f'Add "{flow.name}" to `workflow_run` in {listener.file}. {INIT}')
    if not any("pull_request" in f.triggers and f.name.startswith(WORKFLOW_PREFIX) for f in site.flows.values()):
        yield Finding("warning", f"Without {RELAY}, pull requests' events start no run.", INIT)


def named_in_settings(site: Site) -> Iterator[Finding]:
    branch = site.repository.default_branch
    for key, file in site.entries:
        flow = site.flows.get(file)
        if not flow:
            problem = f"`{key}` names {file}, which is no readable workflow on {branch}."
            yield Finding("fault", problem, f"Commit it, or correct the name in {SETTINGS_PATH}.")
            continue
        if not flow.takes_sha:
            remedy = "Give it an `on.workflow_dispatch.inputs.sha`, and have it check out that commit."
            yield Finding("fault", f"{file} does not declare the input `sha`.", remedy)
        for name in flow.inputs:
            about = as_mapping(flow.inputs[name])
            if name not in _OFFERED_INPUTS and about.get("required") == "true" and not about.get("default"):
                problem = f"{file} requires the input `{name}`, which the pipeline does not send."
                yield Finding("fault", problem, "Give it a default.")
        if key in ("deploy", "release") and flow.runs_on_push_to(branch):
            problem = f"{file} also runs on a push to {branch}, so a merge could {key} unasked, or twice."
            yield Finding("fault", problem, f"Remove `push` from its triggers, or remove it from `{key}`.")
