"""What the stories of shipping share."""

from pipeline.engine.loop import advance
from pipeline.simulator import LostReply
from tests.world import DEPLOY

CHOICES = {"preview": [{"workflow": "preview.yml"}], "release": [{"workflow": "release.yml"}]}
RELEASES = {f".github/workflows/{name}.yml": DEPLOY for name in ("preview", "release")}
UNTITLED = {".github/workflows/deploy.yml": DEPLOY.replace("run-name: Deploy ${{ inputs.pipeline-id }}\n", "")}
PERSONAL = {"token": "maintainer", "identities": ["maintainer"]}


class Crash(BaseException):
    pass


def typed(world, text, number=1, **options):
    world.say(number, f"/pipeline {text}")
    return world.run(number, **options)


def finish(world, conclusion="success", workflow="deploy.yml", number=1, log=""):
    world.sim.finish_run(world.dispatched(workflow)[-1]["id"], conclusion, log=log)
    return world.run(number)


def deployed(world, workflow="deploy.yml"):
    return [run["inputs"]["sha"] for run in world.dispatched(workflow)]


def merge_commit(world, number=1):
    return world.get(number)["merge_commit_sha"]


def once(world, ending, act):
    """`act(proceed)` stands in for the pipeline's next write to a path with this ending."""

    def intercept(request, proceed):
        if not (request.write and request.path.endswith(ending)):
            return proceed()
        world.sim.intercept = None
        return act(proceed)

    world.sim.intercept = intercept


def lose_request(proceed):
    raise LostReply


def lose_reply(proceed):
    proceed()
    raise LostReply


def crash(world, number, write_type, *, sent):
    """A worker dies at its first write of this type, just before or just after sending it."""
    engine = world.engine()
    github = engine.observer.github
    perform = github.perform

    def dying(write):
        if not isinstance(write, write_type):
            return perform(write)
        if sent:
            perform(write)
        raise Crash

    github.perform = dying
    try:
        advance(engine, number, engine.worker())
    except Crash:
        return
    raise AssertionError(f"The worker never came to a {write_type.__name__}.")


def review(world, event, by="colleague", body="Not like this.", number=1):
    """One of GitHub's own reviews. Gives its id."""
    return world.sim.rest(by, "POST", f"pulls/{number}/reviews", {"event": event, "body": body})["id"]


def run_by_hand(world, workflow="deploy.yml", conclusion="success"):
    """A maintainer dispatches the workflow for the default branch's tip. None leaves it running."""
    world.sim.advance(2)
    request = {"ref": "main", "inputs": {"sha": world.sim.tip()}}
    world.sim.rest("maintainer", "POST", f"actions/workflows/{workflow}/dispatches", request)
    run = world.dispatched(workflow)[-1]["id"]
    if conclusion:
        world.sim.finish_run(run, conclusion)
    return run
