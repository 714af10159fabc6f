"""Decides whether a CLI's failure is worth a retry, or needs a person."""

from pipeline.agents.adapter import Report
from pipeline.agents.clis import display_name, key_name
from pipeline.agents.outcomes import AgentFailed
from pipeline.agents.proxy import Refusal
from pipeline.config import AgentSettings

EXCERPT = 1500
TRANSIENT_STATUSES = (408, 409, 429)
NO_CREDIT = ("insufficient_quota", "credit balance")
KILLED = (128 + 9, 128 + 15)


def excerpt(text: str) -> str:
    return text.strip()[-EXCERPT:]


def failure(
    settings: AgentSettings, report: Report, *, code: int, requests_sent: int, refusal: Refusal | None
) -> AgentFailed:
    """The error for a failed run. It goes by what the key proxy saw, since the CLIs' wordings vary and change."""
    said = excerpt(report.error or "")
    if report.permanent:
        message, transient = f"stopped. {said}", False
    elif refusal:
        cure = _cure(settings, refusal)
        what = f"got HTTP {refusal.status} from" if refusal.status else "could not reach"
        advice = cure or "This may pass; try again later."
        message, transient = f"{what} {refusal.url}. {advice}\n{refusal.text.strip()[:EXCERPT]}", not cure
    elif requests_sent or code in KILLED:
        message, transient = f"failed with exit status {code}.\n{said}", True
    else:
        advice = "Check its `model` and `effort`, and that the pinned version is installed."
        message, transient = f"ended with status {code} before asking the model. {advice}\n{said}", False
    return AgentFailed(f"{display_name(settings)} {message}".strip(), transient=transient, cost=report.cost)


def _cure(settings: AgentSettings, refusal: Refusal) -> str | None:
    status = refusal.status
    if status == 402 or any(sign in refusal.text for sign in NO_CREDIT):
        return f"The account behind {key_name(settings)} has no credit left. Add some."
    if status is None or status in TRANSIENT_STATUSES or status >= 500:
        return None
    if status in (401, 403) or "API_KEY_INVALID" in refusal.text:  # Google answers a bad key with 400.
        return f"The key was refused. Check the secret {key_name(settings)} and the agent's `auth`."
    return "Check the agent's `model`, `effort` and `base-url`."
