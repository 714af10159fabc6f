"""The only code that talks to GitHub's API."""

from pipeline.github.client import GitHub, connect
from pipeline.github.failures import HttpError, RateLimited

__all__ = ["GitHub", "HttpError", "RateLimited", "connect"]
