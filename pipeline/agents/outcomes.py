"""How an agent's run can end."""

from dataclasses import dataclass

from pipeline.errors import PipelineError


@dataclass(frozen=True)
class Reply:
    """An agent's reply. `answer` is decoded JSON, not yet validated. `cost` is in US dollars; None is unknown."""

    answer: object | None
    text: str
    cost: float | None


class AgentFailed(PipelineError):
    """The agent gave no reply. If it is `transient`, another try may work."""

    def __init__(self, message: str, *, transient: bool, cost: float | None = None) -> None:
        super().__init__(message)
        self.transient = transient
        self.cost = cost


class AgentStopped(PipelineError):
    """The caller asked for the agent to be stopped."""
