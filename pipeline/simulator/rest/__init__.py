"""The REST API. Importing a module registers its routes."""

from . import actions, commits, controls, conversation, pull_requests, repository, reviewing, rules
from .router import ROUTES, answer

__all__ = [
    "ROUTES",
    "actions",
    "answer",
    "commits",
    "controls",
    "conversation",
    "pull_requests",
    "repository",
    "reviewing",
    "rules",
]
