"""The rules. Pure: an item's state goes in, and the next step comes out."""

from pipeline.protocol.orders import Order
from pipeline.protocol.steps import Done, Step, Wait, Work, lease_in
from pipeline.protocol.tasks import Task
from pipeline.stages import asking, guards, hints, issue, pull, work
from pipeline.state import Item, PullState


def decide(item: Item) -> Step:
    """The one thing to do next. Raises `Unanswered` if a rule needs a fact that the snapshot lacks."""
    step = pull.decide(item) if isinstance(item, PullState) else issue.decide(item)
    if guards.is_halted(item):  # gate: halt-stops-talk
        return step
    return _talk(item, step) or step


def _talk(item: Item, step: Step) -> Step | None:
    """The next hint, help or answer to a question. These come after the item's own writes and work."""
    if isinstance(step, Wait | Done):
        return hints.give(item, step) or asking.in_progress(item) or asking.begin(item)
    if working := work.as_wait(step):
        return hints.give(item, working)
    # A worker holds one result at a time, so it finishes an answer before it takes on other work.
    return asking.in_progress(item) if lease_in(step) else None


def still_wanted(item: Item, order: Order) -> bool:
    """Whether work in progress would still be ordered now."""
    if order.task is Task.ASK:
        step = asking.in_progress(item)
    else:
        step = pull.flow(item).step if isinstance(item, PullState) else issue.flow(item)
    return isinstance(step, Work) and step.order.lease == order.lease and not guards.is_halted(item)
