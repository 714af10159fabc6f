"""Pieces that the stories about checks, review and rework share."""

import subprocess

import pytest

from pipeline.engine.loop import advance
from tests.world import finding, reviewed

slow = pytest.mark.slow

BLOCKS = reviewed(finding())
PASSES = reviewed()
REJECTS = {"answer": {"status": "rejected", "summary": "A count has no unit."}}
OFFER = "/pipeline ship"
REWORK_ALL = {"fix": {"rework": "all"}}
_WORKFLOW = "name: CI\non: pull_request\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: x}]}}\n"
CI = {".github/workflows/ci.yml": _WORKFLOW}


class Crash(BaseException):
    """The worker dies where it stands."""


def ready(world, *reviews, **pull):
    """A person's pull request after its first run, with these answers from the reviewer."""
    world.script(review=list(reviews or [PASSES]))
    number = world.pull(**pull)
    world.run(number)
    return number


def command(world, number, text, by="maintainer"):
    world.say(number, text, by)
    return world.run(number, sender="wake")


def last(world, number):
    return world.shown(number)[-1]


def holding(world, number, text):
    """The comments, hidden ones too, that hold this text."""
    return [comment for comment in world.comments(number) if text in comment["body"]]


def prompt(world, task):
    return world.calls(task)[-1]["prompt"]


def count(world, task):
    return len(world.calls(task))


def commit(world, number):
    return world.sim.hub.objects.commit(world.sim.head(number))


def status(world, sha, context, state, **fields):
    world.sim.rest("maintainer", "POST", f"statuses/{sha}", {"context": context, "state": state, **fields})


def change(world, number, **fields):
    world.sim.rest("maintainer", "PATCH", f"pulls/{number}", fields)


def is_quiet(world, number):
    """Another run finds nothing to write."""
    before = world.writes()
    world.run(number, sender="wake")
    return world.writes() == before


def epoch_hash(world, number):
    """By `sha256sum`, with the last commit, force-push or review request on the timeline as the anchor."""
    kinds = "... on PullRequestCommit { id } ... on HeadRefForcePushedEvent { id } ... on IssueComment { id body }"
    items = f"pullRequest(number: {number}) {{ timelineItems(first: 100) {{ nodes {{ {kinds} }} }} }}"
    found = world.sim.query("maintainer", f'{{ repository(owner: "acme", name: "demo") {{ {items} }} }}')
    nodes = found["repository"]["pullRequest"]["timelineItems"]["nodes"]
    anchor = [node["id"] for node in nodes if node and node.get("body", "pp:review-again") == "pp:review-again"][-1]
    record = f"pp-review-epoch-v1\nhead={world.sim.head(number)}\nanchor-node={anchor}\n"
    return subprocess.run(["sha256sum"], input=record, capture_output=True, text=True, check=True).stdout[:64]


def crash_at_push(world, number, *, after):
    """A run dies just before or just after its push."""
    engine = world.engine()
    push = engine.observer.store.push

    def dying(write):
        if after:
            push(write)
        raise Crash

    engine.observer.store.push = dying
    with pytest.raises(Crash):
        advance(engine, number, engine.worker())
