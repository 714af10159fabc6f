"""A local GitHub: REST, GraphQL and real git on a loopback port. See docs/contributing/simulator.md."""

from .model import Change, RateLimits, Readings, Rules
from .simulator import Simulator
from .wire import Exchange, LostReply, Refusal, Reply, Request

__all__ = [
    "Change",
    "Exchange",
    "LostReply",
    "RateLimits",
    "Readings",
    "Refusal",
    "Reply",
    "Request",
    "Rules",
    "Simulator",
]
