"""The rules. Pure: an item's state goes in, and the next step comes out."""

from pipeline.protocol.orders import Order
from pipeline.protocol.steps import Step, Work
from pipeline.stages import guards, issue, pull
from pipeline.state import Item, PullState


def decide(item: Item) -> Step:
    """The one thing to do next. Raises `Unanswered` if a rule needs a fact that the snapshot lacks."""
    return pull.decide(item) if isinstance(item, PullState) else issue.decide(item)


def still_wanted(item: Item, order: Order) -> bool:
    """Whether work in progress would still be ordered now."""
    step = pull.flow(item).step if isinstance(item, PullState) else issue.flow(item)
    return isinstance(step, Work) and step.order.lease == order.lease and not guards.is_halted(item)
