"""Refuses a repository that looks in use. It only reads."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from pipeline.errors import UsageError
from pipeline.github import parsing
from pipeline.github.failures import Json
from pipeline.protocol.questions import Folder
from pipeline.settings import ACTIONS_BOT, SETTINGS_PATH, WORKFLOWS_FOLDER
from pipeline.tools.onboarding.render import WORKFLOWS
from pipeline.tools.selftest import marks
from pipeline.tools.selftest.scratch import Scratch

MAX_COMMITS = 5
MAX_FILES = 10  # At the top level.
MAX_LOOKED_AT = 300  # The newest items and commits.
QUIET = timedelta(minutes=10)  # No selftest that is still running leaves its items alone for so long.
_OUR_FOLDERS = (".github", marks.FOLDER.rstrip("/"))
_REMEDY = "Create a new repository with only a README, and name that."


def is_marked(item: Json) -> bool:
    """Whether a selftest opened this issue or pull request."""
    return bool(item["title"].startswith(marks.TITLE) and marks.NOTE in (item.get("body") or ""))


def is_ours(scratch: Scratch, item: Json) -> bool:
    """Whether the item has the marks, and was opened by this token or by Actions. Anyone can copy the marks."""
    return is_marked(item) and parsing.login(item["user"]) in (scratch.repository.viewer, ACTIONS_BOT)


def fix_branches(items: list[Json]) -> set[str]:
    """Returns the names of the branches that the pipeline would make for the issues among these items."""
    return {f"fix/{item['number']}" for item in items if not item.get("pull_request")}


def branches(scratch: Scratch) -> list[str]:
    return [branch["name"] for branch in scratch.pages("branches")]


def has_our_settings(settings: str | None) -> bool:
    return bool(settings and settings.startswith(f"# {marks.NOTE}"))


def require_unused(scratch: Scratch) -> None:
    name = scratch.github.name
    if not (facts := scratch.find("")):
        raise UsageError(f"GitHub has no repository {name} that this token can see. {_REMEDY}")
    if not (heads := branches(scratch)):
        raise UsageError(f"{name} has no commit. Add a README to it.")
    items = list(islice(scratch.pages("issues?state=all"), MAX_LOOKED_AT))
    if signs := list(_signs(scratch, facts, heads, items)):
        raise UsageError(f"{name} looks in use, so nothing was written: {'; '.join(signs)}. {_REMEDY}")
    now = scratch.github.transport.now
    if any(item["state"] == "open" and now - parsing.time(item["updated_at"]) < QUIET for item in items):
        raise UsageError(f"Another selftest seems to be running in {name}. Try again in ten minutes.")


def _signs(scratch: Scratch, facts: Json, heads: list[str], items: list[Json]) -> Iterator[str]:
    repository = scratch.repository
    ours = [item for item in items if is_ours(scratch, item)]
    others = [item for item in items if item not in ours and (item["state"] == "open" or not is_marked(item))]
    known = {repository.default_branch, *marks.RULED_BRANCHES, *fix_branches(ours)}
    commits = (each["commit"]["message"] for each in islice(scratch.pages("commits"), MAX_LOOKED_AT))
    workflows = scratch.github.answer(Folder(repository.tip, WORKFLOWS_FOLDER))
    top = list(scratch.github.answer(Folder(repository.tip, "")))[: MAX_FILES + 1]
    # The workflows of `init` come and go in one commit with the selftest's settings.
    our_files = (marks.MAIN, *marks.HELPERS, *(WORKFLOWS if has_our_settings(repository.settings) else ()))
    named = {
        "issues or pull requests": [f"#{item['number']}" for item in others],
        "other branches": [head for head in heads if head not in known and not head.startswith(marks.FOLDER)],
        "tags": [tag["ref"].removeprefix("refs/tags/") for tag in scratch.rest("GET", "git/matching-refs/tags")],
        "folders": [
            name for name in top if name not in _OUR_FOLDERS and scratch.github.answer(Folder(repository.tip, name))
        ],
        "workflows": [file for file in workflows if file not in our_files],
    }
    yield from (f"it has {kind}, such as {names[0]}" for kind, names in named.items() if names)
    signs = {
        f"it has {SETTINGS_PATH}": repository.settings is not None and not has_our_settings(repository.settings),
        f"it has over {MAX_COMMITS} commits": sum(not each.startswith(marks.TITLE) for each in commits) > MAX_COMMITS,
        f"it has over {MAX_FILES} files": len(top) > MAX_FILES,
        "it has stars or forks": facts["stargazers_count"] or facts["forks_count"],
        "it is a fork": facts["fork"],
        "it is archived": facts["archived"],
    }
    yield from (sign for sign, shows in signs.items() if shows)
