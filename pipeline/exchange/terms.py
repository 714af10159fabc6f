"""What an order allows. The work job stays within that, and the trusted job checks it again."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence

from pathspec import GitIgnoreSpec

from pipeline.exchange import placeholders
from pipeline.git import Merged, Objects, Store, objects
from pipeline.git.patches import apply_patch
from pipeline.messages import escape, parts
from pipeline.protocol.orders import REPRODUCTION_CHECK, VERIFY_CHECK, GaveUp, Order
from pipeline.protocol.tasks import AGENT_TASKS, Task
from pipeline.settings import Config, Runnable

MAX_TITLE_CHARS = 200
MAX_TEXT_CHARS = 10_000  # In a record each character can take six, and a comment holds 65,536.


def parents(order: Order) -> tuple[str, ...]:
    return (order.commit, order.base) if order.merge_base or order.task == Task.UPDATE else (order.commit,)


def fetch_start(order: Order, store: Store) -> None:
    """Fetches the commits that `starting_point` needs, and no more."""
    if order.patch:
        store.fetch(order.commit, order.patch.merge, order.patch.head, pull_ref=f"refs/pull/{order.number}/head")
    else:
        store.fetch_shallow(*parents(order), pull_ref=order.pull_ref)


def starting_point(order: Order, repository: Objects) -> Merged:
    """The tree that a change is measured from: the commit's, or git's own merge, patch or filled-in number on it."""
    if order.patch:
        return apply_patch(repository, order.patch, order.commit)
    if order.task is Task.NUMBER:
        return Merged(placeholders.filled_in(order, repository))
    if len(parents(order)) == 1:
        return Merged(order.commit)
    return repository.merge(order.commit, order.base)


def needs_agent(order: Order, start: Merged) -> bool:
    git_suffices = (order.merge_base or order.patch) and start.clean
    return order.task == Task.REWORK or (order.task in AGENT_TASKS and not git_suffices)


def agent_name(order: Order, config: Config) -> str:
    return order.agent or config.fix.agent


def agent_names(order: Order, config: Config) -> tuple[str, ...]:
    return order.reviewers or (agent_name(order, config),)


def commands(order: Order, config: Config) -> list[Runnable]:
    return [entry for entry in (config.premerge if order.task == Task.PREMERGE else config.checks) if entry.run]


def verify_commands(order: Order, config: Config) -> tuple[str, ...]:
    return tuple(config.fix.verify) if order.task.is_verified or order.verifies else ()


def check_names(order: Order, config: Config) -> list[str]:
    """The outcomes that an order for commands has to give, in the order in which they run."""
    verify = [VERIFY_CHECK] if verify_commands(order, config) else []
    return [*verify, *(REPRODUCTION_CHECK for _ in order.duties), *(entry.name for entry in commands(order, config))]


def matching(patterns: Sequence[str], paths: Iterable[str]) -> list[str]:
    """The paths that match these .gitignore patterns. Letter case is ignored, as many file systems ignore it."""
    spec = GitIgnoreSpec.from_lines(pattern.casefold() for pattern in patterns)
    return [path for path in paths if spec.match_file(path.casefold().replace("\n", " "))]


def protected(config: Config, paths: Collection[str]) -> set[str]:
    """The paths that no agent may change. No `!` in the setting can free the pipeline's own files."""
    return {*matching(config.protected_paths, paths), *matching(config.own_files, paths)}


def out_of_scope(order: Order, config: Config, changes: Sequence[objects.TreeEntry]) -> GaveUp | None:
    if touched := protected(config, {entry.path for entry in changes}):  # gate: protected-paths
        return GaveUp(
            reason="scope",
            summary="The change touches `protected-paths` or the pipeline's own files, so it was not pushed: "
            f"{listed(touched)}. A person can apply change.patch from the run's artifacts.",
        )
    strays = [entry.path for entry in changes if (entry.path, entry.mode) != (order.plan_file, "100644")]
    if order.task == Task.PLAN and strays:  # gate: plan-only-its-file
        summary = f"A plan may only write the text file {order.plan_file}, but this changes {listed(strays)}."
        return GaveUp(reason="scope", summary=summary)
    return None


def belongs_in_lfs(paths: Iterable[str]) -> str:
    return (
        f".gitattributes puts {listed(paths)} in Git LFS. The pipeline cannot upload to LFS and never pushes such "
        "files raw, so a person has to commit them."
    )


def plan_path(given: str, config: Config) -> str | None:
    """The Markdown file in `plans-dir` that `given` stands for. None if it is no plain relative path."""
    folder = config.plans_prefix
    given = given.strip().removeprefix("./")
    names = given.removeprefix(folder).replace(" ", "-").split("/")
    if not all(re.fullmatch(r"\w[\w.-]{0,100}", each) for each in names) or len(names) > 8:
        return None
    name = "/".join(names) if given.startswith(folder) else names[-1]
    return posixpath.normpath(folder + name + ("" if name.lower().endswith(".md") else ".md"))


def listed(paths: Iterable[str]) -> str:
    return parts.listed([escape.code(readable(path)) for path in sorted(paths)], most=20)


def readable(text: str) -> str:
    """The text without lone surrogates, which stand for bytes of a file name, or which JSON lets through."""
    return text.encode(errors="replace").decode()
