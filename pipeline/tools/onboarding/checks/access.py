"""Whether each job has the permissions, logins and secrets that it needs, and no more."""

import re
from collections.abc import Iterator

from pipeline.agents.clis import key_name, missing_settings
from pipeline.github import repository as facts
from pipeline.settings import SETTINGS_PATH
from pipeline.settings.plain_yaml import as_mapping
from pipeline.settings.values import named
from pipeline.tools.onboarding.checks.site import Site
from pipeline.tools.onboarding.findings import AS_ADMIN, INIT, Finding
from pipeline.tools.onboarding.installed import Call, Use, called_file
from pipeline.tools.onboarding.next_steps import has_identity
from pipeline.tools.onboarding.render import CALLER, KEYS, OIDC_ROUNDS, ROUNDS_FILE, WORK_WITH_OIDC, Auth


def permissions(site: Site) -> Iterator[Finding]:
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
        yield from _unseen_permissions(use)


def _unseen_permissions(use: Use) -> Iterator[Finding]:
    if use.auth is Auth.GITHUB_TOKEN and use.granted is None:
        remedy = f"Declare {', '.join(use.lacking({}))} under its `permissions`."
        yield Finding("unknown", f"The job {use.where} takes the repository's default permissions.", remedy)
    elif use.auth is Auth.APP:
        remedy = f"See in its settings that it has {', '.join(use.lacking({}))}."
        yield Finding("unknown", "What the App was granted cannot be seen from here.", remedy)
    elif use.auth is Auth.PAT:
        remedy = "See that it is a classic token with the `repo` scope, and has not expired."
        yield Finding("unknown", "A stored token cannot be read from here.", remedy)


def logins(site: Site) -> Iterator[Finding]:
    for name, agent in site.config.agents.items():
        if missing := missing_settings(agent):
            yield Finding("fault", f"The agent `{name}` lacks {named(missing)}.", f"Add that in {SETTINGS_PATH}.")
        if not (login := agent.login):
            continue
        if missing := tuple(key for key in login.identity if not getattr(agent, key)):
            may_have_own = missing == login.identity and agent.auth != "oidc"
            unless = ", unless your runner has its own login" if may_have_own else ""
            remedy = f"Add that in {SETTINGS_PATH}{unless}."
            yield Finding("warning" if may_have_own else "fault", f"The agent `{name}` lacks {named(missing)}.", remedy)
        remedy = "Compare its trust policy with the one that `pipeline init` prints."
        yield Finding("unknown", f"Whether {login.title} trusts this repository cannot be seen from here.", remedy)


def id_token(site: Site) -> Iterator[Finding]:
    granted = [use for use in site.uses() if (use.declared or {}).get("id-token") == "write"]
    if not site.config.uses_oidc:
        for use in granted:
            problem = f"The job {use.where} has `id-token: write`, which no agent needs."
            yield Finding("warning", problem, f"Remove it, unless a step of your own needs it. {INIT}")
        return
    calls, workers = site.uses("step"), site.uses("work", "all")
    for use in granted:
        if use not in workers and not (use in calls and _keeps_id_token_for_agents(site, use)):
            problem = f"The job {use.where} gives `id-token: write` to work that runs no agent."
            yield Finding("fault", problem, f"Give it only to the agent's job. {INIT}")
    lacking = [use for use in calls if use not in granted]
    if not lacking and not any(use in granted for use in workers):
        lacking = workers[:1]
    for use in lacking:
        yield Finding("fault", f"The job {use.where} lacks `id-token: write`, so no agent can log in.", INIT)


def _keeps_id_token_for_agents(site: Site, call: Use) -> bool:
    if called_file(call.job) in OIDC_ROUNDS:
        return True
    if not (rounds := site.flows.get(ROUNDS_FILE)) or not call.is_local:
        return False
    jobs = as_mapping(rounds.document.get("jobs")).values()
    return all(
        "permissions" in as_mapping(job)
        and ("id-token" in as_mapping(job["permissions"])) == (called_file(job) == WORK_WITH_OIDC)
        for job in jobs
    )


def identities(site: Site) -> Iterator[Finding]:
    # With no workflow, the writer is whoever types `pipeline run`.
    for login in [use.identity for use in site.writers] or [site.repository.viewer]:
        if login is None:
            remedy = f"See that its account is in `identities` in {SETTINGS_PATH}."
            yield Finding("unknown", "The workflows do not say whose token writes.", remedy)
        elif not has_identity(site.config, login):
            remedy = f'Add "{login}" to `identities` in {SETTINGS_PATH}, and keep the others.'
            yield Finding("fault", f"The pipeline writes as {login}, whose records would not count.", remedy)


def secrets(site: Site) -> Iterator[Finding]:
    sources, workers = [use.token_sources for use in site.uses()], site.uses("step", "work", "all")
    keys = {key_name(agent) for agent in site.config.agents.values()}
    for name, (variable, _) in KEYS.items():
        if variable not in keys:
            continue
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
    seen_all = not any("environment" in use.job for use in site.uses())  # An environment has secrets of its own.
    for shared in (False, True):
        names = facts.stored_names(site.github, f"{kind}s", shared=shared) if missing else set()
        missing, seen_all = missing - (names or set()), seen_all and names is not None
    for name in sorted(missing):
        if seen_all:
            yield Finding("fault", f"The {kind} {name} is missing.", f"Run `gh {kind} set {name}`.")
        else:
            remedy = f"{AS_ADMIN}, or look in Settings > Secrets and variables."
            yield Finding("unknown", f"Whether the {kind} {name} is stored cannot be seen.", remedy)
