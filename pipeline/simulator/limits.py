"""Rate limits. They apply only when the state has some."""

from .hub import Hub
from .wire import Refusal, Reply, invalid

UNLIMITED = 5000
SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


def _window(hub: Hub, key: str, seconds: int) -> list[int]:
    window = hub.state.spent.get(key)
    if not window or window[0] <= hub.now:
        window = hub.state.spent[key] = [hub.now + seconds, 0]
    return window


def budget(hub: Hub, login: str, resource: str) -> dict[str, int]:
    reset, used = _window(hub, f"{login} {resource}", 3600)
    limit = UNLIMITED
    if limits := hub.state.rate_limits:
        limit = limits.graphql_per_hour if resource == "graphql" else limits.rest_per_hour
    else:
        used = 0
    return {"limit": limit, "used": used, "remaining": max(0, limit - used), "reset": reset}


def headers(hub: Hub, login: str, resource: str) -> dict[str, str]:
    numbers = {f"X-RateLimit-{name.title()}": str(value) for name, value in budget(hub, login, resource).items()}
    return numbers | {"X-RateLimit-Resource": resource}


def spend(hub: Hub, login: str, resource: str, points: int) -> None:
    if hub.state.rate_limits:
        _window(hub, f"{login} {resource}", 3600)[1] += points


def refusal(hub: Hub, login: str, resource: str, write: bool) -> Reply | None:
    """The reply to a request that is over a limit. A write that is let through is counted."""
    if not (limits := hub.state.rate_limits):
        return None
    if not budget(hub, login, resource)["remaining"]:
        message = f"API rate limit exceeded for {login or 'this address'}."
        if resource == "graphql":
            return Reply(200, {"errors": [{"type": "RATE_LIMITED", "message": message}]})
        return Reply.refusing(Refusal(403, message))
    caps = {60: limits.writes_per_minute, 3600: limits.writes_per_hour} if write else {}
    windows = [(_window(hub, f"{login} writes {seconds}", seconds), cap) for seconds, cap in caps.items()]
    for (reset, used), cap in windows:
        if used >= cap:
            if limits.secondary_status == 422 and resource != "graphql":
                return Reply.refusing(invalid("Issue", "base", "was submitted too quickly"))
            reply = Reply.refusing(Refusal(403 if resource == "graphql" else limits.secondary_status, SECONDARY))
            reply.headers["Retry-After"] = str(reset - hub.now)
            return reply
    for window, _ in windows:
        window[1] += 1
    return None
