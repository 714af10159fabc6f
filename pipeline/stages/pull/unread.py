"""What came after the approval, and may be a maintainer's stop for all that we know."""

from pipeline.messages import merge as texts
from pipeline.protocol import keys
from pipeline.protocol.steps import Step
from pipeline.stages.pull.approval import approval_of
from pipeline.stages.pull.offer import sha_to_name
from pipeline.stages.stops import ask_person
from pipeline.state import PullState


def may_hide_a_stop(pull: PullState) -> bool:
    approval = approval_of(pull)
    return bool(approval and pull.ship_requests.has_unread_since(approval.request))  # gate: unread-holds


def until_approved_again(pull: PullState) -> Step | None:
    request = pull.ship_requests.current
    if not request or not may_hide_a_stop(pull):
        return None
    return ask_person(pull, keys.unread(request.ref), texts.unread(sha_to_name(pull)), retry=False)
