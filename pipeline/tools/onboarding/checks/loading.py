"""Whether GitHub can load all that our workflows use. If it cannot, no job starts, so the pipeline cannot say so.

https://docs.github.com/actions/reference/workflows-and-actions/reusing-workflow-configurations
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from pipeline.github import GitHub
from pipeline.github.repository import commit_of, file_text, read, visibility
from pipeline.settings.plain_yaml import as_list, as_mapping, read_yaml
from pipeline.tools.onboarding.checks.site import Site
from pipeline.tools.onboarding.findings import AS_ADMIN, Finding

_SETTINGS = "Settings > Actions > General"
_REPIN = "run `pipeline init --action OWNER/REPO@TAG`"
_GITHUBS_OWN = ("actions", "github")


class _Used(NamedTuple):
    """An action or a workflow of another repository."""

    repository: str
    path: str
    ref: str
    is_nested: bool = False  # A file of that repository names it with `$/`.

    def __str__(self) -> str:
        return f"{self.repository}{self.path}@{self.ref}"


def obstacles(site: Site) -> Iterator[Finding]:
    flows = (flow for flow in site.flows.values() if flow.identity or any(flow.uses()))
    used = list(dict.fromkeys(each for flow in flows for each in _uses(flow.document)))
    calls = {str(use.step["uses"]) for use in site.uses()}
    for repository, ref in dict.fromkeys((each.repository, each.ref) for each in used if str(each) in calls):
        yield from _unshared(site.github, repository)
        if commit := commit_of(site.github, repository, ref):
            yield from _follow(site.github, repository, ref, used)
        elif commit is not None:
            problem = f"GitHub has no commit {ref} in {repository}, so it cannot load the workflows."
            yield Finding("fault", problem, f"Push that commit there, or {_REPIN}.")
    if site.writers:
        yield from _forbidden(site.github, used)


def _follow(github: GitHub, repository: str, ref: str, used: list[_Used]) -> Iterator[Finding]:
    """Reads the files in `used` that are of this commit, and adds to the list what they use in turn."""
    for each in used:  # The list grows, so that what is added is read too.
        if (each.repository, each.ref) != (repository, ref):
            continue
        path = (each.path if each.path.endswith((".yml", ".yaml")) else f"{each.path}/action.yml")[1:]
        if (text := file_text(github, repository, path, ref)) is None:
            yield Finding("fault", f"{repository} has no {path} at {ref}.", f"Correct the pin, or {_REPIN}.")
        used += [inner for inner in dict.fromkeys(_uses(read_yaml(text or "", str(each)), each)) if inner not in used]


def _uses(document: Any, within: _Used | None = None) -> Iterator[_Used]:
    """Yields what a workflow or a composite action uses, apart from the files of the repository that it runs in."""
    document = as_mapping(document)
    for job in map(as_mapping, (*as_mapping(document.get("jobs")).values(), document.get("runs"))):
        for name in (str(as_mapping(each).get("uses")) for each in (job, *as_list(job.get("steps")))):
            if within and name.startswith("$/"):
                yield within._replace(path=name[1:], is_nested=True)
            elif found := re.fullmatch(r"([\w-]+/[\w.-]+)([^@]*)@(.+)", name):
                yield _Used(found[1], found[2], found[3])


def _unshared(github: GitHub, repository: str) -> Iterator[Finding]:
    if repository.lower() == github.name.lower() or (kind := visibility(github, repository)) == "public":
        return
    share = f"In {_SETTINGS} of {repository}, under Access, let the owner's other repositories use it."
    publish = f"Make it public, or {_REPIN} with a public copy."
    if kind is not None and visibility(github, github.name) == "public":
        problem = f"{repository} is {kind or 'private or missing'}, so a public repository cannot use its workflows."
        yield Finding("fault", problem, publish)
    elif kind == "private" and _owner(repository) != _owner(github.name):
        yield Finding("fault", f"{repository} is private, so no other owner can use its workflows.", publish)
    elif not (access := kind and read(github, repository, "/actions/permissions/access")):
        problem = f"This token cannot see whether {repository} {'' if kind else 'exists and '}shares its workflows."
        yield Finding("unknown", problem, share)
    elif access["access_level"] == "none":
        yield Finding("fault", f"{repository} is {kind}, and does not share its workflows.", share)


def _forbidden(github: GitHub, used: list[_Used]) -> Iterator[Finding]:
    """Checks the repository's policy for Actions. What belongs to its own owner is always allowed."""
    policy = read(github, github.name, "/actions/permissions")
    is_selected = policy and policy["enabled"] and policy.get("allowed_actions") == "selected"
    listed = read(github, github.name, "/actions/permissions/selected-actions") if is_selected else {}
    if policy is None or listed is None:
        problem = "This token cannot see which actions the repository allows."
        yield Finding("unknown", problem, f"{AS_ADMIN}, or look in {_SETTINGS}.")
    elif not policy["enabled"]:
        yield Finding("fault", "GitHub Actions is disabled for this repository.", f"Enable it in {_SETTINGS}.")
    elif policy.get("allowed_actions", "all") != "all":
        foreign = (each for each in used if _owner(each.repository) != _owner(github.name))
        yield from _unlisted([each for each in foreign if not _is_listed(each, listed)], listed)


def _is_listed(used: _Used, listed: dict[str, Any]) -> bool:
    patterns = [pattern.strip().lower() for pattern in listed.get("patterns_allowed") or ()]
    fitting = [pattern for pattern in patterns if fnmatchcase(str(used).lower(), pattern.removeprefix("!"))]
    is_githubs = bool(listed.get("github_owned_allowed")) and _owner(used.repository) in _GITHUBS_OWN
    return (is_githubs or bool(fitting)) and not any(pattern.startswith("!") for pattern in fitting)


def _unlisted(unlisted: list[_Used], listed: dict[str, Any]) -> Iterator[Finding]:
    if not unlisted:
        return
    names = ", ".join(sorted({each.repository for each in unlisted}))
    patterns = ", ".join(sorted({each.repository + ("/*" if each.path else "@*") for each in unlisted}))
    remedy = f"In {_SETTINGS} of the repository or its organization, allow these, and block none:\n{patterns}"
    # No API tells whether a creator is verified, and GitHub does not say whether the list has to cover a `$/`.
    if listed.get("verified_allowed") or all(each.is_nested for each in unlisted):
        yield Finding("unknown", f"The policy for Actions may not allow all that is used of {names}.", remedy)
    else:
        yield Finding("fault", f"The policy for Actions does not allow what is used of {names}.", remedy)


def _owner(repository: str) -> str:
    return repository.partition("/")[0].lower()
