"""Making and removing branch rules. Only required checks on one branch are modelled."""

from ..model import Json, Rules
from ..refs import HEADS
from ..wire import Refusal, invalid, not_found, unmodelled
from .repository import get_protection
from .router import Call, route


def _set(call: Call, branch: str, rules: Rules | None) -> None:
    if not rules:
        call.state.rules.pop(branch, None)
    elif call.state.rules.setdefault(branch, rules) is not rules:
        raise unmodelled("a second rule for a branch")
    call.hub.record(call.who.login, "RulesSet", branch=branch, **(vars(rules) if rules else {}))


def _ruleset(call: Call, key: int) -> Json:
    source = {"source_type": "Repository", "source": call.repo}
    return {"id": key, "name": call.state.rulesets[key][0], "target": "branch", "enforcement": "active", **source}


@route("GET rulesets")
def list_rulesets(call: Call) -> list[Json]:
    return call.listing(list(call.state.rulesets), _ruleset)


@route("POST rulesets", 201, unsupported="bypass_actors")
def create_ruleset(call: Call) -> Json:
    call.hub.require(call.who, "admin", "administration")
    name = call.need("name", str)
    if any(name == taken for taken, _ in call.state.rulesets.values()):
        raise invalid("Ruleset", "name", "Name must be unique")
    match call.given:
        case {
            "enforcement": "active",
            "conditions": {"ref_name": {"include": [str(ref)], "exclude": []}},
            "rules": [{"type": "required_status_checks", "parameters": dict(wanted)}],
        } if ref.startswith(HEADS) and "*" not in ref:
            checks = [check["context"] for check in wanted["required_status_checks"]]
            _set(call, ref.removeprefix(HEADS), Rules(checks, wanted["strict_required_status_checks_policy"]))
            call.state.rulesets[key := call.hub.new_id()] = name, ref.removeprefix(HEADS)
            return _ruleset(call, key)
    raise unmodelled("a ruleset with more than required checks on one branch")


@route("DELETE rulesets/{n}", 204)
def delete_ruleset(call: Call, key: int) -> None:
    call.hub.require(call.who, "admin", "administration")
    if key not in call.state.rulesets:
        raise not_found()
    _set(call, call.state.rulesets.pop(key)[1], None)


@route("PUT branches/{path}/protection", unsupported="enforce_admins required_pull_request_reviews restrictions")
def protect(call: Call, branch: str) -> Json:
    call.hub.require(call.who, "admin", "administration")
    if not call.hub.tip(branch):
        raise Refusal(404, "Branch not found")
    wanted = call.get("required_status_checks", dict) or {}
    _set(call, branch, Rules(list(wanted.get("contexts", ())), bool(wanted.get("strict")), classic=True))
    return get_protection(call, branch)


@route("DELETE branches/{path}/protection", 204)
def unprotect(call: Call, branch: str) -> None:
    call.hub.require(call.who, "admin", "administration")
    get_protection(call, branch)
    _set(call, branch, None)
