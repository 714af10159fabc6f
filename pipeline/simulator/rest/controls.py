"""What a test in another process can ask of the simulator. No token is needed."""

from .. import workflows
from ..model import Json
from ..wire import Refusal, iso
from .actions import run_shape
from .router import Call, route

CENTURY = 100 * 365 * 86_400


@route("POST /_sim/clock")
def advance_clock(call: Call) -> Json:
    seconds = call.given.get("advance")
    if not isinstance(seconds, int | float) or not 0 <= seconds <= CENTURY:
        raise Refusal(422, '"advance" must be a number of seconds, from zero to a century.')
    call.state.clock_offset += seconds
    return {"now": iso(call.hub.now)}


@route("GET /_sim/runs/{n}")
def show_run(call: Call, run_id: int) -> Json:
    run = workflows.get(call.hub, run_id)
    return run_shape(call, run) | {"inputs": dict(run.inputs)}


@route("POST /_sim/runs/{n}")
def finish_run(call: Call, run_id: int) -> Json:
    workflows.finish(
        call.hub, workflows.get(call.hub, run_id), call.need("conclusion", str), call.get("log", str) or ""
    )
    return show_run(call, run_id)
