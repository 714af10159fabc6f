"""A stand-in for GitHub Actions, which plays a simulated repository's workflow files as its events happen."""

from tests.actions.hosted.language import Invalid, NotModelled
from tests.actions.hosted.records import Durations, Job
from tests.actions.hosted.service import Hosted

__all__ = ["Durations", "Hosted", "Invalid", "Job", "NotModelled"]
