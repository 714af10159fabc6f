"""Runs a process: confined, timed, and with its children ended."""

from pipeline.sandbox.environment import find_program
from pipeline.sandbox.process import MAX_OUTPUT_BYTES, Finished, never
from pipeline.sandbox.runner import Sandbox, probe

__all__ = ["MAX_OUTPUT_BYTES", "Finished", "Sandbox", "find_program", "never", "probe"]
