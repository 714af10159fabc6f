"""Finds the branch rules that the pipeline cannot meet as it is set up. It cannot see who may bypass a rule."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.exchange import commit_message
from pipeline.git.objects import COMMITTER
from pipeline.github import GitHub
from pipeline.github.failures import Json
from pipeline.github.policy import Pattern, Policy, branch_rules, patterns, read_policy
from pipeline.protocol.snapshot import Repository
from pipeline.settings import SETTINGS_PATH, Config
from pipeline.tools.onboarding.findings import USE_AN_APP, Finding

_OUR_BRANCH = "fix/1"
_GITHUBS_ADDRESS = "noreply@github.com"  # The committer of what GitHub signs.
_BYPASS = "Let the pipeline's account bypass that ruleset"
_ON_THE_BASE = {
    "update": "lets only those who may bypass it merge",
    "required_deployments": "requires a deployment before the merge, which the pipeline does not make",
}
_ON_OUR_BRANCHES = {
    "creation": "forbids creating them",
    "update": "forbids pushing to them",
    "pull_request": "allows changes to them only through a pull request",
    "required_status_checks": "requires checks to pass before a push",
    "required_linear_history": "leaves each conflict to a person, who has to rebase",
    "deletion": "forbids deleting them after the merge",
}


@dataclass(frozen=True)
class _Facts:
    config: Config
    repository: Repository
    writer: str
    policy: Policy
    our_rules: tuple[Json, ...]  # The rules of the branches that we make.

    @property
    def signs(self) -> bool:
        return self.config.fix.sign == "always" or (self.config.fix.sign == "auto" and self.policy.signatures)


def unmet(github: GitHub, repository: Repository, config: Config, writer: str) -> Iterator[Finding]:
    """Yields a finding for each rule that would stop `writer`, the login of the account that pushes."""
    policy = read_policy(github, repository, writer)
    facts = _Facts(config, repository, writer, policy, branch_rules(github, _OUR_BRANCH))
    for check in (_signatures, _sign_off, _methods, _messages, _addresses, _others):
        yield from check(facts)


def _signatures(facts: _Facts) -> Iterator[Finding]:
    branch, sign = facts.repository.default_branch, facts.config.fix.sign
    if facts.signs and not facts.writer.lower().endswith("[bot]"):
        asker = f"{branch} requires" if facts.policy.signatures else "`fix.sign: always` asks for"
        problem = f"{asker} signed commits, and GitHub signs none for a personal token. No fix will start."
        yield Finding("fault", problem, f"{USE_AN_APP}.")
    if facts.policy.signatures and sign == "never":
        problem = f"{branch} requires signed commits, and `fix.sign` is `never`. The merge will be refused."
        yield Finding("warning", problem, f"Remove that line from {SETTINGS_PATH}, unless the account may bypass it.")
    if not facts.signs and any(rule["type"] == "required_signatures" for rule in facts.our_rules):
        problem = f"Branches such as {_OUR_BRANCH} require signed commits, so the push will be refused."
        yield Finding("fault", problem, f"Set `fix.sign: always` in {SETTINGS_PATH}.")


def _sign_off(facts: _Facts) -> Iterator[Finding]:
    given, bot = facts.config.fix.sign_off, facts.policy.bot
    remedy = f'Set `fix.sign-off: "{bot or COMMITTER}"` in {SETTINGS_PATH}.'
    if facts.policy.asks_sign_off and not given:
        yield Finding("warning", "The repository asks for a sign-off, and the pipeline's commits have none.", remedy)
    if given and bot and facts.signs and given.lower() != bot.lower():
        problem = f"A signed commit's author is {facts.writer}. A DCO check may refuse a sign-off by anyone else."
        yield Finding("warning", problem, remedy)


def _methods(facts: _Facts) -> Iterator[Finding]:
    if any(rule["type"] == "merge_queue" for rule in facts.policy.rules):
        return  # A queue merges by its own method.
    branch, method = facts.repository.default_branch, facts.config.merge.method
    usable = " or ".join(f"`{each}`" for each in sorted(facts.policy.usable_methods))
    remedy = f"Set `merge.method` to {usable} in {SETTINGS_PATH}." if usable else "Allow squash merges there."
    if method not in facts.policy.branch_methods:
        yield Finding("fault", f"The rules of {branch} do not allow the merge method `{method}`.", remedy)
    elif method == "rebase" and facts.policy.signatures:
        yield Finding("fault", f"{branch} requires signed commits, and GitHub cannot sign a rebase merge.", remedy)
    elif method == "rebase" and facts.config.merge.up_to_date:
        problem = "With `merge.method: rebase`, a person has to rebase each pull request that is behind its base."
        yield Finding("warning", problem, "Use another method, or a merge queue in place of `merge.up-to-date`.")


def _messages(facts: _Facts) -> Iterator[Finding]:
    for rule in patterns((*facts.policy.rules, *facts.our_rules), "commit_message_pattern"):
        if not rule.is_about_sign_off and not facts.config.fix.title_pattern:
            problem = f"A commit message {_condition(rule)}, and nothing checks the agent's titles."
            yield Finding("warning", problem, f"Set `fix.title-pattern` in {SETTINGS_PATH}.")


def _addresses(facts: _Facts) -> Iterator[Finding]:
    author = facts.policy.bot if facts.signs else commit_message.author(facts.config)
    ours = {"commit_author": author, "committer": f"<{_GITHUBS_ADDRESS}>" if facts.signs else COMMITTER}
    for role, person in ours.items():
        address = (person or "").rpartition("<")[2].removesuffix(">")
        for rule in patterns((*facts.policy.rules, *facts.our_rules), f"{role}_email_pattern"):
            if address and rule.allows(address) is False:
                problem = f"A {role.replace('_', ' ')}'s address {_condition(rule)}, and ours is {address}."
                yield Finding("warning", problem, f"{_BYPASS}, or allow that address.")


def _others(facts: _Facts) -> Iterator[Finding]:
    for rule in facts.policy.rules:
        if effect := _ON_THE_BASE.get(rule["type"]):
            problem = f"The rule `{rule['type']}` of {facts.repository.default_branch} {effect}."
            yield Finding("warning", problem, f"{_BYPASS}, or merge by hand.")
    remedy = f"{_BYPASS}, or leave `fix/*` and `plan/*` out of it."
    for rule in facts.our_rules:
        if effect := _ON_OUR_BRANCHES.get(rule["type"]):
            problem = f"The rule `{rule['type']}` covers branches such as {_OUR_BRANCH}, and {effect}."
            yield Finding("warning", problem, remedy)
    for name in patterns(facts.our_rules, "branch_name_pattern"):
        if name.allows(_OUR_BRANCH) is False:
            yield Finding("warning", f"A branch's name {_condition(name)}, and ours are such as {_OUR_BRANCH}.", remedy)


def _condition(rule: Pattern) -> str:
    verb = {"starts_with": "start with", "ends_with": "end with", "contains": "contain"}.get(rule.operator, "match")
    return f"{'must not' if rule.negate else 'must'} {verb} {rule.pattern!r}"
