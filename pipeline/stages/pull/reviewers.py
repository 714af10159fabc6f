"""The reviewer table: who reviews whose commits."""

import re

from pipeline.config import Config


def reviewer_for(config: Config, commit_message: str) -> str | None:
    """From the most specific row for the commit's author. With no table, another agent than the author."""
    author = _author(config, commit_message)
    rows = {row.lower(): reviewer for row, reviewer in config.review.reviewers.items()}
    if not rows:
        writer = author[0] if author else config.fix.agent.lower()
        return next((name for name in config.agents if name.lower() != writer), config.fix.agent)
    candidates = [*("|".join(author[:length]) for length in range(len(author), 0, -1)), "*"]
    return next((rows[row] for row in candidates if row in rows), None)


def _author(config: Config, message: str) -> list[str]:
    """The agent, model and effort, as far as the trailers tell, in lower case."""
    if named := re.findall(r"^pp-agent:(.+)$", message.lower(), re.M):
        return [part.strip() for part in named[-1].split("|")]
    tools = re.findall(r"^generated-with:(.+)$", message.lower(), re.M)
    return [name.lower() for name, agent in config.agents.items() if agent.cli and tools and agent.cli in tools[-1]][:1]
