"""Proposes settings that meet a repository's rules for commits, from its files and from what GitHub says."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.git.objects import COMMITTER
from pipeline.github.policy import Pattern, Policy
from pipeline.settings import WORKFLOWS_FOLDER
from pipeline.settings.plain_yaml import read_yaml
from pipeline.tools.onboarding.toolchain.project import load, read_all

METHODS = ("squash", "merge", "rebase")  # The best first.

_COMMITLINT_FILES = (".commitlintrc*", "commitlint.config.*", ".config/commitlint*", ".github/*commitlint*")
_CONVENTIONAL_ACTIONS = re.compile(r"uses:\s*\S*(commitlint|semantic-pull-request|conventional-commit)", re.I)
# As @commitlint/config-conventional has them.
_TYPES = ("build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "revert", "style", "test")
_MAX_LINE_LENGTH = 100

_DCO_FILES = ("DCO", "DCO.md", "DCO.txt", ".github/dco.yml")
_DCO_ACTIONS = re.compile(r"uses:\s*\S*(?<![a-z])dco(?![a-z])", re.I)
_DCO_WORDS = re.compile(r"Signed-off-by|Developer'?s?\s+Certificate\s+of\s+Origin|git commit (-s|--signoff)\b")


@dataclass(frozen=True)
class CommitSettings:
    """The settings to propose. One that is None is left out of the file."""

    title_pattern: str | None = None
    line_width: int | None = None
    sign_off: str | None = None
    signs: bool = False
    method: str | None = None


def propose_commit_settings(root: Path, policy: Policy | None) -> CommitSettings:
    """Returns the settings that the checkout's files and `policy` call for. `policy` is None without a token."""
    policy = policy or Policy()
    workflows = "\n".join(read_all(root, f"{WORKFLOWS_FOLDER}/*.y*ml"))
    lint = _commitlint(root)
    if not lint and _CONVENTIONAL_ACTIONS.search(workflows):
        lint = "config-conventional"  # These actions use it when there is no file.
    patterns = policy.patterns("commit_message_pattern")
    method = next((each for each in METHODS if each in policy.usable_methods), METHODS[0])
    signs_off = policy.asks_sign_off or _asks_sign_off(root, workflows, lint)
    return CommitSettings(
        title_pattern=_title_pattern([*_linted_title(lint), *filter(None, map(_as_title_rule, patterns))]),
        line_width=_line_width(lint),
        sign_off=(policy.bot or COMMITTER) if signs_off else None,
        signs=policy.signatures,
        method=None if method == METHODS[0] else method,
    )


def _asks_sign_off(root: Path, workflows: str, lint: str) -> bool:
    guides = read_all(root, *(f"{folder}[Cc][Oo][Nn][Tt][Rr][Ii][Bb]*" for folder in ("", ".github/", "docs/")))
    linted = any("signed-off-by" in (_rule(lint, name) or "").lower() for name in ("signed-off-by", "trailer-exists"))
    has_file = any((root / name).is_file() for name in _DCO_FILES)
    return linted or has_file or bool(_DCO_ACTIONS.search(workflows)) or any(map(_DCO_WORDS.search, guides))


# commitlint. Its settings may be a program, which is never run: only rules that are written out are seen.


def _commitlint(root: Path) -> str:
    """Returns commitlint's settings as text. YAML is turned into JSON, so that one search fits all forms."""
    for text in read_all(root, *_COMMITLINT_FILES):
        if "module.exports" not in text and "export default" not in text:
            with suppress(UsageError):
                return json.dumps(read_yaml(text, "commitlint"))
        return re.sub(r"(?m)(^|\s)//.*", "", text)
    settings = load(root / "package.json").get("commitlint")
    return "" if settings is None else json.dumps(settings)


def _rule(lint: str, name: str) -> str | None:
    """Returns the value of a commitlint rule: empty if it is off or only warns, and None if it is not named."""
    found = re.search(rf"""(?<![\w-]){name}["']?\s*:\s*\[([^\]]*)""", lint)
    if not found:
        return None
    level, _, rest = re.sub(r"""["'`\s]""", "", found[1]).partition(",")
    when, _, value = rest.partition(",")
    return (value.strip("[,") or name) if level.endswith(("2", "Error")) and when == "always" else ""


def _limit(lint: str, name: str) -> int | None:
    value = _rule(lint, name)
    if value is None:
        return _MAX_LINE_LENGTH if "config-conventional" in lint else None
    return int(value) if re.fullmatch("[0-9]{1,5}", value) else None


def _line_width(lint: str) -> int | None:
    limits = list(filter(None, (_limit(lint, f"{part}-max-line-length") for part in ("body", "footer"))))
    return max(min(limits), 40) if limits else None


def _linted_title(lint: str) -> Iterator[str]:
    if longest := _limit(lint, "header-max-length"):
        yield f".{{1,{longest}}}$"
    is_conventional, given = bool(re.search("config-(conventional|angular)", lint)), _rule(lint, "type-enum")
    if given or is_conventional:
        types = given.split(",") if given and re.fullmatch(r"[\w-]+(,[\w-]+)+", given) else _TYPES
        # A rule that is named has been changed, and most often that is to allow more.
        first = r"[^A-Z\s]" if is_conventional and _rule(lint, "subject-case") is None else r"\S"
        yield rf"({'|'.join(types)})(\([^()]+\))?!?: {first}.*[^.]$"


def _as_title_rule(rule: Pattern) -> str | None:
    """Returns a pattern for titles that makes the whole message meet this rule, or None if a title cannot."""
    if rule.negate or rule.is_about_sign_off or rule.operator == "ends_with":
        return None
    if rule.operator != "regex":
        return ("" if rule.operator == "starts_with" else ".*") + re.escape(rule.pattern)
    with suppress(re.error):
        # RE2 lets a flag stand anywhere, and a pattern that spans lines is about the body too.
        if "\\n" not in rule.pattern and re.compile(f"(?:{rule.pattern})"):
            return rule.pattern[1:] if re.fullmatch(r"\^[^|]*", rule.pattern) else f".*?(?:{rule.pattern})"
    return None


def _title_pattern(rules: list[str]) -> str | None:
    """Joins the patterns into one expression, in which each matches from the start."""
    return "^" + "".join(f"(?={rule})" for rule in rules[:-1]) + rules[-1] if rules else None
