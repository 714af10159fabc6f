"""Finds what would otherwise fail at night. It reads the default branch, and writes nothing."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain

from pipeline import sandbox
from pipeline.engine.observer import settings_of
from pipeline.engine.session import environment
from pipeline.errors import UsageError
from pipeline.github import GitHub, connect
from pipeline.github import repository as facts
from pipeline.protocol.labels import CATALOGUE
from pipeline.protocol.questions import Workflows
from pipeline.settings import SETTINGS_PATH
from pipeline.settings.plain_yaml import as_mapping, read_yaml
from pipeline.tools.onboarding import branch_rules
from pipeline.tools.onboarding.checks import access, loading, workflows
from pipeline.tools.onboarding.checks.site import Site
from pipeline.tools.onboarding.findings import AS_ADMIN, USE_AN_APP, Finding, Findings
from pipeline.tools.onboarding.installed import WorkflowFile
from pipeline.tools.onboarding.next_steps import ALLOW_PULL_REQUESTS
from pipeline.tools.onboarding.render import CALLER
from pipeline.tools.onboarding.stamp import stamped_wiring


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
            site.flows[file] = WorkflowFile(file, document, wiring.identity if wiring else None)
        except UsageError as error:
            site.unreadable[file] = str(error)
    for topic, check in _TOPICS.items():
        yield topic, list(dict.fromkeys(check(site)))


def _pause(site: Site) -> Iterator[Finding]:
    if site.config.paused:
        problem = "The pipeline is paused: it writes nothing and runs no agent."
        yield Finding("warning", problem, f"Remove `paused` from {SETTINGS_PATH}, then run `gh workflow run {CALLER}`.")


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
    "The pipeline's workflows": workflows.ours,
    "GitHub can load them": loading.obstacles,
    "Permissions": access.permissions,
    "Agents and their logins": lambda site: chain(access.logins(site), access.id_token(site)),
    "Identities": access.identities,
    "Secrets": access.secrets,
    "Labels": _labels,
    "Opening pull requests": _pull_requests,
    "Merging": _merging,
    "Branch rules": _branch_rules,
    "Workflows that the settings name": workflows.named_in_settings,
    "The sandbox": _sandbox,
}
