"""Finds what would otherwise fail at night. It reads the default branch, and writes nothing."""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from pipeline import sandbox
from pipeline.agents.clis import key_name, missing_settings
from pipeline.engine.observer import settings_of
from pipeline.engine.session import environment
from pipeline.errors import UsageError
from pipeline.github import GitHub, connect
from pipeline.github import repository as facts
from pipeline.protocol.labels import CATALOGUE, WORKFLOW_PREFIX
from pipeline.protocol.questions import Workflows
from pipeline.protocol.snapshot import Repository
from pipeline.settings import ACTIONS_BOT, SETTINGS_PATH, Config
from pipeline.settings.plain_yaml import as_mapping, read_yaml
from pipeline.settings.triggers import matches
from pipeline.settings.values import named
from pipeline.tools.onboarding import branch_rules
from pipeline.tools.onboarding.files import stamped_wiring
from pipeline.tools.onboarding.findings import USE_AN_APP, Finding, Findings
from pipeline.tools.onboarding.installed import Call, Flow, Use, called_file
from pipeline.tools.onboarding.next_steps import ALLOW_PULL_REQUESTS
from pipeline.tools.onboarding.render import (
    CALLED,
    CALLER,
    EVER_CALLED,
    KEYS,
    OIDC_ROUNDS,
    RELAY,
    TIMER,
    WORK_WITH_OIDC,
    WORKFLOWS,
    Auth,
)

INIT = "Run `pipeline init`, then commit and push what it writes."
AS_ADMIN = "Run this with an admin's token"
_OFFERED_INPUTS = ("sha", "pr", "notes", "publish", "pipeline-id")


@dataclass(frozen=True)
class Site:
    github: GitHub
    repository: Repository
    config: Config
    flows: dict[str, Flow]
    unreadable: dict[str, str]  # For each file that could not be read, the reason.

    def uses(self, *phases: str) -> list[Use]:
        return [use for flow in self.flows.values() for use in flow.uses() if not phases or use.phase in phases]

    @property
    def writers(self) -> list[Use]:
        return self.uses("step", "plan", "publish", "all")

    @property
    def writes_with_github_token(self) -> bool:
        """Whether GITHUB_TOKEN writes. Without workflows, whether `init` would choose it for these identities."""
        if not self.writers:
            return ACTIONS_BOT in self.config.identities
        return any(use.auth is Auth.GITHUB_TOKEN for use in self.writers)

    @property
    def project_flows(self) -> list[Flow]:
        """The workflows that are not the pipeline's."""
        return [f for f in self.flows.values() if not (f.name.startswith(WORKFLOW_PREFIX) or any(f.uses()))]


def examine_and_print() -> int:
    """Runs `pipeline doctor`, and returns the exit status."""
    findings = Findings()
    # A failed request is not delayed: a person is waiting, and can try again sooner.
    findings.topics(examine(connect(environment(), sleep=lambda seconds: None)))
    return findings.sum_up()


def examine(github: GitHub) -> Iterator[tuple[str, list[Finding]]]:
    """Yield each topic with what is wrong there. Bad settings raise, since every topic depends on them."""
    repository = github.repository()
    site = Site(github, repository, settings_of(repository), {}, {})
    for file, workflow in github.answer(Workflows(repository.tip)).items():
        try:
            wiring = stamped_wiring(workflow.text)
            document = as_mapping(read_yaml(workflow.text, file))
            site.flows[file] = Flow(file, document, wiring.identity if wiring else None)
        except UsageError as error:
            site.unreadable[file] = str(error)
    for topic, check in _TOPICS.items():
        yield topic, list(dict.fromkeys(check(site)))


def _pause(site: Site) -> Iterator[Finding]:
    if site.config.paused:
        problem = "The pipeline is paused: it writes nothing and runs no agent."
        yield Finding("warning", problem, f"Remove `paused` from {SETTINGS_PATH}, then run `gh workflow run {CALLER}`.")


def _workflows(site: Site) -> Iterator[Finding]:
    for file, why in site.unreadable.items():
        yield Finding("fault" if file in (*WORKFLOWS, *EVER_CALLED) else "unknown", f"{file} could not be read.", why)
    if not site.writers:
        yield Finding("fault", f"No workflow on {site.repository.default_branch} runs the pipeline.", INIT)
    for use in site.uses("wake", "publish"):
        target = use.given("workflow").rpartition("/")[2] or CALLER
        yield from _check_dispatchable(site, target, "number", "sender")
    for use in site.uses("step"):
        yield from _check_call(site, use)
    for listener in {use.flow.file: use.flow for use in site.uses("wake", "step")}.values():
        yield from _check_watched(site, listener)
    needed = {use.flow.file for use in site.uses()} | {CALLER, RELAY} | {file for _, file in _entries(site.config)}
    needed.discard(TIMER)  # It is disabled while nothing waits.
    disabled = facts.disabled_workflows(site.github)
    if disabled is None:
        yield Finding("unknown", "This token cannot see whether a workflow is disabled.", "Give it `actions: read`.")
    for file in sorted(needed.intersection(disabled or ())):
        yield Finding("fault", f"{file} is disabled.", f"Run `gh workflow enable {file}`.")


def _check_call(site: Site, call: Use) -> Iterator[Finding]:
    """Check the files and the inputs that a job needs if it calls the reusable workflow."""
    yield from _check_dispatchable(site, CALLER, "number", "focus", "sender")
    if TIMER not in site.flows:
        yield Finding("fault", f"{TIMER} is missing, so a wait may last until the daily sweep.", INIT)
    called = EVER_CALLED if site.config.uses_oidc else CALLED
    for file in called if str(call.job["uses"]).startswith(("./", "$/")) else ():
        if file not in site.flows and file not in site.unreadable:
            yield Finding("fault", f"{file} is missing, and {call.flow.file} needs it.", INIT)


def _check_dispatchable(site: Site, file: str, *inputs: str) -> Iterator[Finding]:
    if file not in site.flows:
        yield Finding("fault", f"{file} is missing, and the pipeline dispatches it.", INIT)
    elif missing := [name for name in inputs if name not in site.flows[file].inputs]:
        remedy = "Add it under `on.workflow_dispatch.inputs`, or delete the file and run `pipeline init`."
        yield Finding("fault", f"{file} does not declare the input `{missing[0]}`.", remedy)


def _check_watched(site: Site, listener: Flow) -> Iterator[Finding]:
    """Warn of the workflows and the events of pull requests that do not start `listener`."""
    watched = as_mapping(listener.triggers.get("workflow_run")).get("workflows")
    dispatched = {file for _, file in _entries(site.config)}
    for flow in site.project_flows:
        if (flow.is_ci or flow.file in dispatched) and not matches(watched, flow.name):
            problem = f"The end of {flow.file} starts no run, so a pull request may wait for the schedule."
            yield Finding("warning", problem, f'Add "{flow.name}" to `workflow_run` in {listener.file}. {INIT}')
    if not any("pull_request" in f.triggers and f.name.startswith(WORKFLOW_PREFIX) for f in site.flows.values()):
        yield Finding("warning", f"Without {RELAY}, pull requests' events start no run.", INIT)


def _permissions(site: Site) -> Iterator[Finding]:
    for use in site.uses():
        granted = use.granted
        writes = any(level == "write" and scope != "id-token" for scope, level in (granted or {}).items())
        if use.phase == "work" and (use.auth is Auth.PAT or writes):
            problem = f"The job {use.where} runs code from pull requests with a token that can write."
            yield Finding("fault", problem, "Use its own GITHUB_TOKEN, and make all its `permissions` `read`.")
        if granted is not None and (lacking := ", ".join(use.lacking(granted))):
            place = "its `permissions`" if use.auth is Auth.GITHUB_TOKEN else "the workflow step that mints its token"
            yield Finding("fault", f"The job {use.where} lacks {lacking}.", f"Add that to {place}.")
        # The called jobs ask for these whoever writes, and GitHub starts no run that asks for more than it has.
        is_call = isinstance(use, Call) and use.auth is not Auth.GITHUB_TOKEN
        if is_call and (lacking := ", ".join(use.lacking(use.declared or {}, "timer"))):
            yield Finding("fault", f"The job {use.where} lacks {lacking}.", "Add that to its `permissions`.")
        if use.auth is Auth.GITHUB_TOKEN and granted is None:
            remedy = f"Declare {', '.join(use.lacking({}))} under its `permissions`."
            yield Finding("unknown", f"The job {use.where} takes the repository's default permissions.", remedy)
        elif use.auth is Auth.APP:
            remedy = f"See in its settings that it has {', '.join(use.lacking({}))}."
            yield Finding("unknown", "What the App was granted cannot be seen from here.", remedy)
        elif use.auth is Auth.PAT:
            remedy = "See that it is a classic token with the `repo` scope, and has not expired."
            yield Finding("unknown", "A stored token cannot be read from here.", remedy)


def _logins(site: Site) -> Iterator[Finding]:
    for name, agent in site.config.agents.items():
        if missing := missing_settings(agent):
            yield Finding("fault", f"The agent `{name}` lacks {named(missing)}.", f"Add that in {SETTINGS_PATH}.")
        if not (login := agent.login):
            continue
        if missing := tuple(key for key in login.identity if not getattr(agent, key)):
            may_have_own = missing == login.identity and agent.auth != "oidc"
            remedy = f"Add that in {SETTINGS_PATH}" + (
                ", unless your runner has its own login." if may_have_own else "."
            )
            yield Finding("warning" if may_have_own else "fault", f"The agent `{name}` lacks {named(missing)}.", remedy)
        remedy = "Compare its trust policy with the one that `pipeline init` prints."
        yield Finding("unknown", f"Whether {login.title} trusts this repository cannot be seen from here.", remedy)


def _id_token(site: Site) -> Iterator[Finding]:
    def asks(use: Use) -> bool:
        return (use.declared or {}).get("id-token") == "write"

    calls, workers = site.uses("step"), site.uses("work", "all")
    for use in filter(asks, site.uses()):
        if not site.config.uses_oidc:
            problem = f"The job {use.where} has `id-token: write`, which no agent needs."
            yield Finding("warning", problem, f"Remove it, unless a step of your own needs it. {INIT}")
        elif use not in workers and not (use in calls and _keeps_id_token_for_agents(site, use)):
            problem = f"The job {use.where} gives `id-token: write` to work that runs no agent."
            yield Finding("fault", problem, f"Give it only to the agent's job. {INIT}")
    lacking = [use for use in calls if not asks(use)] or ([] if not workers or any(map(asks, workers)) else workers[:1])
    for use in lacking if site.config.uses_oidc else ():
        yield Finding("fault", f"The job {use.where} lacks `id-token: write`, so no agent can log in.", INIT)


def _keeps_id_token_for_agents(site: Site, call: Use) -> bool:
    if called_file(call.job) in OIDC_ROUNDS:
        return True
    if not (rounds := site.flows.get(CALLED[0])) or not str(call.job["uses"]).startswith(("./", "$/")):
        return False
    jobs = as_mapping(rounds.document.get("jobs")).values()
    return all(
        "permissions" in as_mapping(job)
        and ("id-token" in as_mapping(job["permissions"])) == (called_file(job) == WORK_WITH_OIDC)
        for job in jobs
    )


def _identities(site: Site) -> Iterator[Finding]:
    listed = {login.lower() for login in site.config.identities}
    # With no workflow, the writer is whoever types `pipeline run`.
    for login in [use.identity for use in site.writers] or [site.repository.viewer]:
        if login is None:
            remedy = f"See that its account is in `identities` in {SETTINGS_PATH}."
            yield Finding("unknown", "The workflows do not say whose token writes.", remedy)
        elif login.lower() not in listed:
            remedy = f'Add "{login}" to `identities` in {SETTINGS_PATH}, and keep the others.'
            yield Finding("fault", f"The pipeline writes as {login}, whose records would not count.", remedy)


def _secrets(site: Site) -> Iterator[Finding]:
    sources, workers = [use.token_sources for use in site.uses()], site.uses("step", "work", "all")
    keys = {key_name(agent) for agent in site.config.agents.values()}
    for name, variable in ((name, variable) for name, (variable, _) in KEYS.items() if variable in keys):
        passed = [source for use in workers if (source := use.key_source(name, variable))]
        if workers and not passed:
            place = f"`secrets` in {CALLER}" if site.uses("step") else "the workflow steps that do an agent's work"
            remedy = f"Add `{name}: ${{{{ secrets.{variable} }}}}` to {place}."
            yield Finding("fault", f"No job is given {variable}.", remedy)
        sources += passed or [f"secrets.{variable}"]
    for context, kind in (("secrets", "secret"), ("vars", "variable")):
        wanted = set(re.findall(rf"\b{context}\.(\w+)", " ".join(sources).upper(), re.I)) - {"GITHUB_TOKEN"}
        yield from _check_stored(site, kind, wanted)


def _check_stored(site: Site, kind: str, missing: set[str]) -> Iterator[Finding]:
    seen_all = not any("environment" in use.job for use in site.uses())  # An environment has its own.
    for shared in (False, True):
        names = facts.stored_names(site.github, f"{kind}s", shared=shared) if missing else set()
        missing, seen_all = missing - (names or set()), seen_all and names is not None
    for name in sorted(missing):
        if seen_all:
            yield Finding("fault", f"The {kind} {name} is missing.", f"Run `gh {kind} set {name}`.")
        else:
            remedy = f"{AS_ADMIN}, or look in Settings > Secrets and variables."
            yield Finding("unknown", f"Whether the {kind} {name} is stored cannot be seen.", remedy)


def _labels(site: Site) -> Iterator[Finding]:
    if missing := sorted(CATALOGUE.keys() - facts.label_names(site.github)):
        yield Finding("fault", f"Labels are missing: {', '.join(missing)}.", "Run `pipeline init` without --offline.")


def _pull_requests(site: Site) -> Iterator[Finding]:
    if not site.writes_with_github_token:
        return
    if site.writers and all(use.stages and "fix-approved" not in use.stages for use in site.writers):
        return  # These stages open none.
    allowed, tick = facts.actions_may_open_pulls(site.github), f'tick "{ALLOW_PULL_REQUESTS}"'
    if allowed is None:
        remedy = f"{AS_ADMIN}, or in Settings > Actions > General, {tick}."
        yield Finding("unknown", "This token cannot see whether GITHUB_TOKEN may open pull requests.", remedy)
    elif not allowed:
        yield Finding("fault", "GITHUB_TOKEN may not open pull requests.", f"In Settings > Actions > General, {tick}.")
    if held := ", ".join(flow.file for flow in site.project_flows if "pull_request" in flow.triggers):
        problem = f"On pull requests that GITHUB_TOKEN opens or pushes to, CI is held for your approval: {held}."
        yield Finding("warning", problem, f"{USE_AN_APP}, or approve each run.")


def _merging(site: Site) -> Iterator[Finding]:
    branch, method = site.repository.default_branch, site.config.merge.method
    queue = facts.has_merge_queue(site.github, branch) if site.writes_with_github_token else False
    if queue:
        problem = f"{branch} has a merge queue, in which no CI starts for an entry that GITHUB_TOKEN made."
        yield Finding("fault", problem, f"{USE_AN_APP}.")
    elif queue is None:
        problem = f"Whether {branch} has a merge queue cannot be seen. One would not work with GITHUB_TOKEN."
        yield Finding("unknown", problem, "Run this again while a pull request is open.")
    allowed = facts.allows_merge_method(site.github, method)
    if allowed is None:
        yield Finding("unknown", f"This token cannot see whether the method `{method}` is allowed.", f"{AS_ADMIN}.")
    elif not allowed:
        remedy = f"Allow it in Settings > General, or change `merge.method` in {SETTINGS_PATH}."
        yield Finding("fault", f"The repository does not allow the merge method `{method}`.", remedy)


def _branch_rules(site: Site) -> Iterator[Finding]:
    writer = next(filter(None, (use.identity for use in site.writers)), site.config.identities[0])
    return branch_rules.unmet(site.github, site.repository, site.config, writer)


def _entries(config: Config) -> Iterator[tuple[str, str]]:
    for key in ("checks", "premerge", "deploy", "preview", "release"):
        yield from ((key, entry.workflow) for entry in getattr(config, key) if entry.workflow)


def _named_workflows(site: Site) -> Iterator[Finding]:
    branch = site.repository.default_branch
    for key, file in _entries(site.config):
        flow = site.flows.get(file)
        if not flow:
            problem = f"`{key}` names {file}, which is no readable workflow on {branch}."
            yield Finding("fault", problem, f"Commit it, or correct the name in {SETTINGS_PATH}.")
            continue
        if not flow.takes_sha:
            remedy = "Give it an `on.workflow_dispatch.inputs.sha`, and have it check out that commit."
            yield Finding("fault", f"{file} does not declare the input `sha`.", remedy)
        for name, about in ((name, as_mapping(about)) for name, about in flow.inputs.items()):
            if name not in _OFFERED_INPUTS and about.get("required") == "true" and not about.get("default"):
                problem = f"{file} requires the input `{name}`, which the pipeline does not send."
                yield Finding("fault", problem, "Give it a default.")
        if key in ("deploy", "release") and flow.runs_on_push_to(branch):
            problem = f"{file} also runs on a push to {branch}, so a merge could {key} unasked, or twice."
            yield Finding("fault", problem, f"Remove `push` from its triggers, or remove it from `{key}`.")


def _sandbox(site: Site) -> Iterator[Finding]:
    if site.config.sandbox == "none":
        problem = "With `sandbox: none`, an agent can read the model keys and its job's token."
        yield Finding("warning", problem, f"Remove that line from {SETTINGS_PATH}, unless you trust every issue.")
    elif sys.platform != "linux":
        yield Finding("unknown", "The sandbox needs Linux, so it cannot be tried here.", "Run this on your runner.")
    elif why := sandbox.probe():
        problem = "No agent can run on this machine. (On GitHub's hosted runners the action prepares the sandbox.)"
        yield Finding("fault", problem, why)


_TOPICS: dict[str, Callable[[Site], Iterator[Finding]]] = {
    "The settings": _pause,
    "The pipeline's workflows": _workflows,
    "Permissions": _permissions,
    "Agents and their logins": lambda site: chain(_logins(site), _id_token(site)),
    "Identities": _identities,
    "Secrets": _secrets,
    "Labels": _labels,
    "Opening pull requests": _pull_requests,
    "Merging": _merging,
    "Branch rules": _branch_rules,
    "Workflows that the settings name": _named_workflows,
    "The sandbox": _sandbox,
}
