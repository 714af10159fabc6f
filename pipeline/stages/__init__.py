"""The rules. Pure: a snapshot goes in, and the next step comes out."""

from pipeline.protocol.orders import Order
from pipeline.protocol.steps import Step, Work
from pipeline.protocol.view import View
from pipeline.stages import guards, issue, pull


def decide(view: View) -> Step:
    """The one thing to do next. Raises `Unanswered` if a rule needs a fact that the snapshot lacks."""
    return pull.decide(view) if view.snapshot.pull else issue.decide(view)


def still_wanted(view: View, order: Order) -> bool:
    """Whether work in progress would still be ordered now."""
    step = pull.flow(view)[1] if view.snapshot.pull else issue.flow(view)
    return isinstance(step, Work) and step.order.lease == order.lease and not guards.closed_gate(view)
