"""The requests with which `init` sets a repository up: its App, secrets, variables and first pull request."""

from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

from github import Auth, Github, GithubException, GithubIntegration, UnknownObjectException
from github.PublicKey import encrypt

from pipeline.errors import Outage
from pipeline.github.client import GitHub
from pipeline.github.failures import suppress_status, whole_reply
from pipeline.github.repository import if_visible


@dataclass(frozen=True)
class Ownership:
    """Whose the repository is, and what the token may do there."""

    repository_id: int
    owner: str
    owner_id: int
    is_organization: bool
    is_admin: bool
    fork_of: str | None


@dataclass(frozen=True)
class NewApp:
    slug: str
    owner: str
    client_id: str
    private_key: str = field(repr=False)


def ownership(github: GitHub) -> Ownership:
    with whole_reply():
        about = github.transport.rest("GET", f"/repos/{github.name}")
        return Ownership(
            repository_id=about["id"],
            owner=about["owner"]["login"],
            owner_id=about["owner"]["id"],
            is_organization=about["owner"]["type"] == "Organization",
            is_admin=bool(about.get("permissions", {}).get("admin")),
            fork_of=(about.get("parent") or {}).get("full_name"),
        )


def app_exists(github: GitHub, slug: str) -> bool:
    """Whether an App has this name. A private App is hidden, but its bot is not."""
    return bool(if_visible(lambda: github.transport.rest("GET", f"/users/{quote(f'{slug}[bot]')}")))


def convert_manifest(github: GitHub, code: str) -> NewApp:
    """Exchange the code for the App's key, which GitHub gives only once. The code is the only credential."""
    requester = Github(base_url=github.transport.urls[0], retry=None).requester
    try:
        _, app = requester.requestJsonAndCheck("POST", f"/app-manifests/{quote(code, safe='')}/conversions")
    except (GithubException, OSError) as error:  # Its text could hold the code, which may still yield the key.
        cause = getattr(error, "status", None) or type(error).__name__
        raise Outage(f"GitHub did not hand over the App's key ({cause}). Run `pipeline init` again.") from None
    with whole_reply():
        return NewApp(app["slug"], app["owner"]["login"], app["client_id"], app["pem"])


def is_installed(github: GitHub, app: NewApp) -> bool | None:
    """Whether the App is installed on the repository. Only the App itself may ask. None if GitHub did not say."""
    login = Auth.AppAuth(app.client_id, app.private_key)
    with suppress(GithubException, OSError), GithubIntegration(auth=login, base_url=github.transport.urls[0]) as client:
        try:
            client.get_repo_installation(*github.name.split("/"))
        except UnknownObjectException:
            return False
        return True
    return None


def store_secret(github: GitHub, name: str, value: str) -> None:
    path = f"/repos/{github.name}/actions/secrets"
    with whole_reply():
        key = github.transport.rest("GET", f"{path}/public-key")
        sealed = {"key_id": key["key_id"], "encrypted_value": encrypt(key["key"], value)}
    github.transport.rest("PUT", f"{path}/{name}", sealed)


def variables(github: GitHub) -> dict[str, str]:
    """The repository's own variables. There are none if the token cannot see them."""
    listed = github.transport.pages(f"/repos/{github.name}/actions/variables", "variables")
    return if_visible(lambda: {each["name"].upper(): each["value"] for each in listed}) or {}


def store_variable(github: GitHub, name: str, value: str) -> None:
    path, body = f"/repos/{github.name}/actions/variables", {"name": name, "value": value}
    with suppress_status(409):
        github.transport.rest("POST", path, body)
        return
    github.transport.rest("PATCH", f"{path}/{name}", body)


def delete_variable(github: GitHub, name: str) -> None:
    with suppress_status(404):
        github.transport.rest("DELETE", f"/repos/{github.name}/actions/variables/{name}")


def let_actions_open_pulls(github: GitHub) -> None:
    path = f"/repos/{github.name}/actions/permissions/workflow"
    github.transport.rest("PUT", path, {"can_approve_pull_request_reviews": True})


def open_pull_from(github: GitHub, prefix: str, base: str) -> tuple[str, str] | None:
    """The URL and branch of an open pull request whose branch is in this repository and starts with `prefix`."""
    with whole_reply():
        for pull in github.transport.pages(f"/repos/{github.name}/pulls?base={quote(base, safe='')}"):
            head = pull["head"]
            if head["ref"].startswith(prefix) and (head["repo"] or {}).get("id") == pull["base"]["repo"]["id"]:
                return pull["html_url"], head["ref"]
    return None


def open_pull(github: GitHub, branch: str, base: str, title: str, body: str) -> str:
    """Open a pull request, and return its address."""
    fields = {"head": branch, "base": base, "title": title, "body": body}
    with whole_reply():
        return str(github.transport.rest("POST", f"/repos/{github.name}/pulls", fields)["html_url"])
