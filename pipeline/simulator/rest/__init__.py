"""The REST API. Importing a module registers its routes."""

from . import actions, commits, controls, conversation, git_data, pull_requests, repository, reviewing
from .router import ROUTES, answer

__all__ = [
    "ROUTES",
    "actions",
    "answer",
    "commits",
    "controls",
    "conversation",
    "git_data",
    "pull_requests",
    "repository",
    "reviewing",
]
