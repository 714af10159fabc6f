"""Removes what a selftest has made. It searches for the marks, so it also finds a write whose reply never came."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from urllib.parse import quote

from pipeline.errors import PipelineError
from pipeline.github.failures import Json, suppress_status, whole_reply
from pipeline.github.repository import label_names
from pipeline.protocol.labels import CATALOGUE
from pipeline.protocol.questions import SettingsAt
from pipeline.settings import SETTINGS_PATH
from pipeline.tools.onboarding.render import WORKFLOWS
from pipeline.tools.selftest import guard, marks
from pipeline.tools.selftest.fixtures import is_installed
from pipeline.tools.selftest.scratch import Scratch, accepted
from pipeline.tools.selftest.watch import latest_runs

MAX_TRIES = 3

Chores = Iterator[tuple[str, Callable[[], object]]]


def labels_to_keep(scratch: Scratch) -> set[str]:
    """Returns the labels from before the selftest. If one was killed here, the pipeline's labels are its doing."""
    names = label_names(scratch.github)
    return names - CATALOGUE.keys() if guard.has_our_settings(scratch.repository.settings) else names


def clean_up(scratch: Scratch, labels_before: set[str]) -> list[str]:
    """Removes all that it can, even after a failure. Returns what is left, each with the reason."""
    left: list[str] = []

    def attempt(what: str, act: Callable[[], object]) -> None:
        for tries in range(1, MAX_TRIES + 1):
            try:
                with whole_reply():
                    act()
                return
            except PipelineError as error:
                if tries == MAX_TRIES:
                    left.append(f"{what}: {error}")
                else:
                    scratch.sleep(tries)

    def do_all(find: Callable[[Scratch], Chores]) -> None:
        for what, act in find(scratch):
            attempt(what, act)

    kinds: dict[str, Callable[[Scratch], Chores]] = {
        "files": _files,  # The workflows and their runs go first, or the pipeline would answer what follows.
        "runs": _runs,
        "issues and pull requests": _items,
        "branches": _branches,
        "labels": partial(_labels, before=labels_before),
    }
    for kind, find in kinds.items():
        attempt(f"any {kind}", partial(do_all, find))
    return left


def _files(scratch: Scratch) -> Chores:
    """Removes the selftest's files with a further commit, since the default branch is never force-pushed."""
    tip = scratch.default_branch().tip
    paths = scratch.commits.paths(tip)
    made = [path for path in paths if path.startswith(marks.FOLDER)]
    if SETTINGS_PATH in paths and guard.has_our_settings(scratch.github.answer(SettingsAt(tip))):
        made += [SETTINGS_PATH, *(path for path in map(marks.workflow_path, WORKFLOWS) if path in paths)]
    # The helper workflows go in a commit of their own, because not every token may remove them.
    helpers = (
        [] if is_installed(scratch) else [path for path in map(marks.workflow_path, marks.HELPERS) if path in paths]
    )
    for group in filter(None, (made, helpers)):
        yield ", ".join(group), partial(scratch.put, dict.fromkeys(group))


def _our_items(scratch: Scratch) -> list[Json]:
    listed = list(islice(scratch.pages("issues?state=all"), guard.MAX_LOOKED_AT))
    unlisted = sorted(scratch.items - {item["number"] for item in listed})
    found = [*listed, *filter(None, (scratch.find(f"issues/{number}") for number in unlisted))]
    return [item for item in found if item["number"] in scratch.items or guard.is_ours(scratch, item)]


def _items(scratch: Scratch) -> Chores:
    for item in _our_items(scratch):
        if item["state"] == "open":
            path = f"{'pulls' if item.get('pull_request') else 'issues'}/{item['number']}"
            yield f"#{item['number']}", partial(scratch.rest, "PATCH", path, state="closed")


def _branches(scratch: Scratch) -> Chores:
    made = guard.fix_branches(_our_items(scratch)) | set(() if is_installed(scratch) else marks.RULED_BRANCHES)
    for name in guard.branches(scratch):
        if name != scratch.repository.default_branch and (name.startswith(marks.FOLDER) or name in made):
            yield f"the branch {name}", partial(_delete_branch, scratch, name)


def _delete_branch(scratch: Scratch, name: str) -> None:
    if name in marks.RULED_BRANCHES and scratch.rest("GET", f"branches/{name}")["protected"]:
        if name == marks.CLASSIC_BRANCH:
            scratch.rest("DELETE", f"branches/{name}/protection")
        for ruleset in list(scratch.pages("rulesets")) if name == marks.RULESET_BRANCH else ():
            if ruleset["name"] == marks.NAME:
                scratch.rest("DELETE", f"rulesets/{ruleset['id']}")
    if tip := scratch.commits.tip(name):
        accepted(scratch.commits.push(name, tip, None), "its deletion")


def _runs(scratch: Scratch) -> Chores:
    listed = (run.id for file in (marks.DEPLOY, marks.QUEUE) for run in scratch.github.active_runs(file))
    pipelines = (run.id for run in latest_runs(scratch) if not run.conclusion)
    for run in sorted({*listed, *pipelines, *scratch.runs}):
        yield f"the run {run}", partial(_cancel, scratch, run)


def _cancel(scratch: Scratch, run: int) -> None:
    with suppress_status(409):  # It has ended.
        scratch.rest("POST", f"actions/runs/{run}/cancel")


def _labels(scratch: Scratch, before: set[str]) -> Chores:
    for name in sorted(label_names(scratch.github)):
        if name.startswith(marks.NAME) or (name in CATALOGUE and name not in before):
            yield f"the label {name}", partial(scratch.rest, "DELETE", f"labels/{quote(name, safe='')}")
