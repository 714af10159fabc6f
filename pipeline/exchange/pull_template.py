"""Finds the project's pull request template, and holds an agent's description to it."""

import re

from pipeline.git import Objects, Store
from pipeline.git.command import split_names
from pipeline.messages import description
from pipeline.protocol.orders import Changed, Order
from pipeline.protocol.tasks import Task

_FOLDERS = (".github/", "", "docs/")  # In the order in which GitHub looks.
_NAME = r"(?i:pull[_-]request[_-]template(?:\.(?:md|markdown|txt))?)"
_FOR_A_FIX = re.compile(r"(?:default|pull[_-]request[_-]template|bug[_-]?(?:fix)?|fix)(?:\.\w+)?", re.I)
_MAX_READ_BYTES = 50_000  # Most of a template is comments.


def for_order(order: Order, repository: Objects) -> str:
    """The template on the default branch. Empty if there is none, or if the task describes no pull request."""
    if not (order.task.opens_pull or order.task is Task.REWORK):
        return ""
    return find(repository, _source(order))


def find(repository: Objects, commit: str) -> str:
    """The text of the commit's template, or "". A single file wins over a folder of templates."""
    names = split_names(repository.git("ls-tree", "-z", "--name-only", commit, "--", ".", *filter(None, _FOLDERS)))
    places = [name for folder in _FOLDERS for name in names if re.fullmatch(re.escape(folder) + _NAME, name)]
    files = repository.read(commit, places)
    fitting = [place for place in places if place in files]
    fitting += [path for path in files if len(files) == 1 or _FOR_A_FIX.fullmatch(path.rpartition("/")[2])]
    return files[fitting[0]][:_MAX_READ_BYTES].decode("utf-8-sig", errors="replace").strip() if fitting else ""


def applied(change: Changed, order: Order, store: Store) -> Changed:
    """The change, with a description that follows the template whatever the agent made of it."""
    if order.task is Task.REWORK and change.description.strip():
        store.fetch_shallow(_source(order))
    elif not order.task.opens_pull:
        return change
    if not (template := for_order(order, store)):
        return change
    account = change.description.strip() or change.summary
    return change.model_copy(update={"description": description.laid_out(template, account)})


def _source(order: Order) -> str:
    """The commit to read the template from. A new fix starts from the default branch, which is fetched already."""
    return order.commit if order.task.opens_pull else order.default
