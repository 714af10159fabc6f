"""The repository's labels, workflows, secrets and merge settings."""

from base64 import b64decode
from collections.abc import Callable, Mapping
from typing import TypeVar
from urllib.parse import quote

from pipeline.github.client import GitHub
from pipeline.github.failures import Json, Rejected, suppress_status, whole_reply
from pipeline.github.graph import Graph, Query

T = TypeVar("T")

_HIDDEN = (403, 404)  # GitHub gives either for what a token may not see.
_NO_SUCH_LIST = (404, 422)


def label_names(github: GitHub) -> set[str]:
    """The repository's labels, in lower case, as GitHub compares them."""
    with whole_reply():
        return {label["name"].lower() for label in github.transport.pages(f"/repos/{github.name}/labels")}


def create_labels(github: GitHub, labels: Mapping[str, tuple[str, str]]) -> None:
    """Create labels from names with their colour and description. One that exists already is left as it is."""
    for name, (colour, description) in labels.items():
        body = {"name": name, "color": colour, "description": description}
        try:
            github.transport.rest("POST", f"/repos/{github.name}/labels", body)
        except Rejected:
            if name.lower() not in label_names(github):
                raise


def disable_workflow(github: GitHub, file: str) -> None:
    """Disables a workflow. GitHub refuses if it is disabled already, or gone, which is no error."""
    with suppress_status(*_HIDDEN):
        github.transport.rest("PUT", f"/repos/{github.name}/actions/workflows/{quote(file, safe='')}/disable")


# Each function below returns None if the token cannot see the answer.


def commit_of(github: GitHub, repository: str, ref: str) -> str | None:
    """The commit that a SHA or `tags/NAME` means, or "" if there is none. GitHub follows an annotated tag to it."""
    with suppress_status(409, 422):  # The repository is empty, or has no such commit.
        path = f"/repos/{repository}/commits/{quote(ref)}"
        return if_visible(lambda: str(github.transport.rest("GET", path)["sha"]))
    return ""


def visibility(github: GitHub, repository: str) -> str | None:
    """`public`, `private` or `internal`. It is "" if GitHub denies that the repository exists."""
    with suppress_status(403), whole_reply():
        with suppress_status(404):
            return str(github.transport.rest("GET", f"/repos/{repository}")["visibility"])
        return ""
    return None


def read(github: GitHub, repository: str, path: str = "") -> Json:
    """What GitHub says of any repository, or of a path below it, such as `/actions/permissions`."""
    return if_visible(lambda: github.transport.rest("GET", f"/repos/{repository}{path}"))


def file_text(github: GitHub, repository: str, path: str, ref: str) -> str | None:
    found = read(github, repository, f"/contents/{quote(path)}?ref={quote(ref, safe='')}")
    with whole_reply():
        return b64decode(found["content"]).decode(errors="replace") if found else None


def disabled_workflows(github: GitHub) -> set[str] | None:
    listed = github.transport.pages(f"/repos/{github.name}/actions/workflows", "workflows")
    return if_visible(lambda: {each["path"].rpartition("/")[2] for each in listed if each["state"] != "active"})


def stored_names(github: GitHub, kind: str, *, shared: bool = False) -> set[str] | None:
    """The names of the `secrets` or `variables` of the repository, or of those that its organization shares."""
    listed = github.transport.pages(f"/repos/{github.name}/actions/{'organization-' * shared}{kind}", kind)

    def names() -> set[str]:
        with suppress_status(*_NO_SUCH_LIST if shared else ()):
            return {each["name"].upper() for each in listed}
        return set()

    return if_visible(names)


def actions_may_open_pulls(github: GitHub) -> bool | None:
    path = f"/repos/{github.name}/actions/permissions/workflow"
    return if_visible(lambda: bool(github.transport.rest("GET", path)["can_approve_pull_request_reviews"]))


def allows_merge_method(github: GitHub, method: str) -> bool | None:
    field = "allow_merge_commit" if method == "merge" else f"allow_{method}_merge"
    return if_visible(lambda: github.transport.rest("GET", f"/repos/{github.name}").get(field))


def has_merge_queue(github: GitHub, branch: str) -> bool | None:
    """Whether the branch has a merge queue. Under classic protection, that shows only on a pull request."""
    fields = "pullRequests(first: 100, states: OPEN) { nodes { baseRefName isMergeQueueEnabled } }"
    rules = github.transport.pages(f"/repos/{github.name}/rules/branches/{quote(branch)}")

    def found() -> bool | None:
        [data] = Graph(github.transport, github.name).ask(Query(fields))
        if pulls := [pull for pull in data["pullRequests"]["nodes"] if pull and pull["baseRefName"] == branch]:
            return bool(pulls[0]["isMergeQueueEnabled"])
        if any(rule["type"] == "merge_queue" for rule in rules):
            return True
        about = github.transport.rest("GET", f"/repos/{github.name}/branches/{quote(branch)}")
        return None if about["protection"].get("enabled") else False

    return if_visible(found)


def if_visible(read: Callable[[], T]) -> T | None:
    with suppress_status(*_HIDDEN), whole_reply():
        return read()
    return None
