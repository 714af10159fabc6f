"""How an agent's run can end."""

from dataclasses import dataclass

from pipeline.errors import PipelineError


@dataclass(frozen=True)
class Reply:
    """`answer` is decoded JSON that nobody has validated yet. `cost` is in US dollars; None is unknown."""

    answer: object | None
    text: str
    cost: float | None


class AgentFailed(PipelineError):
    """The agent gave no reply. If the fault is `passing`, another try may work."""

    def __init__(self, message: str, *, passing: bool, cost: float | None = None) -> None:
        super().__init__(message)
        self.passing = passing
        self.cost = cost


class AgentStopped(PipelineError):
    """The caller asked for the agent to be stopped."""
