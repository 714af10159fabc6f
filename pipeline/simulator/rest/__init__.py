"""The REST API. Importing a module registers its routes."""

from . import actions, artifacts, commits, controls, conversation, git_data, pull_requests, repository, reviewing, rules
from .router import ROUTES, answer

__all__ = [
    "ROUTES",
    "actions",
    "answer",
    "artifacts",
    "commits",
    "controls",
    "conversation",
    "git_data",
    "pull_requests",
    "repository",
    "reviewing",
    "rules",
]
