"""Fills in the pull request's number where the agent, which could not know it, has left a placeholder."""

import re

from pipeline.messages import pull as texts
from pipeline.protocol import keys
from pipeline.protocol.orders import Brief
from pipeline.protocol.steps import Step
from pipeline.protocol.tasks import Task
from pipeline.stages.commits import record_dead_end
from pipeline.stages.ownership import unpushable
from pipeline.stages.pull import commits
from pipeline.stages.work import WorkRequest
from pipeline.state import PullState


def fill_in(pull: PullState) -> Step | None:
    """The next step towards that commit, which git makes alone. If it cannot be pushed, the review sees the rest."""
    first, key = pull.first_commit, keys.number(pull.head)
    if not first or first.commit != pull.head or not first.placeholders:
        return None
    if unpushable(pull) or pull.dead_end_since_restart(key):
        return None

    def brief() -> Brief:
        pattern = pull.config.fix.title_pattern or ""
        subject = next((each for each in texts.NUMBER_SUBJECTS if re.search(pattern, each)), first.title)
        # The reviewer is chosen by the head's trailers.
        trailers = re.findall(r"(?m)^(?:PP-Agent|Generated-with): .+$", pull.head_message)
        return Brief(commit=pull.head, placeholders=first.placeholders, subject=subject, trailers=tuple(trailers))

    return commits.add(pull, WorkRequest(Task.NUMBER, key), brief, record_dead_end(pull, texts.NOT_NUMBERED))
