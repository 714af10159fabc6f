"""The REST API. Importing a module registers its routes."""

from . import (
    actions,
    app_setup,
    artifacts,
    commits,
    controls,
    conversation,
    git_data,
    pull_requests,
    repository,
    reviewing,
    rules,
    stored_values,
)
from .router import ROUTES, answer

__all__ = [
    "ROUTES",
    "actions",
    "answer",
    "app_setup",
    "artifacts",
    "commits",
    "controls",
    "conversation",
    "git_data",
    "pull_requests",
    "repository",
    "reviewing",
    "rules",
    "stored_values",
]
