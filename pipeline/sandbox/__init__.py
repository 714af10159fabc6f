"""Runs a process: confined, timed, and with its children ended."""

from pipeline.sandbox.environment import KEY_NAMES, find_program
from pipeline.sandbox.process import OUTPUT_LIMIT, Finished, never
from pipeline.sandbox.runner import Sandbox, probe

__all__ = ["KEY_NAMES", "OUTPUT_LIMIT", "Finished", "Sandbox", "find_program", "never", "probe"]
