"""All that a repository asks of commits and merges, for `init` and `doctor`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from pipeline.errors import UsageError
from pipeline.github.client import GitHub
from pipeline.github.failures import Json
from pipeline.github.repository import if_visible, read
from pipeline.protocol.questions import RequiredChecks
from pipeline.protocol.snapshot import MERGE_METHODS, Repository


class Pattern(NamedTuple):
    """A ruleset's condition on a message, an address or a branch's name."""

    operator: str
    pattern: str
    negate: bool = False

    @property
    def is_about_sign_off(self) -> bool:
        return not self.negate and "signed-off-by" in self.pattern.lower()

    def allows(self, text: str) -> bool | None:
        """Whether the rule allows the text. None if GitHub's RE2 takes the expression and Python does not."""
        plain = re.escape(self.pattern)
        forms = {"starts_with": rf"\A{plain}", "ends_with": rf"{plain}\Z", "contains": plain}
        with suppress(re.error):
            return bool(re.search(forms.get(self.operator, self.pattern), text)) != self.negate
        return None


@dataclass(frozen=True)
class Policy:
    rules: tuple[Json, ...] = ()  # Of the default branch's rulesets, as REST gives them.
    signatures: bool = False
    methods: frozenset[str] = MERGE_METHODS  # What both the repository and its branch rules allow.
    branch_methods: frozenset[str] = MERGE_METHODS  # What the branch rules allow.
    checks_sign_off: bool = False  # A required check is a DCO's, or the web pages add a sign-off.
    bot: str | None = None  # The `Name <address>` under which GitHub signs for the App that was asked about.

    @property
    def usable_methods(self) -> frozenset[str]:
        """The merge methods that can work. GitHub cannot sign the commits of a rebase."""
        return self.methods - {"rebase"} if self.signatures else self.methods

    @property
    def asks_sign_off(self) -> bool:
        return self.checks_sign_off or any(each.is_about_sign_off for each in self.patterns("commit_message_pattern"))

    def patterns(self, kind: str) -> list[Pattern]:
        return patterns(self.rules, kind)


def read_policy(github: GitHub, repository: Repository, identity: str = "") -> Policy:
    about = github.transport.rest("GET", f"/repos/{github.name}")
    checks = github.answer(RequiredChecks(repository.default_branch))
    # GraphQL shows classic protection only as far as it binds the viewer, and so may show an admin nothing. But an
    # admin can read it here. https://github.com/fpicalausa/remove-stale-branches/issues/76
    classic = read(github, github.name, f"/branches/{quote(repository.default_branch)}/protection") or {}
    is_on = {rule for rule, setting in classic.items() if isinstance(setting, dict) and setting.get("enabled")}
    has_dco = any(re.search(r"\bdco\b", check.name, re.I) for check in checks)
    branch_methods = repository.rules.methods - ({"merge"} if "required_linear_history" in is_on else set())
    return Policy(
        rules=branch_rules(github, repository.default_branch),
        signatures=repository.rules.signatures or "required_signatures" in is_on,
        methods=repository.merge_methods & branch_methods,
        branch_methods=branch_methods,
        checks_sign_off=has_dco or bool(about.get("web_commit_signoff_required")),
        bot=_bot(github, identity) if identity.endswith("[bot]") else None,
    )


def read_policy_unless_empty(github: GitHub, identity: str) -> Policy | None:
    """The repository's policy. None if the repository is empty or hidden from the token, which `doctor` reports."""
    with suppress(UsageError):
        return read_policy(github, github.repository(), identity)
    return None


def branch_rules(github: GitHub, branch: str) -> tuple[Json, ...]:
    """The rulesets' rules for a branch, which need not exist. A private repository on the free plan has none."""
    listed = github.transport.pages(f"/repos/{github.name}/rules/branches/{quote(branch)}")
    return if_visible(lambda: tuple(listed)) or ()


def patterns(rules: tuple[Json, ...], kind: str) -> list[Pattern]:
    found = (rule["parameters"] for rule in rules if rule["type"] == kind and rule.get("parameters"))
    return [Pattern(each["operator"], each["pattern"], bool(each.get("negate"))) for each in found]


def _bot(github: GitHub, login: str) -> str | None:
    number = if_visible(lambda: github.transport.rest("GET", f"/users/{quote(login)}")["id"])
    return f"{login} <{number}+{login}@users.noreply.github.com>" if number else None
