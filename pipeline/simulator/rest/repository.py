"""The repository itself: people, forks, the policy for Actions, branches and their rules."""

from .. import limits, refs
from ..hub import ANONYMOUS, NOT_FOR_INTEGRATIONS
from ..model import Account, Json, Rules
from ..wire import Refusal, iso, not_found, unmodelled
from . import commits, shapes
from .router import Call, route

ROLE_OF_PERMISSION = {
    "pull": "read",
    "triage": "triage",
    "push": "write",
    "maintain": "maintain",
    "admin": "admin",
}
COARSE_PERMISSION = {"maintain": "write", "triage": "read"}


def _account(call: Call, login: str) -> Account:
    if not (account := call.hub.account(login)):
        raise Refusal(404, f"{login} is not a user") if "/collaborators/" in call.request.path else not_found()
    return account


@route("GET /users/{name}")
def get_user(call: Call, login: str) -> Json:
    return {
        **shapes.account(call, _account(call, login)),
        **dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio")),
        **dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0),
        **dict.fromkeys(("created_at", "updated_at"), iso(call.state.created)),
    }


@route("GET /user")
def get_viewer(call: Call) -> Json:
    if call.who is ANONYMOUS:
        raise Refusal(401, "Requires authentication")
    if call.who.permissions is not None:
        raise Refusal(403, NOT_FOR_INTEGRATIONS)
    return get_user(call, call.who.login)


@route("GET /rate_limit")
def get_rate_limit(call: Call) -> Json:
    budgets = {name: limits.budget(call.hub, call.who.login, name) for name in ("core", "graphql", "search")}
    return {"resources": budgets, "rate": budgets["core"]}


@route("GET ", forks=True)
def get_repository(call: Call) -> Json:
    return shapes.repository(call, call.repo) | {"permissions": shapes.permissions(call, call.who.login)}


@route("POST forks", 202, unsupported="organization name default_branch_only")
def create_fork(call: Call) -> Json:
    call.hub.require(call.who, "none")
    fork, known = f"{call.who.login}/{call.repo.partition('/')[2]}", call.state.refs
    if fork not in known:
        known[fork] = {ref: sha for ref, sha in known[call.repo].items() if not ref.startswith("refs/pull/")}
        call.hub.record(call.who.login, "Forked", repo=fork)
    return shapes.repository(call, fork)


def _collaborator(call: Call, account: Account) -> Json:
    return shapes.account(call, account) | {
        "role_name": account.role,
        "permissions": shapes.permissions(call, account.login),
    }


def _require_push_access(call: Call, refusal: str = "") -> None:
    if call.who.permissions is None:
        call.hub.require(call.who, "write", refusal=refusal)


@route("GET collaborators")
def list_collaborators(call: Call) -> list[Json]:
    _require_push_access(call)
    role = ROLE_OF_PERMISSION[call.choice("permission", *ROLE_OF_PERMISSION)]
    sees_teams = call.who.permissions is None or call.state.readings.bots_list_teams
    visible = (one for one in call.state.accounts.values() if sees_teams or not one.team)
    return call.listing([one for one in visible if call.hub.has_role(one.login, role)], _collaborator)


@route("GET collaborators/{name}", 204)
def is_collaborator(call: Call, login: str) -> None:
    _require_push_access(call)
    if _account(call, login).role == "none":
        raise not_found()


@route("GET collaborators/{name}/permission")
def get_permission(call: Call, login: str) -> Json:
    _require_push_access(call, "Must have push access to view collaborator permission.")
    account = _account(call, login)
    role = "read" if account.role == "none" and not (account.is_bot or call.state.private) else account.role
    named = {"role_name": "" if role == "none" else role}
    return {
        "permission": COARSE_PERMISSION.get(role, role),
        "user": _collaborator(call, account) | named,
        **named,
    }


def _require_admin(call: Call) -> None:
    if call.who.permissions is None:
        call.hub.require(call.who, "admin")


@route("GET actions/permissions", reads="administration")
def get_actions_policy(call: Call) -> Json:
    _require_admin(call)
    return call.state.actions_policy


@route("GET actions/permissions/selected-actions", reads="administration")
def get_selected_actions(call: Call) -> Json:
    _require_admin(call)
    if call.state.actions_policy.get("allowed_actions") != "selected":
        raise unmodelled("the selected actions under another policy")
    return call.state.selected_actions


@route("GET actions/permissions/access", reads="administration", forks=True)
def get_actions_access(call: Call) -> Json:
    _require_admin(call)
    if not call.hub.is_private(call.repo):
        raise unmodelled("the access to a public repository's actions")
    return {"access_level": call.state.others.get(call.repo, "none")}


def _rules(call: Call, branch: str, classic: bool | None = None) -> Rules | None:
    rules = call.state.rules.get(branch) if call.repo == call.state.repo else None
    return rules if rules and classic in (None, rules.classic) else None


def _classic_checks(rules: Rules | None) -> Json:
    names = rules.checks if rules else []
    return {
        "enforcement_level": "non_admins" if names else "off",
        "contexts": list(names),
        "checks": [{"context": name, "app_id": None} for name in names],
    }


def _branch(call: Call, name: str) -> Json:
    if not (sha := call.hub.tip(name, call.repo)):
        raise Refusal(404, "Branch not found")
    classic = _rules(call, name, classic=True)
    return {
        "name": name,
        "commit": {"sha": sha, "url": f"{call.url}/commits/{sha}"},
        "protected": bool(_rules(call, name)),
        "protection": {"enabled": bool(classic), "required_status_checks": _classic_checks(classic)},
        "protection_url": f"{call.url}/branches/{name}/protection",
    }


@route("GET branches", reads="contents", forks=True)
def list_branches(call: Call) -> list[Json]:
    names = sorted(ref.removeprefix(refs.HEADS) for ref in call.state.refs[call.repo] if ref.startswith(refs.HEADS))
    wanted = call.choice("protected", "", "true", "false")
    return call.listing([name for name in names if wanted in ("", str(bool(_rules(call, name))).lower())], _branch)


@route("GET branches/{path}/protection", reads="administration")
def get_protection(call: Call, branch: str) -> Json:
    if call.who.permissions is None and not call.hub.has_role(call.who.login, "admin"):
        raise not_found()
    if not (rules := _rules(call, branch, classic=True)):
        raise Refusal(404, "Branch not protected")
    reviews = {"dismiss_stale_reviews": False, "require_code_owner_reviews": rules.code_owners}
    reviews["require_last_push_approval"] = rules.last_push
    url = f"{call.url}/branches/{branch}/protection"
    reviews_url, checks_url = f"{url}/required_pull_request_reviews", f"{url}/required_status_checks"
    checks = {"url": checks_url, "contexts_url": f"{checks_url}/contexts", "strict": rules.strict}
    return {
        "url": url,
        "required_conversation_resolution": {"enabled": rules.conversations},
        "required_linear_history": {"enabled": rules.linear},
        "required_status_checks": _classic_checks(rules) | checks,
        "required_signatures": {"url": f"{url}/required_signatures", "enabled": rules.signatures},
        "required_pull_request_reviews": reviews
        | {"url": reviews_url, "required_approving_review_count": rules.reviews},
    }


@route("GET branches/{path}", reads="contents", forks=True)
def get_branch(call: Call, name: str) -> Json:
    if "/protection/" in name:
        raise unmodelled("the parts of branch protection")
    branch = _branch(call, name)
    links = {"self": f"{call.url}/branches/{name}", "html": f"{call.html}/tree/{name}"}
    return branch | {"commit": commits.commit(call, branch["commit"]["sha"]), "_links": links}


@route("GET rules/branches/{path}")
def list_rules(call: Call, branch: str) -> list[Json]:
    if not (rules := _rules(call, branch, classic=False)):
        return []
    active: Json = {
        "pull_request": {
            "dismiss_stale_reviews_on_push": False,
            "require_code_owner_review": rules.code_owners,
            "require_last_push_approval": rules.last_push,
            "required_review_thread_resolution": rules.conversations,
            "required_approving_review_count": rules.reviews,
        }
    }
    if rules.checks or rules.strict:
        active["required_status_checks"] = {
            "required_status_checks": [{"context": name} for name in rules.checks],
            "strict_required_status_checks_policy": rules.strict,
        }
    if rules.queue:
        active["merge_queue"] = {
            **dict.fromkeys(("max_entries_to_build", "max_entries_to_merge", "min_entries_to_merge"), 1),
            **{"check_response_timeout_minutes": 60, "min_entries_to_merge_wait_minutes": 0},
            **{"grouping_strategy": "ALLGREEN", "merge_method": "SQUASH"},
        }
    active["pull_request"]["allowed_merge_methods"] = list(rules.methods)
    if rules.signatures:
        active["required_signatures"] = None
    if rules.linear:
        active["required_linear_history"] = None
    source = {"ruleset_source_type": "Repository", "ruleset_source": call.repo, "ruleset_id": 1}
    listed = [{"type": kind, **source, **({"parameters": given} if given else {})} for kind, given in active.items()]
    return list(call.page(listed))
