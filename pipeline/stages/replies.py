"""Replies to commands that do not count."""

from pipeline.messages import commands as texts
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Replied
from pipeline.protocol.steps import Append, Done, Step, Wait
from pipeline.state import ItemState


def refuse(item: ItemState, command: Command, why: str) -> Append:
    return item.say(Replied(cites=command.ref), texts.refusal(command.actor, why))


def refuse_idle_retry(item: ItemState, step: Step) -> Append | None:
    """The reply to a `retry` that no rule took up. It is the rule that stopped which spends one."""
    is_idle = isinstance(step, Done) or (isinstance(step, Wait) and step.who != "pipeline")
    retry = item.commands.unanswered_retry
    return refuse(item, retry, texts.nothing_to_retry(step)) if retry and is_idle else None
