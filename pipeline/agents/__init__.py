"""One interface to every coding agent: Claude Code, Codex, Gemini CLI, or any command."""

from pipeline.agents.clis import CLI_PACKAGES, display_name, install_cli, key_name
from pipeline.agents.meter import Meter
from pipeline.agents.outcomes import AgentFailed, AgentStopped, ModelUnavailable, Reply
from pipeline.agents.run import run_agent
from pipeline.sandbox import KEY_NAMES

__all__ = [
    "CLI_PACKAGES",
    "KEY_NAMES",
    "AgentFailed",
    "AgentStopped",
    "Meter",
    "ModelUnavailable",
    "Reply",
    "display_name",
    "install_cli",
    "key_name",
    "run_agent",
]
